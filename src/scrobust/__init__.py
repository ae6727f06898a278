"""Cluster robustness scores and a stemness index for single-cell data in AnnData."""

from importlib import import_module
from importlib.metadata import version
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import get, pl, smap, tl

__all__ = ["get", "pl", "smap", "tl"]
__version__ = version("scrobust")


def __getattr__(name: str) -> ModuleType:
    # Loaded on first use, so that a pipeline that never plots does not pay for matplotlib.
    if name in __all__:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
