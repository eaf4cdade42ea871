"""Listens to a machine and says whether a rolling bearing is failing, and which part.

    verdict = listenstick.diagnose("pump.wav", rpm=1480, bearing="6205")

docs/python.md describes these names. Each is imported on first use, so this import is cheap.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from listenstick.errors import InputError, ListenstickError

if TYPE_CHECKING:
    from listenstick.api import Analyser, diagnose, diagnose_bearings, learn, locate
    from listenstick.results import Location, State, Verdict

    __version__: str

__all__ = [
    "Analyser",
    "InputError",
    "ListenstickError",
    "Location",
    "State",
    "Verdict",
    "diagnose",
    "diagnose_bearings",
    "learn",
    "locate",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in __all__:
        return getattr(import_module("listenstick.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
