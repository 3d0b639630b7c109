"""A user's own model: a class with an `ask` method."""

import inspect
from collections.abc import Sequence

from scenebench.errors import SceneBenchError
from scenebench.models.adapter import RequestError
from scenebench.models.interface import Completion, Message, Schema
from scenebench.models.settings import ModelSettings
from scenebench.plugins import explain, load_plugin, plugin_digest


class Plugin:
    def __init__(self, name: str, settings: ModelSettings) -> None:
        self._name, make = name, load_plugin(name)
        self.identity = plugin_digest(name)
        try:
            model = make(settings) if inspect.signature(make).parameters else make()
            self._ask = model.ask
        except SceneBenchError:
            raise
        except Exception as error:
            raise SceneBenchError(
                f"{name}: {explain(error)}. A model is a class that takes the settings or nothing, "
                "and has a method ask(messages, schema=None)."
            ) from error

    def ask(self, messages: Sequence[Message], schema: Schema | None) -> Completion:
        try:
            reply = self._ask(messages, schema=schema)
        except (SceneBenchError, RequestError):
            raise
        except (ConnectionError, TimeoutError) as error:
            raise RequestError(explain(error), transient=True) from error
        except Exception as error:
            raise RequestError(explain(error), remedy="Correct the model's code.") from error
        if not isinstance(reply, str | Completion):
            raise SceneBenchError(
                f"{self._name}: ask returned {type(reply).__name__}. Return a str or a Completion."
            )
        return Completion(reply) if isinstance(reply, str) else reply


connect = Plugin
