"""Start a process, and open files in it. Nothing is run, and no state changes."""

import os
import re
from collections.abc import Mapping, Sequence

from symcheck.errors import DamagedError, InputError
from symcheck.formats.elf.header import Header
from symcheck.formats.elf.symbols import Image
from symcheck.formats.reader import Reader
from symcheck.host.files import FileTree
from symcheck.loading.failures import Failure
from symcheck.loading.objects import Loaded, Route
from symcheck.loading.process import Load, Process
from symcheck.platforms.linux.mapping import Mapper
from symcheck.platforms.linux.ordering import relocation_order
from symcheck.platforms.linux.relocation import Relocator, Satisfied
from symcheck.platforms.linux.search import Found, Searcher
from symcheck.platforms.linux.static_tls import initial_reserve
from symcheck.platforms.linux.system import System
from symcheck.platforms.linux.versions import check_constructors, check_cpu_level, check_versions

# Files to be read as other than they are, by their identity. This is how a fix is tried out.
Edits = Mapping[tuple[int, int], Image]

_LINKED_BY_PYTHON = ("libpthread.so.0", "libdl.so.2", "libutil.so.1", "libm.so.6")


class Loader:
    def __init__(
        self, tree: FileTree, reader: Reader, system: System, variables: Mapping[str, str]
    ) -> None:
        self._searcher = Searcher(tree, reader, system)
        self._tree, self._reader, self._system = tree, reader, system
        self._variables = variables
        self._satisfied = Satisfied()

    def start(
        self, executable: str, *, library_path: str | None = None, preload: str | None = None
    ) -> Process:
        """The process as it enters main(). The options stand in for the LD_* variables."""
        variables = self._variables
        library_path = (
            variables.get("LD_LIBRARY_PATH", "") if library_path is None else library_path
        )
        preload = variables.get("LD_PRELOAD", "") if preload is None else preload
        main, ld_so = self._first(executable), self._first(self._system.loader_path)
        names = {ld_so.path: ld_so}
        if not self._system.is_musl:
            # The executable's own name is empty, and nothing binds to the kernel's library.
            names |= {ld_so.image.soname or "": ld_so, "linux-vdso.so.1": ld_so, "": main}
            names.setdefault(main.image.soname or "", main)
        bare = Process((main, ld_so), {}, (), names, names, library_path)
        mapper = Mapper(self._searcher, self._reader.parse, bare, at_startup=True)
        preloaded = [mapper.preload(entry) for entry in self._preloads(preload)]
        scope = mapper.expand_scope(list(dict.fromkeys([main, *filter(None, preloaded)])))
        mapper.expand_scope([ld_so])
        process = mapper.process
        forced = "glibc.rtld.execstack=2" in variables.get("GLIBC_TUNABLES", "")
        process = process._replace(
            global_scope=scope,
            tls=initial_reserve(mapper.list_order(), self._system, variables),
            executable_stack=forced or any(o.image.wants_executable_stack for o in scope),
        )
        load = Load(bare, process, main, scope, tuple(mapper.failures))
        load = load._replace(failures=(*load.failures, *self._check_versions(load, scope)))
        if process.preloads and preload:
            # Binding the interpreter itself takes time, and it is known to start without these.
            added = [o for o in scope if not set(o.lineage()).isdisjoint(process.preloads)]
            lazy = not (self._system.is_musl or variables.get("LD_BIND_NOW"))
            relocator = Relocator(load, self._system, self._satisfied, lazy=lazy)
            load = relocator.run(added[::-1], mapper.deadline)
        if load.verdict in ("fails", "crashes"):
            reason = load.error or "one of its libraries is damaged"
            raise InputError(f"{executable} cannot start: {reason}")
        return process

    def open(
        self,
        process: Process,
        name: str,
        *,
        is_global: bool = False,
        lazy: bool = False,
        caller: Loaded | None = None,
        edits: Edits | None = None,
    ) -> Load:
        """dlopen(name). With a `caller`, a name without a slash is searched for on its behalf."""

        def parse(header: Header) -> Image:
            return (edits or {}).get(header.identity) or self._reader.parse(header)

        mapper = Mapper(self._searcher, parse, process)
        root, scope = mapper.open(name, caller)
        load = Load(process, mapper.process, root, scope, tuple(mapper.failures))
        load = load._replace(aliases=tuple(mapper.aliases))
        new, order = set(load.new), relocation_order(load, self._system)
        failures = self._check_versions(load, [loaded for loaded in scope if loaded in new])
        failures += [f for owner in order for f in check_cpu_level(owner, self._system)]
        load = load._replace(failures=(*load.failures, *failures))
        lazy = lazy and (self._system.is_musl or not self._variables.get("LD_BIND_NOW"))
        load = Relocator(load, self._system, self._satisfied, lazy=lazy).run(order, mapper.deadline)
        failures = [f for owner in order for f in check_constructors(owner, self._system)]
        load = load._replace(failures=(*load.failures, *failures))
        if is_global:
            return load._replace(after=load.after._replace(global_scope=load.lookup_scope))
        return load

    def _preloads(self, variable: str) -> list[str]:
        system = self._system
        entries = re.split(r"[\s:]" if system.is_musl else "[ :]", variable)
        if not system.is_musl:
            listed = re.sub("#.*", "", self._tree.read_text("/etc/ld.so.preload"))
            entries += re.split(r"[\s:]", listed)
        if system.lacks_python:
            entries += _LINKED_BY_PYTHON
        return list(filter(None, entries))

    def _check_versions(self, load: Load, objects: Sequence[Loaded]) -> list[Failure]:
        if self._system.is_musl:
            return []
        return [f for owner in objects for f in check_versions(owner, load.after, self._system)]

    def find(self, process: Process, name: str, caller: Loaded) -> str | None:
        """The path that the caller would get for a name, without loading anything."""
        if known := process.names.get(name):
            return known.path
        found = self._searcher.find(name, caller, process)
        return found.path if isinstance(found, Found) else None

    def _first(self, path: str) -> Loaded:
        """The executable or the loader, which the kernel maps."""
        try:
            image = self._reader.read(self._tree.locate(path))
        except (OSError, DamagedError) as error:
            raise InputError(f"cannot read {path}: {error}") from None
        origin = os.path.dirname(self._tree.real_path(path))
        return Loaded(path, path, image, Route("path"), None, origin)
