"""Find the communities in a network, and keep them current as it grows.

Names load on first use, so that `coterie --help` imports no numeric library.
"""

import importlib
from typing import TYPE_CHECKING, Any

from coterie.errors import InputError

if TYPE_CHECKING:
    from coterie import metrics
    from coterie.api import detect, load
    from coterie.estimators import GAER, MOEACPI, Leiden
    from coterie.io import read
    from coterie.live.placement import Placement
    from coterie.network.network import Network
    from coterie.result import Result

__version__ = "0.1.0"
__all__ = [
    "GAER",
    "MOEACPI",
    "InputError",
    "Leiden",
    "Network",
    "Placement",
    "Result",
    "detect",
    "load",
    "metrics",
    "read",
]

_HOMES = {
    "GAER": "estimators",
    "Leiden": "estimators",
    "MOEACPI": "estimators",
    "Network": "network.network",
    "Placement": "live.placement",
    "Result": "result",
    "detect": "api",
    "load": "api",
    "read": "io",
}


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return importlib.import_module("coterie.metrics")
    if name not in _HOMES:
        raise AttributeError(f"module 'coterie' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"coterie.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
