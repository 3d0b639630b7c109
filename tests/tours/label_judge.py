"""Judges drawn labels by Embree's ray cast of a mesh, which shares nothing with the renderer."""

import itertools
from collections import Counter, defaultdict

import cv2
import numpy as np
from embreex import mesh_construction, rtcore_scene

from scenebench.tours.overlays.anchors import drawing_scale
from scenebench.tours.overlays.labels import label_views
from scenebench.tours.overlays.tags import Tags
from scenebench.tours.render_video import render_views

WELL_SEEN_PIXELS = 200
SMALL_PIXELS = 1000
BLINK_FRAMES = 3
JUMP_PX = 12
PILE_TAGS, PILE_PX = 4, 50


class RayCaster:
    def __init__(self, mesh, cameras):
        self._cameras, self._owners = cameras, np.append(mesh.instances, -1)
        self._scene = rtcore_scene.EmbreeScene()
        triangles = mesh.vertices[mesh.faces].astype(np.float32)
        mesh_construction.TriangleMesh(self._scene, triangles)

    def cast(self, frame, uv):
        """The node that each pixel position shows, and the point that is hit."""
        camera_to_world = np.linalg.inv(self._cameras.world_to_camera[frame])
        rays = np.c_[uv, np.ones(len(uv))] @ np.linalg.inv(self._cameras.K[frame]).T
        rays = rays @ camera_to_world[:3, :3].T
        origins = np.tile(camera_to_world[:3, 3], (len(uv), 1))
        hits = self._scene.run(origins.astype(np.float32), rays.astype(np.float32), output=1)
        return self._owners[hits["primID"]], origins + rays * hits["tfar"][:, None]

    def image(self, frame, step=1):
        width, height = self._cameras.width, self._cameras.height
        rows, columns = np.mgrid[0:height:step, 0:width:step] + step / 2
        return self.cast(frame, np.c_[columns.ravel(), rows.ravel()])[0].reshape(rows.shape)

    def project(self, frame, point):
        x, y, z = self._cameras.K[frame] @ self._cameras.world_to_camera[frame, :3] @ [*point, 1]
        return np.array([x / z, y / z])


def labelled_views(scene, renderer, cameras):
    size = (cameras.width, cameras.height)
    views = render_views(scene, renderer, cameras)
    return label_views(views, Tags(scene.nodes, *size), drawing_scale(*size))


def rect_of(label):
    return label.left, label.top, label.left + label.tag.width, label.top + label.tag.height


def count_overlaps(labels):
    return sum(
        a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
        for a, b in itertools.combinations(map(rect_of, labels), 2)
    )


def count_blinks(frames, last_frame):
    """Appearances and gaps of at most BLINK_FRAMES among the frames that show one label."""
    shown = np.isin(np.arange(last_frame + 1), frames)
    return int((np.diff(np.flatnonzero(np.diff(shown))) <= BLINK_FRAMES).sum())


def judge_labels(labelled, caster):
    """Counts over a video, and how much each tag shakes from one frame to the next.

    A tag's slip is its motion less that of the surface under its anchor; shake is a change of slip.
    """
    counts, shakes, frames_of, before = Counter(), [], defaultdict(list), {}
    for frame, (view, labels) in enumerate(labelled):
        anchors = np.array([label.tip for label in labels]).reshape(-1, 2)
        owners, points = caster.cast(frame, anchors)
        pixels = dict(zip(view.regions.nodes, view.regions.pixels, strict=True))
        well_seen = {node for node, count in pixels.items() if count >= WELL_SEEN_PIXELS}
        counts["well seen"] += len(well_seen)
        counts["well seen and labelled"] += len(well_seen & {label.node for label in labels})
        is_own = caster.cast(frame, view.regions.cores)[0] == view.regions.nodes
        counts["u, v on own"] += int(is_own[view.regions.pixels >= WELL_SEEN_PIXELS].sum())
        counts["overlaps"] += count_overlaps(labels)
        now, truth = {}, None
        for label, owner, point in zip(labels, owners, points, strict=True):
            counts["drawn"] += 1
            counts["on own object"] += int(owner == label.node)
            if owner != label.node:
                truth = caster.image(frame) if truth is None else truth
                counts["hidden"] += label.node not in truth
            left, top, right, bottom = rect_of(label)
            if pixels[label.node] < SMALL_PIXELS:
                counts["small"] += 1
                covered = (view.ids[top:bottom, left:right] == label.node).sum()
                counts["small, share covered"] += covered / pixels[label.node]
            frames_of[label.node].append(frame)
            corner, slip = np.array([left, top]), None
            if label.node in before:
                old_corner, old_anchor, old_point, old_slip = before[label.node]
                slip = corner - old_corner - (caster.project(frame, old_point) - old_anchor)
                if old_slip is not None:
                    shakes.append(np.linalg.norm(slip - old_slip))
            if owner == label.node:
                now[label.node] = (corner, label.tip, point, slip)
        before = now
    counts["blinks"] = sum(count_blinks(frames, frame) for frames in frames_of.values())
    counts["appearances"] = sum(1 + (np.diff(frames) > 1).sum() for frames in frames_of.values())
    return counts, np.array(shakes)


def piled(labels):
    """The tags that have PILE_TAGS others within PILE_PX."""
    centres = np.reshape([rect_of(label) for label in labels], (-1, 2, 2)).mean(axis=1)
    others = (np.linalg.norm(centres[:, None] - centres, axis=2) < PILE_PX).sum(axis=1) - 1
    return [label for label, count in zip(labels, others, strict=True) if count >= PILE_TAGS]


def covered_share(view, labels, node, face):
    """How much of the visible part of a node's face lies under any tag or tail."""
    axes = np.array([np.cross(face.up, face.normal), face.up]) * face.size[:, None] / 2
    corners = view.project(face.center + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ axes)
    within = cv2.fillConvexPoly(np.zeros(view.ids.shape, np.uint8), corners.astype(np.int32), 1)
    drawn = np.zeros_like(view.rgb)
    for label in labels:
        label.tag.point_at(drawn, label.left, label.top, label.tip)
        label.tag.stamp(drawn, label.left, label.top)
    return drawn[(within > 0) & (view.ids == node)].any(axis=1).mean()
