"""Pictures, depth maps and id images of a splat from given cameras."""

from pathlib import Path

import numpy as np
from PIL import Image

from scenebench.formats.cameras import read_cameras
from scenebench.formats.loading import placed
from scenebench.formats.scene_options import SceneOptions
from scenebench.formats.scenes import read_with
from scenebench.progress import Progress, silent
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.options import Backend, Background
from scenebench.resume import earlier_record
from scenebench.scene.fingerprint import fingerprint, scene_fingerprint
from scenebench.storage import atomic_path, write_json
from scenebench.tours.background import find_sky_up, sky_field, under_sky
from scenebench.tours.camera_path import warn_if_cameras_miss
from scenebench.tours.pixel_ids import gaussian_ids
from scenebench.tours.settings import DEFAULT_SIZE


def render(
    scene: Path | str,
    cameras: Path | str,
    out: Path | str,
    *,
    depth: bool = False,
    ids: bool = False,
    backend: Backend = "auto",
    background: Background = "black",
    options: SceneOptions | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> None:
    """Write `00000.png` and so on, with gsplat's exact maths, in the splat file's coordinates.

    With `depth`, `00000.depth.npy` holds expected camera z in file units, and 0 where nothing is.
    With `ids`, `00000.ids.npy` holds indices into the scene's nodes, or one of `pixel_ids`.
    The `sky` background is that of a tour.
    """
    out, options = Path(out), options or SceneOptions()
    views = read_cameras(Path(cameras), size=DEFAULT_SIZE, scene=Path(scene))
    stored = read_with(scene, options)
    up = find_sky_up(background, stored, options)
    job = {
        "format": "scenebench.render/1",
        "scene_digest": scene_fingerprint(stored),
        "set_of_cameras_digest": fingerprint(
            views.world_to_camera, views.K, str((views.width, views.height))
        ),
        "background": None if up is None else "sky",
        **sky_field(up),
    }
    wanted = {".png": True, ".depth.npy": depth, ".ids.npy": ids}
    results = [file for suffix in wanted for file in out.glob("[0-9]" * 5 + "*" + suffix)]
    is_new = earlier_record(out / "render.json", job, results, overwrite=overwrite) is None
    warn_if_cameras_miss(Path(cameras), views, stored.gaussians)
    instances = gaussian_ids(placed(stored, options)) if ids else None
    renderer = under_sky(open_renderer(stored.gaussians, backend=backend, instances=instances), up)
    if is_new:
        for stale in results:
            stale.unlink()
        write_json(out / "render.json", job)

    suffixes = [suffix for suffix in wanted if wanted[suffix]]
    todo = [
        index
        for index in range(len(views))
        if not all((out / f"{index:05}{suffix}").exists() for suffix in suffixes)
    ]
    advance = progress("pictures", len(todo))
    frames = renderer.render(views[np.array(todo, np.int64)], depth=depth, ids=ids)
    for index, frame in zip(todo, frames, strict=True):
        with atomic_path(out / f"{index:05}.png") as partial:
            Image.fromarray(frame.rgb).save(partial, compress_level=1)
        for name, image in (("depth", frame.depth), ("ids", frame.ids)):
            if image is not None:
                with atomic_path(out / f"{index:05}.{name}.npy") as partial:
                    np.save(partial, image)
        advance()
