"""Generated apartments with a mirror as a capture has it: a hole with a room behind it."""

from dataclasses import dataclass, replace
from random import Random

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from scenebench.core.cameras import Cameras
from scenebench.core.geometry import Box, look_along
from scenebench.core.scene import NO_INSTANCE, StoredScene
from scenebench.renderers.backends import open_renderer
from scenebench.synth.apartment import build_apartment
from scenebench.synth.building.room import WALL_M
from scenebench.synth.hierarchy import design_apartment
from scenebench.synth.layout.space import overlap
from tests.homes import joined
from tests.synth.checks import FLAT

# The ranges of the width, the lower edge and the upper edge; then the depth kept clear before it.
KINDS = {
    "basin": ((0.6, 1.4), (0.98, 1.1), (1.9, 2.05), 0.45),
    "wardrobe": ((0.8, 1.8), (0.02, 0.06), (2.05, 2.2), 1.2),
}
_SKIN_M = 0.03  # a wall with its skirting board
_EYES = 32
_PIXELS = 96


@dataclass(frozen=True, eq=False)
class MirrorCase:
    """Metres, +Z up, the floor at z = 0."""

    scene: StoredScene  # with the hole and the reflection; it states up and scale, and no nodes
    labelled: StoredScene  # the same home with a plain wall
    glass: Box  # of no thickness: x runs along the wall, y out of the building, z up
    reflected: np.ndarray  # [N], which of the scene's Gaussians are the reflection
    outlines: tuple[np.ndarray, ...]  # each true room's, [V, 3]
    doorways: np.ndarray  # [D, 3], the middle of each true doorway's opening
    room: int  # into `outlines`: where the mirror hangs

    def behind_glass(self, points):
        """Which points, [..., 3], are past the mirror's plane. No true room is."""
        return (np.asarray(points) - self.glass.center) @ self.glass.rotation[:, 1] > 0


def mirror_case(seed, kind="basin", rooms=2, seen_only=True):
    """With `seen_only`, the reflection holds only what shows in the glass from inside the room."""
    rng = Random(f"{seed} {kind}")
    design = design_apartment(seed, rooms)
    furnished = [  # without the generator's own mirrors
        replace(room, pieces=[piece for piece in room.pieces if not piece.model.glass])
        for room in design.rooms
    ]
    index, glass, in_the_way = _place(design, kind, rng)
    pieces = [piece for piece in furnished[index].pieces if piece not in in_the_way]
    furnished[index] = replace(furnished[index], pieces=pieces)
    labelled = build_apartment(replace(design, rooms=tuple(furnished)), f"{kind}-{seed}").scene

    room, splat = furnished[index].room, labelled.gaussians
    local = (splat.means - glass.center) @ glass.rotation
    is_wall = (local[:, 1] > -_SKIN_M) & (labelled.instances == NO_INSTANCE)
    is_wall &= (splat.means[:, 2] > 0.001) & (splat.means[:, 2] < room.height - 0.001)
    real = splat[~(is_wall & (abs(local[:, ::2]) < glass.size[::2] / 2).all(axis=1))]
    shown = ~is_wall & (local[:, 1] < 0)
    if seen_only:  # which includes the next room, through a doorway
        image = _reflected(splat[shown], glass)
        image = image[_seen(image, real, glass, _eyes(room, pieces, glass, rng))]
    else:
        image = _reflected(splat[shown & (room.distance_to_walls(splat.means) > -WALL_M)], glass)
    return MirrorCase(
        scene=replace(labelled, gaussians=joined(real, image), nodes=(), instances=None, extra={}),
        labelled=labelled,
        glass=glass,
        reflected=np.arange(len(real) + len(image)) >= len(real),
        outlines=tuple(node.outline for node in labelled.nodes if node.level == "room"),
        doorways=np.array([door.center for door in design.doors]).reshape(-1, 3),
        room=index,
    )


