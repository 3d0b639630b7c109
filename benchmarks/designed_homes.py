"""The nine example homes of Sweet Home 3D, written as glTF with named nodes.

    apt-get download sweethome3d && dpkg -x sweethome3d_*.deb sh3d
    python -m benchmarks.designed_homes sh3d/usr/share/sweethome3d/sweethome3d.jar FOLDER

The homes are by Emmanuel and Véronique Puybaret, under CC-BY 3.0, and stay outside the project.
Inner doors are written without their leaves, as if they stood open. The models' materials are built
into the program, so their colours here are guessed from their names.
"""

import io
import math
import re
import xml.etree.ElementTree as ET
import zipfile
from functools import cache
from itertools import count, pairwise
from pathlib import Path

import numpy as np
import trimesh
import tyro
from trimesh.transformations import rotation_matrix

PIECES = ("pieceOfFurniture", "doorOrWindow", "light")
TINTS = {
    "black": (30, 30, 32),
    "dk": (85, 85, 88),
    "grey": (160, 160, 163),
    "silver": (190, 192, 196),
    "white": (240, 240, 236),
    "blonde": (214, 180, 120),
    "yellow": (215, 185, 80),
    "green": (70, 130, 60),
    "amber": (190, 130, 60),
    "bone": (225, 215, 190),
    "iris": (90, 90, 190),
    "red": (150, 55, 40),
    "brown": (120, 80, 50),
    "tan": (200, 170, 130),
    "blu": (80, 120, 170),
    "": (200, 190, 175),
}
GLASS = re.compile("window_pane|glass")
TO_GLTF = np.array([[1, 0, 0], [0, 0, 1], [0, 1, 0]]) / 100  # the plan's y runs down the page


def number(element, name, default=0.0):
    return float(element.get(name, default))


def color(element, name, default=None):
    return tuple(bytes.fromhex(element.get(name))[1:]) if element.get(name) else default


class Writer:
    def __init__(self):
        self.scene, self.numbers = trimesh.Scene(), count(1)

    def group(self, name, parent=None):
        node = f"{name}.{next(self.numbers):03}"
        self.scene.graph.update(node, parent)
        return node

    def add(self, parent, triangles, rgb, is_glass=False):
        """Triangles are in the plan's x and y and the height, in centimetres."""
        if not len(triangles):
            return
        vertices = np.reshape(triangles, (-1, 3)) @ TO_GLTF.T
        factor = [*(np.divide(rgb, 255) ** 2.2), 0.2 if is_glass else 1.0]
        material = trimesh.visual.material.PBRMaterial(
            baseColorFactor=factor, alphaMode="BLEND" if is_glass else "OPAQUE"
        )
        mesh = trimesh.Trimesh(vertices, np.arange(len(vertices)).reshape(-1, 3), process=False)
        mesh.visual = trimesh.visual.TextureVisuals(material=material)
        name = f"Mesh.{next(self.numbers):03}"
        self.scene.add_geometry(mesh, node_name=name, geom_name=name, parent_node_name=parent)


def fan(corners):
    return [[corners[0], a, b] for a, b in pairwise(corners[1:])]


def clipped(polygon, start, end):
    """The part of a convex polygon to the left of a line."""
    sides = [cross(end - start, point - start) for point in polygon]
    kept = []
    for n, point in enumerate(polygon):
        if sides[n] * sides[n - 1] < 0:
            kept.append(point + (polygon[n - 1] - point) * sides[n] / (sides[n] - sides[n - 1]))
        if sides[n] >= 0:
            kept.append(point)
    return kept


def cross(a, b):
    return a[0] * b[1] - a[1] * b[0]


def triangulated(points, holes):
    """Convex pieces of a polygon, by clipping its ears, without some anticlockwise convex holes."""
    points = list(points)
    if sum(cross(a, b) for a, b in pairwise([*points, points[0]])) < 0:
        points.reverse()
    pieces = []
    while len(points) > 2:
        ears = [[points[n - 1], p, points[(n + 1) % len(points)]] for n, p in enumerate(points)]
        n = next((n for n, ear in enumerate(ears) if is_ear(ear, points)), 0)
        pieces.append(ears[n])
        del points[n]
    for hole in holes:
        outside = []
        for piece in pieces:
            for start, end in pairwise([*hole, hole[0]]):
                outside.append(clipped(piece, end, start))
                piece = clipped(piece, start, end)
        pieces = [piece for piece in outside if len(piece) > 2]
    return pieces


