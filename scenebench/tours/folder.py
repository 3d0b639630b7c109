"""A tour's folder and its tour.json, as written by planning and opened by the later stages."""

import math
import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from scenebench.core.cameras import Cameras
from scenebench.core.directions import Direction
from scenebench.core.errors import OutdatedError, SceneBenchError, file_error
from scenebench.core.files import relative_path
from scenebench.core.geometry import Float64, Similarity
from scenebench.core.results import Result
from scenebench.core.scene import (
    CREDITS,
    Placement,
    Provenance,
    Scene,
    StoredScene,
    StoreyHeights,
    has_guessed_up,
    is_mesh_scene,
    pixels_fingerprint,
    scene_fingerprint,
)
from scenebench.io.cameras import read_cameras
from scenebench.io.corrections import MERGED_FIELD, Corrections, corrected_scene
from scenebench.io.documents import read_document
from scenebench.io.provenance import frames_fingerprint, scene_of_tour, video_tag
from scenebench.io.records import (
    Matrix3,
    Positive,
    Real,
    Record,
    Text,
    Vector3,
    VersionedRecord,
    parse,
    shaped,
)
from scenebench.io.scenes import placed, read_scene
from scenebench.io.settings import SceneOptions
from scenebench.renderers.interface import Renderer
from scenebench.renderers.options import Background
from scenebench.renderers.sky import SkyRenderer
from scenebench.tours.settings import DEFAULT_SIZE, TourSettings
from scenebench.tours.visibility import WELL_SEEN_PIXELS, most_pixels, read_visibility, with_merges

FORMAT = "scenebench.tour/1"
_BEST_VIDEO_FIRST = ("native", "mid", "flying", "floor")

_SAME_UP_COSINE = math.cos(math.radians(1))

Manifest = dict[str, Any]
NATIVE = "native"


class _Storey(Record):
    floor_m: Real
    ceiling_m: Real | None = None


class _World(Record):
    rotation: Matrix3
    translation: Vector3
    floor_slope: tuple[Real, Real]
    has_floor: bool = False
    ceiling_m: Real | None = None
    upstairs: tuple[_Storey, ...] = ()
    outdoors: bool = False
    up_in_doubt: bool = False


class _Floor(Record):
    floor: Real


class _FloorPlan(Record):
    file_to_pixel: Annotated[Float64, shaped((2, 4))]


class _Planned(Record):
    """The fields that a tour has only if it was planned, and not made from a camera path."""

    world: _World
    metres_per_unit: Positive
    up_source: Provenance
    scale_source: Provenance


class TourRecord(VersionedRecord):
    """The fields of tour.json that later stages read."""

    FORMAT = FORMAT
    scene: Text | None = None
    scene_from_here: Text | None = None
    scene_digest: Text | None = None
    pixels_digest: Text | None = None
    splat: Path | None = None
    vocabulary: Path | None = None
    occupancy: Text | None = None
    antialiased: bool = False
    mesh_names: bool = False  # its scene is a mesh that was read with its names
    sky_up: tuple[Real, Real, Real] | None = None  # None for a black background
    up: tuple[Real, Real, Real] = (0, 0, 1)
    storeys: tuple[_Floor, ...] = ()
    floor_plan: _FloorPlan | None = None
    settings: dict[str, Any] = Field(default_factory=dict)


def sky_up(background: Background | None, placement: Placement) -> Direction | None:
    """Return the zenith in the file's axes, or None for black, as a lone object has by default."""
    if background == "black" or not (background or placement.has_floor):
        return None
    x, y, z = (placement.up + 0.0).tolist()
    return x, y, z


def find_sky_up(
    background: Background | None, stored: StoredScene, options: SceneOptions
) -> Direction | None:
    """Return `sky_up`, and place the scene only if the answer depends on that."""
    if background == "black":
        return None
    if background and (stated := options.stated_up() or stored.up):
        return stated
    return sky_up(background, placed(stored, options).placement)


def under_sky(renderer: Renderer, up: Direction | None) -> Renderer:
    return renderer if up is None else SkyRenderer(renderer, np.array(up))


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """Walls, rooms and furniture from above, with no path or label drawn on them."""

    image: Path
    file_to_pixel: Float64  # [2, 4], affine

    def pixels(self, points: Float64) -> Float64:
        """Where points, [..., 3] in the splat file's coordinates, lie in the image, as x, y."""
        return points @ self.file_to_pixel[:, :3].T + self.file_to_pixel[:, 3]


