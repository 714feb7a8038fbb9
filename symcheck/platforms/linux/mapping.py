"""The first phase of a load: find and map the whole dependency graph, breadth first.

glibc: elf/dl-deps.c, _dl_map_object_deps. musl: ldso/dynlink.c, load_deps and load_library.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import cast

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.image import ElfImage
from symcheck.formats.header import Header
from symcheck.formats.image import Image
from symcheck.host.deadline import Deadline
from symcheck.loading.failures import Failure, NotFound, Refusal, Refused
from symcheck.loading.objects import ALREADY_LOADED, NOT_FOUND, Edge, Loaded
from symcheck.platforms.linux.features import Feature
from symcheck.platforms.linux.process import LinuxProcess, elf_of
from symcheck.platforms.linux.refusals import Objection, judge_flags, judge_header, judge_mount
from symcheck.platforms.linux.search import Found, Searcher
from symcheck.platforms.linux.search_paths import expand, origin_of
from symcheck.platforms.linux.versions import refuse

_PARTS_OF_MUSL = tuple(f"lib{name}." for name in ("c", "pthread", "rt", "m", "dl", "util", "xnet"))
_MAX_VISITS = 16  # only a cycle of filters brings the loader back to an object
_MAX_LIBRARIES, _MAX_FILTERS, _MAX_EFFORT = 1000, 1000, 100_000
_MAX_SECONDS = 20


class Mapper:
    """Adds objects to a copy of a process. It goes on past a failure, to find all the others."""

    def __init__(
        self,
        searcher: Searcher,
        parse: Callable[[Header], Image],
        process: LinuxProcess,
        *,
        at_startup: bool = False,
    ) -> None:
        self._searcher, self._system, self._parse = searcher, searcher.system, parse
        self._before, self._at_startup = process, at_startup
        self._objects = {loaded.identity: loaded for loaded in process.objects}
        self._edges = dict(process.edges)
        self._names, self._requested = dict(process.names), dict(process.requested)
        self._moved = list(process.moved)
        self._displaced = False  # whether the file that was opened is no longer first in its scope
        self._most_effort, self._filters = searcher.effort + _MAX_EFFORT, 0
        self.deadline = Deadline(_MAX_SECONDS).start()
        self.failures: list[Failure] = []
        self.aliases: list[tuple[str, Loaded]] = []

    @property
    def process(self) -> LinuxProcess:
        return replace(
            self._before,
            objects=tuple(self._objects.values()),
            edges=self._edges,
            names=self._names,
            requested=self._requested,
            moved=tuple(self._moved),
        )

    def open(self, name: str, caller: Loaded | None) -> tuple[Loaded | None, tuple[Loaded, ...]]:
        """Map a file, and return it with its scope. The caller's lists serve only to find it."""
        outcome = self._find_and_map(name, caller, None, as_path=caller is None)
        if caller and not isinstance(outcome, Edge) and outcome.message:
            text = outcome.message.removesuffix(f" (needed by {caller.path})")
            outcome = outcome._replace(message=text)
        root = self._record(name, outcome, optional=False).provider
        if root is None:
            return None, ()
        scope = self.expand_scope([root])
        dies_sooner = self.failures and self.failures[0].verdict == "crashes"
        if self._displaced and self._system.has(Feature.ASSERTS_NO_FILTER) and not dies_sooner:
            self.failures.insert(0, _opened_filter_crash(root))
        return root, scope

    def preload(self, name: str) -> Loaded | None:
        parent = None if self._system.is_musl else self._before.executable
        provider = self._record(
            name, self._find_and_map(name, parent, parent), optional=True
        ).provider
        if provider and provider not in self._before.objects:
            self._before = replace(self._before, preloads=(*self._before.preloads, provider))
        return provider

    def expand_scope(self, roots: list[Loaded]) -> tuple[Loaded, ...]:
        """The roots and all that they need, in the order in which symbols are looked up."""
        scope, listed, position = list(roots), set(roots), 0
        done: set[Loaded] = set()
        visits: Counter[Loaded] = Counter()
        while position < len(scope):
            current, place = scope[position], position
            if current in done:
                position += 1
                continue
            done.add(current)
            visits[current] += 1
            if visits[current] == _MAX_VISITS:
                self.failures.append(_filter_cycle_crash(current))
            for edge in self._edges_of(current) if visits[current] < _MAX_VISITS else ():
                provider = edge.provider
                if provider is None:
                    continue
                if edge.is_filter and (provider not in listed or provider in scope[place + 1 :]):
                    if provider in listed:
                        scope.remove(provider)
                    scope.insert(place, provider)  # a filter's target comes just before it
                    self._move_ahead(provider, current)
                    self._displaced |= current is roots[0] and not self.failures
                    done.discard(provider)
                    place += 1
                elif provider not in listed:
                    scope.append(provider)
                listed.add(provider)
        return tuple(scope)

    def _move_ahead(self, provider: Loaded, of: Loaded) -> None:
        """Move a filter's target ahead of it in the loader's list, and reassign shared names."""
        order = [loaded for loaded in self.list_order() if loaded is not provider]
        order.insert(order.index(of), provider)
        self._moved = order
        held = [name for name, holder in self._names.items() if holder is provider]
        for name in filter(None, (*held, provider.image.name)):
            holders = (self._names.get(name), self._requested.get(name))
            self._names[name] = next(o for o in order if o in holders or o.image.name == name)

    def list_order(self) -> list[Loaded]:
        return list(dict.fromkeys((*self._moved, *self._objects.values())))

    def _edges_of(self, consumer: Loaded) -> tuple[Edge, ...]:
        """Return a file's edges, resolved again only where filters may have changed them."""
        has_auxiliary = consumer in self._edges and elf.DT_AUXILIARY in dict(
            elf_of(consumer).strings
        )
        if consumer not in self._edges or self._moved or has_auxiliary:
            self._edges[consumer] = tuple(self._resolve(consumer))
        return self._edges[consumer]

    def _resolve(self, consumer: Loaded) -> Iterator[Edge]:
        known = {edge.name: edge for edge in self._edges.get(consumer, ())}
        for tag, text in elf_of(consumer).strings:
            is_filter = tag in (elf.DT_FILTER, elf.DT_AUXILIARY) and not self._system.is_musl
            if tag != elf.DT_NEEDED and not is_filter:
                continue
            self._filters += is_filter
            self._require_limits()
            name, optional = expand(text, consumer, self._system), tag == elf.DT_AUXILIARY
            edge = known.get(name)
            if edge is None or edge.provider is not self._names.get(name):
                edge = self._record(
                    name, self._find_and_map(name, consumer, consumer), optional=optional
                )
            if edge.provider or not optional:
                yield edge._replace(is_filter=is_filter)

    def _require_limits(self) -> None:
        if len(self._objects) - len(self._before.objects) > _MAX_LIBRARIES:
            raise LimitError.past(_MAX_LIBRARIES, "libraries")
        if self._filters > _MAX_FILTERS:
            raise LimitError.past(_MAX_FILTERS, "filters to follow")
        if self._searcher.effort > self._most_effort:
            raise LimitError.past(_MAX_EFFORT, "places to look for its libraries")
        self.deadline.check()

    def _record(self, name: str, outcome: Edge | NotFound | Refused, *, optional: bool) -> Edge:
        if isinstance(outcome, Edge):
            return outcome
        if not optional or outcome.verdict == "crashes":
            self.failures.append(outcome)
        return Edge(name, None, NOT_FOUND)

    def _find_and_map(
        self, name: str, consumer: Loaded | None, parent: Loaded | None, *, as_path: bool = False
    ) -> Edge | NotFound | Refused:
        is_musl, ld_so = self._system.is_musl, self._names[self._system.loader_path]
        is_name = "/" in name or not as_path  # a bare file name here is a file in this folder
        if is_name and is_musl and name.startswith(_PARTS_OF_MUSL):
            return Edge(name, ld_so, ALREADY_LOADED)
        if is_name and (known := self._names.get(name)):
            self._register(name, known)
            return Edge(name, known, ALREADY_LOADED)
        found = self._searcher.find(name, consumer, self._before, as_path=as_path)
        if isinstance(found, NotFound):
            return found
        loaded = self._objects.get(found.header.identity)
        # The loader never learns the executable's inode, and glibc goes on to refuse the file.
        if loaded is None or (loaded is self._before.executable and self._is_program(loaded)):
            image = self._parse_or_refuse(name, found, consumer)
            if isinstance(image, Refused):
                return image
            if is_musl and all(map(image.symbols.defines, ("__libc_start_main", "stdin"))):
                return Edge(name, ld_so, ALREADY_LOADED)
            origin = origin_of(found.path, self._searcher.tree.cwd)
            loaded = Loaded(found.path, name, image, found.route, parent, origin)
            self._objects[found.header.identity] = loaded
        if is_name:
            self._register_names(loaded, name)
        if not is_musl and loaded.image.name:
            self._names.setdefault(loaded.image.name, loaded)
        return Edge(name, loaded, found.route)

    def _is_program(self, loaded: Loaded) -> bool:
        image = elf_of(loaded)
        refuses_pie = image.has_flag(elf.DF_1_PIE) and self._system.has(Feature.REFUSES_PIE)
        return refuses_pie or (image.header.type == elf.ET_EXEC and not self._system.is_musl)

    def _register_names(self, loaded: Loaded, name: str) -> None:
        if not self._system.is_musl:
            names = [name, loaded.path] if "/" in loaded.path else [name]
        elif "/" in name or loaded in self._names.values():
            names = []
        else:  # one name for each object, and only for those that a search has found
            names = [loaded.file_name]
        for each in names:
            self._register(each, loaded)

    def _register(self, name: str, loaded: Loaded) -> None:
        if self._names.setdefault(name, loaded) is loaded is not self._requested.get(name):
            self._requested[name] = loaded
            if loaded in self._before.edges and not self.failures:
                self.aliases.append((name, loaded))

    def _parse_or_refuse(
        self, name: str, found: Found, consumer: Loaded | None
    ) -> ElfImage | Refused:
        detail = ""
        objection = judge_header(found.header, self._system)
        if not objection and self._searcher.tree.forbids_execution(found.path):
            objection = judge_mount(found.header, self._system)
        if not objection:
            try:
                image = cast(ElfImage, self._parse(found.header))
            except LimitError as error:
                raise error.of(found.path) from None
            except DamagedError as error:
                reason = Refusal.TRUNCATED if found.header.missing_bytes else Refusal.DAMAGED
                objection, detail = Objection(reason, None, verdict="crashes"), str(error)
            else:
                stack, at_startup = self._before.executable_stack, self._at_startup
                objection = judge_flags(
                    image, self._system, executable_stack=stack, at_startup=at_startup
                )
                if not objection:
                    return image
        message = None
        if objection.text and self._system.is_musl:
            message = f"Error loading shared library {name}: {objection.text}"
            message += f" (needed by {consumer.path})" if consumer else ""
        elif objection.text:
            message = f"{found.path if objection.names_path else name}: {objection.text}"
        path, header, route = found
        detail = detail or objection.text or ""
        return Refused(
            message, objection.reason, path, header, consumer, route, detail, objection.verdict
        )


def _opened_filter_crash(root: Loaded) -> Refused:
    message = (
        "Inconsistency detected by ld.so: dl-deps.c: 574: _dl_map_object_deps: "
        "Assertion `map->l_searchlist.r_list[0] == map' failed!"
    )
    detail = "it is a filter, which glibc before 2.32 cannot open directly"
    return refuse(root, message, Refusal.DAMAGED, detail)._replace(verdict="crashes")


def _filter_cycle_crash(consumer: Loaded) -> Refused:
    """Return the crash for filters that name each other, which overflows the loader's stack."""
    detail = "it is one of several libraries that are filters for each other"
    return refuse(consumer, None, Refusal.DAMAGED, detail)._replace(verdict="crashes")
