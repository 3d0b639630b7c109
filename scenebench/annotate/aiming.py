"""Aiming cameras at one object, to name or describe it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scenebench.annotate.viewpoints import layout_of, places_to_stand
from scenebench.core.cameras import Cameras
from scenebench.core.geometry import Bool, Box, Float64, UInt8, look_along, normalized
from scenebench.core.scene import Scene
from scenebench.renderers.interface import Renderer

_NEAREST_M = 0.35
_STEEPEST = math.sin(math.radians(70))
_TRIES, _ROUNDS, _TRY_SIDE = 10, 3, 96
_MOST_SIGHTLINES = 1500
_TRIES_APART, _VIEWS_APART = math.cos(math.radians(22)), math.cos(math.radians(35))
_LEAST_SOLID_ANGLE = 1e-3  # about 150 pixels of a default tour frame
_LEAST_SHARE_OF_BEST = 0.3
_MARGIN = 1.25
_NARROWEST_FIELD_M = 0.25  # any closer, a splat shows only blur
_WIDEST_FOV_DEG = 100.0


@dataclass(frozen=True, eq=False)
class ObjectView:
    camera: Cameras  # one, in the splat file's coordinates
    rgb: UInt8  # [H, W, 3]
    mask: Bool  # [H, W], where the object is seen


class ViewFinder:
    def __init__(self, scene: Scene, renderer: Renderer) -> None:
        self._scene, self._renderer = scene, renderer
        layout = layout_of(scene)
        self._space = layout.space if layout else None
        self._eyes = places_to_stand(layout) if layout else np.empty((0, 3))

    def best_views(self, index: int, count: int, side: int) -> list[ObjectView]:
        """Return square views of a node from different directions, best first; none if hidden."""
        box = self._scene.nodes[index].box or self._box_of_gaussians(index)
        if box is None:
            return []
        tried: list[tuple[float, Float64]] = []
        for eyes in self._proposals(box):
            tried += zip(self._worth(index, box, eyes), eyes, strict=True)
            if sum(worth > 0 for worth, _ in tried) >= count:
                break
        tried.sort(key=lambda one: -one[0])
        good = [eye for worth, eye in tried if worth > _LEAST_SHARE_OF_BEST * tried[0][0]]
        if not good:
            return []
        eyes = _spread(np.array(good), box.center, _VIEWS_APART, count)
        cameras = self._in_file(_framing(box, eyes, side))
        frames = enumerate(self._renderer.render(cameras, ids=True))
        views = [
            ObjectView(cameras[i : i + 1], f.rgb, np.asarray(f.ids) == index) for i, f in frames
        ]
        return [view for view in views if view.mask.any()]

    def _proposals(self, box: Box) -> Iterator[Float64]:
        """A few eyes at a time, from which much of the box would be seen with no wall between."""
        eyes = _around(box) if self._space is None else self._eyes
        eyes = eyes[box.distance_to(eyes) > _NEAREST_M]
        directions = normalized(eyes - box.center)
        face_areas = np.roll(box.size, 1) * np.roll(box.size, 2)
        promise = (np.abs(directions @ box.rotation) @ face_areas) * _comfort(box, eyes)
        order = np.argsort(-promise, kind="stable")
        eyes = eyes[order[np.abs(directions[order, 2]) < _STEEPEST]][:_MOST_SIGHTLINES]
        # What seems blocked comes last, for glass and open shelves are solid in the volume.
        eyes = eyes[np.argsort(self._is_blocked(box, eyes), kind="stable")]
        chosen = _spread(eyes, box.center, _TRIES_APART, _TRIES * _ROUNDS)
        for start in range(0, len(chosen), _TRIES):
            yield chosen[start : start + _TRIES]

    def _is_blocked(self, box: Box, eyes: Float64) -> Bool:
        if self._space is None:
            return np.zeros(len(eyes), bool)
        lines = np.linspace(eyes, box.center, 48)
        is_solid = self._space.clearance_at(lines) < 0.01
        return np.asarray((is_solid & (box.distance_to(lines) > 0.15)).any(axis=0))

    def _worth(self, index: int, box: Box, eyes: Float64) -> list[float]:
        """The area of the object that each eye sees, less for an awkward view; 0 for too little."""
        cameras = _framing(box, eyes, _TRY_SIDE)
        frames = self._renderer.render(self._in_file(cameras), ids=True)
        pixels = np.array([np.count_nonzero(frame.ids == index) for frame in frames])
        solid_angles = pixels / cameras.K[:, 0, 0] ** 2
        areas_m2 = solid_angles * ((eyes - box.center) ** 2).sum(axis=1)
        return (areas_m2 * _comfort(box, eyes) * (solid_angles >= _LEAST_SOLID_ANGLE)).tolist()

    def _in_file(self, cameras: Cameras) -> Cameras:
        return cameras.transformed(self._scene.file_to_world.inverse())

    def _box_of_gaussians(self, index: int) -> Box | None:
        means = self._scene.gaussians.means[self._scene.stored.instances == index]
        if not len(means):
            return None
        low, high = np.quantile(self._scene.file_to_world.apply(means), [0.01, 0.99], axis=0)
        return Box((low + high) / 2, high - low)


def aimed_cameras(box: Box, eyes: Float64, shown: Float64, count: int, side: int) -> Cameras:
    """Return square cameras aimed at a box from different directions, the best first.

    They stand at some of the `eyes`, [N, 3], each of which is known to show `shown` of it.
    """
    order = np.argsort(-shown * np.sqrt(_comfort(box, eyes)), kind="stable")
    return _framing(box, _spread(eyes[order], box.center, _TRIES_APART, count), side)


def _around(box: Box) -> Float64:
    """Return camera centres around a box, for a scene with no inside."""
    yaw, pitch = np.radians(np.mgrid[0:360:15, 0:61:20].reshape(2, -1))
    directions = np.stack([np.cos(yaw), np.sin(yaw), np.tan(pitch)], axis=1)
    return box.center + normalized(directions) * _best_distance_m(box)


def _best_distance_m(box: Box) -> float:
    return 0.5 + float(np.linalg.norm(box.size))


def _comfort(box: Box, eyes: Float64) -> Float64:
    """Rate camera centres: 1 for a good distance and a little above, and less for any other."""
    offsets = eyes - box.center
    distance_m = np.linalg.norm(offsets, axis=1)
    off_distance = np.log(distance_m / _best_distance_m(box))
    return np.exp(-(off_distance**2) - (offsets[:, 2] / distance_m - 0.3) ** 2)


def _spread(eyes: Float64, target: Float64, greatest_cosine: float, count: int) -> Float64:
    """Return the first eyes whose directions to the target all differ."""
    directions = normalized(eyes - target)
    is_open, chosen = np.ones(len(eyes), bool), list[int]()
    while is_open.any() and len(chosen) < count:
        chosen.append(int(is_open.argmax()))
        is_open &= directions @ directions[chosen[-1]] < greatest_cosine
    return eyes[chosen]


def _framing(box: Box, eyes: Float64, side: int) -> Cameras:
    """Return upright cameras, each zoomed to hold the box and some of its surroundings."""
    # Towards the middle of the box's outline, which from close by is not its centre.
    poses = look_along(eyes, normalized(box.corners() - eyes[:, None]).mean(axis=1))
    corners = box.corners() @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
    reach = (np.abs(corners[..., :2]) / np.maximum(corners[..., 2:], 1e-3)).max(axis=(1, 2))
    least = _NARROWEST_FIELD_M / 2 / np.linalg.norm(eyes - box.center, axis=1)
    half_fields = np.clip(_MARGIN * reach, least, math.tan(math.radians(_WIDEST_FOV_DEG / 2)))
    half = side / 2
    K = np.array([[[f, 0, half], [0, f, half], [0, 0, 1]] for f in half / half_fields])
    return Cameras(poses, K, side, side)
