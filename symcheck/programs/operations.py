"""Operators and methods on plain data, within bounds: no source can make them large or slow."""

import ast
import operator
import re
from collections.abc import Callable
from pathlib import PurePosixPath

from symcheck.programs.control import Control
from symcheck.programs.values import CONTAINERS, SCALARS, UNKNOWN, Instance, Unknown, Value

MAX_ITEMS, _MAX_TEXT = 2000, 8192
_BINARY: dict[type[ast.AST], Callable[[Value, Value], Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Mult: operator.mul,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_OF_TEXT = """capitalize count decode encode endswith find format isdigit join lower lstrip
    partition removeprefix removesuffix replace rpartition rsplit rstrip split splitlines startswith
    strip title upper"""
_OF_PATHS = "as_posix joinpath is_absolute relative_to with_name with_suffix __fspath__"
_PURE_METHODS = frozenset((*_OF_TEXT.split(), *_OF_PATHS.split(), "index"))
_CHANGES = frozenset(
    [
        "add",
        "append",
        "clear",
        "discard",
        "extend",
        "insert",
        "pop",
        "remove",
        "setdefault",
        "update",
    ]
)
_WIDE_FIELD = re.compile(r"%[^a-zA-Z%]{0,20}?(?:\d{4}|\*)|\{[^{}]{0,40}:[^{}]{0,9}?(?:\d{4}|\{)")


def apply(
    control: Control, function: Callable[..., Value], /, *values: Value, **named: Value
) -> Value:
    """The result of one of Python's own functions, if every argument is known."""
    if not control.is_known(*values, *named.values()):
        return control.guess()
    return _outcome(control, function, *values, **named)


def _outcome(
    control: Control, function: Callable[..., Value], /, *values: Value, **named: Value
) -> Value:
    try:
        result = function(*values, **named)
    except (ArithmeticError, LookupError, ValueError) as error:
        return control.probe_fails(type(error).__name__)
    except (TypeError, AttributeError, OSError):
        return control.guess()
    return UNKNOWN if _is_huge(result) else result


def _is_huge(value: Value) -> bool:
    if isinstance(value, int):
        return value.bit_length() > 64
    if isinstance(value, str | bytes | PurePosixPath):
        return len(value if isinstance(value, bytes) else str(value)) > _MAX_TEXT
    return isinstance(value, CONTAINERS) and len(value) > MAX_ITEMS


def binary(control: Control, kind: ast.AST, left: Value, right: Value) -> Value:
    function = _BINARY.get(type(kind))
    if isinstance(kind, ast.Add) and isinstance(left, list | tuple):
        return _joined(control, left, right)
    is_small = any(one in (0, 1) for one in (left, right) if isinstance(one, int))
    if isinstance(kind, ast.Mult) and not (is_small or type(left) is type(right) is int):
        return UNKNOWN
    if isinstance(kind, ast.Mod) and not _is_modest_format(left):
        return UNKNOWN
    return apply(control, function, left, right) if function else UNKNOWN


def _joined(control: Control, left: list[Value] | tuple[Value, ...], right: Value) -> Value:
    is_sequence = isinstance(right, list | tuple)
    items = [*left, *(right if is_sequence else [UNKNOWN])]
    if len(items) > MAX_ITEMS:
        return UNKNOWN
    whole = items if isinstance(left, list) else tuple(items)
    is_sure = is_sequence and not control.is_unsettled(left) and not control.is_unsettled(right)
    return whole if is_sure else control.unsettle(whole)


def _is_modest_format(template: Value) -> bool:
    return not isinstance(template, str | bytes) or not _WIDE_FIELD.search(str(template))


def compare(control: Control, kind: ast.cmpop, left: Value, right: Value) -> Value:
    if isinstance(kind, ast.In | ast.NotIn):
        found = _contains(control, right, left)
        return UNKNOWN if found is None else found == isinstance(kind, ast.In)
    if isinstance(kind, ast.Is | ast.IsNot):
        if isinstance(left, Unknown) or isinstance(right, Unknown):
            return UNKNOWN
        return (left is right) == isinstance(kind, ast.Is)
    return binary(control, kind, left, right)


def _contains(control: Control, container: Value, item: Value) -> bool | None:
    if not isinstance(container, CONTAINERS) or not control.is_known(item):
        return control.truth(apply(control, operator.contains, container, item))
    if control.is_unsettled(container):
        return None
    if control.truth(_outcome(control, operator.contains, container, item)):
        return True
    return False if control.is_known(list(container)) else None


def subscript(control: Control, container: Value, key: Value) -> Value:
    bounds = (key.start, key.stop, key.step) if isinstance(key, slice) else (key,)
    if not isinstance(container, (*SCALARS, *CONTAINERS)) or not control.is_known(*bounds):
        return control.guess()
    if control.is_unsettled(container) and not (isinstance(container, dict) and key in container):
        return control.guess()
    return _outcome(control, operator.getitem, container, key)


def store(control: Control, container: Value, key: Value, value: Value) -> None:
    if isinstance(container, list) and isinstance(key, slice):
        bounds = (key.start, key.stop, key.step)
        key = key if control.is_known(*bounds) else slice(0, 0)
        value = value if isinstance(value, list | tuple) else [UNKNOWN]
    elif not isinstance(container, list | dict):
        return
    elif not control.is_known(key):
        control.unsettle(container)
        return
    if len(container) <= MAX_ITEMS or isinstance(container, dict):
        is_doubted = control.doubts and isinstance(container, dict)
        _outcome(control, operator.setitem, container, key, UNKNOWN if is_doubted else value)


def method(control: Control, owner: Value, name: str, /, *values: Value, **named: Value) -> Value:
    if isinstance(owner, list | dict | set) and name in _CHANGES:
        return _change(control, owner, name, *values, **named)
    if isinstance(owner, dict) and name == "get" and values and control.is_known(values[0]):
        found = _outcome(control, owner.get, *values)
        return found if not control.is_unsettled(owner) or values[0] in list(owner) else UNKNOWN
    if isinstance(owner, CONTAINERS) and name in ("items", "keys", "values", "copy"):
        view = _outcome(control, lambda: getattr(owner, name)())
        view = view if name == "copy" or view is UNKNOWN else list(view)
        return control.unsettle(view) if control.is_unsettled(owner) else view
    if name in _PURE_METHODS and (name != "format" or _is_modest_format(owner)):
        return apply(
            control, lambda it, *a, **k: getattr(it, name)(*a, **k), owner, *values, **named
        )
    if isinstance(owner, list | dict | set):
        control.unsettle(owner)
    return control.guess()


def _change(control: Control, owner: Value, name: str, /, *values: Value, **named: Value) -> Value:
    if name == "extend" and values and not isinstance(values[0], CONTAINERS):
        values = ([UNKNOWN],)
    if name == "insert" and values and isinstance(values[0], Unknown):
        values = (0, *values[1:])
    takes_key = not isinstance(owner, list) or name in ("insert", "pop", "remove")
    keys = values[:1] if takes_key else ()
    if name == "update" and values and isinstance(values[0], dict):
        keys = ()
    if not control.is_known(*keys) or len(owner) > 10 * MAX_ITEMS:
        control.unsettle(owner)
        return UNKNOWN
    if control.doubts or (name == "extend" and not control.is_known(*values)):
        control.unsettle(owner)
    return _outcome(control, lambda: getattr(owner, name)(*values, **named))


def text_of(control: Control, value: Value, conversion: Callable[[Value], str] = str) -> Value:
    """An exception's text is the loader's message, in which programs look for a library's name."""
    if isinstance(value, Instance) and isinstance(value.names.get("args"), tuple):
        value = next(iter(value.names["args"]), UNKNOWN)
    return apply(control, conversion, value)
