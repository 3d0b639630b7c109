"""The files of a model that is a folder here or a repository on the hub. Torch is not imported."""

from pathlib import Path
from typing import Any

from scenebench.core.digests import bytes_digest
from scenebench.core.errors import SceneBenchError
from scenebench.core.files import read_json


def local_folder(name: str) -> Path | None:
    """Return the folder that a model's name stands for, or None for a hub id."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder
    if name.startswith((".", "/", "~")) or name.count("/") > 1:
        raise SceneBenchError(f"hf/{name}: there is no folder {folder}. Check the path.")
    return None


def model_file(name: str, file: str) -> Path | None:
    """Return a model's file, downloaded if need be; None if it is absent or unreachable."""
    if folder := local_folder(name):
        return folder / file if (folder / file).is_file() else None
    try:
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(name, file))
    except (ImportError, OSError, ValueError):
        return None  # loading the model says what is wrong


def model_json(name: str, file: str) -> dict[str, Any]:
    """Read a model's JSON file, or return {} if there is none."""
    if (path := model_file(name, file)) is None:
        return {}
    if not isinstance(fields := read_json(path), dict):
        raise SceneBenchError(f"{path}: is not a JSON object. Download or train the model again.")
    return fields


def weight_files(name: str, holding: str) -> list[Path]:
    """The safetensors files, leaving out shards that have no tensor with `holding` in its name."""
    files = {"model.safetensors"}
    if shards := model_json(name, "model.safetensors.index.json").get("weight_map"):
        files = {file for key, file in shards.items() if holding in key}
    return [path for file in sorted(files) if (path := model_file(name, file))]


def weights_version(name: str) -> str:
    """Return a string that changes when the model's weights do."""
    if (folder := local_folder(name)) is None:
        config = model_file(name, "config.json")
        return config.parent.name if config else ""  # the hub's commit
    files = sorted(filter(Path.is_file, folder.iterdir()))
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return bytes_digest(repr(stamps).encode())
