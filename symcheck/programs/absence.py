"""Decides whether a module or a name that we cannot find is really absent at run time."""

import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

from symcheck.formats.image import Image
from symcheck.programs import compiled
from symcheck.programs.control import Control, kinds_of
from symcheck.programs.outline import LONG_STRING
from symcheck.programs.sources import Sources
from symcheck.programs.steps import FindModule
from symcheck.programs.values import Module, Origin, Raised

_MAKES_NAMES = (
    "globals()",
    "locals()",
    "vars(",
    "setattr(",
    "exec",
    "modules",
    "__dict__",
    "global ",
)
# As `_MAKES_NAMES`, but for a module that does not so much as mention the name.
_MAKES_ANY_NAME = re.compile(
    r"(?<! in )(?:globals|locals|vars)\(\)(?!\.get|\.items|\.keys|\[[^\]]*\](?! *=[^=]))"
    r"|\bexec *\(|modules(?:\[|\.get\()__name__|f_globals\[[^\]]*\] *=[^=]"
    r"|(?:(?<![lL]ogger)\(|,\s*+)__name__\s*+[,)]"  # a helper that is told the module's name
)
_SET_ON = re.compile(r"setattr\(\s*+(?!self|cls|obj)(\w+)")
_MAY_NAME_A_MODULE = re.compile(r"(?m)^.*(?:import \([^()]*+\)|import|mod).*")
_MAKES_MODULES = r"meta_path|path_hooks|\bmodules(?:\[|\.setdefault|\.update)|__path__"
HOOKED = "an import hook may supply it"
_FROZEN = ("_frozen_importlib", "_frozen_importlib_external", "zipimport", "__main__")
# Compiled standard modules with no `_` before their names (CPython: Modules/Setup, PC/config.c).
_COMPILED = """array atexit binascii cmath errno faulthandler gc itertools marshal math mmap select
    time unicodedata zlib"""
_OF_WINDOWS = "nt winreg msvcrt _winapi _overlapped"
_OF_POSIX = "posix pwd grp fcntl termios resource syslog _posixsubprocess _posixshmem"
# These need a library that a build may lack.
_OPTIONAL = """_bz2 _crypt _ctypes _curses _curses_panel _dbm _decimal _gdbm _hashlib _lzma _msi
    _scproxy _sqlite3 _ssl _tkinter _uuid _wmi _zstd"""


def _words_of(code: str) -> frozenset[str]:
    return frozenset(re.findall(r"(?<![.\w])\w+", code))


def _computes_names(code: str) -> bool:
    """Whether the code may give its module a name that it does not spell out."""
    if _MAKES_ANY_NAME.search(code):
        return True
    # Most calls of `setattr` are on a class or an instance, which no import has bound.
    targets = _SET_ON.findall(code)
    lines = _MAY_NAME_A_MODULE.findall(code) if targets else ()
    return not _words_of("\n".join(lines)).isdisjoint(targets)