def _place(design, kind, rng):
    """The room's index, the glass, and the few pieces that have to make way for it."""
    *ranges, depth = KINDS[kind]
    width, bottom, top = (rng.uniform(*ends) for ends in ranges)
    height, options = (bottom + top) / 2, []
    for index, furnished, wall in _outermost_walls(design):
        for x in np.arange(width / 2 + 0.1, wall.length - width / 2 - 0.1, 0.1):
            clear = wall.box((x, -depth / 2, height), (width + 0.1, depth + 0.1, top - bottom))
            hit = {
                p for p in furnished.pieces if p.model.label not in FLAT and overlap(p.box, clear)
            }
            if any(piece.model.label in ("window", "door") for piece in hit):
                continue
            gone = {piece for piece in furnished.pieces if hit.intersection(piece.lineage())}
            cost = sum(0.2 + piece.box.volume for piece in gone) + rng.uniform(0, 0.2)
            if kind == "basin":
                below = wall.box((x, -0.2, 0.6), (width / 3, 0.2, 0.2))
                cost += 2 * all(p in gone or not overlap(p.box, below) for p in furnished.pieces)
            options.append((cost, index, wall.box((x, 0, height), (width, 0, top - bottom)), gone))
    return min(options, key=lambda option: option[0])[1:]


def _outermost_walls(design):
    """Those that have the whole building on one side of their plane."""
    corners = np.concatenate([furnished.room.corners for furnished in design.rooms])
    corners = np.c_[corners, np.zeros(len(corners))]
    for index, furnished in enumerate(design.rooms):
        for wall in furnished.room.walls:
            if wall.wall_to_world.inverse().apply(corners)[:, 1].max() < 1e-6:
                yield index, furnished, wall


def _reflected(splat, glass):
    normal = glass.rotation[:, 1]
    means = splat.means - 2 * np.outer((splat.means - glass.center) @ normal, normal)
    # A Gaussian is symmetric about its centre, so its mirror image is a half turn about the normal.
    turned = Rotation.from_rotvec(np.pi * normal) * Rotation.from_quat(splat.quats[:, [1, 2, 3, 0]])
    quats = turned.as_quat()[:, [3, 0, 1, 2]]
    return replace(splat, means=means.astype(np.float32), quats=quats.astype(np.float32))


def _eyes(room, pieces, glass, rng):
    """Where someone might have held a camera, [E, 3]."""
    low, high = [*room.corners.min(axis=0), 1.1], [*room.corners.max(axis=0), 1.8]
    eyes = np.random.default_rng(rng.getrandbits(32)).uniform(low, high, (40 * _EYES, 3))
    clear = room.distance_to_walls(eyes) > 0.4
    for piece in pieces:
        if piece.model.label not in FLAT:
            clear &= piece.box.distance_to(eyes * (1, 1, 0) + (0, 0, 0.6)) > 0.25
    return eyes[clear & ((glass.center - eyes) @ glass.rotation[:, 1] > 0.5)][:_EYES]


def _seen(image, real, glass, eyes):
    """Which Gaussians of the image some eye sees, with nothing in the way."""
    # Each camera faces the wall squarely, and its picture is exactly the glass.
    poses = look_along(eyes, np.tile(glass.rotation[:, 1], (len(eyes), 1)))
    middles = poses[:, :3, :3] @ glass.center + poses[:, :3, 3]
    K = np.tile(np.eye(3), (len(eyes), 1, 1))
    for axis, side in enumerate(glass.size[::2]):
        K[:, axis, axis] = _PIXELS * middles[:, 2] / side
        K[:, axis, 2] = _PIXELS * (0.5 - middles[:, axis] / side)
    renderer = open_renderer(joined(real, image), backend="cpu")
    frames = renderer.render(Cameras(poses, K, _PIXELS, _PIXELS), depth=True)
    seen = np.zeros(len(image), bool)
    for projection, frame in zip(K @ poses[:, :3], frames, strict=True):
        u, v, z = projection[:, :3] @ image.means.T + projection[:, 3:]
        rows = np.flatnonzero((np.minimum(u, v) >= 0) & (np.maximum(u, v) < _PIXELS * z))
        row, column = (np.stack([v[rows], u[rows]]) / z[rows]).astype(int).clip(0, _PIXELS - 1)
        seen[rows] |= z[rows] < ndimage.maximum_filter(frame.depth, 5)[row, column] + 0.1
    return seen
