import json
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

from scenebench.cli import main
from scenebench.core.errors import SceneBenchError
from scenebench.core.limits import MAX_DEPTH, MAX_NESTING, LengthLimit
from scenebench.io.documents import parse_json, read_yaml
from scenebench.io.labels import check_ancestry
from scenebench.io.splats.reading import read_splat
from tests.oversized import CASES, Inputs


@pytest.mark.parametrize("name", CASES)
def test_past_a_limit_the_command_refuses_in_one_line(tmp_path, capsys, name):
    limit, make = CASES[name]
    program, *arguments = make(Inputs(tmp_path, realistic=False))
    assert getattr(main, program.replace("-", "_"))([str(word) for word in arguments]) == 2
    assert limit in capsys.readouterr().err.splitlines()[-1]


def test_an_archive_is_unpacked_no_further_than_it_declares(tmp_path):
    *_, path = CASES["an archive that understates its size"][1](Inputs(tmp_path, realistic=False))
    tracemalloc.start()
    with pytest.raises(SceneBenchError):
        read_splat(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
    with zipfile.ZipFile(path, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("meta.json", "{}")
    with pytest.raises(SceneBenchError, match="neither stored nor deflated"):
        read_splat(path)


@pytest.mark.parametrize("indent", [None, 1])
def test_entries_are_counted_before_parsing(indent):
    pose = np.eye(4).tolist()
    documents = [
        {"nodes": [{"id": n, "label": 'says "id"'} for n in range(7)]},
        {"world_to_camera": [pose] * 7, "K": [pose] * 7},
        {"K": [pose] * 7, "world_to_camera": [pose] * 7},
    ]
    for text in (json.dumps(document, indent=indent) for document in documents):
        LengthLimit(7, "things", "", ("id",)).check_text(Path(), text)
        with pytest.raises(SceneBenchError, match="limit of 6 things"):
            LengthLimit(6, "things", "", ("id",)).check_text(Path(), text)


def test_the_limits_themselves_are_allowed(tmp_path):
    check_ancestry(Path(), {str(n + 1): str(n) for n in range(MAX_DEPTH)})
    nested = '{"a": ' * MAX_NESTING + '"b"' + "}" * MAX_NESTING
    assert parse_json(nested, "file") == json.loads(nested)
    with pytest.raises(SceneBenchError, match="nested more deeply"):
        parse_json(f"[{nested}]", "file")
    (tmp_path / "a.yaml").write_text(nested)
    assert read_yaml(tmp_path / "a.yaml") == json.loads(nested)


def test_aliases_count_towards_nesting(tmp_path):
    lines = ["a0: &a0 x", *(f"a{n + 1}: &a{n + 1} [*a{n}]" for n in range(MAX_NESTING))]
    (tmp_path / "a.yaml").write_text("\n".join(lines))
    with pytest.raises(SceneBenchError, match="nested more deeply"):
        read_yaml(tmp_path / "a.yaml")