@dataclass(frozen=True, eq=False, repr=False)
class Tour(Result):
    """A tour's folder. `tour["trajectories"]` and the like give any field of its tour.json."""

    folder: Path
    manifest: Manifest
    record: TourRecord

    def summary(self) -> dict[str, Any]:
        return self.manifest

    def _shown(self) -> Mapping[str, object]:
        names = ("name", "kind", "objects_seen")
        facts = {name: self.manifest[name] for name in names if name in self.manifest}
        return {"folder": self.folder, "videos": self.videos(), **facts}

    def __fspath__(self) -> str:
        return str(self.folder)

    @cached_property
    def _planned(self) -> _Planned:
        return parse(_Planned, self.manifest, self.folder / "tour.json")

    @property
    def file_to_world(self) -> Similarity:
        """The transform that the tour was planned in."""
        world = self._planned.world
        return Similarity(world.rotation, world.translation, self._planned.metres_per_unit)

    def videos(self) -> list[str]:
        """Return the finished videos' folder names, the one best suited to questions first."""
        return [name for name in _BEST_VIDEO_FIRST if (self.folder / name / "video.mp4").exists()]

    def cameras(self, video: str = "mid") -> Cameras:
        """Return a video's cameras, in the splat file's coordinates."""
        return read_cameras(self.folder / video / "cameras.json")

    def visibility(self, video: str, scene: Scene) -> pa.Table:
        """Return a video's visibility table, with the objects that `scene` has merged as one."""
        table = read_visibility(self.folder / video / "visibility.parquet")
        return with_merges(table, scene.stored.extra.get(MERGED_FIELD, {}))

    def floor_plan(self, storey: int = 0) -> FloorPlan:
        if (plan := self.record.floor_plan) is None:
            raise file_error(self.folder / "tour.json", '"floor_plan" is missing', "Plan it again.")
        return FloorPlan(self.folder / floor_plan_name(storey), plan.file_to_pixel)

    def storey_of(self, eyes: Float64) -> int:
        """Return the storey that holds most of these camera centres, [N, 3] in file coordinates."""
        floors = [storey.floor for storey in self.record.storeys[1:]]
        above = np.searchsorted(floors, eyes @ self.record.up)
        return int(np.bincount(above, minlength=1).argmax())

    def scene_path(self) -> Path:
        if scene := scene_of_tour(self.folder, vars(self.record)):
            return scene
        cause = f"its scene, {self.record.scene}, is not there"
        raise file_error(self.folder / "tour.json", cause, 'Correct "scene".')

    def scene(self) -> Scene:
        """Read the scene, with the corrections that were made in review."""
        corrections = Corrections(self.folder)
        return corrected_scene(self.original_scene(), corrections, corrections.stamp)

    def original_scene(self) -> Scene:
        """Read the scene as its files are now, placed as it was when the tour was planned.

        Raises if the tour no longer shows it. Labels, boxes and the scale may have been edited.
        """
        options = self.record.model_dump(
            include={"splat", "antialiased", "vocabulary", "mesh_names"}
        )
        stored = read_scene(self.scene_path(), **options)
        if self.record.pixels_digest:
            is_shown = self.record.pixels_digest == pixels_fingerprint(stored)
        else:
            is_shown = self.record.scene_digest in (None, scene_fingerprint(stored))
        if not is_shown:
            raise self._outdated("its scene's Gaussians or objects have changed")
        is_edited = list(stored.up or ()) != self.record.settings.get("scene_up")
        if stored.up and is_edited and np.dot(stored.up, self.record.up) < _SAME_UP_COSINE:
            raise self._outdated("its scene's up has changed")
        return Scene(stored, self.placement(stored))

    def check_video(self, name: str) -> None:
        """Raise if a video is of another scene, or of other cameras than those beside it."""
        tag = video_tag(self.folder / name / "video.mp4")
        if tag not in (None, frames_fingerprint(self.record.scene_digest, self.cameras(name))):
            raise self._outdated(f"{name}/video.mp4 or its cameras have been replaced")

    def _outdated(self, change: str) -> OutdatedError:
        scene, out = (shlex.quote(str(path)) for path in (self.scene_path(), self.folder))
        return OutdatedError(
            f"{self.folder}: {change} since it was rendered. Render it again, with the flags that "
            f"you used: render-trajectories {scene} --out {out} --overwrite"
        )

    def placement(self, stored: StoredScene) -> Placement:
        """Return the tour's placement, at the scene's own scale if that has been set since."""
        planned, world, settings = self._planned, self._planned.world, self.record.settings
        is_guessed = has_guessed_up(stored) and not settings.get("up")
        placement = Placement(
            *(self.file_to_world, planned.up_source, planned.scale_source),
            *(world.has_floor, world.ceiling_m, world.floor_slope),
            upstairs=tuple(StoreyHeights(s.floor_m, s.ceiling_m) for s in world.upstairs),
            outdoors=world.outdoors,
            is_up_in_doubt=world.up_in_doubt or is_guessed,
        )
        is_edited = stored.metres_per_unit not in (
            None,
            settings.get("scene_scale", stored.metres_per_unit),
        )
        is_stated = is_edited and stored.scale_source != "estimated"
        if settings.get("scale") and not is_stated:
            return placement
        if not is_edited and stored.scale_source == "assumed":
            return placement
        return placement.rescaled(
            stored.metres_per_unit or planned.metres_per_unit, stored.scale_source
        )


