"""Where each object is in a frame's id image, and visibility.parquet, which records it.

Gaussians spill past an outline and close the gap between two legs, just where the middle of a
silhouette tends to be. Depth shows such a gap, and points are moved off it.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from scenebench.core.errors import SceneBenchError
from scenebench.core.files import atomic_path
from scenebench.core.geometry import Bool, Float32, Float64, Int32, Int64, UInt8
from scenebench.core.scene import NO_INSTANCE, Node
from scenebench.renderers.runs import find_runs

STEP_OF_WIDTH = 1 / 320
FIRM_INSET_STEPS = 4
STAYING_BONUS = 1.3
HABIT_BONUS = 1.6
STAY = 0  # the nudge that moves nothing

_AROUND = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_NUDGES = np.concatenate([[(0, 0)], _AROUND, 2 * _AROUND[:4]])

FORMAT = "scenebench.visibility/1"
WELL_SEEN_PIXELS = 200.0  # in a picture of the default size
SCHEMA = pa.schema(
    [
        ("frame", pa.int32()),
        ("id", pa.string()),
        ("pixels", pa.int32()),
        ("u", pa.float32()),  # the centre of a pixel far inside the visible region
        ("v", pa.float32()),
        ("left", pa.int32()),  # image[top:bottom, left:right] holds the visible region
        ("top", pa.int32()),
        ("right", pa.int32()),
        ("bottom", pa.int32()),
    ],
    metadata={"format": FORMAT},
)
FRAMES_PER_ROW_GROUP = 256


def find_footing(
    ids: Int32, depth: Float32, insets: UInt8, uv: Float64, habits: Int64 | int = STAY
) -> tuple[Float64, Int64]:
    """Move points, [P, 2], off gaps onto their own objects. Also returns each one's nudge.

    Pass the nudges back as `habits` in the next frame, so that the points do not waver.
    """
    width = ids.shape[1]
    step = max(round(STEP_OF_WIDTH * width), 1)
    strides = step * _NUDGES @ (1, width)
    starts = uv.astype(np.intp) @ (1, width)
    points = uv[:, None] + step * _NUDGES  # [P, N, 2]
    flat = starts[:, None] + strides
    is_own = ((points >= 0) & (points < ids.shape[::-1])).all(axis=2)
    is_own &= ids.take(flat, mode="clip") == ids.take(starts)[:, None]

    # Slopes are about 1 on a surface seen at 45 degrees. A fall away from the camera counts for
    # less: it is the ordinary edge of a part.
    around = depth.take(flat + strides[:5, None, None], mode="clip")  # itself, then four sides
    slopes = (around / np.maximum(around[0], 1e-12) - 1) * width / (2 * step)
    roughness = 0.5 - slopes.min(axis=0) + np.minimum(0.3 * slopes.max(axis=0), 3)
    inset = np.minimum(insets.take(flat, mode="clip"), FIRM_INSET_STEPS * step)
    firmness = is_own * (inset + 0.5) ** 2 / roughness
    each = np.arange(len(uv))
    firmness[:, STAY] *= STAYING_BONUS
    firmness[each, habits] *= HABIT_BONUS
    nudges = firmness.argmax(axis=1)
    return points[each, nudges], nudges


@dataclass(frozen=True, eq=False)
class Regions:
    """The visible pixels of the M objects that a frame shows."""

    nodes: Int32  # [M], increasing indices into the scene's nodes
    pixels: Int64  # [M]
    cores: Float64  # [M, 2], the centre of a pixel far inside the region
    core_insets: UInt8  # [M], the largest inset in the region, or nearly
    bounds: Int64  # [M, 4], left, top, right, bottom; the last two are exclusive
    insets: UInt8  # [H, W], steps to the nearest edge of a region or the image; 0 on an edge


def find_regions(ids: Int32, depth: Float32, is_object: Bool) -> Regions:
    """Measure an id image, [H, W]. `is_object` says for each node whether to report it.

    The work is done on horizontal runs of equal pixels, which are few, and nothing in it is as
    long as the list of nodes.
    """
    width = ids.shape[1]
    flat = ids.ravel()
    starts, insets = find_runs(ids)
    lengths = np.diff(starts, append=flat.size)
    owners = flat[starts]
    runs = np.flatnonzero(owners != NO_INSTANCE)
    runs = runs[is_object[owners[runs]]]
    runs = runs[np.argsort(owners[runs], kind="stable")]
    starts, lengths, owners = starts[runs], lengths[runs], owners[runs]
    firsts = np.flatnonzero(np.diff(owners, prepend=NO_INSTANCE))
    counts = np.diff(firsts, append=len(runs))
    rows = starts // width
    lefts = starts - rows * width
    pixels = np.add.reduceat(lengths, firsts)

    # The core is the deepest middle of a run; among equals, the nearest to the middle row.
    middles = lefts + lengths // 2
    middle_rows = np.add.reduceat(rows * lengths, firsts) / pixels
    merit = insets[rows, middles] - np.abs(rows - middle_rows.repeat(counts)) / len(ids)
    best = np.flatnonzero(merit == np.maximum.reduceat(merit, firsts).repeat(counts))
    best = best[np.searchsorted(best, firsts)]

    bounds = [
        np.minimum.reduceat(lefts, firsts),
        rows[firsts],
        np.maximum.reduceat(lefts + lengths, firsts),
        rows[firsts + counts - 1] + 1,
    ]
    core_insets = insets[rows[best], middles[best]]
    deepest = np.stack([middles[best], rows[best]], axis=1).astype(np.float64) + 0.5
    cores, _ = find_footing(ids, depth, insets, deepest)
    return Regions(owners[firsts], pixels, cores, core_insets, np.stack(bounds, axis=1), insets)


class VisibilityWriter:
    def __init__(self, file: pq.ParquetWriter, nodes: Sequence[Node]) -> None:
        self._file = file
        self._ids = pa.array([node.id for node in nodes], pa.string())
        self._frame = 0
        self._pending: list[Float64] = []

    def write(self, regions: Regions) -> None:
        """Append the next frame's rows."""
        frame = np.full(len(regions.nodes), self._frame)
        columns = [frame, regions.nodes, regions.pixels, regions.cores, regions.bounds]
        self._pending.append(np.column_stack(columns))
        self._frame += 1
        if len(self._pending) == FRAMES_PER_ROW_GROUP:
            self.flush()

    def flush(self) -> None:
        if self._pending:
            frame, nodes, *measures = np.concatenate(self._pending).T
            columns = [frame, self._ids.take(nodes.astype(np.int64)), *measures]
            self._file.write_table(pa.table(columns, schema=SCHEMA))
            self._pending.clear()


