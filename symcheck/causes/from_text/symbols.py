"""A missing symbol: whose it is says most about why it is missing."""

import re
from collections.abc import Callable

from symcheck.causes import python_abi, unicode_width
from symcheck.causes.cudnn_version import arrival, is_cudnn
from symcheck.causes.dependency_version import TITLES, version_fix
from symcheck.causes.from_text import build_suspects as build
from symcheck.causes.from_text import framework_symbols, unclaimed_symbols
from symcheck.causes.from_text import library_suspects as library
from symcheck.causes.from_text.account import LogCase
from symcheck.causes.from_text.build_suspects import likely
from symcheck.evidence import history
from symcheck.evidence.known_libraries import known_library
from symcheck.frameworks import nvidia
from symcheck.frameworks.pytorch import PyTorch
from symcheck.logs import Dialect, ErrorKind
from symcheck.report import Finding, Fix
from symcheck.symbols import demangle, parse_name

_CXX_RUNTIME = re.compile(r"__cxa_|__gxx_|_Unwind_|_Z(nw|na|dl|da)|operator (new|delete)")
_GLIBC_ONLY = re.compile(r"__\w+_(chk|finite)$|__isoc\d\d_|__libc_|gnu_get_libc")
_NVCC_MADE = re.compile(r"__cudaRegisterLinkedBinary|_*fatbinData|__fatbinwrap")
_FIRST_RECENT_GCC = (4, 9)  # every system in use has a libstdc++ with what came before


def rank(case: LogCase) -> list[Finding]:
    rules: tuple[Callable[[LogCase], list[Finding]], ...] = (
        *(_python, _cxx_runtime, _c_runtime, _cudnn, _nvidia, _framework, _versioned),
        unclaimed_symbols.rank,
    )
    return next(filter(None, (rule(case) for rule in rules)))


def _python(case: LogCase) -> list[Finding]:
    name = case.symbol
    if width := unicode_width.WIDTH_IN_NAME.match(name):
        if (case.python or "").startswith("3"):
            return [likely(build.other_python(case, "Python 2"))]
        return [build.other_width(case, int(width[1]))]
    if not python_abi.is_c_api(name) and not python_abi.special_build(name):
        return []
    having = case.having.get("cpython", ())
    if case.is_in_every("cpython") and case.error.kind is not ErrorKind.SYMBOL_LOOKUP_FAILED:
        note = (
            "every Python has this symbol, so the program that loads the file is not one: "
            "a host that embeds Python must open libpython with RTLD_GLOBAL, or be linked with "
            "`python3-config --embed --ldflags`; from `ldd`, this line means nothing"
        )
        return [build.unlinked(case, "libpython", note=note), build.other_python(case)]
    built = python_abi.special_build(name)
    is_by_series = having and history.series(case.python or "") not in map(history.series, having)
    built = built or (f"Python {history.span(having)}" if is_by_series else None)
    note = case.lifetime("cpython", "Python") or ""
    is_removed = case.catalogue.releases("cpython")[-1].version not in having
    if is_removed and ".cpython-" in case.file and not python_abi.special_build(name):
        note += "; " * bool(note) + "if an old Cython or SWIG wrote its source, generate that again"
    other = build.other_python(case, built, note)
    if case.file.startswith("lib") and not case.is_at_link_time:
        return [other, library.shadowed(case, case.file, "it may be another Python's copy")]
    family = name[: name.find("_", 2) + 1]
    has_kin = any("cpython" in case.catalogue.having(family + end) for end in ("Type", "New"))
    if having or built or name.startswith(("_", "Py_")) or has_kin:
        return [likely(other)]
    return [other, build.undefined(case), build.unlinked(case)]


def _cxx_runtime(case: LogCase) -> list[Finding]:
    name, asked = case.symbol, case.error.version or ""
    scope = parse_name(name).scope[:1]
    is_standard = scope in (("std",), ("__gnu_cxx",), ("__cxxabiv1",)) or _CXX_RUNTIME.match(name)
    if asked.startswith(("GLIBCXX", "CXXABI", "GCC_")):
        too_old = library.old_libstdcxx(case, asked)
        return [likely(too_old), library.shadowed(case, "libstdc++.so.6")]
    if asked or not (is_standard or "libstdc++" in case.having) or "glibc" in case.having:
        return []
    if case.error.dialect is Dialect.MUSL and name.startswith("__cxa_thread"):
        return []
    if "std::__1::" in demangle(name) or not case.is_linux:
        mixed = build.other_signature(case, "standard-library")
        unlinked = build.unlinked(case, "libc++", "-lc++")
        return [unlinked, library.other_version(case, "libc++"), mixed]
    version = case.catalogue.symbol_version("libstdc++", name)
    too_old = library.old_libstdcxx(case, version)
    if "filesystem" in name:
        note = "until GCC 9, `std::filesystem` is in a library of its own"
        return [build.unlinked(case, "libstdc++fs", "-lstdc++fs", note=note), too_old]
    note = "`g++` adds it to a link and `gcc` does not"
    unlinked = build.unlinked(case, "libstdc++", "-lstdc++", note=note)
    gcc = case.catalogue.gcc_release(version or "")
    if gcc and history.numbers(gcc) < _FIRST_RECENT_GCC:
        return [likely(unlinked), library.shadowed(case, "libstdc++.so.6")]
    if case.is_at_link_time:
        return [unlinked, too_old]
    return [too_old, unlinked, library.shadowed(case, "libstdc++.so.6")]


