"""A library that was not found, or that lacks a version."""

import re

from symcheck.causes import libc_mismatch
from symcheck.causes.from_text import build_suspects as build
from symcheck.causes.from_text import library_suspects as library
from symcheck.causes.from_text.account import LogCase
from symcheck.causes.from_text.build_suspects import Kind, likely
from symcheck.causes.from_text.framework_symbols import unlinked_tensorflow
from symcheck.evidence import history
from symcheck.evidence.known_libraries import SYSTEM_PACKAGES
from symcheck.frameworks import FRAMEWORKS, nvidia
from symcheck.frameworks.pytorch import PyTorch
from symcheck.frameworks.tensorflow import TensorFlow
from symcheck.logs import Dialect
from symcheck.report import Finding

_LIBPYTHON = re.compile(r"libpython(\d\.\d+)")
_VENDORED = re.compile(r"-[0-9a-f]{8}[.-]")
_FIRST_CUDNN_IN_WHEELS = (9,)  # from here on, a framework's wheel nearly always brings it along


def rank_missing(case: LogCase) -> list[Finding]:
    name = case.library
    absent, unreachable = library.absent(case, name), library.unreachable(case, name)
    on_musl = case.error.dialect is Dialect.MUSL
    if (name.startswith(("ld-linux", "ld64.so")) and on_musl) or "musl" in name:
        return [likely(library.other_libc(case, on_musl=on_musl))]
    if libc_mismatch.MUSL_NAME.match(name):
        return [library.other_libc(case, on_musl=False), absent]
    if "cudnn" in name:
        return _cudnn(case)
    if kind := framework_with(name):
        return _framework(case, kind)
    if python := _LIBPYTHON.match(name):
        other = build.other_python(case, f"Python {python[1]}")
        if case.python and history.series(case.python) != python[1]:
            return [likely(other)]
        return [unreachable, absent] if case.python else [unreachable, absent, other]
    if nvidia.family(name) or nvidia.is_driver(name):
        return _nvidia(case, absent, unreachable)
    return _other(case, absent, unreachable)


def _other(case: LogCase, absent: Finding, unreachable: Finding) -> list[Finding]:
    name = case.library
    if case.path and case.path == case.error.library:
        note = "glibc says this too of a file that is there, but is for another processor"
        return [absent, library.foreign(case, note=note)]
    if name.partition(".so")[0] in SYSTEM_PACKAGES:
        return [likely(absent)]
    if _VENDORED.search(name):
        note = "a wheel brings this along, so its installation is incomplete: install it again"
        return [library.absent(case, name, note), unreachable]
    # Distributions' libraries have one small number. No number, or several, is a local build's.
    if re.search(r"(?<!\d\.\d)\.so(\.\d{1,3}\.\d+.*)?$", name) or (
        case.error.library or ""
    ).startswith("@"):
        return [unreachable, absent, library.other_version(case, name)]
    return [absent, unreachable, library.other_version(case, name)]


def framework_with(name: str) -> Kind | None:
    spelled = re.sub(r"(\.\d+)?\.dylib$", ".so", name)
    return next((kind for kind in FRAMEWORKS if kind.has_library(spelled)), None)


def releases_with(case: LogCase, kind: Kind) -> tuple[str, ...]:
    """The releases that have the missing library, unless all the recent ones do."""
    releases = case.catalogue.releases(kind.module)
    having = tuple(one.version for one in releases if case.library in one.libraries)
    return () if releases[-1].version in having else having


def _framework(case: LogCase, kind: Kind) -> list[Finding]:
    name, fitting = case.library, releases_with(case, kind)
    too_early = library.imported_too_early(kind.module, name)
    if re.search("cuda|hip|xpu|gpu", name):
        note = f"only a GPU build of {kind.title} has `{name}`, and not every one"
        return [build.other_release(case, kind, fitting, note), too_early]
    skew = build.other_release(case, kind, fitting)
    installed = history.standing_for(case.catalogue, kind.module, case.version_of(kind) or "")
    if installed and case.is_linux and all(name not in one.libraries for one in installed):
        return [likely(skew)]
    if kind is TensorFlow or (fitting and not installed):
        return [skew, too_early, library.unreachable(case, name)]
    return [likely(too_early), skew]


def _cudnn(case: LogCase) -> list[Finding]:
    name, needed = case.library, library.cudnn_needed(case)
    present, shown = library.cudnn_present(case)
    title = f"cuDNN {needed}".strip()
    message = f"needs {title} (`{name}`), which is absent or there in another version"
    other = library.other_cudnn(case, message, needed, shown)
    unreachable = library.unreachable(case, name)
    if present and needed:
        is_same = history.numbers(present)[:1] == history.numbers(needed)[:1]
        return [unreachable, other] if is_same else [likely(other), unreachable]
    if history.numbers(needed) >= _FIRST_CUDNN_IN_WHEELS and "libcudnn_" in name:
        return [unreachable, other]
    return [other, unreachable]


def _nvidia(case: LogCase, absent: Finding, unreachable: Finding) -> list[Finding]:
    if nvidia.is_driver(case.library):
        return [likely(absent), unreachable]
    needed = nvidia.soname_version(case.library)
    kinds = [kind for kind in FRAMEWORKS if case.version_of(kind)]
    kind = case.host or next(iter(kinds), TensorFlow if "dlerror" in case.error.text else PyTorch)
    note = "a binary needs the CUDA that it was built for, whatever the driver supports"
    skew = build.other_release(case, kind, note=note)
    is_cudas_number = needed and nvidia.cuda_major([case.library])
    # Until CUDA 11, the minor version was a part of each library's name.
    depth = 2 if history.numbers(needed) < (11,) else 1
    wanted = history.numbers(needed)[:depth]
    stated = {history.numbers(one)[: len(wanted)] for one in case.clues.cuda_versions}
    if is_cudas_number and stated == {wanted}:
        return [unreachable, absent, skew]
    if is_cudas_number and stated and wanted not in stated:
        return [absent, skew, unreachable]
    return [absent, unreachable, skew]


def rank_unlinkable(case: LogCase) -> list[Finding]:
    """At link time, nothing answers to `-lNAME`."""
    name = case.library
    if name.startswith("libtensorflow_framework"):
        return [likely(unlinked_tensorflow(case))]
    note = "a link needs the name without a number, which a `-dev` or `-devel` package has"
    return [library.absent(case, name, note), library.off_link_path(case, name)]


def rank_version(case: LogCase) -> list[Finding]:
    version, name = case.error.version or "", case.library
    if version.startswith("GLIBC_"):
        too_old = library.old_glibc(case, version)
        if case.error.required_by and case.is_plain_library and case.is_in_system:
            return [too_old, library.shadowed(case, name)]
        return [likely(too_old)]
    if version.startswith(("GLIBCXX", "CXXABI", "GCC_")):
        shadowed = library.shadowed(case, name or "libstdc++.so.6")
        return [likely(library.old_libstdcxx(case, version)), shadowed]
    note = f"it lacks the version `{version}`"
    pair = [library.shadowed(case, name, note), library.other_version(case, name, note)]
    if "cudnn" in name:
        needed = nvidia.soname_version(version)
        message = f"needs another cuDNN than `{name}` holds"
        return [likely(library.other_cudnn(case, message, needed)), pair[0]]
    # A version that is itself a library's name is missing where a link stands in for the library.
    is_by_link = ".so" in version
    # A wheel, an environment or an application usually brings a copy of its own.
    is_systems = case.is_in_system and not case.is_conda
    return pair[::-1] if is_by_link or is_systems else pair
