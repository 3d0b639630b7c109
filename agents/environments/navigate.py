"""scenebench/Navigate-v0: walk to a point, or to an object of a named kind."""

import functools
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from scenebench.agents.environments.base import (
    FARTHEST_M,
    BatchedEnv,
    CameraEnv,
    LoadedScene,
    Observation,
    Transition,
)
from scenebench.agents.environments.walking import Walker, Walkways
from scenebench.agents.tools import Toolbox
from scenebench.agents.world import World
from scenebench.core.errors import SceneBenchError, suggestion
from scenebench.core.geometry import Box, Int64
from scenebench.core.settings import check_choice

MOVES = ("move forward 0.25", "turn left 30", "turn right 30", "stop")
POINT_REACH_M, OBJECT_REACH_M = 0.36, 1.0
STEP_COST, SUCCESS_REWARD = 0.01, 2.5

_AMONG_PLACES_M = 0.1  # within this of a place beside the object, one is there too
_TRIES = 50
_LONGEST_LABEL = 256
_LABEL_CHARACTERS = "".join(filter(str.isprintable, map(chr, range(0x250))))


class NavigateEnv(CameraEnv):
    """The reward is the metres gained on the shortest walk, less 0.01, and 2.5 for success.

    An action is an index into MOVES. Success is to stop within reach of the goal, or with
    `auto_stop` to get there. The last `info` has `success` and `spl`.
    """

    def __init__(
        self,
        scene: Path | str | Sequence[Path | str],
        *,
        goal: Literal["point", "object"] = "point",
        distance_m: tuple[float, float] = (1.0, 15.0),
        auto_stop: bool = False,
        max_steps: int = 500,
        **camera: Any,
    ) -> None:
        check_choice("goal", goal, ("point", "object"))
        paths = [Path(one) for one in ([scene] if isinstance(scene, str | os.PathLike) else scene)]
        if not paths:
            raise SceneBenchError("No scene is named. Give a splat, a scene or a tour, or a list.")
        super().__init__(paths, max_steps=max_steps, **camera)
        self._kind, self._distance_m, self._auto_stop = goal, distance_m, auto_stop
        self._reach_m = POINT_REACH_M if goal == "point" else _AMONG_PLACES_M
        self.action_space = spaces.Discrete(len(MOVES) - auto_stop)
        low, high = np.array([[0, -np.pi], [FARTHEST_M, np.pi]], np.float32)
        self.observation_space["goal"] = spaces.Box(low, high)
        for loaded in self._held:
            self._walkways(loaded)
        if goal == "object":
            own = "".join(node.label for loaded in self._held for node in loaded.objects)
            characters = "".join(sorted({*_LABEL_CHARACTERS, *own}))
            self.observation_space["goal"] = spaces.Text(_LONGEST_LABEL, charset=characters)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start at a random place. `options["object"]` names the label to find."""
        scene, rng = self._begin(seed), self.np_random
        self._ways = ways = self._walkways(scene)
        nearest_m, farthest_m = self._distance_m
        for _ in range(_TRIES):
            if len(goals := self._draw_goal(scene, (options or {}).get("object"))):
                self._distances_m = distances_m = ways.distances_m(goals)
                is_fit = (distances_m >= nearest_m) & (distances_m <= farthest_m)
                if (is_fit := is_fit & np.isfinite(distances_m)).any():
                    break
        else:
            raise SceneBenchError(
                f"{self._paths[self._scene_index]}: no goal was found at a walk of {nearest_m:g} "
                f"to {farthest_m:g} m. Widen distance_m, or name another object."
            )
        start = rng.choice(np.flatnonzero(is_fit))
        self.camera = camera = Walker(scene.world, self.size[0], height=self.size[1])
        camera.trail, camera.heading_deg = [ways.points[start]], rng.uniform(0, 360)
        self._toolbox = Toolbox({"move": camera.move, "turn": camera.turn})
        self._shortest_m = self._left_m = float(distances_m[start])
        self._walked_m = 0.0
        return self._observation(goal=self._goal()), {"scene": scene.name}

    def step(self, action: int) -> Transition:
        if np.ndim(action) or action not in range(len(MOVES) - self._auto_stop):
            moves = ", ".join(
                f"{n} ({move})" for n, move in enumerate(MOVES[: 4 - self._auto_stop])
            )
            raise SceneBenchError(f"{action!r} is not an action. Use {moves}.")
        is_last, before, before_m = self._count_step(), self.camera.spot, self._left_m
        has_stopped = (move := MOVES[int(action)]) == "stop"
        info: dict[str, Any] = {
            "collided": not has_stopped and self._toolbox.use(move).startswith("Blocked")
        }
        if walked_m := math.dist(before, self.camera.spot):
            self._walked_m += walked_m
            # A gap too narrow for the walkways can lead to a part that they do not join.
            left_m = self._ways.distance_at(self._distances_m, self.camera.spot)
            self._left_m = left_m if math.isfinite(left_m) else before_m + walked_m
        success = self._left_m <= self._reach_m and (has_stopped or self._auto_stop)
        reward = before_m - self._left_m - STEP_COST + SUCCESS_REWARD * success
        has_ended = has_stopped or success
        if has_ended or is_last:
            self._steps = None
            spl = success * self._shortest_m / max(self._shortest_m, self._walked_m, 1e-9)
            info |= {"success": success, "is_success": success, "spl": spl}
            info |= {"distance_m": self._left_m, "shortest_m": self._shortest_m}
        observation = self._observation(goal=self._goal())
        return observation, reward, has_ended, is_last and not has_ended, info

    def _walkways(self, scene: LoadedScene) -> Walkways:
        if not len((ways := scene.world.once(Walkways)).points):
            raise SceneBenchError(f"{scene.name}: has no floor to walk on. Check its up and scale.")
        if self._kind == "object" and not any(node.box for node in scene.objects):
            raise SceneBenchError(f"{scene.name}: has no objects. Find them with scenebench label.")
        return ways

    def _draw_goal(self, scene: LoadedScene, label: str | None) -> Int64:
        """Choose the goal, and return the places that count as reaching it."""
        if self._kind == "point":
            place = self.np_random.integers(len(self._ways.points), size=1)
            self._point = self._ways.points[place[0]]
            return place
        labels = sorted({node.label for node in scene.objects if node.box})
        if label is not None and label not in labels:
            raise SceneBenchError(f"{scene.name}: has no {label}. {suggestion(label, labels)}")
        self._label = label or labels[self.np_random.integers(len(labels))]
        boxes = (node.box for node in scene.objects if node.box and node.label == self._label)
        return np.concatenate([scene.world.once(_beside, box) for box in boxes])

    def _goal(self) -> Any:
        """Return the label, or the point's straight distance and its angle to the left."""
        if self._kind == "object":
            return self._label
        x, y, _ = self._point - self.camera.spot
        angle = math.atan2(y, x) - math.radians(self.camera.heading_deg)
        return np.array([math.hypot(x, y), math.remainder(angle, math.tau)], np.float32)


def _beside(world: World, box: Box) -> Int64:
    return world.once(Walkways).beside(box, OBJECT_REACH_M)


batched = functools.partial(BatchedEnv, NavigateEnv)
