import difflib
import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.core.errors import SceneBenchError
from scenebench.scoring import meteor as meteor_module
from scenebench.scoring.meteor import meteor, meteor_statistics
from scenebench.scoring.text_metrics import bleu, ngram_statistics, rouge_l, tokenise

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="needs Java")


def original(name):
    return pytest.importorskip(f"pycocoevalcap.{name}")


@pytest.fixture(scope="module")
def coco(samples):
    folder = samples / "scoring" / "coco_captions"
    said, wanted = (json.loads((folder / name).read_text()) for name in ("res.json", "gts.json"))
    return [tokenise(said[k][0]) for k in said], [[*map(tokenise, wanted[k])] for k in said]


def test_the_published_coco_figures(coco):
    statistics, cider = ngram_statistics(*coco)
    sums = statistics.sum(axis=0)
    assert sums.tolist() == [9893, 9855, 9893, 8893, 7893, 6893, 5732, 2510, 1043, 423]
    figures = [bleu(sums, 1), bleu(sums, 4), np.mean([*map(rouge_l, *coco)]), cider.mean()]
    assert figures == pytest.approx([0.579, 0.191, 0.396, 0.600], abs=0.001)


@needs_java
def test_the_published_meteor_through_the_original(coco):
    original("meteor")
    statistics, variant = meteor_statistics(*coco, "auto")
    assert variant == "original"
    assert meteor(statistics.sum(axis=0)) == pytest.approx(0.1952546718, abs=1e-8)


sentences = st.lists(st.sampled_from("abcd"), min_size=1, max_size=9)


@given(
    st.lists(
        st.tuples(sentences | st.just([]), st.lists(sentences, min_size=1, max_size=3)), min_size=1
    )
)
def test_any_set_scores_as_in_pycocoevalcap(items):
    said = {n: [" ".join(words)] for n, (words, _) in enumerate(items)}
    wanted = {n: [*map(" ".join, some)] for n, (_, some) in enumerate(items)}
    candidates, references = zip(*items, strict=True)
    statistics, cider = ngram_statistics(candidates, references)
    expected = original("bleu.bleu").Bleu(4).compute_score(wanted, said, verbose=0)[0]
    assert [bleu(statistics.sum(axis=0), n) for n in (1, 2, 3, 4)] == pytest.approx(expected)
    assert cider == pytest.approx(original("cider.cider").Cider().compute_score(wanted, said)[1])
    expected = original("rouge.rouge").Rouge().compute_score(wanted, said)[1]
    assert [*map(rouge_l, candidates, references)] == pytest.approx(expected)


def test_a_short_candidate_is_penalised():
    statistics, _ = ngram_statistics([["a", "b"]], [[["a", "b", "c", "d"]]])
    assert bleu(statistics[0], 1) == pytest.approx(np.exp(-1))


def test_meteor_by_stems_follows_the_formula():
    said = [tokenise("the red chairs"), tokenise("a lamp"), ()]
    wanted = [[tokenise("no"), tokenise("the red chair")], [tokenise("a tall lamp")], [("a",)]]
    statistics, variant = meteor_statistics(said, wanted, "stems")
    recall = 1 / 1.75
    expected = [(0.25 + 0.75 + 0.6 * 0.75) / 1.75, recall / (0.85 + 0.15 * recall) * 0.4, 0]
    assert (variant, meteor(statistics).tolist()) == ("stems", pytest.approx(expected))


def test_a_broken_java_is_named_and_the_stand_in_used(monkeypatch, caplog):
    failing = ["sh", "-c", "echo no heap >&2; exit 1"]
    monkeypatch.setattr(meteor_module, "_java_command", lambda: failing)
    assert meteor_statistics([("a",)], [[("a",)]], "auto")[1] == "stems"
    assert "no heap" in caplog.text
    with pytest.raises(SceneBenchError, match="no heap"):
        meteor_statistics([("a",)], [[("a",)]], "original")


def test_tokens():
    text = """The cat's "red" mat (left) won't fit 2.5m, e.g. 1,000 well-lit... I cannot?!"""
    expected = (
        "the cat 's red mat -lrb- left -rrb- wo n't fit 2.5 m e.g. 1,000 well-lit i can not ?!"
    )
    assert tokenise(text) == tuple(expected.split())


@needs_java
def test_tokens_agree_with_the_original_on_real_replies(samples):
    files = sorted((samples / "replies").glob("*.jsonl"))
    replies = [json.loads(line)["reply"] for f in files for line in f.read_text().splitlines()]
    tokeniser = original("tokenizer.ptbtokenizer").PTBTokenizer()
    theirs = tokeniser.tokenize({n: [{"caption": reply}] for n, reply in enumerate(replies)})
    agreed = total = 0
    for n, reply in enumerate(replies):
        pair = theirs[n][0].split(), list(tokenise(reply))
        blocks = difflib.SequenceMatcher(None, *pair, autojunk=False).get_matching_blocks()
        agreed, total = agreed + sum(block.size for block in blocks), total + max(map(len, pair))
    assert agreed >= 0.99 * total
