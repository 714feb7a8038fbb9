"""The second phase of a load: does each library define the versions that are asked of it?

glibc: elf/dl-version.c, _dl_check_map_versions.
"""

from collections.abc import Iterator

from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.image import ElfImage
from symcheck.formats.image import Version
from symcheck.loading.failures import Failure, MissingVersion, Refusal, Refused
from symcheck.loading.objects import Loaded
from symcheck.loading.process import Process
from symcheck.platforms.linux.features import Feature
from symcheck.platforms.linux.process import elf_of
from symcheck.platforms.linux.system import LinuxSystem

_RELR_VERSION = "GLIBC_ABI_DT_RELR"
_STRAY = (
    "Inconsistency detected by ld.so: dl-version.c: 204: _dl_check_map_versions: "
    "Assertion `needed != NULL' failed!"
)


def check_versions(consumer: Loaded, process: Process, system: LinuxSystem) -> Iterator[Failure]:
    image = elf_of(consumer)
    reported = {edge.name for edge in process.edges[consumer] if edge.provider is None}
    for wanted in image.required_versions:
        file = wanted.file or ""
        provider = process.requested.get(file)
        if provider is None:
            if file not in reported:
                reported.add(file)
                words = _STRAY if system.has(Feature.ASSERTS_NEEDED_FILE) else None
                yield refuse(consumer, words, Refusal.STRAY_VERSION, file)._replace(
                    verdict="crashes"
                )
        elif not wanted.weak and _is_unmet(provider, wanted, system):
            text = f"version `{wanted.name}' not found (required by {consumer.path})"
            yield MissingVersion(f"{provider.path}: {text}", consumer, provider, wanted.name)
    uses_libc = any(name.startswith("libc.so.") for name in image.needed)
    if elf.DT_RELR in image.values and uses_libc and system.has(Feature.CHECKS_RELR_VERSION):
        names = {version.name for version in image.required_versions}
        if names and _RELR_VERSION not in names:
            text = f"DT_RELR without {_RELR_VERSION} dependency"
            yield refuse(consumer, f"{consumer.path}: {text}", Refusal.RELOCATION, text)


def _is_unmet(provider: Loaded, wanted: Version, system: LinuxSystem) -> bool:
    if system.promise and system.stand_in and provider in system.stand_in.objects:
        return not system.promise.has_version(wanted.name)
    return lacks_version(elf_of(provider), wanted)


def lacks_version(library: ElfImage, wanted: Version) -> bool:
    """Whether a library lacks a version. One that defines no versions at all passes."""
    defined = library.defined_versions.get(wanted.name)
    return bool(library.defined_versions) and (defined is None or defined.hash != wanted.hash)


def check_cpu_level(consumer: Loaded, system: LinuxSystem) -> Iterator[Failure]:
    level = consumer.image.cpu_level if system.has(Feature.CHECKS_CPU_LEVEL) else 0
    if level > 1 and 0 < system.cpu.level < level:
        message = f"{consumer.path}: CPU ISA level is lower than required"
        yield refuse(consumer, message, Refusal.CPU_LEVEL, f"x86-64-v{level}")


def check_constructors(consumer: Loaded, system: LinuxSystem) -> Iterator[Failure]:
    """Report a crash where an older loader skips packed relocations, then runs constructors."""
    image = elf_of(consumer)
    # That version exists to have an older glibc refuse the file before it comes to this.
    is_guarded = not system.is_musl and any(
        version.name == _RELR_VERSION and not version.weak for version in image.required_versions
    )
    if elf.DT_RELR in image.values and image.values.get(elf.DT_INIT_ARRAYSZ) and not is_guarded:
        is_new_musl = system.is_musl and not () < system.version < (1, 2, 4)
        if not is_new_musl and not system.has(Feature.CHECKS_RELR_VERSION):
            detail = f"{system} does not apply its packed relocations (DT_RELR)"
            yield refuse(consumer, None, Refusal.RELOCATION, detail)._replace(verdict="crashes")


def refuse(consumer: Loaded, message: str | None, reason: Refusal, detail: str) -> Refused:
    header = elf_of(consumer).header
    return Refused(message, reason, consumer.path, header, consumer.parent, consumer.route, detail)
