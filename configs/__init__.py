"""Presets and editable data that ship with the package."""

from pathlib import Path

from scenebench.core.errors import file_error

CONFIGS = Path(__file__).parent


def preset_path(kind: str, name_or_path: str | Path) -> Path:
    """Return the YAML file of a preset in the folder `kind`, or else the user's own file."""
    shipped = {path.stem: path for path in sorted((CONFIGS / kind).glob("*.yaml"))}
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise file_error(path, "no such preset", f"Give {', '.join(shipped)} or a YAML file.")
    return path
