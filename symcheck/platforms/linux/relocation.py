"""The last phase of a load: relocate each new object, dependencies first.

glibc: elf/dl-reloc.c, _dl_relocate_object. musl: ldso/dynlink.c, do_relocs.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.matching import is_usable
from symcheck.formats.elf.symbols import Reference, Special
from symcheck.formats.image import Image
from symcheck.host.deadline import Deadline
from symcheck.loading.failures import Failure, MissingVersion, Refusal, StaticTls, Unresolved
from symcheck.loading.objects import Loaded
from symcheck.loading.process import Load
from symcheck.platforms.linux import static_tls
from symcheck.platforms.linux.binding import bind
from symcheck.platforms.linux.features import Feature
from symcheck.platforms.linux.musl_symbols import LARGE_FILE_ALIASES
from symcheck.platforms.linux.process import elf_of, linux
from symcheck.platforms.linux.system import LinuxSystem
from symcheck.platforms.linux.versions import refuse

_UNVERSIONED = (
    "Inconsistency detected by ld.so: dl-lookup.c: 107: check_match: Assertion "
    "`version->filename == NULL || ! _dl_name_match_p (version->filename, map)' failed!"
)


class Satisfied:
    """A cache of the libraries that answered references in earlier loads."""

    def __init__(self) -> None:
        self.files: dict[Image, set[Image]] = {}  # libraries that between them satisfy it
        self.references: dict[Reference, Image] = {}  # a library that answers it


class Relocator:
    def __init__(
        self, load: Load, system: LinuxSystem, satisfied: Satisfied, *, lazy: bool
    ) -> None:
        self._load, self._system, self._satisfied, self._lazy = load, system, satisfied, lazy
        self._scope = load.lookup_scope
        self._images = {loaded.image for loaded in self._scope}
        self._new = set(load.new)
        self._reserve = linux(load.after).tls

    def run(self, order: Iterable[Loaded], deadline: Deadline) -> Load:
        load = self._load
        failures: list[Failure] = []
        for consumer in order:
            deadline.check()
            failures += self._relocate(consumer)
        return load._replace(
            after=replace(linux(load.after), tls=self._reserve),
            failures=(*load.failures, *failures),
        )

    def _relocate(self, consumer: Loaded) -> Iterator[Failure]:
        try:
            imports = (
                elf_of(consumer).musl_lookups if self._system.is_musl else elf_of(consumer).lookups
            )
        except LimitError as error:
            raise error.of(consumer.path) from None
        except DamagedError as error:
            reason = Refusal.TRUNCATED if elf_of(consumer).header.missing_bytes else Refusal.DAMAGED
            yield refuse(consumer, None, reason, str(error))._replace(verdict="crashes")
            return
        references, done = imports.references, 0
        stopped = self._stopped_at_named_file(consumer, references)
        missing = self._missing(consumer, references) | stopped
        unversioned = self._unversioned_files(consumer)
        machine = elf.machine(elf_of(consumer).header.machine)
        uses_tls = imports.relocation_types & {*machine.initial_exec, machine.tls_descriptor}
        if not (missing or unversioned or uses_tls or imports.specials):
            return
        for special in (*imports.specials, None):
            end = special.position if special else len(references)
            for reference in references[done:end]:
                if reference.requirement and reference.requirement.file in unversioned:
                    library = unversioned[reference.requirement.file]
                    if self._trips_assertion(consumer, reference, library):
                        version = reference.requirement.name
                        yield MissingVersion(_UNVERSIONED, consumer, library, version, "crashes")
                        continue
                if missing and reference in missing:
                    yield from self._unresolved(consumer, reference, reference in stopped)
                elif reference.initial_exec or reference.descriptor:
                    yield from self._thread_local(consumer, reference)
            done = end
            if special:
                yield from self._apply_special_relocation(consumer, special)

    def _missing(self, consumer: Loaded, references: Sequence[Reference]) -> set[Reference]:
        known = self._satisfied.files.get(consumer.image)
        if known is not None and known <= self._images:
            return set()
        providers, at_hand = self._satisfied.references, self._images
        strong = [reference for reference in references if not reference.weak]
        earlier = list(map(providers.get, strong))
        fresh = [one for one, found in zip(strong, earlier, strict=True) if found not in at_hand]
        # Any definition will do, and the likeliest are in the libraries that it names.
        direct = (edge.provider for edge in self._load.after.edges[consumer] if edge.provider)
        bound = bind(fresh, dict.fromkeys((*direct, *self._scope)), musl=self._system.is_musl)
        found_now = [loaded.image for loaded in bound.values()]
        providers.update(zip(bound, found_now, strict=True))
        unbound = set(fresh).difference(bound) if len(bound) < len(fresh) else ()
        missing = {
            reference for reference in unbound if not self._is_assumed_to_exist(reference.name)
        }
        if not missing:
            self._satisfied.files[consumer.image] = at_hand.intersection(earlier).union(found_now)
        return missing

    def _stopped_at_named_file(
        self, consumer: Loaded, references: Sequence[Reference]
    ) -> set[Reference]:
        """Return the references that glibc before 2.30 stops looking for at their named file."""
        if not self._system.has(Feature.STOPS_AT_NAMED_FILE):
            return set()
        by_file: dict[Loaded | None, list[Reference]] = {}
        for reference in references:
            if reference.requirement and reference.requirement.file:
                library = self._load.after.requested.get(reference.requirement.file)
                by_file.setdefault(library, []).append(reference)
        stopped: set[Reference] = set()
        scope = self._scope_of(consumer)
        for place, library in enumerate(scope):
            if group := by_file.get(library):
                stopped |= set(group).difference(bind(group, scope[place::-1]))
        return stopped

    def _is_assumed_to_exist(self, name: str) -> bool:
        system = self._system
        if system.lacks_python and not system.stand_in and name.startswith(("Py", "_Py")):
            return True
        return system.is_musl and system.version >= (1, 2, 4) and name in LARGE_FILE_ALIASES

    def _scope_of(self, consumer: Loaded) -> Sequence[Loaded]:
        is_symbolic = elf_of(consumer).is_symbolic and not self._system.is_musl
        return (consumer, *self._scope) if is_symbolic else self._scope

    def _unversioned_files(self, consumer: Loaded) -> dict[str | None, Loaded]:
        """Libraries that are asked for versions and have no version tables at all."""
        if not self._system.has(Feature.ASSERTS_VERSION_TABLES):
            return {}
        requested = self._load.after.requested
        files = {version.file or "" for version in elf_of(consumer).required_versions}
        return {
            f: requested[f] for f in files if f in requested and not elf_of(requested[f]).versions
        }

    def _trips_assertion(self, consumer: Loaded, reference: Reference, library: Loaded) -> bool:
        """Whether the look-up gets as far as that library, and meets the name there."""
        scope = self._scope_of(consumer)
        if self._is_bound_lazily(consumer, reference) or library not in scope:
            return False
        earlier = scope[: scope.index(library)]
        named = elf_of(library).symbols.lookup(reference.name, reference.hash)
        return any(is_usable(symbol, reference) for symbol in named) and not bind(
            [reference], earlier
        )

    def _is_bound_lazily(self, consumer: Loaded, reference: Reference) -> bool:
        can_wait = reference.call_only or reference.slot_only
        return self._lazy and can_wait and not elf_of(consumer).binds_now

    def _unresolved(
        self, consumer: Loaded, reference: Reference, stopped: bool
    ) -> Iterator[Failure]:
        if self._system.is_musl:
            message = f"Error relocating {consumer.path}: {reference.name}: symbol not found"
        elif stopped and (wanted := reference.requirement):
            comma = "" if self._system.has(Feature.NAMES_VERSION_WITHOUT_COMMA) else ","
            message = f"{consumer.path}: symbol {reference.name}{comma} version {wanted.name} "
            message += f"not defined in file {wanted.file} with link time reference"
        else:
            message = f"{consumer.path}: undefined symbol: {reference.name}"
            message += f", version {reference.version}" if reference.version else ""
        if not self._is_bound_lazily(consumer, reference):
            yield Unresolved(message, consumer, reference)

    def _thread_local(self, consumer: Loaded, reference: Reference) -> Iterator[Failure]:
        bound = bind([reference], self._scope_of(consumer), musl=self._system.is_musl)
        if definer := bound.get(reference):
            yield from self._use_block(consumer, definer, reference.name, reference.initial_exec)

    def _use_block(
        self, consumer: Loaded, definer: Loaded, name: str, initial_exec: bool
    ) -> Iterator[Failure]:
        is_new = definer in self._new
        if self._system.is_musl:
            block = elf_of(definer).tls
            if initial_exec and block and definer not in self._reserve.placed:
                text = f"initial-exec TLS resolves to dynamic definition in {definer.path}"
                message = f"Error relocating {consumer.path}: {name}: {text}"
                yield StaticTls(message, definer, 0, block.memory_size, block.alignment)
        elif initial_exec:
            self._reserve, failure = static_tls.place(self._reserve, definer, is_new=is_new)
            if failure:
                yield failure
        else:
            self._reserve = static_tls.place_if_room(self._reserve, definer, is_new=is_new)

    def _apply_special_relocation(self, consumer: Loaded, special: Special) -> Iterator[Failure]:
        machine, kind = elf.machine(elf_of(consumer).header.machine), special.type
        if kind in machine.initial_exec or kind == machine.tls_descriptor:
            name = special.name or "(null)"
            yield from self._use_block(consumer, consumer, name, kind in machine.initial_exec)
        elif self._system.is_musl:
            text = f"unsupported relocation type {kind}"
            yield refuse(
                consumer, f"Error relocating {consumer.path}: {text}", Refusal.RELOCATION, text
            )
        else:
            text = f"unexpected reloc type 0x{kind:0{2 if kind < 256 else 8}x}"
            yield refuse(consumer, f"{consumer.path}: {text}", Refusal.RELOCATION, text)
