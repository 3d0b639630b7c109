"""The commands on question sets: questions, audit, review, export and suite."""

from collections import Counter
from collections.abc import Iterator, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

from scenebench.cli.console import (
    print_estimates,
    print_json,
    printable,
    progress_display,
    runner_in,
    say,
    sum_up,
)
from scenebench.cli.parsing import Flags, Verb, WriterFlags, run_verb
from scenebench.core.errors import SceneBenchError
from scenebench.export.settings import FORMATS, ExportSettings
from scenebench.jobs.settings import BatchSettings
from scenebench.models.settings import ModelSettings
from scenebench.qa_gen.audit.flags import CAUTIONS, FAULTS
from scenebench.qa_gen.settings import QuestionSettings, WordFiles
from scenebench.suites.settings import NoReGeoSettings, QSpatialSettings

_EXAMPLES = 5


@dataclass(frozen=True)
class QuestionsArguments:
    """Write questions that the tours' videos can answer: about objects, or about the camera.

    Give all the tours of a set in one call, so that answers are balanced across them.
    """

    tours: tyro.conf.Positional[tuple[Path, ...]]
    """Folders that render-trajectories wrote; or a folder or a .txt list of them."""
    out: Path
    """The JSON Lines file to write."""
    overwrite: bool = False
    """Replace different questions in OUT."""
    dry_run: bool = False
    """Print about how many calls and tokens it would take, and stop."""
    json: bool = False
    """Print the yield as JSON."""
    settings: Flags[QuestionSettings] = field(default_factory=QuestionSettings)
    files: Flags[WordFiles] = field(default_factory=WordFiles)
    writer: WriterFlags = field(default_factory=ModelSettings)
    batch: Flags[BatchSettings] = field(default_factory=BatchSettings)


def run_questions(args: QuestionsArguments) -> int:
    from scenebench.jobs import estimates
    from scenebench.jobs.scene_lists import find_scenes, is_many, is_tour
    from scenebench.jobs.stages import QuestionJob, questions_on_workers
    from scenebench.tours.settings import TourSettings

    model = args.writer if args.writer.model else None
    if args.dry_run:
        count = len(find_scenes(args.tours, is_tour))
        estimate = estimates.writing(args.settings, model, TourSettings(), count)
        return print_estimates({"questions": estimate})
    if not any(args.batch.asks_for_workers or is_many([path], is_tour) for path in args.tours):
        _print(_write_here(args), args)
        return 0
    tours, writing = find_scenes(args.tours, is_tour), QuestionJob(args.settings, args.files, model)
    with runner_in(args.out.parent, args.batch, args.overwrite) as runner:
        yields = questions_on_workers(runner, tours, args.out, writing)
    if yields:
        _print(yields, args)
    return sum_up(runner.results, args.out.parent)


def _write_here(args: QuestionsArguments) -> dict[str, Any]:
    from scenebench.qa_gen.generate import generate_questions

    with progress_display() as progress:
        yields = generate_questions(
            *(args.tours, args.out, args.settings),
            model=args.writer,
            files=args.files,
            overwrite=args.overwrite,
            progress=progress,
        )
    return yields.summary()


def _print(yields: dict[str, Any], args: QuestionsArguments) -> None:
    if args.json:
        print_json(yields)
    else:
        for name, tally in yields.items():
            by_model = f", {tally['by_model']} with the model's help" if args.writer.model else ""
            print(f"{name}: {tally['asked']} asked{by_model}" if name != "names" else "names:")
            for reason, count in Counter(tally["rejected"]).most_common():
                print(f"  {count:>7} rejected: {reason}")
    say(f"Done: {args.out} has {sum(tally['asked'] for tally in yields.values()):,} questions.")


@dataclass(frozen=True)
class AuditArguments:
    """Recompute each key from the scene, check references and evidence, and measure shortcuts.

    The exit status is 1 if any question is at fault.
    """

    questions: tyro.conf.Positional[Path]
    """A question set, as generated or as you have edited it."""
    json: bool = False
    """Print everything as JSON, with every flagged question."""
    files: Flags[WordFiles] = field(default_factory=WordFiles)


