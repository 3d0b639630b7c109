"""Questions about rooms: their size, what they hold, how they connect, and routes through them."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import combinations, pairwise, product

import numpy as np

from scenebench.core.geometry import Float64
from scenebench.core.scene import Node
from scenebench.core.vocabulary import plain_label
from scenebench.qa_gen.balance import (
    NEAR_TIE,
    STOREYS_APART,
    TOO_CLOSE,
    UNNAMED,
    UNSEEN,
    Candidate,
    Candidates,
    Rejected,
    class_gains,
    number_gains,
    option_gains,
)
from scenebench.qa_gen.context import QuestionContext, candidate_about, is_confusing
from scenebench.qa_gen.descriptions import Reference
from scenebench.qa_gen.difficulty import causes_that
from scenebench.qa_gen.types.relations import (
    APART_M,
    UNWIELDY,
    bearings_deg,
    can_stand_by,
    is_compact,
)

_FAIR_MRA = 0.45
_AREA_GUESSES = tuple(np.geomspace(2, 200, 40).tolist())
_WELL_INSIDE_M = -0.05  # a picture's centre lies on its wall
_TURN_MARGIN_DEG = 30  # from straight on, and from right round
_MOST_DOORWAYS = 2
_LEAST_LEG_M = 1.2

_NO_WAY = Rejected("there may be another way, or a leg crosses a wall")


def _handles(context: QuestionContext) -> dict[Node, Reference]:
    """Return for each room something to name it by, which does not tell what kind of room it is."""
    facts, rooms, handles = context.facts, context.rooms, dict[Node, Reference]()
    shown = {name: facts.visibility.frames(name.node.id, "close") for name in context.references}
    for name in sorted(shown, key=lambda name: len(shown[name])):  # the most visible stays
        room = facts.enclosing(name.node, "room")
        if room and room in rooms.outlines and _is_plainly_in(context, name, room):
            handles[room] = name
    return {room: name for room, name in handles.items() if rooms.is_toured(room)}


def _is_plainly_in(context: QuestionContext, name: Reference, room: Node) -> bool:
    rooms = context.rooms
    is_inside = room not in rooms.outlines or rooms.depth_in(room, name.box.center) > _WELL_INSIDE_M
    return is_inside and context.hides_its_room(name)


def _is_drawn_by_a_model(context: QuestionContext) -> bool:
    """Return whether `label` found the rooms, which it may have cut or joined wrongly."""
    return context.facts.may_be_incomplete("room")


def _inside(context: QuestionContext, *rooms: Node) -> dict[Node, frozenset[int]]:
    """Return the frames that are taken in each of these rooms."""
    of_frames = list(enumerate(context.rooms.of_frames))
    return {room: frozenset(frame for frame, at in of_frames if at is room) for room in rooms}


def room_size(context: QuestionContext) -> Candidates:
    facts, rooms, handles = context.facts, context.rooms, _handles(context)
    for room in rooms.outlines:
        area, name = round(rooms.area_m2(room), 1), handles.get(room)
        if not rooms.is_toured(room):
            yield UNSEEN
        elif len(facts.rooms) > 1 and name is None:
            yield UNNAMED
        else:
            names = [name] if name and len(facts.rooms) > 1 else []
            phrase = f"the room with {name}" if names else "this room"
            cues = [None, *(facts.category(name.node) for name in names)]
            found = candidate_about(
                *(names, "number", context.worded("room_size", phrase), area),
                number_gains(cues, area, _FAIR_MRA, _AREA_GUESSES),
                topic=room,
                unit="m2",
                needs_review=_is_drawn_by_a_model(context),
                only_frames=_inside(context, room),
                causes=causes_that(never_together=True),  # no frame holds a whole room
            )
            yield replace(found, objects=[room, *found.objects])


def which_room(context: QuestionContext) -> Candidates:
    """Each room that is offered holds such a thing, so that knowing homes does not help."""
    facts = context.facts
    holding: dict[str, dict[Node, list[Reference]]] = defaultdict(dict)
    for name in context.references:
        room = facts.enclosing(name.node, "room")
        if room and room in facts.nameable_rooms and _is_plainly_in(context, name, room):
            holding[facts.category(name.node)].setdefault(room, []).append(name)
    for kind, names_in in holding.items():
        labels = {room: plain_label(room.label) for room in names_in}
        rooms = sorted(names_in, key=labels.__getitem__)[:4]
        for room in rooms if len(rooms) > 1 else ():
            # One from each room, or the room with the most would be the likeliest.
            name = context.chance(kind).choice(names_in[room])
            offered = context.chance(name).sample(rooms, len(rooms))
            cues = [[(n, len(rooms)), labels[r], (labels[r], kind)] for n, r in enumerate(offered)]
            question, right = context.worded("which_room", name), offered.index(room)
            yield candidate_about(
                *([name], "choice", question, "ABCD"[right], option_gains(cues, right)),
                options=[f"the {labels[one]}" for one in offered],
                topic=kind if context.is_benchmark else None,  # one answer would rule a room out
                needs_review=_is_drawn_by_a_model(context),
            )


def room_connection(context: QuestionContext) -> Candidates:
    facts, rooms, handles = context.facts, context.rooms, _handles(context)
    # Of two rooms, each can only open into the other.
    for pair in combinations(handles, 2) if len(facts.rooms) > 2 else ():
        is_open = frozenset(pair) in rooms.doorways
        if not facts.on_one_storey(pair):
            yield STOREYS_APART
        elif is_open and rooms.doorways[frozenset(pair)] is None:
            yield Rejected("there may or may not be a doorway")
        elif (joining := rooms.joining_frames(pair)) is None:
            yield UNSEEN
        else:
            names, answer = [handles[room] for room in pair], "yes" if is_open else "no"
            cues = dict.fromkeys([None, *(facts.category(name.node) for name in names)])
            question = context.worded("room_connection", *(f"the room with {n}" for n in names))
            yield candidate_about(
                *(names, "yes_no", question, answer, class_gains(cues, answer, ("yes", "no"))),
                needs_review=_is_drawn_by_a_model(context),
                only_frames=joining,
                causes=causes_that(rooms_apart=True),
            )


def route_planning(context: QuestionContext) -> Candidates:
    """The turns on the way to an object: through doorways, or in one room by way of another."""
    facts = context.facts
    for group in context.groups(4, spread=0.75):
        start, faced, end, _ = group
        places = [facts.place(name.node) for name in group]
        is_one_room = len(set(places)) == 1
        names = group if is_one_room else group[:3]
        if is_confusing(names) or (not is_one_room and places[0] == places[2]):
            continue
        if not facts.on_one_storey(name.node for name in names):
            yield STOREYS_APART
        elif not (all(can_stand_by(facts, name) for name in names) and is_compact(faced)):
            yield UNWIELDY
        elif is_one_room:
            yield _route(context, "route_by_landmark", names, [n.box.center[:2] for n in names[2:]])
        elif doorways := _doorways_between(context, start, end):
            yield _route(context, "route_planning", names, [*doorways, end.box.center[:2]])
        else:
            yield _NO_WAY


def _doorways_between(context: QuestionContext, start: Reference, end: Reference) -> list[Float64]:
    """Return the doorways on the one way, if each leg keeps to its room; or none."""
    rooms = context.rooms
    ends = [context.facts.enclosing(name.node, "room") for name in (start, end)]
    way = rooms.way(*ends) or []
    found = (rooms.doorways[frozenset(pair)] for pair in pairwise(way))
    doorways = [doorway for doorway in found if doorway is not None]
    if not 0 < len(doorways) <= _MOST_DOORWAYS:
        return []
    legs = zip(way, pairwise([start.box.center[:2], *doorways, end.box.center[:2]]), strict=True)
    depths = (rooms.depth_in(room, point) for room, leg in legs for point in np.linspace(*leg, 7))
    return doorways if all(depth > -0.25 for depth in depths) else []


def _route(
    context: QuestionContext, form: str, names: Sequence[Reference], stops: Sequence[Float64]
) -> Candidate | Rejected:
    start, faced = (name.box.center[:2] for name in names[:2])
    points = [start, *stops]
    if math.dist(start, faced) < APART_M or min(map(math.dist, points, stops)) < _LEAST_LEG_M:
        return TOO_CLOSE
    aheads = [faced, *(2 * here - before for before, here in pairwise(points[:-1]))]
    angles = [float(bearings_deg(*leg)) for leg in zip(points, aheads, stops, strict=False)]
    if any(not _TURN_MARGIN_DEG <= angle % 180 <= 180 - _TURN_MARGIN_DEG for angle in angles):
        return NEAR_TIE
    turns = tuple("left" if angle < 180 else "right" for angle in angles)
    # Of three turns, the options vary in two, so that none is the odd one out.
    rng = context.chance(*names)
    free = rng.sample(range(len(turns)), 2)
    offered = [
        option
        for option in product(("left", "right"), repeat=len(turns))
        if all(option[n] == turn for n, turn in enumerate(turns) if n not in free)
    ]
    rng.shuffle(offered)
    cues: list[list[Hashable]] = [
        [place, (form, option), (form, *(a == b for a, b in pairwise(option)))]
        for place, option in enumerate(offered)
    ]
    return candidate_about(
        *(names, "choice", context.worded(form, *names), "ABCD"[offered.index(turns)]),
        option_gains(cues, offered.index(turns)),
        options=[", then ".join(option) for option in offered],
        topic=(names[0].node, names[-1].node),
        needs_review=form == "route_planning" and _is_drawn_by_a_model(context),
        causes=causes_that(several_hops=True),
    )
