"""The main job: a scene becomes a folder of tour videos."""

import functools
import logging
import shlex
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from scenebench.core.digests import fingerprint
from scenebench.core.errors import OutputExistsError, SceneBenchError
from scenebench.core.files import relative_path, write_json
from scenebench.core.memory import release_freed_memory
from scenebench.core.outputs import differences, earlier_record, free_name, locks_out
from scenebench.core.results import Progress, silent
from scenebench.core.scene import Scene, StoredScene, scene_fingerprint
from scenebench.io.cameras import read_cameras
from scenebench.io.maps import read_map_to_plan_on
from scenebench.io.provenance import tour_manifest
from scenebench.io.scenes import placed, read_with
from scenebench.io.settings import SceneOptions
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.interface import Renderer
from scenebench.renderers.options import NEAR
from scenebench.tours.camera_path import cameras_for_video, even_size, warn_if_cameras_miss
from scenebench.tours.folder import (
    FORMAT,
    NATIVE,
    Manifest,
    Tour,
    find_sky_up,
    job_settings,
    open_tour,
    scene_fields,
    sky_up,
    under_sky,
    with_objects_seen,
)
from scenebench.tours.render_video import (
    OVERLAY_VIDEO,
    VIDEO,
    VISIBILITY,
    copy_capture,
    render_video,
)
from scenebench.tours.settings import DEFAULT_FOV_DEG, DEFAULT_FPS, DEFAULT_SIZE, TourSettings
from scenebench.trajectories.settings import HeightName

logger = logging.getLogger(__name__)

_HEIGHTS: tuple[HeightName, ...] = ("mid", "floor", "flying")  # the most useful video first
_VIDEO_FILES = (VIDEO, OVERLAY_VIDEO, VISIBILITY)


@locks_out()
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
) -> Tour:
    """Plan a scene's tours, render their videos into `out`, and return the tour.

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
        "settings": job_settings(settings, options, stored),
        "scene_digest": scene_fingerprint(stored),
        "camera_path_digest": None,
        "occupancy_map_digest": floor_map
        and fingerprint(floor_map.free, floor_map.cell_to_map.apply([(0, 0, 0), (1, 0, 0)])),
    }
    asked = (*settings.heights, NATIVE)
    earlier = earlier_record(out / "tour.json", job, _results_in(out, asked), overwrite=overwrite)
    if earlier:
        _check_settings(out, earlier, asked)
    renderer = _renderer_for(stored, settings)

    if earlier is not None and _is_planned(out, earlier, settings):
        manifest = earlier
    else:
        from scenebench.tours.write_plan import write_plan

        planned = earlier["trajectories"] if earlier else _heights_to_keep(out, job, asked)
        wanted = {*settings.heights, *planned}
        heights = tuple(name for name in _HEIGHTS if name in wanted)
        with _one_blas_thread():
            if earlier:
                world = Scene(stored, open_tour(out).placement(stored))
            else:
                world = placed(stored, options)
        if settings.backend == "cuda" and not plan_only:
            renderer(world.placement.metres_per_unit)  # if it fails, it should do so now
        record = job | scene_fields(out, stored, options) | {"heights": heights}
        record["occupancy"] = None if occupancy is None else relative_path(Path(occupancy), out)
        if earlier is None:
            record["sky_up"] = sky_up(settings.background, world.placement)
        else:  # a height that is added must match the videos already there
            record["sky_up"] = earlier.get("sky_up")
        start = functools.partial(_start, out, replaced=None if earlier else asked)
        to_plan = replace(settings, heights=heights)
        with _one_blas_thread():
            manifest = write_plan(out, record, world, to_plan, floor_map, start, planned)
        release_freed_memory()

    for name in () if plan_only else (NATIVE, *_HEIGHTS):
        is_wanted = name in manifest["trajectories"] and name in asked
        if is_wanted and not (out / name / VIDEO).exists():
            opened = under_sky(renderer(manifest["metres_per_unit"]), manifest.get("sky_up"))
            _render_height(out / name, stored, opened, settings, progress)
    manifest = with_objects_seen(manifest, out, stored)
    write_json(out / "tour.json", manifest)
    if manifest["kind"] != "orbit":  # label needs somewhere to stand
        _suggest_labels(stored, settings)
    return open_tour(out)


@locks_out()
def render_camera_path(
    scene: Path | str,
    camera_path: Path | str,
    out: Path | str,
    settings: TourSettings | None = None,
    *,
    options: SceneOptions | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """Render a camera file, in the splat file's coordinates, and return the video's path."""
    out, options, settings = Path(out), options or SceneOptions(), settings or TourSettings()
    cameras = cameras_for_video(Path(camera_path), settings, Path(scene))
    stored = read_with(scene, options)
    job = {
        "format": FORMAT,
        "camera_path_digest": fingerprint(cameras.world_to_camera, cameras.K, str(cameras.fps)),
        "settings": job_settings(settings, options, stored),
        "scene_digest": scene_fingerprint(stored),
    }
    earlier = earlier_record(out / "tour.json", job, _results_in(out, None), overwrite=overwrite)
    if earlier is not None and (out / VIDEO).exists():
        return out / VIDEO
    warn_if_cameras_miss(Path(camera_path), cameras, stored.gaussians)
    up = find_sky_up(settings.background, stored, options)
    metres_per_unit = options.scale or stored.metres_per_unit or 1.0
    renderer = under_sky(_renderer_for(stored, settings)(metres_per_unit), up)
    record = job | scene_fields(out, stored, options) | {"sky_up": up}
    _start(out, record, replaced=None if earlier else ())
    render_video(out, stored, renderer, cameras, settings.overlay, progress("video", len(cameras)))
    return out / VIDEO


def _one_blas_thread() -> AbstractContextManager[object]:
    """Planning's products are small, and BLAS's idle threads would spin on the cores it needs."""
    return threadpool_limits(1, "blas")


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
    """Return a function that opens the renderer once, given the scene's metres per unit."""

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


