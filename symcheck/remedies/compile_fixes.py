"""Finds the flags that a compiler command lacks or has wrong, without running it."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from symcheck.catalogue.history import numbers
from symcheck.context.session import Session
from symcheck.evidence.builds.headers import (
    CUDA,
    HeaderOwner,
    folders_for,
    include_folders,
    owner_of,
)
from symcheck.evidence.builds.includes import certain_code, defined_in, included_headers
from symcheck.evidence.builds.link_inputs import link_inputs
from symcheck.frameworks import cuda
from symcheck.frameworks.base import ABI_MACRO, Framework, abi_flag
from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.frameworks.removals import removals_in
from symcheck.remedies.compiler.command import CompilerCommand
from symcheck.remedies.compiler.flag import Flag, standard_year
from symcheck.remedies.compiler.spelling import is_nvcc_only, spell
from symcheck.targets.target import Target
from symcheck.wording import listing

_INCLUDE_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
_PYTHON_HEADERS = re.compile(r"/include/python(\d\.\d+)[a-z]*/*$")
_LIBPYTHON = re.compile(r"python(\d\.\d+)[a-z]*")
_ARCHITECTURE = re.compile(r"(?:compute|sm)_(\d{2,3})")


class Fault(NamedTuple):
    note: str
    compile_flags: Sequence[str] = ()
    link_flags: Sequence[str] = ()
    remove_flags: Sequence[str] = ()
    stops_command: bool = True  # else it makes a file that does not load


def headers_of(target: Target, command: CompilerCommand) -> dict[str, str | None]:
    """Map each header that a command's sources include to the path at which it is found."""
    listed = (f for name in _INCLUDE_VARIABLES for f in target.variables.get(name, "").split(":"))
    built_in = (f"{target.prefix}/include", "/usr/local/include", "/usr/include")
    folders = [*command.include_folders, *filter(None, listed), *built_in]
    macros = [macro for macro, value in command.defines.items() if value != "0"]
    nested = {name: inner for kind in FRAMEWORKS for name, inner in kind.nested_headers.items()}
    found = included_headers(target.tree, command.sources, folders, macros, nested)
    if command.driver == "nvcc":  # it finds its own
        return {name: path for name, path in found.items() if owner_of(name) is not CUDA}
    return found


def frameworks_of(session: Session, command: CompilerCommand) -> Iterator[Framework]:
    """Yield the installed frameworks that a command builds against, not its own copies."""
    installed = session.simulator.frameworks.values()
    headers = headers_of(session.target, command) if installed else {}
    inputs = link_inputs(session.target, command.objects, ()) if installed else []
    for framework in installed:
        own = [path for name, path in headers.items() if re.match(framework.header_names, name)]
        if any(path and not _is_in_a_package(session.target, path) for path in own):
            continue
        uses_it = any(framework.has_symbol(name) for one in inputs for name in one.object.undefined)
        is_named = other_copies(framework, command) or _wrong_libraries(framework, command)
        if own or uses_it or is_named:
            yield framework


def missing_headers(
    target: Target, command: CompilerCommand, frameworks: Sequence[Framework]
) -> list[str]:
    """Return the first missing header of each well-known owner. Others may be built in."""
    missing: dict[HeaderOwner, str] = {}
    for name, path in headers_of(target, command).items():
        if path is None and (owner := owner_of(name)):
            # A framework has its own pybind11, which comes with its `-I`.
            bundled = (f"{one.folder}/include/{name}" for one in frameworks)
            if owner.framework or not any(map(target.tree.exists, bundled)):
                missing.setdefault(owner, name)
    return list(missing.values())


