"""A run's folder: run.json, a file for each reply and picture, and whether it can be resumed.

Any number of processes may write to it at once, on NFS too, with no lock. Two writers of one name
hold replies to the same question, so either may win.
"""

import hashlib
import json
import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from scenebench.agents.inputs import EvalSample
from scenebench.agents.registry import Agent
from scenebench.core.digests import package_versions
from scenebench.core.errors import OutputExistsError, SceneBenchError
from scenebench.core.files import read_json, relative_path, write_bytes
from scenebench.core.outputs import earlier_record
from scenebench.core.plugins import is_plugin, plugin_digest
from scenebench.core.questions import Reply, home_key, scene_of
from scenebench.io.documents import write_json_lines
from scenebench.io.questions import iter_questions, iter_replies, reply_from_row, reply_row
from scenebench.io.runs import FORMAT, REPLIES_FILE, RUN_FILE
from scenebench.models.interface import Picture, shrink
from scenebench.models.settings import ModelSettings

# Failures are kept apart, so that one can never replace a finished reply.
_FINISHED, _FAILED, _PICTURES, _CACHE = "finished", "failed", "pictures", "cache"

logger = logging.getLogger(__name__)

_PACKAGES = (
    *("scenebench", "numpy", "pillow", "imageio-ffmpeg", "openai", "anthropic", "google-genai"),
    *("transformers", "torch", "gsplat", "open3d", "open3d-cpu"),
)


class RunStore:
    def __init__(self, folder: Path, image_side: int | None = None) -> None:
        self.folder, self.cache = folder, folder / _CACHE
        self._image_side = image_side
        self._picture_names: dict[str, str] = {}
        self._served_by: str | None = None

    def save(self, reply: Reply) -> None:
        state = _FAILED if reply.outcome == "failed" else _FINISHED
        write_json_lines(self._path(state, reply.id), [reply_row(reply)])

    def check_served_by(self, reply: Reply) -> None:
        """Raise if a new reply is from another checkpoint than those that the run has."""
        if (now := _served_by(reply)) is None:
            return
        earlier = map(_served_by, map(_read, self.finished_files()))
        self._served_by = self._served_by or next(filter(None, earlier), now)
        if now != self._served_by:
            raise OutputExistsError(
                self.folder,
                f"holds replies from {self._served_by}, but {now} now serves that model",
            )

    def finished(self, id: str) -> Reply | None:
        return _read(self._path(_FINISHED, id))

    def newest(self, id: str) -> Reply | None:
        return self.finished(id) or _read(self._path(_FAILED, id))

    def forget(self, id: str) -> None:
        for state in (_FINISHED, _FAILED):
            self._path(state, id).unlink(missing_ok=True)

    def finished_files(self) -> Iterator[Path]:
        return self._files(_FINISHED)

    def picture_name(self, picture: Picture) -> str:
        """Keep a picture as the model received it, and say where, relative to the folder."""
        if picture.digest not in self._picture_names:
            sent = shrink(picture, self._image_side) if self._image_side else picture
            suffix = "png" if sent.media_type == "image/png" else "jpg"
            name = f"{_PICTURES}/{sent.digest[:2]}/{sent.digest[2:20]}.{suffix}"
            if not (self.folder / name).exists():
                write_bytes(self.folder / name, sent.data)
            self._picture_names[picture.digest] = name
        return self._picture_names[picture.digest]

    def clear(self) -> None:
        """Remove the files that a run wrote. A user's own, in a folder of the same name, stay."""
        try:
            (self.folder / REPLIES_FILE).unlink(missing_ok=True)
            for name in (_FINISHED, _FAILED, _PICTURES, _CACHE):
                for path in self._files(name):
                    path.unlink()
        except OSError as error:
            raise SceneBenchError(
                f"{self.folder}: cannot be emptied ({error.strerror}). Choose another --out."
            ) from error

    def _files(self, name: str) -> Iterator[Path]:
        digit = "[0-9a-f]"
        return self.folder.glob(f"{name}/{digit * 2}/{digit * 18}*")

    def _path(self, state: str, id: str) -> Path:
        digest = hashlib.sha256(id.encode()).hexdigest()
        return self.folder / state / digest[:2] / f"{digest[2:32]}.json"


