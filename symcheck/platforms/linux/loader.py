"""ld.so, glibc's and musl's: start a process, and open files in it.

The phases are those of glibc's elf/dl-open.c, dl_open_worker_begin: map, check versions, relocate.
"""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from symcheck.errors import DamagedError, InputError
from symcheck.formats.elf.symbols import Reference
from symcheck.formats.header import Header
from symcheck.formats.image import Image, Import
from symcheck.formats.reader import Reader
from symcheck.host.files import FileTree
from symcheck.loading.failures import Failure, MissingFunction, NotFound
from symcheck.loading.loader import Edits
from symcheck.loading.objects import BY_PATH, Loaded
from symcheck.loading.process import Load, Process
from symcheck.platforms.linux.binding import bind
from symcheck.platforms.linux.mapping import Mapper
from symcheck.platforms.linux.ordering import relocation_order
from symcheck.platforms.linux.process import LinuxProcess, elf_of, linux
from symcheck.platforms.linux.relocation import Relocator, Satisfied
from symcheck.platforms.linux.search import Found, Searcher
from symcheck.platforms.linux.search_paths import SearchList, search_lists
from symcheck.platforms.linux.static_tls import initial_reserve
from symcheck.platforms.linux.system import LinuxSystem
from symcheck.platforms.linux.variables import check_variables
from symcheck.platforms.linux.versions import check_constructors, check_cpu_level, check_versions

_LINKED_BY_PYTHON = ("libpthread.so.0", "libdl.so.2", "libutil.so.1", "libm.so.6")


class LinuxLoader:
    def __init__(self, tree: FileTree, reader: Reader, system: LinuxSystem) -> None:
        self._searcher = Searcher(tree, reader, system)
        self._tree, self._reader, self._system = tree, reader, system

        self._satisfied = Satisfied()

    def start(self, executable: str, variables: Mapping[str, str]) -> Process:
        if self._system.stand_in:
            return self._system.stand_in
        preload = variables.get("LD_PRELOAD", "")
        main, ld_so = map(self._mapped_by_kernel, (executable, self._system.loader_path))
        names = {ld_so.path: ld_so}
        if not self._system.is_musl:
            # The executable's own name is empty, and nothing binds to the kernel's library.
            names |= {ld_so.image.name or "": ld_so, "linux-vdso.so.1": ld_so, "": main}
            names.setdefault(main.image.name or "", main)
        bare = LinuxProcess((main, ld_so), {}, (), names, names, variables)
        mapper = Mapper(self._searcher, self._reader.parse, bare, at_startup=True)
        preloaded = [mapper.preload(entry) for entry in self._preloads(preload)]
        scope = mapper.expand_scope(list(dict.fromkeys([main, *filter(None, preloaded)])))
        mapper.expand_scope([ld_so])
        process = mapper.process
        forced = "glibc.rtld.execstack=2" in variables.get("GLIBC_TUNABLES", "")
        process = replace(
            process,
            global_scope=scope,
            tls=initial_reserve(mapper.list_order(), self._system, variables),
            executable_stack=forced or any(elf_of(o).wants_executable_stack for o in scope),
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
        by_variable: bool = False,
        caller: Loaded | None = None,
        edits: Edits | None = None,
    ) -> Load:

        def parse(header: Header) -> Image:
            return (edits or {}).get(header.identity) or self._reader.parse(header)

        mapper = Mapper(self._searcher, parse, linux(process))
        root, scope = mapper.open(name, caller)
        load = Load(process, mapper.process, root, scope, tuple(mapper.failures))
        load = load._replace(aliases=tuple(mapper.aliases))
        new, order = set(load.new), relocation_order(load, self._system)
        failures = self._check_versions(load, [loaded for loaded in scope if loaded in new])
        failures += [f for consumer in order for f in check_cpu_level(consumer, self._system)]
        load = load._replace(failures=(*load.failures, *failures))
        lazy = lazy and (self._system.is_musl or not process.variables.get("LD_BIND_NOW"))
        load = Relocator(load, self._system, self._satisfied, lazy=lazy).run(order, mapper.deadline)
        failures = [f for consumer in order for f in check_constructors(consumer, self._system)]
        failures += [f for consumer in order for f in check_variables(consumer)]
        load = load._replace(failures=(*load.failures, *failures))
        if is_global:
            return load._replace(after=replace(load.after, global_scope=load.lookup_scope))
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
        return [
            f for consumer in objects for f in check_versions(consumer, load.after, self._system)
        ]

    def after_failure(self, load: Load) -> Process:
        """Return the process after a failed load, whose files glibc unmaps."""
        if load.verdict in ("loads", "unknown"):
            return load.after
        before = linux(load.before)
        # Its static TLS comes back only where the blocks happen to lie end to end, in order.
        was_relocated = not isinstance(load.failures[0], NotFound)
        taken = before.tls.free - linux(load.after).tls.free if was_relocated else 0
        return replace(
            before,
            names={**before.names, **dict(load.aliases)},
            requested={**before.requested, **dict(load.aliases)},
            tls=before.tls._replace(doubtful=before.tls.doubtful + taken),
        )

    def look_up(self, load: Load, function: str) -> MissingFunction | None:
        """Look a function up in a library and its dependencies (glibc: elf/dl-sym.c, do_sym)."""
        library = load.root
        if library is None or any(one.image.exports.defines(function) for one in load.scope):
            return None
        message = f"{library.path}: undefined symbol: {function}"
        if self._system.is_musl:
            message = f"Symbol not found: {function}"
        return MissingFunction(message, library, Reference.to(function))

    def find(self, process: Process, name: str, caller: Loaded) -> str | None:
        if known := process.names.get(name):
            return known.path
        found = self._searcher.find(name, caller, linux(process))
        return found.path if isinstance(found, Found) else None

    def search_lists(self, process: Process, caller: Loaded) -> Iterable[SearchList]:
        return search_lists(caller, linux(process), self._system)

    def bind(self, imports: Iterable[Import], scope: Iterable[Loaded]) -> dict[Import, Loaded]:
        return bind(imports, scope, musl=self._system.is_musl)

    def _mapped_by_kernel(self, path: str) -> Loaded:
        """Read the executable or the loader, which the kernel maps."""
        try:
            image = self._reader.read(self._tree.locate(path))
        except (OSError, DamagedError) as error:
            raise InputError(f"cannot read {path}: {error}") from None
        origin = posixpath.dirname(self._tree.real_path(path))
        return Loaded(path, path, image, BY_PATH, None, origin)
