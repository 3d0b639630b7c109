"""Two rooms of coloured crates with plain labels: enough for real questions, and quick to tour."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from scenebench.core.geometry import Box
from scenebench.core.scene import Node, StoredScene
from scenebench.io.scene_json import write_scene
from scenebench.qa_gen.settings import QuestionSettings
from scenebench.tours.render_trajectories import render_trajectories
from scenebench.tours.settings import TourSettings
from tests.homes import Home, joined

ROOMS = {"kitchen": (0, 0, 5, 4), "bedroom": (5, 0, 9, 4)}
THINGS = [  # label, colour, x and y
    *[("chair", "red", 0.4, 0.4), ("chair", "blue", 2.3, 0.4), ("chair", "green", 8.6, 0.4)],
    *[("vase", "yellow", 4.5, 0.4), ("vase", "blue", 5.5, 3.6), ("basket", "brown", 0.4, 2.1)],
    *[("suitcase", "black", 0.4, 3.6), ("suitcase", "red", 7.1, 0.4), ("stool", "pink", 3.3, 3.6)],
    *[("box", "green", 1.8, 3.6), ("box", "white", 8.6, 3.6), ("speaker", "black", 4.5, 3.6)],
    *[("bin", "grey", 5.5, 0.4), ("backpack", "purple", 8.6, 2.0), ("guitar", "brown", 7.0, 3.6)],
    *[("piano", "black", 3.2, 0.4), ("piano", "black", 3.6, 0.4)],  # one thing, found twice
]
SETTINGS = QuestionSettings(
    types=("existence", "object_count", "which_room", "absolute_distance", "relative_direction"),
    amount=0.4,
)


def tour_furnished(folder, name):
    home = Home().shell(9, 4)
    home.wall((5, 0), (5, 4), (1.4, 2.6))
    parts, nodes = [home.gaussians(0.1)], []
    for number, (label, colour, x, y) in enumerate(THINGS):
        box, crate = Box(np.array([x, y, 0.4]), np.array([0.4, 0.4, 0.8])), Home()
        crate.add(box.center - box.size / 2, box.center + box.size / 2)
        parts.append(crate.gaussians(0.05))
        room = "kitchen" if x < 5 else "bedroom"
        nodes.append(Node(f"n{number}", "object", label, room, None, {"color": colour}, box))
    instances = np.repeat(np.arange(-1, len(nodes), dtype=np.int32), list(map(len, parts)))
    for room, (x0, y0, x1, y1) in ROOMS.items():
        outline = np.array([(x0, y0, 0), (x1, y0, 0), (x1, y1, 0), (x0, y1, 0)], float)
        nodes.append(Node(room, "room", room, outline=outline))
    scene = StoredScene(
        name, Path(), "ply", joined(*parts), nodes=tuple(nodes), instances=instances
    )
    known = {"up": (0, 0, 1), "metres_per_unit": 1.0, "scale_source": "user"}
    write_scene(folder / name / "scene", replace(scene, **known))
    settings = TourSettings(("mid",), (320, 240), frames=36, overlay="none", backend="cpu")
    render_trajectories(folder / name / "scene", folder / name / "tour", settings)
    return folder / name / "tour"
