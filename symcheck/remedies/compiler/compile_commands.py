"""A build's units, from https://clang.llvm.org/docs/JSONCompilationDatabase.html."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from symcheck.errors import InputError
from symcheck.remedies.compiler.command import CompilerCommand, parse_command
from symcheck.wording import printable

_MAX_SIZE = 256 << 20
_CXX_SUFFIXES = (".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".cu", ".ii")


@dataclass(frozen=True)
class Unit:
    source: str
    output: str | None
    command: CompilerCommand

    @property
    def string_abi(self) -> int | None:
        """None unless the unit is C++ or CUDA: no other language has a string ABI."""
        languages = {flag.value for flag in self.command.flags if flag.name == "-x"}
        c_as_cxx = self.source.endswith(".c") and "++" in self.command.driver and not languages
        if not (self.source.endswith(_CXX_SUFFIXES) or languages & {"c++", "cu"} or c_as_cxx):
            return None
        return int(self.command.defines.get("_GLIBCXX_USE_CXX11_ABI") not in ("0", "false"))


def read_units(path: str) -> list[Unit]:
    """Units that other tools build, such as an assembler, are left out unless they are all."""
    entries, name = _load(path), printable(path)
    units, refusal = [], None
    for number, entry in enumerate(entries, 1):
        if not (fields := _fields(entry)):
            raise InputError(f"{name}: entry {number} needs a `file`, and `command` or `arguments`")
        directory, source, output, argv = fields
        directory = os.path.join(os.path.dirname(path), directory)
        try:
            command = parse_command(argv, directory)
        except InputError as error:
            refusal = refusal or f"{name}: entry {number}: {error}"
            continue
        output = os.path.join(directory, output) if output else command.output or ""
        source = os.path.normpath(os.path.join(directory, source))
        units.append(Unit(source, os.path.normpath(output) if output else None, command))
    if refusal and not units:
        raise InputError(refusal)
    return units


def disagreeing_units(units: Sequence[Unit], string_abi: int | None) -> list[Unit]:
    """Those of another ABI than the given one, or than most. A tie goes to the default, 1."""
    abis = [unit.string_abi for unit in units]
    if string_abi is None:
        votes = Counter(abis)
        string_abi = int(votes[1] >= votes[0])
    return [unit for unit, abi in zip(units, abis, strict=True) if abi not in (None, string_abi)]


def _load(path: str) -> list[object]:
    name = printable(path)
    if not os.path.isfile(path):
        raise InputError(f"{name}: no such file")
    try:
        if os.path.getsize(path) > _MAX_SIZE:
            raise InputError(f"{name}: too large to read")
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            entries = json.load(file)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: not JSON: {error}") from None
    if not isinstance(entries, list):
        raise InputError(f"{name}: not a list of compile commands")
    return entries


def _fields(entry: object) -> tuple[str, str, str, list[str]] | None:
    """The directory, the source, the output and the command."""
    if not isinstance(entry, dict):
        return None
    argv = entry.get("arguments", [entry.get("command")])
    paths = entry.get("directory", ""), entry.get("file"), entry.get("output", "")
    if not isinstance(argv, list) or not all(isinstance(text, str) for text in (*paths, *argv)):
        return None
    return paths[0], str(paths[1]), paths[2], argv


def units_among(files: Iterable[str]) -> list[Unit]:
    """Those of the first compile_commands.json that can be read."""
    for path in files:
        if path.endswith("/compile_commands.json"):
            with suppress(InputError):  # it was not asked for, so it cannot be bad input
                return read_units(path)
    return []
