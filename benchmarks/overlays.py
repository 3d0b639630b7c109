"""Whether drawn ids tell the truth and hold still, and what they cost.

From the repository's root: python -m benchmarks.overlays [--parts truth clutter ...]
"""

import os
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import tyro
from scipy.spatial import KDTree

from benchmarks.tour_cameras import planned
from scenebench.core.geometry import Box
from scenebench.core.scene import Node
from scenebench.io.scenes import placed
from scenebench.io.settings import SceneOptions
from scenebench.qa_gen.evidence import face_of
from scenebench.qa_gen.visibility import Visibility
from scenebench.renderers.backends import open_renderer
from scenebench.synth.apartment import generate_apartment
from scenebench.tours.overlays.styles import draw_overlay
from scenebench.tours.render_video import render_video, render_views
from scenebench.tours.settings import TourSettings
from scenebench.tours.visibility import find_regions, read_visibility, visibility_writer
from tests.tours.label_judge import (
    JUMP_PX,
    RayCaster,
    covered_share,
    judge_labels,
    labelled_views,
    piled,
)

Part = Literal["truth", "clutter", "steadiness", "cost", "crowd"]
STYLES = ("ids", "boxes", "masks", "centers")
TIMED_FRAMES = 120
ROUNDS = 3


def renderer_of(scene):
    return open_renderer(scene.gaussians, backend="cpu", quality="fast", instances=scene.instances)


def judge_centers(scene, cameras, caster):
    """The paper's overlay, on every tenth frame."""
    counts = Counter()
    objects = [index for index, node in enumerate(scene.nodes) if node.level == "object"]
    for frame in range(0, len(cameras), 10):
        truth = caster.image(frame)
        seen = set(np.unique(truth))
        for node in objects:
            center = scene.nodes[node].box.center
            u, v = caster.project(frame, center)
            is_in_front = (cameras.world_to_camera[frame] @ [*center, 1])[2] > 0
            if is_in_front and 0 <= u < cameras.width and 0 <= v < cameras.height:
                counts["drawn"] += 1
                counts["on own object"] += int(truth[int(v), int(u)] == node)
                counts["hidden"] += node not in seen
    return counts


def print_truth(title, counts):
    on_own = counts["on own object"] / counts["drawn"]
    print(f"{title}: {counts['drawn']:,} drawn, {on_own:.2%} on their own object, ", end="")
    print(f"{counts['hidden']:,} of hidden objects")


def judge_tours(seeds, settings):
    counts, centers, shakes = Counter(), Counter(), []
    for seed in seeds:
        apartment = generate_apartment(seed)
        scene, mesh, renderer = apartment.scene, apartment.mesh(), renderer_of(apartment.scene)
        for cameras in planned(scene, settings):
            caster = RayCaster(mesh, cameras)
            found, shake = judge_labels(labelled_views(scene, renderer, cameras), caster)
            counts.update(found)
            shakes.append(shake)
            if settings.frames:
                centers.update(judge_centers(scene, cameras, caster))
    print_truth("ids", counts)
    print(f"  u, v on their own object: {counts['u, v on own'] / counts['well seen']:.2%}")
    print(f"  overlapping pairs: {counts['overlaps']}")
    print(f"  well seen and labelled: {counts['well seen and labelled'] / counts['well seen']:.1%}")
    print(f"  of a small object covered: {counts['small, share covered'] / counts['small']:.1%}")
    if settings.frames:
        print_truth("centers", centers)
    else:
        shake = np.concatenate(shakes)
        print(f"  blinks: {counts['blinks']} in {counts['appearances']:,} appearances")
        print(f"  shake: median {np.median(shake):.1f} px, 99% {np.percentile(shake, 99):.1f} px")
        print(f"  shake over {JUMP_PX} px: {(shake > JUMP_PX).mean():.2%}")


