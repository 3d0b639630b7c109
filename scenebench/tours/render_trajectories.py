"""The main job: a scene becomes a folder of tour videos."""

import functools
import logging
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from scenebench.formats.cameras import read_cameras
from scenebench.formats.fields import Record
from scenebench.formats.loading import placed
from scenebench.formats.ros_map import read_map_to_plan_on
from scenebench.formats.scene_options import SceneOptions
from scenebench.formats.scenes import read_with
from scenebench.progress import Progress, silent
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.interface import Renderer
from scenebench.renderers.options import NEAR
from scenebench.resume import earlier_record
from scenebench.scene.fingerprint import fingerprint, scene_fingerprint
from scenebench.scene.scene import Scene, StoredScene
from scenebench.storage import relative_path, write_json
from scenebench.tours import manifest as fields
from scenebench.tours.background import find_sky_up, recorded_sky_up, sky_field, sky_up, under_sky
from scenebench.tours.camera_path import cameras_for_video, even_size, warn_if_cameras_miss
from scenebench.tours.film import OVERLAY_VIDEO, VIDEO, VISIBILITY, film
from scenebench.tours.folder import FORMAT, open_tour
from scenebench.tours.manifest import NATIVE, Manifest
from scenebench.tours.native import film_capture
from scenebench.tours.settings import DEFAULT_FOV_DEG, DEFAULT_FPS, DEFAULT_SIZE, TourSettings
from scenebench.trajectories.settings import HeightName

logger = logging.getLogger(__name__)

_HEIGHTS: tuple[HeightName, ...] = ("mid", "floor", "flying")  # the most useful video first
_VIDEO_FILES = (VIDEO, OVERLAY_VIDEO, VISIBILITY)


