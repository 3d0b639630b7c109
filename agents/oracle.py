"""The oracle: it stands in for the surveyor's model, and knows the labels and the key.

It goes to each object that the question is about, marks it, measures, and answers. Every step is
an ordinary tool call, so its episodes are demonstrations to train on.
"""

import functools
import math
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage

from scenebench.agents.camera import VirtualCamera
from scenebench.agents.rationales import rationale
from scenebench.agents.tools import ANSWER, as_line
from scenebench.core.cameras import Cameras, unproject
from scenebench.core.geometry import Float64, Int32
from scenebench.core.questions import Question, answer_text
from scenebench.core.scene import Node, Scene
from scenebench.io.cameras import read_cameras
from scenebench.models.interface import Completion, Message, Schema, Tool, ToolCall
from scenebench.renderers.cpu import CpuRenderer
from scenebench.renderers.options import NEAR

Move = tuple[str, ToolCall]
"""A thought, and the call that follows from it."""

_SIZE = (240, 180)
_LEAST_PIXELS = 30
_MOST_OBJECTS = 6
_AGREES_SHARE = 0.1


class KnownScene:
    """A scene with its labels, as the oracle's episodes share it."""

    def __init__(self, scene: Scene) -> None:
        self.scene, near = scene, NEAR / scene.placement.metres_per_unit
        self.index = {node.id: index for index, node in enumerate(scene.nodes)}
        self._renderer = CpuRenderer(
            scene.gaussians, quality="fast", instances=scene.stored.instances, near=near
        )
        self.pixel_counts = functools.cache(self._pixel_counts)
        self.cameras = functools.cache(self._cameras)

    def ids_and_depth(self, cameras: Cameras) -> Iterator[tuple[Int32, Float64]]:
        """Render cameras that are in the world, with depth in metres."""
        to_world = self.scene.file_to_world
        for frame in self._renderer.render(
            cameras.transformed(to_world.inverse()), depth=True, ids=True
        ):
            yield np.asarray(frame.ids), np.asarray(frame.depth, np.float64) * to_world.scale

    def _cameras(self, video: Path) -> Cameras:
        return read_cameras(video.with_name("cameras.json")).transformed(self.scene.file_to_world)

    def _pixel_counts(self, video: Path, frames: tuple[int, ...]) -> Float64:
        """Return each node's pixels in each of these frames, [F, N]."""
        rendered = self.ids_and_depth(self.cameras(video)[np.array(frames)].resized(*_SIZE))
        return np.array([np.bincount(i[i >= 0], minlength=len(self.index)) for i, _ in rendered])


