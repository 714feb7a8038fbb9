"""Spells the paths in a library caller's results as Windows does."""

import os
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from symcheck.host.paths import with_native_paths

Record = TypeVar("Record")


def for_this_machine(value: Record) -> Record:
    """Return the value with drive letters in all its paths on Windows, and unchanged elsewhere."""
    return cast(Record, _respelled(value)) if os.name == "nt" else value


def _respelled(value: Any) -> Any:
    if isinstance(value, str):
        return with_native_paths(value)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_respelled, value))
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: _respelled(getattr(value, f.name)) for f in fields(value)})
    return value
