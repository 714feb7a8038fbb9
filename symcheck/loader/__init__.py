"""A pure simulation of ld.so: a file and a process give a load graph, and what is unresolved."""

from symcheck.loader.dlopen import Loader
from symcheck.loader.failures import (
    Failure,
    MissingVersion,
    NotFound,
    Refusal,
    Refused,
    StaticTls,
    Unresolved,
)
from symcheck.loader.objects import Edge, Loaded, Route, Step
from symcheck.loader.process import Load, Process

__all__ = [
    "Edge",
    "Failure",
    "Load",
    "Loaded",
    "Loader",
    "MissingVersion",
    "NotFound",
    "Process",
    "Refusal",
    "Refused",
    "Route",
    "StaticTls",
    "Step",
    "Unresolved",
]
