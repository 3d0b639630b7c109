"""A stand-in for a model with perfect eyes, to test the surveyor's tools.

It knows where the objects are, and so which pixels to point at. It never reads a key, and it acts
only through the conversation: each answer is copied from what a tool said.
"""

import math
import re

import numpy as np

from scenebench.core.cameras import Cameras
from scenebench.core.questions import question_text
from scenebench.renderers.backends import open_renderer
from scenebench.tours.folder import open_tour

FOV_DEG, ZOOM = 80, 2
_WHERE = re.compile(r"You are at x (\S+), y (\S+), (\S+) m up, with heading (\S+), tilt (\S+) and")


class Pointer:
    """A script for ModelServer."""

    def __init__(self, tour, questions):
        tour = open_tour(tour)
        self.scene = scene = tour.scene()
        self.renderer = open_renderer(
            scene.gaussians, backend="cpu", instances=scene.stored.instances
        )
        self.index = {node.id: index for index, node in enumerate(scene.nodes)}
        # What each object shows of itself from the places that the tour passed.
        cameras = tour.cameras("mid").transformed(scene.file_to_world).resized(160, 120)
        glimpses = zip(cameras.eyes, self.surfaces(cameras), strict=True)
        self.glimpses = [(eye, *seen) for eye, seen in glimpses]
        self.plans = {question_text(q.task()): self.plan(q) for q in questions}
        for plan in self.plans.values():
            next(plan)

    def __call__(self, request):
        text = request.text
        [plan] = [plan for question, plan in self.plans.items() if question in text]
        return plan.send(text)

    def surfaces(self, cameras):
        """For each camera, the node and the world point at every pixel."""
        in_file = cameras.transformed(self.scene.file_to_world.inverse())
        frames = self.renderer.render(in_file, depth=True, ids=True)
        u, v = np.meshgrid(np.arange(cameras.width) + 0.5, np.arange(cameras.height) + 0.5)
        for frame, K, pose in zip(frames, cameras.K, cameras.world_to_camera, strict=True):
            z = frame.depth * self.scene.placement.metres_per_unit
            local = np.stack([(u - K[0, 2]) / K[0, 0] * z, (v - K[1, 2]) / K[1, 1] * z, z], -1)
            ids = frame.ids.copy()
            for shift in (-1, 1):  # nobody points at the very outline
                for axis in (0, 1):
                    ids[frame.ids != np.roll(frame.ids, shift, axis)] = -1
            yield ids, (local - pose[:3, 3]) @ pose[:3, :3]

    def plan(self, question):
        nodes = [self.index[id] for id in question.objects]
        boxes = [self.scene.nodes[node].box for node in nodes]
        is_distance = question.type == "absolute_distance"
        yield
        said = yield f"Action: zoom {ZOOM}"
        for n, (name, node) in enumerate(zip("abc", nodes, strict=False)):

            def miss(points, n=n):
                if is_distance:
                    return boxes[1 - n].distance_to(points)
                return np.linalg.norm((points - boxes[n].center)[..., :2], axis=-1)

            said = yield from self.mark(name, node, miss, said)
        said = yield "Action: distance a b" if is_distance else "Action: bearing a b c"
        yield "Action: answer"
        if is_distance:
            yield re.findall(r"From a to b is (\S+) m", said)[-1]
        degrees, side, quarter = re.findall(r"c is (\d+) degrees to your (\w+) \((\S+)\)", said)[-1]
        fitting = [quarter, *["behind"] * (int(degrees) >= 135), side]
        yield "ABCD"[question.options.index(next(f for f in fitting if f in question.options))]

    def mark(self, name, node, miss, said):
        def best(ids, points):
            misses = np.where(ids == node, miss(points), np.inf)
            pixel = np.unravel_index(np.argmin(misses), misses.shape)
            return misses[pixel], pixel, points[pixel]

        found = [(eye, *best(ids, at)) for eye, ids, at in self.glimpses if (ids == node).any()]
        # What a frame glimpsed past a door's jamb may be hidden from where one can stand.
        for eye, _, _, target in sorted(found, key=lambda f: f[1] + 0.02 * math.dist(f[0], f[3])):
            said = yield f"Action: goto {eye[0]:.2f} {eye[1]:.2f}"
            *stood, heading, tilt = map(float, _WHERE.findall(said)[-1])
            x, y, z = target - stood
            yield f"Action: turn left {(math.degrees(math.atan2(y, x)) - heading) % 360:.1f}"
            rise = math.degrees(math.atan2(z, math.hypot(x, y))) - tilt
            said = yield f"Action: turn {'up' if rise > 0 else 'down'} {abs(rise):.1f}"

            camera = _camera(*map(float, _WHERE.findall(said)[-1]))
            missed_by, (row, column), _ = best(*next(self.surfaces(camera)))
            if np.isfinite(missed_by):
                break
        across, down = 1000 * (column + 0.5) / camera.width, 1000 * (row + 0.5) / camera.height
        return (yield f"Action: mark {name} {across:.0f} {down:.0f}")


def _camera(x, y, z, heading, tilt):
    heading, tilt = math.radians(heading), math.radians(tilt)
    ahead = np.array([math.cos(heading), math.sin(heading), math.tan(tilt)]) * math.cos(tilt)
    right = np.array([math.sin(heading), -math.cos(heading), 0])
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(ahead, right), ahead, (x, y, z)])
    fov_deg = 2 * math.degrees(math.atan(math.tan(math.radians(FOV_DEG) / 2) / ZOOM))
    return Cameras.from_fov(np.linalg.inv(pose)[None], 240, 180, fov_deg)
