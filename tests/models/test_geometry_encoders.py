"""What each encoder's features say about a picture."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose

from scenebench.core.cameras import Cameras
from scenebench.core.errors import SceneBenchError
from scenebench.core.geometry import Similarity, look_along, rotation_about_z
from scenebench.models.cache import request_digest
from scenebench.models.geothinker.encoders import encode_rendered, open_encoder
from scenebench.models.interface import Depth, Message, encode, shrink

PICTURE = encode(np.zeros((24, 32, 3), np.uint8))
# Both face +X, towards a wall at x = 5. The second is 1 m nearer, and 2 m to the left.
CAMERAS = Cameras.from_fov(look_along([(2, 1, 1.5), (3, 3, 1.2)], [(1, 0, 0)] * 2), 32, 24, 90)


def walls(cameras=CAMERAS):
    return [
        replace(PICTURE, depth=Depth(np.full((24, 32), metres, np.float32), K, pose))
        for metres, K, pose in zip((3, 2), cameras.K, cameras.world_to_camera, strict=True)
    ]


def test_rendered_features_hold_a_walls_true_place():
    features = encode_rendered(walls(), [(2, 2)] * 2)[1].numpy()
    top_right = features[0, 1]
    assert features.shape == (2, 2, 91)
    in_camera, shared, eye = 3 * top_right[:9].reshape(3, 3)
    assert_allclose([in_camera, shared, eye], [(1, -0.75, 2), (-1, 3, 1.95), (-2, 1, 1.2)], 1e-5)
    assert top_right[9] == pytest.approx(np.sin(2 * np.pi / 32))
    assert top_right[63] == pytest.approx(np.log(2 / 3))
    assert_allclose(top_right[72:78], [0, -1, 0, 0, 1, 0], atol=1e-6)  # its normal; the gaze
    assert_allclose(top_right[[78, 79, 90]], [0.5**0.5, 0.5**0.5, 1], atol=1e-6)


def test_rendered_features_ignore_the_worlds_origin_and_heading():
    moved = CAMERAS.transformed(Similarity(rotation_about_z(2.0), np.array([7.0, -3, 0])))
    here, there = (encode_rendered(walls(cameras), [(4, 4)] * 2) for cameras in (CAMERAS, moved))
    torch.testing.assert_close(here, there)


def test_pixels_with_no_depth_are_left_out():
    (wall, _), (holed, _) = walls(), walls()
    holed.depth.metres[:12] = 0
    whole, part = (encode_rendered([picture], [(1, 1)])[0][0, 0] for picture in (wall, holed))
    assert (part[2], part[-1], whole[-1]) == (whole[2], 0.5, 1)
    assert encode_rendered([holed], [(2, 2)])[0].isfinite().all()
    with pytest.raises(SceneBenchError, match="--agent geothinker"):
        encode_rendered([wall, PICTURE], [(1, 1)] * 2)


def test_depth_survives_shrinking_and_tells_cached_replies_apart():
    near, far = walls()
    assert shrink(near, 16).depth is near.depth
    requests = {request_digest(0, [Message("user", (p,))], None) for p in (near, far, PICTURE)}
    assert len(requests) == 3


STAGES = {"depths": [1, 1], "patch_size": 4}
LAYER = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 32}


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("dinov2_with_registers", LAYER | {"patch_size": 8}),
        ("siglip_vision_model", LAYER | {"patch_size": 8, "intermediate_size": 8}),
        ("swin", STAGES | {"embed_dim": 4, "num_heads": [1, 1], "window_size": 2}),
        ("convnext", STAGES | {"hidden_sizes": [4, 8], "num_stages": 2}),
    ],
)
def test_a_backbones_features_lie_where_the_picture_changed(kind, config, tmp_path):
    torch.manual_seed(0)
    network = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **config))
    network.save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text("{}")
    rgb = np.full((32, 48, 3), 128, np.uint8)
    blank = encode(rgb, lossless=True)
    rgb[8:16, 32:40] = (255, 0, 0)
    encoder = open_encoder(f"hf/{tmp_path}", torch.device("cpu"))
    before, after = encoder([blank, encode(rgb, lossless=True)], [(4, 6)] * 2)
    assert after.shape == (4, 6, 8)
    assert divmod(int((after - before).norm(dim=2).argmax()), 6) == (1, 4)
