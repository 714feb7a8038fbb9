"""What a compiled module imports and defines, judged from its strings."""

import re
from collections.abc import Callable, Container, Iterator
from functools import cache

from symcheck.formats.image import Image
from symcheck.packages.dependencies import Dependencies
from symcheck.packages.distributions import Distribution
from symcheck.packages.entry_points import expected_entries
from symcheck.programs.hooks import COMPILED_IMPORTS, CYTHON, HIDES_NAMES
from symcheck.targets.target import Target

_SMALL, _LARGEST_SEARCHED = 1 << 16, 1 << 25
_IMPORTERS = (
    *("PyImport_ImportModule", "PyImport_Import", "PyImport_ImportModuleLevelObject"),
    "PyCapsule_Import",
)
_CREATORS = ("PyModule_Create2", "PyModuleDef_Init")
_REGISTRARS = ("PyImport_AddModule", "PyImport_AddModuleRef", "PyImport_GetModuleDict")


class CompiledImports:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._required_by = cache(self._requirements)
        self.named_imports = cache(self._named_imports)

    def hooked_imports(self, path: str, image: Image, done: Container[str]) -> Iterator[str]:
        """Yield the modules that the table of hooks says it imports, unless in `done`."""
        for hook in COMPILED_IMPORTS if _can_import(image) else ():
            if hook.module in done or image.header.size > hook.largest:
                continue
            found = image.strings_matching(hook.mark)
            if found and (not hook.requirement or hook.requirement in self._required(path)):
                yield from [hook.module] if hook.module else sorted(found)

    def _named_imports(self, path: str, image: Image, package: str) -> dict[str, bool]:
        """Return the C strings that could name a module of its package, or of one it requires.

        Each comes with whether it would be imported as the module starts. That is so for Cython's
        `cimport`, and for the module of a capsule. Cython keeps the names of its other imports in
        a table of its own, which it may compress.
        """
        if not _can_import(image):
            return {}
        tops = dict.fromkeys((package, *(name.replace("-", "_") for name in self._required(path))))
        patterns = (re.escape(top).encode() + rb"(?:\.\w+)+(?=\0)" for top in tops)
        names = [name for pattern in patterns for name in sorted(image.strings_matching(pattern))]
        found = dict.fromkeys(names, bool(names and image.strings_matching(CYTHON)))
        if image.imports_any("PyCapsule_Import"):
            found |= {name.rpartition(".")[0]: True for name in names if name.endswith("API")}
        return found

    def _required(self, path: str) -> list[str]:
        owner = self._target.installed.owner(path)
        return self._required_by(owner) if owner else []

    def _requirements(self, owner: Distribution) -> list[str]:
        """Return the names of its requirements that are absent, or have compiled files."""
        find = self._target.installed.get
        names = Dependencies(owner, find, self._target.markers).direct_names
        return [name for name in names if (found := find(name)) is None or found.libraries]


def start_up_imports(module: str, image: Image, matters: Callable[[str], bool]) -> Iterator[str]:
    """Yield the modules that its code is seen to need as it starts, of those that matter."""
    entries = expected_entries(module.rpartition(".")[2], (3,))
    if image.imports_any("PyImport_ImportModule") and (code := image.start_up_code(entries)):
        for call, name in code.constant_imports().items():
            is_name = all(map(str.isidentifier, name.split(".")))
            if is_name and matters(name) and code.needs_result_of(call):
                yield name


def possible_imports(image: Image) -> set[str]:
    """Return the strings of a small, hand-written module, of which it imports at least one."""
    is_plain = image.header.size < _SMALL and image.imports_any("PyImport_ImportModule")
    if not is_plain or image.strings_matching(rb"builtins\0"):  # which every generator names
        return set()
    return image.strings_matching(rb"\w[\w.]*+(?=\0)")


def may_define(image: Image, name: str) -> bool:
    """Whether the module may have an attribute of that name."""
    # A module that creates nothing itself leaves its definition to a library that it links.
    is_readable = image.header.size <= _LARGEST_SEARCHED and image.strings_matching(rb"\w")
    if not (is_readable and image.imports_any(*_CREATORS)):
        return True
    word, hiding = re.escape(name).encode(), list(filter(image.strings_matching, HIDES_NAMES))
    if hiding == [CYTHON] and _has_plain_names(image):
        return bool(image.strings_matching(rb"%b(?<!\w%b)\0" % (word, word)))
    return bool(hiding or image.strings_matching(word))


def _has_plain_names(image: Image) -> bool:
    """Whether a Cython module has a C string for each of its names, as it does before 3.2."""
    is_plain = all(map(image.strings_matching, (rb"__test__\0", rb"__main__\0")))
    return is_plain and not image.strings_matching(rb"from-import-\*")


def may_register(image: Image, dotted: str) -> bool:
    """Whether the module may make a submodule of that name, and put it in `sys.modules`."""
    word = re.escape(dotted.rpartition(".")[2]).encode()
    has_access = image.imports_any(*_REGISTRARS) or image.strings_matching(rb"modules")
    return bool(has_access and image.strings_matching(word))


def _can_import(image: Image) -> bool:
    return image.header.size <= _LARGEST_SEARCHED and image.imports_any(*_IMPORTERS)
