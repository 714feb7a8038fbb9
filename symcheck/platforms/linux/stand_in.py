"""A system that has just what a platform tag promises, and a Python known by its C API."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from symcheck.formats.elf.assumed import Rule, assumed_header, assumed_image
from symcheck.formats.elf.header import ElfHeader
from symcheck.formats.elf.symbols import Reference
from symcheck.host.files import FileTree
from symcheck.host.machine import Machine
from symcheck.loading.objects import BY_PATH, Loaded
from symcheck.platforms.common_names import ZLIB
from symcheck.platforms.linux.features import Feature
from symcheck.platforms.linux.libraries import GLIBC
from symcheck.platforms.linux.policy import Policy, policy_for, usual_policy
from symcheck.platforms.linux.process import LinuxProcess
from symcheck.platforms.linux.static_tls import initial_reserve
from symcheck.platforms.linux.system import LinuxSystem
from symcheck.platforms.platform import AssumedPython

if TYPE_CHECKING:
    from symcheck.catalogue.queries import Catalogue
    from symcheck.packages.tags import PlatformTag

# A musllinux tag names a series, and the images that build for it have that one's last release.
_LAST_MUSL: dict[tuple[int, ...], tuple[int, ...]] = {(1, 1): (1, 1, 24), (1, 2): (1, 2, 5)}
# From musl's WHATSNEW. The names with `time64` are those of 32-bit machines.
_NEW_IN_MUSL_1_2 = (
    r"__\w*time64\w*|_Fork|gettid|reallocarray|tc[gs]etwinsize|qsort_r|pthread_getname_np"
    r"|statx|p(read|write)v2|posix_getdents|renameat2"
)
_UNTAGGED_GLIBC = (2, 40)  # the last that grants an executable stack
_FIRST_WITH_RELR = (2, 36)
_LINKED_BY_PYTHON = ("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "libutil.so.1")
# The policies list every loader as one; each processor has its own name for it.
_LOADERS = (
    *("ld-linux-x86-64.so.2", "ld-linux.so.2", "ld-linux-aarch64.so.1", "ld-linux-armhf.so.3"),
    *("ld64.so.1", "ld64.so.2", "ld-linux-riscv64-lp64d.so.1", "ld-linux-loongarch-lp64d.so.1"),
)
# How the names start in the promised libraries that have no symbol versions, or only some.
_UNVERSIONED = {
    "libz": ZLIB,
    "libexpat": "XML_",
    "libGL": "gl",
    "libICE": "_?Ice",
    "libSM": "_?Sm",
    **dict.fromkeys(("libX11", "libXext", "libXrender"), "_?X|DPMS"),
    **dict.fromkeys(("libglib-2.0", "libgobject-2.0", "libgthread-2.0"), "_?g(lib)?_"),
    "libgcc_s": "_Unwind_|__(aeabi_|gnu_|[a-z]+[sdtx][ifc][a-z]*[234]?$)",
    "libatomic": "__atomic_",
}


def stand_in_system(
    tree: FileTree, tag: "PlatformTag", python: AssumedPython, *, is_musl: bool
) -> LinuxSystem:
    header = assumed_header(tag.processor)
    version = _LAST_MUSL.get(tag.libc, tag.libc) if is_musl else tag.libc or _UNTAGGED_GLIBC
    has_relr = not is_musl and version >= _FIRST_WITH_RELR
    system = LinuxSystem(
        tree,
        Machine("", kernel=(99,)),
        header,
        f"ld-musl-{tag.architecture}.so.1" if is_musl else "ld.so",
        is_musl,
        version,
        default_folders=(),
        lacks_python=True,
        loader_content=Feature.CHECKS_RELR_VERSION.value if has_relr else b"",
    )
    rules = {"python": lambda reference: bool(python.has(reference.name))} | dict(
        _libraries(system, usual_policy(tag))
    )
    names = {name: _loaded(header, number, name, rules[name]) for number, name in enumerate(rules)}
    objects = tuple(names.values())
    linked = [system.loader_path] if is_musl else _LINKED_BY_PYTHON
    scope = (names.pop("python"), *(names[name] for name in linked))
    tls = initial_reserve((), system, {})._replace(
        placed=frozenset(objects), doubtful=64, margin=64
    )
    edges = dict.fromkeys(objects, ())
    process = LinuxProcess(objects, edges, scope, names, names, {}, tls=tls)
    return replace(system, stand_in=process, promise=policy_for(tag))


def _loaded(header: ElfHeader, number: int, name: str, has: Rule) -> Loaded:
    image = assumed_image(replace(header, identity=(0, number)), name, has)
    return Loaded(name, name, image, BY_PATH, None, "/")


def _libraries(system: LinuxSystem, policy: Policy | None) -> Iterator[tuple[str, Rule]]:
    from symcheck.catalogue.queries import Catalogue

    promised = sorted(policy.libraries - {"libc.so"}) if policy else []
    if system.is_musl:
        yield system.loader_path, lambda reference: reference.name in _musl_exports(system.version)
    else:
        promised += [*_LINKED_BY_PYTHON, *_LOADERS, system.loader_path]
    catalogue = Catalogue()
    for name in promised:
        yield name, partial(_library_has, catalogue, system.version, name)


def _library_has(
    catalogue: "Catalogue", glibc: tuple[int, ...], library: str, reference: Reference
) -> bool:
    """Whether a promised library has a symbol. A versioned one is assumed to exist."""
    if reference.library:
        return reference.library == library
    name, stem = reference.name, library.partition(".so")[0]
    if stem in _UNVERSIONED:
        return bool(re.match(_UNVERSIONED[stem], name))
    if stem == "libstdc++":
        return bool(catalogue.symbol_version("libstdc++", name))
    since = (
        None if name.startswith(("_Z", "Py", "_Py")) else catalogue.symbol_version("glibc", name)
    )
    if not since or tuple(map(int, re.findall(r"\d+", since))) > glibc:
        return False
    # glibc has moved functions between its parts, and Python has the usual ones loaded.
    home = catalogue.library_of("glibc", name)
    return home == library or (home in _LINKED_BY_PYTHON and bool(re.match(GLIBC.parts, library)))


@cache
def _musl_exports(version: tuple[int, ...]) -> frozenset[str]:
    from importlib.resources import files

    names = files(__package__).joinpath("musl_exports.txt").read_text().split()
    if () < version < (1, 2):
        return frozenset(name for name in names if not re.fullmatch(_NEW_IN_MUSL_1_2, name))
    return frozenset(names)
