"""Functions that lose to an unrelated definition in the global scope.

glibc: elf/dl-lookup.c, _dl_lookup_symbol_x, which tries that scope before a file's own.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symcheck.formats.image import Import, SharedFunction
from symcheck.formats.names import stem_of, without_vendor_hash
from symcheck.loading.loader import Loader
from symcheck.loading.objects import Loaded
from symcheck.loading.process import Load, Process
from symcheck.search.owners import package_with
from symcheck.targets.target import Target

# The names that an author may choose without knowing that the C library has them. Whoever defines
# any other of its names (strlcpy, getopt, malloc) means the same function, for systems without it.
_EVERYDAY_WORDS = """
    accept access acct advance alarm bind brk clock clone close connect daemon div dup encrypt err
    error exit finite flock fork gamma getline index kill link listen login logout mount nice open
    pause personality pipe poll profil raise rand random read reboot recv remainder remove rename
    revoke rewind select send shutdown signal sleep socket splice stat step swab sync system tee
    time times timezone daylight truncate unlink wait warn warnx write y0 y1 yn j0 j1 jn
"""
# Pieces of the compiler's and Python's runtimes, which any file may hold a copy of.
_OF_A_RUNTIME = (
    r"__|_?Py|_Unwind_|_init$|_fini$|_Z(n[wa]|d[la])|_Z(Th\w+?_|Tv\w+?_|GTt)?N?K?"
    r"(S[tabsiod]|9__gnu_cxx|10__cxxabiv1|11__gnu_debug|14__gnu_parallel)"
)
# Two files with this many functions in common both hold the same library. A static link takes only
# a part of one, so fewer will do if they start alike: crc32, crc32_z and crc32_combine.
_ONE_LIBRARY, _ONE_FAMILY, _PREFIX = 8, 3, 5


class Clash(NamedTuple):
    loser: Loaded
    winner: Loaded
    names: tuple[str, ...]
    callers: tuple[Loaded, ...]  # the files whose calls go astray


class Clashes:
    """Finds symbol clashes, with a cache, since hundreds of modules may share a library."""

    def __init__(self, target: Target, loader: Loader) -> None:
        self._target, self._loader = target, loader
        self._losses: dict[
            tuple[Loaded, tuple[Loaded, ...]], dict[Loaded, list[SharedFunction]]
        ] = {}

    def of(self, load: Load) -> Iterator[Clash]:
        """Yield the clashes that affect the files which a load adds."""
        early = load.before.global_scope
        users: dict[Loaded, list[Loaded]] = {}
        for consumer in load.new:
            for library in _with_direct_dependencies(load, consumer):
                users.setdefault(library, []).append(consumer)
        for loser, consumers in users.items():
            if loser in early:
                continue
            if (loser, early) not in self._losses:
                self._losses[loser, early] = self._overridden_by(loser, load.before)
            for winner, lost in self._losses[loser, early].items():
                calls = {user: self._affected_calls(load, user, loser, lost) for user in consumers}
                if names := sorted({name for called in calls.values() for name in called}):
                    yield Clash(loser, winner, tuple(names), tuple(filter(calls.get, calls)))

    def _overridden_by(self, loser: Loaded, process: Process) -> dict[Loaded, list[SharedFunction]]:
        lost: dict[Loaded, list[SharedFunction]] = {}
        if self._target.platform.libraries.is_runtime(loser.path):
            return lost
        taken: set[Import] = set()
        for winner in process.global_scope:
            if not (shared := loser.image.functions_also_in(winner.image)):
                continue
            accidents = [
                one for one in self._accidental_overrides(winner, shared) if one.symbol not in taken
            ]
            taken.update(one.symbol for one in shared)
            if accidents and not self._are_related(loser, winner, process):
                lost[winner] = accidents
        return lost

    def _accidental_overrides(
        self, winner: Loaded, shared: Sequence[SharedFunction]
    ) -> list[SharedFunction]:
        own = [one for one in shared if not re.match(_OF_A_RUNTIME, one.symbol.name)]
        if _hold_one_library(own):
            return []
        if self._target.platform.libraries.is_runtime(winner.path):
            words = _EVERYDAY_WORDS.split()  # glibc makes many of its own weak
            return [one for one in own if one.symbol.name in words]
        return [one for one in own if not (one.is_other_weak or one.is_same_code)]

    def _are_related(self, loser: Loaded, winner: Loaded, process: Process) -> bool:
        if not set(winner.lineage()).isdisjoint(process.preloads):
            return True
        if re.match(self._target.platform.libraries.interposers, winner.file_name):
            return True
        if winner is process.executable and self._target.system.lacks_python:
            return True  # a stand-in, which is assumed to have every name
        if _library_name(loser) == _library_name(winner):
            return True
        package = package_with(self._target, loser.path)
        return package is not None and package == package_with(self._target, winner.path)

    def _affected_calls(
        self, load: Load, user: Loaded, loser: Loaded, lost: list[SharedFunction]
    ) -> list[str]:
        if user is loser:
            return [one.symbol.name for one in lost if one.is_called_by_name]
        names = {one.symbol.name for one in lost}
        wanted = [one for one in user.image.required_imports() if one.name in names]
        meant = self._loader.bind(wanted, _with_direct_dependencies(load, user))
        return [one.name for one in wanted if meant.get(one) is loser and not one.version]


def _hold_one_library(shared: Sequence[SharedFunction]) -> bool:
    families = Counter(one.symbol.name[:_PREFIX] for one in shared)
    return len(shared) >= _ONE_LIBRARY or max(families.values(), default=0) >= _ONE_FAMILY


def _with_direct_dependencies(load: Load, consumer: Loaded) -> tuple[Loaded, ...]:
    return (consumer, *(edge.provider for edge in load.after.edges[consumer] if edge.provider))


def _library_name(loaded: Loaded) -> str | Loaded:
    """Return a key that a library's copies share. Modules named alike, as `_C`, share none."""
    name = without_vendor_hash(posixpath.basename(loaded.image.name or loaded.path))
    return stem_of(name) if name.startswith("lib") else loaded
