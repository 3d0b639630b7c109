"""The labelled scene that found objects make: its nodes, colours, rooms and scale."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from scenebench.annotate.measuring import agreed_scale, scale_cues
from scenebench.annotate.objects import Found
from scenebench.annotate.rooms import room_outlines
from scenebench.core.gaussians import SH_C0, Gaussians
from scenebench.core.geometry import Bool, Float32
from scenebench.core.scene import DOUBTED_UP, NO_INSTANCE, Node, Scene, StoredScene
from scenebench.core.vocabulary import Vocabulary
from scenebench.spatial.colors import main_color, unshaded
from scenebench.spatial.hierarchy import derive_hierarchy
from scenebench.trajectories.layout import SceneLayout

_OUTDATED = ("complete_categories", "scale_estimate", DOUBTED_UP)
_WALL_SAMPLES, _WALLS_NEAR_M = 20_000, 2.5


def labelled_scene(
    scene: Scene,
    found: Sequence[Found],
    layout: SceneLayout,
    is_structure: Bool,
    models: Sequence[str],
    vocabulary: Vocabulary,
) -> StoredScene:
    """Return the scene with its nodes, and with the up that its boxes are upright along."""
    found = sorted(found, key=lambda one: tuple(one.box.center))
    instances, objects = np.full(len(scene.gaussians), NO_INSTANCE, np.int32), []
    for index, color in enumerate(_colors(scene, found, is_structure)):
        one = found[index]
        instances[one.gaussians] = index
        # Rounded down, so that none passes for sure by rounding.
        shares = {"confidence": one.confidence, "box_confidence": one.box_confidence}
        origin = {
            "labelled_by": models[0],
            **{key: int(100 * share) / 100 for key, share in shares.items() if share is not None},
            "views": one.views,
        }
        attributes = {"color": color} if color else {}
        objects.append(
            Node(str(index + 1), "object", one.label, None, None, attributes, one.box, extra=origin)
        )
    nodes = derive_hierarchy(scene.stored.name, objects, room_outlines(scene, layout), vocabulary)

    placement = scene.placement
    extra = {key: value for key, value in scene.stored.extra.items() if key not in _OUTDATED}
    extra["labelled_with"] = list(models)
    if placement.is_up_in_doubt:
        extra[DOUBTED_UP] = placement.up.round(3).tolist()
    scale, source = placement.metres_per_unit, placement.scale_source
    if source in ("assumed", "estimated"):
        source = "assumed"
        if estimate := agreed_scale(scale_cues(scene, found, vocabulary)):
            scale, source = estimate.metres_per_unit, "estimated"
            extra["scale_estimate"] = {"interval": list(estimate.interval), "cues": estimate.cues}
    x, y, z = placement.up.tolist()
    return replace(
        scene.stored,
        up=(x, y, z),
        metres_per_unit=scale,
        scale_source=source,
        nodes=tuple(_numbered(node).transformed(scene.file_to_world.inverse()) for node in nodes),
        instances=instances,
        extra=extra,
    )


def _numbered(node: Node) -> Node:
    """Name an unknown room "space N". Questions would take "room" for a possible living room."""
    is_nameless = (node.level, node.label) == ("room", "room")
    return replace(node, label=node.id.replace("room-", "space ")) if is_nameless else node


def _colors(scene: Scene, found: Sequence[Found], is_structure: Bool) -> list[str | None]:
    rows = np.flatnonzero(is_structure)
    walls = scene.gaussians[rows[:: 1 + len(rows) // _WALL_SAMPLES]]
    tree, colors = KDTree(scene.file_to_world.apply(walls.means)), []
    wall_rgb = _rgb(walls)
    for one in found:
        own = scene.gaussians[one.skin]
        around = wall_rgb[tree.query_ball_point(one.box.center, _WALLS_NEAR_M)]
        # By width and not by area, since a trained splat's large Gaussians lie behind the small.
        weights = own.opacities * np.sort(own.scales, axis=1)[:, 1]
        colors.append(main_color(*unshaded(_rgb(own), weights, around)))
    return colors


def _rgb(gaussians: Gaussians) -> Float32:
    return (0.5 + SH_C0 * gaussians.sh[:, 0]).clip(0, 1)