class Absence:
    def __init__(self, sources: Sources, control: Control) -> None:
        self._sources, self._control, self._target = sources, control, sources.target
        self.hook_files: set[str] = set()  # the sources that have used sys.meta_path
        self._quoted = cache(self._quoted_words)
        self._words = lru_cache(32)(self._words_in_code)

    def is_built_in(self, name: str) -> bool:
        interpreter = self._target.interpreter
        if interpreter.built_in or name in _FROZEN:
            return name in interpreter.built_in or name in _FROZEN
        # An interpreter that cannot be asked has in itself each usual module that has no file.
        own, others = (_OF_WINDOWS, _OF_POSIX)[:: 1 if interpreter.is_for_windows else -1]
        is_private = name.startswith("_") and name in sys.stdlib_module_names
        is_usual = is_private or name in f"{_COMPILED} {own}".split()
        is_usual = is_usual and name not in f"{_OPTIONAL} {others}".split()
        return is_usual and not self._sources.finder.find(name)

    def has_traces(self, step: FindModule) -> bool:
        """Whether there is a compiled file that should be this module, or there has been one."""
        name, finder = step.name.rpartition(".")[2], self._sources.finder
        if finder.other_builds(name, step.folders) or finder.hidden_copy(step.name, step.path):
            return True
        return bool(self._target.lost_module(name, step.folders))

    def doubt_about_top(self, name: str, path: Sequence[object]) -> str:
        """Why a top-level module may be found after all; empty if it will not be."""
        tree = self._target.tree
        if not self._target.interpreter.built_in and name in sys.stdlib_module_names:
            return "it may be built into the interpreter"
        if not all(isinstance(entry, str) for entry in path):
            return "sys.path has an entry that cannot be worked out"
        if any(tree.is_file(str(entry)) for entry in (*path, *self._target.import_path.archives)):
            return "sys.path has an archive on it"
        if self._control.may_make_files:
            return "an earlier command may make it"
        if any(self._sources.origin(file) is Origin.OWN for file in self.hook_files):
            return "an import hook of the program's may supply it"
        return HOOKED if self._is_hooked(name) else ""

    def doubt_about_part(self, name: str, parents: Sequence[Module]) -> str:
        """Why a submodule may be found after all; empty if it will not be."""
        texts = [self._text_so_far(parent) for parent in parents]
        last = texts[-1]
        is_old_finder = (
            "meta_path" in last and "def find_module" in last and "find_spec" not in last
        )
        if is_old_finder and self._target.interpreter.version >= (3, 12):  # which never asks it
            return ""
        if self.has_own_finder(parents[0].name) or any(
            re.search(_MAKES_MODULES, text) for text in texts
        ):
            return "its package may supply it by other means"
        if parents[0].origin is Origin.STANDARD and self._is_hooked(parents[0].name):
            return HOOKED
        if self._control.may_make_files:
            return "an earlier command may make it"
        return (
            "a compiled module may supply it" if self._is_registered(name, parents[0].name) else ""
        )

    def is_lost_source(self, step: FindModule) -> bool:
        return bool(self._target.lost_source(step.name.rpartition(".")[2], step.folders))

    def has_own_finder(self, package: str) -> bool:
        return any(f"/{package}/" in file for file in self.hook_files)

    def may_have(self, module: Module, name: str) -> bool:
        """Whether it may have that name, though we have not seen it bound."""
        return "__getattr__" in module.names or self.may_bind(module, name)

    def may_bind(self, module: Module, name: str) -> bool:
        """Whether its code, or that of a module that it takes all from, may have bound the name."""
        for source in self._with_stars(module, name):
            is_lazy = source is not module and "__getattr__" in source.names
            if source.is_open or is_lazy or name.startswith("__"):
                return True
            # A folder of stubs may describe a submodule that a compiled module has made.
            if (
                not source.path
                and "." in source.name
                and self._is_registered(source.name, source.top)
            ):
                return True
            text = self._text_so_far(source)
            if any(word in text for word in (*_MAKES_NAMES, f"{name} =", f"{name}=")):
                return True
        return False

    def never_mentions(self, module: Module, name: str) -> bool:
        """Whether a finished module, which is followed only in part, never binds the name."""
        if name.startswith("__"):
            return False
        for source in self._with_stars(module, name):
            if source.image:
                if compiled.may_define(source.image, name):
                    return False
            elif (
                source.is_open
                or not source.is_done
                or not source.path
                or (words := self._words(source.path)) is None
                or name in words
            ):
                return False
        return not self.may_be_given(module, name)

    def may_be_given(self, module: Module, name: str) -> bool:
        """Whether other code may put the name in the module, or put another module in its place."""
        if module.origin is Origin.STANDARD:
            return self._is_hooked(module.top)
        if self._control.is_expected(Raised(kinds_of("ImportError"))):
            return False  # the search is slow, and the program itself doubts the name
        history, word = self._control.history, re.escape(name)
        paths = (path for path in history.sources if f"/{module.top}/" in path)
        giving = re.compile(rf"""\.{word} *=[^=]|setattr\([^()]*['"]{word}['"]""")
        texts = (self._sources.text(path) or "" for path in paths)
        return any(name in text and giving.search(text) for text in texts) or any(
            image.strings_matching(rf"{word}\0".encode()) for image in self._images_of(module.top)
        )

    def _is_hooked(self, top: str) -> bool:
        """Whether the code of an import hook names the module."""
        return any(top in self._quoted(file) for file in ("", *self.hook_files))

    def _quoted_words(self, path: str) -> frozenset[str]:
        """Return the words that start a string in a source, or else in the start-up hooks."""
        text = self._sources.text(path) or "" if path else self._sources.hooks
        return frozenset(re.findall(r"""['"](\w++)(?=['".])""", text))

    def _images_of(self, package: str) -> Iterator[Image]:
        loads = (e.load for e in self._control.history.events if e.context.package == package)
        return (load.root.image for load in loads if load and load.root and not load.failures)

    def _words_in_code(self, path: str) -> frozenset[str] | None:
        """Return a source's words, but for comments and docstrings; None if it computes names."""
        code = re.sub(f"{LONG_STRING}|(?m:^ *+#.*)", "", self._sources.text(path) or "")
        return None if _computes_names(code) else _words_of(code)

    def _with_stars(self, module: Module, name: str) -> Iterator[Module]:
        sources = [module]
        for source in sources:  # it grows as we go
            yield source
            # A star passes on a private name only if a list of names says so.
            is_passed = (one for one in source.stars if name[0] != "_" or "__all__" in one.names)
            sources += [one for one in is_passed if one not in sources]

    def has_loaded_code(self, module: Module) -> bool:
        """Whether its package has loaded compiled code, which may have put any name in it."""
        events = self._control.history.events
        return any(event.load and event.context.package == module.top for event in events)

    def _text_so_far(self, module: Module) -> str:
        text = self._sources.text(module.path) or "" if module.path.endswith(".py") else ""
        frames = (f for f in self._control.frames if f.scope.names is module.names)
        running = next(frames, None)
        return "\n".join(text.split("\n")[: running.site.line]) if running else text

    def _is_registered(self, name: str, package: str) -> bool:
        """Whether a compiled module of the package may put the name in `sys.modules`."""
        return any(compiled.may_register(image, name) for image in self._images_of(package))
