"""Causes that lie in the libraries on the machine, each in its own module's words."""

import re
from collections import defaultdict

from symcheck.causes import (
    cudnn_version,
    dependency_version,
    glibc_version,
    libc_mismatch,
    library_not_found,
    library_shadowed,
    library_unreachable,
    libstdcxx_version,
    package_conflict,
    wrong_architecture,
)
from symcheck.causes.from_text import settling
from symcheck.causes.from_text.account import LogCase
from symcheck.evidence import history
from symcheck.frameworks import FRAMEWORKS, nvidia
from symcheck.logs import Dialect
from symcheck.remedies.copies import export_command, library_path_fix
from symcheck.report import Finding, Fix
from symcheck.report.types import any_of
from symcheck.wording import listing

# In `cudnn-7.0-linux-x64-v4.0` the first number is CUDA's; later names have cuDNN's first.
_CUDNN_ARCHIVE = re.compile(
    r"cudnn-(?:([\d.]+)-[a-z][\w-]*?-v|[a-z]+-\w+-)(\d{1,2}(?:\.\d{1,3})?)|libcudnn(\d)"
)
_RECENT_CUDA = 12


def _title(library: str) -> str:
    return f"`{library}`" if library else "a library"


def _search_path(case: LogCase) -> str | None:
    entries = case.clues.ld_library_path
    return None if entries is None else f"LD_LIBRARY_PATH is {':'.join(entries)[:300] or 'empty'}"


def absent(case: LogCase, library: str, note: str | None = None) -> Finding:
    if case.error.dialect is Dialect.WINDOWS or library.endswith(".dll"):
        fix = Fix("install what supplies the DLL: often the Visual C++ Redistributable, or CUDA")
    elif case.error.dialect is Dialect.MUSL and library:
        name = case.word(f"so:{library}")
        fix = Fix("install the package that has it; on Alpine", commands=(f"apk add {name}",))
    elif case.is_linux and library:
        fix = library_not_found.supply_fix([library], case.cuda, case.installer)
    else:
        fix = Fix("install the package that has it")
    message = library_not_found.headline([library]) if library else library_not_found.CAUSE.summary
    notes = [note, settling.by_search(case, library, "finds nothing")]
    return library_not_found.CAUSE.finding(message, "possible", notes=notes, fix=fix)


def unreachable(case: LogCase, library: str, note: str | None = None) -> Finding:
    if case.error.dialect is Dialect.WINDOWS or library.endswith(".dll"):
        fix = Fix("pass its folder to `os.add_dll_directory` before the import")
    elif not case.is_linux:
        fix = Fix("add its folder to the file with `install_name_tool -add_rpath`")
    else:
        fix = library_path_fix(["FOLDER"])
        note = note or _where_wheels_put(case, library)
    notes = [note, _search_path(case), settling.by_search(case, library, "finds it")]
    message = library_unreachable.headline(_title(library), by_import=False)
    return library_unreachable.CAUSE.finding(message, "possible", notes=notes, fix=fix)


def _where_wheels_put(case: LogCase, library: str) -> str | None:
    wheel = nvidia.wheel_for(library, case.cuda or _RECENT_CUDA)
    return wheel and "NVIDIA's wheels put it under site-packages/nvidia, which is not searched"


def imported_too_early(module: str, library: str = "") -> Finding:
    title = _title(library) if library else f"{module}'s libraries"
    return library_unreachable.CAUSE.finding(
        library_unreachable.headline(title, by_import=True),
        "possible",
        notes=[settling.by_python(f"import {module}, MODULE", "succeeds, with the failing MODULE")],
        fix=library_unreachable.import_first_fix(module),
    )


def shadowed(case: LogCase, library: str = "", note: str | None = None) -> Finding:
    order = Fix("import the failing module before any other, so that its own copy is loaded first")
    if case.error.dialect is Dialect.WINDOWS:
        fix = any_of(Fix("take the other copy's folder off PATH"), order)
    else:
        variable = "LD_LIBRARY_PATH" if case.is_linux else "DYLD_LIBRARY_PATH"
        summary = f"take the other copy's folder off {variable}, or clear that"
        fix = any_of(Fix(summary, commands=(export_command(variable, ""),)), order)
    if library:
        pattern = library if ".so" in library or not case.is_linux else f"{library}*.so*"
        settle = settling.by_search(case, pattern, "finds copies of different versions")
    else:
        settle = settling.by_libraries(case, "shows a library from another installation")
    return library_shadowed.CAUSE.finding(
        library_shadowed.headline(_title(library)),
        "possible",
        notes=[note, _search_path(case), settle],
        fix=fix,
    )


def other_version(
    case: LogCase, library: str = "", note: str | None = None, fix: Fix | None = None
) -> Finding:
    fixes = [fix or dependency_version.version_fix()]
    if not (case.is_plain_library or case.host):
        fixes.append(case.rebuild_fix("against the installed one"))
    return dependency_version.CAUSE.finding(
        dependency_version.headline(_title(library)),
        "possible",
        notes=[note, settling.by_definers(case, "finds no library that defines it")],
        fix=any_of(*fixes),
    )


def rival_wheels(case: LogCase, library: str) -> list[str]:
    """The log's NVIDIA packages for that library, if it has them for several versions of CUDA."""
    part = nvidia.WHEELS.get(nvidia.family(library) or "")
    groups: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for package in case.clues.packages:
        if package.installed and (found := re.fullmatch(r"nvidia-(.+)-cu\d+", package.name)):
            groups[found[1]][package.name] = None
    return list(groups[part]) if part and len(groups[part]) > 1 else []


