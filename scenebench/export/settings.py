"""Settings of an export. Nothing heavy is imported here, because --help reads it."""

from dataclasses import dataclass
from pathlib import Path

from scenebench.core.errors import SceneBenchError
from scenebench.core.limits import MAX_FRAMES
from scenebench.core.settings import check_range, coerce_fields

FORMATS = {
    "lmms-eval": "harnesses:write_lmms_eval",
    "vlmevalkit": "tables:write_vlmevalkit",
    "inspect": "harnesses:write_inspect",
    "llama-factory": "conversations:write_llama_factory",
    "llava": "conversations:write_llava",
    "qwen-vl": "conversations:write_qwen_vl",
    "ms-swift": "conversations:write_ms_swift",
    "trl": "trl:write_trl",
    "grpo": "trl:write_grpo",
    "hf": "tables:write_hf",
    "csv": "tables:write_csv",
}
"""Each format's writer, as MODULE:NAME in this package."""

DEFAULT_FRAMES = {"vlmevalkit": 32, "trl": 32, "grpo": 32}  # for formats that take no video
CLIP_FORMATS = ("llama-factory", "llava", "qwen-vl", "ms-swift")  # take sampled frames as a video
EPISODE_FORMATS = ("llama-factory", "ms-swift", "trl")
GEOMETRY_FORMATS = (*CLIP_FORMATS, "trl", "grpo", "hf")


@dataclass(frozen=True)
class ExportSettings:
    """What goes into an export."""

    frames: int | None = None
    """Ship this many frames in place of each video, and only the questions that they answer."""
    no_media: bool = False
    """Ship cameras and a render command in place of pictures, for scenes that are gated."""
    test_share: float = 0.2
    """The share of scenes in the test split. A scene's split depends on its name alone."""
    validation_share: float = 0.0
    """The share of scenes in the validation split."""
    exclude_scenes: tuple[str, ...] = ()
    """Scenes to leave out: names, their folders or tours, lists of those, or a question file."""
    include_unreviewed: bool = False
    """Keep the questions that are marked as needing review."""
    licence: str | None = None
    """For the dataset card: the terms of scenes whose source is not a known dataset."""
    verified_only: bool = False
    """Keep only the questions that a person has accepted in scenebench review."""
    as_pictures: bool = False
    """With --frames: give trainers the frames as pictures, and not as one short video."""
    rationales: bool = False
    """Give each answer its working, computed from the scene, where its type has one."""
    geometry: bool = False
    """With --frames: add each frame's depth and pose, and the objects' boxes."""
    episodes: Path | None = None
    """A run, such as the oracle's: its well-answered episodes become the conversations."""
    exclude_questions: tuple[str, ...] = ()
    """The ids of questions to leave out."""

    def __post_init__(self) -> None:
        coerce_fields(self)
        object.__setattr__(self, "exclude_scenes", tuple(map(str, self.exclude_scenes)))
        check_range("frames", self.frames, 1, MAX_FRAMES)
        if self.geometry and (self.no_media or not self.frames):
            raise SceneBenchError(
                "--geometry is of frames. Add --frames, and leave out --no-media."
            )
        if self.episodes and (self.frames or self.no_media or self.rationales):
            raise SceneBenchError(
                "--episodes ships what its run was shown and said. Leave out --frames, --no-media "
                "and --rationales."
            )
        shares = (self.test_share, self.validation_share)
        if not (min(shares) >= 0 and sum(shares) <= 1):
            raise SceneBenchError(
                f"--test-share is {shares[0]} and --validation-share is {shares[1]}. "
                "Give shares of 0 or more that add up to 1 at most."
            )