def run_audit(args: AuditArguments) -> int:
    from scenebench.qa_gen.audit.report import audit

    with progress_display() as progress:
        summary = audit(args.questions, files=args.files, progress=progress).summary()
    if args.json:
        print_json(summary)
    else:
        print("\n".join(map(printable, (*_flag_lines(summary), *_shortcut_lines(summary)))))
    if unchecked := summary["counts"]["unchecked"]:
        say(f"warning: {unchecked:,} of {summary['questions']:,} questions could not be checked.")
    return 0 if summary["passed"] else 1


def _flag_lines(summary: dict[str, Any]) -> Iterator[str]:
    right, total = summary["right"], summary["questions"]
    if unverified := summary["counts"]["unverified"]:
        yield (
            f"Of {total:,} keys, {unverified:,} agree with what a model wrote about the scene, "
            f"and {right:,} with labels that are known to be right."
        )
    else:
        unchecked = summary["counts"]["unchecked"]
        rest = f"; {unchecked:,} are unchecked" if unchecked else ""
        yield f"{right:,} of {total:,} keys are right{rest}."
    for flag, meaning in (FAULTS | CAUTIONS).items():
        yield f"{summary['counts'][flag]:>7} {flag}: {meaning}"
        for row in [row for row in summary["flagged"] if flag in row["flags"]][:_EXAMPLES]:
            yield f"{'':10}{row['id']}: {row['flags'][flag]}"


def _shortcut_lines(summary: dict[str, Any]) -> Iterator[str]:
    columns = ("chance", "best_constant", "best_position", "text_only")
    yield ""
    yield f"{'without the video':<26}{'questions':>10}" + "".join(f"{c:>15}" for c in columns)
    for name, row in summary["shortcuts"].items():
        cells = ("-" if row[column] is None else f"{row[column]:.3f}" for column in columns)
        interval = row["text_only_interval"]
        tail = "  ({:.3f} to {:.3f})".format(*interval) if interval else "  (needs five scenes)"
        yield f"{name:<26}{row['questions']:>10}" + "".join(f"{cell:>15}" for cell in cells) + tail


@dataclass(frozen=True)
class ReviewArguments:
    """Serve a page on which to verify questions, run a user study, answer, and replay agents.

    It prints the page's address, which holds the token that every request needs.
    """

    subject: Annotated[
        tuple[Path, ...], tyro.conf.Positional, tyro.conf.arg(metavar="QUESTIONS|RUN...")
    ]
    """A question file, or the folders of runs on one."""
    port: int | None = None
    """0 picks a free one. Default: 8642, or a free one if that is taken."""
    host: str = "127.0.0.1"
    """The address to listen on. With 0.0.0.0, other machines can reach the page."""
    only: Literal["study", "answer"] | None = None
    """Print an address that opens this mode alone, and from which no key can be reached."""
    results: bool = False
    """Print the study's results as JSON, and stop. For a run, those of its answers."""
    save_scenes: Path | None = None
    """Write each corrected scene into this folder, to be rendered again, and stop."""


def run_review(args: ReviewArguments) -> None:
    from scenebench.review.server import ReviewServer, open_subject

    if args.results:
        from scenebench.review.studying import study_results

        print_json(study_results(*open_subject(args.subject)))
    elif args.save_scenes:
        from scenebench.review.correcting import save_scenes

        for folder in save_scenes(open_subject(args.subject)[0], args.save_scenes):
            say(f"Done: {folder}")
    else:
        server = ReviewServer(args.subject, args.host, args.port)
        print(server.address(args.only or "owner"), flush=True)
        say("Open that address. Everything is saved as you go, and Ctrl+C stops the server.")
        with suppress(KeyboardInterrupt):
            server.run()