def removed_names(target: Target, command: CompilerCommand) -> dict[str, list[str]]:
    """Return, by package, the names that the sources use and its installed release has removed."""
    headers, tree = headers_of(target, command), target.tree
    macros = [macro for macro, value in command.defines.items() if value != "0"]
    own = [path for path in headers.values() if path and not _is_in_a_package(target, path)]
    defined = set(command.defines).union(*(defined_in(tree, p) for p in (*command.sources, *own)))
    # A header from elsewhere may be of another release than the installed one.
    owners = (owner_of(name) for name, path in headers.items() if path not in own)
    used = {owner.package for owner in owners if owner}
    found: dict[str, list[str]] = {}
    for one in removals_in("\n".join(certain_code(tree, p, macros) for p in command.sources)):
        installed = target.installed.get(one.package) if one.package in used else None
        is_gone = installed and numbers(installed.version)[:2] > numbers(one.last_release)
        if is_gone and one.name not in defined:
            found.setdefault(one.package, []).append(one.name)
    return found


def header_faults(session: Session, missing: Iterable[str]) -> Iterator[Fault]:
    """Yield the `-I` flags for those of the missing headers that are on this machine."""
    for header in missing:
        if folders := folders_for(session, header):
            yield Fault(f"no `-I` leads to `{header}`", [f"-I{folder}" for folder in folders])


def framework_faults(framework: Framework, command: CompilerCommand) -> Iterator[Fault]:
    if stale := other_copies(framework, command):
        includes = [f"-I{folder}" for folder in include_folders(framework)]
        yield Fault(
            f"{listing(flag.value or '' for flag in stale)} is not where {framework} is",
            includes if command.compiles else (),
            framework.flags().link_flags if command.links else (),
            _words(stale),
        )
    if command.compiles:
        yield from _language_faults(framework, command)
    if command.links:
        yield from _link_faults(framework, command)


def _language_faults(framework: Framework, command: CompilerCommand) -> Iterator[Fault]:
    oldest, standard = framework.oldest_standard, command.standard
    if standard and "++" in standard and standard_year(standard) < standard_year(oldest):
        yield Fault(f"{framework} needs {oldest.upper()} or later", [framework.standard_flag])
    elif not standard and "clang" in command.driver and standard_year(oldest) > 2014:
        note = f"{framework} needs {oldest.upper()}, which clang chooses only from version 16 on"
        yield Fault(note, [framework.standard_flag], stops_command=False)
    abi = framework.string_abi
    if abi is not None and command.string_abi != abi:
        note = f"{framework} was built with `{ABI_MACRO}={abi}`"
        yield Fault(note, [abi_flag(abi)], stops_command=False)


def _link_faults(framework: Framework, command: CompilerCommand) -> Iterator[Fault]:
    flags = framework.flags().link_flags
    if wrong := _wrong_libraries(framework, command):
        yield Fault(
            f"the linker finds nothing for {listing(_words(wrong))}", (), flags, _words(wrong)
        )
    elif flags and command.is_shared and not _libraries_of(framework, command):
        yield Fault(f"it links no library of {framework}", (), flags, stops_command=False)


def python_faults(session: Session, command: CompilerCommand) -> Iterator[Fault]:
    """Yield a fault for the headers or the library of another version of Python."""
    series = session.target.interpreter.series
    named = (flag for flag in command.flags if flag.name == "-l")
    linked = [f for f in named if (v := _LIBPYTHON.fullmatch(f.value or "")) and v[1] != series]
    if linked and command.is_shared:
        note = f"{listing(_words(linked))} is another Python's, and a module needs none"
        is_absent = not all(can_link(session.target, command, f.value or "") for f in linked)
        yield Fault(note, remove_flags=_words(linked), stops_command=is_absent)
    others = [
        flag
        for flag in command.flags
        if flag.name in ("-I", "-isystem")
        if (found := _PYTHON_HEADERS.search(flag.value or "")) and found[1] != series
    ]
    if others and command.compiles and (folders := folders_for(session, "Python.h")):
        note = f"{listing(flag.value or '' for flag in others)} is not for Python {series}"
        flags = [f"-I{folder}" for folder in folders]
        yield Fault(note, flags, (), _words(others), stops_command=False)


