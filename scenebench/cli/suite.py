"""scenebench suite"""

from collections.abc import Sequence, Sized
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import tyro

from scenebench.cli.console import progress_display, say
from scenebench.cli.verbs import Verb, run_verb
from scenebench.errors import SceneBenchError
from scenebench.suites.settings import NoReGeoSettings, QSpatialSettings


@dataclass(frozen=True, kw_only=True)
class _Output:
    out: Path
    """The folder to write questions.jsonl in."""
    overwrite: bool = False
    """Replace different questions in OUT."""


@dataclass(frozen=True)
class QSpatial(_Output):
    """Lengths judged from one picture: the published benchmark, or a set made from your scenes."""

    scenes: tyro.conf.Positional[tuple[Path, ...]] = ()
    """Labelled scenes, or tours of them. Without any, the published benchmark is loaded."""
    source: Path | None = None
    """A local copy of the published benchmark, in place of downloading it."""
    scannet: Path | None = None
    """Your ScanNet frames, as SCENE/color/FRAME.jpg, for the benchmark's ScanNet split."""
    settings: Annotated[QSpatialSettings, tyro.conf.arg(name="")] = field(
        default_factory=QSpatialSettings
    )


@dataclass(frozen=True)
class NoReGeo(_Output):
    """Generated plane geometry problems of 25 types, as text, dots and full drawings."""

    settings: Annotated[NoReGeoSettings, tyro.conf.arg(name="")] = field(
        default_factory=NoReGeoSettings
    )


@dataclass(frozen=True)
class VsiBench(_Output):
    """The published VSI-Bench, with your copy of its videos, marked by its own protocol."""

    source: Path | None = None
    """Its table of questions, or a local copy of the dataset, in place of downloading it."""
    videos: Path | None = None
    """The folder that holds scannet/, scannetpp/ and arkitscenes/. Default: beside the table."""


def _q_spatial(args: QSpatial) -> None:
    if not args.scenes:
        from scenebench.suites.q_spatial.published import published_q_spatial

        found = published_q_spatial(args.out, args.source, args.scannet, overwrite=args.overwrite)
        return _done(found, args.out)
    if args.source or args.scannet:
        raise SceneBenchError("Give either scenes, or --source and --scannet, but not both.")

    from scenebench.suites.q_spatial.generated import generate_q_spatial

    with progress_display() as progress:
        made = generate_q_spatial(
            args.scenes, args.out, args.settings, overwrite=args.overwrite, progress=progress
        )
    return _done(made, args.out)


def _noregeo(args: NoReGeo) -> None:
    from scenebench.suites.noregeo.suite import noregeo

    with progress_display() as progress:
        made = noregeo(args.out, args.settings, overwrite=args.overwrite, progress=progress)
    _done(made, args.out)


def _vsi_bench(args: VsiBench) -> None:
    from scenebench.suites.vsi_bench import vsi_bench

    _done(vsi_bench(args.out, args.source, args.videos, overwrite=args.overwrite), args.out)


def _done(questions: Sized, out: Path) -> None:
    say(f"Done: {len(questions):,} questions in {out / 'questions.jsonl'}")


SUITES: dict[str, Verb] = {
    "q-spatial": (QSpatial, _q_spatial),
    "noregeo": (NoReGeo, _noregeo),
    "vsi-bench": (VsiBench, _vsi_bench),
}


def main(arguments: Sequence[str]) -> None:
    run_verb("scenebench suite", SUITES, arguments)
