"""The first phase of a load: find and map the whole dependency graph, breadth first."""

from collections.abc import Callable

from symcheck.binary import Binary, DamagedError, Header, elf
from symcheck.loader.failures import Failure, NotFound, Refusal, Refused
from symcheck.loader.judging import Objection, judge_flags, judge_header
from symcheck.loader.objects import Edge, Loaded, Route
from symcheck.loader.process import Process
from symcheck.loader.search import Found, Searcher
from symcheck.loader.search_paths import expand, origin_of

_PARTS_OF_MUSL = tuple(f"lib{name}." for name in ("c", "pthread", "rt", "m", "dl", "util", "xnet"))
_REUSED, _MISSING = Route("already loaded"), Route("not found")


class Mapper:
    """Adds objects to a copy of a process. It goes on past a failure, to find all the others."""

    def __init__(
        self,
        searcher: Searcher,
        parse: Callable[[Header], Binary],
        process: Process,
        *,
        at_startup: bool = False,
    ) -> None:
        self._searcher, self._system, self._parse = searcher, searcher.system, parse
        self._before, self._at_startup = process, at_startup
        self._objects = {loaded.binary.header.identity: loaded for loaded in process.objects}
        self._edges = dict(process.edges)
        self._names, self._requested = dict(process.names), dict(process.requested)
        self.failures: list[Failure] = []

    @property
    def process(self) -> Process:
        return self._before._replace(
            objects=tuple(self._objects.values()),
            edges=self._edges,
            names=self._names,
            requested=self._requested,
        )

    def request(
        self, name: str, requester: Loaded | None, *, optional: bool = False, as_path: bool = False
    ) -> Edge:
        if not as_path:
            name = expand(name, requester or self._before.executable, self._system)
        outcome = self._provide(name, requester, as_path)
        if not isinstance(outcome, Edge):
            if not optional or outcome.verdict == "crashes":
                self.failures.append(outcome)
            return Edge(name, None, _MISSING)
        if outcome.target and (not as_path or "/" in name):
            self._names.setdefault(name, outcome.target)
            self._requested.setdefault(name, outcome.target)
        return outcome

    def expand_scope(self, roots: list[Loaded]) -> tuple[Loaded, ...]:
        """The roots and all that they need, in the order in which symbols are looked up."""
        scope, done, position = list(roots), set(), 0
        listed = set(roots)
        while position < len(scope):
            current, place = scope[position], position
            if current in done:
                position += 1
                continue
            done.add(current)
            for edge in self._edges_of(current):
                if edge.target is None or edge.target in done:
                    continue
                if edge.is_filter:  # a filter's target comes just before it
                    if edge.target in listed:
                        scope.remove(edge.target)
                    scope.insert(place, edge.target)
                    place += 1
                elif edge.target not in listed:
                    scope.append(edge.target)
                listed.add(edge.target)
        return tuple(scope)

    def _edges_of(self, owner: Loaded) -> tuple[Edge, ...]:
        if owner not in self._edges:
            edges = []
            for tag, name in owner.binary.strings:
                if tag == elf.DT_NEEDED:
                    edges.append(self.request(name, owner))
                elif tag in (elf.DT_FILTER, elf.DT_AUXILIARY) and not self._system.is_musl:
                    edge = self.request(name, owner, optional=tag == elf.DT_AUXILIARY)
                    if edge.target or tag == elf.DT_FILTER:
                        edges.append(edge._replace(is_filter=True))
            self._edges[owner] = tuple(edges)
        return self._edges[owner]

    def _provide(
        self, name: str, requester: Loaded | None, as_path: bool
    ) -> Edge | NotFound | Refused:
        if not as_path:
            is_musl = self._system.is_musl and name.startswith(_PARTS_OF_MUSL)
            if known := self._names.get(self._system.loader_path if is_musl else name):
                return Edge(name, known, _REUSED)
        found = self._searcher.find(name, requester, self._before, as_path=as_path)
        if isinstance(found, NotFound):
            return found
        if known := self._objects.get(found.header.identity):
            return Edge(name, known, found.route)
        binary = self._admit(name, found, requester)
        if isinstance(binary, Refused):
            return binary
        if self._system.is_musl and all(
            map(binary.symbols.defines, ("__libc_start_main", "stdin"))
        ):
            return Edge(name, self._names[self._system.loader_path], _REUSED)
        loaded = Loaded(found.path, name, binary, found.route, requester, origin_of(found.path))
        self._objects[found.header.identity] = loaded
        if not self._system.is_musl:
            if "/" in found.path:
                self._requested.setdefault(found.path, loaded)
            if binary.soname:
                self._names.setdefault(binary.soname, loaded)
        return Edge(name, loaded, found.route)

    def _admit(self, name: str, found: Found, requester: Loaded | None) -> Binary | Refused:
        detail = ""
        objection = judge_header(found.header, self._system)
        if not objection:
            try:
                binary = self._parse(found.header)
            except DamagedError as error:
                reason = Refusal.TRUNCATED if found.header.missing_bytes else Refusal.DAMAGED
                objection, detail = Objection(reason, None, verdict="crashes"), str(error)
            else:
                objection = judge_flags(binary, self._system, self._before.executable_stack)
                if not objection or self._at_startup:
                    return binary
        message = None
        if objection.text and self._system.is_musl:
            message = f"Error loading shared library {name}: {objection.text}"
            message += f" (needed by {requester.path})" if requester else ""
        elif objection.text:
            message = f"{found.path if objection.names_path else name}: {objection.text}"
        path, header, route = found
        detail = detail or objection.text or ""
        return Refused(
            message, objection.reason, path, header, requester, route, detail, objection.verdict
        )
