from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from scenebench.core.cameras import Cameras
from scenebench.core.geometry import Box, Similarity, look_along
from scenebench.core.scene import Node
from scenebench.qa_gen.audit.video import AuditVideo
from scenebench.qa_gen.visibility import Visibility

FACE = {
    "center": [0, 0, 0],
    "normal": [0, -1, 0],
    "up": [0, 0, 1],
    "size": [1, 0.5],
    "letter_height": 0.1,
}
SIGN = Node(
    "s", "object", "sign", box=Box(np.zeros(3), np.array([1, 0.02, 0.5])), extra={"face": FACE}
)


# The focal length is 320 pixels, so from 2 m the sign is 160 by 80 and its letters 16 high.
@pytest.mark.parametrize(
    ("eye", "width", "height", "pixels", "seen", "legible"),
    [
        ((0, -2, 0), 160, 80, 12800, True, True),
        ((0, 2, 0), 160, 80, 12800, True, False),  # from behind
        ((0, -6, 0), 53, 27, 1420, True, False),  # too far
        ((1.9, -0.6, 0), 50, 100, 4000, True, False),  # too oblique
        ((0, -2, 0), 80, 80, 6400, True, False),  # half covered
        ((0, -20, 0), 16, 8, 128, False, False),
    ],
)
def test_what_a_frame_shows(eye, width, height, pixels, seen, legible):
    cameras = Cameras.from_fov(look_along(eye, np.negative(eye)), 640, 480, 90)
    row = {
        "frame": 0,
        "id": "s",
        "pixels": pixels,
        "u": width / 2,
        "v": height / 2,
        "left": 0,
        "top": 0,
        "right": width,
        "bottom": height,
    }
    table = pa.Table.from_pylist([row])
    visibility = Visibility(SimpleNamespace(stored=SimpleNamespace(nodes=[SIGN])), cameras, table)
    assert (bool(visibility.frames("s", "seen")), bool(visibility.frames("s", "text"))) == (
        seen,
        legible,
    )
    scene = SimpleNamespace(stored=SimpleNamespace(nodes=[SIGN]), file_to_world=Similarity())
    tour = SimpleNamespace(folder=Path(), cameras=lambda _: cameras, visibility=lambda *_: table)
    footage = AuditVideo(tour, "mid", SimpleNamespace(scene=scene))
    assert (bool(footage.frames("s")), bool(footage.frames("s", "text"))) == (seen, legible)
