"""Finds the attributes that a module asks of another package as it is imported, in vain.

Most of an installed module's statements are never evaluated, so its text is searched first.
"""

import ast
import re
from collections.abc import Callable, Iterable, Iterator

from symcheck.programs.hooks import REMOVED_NAMES
from symcheck.programs.values import Deferred, Module, Origin, Unknown

_SIMPLE = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_OF_CFFI = re.compile(r"(?<![\w.])(_?lib)\.(\w+)")  # `lib` is cffi's own name for the object
_MANY = 8


def lacking(
    module: Module, text: Callable[[], str], is_lacking: Callable[[Module, str], bool]
) -> dict[tuple[str, str], Module]:
    """Return each alias and attribute in the text that an imported module lacks, with that one."""
    found: dict[tuple[str, str], Module] = {}
    for alias, other in module.names.items():
        if not isinstance(other, Module) or other.origin is not Origin.INSTALLED:
            continue
        if other.top != module.top and (
            "__getattr__" not in other.names or other.name in REMOVED_NAMES
        ):
            asked = set(re.findall(rf"{re.escape(alias)}\.(\w+)", text())) - other.names.keys()
            for name in (name for name in sorted(asked) if is_lacking(other, name)):
                # One that the module itself sets or tests for is no accident.
                if not re.search(rf"\.{name} *=[^=]|, *['\"]{name}['\"] *[,)]", text()):
                    found[alias, name] = other
    return found


def lacking_in_cffi(
    module: Module, text: Callable[[], str], body: Callable[[], list[ast.stmt]]
) -> dict[tuple[str, str], Module]:
    """Return each alias and attribute that the `lib` of another package's cffi module lacks.

    It is handed on in ways that are not followed, so its module is taken to be the one with C
    strings for most of the names.
    """
    aliases = {a for a in ("lib", "_lib") if isinstance(module.names.get(a), Deferred | Unknown)}
    if not aliases or len(set(_OF_CFFI.findall(text()))) < _MANY:
        return {}
    nodes = (n for n in evaluated_on_import(body(), annotations=False) if type(n) is ast.Attribute)
    asked = {(alias, n.attr) for n in nodes if (alias := getattr(n.value, "id", "")) in aliases}
    others = [*module.imported.values()] if len(asked) >= _MANY else ()
    absent = {
        other: [one for one in asked if not image.strings_matching(f"{one[1]}\0".encode())]
        for other in others
        if isinstance(other, Module) and (image := other.image)
        if image.strings_matching(rb"_cffi_backend\0")
    }
    best = min(absent, key=lambda other: len(absent[other]), default=None)
    if best and best.top != module.top and len(absent[best]) * 4 <= len(asked):
        return dict.fromkeys(absent[best], best)
    return {}


def is_rebound(body: Iterable[ast.stmt], alias: str) -> bool:
    """Whether the name is ever assigned, so that it may not be the module where it is used."""
    names = (node for top in body for node in ast.walk(top) if isinstance(node, ast.Name))
    return any(node.id == alias and isinstance(node.ctx, ast.Store) for node in names)


def evaluated_on_import(body: Iterable[ast.stmt], *, annotations: bool) -> Iterator[ast.AST]:
    """Yield the expressions that every run of a module's or a class's body evaluates."""
    for node in body:
        parts: list[ast.AST | None] = []
        if isinstance(node, ast.ImportFrom) and node.module == "__future__":
            annotations &= all(alias.name != "annotations" for alias in node.names)
        elif isinstance(node, ast.ClassDef):
            parts = [*node.decorator_list, *node.bases, *node.keywords]
            yield from evaluated_on_import(node.body, annotations=annotations)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            own = node.args
            parts = [*node.decorator_list, *own.defaults, *own.kw_defaults]
            named = (*own.posonlyargs, *own.args, *own.kwonlyargs)
            parts += (node.returns, *(one.annotation for one in named)) if annotations else ()
        elif isinstance(node, _SIMPLE):
            parts = [node.value, getattr(node, "annotation", None) if annotations else None]
        for part in filter(None, parts):
            yield from _unconditional(part)


def _unconditional(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.IfExp | ast.BoolOp):
        children = [node.test if isinstance(node, ast.IfExp) else node.values[0]]
    elif isinstance(node, (ast.Lambda, *_COMPREHENSIONS)):
        children = []
    for child in children:
        yield from _unconditional(child)
