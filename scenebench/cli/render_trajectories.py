"""render-trajectories"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import tyro

from scenebench.cli.console import progress_display, say
from scenebench.cli.parsing import SceneFlags, parse
from scenebench.errors import SceneBenchError
from scenebench.formats.scene_options import SceneOptions
from scenebench.tours.settings import TourSettings, parse_size

_PROGRAM = "render-trajectories"
_ROOMS_WITHOUT_A_SCENE = 2


@dataclass(frozen=True)
class Arguments:
    """Turn a Gaussian splat of an interior into smooth, collision-free tour videos."""

    scene: tyro.conf.Positional[Path | None] = None
    """A splat file or a scene folder. Without one, a generated apartment is toured."""
    out: Path | None = None
    """Where to write: tours/NAME unless given."""
    preset: Annotated[str | None, tyro.conf.arg(metavar="paper|quick|FILE")] = None
    """Settings to start from; other flags override them."""
    occupancy: Path | None = None
    """A ROS map (YAML) to plan on, in place of the splat's own free space."""
    camera_path: Path | None = None
    """Film these cameras, ours or nerfstudio's, to OUT/video.mp4 in place of planning."""
    plan_only: bool = False
    """Write tour.json, map.png and the cameras, but no videos."""
    overwrite: bool = False
    """Replace different results in OUT."""
    settings: Annotated[TourSettings, tyro.conf.arg(name="")] = field(default_factory=TourSettings)
    options: SceneFlags = field(default_factory=SceneOptions)


def main(arguments: Sequence[str]) -> None:
    args = _parse(arguments)
    if args.camera_path and (args.plan_only or args.occupancy):
        raise SceneBenchError("--camera-path plans nothing. Leave out --plan-only and --occupancy.")
    out = args.out or Path("tours") / _name(args)
    scene = args.scene or _generated_scene(out, args)

    from scenebench.tours.render_trajectories import render_camera_path, render_trajectories

    with progress_display() as progress:
        if args.camera_path:
            render_camera_path(
                *(scene, args.camera_path, out, args.settings),
                options=args.options,
                overwrite=args.overwrite,
                progress=progress,
            )
            say(f"Done: {out / 'video.mp4'}")
            return
        tour = render_trajectories(
            *(scene, out, args.settings),
            options=args.options,
            occupancy=args.occupancy,
            plan_only=args.plan_only,
            overwrite=args.overwrite,
            progress=progress,
        )
    if "objects_seen" in tour:
        missed = len(tour["objects_missed"])
        say(f"The videos show {tour['objects_seen']:.1%} of the objects well, and miss {missed}.")
    videos = "" if args.plan_only else f" and {out}/*/video.mp4"
    say(f"Done: see {out / 'map.png'}{videos}")


def _parse(arguments: Sequence[str]) -> Arguments:
    registry = tyro.constructors.ConstructorRegistry()

    @registry.primitive_rule
    def _(
        wanted: tyro.constructors.PrimitiveTypeInfo,
    ) -> tyro.constructors.PrimitiveConstructorSpec[tuple[int, int]] | None:
        if wanted.type != tuple[int, int]:
            return None
        return tyro.constructors.PrimitiveConstructorSpec(
            nargs=1,
            metavar="WxH",
            instance_from_str=lambda words: parse_size(words[0]),
            is_instance=lambda value: isinstance(value, tuple),
            str_from_instance=lambda size: [f"{size[0]}x{size[1]}"],
        )

    with registry:
        args = parse(Arguments, _PROGRAM, arguments)
        if args.preset is None:
            return args
        from scenebench.tours.presets import read_preset

        return parse(Arguments, _PROGRAM, arguments, Arguments(settings=read_preset(args.preset)))


def _name(args: Arguments) -> str:
    if args.scene is None:
        return f"apartment-{args.settings.seed}"
    scene = args.scene.resolve()
    return scene.parent.name if scene.suffix == ".json" else scene.stem


def _generated_scene(out: Path, args: Arguments) -> Path:
    from scenebench.synth.saving import synth

    say("No scene was given, so here is a generated apartment.")
    seed = args.settings.seed
    synth(out / "scene", seed=seed, rooms=_ROOMS_WITHOUT_A_SCENE, overwrite=args.overwrite)
    return out / "scene"
