"""Operators and methods on plain data, paid for from the budget."""

import ast
import operator
from collections.abc import Callable, Iterator
from functools import partial

from symcheck.programs import formatting
from symcheck.programs.budget import ITEM, STEP, OverBudgetError, size_of
from symcheck.programs.control import MAX_TEXT, Control
from symcheck.programs.values import CONTAINERS, SCALARS, SECRET, UNKNOWN, Instance, Unknown, Value

MAX_ITEMS = 2000  # a loop over more, such as the files of a data set, is taken as unknown
_MAX_COLLECTED = 1 << 20
_BINARY: dict[type[ast.AST], Callable[[Value, Value], Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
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


def apply(
    control: Control, function: Callable[..., Value], /, *values: Value, **named: Value
) -> Value:
    """Return the result of one of Python's own functions, if every argument is known.

    Its result may be only a few times as large as its arguments, unless it asks the budget itself
    or returns an iterator.
    """
    if (size := control.known_size(*values, *named.values())) is None:
        return control.guess()
    control.budget.allow(size)
    result = _call_catching_errors(control, lambda: collected(control, function(*values, **named)))
    is_nested = isinstance(result, CONTAINERS)  # `split` and `json.loads` make new items too
    control.budget.spend(size_of(result) + (size + ITEM * len(result) if is_nested else 0))
    if isinstance(result, SCALARS) and size_of(result) > MAX_TEXT:
        raise OverBudgetError
    return result


def collected(control: Control, result: Value) -> Value:
    """Turn an iterator into a list, or into an unknown value if it is too long to loop over."""
    if not isinstance(result, Iterator):
        return result
    items: list[Value] = []
    total = 0
    for item in result:
        total += control.known_size(item) or ITEM * size_of(item)
        if len(items) == MAX_ITEMS or total > _MAX_COLLECTED:
            return UNKNOWN
        items.append(item)
    control.budget.spend(total)
    return items


def _call_catching_errors(
    control: Control, function: Callable[..., Value], /, *values: Value, **named: Value
) -> Value:
    try:
        return function(*values, **named)
    except (ArithmeticError, LookupError, ValueError) as error:
        return control.probe_fails(type(error).__name__)
    except (TypeError, AttributeError, OSError):
        return control.guess()


def binary(control: Control, kind: ast.AST, left: Value, right: Value) -> Value:
    if isinstance(kind, ast.Add) and isinstance(left, list | tuple):
        return _concatenated(control, left, right)
    if isinstance(kind, ast.Mod):
        return apply(control, partial(formatting.percent, control.budget), left, right)
    # Like `**` and `<<`, repetition is not evaluated: sound programs make large buffers with it.
    is_switch = any(one in (0, 1) for one in (left, right) if isinstance(one, int))
    if isinstance(kind, ast.Mult) and not (is_switch or type(left) is type(right) is int):
        return UNKNOWN
    function = _BINARY.get(type(kind))
    return apply(control, function, left, right) if function else UNKNOWN


def _concatenated(control: Control, left: list[Value] | tuple[Value, ...], right: Value) -> Value:
    is_sequence = isinstance(right, list | tuple)
    control.budget.spend_on(left, right)
    items = [*left, *(right if is_sequence else [UNKNOWN])]
    whole = items if isinstance(left, list) else tuple(items)
    is_sure = is_sequence and not control.is_incomplete(left) and not control.is_incomplete(right)
    return whole if is_sure else control.mark_incomplete(whole)


def compare(control: Control, kind: ast.cmpop, left: Value, right: Value) -> Value:
    if isinstance(kind, ast.In | ast.NotIn):
        found = _contains(control, right, left)
        return UNKNOWN if found is None else found == isinstance(kind, ast.In)
    if isinstance(kind, ast.Is | ast.IsNot):
        if SECRET in (left, right) and None in (left, right):
            return isinstance(kind, ast.IsNot)
        if isinstance(left, Unknown) or isinstance(right, Unknown):
            return UNKNOWN
        return (left is right) == isinstance(kind, ast.Is)
    return binary(control, kind, left, right)


def _contains(control: Control, container: Value, item: Value) -> bool | None:
    if not isinstance(container, CONTAINERS) or not control.is_known(item):
        return control.truth(apply(control, operator.contains, container, item))
    if control.is_incomplete(container):
        return False if control.cannot_hold(container, item) else None
    _spend_on_search(control, container, item)
    if control.truth(_call_catching_errors(control, operator.contains, container, item)):
        return True
    is_known = len(container) <= 2 * MAX_ITEMS and control.is_known(list(container))
    return False if is_known else None


def _spend_on_search(control: Control, container: Value, item: Value) -> None:
    """Count the cost of comparing the item with each one in a sequence."""
    if isinstance(container, list | tuple):
        control.budget.spend(len(container) * (1 + (control.known_size(item) or 0) // STEP))


def subscript(control: Control, container: Value, key: Value) -> Value:
    bounds = (key.start, key.stop, key.step) if isinstance(key, slice) else (key,)
    if not isinstance(container, (*SCALARS, *CONTAINERS)) or not control.is_known(*bounds):
        return control.guess()
    if container is control.argv and key == 0 and container:
        return container[0]
    if control.is_incomplete(container) and not (
        isinstance(container, dict) and _has_key(container, key)
    ):
        return control.guess()
    result = _call_catching_errors(control, operator.getitem, container, key)
    if isinstance(key, slice):
        control.budget.spend_on(result)
    return result


def store(control: Control, container: Value, key: Value, value: Value) -> None:
    if isinstance(container, list) and isinstance(key, slice):
        bounds = (key.start, key.stop, key.step)
        key = key if control.is_known(*bounds) else slice(0, 0)
        value = value if isinstance(value, list | tuple) else [UNKNOWN]
        control.budget.spend(size_of(value) + len(container))
    elif not isinstance(container, list | dict):
        return
    elif not control.is_known(key):
        control.mark_incomplete(container)
        return
    is_doubted = control.doubts and isinstance(container, dict)
    _call_catching_errors(
        control, operator.setitem, container, key, UNKNOWN if is_doubted else value
    )


def method(control: Control, owner: Value, name: str, /, *values: Value, **named: Value) -> Value:
    if isinstance(owner, list | dict | set) and name in _CHANGES:
        return _mutate(control, owner, name, *values, **named)
    if isinstance(owner, dict) and name == "get" and values and control.is_known(values[0]):
        found = _call_catching_errors(control, owner.get, *values)
        return found if not control.is_incomplete(owner) or _has_key(owner, values[0]) else UNKNOWN
    if isinstance(owner, CONTAINERS) and name in ("items", "keys", "values", "copy"):
        control.budget.spend(size_of(owner) * (3 if name == "items" else 1))
        view = _call_catching_errors(control, lambda: getattr(owner, name)())
        view = view if name == "copy" or view is UNKNOWN else list(view)
        return control.mark_incomplete(view) if control.is_incomplete(owner) else view
    if name in _PURE_METHODS:
        function = partial(formatting.call_method, control.budget, name)
        return apply(control, function, owner, *values, **named)
    if isinstance(owner, list) and name in ("sort", "reverse") and len(owner) < 2:
        return None
    if isinstance(owner, list | dict | set):
        control.mark_incomplete(owner)
    return control.guess()


def _has_key(mapping: dict[Value, Value], key: Value) -> bool:
    try:
        return key in mapping
    except TypeError:  # it cannot be hashed
        return False


def _mutate(control: Control, owner: Value, name: str, /, *values: Value, **named: Value) -> Value:
    if name == "extend" and values and not isinstance(values[0], CONTAINERS):
        values = ([UNKNOWN],)
    if name == "insert" and values and isinstance(values[0], Unknown):
        values = (0, *values[1:])
    takes_key = not isinstance(owner, list) or name in ("insert", "pop", "remove")
    keys = values[:1] if takes_key else ()
    if name == "update" and values and isinstance(values[0], dict):
        keys = ()
    if not control.is_known(*keys):
        control.mark_incomplete(owner)
        return UNKNOWN
    if control.doubts or (name == "extend" and not control.is_known(*values)):
        control.mark_incomplete(owner)
    if name in ("extend", "update"):
        control.budget.spend_on(*values, named)
    elif keys:
        _spend_on_search(control, owner, keys[0])
    return _call_catching_errors(control, lambda: getattr(owner, name)(*values, **named))


def text_of(control: Control, value: Value, conversion: Callable[[Value], str] = str) -> Value:
    """Model `str` or `repr`. An exception's text is the loader's message."""
    if isinstance(value, Instance) and isinstance(value.names.get("args"), tuple):
        value = next(iter(value.names["args"]), UNKNOWN)
    return apply(control, conversion, value)
