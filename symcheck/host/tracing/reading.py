"""Parses the trace that `hook.c` writes.

A record is `KIND PARENT NUMBER LENGTH TEXT` and a NUL. PARENT is the offset of an earlier record.
TEXT holds one string or two, and LENGTH is that of the first.

| KIND | Event | PARENT | NUMBER | TEXT |
| P | a program has started | | | its argv[0] |
| O, E | dlopen is called; E if the path exists | its P | the flags | the caller, the name |
| F | nothing of that name is loaded | its O or E | | the error, if there still was one |
| L | a look-up has failed since the load | its O or E | | the error |
| X | a program is about to start | | 1 if it can be traced | its path |
"""

import os
import re
from dataclasses import dataclass, field

_RECORD = re.compile(rb"([POEFLX]) (\d{1,20}) (-?\d{1,10}) (\d{1,20}) ([^\0]*)\0")
_UNDEFINED = re.compile(r"(.*): undefined symbol: ([^\s,]+)")
_ASKS_FOR_PYTHON = r"(?:lib)?python|_ctypes|_cffi_backend"
_RTLD_LAZY, _RTLD_NOLOAD, _RTLD_GLOBAL = 1, 4, 0x100  # glibc's bits/dlfcn.h
HEADER_SIZE = 8


@dataclass
class Opened:
    """One call of dlopen."""

    name: str
    caller: str | None = None  # the file that made the call; None if it only set RTLD_GLOBAL
    is_global: bool = False
    lazy: bool = False
    was_found: bool = False
    has_loaded: bool = True
    # The file and the symbol of the last look-up that failed, in this load or after it.
    lacked: tuple[str, str] | None = None

    @property
    def is_by_python(self) -> bool:
        return bool(re.match(_ASKS_FOR_PYTHON, os.path.basename(self.caller or "")))

    @property
    def is_probe(self) -> bool:
        """Whether compiled code only looked for something optional, such as a GPU's driver."""
        is_there = "/" in self.name and os.path.exists(self.name)
        return not (self.is_by_python or self.lacked or is_there)


@dataclass
class Trace:
    """The loads of one process, and of those that it forked."""

    program: str  # its argv[0]
    opened: list[Opened] = field(default_factory=list)


def read_trace(data: bytes) -> tuple[list[Trace], list[tuple[str, bool]]]:
    """Return the traces, and each started program's path with whether it kept our variables."""
    traces: dict[int, Trace] = {}
    calls: dict[int, Opened] = {}
    started: dict[tuple[str, bool], None] = {}
    for record in _RECORD.finditer(data, HEADER_SIZE):
        kind, (parent, number, length) = record[1], map(int, record.group(2, 3, 4))
        first, last = os.fsdecode(record[5][:length]), os.fsdecode(record[5][length:])
        if kind == b"P":
            traces[record.start()] = Trace(first)
        elif kind == b"X":
            started[first, bool(number)] = None
        elif kind in b"FL" and parent in calls:
            _add_error(calls[parent], first, is_fatal=kind == b"F")
        elif kind in b"OE" and parent in traces and (call := _call(last, first, number)):
            call.was_found = kind == b"E"
            calls[record.start()] = call
            traces[parent].opened.append(call)
    for trace in traces.values():
        trace.opened = _without_repeats(trace.opened)
    return [*traces.values()], [*started]


def _call(name: str, caller: str, flags: int) -> Opened | None:
    """Return None for a call that only asks whether a library is loaded."""
    is_global = bool(flags & _RTLD_GLOBAL)
    if flags & _RTLD_NOLOAD:
        return Opened(name, None, is_global) if is_global else None
    return Opened(name, caller, is_global, bool(flags & _RTLD_LAZY))


def _add_error(call: Opened, message: str, *, is_fatal: bool) -> None:
    if undefined := _UNDEFINED.match(message):
        call.lacked = (undefined[1], undefined[2])
    # Python always reads the error. Without one, it has opened a loaded file by another name.
    if is_fatal and (message or not call.is_by_python):
        call.has_loaded = False
        # Once the loader has found the file, it blames that file's path or a dependency.
        call.was_found |= bool(message) and not message.startswith(f"{call.name}: ")


def _without_repeats(calls: list[Opened]) -> list[Opened]:
    """Drop each call that repeats an earlier one with the same outcome, except the last call."""
    first = {repr(call): call for call in reversed(calls)}
    return [call for call in calls if first[repr(call)] is call or call is calls[-1]]
