import json

import numpy as np
import pytest

from scenebench.annotate.findings import read_object_reply, read_parent_reply
from scenebench.models.interface import Completion
from scenebench.spatial.colors import possible_colors
from scenebench.synth.style import COLORS

PROMPT = "Begin with a description of one or two sentences."
SAID = 'A grey mug with a red fox and the words "Good Day".'


def read(description=SAID, outcome="ok", **fields):
    completion = Completion(json.dumps({"description": description, **fields}), outcome)
    return read_object_reply(completion, PROMPT, "mug", {"grey"})


def test_values_are_tidied_and_unknown_stays_absent():
    finding = read(color="Gray", material="unknown", pattern=None, text="Good Day", depicts="A fox")
    assert finding.attributes == {"color": "grey", "text": "Good Day", "depicts": "fox"}
    assert not finding.rejected and not read(text="N/A", depicts="none").attributes
    assert read("一个灰色的杯子。").description


@pytest.mark.parametrize(
    ("description", "reason"),
    [
        ("The object is a mug.", "says nothing"),
        ({"price": 100}, "says nothing"),
        ("It is a grey mug. " * 4, "repeats itself"),
        ("description of one or two sentences on it", "repeats the prompt"),
        ("I'm sorry, but I cannot see it.", "declines"),
        ("A mug with a magenta outline.", "is about the outline"),
        (" ".join(f"and word{number}" for number in range(60)), "runs on"),
    ],
)
def test_a_senseless_description_takes_its_attributes_with_it(description, reason):
    finding = read(description, color="grey")
    assert (finding.description, finding.attributes) == (None, {})
    assert finding.rejected == (f"description: {reason}",)


@pytest.mark.parametrize("outcome", ["refused", "truncated"])
def test_only_a_finished_reply_is_read(outcome):
    assert read(outcome=outcome).description is None


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *[("color", "blue"), ("material", "cheese"), ("lighting", "on")],
        *[("text", "grey mug"), ("depicts", "mug"), ("depicts", "lighthouse")],
    ],
)
def test_a_doubtful_attribute_is_dropped_alone(key, value):
    finding = read(pattern="plain", **{key: value})
    assert finding.attributes == {"pattern": "plain"} and finding.rejected[0].startswith(key)


@pytest.mark.parametrize("name", ["bed bed bed", "3", "This is where one would go to sleep", None])
def test_a_bad_name_is_dropped(name):
    reply = Completion(json.dumps({"description": "A bed and a lamp.", "name": name}))
    finding = read_parent_reply(reply, PROMPT, "area")
    assert finding.description and finding.name is None


@pytest.mark.parametrize("name", COLORS)
def test_named_paints_pass_in_light_and_shade(name):
    for paint in COLORS[name]:
        rgb = np.frombuffer(bytes.fromhex(paint), np.uint8)[None]
        for light in (1.0, 0.7):
            allowed = possible_colors((rgb * light).astype(np.uint8))
            assert name in allowed and len(allowed & {"red", "green", "blue"}) <= 1
