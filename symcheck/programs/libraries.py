"""What ctypes, cffi and the frameworks' loading functions do."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from symcheck.formats.kinds import Format
from symcheck.formats.names import is_library_name, library_file, stem_of
from symcheck.packages.distributions import project_in
from symcheck.packages.suffixes import python_tag_of
from symcheck.programs.control import Control, kinds_of
from symcheck.programs.files import Files, Model
from symcheck.programs.history import Context, Event, Fate
from symcheck.programs.hooks import OF_CFFI
from symcheck.programs.imports import Imports
from symcheck.programs.scanning import library_stems
from symcheck.programs.sources import Sources
from symcheck.programs.steps import (
    RTLD_GLOBAL,
    RTLD_LAZY,
    RTLD_NOLOAD,
    FindLibrary,
    OpenLibrary,
    OperatorCalls,
)
from symcheck.programs.values import UNKNOWN, Library, Raised, Unknown, Value

ALTERED_SEARCH = 0x8  # LOAD_WITH_ALTERED_SEARCH_PATH: the file's own folder, and later PATH
_MAX_GUESSES = 100
_QUOTED = r"""["']([\w.-]{1,80})["']"""
_NOT_IN_PATHS = r"[\0\ud800-\udc7f\udd00-\udfff]"
_OF_LIBC = r"lib(?:c|m|dl|pthread|rt|util)\."
_OF_CTYPES = ("_name", "_handle", "_FuncPtr", "_func_flags_", "_func_restype_")


class Libraries:
    def __init__(self, sources: Sources, control: Control, imports: Imports, files: Files) -> None:
        self._sources, self._control, self._imports, self._files = sources, control, imports, files
        self._target = sources.target
        self._guessed: dict[str, list[Event]] = {}  # the loads that were guessed for each source
        ctypes = ("CDLL", "PyDLL", "cdll.LoadLibrary", "pydll.LoadLibrary")
        self.models: dict[str, Model] = {
            **{f"ctypes.{name}": self.by_ctypes for name in ctypes},
            "ctypes.util.find_library": self.find,
            "ctypes.LibraryLoader": lambda _: Unknown("ctypes.cdll"),
            "cffi.FFI": self._start_cffi,
            "cffi.FFI.dlopen": self.by_cffi,
            "sys.getdlopenflags": lambda: imports.flags,
            "sys.setdlopenflags": self._set_flags,
        }

    def by_cffi(self, name: Value, flags: Value = 0) -> Value:
        """Model cffi's `dlopen` (api.py), which passes a bare name to `find_library`."""
        if isinstance(name, str) and "." not in name and "/" not in name:
            name = self.find(name) or name
        event = self._open(name, flags, "OSError", "_cffi_backend")
        return Library(event, is_cffi=True) if event else UNKNOWN

    def by_framework(self, calls: OperatorCalls, path: Value = UNKNOWN, **named: Value) -> Value:
        path = next(iter(named.values()), path)
        if not (isinstance(path, str) and self._target.tree.is_dir(self._files.absolute(path))):
            self._open(path, 0, calls.error, calls.caller, has_operators=True)
        return UNKNOWN

    def need_operator(self, name: Value = UNKNOWN, *_: Value, **__: Value) -> Value:
        """Fail if the operator's package has caught the failure of its operator library."""
        package = name.partition("::")[0] if isinstance(name, str) else None
        events = [
            event
            for event in self._control.history.events
            if isinstance(event.step, OpenLibrary) and event.step.has_operators
            if event.context.package == package
        ]
        if events and events[0].fate is Fate.CAUGHT:
            self._control.throw(Raised(kinds_of("RuntimeError"), (events[0],)))
        return UNKNOWN

    def function(
        self, library: Library, name: str, *, is_probe: bool = False, kind: str = "AttributeError"
    ) -> Value:
        """Look up a library's function. A missing one fails, or for a probe gives None."""
        if name in library.names or name in _OF_CTYPES or name.startswith("__"):
            return library.names.get(name, UNKNOWN)
        control, history = self._control, self._control.history
        if isinstance(library.event.step, FindLibrary):
            is_there = any(one.image.exports.defines(name) for one in history.process.global_scope)
            event = None if is_there else library.event
        else:
            event = history.look_up(library.event, name, control.context)
        if event and is_probe:
            return None
        if event:
            control.fail(kind, event)
        library.names[name] = UNKNOWN
        return UNKNOWN

    def variable(self, library: Value, name: Value) -> Value:
        """Model `in_dll`."""
        if isinstance(library, Library) and isinstance(name, str):
            self.function(library, name, kind="ValueError")
        return UNKNOWN

    def find(self, name: Value) -> Value:
        """Model `ctypes.util.find_library`, which asks ldconfig, then gcc, then ld."""
        if not isinstance(name, str):
            return UNKNOWN
        if self._target.platform.format is not Format.ELF:
            return self._find_by_variable(name)
        images = filter(None, map(self._target.library, self._copies(f"lib{name}")))
        if found := next((image.name for image in images if image.name), None):
            return found
        message = f"find_library({name!r}) finds nothing"
        self._control.history.miss_library(f"lib{name}.so", message, self._control.context)
        return None

    def _find_by_variable(self, name: str) -> Value:
        """Model `find_library` on Windows and macOS, where a miss leaves it unknown."""
        spelling, tree = self._target.platform.spelling, self._target.tree
        value = self._files.variables.get(spelling.LIBRARY_VARIABLE)
        folders = spelling.split_folders(value) if isinstance(value, str) else []
        files = (name, library_file(name, self._target.platform.format))
        paths = (self._files.absolute(f"{folder}/{file}") for folder in folders for file in files)
        return next(filter(tree.is_file, paths), None) or self._control.guess()

    def _copies(self, stem: str) -> Iterator[str]:
        system, tree = self._target.system, self._target.tree
        spelling = self._target.platform.spelling
        names = {
            n for f in system.library_folders() for n in tree.names(f) if n.startswith(f"{stem}.so")
        }
        for name in sorted(
            names, key=lambda one: [*map(int, re.findall(r"\d+", one))], reverse=True
        ):
            yield from system.places_of(name)
        variables = self._files.variables
        for variable in ("LIBRARY_PATH", spelling.LIBRARY_VARIABLE):
            value = variables.get(variable)
            for folder in spelling.split_folders(value) if isinstance(value, str) else ():
                yield self._files.absolute(posixpath.join(folder, f"{stem}.so"))

    def _start_cffi(self, *_: Value, **__: Value) -> Value:
        for name in OF_CFFI:
            self._imports.module(name)
        return UNKNOWN

    def _set_flags(self, flags: Value) -> None:
        if isinstance(flags, int):
            self._imports.flags = flags
        else:
            self._control.note("the flags for `setdlopenflags` cannot be worked out")
            self._imports.flags |= (
                RTLD_GLOBAL | RTLD_LAZY
            )  # so that no missing flag causes a failure

    def by_ctypes(self, name: Value, mode: Value = 0, *_: Value, **named: Value) -> Value:
        """Model `ctypes.CDLL`. It adds RTLD_NOW (callproc.c), but RTLD_LAZY wins over that."""
        last = self._control.history.events[-1:]
        if name is None and last and isinstance(last[0].step, FindLibrary):
            # It is the interpreter, which has only the C library's functions.
            sought = posixpath.basename(last[0].step.name)
            if not re.match(_OF_LIBC, sought) and last[0].fate is not Fate.FATAL:
                reason = f"`{sought}` is not found, so the interpreter is opened in its place"
                self._control.note(reason, is_decisive=True)
            return Library(last[0])
        is_old = named.get("winmode") in (0, ALTERED_SEARCH)
        caller = None if named.get("winmode") == ALTERED_SEARCH else "_ctypes"
        event = (
            None
            if named.get("handle")
            else self._open(name, mode, "OSError", caller, by_variable=is_old)
        )
        return Library(event) if event else UNKNOWN

    def _open(
        self,
        name: Value,
        mode: Value,
        kind: str,
        caller: str | None,
        *,
        has_operators: bool = False,
        by_variable: bool = False,
    ) -> Event | None:
        """Simulate opening a library. Return the event if it loads, else None."""
        control = self._control
        if name is None:
            return None
        if not isinstance(mode, int):
            mode = RTLD_GLOBAL  # so that no missing flag causes a failure
        if isinstance(name, bytes | PurePosixPath):
            name = os.fsdecode(name)
        if (
            not isinstance(name, str)
            or re.search(_NOT_IN_PATHS, name)
            or self._is_yet_to_be_made(name)
        ):
            control.guess()
            if not mode & RTLD_NOLOAD:
                self._guess(bool(mode & RTLD_GLOBAL), kind)
            return None
        name = self._files.with_slashes(name)
        if caller is None or (
            "/" in name and self._files.absolute("") != f"{self._target.tree.cwd}/"
        ):
            name = posixpath.normpath(self._files.absolute(name))
        step = OpenLibrary.with_mode(name, mode, caller)._replace(
            has_operators=has_operators, by_variable=by_variable
        )
        if mode & RTLD_NOLOAD and not control.history.has_loaded(step):
            control.throw(Raised(kinds_of(kind)))
            control.note(f"`{name}` is not loaded, as RTLD_NOLOAD asks", is_decisive=True)
            return None
        event = self._imports.open(step)
        if event.error:
            control.fail(kind, event)
        return None if event.error else event

    def _is_yet_to_be_made(self, name: str) -> bool:
        is_absent = "/" in name and not self._target.tree.exists(self._files.absolute(name))
        return is_absent and self._control.may_make_files

    def _guess(self, is_global: bool, kind: str) -> None:
        """Model a load of an unknown file, by the package's libraries that the source names.

        Those that load are kept. If none does, then neither does the one that is meant.
        """
        control, path = self._control, self._control.frame.piece.path
        if path not in self._guessed:
            context = control.context._replace(is_certain=False)
            self._preload([OpenLibrary(file, is_global) for file in self._required(path)], context)
            steps = (OpenLibrary(file, is_global) for file in self._candidates(path))
            self._guessed[path] = [control.history.open(step, context) for step in steps]
        events, what = self._guessed[path], "which library is opened here"
        failed = tuple(event for event in events if event.error)
        if failed and len(failed) == len(events):
            control.throw(Raised(kinds_of(kind), failed))
        elif (events and not failed) or not control.is_certain:
            control.lose_track(what, is_rare=True)
        else:
            control.note(f"{what} cannot be worked out", is_decisive=True)

    def _preload(self, steps: list[OpenLibrary], context: Context) -> None:
        """Open those libraries that load, each after the ones that it needs."""
        history = self._control.history
        while ready := [step for step in steps if history.would_load(step)]:
            steps = [step for step in steps if step not in ready]
            for step in ready:
                history.open(step, context)

    def _required(self, source: str) -> list[str]:
        """Return a requirement's libraries, if the source quotes their names and its own."""
        installed = self._target.installed
        words = set(re.findall(_QUOTED, self._sources.text(source) or ""))
        lines = (line for one in installed.owners_of_sources([source]) for line in one.requirements)
        named = filter(None, map(installed.get, sorted(words.intersection(map(project_in, lines)))))
        stems = {stem_of(path): path for one in named for path in one.libraries}
        quoted = [path for stem, path in stems.items() if words & {stem, stem.removeprefix("lib")}]
        return quoted[:_MAX_GUESSES]

    def _candidates(self, source: str) -> list[str]:
        """Return the package's libraries that the source names, or else all but its modules."""
        stems = list(dict.fromkeys(library_stems(self._sources.text(source) or "")))[:_MAX_GUESSES]
        libraries = self._shipped_with(self._control.frame.scope.module.top, source)
        found = []
        for stem in stems:
            starts = (f"{stem}.", f"{stem}-")
            found += [path for path in libraries if posixpath.basename(path).startswith(starts)][:1]
        is_in_package = self._control.frame.scope.module.names.get("__package__")
        if found or not (is_in_package and self._control.is_certain):
            return found
        return [path for path in libraries if not python_tag_of(path)][:_MAX_GUESSES]

    def _shipped_with(self, package: str, source: str) -> list[str]:
        """Return the libraries beside a module or in a package, even those that are gone."""
        tree, folder = self._target.tree, self._sources.finder.find(package) or ""
        if not tree.is_dir(folder):
            return list(filter(is_library_name, tree.glob(posixpath.dirname(source), "*")))
        tops = (folder, *tree.glob(posixpath.dirname(folder), f"{package}*.libs"))
        walked = (found for top in tops for found in tree.walk(top))
        present = (f"{at}/{n}" for at, _, names in walked for n in names if is_library_name(n))
        owners = self._target.installed.owners_of_sources([source])
        listed = (path for one in owners for path in one.libraries if path.startswith(tops))
        return list(listed) or list(present)
