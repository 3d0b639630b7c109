"""Settings of `build`. Nothing heavy is imported here, because --help reads it."""

from dataclasses import dataclass, field
from typing import Annotated

import tyro

from scenebench.annotate.settings import LabelSettings
from scenebench.core.plugins import is_plugin, name_of
from scenebench.core.settings import check_choice
from scenebench.export.settings import FORMATS, ExportSettings
from scenebench.qa_gen.settings import QuestionSettings
from scenebench.tours.settings import TourSettings

_FORMATS = [*FORMATS, "FILE.py:FUNCTION"]


@dataclass(frozen=True)
class BuildSettings:
    """What to build."""

    format: Annotated[str, tyro.conf.arg(metavar="|".join(_FORMATS))] = "hf"
    """The tool that will load the export, or a writer of your own."""
    no_labels: bool = False
    """Run no model. A scene that has no labels then gets only the questions that need none."""
    export: Annotated[ExportSettings, tyro.conf.arg(name="")] = field(
        default_factory=lambda: ExportSettings(test_share=1.0)
    )
    label: LabelSettings = field(default_factory=LabelSettings)
    """As for scenebench label."""
    tour: TourSettings = field(default_factory=lambda: TourSettings(heights=("mid",), fps=12))
    """As for render-trajectories, but one video of 12 frames a second."""
    questions: QuestionSettings = field(default_factory=QuestionSettings)
    """As for scenebench questions."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "format", name_of(self.format))
        if not is_plugin(self.format):
            check_choice("format", self.format, _FORMATS)
