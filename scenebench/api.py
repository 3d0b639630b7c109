"""The public Python interface. Later releases keep these names working; the rest is private."""

from scenebench.agents.actions import explore
from scenebench.agents.clouds import DepthView
from scenebench.agents.settings import AgentSettings
from scenebench.annotate.describe import describe
from scenebench.annotate.labelling.label import label
from scenebench.annotate.labelling.settings import LabelSettings
from scenebench.annotate.settings import DescribeSettings
from scenebench.errors import SceneBenchError
from scenebench.export.export import export
from scenebench.export.settings import ExportSettings
from scenebench.formats.cameras import read_cameras, write_cameras
from scenebench.formats.loading import load_scene
from scenebench.formats.questions import read_questions, write_questions
from scenebench.formats.replies import read_replies
from scenebench.formats.runs import Run
from scenebench.formats.scene_options import SceneOptions
from scenebench.formats.splats import read_splat, write_ply
from scenebench.formats.verdicts import reviewed_questions
from scenebench.models.interface import Completion, Message
from scenebench.models.pictures import decode, encode
from scenebench.models.providers import open_model
from scenebench.models.settings import ModelSettings
from scenebench.qa_gen.audit.report import audit
from scenebench.qa_gen.generate import generate_questions
from scenebench.qa_gen.settings import QuestionSettings, WordFiles
from scenebench.records.question import Question
from scenebench.renderers.backends import open_renderer
from scenebench.report.report import report
from scenebench.report.settings import PageSettings
from scenebench.runs.evaluate import evaluate
from scenebench.runs.settings import RunSettings
from scenebench.scene.cameras import Cameras
from scenebench.scene.gaussians import Gaussians
from scenebench.scoring.score import score
from scenebench.scoring.settings import ScoreSettings
from scenebench.synth.saving import synth
from scenebench.tours.pixel_ids import gaussian_ids
from scenebench.tours.render_trajectories import render_camera_path, render_trajectories
from scenebench.tours.settings import TourSettings
from scenebench.tours.stills import render
from scenebench.tours.visibility import read_visibility
from scenebench.training.geothinker.train import train_geothinker
from scenebench.training.settings import TuningResources, TuningSettings

__all__ = [
    "AgentSettings",
    "Cameras",
    "Completion",
    "DepthView",
    "DescribeSettings",
    "ExportSettings",
    "Gaussians",
    "LabelSettings",
    "Message",
    "ModelSettings",
    "PageSettings",
    "Question",
    "QuestionSettings",
    "Run",
    "RunSettings",
    "SceneBenchError",
    "SceneOptions",
    "ScoreSettings",
    "TourSettings",
    "TuningResources",
    "TuningSettings",
    "WordFiles",
    "audit",
    "decode",
    "describe",
    "encode",
    "evaluate",
    "explore",
    "export",
    "gaussian_ids",
    "generate_questions",
    "label",
    "load_scene",
    "open_model",
    "open_renderer",
    "read_cameras",
    "read_questions",
    "read_replies",
    "read_splat",
    "read_visibility",
    "render",
    "render_camera_path",
    "render_trajectories",
    "report",
    "reviewed_questions",
    "score",
    "synth",
    "train_geothinker",
    "write_cameras",
    "write_ply",
    "write_questions",
]
