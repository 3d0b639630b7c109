"""From a Gaussian splat to a video question benchmark. The names of `api` are here too."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any

from scenebench import api
from scenebench.core.checkout import find_outer_packages

if TYPE_CHECKING:
    from scenebench.api import *  # noqa: F403

__version__ = "0.1.0"


class _CallablePackage(ModuleType):
    """`export`, `review` and `synth` name both a package and its command's function."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return getattr(api, self.__name__.rpartition(".")[2])(*arguments, **keywords)


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return getattr(api, name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing a subpackage binds it here, which would hide the function of its name.
        if isinstance(value, ModuleType) and name in dir(api):
            value.__class__ = _CallablePackage
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return ["__version__", "api", *dir(api)]


def _register_environments(gymnasium: Any) -> None:
    for name in ("Explore", "Navigate"):
        module = f"scenebench.agents.environments.{name.lower()}"
        gymnasium.register(
            f"scenebench/{name}-v0", f"{module}:{name}Env", vector_entry_point=f"{module}:batched"
        )


class _AfterGymnasium:
    """Registers the environments if Gymnasium is imported later. It has no plug-ins, and to
    import it here would slow every command."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        if name != "gymnasium":
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, _AfterGymnasium))
        spec = next(filter(None, (finder.find_spec(name, None) for finder in others)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:
                    _register_environments(module)

            spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec


find_outer_packages()
sys.modules[__name__].__class__ = _Package
if sys.modules.get("gymnasium"):
    _register_environments(sys.modules["gymnasium"])
else:
    sys.meta_path.insert(0, _AfterGymnasium())
