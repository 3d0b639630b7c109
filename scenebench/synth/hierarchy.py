"""An apartment before any Gaussian is made: its furnished rooms, and its hierarchy of nodes."""

from collections import Counter
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np

from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Box, Float64
from scenebench.core.scene import Level, Node
from scenebench.synth.building.joinery import build_joinery
from scenebench.synth.building.plan import MAX_ROOMS, MAX_STOREYS, draw_house, draw_plan
from scenebench.synth.building.room import Room
from scenebench.synth.building.shell import build_shell
from scenebench.synth.building.stairs import STAIR_KINDS, Staircase
from scenebench.synth.layout.extras import add_extras, without_cushions
from scenebench.synth.layout.filling import fill_tops
from scenebench.synth.layout.furnisher import Furnisher
from scenebench.synth.layout.lived_in import move_in
from scenebench.synth.layout.rooms import furnish
from scenebench.synth.layout.space import Cluster, Piece
from scenebench.synth.layout.twins import rearrange
from scenebench.synth.library.library import Library
from scenebench.synth.library.stock import Stock
from scenebench.synth.modelling.model import counted, describe_object, several, with_article
from scenebench.synth.modelling.surfaces import Surfaces
from scenebench.synth.style import Style

_ROOT = "scene"


@dataclass(frozen=True, eq=False)
class FurnishedRoom:
    """A room and its pieces, placed over a floor at z = 0 whatever its storey."""

    room: Room
    shell: Surfaces
    pieces: list[Piece]  # holders before what they hold
    joinery: Surfaces | None = None  # steps and railings


@dataclass(frozen=True, eq=False)
class Design:
    rooms: tuple[FurnishedRoom, ...]
    doors: tuple[Box, ...]
    stairs: tuple[Staircase, ...] = ()


def design_apartment(
    seed: int, rooms: int, storeys: int = 1, *, twin: bool = False, library: Library | None = None
) -> Design:
    if not 1 <= rooms <= MAX_ROOMS:
        raise SceneBenchError(
            f"An apartment cannot have {rooms} rooms. Ask for 1 to {MAX_ROOMS} with --rooms."
        )
    if not 1 <= storeys <= MAX_STOREYS:
        raise SceneBenchError(
            f"A house cannot have {storeys} storeys. Ask for 1 to {MAX_STOREYS} with --storeys."
        )
    # Seeding by text keeps the stages independent, and seed -1 apart from seed 1.
    rng, kind = Random(f"{seed} plan"), STAIR_KINDS[seed % len(STAIR_KINDS)]
    plan = draw_plan(rng, rooms) if storeys == 1 else draw_house(rng, rooms, storeys, kind)
    home = Style.choose(Random(f"{seed} style"))
    timber = replace(home, rng=Random(f"{seed} stairs")).wood()
    door_paint = replace(home, rng=Random(f"{seed} doors")).casework()
    stock = Stock(library, Random(f"{seed} library")) if library else None
    furnishers: dict[Room, Furnisher] = {}
    shells: dict[Room, Surfaces] = {}
    has_front_door = False
    # The front door goes into the first room that can take it, so hallways are asked first.
    for index, room in enumerate(sorted(plan.rooms, key=lambda room: room.kind != "hallway")):
        style = replace(home, rng=Random(f"{seed} room {index}"))
        furnishers[room] = furnish(
            room, style, door_paint, not has_front_door and not room.floor_z, stock
        )
        pieces = furnishers[room].pieces
        has_front_door |= any(p.model.attributes.get("state") == "closed" for p in pieces)
        splashed = [p.wall for p in pieces if p.wall and p.model.label in ("sink", "stove")]
        shells[room] = build_shell(room, style, splashed)
    in_order = [furnishers[room] for room in plan.rooms]
    if stock:  # before the clutter, which would leave no top free for anything large
        add_extras(in_order, stock)
    move_in(in_order, replace(home, rng=Random(f"{seed} lived in")))
    if stock:
        for furnisher in in_order:
            fill_tops(furnisher)
        for furnisher in in_order if stock.has_soft_furniture else ():
            without_cushions(furnisher)
    for number, piece in enumerate((piece for f in in_order for piece in f.pieces), start=1):
        piece.number = number
    if twin:
        rearrange(in_order, replace(home, rng=Random(f"{seed} twin")))
    furnished = (
        FurnishedRoom(
            *(room, shells[room], furnishers[room].finish()),
            build_joinery(room, timber) if room.staircase else None,
        )
        for room in plan.rooms
    )
    return Design(tuple(furnished), plan.doors, plan.stairs)