class Oracle:
    name = "oracle"

    def __init__(
        self,
        question: Question,
        known: KnownScene,
        camera: VirtualCamera,
        video: Path,
        frames: tuple[int, ...],
        steps: int,
    ) -> None:
        """`camera` is the episode's own, and `frames` are those of the video that it shows."""
        self._question, self._known, self._camera = question, known, camera
        self._video, self._frames, self._steps_left = video, frames, steps
        self._moves = self._plan()

    def ask_with_tools(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Completion:
        self._steps_left -= 1
        thought, call = (self._steps_left > 0 and next(self._moves, None)) or self._conclusion()
        return Completion(thought, calls=(call,))

    def ask(self, messages: Sequence[Message], *, schema: Schema | None = None) -> Completion:
        if self._steps_left <= 0:
            return Completion(answer_text(self._question))
        [call] = (reply := self.ask_with_tools(messages, ())).calls
        line = ANSWER.name if call.name == ANSWER.name else as_line(call)
        return Completion(f"{reply.text}\nAction: {line}".strip())

    def _conclusion(self) -> Move:
        question, known, self._steps_left = self._question, self._known, 0
        steps = question.reasoning or rationale(
            question, known.scene, known.cameras(self._video), None
        )
        return _move(" ".join(step.text for step in steps), ANSWER.name, text=answer_text(question))

    def _plan(self) -> Iterator[Move]:
        question, known = self._question, self._known
        ids = (id for id in question.objects or question.evidence if id in known.index)
        nodes = (known.scene.nodes[known.index[id]] for id in ids)
        objects = [node for node in nodes if node.box and node.level == "object"][:_MOST_OBJECTS]
        is_gap = question.type == "absolute_distance" and len(objects) == 2
        marks: list[str] = []
        for node in objects:
            box, other = node.box, objects[node is objects[0]].box if is_gap else None
            assert box
            if (yield from self._bring_into_view(node)):
                name = "_".join(re.findall(r"\w+", node.label.lower())) or "it"
                marks.append(name + str(len(marks) + 1) * (name in marks))
                miss = other.distance_to if other else functools.partial(_off_centre, box.center)
                across, down = self._best_pixel(node, miss)
                thought = f"I see the {node.label}." + " I mark its nearest part." * is_gap
                yield _move(thought, "mark", name=marks[-1], across=across, down=down)
        if not objects:
            for number, frame in enumerate(question.extra.get("frames") or (), start=1):
                cameras = known.cameras(self._video)[np.array([frame])]
                thought = f"I go to where view {number} was taken."
                yield from self._go(
                    thought, cameras.eyes[0], cameras.eyes[0] + 100 * cameras.forwards[0]
                )
        points = [self._camera.marks[name] for name in marks if name in self._camera.marks]
        if is_gap and len(points) == 2:
            # A nearest point can be hidden, and a measurement that the answer ignores teaches ill.
            if math.isclose(math.dist(*points), float(str(question.answer)), rel_tol=_AGREES_SHARE):
                yield _move("Both are marked.", "distance", first=marks[0], second=marks[1])
        elif question.type == "relative_direction" and len(points) == 3:
            names = dict(zip(("standing", "facing", "other"), marks, strict=True))
            yield _move("All three are marked.", "bearing", **names)

    def _bring_into_view(self, node: Node) -> Generator[Move, None, bool]:
        """Go to the frame that shows an object best, or else to where the video saw it."""
        assert node.box
        counts = self._known.pixel_counts(self._video, self._frames)[:, self._known.index[node.id]]
        if len(self._seen(node)[0]) >= max(_LEAST_PIXELS, counts.max() / 4):
            return True
        if counts.max() >= _LEAST_PIXELS:
            frame = int(counts.argmax()) + 1
            yield _move(f"Frame {frame} shows the {node.label}.", "view", frame=frame)
        frames = self._question.evidence.get(node.id)
        if frames and len(self._seen(node)[0]) < _LEAST_PIXELS:
            eyes = self._known.cameras(self._video).eyes[list(frames)]
            eye = eyes[np.linalg.norm(eyes - node.box.center, axis=1).argmin()]
            yield from self._go(f"I look for the {node.label}.", eye, node.box.center)
        return len(self._seen(node)[0]) > 0

    def _go(self, thought: str, eye: Float64, target: Float64) -> Iterator[Move]:
        camera = self._camera
        if camera.world.space.storey_at(eye) != camera.storey and camera.frame_cameras:
            nearest = np.linalg.norm(camera.frame_cameras.eyes - eye, axis=1).argmin()
            yield _move("That is on another storey.", "view", frame=int(nearest) + 1)
        yield _move(thought, "goto", x=round(float(eye[0]), 1), y=round(float(eye[1]), 1))
        x, y, z = target - camera.spot
        left = math.remainder(math.degrees(math.atan2(y, x)) - camera.heading_deg, 360)
        up = math.degrees(math.atan2(z, math.hypot(x, y))) - camera.pitch_deg
        for degrees, ways in ((left, ("right", "left")), (up, ("down", "up"))):
            if abs(degrees) > 10:
                yield _move("", "turn", direction=ways[degrees > 0], degrees=round(abs(degrees)))

    def _seen(self, node: Node) -> tuple[Float64, Float64]:
        """Return an object's pixels in the view, [N, 2], and their points in the world, [N, 3]."""
        lens = self._camera.lens().resized(*_SIZE)
        [(ids, depth)] = self._known.ids_and_depth(lens)
        mask = ids == self._known.index[node.id]
        inner = ndimage.binary_erosion(mask)  # depth on an outline is in the air
        rows, columns = np.nonzero(inner if inner.sum() >= _LEAST_PIXELS else mask)
        pixels = np.column_stack([columns, rows]).astype(np.float64) + 0.5
        return pixels, unproject(lens.projections[0], pixels, depth[rows, columns])

    def _best_pixel(self, node: Node, miss: Callable[[Float64], Float64]) -> list[int]:
        pixels, points = self._seen(node)
        return [round(value) for value in 1000 * pixels[miss(points).argmin()] / _SIZE]


def _off_centre(centre: Float64, points: Float64) -> Float64:
    return np.linalg.norm(points - centre, axis=1)


def _move(thought: str, tool: str, /, **arguments: object) -> Move:
    return thought, ToolCall.of(tool, arguments, "call")
