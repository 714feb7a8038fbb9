"""The last phase of a load: relocate each new object, dependencies first."""

from collections.abc import Iterable, Iterator, Sequence

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.symbols import Image, Reference, Special
from symcheck.host.deadline import Deadline
from symcheck.loading.failures import Failure, MissingVersion, Refusal, StaticTls, Unresolved
from symcheck.loading.objects import Loaded
from symcheck.loading.process import Load
from symcheck.platforms.linux import static_tls
from symcheck.platforms.linux.binding import bind, is_considered, musl_alias
from symcheck.platforms.linux.features import Feature
from symcheck.platforms.linux.system import System
from symcheck.platforms.linux.versions import refuse

_UNVERSIONED = (
    "Inconsistency detected by ld.so: dl-lookup.c: 107: check_match: Assertion "
    "`version->filename == NULL || ! _dl_name_match_p (version->filename, map)' failed!"
)


class Satisfied:
    """What earlier loads have shown. Most of a file's references are other files' too."""

    def __init__(self) -> None:
        self.files: dict[Image, set[Image]] = {}  # libraries that between them satisfy it
        self.references: dict[Reference, Image] = {}  # a library that answers it


class Relocator:
    def __init__(self, load: Load, system: System, satisfied: Satisfied, *, lazy: bool) -> None:
        self._load, self._system, self._satisfied, self._lazy = load, system, satisfied, lazy
        self._scope = load.lookup_scope
        self._images = {loaded.image for loaded in self._scope}
        self._new = set(load.new)
        self._reserve = load.after.tls

    def run(self, order: Iterable[Loaded], deadline: Deadline) -> Load:
        load = self._load
        failures: list[Failure] = []
        for owner in order:
            deadline.check()
            failures += self._relocate(owner)
        return load._replace(
            after=load.after._replace(tls=self._reserve),
            failures=(*load.failures, *failures),
        )

    def _relocate(self, owner: Loaded) -> Iterator[Failure]:
        try:
            imports = owner.image.musl_imports if self._system.is_musl else owner.image.imports
        except LimitError as error:
            raise error.of(owner.path) from None
        except DamagedError as error:
            reason = Refusal.TRUNCATED if owner.image.header.missing_bytes else Refusal.DAMAGED
            yield refuse(owner, None, reason, str(error))._replace(verdict="crashes")
            return
        references, done = imports.references, 0
        stopped = self._stopped_at_named_file(owner, references)
        missing = self._missing(owner, references) | stopped
        unversioned = self._unversioned_files(owner)
        machine = elf.machine(owner.image.header.machine)
        uses_tls = imports.relocation_types & {*machine.initial_exec, machine.tls_descriptor}
        if not (missing or unversioned or uses_tls or imports.specials):
            return
        for special in (*imports.specials, None):
            end = special.position if special else len(references)
            for reference in references[done:end]:
                if reference.requirement and reference.requirement.file in unversioned:
                    library = unversioned[reference.requirement.file]
                    if self._trips_assertion(owner, reference, library):
                        version = reference.requirement.name
                        yield MissingVersion(_UNVERSIONED, owner, library, version, "crashes")
                        continue
                if missing and reference in missing:
                    yield from self._unresolved(owner, reference, reference in stopped)
                elif reference.initial_exec or reference.descriptor:
                    yield from self._thread_local(owner, reference)
            done = end
            if special:
                yield from self._special(owner, special)

    def _missing(self, owner: Loaded, references: Sequence[Reference]) -> set[Reference]:
        known = self._satisfied.files.get(owner.image)
        if known is not None and known <= self._images:
            return set()
        providers, at_hand = self._satisfied.references, self._images
        strong = [reference for reference in references if not reference.weak]
        earlier = list(map(providers.get, strong))
        fresh = [one for one, found in zip(strong, earlier, strict=True) if found not in at_hand]
        # Any definition will do, and the likeliest are in the libraries that it names.
        direct = (edge.provider for edge in self._load.after.edges[owner] if edge.provider)
        bound = bind(fresh, dict.fromkeys((*direct, *self._scope)), musl=self._system.is_musl)
        found_now = [loaded.image for loaded in bound.values()]
        providers.update(zip(bound, found_now, strict=True))
        unbound = set(fresh).difference(bound) if len(bound) < len(fresh) else ()
        missing = {reference for reference in unbound if not self._is_excused(reference.name)}
        if not missing:
            self._satisfied.files[owner.image] = at_hand.intersection(earlier).union(found_now)
        return missing

    def _stopped_at_named_file(
        self, owner: Loaded, references: Sequence[Reference]
    ) -> set[Reference]:
        """Before glibc 2.30 a symbol cannot move to a later library, and weakness is no excuse."""
        if not self._system.has(Feature.STOPS_AT_NAMED_FILE):
            return set()
        by_file: dict[Loaded | None, list[Reference]] = {}
        for reference in references:
            if reference.requirement and reference.requirement.file:
                library = self._load.after.requested.get(reference.requirement.file)
                by_file.setdefault(library, []).append(reference)
        stopped: set[Reference] = set()
        scope = self._scope_of(owner)
        for place, library in enumerate(scope):
            if group := by_file.get(library):
                stopped |= set(group).difference(bind(group, scope[place::-1]))
        return stopped

    def _is_excused(self, name: str) -> bool:
        system = self._system
        if system.lacks_python and name.startswith(("Py", "_Py")):
            return True
        return system.is_musl and system.version >= (1, 2, 4) and musl_alias(name)

    def _scope_of(self, owner: Loaded) -> Sequence[Loaded]:
        is_symbolic = owner.image.is_symbolic and not self._system.is_musl
        return (owner, *self._scope) if is_symbolic else self._scope

    def _unversioned_files(self, owner: Loaded) -> dict[str | None, Loaded]:
        """Libraries that are asked for versions and have no version tables at all."""
        if not self._system.has(Feature.ASSERTS_VERSION_TABLES):
            return {}
        requested = self._load.after.requested
        files = {version.file or "" for version in owner.image.required_versions}
        return {
            f: requested[f] for f in files if f in requested and not requested[f].image.versions
        }

    def _trips_assertion(self, owner: Loaded, reference: Reference, library: Loaded) -> bool:
        """Whether the look-up gets as far as that library, and meets the name there."""
        scope = self._scope_of(owner)
        if self._puts_off(owner, reference) or library not in scope:
            return False
        earlier = scope[: scope.index(library)]
        return is_considered(library.image, reference) and not bind([reference], earlier)

    def _puts_off(self, owner: Loaded, reference: Reference) -> bool:
        can_wait = reference.call_only or reference.slot_only
        return self._lazy and can_wait and not owner.image.binds_now

    def _unresolved(self, owner: Loaded, reference: Reference, stopped: bool) -> Iterator[Failure]:
        if self._system.is_musl:
            message = f"Error relocating {owner.path}: {reference.name}: symbol not found"
        elif stopped and (wanted := reference.requirement):
            comma = "" if self._system.has(Feature.NAMES_VERSION_WITHOUT_COMMA) else ","
            message = f"{owner.path}: symbol {reference.name}{comma} version {wanted.name} "
            message += f"not defined in file {wanted.file} with link time reference"
        else:
            message = f"{owner.path}: undefined symbol: {reference.name}"
            message += f", version {reference.version}" if reference.version else ""
        if not self._puts_off(owner, reference):
            yield Unresolved(message, owner, reference)

    def _thread_local(self, owner: Loaded, reference: Reference) -> Iterator[Failure]:
        bound = bind([reference], self._scope_of(owner), musl=self._system.is_musl)
        if definer := bound.get(reference):
            yield from self._use_block(owner, definer, reference.name, reference.initial_exec)

    def _use_block(
        self, owner: Loaded, definer: Loaded, name: str, initial_exec: bool
    ) -> Iterator[Failure]:
        is_new = definer in self._new
        if self._system.is_musl:
            if initial_exec and definer.image.tls and definer not in self._reserve.placed:
                text = f"initial-exec TLS resolves to dynamic definition in {definer.path}"
                yield StaticTls(f"Error relocating {owner.path}: {name}: {text}", definer, 0)
        elif initial_exec:
            self._reserve, failure = static_tls.place(self._reserve, definer, is_new=is_new)
            if failure:
                yield failure
        else:
            self._reserve = static_tls.place_if_room(self._reserve, definer, is_new=is_new)

    def _special(self, owner: Loaded, special: Special) -> Iterator[Failure]:
        machine, kind = elf.machine(owner.image.header.machine), special.type
        if kind in machine.initial_exec or kind == machine.tls_descriptor:
            name = special.name or "(null)"
            yield from self._use_block(owner, owner, name, kind in machine.initial_exec)
        elif self._system.is_musl:
            text = f"unsupported relocation type {kind}"
            yield refuse(owner, f"Error relocating {owner.path}: {text}", Refusal.RELOCATION, text)
        else:
            text = f"unexpected reloc type 0x{kind:0{2 if kind < 256 else 8}x}"
            yield refuse(owner, f"{owner.path}: {text}", Refusal.RELOCATION, text)
