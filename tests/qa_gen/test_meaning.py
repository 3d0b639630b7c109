"""The writers and the audit each decide what words mean. Both are held to the same table."""

import subprocess
import sys

import pytest

from scenebench.configs import CONFIGS
from scenebench.core.errors import SceneBenchError
from scenebench.core.scene import Node
from scenebench.qa_gen.audit import scene as meaning
from scenebench.qa_gen.descriptions import Description, Match, Matcher, in_plural, indefinite
from scenebench.qa_gen.reasoning_types import read_reasoning_types
from scenebench.qa_gen.words import read_words

WORDS = read_words()
FITS = {True: Match.YES, None: Match.PERHAPS, False: Match.NO}


@pytest.mark.parametrize(
    ("label", "noun", "truth"),
    [
        ("armchair", "chair", True),
        ("Couch", "sofa", True),
        ("chair", "armchair", None),
        ("alarm clock", "clock", None),
        ("stack of towels", "towel", None),
        ("kettle_02", "kettle", None),
        ("desk", "table", None),
        ("table lamp", "table", False),
        ("office chair", "armchair", False),
        ("bed combination", "bed", True),
        ("rattan armchair", "chair", True),
        ("dog bed", "bed", None),
        ("sofa chair", "sofa", None),
        ("study desk and bookshelf combination", "desk", None),
        ("wardobe", "wardrobe", None),
        ("doormat", "rug", None),
        ("row of books", "stack of books", None),
        ("toilet brush", "toilet", False),
    ],
)
def test_categories(label, noun, truth):
    assert meaning.is_called(label, noun, WORDS) is truth
    assert Matcher(WORDS).is_a(label, noun) is FITS[truth]


@pytest.mark.parametrize(
    ("kind", "stated", "wanted", "truth"),
    [
        ("color", "Dark Blue", "blue", True),
        ("color", "gray", "grey", True),
        ("color", "red", "blue", False),
        ("color", "cream", "beige", None),
        ("color", "red and white", "red", None),
        ("color", ["red", "white"], "green", False),
        ("color", "mauve", "green", None),
        ("color", None, "green", None),
        ("material", "wood", "wooden", True),
        ("pattern", "plain", "striped", False),
        ("depicts", "A cat", "cat", True),
        ("depicts", "two cats asleep", "cat", None),
        ("depicts", "lighthouse", "house", None),
        ("text", "DREAM BIG", "dream big", True),
        ("text", "DREAM BIG", "dream", None),
        ("text", "none", "home", False),
        ("text", "NO", "no", True),
    ],
)
def test_attributes(kind, stated, wanted, truth):
    node = Node("1", "object", "thing", attributes={} if stated is None else {kind: stated})
    assert meaning.is_true(node, kind, wanted, WORDS) is truth
    assert Matcher(WORDS).has(node, (kind, wanted)) is FITS[truth]


@pytest.mark.parametrize(
    ("label", "trait", "one", "many"),
    [
        (
            "pair of shoes",
            ("color", "red"),
            "a pair of red shoes",
            "pairs of red shoes",
        ),
        ("blinds", ("color", "red"), "a set of red blinds", "sets of red blinds"),
        (
            "Wall_Shelf",
            ("color", "orange"),
            "an orange wall shelf",
            "orange wall shelves",
        ),
        ("candle", ("lighting", "off"), "an unlit candle", "unlit candles"),
        ("tv", ("lighting", "on"), "a TV that is switched on", "TVs that are switched on"),
        ("poster", ("depicts", "owl"), "a poster that shows an owl", "posters that show an owl"),
    ],
)
def test_english(label, trait, one, many):
    description = Description(label, (trait,))
    assert (indefinite(description, WORDS), in_plural(description, WORDS)) == (
        one,
        many,
    )


@pytest.mark.parametrize(
    ("label", "attributes", "said"),
    [
        ("cushion", {"color": "blue", "pattern": "plain"}, {"blue"}),
        ("cushion", {"color": "blue", "pattern": "striped"}, {"striped"}),
        ("desk", {"color": "beige", "material": "wood"}, {"wooden"}),
        ("desk", {"color": "brown", "material": "wood"}, {"brown", "wooden"}),
        ("chair", {"color": "red", "material": "plastic"}, {"red"}),
        ("bed", {"color": "red", "pattern": "dotted"}, set()),
    ],
)
def test_only_what_a_person_would_say_is_said(label, attributes, said):
    node, matcher = Node("1", "object", label, attributes=attributes), Matcher(WORDS)
    assert {value for _, value in matcher.traits(node)} == said
    color = "color", attributes["color"]
    assert matcher.has(node, color) is (Match.YES if color[1] in said else Match.PERHAPS)


def test_the_audit_imports_nothing_of_the_writers():
    code = "import sys, scenebench.qa_gen.audit.report; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    writers = ("qa_gen.types", "qa_gen.facts", "qa_gen.rooms", "qa_gen.naming", "camera.views")
    assert "audit.keys" in modules and not any(name in modules for name in writers)


def test_reasoning_types(tmp_path):
    types = read_reasoning_types(None, WORDS)
    assert len(types) == 12 and all(kind.cases and kind.needs for kind in types)
    edited = tmp_path / "types.yaml"
    edited.write_text(
        (CONFIGS / "reasoning_types.yaml").read_text().replace("{depicts}.", "{subject}.")
    )
    with pytest.raises(
        SceneBenchError, match=r"types\.yaml: .*narrative_synthesis.*the answer needs"
    ):
        read_reasoning_types(edited, WORDS)
