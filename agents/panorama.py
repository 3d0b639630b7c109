"""An equirectangular panorama from a good spot in each room, in a single request."""

import cv2
import numpy as np

from scenebench.agents.camera import VirtualCamera
from scenebench.agents.episode import Episode
from scenebench.agents.frames import VideoFrames
from scenebench.agents.world import World
from scenebench.core.cameras import Cameras
from scenebench.core.geometry import Float64, UInt8, look_along, poses_at
from scenebench.models.interface import Picture, encode

_FACE_FOV_DEG = 100.0  # a cube's faces, with enough overlap to hide their seams
_AMPLE_ROOM_M = 1.0


def panorama(episode: Episode, footage: VideoFrames, camera: VirtualCamera) -> str:
    pictures = camera.world.once(_panoramas, 2 * camera.width)
    return episode.answer(*pictures, episode.prompt("agent_panorama"), *footage.image_parts())


def _panoramas(world: World, width: int) -> list[Picture]:
    return [encode(equirectangular(world, spot, width)) for spot in room_spots(world)]


def room_spots(world: World) -> list[Float64]:
    """Return a spot in each room that is at eye level, clear of things and near the middle."""
    points, grid = world.graph.points, world.space.grid
    room_of = world.layout.room_at(points)
    merit = np.minimum(world.graph.side_clearance_m, _AMPLE_ROOM_M)
    merit = merit - np.abs(world.graph.height_m - world.eye_level_m) - world.graph.on_stairs
    spots = []
    for room in np.unique(room_of[room_of > 0]):
        middle = grid.centres(np.argwhere(world.layout.rooms == room)[:, 1:]).mean(axis=0)
        here = merit - 0.3 * np.linalg.norm(points[:, :2] - middle, axis=1)
        spots.append(points[np.argmax(np.where(room_of == room, here, -np.inf))])
    return spots


def equirectangular(world: World, spot: Float64, width: int) -> UInt8:
    """Render a panorama, [width / 2, width, 3], with +X in the middle and +Y to its left."""
    height, side = width // 2, width // 3
    yaw, pitch = np.meshgrid(
        np.pi * (1 - 2 * (np.arange(width) + 0.5) / width),
        np.pi * (0.5 - (np.arange(height) + 0.5) / height),
    )
    rays = np.stack([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)], -1)

    level = look_along(np.zeros((4, 3)), [(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)])
    rotations = np.array([*level[:, :3, :3], np.eye(3), np.diag([1, -1, -1])])
    faces = Cameras.from_fov(poses_at(rotations, np.tile(spot, (6, 1))), side, side, _FACE_FOV_DEG)

    total, weights = np.zeros((2, height, width, 3), np.float32)
    for rotation, K, frame in zip(rotations, faces.K, world.render(faces), strict=True):
        seen = rays @ (K @ rotation).T
        pixels = (seen[..., :2] / np.maximum(seen[..., 2:], 1e-3)).astype(np.float32)
        inset = np.minimum(pixels, side - pixels).min(axis=-1, keepdims=True)
        weight = np.maximum(inset, 0) * (seen[..., 2:] > 0.1)
        x, y = np.moveaxis(pixels - 0.5, -1, 0)
        total += weight * cv2.remap(frame.rgb, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        weights += weight
    return np.rint(total / weights).astype(np.uint8)
