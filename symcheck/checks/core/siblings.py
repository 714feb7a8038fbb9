"""Libraries that a package's own code opens, so that its modules need no search path to them.

The code is often a helper that builds the path, called long after the package is imported. That
cannot be followed, but the library's name is in the source.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from symcheck.checks.core.roots import SharedObject
from symcheck.context.session import Session
from symcheck.formats.names import name_asked_for, stem_of
from symcheck.host import disk
from symcheck.loading.failures import NotFound
from symcheck.programs.scanning import OPENERS, library_stems, uses_name
from symcheck.simulation.attempt import Attempt
from symcheck.simulation.changes import EditSearchPath

_MAX_SOURCES, _MAX_SOURCE_SIZE = 5000, 1 << 20


class Siblings:
    def __init__(self, session: Session, files: Sequence[SharedObject]) -> None:
        self._session, self._target = session, session.target
        self._by_name: dict[str, list[str]] = {}
        for file in files:
            self._by_name.setdefault(name_asked_for(file.name), []).append(file.absolute_path)
        self._opens = cache(self._may_open)

    def opened_first(self, path: str, attempt: Attempt) -> tuple[Attempt, list[str]]:
        """Load the file after the libraries that its package opens. Return that and their names."""
        missing = (f for f in attempt.load.failures if isinstance(f, NotFound))
        names = [f.name for f in missing if f.consumer is attempt.load.root and f.consumer]
        found = {name: copy for name in names if (copy := self._opened_copy(path, name))}
        root = attempt.load.root
        if not found or root is None:
            return attempt, []
        steps = (disk.relpath(posixpath.dirname(copy), root.origin) for copy in found.values())
        entries = tuple(map(self._target.platform.spelling.relative_entry, steps))
        scenario = attempt.scenario.changed(EditSearchPath(root.path, entries))
        return self._session.simulator.attempt(path, scenario), list(found)

    def _opened_copy(self, path: str, name: str) -> str | None:
        top = self._top_package(path)
        copies = self._by_name.get(name_asked_for(name), ())
        copy = next((copy for copy in copies if top and copy.startswith(f"{top}/")), None)
        return copy if copy and self._opens(top, stem_of(name)) else None

    def _top_package(self, path: str) -> str:
        folder, package = self._target.package_of(path)
        return posixpath.join(folder, package.partition(".")[0]) if package else ""

    def _may_open(self, top: str, stem: str) -> bool:
        """Whether the package's code both opens libraries and names this one."""
        # A version number at the end of the name may be filled in at run time.
        short = re.sub(r"\d+$", "", stem)
        naming = (source for source in self._sources(top) if short in source)
        return any({stem, short}.intersection(library_stems(one)) for one in naming) and any(
            uses_name(source, OPENERS) for source in self._sources(top)
        )

    def _sources(self, top: str) -> Iterator[str]:
        tree = self._target.tree
        paths = (f"{at}/{n}" for at, _, names in tree.walk(top) for n in names if n.endswith(".py"))
        return (tree.read_text(path, _MAX_SOURCE_SIZE) for path in islice(paths, _MAX_SOURCES))
