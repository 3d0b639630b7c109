"""A detector made from a scene's true masks and then spoiled, and a score for what is found."""

from collections import Counter
from unittest.mock import patch

import cv2
import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from scenebench.annotate.label import label
from scenebench.annotate.settings import LabelSettings
from scenebench.annotate.viewpoints import NEAR_M
from scenebench.core.geometry import box_gaps
from scenebench.io.scenes import read_scene
from scenebench.io.splats.ply import write_ply
from scenebench.renderers.backends import open_renderer

MISSES, FALSE_BOXES = 0.2, 0.1
JITTER = 0.05  # the standard deviation of each edge, as a share of the box's side
LEAST_PIXELS = 30


class SpoiledDetector:
    """Its scores are random, for false boxes as for true ones, and its order is shuffled."""

    def __init__(self, scene, *, masks=False, seed=0):
        self._renderer = open_renderer(
            scene.gaussians, backend="cpu", instances=scene.instances, near=NEAR_M
        )
        self._labels = [node.label for node in scene.nodes]
        self._kinds = sorted({node.label for node in scene.nodes if node.level == "object"})
        self._masks, self._random = masks, np.random.default_rng(seed)

    def __call__(self, view, classes):
        (frame,) = self._renderer.render(view.camera, ids=True)
        random, size, found = self._random, np.array(frame.ids.shape[::-1]), []
        for index, window in enumerate(ndimage.find_objects(frame.ids + 1)):
            mask = None if window is None else frame.ids[window] == index
            if mask is None or mask.sum() < LEAST_PIXELS or random.random() < MISSES:
                continue
            rows, columns = window
            box = np.array([columns.start, rows.start, columns.stop, rows.stop], float)
            box += random.normal(0, JITTER, 4) * np.tile(mask.shape[::-1], 2)
            found.append(self._detection(self._labels[index], box, mask, size))
        for _ in range(random.binomial(len(found), FALSE_BOXES / (1 - FALSE_BOXES))):
            sides = np.exp(random.uniform(np.log(16), np.log(300), 2))
            corner = random.uniform(0, size - sides)
            box, label = np.r_[corner, corner + sides], str(random.choice(self._kinds))
            found.append(self._detection(label, box, np.ones((1, 1), bool), size))
        return [found[index] for index in random.permutation(len(found))]

    def _detection(self, label, box, mask, size):
        """The mask is stretched to the jittered box."""
        whole = None
        if self._masks:
            (x, y), (left, top) = (box[2:] - box[:2]) / mask.shape[::-1], box[:2]
            warp = np.array([[x, 0, left + x / 2 - 0.5], [0, y, top + y / 2 - 0.5]])
            whole = cv2.warpAffine(mask.astype(np.uint8), warp, size, flags=cv2.INTER_NEAREST) > 0
        return {"label": label, "score": self._random.uniform(0.5, 1), "box": box, "mask": whole}


def box_iou(first, second):
    """Exact, for boxes that stand upright along +Z."""
    if np.linalg.norm(first.center - second.center) > np.linalg.norm(first.size + second.size):
        return 0.0
    plans = [
        np.float32(1000 * (b.corners() - first.center)[[0, 2, 6, 4], :2]) for b in (first, second)
    ]
    area = cv2.intersectConvexConvex(*plans)[0] / 1e6
    tops, bottoms = (
        [b.center[2] + side * b.size[2] / 2 for b in (first, second)] for side in (1, -1)
    )
    shared = max(0, area) * max(0, min(tops) - max(bottoms))
    return shared / (first.volume + second.volume - shared)


def paired(truth, found):
    """One to one, among objects of the same label: (true node, found node, IoU)."""
    ious = np.array(
        [[box_iou(a.box, b.box) if a.label == b.label else 0 for b in found] for a in truth]
    )
    pairs = zip(*linear_sum_assignment(ious, maximize=True), strict=True)
    return [(truth[i], found[j], ious[i, j]) for i, j in pairs if ious[i, j] > 0]


def neighbouring_chairs(truth):
    """The chairs and stools that have another within half a metre."""
    seats = [node for node in truth if node.label.endswith(("chair", "stool"))]
    gaps = [box_gaps(seat.box, [other.box for other in seats]) for seat in seats]
    return [seat for seat, row in zip(seats, gaps, strict=True) if (row < 0.5).sum() > 1]


def label_stripped(scene, folder, *, masks=False, seed=0):
    """Label a scene's Gaussians alone, with up and scale unknown, and count what was recovered."""
    write_ply(folder / "bare.ply", scene.gaussians)
    with patch(f"{__name__}.detect", SpoiledDetector(scene, masks=masks, seed=seed), create=True):
        label(folder / "bare.ply", folder / "labelled", LabelSettings(f"{__name__}:detect"))
    nodes = read_scene(folder / "labelled").nodes
    truth, found = ([n for n in some if n.level == "object"] for some in (scene.nodes, nodes))
    pairs = paired(truth, found)
    hits = {true: one for true, one, iou in pairs if iou >= 0.25}
    colors = [(a.attributes.get("color"), b.attributes.get("color")) for a, b in hits.items()]
    rooms = [sum(node.level == "room" for node in some) for some in (scene.nodes, nodes)]
    chairs = neighbouring_chairs(truth)
    boxes = [one.box for one in found if one.label in {chair.label for chair in chairs}]
    held = [sum(box.distance_to(chair.box.center) == 0 for chair in chairs) for box in boxes]
    return Counter(
        true=len(truth),
        found=len(found),
        at_25=len(hits),
        at_50=sum(int(iou >= 0.5) for _, _, iou in pairs),
        chairs=len(chairs),
        chairs_found=sum(chair in hits for chair in chairs),
        chairs_merged=sum(int(count > 1) for count in held),
        right_rooms=int(rooms[0] == rooms[1]),
        coloured=sum(bool(true) for true, _ in colors),
        colors_given=sum(bool(true and given) for true, given in colors),
        colors_right=sum(bool(true) and true == given for true, given in colors),
    )


def f1(counts, hits):
    return 2 * counts[hits] / (counts["true"] + counts["found"])
