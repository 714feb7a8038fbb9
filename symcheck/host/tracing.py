"""Runs a program, and has glibc's loader write down what it opens (LD_DEBUG in ld.so(8))."""

import glob
import os
import re
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from symcheck.errors import InputError
from symcheck.host.signals import handling

_MAX_TRACE = 1 << 26
# glibc: elf/dl-load.c, dl-reloc.c, dl-init.c, dl-open.c, dl-catch.c and csu/libc-start.c
_LINE = re.compile(
    r":\t(?:file=(?P<opened>.*) \[0\];  dynamically loaded by (?P<caller>.*) \[0\]"
    r"|file=(?P<found>.*) \[0\];  generating link map"
    r"|calling init: (?P<started>.*)|opening file=(?P<finished>.*) \[0\]; direct"
    r"|relocation processing: .* \((?P<lazy>lazy)\)"
    r"|add (?P<made_global>.*) \[0\] to global scope"
    r"|(?P<blamed>.*): error: symbol lookup error: undefined symbol: (?P<symbol>[^\s,]+)"
    r"|initialize program: (?P<program>.*))"
)
_ASKS_FOR_PYTHON = r"(?:lib)?python|_ctypes|_cffi_backend"
_PASSED_ON = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
_FROM_TERMINAL = (signal.SIGINT, signal.SIGQUIT)  # which sends them to the program too


@dataclass
class Opened:
    name: str
    caller: str | None = None  # the file that asked for it; None if it was only made global
    is_global: bool = False
    lazy: bool = False
    was_found: bool = False
    has_loaded: bool = False
    # The file and the symbol of the last failed look-up since, by dlsym or by a lazy call.
    lacked: tuple[str, str] | None = None

    @property
    def is_probe(self) -> bool:
        """Compiled code looks for much that it can do without, such as a GPU's driver."""
        is_pythons = re.match(_ASKS_FOR_PYTHON, os.path.basename(self.caller or ""))
        return not (is_pythons or self.lacked or ("/" in self.name and os.path.exists(self.name)))


@dataclass
class Trace:
    """Of one process."""

    program: str  # its argv[0]
    opened: list[Opened] = field(default_factory=list)


def run_traced(command: Sequence[str]) -> tuple[int, list[Trace]]:
    """The status, negative for a signal, and a trace of each process that was started."""
    if "LD_DEBUG" in os.environ:
        raise InputError("LD_DEBUG is set already, and `run` needs it for itself")
    # No folder of our own: a child that outlives it would write to standard output instead.
    folder = os.environ.get("TMPDIR", "/tmp")
    prefix = os.path.abspath(f"{folder}/symcheck-trace-{os.urandom(8).hex()}")
    if not os.path.isdir(folder) or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write the loader's trace to {folder}; set TMPDIR")
    pattern = f"{glob.escape(prefix)}.*"
    try:
        status = _run(
            command, {**os.environ, "LD_DEBUG": "files,reloc,scopes", "LD_DEBUG_OUTPUT": prefix}
        )
        paths = sorted(glob.glob(pattern), key=lambda path: (len(path), path))
        return status, [trace for path in paths for trace in _read(path)]
    finally:
        for path in glob.glob(pattern):
            with suppress(OSError):
                os.unlink(path)


def _run(command: Sequence[str], variables: dict[str, str]) -> int:
    children: list[subprocess.Popen[bytes]] = []

    def pass_on(number: int, _: object) -> None:
        if children and (number in _PASSED_ON or not _is_in_foreground()):
            children[0].send_signal(number)

    heeded = [n for n in (*_PASSED_ON, *_FROM_TERMINAL) if signal.getsignal(n) != signal.SIG_IGN]
    try:
        with handling(heeded, pass_on):
            children.append(subprocess.Popen(command, env=variables, close_fds=False))
            return children[0].wait()
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {(error.strerror or '').lower()}") from None


def _is_in_foreground() -> bool:
    for stream in range(3):
        with suppress(OSError):
            return os.tcgetpgrp(stream) == os.getpgrp()
    return False


def _read(path: str) -> Iterator[Trace]:
    with suppress(OSError), open(path, "rb") as file:
        yield from read_trace(os.fsdecode(file.read(_MAX_TRACE)))


def read_trace(text: str) -> list[Trace]:
    """A process that starts another program goes on in the same file."""
    traces: list[Trace] = []
    last, unfinished = Opened(""), dict[str, Opened]()  # a constructor may open a file too
    for line in _LINE.finditer(text):
        if line["program"] is not None:
            traces.append(Trace(line["program"]))
            last = Opened("")
        elif line["started"]:  # constructors run only once nothing can fail
            unfinished.get(os.path.basename(line["started"]), Opened("")).has_loaded = True
        elif line["finished"]:
            unfinished.pop(os.path.basename(line["finished"]), Opened("")).has_loaded = True
        elif line["found"] or line["lazy"] or line["symbol"]:
            last.was_found |= line["found"] == last.name
            last.lazy |= bool(line["lazy"])
            last.lacked = (line["blamed"], line["symbol"]) if line["symbol"] else last.lacked
        elif traces and line["opened"]:
            last = unfinished[os.path.basename(line["opened"])] = Opened(
                line["opened"], line["caller"]
            )
            traces[-1].opened.append(last)
        elif traces and line["made_global"]:
            traces[-1].opened.append(Opened(line["made_global"], is_global=True, has_loaded=True))
    return traces
