import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from scenebench.tours.visibility import find_regions
from tests.tours.flat_scenes import blank

IS_OBJECT = np.array([True, False, True, True])


@given(
    arrays(np.int32, st.tuples(st.integers(1, 7), st.integers(1, 7)), elements=st.integers(-1, 3)),
    st.integers(1, 5),
)
def test_regions_agree_with_one_mask_at_a_time(blocks, block_px):
    ids = blocks.repeat(block_px, axis=0).repeat(block_px, axis=1)
    regions = find_regions(ids, np.ones(ids.shape, np.float32), IS_OBJECT)
    assert regions.nodes.tolist() == [node for node in (0, 2, 3) if node in ids]
    for node, pixels, (x, y), bounds in zip(
        regions.nodes, regions.pixels, regions.cores, regions.bounds, strict=True
    ):
        mask = ids == node
        rows, columns = np.nonzero(mask)
        assert pixels == mask.sum()
        assert mask[int(y), int(x)]
        assert bounds.tolist() == [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        steps = ndimage.distance_transform_cdt(np.pad(mask, 1), "taxicab")[1:-1, 1:-1]
        np.testing.assert_array_equal(regions.insets[mask], steps[mask] - 1)


def test_insets_stop_at_255():
    ids = np.zeros((540, 600), np.int32)
    steps = ndimage.distance_transform_cdt(np.pad(ids == 0, 1), "taxicab")[1:-1, 1:-1]
    insets = find_regions(ids, np.ones(ids.shape, np.float32), IS_OBJECT).insets
    np.testing.assert_array_equal(insets, np.minimum(steps - 1, 255))


def test_the_core_of_a_ring_is_in_the_middle_of_its_band():
    ids = blank()
    rows, columns = np.indices(ids.shape)
    ids[np.abs(np.hypot(columns - 300, rows - 200) - 100) < 6] = 0
    [(x, y)] = find_regions(ids, np.ones(ids.shape, np.float32), IS_OBJECT).cores
    assert abs(np.hypot(x - 300.5, y - 200.5) - 100) < 2


def test_the_core_avoids_a_gap_that_the_splat_paints_over():
    ids, depth = blank(), np.full((480, 640), 3.0, np.float32)
    ids[200:221, 300:321], depth[200:221, 300:321] = 0, 2.0
    depth[200:221, 309:312] = 2.2  # between two shoes
    [(x, y)] = find_regions(ids, depth, IS_OBJECT).cores
    assert (ids[int(y), int(x)], depth[int(y), int(x)]) == (0, 2.0)
