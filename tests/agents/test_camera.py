"""The camera and what is made with it, against the home's closed form."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from scenebench.agents import think3d as clouds
from scenebench.agents.camera import VirtualCamera, open_camera
from scenebench.agents.drawing import GREEN
from scenebench.agents.frames import read_video_frames
from scenebench.agents.panorama import equirectangular, room_spots
from scenebench.agents.surveyor import draw_map
from scenebench.agents.think3d import CloudViewer
from scenebench.agents.world import from_above
from scenebench.core.cameras import Cameras
from scenebench.core.gaussians import SH_C0
from scenebench.core.geometry import look_along
from scenebench.models.interface import decode
from tests.agents.flats import HOME, HOME_TO_FILE, plain_fusion


def in_home(world, points):
    return (HOME_TO_FILE.inverse() @ world.placement.file_to_world.inverse()).apply(points)


def in_world(world, points):
    return (world.placement.file_to_world @ HOME_TO_FILE).apply(points)


def paint(points):
    return 255 * (0.5 + SH_C0 * np.sin(3 * np.asarray(points)))


def depth_views(world, footage):
    return clouds.rendered_depth(world, footage.frames, world.in_world(footage.cameras))


def camera_at(world, x, y):
    """Level, and facing along the home's +x."""
    camera = VirtualCamera(world, 160)
    here, ahead = in_world(world, [(x, y, 0), (x + 1, y, 0)])
    camera.goto(*here[:2])
    camera.turn("left", np.degrees(np.arctan2(*(ahead - here)[1::-1])) % 360)
    camera.turn("up", 10)
    return camera


@pytest.fixture(scope="module")
def footage(tour):
    return read_video_frames(tour / "mid" / "video.mp4", 6, posed=True)


def test_a_wall_blocks_a_move_and_a_door_does_not(world):
    camera = camera_at(world, 3, 2.4)
    assert camera.move("forward", 2).startswith("Blocked")
    assert 3.7 < in_home(world, camera.spot)[0] < 3.9
    camera = camera_at(world, 3, 1.45)
    assert camera.move("forward", 2) == "You moved forward 2 m."
    camera.move("left", 0.5)
    np.testing.assert_allclose(in_home(world, camera.spot)[:2], (5, 1.95), atol=0.05)


def test_no_sequence_of_moves_goes_through_anything(world):
    camera, random = VirtualCamera(world, 160), np.random.default_rng(0)
    for _ in range(300):
        camera.turn("left", random.uniform(0, 360))
        camera.move(random.choice(["forward", "left", "up", "down"]), random.uniform(0, 6))
    trail = in_home(world, camera.trail)
    assert HOME.distance(np.linspace(trail[:-1], trail[1:], 100).reshape(-1, 3)).min() > 0.1
    assert (trail > 0).all() and (trail < (6.5, 3, 2.6)).all()


def test_goto_walks_through_the_door_and_stays_indoors(world):
    camera = camera_at(world, 3, 2.5)
    assert camera.goto(*in_world(world, (9, 2.5, 0))[:2]).startswith("Blocked")
    trail = in_home(world, camera.trail)
    assert 6 < trail[-1, 0] < 6.4 and HOME.distance(trail).min() > 0.15
    assert np.linalg.norm(np.diff(trail, axis=0), axis=1).max() < 0.15


def test_a_pixel_is_lifted_onto_the_surface_at_any_zoom(world):
    camera = camera_at(world, 2, 2.2)
    x, y, z = in_home(world, camera.spot)
    for zoom in (1, 4):
        camera.zoom(zoom)
        reach = (4 - x) * np.tan(np.radians(40)) / zoom
        expected = (4, y + 0.2 * reach, z + 0.4 * 0.75 * reach)
        np.testing.assert_allclose(in_home(world, camera.surface_at(0.4, 0.3)), expected, atol=0.02)


def test_no_pixel_across_a_doorway_is_lifted_into_the_air(world):
    camera = camera_at(world, 2.5, 1.45)
    points = in_home(
        world, [camera.surface_at(across, 0.5) for across in np.linspace(0.5, 0.9, 200)]
    )
    assert np.ptp(points[:, 0]) > 2 and HOME.distance(points).max() < 0.07


def test_going_to_a_frame_shows_that_frame(world, footage):
    camera = VirtualCamera(world, 160, footage.cameras)
    camera.view(3)
    view = camera.look()
    np.testing.assert_allclose(view.world_to_camera, footage.cameras.world_to_camera[2], atol=1e-3)
    assert np.abs(np.int16(decode(view.picture)) - np.int16(decode(footage.frames[2]))).mean() < 4


