"""What a stage will cost, before it runs. No splat is read and no model is called."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from scenebench.agents.registry import AGENTS
from scenebench.agents.settings import AgentSettings
from scenebench.annotate.settings import DescribeSettings, LabelSettings
from scenebench.core.errors import SceneBenchError
from scenebench.io.documents import read_document
from scenebench.models.geothinker.card import RENDERED
from scenebench.models.settings import ModelSettings
from scenebench.qa_gen.settings import QuestionSettings
from scenebench.tours.settings import DEFAULT_FPS, DEFAULT_SIZE, TourSettings
from scenebench.training.settings import TuningSettings

# Of a generated apartment with four rooms, for what cannot be known yet.
_TOUR_S, _LABEL_VIEWS = 55, 140
_OBJECTS, _OTHER_NODES = 127, 35
_QUESTIONS, _TEXT_QUESTIONS = 420, 20
_REASONING_TYPES = 12
# By media resolution, whatever a picture's size. Gemini 3 has one for pictures and one for frames.
_GEMINI_3_TOKENS = {
    "default": (1120, 70),
    "low": (280, 70),
    "medium": (560, 70),
    "high": (1120, 280),
}
_GEMINI_2_TOKENS = {"default": 258, "low": 64, "medium": 256, "high": 258}
_CLAUDE_PATCH_PIXELS = 28

# These are assumed.
_PATCH_PIXELS = 32  # a side of one token, in Qwen3-VL
_PROMPT_TOKENS, _REPLY_TOKENS = 300, 150
_TYPICAL_STEPS, _ROOMS = 4, 4


@dataclass(frozen=True)
class CostEstimate:
    scenes: int
    frames: int = 0  # to render
    calls: int = 0
    tokens: int = 0  # read and written


def touring(settings: TourSettings, scenes: int) -> CostEstimate:
    return CostEstimate(scenes, scenes * len(settings.heights) * _tour_frames(settings))


def labelling(settings: LabelSettings, scenes: Mapping[str, Path]) -> CostEstimate:
    views = len(scenes) * (settings.views or _LABEL_VIEWS)
    return CostEstimate(len(scenes), views, views)


def describing(
    settings: DescribeSettings, scenes: Mapping[str, Path], model: ModelSettings | None = None
) -> CostEstimate:
    counts = [_node_counts(scene) for scene in scenes.values()]
    views = settings.views * sum(objects for objects, _ in counts)
    calls = sum(map(sum, counts))
    return CostEstimate(
        len(scenes), views, calls, _tokens(calls, views, (settings.size,) * 2, model)
    )


def writing(
    settings: QuestionSettings, model: ModelSettings | None, tours: TourSettings, scenes: int
) -> CostEstimate:
    if model is None:
        return CostEstimate(scenes)
    reasoning = min(settings.model_requests, _REASONING_TYPES)
    calls = scenes * (3 * settings.model_requests + reasoning)
    pictures = scenes * (settings.model_requests + reasoning * settings.model_frames)
    return CostEstimate(scenes, 0, calls, _tokens(calls, pictures, tours.size, model))


def question_counts(settings: QuestionSettings, scenes: int) -> tuple[int, int]:
    """Return all the questions, and those whose answer is a text."""
    return round(scenes * _QUESTIONS * settings.amount), scenes * _TEXT_QUESTIONS


def answering(
    agent: AgentSettings, model: ModelSettings, tours: TourSettings, scenes: int, questions: int
) -> CostEstimate:
    usual = AGENTS.get(agent.agent, AGENTS["cov"])
    if usual.is_baseline:
        return CostEstimate(scenes)
    if agent.agent == "panorama":  # one a room, of six views
        tokens = _tokens(
            questions, _ROOMS * questions, (2 * agent.view_width, agent.view_width), model
        )
        return CostEstimate(scenes, 6 * _ROOMS * scenes, questions, tokens)
    shown = _tour_frames(tours) if usual.frames else 0
    if agent.frames != "all":
        shown = min(shown, agent.frames or usual.frames or 0)
    # Each step sends the whole conversation again, with one more view in it.
    allowed = usual.steps and (usual.steps if agent.steps is None else agent.steps)
    steps = min(allowed or 0, _TYPICAL_STEPS)
    calls = questions * (steps + 1 + (agent.strategy == "two-stage"))
    pictures = calls * shown + questions * steps * (steps + 1) // 2
    return CostEstimate(
        scenes,
        questions * steps,
        calls,
        _tokens(calls, pictures, tours.size, model, is_video=agent.agent == "video"),
    )


def answering_file(
    path: Path,
    agent: AgentSettings,
    model: ModelSettings,
    limit: int | None,
    verified_only: bool = False,
) -> CostEstimate:
    """Estimate a run on a question file, taking every video to be like the first."""
    from scenebench.io.verdicts import reviewed_questions
    from scenebench.tours.video import frame_count, video_size

    videos = [
        question.shown_video for question in reviewed_questions(path, verified_only=verified_only)
    ]
    tours = TourSettings(frames=1)  # a question without a video has at most its own picture
    if first := next(filter(None, videos), None):
        tours = TourSettings(size=video_size(first), frames=frame_count(first))
    return answering(agent, model, tours, len(set(videos)), min(len(videos), limit or len(videos)))


def training(settings: TuningSettings, geometry: str, scenes: int) -> CostEstimate:
    """Count the scenes trained on, and their frames of depth. No service is called."""
    trained = round(scenes * (1 - settings.holdout))
    return CostEstimate(trained, trained * settings.frames * (geometry == RENDERED))


def judging(scenes: int, answers: int) -> CostEstimate:
    return CostEstimate(scenes, 0, answers, _tokens(answers, 0, None))


def _tour_frames(settings: TourSettings) -> int:
    return settings.frames or round(_TOUR_S * (settings.fps or DEFAULT_FPS))


def _tokens(
    calls: int,
    pictures: int,
    size: tuple[int, ...] | None,
    model: ModelSettings | None = None,
    *,
    is_video: bool = False,
) -> int:
    each = _picture_tokens(size or DEFAULT_SIZE, model or ModelSettings(), is_video)
    return calls * (_PROMPT_TOKENS + _REPLY_TOKENS) + pictures * each


def _picture_tokens(size: tuple[int, ...], model: ModelSettings, is_video: bool) -> int:
    if model.model.startswith("google/"):
        if re.match(r"google/gemini-[12]\b", model.model):
            return _GEMINI_2_TOKENS[model.media_resolution]
        picture, frame = _GEMINI_3_TOKENS[model.media_resolution]
        return frame if is_video and model.native_video else picture
    scale = min(1, model.image_side / max(size)) if model.image_side else 1
    patch = _CLAUDE_PATCH_PIXELS if model.model.startswith("anthropic/") else _PATCH_PIXELS
    return math.prod(math.ceil(side * scale / patch) for side in size)


def _node_counts(scene: Path) -> tuple[int, int]:
    """Count a scene's objects, and the nodes that hold them."""
    with suppress(SceneBenchError, OSError, LookupError, TypeError):
        levels = [node["level"] for node in read_document(scene / "scene.json")["nodes"]]
        return levels.count("object"), len(levels) - levels.count("object")
    return _OBJECTS, _OTHER_NODES