def floor_plan_name(storey: int) -> str:
    return f"floor_plan_{storey + 1}.png" if storey else "floor_plan.png"


def open_tour(folder: Path | str) -> Tour:
    """Open the folder that `render_trajectories` wrote."""
    path = Path(folder, "tour.json")
    if not path.is_file():
        raise SceneBenchError(
            f"{folder}: not a tour, as it has no tour.json. Make one with render-trajectories."
        )
    manifest = read_document(path)
    return Tour(Path(folder), manifest, parse(TourRecord, manifest, path))


def job_settings(settings: TourSettings, options: SceneOptions, stored: StoredScene) -> Manifest:
    """The settings that decide a tour's files. Heights and back end can differ on a rerun."""
    fields = asdict(settings) | {"up": options.stated_up(), "scale": options.scale}
    fields |= {"scene_up": stored.up, "scene_scale": stored.metres_per_unit}
    return {name: value for name, value in fields.items() if name not in ("heights", "backend")}


def scene_fields(out: Path, stored: StoredScene, options: SceneOptions) -> Manifest:
    """Return where the scene is, also from the tour's folder, so that the two can move together."""
    credits = {CREDITS: stored.extra[CREDITS]} if CREDITS in stored.extra else {}
    return {
        "name": stored.name,
        "pixels_digest": pixels_fingerprint(stored),
        "scene": str(stored.path.resolve()),
        "scene_from_here": relative_path(stored.path, out),
        "splat": options.splat and str(options.splat.resolve()),
        "vocabulary": options.vocabulary and str(options.vocabulary.resolve()),
        "antialiased": stored.gaussians.antialiased,
        **credits,
    } | ({"mesh_names": True} if is_mesh_scene(stored) else {})


def with_objects_seen(manifest: Manifest, out: Path, stored: StoredScene) -> Manifest:
    """Add which objects the finished videos show well, for each and for all together."""
    labels = {node.id: node.label for node in stored.nodes if node.level == "object"}
    width, height = manifest["settings"]["size"]
    least_pixels = WELL_SEEN_PIXELS * width * height / (DEFAULT_SIZE[0] * DEFAULT_SIZE[1])
    trajectories, seen_by_any = dict(manifest["trajectories"]), set[str]()

    def report(seen: set[str]) -> Manifest:
        missed = [{"id": id, "label": label} for id, label in labels.items() if id not in seen]
        return {"objects_seen": 1 - len(missed) / len(labels), "objects_missed": missed}

    tables = {name: out / name / "visibility.parquet" for name in trajectories}
    tables = {name: table for name, table in tables.items() if table.exists()}
    if not (labels and tables):
        return manifest
    for name, table in tables.items():
        seen = {id for id, pixels in most_pixels(table).items() if pixels >= least_pixels}
        trajectories[name] = trajectories[name] | report(seen)
        seen_by_any |= seen
    return manifest | {"trajectories": trajectories} | report(seen_by_any)
