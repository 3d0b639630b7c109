"""A room in a -Y-up file, with a red crate, a blue vase behind it and a ball shut in a safe."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from scenebench.core.gaussians import SH_C0
from scenebench.core.geometry import Box, Similarity
from scenebench.core.scene import Node, StoredScene
from scenebench.io.scene_json import write_scene
from tests.spatial.simple_splats import bare_room, block, joined, moved

THINGS = {
    "crate": ((1.5, 1.5, 0), (2.3, 2.3, 1.0), (0.8, 0.1, 0.1), "inner"),
    "vase": ((2.4, 1.8, 0), (2.6, 2.0, 0.3), (0.1, 0.2, 0.8), "outer"),
    "safe": ((0.2, 0.2, 0), (0.9, 0.9, 0.7), (0.1, 0.1, 0.1), "area"),
    "ball": ((0.5, 0.5, 0.1), (0.6, 0.6, 0.2), (0.1, 0.8, 0.1), "lost"),
}
OWN = {"safe": {"description": "A steel safe.", "attributes": {"material": "metal"}}}
PARENTS = (
    Node("room", "room", "cellar"),
    Node("area", "area", "area", "room"),
    Node("outer", "group", "vase group", "area", extra={"derived": True}),
    Node("inner", "group", "crate group", "outer", extra={"derived": True}),
    Node("lost", "group", "ball group", "area"),
)


@pytest.fixture(scope="session")
def cellar(tmp_path_factory):
    parts, nodes = [bare_room((4.0, 3.5, 2.6))], []
    for name, (low, high, rgb, parent) in THINGS.items():
        part = block(low, high, 0.03)
        parts.append(replace(part, sh=part.sh * 0 + np.float32((np.array(rgb) - 0.5) / SH_C0)))
        box = Box(np.add(low, high) / 2, np.subtract(high, low))
        nodes.append(Node(name, "object", name, parent, box=box, **OWN.get(name, {})))
    turn = Rotation.from_euler("x", 90, degrees=True)
    folder = tmp_path_factory.mktemp("cellar")
    scene = StoredScene(
        *("cellar", folder, "scenebench", moved(joined(*parts), turn, 2.0)),
        up=(0.0, -1.0, 0.0),
        metres_per_unit=0.5,
        scale_source="dataset",
        nodes=(*(n.transformed(Similarity(turn.as_matrix(), scale=2.0)) for n in nodes), *PARENTS),
        instances=np.repeat(np.arange(-1, len(nodes)), list(map(len, parts))).astype(np.int32),
    )
    write_scene(folder, scene)
    return folder
