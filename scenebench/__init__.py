"""From a Gaussian splat to a video question benchmark. The names of `api` are here too."""

import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

from scenebench import api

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


sys.modules[__name__].__class__ = _Package
