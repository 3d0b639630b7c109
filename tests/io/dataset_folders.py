"""Writers for InteriorGS and ScanNet++ folders, made from the datasets' documentation.

They use nothing from scenebench, and put in every quirk that is known of the real folders.
"""

import itertools
import json
from dataclasses import dataclass

import imageio_ffmpeg
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from tests.io.encoders import C0, Cloud, compressed_ply_bytes, ply_bytes

CELL = 0.05
CUBE_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


@dataclass
class Thing:
    id: str
    label: str
    center: np.ndarray
    size: np.ndarray
    axes: np.ndarray  # as columns

    def at(self, signs):
        return self.center + (np.array(signs) * self.size / 2) @ self.axes.T

    def holds(self, points, margin=0.0):
        return (abs((points - self.center) @ self.axes) <= self.size / 2 + margin).all(axis=-1)


def thing(id, label, center, size, yaw_deg=0):
    axes = Rotation.from_euler("z", yaw_deg, degrees=True).as_matrix()
    return Thing(id, label, np.array(center, float), np.array(size, float), axes)


# An L-shaped living room, and a bedroom behind a wall 0.2 m thick with a door in it.
ROOMS = [[(0, 1), (5, 1), (5, 7), (3, 7), (3, 5), (0, 5)], [(5.2, 1), (9, 1), (9, 5), (5.2, 5)]]
DOORWAY = thing("", "", (5.1, 2.5, 1), (0.4, 0.9, 2))
THINGS = [
    thing("7", "Multi person sofa", (1.2, 1.5, 0.4), (2, 0.9, 0.8)),
    thing("8", "teatable", (1.2, 2.5, 0.2), (1, 0.5, 0.4), 20),
    thing("12", "dining_table", (3.9, 5.5, 0.375), (0.9, 1.6, 0.75)),
    thing("13", "chair", (3.9, 4.4, 0.45), (0.45, 0.5, 0.9), 30),
    thing("14", "tray", (3.9, 5.5, 0.77), (0.5, 0.4, 0.04)),
    thing("15", "cup", (3.9, 5.5, 0.84), (0.08, 0.08, 0.1)),
    thing("70001", "bed", (7.8, 3.8, 0.3), (1.6, 2, 0.6)),
    thing("0", "bedside table", (6.7, 4.6, 0.25), (0.4, 0.4, 0.5)),
    thing("21", "window", (9.1, 2, 1.5), (0.2, 1, 1.2)),
]
SHELL = [
    thing("900", "floor", (4.5, 4, -0.001), (9, 6, 0.002)),
    thing("901", "wall", (-0.05, 3, 1.4), (0.1, 4, 2.8)),
]


def box_mesh(things):
    """Vertices, triangles, a colour for each vertex and the index of each vertex's thing."""
    vertices = np.concatenate([t.at(list(itertools.product((-1, 1), repeat=3))) for t in things])
    cube = np.array([t for a, b, c, d in CUBE_FACES for t in ((a, b, c), (a, c, d))])
    faces = np.concatenate([cube + 8 * index for index in range(len(things))])
    owners = np.arange(len(things)).repeat(8)
    colours = np.random.default_rng(0).integers(40, 250, (len(things), 3), "u1")[owners]
    return vertices, faces, colours, owners


def surface_cloud(things, each=1500):
    """Round Gaussians on the faces of the boxes, `each` for one thing after another."""
    rng = np.random.default_rng(0)
    signs = rng.uniform(-1, 1, (each, 3))
    signs[np.arange(each), rng.integers(3, size=each)] = rng.choice([-1, 1], each)
    means = np.concatenate([t.at(signs) for t in things])
    count = len(means)
    sh = (rng.uniform(0.2, 0.9, (len(things), 1, 3)).repeat(each, axis=0) - 0.5) / C0
    return Cloud(
        means,
        np.tile([1.0, 0, 0, 0], (count, 1)),
        np.full((count, 3), -4.0),
        np.full(count, 0.9),
        sh,
    )


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def edit_json(path, change):
    value = json.loads(path.read_text())
    change(value)
    write_json(path, value)


def is_inside(points, polygon):
    """By the winding number."""
    spokes = np.array(polygon) @ [1, 1j] - (points[..., :2] @ [1, 1j])[..., None]
    return abs(np.angle(np.roll(spokes, -1, axis=-1) * spokes.conj()).sum(axis=-1)) > np.pi


def write_interiorgs(folder, things=THINGS, cloud=None, rooms=ROOMS, doorways=(DOORWAY,)):
    labels = [{"ins_id": "900", "label": "floor"}, {"ins_id": "901", "label": "wall"}]
    for index, item in enumerate(things):
        # Any starting corner, and either winding.
        ring = np.roll([(-1, -1), (1, -1), (1, 1), (-1, 1)], index, axis=0)[
            :: 1 if index % 3 else -1
        ]
        corners = item.at([(*xy, z) for z in (-1, 1) for xy in ring]).round(5)
        box = [dict(zip("xyz", corner, strict=True)) for corner in corners.tolist()]
        labels.append({"ins_id": item.id, "label": item.label, "bounding_box": box})
    write_json(folder / "labels.json", labels)
    cloud = cloud or surface_cloud([*things, *SHELL])
    (folder / "3dgs_compressed.ply").write_bytes(compressed_ply_bytes(cloud))
    structure = {
        "rooms": [{"profile": np.array(room).tolist()} for room in rooms],
        "walls": [{"location": [[0, 1], [0, 5]], "thickness": 0.2, "height": 2.8}],
        "holes": [
            {"type": "OPENING", "thickness": 0.2, "profile": [[0, 0, 0], [1, 0, 0], [1, 0, 2]]}
        ],
        "ins": [{"label": "Chair", "position": [2, 2, 0.4], "size": [0.5, 0.5, 0.8]}],
    }
    write_json(folder / "structure.json", structure)
    write_occupancy(folder, things, rooms, doorways)
    return folder


