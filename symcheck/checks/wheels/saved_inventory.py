"""Reads what `symcheck show --format json` printed. Keys that a later release adds are left out."""

import json
import re
from collections.abc import Callable
from typing import Any

from symcheck.errors import InputError
from symcheck.formats.fatbin import Architecture
from symcheck.host.paths import native
from symcheck.report.inventory import SCHEMA_VERSION, Inventory
from symcheck.report.types import BuiltFor

_MAX_SIZE = 1 << 26
_WHAT_IT_IS = "give a wheel, a folder of wheels, or what `symcheck show --format json` printed"

Reading = Callable[[Any], Any]  # gives a field's value, or raises ValueError


def read_saved(path: str) -> list[Inventory]:
    try:
        with open(native(path), "rb") as file:
            saved = json.loads(file.read(_MAX_SIZE))
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except OSError as error:
        raise InputError(f"{path}: {(error.strerror or 'cannot be read').lower()}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error}); {_WHAT_IT_IS}") from None
    if not isinstance(saved, dict) or not isinstance(saved.get("inventory"), list):
        raise InputError(f"{path}: it has no list `inventory`; {_WHAT_IT_IS}")
    if saved.get("schema") != SCHEMA_VERSION:
        schema = json.dumps(saved.get("schema"))
        raise InputError(
            f"{path}: its `schema` is {schema}, and this symcheck reads {SCHEMA_VERSION}"
        )
    return [
        _read_inventory(f"{path}: entry {n}", one) for n, one in enumerate(saved["inventory"], 1)
    ]


def _read_inventory(place: str, entry: object) -> Inventory:
    fields = {}
    for key, read in _FIELDS.items():
        if isinstance(entry, dict) and key not in entry and key in _ADDED_LATER:
            continue
        if not isinstance(entry, dict) or key not in entry:
            raise InputError(f"{place} has no `{key}`")
        try:
            fields[key] = read(entry[key])
        except (ValueError, KeyError, InputError):
            raise InputError(f"{place} has a malformed `{key}`") from None
    return Inventory(**fields)


def _typed(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise ValueError
    return value


def _number(value: Any) -> Any:
    return _typed(value, int)


def _text(value: Any) -> Any:
    return _typed(value, str)


def _matching(pattern: str) -> Reading:
    return lambda value: _typed(re.fullmatch(pattern, _text(value)), re.Match)[0]


def _or_null(read: Reading) -> Reading:
    return lambda value: None if value is None else read(value)


def _list_of(read: Reading) -> Reading:
    return lambda value: tuple(map(read, _typed(value, list)))


def _mapping_of(read: Reading) -> Reading:
    return lambda value: {key: read(item) for key, item in _typed(value, dict).items()}


def _gpu(value: Any) -> Any:
    Architecture.parse(_matching(r"(sm|compute)_\w+")(value))
    return value


def _built_for(value: Any) -> BuiltFor:
    return BuiltFor(_text(_typed(value, dict)["package"]), _list_of(_VERSION)(value["releases"]))


_VERSION = _matching(r"v?\d[\w.!+]{0,255}")
_FIELDS: dict[str, Reading] = {
    "path": _text,
    "name": _or_null(_text),
    "version": _or_null(_VERSION),
    "tags": _or_null(_matching(r"[\w.]{1,255}-[\w.]{1,255}-[\w.]{1,255}")),
    "requires_python": _or_null(_text),
    "architecture": _or_null(_text),
    "modules": _list_of(_text),
    "bundled": _mapping_of(_number),
    "outside": _list_of(_text),
    "unpromised": _list_of(_text),
    "lowest_tag": _or_null(_text),
    "lowest_tag_set_by": _mapping_of(_list_of(_text)),
    "cxx11_abi": _list_of(_number),
    "stable_abi": _or_null(_text),
    "gpu_architectures": _list_of(_gpu),
    "built_for": _list_of(_built_for),
    "msvc_runtime": _or_null(_mapping_of(_VERSION)),
}
_ADDED_LATER = ("msvc_runtime",)
