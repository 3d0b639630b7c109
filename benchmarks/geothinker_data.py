"""The learning experiment's questions: lengths in two-frame clips of generated rooms.

Each room is enlarged or shrunk by a factor that its pictures cannot show, since the cameras are
scaled with it. Keys come from the objects' boxes and the cameras' places, not from depth.
"""

import os
from dataclasses import replace

import numpy as np

from scenebench.core.cameras import Cameras
from scenebench.core.files import write_json
from scenebench.core.geometry import look_along
from scenebench.core.questions import Question
from scenebench.core.scene import scene_fingerprint
from scenebench.io.cameras import write_cameras
from scenebench.io.scene_json import write_scene
from scenebench.io.scenes import read_scene
from scenebench.renderers.backends import open_renderer
from scenebench.synth.apartment import generate_apartment
from scenebench.tours.folder import FORMAT
from scenebench.tours.video import video_writer

SIDE = 64
LARGEST_FACTOR = 2.0
_TRIED_VIEWS = 400
_FRAMES = ("first", "second")


def factors(count, seed):
    """Evenly spread in their logarithm, in a random order."""
    exponents = 2 * (np.random.default_rng(seed).permutation(count) + 0.5) / count - 1
    return LARGEST_FACTOR**exponents


def film_room(folder, seed, factor, clips):
    """Write a room's scene and clips in `folder`, which is also its tour. Returns questions."""
    rng = np.random.default_rng(seed)
    scene = replace(generate_apartment(seed, rooms=1).scene, metres_per_unit=float(factor))
    write_scene(folder / "scene", scene)
    world = {"rotation": np.eye(3).tolist(), "translation": [0, 0, 0], "floor_slope": [0, 0]}
    manifest = {
        "format": FORMAT,
        "scene_from_here": "scene",
        "scene_digest": scene_fingerprint(read_scene(folder / "scene")),
        "settings": {},
        "metres_per_unit": scene.metres_per_unit,
        "world": world | {"has_floor": True},
        **dict.fromkeys(("up_source", "scale_source"), "dataset"),
    }
    write_json(folder / "tour.json", manifest)

    cameras, pictures, targets = _views(scene, rng, 2 * clips)
    questions = []
    for clip in range(clips):
        pair, video = rng.choice(len(cameras), 2, replace=False), folder / f"{clip}/video.mp4"
        write_cameras(video.with_name("cameras.json"), cameras[pair])
        with video_writer(video, SIDE, SIDE, fps=1) as writer:
            for view in pair:
                writer.write(pictures[view])
        asked = _lengths(cameras[pair].eyes, [targets[view] for view in pair], rng)
        for name, (text, length) in asked.items():
            if length >= 0.5:  # so that rounding to 0.1 m leaves a key worth comparing with
                key = round(float(factor * length), 1)
                question = Question(f"{scene.name}/{clip}/{name}", "number", text, key, unit="m")
                known = {"scene": scene.name, "tour": folder, "video": video, "type": name}
                questions.append(replace(question, **known, extra={"factor": float(factor)}))
    return questions


def _views(scene, rng, most):
    """Cameras that each have a piece of furniture in the middle, their pictures, and the pieces."""
    objects = [node for node in scene.nodes if node.level == "object"]
    large = [node for node in objects if node.box.size.max() >= 0.5]
    corners = next(node for node in scene.nodes if node.level == "room").outline[:, :2]
    low, high = [*corners.min(axis=0) + 0.3, 1.2], [*corners.max(axis=0) - 0.3, 1.7]
    eyes = rng.uniform(low, high, (_TRIED_VIEWS, 3))
    eyes = eyes[np.min([node.box.distance_to(eyes) for node in objects], axis=0) > 0.3]
    aims = [large[index] for index in rng.integers(len(large), size=len(eyes))]
    poses = look_along(eyes, [aim.box.center for aim in aims] - eyes)
    cameras = Cameras.from_fov(poses, SIDE, SIDE, 80)
    renderer = open_renderer(
        scene.gaussians, backend="cpu", quality="fast", instances=scene.instances, threads=1
    )
    kept = {}
    for view, frame in enumerate(renderer.render(cameras, ids=True)):
        if frame.ids[SIDE // 2, SIDE // 2] == scene.nodes.index(aims[view]):
            kept[view] = frame.rgb.copy()
        if len(kept) == most:
            break
    return cameras[np.array(list(kept))], list(kept.values()), [aims[view] for view in kept]


def _lengths(eyes, targets, rng):
    """Each type's question, and its answer in the room's own units."""
    names = [
        f"the {node.label} in the middle of the {frame} frame"
        for node, frame in zip(targets, _FRAMES, strict=True)
    ]
    centres = np.array([node.box.center for node in targets])
    seen, sized = rng.integers(2, size=2)
    return {
        "camera_to_object": (
            f"How far is the camera from the centre of {names[seen]}?",
            np.linalg.norm(centres[seen] - eyes[seen]),
        ),
        "object_size": (
            f"How long is the longest side of {names[sized]}?",
            targets[sized].box.size.max(),
        ),
        "object_to_object": (
            f"How far is {names[0]} from {names[1]}, centre to centre?",
            np.linalg.norm(centres[0] - centres[1]),
        ),
        "camera_travel": (
            "How far did the camera move between the frames?",
            np.linalg.norm(eyes[0] - eyes[1]),
        ),
    }


def with_shuffled_geometry(questions, folder, seed):
    """The same pictures, words and keys, each clip with the depth and poses of a random other."""
    tours = {question.video: question.tour for question in questions}
    videos = list(tours)
    order = np.random.default_rng(seed).permutation(len(videos))
    moved = {}
    for own, other in zip(order, np.roll(order, 1), strict=True):
        video = folder / f"{own}/video.mp4"
        if not video.parent.exists():
            video.parent.mkdir(parents=True)
            os.link(videos[own], video)
            os.link(videos[other].with_name("cameras.json"), video.with_name("cameras.json"))
        moved[videos[own]] = {"video": video, "tour": tours[videos[other]]}
    return [replace(question, **moved[question.video]) for question in questions]