def write_occupancy(folder, things, rooms, doorways):
    lower, upper = np.concatenate(rooms).min(axis=0) - 1.0, np.concatenate(rooms).max(axis=0) + 1.5
    width, height = np.rint((upper - lower) / CELL).astype(int)
    rows, columns = np.mgrid[:height, :width] + 0.5
    points = np.stack(
        [upper[0] - columns * CELL, lower[1] + rows * CELL, np.full(rows.shape, 0.3)], -1
    )

    def indoors(offset):
        return np.any([is_inside(points + np.array([*offset, 0]), room) for room in rooms], axis=0)

    image = np.full((height, width), 255, "u1")  # the outdoors too
    image[:3] = 127
    image[np.any([indoors(o) for o in itertools.product((-0.2, 0.2), repeat=2)], axis=0)] = 0
    image[indoors((0, 0))] = 255
    for doorway in doorways:
        image[doorway.holds(points, CELL)] = 255
    for item in things[:500]:
        image[item.holds(points)] = 0
    Image.fromarray(image).save(folder / "occupancy.png")
    bounds = {
        "lower": [*lower, 0.1],
        "upper": [*upper, 1.0],
        "min": [*lower, 0],
        "max": [*upper, 2.8],
    }
    write_json(folder / "occupancy.json", {"scale": CELL, **bounds})


def mesh_ply_bytes(vertices, faces=None, colours=None, **options):
    vertex = dict(zip("xyz", vertices.T.astype("f4"), strict=True))
    if colours is not None:
        vertex |= dict(zip(("red", "green", "blue"), colours.T, strict=True))
    face = {} if faces is None else {"face": {"vertex_indices": faces.astype("i4")}}
    return ply_bytes({"vertex": vertex} | face, **options)


def write_scannetpp(folder, things=(*THINGS, *SHELL), mesh=None):
    vertices, faces, colours, owners = mesh or box_mesh(things)
    segment_of = np.random.default_rng(0).permutation(len(vertices)) + 5
    groups = []
    for index, item in enumerate(things):
        # Any axis may be the vertical one, and the three may be left-handed.
        order = list(list(itertools.permutations(range(3)))[index % 6])
        obb = {
            "centroid": item.center.tolist(),
            "axesLengths": item.size[order].tolist(),
            "normalizedAxes": item.axes.T[order].round(6).ravel().tolist(),
        }
        segments = segment_of[owners == index].tolist()
        groups.append(
            {
                "id": index + 1,
                "objectId": int(item.id),
                "label": item.label,
                "segments": segments,
                "obb": obb,
            }
        )
    write_json(folder / "scans/segments_anno.json", {"segGroups": groups})
    write_json(folder / "scans/segments.json", {"segIndices": segment_of.tolist()})
    (folder / "scans/mesh_aligned_0.05.ply").write_bytes(mesh_ply_bytes(vertices, faces, colours))
    return folder


def write_iphone(folder, camera_to_mesh, K, images, colmap_step=10, video="rgb.mkv"):
    """The phone's poses for every frame, and COLMAP's, out of order, for some."""
    folder = folder / "iphone"
    height, width = images[0].shape[:2]
    phone = {
        f"frame_{index:06d}": {
            "timestamp": 5000 + index / 60,
            "pose": np.eye(4).tolist(),
            "aligned_pose": pose.tolist(),
            "intrinsic": K.tolist(),
        }
        for index, pose in reversed(list(enumerate(camera_to_mesh)))
    }
    write_json(folder / "pose_intrinsic_imu.json", phone)
    writer = imageio_ffmpeg.write_frames(
        folder / video, (width, height), fps=60, output_params=["-preset", "ultrafast"]
    )
    writer.send(None)
    for image in images:
        writer.send(np.ascontiguousarray(image))
    writer.close()
    lines = ["# Image list with two lines of data per image:"]
    for index in reversed(range(0, len(camera_to_mesh), colmap_step)):
        pose = np.linalg.inv(camera_to_mesh[index])
        numbers = [*np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), 1), *pose[:3, 3]]
        lines.append(f"{999 - index} {' '.join(map(str, numbers))} 3 frame_{index:06d}.jpg")
        lines.append("" if index % 20 else "12.5 40.5 -1 7.5 3.5 18")
    (folder / "colmap").mkdir()
    (folder / "colmap/images.txt").write_text("\n".join(lines) + "\n")
    parameters = f"{K[0, 0]} {K[1, 1]} {K[0, 2]} {K[1, 2]} 0 0 0 0"
    (folder / "colmap/cameras.txt").write_text(
        f"# Cameras\n3 OPENCV {width} {height} {parameters}\n"
    )
