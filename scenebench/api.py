"""The public Python names. Later releases keep them working; every other module is private.

Each is imported on first use, from the module that is named here.
"""

import importlib
from typing import Any

_MODULES = {
    "core.errors": "SceneBenchError OutputExistsError",
    "core.results": "Result",
    "core.geometry": "Box",
    "core.cameras": "Cameras project unproject",
    "core.gaussians": "Gaussians",
    "core.scene": "Node Scene StoredScene",
    "core.questions": "Question Reply Task",
    "io.settings": "SceneOptions",
    "io.scenes": "load_scene",
    "io.cameras": "read_cameras write_cameras",
    "io.splats.reading": "read_splat",
    "io.splats.ply": "write_ply",
    "io.splats.decoding": "Splat",
    "io.questions": "read_questions read_replies write_questions",
    "io.verdicts": "reviewed_questions",
    "io.runs": "Run",
    "models.interface": "ChatModel Completion Message Picture Tool ToolCall decode encode",
    "models.providers": "open_model",
    "models.settings": "ModelSettings",
    "renderers.backends": "open_renderer",
    "renderers.interface": "Frame Renderer",
    "synth.apartment": "synth",
    "tours.settings": "TourSettings",
    "tours.folder": "Tour open_tour",
    "tours.render_trajectories": "render_camera_path render_trajectories",
    "tours.stills": "gaussian_ids render",
    "tours.visibility": "read_visibility",
    "annotate.settings": "DescribeSettings LabelSettings",
    "annotate.describe": "DescribeResult describe",
    "annotate.label": "LabelResult label",
    "qa_gen.settings": "QuestionSettings WordFiles",
    "qa_gen.generate": "QuestionSet generate_questions",
    "qa_gen.context": "QuestionContext",
    "qa_gen.descriptions": "Reference",
    "qa_gen.balance": "Rejected",
    "qa_gen.audit.report": "Audit audit",
    "agents.settings": "AgentSettings",
    "agents.actions": "explore",
    "agents.camera": "VirtualCamera open_camera",
    "agents.episode": "Episode",
    "agents.frames": "VideoFrames",
    "agents.think3d": "DepthView",
    "scoring.settings": "ScoreSettings",
    "scoring.score": "Scores score score_replies score_reply",
    "evaluation.settings": "PageSettings RunSettings",
    "evaluation.evaluate": "RunSummary evaluate",
    "evaluation.report.report": "Report report",
    "export.settings": "ExportSettings",
    "export.bundle": "Bundle ExportItem",
    "export.export": "ExportResult export",
    "export.shipped.reward": "answer_reward",
    "suites.settings": "NoReGeoSettings QSpatialSettings",
    "suites.noregeo.suite": "noregeo",
    "suites.q_spatial": "published_q_spatial",
    "suites.q_spatial_scenes": "generate_q_spatial",
    "suites.vsi_bench": "vsi_bench",
    "training.settings": "ProbeSettings TuningResources TuningSettings",
    "training.probe": "ProbeResult train_probe",
    "training.train": "train_geothinker",
    "review.server": "ReviewServer review",
    "jobs.settings": "BatchSettings",
    "jobs.build": "BuildResult build",
    "jobs.build_settings": "BuildSettings",
    "jobs.config": "Experiment read_experiment",
    "jobs.experiment": "ExperimentResult run_experiment",
    "jobs.state": "StageStatus status",
    "jobs.demo": "Demo demo",
    "jobs.doctor": "DoctorCheck doctor",
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"scenebench has no {name!r}")
    return getattr(importlib.import_module(f"scenebench.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