def _c_runtime(case: LogCase) -> list[Finding]:
    name, asked = case.symbol, case.error.version or ""
    is_glibc = "glibc" in case.having or _GLIBC_ONLY.match(name)
    if case.error.dialect is Dialect.MUSL and (is_glibc or name.startswith("__cxa_thread")):
        return [likely(library.other_libc(case, on_musl=True))]
    if asked == "GLIBC_PRIVATE":
        note = "two parts of glibc are from different versions"
        return [library.shadowed(case, "libc.so.6", note), library.old_glibc(case, None)]
    if asked.startswith("GLIBC_"):
        return [likely(library.old_glibc(case, asked))]
    if not is_glibc or not case.is_linux:
        return []
    catalogue, having = case.catalogue, case.having.get("glibc", ())
    too_old = library.old_glibc(case, catalogue.symbol_version("glibc", name))
    home = (having and catalogue.library_of("glibc", name, having[0])) or "libc.so.6"
    stem = home.partition(".so")[0]
    if name.endswith("_finite") and not name.startswith("_ZGV"):
        note = "`-ffast-math` calls it, and glibc 2.31 took it away from new links"
        return [build.unlinked(case, "libm", "-lm"), library.old_glibc(case, None, note)]
    if stem.startswith("lib") and stem != "libc":
        flags = ["-lmvec", "-lm"] if stem == "libmvec" else [f"-l{stem[3:]}"]
        return [build.unlinked(case, stem, *flags), too_old]
    return [too_old, build.unlinked(case), library.other_libc(case, on_musl=False)]


def _cudnn(case: LogCase) -> list[Finding]:
    name = case.symbol
    if not (re.match(r"_?cudnn[A-Z]", name) or is_cudnn(case.file) or is_cudnn(case.library)):
        return []
    needed, (present, shown) = library.cudnn_needed(case), library.cudnn_present(case)
    wanted = f"it needs cuDNN {needed} (`libcudnn.so.{needed}`)" if needed else None
    early = f"`{name}` came in cuDNN {arrival(name)}" if arrival(name) else None
    history_note = case.lifetime("cudnn", "cuDNN") or early
    if not needed and "cudnn" in case.having and not case.is_in_every("cudnn"):
        needed = case.having["cudnn"][-1].partition(".")[0]
    message = _cudnn_headline(needed, present)
    other = library.other_cudnn(case, message, needed, history_note, shown, wanted)
    shadowed = library.shadowed(case, "libcudnn")
    if is_cudnn(case.file):
        note = "cuDNN's parts must all be of one version, and these are not"
        return [library.shadowed(case, "libcudnn", note), other]
    is_basic = case.is_in_every("cudnn") and not early
    if case.error.kind is ErrorKind.SYMBOL_LOOKUP_FAILED or (is_basic and case.host):
        note = "a failed lookup blames the file that asked, which is fine" * is_basic
        message = "opens cuDNN at run time, and gets none or another version"
        unopened = library.other_cudnn(case, message, needed, note, history_note, shown)
        return [unopened, library.unreachable(case, "libcudnn*.so*")]
    if is_basic:
        return [build.unlinked(case, "libcudnn", "-lcudnn"), other]
    return [likely(other) if history_note else other, shadowed]


def _cudnn_headline(needed: str, present: str) -> str:
    wanted, found = history.numbers(needed)[:1], history.numbers(present)[:1]
    if not (wanted and found) or wanted == found:
        return "needs another cuDNN than the one that it gets"
    age = "old" if found < wanted else "new"
    return f"needs cuDNN {needed}, but gets {present}, which is too {age}"


def _nvidia(case: LogCase) -> list[Finding]:
    name = case.symbol
    if _NVCC_MADE.match(name):
        fix = Fix("add the object that `nvcc -dlink` makes to the link, or compile without `-rdc`")
        return [likely(build.undefined(case, "nvcc's device link defines it", fix))]
    known = known_library(name)
    stem = known.stem if known and nvidia.family(known.stem) else ""
    stem = stem or (case.library if nvidia.family(case.library) else "")
    stem = stem or (case.error.version or "" if nvidia.family(case.error.version or "") else "")
    if not stem:
        return []
    package = next((package for package in TITLES if package in case.having), "")
    note = case.lifetime(package, TITLES[package]) if package else None
    newer = None
    if note and "went" not in note.rpartition("`")[2]:
        newer = version_fix(f"{TITLES[package]} {case.having[package][0]} or newer")
    other = library.other_version(case, stem, note, newer)
    copies = [library.shadowed(case, stem, note), other, library.overwritten(case, stem)]
    if library.rival_wheels(case, stem):
        return [likely(copies[2]), *copies[:2]]
    if case.error.version or case.host or case.is_plain_library or not known:
        return copies
    unlinked = build.unlinked(case, stem, known.link_flag)
    if name.startswith("__cuda") and note:  # nvcc emits these, so it is newer than the runtime
        note = "the nvcc that built it is newer than the CUDA runtime that is loaded"
        return [other, build.other_release(case, PyTorch, note=note), unlinked]
    if note or re.search(r"_\d+_\d+$", name):  # as nvJitLink's, a name may carry its release
        return [other, copies[0], unlinked] if case.path else copies
    return [unlinked, other, copies[0]]


def _framework(case: LogCase) -> list[Finding]:
    kind = framework_symbols.framework_of(case)
    return framework_symbols.rank(case, kind) if kind else []


def _versioned(case: LogCase) -> list[Finding]:
    """A symbol that names its library was linked, so the copy that is loaded is another."""
    if case.is_at_link_time or not (case.error.version or case.library):
        return []
    known = known_library(case.symbol)
    name = case.library or (known.stem if known else "")
    note = "the symbol names its library, so that was linked, and another copy is loaded"
    return [library.shadowed(case, name, note), library.other_version(case, name)]