@contextmanager
def visibility_writer(path: Path, nodes: Sequence[Node]) -> Iterator[VisibilityWriter]:
    """Stream frames' regions to `path`, which appears only if the block succeeds."""
    with (
        atomic_path(path) as partial,
        partial.open("wb") as stream,
        pq.ParquetWriter(stream, SCHEMA, compression="zstd") as file,
    ):
        writer = VisibilityWriter(file, nodes)
        yield writer
        writer.flush()


def read_visibility(path: Path | str) -> pa.Table:
    """Return the whole table, with the columns and types of SCHEMA."""
    try:
        with Path(path).open("rb") as stream:
            table = pq.ParquetFile(stream).read()
        missing = [name for name in SCHEMA.names if name not in table.column_names]
        if missing:
            raise SceneBenchError(
                f"{path}: has no column {', '.join(missing)}. Render the tour again."
            )
        return table.select(SCHEMA.names).cast(SCHEMA)
    except (OSError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or "damaged, or not a visibility table"
        raise SceneBenchError(
            f"{path}: cannot be read ({cause}). Render the tour again."
        ) from error


def with_merges(table: pa.Table, heirs: Mapping[str, str]) -> pa.Table:
    """Return a table in which each merged object's pixels belong to the one that it joined."""
    if not heirs:
        return table
    ids = pa.array([heirs.get(id, id) for id in table["id"].to_pylist()], pa.string())
    table = table.set_column(1, "id", ids).sort_by(
        [("frame", "ascending"), ("pixels", "descending")]
    )
    ways = ("sum", "first", "first", "min", "min", "max", "max")
    parts = list(zip(SCHEMA.names[2:], ways, strict=True))
    joined = table.group_by(["frame", "id"], use_threads=False).aggregate(parts)
    names = ["frame", "id", *(f"{name}_{way}" for name, way in parts)]
    return joined.select(names).rename_columns(SCHEMA.names).cast(SCHEMA).sort_by("frame")


def most_pixels(path: Path) -> dict[str, int]:
    """Return the largest pixel count of each object that is ever seen."""
    most = read_visibility(path).group_by("id", use_threads=False).aggregate([("pixels", "max")])
    return dict(zip(most["id"].to_pylist(), most["pixels_max"].to_pylist(), strict=True))