def build_nodes(design: Design) -> tuple[list[Node], dict[Piece, int]]:
    """Return the nodes, parents before their children, and each piece's index among them."""
    furnished = [(each.room, each.pieces) for each in design.rooms]
    nodes: list[Node] = []
    index_of: dict[Piece, int] = {}
    numbers: Counter[Level] = Counter()

    def next_id(level: Level) -> str:
        numbers[level] += 1
        return f"{level[0]}{numbers[level]}"

    contents = counted(room.kind for room, _ in furnished)
    label, text = "apartment", f"An apartment with {contents}."
    if design.stairs:
        storeys = several(len(design.stairs) + 1, "storey")
        stairs = several(len(design.stairs), f"{design.stairs[0].kind} staircase")
        label, text = "house", f"A house of {storeys} and {stairs}, with {contents}."
    nodes.append(Node(_ROOT, "scene", label, None, text))
    extents = []
    for room, pieces in furnished:
        room_node = _room_node(next_id("room"), room, pieces)
        first = len(nodes)
        nodes.append(room_node)
        cluster_ids: dict[Cluster, str] = {}
        for piece in pieces:
            parent = room_node.id
            for depth, cluster in enumerate(piece.clusters):
                members = [p for p in pieces if cluster in p.clusters]
                children = {(*p.clusters, p)[depth + 1] for p in members if p.holder is None}
                if depth and len(children) < 2:
                    continue  # one thing is not a group
                if cluster not in cluster_ids:
                    level: Level = "group" if depth else "area"
                    cluster_ids[cluster] = next_id(level)
                    node = Node(cluster_ids[cluster], level, cluster.label, parent)
                    nodes.append(_around(node, members, room))
                parent = cluster_ids[cluster]
            if piece.holder:
                parent = nodes[index_of[piece.holder]].id
            index_of[piece] = len(nodes)
            nodes.append(_object_node(str(piece.number), parent, piece, room))
        extent = np.concatenate([_room_corners(room), *(piece.box.corners() for piece in pieces)])
        if room.floor_z:
            nodes[first:] = [node.transformed(room.room_to_world) for node in nodes[first:]]
        extents.append(room.room_to_world.apply(extent))
    nodes[0] = replace(nodes[0], box=_enclosing(np.concatenate(extents), np.eye(3)))
    return nodes, index_of


def _room_corners(room: Room) -> Float64:
    return np.array([(x, y, z) for z in (0.0, room.height) for x, y in room.corners[::-1]])


def _enclosing(points: Float64, rotation: Float64) -> Box:
    local = points @ rotation
    low, high = local.min(axis=0), local.max(axis=0)
    return Box(rotation @ (low + high) / 2, high - low, rotation)


def _room_node(node_id: str, room: Room, pieces: list[Piece]) -> Node:
    areas = counted(area.label for area in dict.fromkeys(piece.clusters[0] for piece in pieces))
    text = f"{with_article(room.kind).capitalize()} of {room.area:.0f} square metres with {areas}."
    corners = _room_corners(room)
    box, outline = _enclosing(corners, np.eye(3)), corners[: len(room.corners)]
    return Node(node_id, "room", room.kind, _ROOT, text, box=box, outline=outline)


def _around(node: Node, members: list[Piece], room: Room) -> Node:
    """Return the area or group with a description of its members and a box round them."""
    contents = counted(piece.model.label for piece in members if piece.holder is None)
    corners = np.concatenate([piece.box.corners() for piece in members])
    options = (_enclosing(corners, axes) for axes in (np.eye(3), members[0].box.rotation))
    text = f"{with_article(node.label).capitalize()} in the {room.kind}, with {contents}."
    return replace(node, description=text, box=min(options, key=lambda box: box.volume))


def _object_node(node_id: str, parent: str, piece: Piece, room: Room) -> Node:
    model = piece.model
    place = f"on the {piece.holder.model.label}" if piece.holder else f"in the {room.kind}"
    extra: dict[str, Any] = {}
    if model.face:
        face_to_world = piece.model_to_world @ model.face.face_to_model
        extra["face"] = {
            "center": room.room_to_world.apply(face_to_world.translation).round(4).tolist(),
            "normal": (0.0 - face_to_world.rotation[:, 1].round(6)).tolist(),
            "up": (0.0 + face_to_world.rotation[:, 2].round(6)).tolist(),
            "size": [round(float(side), 4) for side in model.face.size],
        }
        if model.face.letter_height:
            extra["face"]["letter_height"] = round(float(model.face.letter_height), 4)
    text, attributes = describe_object(model, place), dict(model.attributes)
    return Node(node_id, "object", model.label, parent, text, attributes, piece.box, extra=extra)
