"""A build's units, from https://clang.llvm.org/docs/JSONCompilationDatabase.html."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from symcheck.errors import InputError
from symcheck.host import disk
from symcheck.remedies.compiler.command import CompilerCommand, parse_command
from symcheck.wording import printable

_MAX_SIZE = 256 << 20
_CXX_SUFFIXES = (".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".cu", ".ii")
_SEPARATOR = "\0"  # between `arguments`, which as a list take five times the memory
# Each starts with plain text, which a search finds many times faster than a choice.
_ABI_MACRO = re.compile(r"_GLIBCXX_USE_CXX11_ABI\S*")
_LANGUAGE = re.compile(r"-x(?<![^ -]-x)[ =]*\S*")
_RESPONSE_FILES = (re.compile(r"@\S+"), re.compile(r"-opt(?:f|ions-file)[ =]+\S+"))


@dataclass(frozen=True, slots=True)
class Unit:
    """One entry of compile_commands.json. Its command is parsed late, since that is slow."""

    source: str
    directory: str
    stated_output: str
    text: str
    string_abi: int | None = None  # None unless it is C++ or CUDA: no other language has one

    @property
    def command(self) -> CompilerCommand:
        return parse_command(self.text.split(_SEPARATOR), self.directory)

    @property
    def output(self) -> str | None:
        stated = self.stated_output and posixpath.join(self.directory, self.stated_output)
        path = stated or self.command.output
        return posixpath.normpath(path) if path else None

    def writes(self, path: str) -> bool:
        name = posixpath.basename(path)
        return (name in self.stated_output or name in self.text) and self.output == path


def read_units(path: str) -> list[Unit]:
    """Units that other tools build, such as an assembler, are left out unless they are all."""
    entries, name = _load(path), printable(path)
    units, refusal = [], None
    abis: dict[tuple[str, ...], int | None] = {}
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, tuple):
            raise InputError(f"{name}: entry {number} needs a `file`, and `command` or `arguments`")
        directory, source, output, text = entry
        directory = posixpath.join(posixpath.dirname(path), directory)
        source = posixpath.normpath(posixpath.join(directory, source))
        unit = Unit(source, directory, output, text)
        if (likeness := _abi_key(unit)) not in abis:
            try:
                abis[likeness] = _string_abi(unit)
            except InputError as error:
                refusal = refusal or f"{name}: entry {number}: {error}"
                continue
        units.append(Unit(source, directory, output, text, abis[likeness]))
    if refusal and not units:
        raise InputError(refusal)
    return units


def _abi_key(unit: Unit) -> tuple[str, ...]:
    """Return all that decides a unit's string ABI: suffix, compiler and related flags."""
    text = unit.text.replace(_SEPARATOR, " ")
    files = [found for pattern in _RESPONSE_FILES for found in pattern.findall(text)]
    return (
        posixpath.splitext(unit.source)[1],
        text.partition(" -")[0],
        *(text[max(one.start() - 4, 0) : one.end()] for one in _ABI_MACRO.finditer(text)),
        *_LANGUAGE.findall(text),
        *([unit.directory, *files] if files else []),
    )


def _string_abi(unit: Unit) -> int | None:
    command = unit.command
    languages = {flag.value for flag in command.flags if flag.name == "-x"}
    c_as_cxx = unit.source.endswith(".c") and "++" in command.driver and not languages
    is_cxx = unit.source.endswith(_CXX_SUFFIXES) or languages & {"c++", "cu"} or c_as_cxx
    return command.string_abi if is_cxx else None


def disagreeing_units(units: Sequence[Unit], string_abi: int | None) -> list[Unit]:
    """Return the units of another ABI than the given one, or than the majority's."""
    abis = [unit.string_abi for unit in units]
    if string_abi is None:
        votes = Counter(abis)
        string_abi = int(votes[1] >= votes[0])
    return [unit for unit, abi in zip(units, abis, strict=True) if abi not in (None, string_abi)]


def _load(path: str) -> list[object]:
    name = printable(path)
    if not disk.isfile(path):
        raise InputError(f"{name}: no such file")
    try:
        if disk.stamp(path).size > _MAX_SIZE:
            raise InputError(f"{name}: too large to read")
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            entries = json.load(file, object_hook=_fields)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: not JSON: {error}") from None
    if not isinstance(entries, list):
        raise InputError(f"{name}: not a list of compile commands")
    return entries


def _fields(entry: dict[str, Any]) -> tuple[str, str, str, str] | None:
    """The directory, the source, the output and the command."""
    argv = entry.get("arguments", [entry.get("command")])
    paths = entry.get("directory", ""), entry.get("file"), entry.get("output", "")
    if not isinstance(argv, list) or {*map(type, paths), *map(type, argv)} != {str}:
        return None
    return paths[0], str(paths[1]), paths[2], _SEPARATOR.join(argv)


def units_among(files: Iterable[str]) -> list[Unit]:
    """Return the units of the first readable compile_commands.json among the files."""
    for path in files:
        if path.endswith("/compile_commands.json"):
            with suppress(InputError):  # it was not asked for, so it cannot be bad input
                return read_units(path)
    return []
