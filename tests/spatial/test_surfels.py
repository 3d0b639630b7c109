import numpy as np

from scenebench.spatial.surfels import Surfels


def test_only_surfels_in_one_voxel_are_merged():
    """The first two and the last are in voxel 100 along x, at their own sizes of voxel."""
    points = np.float32([(1.4, 0, 0), (1.404, 0, 0), (4.5, 0, 0)])
    sides = (np.tile(np.float32(side), (3, 1)) for side in ((0.004, 0, 0), (0, 0.004, 0)))
    surfels = Surfels(points, *sides, np.ones((3, 4), np.float32))
    merged, group = surfels.merged(np.float32([0.014, 0.014, 0.045]))
    assert group[0] == group[1] != group[2]
    assert np.linalg.norm(merged.along_u, axis=1).max() < 0.01