def runtime_faults(target: Target, command: CompilerCommand) -> Iterator[Fault]:
    """Yield a fault for `-lcudart` when no `-L` leads to that library."""
    is_asked = command.links and command.driver != "nvcc" and "cudart" in command.libraries
    is_lost = is_asked and not can_link(target, command, "cudart")
    if is_lost and (flags := cuda.runtime_flags(target)):
        yield Fault("no `-L` leads to `libcudart.so`", (), flags)


def architecture_faults(
    flags: Iterable[Flag], supported: Sequence[int], gpus: Sequence[str] = ()
) -> Iterator[Fault]:
    """Yield a fault for architectures that nvcc refuses. `gpus` are the wanted ones, if known."""
    asked = {
        flag: [int(number) for number in _ARCHITECTURE.findall(flag.value or "")]
        for flag in flags
        if flag.name in ("-arch", "-code", "-gencode")
    }
    refused = [flag for flag, numbers in asked.items() if not set(numbers) <= set(supported)]
    if not refused or not supported:
        return
    unknown = sorted({n for flag in refused for n in asked[flag]} - set(supported))
    # Code for a GPU comes with PTX, which the driver compiles for any later one.
    wanted = [int(n) for gpu in gpus for n in _ARCHITECTURE.findall(gpu)] or unknown
    nearest = max((n for n in supported if n <= min(wanted)), default=supported[0])
    if any(flag.name == "-gencode" for flag in asked):
        virtual = f"arch=compute_{nearest}"
        codes = (f"sm_{nearest}", f"compute_{nearest}")
        new = [word for code in codes for word in ("-gencode", f"{virtual},code={code}")]
    else:
        new, refused = [f"-arch=sm_{nearest}"], list(asked)
    note = f"nvcc takes {', '.join(f'sm_{n}' for n in supported)}"
    notes = filter(None, (*map(cuda.lifetime, unknown), note))
    yield Fault("; ".join(notes), new, (), _words(refused))


def can_link(target: Target, command: CompilerCommand, library: str) -> bool:
    """Whether the linker will find a library, named as after `-l`."""
    listed = filter(None, target.variables.get("LIBRARY_PATH", "").split(":"))
    folders = (*command.library_folders, *listed, *target.system.default_folders, "/usr/local/lib")
    names = [library[1:]] if library.startswith(":") else [f"lib{library}.so", f"lib{library}.a"]
    return any(target.tree.exists(f"{folder}/{name}") for folder in folders for name in names)


def _libraries_of(framework: Framework, command: CompilerCommand) -> list[Flag]:
    libraries = (flag for flag in command.flags if flag.is_library)
    return [flag for flag in libraries if framework.has_library(f"lib{flag.library_stem}.so")]


def _wrong_libraries(framework: Framework, command: CompilerCommand) -> list[Flag]:
    named = _libraries_of(framework, command) if command.links else []
    target = framework.target
    return [f for f in named if f.name == "-l" and not can_link(target, command, f.value or "")]


def other_copies(framework: Framework, command: CompilerCommand) -> list[Flag]:
    """Return each `-I` and `-L` into a framework's copy that is gone or is not the target's."""
    target, tree = framework.target, framework.target.tree
    ours = f"{posixpath.dirname(tree.real_path(framework.folder))}/"
    named = re.compile(rf"/{framework.module}(_core)?(/+(lib/)?include(/.*)?|/+lib)?/*$")

    def is_other(folder: str) -> bool:
        path = posixpath.join(command.directory, folder)
        if not named.search(path) or tree.real_path(path).startswith(ours):
            return False
        return _is_in_a_package(target, path) or not tree.exists(path)

    return [
        f for f in command.flags if f.name in ("-I", "-isystem", "-L") and is_other(f.value or "")
    ]


def _is_in_a_package(target: Target, path: str) -> bool:
    real = target.tree.real_path(path)
    packages = (target.find_module(kind.module) for kind in FRAMEWORKS)
    own = (f"{target.tree.real_path(folder)}/" for folder in packages if folder)
    return "-packages/" in real or real.startswith(tuple(own))


def _words(flags: Iterable[Flag]) -> list[str]:
    return [word for flag in flags for word in spell(flag, nvcc=is_nvcc_only(flag))]
