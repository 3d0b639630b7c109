"""Descriptions and attributes for a labelled scene, written by a model."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from scenebench.annotate.describer import Describer, StageCounts, chosen_objects
from scenebench.annotate.saving import annotated_scene_json, scene_json_of
from scenebench.annotate.settings import STAGES, DescribeSettings, DescribeStage
from scenebench.core.digests import bytes_digest, fingerprint
from scenebench.core.errors import OutputExistsError, SceneBenchError
from scenebench.core.files import atomic_path, read_bytes, read_json, write_bytes, write_json
from scenebench.core.outputs import earlier_record, locks_out
from scenebench.core.results import Progress, Result, silent
from scenebench.core.scene import scene_fingerprint
from scenebench.io.scenes import load_scene
from scenebench.io.settings import SceneOptions
from scenebench.models.prompts import Prompt, load_prompt
from scenebench.models.providers import ModelPool
from scenebench.models.settings import ModelLike, ModelSettings, as_model_settings

logger = logging.getLogger(__name__)

FORMAT = "scenebench.describe/1"


@dataclass(frozen=True, repr=False)
class DescribeResult(Result):
    folder: Path  # the described scene
    stages: dict[DescribeStage, StageCounts]

    @property
    def failed(self) -> int:
        """The requests that failed, which the same call repeats."""
        return sum(counts.failed for counts in self.stages.values())

    def __fspath__(self) -> str:
        return str(self.folder)

    def summary(self) -> dict[str, Any]:
        return {
            stage: vars(counts) | {"reasons": dict(sorted(counts.reasons.items()))}
            for stage, counts in self.stages.items()
        }


@locks_out()
def describe(
    scene: Path | str,
    model: ModelLike,
    out: Path | str,
    *,
    settings: DescribeSettings | None = None,
    options: SceneOptions | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    _models: ModelPool | None = None,
) -> DescribeResult:
    """Have a model describe a labelled scene's nodes, and write `out/scene.json`.

    A request whose reply is already in `out` is not sent again, even with `overwrite`.
    """
    model = as_model_settings(model)
    out, settings, options = Path(out), settings or DescribeSettings(), options or SceneOptions()
    prompts = {stage: load_prompt(f"describe_{stage}", settings.prompts) for stage in STAGES}
    loaded = load_scene(scene, options)
    if scene_json_of(loaded.stored).resolve() == (out / "scene.json").resolve():
        raise SceneBenchError(f"{out}: is the scene's own folder. Choose another --out.")
    chosen_objects(loaded, settings.only)  # fails before a model is loaded
    placement = loaded.placement
    digest = fingerprint(
        scene_fingerprint(loaded.stored), placement.up.round(4), f"{placement.metres_per_unit:.4g}"
    )

    jobs = {stage: _job(stage, prompts[stage], model, settings) for stage in settings.stages}
    record = _claim(out, digest, jobs, overwrite)
    describer = Describer(
        loaded, digest, out, settings, (_models or ModelPool()).open(model), model
    )
    write_json(out / "describe.json", record)
    _offer_for_editing(out / "prompts", prompts, settings)
    tallies = {stage: describer.run(stage, prompts[stage], progress) for stage in STAGES}

    described = replace(loaded.stored, nodes=tuple(describer.nodes))
    text = annotated_scene_json(out, described, options)
    result = DescribeResult(out, tallies)
    # Both versions are listed, so that a kill between these two writes is not taken for an edit.
    record["written"] = sorted({*_digest_if_there(out / "scene.json"), bytes_digest(text)})
    write_json(out / "describe.json", record | {"results": result.summary()})
    write_bytes(out / "scene.json", text)
    _report(out, tallies)
    return result


def _job(
    stage: DescribeStage, prompt: Prompt, model: ModelSettings, settings: DescribeSettings
) -> dict[str, Any]:
    job = model.record() | {f"{stage}_prompt_digest": prompt.digest, "replace": settings.replace}
    return job | {"views": settings.views, "size": settings.size} if stage == "objects" else job


def _claim(
    out: Path, scene_digest: str, jobs: dict[DescribeStage, dict[str, Any]], overwrite: bool
) -> dict[str, Any]:
    """Return the record for describe.json. Raises if `out` holds another job's results."""
    path, result = out / "describe.json", out / "scene.json"
    before = read_json(path) if path.is_file() else {}
    before = before if isinstance(before, dict) and before.get("format") == FORMAT else {}
    stages, written = before.get("stages", {}), before.get("written", [])
    shared = {stage: job for stage, job in jobs.items() if stage in stages}
    results = filter(Path.exists, (result, out / "scene.ply", out / "instances.npy"))
    job = {"scene_digest": scene_digest, "stages": shared}
    earlier_record(path, job, results, overwrite=overwrite)
    if not overwrite and not _digest_if_there(result) <= set(written):
        raise OutputExistsError(result, "has been edited since it was written")
    return {"format": FORMAT, **job, "stages": stages | jobs, "written": written}


def _offer_for_editing(
    folder: Path, prompts: dict[DescribeStage, Prompt], settings: DescribeSettings
) -> None:
    for prompt in prompts.values():
        path = folder / prompt.path.name
        if not path.exists():
            with atomic_path(path) as partial:
                partial.write_text(prompt.text + "\n", encoding="utf-8")
        elif settings.prompts is None and load_prompt(path.stem, folder).text != prompt.text:
            logger.warning("%s: is not being used. To use it, add --prompts %s.", path, folder)


def _digest_if_there(path: Path) -> set[str]:
    return {bytes_digest(read_bytes(path))} if path.exists() else set()


def _report(out: Path, tallies: dict[DescribeStage, StageCounts]) -> None:
    for stage, tally in tallies.items():
        names = ("described", "never_seen", "rejected", "failed")
        counts = [f"{n} {name.replace('_', ' ')}" for name in names if (n := getattr(tally, name))]
        if counts:
            logger.info("%s: %s", stage.capitalize(), ", ".join(counts))
        for reason, count in sorted(tally.reasons.items(), key=lambda one: (-one[1], one[0])):
            logger.info("  %4d  %s", count, reason)
    calls, tokens_in, tokens_out, failed = (
        sum(getattr(tally, name) for tally in tallies.values())
        for name in ("calls", "input_tokens", "output_tokens", "failed")
    )
    usage = f"{calls:,} calls, {tokens_in:,} tokens in and {tokens_out:,} out"
    logger.info("Wrote %s (%s).", out / "scene.json", usage)
    if failed:
        logger.warning(
            "%d requests failed, with the errors in %s. The same command tries them again.",
            *(failed, out / "replies"),
        )
