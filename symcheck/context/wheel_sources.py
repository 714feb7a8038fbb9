"""Which of a wheel's modules its users import. The evaluator then has only those to follow."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from symcheck.packages.wheel import Wheel
from symcheck.programs.scanning import Import, imports_in, imports_of_functions

_NOT_FOR_USERS = r"_(?!_init__$)|tests?$|test_|testing$|conftest$|setup$|examples?$|docs?$|bench"
_NOT_PYTHON = (".pyi", ".pyx", ".pxd", ".c", ".cpp")  # beside where a compiled module would be
_NOT_LINUX = r"(?i)mac|osx|darwin|cocoa|(?<![a-z])win|bsd|sunos|aix|android|pypy"
_MAX_SOURCE, _MAX_SOURCES = 1 << 20, 5000


class WheelSources:
    def __init__(self, wheel: Wheel) -> None:
        self.wheel = wheel
        places = {wheel.destination(name, "", "/-")[1:]: name for name in wheel.members}
        paths = {path: name for path, name in places.items() if _module_of(path)}
        self._files = {_module_of(p): n for p, n in paths.items() if p.endswith(".py")}
        self._stubs = {_module_of(path) for path in paths if path.endswith(_NOT_PYTHON)}
        built = (path for path in paths if path.endswith((".py", ".so", ".pyd")))
        self._modules = set(map(_module_of, built))
        self._folders = {parent for module in self._modules for parent in _parents(module)}
        self._folders |= {m for m, name in self._files.items() if name.endswith("/__init__.py")}
        self.tops = tuple(sorted({module.partition(".")[0] for module in self._modules}))

    @cached_property
    def outermost(self) -> list[str]:
        """The wheel's public packages and modules that lie in no other package."""
        return [
            module
            for module in sorted(self._files)
            if self._files.keys().isdisjoint(_parents(module)) and _is_for_users(module)
            if "." not in module or module in self._folders
        ]

    @cached_property
    def imported_tops(self) -> set[str]:
        """The top-level modules that any of its sources imports."""
        names = self._conditional.union(*self._top_level_imports.values())
        return {name.partition(".")[0] for name in names}

    def mentions(self, word: str) -> bool:
        return any(word in text for text in self._texts.values())

    def names_in_string(self, module: str) -> bool:
        return module in self._quoted

    def doubtful_entries(self) -> list[str]:
        """Return the public modules whose plain imports lead to a missing compiled module.

        One that other code imports under a condition, or names in a string, is left out: it is a
        backend that is chosen at run time, and need not work everywhere.
        """
        imports = self._top_level_imports
        pending = [module for module in imports if any(map(self._is_lost, imports[module]))]
        importers: dict[str, list[str]] = {}
        for module, plain in self._top_level_imports.items():
            for name in plain:
                importers.setdefault(name, []).append(module)
        seen = set(pending)
        for module in pending:  # it grows as we go
            pending += [m for m in importers.get(module, ()) if m not in seen]
            seen.update(importers.get(module, ()))
        entries = [m for m in pending if _is_for_users(m) and m not in self.outermost]
        chosen = set(filter(self._is_chosen_at_run_time, entries))
        return [m for m in entries if chosen.isdisjoint((m, *_parents(m)))]

    def lost_on_import(self) -> list[str]:
        """Compiled modules that are not there, and that plain imports reach from the outermost."""
        reached = list(self.outermost)
        for module in reached:  # it grows as we go
            reached += sorted(self._top_level_imports.get(module, set()).difference(reached))
        return [m for m in reached if self._is_lost(m) and not self._is_passed_on(m)]

    def lost_in_functions(self) -> list[str]:
        """Compiled modules that are not there, and that some function imports with no fallback."""
        lost: list[str] = []
        for module, text in self._texts.items():
            if any(map(self._is_lost, self._nested_imports(module))):
                unguarded = self._named_by(module, imports_of_functions(text))
                lost += filter(self._is_lost, unguarded)
        return [module for module in dict.fromkeys(lost) if not self._is_passed_on(module)]

    def lost_anywhere(self) -> list[str]:
        """Return the missing compiled modules that the wheel imports under some condition."""
        named = (name for module in self._texts for name in self._nested_imports(module))
        return [m for m in dict.fromkeys(named) if self._is_lost(m) and not self._is_passed_on(m)]

    def _is_passed_on(self, module: str) -> bool:
        """Whether its package imports that name from somewhere, so that it is no module."""
        package, _, name = module.rpartition(".")
        others = self._top_level_imports.get(package, set()) - {module}
        return any(other.endswith(f".{name}") for other in others)

    def _is_lost(self, module: str) -> bool:
        package, _, name = module.rpartition(".")
        is_compiled = module in self._stubs or bool(re.match("_[^_]", name))
        is_absent = module not in self._modules and module not in self._folders
        # SWIG and cffi put a private module beside the package, and name it after that.
        is_beside = any(f"{module}_".startswith(f"_{top}_") for top in self.tops)
        is_own = package in self._folders or (is_beside and not package)
        if not (is_compiled and is_absent and is_own) or re.search(_NOT_LINUX, name):
            return False
        # It may be a name in the package, and no module.
        return not re.search(rf"\b{name} *[=:(]|\bas {name}\b", self._texts.get(package, ""))

    def _is_chosen_at_run_time(self, module: str) -> bool:
        namers = self._quoted.get(module.rpartition(".")[2], set())
        return bool(namers - {module}) or module in self._conditional

    @cached_property
    def _quoted(self) -> dict[str, set[str]]:
        """Map each name that ends a string to the modules that have such a string."""
        found: dict[str, set[str]] = {}
        for module, text in self._texts.items():
            for name in re.findall(r"""['".](\w++)(?=['"])""", text):
                found.setdefault(name, set()).add(module)
        return found

    @cached_property
    def _conditional(self) -> set[str]:
        named = {name for module in self._texts for name in self._nested_imports(module)}
        return named.union(*map(_parents, named))

    @cached_property
    def _texts(self) -> dict[str, str]:
        archive, members = self.wheel.archive, self.wheel.members
        files = [item for item in self._files.items() if not re.search(r"\.tests?\.", item[0])]
        return {
            module: archive.read(members[name], _MAX_SOURCE).decode(errors="replace")
            for module, name in files[:_MAX_SOURCES]
        }

    @cached_property
    def _top_level_imports(self) -> dict[str, set[str]]:
        return {
            module: set(self._named_by(module, imports_in(text, nested=False)))
            for module, text in self._texts.items()
        }

    def _nested_imports(self, module: str) -> Iterator[str]:
        return self._named_by(module, imports_in(self._texts[module], nested=True))

    def _named_by(self, module: str, statements: Iterable[Import]) -> Iterator[str]:
        """Yield the dotted names of all that these imports in `module` may be importing."""
        is_package = self._files[module].endswith("__init__.py")
        parts = module.split(".") if is_package else module.split(".")[:-1]
        for node in statements:
            base = ""
            if isinstance(node, ast.ImportFrom):
                start = parts[: len(parts) - node.level + 1] if node.level else []
                base = ".".join(filter(None, (*start, node.module)))
            names = (f"{base}.{one.name}".lstrip(".") for one in node.names if one.name != "*")
            yield from filter(None, (base, *names))


def _module_of(path: str) -> str:
    """Return the dotted name of the module at a path, or "" if it could be no module."""
    *folders, name = path.split("/")
    parts = [*folders, name.partition(".")[0]]
    is_importable = all(map(str.isidentifier, parts))
    return ".".join(parts[:-1] if parts[-1] == "__init__" else parts) if is_importable else ""


def _parents(module: str) -> Iterator[str]:
    while module := module.rpartition(".")[0]:
        yield module


def _is_for_users(module: str) -> bool:
    return not any(re.match(_NOT_FOR_USERS, part) for part in module.split("."))