def test_there_is_a_panorama_in_each_room_with_every_direction_in_its_place(world):
    spots = room_spots(world)
    assert len(spots) == 2 and all(HOME.rooms_entered(in_home(world, spots)))
    for spot in spots:
        picture = equirectangular(world, spot, 240)
        for row, column in [(5, 30), (40, 10), (45, 60), (45, 150), (40, 200), (110, 100)]:
            yaw, pitch = np.radians([180 - 1.5 * (column + 0.5), 90 - 1.5 * (row + 0.5)])
            ray = np.array([np.cos(yaw), np.sin(yaw), np.tan(pitch)]) * np.cos(pitch)
            along = in_home(world, spot + np.arange(0, 7, 0.005)[:, None] * ray)
            hit = along[np.argmax(HOME.distance(along) < 0.005)]
            np.testing.assert_allclose(picture[row, column], paint(hit), atol=25)


def test_from_above_shows_the_floor_and_the_map_puts_a_mark_on_it(world):
    picture, camera = from_above(world, 200, 2.0, storey=0)
    floor = np.array([(2, 1, 0), (5, 0.6, 0)])
    points = in_world(world, floor)
    seen = np.column_stack([points, (1, 1)]) @ (camera.K[0] @ camera.world_to_camera[0, :3]).T
    columns, rows = (seen[:, :2] / seen[:, 2:]).astype(int).T
    np.testing.assert_allclose(picture[rows, columns], paint(floor), atol=20)
    drawn = np.asarray(decode(draw_map(VirtualCamera(world, 160), {"a": points[1]})))
    assert np.abs(drawn[rows[1], columns[1]] - GREEN).max() < 70


def test_rendered_depth_lies_on_the_surfaces(world):
    """All round from the middle of each room, so that the planner's choices play no part."""
    eyes = np.repeat([(2, 1.5, 1.4), (5.25, 1.5, 1.4)], 4, axis=0)
    targets = eyes + np.tile([(1, 0, -0.2), (0, 1, -0.2), (-1, 0, -0.2), (0, -1, -0.2)], (2, 1))
    eyes, targets = in_world(world, eyes), in_world(world, targets)
    cameras = Cameras.from_fov(look_along(eyes, targets - eyes), 160, 120, 80)
    points = in_home(world, plain_fusion(clouds.rendered_depth(world, (), cameras)).points[::20])
    assert np.percentile(HOME.distance(points[points[:, 2] > 0.85]), 99) < 0.1


@pytest.mark.consumers
def test_open3d_fuses_the_same_points(world, footage):
    views = depth_views(world, footage)
    fused, plain = clouds.fuse(views), plain_fusion(views)
    apart, nearest = KDTree(plain.points).query(fused.points)
    assert len(plain.points) / 10 < len(fused.points) < len(plain.points)
    assert apart.max() < clouds.VOXEL_M and np.percentile(apart, 25) < 1e-4
    assert np.abs(fused.colors - plain.colors[nearest]).mean() < 0.02


def test_cloud_views_turn_as_the_prompt_says(world, footage, without_open3d):
    viewer = CloudViewer(world, footage.frames, footage.cameras, "rendered", 160)
    frame_cameras = footage.cameras[:1]
    right, ahead = frame_cameras.world_to_camera[0, 0, :3], frame_cameras.forwards[0]
    up = world.placement.up
    np.testing.assert_allclose(
        viewer.ego(1, 0, 0).world_to_camera, frame_cameras.world_to_camera[0], atol=1e-4
    )
    assert viewer.ego(1, 90, 0).world_to_camera[2, :3] @ right > 0.8
    assert viewer.ego(1, 0, 40).world_to_camera[2, :3] @ up > ahead @ up + 0.5
    above = viewer.outside(1, 0, 90)
    assert above.world_to_camera[2, :3] @ up < -0.99
    assert (np.asarray(decode(above.picture)).max(axis=2) > 40).mean() > 0.1


def test_a_camera_opens_in_memory_with_every_documented_action(tour):
    camera = open_camera(str(tour), width=96)
    start = camera.spot
    for name, across in (("a", 300), ("b", 700), ("c", 500)):
        camera.mark(name, across, 900 if name != "c" else 600)
    apart = np.linalg.norm(camera.marks["a"] - camera.marks["b"])
    assert f"is {apart:.2f} m" in camera.distance("a", "b")
    assert "to your left" in camera.bearing("a", "b", "c")
    assert decode(camera.overview()).size[0] <= 144 and (camera.spot == start).all()
