"""YAML files that people edit."""

import re
from pathlib import Path
from typing import Any

import yaml

from scenebench.errors import SceneBenchError
from scenebench.formats.files import check_size
from scenebench.formats.limits import MAX_YAML_BYTES
from scenebench.storage import read_text

_MAX_ALIASES = 20  # each can double the size of what is read


class _Loader(yaml.BaseLoader):
    """Leaves every value a text, so that `no` stays a word, and refuses a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"{key.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def construct_scalar(self, node: Any) -> Any:
        is_null = node.style is None and node.value in ("~", "null", "Null", "NULL")
        return None if is_null else node.value


def read_yaml(path: Path) -> Any:
    check_size(path, MAX_YAML_BYTES)
    # YAML forbids these, but editors and web pages put them in.
    text = read_text(path).expandtabs(4).replace("\N{NO-BREAK SPACE}", " ")
    text = re.sub(r"(?m)^```.*", "", text)
    try:
        if sum(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)) > _MAX_ALIASES:
            raise yaml.MarkedYAMLError(problem=f"it has more than {_MAX_ALIASES} aliases")
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        cause = getattr(error, "problem", None) or "it is not text, or is nested too deeply"
        raise SceneBenchError(f"{path}: not valid YAML{place} ({cause}). Correct it.") from error
