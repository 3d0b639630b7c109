"""The files that list a furniture library's models."""

from pathlib import Path

from scenebench.core.errors import file_error

_SUFFIXES = (".sh3f", ".csv")


def library_files(folder: Path) -> list[Path]:
    """Return the .sh3f and CSV files of a folder, or the one that is given."""
    if not folder.exists():
        raise file_error(folder, "no such folder", "Give a folder of furniture with --furniture.")
    paths = sorted(folder.iterdir()) if folder.is_dir() else [folder]
    if found := [p for p in paths if p.suffix.lower() in _SUFFIXES and p.name[0] not in ".~"]:
        return found
    remedy = "Give Sweet Home 3D libraries, or meshes with a CSV of their name and height."
    raise file_error(folder, "it holds no .sh3f file and no CSV", remedy)
