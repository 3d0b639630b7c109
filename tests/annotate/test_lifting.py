"""What the views' depth says of the space between the surfaces."""

import numpy as np

from scenebench.annotate.lifting import SegmentedView, lift_masks
from scenebench.core.cameras import Cameras
from scenebench.core.geometry import look_along


def test_only_air_that_two_views_cross_is_seen_through():
    cameras = Cameras.from_fov(look_along([(0, 0, 1), (0, 0.5, 1)], [(1, 0, 0)] * 2), 64, 48, 60)
    wall = SegmentedView(np.full((48, 64), 3, np.float32), np.ones((48, 64), bool), [])
    lifted = lift_masks(cameras, [wall, wall])
    before, on, behind, in_one_view = (2, 0.2, 1), (3, 0.2, 1), (3.3, 0.2, 1), (1, -0.4, 1)
    points = np.float32([before, on, behind, in_one_view, (-1, 0, 1)])
    assert lifted.is_seen_through(points).tolist() == [True, False, False, False, False]