def _render_height(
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
        copy_capture(folder, stored, renderer, size, frames, settings.overlay, advance)
    else:
        render_video(folder, stored, renderer, cameras, settings.overlay, advance)


def _results_in(out: Path, heights: Iterable[str] | None) -> list[Path]:
    """Return the existing files of a tour at these heights, or with None of a camera path."""
    if heights is None:
        return list(filter(Path.exists, (out / name for name in _VIDEO_FILES)))
    files = [out / height / name for height in heights for name in (*_VIDEO_FILES, "cameras.json")]
    return list(filter(Path.exists, [*files, out / "map.png", *out.glob("floor_plan*.png")]))


def _check_settings(out: Path, earlier: Manifest, heights: Iterable[str]) -> None:
    """Raise if one of these heights was kept from a tour with other settings."""
    for name in heights:
        own = earlier["trajectories"].get(name, {}).get("settings", earlier["settings"])
        if found := differences(own, earlier["settings"]):
            raise OutputExistsError(out / name, f"holds a video with {found[0]}")


def _replaced(out: Path) -> Manifest:
    """Return the tour.json that a new job is replacing, or {} if none can be read."""
    with suppress(SceneBenchError):
        return tour_manifest(out)
    return {}


def _heights_to_keep(out: Path, job: Manifest, wanted: Collection[str]) -> Manifest:
    """Return the replaced tour's other videos, if they show the same scene placed alike."""
    before = _replaced(out)
    placing = {name: job["settings"][name] for name in ("up", "scale", "scene_up", "scene_scale")}
    if differences(before, {"scene_digest": job["scene_digest"], "settings": placing}):
        return {}
    return {
        name: {"settings": before["settings"]} | fields
        for name, fields in before.get("trajectories", {}).items()
        if name in _HEIGHTS and name not in wanted and (out / name / VIDEO).exists()
    }


def _is_planned(out: Path, earlier: Manifest, settings: TourSettings) -> bool:
    files = [out / "map.png", *(out / name / "cameras.json" for name in earlier["trajectories"])]
    return set(settings.heights) <= set(earlier["heights"]) and all(map(Path.exists, files))


def _start(out: Path, manifest: Manifest, *, replaced: Collection[str] | None) -> None:
    """Write tour.json, so that all later files belong to its job.

    A new job gives the heights that it `replaced`. The earlier tour's files are then removed,
    except for its videos at other heights: those that `manifest` does not list are set aside.
    """
    if replaced is not None and (out / "tour.json").exists():
        before, kept = _replaced(out), manifest.get("trajectories", {})
        others = {*before.get("trajectories", ())}.intersection(_HEIGHTS).difference(replaced, kept)
        for name in sorted(name for name in others if (out / name / VIDEO).exists()):
            aside = (out / name).rename(free_name(out / name))
            logger.warning("The earlier %s video no longer fits, and is kept in %s.", name, aside)
        was_path = before.get("camera_path_digest")
        for stale in _results_in(out, None if was_path else (*replaced, *others, NATIVE)):
            stale.unlink()
        for stale in _results_in(out, None if manifest["camera_path_digest"] else replaced):
            stale.unlink()
    write_json(out / "tour.json", manifest)