def legible_faces(scene, renderer, cameras):
    """By frame, the nodes whose text or picture a question may ask about, and which of the two."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "visibility.parquet")
        with visibility_writer(path, scene.nodes) as table:
            for view in render_views(scene, renderer, cameras):
                table.write(view.regions)
        visibility = Visibility(placed(scene, SceneOptions()), cameras, read_visibility(path))
    legible = [[] for _ in range(len(cameras))]
    for index, node in enumerate(scene.nodes):
        for kind in node.attributes.keys() & {"text", "depicts"}:
            for frame in visibility.frames(node.id, kind):
                legible[frame].append((index, kind))
    return legible


def count_clutter(scene, cameras):
    counts, renderer = Counter(), renderer_of(scene)
    outlines = [node.outline[:, :2].astype("f4") for node in scene.nodes if node.level == "room"]

    def room_at(point):
        return np.argmax([cv2.pointPolygonTest(o, point[:2].tolist(), True) for o in outlines])

    legible, labelled = legible_faces(scene, renderer, cameras), set()
    for frame, (view, labels) in enumerate(labelled_views(scene, renderer, cameras)):
        for node, kind in legible[frame]:
            share = covered_share(view, labels, node, face_of(scene.nodes[node]))
            counts[f"{kind}: legible"] += 1
            counts[f"{kind}: over 2% covered"] += int(share > 0.02)
            counts[f"{kind}: with its id"] += any(label.node == node for label in labels)
        rooms = [room_at(scene.nodes[label.node].box.center) for label in piled(labels)]
        counts["tags"] += len(labels)
        counts["tags in a pile"] += len(rooms)
        counts["tags in a pile, of another room"] += int(sum(rooms != room_at(cameras.eyes[frame])))
        labelled |= {label.node for label in labels}
    counts["objects ever labelled"] = len(labelled)
    return counts


def print_clutter(seeds):
    counts = Counter()
    for seed in seeds:
        scene = generate_apartment(seed).scene
        [cameras] = planned(scene, TourSettings(heights=("mid",), frames=300))
        counts.update(count_clutter(scene, cameras))
    for name, count in sorted(counts.items()):
        print(f"{name}: {count:,}")


def milliseconds(job):
    """The least CPU time a frame, with that of the encoders."""
    times = []
    for _ in range(ROUNDS):
        start = time.process_time() + sum(os.times()[2:4])
        job()
        times.append(time.process_time() + sum(os.times()[2:4]) - start)
    return 1000 * min(times) / TIMED_FRAMES


def print_cost(scene, cameras):
    renderer = renderer_of(scene)
    views = list(render_views(scene, renderer, cameras))
    is_object = np.array([node.level == "object" for node in scene.nodes])
    in_view = np.mean([len(view.regions.nodes) for view in views])
    print(f"{is_object.sum():,} objects, {in_view:.0f} in view; CPU ms a frame")
    took = milliseconds(
        lambda: [find_regions(view.ids, view.depth, is_object).pixels for view in views]
    )
    print(f"  visibility: {took:.2f}")
    for style in STYLES:

        def draw(style=style):
            for _ in draw_overlay(views, scene.nodes, style, cameras.width, cameras.height):
                pass

        print(f"  {style}: {milliseconds(draw):.2f}")
    with tempfile.TemporaryDirectory() as folder:
        bare, whole = (
            milliseconds(
                lambda s=s: render_video(Path(folder), s, renderer, cameras, "ids", lambda: None)
            )
            for s in (replace(scene, nodes=()), scene)
        )
    print(f"  video alone {bare:.1f}, all three files {whole:.1f}: {whole / bare - 1:+.0%}")


def shattered(scene, count):
    """The same Gaussians, shared out among `count` objects."""
    means = scene.gaussians.means
    centers = means[np.random.default_rng(0).choice(len(means), count, replace=False)]
    boxes = (Box(center.astype(float), np.full(3, 0.1)) for center in centers)
    nodes = tuple(Node(str(i), "object", "shard", box=box) for i, box in enumerate(boxes))
    return replace(scene, nodes=nodes, instances=KDTree(centers).query(means)[1].astype(np.int32))


def main(
    parts: tuple[Part, ...] = ("truth", "clutter", "steadiness", "cost", "crowd"),
    seeds: tuple[int, ...] = (10, 11, 12, 13),
) -> None:
    """Measure the overlays on generated apartments of four rooms, at 640x480.

    Args:
        parts: truth is three tours of 300 frames; clutter is the covered lettering and the piles
            of tags in the mid one; steadiness is the mid tour at a walking pace;
            cost times a stretch of that tour; crowd times it with 200 to 20,000 objects.
        seeds: The apartments to judge.
    """
    if "truth" in parts:
        judge_tours(seeds, TourSettings(frames=300))
    if "clutter" in parts:
        print_clutter(seeds)
    if "steadiness" in parts:
        judge_tours(seeds, TourSettings(heights=("mid",)))
    if {"cost", "crowd"} & set(parts):
        scene = generate_apartment().scene
        [tour] = planned(scene, TourSettings(heights=("mid",)))
        cameras = tour[:TIMED_FRAMES]
        if "cost" in parts:
            print_cost(scene, cameras)
        for count in (200, 2_000, 20_000) if "crowd" in parts else ():
            print_cost(shattered(scene, count), cameras)


if __name__ == "__main__":
    tyro.cli(main)
