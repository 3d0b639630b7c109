"""A named, textured mesh room, and pictures of it by ray casting. The benchmark uses them too."""

import numpy as np
import trimesh
from PIL import Image, ImageDraw, ImageFont
from trimesh.ray.ray_pyembree import RayMeshIntersector
from trimesh.visual.material import PBRMaterial

from scenebench.core.cameras import Cameras
from scenebench.core.geometry import look_along

Z_TO_Y = trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0))
UV = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def block(low, high, rgb, alpha=1.0):
    mesh = trimesh.creation.box(bounds=[low, high])
    factor = [*np.divide(rgb, 255) ** 2.2, alpha]
    material = PBRMaterial(baseColorFactor=factor, alphaMode="BLEND" if alpha < 1 else "OPAQUE")
    mesh.visual = trimesh.visual.TextureVisuals(material=material)
    return mesh


def sheet(corners, image, repeats=1):
    visual = trimesh.visual.TextureVisuals(UV * repeats, PBRMaterial(baseColorTexture=image))
    return trimesh.Trimesh(corners, [(0, 1, 2), (0, 2, 3)], visual=visual, process=False)


def poster():
    image = Image.new("RGB", (256, 192), (235, 225, 190))
    ImageDraw.Draw(image).text(
        (128, 96), "EXIT 42", (150, 30, 30), ImageFont.load_default(52), "mm"
    )
    return image


def planks():
    shades = np.random.default_rng(0).integers(-14, 15, (8, 1, 1)).repeat(16, axis=0)
    return Image.fromarray((shades + np.full((128, 128, 3), (170, 130, 90))).astype(np.uint8))


def legged(x, y, width, depth, height, rgb):
    parts = {"Top": block((x, y, height - 0.04), (x + width, y + depth, height), rgb)}
    for n, (dx, dy) in enumerate(UV * (width - 0.03, depth - 0.03)):
        low = np.array([x + dx, y + dy, 0])
        parts[f"Leg{n}"] = block(low, np.add(low, (0.03, 0.03, height - 0.04)), rgb)
    return parts


def chair(x, y, rgb):
    return legged(x, y, 0.45, 0.45, 0.45, rgb) | {
        "Back": block((x, y, 0.45), (x + 0.45, y + 0.03, 0.9), rgb)
    }


def furnished():
    """Each node's meshes, in metres with +Z up: a room of 5 by 4 m."""
    white = (225, 225, 220)
    return {
        "Floor_Kitchen": {"a": sheet([(0, 0, 0), (5, 0, 0), (5, 4, 0), (0, 4, 0)], planks(), 3)},
        "Ceiling": {"a": block((0, 0, 2.6), (5, 4, 2.7), white)},
        "Walls": {
            "a": block((-0.1, 0, 0), (0, 4, 2.6), white),
            "b": block((5, 0, 0), (5.1, 4, 2.6), white),
            "c": block((0, -0.1, 0), (5, 0, 2.6), (150, 175, 190)),
            "d": block((0, 4, 0), (5, 4.1, 2.6), white),
        },
        "SM_DiningTable_01": legged(1.8, 2.6, 1.4, 0.8, 0.75, (110, 70, 40)),
        "Chair.003": chair(1.9, 1.9, (190, 35, 35)),
        "Chair.004": chair(2.7, 1.9, (40, 80, 180)),
        "Cube.012": {"a": block((4.4, 0.1, 0), (4.9, 0.6, 0.85), (60, 140, 60))},
        "wardrobe": {
            "Body": block((0.02, 3.0, 0), (0.6, 3.9, 2.0), (235, 235, 235)),
            "Door": block((0.6, 3.0, 0.05), (0.62, 3.9, 1.95), (235, 235, 235)),
        },
        "Vase": {"a": block((2.4, 2.9, 0.75), (2.52, 3.02, 1.0), (220, 190, 30))},
        "Window": {"Pane": block((2.0, 3.6, 1.1), (3.0, 3.61, 2.0), (255, 0, 255), 0.2)},
        "Poster": {
            "a": sheet(
                [(2.1, 3.98, 1.3), (2.9, 3.98, 1.3), (2.9, 3.98, 1.9), (2.1, 3.98, 1.9)], poster()
            )
        },
    }


def write_room(path, to_file=Z_TO_Y):
    scene = trimesh.Scene()
    for name, parts in furnished().items():
        scene.graph.update(name, matrix=to_file)
        for part, mesh in parts.items():
            node = f"{part}.{len(scene.geometry):03}"
            scene.add_geometry(mesh, node, node, parent_node_name=name)
    scene.export(path)
    return path


def views(width, height):
    eyes = np.array([(2.5, 0.6, 1.4), (4.4, 1.2, 1.5), (0.8, 1.0, 1.2), (2.5, 2.3, 1.6)])
    targets = np.array([(2.5, 3, 0.9), (1.5, 3, 0.8), (4, 2, 0.6), (2.5, 4, 1.5)])
    return Cameras.from_fov(look_along(eyes, targets - eyes), width, height, 75)


def ray_cast(cameras):
    """Yield each view's unlit colours, [H, W, 3], and its nodes' names, [H, W]."""
    named = [(n, m) for n, parts in furnished().items() for m in parts.values() if n != "Window"]
    bare = [trimesh.Trimesh(mesh.vertices, mesh.faces, process=False) for _, mesh in named]
    caster = RayMeshIntersector(trimesh.util.concatenate(bare))
    starts = np.cumsum([0, *(len(mesh.faces) for mesh in bare)])
    pixels = np.indices((cameras.height, cameras.width))[::-1].reshape(2, -1).T + 0.5
    for K, pose in zip(cameras.K, np.linalg.inv(cameras.world_to_camera), strict=True):
        rays = np.insert(pixels, 2, 1, axis=1) @ np.linalg.inv(K).T @ pose[:3, :3].T
        eyes = np.broadcast_to(pose[:3, 3], rays.shape)
        faces, hit, points = caster.intersects_id(eyes, rays, False, return_locations=True)
        rgb, names = np.zeros((len(rays), 3)), np.full(len(rays), "", object)
        for (name, mesh), start, end in zip(named, starts, starts[1:], strict=False):
            own, material = (faces >= start) & (faces < end), mesh.visual.material
            names[hit[own]] = name
            if material.baseColorTexture is None:
                rgb[hit[own]] = 255 * (material.baseColorFactor[:3] / 255) ** (1 / 2.2)
            elif own.any():
                weights = trimesh.triangles.points_to_barycentric(
                    mesh.triangles[faces[own] - start], points[own]
                )
                uv = np.einsum(
                    "nc,ncd->nd", weights, mesh.visual.uv[mesh.faces[faces[own] - start]]
                )
                rgb[hit[own]] = trimesh.visual.uv_to_color(uv % 1, material.baseColorTexture)[:, :3]
        yield rgb.reshape(cameras.height, cameras.width, 3), names.reshape(cameras.height, -1)


def agreement(scene, frames, cameras):
    """Return the PSNR of rendered frames, and the share of objects' pixels with the right id."""
    node_names = np.array([*(node.extra.get("mesh_node") for node in scene.nodes), None], object)
    errors, right = [], []
    for frame, (rgb, names) in zip(frames, ray_cast(cameras), strict=True):
        errors.append(np.mean((frame.rgb - rgb) ** 2))
        is_object = np.isin(names, [name for name in node_names if name])
        right += (node_names[frame.ids] == names)[is_object].tolist()
    return 10 * np.log10(255**2 / np.mean(errors)), np.mean(right)
