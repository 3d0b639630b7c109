"""A generated apartment, written in the layouts of the two datasets."""

import numpy as np

from tests.io.dataset_folders import Thing, write_interiorgs, write_scannetpp
from tests.io.encoders import Cloud


def objects_of(apartment):
    """By node index. ScanNet++ needs whole numbers for ids, so the index serves."""
    return {
        index: Thing(str(index), node.label, node.box.center, node.box.size, node.box.rotation)
        for index, node in enumerate(apartment.scene.nodes)
        if node.level == "object"
    }


def as_interiorgs(folder, apartment):
    scene = apartment.scene
    # Real writers sort rows in space, which keeps each chunk's bounds tight.
    g = scene.gaussians[np.lexsort(np.floor(scene.gaussians.means / 0.5).T)]
    cloud = Cloud(g.means, g.quats, np.log(g.scales), g.opacities.clip(1e-4, 1 - 1e-4), g.sh)
    rooms = [node.outline[:, :2] for node in scene.nodes if node.level == "room"]
    doorways = [Thing("", "", door.center, door.size, door.rotation) for door in apartment.doors]
    return write_interiorgs(folder, list(objects_of(apartment).values()), cloud, rooms, doorways)


def as_scannetpp(folder, apartment):
    things, mesh = objects_of(apartment), apartment.mesh()
    place = np.full(len(apartment.scene.nodes) + 1, -1)
    place[list(things)] = range(len(things))
    owners = np.full(len(mesh.vertices), -1)
    owners[mesh.faces] = place[mesh.instances][:, None]
    return write_scannetpp(
        folder, list(things.values()), (mesh.vertices, mesh.faces, mesh.colors, owners)
    )
