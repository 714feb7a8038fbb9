"""Whether code in an installed package can bear on loading, judged from its text alone."""

import ast
import re
from functools import lru_cache

from symcheck.programs.outline import LONG_STRING, Piece
from symcheck.programs.values import (
    Class,
    Deferred,
    Definition,
    Either,
    Function,
    Instance,
    Library,
    Module,
    Origin,
    Scope,
    Unknown,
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
    *("module_from_spec", "ExtensionFileLoader", "load_dynamic", "load_source", "FFI("),
    *("runpy.", "addsitedir", "environ[", "environ.setdefault", "environ.update", "chdir"),
)
_IN_ANY = (*_LOADING, *_IMPORTING)
_IN_STATEMENTS = (*_IN_ANY, "exec(", "exit(")
_IN_LOOPS = ("import ", "path", "Path", "exists", ".so", "open(", "suppress", "raise ")
_IN_FUNCTIONS = re.compile(r"(?:\n[ \t]|\): |; )[ \t]*+(?:import \w|from \S++ import |global )")
_VERSION_GUARD = re.compile(r"raise (?:Import|System|Runtime)Error")
_RUNS_A_FILE = re.compile(r"compile\(\w++\.read\(\)")
_CALLED = re.compile(r"(?<![\w.])([A-Za-z_][\w.]*+)\(")
_DECORATOR = re.compile(r"@([\w.]++)")
_OWN_METHOD = re.compile(r"(?:self|cls)\.(\w++)\(")
_TARGET = re.compile(r"([^\W\d]\w*+)[\w.]*+( *+[-+|,])?")
_PATCH = re.compile(r"([\w.]+)\.\w++ *+=(?!=)|setattr\(([\w.]++),")
_CHAINED = re.compile(r"\w++ *+= *+\w++ *+=(?!=)")
_BASES = re.compile(r"class \w++\(?+([^():]{0,300}+)")
_CHANGED = re.compile(
    r"(?:\n[ \t]++(?:def |class )?|\bfor |\bas )(\w++)(?= *+(?:[-+|]?=(?!=)|in\b|[:,]))"
    r"|\n[ \t]++(\w++)[.\[]"
)
_TELLING_CALLS, _IDLE_CALLS, FEW_CALLS = 4, 12, 30
_DEPTH, _FAR = 12, 9  # the calls within calls that are left: at the start, and far from it
_IMPORT = re.compile(r"\b(?:from (\.*+)([\w.]*+) )?import (\([^)]*+|[^\n;]*+)")
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__")
_LONGEST_SEARCHED, _LONGEST_MANAGER = 20_000, 1500


def must_run(piece: Piece, scope: Scope) -> bool:
    """Whether a top-level statement may bear on loading, and so cannot be skipped or put off."""
    if piece.kind in ("import", "whole") or scope.module.holds_library:
        return True
    text = piece.text
    if piece.kind == "compound":
        if not text.startswith(("for", "while", "with")) or _has_any(text, _IN_LOOPS):
            return True
    elif piece.name:
        if _CHAINED.match(text) or (
            piece.name in scope.names and piece.name in text[len(piece.name) :]
        ):
            return True
    elif target := _TARGET.match(text):
        if target[2] or isinstance(scope.names.get(target[1]), Deferred | list | dict | set):
            return target[1] != "__all__" or "__path__" in scope.names
        if _is_library(_named(target[0], scope)):
            return True
        # It may give another module a name that a later import asks for.
        if (patch := _PATCH.match(text)) and isinstance(
            _named(patch[1] or patch[2], scope), Module
        ):
            return True
    return (
        _has_any(text, _IN_STATEMENTS)
        or _calls_what_matters(text, scope, _DEPTH)
        or _touches_lazy_name(text, scope)
    )


def may_load(lines: str, scope: Scope) -> bool:
    """Whether a definition's decorators, or the statements in a class's body, may load."""
    text = _DECORATOR.sub(r" \1(", lines)
    return "import " in text or _has_any(text, _IN_ANY) or _calls_what_matters(text, scope, _FAR)


def _touches_lazy_name(text: str, scope: Scope) -> bool:
    """Whether the text asks a module for a name that only its `__getattr__` can supply."""
    for name in scope.module.lazy_names:
        module = scope.names[name]
        if isinstance(module, Module) and f"{name}." in text:
            asked = re.findall(rf"\b{name}\.(\w++)", text)
            if any(one not in module.names for one in asked):
                return True
    return False


def names_changed(piece: Piece, scope: Scope) -> list[str]:
    """Return the names that a skipped statement may bind, or whose contents it may change."""
    data = (Deferred, list, dict, set)
    return [
        bound or changed
        for bound, changed in _CHANGED.findall(piece.text)
        if bound or isinstance(scope.names.get(changed), data)
    ]


def matters(definition: Definition, depth: int = _DEPTH) -> bool:
    if definition.scope.module.origin is Origin.OWN:
        return True
    if definition.matters is None:
        definition.matters = False  # for recursion
        text = definition.text
        if isinstance(definition, Class):
            definition.matters = _class_matters(text, definition.scope)
        else:
            definition.matters = _body_matters(text, definition.scope, depth)
    return definition.matters


