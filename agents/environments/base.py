"""What the environments share: loaded scenes, a camera, its observations, and batched rendering."""

import os
import weakref
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from scenebench.agents.camera import VirtualCamera, render_together
from scenebench.agents.world import World, scene_and_world
from scenebench.core.errors import SceneBenchError
from scenebench.core.scene import Node
from scenebench.core.settings import check_range
from scenebench.io.settings import SceneOptions
from scenebench.renderers.options import Backend

Observation = dict[str, Any]
Transition = tuple[Observation, float, bool, bool, dict[str, Any]]

FARTHEST_M = 1000.0
SCENES_KEPT = 4
_LONGEST_SIDE = 4096


@dataclass(frozen=True, eq=False)
class LoadedScene:
    name: str
    world: World
    objects: tuple[Node, ...]


_LOADED: weakref.WeakValueDictionary[object, LoadedScene] = weakref.WeakValueDictionary()


def shared_scene(path: Path, options: SceneOptions | None, backend: Backend) -> LoadedScene:
    """Load a scene or a tour's scene, unless another environment of this process holds it."""
    key = (path.resolve(), options, backend, os.getpid())  # a renderer's threads do not fork
    if (loaded := _LOADED.get(key)) is None:
        scene, make_world = scene_and_world(path, options, backend)
        loaded = _LOADED[key] = LoadedScene(scene.stored.name, make_world(), scene.objects)
    return loaded


def text_space(texts: Sequence[str]) -> spaces.Text:
    """Return the smallest space of texts that holds these."""
    characters = "".join(sorted(set().union(*texts)))
    return spaces.Text(max(map(len, texts)), charset=characters)


class CameraEnv(gymnasium.Env[Observation, Any]):
    """A camera in one of several scenes."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012
    camera: VirtualCamera
    observation_space: spaces.Dict

    def __init__(
        self,
        scenes: Sequence[Path],
        *,
        size: tuple[int, int] = (224, 224),
        depth: bool = False,
        max_steps: int,
        options: SceneOptions | None = None,
        backend: Backend = "auto",
        render_mode: str | None = None,
    ) -> None:
        if np.shape(size) != (2,) or not all(isinstance(side, Integral) for side in size):
            raise SceneBenchError(f"size is {size!r}. Give (width, height) in pixels.")
        for side in size:
            check_range("size", side, 8, _LONGEST_SIDE)
        check_range("max_steps", max_steps, 1)
        self.size, self.max_steps, self.render_mode = size, max_steps, render_mode
        self.is_batched = False  # if so, a vector environment fills in the pictures
        self._paths, self._options, self._backend = scenes, options, backend
        self._held = deque(map(self._load, scenes[:SCENES_KEPT]), SCENES_KEPT)
        self._scene_index, self._episodes_here = 0, 0
        self._steps: int | None = None  # None between episodes
        width, height = size
        reach = np.array([FARTHEST_M] * 3 + [np.pi, np.pi / 2], np.float32)
        self.observation_space = spaces.Dict(
            rgb=spaces.Box(0, 255, (height, width, 3), np.uint8), pose=spaces.Box(-reach, reach)
        )
        if depth:
            self.observation_space["depth"] = spaces.Box(0, FARTHEST_M, (height, width, 1))

    def render(self) -> Any:
        return self.camera.frame().rgb.copy() if self.render_mode else None

    def close(self) -> None:
        self._held.clear()
        vars(self).pop("camera", None)

    def pictures(self) -> Observation:
        """Return the part of the observation that is rendered."""
        frame = self.camera.frame()
        if "depth" not in self.observation_space.spaces:
            return {"rgb": frame.rgb.copy()}
        return {
            "rgb": frame.rgb.copy(),
            "depth": np.clip(np.asarray(frame.depth)[..., None], 0, FARTHEST_M),
        }

    def _load(self, path: Path) -> LoadedScene:
        return shared_scene(path, self._options, self._backend)

    def _begin(self, seed: int | None, index: int | None = None) -> LoadedScene:
        """Start an episode in this scene, or in a random one.

        Loading takes seconds, so where not all the scenes are held, one serves many episodes.
        """
        super().reset(seed=seed)
        stays = len(self._paths) > SCENES_KEPT and 0 < self._episodes_here < 100 and seed is None
        if index is None and stays:
            self._episodes_here += 1
        else:
            drawn = self.np_random.integers(len(self._paths)) if index is None else index
            self._scene_index, self._episodes_here = int(drawn), 1
        if (scene := self._load(self._paths[self._scene_index])) not in self._held:
            self._held.append(scene)
        self._steps = 0
        return scene

    def _count_step(self) -> bool:
        """Return whether this step is the last that is allowed."""
        if self._steps is None:
            raise gymnasium.error.ResetNeeded("The episode is over. Call reset.")
        self._steps += 1
        return self._steps >= self.max_steps

    def _observation(self, **more: Any) -> Observation:
        camera = self.camera
        angles = np.radians([(camera.heading_deg + 180) % 360 - 180, camera.pitch_deg])
        pose = np.array([*camera.spot, *angles], np.float32)
        if not self.is_batched:
            return self.pictures() | {"pose": pose} | more
        boxes = (pair for pair in self.observation_space.items() if pair[0] in ("rgb", "depth"))
        return (
            {name: np.empty(box.shape or (), box.dtype) for name, box in boxes}
            | {"pose": pose}
            | more
        )


class BatchedEnv(gymnasium.vector.SyncVectorEnv):
    """Environments in one process, whose views of each scene are rendered in one batch."""

    def __init__(self, kind: type[CameraEnv], num_envs: int, **keywords: Any) -> None:
        self._members = [kind(**keywords) for _ in range(num_envs)]
        for member in self._members:
            member.is_batched = True
        super().__init__([lambda member=member: member for member in self._members])

    def reset(self, **keywords: Any) -> Any:
        observations, infos = super().reset(**keywords)
        return self._with_pictures(observations), infos

    def step(self, actions: Any) -> Any:
        observations, *rest = super().step(actions)
        return self._with_pictures(observations), *rest

    def _with_pictures(self, observations: Any) -> Any:
        render_together([member.camera for member in self._members])
        for index, member in enumerate(self._members):
            for name, picture in member.pictures().items():
                observations[name][index] = picture
        return observations