def _read(path: Path) -> Reply | None:
    try:
        return reply_from_row(json.loads(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None  # absent, or left empty by a machine that lost power
    except OSError as error:
        raise SceneBenchError(f"{path}: cannot be read ({error.strerror}). Run again.") from error


def _served_by(reply: Reply | None) -> str | None:
    return reply.steps[-1].get("served_by") if reply and reply.steps else None


def job_of(agent: Agent, model: ModelSettings) -> dict[str, Any]:
    """Return the fields that decide replies, which therefore cannot change on resuming."""
    job: dict[str, Any] = {"format": FORMAT, "agent": agent.settings.agent}
    if agent.entry.is_oracle:
        return job | {"settings": agent.record()}
    if agent.is_baseline:
        return job | {"settings": {"seed": model.seed or 0}}
    settings = agent.record() | model.record() | {"temperature": model.sent_temperature}
    if is_plugin(model.model):
        settings["model_code_digest"] = plugin_digest(model.model)
    prompts = {f"prompt_{name}_digest": prompt.digest for name, prompt in agent.prompts.items()}
    return job | {"model": settings.pop("model"), "settings": settings, "prompts": prompts}


def is_resumed(store: RunStore, agent: Agent, model: ModelSettings, *, overwrite: bool) -> bool:
    """Return whether the folder holds this very run. Raises if it holds another's results.

    A start that finished nothing, as with a misspelt model, is in nobody's way.
    """
    record, replies = store.folder / RUN_FILE, store.folder / REPLIES_FILE
    results, job = [replies] if replies.exists() else [], job_of(agent, model)
    if overwrite:
        return earlier_record(record, job, results, overwrite=True) is not None
    job = _as_stored(job, model, record)
    if any(store.finished_files()):
        return earlier_record(record, job, [store.folder], overwrite=False) is not None
    if earlier_record(record, {"format": FORMAT}, results, overwrite=False) is None:
        return False
    if any(reply.outcome != "failed" for path in results for reply in iter_replies(path)):
        cause = "has replies, but not the folder finished/ that a run resumes from"
        raise OutputExistsError(store.folder, cause)
    # Its cache may hold the first steps of episodes, which are worth keeping for the same job.
    with suppress(OutputExistsError):
        return earlier_record(record, job, (), overwrite=False) is not None
    return False


def stored_settings(folder: Path) -> dict[str, Any]:
    """Return the settings in a folder's run.json, or {} if it has none."""
    stored = read_json(folder / RUN_FILE) if (folder / RUN_FILE).is_file() else None
    return dict(stored.get("settings") or {}) if isinstance(stored, dict) else {}


def _as_stored(job: dict[str, Any], model: ModelSettings, record: Path) -> dict[str, Any]:
    """Return the job without what may differ from the stored run's, for comparing the two.

    That is a larger `max_tokens`, a default temperature that the run did not record, and prompts
    that it predates and so cannot have used.
    """
    before, settings = stored_settings(record.parent), dict(job["settings"])
    if not before or "prompts" not in job:
        return job
    if settings["max_tokens"] > (before.get("max_tokens") or math.inf):
        del settings["max_tokens"]
    if before.get("temperature") is None and model.temperature is None:
        del settings["temperature"]
    known = read_json(record).get("prompts") or job["prompts"]
    prompts = {name: digest for name, digest in job["prompts"].items() if name in known}
    return job | {"settings": settings, "prompts": prompts}


def check_unchanged(sample: EvalSample, reply: Reply, out: Path) -> None:
    """Raise if the question's words or files have changed since this reply was given."""
    before = reply.extra["inputs"]
    for name in {**before, **sample.digests}:
        is_gone = name in sample.digests and sample.digests[name] is None
        if before.get(name) != sample.digests.get(name) and not is_gone:
            changed = "its wording" if name == "question" else sample.task.files.get(name, name)
            raise OutputExistsError(
                out, f"question {reply.id} was answered before {changed} changed"
            )


def run_record(
    job: dict[str, Any], agent: Agent, questions: Path, out: Path, samples: Sequence[EvalSample]
) -> dict[str, Any]:
    inputs = {
        relative_path(sample.task.files[name], out): digest
        for sample in samples
        for name, digest in sample.digests.items()
        if name != "question"
    }
    notes, known = agent.notes(), _scenes_trained_on(agent, questions, samples)
    if known:
        notes.append(
            f"The model was trained on {len(known):,} of these questions' scenes, such as "
            f"{known[0]}, so its scores say little about new ones."
        )
        logger.warning("%s Train with --holdout, and ask its holdout.jsonl.", notes[-1])
    return job | {
        "questions": relative_path(questions, out),
        "notes": notes,
        **({"scenes_trained_on": known} if known else {}),
        "versions": package_versions(*_PACKAGES),
        "inputs": inputs,
    }


def _scenes_trained_on(agent: Agent, questions: Path, samples: Sequence[EvalSample]) -> list[str]:
    if not (agent.card and agent.card.scenes):
        return []
    asked, trained = {sample.task.id for sample in samples}, set(map(home_key, agent.card.scenes))
    scenes = {scene_of(question) for question in iter_questions(questions) if question.id in asked}
    return sorted(scene for scene in scenes if home_key(scene) in trained)
