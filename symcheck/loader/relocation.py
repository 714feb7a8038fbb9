"""The last phase of a load: relocate each new object, dependencies first."""

from collections.abc import Iterator, Sequence

from symcheck.binary import Binary, DamagedError, Reference, elf
from symcheck.environment import System
from symcheck.loader import static_tls
from symcheck.loader.binding import bind
from symcheck.loader.failures import Failure, MissingVersion, Refusal, StaticTls, Unresolved
from symcheck.loader.objects import Loaded
from symcheck.loader.process import Load
from symcheck.loader.versions import refuse

_UNVERSIONED = (
    "Inconsistency detected by ld.so: dl-lookup.c: 107: check_match: Assertion "
    "`version->filename == NULL || ! _dl_name_match_p (version->filename, map)' failed!"
)

# For each file, libraries that between them satisfy it.
Satisfied = dict[Binary, frozenset[Binary]]


class Relocator:
    def __init__(self, load: Load, system: System, satisfied: Satisfied, *, lazy: bool) -> None:
        self._load, self._system, self._satisfied, self._lazy = load, system, satisfied, lazy
        self._scope = load.lookup_scope
        self._binaries = {loaded.binary for loaded in self._scope}
        self._new = set(load.new)
        self._reserve = load.after.tls
        self._deferred: list[Unresolved] = []

    def run(self) -> Load:
        load = self._load
        order = load.new if self._system.is_musl else self._dependencies_first()
        failures = [failure for owner in order for failure in self._relocate(owner)]
        return load._replace(
            after=load.after._replace(tls=self._reserve),
            failures=(*load.failures, *failures),
            deferred=tuple(self._deferred),
        )

    def _dependencies_first(self) -> list[Loaded]:
        """glibc's depth-first sort, which starts from the end of the scope."""
        edges, root = self._load.after.edges, self._load.root
        order, waiting = [], set(self._new)
        stack: list[tuple[Loaded | None, Iterator[Loaded | None]]]
        stack = [(None, reversed(self._load.scope))]
        while stack:
            owner, targets = stack[-1]
            if target := next((found for found in targets if found in waiting), None):
                waiting.remove(target)
                stack.append((target, (edge.target for edge in edges[target])))
            else:
                stack.pop()
                if owner:
                    order.append(owner)
        return sorted(order, key=lambda loaded: loaded is root)

    def _relocate(self, owner: Loaded) -> Iterator[Failure]:
        try:
            imports = owner.binary.imports
        except DamagedError as error:
            yield refuse(owner, None, Refusal.DAMAGED, str(error))._replace(verdict="crashes")
            return
        machine = elf.machine(owner.binary.header.machine)
        yield from self._unsupported(owner, imports.relocation_types, machine)
        if imports.own_initial_exec:
            yield from self._initial_exec(owner, owner, "(null)")
        references = imports.references
        if self._system.is_musl:
            references = tuple(sorted(references, key=lambda reference: not reference.call_only))
        missing = self._missing(owner, references)
        # Which definition wins matters only to these.
        unversioned = self._unversioned_files(owner)
        sensitive = [
            reference
            for reference in references
            if reference.initial_exec
            or (unversioned and reference.requirement and reference.requirement.file in unversioned)
        ]
        definers = bind(sensitive, self._scope, musl=self._system.is_musl)
        for reference in references if missing or definers else ():
            if reference in missing:
                yield from self._unresolved(owner, reference)
            elif definer := definers.get(reference):
                yield from self._bound(owner, reference, definer, unversioned)
        if machine.tls_descriptor in imports.relocation_types:
            self._reserve = static_tls.place_if_room(self._reserve, owner)

    def _missing(self, owner: Loaded, references: Sequence[Reference]) -> set[Reference]:
        known = self._satisfied.get(owner.binary)
        if known is not None and known <= self._binaries:
            return set()
        strong = [reference for reference in references if not reference.weak]
        # Any definition will do, and the likeliest are in the libraries that it names.
        direct = (edge.target for edge in self._load.after.edges[owner] if edge.target)
        bound = bind(strong, dict.fromkeys((*direct, *self._scope)), musl=self._system.is_musl)
        missing = set(strong).difference(bound)
        if not missing:
            self._satisfied[owner.binary] = frozenset(loaded.binary for loaded in bound.values())
        return missing

    def _unversioned_files(self, owner: Loaded) -> dict[str | None, Loaded]:
        """Libraries that are asked for versions and have no version tables at all."""
        if self._system.is_musl or self._system.is_glibc_from(2, 41):
            return {}
        requested = self._load.after.requested
        files = {version.file or "" for version in owner.binary.required_versions}
        return {
            f: requested[f] for f in files if f in requested and not requested[f].binary.versions
        }

    def _bound(
        self,
        owner: Loaded,
        reference: Reference,
        definer: Loaded,
        unversioned: dict[str | None, Loaded],
    ) -> Iterator[Failure]:
        wanted = reference.requirement
        if wanted and unversioned.get(wanted.file) is definer:
            if not self._puts_off(owner, reference):
                yield MissingVersion(_UNVERSIONED, owner, definer, wanted.name, "crashes")
        elif reference.initial_exec:
            yield from self._initial_exec(owner, definer, reference.name)

    def _puts_off(self, owner: Loaded, reference: Reference) -> bool:
        can_wait = reference.call_only or self._system.is_musl
        return self._lazy and can_wait and not owner.binary.binds_now

    def _unresolved(self, owner: Loaded, reference: Reference) -> Iterator[Failure]:
        if self._system.is_musl:
            message = f"Error relocating {owner.path}: {reference.name}: symbol not found"
        else:
            message = f"{owner.path}: undefined symbol: {reference.name}"
            message += f", version {reference.version}" if reference.version else ""
        if self._puts_off(owner, reference):
            self._deferred.append(Unresolved(message, owner, reference))
        else:
            yield Unresolved(message, owner, reference)

    def _initial_exec(self, owner: Loaded, definer: Loaded, name: str) -> Iterator[Failure]:
        if not self._system.is_musl:
            is_new = definer in self._new
            self._reserve, failure = static_tls.place(self._reserve, definer, is_new=is_new)
            if failure:
                yield failure
        elif definer not in self._reserve.placed:
            text = f"initial-exec TLS resolves to dynamic definition in {definer.path}"
            yield StaticTls(f"Error relocating {owner.path}: {name}: {text}", definer, 0)

    def _unsupported(
        self, owner: Loaded, types: frozenset[int], machine: elf.Machine
    ) -> Iterator[Failure]:
        unknown = types - machine.supported if machine.supported else frozenset()
        if self._system.is_musl:
            for kind in sorted(unknown | types & {machine.irelative})[:1]:
                text = f"unsupported relocation type {kind}"
                yield refuse(
                    owner, f"Error relocating {owner.path}: {text}", Refusal.RELOCATION, text
                )
        elif unknown:
            kind = min(unknown)
            text = f"unexpected reloc type 0x{kind:0{2 if kind < 256 else 8}x}"
            yield refuse(owner, f"{owner.path}: {text}", Refusal.RELOCATION, text)
