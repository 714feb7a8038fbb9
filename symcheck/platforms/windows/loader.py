"""Windows' loader, as CPython and ctypes call it."""

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import starmap

from symcheck.errors import DamagedError, InputError
from symcheck.formats.assumed import AssumedImage
from symcheck.formats.header import Header
from symcheck.formats.image import Image, Import
from symcheck.formats.listed import Reference
from symcheck.formats.reader import Reader
from symcheck.host.files import FileTree
from symcheck.loading.failures import Failure, MissingFunction
from symcheck.loading.loader import Edits
from symcheck.loading.objects import BY_PATH, Loaded
from symcheck.loading.process import Load, Process
from symcheck.platforms.platform import AssumedPython
from symcheck.platforms.windows.libraries import is_forwarded, runtimes_of_python
from symcheck.platforms.windows.mapping import NO_MODULE, Mapper
from symcheck.platforms.windows.search import Searcher, SearchList, searches_variable
from symcheck.platforms.windows.system import WindowsSystem

# What conda-forge's Python adds as it starts, activated or not.
_CONDA_FOLDERS = ("bin", "Scripts", "Library/usr/bin", "Library/mingw-w64/bin", "Library/bin")


class WindowsLoader:
    def __init__(self, tree: FileTree, reader: Reader, system: WindowsSystem) -> None:
        self._tree, self._reader, self._system = tree, reader, system
        self._searcher = Searcher(tree, system)

    def start(self, executable: str, variables: Mapping[str, str]) -> Process:
        if self._system.python:
            return self._assumed_process(self._system.python, variables)
        try:
            image = self._reader.read(self._tree.locate(executable))
        except (OSError, DamagedError) as error:
            raise InputError(f"cannot read {executable}: {error}") from None
        home = posixpath.dirname(executable)
        main = Loaded(executable, executable, image, BY_PATH, None, home)
        process = Process((main,), {main: ()}, (main,), {}, {}, variables)
        stable = ("python3.dll", "python3t.dll")
        for name in (*image.needed, *(n for n in stable if self._searcher.file_in(home, n))):
            load = self.open(process, name, caller=main)
            if load.root is None:
                raise InputError(f"{executable} cannot start: it needs {name}")
            process = load.after
        is_conda = self._tree.is_dir(f"{home}/conda-meta")
        added = (f"{home}/{folder}" for folder in _CONDA_FOLDERS if is_conda)
        return replace(process, added_folders=tuple(filter(self._tree.is_dir, added)))

    def open(
        self,
        process: Process,
        name: str,
        *,
        is_global: bool = False,
        lazy: bool = False,
        by_variable: bool = False,
        caller: Loaded | None = None,
        edits: Edits | None = None,
    ) -> Load:
        def parse(header: Header) -> Image:
            return (edits or {}).get(header.identity) or self._reader.parse(header)

        def attempt(start: Process) -> tuple[Load, bool]:
            is_old = by_variable or searches_variable(start)
            mapper = Mapper(self._searcher, self._reader, parse, start, is_old)
            return mapper.open(name, is_searched=caller is not None), mapper.has_tie

        load, has_tie = attempt(process)
        if has_tie:
            other, _ = attempt(replace(process, added_folders=process.added_folders[::-1]))
            load = _merge_search_orders(load, other._replace(before=process))
        by_import = not caller and not by_variable
        failures = (
            _with_python_message(failure, name, by_import=by_import) for failure in load.failures
        )
        return load._replace(failures=tuple(failures))

    def after_failure(self, load: Load) -> Process:
        return load.after if load.verdict in ("loads", "unknown") else load.before

    def look_up(self, load: Load, function: str) -> MissingFunction | None:
        """Look a function up as GetProcAddress does, in that DLL alone."""
        if load.root is None or load.root.image.satisfies([wanted := Reference(function)]):
            return None
        return MissingFunction(f"function '{function}' not found", load.root, wanted)

    def find(self, process: Process, name: str, caller: Loaded) -> str | None:
        if known := process.names.get(name.lower()):
            return known.path
        folders = (f for _, listed in self.search_lists(process, caller) for f in listed)
        return next(filter(None, (self._searcher.file_in(f, name) for f in folders)), None)

    def search_lists(self, process: Process, caller: Loaded) -> Iterable[SearchList]:
        *_, module = caller.lineage()
        return self._searcher.lists(process, module, by_variable=searches_variable(process))

    def bind(self, imports: Iterable[Import], scope: Iterable[Loaded]) -> dict[Import, Loaded]:
        named = {loaded.file_name.lower(): loaded for loaded in reversed(list(scope))}
        pairs = ((one, named.get(one.library or "")) for one in imports)
        return {one: home for one, home in pairs if home and home.image.satisfies([one])}

    def _assumed_process(self, python: AssumedPython, variables: Mapping[str, str]) -> Process:
        """Return a process of an assumed Python, which has any name not known to be absent."""

        def has(wanted: Import) -> bool:
            return python.has(wanted.name) is not False

        def forwards(wanted: Import) -> bool:
            return has(wanted) and is_forwarded(wanted.name, python.build.version)

        version, mark = python.build.version, "t" if "t" in python.build.flags else ""
        cores = {f"python{version[0]}{version[1]}{mark}.dll": has, f"python3{mark}.dll": forwards}
        cores |= {"python3t.dll": forwards} if version >= (3, 15) else {}
        brought = runtimes_of_python(version, self._system.processor.bits)
        images = [AssumedImage.named("python.exe"), *starmap(AssumedImage.named, cores.items())]
        images += map(AssumedImage.named, brought)
        names = {one.name: Loaded(one.name, one.name, one, BY_PATH, None, "/") for one in images}
        objects = tuple(names.values())
        return Process(objects, dict.fromkeys(objects, ()), objects[:1], names, names, variables)


def _merge_search_orders(first: Load, second: Load) -> Load:
    """Merge the loads for two folder orders. What fails in only one is `unknown`."""
    load, other = (second, first) if second.failures and not first.failures else (first, second)
    failures = (f if other.failures else f._replace(verdict="unknown") for f in load.failures)
    after = replace(load.after, added_folders=first.before.added_folders)
    return load._replace(after=after, failures=tuple(failures))


def _with_python_message(failure: Failure, name: str, *, by_import: bool) -> Failure:
    """Give a failure the message with which Python reports it."""
    message = failure.message or ""
    if by_import and not message.startswith("Module use"):
        module = posixpath.basename(name).partition(".")[0]
        message = f"DLL load failed while importing {module}: {message}"
    elif message == NO_MODULE:
        message = f"Could not find module '{name}' (or one of its dependencies)."
    return failure._replace(message=message)
