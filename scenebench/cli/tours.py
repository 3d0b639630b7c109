"""The commands that render: render-trajectories and render."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import tyro

from scenebench.cli.console import print_estimates, progress_display, run_scenes, say
from scenebench.cli.parsing import Flags, parse_arguments, sizes_as_wxh
from scenebench.core.errors import SceneBenchError
from scenebench.io.settings import SceneOptions
from scenebench.jobs.settings import BatchSettings
from scenebench.renderers.options import Backend, Background
from scenebench.tours.settings import TourSettings

_PROGRAM = "render-trajectories"
_ROOMS_WITHOUT_A_SCENE = 2


@dataclass(frozen=True)
class TourArguments:
    """Turn a Gaussian splat of an interior into smooth, collision-free tour videos."""

    scenes: tyro.conf.Positional[Annotated[tuple[Path, ...], tyro.conf.arg(metavar="SCENE")]] = ()
    """A splat file or a scene folder; or several, a dataset's root or a .txt file that lists
    them. Without one, a generated apartment is toured."""
    out: Path | None = None
    """Where to write: tours/NAME unless given. Many scenes go to OUT/NAME."""
    preset: Annotated[str | None, tyro.conf.arg(metavar="paper|quick|FILE")] = None
    """Settings to start from; other flags override them."""
    occupancy: Path | None = None
    """A ROS map (YAML) to plan on, in place of the splat's own free space."""
    camera_path: Path | None = None
    """Render these cameras (ours, COLMAP's or nerfstudio's) to OUT/video.mp4, with no planning."""
    plan_only: bool = False
    """Write tour.json, map.png and the cameras, but no videos."""
    dry_run: bool = False
    """Print how many scenes and frames there would be, and stop."""
    overwrite: bool = False
    """Replace different results in OUT."""
    settings: Flags[TourSettings] = field(default_factory=TourSettings)
    options: Flags[SceneOptions] = field(default_factory=SceneOptions)
    batch: Flags[BatchSettings] = field(default_factory=BatchSettings)


def run_render_trajectories(arguments: Sequence[str]) -> int:
    args = _parse(arguments)
    if args.camera_path and (args.plan_only or args.occupancy):
        raise SceneBenchError("--camera-path plans nothing. Leave out --plan-only and --occupancy.")

    from scenebench.jobs.scene_lists import find_scenes, is_many

    many = is_many(args.scenes)
    if many and (args.camera_path or args.occupancy or args.options.splat):
        raise SceneBenchError("--camera-path, --occupancy and --splat fit one scene. Give only it.")
    if args.dry_run:
        from scenebench.jobs.estimates import touring

        count = len(find_scenes(args.scenes)) or 1
        return print_estimates({"tours": touring(args.settings, count)})
    if args.camera_path and args.batch.asks_for_workers:
        raise SceneBenchError("--camera-path is rendered here. Leave out --executor and its flags.")
    out = args.out or Path("tours", "" if many else _name(args))
    scenes = args.scenes or (_generated_scene(out, args),)
    if not (many or args.batch.asks_for_workers):
        _tour_here(scenes[0], out, args)
        return 0

    from scenebench.jobs.stages import tours_stage

    stage = tours_stage(
        *(args.settings, args.options),
        occupancy=args.occupancy,
        plan_only=args.plan_only,
        overwrite=args.overwrite,
    )
    return run_scenes(stage, scenes, out, args.batch, args.overwrite)


def _tour_here(scene: Path, out: Path, args: TourArguments) -> None:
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
    if "objects_seen" in tour.manifest:
        missed = len(tour["objects_missed"])
        say(f"The videos show {tour['objects_seen']:.1%} of the objects well, and miss {missed}.")
    videos = "" if args.plan_only else f" and {out}/*/video.mp4"
    say(f"Done: see {out / 'map.png'}{videos}")


def _parse(arguments: Sequence[str]) -> TourArguments:
    with sizes_as_wxh():
        args = parse_arguments(TourArguments, _PROGRAM, arguments)
        if args.preset is None:
            return args
        from scenebench.tours.settings import read_preset

        return parse_arguments(
            TourArguments, _PROGRAM, arguments, TourArguments(settings=read_preset(args.preset))
        )


def _name(args: TourArguments) -> str:
    if not args.scenes:
        return f"apartment-{args.settings.seed}"
    scene = args.scenes[0].resolve()
    return scene.parent.name if scene.suffix == ".json" else scene.stem


def _generated_scene(out: Path, args: TourArguments) -> Path:
    from scenebench.synth.apartment import synth

    say("No scene was given, so here is a generated apartment.")
    seed = args.settings.seed
    synth(out / "scene", seed=seed, rooms=_ROOMS_WITHOUT_A_SCENE, overwrite=args.overwrite)
    return out / "scene"


@dataclass(frozen=True)
class RenderArguments:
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
    options: Flags[SceneOptions] = field(default_factory=SceneOptions)


def run_render(args: RenderArguments) -> None:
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
