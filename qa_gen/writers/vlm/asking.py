"""Putting a scene to a model, and sorting its replies from its failures."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from scenebench.models.interface import Message, Model, Picture, Schema
from scenebench.models.prompts import Prompt
from scenebench.models.structured import read_object
from scenebench.qa_gen.writers.drafts import Rejected
from scenebench.scene.nodes import Node

FAILED = Rejected("model: the request failed")


@dataclass(frozen=True)
class Asker:
    model: Model
    concurrency: int
    prompts: dict[str, Prompt]

    def ask_all(
        self, requests: Sequence[tuple[Sequence[Picture], str]], schema: Schema
    ) -> list[dict[str, Any] | Rejected]:
        """The JSON object in reply to each set of pictures with its text."""

        def ask(request: tuple[Sequence[Picture], str]) -> dict[str, Any] | Rejected:
            pictures, text = request
            completion = self.model.ask([Message("user", (*pictures, text))], schema=schema)
            if completion.outcome == "failed":
                return FAILED
            if completion.outcome != "ok":
                return Rejected(f"model: the reply was {completion.outcome}")
            return read_object(completion.text) or Rejected("model: the reply is not JSON")

        pool = ThreadPoolExecutor(self.concurrency)
        try:
            return list(pool.map(ask, requests))
        finally:
            pool.shutdown(cancel_futures=True)


def described(node: Node) -> str:
    attributes = ", ".join(f"{kind}: {value}" for kind, value in node.attributes.items())
    parts = [f"{node.label}.", node.description, attributes and f"({attributes})"]
    return " ".join(filter(None, parts))


def bulleted(nodes: Iterable[Node]) -> str:
    return "\n".join(f"- {described(node)}" for node in nodes) or "(none)"
