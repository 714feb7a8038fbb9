"""What an expression can come to: plain Python data, or one of these."""

import ast
from enum import Enum, auto
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from symcheck.formats.image import Image
from symcheck.programs.history import Event
from symcheck.programs.outline import Piece
from symcheck.programs.syntax import parse

Value = Any
SCALARS = (str, int, float, bytes, type(None), PurePosixPath)
CONTAINERS = (list, tuple, dict, set, frozenset)


class Unknown:
    """A value that cannot be worked out. Its dotted name may still tell what calling it does."""

    __slots__ = ("name",)

    def __init__(self, name: str = "") -> None:
        self.name = name


class Either(Unknown):
    """One of several functions, which branches of an unknown condition have defined."""

    __slots__ = ("options",)

    def __init__(self, options: "list[Function]") -> None:
        super().__init__()
        self.options = options


UNKNOWN = Unknown()
SECRET = Unknown()  # a credential, of which only this is known: it is text, and not empty


class Origin(Enum):
    OWN = auto()  # the user's code, which is followed in full
    INSTALLED = auto()  # followed where it bears on loading
    STANDARD = auto()  # its imports are followed, and its functions are known by their names


class Module:
    __slots__ = (
        "deferred",
        "holds_library",
        "image",
        "imported",
        "is_done",
        "is_open",
        "lazy_names",
        "name",
        "names",
        "origin",
        "path",
        "stars",
    )

    def __init__(self, name: str, path: str = "", origin: Origin = Origin.INSTALLED) -> None:
        self.name, self.path, self.origin = name, path, origin
        self.names: dict[str, Value] = {"__name__": name}
        self.is_open = True  # it may have names that we have not seen bound
        self.holds_library = self.is_done = False
        self.imported: dict[str, Value] = {}  # sys.modules, for one that has been imported
        self.image: Image | None = None  # of a compiled module that has loaded
        self.stars: list[Module] = []  # those that it takes all names from
        self.deferred: list[Deferred] = []
        self.lazy_names: set[str] = set()  # those bound to a module that has a `__getattr__`

    @property
    def top(self) -> str:
        return self.name.partition(".")[0]


class Scope:
    __slots__ = ("is_class", "module", "names", "outer", "shared")

    def __init__(
        self,
        module: Module,
        names: dict[str, Value],
        outer: "Scope | None" = None,
        *,
        is_class: bool = False,
    ) -> None:
        self.module, self.names, self.outer, self.is_class = module, names, outer, is_class
        self.shared: dict[str, dict[str, Value]] = {}  # where each global or nonlocal name lives

    def holder(self, name: str) -> dict[str, Value] | None:
        scope: Scope | None = self
        while scope and name not in scope.names:
            scope = scope.outer
        return scope.names if scope else None


class Deferred:
    """An assignment in an installed module, which is evaluated only if its value is wanted."""

    __slots__ = ("piece", "scope", "value")

    def __init__(self, piece: Piece, scope: Scope) -> None:
        self.piece, self.scope = piece, scope
        self.value: Value = self  # until then


class Definition:
    """A function or a class. Without a `node` it is all of its piece, and is not parsed yet."""

    __slots__ = (
        "_node",
        "bases",
        "calls",
        "idle_calls",
        "matters",
        "members",
        "methods",
        "name",
        "piece",
        "scope",
    )

    def __init__(self, name: str, piece: Piece, scope: Scope, node: Any = None) -> None:
        self.name, self.piece, self.scope, self._node = name, piece, scope, node
        self.calls = self.idle_calls = 0
        self.matters: bool | None = None
        self.bases: list[Value] | None = None
        self.members: dict[str, Value] | None = None
        self.methods: dict[str, bool] | None = None  # whether each that was asked about matters

    def __getstate__(self) -> tuple[object, ...]:
        """Return the state for the cache, with the node's place instead of its syntax tree."""
        node = _place_of(self._node) if isinstance(self._node, ast.AST) else self._node
        counts = self.calls, self.idle_calls, self.matters
        return (
            self.name,
            self.piece,
            self.scope,
            node,
            *counts,
            self.bases,
            self.members,
            self.methods,
        )

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.name, self.piece, self.scope, self._node, self.calls, self.idle_calls = state[:6]
        self.matters, self.bases, self.members, self.methods = state[6:]

    @property
    def node(self) -> Any:
        if isinstance(place := self._node, tuple):
            nodes = (node for top in parse(self.piece.text).body for node in ast.walk(top))
            self._node = next(node for node in nodes if _place_of(node) == place)
        return self._node

    @node.setter
    def node(self, node: Any) -> None:
        self._node = node

    @property
    def text(self) -> str:
        if self.node is None:
            return self.piece.text
        return "\n".join(_lines(self.piece.text)[self.node.lineno - 1 : self.node.end_lineno])

    @property
    def has_decorators(self) -> bool:
        return bool(
            getattr(self.node, "decorator_list", ()) if self.node else self.piece.decorators
        )

    def is_decorated(self, *names: str) -> bool:
        decorators = getattr(self.node, "decorator_list", ())
        return any(
            ast.unparse(getattr(one, "func", one)).rpartition(".")[2] in names for one in decorators
        )


def _place_of(node: ast.AST) -> tuple[object, ...]:
    return type(node).__name__, getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


@lru_cache(8)
def _lines(text: str) -> list[str]:
    return text.split("\n")


class Function(Definition):
    __slots__ = ()


class Class(Definition):
    __slots__ = ()


class Instance:
    __slots__ = ("kind", "names")

    def __init__(self, kind: Class | None, /, **names: Value) -> None:
        self.kind, self.names = kind, names


class Bound:
    """A callable with its first arguments."""

    __slots__ = ("arguments", "callee")

    def __init__(self, callee: Value, *arguments: Value) -> None:
        self.callee, self.arguments = callee, arguments


class Library:
    """A library that ctypes or cffi has opened. With cffi, only what is called is looked up.

    For `CDLL(None)` after a search that has found nothing, `event` is that search.
    """

    __slots__ = ("event", "is_cffi", "names")

    def __init__(self, event: Event, *, is_cffi: bool = False) -> None:
        self.event, self.is_cffi = event, is_cffi
        self.names: dict[str, Value] = {}


class Raised(Exception):  # noqa: N818 - it is the program's exception, and no error of ours
    """An exception of the evaluated program. `kinds` names its class and that one's bases."""

    def __init__(self, kinds: frozenset[str], events: tuple[Event, ...] = ()) -> None:
        self.kinds, self.events = kinds, events

    @property
    def is_about_loading(self) -> bool:
        return bool(self.events) or "ImportError" in self.kinds


def merged(values: list[Value]) -> Value:
    """Return the values' common value, or an unknown one if they differ."""
    first = values[0] if values else UNKNOWN
    is_same = all(
        value is first
        or (type(value) is type(first) and isinstance(first, SCALARS) and value == first)
        for value in values
    )
    if not is_same and all(isinstance(value, Function) for value in values):
        return Either(values)
    return first if is_same else UNKNOWN
