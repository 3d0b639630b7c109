"""A finished tour, opened by the stages that follow."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scenebench.errors import SceneBenchError
from scenebench.formats.cameras import read_cameras
from scenebench.formats.corrected_scene import corrected_scene
from scenebench.formats.corrections import Corrections
from scenebench.formats.fields import Record, check_version
from scenebench.formats.files import read_document
from scenebench.formats.scenes import read_scene
from scenebench.geometry.arrays import Float64
from scenebench.geometry.transforms import Similarity
from scenebench.scene.cameras import Cameras
from scenebench.scene.fingerprint import scene_fingerprint
from scenebench.scene.placement import Level, Placement, Source
from scenebench.scene.scene import Scene, StoredScene

FORMAT = "scenebench.tour/1"
_BEST_VIDEO_FIRST = ("native", "mid", "flying", "floor")
_SOURCES: dict[str, Source] = {"dataset": "dataset", "user": "user", "assumed": "assumed"}


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """Walls, rooms and furniture from above, with no path or label drawn on them."""

    image: Path
    file_to_pixel: Float64  # [2, 4], affine

    def pixels(self, points: Float64) -> Float64:
        """Where points, [..., 3] in the splat file's coordinates, lie in the image, as x, y."""
        return points @ self.file_to_pixel[:, :3].T + self.file_to_pixel[:, 3]


@dataclass(frozen=True, eq=False)
class Tour:
    folder: Path
    manifest: Record

    def videos(self) -> list[str]:
        """The finished videos' folder names, the one best suited to questions first."""
        return [name for name in _BEST_VIDEO_FIRST if (self.folder / name / "video.mp4").exists()]

    def cameras(self, video: str) -> Cameras:
        """In the splat file's coordinates."""
        return read_cameras(self.folder / video / "cameras.json")

    def floor_plan(self, storey: int = 0) -> FloorPlan:
        file_to_pixel = self.manifest.record("floor_plan").array("file_to_pixel", (2, 4))
        return FloorPlan(self.folder / floor_plan_name(storey), file_to_pixel)

    def storey_of(self, eyes: Float64) -> int:
        """The storey that most of these cameras, [N, 3] in file coordinates, are in."""
        storeys = self.manifest.records("storeys") if self.manifest.get("storeys") else []
        if not (floors := [storey.number("floor") for storey in storeys[1:]]):
            return 0
        above = np.searchsorted(floors, eyes @ self.manifest.array("up", (3,)))
        return int(np.bincount(above, minlength=1).argmax())

    def scene_path(self) -> Path:
        written = (self.manifest.get(key) for key in ("scene_from_here", "scene"))
        for path in (self.folder / str(name) for name in written if name):
            if path.exists():
                return path.resolve()
        raise self.manifest.error(
            f"its scene, {self.manifest.get('scene')}, is not there", 'Correct "scene".'
        )

    def scene(self) -> Scene:
        """With the corrections that were made in review."""
        corrections = Corrections(self.folder)
        return corrected_scene(self.original_scene(), corrections, corrections.stamp)

    def original_scene(self) -> Scene:
        """The scene as its files are now, placed as it was when the tour was planned."""
        splat, vocabulary = (self.manifest.get(key) for key in ("splat", "vocabulary"))
        stored = read_scene(
            self.scene_path(),
            splat=splat and Path(splat),
            antialiased=self.manifest.flag("antialiased"),
            vocabulary=vocabulary and Path(vocabulary),
        )
        return Scene(stored, self.placement(stored))

    def is_of(self, scene: StoredScene) -> bool:
        """Whether the scene still has the Gaussians, ids and boxes that were filmed."""
        return self.manifest.get("scene_digest") == scene_fingerprint(scene)

    def placement(self, stored: StoredScene) -> Placement:
        """The one that the tour was planned in."""
        file, world = self.manifest, self.manifest.record("world")
        scale = file.positive("metres_per_unit")
        slope_x, slope_y = world.array("floor_slope", (2,)).tolist()
        placement = Placement(
            Similarity(world.array("rotation", (3, 3)), world.array("translation", (3,)), scale),
            _SOURCES[file.choice("up_source", tuple(_SOURCES))],
            _SOURCES[file.choice("scale_source", tuple(_SOURCES))],
            world.flag("has_floor"),
            world.number("ceiling_m") if "ceiling_m" in world else None,
            (slope_x, slope_y),
            upstairs=tuple(map(_level, world.records("upstairs") if "upstairs" in world else ())),
            outdoors=world.flag("outdoors"),
        )
        if "scale" in file.record("settings") or stored.scale_source == "assumed":
            return placement
        # The scene's own scale may have been set or corrected since.
        return placement.rescaled(stored.metres_per_unit or scale, stored.scale_source)


def _level(fields: Record) -> Level:
    ceiling_m = fields.number("ceiling_m") if "ceiling_m" in fields else None
    return Level(fields.number("floor_m"), ceiling_m)


def floor_plan_name(storey: int) -> str:
    return f"floor_plan_{storey + 1}.png" if storey else "floor_plan.png"


def open_tour(folder: Path) -> Tour:
    path = folder / "tour.json"
    if not path.is_file():
        raise SceneBenchError(
            f"{folder}: not a tour, as it has no tour.json. Make one with render-trajectories."
        )
    manifest = Record(read_document(path), path)
    check_version(manifest, FORMAT)
    return Tour(folder, manifest)
