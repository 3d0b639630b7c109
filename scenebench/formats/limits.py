"""Limits on what a file may ask of us. Each is checked before memory is spent on it."""

from pathlib import Path

from scenebench.errors import SceneBenchError

MAX_GAUSSIANS = 80_000_000
MAX_MAP_CELLS = 64_000_000
MAX_NODES = 500_000
MAX_DEPTH = 64  # of a scene's hierarchy
MAX_DOCUMENT_BYTES = 512 << 20  # a JSON file
MAX_YAML_BYTES = 1 << 20
MAX_TEXT_BYTES = 64 << 20  # a PLY header, or a file inside a SOG archive that is not an image
MAX_EXPANSION = 200  # real compressed splats expand by less than 10
_SMALL_BYTES = 64 << 20  # small, regular scenes may compress as well as they like


def check_count(path: Path, count: int) -> None:
    if count == 0:
        raise SceneBenchError(f"{path}: holds no Gaussians. Export the scene again.")
    if count > MAX_GAUSSIANS:
        raise SceneBenchError(
            f"{path}: declares {count:,} Gaussians, over the limit of {MAX_GAUSSIANS:,}. "
            "Crop or thin the scene; if it is not that large, the file is damaged."
        )


def check_expansion(path: Path, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(_SMALL_BYTES, MAX_EXPANSION * packed_bytes):
        raise SceneBenchError(
            f"{path}: {packed_bytes:,} bytes would expand to {unpacked_bytes:,}, over the limit "
            f"of {MAX_EXPANSION} times. The file is truncated or damaged: download it again."
        )
