"""scenebench/Explore-v0: move about a scene, and answer a question about it."""

import functools
import string
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from scenebench.agents.actions import act
from scenebench.agents.camera import VirtualCamera
from scenebench.agents.environments.base import (
    BatchedEnv,
    CameraEnv,
    Observation,
    Transition,
    text_space,
)
from scenebench.agents.frames import VideoFrames, read_image, read_video_frames
from scenebench.agents.surveyor import surveying_tools
from scenebench.agents.tools import ANSWER, Toolbox, answer_in, read_actions, verb_of
from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.questions import Question, answer_text, prompt, sample_frames
from scenebench.core.settings import check_range
from scenebench.io.verdicts import reviewed_questions
from scenebench.models.interface import Tool, ToolCall
from scenebench.scoring.score import score_reply
from scenebench.tours.folder import open_tour

MOVES = (
    *("move forward 0.25", "move backward 0.25", "turn left 30", "turn right 30"),
    *("turn up 15", "turn down 15", ANSWER.name),
)
_LONGEST_ANSWER = 256


class ExploreEnv(CameraEnv):
    """Each episode is one question. The reward is the answer's score, from 0 to 1.

    An action is `{"move": index into MOVES, "answer": text}`. `step` also takes a model's reply or
    a `ToolCall`, for any of `tools`.
    """

    def __init__(
        self, questions: Path | str, *, frames: int = 16, max_steps: int = 50, **camera: Any
    ) -> None:
        check_range("frames", frames, 1)
        self._by_tour: defaultdict[Path, list[Question]] = defaultdict(list)
        for question in reviewed_questions(Path(questions)):
            if question.tour and not question.needs_review:  # its key may be wrong
                self._by_tour[question.tour].append(question)
        if not self._by_tour:
            raise SceneBenchError(
                f'{questions}: has no question with a "tour" to explore, but for any that need '
                "review. Write some with scenebench questions."
            )
        super().__init__(list(self._by_tour), max_steps=max_steps, **camera)
        self._by_id = {q.id: q for asked in self._by_tour.values() for q in asked}
        self._frames, self._frame_cameras = frames, functools.cache(_frame_cameras)
        self._footage = functools.lru_cache(1)(read_video_frames)
        self._video_of = functools.cache(lambda tour: open_tour(tour).videos()[:1] or ["mid"])
        prompts = [prompt(question.task()) for question in self._by_id.values()]
        self.observation_space["question"] = text_space(prompts)
        answers = spaces.Text(_LONGEST_ANSWER, min_length=0, charset=string.printable)
        self.action_space = spaces.Dict(move=spaces.Discrete(len(MOVES)), answer=answers)

    @property
    def tools(self) -> list[Tool]:
        """What a language model may call, once an episode has begun."""
        return [*self._toolbox.tools, ANSWER]

    def footage(self) -> VideoFrames:
        """Return the frames of this question's video, which the tool `view` counts from 1."""
        return self._footage(self._video, self._frames, posed=False)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start on a random question, or on `options["id"]`, where its video's first frame was."""
        if (id := (options or {}).get("id")) is not None:
            if id not in self._by_id:
                raise SceneBenchError(f"{id!r} is not the id of a question that can be explored.")
            question = self._by_id[id]
            scene = self._begin(seed, self._paths.index(question.tour))
        else:
            scene = self._begin(seed)
            asked = self._by_tour[self._paths[self._scene_index]]
            question = asked[self.np_random.integers(len(asked))]
        tour, self._question = self._paths[self._scene_index], question
        self._video = question.video or tour / self._video_of(tour)[0] / "video.mp4"
        cameras = self._frame_cameras(tour, self._video.parent.name, self._frames)
        width, height = self.size
        self.camera = VirtualCamera(scene.world, width, cameras, height=height)
        self._toolbox = Toolbox(surveying_tools(self.camera))
        self.camera.start_at(1)
        info = {"id": question.id, "pictures": tuple(map(read_image, question.pictures))}
        return self._observation(question=prompt(question.task())), info

    def step(self, action: Mapping[str, Any] | str | ToolCall) -> Transition:
        is_last, question, chosen = self._count_step(), self._question, self._read(action)
        info: dict[str, Any] = {"id": question.id}
        reward, is_answered = 0.0, verb_of(chosen) == ANSWER.name
        if is_answered:
            reward = score_reply(question, answer_in(chosen))
        else:
            info["feedback"] = act(self._toolbox, chosen, tuple)[0]
        if is_answered or is_last:
            self._steps = None
            info |= {"score": reward, "answer": answer_text(question)}
        observation = self._observation(question=prompt(question.task()))
        return observation, reward, is_answered, is_last and not is_answered, info

    def _read(self, action: Mapping[str, Any] | str | ToolCall) -> str | ToolCall:
        if isinstance(action, str | ToolCall):
            return read_actions(action)[0] if isinstance(action, str) else action
        if not (isinstance(action, Mapping) and action.get("move") in range(len(MOVES))):
            raise SceneBenchError(
                f'{action!r} is not an action. Give {{"move": 0 to {len(MOVES) - 1}, "answer": '
                'text}, a line such as "turn left 90", or a ToolCall.'
            )
        move = MOVES[action["move"]]
        return ToolCall.of(move, {"text": action.get("answer")}) if move == ANSWER.name else move


def _frame_cameras(tour: Path, video: str, frames: int) -> Cameras:
    cameras = open_tour(tour).cameras(video)
    return cameras[np.array(sample_frames(len(cameras), frames))]


batched = functools.partial(BatchedEnv, ExploreEnv)
