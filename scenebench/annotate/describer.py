"""Asking a model about each node, from the objects up, and keeping every reply."""

import contextlib
import dataclasses
import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scenebench.annotate.findings import (
    CHOICES,
    OBJECT_SCHEMA,
    PARENT_SCHEMA,
    Annotation,
    read_object_reply,
    read_parent_reply,
)
from scenebench.annotate.portraits import Portraits, file_stem
from scenebench.annotate.settings import DescribeSettings, DescribeStage
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import read_json, write_json
from scenebench.core.results import Progress
from scenebench.core.scene import Node, Scene
from scenebench.core.threads import map_in_threads
from scenebench.core.vocabulary import plain_label
from scenebench.models.cache import request_digest
from scenebench.models.interface import ChatModel, Completion, Message, Schema
from scenebench.models.prompts import Prompt
from scenebench.models.settings import ModelSettings

_MOST_LINES = 80


@dataclass
class StageCounts:
    """One stage's nodes, by what became of them, and the calls that this run paid for."""

    described: int = 0
    never_seen: int = 0
    rejected: int = 0
    failed: int = 0
    reasons: Counter[str] = field(default_factory=Counter)  # for whole replies and single fields
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True)
class _Result:
    finding: Annotation | None = None  # None for a node that is never seen
    model: str = ""
    paid: Completion | None = None  # None if the reply was already on disk


class Describer:
    """Asks a model about each node. `nodes` holds the scene's, with what has been found so far."""

    def __init__(
        self,
        scene: Scene,
        scene_digest: str,
        out: Path,
        settings: DescribeSettings,
        model: ChatModel,
        model_settings: ModelSettings,
    ) -> None:
        self.nodes = list(scene.stored.nodes)
        self._scene, self._scene_digest, self._out = scene, scene_digest, out
        self._settings, self._model, self._model_settings = settings, model, model_settings
        self._portraits = Portraits(scene, scene_digest, settings, out / "views")
        self._never_seen: set[int] = set()
        self._index_of = {node.id: index for index, node in enumerate(self.nodes)}
        self._children = defaultdict(list)
        for index, node in enumerate(self.nodes):
            self._children[node.parent].append(index)
        objects = chosen_objects(scene, settings.only)
        self._chosen = set(objects).union(*map(self._ancestors, objects))

    def run(self, stage: DescribeStage, prompt: Prompt, progress: Progress) -> StageCounts:
        indices = [i for i, node in enumerate(self.nodes) if node.level == stage.removesuffix("s")]
        asked = self._chosen.intersection(indices) if stage in self._settings.stages else set()
        advance = progress(f"Describing {stage}", len(asked)) if asked else lambda: None
        ask = self._ask_object if stage == "objects" else self._ask_parent

        def result_of(index: int) -> _Result | None:
            return ask(index, prompt) if index in asked else self._earlier(index)

        def wave(index: int) -> int:
            """Groups nest, and the inner ones come first."""
            return 0 if stage == "objects" else -len(list(self._ancestors(index)))

        tally = StageCounts()
        for _, together in itertools.groupby(sorted(indices, key=wave), key=wave):
            results = map_in_threads(result_of, [list(together)], self._model_settings.concurrency)
            with contextlib.closing(results):
                for index, result in results:
                    if result is not None:
                        self._take(index, result, tally)
                    if index in asked:
                        advance()
        return tally

    def _ask_object(self, index: int, prompt: Prompt) -> _Result:
        portrait, label = self._portraits.of(index), self.nodes[index].label
        if not portrait.pictures:
            return self._unseen(index)
        choices = {f"{key}_choices": ", ".join(values) for key, values in CHOICES.items()}
        message = Message("user", (*portrait.pictures, prompt.fill(label=label, **choices)))
        read = functools.partial(
            read_object_reply, instructions=prompt.text, label=label, colors=portrait.colors
        )
        return self._ask(index, message, OBJECT_SCHEMA, read)

    def _ask_parent(self, index: int, prompt: Prompt) -> _Result:
        node = self.nodes[index]
        lines = list(self._contents(node))
        if not lines:
            return self._unseen(index)
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [f"- and {len(lines) - _MOST_LINES} more"]
        message = Message("user", (prompt.fill(label=node.label, contents="\n".join(lines)),))
        read = functools.partial(read_parent_reply, instructions=prompt.text, label=node.label)
        return self._ask(index, message, PARENT_SCHEMA, read)

    def _contents(self, node: Node, indent: str = "") -> Iterator[str]:
        """A line for each child that is seen. What an object holds, or a node that has no
        description to speak for it, is listed under it."""
        for index in self._children[node.id]:
            child = self.nodes[index]
            is_opened = child.level == "object" or not child.description
            if index in self._never_seen:
                yield from self._contents(child, indent)
                continue
            yield f"{indent}- {': '.join(filter(None, [child.label, child.description]))}"
            if is_opened:
                yield from self._contents(child, indent + "  ")

    def _ask(
        self, index: int, message: Message, schema: Schema, read: Callable[[Completion], Annotation]
    ) -> _Result:
        digest = request_digest(self._model_settings.record(), [message], schema)
        saved = self._saved(index)
        if saved and saved.get("request") == digest and saved["reply"]["outcome"] != "failed":
            return _Result(read(Completion(**saved["reply"])), self._model.name)
        completion = self._model.ask([message], schema=schema)
        finding = read(completion)
        self._save(
            index,
            model=self._model.name,
            request=digest,
            prompt=message.text,
            reply=dataclasses.asdict(completion),
            finding=dataclasses.asdict(finding),
        )
        return _Result(finding, self._model.name, completion)

    def _unseen(self, index: int) -> _Result:
        self._save(index, finding=None)
        return _Result()

    def _earlier(self, index: int) -> _Result | None:
        if (saved := self._saved(index)) is None:
            return None
        if saved["finding"] is None:
            return _Result()
        return _Result(Annotation(**saved["finding"]), saved["model"])

    def _path(self, index: int) -> Path:
        return self._out / "replies" / f"{file_stem(self._scene, index)}.json"

    def _save(self, index: int, **fields: Any) -> None:
        head = {"id": self.nodes[index].id, "scene_digest": self._scene_digest}
        write_json(self._path(index), head | fields)

    def _saved(self, index: int) -> dict[str, Any] | None:
        with contextlib.suppress(SceneBenchError, LookupError, TypeError):
            if (record := read_json(self._path(index)))["scene_digest"] == self._scene_digest:
                return dict(record)
        return None

    def _take(self, index: int, result: _Result, tally: StageCounts) -> None:
        finding, paid = result.finding, result.paid
        if paid is not None and not paid.cached:
            tally.calls += 1
            tally.input_tokens += paid.input_tokens
            tally.output_tokens += paid.output_tokens
        if finding is None:
            tally.never_seen += 1
            self._never_seen.add(index)
        elif "reply: failed" in finding.rejected:
            tally.failed += 1
        else:
            tally.reasons.update(finding.rejected)
            tally.rejected += finding.description is None
            tally.described += finding.description is not None
            node = self.nodes[index]
            self.nodes[index] = with_finding(node, finding, result.model, self._settings.replace)

    def _ancestors(self, index: int) -> Iterator[int]:
        while (parent := self.nodes[index].parent) is not None:
            index = self._index_of[parent]
            yield index