def is_ear(ear, points):
    edges = list(pairwise([*ear, ear[0]]))
    is_inside = (all(cross(b - a, point - a) > 1e-6 for a, b in edges) for point in points)
    return cross(ear[1] - ear[0], ear[2] - ear[1]) >= 0 and not any(is_inside)


def footprint(piece, depth=None):
    angle, width = number(piece, "angle"), number(piece, "width")
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    half = np.array([width, depth or number(piece, "depth")]) / 2
    signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    return (signs * half) @ turn + (number(piece, "x"), number(piece, "y"))


def runs_of(wall):
    """A wall's straight stretches, each with its heights at both ends."""
    start, end = (complex(number(wall, f"x{e}"), number(wall, f"y{e}")) for e in ("Start", "End"))
    points, arc = [start, end], number(wall, "arcExtent")
    if arc:
        center = (start * np.exp(1j * arc) - end) / (np.exp(1j * arc) - 1)
        points = center + (start - center) * np.exp(1j * np.linspace(0, arc, 9))
    height = number(wall, "height", 250)
    heights = np.linspace(height, number(wall, "heightAtEnd", height), len(points))
    return zip(
        pairwise(np.array([(p.real, p.imag) for p in points])), pairwise(heights), strict=True
    )


def write_wall(out, wall, floor, slab, openings):
    node, half = out.group("Wall"), number(wall, "thickness") / 2
    for (start, end), heights in runs_of(wall):
        if not (length := math.dist(start, end)):
            continue
        along = (end - start) / length
        aside = np.array([along[1], -along[0]])
        holes = []
        for corners, bottom, top in openings:
            xs, ys = (corners - start) @ along, (corners - start) @ aside
            is_parallel = abs(xs[1] - xs[0]) > 0.9 * math.dist(corners[0], corners[1])
            if is_parallel and ys.min() < half and ys.max() > -half:
                holes.append((xs.min() + 2, xs.max() - 2, bottom - floor, top - floor - 2))
        first, last = (half * bool(wall.get(f"wallAt{e}")) for e in ("Start", "End"))
        xs = np.unique(
            np.clip(
                [-first, length + last, *(x for h in holes for x in h[:2])], -first, length + last
            )
        )
        faces = {"leftSideColor": [], "rightSideColor": [], "": []}
        for x0, x1 in pairwise(xs):
            tops = np.interp([x0, x1], [0, length], heights)
            gaps = sorted(h[2:] for h in holes if h[0] < (x0 + x1) / 2 < h[1])
            levels = [-slab, *(z for gap in gaps for z in gap), math.inf]
            for low, high in zip(levels[::2], levels[1::2], strict=True):
                if min(high, tops.max()) <= low + 0.5:
                    continue
                ring = [(x0, low), (x1, low), (x1, min(high, tops[1])), (x0, min(high, tops[0]))]
                left, right = (
                    [(*(start + x * along + side * aside), floor + z) for x, z in ring]
                    for side in (half, -half)
                )
                faces["leftSideColor"] += fan(left)
                faces["rightSideColor"] += fan(right)
                for n in range(4):
                    faces[""] += fan([left[n - 1], left[n], right[n], right[n - 1]])
        for side, triangles in faces.items():
            out.add(node, triangles, color(wall, side, (232, 230, 224)))


def write_piece(out, piece, floor, model_of, parent):
    groups = model_of(piece.get("model"))
    turn = np.reshape(
        [float(x) for x in piece.get("modelRotation", "1 0 0 0 1 0 0 0 1").split()], (3, 3)
    )
    low, high = np.quantile(np.concatenate([t for _, _, t in groups]) @ turn.T, (0, 1), axis=(0, 1))
    size = np.array([number(piece, side) for side in ("width", "height", "depth")])
    size[0] *= -1 if piece.get("modelMirrored") else 1
    tilt = rotation_matrix(number(piece, "roll"), (0, 0, -1)) @ rotation_matrix(
        number(piece, "pitch"), (-1, 0, 0)
    )
    place = (rotation_matrix(-number(piece, "angle"), (0, 1, 0)) @ tilt)[:3, :3]
    rise = floor + number(piece, "elevation") + number(piece, "heightInPlan", size[1]) / 2
    name, own = (
        piece.get("name"),
        {m.get("name"): color(m, "color") for m in piece.iter("material")},
    )
    is_inner_door = piece.tag == "doorOrWindow" and re.fullmatch(
        "(Open |Double |Rounded )?door", name, re.I
    )
    node = out.group("Door frame" if is_inner_door else name, parent)
    for group, material, triangles in groups:
        if is_inner_door and "opening_on_hinge" in group:
            continue
        local = (triangles @ turn.T - (low + high) / 2) * size / np.maximum(high - low, 1e-6)
        points = np.add(
            (local @ place.T)[..., [0, 2, 1]], (number(piece, "x"), number(piece, "y"), rise)
        )
        guess = next(rgb for word, rgb in TINTS.items() if word in material)
        out.add(
            node,
            points,
            color(piece, "color") or own.get(material) or guess,
            bool(GLASS.search(group)),
        )