@dataclass(frozen=True)
class ExportArguments:
    """Write questions for another tool, as a folder with their videos and a dataset card."""

    questions: tyro.conf.Positional[Path]
    """A question file: JSON Lines, a JSON array or CSV."""
    format: Annotated[str, tyro.conf.arg(metavar="|".join([*FORMATS, "FILE.py:FUNCTION"]))]
    """The tool that will load it, or a writer of your own."""
    out: Path
    """The folder to write."""
    overwrite: bool = False
    """Replace a different export in OUT."""
    settings: Flags[ExportSettings] = field(default_factory=ExportSettings)


def run_export(args: ExportArguments) -> None:
    from scenebench.export.export import export

    with progress_display() as progress:
        exported = export(
            *(args.questions, args.format, args.out, args.settings),
            overwrite=args.overwrite,
            progress=progress,
        )
    counts = ", ".join(f"{count:,} {name}" for name, count in exported.splits.items())
    say(f"Done: {counts} questions. See {args.out / 'README.md'}")


@dataclass(frozen=True, kw_only=True)
class _Output:
    out: Path
    """The folder to write questions.jsonl in."""
    overwrite: bool = False
    """Replace different questions in OUT."""


@dataclass(frozen=True)
class QSpatialArguments(_Output):
    """Lengths judged from one picture: the published benchmark, or a set made from your scenes."""

    scenes: tyro.conf.Positional[tuple[Path, ...]] = ()
    """Labelled scenes, or tours of them. Without any, the published benchmark is loaded."""
    source: Path | None = None
    """A local copy of the published benchmark, in place of downloading it."""
    scannet: Path | None = None
    """Your ScanNet frames, as SCENE/color/FRAME.jpg, for the benchmark's ScanNet split."""
    settings: Flags[QSpatialSettings] = field(default_factory=QSpatialSettings)


@dataclass(frozen=True)
class NoReGeoArguments(_Output):
    """Generated plane geometry problems of 25 types, as text, dots and full drawings."""

    settings: Flags[NoReGeoSettings] = field(default_factory=NoReGeoSettings)


@dataclass(frozen=True)
class VsiBenchArguments(_Output):
    """The published VSI-Bench, with your copy of its videos, marked by its own protocol."""

    source: Path | None = None
    """Its table of questions, or a local copy of the dataset, in place of downloading it."""
    videos: Path | None = None
    """The folder that holds scannet/, scannetpp/ and arkitscenes/. Default: beside the table."""


def _q_spatial(args: QSpatialArguments) -> None:
    if not args.scenes:
        from scenebench.suites.q_spatial import published_q_spatial

        found = published_q_spatial(args.out, args.source, args.scannet, overwrite=args.overwrite)
        return _done(found, args.out)
    if args.source or args.scannet:
        raise SceneBenchError("Give either scenes, or --source and --scannet, but not both.")

    from scenebench.suites.q_spatial_scenes import generate_q_spatial

    with progress_display() as progress:
        made = generate_q_spatial(
            args.scenes, args.out, args.settings, overwrite=args.overwrite, progress=progress
        )
    return _done(made, args.out)


def _noregeo(args: NoReGeoArguments) -> None:
    from scenebench.suites.noregeo.suite import noregeo

    with progress_display() as progress:
        made = noregeo(args.out, args.settings, overwrite=args.overwrite, progress=progress)
    _done(made, args.out)


def _vsi_bench(args: VsiBenchArguments) -> None:
    from scenebench.suites.vsi_bench import vsi_bench

    _done(vsi_bench(args.out, args.source, args.videos, overwrite=args.overwrite), args.out)


def _done(questions: Sized, out: Path) -> None:
    say(f"Done: {len(questions):,} questions in {out / 'questions.jsonl'}")


SUITES: dict[str, Verb] = {
    "q-spatial": (QSpatialArguments, _q_spatial),
    "noregeo": (NoReGeoArguments, _noregeo),
    "vsi-bench": (VsiBenchArguments, _vsi_bench),
}


def run_suite(arguments: Sequence[str]) -> None:
    run_verb("scenebench suite", SUITES, arguments)
