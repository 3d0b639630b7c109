"""The default way to label, with stand-ins for its models that go by colour."""

import json
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from scipy import ndimage

from scenebench.annotate import finding
from scenebench.annotate.detectors import UNNAMED, Detection
from scenebench.annotate.label import label
from scenebench.annotate.measuring import agreed_scale
from scenebench.annotate.settings import NAMER, SEGMENTER, LabelSettings
from scenebench.annotate.things import objects_of
from scenebench.core.errors import SceneBenchError
from scenebench.core.gaussians import SH_C0
from scenebench.core.geometry import Box
from scenebench.io.scenes import read_scene
from scenebench.io.settings import SceneOptions
from scenebench.io.splats.ply import write_ply
from scenebench.models.interface import decode
from scenebench.models.settings import ModelSettings
from scenebench.qa_gen.evidence import SURE
from tests.annotate.spoiled import box_iou
from tests.spatial.simple_splats import bare_room, block, joined

SCALE = 0.9  # metres per unit, which the file does not say
# What each paint looks like to the namer, and the corners of its block in metres.
THINGS = {
    (0.8, 0.1, 0.1): (["dining table"], (1.0, 1.0, 0.68), (2.4, 1.9, 0.745)),  # no legs are seen
    (0.1, 0.6, 0.1): (["stool", "ottoman"], (3.0, 0.7, 0), (3.45, 1.15, 0.45)),
    (0.1, 0.2, 0.8): (["bed"], (2.6, 2.1, 0), (3.7, 3.9, 0.55)),
    (0.8, 0.8, 0.1): (["washing machine", "wall cabinet"], (0.8, 3.9, 1.4), (1.4, 4.25, 2.1)),
    (0.8, 0.1, 0.8): (["pillow"], (2.8, 2.7, 0.55), (3.2, 3.3, 0.72)),
    (0.1, 0.8, 0.8): (["bed"], (3.7, 2.1, 0), (4.68, 3.9, 0.55)),  # no mask holds both halves
}
PAINTS = np.array(list(THINGS))
BED, PILLOW = 2, 4
calls = []


def painted(rgb):
    return abs(rgb[..., None, :] / 255 - PAINTS).max(axis=-1) < 0.15


def segment(view):
    """Gives each whole, the bed with its pillow in it, and a part that differs by view."""
    calls.append("segment")
    paints = painted(view.rgb[::2, ::2]).repeat(2, 0).repeat(2, 1)
    paints[..., BED] |= paints[..., PILLOW]
    for mask in np.moveaxis(paints, 2, 0):
        if mask.sum() > 200:
            left = np.arange(mask.shape[1]) < ndimage.center_of_mass(mask)[1]
            yield from (Detection(UNNAMED, 0.9, (0, 0, 9, 9), one) for one in (mask, mask & left))


class ByPaint:
    side = 32

    def embed_views(self, views):
        calls.append("embed")
        shares = np.array([painted(view.rgb[view.mask]).sum(axis=0) for view in views])
        return np.float32(shares == shares.max(axis=1, keepdims=True))[:, None].repeat(2, 1)

    def embed_phrases(self, phrases):
        looks = [[phrase in names for names, _, _ in THINGS.values()] for phrase in phrases]
        return 4 + 12 * np.float32(looks)


@pytest.fixture(scope="module")
def splat(tmp_path_factory):
    parts = [bare_room((5.0, 4.3, 2.6))]
    for rgb, (_, low, high) in THINGS.items():
        part = block(low, high, 0.03)
        parts.append(replace(part, sh=part.sh * 0 + np.float32((np.array(rgb) - 0.5) / SH_C0)))
    room = joined(*parts)
    path = tmp_path_factory.mktemp("things") / "room.ply"
    write_ply(path, replace(room, means=room.means / SCALE, scales=room.scales / SCALE))
    return path


def labelled(splat, name="out", model=None, scale=None, **settings):
    with (
        patch.object(finding, "open_detector", return_value=segment),
        patch.object(finding, "open_namer", return_value=ByPaint()),
        patch.object(finding, "weights_version", str),
    ):
        settings, options = LabelSettings(views=20, **settings), SceneOptions(scale=scale, up="+z")
        out = label(
            splat, splat.parent / name, settings, model=model, options=options, overwrite=True
        )
    scene = read_scene(out.folder)
    return scene, {node.label: node for node in scene.nodes if node.level == "object"}


