import re
from pathlib import Path

from scenebench import api

PAGE = (Path(__file__).parents[1] / "docs/api.md").read_text(encoding="utf-8")


def test_the_page_lists_every_public_name():
    assert set(api.__all__) <= set(re.findall(r"`(\w+)`", PAGE))


def test_the_pages_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    [example] = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    exec(example, {})
    assert "'accuracy'" in capsys.readouterr().out
