"""Pictures, depth maps and id images of a splat from given cameras."""

from pathlib import Path

import numpy as np
from PIL import Image

from scenebench.core.digests import fingerprint
from scenebench.core.files import atomic_path, write_json
from scenebench.core.geometry import Int32
from scenebench.core.outputs import earlier_record, locks_out
from scenebench.core.results import Progress, silent
from scenebench.core.scene import NO_INSTANCE, Scene, scene_fingerprint
from scenebench.io.cameras import read_cameras
from scenebench.io.scenes import placed, read_with
from scenebench.io.settings import SceneOptions
from scenebench.renderers.backends import open_renderer
from scenebench.renderers.options import Backend, Background
from scenebench.tours.camera_path import warn_if_cameras_miss
from scenebench.tours.folder import find_sky_up, under_sky
from scenebench.tours.settings import DEFAULT_SIZE

STRUCTURE = -2
"""In an id image: a wall, a floor or a ceiling that belongs to no node."""

UNLABELLED = -3
"""In an id image: any other thing that belongs to no node."""


@locks_out()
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
) -> list[Path]:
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
        "sky_up": up,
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
    return [out / f"{index:05}.png" for index in range(len(views))]


def gaussian_ids(scene: Scene) -> Int32:
    """Return each Gaussian's index into the scene's nodes, or else STRUCTURE or UNLABELLED, [N].

    Given to `open_renderer` as `instances`, they leave -1 to the pixels that are empty or mixed.
    """
    from scenebench.spatial.structure import find_structure

    is_structure = find_structure(scene)
    ids = np.where(is_structure, STRUCTURE, UNLABELLED).astype(np.int32)
    instances = scene.stored.instances
    return ids if instances is None else np.where(instances == NO_INSTANCE, ids, instances)
