"""In place of media: their cameras, and a script that makes them from the user's own scenes."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from scenebench.core.errors import SceneBenchError
from scenebench.export.media import CLIP_FPS, Medium
from scenebench.io.cameras import read_cameras, write_cameras
from scenebench.tours.folder import Tour, open_tour

SCRIPT = "render.sh"
FRAME_SUFFIX = ".png"  # as `scenebench render` writes them

_Word = str | Path  # a Path lies in the user's own copy of the sources
_HEAD = """#!/bin/sh
# Makes this export's media from your own copy of its sources. Needs SceneBench.
set -eu
SOURCES=$(cd "${1:?Give the folder that holds the scenes, as in: sh render.sh SOURCES}" && pwd)
cd "$(dirname "$0")"
"""


def write_render_script(folder: Path, media: Sequence[Medium]) -> None:
    commands = [command for medium in media for command in _commands(folder, medium)]
    sources = [word for command in commands for word in command if isinstance(word, Path)]
    root = os.path.commonpath([source.parent for source in sources])

    def quoted(word: _Word) -> str:
        if isinstance(word, str):
            return shlex.quote(word)
        return '"$SOURCES"/' + shlex.quote(word.relative_to(root).as_posix())

    parents = sorted({medium.names[0].rpartition("/")[0] for medium in media})
    commands[:0] = [["mkdir", "-p", parent] for parent in parents]
    lines = "".join(" ".join(map(quoted, command)) + "\n" for command in commands)
    (folder / SCRIPT).write_text(f"{_HEAD}{lines}rm -rf .rendering\n", "utf-8", newline="\n")


def _commands(folder: Path, medium: Medium) -> Iterator[list[_Word]]:
    """Yield the commands that remake a medium: a render if it has cameras, or else a copy."""
    beside = medium.source.with_name("cameras.json")
    own = medium.source.with_suffix(".json")
    is_native = medium.source.parent.name == "native"
    cameras_path = own if own.is_file() else beside
    is_render = medium.tour is not None and cameras_path.is_file()
    if medium.frames and (is_native or not is_render):
        raise SceneBenchError(
            f"{medium.source}: a recorded video's frames cannot be rendered again. Leave out "
            "--no-media, or export whole videos."
        )
    if medium.tour is None or not is_render:
        yield ["cp", medium.source, medium.names[0]]
        return

    tour, cameras = open_tour(medium.tour), read_cameras(cameras_path)
    cameras_name, scratch = f"cameras/{medium.stem}.json", f".rendering/{medium.stem}"
    cameras = cameras[np.array(medium.frames)] if medium.frames else cameras
    write_cameras(
        folder / cameras_name, replace(cameras, fps=CLIP_FPS) if medium.is_clip else cameras
    )
    stills = ["scenebench", "render", *_scene(tour), *_background(tour)]
    stills += ["--cameras", cameras_name, "--out"]
    if medium.frames and not medium.is_clip:
        yield [*stills, f"frames/{medium.stem}"]
    elif medium.names[0].startswith("images/"):
        yield [*stills, scratch]
        yield ["mv", f"{scratch}/00000.png", medium.names[0]]
    else:
        video = ["render-trajectories", *_scene(tour), "--out", scratch, "--overlay", "none"]
        if is_native:  # a dataset's own frames come with any tour of it
            yield [*video, "--heights", "mid", *_flags(tour, "size", "frames", "fps")]
        else:
            video += _background(tour)
            yield [*video, "--camera-path", cameras_name, *_flags(tour, "quality", "scale")]
        yield ["mv", f"{scratch}/{'native/' if is_native else ''}video.mp4", medium.names[0]]


def _scene(tour: Tour) -> list[_Word]:
    words: list[_Word] = [tour.scene_path()]
    if tour.record.splat:
        words += ["--splat", tour.record.splat]
    return [*words, "--antialiased"] if tour.record.antialiased else words


def _background(tour: Tour) -> list[str]:
    if (up := tour.record.sky_up) is None:
        return ["--background", "black"]
    return ["--background", "sky", f"--up={','.join(map(repr, up))}"]


def _flags(tour: Tour, *names: str) -> Iterator[str]:
    settings = tour.record.settings
    for name in names:
        if (value := settings.get(name)) is not None:
            yield f"--{name}"
            yield "x".join(map(str, value)) if isinstance(value, list) else str(value)
