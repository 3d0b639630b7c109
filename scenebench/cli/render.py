"""scenebench render"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import tyro

from scenebench.cli.console import progress_display
from scenebench.cli.parsing import SceneFlags, parse
from scenebench.formats.scene_options import SceneOptions
from scenebench.renderers.options import Backend, Background


@dataclass(frozen=True)
class Arguments:
    """Render 00000.png and so on, exactly as gsplat would, on a black background.

    Cameras and depth are in the file's own coordinates, so --up and --scale only turn the
    sky and help to find the walls for --ids.
    """

    scene: tyro.conf.Positional[Path]
    """A splat file or a scene folder."""
    cameras: Path
    """A cameras.json, a COLMAP model, or nerfstudio's camera_path.json or transforms.json."""
    out: Path
    """The folder to write."""
    depth: bool = False
    """Also write 00000.depth.npy: camera z in the file's units, and 0 where nothing is."""
    ids: bool = False
    """Also write 00000.ids.npy: a node's index, or -1 nothing, -2 structure, -3 unlabelled."""
    backend: Backend = "auto"
    """auto is gsplat where it works, and otherwise the CPU."""
    background: Background = "black"
    """sky fills the openings as a tour does."""
    overwrite: bool = False
    """Replace different pictures in OUT."""
    options: SceneFlags = field(default_factory=SceneOptions)


def main(arguments: Sequence[str]) -> None:
    args = parse(Arguments, "scenebench render", arguments)

    from scenebench.tours.stills import render

    with progress_display() as progress:
        render(
            *(args.scene, args.cameras, args.out),
            depth=args.depth,
            ids=args.ids,
            backend=args.backend,
            background=args.background,
            options=args.options,
            overwrite=args.overwrite,
            progress=progress,
        )
