"""Pack the GPU benchmark for a Linux machine that has torch and nvcc, but no network.

From the repository's root: python -m benchmarks.rendering.gpu_pack FOLDER --have packages.txt
Copy FOLDER anywhere on that machine, and run: python FOLDER/check.py
"""

import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from email import message_from_bytes
from pathlib import Path

import tyro
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
LEFT_OUT = (":!docs", ":!tests/samples", ":!benchmarks/labelling")
# Later releases of imageio-ffmpeg take 64 MiB by themselves.
FOR_THE_CHECK = ("gsplat==1.5.3", "imageio-ffmpeg==0.6.0", "cmake", "ninja", "pytest", "hypothesis")
NOT_FOR_RENDERING = {"openai", "snowballstemmer", "starlette", "uvicorn"}
NEWEST_GLIBC = 28  # as torch needs


def read_packages(path):
    """Return each package's version, or None, from what `pip list` or `pip freeze` printed."""
    rows = (re.match(r"([\w.-]+)(?:==|\s+)?(\d\S*)?", row) for row in path.read_text().splitlines())
    return {canonicalize_name(row[1]): row[2] for row in rows if row}


def requirements_of(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (n for n in archive.namelist() if re.fullmatch(r"[^/]+-info/METADATA", n))
        return message_from_bytes(archive.read(name)).get_all("Requires-Dist", [])


def missing_wheels(needs, have, environment, download):
    """Download what `have` does not satisfy, and what that needs in turn. Return the wheels."""
    needs, wheels = list(needs), {}
    while needs:
        need = Requirement(needs.pop(0))
        name = canonicalize_name(need.name)
        if name in wheels or name in NOT_FOR_RENDERING:
            continue
        if need.marker and not need.marker.evaluate(environment | {"extra": ""}):
            continue
        if name in have and (have[name] is None or need.specifier.contains(have[name], True)):
            continue
        if name == "torch":
            raise SystemExit(f"error: the GPU machine needs {need}, which is too large to pack.")
        wheels[name] = download(f"{name}{need.specifier}")
        needs += requirements_of(wheels[name])
    return list(wheels.values())


def downloader(folder, python, machine):
    tags = [f"manylinux_2_{minor}" for minor in range(NEWEST_GLIBC, 4, -1)] + ["manylinux2014"]
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
    command += ["--only-binary=:all:", f"--python-version={python}"]
    command += [f"--platform={tag}_{machine}" for tag in tags]

    def download(requirement):
        with tempfile.TemporaryDirectory() as place:
            if subprocess.call([*command, "--dest", place, requirement]):
                raise SystemExit(f"error: no wheel of {requirement} was found for that machine.")
            return Path(shutil.move(next(Path(place).iterdir()), folder))

    return download


def pack_source(path):
    """The files that Git tracks, as they stand now."""
    names = subprocess.check_output(["git", "ls-files", "-z", *LEFT_OUT], cwd=ROOT)
    with tarfile.open(path, "w:gz") as archive:
        for name in names.decode().split("\0")[:-1]:
            archive.add(ROOT / name, name)


def mebibytes(path):
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file()) / 2**20


def main(
    folder: Path,
    /,
    have: Path,
    python: str = "3.12",
    machine: str = "x86_64",
    samples: Path = Path("../shared/data"),
    limit_mib: float = 64,
) -> None:
    """Gather the source, the real flat, and the wheels that the GPU machine lacks.

    Args:
        folder: A new folder to pack into.
        have: What `pip list` prints on the GPU machine. A name alone counts as new enough.
        python: That machine's Python.
        machine: Its processor, as `uname -m` names it.
        samples: The folder with splats/flat. Without it, the check generates an apartment.
        limit_mib: The largest pack to accept.
    """
    if folder.exists():
        raise SystemExit(f"error: {folder} exists already. Name a new folder.")
    if not have.is_file():
        raise SystemExit(f"error: {have}: no such file. On the GPU machine: pip list > {have.name}")
    builders = PROJECT["build-system"]["requires"]
    present = read_packages(have)
    for builder in builders:  # they are small, and an old one would stop everything
        present.pop(canonicalize_name(Requirement(builder).name), None)
    project = PROJECT["project"]
    needs = [*FOR_THE_CHECK, *project["optional-dependencies"]["cuda"], *project["dependencies"]]
    environment = {
        "python_version": python,
        "python_full_version": f"{python}.0",
        "sys_platform": "linux",
        "platform_system": "Linux",
        "platform_machine": machine,
    }

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
        pack = Path(staging, "pack")
        (pack / "wheels").mkdir(parents=True)
        download = downloader(pack / "wheels", python, machine)
        parts = missing_wheels([*needs, *builders], present, environment, download)
        pack_source(pack / "source.tar.gz")
        shutil.copy(Path(__file__).with_name("gpu_offline.py"), pack / "check.py")
        if (flat := samples / "splats" / "flat").is_dir():
            with tarfile.open(pack / "samples.tar", "w", dereference=True) as archive:
                archive.add(flat, "splats/flat")
        for part in sorted([*parts, *pack.glob("*.tar*")], key=mebibytes, reverse=True):
            print(f"{mebibytes(part):6.1f} MiB  {part.name}")
        if (size := mebibytes(pack)) > limit_mib:
            raise SystemExit(
                f"error: the pack takes {size:.1f} MiB, over the limit of {limit_mib:g}. Install "
                "the largest of those on the GPU machine, or raise --limit-mib."
            )
        pack.rename(folder)
    print(f"{size:6.1f} MiB  in all. On the GPU machine: python {folder.name}/check.py")


if __name__ == "__main__":
    tyro.cli(main)
