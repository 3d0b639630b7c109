"""A second opinion on each thing, from a vision-language model.

How far the model is believed is measured in the scene itself: on the things that are already sure,
and on decoys that are surely not whole objects. One that only guesses then changes nothing.
"""

import contextlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scenebench.annotate.looking import ProposalViews
from scenebench.annotate.naming import KindNamer, NamedCandidate, box_as
from scenebench.annotate.portraits import marked
from scenebench.annotate.things import Thing
from scenebench.core.errors import SceneBenchError
from scenebench.core.results import Progress
from scenebench.core.threads import map_in_threads
from scenebench.models.interface import ChatModel, Message, encode, object_schema, read_object
from scenebench.models.prompts import load_prompt

logger = logging.getLogger(__name__)

DECOYS = 20
_VIEWS, _SIDE, _NAMES = 2, 448, 6
_SURE = 0.85
# The model sees the pictures that misled the others, so its mistakes are not independent.
_MOST_ODDS = 8.0


@dataclass(frozen=True)
class Opinion:
    offered: tuple[int, ...]  # the kinds that it could choose from
    kind: int | None = None  # None for another, or for no answer
    is_whole: bool | None = None


def ask_opinions(
    candidates: Sequence[NamedCandidate],
    views: ProposalViews,
    namer: KindNamer,
    model: ChatModel,
    concurrency: int,
    progress: Progress,
) -> list[Opinion]:
    prompt, requests = load_prompt("label_verify"), []
    for one in candidates:
        # In the order of the alphabet, so that the first is not the answer expected.
        names = {namer.kinds[k].name: int(k) for k in np.argsort(-one.chances[:-1])[:_NAMES]}
        names, proposal = dict(sorted(names.items())), one.candidate.proposal
        shown = views.render(proposal, views.cameras(proposal, one.box, _VIEWS, _SIDE))
        pictures = [encode(marked(view.rgb, view.mask)) for view in shown if view.mask.any()]
        requests.append((names, Message("user", (*pictures, prompt.fill(names=", ".join(names))))))

    def ask(index: int) -> Opinion:
        names, message = requests[index]
        schema = object_schema(
            whole={"type": "string", "enum": ["yes", "no"]},
            name={"type": "string", "enum": [*names, "other"]},
        )
        completion = model.ask([message], schema=schema)
        if completion.outcome == "failed":
            raise SceneBenchError(
                f"{model.name}: a request failed ({completion.error}). The replies so far are "
                "kept, and the same command carries on."
            )
        reply = read_object(completion.text) or {}
        name, whole = (str(reply.get(key)).strip().casefold() for key in ("name", "whole"))
        is_whole = {"yes": True, "true": True, "no": False, "false": False}.get(whole)
        kind = next((kind for text, kind in names.items() if text.casefold() == name), None)
        return Opinion(tuple(names.values()), kind, is_whole)

    advance, opinions = progress("Verifying", len(requests)), {}
    with contextlib.closing(map_in_threads(ask, [range(len(requests))], concurrency)) as answers:
        for index, opinion in answers:
            opinions[index] = opinion
            advance()
    return [opinions[index] for index in range(len(requests))]


def with_opinions(
    things: Sequence[Thing],
    opinions: Sequence[Opinion],
    of_decoys: Sequence[Opinion],
    namer: KindNamer,
) -> list[Thing]:
    """Move each thing's name and confidence as far as the model's record warrants."""
    pairs = list(zip(things, opinions, strict=True))
    sure = [(thing, opinion) for thing, opinion in pairs if thing.box_confidence >= _SURE]
    hits = [
        opinion.kind == thing.named.chances.argmax()
        for thing, opinion in sure
        if thing.named.chances[:-1].max() >= _SURE and opinion.kind is not None
    ]
    passed = [opinion.is_whole for _, opinion in sure if opinion.is_whole is not None]
    fooled = [opinion.is_whole for opinion in of_decoys if opinion.is_whole is not None]
    logger.info(
        "The model agreed on %d of %d sure names, and passed %d of %d sure objects and %d of %d "
        "decoys.",
        *(count for some in (hits, passed, fooled) for count in (sum(some), len(some))),
    )
    # Each rate starts from that of guessing, which a few answers hardly move.
    right = (sum(hits) + 4 / _NAMES) / (len(hits) + 4)
    name_odds = np.clip(right * (_NAMES - 1) / (1 - right), 1, _MOST_ODDS)
    usual = (sum(passed) + sum(fooled) + 1) / (len(passed) + len(fooled) + 2)
    on_whole, on_decoy = ((sum(some) + 4 * usual) / (len(some) + 4) for some in (passed, fooled))
    whole_odds = {
        True: np.clip(on_whole / on_decoy, 1, _MOST_ODDS),
        False: np.clip((1 - on_whole) / (1 - on_decoy), 1 / _MOST_ODDS, 1),
        None: 1,
    }

    verified = []
    for thing, opinion in pairs:
        chances = thing.named.chances.copy()
        if opinion.kind is not None:
            chances[opinion.kind] *= name_odds
        kind = namer.kinds[int(chances[:-1].argmax())]
        box, names = box_as(thing.named.candidate, kind), tuple(namer.likeliest_names(chances))
        chances /= chances.sum()
        named = replace(thing.named, chances=chances, kind=kind, names=names, box=box)
        before, odds = thing.box_confidence, whole_odds[opinion.is_whole]
        confidence = before * odds / (1 + before * (odds - 1))
        verified.append(Thing(named, float(confidence)))
    return verified
