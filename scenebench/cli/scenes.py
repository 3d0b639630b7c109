"""The commands that read or make scenes: inspect, synth, label and describe."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import tyro

from scenebench.annotate.settings import DescribeSettings, LabelSettings
from scenebench.cli.console import (
    print_estimates,
    print_json,
    printable,
    progress_display,
    run_scenes,
    runner_in,
    say,
    sum_up,
)
from scenebench.cli.parsing import Flags, ModelFlags, VerifierFlags
from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import TWIN_SUFFIX
from scenebench.io.settings import SceneOptions
from scenebench.jobs.settings import BatchSettings
from scenebench.models.settings import ModelSettings


@dataclass(frozen=True)
class InspectArguments:
    """Say what a scene holds. The floor and ceiling are heights along up, in the file's units."""

    scene: tyro.conf.Positional[Path]
    """A splat file or a scene folder."""
    json: bool = False
    """Print JSON."""
    options: Flags[SceneOptions] = field(default_factory=SceneOptions)


def run_inspect(args: InspectArguments) -> None:
    from scenebench.io.scenes import load_scene

    facts = load_scene(args.scene, args.options).summary()
    if args.json:
        print_json(facts)
        return
    del facts["doubts"]  # already shown as warnings
    for name, value in facts.items():
        print(f"{name:<16} {printable(_shown(value))}")


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    if isinstance(value, float):
        return f"{round(value, 4) + 0.0:.10g}"
    return "none found" if value is None else str(value)


@dataclass(frozen=True)
class SynthArguments:
    """Generate a furnished home: an ordinary splat, with exact labels in scene.json."""

    out: Path
    """The folder to write."""
    seed: int = 0
    """The same seed gives the same bytes."""
    rooms: int = 4
    """From 1 to 12."""
    storeys: int = 1
    """From 1 to 4. Several share the rooms, and each gets a stair hall besides."""
    count: int | None = None
    """Make this many, with consecutive seeds, as OUT/apartment-SEED."""
    twins: bool = False
    """Beside each home NAME, write NAME-twin, with things moved, swapped, added and removed."""
    furniture: Path | None = None
    """Furnish from this folder of Sweet Home 3D's .sh3f files, or of meshes with a CSV."""
    overwrite: bool = False
    """Replace a different scene in OUT."""
    batch: Flags[BatchSettings] = field(default_factory=BatchSettings)


def run_synth(args: SynthArguments) -> int:
    if args.count is not None:
        if args.storeys != 1:
            raise SceneBenchError("Houses are made one at a time. Leave out --count or --storeys.")
        from scenebench.jobs.stages import Generation, generate_scenes

        generation = Generation(args.count, args.rooms, args.seed, args.twins, args.furniture)
        with runner_in(args.out, args.batch, args.overwrite) as runner:
            generate_scenes(runner, generation, args.out)
        return sum_up(runner.results, args.out)
    if args.batch.asks_for_workers:
        raise SceneBenchError("One apartment is made here. Add --count, or leave out --executor.")

    from scenebench.synth.apartment import synth

    write = partial(
        synth,
        seed=args.seed,
        rooms=args.rooms,
        storeys=args.storeys,
        furniture=args.furniture,
        overwrite=args.overwrite,
    )
    for twin in (False, True)[: 1 + args.twins]:
        scene = write(f"{args.out.resolve()}{TWIN_SUFFIX}" if twin else args.out, twin=twin)
        objects = sum(node.level == "object" for node in scene.nodes)
        say(f"Done: {scene.path} has {objects} objects in {len(scene.gaussians):,} Gaussians.")
    return 0


@dataclass(frozen=True)
class LabelArguments:
    """Find the objects and rooms in a splat that has no labels, and write a scene.json.

    Rerunning resumes. Rerunning with --scale gives a finished scene its scale, and detects nothing.
    """

    scenes: tyro.conf.Positional[tuple[Path, ...]]
    """A splat; or several, a folder or a .txt list of them."""
    out: Path
    """The folder to write; for many scenes, OUT/NAME. Its scene.json points at the splat."""
    settings: Flags[LabelSettings] = field(default_factory=LabelSettings)
    model: VerifierFlags = field(default_factory=ModelSettings)
    overwrite: bool = False
    """Replace the scene in OUT. Detections that still apply are kept."""
    json: bool = False
    """Print the counts as JSON, for one scene."""
    options: Flags[SceneOptions] = field(default_factory=SceneOptions)
    batch: Flags[BatchSettings] = field(default_factory=BatchSettings)


def run_label(args: LabelArguments) -> int:
    from scenebench.annotate.label import label
    from scenebench.jobs.scene_lists import is_many
    from scenebench.jobs.stages import label_stage

    if not args.scenes:
        raise SceneBenchError("No scene is named. See scenebench label --help.")
    model = args.model if args.model.model else None
    if is_many(args.scenes) or args.batch.asks_for_workers:
        stage = label_stage(args.settings, args.options, args.overwrite, model)
        return run_scenes(stage, args.scenes, args.out, args.batch, args.overwrite)
    with progress_display() as progress:
        results = label(
            *(args.scenes[0], args.out, args.settings),
            model=model,
            options=args.options,
            overwrite=args.overwrite,
            progress=progress,
        )
    if args.json:
        print_json(results.summary())
    return 0


@dataclass(frozen=True)
class DescribeArguments:
    """Have a model describe each object from its best views, then groups, areas and rooms.

    Rerunning resumes. The exit status is 1 if requests failed and are left for the next run.
    """

    scenes: tyro.conf.Positional[tuple[Path, ...]]
    """A scene folder that has objects; or several, a dataset's root or a .txt list of them."""
    out: Path
    """The folder to write; for many scenes, OUT/NAME. Its scene.json points at the splat."""
    model: ModelFlags = field(default_factory=ModelSettings)
    settings: Flags[DescribeSettings] = field(default_factory=DescribeSettings)
    overwrite: bool = False
    """Replace results in OUT that came from another model or prompt."""
    dry_run: bool = False
    """Print about how many calls and tokens it would take, and stop."""
    json: bool = False
    """Print each stage's counts as JSON, for one scene."""
    options: Flags[SceneOptions] = field(default_factory=SceneOptions)
    batch: Flags[BatchSettings] = field(default_factory=BatchSettings)


def run_describe(args: DescribeArguments) -> int:
    from scenebench.annotate.describe import describe
    from scenebench.jobs.estimates import describing
    from scenebench.jobs.scene_lists import find_scenes, is_many
    from scenebench.jobs.stages import describe_stage

    if not args.scenes:
        raise SceneBenchError("No scene is named. See scenebench describe --help.")
    if args.dry_run:
        return print_estimates(
            {"describe": describing(args.settings, find_scenes(args.scenes), args.model)}
        )
    if is_many(args.scenes) or args.batch.asks_for_workers:
        stage = describe_stage(args.settings, args.options, args.overwrite, args.model)
        return run_scenes(stage, args.scenes, args.out, args.batch, args.overwrite)
    with progress_display() as progress:
        described = describe(
            *(args.scenes[0], args.model, args.out),
            settings=args.settings,
            options=args.options,
            overwrite=args.overwrite,
            progress=progress,
        )
    if args.json:
        print_json(described.summary())
    return int(described.failed > 0)
