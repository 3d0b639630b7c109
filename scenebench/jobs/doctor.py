"""Whether this machine can do each job, found by doing a very small one."""

import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Literal

import numpy as np

from scenebench.core.errors import SceneBenchError, install_command
from scenebench.core.plugins import explain
from scenebench.models.settings import ModelLike, ModelSettings, as_model_settings
from scenebench.renderers.backends import CudaAbsentError, check_cuda

_REINSTALL = "In SceneBench's checkout, run: pip install --force-reinstall ."
_MODEL_WAIT_S = 120.0


@dataclass(frozen=True)
class DoctorCheck:
    name: str
    state: Literal["ok", "absent", "broken"]
    detail: str  # unless all is well, with the remedy


class _AbsentError(SceneBenchError):
    """Something that only some users need is not installed."""


def doctor(model: ModelLike | None = None) -> list[DoctorCheck]:
    """Check the back ends, ffmpeg and the extras, and send `model` one picture."""
    return list(run_checks(None if model is None else as_model_settings(model)))


def run_checks(model: ModelSettings | None) -> Iterator[DoctorCheck]:
    checks: dict[str, Callable[[], str]] = {"cpu back end": _cpu, "cuda back end": _cuda}
    checks["ffmpeg"] = _ffmpeg
    checks |= {f"[{name}]": partial(_extra, name, needs) for name, needs in _extras().items()}
    checks["java"] = partial(_program, "java", "The original METEOR needs it: install a JRE.")
    checks["slurm"] = partial(_program, "sbatch", "--executor slurm needs a cluster's login node.")
    checks["model"] = partial(_model, model)
    for name, check in checks.items():
        try:
            yield DoctorCheck(name, "ok", check())
        except (_AbsentError, CudaAbsentError) as error:
            yield DoctorCheck(name, "absent", str(error))
        except SceneBenchError as error:
            yield DoctorCheck(name, "broken", str(error))
        except Exception as error:  # a broken installation fails in any way
            yield DoctorCheck(name, "broken", f"{explain(error)}. {_REINSTALL}")


def _cpu() -> str:
    from scenebench.core.cameras import Cameras
    from scenebench.core.gaussians import Gaussians
    from scenebench.renderers.cpu import INSTRUCTION_SETS, CpuRenderer, usable_cores

    fields = ([[0, 0, 2]], [[1, 0, 0, 0]], [[1, 1, 1]], [1], [[[1, 1, 1]]])
    means, quats, scales, opacities, sh = (np.array(field, np.float32) for field in fields)
    renderer = CpuRenderer(Gaussians(means, quats, scales, opacities, sh))
    [frame] = renderer.render(Cameras.from_fov(np.eye(4)[None], 16, 16, 60, 1))
    if not frame.rgb.any():
        raise SceneBenchError(f"A Gaussian in full view was not drawn. {_REINSTALL}")
    return f"renders with {INSTRUCTION_SETS[0]} on {usable_cores()} cores"


def _cuda() -> str:
    try:
        check_cuda()
    except CudaAbsentError as error:
        raise CudaAbsentError(f"{error} The CPU renders instead; check on a GPU node.") from None
    return f"renders with gsplat {metadata.version('gsplat')}"


def _ffmpeg() -> str:
    from scenebench.tours.video import read_frames, video_writer

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "check.mp4")
        with video_writer(path, 16, 16, 1) as video:
            video.write(np.zeros((16, 16, 3), np.uint8))
        list(read_frames(path, [0]))
    return "writes and reads H.264"


def _extras() -> dict[str, list[str]]:
    """Return the packages of each extra, as the installed project declares them."""
    extras = defaultdict(list)
    for line in metadata.requires("scenebench") or ():
        if found := re.match(r"([\w.-]+).*\bextra == .([\w-]+)", line):
            extras[found[2]].append(found[1])
    return {name: packages for name, packages in extras.items() if name not in ("dev", "consumers")}


def _extra(name: str, packages: list[str]) -> str:
    # Builds of one package for different machines, such as open3d-cpu, stand for one another.
    found = {}
    for package in packages:
        for distribution in metadata.distributions(name=package):
            found[package.removesuffix("-cpu")] = f"{package} {distribution.version}"
    if missing := sorted({package.removesuffix("-cpu") for package in packages} - found.keys()):
        raise _AbsentError(f"Lacks {', '.join(missing)}. Run: {install_command(name)}")
    return ", ".join(found.values())


def _program(name: str, remedy: str) -> str:
    if path := shutil.which(name):
        return path
    raise _AbsentError(f"{name} is not on PATH. {remedy}")


def _model(settings: ModelSettings | None) -> str:
    from scenebench.models.interface import Message, encode
    from scenebench.models.providers import open_model

    if settings is None:
        raise _AbsentError("None was named. Add --model, and --base-url for your own server.")
    timeout = min(settings.timeout, _MODEL_WAIT_S)
    model = open_model(replace(settings, retries=0, timeout=timeout, cache=None))
    picture = encode(np.full((64, 64, 3), (255, 0, 0), np.uint8))
    reply = model.ask([Message("user", (picture, "What colour is this picture? Say one word."))])
    if reply.outcome in ("failed", "refused"):
        raise SceneBenchError(
            f"{model.name}: {str(reply.error).rstrip('.')}. Check the address and the name, and "
            "that the model takes pictures."
        )
    said = f"{model.name} calls a red picture {reply.text.strip()[:40]!r}"
    if reply.outcome == "truncated":
        return f"{said}, and was cut short. Raise --max-tokens."
    return said if "red" in reply.text.lower() else f"{said}. It may not be receiving pictures."