def overwritten(case: LogCase, library: str) -> Finding:
    owners = rival_wheels(case, library)
    subject = listing(owners) if owners else "two installed packages"
    word = case.word(nvidia.WHEELS.get(nvidia.family(library) or "", library[3:]), "NAME")
    sign = "lists it twice, as with `-cu12` and `-cu13`"
    commands = [case.installer.uninstall(*owners)] if owners else []
    return package_conflict.CAUSE.finding(
        f"{subject} both own `{library}`",
        "possible",
        notes=[settling.settle(f"python -m pip list | grep -i {word}", sign)],
        fix=package_conflict.removal_fix(None, commands),
    )


def cudnn_needed(case: LogCase) -> str:
    """The version in the library's name, else the one that the log's framework was built for."""
    if named := re.match(r"libcudnn\w*\.so\.(\d(?:\.5)?)|cudnn\w*64_(\d)", case.library):
        return named[1] or named[2]
    for kind in FRAMEWORKS:
        version = case.version_of(kind) or ""
        for release in history.standing_for(case.catalogue, kind.module, version):
            if names := list(filter(cudnn_version.is_cudnn, release.needs)):
                return nvidia.soname_version(names[0])
    return ""


def cudnn_present(case: LogCase) -> tuple[str, str | None]:
    """The version that the log shows, and a note on what shows it."""
    for package in case.clues.packages:
        if package.installed and re.match(r"(nvidia-|lib)?cudnn", package.name):
            return package.version, f"the log lists {package.name} {package.version}"
    for archive in case.clues.archives:
        if found := _CUDNN_ARCHIVE.match(archive):
            version = (found[2] or found[3]).removesuffix(".0")
            cuda = f"; its {found[1]} is the version of CUDA" * bool(found[1])
            return version, f"`{archive}` is cuDNN {version}{cuda}"
    stated = case.clues.cudnn_versions
    return (stated[0], f"the log mentions cuDNN {stated[0]}") if stated else ("", None)


def other_cudnn(case: LogCase, message: str, needed: str, *notes: str | None) -> Finding:
    sign = f"finds no cuDNN {needed}" if needed else "finds none, or another major version"
    pattern = "libcudnn*.so*" if case.is_linux else "cudnn*.dll"
    installer = case.conda or case.installer
    fix = cudnn_version.install_fix(case.catalogue, needed, case.cuda, installer)
    if not needed:
        fix = Fix("install the major version of cuDNN that the package was built for")
    return cudnn_version.CAUSE.finding(
        message,
        "possible",
        notes=[*notes, cudnn_version.NO_LINKS, settling.by_search(case, pattern, sign)],
        fix=fix,
    )


def old_glibc(case: LogCase, version: str | None, note: str | None = None) -> Finding:
    needed = glibc_version.release_of(version) if version else ""
    rebuild = case.rebuild_fix("on this system")
    is_release = bool(re.fullmatch(r"[\d.]+", needed))
    sign = f"shows a version before {needed}" if is_release else "differs from the build machine's"
    return glibc_version.CAUSE.finding(
        glibc_version.headline(needed, case.clues.glibc_version)
        if is_release
        else "was built for another glibc than this system's",
        "possible",
        notes=[note, settling.settle("ldd --version", sign)],
        fix=glibc_version.ways_out(needed, rebuild) if is_release else rebuild,
    )


def old_libstdcxx(case: LogCase, version: str | None) -> Finding:
    catalogue = case.catalogue
    copy = case.error.library if "/" in (case.error.library or "") else None
    wanted = case.word(version, "GLIBCXX")
    settle = settling.by_check(case)
    if version and copy:
        settle = settling.settle(f"grep -caF {wanted} {case.word(copy)}", "prints 0")
    fixes = [libstdcxx_version.install_fix(catalogue, version or "", case.conda)]
    if case.is_conda and (copy or "").startswith(("/lib", "/usr/lib")):
        command = 'export LD_PRELOAD="$CONDA_PREFIX/lib/libstdc++.so.6"'
        fixes.insert(0, Fix("use the environment's copy, not the system's", commands=(command,)))
    return libstdcxx_version.CAUSE.finding(
        libstdcxx_version.headline(catalogue, version, None)
        if version
        else libstdcxx_version.CAUSE.summary,
        "possible",
        notes=[copy and f"the copy in use is {copy}", settle],
        fix=any_of(*fixes, case.rebuild_fix("with an older compiler")),
    )


def other_libc(case: LogCase, *, on_musl: bool) -> Finding:
    settle = settling.settle(
        f"readelf -d {case.word(case.path)}",
        "shows that it needs `libc.so.6`" if on_musl else "shows that it needs musl's libc",
    )
    return libc_mismatch.CAUSE.finding(
        libc_mismatch.headline(on_musl=on_musl),
        "possible",
        notes=[settle],
        fix=libc_mismatch.ways_out(case.rebuild_fix("on this system"), on_musl=on_musl),
    )


def foreign(case: LogCase, message: str | None = None, note: str | None = None) -> Finding:
    if case.error.dialect is Dialect.WINDOWS:
        statements = "import platform; print(platform.architecture())"
        settle = settling.by_python(statements, "shows another word size than the DLL's")
    else:
        file = "LIBRARY" if case.symbol else case.word(case.path)
        settle = settling.settle(f"file -L {file}", "names another processor or system than yours")
    return wrong_architecture.CAUSE.finding(
        message or wrong_architecture.CAUSE.summary,
        "possible",
        notes=[note, settle],
        fix=wrong_architecture.NATIVE_BUILD,
    )


def off_link_path(case: LogCase, library: str) -> Finding:
    return library_unreachable.CAUSE.finding(
        f"needs {_title(library)}, which the linker does not find",
        "possible",
        notes=[settling.by_search(case, library, "finds it")],
        fix=Fix("name its folder with `-L`, and with `-Wl,-rpath` for the loader"),
    )
