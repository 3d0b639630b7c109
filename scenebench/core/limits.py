"""Limits on input, well above real use. docs/formats.md lists them."""

from dataclasses import dataclass
from pathlib import Path

from scenebench.core.errors import SceneBenchError

MAX_IMAGE_SIDE = 8192
MAX_FRAMES = 1_000_000

MAX_AREA_M2 = 15_000
HIGHEST_CAMERA_M = 2.4

MAX_GAUSSIANS = 80_000_000
MAX_MAP_CELLS = 64_000_000
MIN_MAP_CELL_M = 0.001
MAX_DEPTH = 64  # of a scene's hierarchy, or of a vocabulary's
MAX_NESTING = 200  # of JSON and YAML
MAX_DOCUMENT_BYTES = 512 << 20  # a JSON or CSV file
MAX_LINE_BYTES = 64 << 20  # of JSON Lines
MAX_YAML_BYTES = 1 << 20
MAX_YAML_VALUES = 100_000  # with its aliases written out
MAX_HEADER_BYTES = 4 << 20  # a PLY's header, or the meta.json in a SOG archive
MAX_EXPANSION = 200  # real compressed splats expand by less than 10
_SMALL_BYTES = 64 << 20  # small, regular scenes may compress as well as they like


@dataclass(frozen=True)
class LengthLimit:
    """A limit on the length of a file's main list."""

    most: int
    name: str
    remedy: str
    keys: tuple[str, ...] = ()  # in JSON, any one of which each entry has

    def check(self, path: Path | str, count: int) -> None:
        if count > self.most:
            raise SceneBenchError(
                f"{path}: holds more than the limit of {self.most:,} {self.name}. {self.remedy}"
            )

    def check_text(self, path: Path, text: str) -> None:
        """Count entries in unparsed JSON, since parsing takes ten times its size in memory."""
        # Our own camera files hold bare matrices, each of four or five lists.
        if (start := text.find('"world_to_camera"')) >= 0:
            end = text.find('"', start + len('"world_to_camera"'))
            self.check(path, text.count("[", start, end) // 5)
        self.check(path, (text.count("{") + text.count("[")) // 40)  # no entry holds so many
        for key in self.keys:
            self.check(path, text.count(f'"{key}"'))


NODES = LengthLimit(500_000, "nodes", "Split the scene.", ("id", "ins_id", "objectId"))


SPLAT_PARTS = LengthLimit(10_000, "sections or placed primitives", "Merge them.")


CAMERAS = LengthLimit(
    MAX_FRAMES, "cameras", "Split the path.", ("transform_matrix", "camera_to_world", "img_name")
)


def too_deep(place: Path | str) -> SceneBenchError:
    return SceneBenchError(
        f"{place}: nested more deeply than the limit of {MAX_NESTING}. "
        "Check that it is the right file."
    )


def check_count(path: Path, count: int, name: str = "Gaussians") -> None:
    if count == 0:
        raise SceneBenchError(f"{path}: holds no {name}. Export the scene again.")
    if count > MAX_GAUSSIANS:
        raise SceneBenchError(
            f"{path}: declares {count:,} {name}, over the limit of {MAX_GAUSSIANS:,}. "
            "Crop or thin the scene; if it is not that large, the file is damaged."
        )


def check_expansion(path: Path, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(_SMALL_BYTES, MAX_EXPANSION * packed_bytes):
        raise SceneBenchError(
            f"{path}: {packed_bytes:,} bytes would expand to {unpacked_bytes:,}, over the limit "
            f"of {MAX_EXPANSION} times. The file is truncated or damaged: download it again."
        )