@pytest.fixture(scope="module")
def found(splat):
    return labelled(splat)


def test_each_thing_has_one_box_and_a_name_that_its_place_allows(found):
    scene, objects = found
    names = ["dining table", "seat", "bed", "wall cabinet", "pillow"]
    assert sorted(n.label for n in scene.nodes if n.level == "object") == sorted(names)
    for name, (_, low, high) in zip(names, THINGS.values(), strict=False):
        high = (4.68, *high[1:]) if name == "bed" else high
        low = np.multiply(low, [1, 1, name != "dining table"])  # its box reaches the floor
        true = Box((low + high) / 2 / SCALE, (high - low) / SCALE)
        assert box_iou(objects[name].box, true) > 0.55
        assert 0.6 <= objects[name].extra["confidence"] <= objects[name].extra["box_confidence"]
    assert scene.extra["labelled_with"] == [LabelSettings.detector, SEGMENTER, NAMER]
    assert objects["seat"].attributes == {"color": "green"}


def test_nothing_outdoors_is_sure(splat, found):
    def outdoors(scene, *rest):
        return objects_of(replace(scene, placement=replace(scene.placement, outdoors=True)), *rest)

    with patch.object(finding, "objects_of", outdoors):
        _, objects = labelled(splat)
    outside, inside = (
        max(node.extra["box_confidence"] for node in some.values()) for some in (objects, found[1])
    )
    assert outside < SURE <= inside


def test_the_scale_is_measured(found):
    scene, _ = found
    low, high = scene.extra["scale_estimate"]["interval"]
    assert scene.scale_source == "estimated" and low < SCALE < high
    assert scene.metres_per_unit == pytest.approx(SCALE, rel=0.05)
    assert set(scene.extra["scale_estimate"]["cues"]) == {"ceiling", "table", "bed"}


def test_cues_that_disagree_give_no_scale():
    cues = {"door": (1.0, 0.04), "table": (1.02, 0.03), "seat": (0.98, 0.06)}
    assert agreed_scale(cues | {"ceiling": (0.7, 0.08)}).cues.keys() == cues.keys()
    assert agreed_scale(cues | {"seat": (1.2, 0.06)}) is None
    assert agreed_scale(dict.fromkeys("abc", (1.0, 0.08))) is None  # too loose
    assert agreed_scale(cues | dict.fromkeys("abc", (1.4, 0.05))) is None


def test_a_model_settles_a_doubtful_name_and_nothing_is_asked_twice(splat, found):
    def knowing(messages):
        calls.append("ask")
        names = ("dining table", "stool", "bed", "wall cabinet", "pillow", "bed")
        centre = np.array(decode(messages[0].parts[0]))[200:250, 200:250]
        return json.dumps({"whole": "yes", "name": names[painted(centre).sum((0, 1)).argmax()]})

    calls.clear()
    scene, objects = labelled(splat, model=knowing)
    assert "stool" in objects and len(scene.extra["labelled_with"]) == 4
    assert set(calls) == {"ask"}


def test_a_model_that_guesses_changes_nothing(splat, found):
    _, objects = labelled(splat, model=lambda _: '{"whole": "no", "name": "other"}')
    assert {name: node.extra for name, node in objects.items()} == {
        name: node.extra for name, node in found[1].items()
    }


def test_settings():
    own = "tests.annotate.paint:detect"
    assert (LabelSettings(own).used_segmenter, LabelSettings(own).used_namer) == (None, None)
    assert LabelSettings(own, namer=NAMER).used_segmenter == SEGMENTER
    assert LabelSettings(segmenter="none").used_namer is None
    with pytest.raises(SceneBenchError, match="Leave out --segmenter none"):
        LabelSettings(segmenter="none", namer=NAMER)


@pytest.mark.real_model
def test_a_real_model_answers(splat, found):
    model = ModelSettings("hf/HuggingFaceTB/SmolVLM-256M-Instruct", image_side=256, max_tokens=40)
    _, objects = labelled(splat, model=model)
    replies = [json.loads(path.read_text()) for path in splat.parent.glob("out/replies/*/*.json")]
    assert "bed" in objects and any(json.loads(one["text"])["name"] for one in replies)


def test_a_bare_room_is_said_to_hold_nothing(tmp_path):
    write_ply(tmp_path / "bare.ply", bare_room((5.0, 4.3, 2.6)))
    with pytest.raises(SceneBenchError, match="no object was found"):
        labelled(tmp_path / "bare.ply")
