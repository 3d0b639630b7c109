"""From a model's name to a model."""

import difflib
import importlib
from dataclasses import dataclass
from pathlib import Path

from scenebench.errors import SceneBenchError
from scenebench.models.interface import Model
from scenebench.models.managed import ManagedModel
from scenebench.models.settings import ModelSettings
from scenebench.plugins import is_plugin


@dataclass(frozen=True)
class Provider:
    module: str  # in scenebench.models.adapters, with a `connect(name, settings) -> Adapter`
    install: str


PROVIDERS = {
    "openai": Provider("openai_chat", "scenebench"),
    "anthropic": Provider("anthropic_messages", "scenebench[api]"),
    "google": Provider("gemini", "scenebench[api]"),
    "hf": Provider("local", "scenebench[local]"),
}
_PLUGIN = Provider("plugin", "scenebench")


def open_model(settings: ModelSettings, *, default_cache: Path | None = None) -> Model:
    """A model with retries and bounded concurrency. Open it once, and share it between threads.

    Replies are kept in `settings.cache`, or else in `default_cache`, or else not at all.
    """
    provider, name = _provider(settings.model)
    try:
        module = importlib.import_module(f"scenebench.models.adapters.{provider.module}")
    except ImportError as error:
        raise SceneBenchError(
            f"{settings.model}: needs {error.name or 'a package'}, which cannot be imported. "
            f"Run: pip install '{provider.install}'"
        ) from error
    return ManagedModel(module.connect(name, settings), settings, settings.cache or default_cache)


def _provider(model: str) -> tuple[Provider, str]:
    prefix, _, name = model.partition("/")
    if is_plugin(model):
        return _PLUGIN, model
    if prefix in PROVIDERS and name:
        return PROVIDERS[prefix], name
    remedy = (
        "Use openai/NAME (with --base-url for vLLM or Ollama), anthropic/NAME, google/NAME, "
        "hf/ID_OR_FOLDER or my_file.py:MyModel."
    )
    if not model:
        raise SceneBenchError(f"No model is named: add --model. {remedy}")
    if name:
        likely = difflib.get_close_matches(prefix.lower(), PROVIDERS, n=1, cutoff=0.75)
        remedy = f"Did you mean {f'{likely[0]}/{name}' if likely else f'hf/{model}'}? {remedy}"
    raise SceneBenchError(f"{model}: is not of the form provider/name. {remedy}")
