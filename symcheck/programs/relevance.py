"""Whether code in an installed package can bear on loading, judged from its text alone."""

import ast
import re

from symcheck.programs.outline import Piece
from symcheck.programs.values import (
    Class,
    Deferred,
    Definition,
    Function,
    Instance,
    Library,
    Module,
    Origin,
    Scope,
    Value,
)

_LOADING = (
    "DLL",
    "dll",
    "dlopen",
    "LoadLibrary",
    "load_library",
    "load_op_library",
    "find_library",
)
_IMPORTING = (
    *("import_module", "__import__", "sys.path", "sys.modules", "meta_path", "__path__"),
    *("addsitedir", "environ[", "environ.setdefault", "environ.update", "chdir"),
)
_IN_STATEMENTS = (*_LOADING, *_IMPORTING, "exec(", "exit(")
_IN_FUNCTIONS = re.compile(r"\n[ \t]++(?:import \w|from \S++ import |global )")
_CALLED = re.compile(r"(?<![\w.])([A-Za-z_][\w.]*+)\(")
_TARGET = re.compile(r"([^\W\d]\w*+)[\w.]*+( *+[-+|,])?")
_CHAINED = re.compile(r"\w++ *+= *+\w++ *+=(?!=)")
_BASES = re.compile(r"class \w++(?:\(([^()]{0,300}+)\))?")
_DEPTH = 2  # of calls within calls
_LONGEST_SEARCHED, _LONGEST_MANAGER = 20_000, 1500


def must_run(piece: Piece, scope: Scope) -> bool:
    """For a simple top-level statement. An assignment that need not run can be put off."""
    text = piece.text
    if scope.module.holds_library or piece.name in scope.names or _CHAINED.match(text):
        return True
    if not piece.name and (target := _TARGET.match(text)):
        if target[2] or isinstance(scope.names.get(target[1]), Deferred | list | dict | set):
            return target[1] != "__all__" or "__path__" in scope.names
        if _is_library(_named(target[0], scope)):
            return True
    return _has_any(text, _IN_STATEMENTS) or _calls_what_matters(text, scope, _DEPTH)


def matters(definition: Definition, depth: int = _DEPTH) -> bool:
    if definition.scope.module.origin is Origin.OWN:
        return True
    if definition.matters is None:
        definition.matters = False  # for recursion
        text = definition.text
        if isinstance(definition, Class):
            is_manager = "__enter__" in text and len(text) < _LONGEST_MANAGER
            header = _BASES.search(text)
            bases = (
                _named(name, definition.scope)
                for name in re.findall(r"[\w.]+", header[1] or "" if header else "")
            )
            definition.matters = (
                is_manager
                or _has_any(text, _LOADING)
                or any(isinstance(base, Class) and matters(base) for base in bases)
            )
        else:
            definition.matters = has_effects(text) or (
                depth > 0 and _calls_what_matters(text, definition.scope, depth - 1)
            )
    return definition.matters


def _is_library(value: Value) -> bool:
    """Or an object that stands for one."""
    kind = value.kind if isinstance(value, Instance) else None
    return isinstance(value, Library) or bool(kind and kind.matters and "DLL" in kind.text)


def has_effects(function: str) -> bool:
    return _has_any(function, (*_LOADING, *_IMPORTING)) or bool(_IN_FUNCTIONS.search(function))


def has_loads(function: str) -> bool:
    return _has_any(function, _LOADING) or bool(re.search(r"\bimport(?: \w|_module)", function))


def registers_operator(definition: Piece) -> bool:
    """Whether a function's decorator names an operator, which then has to exist."""
    return definition.text[0] == "@" and "::" in definition.text.partition("\n")[0]


def size(function: Function) -> int:
    """Without its docstring."""
    before, _, rest = function.text.partition('"""')
    return len(before) + len(rest.partition('"""')[2])


def is_generator(function: Function) -> bool:
    return "yield" in function.text and any(
        isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(function.node)
    )


def _has_any(text: str, words: tuple[str, ...]) -> bool:
    return any(map(text.__contains__, words))


def _calls_what_matters(text: str, scope: Scope, depth: int) -> bool:
    for dotted in set(_CALLED.findall(text[:_LONGEST_SEARCHED])) if "(" in text else ():
        callee = _named(dotted, scope)
        if isinstance(callee, Instance):
            callee = callee.kind
        if isinstance(callee, Function | Class) and matters(callee, depth):
            return True
    return False


def _named(dotted: str, scope: Scope) -> Value:
    """The value, or the one whose attribute it is, as far as it is had without evaluating."""
    first, *rest = dotted.split(".")
    value = (scope.holder(first) or {}).get(first)
    for name in rest:
        if not isinstance(value, Module):
            break
        value = None if value.origin is Origin.STANDARD else value.names.get(name)
    return value