def chosen_objects(scene: Scene, only: Sequence[str]) -> list[int]:
    objects = {i: node for i, node in enumerate(scene.nodes) if node.level == "object"}
    if not objects or scene.stored.instances is None:
        raise SceneBenchError(
            f"{scene.stored.path}: has no objects with boxes to describe. "
            "Give a dataset's scene folder, or find a bare splat's objects with scenebench label."
        )
    chosen = set() if only else set(objects)
    for name in only:
        label = plain_label(name)
        named = {i for i, n in objects.items() if name == n.id or label == plain_label(n.label)}
        if not named:
            raise SceneBenchError(
                f"{scene.stored.path}: no object has the id or label {name!r}. Correct --only."
            )
        chosen |= named
    return sorted(chosen)


def with_finding(node: Node, finding: Annotation, model: str, replace: bool) -> Node:
    """Fill in what the node lacks, and note which fields are now a model's word."""
    attributes: Mapping[str, str] = {
        key: value
        for key, value in finding.attributes.items()
        if replace or key not in node.attributes
    }
    changes: dict[str, Any] = {}
    if finding.description and (replace or not node.description):
        changes["description"] = finding.description
    # A room with an outline may have its name from the dataset.
    is_guess = node.label == node.level or (node.extra.get("derived") and node.outline is None)
    if finding.name and node.level != "scene" and (replace or is_guess):
        changes["label"] = finding.name
    if not changes and not attributes:
        return node
    written = sorted({*node.extra.get("described", ()), *changes, *attributes})
    return dataclasses.replace(
        node,
        attributes={**node.attributes, **attributes},
        extra={**node.extra, "described_by": model, "described": written},
        **changes,
    )
