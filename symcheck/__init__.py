"""Tells whether a compiled Python extension will load, why not, and what fixes it.

The names in `__all__`, and `symcheck.integrations`, are public. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from symcheck.api.build_flags import flags
    from symcheck.api.checking import check, check_environment
    from symcheck.api.explaining import explain
    from symcheck.api.graph import load_graph
    from symcheck.report import Finding, Fix, Flags, InputError, LinkError, Report, Result

__version__ = "0.1.0"
__all__ = [
    "Finding",
    "Fix",
    "Flags",
    "InputError",
    "LinkError",
    "Report",
    "Result",
    "check",
    "check_environment",
    "explain",
    "flags",
    "load_graph",
]

# Imported at first use, so that a plugin that is never called costs nothing.
_FUNCTIONS = {
    "check": "api.checking",
    "check_environment": "api.checking",
    "explain": "api.explaining",
    "flags": "api.build_flags",
    "load_graph": "api.graph",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_FUNCTIONS.get(name, 'report')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
