"""Install this pack inside its own folder, with no network, and check and time the CUDA back end.

    python check.py [--rehearse] [other options of benchmarks.rendering.gpu]

gpu_pack.py puts this file into each pack as check.py. It needs only the standard library and pip.
"""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

PACK = Path(__file__).resolve().parent
INSTALLED, SOURCE, SAMPLES = PACK / "installed", PACK / "source", PACK / "samples"
TOOLKIT = Path("/usr/local/cuda")

# What a forward pass with `packed=True` calls in gsplat 1.5.3, and the files that it takes.
KERNELS = (
    "projection_ewa_3dgs_packed_fwd|spherical_harmonics_fwd|intersect_tile|intersect_offset"
    "|rasterize_to_pixels_3dgs_fwd"
)
FILES = {
    *("Projection", "ProjectionEWA3DGSPacked", "SphericalHarmonics", "SphericalHarmonicsCUDA"),
    *("Intersect", "IntersectTile", "Rasterization", "RasterizeToPixels3DGSFwd"),
}


def python(*arguments):
    return subprocess.call([sys.executable, *map(str, arguments)], cwd=SOURCE)


def install():
    shutil.rmtree(INSTALLED, ignore_errors=True)
    for archive, folder in (("source.tar.gz", SOURCE), ("samples.tar", SAMPLES)):
        if (PACK / archive).exists():
            with tarfile.open(PACK / archive) as files:
                files.extractall(folder, filter="data")
    pip = ["-m", "pip", "--isolated", "install", "--quiet", "--no-index", "--no-deps"]
    pip += ["--no-compile", "--no-build-isolation", "--upgrade", "--target"]
    wheels = PACK.glob("wheels/*.whl")
    if python(*pip, INSTALLED, *wheels) or python(*pip, INSTALLED / "project", SOURCE):
        sys.exit("error: installing failed, as pip says above. Pack again for this machine.")
    if (sources := INSTALLED / "gsplat/cuda/csrc").is_dir():
        trim(sources)
    (INSTALLED / "complete").touch()


def trim(sources):
    """Leave training and 2DGS out of gsplat's build. What we call is compiled as published."""
    for path in sources.glob("*.c[up]*"):
        if path.suffix != ".cuh" and path.stem not in FILES:
            path.unlink()
    substitute(sources.parent / "ext.cpp", rf'm\.def\(\s*"(?!(?:{KERNELS})")[^;]*;', "")
    for header in ("Projection.h", "Rasterization.h"):  # whose other kernels are never launched
        substitute(sources / header, r"(?m)^(?=void launch_)", "__attribute__((weak)) ")


def substitute(path, pattern, replacement):
    path.write_text(re.sub(pattern, replacement, path.read_text()))


def main(arguments):
    os.environ["PYTHONUNBUFFERED"] = "1"
    os.environ["PYTHONPATH"] = os.pathsep.join(map(str, (INSTALLED, INSTALLED / "project")))
    programs = (INSTALLED / "bin", Path(sys.executable).parent, *os.get_exec_path())
    os.environ["PATH"] = os.pathsep.join(map(str, programs))
    os.environ["TORCH_EXTENSIONS_DIR"] = str(PACK / "kernels")
    os.environ.setdefault("MAX_JOBS", str(len(os.sched_getaffinity(0))))
    if TOOLKIT.is_dir():  # torch would go by the nvcc on PATH, which may be a script far from it
        os.environ.setdefault("CUDA_HOME", str(TOOLKIT))
    if not (INSTALLED / "complete").exists():
        print(f"Installing into {INSTALLED}", flush=True)
        install()
    status = python("-m", "benchmarks.rendering.gpu", "--samples", SAMPLES, *arguments)
    if status in (0, 1):  # rather than a machine that cannot render
        status |= python("-m", "pytest", "-q", "-m", "gpu", "tests/renderers")
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