def method_matters(kind: Class, name: str, depth: int = _DEPTH) -> bool:
    """Whether a method may load. If it may, its whole class is followed from then on."""
    if matters(kind, depth):
        return True
    if kind.scope.module.origin is Origin.STANDARD or kind.calls >= _TELLING_CALLS:
        return False
    depth, methods = min(depth, _FAR), kind.methods or {}
    kind.methods = methods
    if name not in methods:
        methods[name] = False  # for recursion
        text = _method_text(kind.text, name)
        called = _OWN_METHOD.findall(text) if depth else ()
        if _body_matters(text, kind.scope, depth) or any(
            method_matters(kind, other, depth - 1) for other in called
        ):
            kind.matters = methods[name] = True
    return methods[name]


def constructor_matters(kind: Class, depth: int = _DEPTH) -> bool:
    return any(method_matters(kind, name, depth) for name in _CONSTRUCTORS)


def _method_text(text: str, name: str) -> str:
    start = text.find(f"def {name}(")
    if start < 0:
        return ""
    indent = start - text.rfind("\n", 0, start) - 1
    following = re.compile(rf"\n[ \t]{{0,{indent}}}[\w@]").search(text, start)
    return text[start : following.start() if following else None]


def _body_matters(text: str, scope: Scope, depth: int) -> bool:
    # A near function that imports anything is followed, since it often computes a path too.
    has_import = _IN_FUNCTIONS.search(text) and (depth > _FAR or _imports_more(text, scope.module))
    return (
        bool(has_import or _RUNS_A_FILE.search(text))
        or _has_any(text, _IN_ANY)
        or bool(_VERSION_GUARD.search(text) and "version" in text.lower())
        or (depth > 0 and _calls_what_matters(text, scope, depth - 1))
    )


def _imports_more(text: str, module: Module) -> bool:
    """Whether the text imports a module that has not been imported yet."""
    for dots, source, listed in _IMPORT.findall(re.sub(LONG_STRING, "", text)):
        names = re.findall(r"(?:^|[,(])\s*+([\w.]++)", listed)
        if dots:
            package = str(module.names.get("__package__")).rsplit(".", len(dots) - 1)[0]
            source = f"{package}.{source}".rstrip(".")
        if not source:
            is_new = any(name not in module.imported for name in names)
        elif isinstance(found := module.imported.get(source), Module):
            is_new = "__path__" in found.names and any(name not in found.names for name in names)
        else:
            is_new = True
        if is_new:
            return True
    return False


def count_call(callee: Definition) -> None:
    """Count a call. After a few, stop following a callee whose arguments load nothing."""
    callee.calls += 1
    if callee.calls == _TELLING_CALLS:
        if isinstance(callee, Class):
            callee.matters = _class_matters(callee.text, callee.scope)
        elif not _loads(callee, 2):
            callee.matters = False


def count_outcome(function: Function, *, has_loaded: bool) -> None:
    """Stop following a function that has imported nothing new for many calls in a row."""
    function.idle_calls = 0 if has_loaded else function.idle_calls + 1
    if function.idle_calls == _IDLE_CALLS and not _has_any(function.text, _LOADING):
        function.matters, function.calls = False, max(function.calls, FEW_CALLS)


def _loads(function: Definition, depth: int) -> bool:
    """Whether its arguments can decide what is loaded."""
    text = function.text
    if isinstance(function, Class) or _has_any(text, (*_LOADING, "import_module", "__import__")):
        return True
    callees = (_named(name, function.scope) for name in (_names_called(text) if depth else ()))
    return any(
        isinstance(one, Definition) and one.matters and _loads(one, depth - 1) for one in callees
    )


@lru_cache(1024)
def _names_called(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_CALLED.findall(text)))


def _class_matters(text: str, scope: Scope) -> bool:
    if _has_any(text, _LOADING) or ("__enter__" in text and len(text) < _LONGEST_MANAGER):
        return True
    header = _BASES.search(text)
    bases = (_named(name, scope) for name in re.findall(r"[\w.]+", header[1] if header else ""))
    return any(isinstance(base, Class) and matters(base) for base in bases)


def _is_library(value: Value) -> bool:
    """Whether the value is a library, or an object that wraps one or a search folder."""
    if isinstance(value, Instance) and "__exit__" in value.names:
        return True
    kind = value.kind if isinstance(value, Instance) else None
    return isinstance(value, Library) or bool(kind and kind.matters and "DLL" in kind.text)


def has_loads(function: str) -> bool:
    return _has_any(function, _LOADING) or bool(re.search(r"\bimport(?: \w|_module)", function))


def size(function: Function) -> int:
    """Return the length of a function's text, without its docstring."""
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
        callee, method = _resolved(dotted, scope)
        if isinstance(callee, Instance):
            callee, method = callee.kind, method or "__call__"
        if isinstance(callee, Class):
            is_loading = (
                method_matters(callee, method, depth)
                if method
                else constructor_matters(callee, depth)
            )
        elif isinstance(callee, Either):
            is_loading = any(matters(one, depth) for one in callee.options)
        elif isinstance(callee, Unknown):  # it may be a loading function under another name
            is_loading = _has_any(callee.name, _IN_ANY)
        else:
            is_loading = isinstance(callee, Function) and matters(callee, depth)
        if is_loading:
            return True
    return False


def _named(dotted: str, scope: Scope) -> Value:
    return _resolved(dotted, scope)[0]


def _resolved(dotted: str, scope: Scope) -> tuple[Value, str]:
    """Look up a dotted name as far as it leads through modules. Return the next part too."""
    first, *rest = dotted.split(".")
    value = (scope.holder(first) or {}).get(first)
    for name in rest:
        if not isinstance(value, Module):
            return value, name
        value = None if value.origin is Origin.STANDARD else value.names.get(name)
    return value, ""
