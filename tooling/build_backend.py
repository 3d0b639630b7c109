"""scikit-build-core's back end, which asks for Zig's C++ compiler where the machine has none.

CXX names a compiler to use. ZIG_TARGET, such as x86_64-linux-gnu.2.28, has Zig build for it.
"""

import os
import subprocess
import sys
import sysconfig
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403

ZIG = "ziglang>=0.17,<0.18"  # its options change from one release to the next

BuildSettings = dict[str, str | list[str]] | None


def system_compiler() -> str | None:
    """Return a C++17 compiler that works. A Mac without Xcode has one that does not."""
    if "ZIG_TARGET" in os.environ:
        return None
    if chosen := os.environ.get("CXX"):
        return chosen
    # MSVC has no vector types, and MinGW's GCC does not align the stack for AVX.
    for name in () if sys.platform == "win32" else ("c++", "g++", "clang++"):
        with suppress(OSError, subprocess.CalledProcessError):
            command = [name, "-std=c++17", "-fsyntax-only", "-x", "c++", "-"]
            subprocess.run(command, input=b"#include <optional>", capture_output=True, check=True)
            return name
    return None


def compiler_requirements() -> list[str]:
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        raise SystemExit(
            f"error: the Python in {sys.base_prefix} lacks its headers, which the renderer needs. "
            "Install python3-dev (or python3-devel), or use a Python from uv or conda."
        )
    if system_compiler():
        return []
    os.environ["CMAKE_GENERATOR"] = "Ninja"  # so that it is asked for too
    return [ZIG]


def choose_compiler() -> None:
    if compiler := system_compiler():
        os.environ["CXX"] = compiler
    elif zig := find_spec("ziglang"):
        os.environ["ZIG"] = Path(zig.origin).with_name("zig").as_posix()
        os.environ["CMAKE_GENERATOR"] = "Ninja"
        os.environ["CMAKE_TOOLCHAIN_FILE"] = Path(__file__).with_name("zig.cmake").as_posix()
    else:
        raise SystemExit(f"error: there is no C++ compiler. Run: pip install '{ZIG}'")


def get_requires_for_build_wheel(config_settings: BuildSettings = None) -> list[str]:
    return compiler_requirements() + build.get_requires_for_build_wheel(config_settings)


def get_requires_for_build_editable(config_settings: BuildSettings = None) -> list[str]:
    return compiler_requirements() + build.get_requires_for_build_editable(config_settings)


def build_wheel(
    wheel_directory: str,
    config_settings: BuildSettings = None,
    metadata_directory: str | None = None,
) -> str:
    choose_compiler()
    return build.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str,
    config_settings: BuildSettings = None,
    metadata_directory: str | None = None,
) -> str:
    choose_compiler()
    return build.build_editable(wheel_directory, config_settings, metadata_directory)