def render_trajectories(
    scene: Path | str,
    out: Path | str,
    settings: TourSettings | None = None,
    *,
    options: SceneOptions | None = None,
    occupancy: Path | str | None = None,
    plan_only: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Manifest:
    """Plan a scene's tours, film them into `out`, and return what `tour.json` says.

    Calling it again with the same arguments finishes whatever is missing.
    """
    out, options = Path(out), options or SceneOptions()
    settings = _resolved(settings or TourSettings())
    floor_map = None if occupancy is None else read_map_to_plan_on(Path(occupancy))
    stored = read_with(scene, options)
    if floor_map is not None:
        # A robot's map is in metres with +Z up, and the splat has to match it.
        scale = stored.metres_per_unit or 1.0
        stored = replace(stored, up=stored.up or (0.0, 0.0, 1.0), metres_per_unit=scale)
    job = {
        "format": FORMAT,
        "settings": fields.job_settings(settings, options, stored),
        "scene_digest": scene_fingerprint(stored),
        "camera_path_digest": None,
        "occupancy_map_digest": floor_map
        and fingerprint(floor_map.free, floor_map.cell_to_map.apply([(0, 0, 0), (1, 0, 0)])),
    }
    earlier = earlier_record(out / "tour.json", job, _results_in(out), overwrite=overwrite)
    renderer = _renderer_for(stored, settings)

    if earlier is not None and _is_planned(out, earlier, settings):
        manifest = earlier
    else:
        from scenebench.tours.planning import write_plan  # only planning need wait for SciPy

        wanted = {*settings.heights, *(earlier["heights"] if earlier else ())}
        heights = tuple(name for name in _HEIGHTS if name in wanted)
        world = (
            Scene(stored, open_tour(out).placement(stored)) if earlier else placed(stored, options)
        )
        if settings.backend == "cuda" and not plan_only:
            renderer(world.placement.metres_per_unit)  # if it fails, it should do so now
        record = job | fields.scene_fields(out, stored, options) | {"heights": heights}
        record["occupancy"] = None if occupancy is None else relative_path(Path(occupancy), out)
        if earlier is None:
            record |= sky_field(sky_up(settings.background, world.placement))
        else:  # a height that is added must match the videos already there
            record |= sky_field(recorded_sky_up(Record(earlier, out / "tour.json")))
        start = functools.partial(_start, out, afresh=earlier is None)
        planned = earlier["trajectories"] if earlier else {}
        to_plan = replace(settings, heights=heights)
        manifest = write_plan(out, record, world, to_plan, floor_map, start, planned)

    for name in () if plan_only else (NATIVE, *_HEIGHTS):
        is_wanted = name in manifest["trajectories"] and name in (NATIVE, *settings.heights)
        if is_wanted and not (out / name / VIDEO).exists():
            up = recorded_sky_up(Record(manifest, out / "tour.json"))
            opened = under_sky(renderer(manifest["metres_per_unit"]), up)
            _film(out / name, stored, opened, settings, progress)
    manifest = fields.with_objects_seen(manifest, out, stored)
    write_json(out / "tour.json", manifest)
    if manifest["kind"] != "orbit":  # label needs somewhere to stand
        _suggest_labels(stored, settings)
    return manifest


def render_camera_path(
    scene: Path | str,
    camera_path: Path | str,
    out: Path | str,
    settings: TourSettings | None = None,
    *,
    options: SceneOptions | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> None:
    """Film saved or nerfstudio cameras, in the splat file's coordinates, to `out/video.mp4`."""
    out, options, settings = Path(out), options or SceneOptions(), settings or TourSettings()
    cameras = cameras_for_video(Path(camera_path), settings, Path(scene))
    stored = read_with(scene, options)
    job = {
        "format": FORMAT,
        "camera_path_digest": fingerprint(cameras.world_to_camera, cameras.K, str(cameras.fps)),
        "settings": fields.job_settings(settings, options, stored),
        "scene_digest": scene_fingerprint(stored),
    }
    earlier = earlier_record(out / "tour.json", job, _results_in(out), overwrite=overwrite)
    if earlier is not None and (out / VIDEO).exists():
        return
    warn_if_cameras_miss(Path(camera_path), cameras, stored.gaussians)
    up = find_sky_up(settings.background, stored, options)
    metres_per_unit = options.scale or stored.metres_per_unit or 1.0
    renderer = under_sky(_renderer_for(stored, settings)(metres_per_unit), up)
    record = job | fields.scene_fields(out, stored, options) | sky_field(up)
    _start(out, record, afresh=earlier is None)
    film(out, stored, renderer, cameras, settings.overlay, progress("video", len(cameras)))


def _suggest_labels(stored: StoredScene, settings: TourSettings) -> None:
    if settings.overlay != "none" and not any(node.level == "object" for node in stored.nodes):
        logger.info(
            "The scene has no objects, so its tour has no ids. To get them, run "
            "scenebench label %s --out labelled, and tour that folder.",
            shlex.quote(str(stored.path)),
        )


def _resolved(settings: TourSettings) -> TourSettings:
    return replace(
        settings,
        size=even_size(settings.size or DEFAULT_SIZE),
        fov=settings.fov or DEFAULT_FOV_DEG,
        fps=settings.fps or DEFAULT_FPS,
    )


def _renderer_for(stored: StoredScene, settings: TourSettings) -> Callable[[float], Renderer]:
    """Opens the renderer on first use, given the scene's metres per unit."""

    @functools.cache
    def renderer(metres_per_unit: float) -> Renderer:
        return open_renderer(
            stored.gaussians,
            backend=settings.backend,
            quality=settings.quality,
            instances=stored.instances,
            near=NEAR / metres_per_unit,
        )

    return renderer


def _film(
    folder: Path,
    stored: StoredScene,
    renderer: Renderer,
    settings: TourSettings,
    progress: Progress,
) -> None:
    cameras = read_cameras(folder / "cameras.json")
    advance = progress(folder.name, len(cameras))
    if folder.name == NATIVE:
        assert settings.size
        size, frames = settings.size, settings.frames
        film_capture(folder, stored, renderer, size, frames, settings.overlay, advance)
    else:
        film(folder, stored, renderer, cameras, settings.overlay, advance)


def _results_in(out: Path) -> list[Path]:
    folders = [out / name for name in (*_HEIGHTS, NATIVE)]
    files = [folder / name for folder in (out, *folders) for name in _VIDEO_FILES]
    files += [out / "map.png", *out.glob("floor_plan*.png")]
    files += [folder / "cameras.json" for folder in folders]
    return [file for file in files if file.exists()]


def _is_planned(out: Path, earlier: Manifest, settings: TourSettings) -> bool:
    files = [out / "map.png", *(out / name / "cameras.json" for name in earlier["trajectories"])]
    return set(settings.heights) <= set(earlier["heights"]) and all(map(Path.exists, files))


def _start(out: Path, manifest: Manifest, *, afresh: bool) -> None:
    """The record goes first: whatever is in the folder after it belongs to its job."""
    for stale in _results_in(out) if afresh else ():
        stale.unlink()
    write_json(out / "tour.json", manifest)