def face_triangles(corners):
    """Triangulate a face that may be concave, as a door frame's is, in its own plane."""
    if len(corners) <= 4:
        return fan(corners)
    corners = np.array(corners)
    normal = np.cross(corners, np.roll(corners, -1, axis=0)).sum(axis=0)
    axes = np.roll(range(3), 2 - abs(normal).argmax())  # the last is the one that is left out
    return [np.array(ear)[:, np.argsort(axes)] for ear in triangulated(corners[:, axes], [])]


def read_model(text):
    """Return each group's name, material and triangles."""
    vertices, groups, group, material = [], {}, "", ""
    for words in filter(None, map(str.split, io.StringIO(text))):
        if words[0] == "v":
            vertices.append(list(map(float, words[1:4])))
        elif words[0] == "g":
            group = " ".join(words[1:])
        elif words[0] == "usemtl":
            material = words[1]
        elif words[0] == "f":
            indices = [int(word.split("/")[0]) for word in words[1:]]
            corners = [vertices[n - 1 if n > 0 else n] for n in indices]
            groups.setdefault((group, material), []).extend(face_triangles(corners))
    return [(*key, np.array(triangles)) for key, triangles in groups.items() if triangles]


def write_home(home, model_of, path):
    out = Writer()
    levels = {level.get("id"): level for level in home.iter("level")}

    def floor_of(element):
        level = levels.get(element.get("level"))
        return 0.0 if level is None else number(level, "elevation")

    parents = {}
    for group in home.iter("furnitureGroup"):
        parents |= dict.fromkeys(group, out.group(group.get("name"), parents.get(group)))
        for piece in group.iter():
            piece.attrib.setdefault("level", group.get("level", ""))
    pieces = [p for p in home.iter() if p.tag in PIECES and p.get("visible") != "false"]
    spans = {
        p: floor_of(p) + number(p, "elevation") + np.array([0, number(p, "height")]) for p in pieces
    }
    openings = [(footprint(p), *spans[p]) for p in pieces if p.tag == "doorOrWindow"]
    lowest = min(map(floor_of, home.iter("wall")))
    for wall in home.iter("wall"):
        write_wall(out, wall, floor_of(wall), 12 if floor_of(wall) > lowest else 1, openings)
    stairs = [piece for piece in pieces if piece.get("staircaseCutOutShape")]
    for room in home.iter("room"):
        points = [np.array([number(p, "x"), number(p, "y")]) for p in room.iter("point")]
        floor, level = floor_of(room), levels.get(room.get("level"))
        ceiling = floor + (
            number(home, "wallHeight", 250) if level is None else number(level, "height")
        )
        sheets = [
            (f"Floor {room.get('name', '')}", floor, "floor"),
            ("Ceiling", floor - 12, "floor"),
        ]
        sheets = [*sheets[: 1 + (floor > lowest)], ("Ceiling", ceiling, "ceiling")]
        for name, height, kind in sheets:
            if room.get(f"{kind}Visible") != "false":
                holes = [
                    footprint(s) for s in stairs if spans[s][0] + 50 < height < spans[s][1] + 15
                ]
                flat = [t for piece in triangulated(points, holes) for t in fan(piece)]
                rgb = (
                    color(room, "floorColor", (175, 165, 150)) if name != "Ceiling" else (245,) * 3
                )
                out.add(out.group(name), [[(*point, height) for point in t] for t in flat], rgb)
    for piece in pieces:
        write_piece(out, piece, floor_of(piece), model_of, parents.get(piece))
    out.scene.export(path)


def main(jar: Path, folder: Path, /) -> None:
    archive = zipfile.ZipFile(jar)
    model_of = cache(lambda name: read_model(archive.read(name).decode("latin-1")))
    folder.mkdir(parents=True, exist_ok=True)
    for name in archive.namelist():
        if re.search(r"examples/\w+\.xml$", name):
            write_home(
                ET.fromstring(archive.read(name)), model_of, folder / f"{Path(name).stem}.glb"
            )


if __name__ == "__main__":
    tyro.cli(main)
