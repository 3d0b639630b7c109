import pytest

from scenebench.core.errors import SceneBenchError
from scenebench.io.vocabulary import read_vocabulary


def read(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8")
    return read_vocabulary(tmp_path / "mine.yaml")


@pytest.mark.parametrize(
    ("label", "lineage"),
    [
        ("Couches", ("sofa",)),
        (" Bedside_Table ", ("nightstand",)),
        ("arm-chair", ("armchair", "chair")),
        ("rattan armchair", ("rattan armchair", "armchair", "chair")),
        ("downlights", ("downlight", "ceiling light", "lamp")),
        ("chair cover", ("chair cover",)),
        ("glass", ("glass",)),
        ("", ("",)),
    ],
)
def test_lineage(label, lineage):
    assert read_vocabulary().lineage(label) == lineage


def test_kinds_and_ignored_labels():
    vocabulary = read_vocabulary()
    assert vocabulary.is_a("armchair", "Chair")
    assert not vocabulary.is_a("chair", "armchair")
    assert vocabulary.ignores("Walls")
    assert not vocabulary.ignores("wall clock")
    assert vocabulary.area_of("bunk bed") == "sleeping area"
    assert vocabulary.rooms_for(["desk", "bed", "cup"]) == ["bedroom", "office"]


def test_a_file_of_ones_own_adds_and_overrides(tmp_path):
    lines = ["synonyms:", "  couch: [sofa, 沙发]", "parents: {desk: furniture}", "ignore: no, 12"]
    vocabulary = read(tmp_path, "\n".join([*lines, "keep: [floor]"]))
    assert {vocabulary.category(name) for name in ("sofa", "settee", "沙发", "couch")} == {"couch"}
    assert vocabulary.lineage("loveseat") == ("loveseat", "couch")
    assert vocabulary.area_of("settee") == "sitting area"
    assert vocabulary.lineage("desk") == ("desk", "furniture")
    assert all(map(vocabulary.ignores, ["no", "12", "wall"]))
    assert not vocabulary.ignores("floor")
    assert read_vocabulary().category("couch") == "sofa"


@pytest.mark.parametrize(
    ("cause", "text"),
    [
        ("unknown section 'synonym'", "synonym: {a: [b]}"),
        ("cycle", "parents: {chair: armchair}"),
        ("2 parents", "parents: {chair: [armchair, stool]}"),
        ("under both", "synonyms: {a: [c], b: [c]}"),
        ("both a category and a synonym", "synonyms: {a: [b], b: [c]}"),
        ("not a list of labels", "ignore: {wall: yes}"),
    ],
)
def test_the_message_names_the_cause(tmp_path, cause, text):
    with pytest.raises(SceneBenchError, match=f"mine.yaml.*{cause}"):
        read(tmp_path, text)
