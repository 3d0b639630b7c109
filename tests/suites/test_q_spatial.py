import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from scenebench.core.errors import SceneBenchError
from scenebench.io.questions import read_questions
from scenebench.suites.q_spatial import HUB_ID, published_q_spatial
from tests.suites.replies import scored


def row(path, value, unit, data=None):
    return {
        "question": "How far?",
        "answer_value": value,
        "answer_unit": unit,
        "question_type": "horizontal_distance",
        "image_path": path,
        "image": data and {"bytes": data, "path": None},
    }


@pytest.fixture
def copy(tmp_path):
    """The published layout, with made-up questions."""
    Image.new("RGB", (8, 8), "red").save(jpeg := io.BytesIO(), "JPEG")
    frame = "QSpatial_scannet/images/scene0015_00/color/200.jpg"
    plus = row("QSpatial_plus/images/IMG_1.jpeg", 96.0, "centimeter", jpeg.getvalue())
    (tmp_path / "copy" / "data").mkdir(parents=True)
    for split, rows in (("scannet", [row(frame, 1.2, "meter")]), ("plus", [plus] * 3)):
        name = f"QSpatial_{split}-00000-of-00001.parquet"
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / "copy" / "data" / name)
    (tmp_path / "scans" / "scene0015_00" / "color").mkdir(parents=True)
    (tmp_path / "scans" / "scene0015_00" / "color" / "200.jpg").write_bytes(jpeg.getvalue())
    return tmp_path / "copy"


def test_both_splits_load_and_overall_is_their_plain_mean(copy, tmp_path):
    published_q_spatial(tmp_path / "out", copy, tmp_path / "scans")
    questions = read_questions(tmp_path / "out" / "questions.jsonl")
    assert [(q.id, q.answer, q.unit) for q in questions[2:]] == [
        ("plus/2", 96, "cm"),
        ("scannet/0", 120, "cm"),
    ]
    assert all(Image.open(question.image).size == (8, 8) for question in questions)
    assert len(list((tmp_path / "out" / "images").iterdir())) == 1
    replies = {
        "plus/0": r"\scalar{1} \distance_unit{meter}",
        "plus/1": "I cannot measure that.",
        "plus/2": "Between 7 and 9 feet.",
        "scannet/0": "About 5 ft 6 in.",
    }
    scores = scored(tmp_path / "out" / "questions.jsonl", tmp_path, lambda q: replies[q.id])
    assert scores.score_table.scores.tolist() == [1, 0, 0, 1]
    assert (scores.metrics["delta_2"], scores.metrics["delta_1.25"]) == (0.5, 0.25)
    assert scores.metrics["q_spatial_overall"] == pytest.approx((1 / 3 + 1) / 2)


def test_scannet_questions_need_the_users_frames(copy, tmp_path, caplog):
    assert len(published_q_spatial(tmp_path / "out", copy)) == 3
    assert "--scannet" in caplog.text
    with pytest.raises(SceneBenchError, match=r"200\.jpg: is not there"):
        published_q_spatial(tmp_path / "other", copy, tmp_path / "copy")


def test_the_hub_is_asked_for_the_tables_alone(copy, tmp_path, monkeypatch):
    def download(name, repo_type, allow_patterns):
        assert (name, repo_type) == (HUB_ID, "dataset") and list(copy.glob(allow_patterns[0]))
        return str(copy)

    def offline(*_, **__):
        raise ConnectionError("no\nroute")

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert len(published_q_spatial(tmp_path / "out")) == 3
    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    with pytest.raises(SceneBenchError, match=r"\(no route\).*--source"):
        published_q_spatial(tmp_path / "out")
