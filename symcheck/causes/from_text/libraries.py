"""A library that was not found, or that lacks a version."""

import re

from symcheck.causes import libc_mismatch
from symcheck.causes.evidence import history
from symcheck.causes.evidence.known_libraries import SYSTEM_PACKAGES
from symcheck.causes.from_text import build_suspects as build
from symcheck.causes.from_text import library_suspects as library
from symcheck.causes.from_text.account import Account
from symcheck.causes.from_text.build_suspects import Kind, likely
from symcheck.causes.from_text.framework_symbols import unlinked_tensorflow
from symcheck.frameworks import FRAMEWORKS, nvidia
from symcheck.frameworks.pytorch import PyTorch
from symcheck.frameworks.tensorflow import TensorFlow
from symcheck.logs import Platform
from symcheck.report import Finding

_LIBPYTHON = re.compile(r"libpython(\d\.\d+)")
_VENDORED = re.compile(r"-[0-9a-f]{8}[.-]")
_FIRST_CUDNN_IN_WHEELS = (9,)  # from here on, a framework's wheel nearly always brings it along


def rank_missing(account: Account) -> list[Finding]:
    name = account.library
    absent, unreachable = library.absent(account, name), library.unreachable(account, name)
    on_musl = account.error.platform is Platform.MUSL
    if (name.startswith(("ld-linux", "ld64.so")) and on_musl) or "musl" in name:
        return [likely(library.other_libc(account, on_musl=on_musl))]
    if libc_mismatch.MUSL_NAME.match(name):
        return [library.other_libc(account, on_musl=False), absent]
    if "cudnn" in name:
        return _cudnn(account)
    if kind := framework_with(name):
        return _framework(account, kind)
    if python := _LIBPYTHON.match(name):
        other = build.other_python(account, f"Python {python[1]}")
        if account.python and history.series(account.python) != python[1]:
            return [likely(other)]
        return [unreachable, absent] if account.python else [unreachable, absent, other]
    if nvidia.family(name) or nvidia.is_driver(name):
        return _nvidia(account, absent, unreachable)
    return _other(account, absent, unreachable)


def _other(account: Account, absent: Finding, unreachable: Finding) -> list[Finding]:
    name = account.library
    if account.path and account.path == account.error.library:
        note = "glibc says this too of a file that is there, but is for another processor"
        return [absent, library.foreign(account, note=note)]
    if name.partition(".so")[0] in SYSTEM_PACKAGES:
        return [likely(absent)]
    if _VENDORED.search(name):
        note = "a wheel brings this along, so its installation is incomplete: install it again"
        return [library.absent(account, name, note), unreachable]
    # Distributions' libraries have one small number. No number, or several, is a local build's.
    if re.search(r"(?<!\d\.\d)\.so(\.\d{1,3}\.\d+.*)?$", name) or (
        account.error.library or ""
    ).startswith("@"):
        return [unreachable, absent, library.other_version(account, name)]
    return [absent, unreachable, library.other_version(account, name)]


def framework_with(name: str) -> Kind | None:
    spelled = re.sub(r"(\.\d+)?\.dylib$", ".so", name)
    return next((kind for kind in FRAMEWORKS if kind.has_library(spelled)), None)


def releases_with(account: Account, kind: Kind) -> tuple[str, ...]:
    """The releases that have the missing library, unless all the recent ones do."""
    releases = account.catalogue.releases(kind.module)
    having = tuple(one.version for one in releases if account.library in one.libraries)
    return () if releases[-1].version in having else having


def _framework(account: Account, kind: Kind) -> list[Finding]:
    name, fitting = account.library, releases_with(account, kind)
    too_early = library.imported_too_early(kind.module, name)
    if re.search("cuda|hip|xpu|gpu", name):
        note = f"only a GPU build of {kind.title} has `{name}`, and not every one"
        return [build.other_release(account, kind, fitting, note), too_early]
    skew = build.other_release(account, kind, fitting)
    installed = history.standing_for(account.catalogue, kind.module, account.version_of(kind) or "")
    if installed and account.is_linux and all(name not in one.libraries for one in installed):
        return [likely(skew)]
    if kind is TensorFlow or (fitting and not installed):
        return [skew, too_early, library.unreachable(account, name)]
    return [likely(too_early), skew]


def _cudnn(account: Account) -> list[Finding]:
    name, needed = account.library, library.cudnn_needed(account)
    present, shown = library.cudnn_present(account)
    title = f"cuDNN {needed}".strip()
    message = f"needs {title} (`{name}`), which is absent or there in another version"
    other = library.other_cudnn(account, message, needed, shown)
    unreachable = library.unreachable(account, name)
    if present and needed:
        is_same = history.numbers(present)[:1] == history.numbers(needed)[:1]
        return [unreachable, other] if is_same else [likely(other), unreachable]
    if history.numbers(needed) >= _FIRST_CUDNN_IN_WHEELS and "libcudnn_" in name:
        return [unreachable, other]
    return [other, unreachable]


def _nvidia(account: Account, absent: Finding, unreachable: Finding) -> list[Finding]:
    if nvidia.is_driver(account.library):
        return [likely(absent), unreachable]
    needed = nvidia.soname_version(account.library)
    kinds = [kind for kind in FRAMEWORKS if account.version_of(kind)]
    kind = account.host or next(
        iter(kinds), TensorFlow if "dlerror" in account.error.text else PyTorch
    )
    note = "a binary needs the CUDA that it was built for, whatever the driver supports"
    skew = build.other_release(account, kind, note=note)
    is_cudas_number = needed and nvidia.cuda_major([account.library])
    # Until CUDA 11, the minor version was a part of each library's name.
    depth = 2 if history.numbers(needed) < (11,) else 1
    wanted = history.numbers(needed)[:depth]
    stated = {history.numbers(one)[: len(wanted)] for one in account.clues.cuda_versions}
    if is_cudas_number and stated == {wanted}:
        return [unreachable, absent, skew]
    if is_cudas_number and stated and wanted not in stated:
        return [absent, skew, unreachable]
    return [absent, unreachable, skew]


def rank_unlinkable(account: Account) -> list[Finding]:
    """At link time, nothing answers to `-lNAME`."""
    name = account.library
    if name.startswith("libtensorflow_framework"):
        return [likely(unlinked_tensorflow(account))]
    note = "a link needs the name without a number, which a `-dev` or `-devel` package has"
    return [library.absent(account, name, note), library.off_link_path(account, name)]


def rank_version(account: Account) -> list[Finding]:
    version, name = account.error.version or "", account.library
    if version.startswith("GLIBC_"):
        too_old = library.old_glibc(account, version)
        if account.error.required_by and account.is_plain_library and account.is_in_system:
            return [too_old, library.shadowed(account, name)]
        return [likely(too_old)]
    if version.startswith(("GLIBCXX", "CXXABI", "GCC_")):
        shadowed = library.shadowed(account, name or "libstdc++.so.6")
        return [likely(library.old_libstdcxx(account, version)), shadowed]
    note = f"it lacks the version `{version}`"
    pair = [library.shadowed(account, name, note), library.other_version(account, name, note)]
    if "cudnn" in name:
        needed = nvidia.soname_version(version)
        message = f"needs another cuDNN than `{name}` holds"
        return [likely(library.other_cudnn(account, message, needed)), pair[0]]
    # A version that is itself a library's name is missing where a link stands in for the library.
    is_by_link = ".so" in version
    # A wheel, an environment or an application usually brings a copy of its own.
    is_systems = account.is_in_system and not account.is_conda
    return pair[::-1] if is_by_link or is_systems else pair
