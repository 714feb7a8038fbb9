"""What `os.path`, `pathlib`, `glob` and `open` give, in the target's files."""

import posixpath
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from itertools import chain, islice
from pathlib import PurePosixPath

from symcheck.formats.names import is_library_name
from symcheck.host.paths import from_windows
from symcheck.programs import operations
from symcheck.programs.budget import NODE, STEP, size_of
from symcheck.programs.control import Control, kinds_of
from symcheck.programs.values import UNKNOWN, Bound, Instance, Raised, Unknown, Value
from symcheck.targets.target import Target

Model = Callable[..., Value]
_PURE = ["basename", "dirname", "isabs", "join", "normpath", "split", "splitext", "commonprefix"]
_PARTS_OF_PATHS = ("parent", "name", "stem", "suffix", "suffixes", "parts")
_MAX_READ, _MAX_FOLDERS = 1 << 15, 500
_DISK_COST = 2 * STEP


class Files:
    def __init__(self, target: Target, control: Control, facts: dict[str, Value]) -> None:
        tree, self._is_windows = target.tree, target.markers["os_name"] == "nt"
        self._tree, self._control, self._facts = tree, control, facts
        self._installed = target.installed
        self._writers: set[str] = set()  # the packages that have opened some file for writing
        on_disk: dict[str, Model] = {
            "os.path.abspath": lambda path: posixpath.normpath(self.absolute(path)),
            "os.path.realpath": self.real,
            "os.path.relpath": lambda path, start=".": posixpath.relpath(
                *map(self.absolute, (path, start))
            ),
            "os.path.expanduser": self._expand_user,
            "os.path.exists": partial(self._test_path, tree.exists),
            "os.path.isfile": partial(self._test_path, tree.is_file),
            "os.path.isdir": partial(self._test_path, tree.is_dir),
            "os.listdir": lambda path=".": iter(self.names(path)),
            "os.walk": lambda top: self._walk(self.absolute(top)),
            "os.getcwd": lambda: self._facts["cwd"],
            "os.fspath": posixpath.join,
            "os.fsdecode": posixpath.join,
            "glob.glob": self._glob,
            "glob.iglob": self._glob,
            "fnmatch.fnmatch": fnmatchcase,
            "pathlib.Path": PurePosixPath,
            "pathlib.PurePath": PurePosixPath,
            "pathlib.Path.cwd": lambda: PurePosixPath(self._facts["cwd"]),
            "pathlib.Path.home": lambda: PurePosixPath(self._expand_user("~")),
            **{f"os.path.{name}": getattr(posixpath, name) for name in _PURE},
            **self._path_methods(),
        }
        self.models: dict[str, Model] = {
            **{name: partial(operations.apply, control, model) for name, model in on_disk.items()},
            "os.chdir": self._change_folder,
            "contextlib.chdir": self._enter_folder,
            "Path.open": self._open,
            **dict.fromkeys(
                ("Path.write_text", "Path.write_bytes"),
                lambda path, *_, **__: self._open(path, "w"),
            ),
            "builtins.open": self._open,
            "io.open": self._open,
        }

    @property
    def variables(self) -> dict[str, Value]:
        variables = self._facts["os.environ"]
        return variables if isinstance(variables, dict) else self._control.mark_incomplete({})

    def absolute(self, path: str | PurePosixPath) -> str:
        return posixpath.join(self._facts["cwd"], self.with_slashes(str(path)))

    def real(self, path: str | PurePosixPath) -> str:
        return self._tree.real_path(self.absolute(path))

    def names(self, folder: str | PurePosixPath) -> list[str]:
        names = self._tree.names(self.absolute(folder))
        self._control.budget.spend(_DISK_COST + size_of(folder) + NODE * len(names))
        return names

    def _walk(self, top: str) -> Iterator[tuple[str, list[str], list[str]]]:
        for folder, folders, files in islice(self._tree.walk(top), _MAX_FOLDERS):
            self._control.budget.spend(_DISK_COST + size_of(folder) + NODE * len(folders + files))
            yield folder, folders, files

    def with_slashes(self, path: str) -> str:
        return from_windows(path) if self._is_windows else path

    def attribute(self, path: PurePosixPath, name: str) -> Value:
        if name in _PARTS_OF_PATHS:
            return operations.apply(self._control, getattr, path, name)
        if name == "parents":
            return operations.apply(self._control, lambda it: iter(it.parents), path)
        return Bound(Unknown(f"Path.{name}"), path) if f"Path.{name}" in self.models else None

    def _path_methods(self) -> dict[str, Model]:
        tree = self._tree

        def matching(path: PurePosixPath, pattern: str) -> Value:
            found = self._glob(path / pattern, recursive=True)
            return found if found is UNKNOWN else map(PurePosixPath, found)

        return {
            "Path.resolve": lambda path, **_: PurePosixPath(tree.real_path(self.absolute(path))),
            "Path.__enter__": lambda path: path,  # `importlib.resources` gives a path as a manager
            "Path.absolute": lambda path: PurePosixPath(self.absolute(path)),
            "Path.expanduser": lambda path: PurePosixPath(self._expand_user(path)),
            "Path.exists": partial(self._test_path, tree.exists),
            "Path.is_file": partial(self._test_path, tree.is_file),
            "Path.is_dir": partial(self._test_path, tree.is_dir),
            "Path.iterdir": lambda path: (path / name for name in self.names(path)),
            "Path.glob": matching,
            "Path.rglob": lambda path, pattern: matching(path, f"**/{pattern}"),
            "Path.read_text": lambda path, *_, **__: self._read(path),
        }

    def _expand_user(self, path: str | PurePosixPath) -> str:
        first, slash, rest = posixpath.join(path).partition("/")
        return (self.variables["HOME"] if first == "~" else first) + slash + rest

    def _test_path(self, holds: Callable[[str], bool], path: str | PurePosixPath) -> Value:
        if path and holds(self.absolute(path)):
            return True
        return self._not_found(path, False)

    def _not_found(self, path: str | PurePosixPath, answer: Value) -> Value:
        """Return `answer` for a missing path, and record the search if it is for a library."""
        control = self._control
        if control.may_make_files:
            return UNKNOWN
        if is_library_name(posixpath.basename(path).rstrip("*")):
            name = self.absolute(path)
            event = control.history.miss_library(name, f"{name}: no such file", control.context)
            event.has_traces = bool(self._installed.owner(name))
        return answer

    def _glob(self, pattern: str | PurePosixPath, recursive: bool = False) -> Value:
        text = self.with_slashes(posixpath.join(pattern))
        start = "/" if text.startswith("/") else self.absolute("")
        before, stars, after = (
            text.lstrip("/").partition("**/") if recursive else (text.lstrip("/"), "", "")
        )
        found = self._matching(start, before)
        if stars:
            folders = islice((at for top in found for at, _, _ in self._walk(top)), _MAX_FOLDERS)
            found = (path for folder in folders for path in self._matching(folder, after))
        if (first := next(found, None)) is None:
            return self._not_found(text, [])
        prefix = "" if start == "/" else start
        return (path.removeprefix(prefix) for path in chain([first], found))

    def _matching(self, start: str, pattern: str) -> Iterator[str]:
        """Yield the paths that match. Only the last level is lazy, where a data set's files are."""
        *parts, last = pattern.split("/")
        folders = [start]
        for part in parts:
            folders = [path for folder in folders for path in self._matching_in(folder, part)]
        paths = (path for folder in folders for path in self._matching_in(folder, last))
        return filter(self._tree.exists, paths)

    def _matching_in(self, folder: str, part: str) -> Iterator[str]:
        is_pattern = any(wildcard in part for wildcard in "*?[")
        for name in self.names(folder) if is_pattern else [part]:
            if not is_pattern or fnmatchcase(name, part):
                path = posixpath.join(folder, name)
                self._control.budget.spend(STEP + size_of(path))
                yield path

    def _change_folder(self, path: Value) -> None:
        if isinstance(path, str | PurePosixPath) and self._tree.is_dir(self.absolute(path)):
            self._facts["cwd"] = self._tree.real_path(self.absolute(path))
        else:
            self._control.note("the working directory changes to one that cannot be worked out")
            self._control.may_make_files = True

    def _enter_folder(self, path: Value) -> Instance:
        manager = Instance(None, __exit__=Bound(Unknown("os.chdir"), self._facts["cwd"]))
        self._change_folder(path)
        return manager

    def _open(self, path: Value, mode: Value = "r", *_: Value, **__: Value) -> Value:
        is_named = isinstance(path, str | PurePosixPath)
        if mode not in ("r", "rt", "rb"):
            is_code = is_named and (str(path).endswith(".py") or is_library_name(str(path)))
            self._control.may_make_files |= is_code
            self._writers.add(self._control.frame.scope.module.top)
            return UNKNOWN
        if is_named:
            self._note_if_absent(self.absolute(path))
        text = self._read(path) if is_named and mode != "rb" else UNKNOWN
        if not isinstance(text, str):
            return self._control.guess()
        return Instance(None, read=Bound(Unknown("builtins.str"), text))

    def _note_if_absent(self, path: str) -> None:
        control = self._control
        may_be_made = control.may_make_files or control.frame.scope.module.top in self._writers
        is_sure = control.is_certain and not may_be_made
        is_guarded = control.is_expected(Raised(kinds_of("FileNotFoundError")))
        if is_sure and not (is_guarded or control.asides or self._tree.exists(path)):
            control.history.absent_files.setdefault(posixpath.normpath(path), control.context)

    def _read(self, path: str | PurePosixPath) -> Value:
        if str(path) == "/proc/self/maps":  # torch looks there for what has been loaded
            maps = "\n".join(loaded.path for loaded in self._control.history.process.objects)
            self._control.budget.spend_on(maps)
            return maps
        place = self.absolute(path)
        if place.startswith(("/proc/", "/sys/", "/dev/")) or not self._tree.is_file(place):
            return UNKNOWN
        text = self._tree.read_text(place, _MAX_READ)
        self._control.budget.spend_on(text)
        return text if len(text) < _MAX_READ // 2 else UNKNOWN
