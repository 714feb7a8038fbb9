"""Compiles one of our small C libraries, and gives the variables that preload it into a program."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from symcheck.errors import InputError
from symcheck.host.cache_files import cache_folder, is_ours, make_private_folder
from symcheck.host.replacing import copy_into_place

# -O2 makes tail calls. Without libc at link time the library needs no symbol versions, so it also
# loads into a child that brings an older glibc, or musl.
_FLAGS = (
    "-shared",
    "-fPIC",
    "-O2",
    "-w",
    "-std=gnu11",
    "-fno-delete-null-pointer-checks",
    "-U_FORTIFY_SOURCE",
    "-fno-stack-protector",
    "-nostdlib",
)
_LIBRARIES = ("-Wl,--no-as-needed", "-l:libdl.so.2", "-lgcc")


def original_variables() -> dict[str, str]:
    """Return our variables, without the LC_CTYPE that Python sets in the C locale (PEP 538)."""
    variables = dict(os.environ)
    with suppress(OSError):
        entries = Path("/proc/self/environ").read_bytes().split(b"\0")
        given = dict(os.fsdecode(entry).partition("=")[::2] for entry in entries)
        variables.pop("LC_CTYPE", None)
        variables |= {name: value for name, value in given.items() if name == "LC_CTYPE"}
    return variables


def preloading(sources: Sequence[str], scratch: str) -> dict[str, str]:
    """Return the variables for a program that has a library from each source preloaded."""
    variables = original_variables()
    added = {
        "LD_PRELOAD": ":".join(_library(source, scratch) for source in sources),
        # A program with AddressSanitizer refuses to start behind any preloaded library.
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    for name, value in added.items():
        variables[name] = ":".join(filter(None, (variables.get(name), value)))
    return variables


def _library(source: str, scratch: str) -> str:
    """Return the library's path, in the cache if possible.

    A background job may start programs after `scratch` is gone, and the loader would complain of
    a missing library in each of them.
    """
    key = repr((Path(source).read_bytes(), _FLAGS, _LIBRARIES, os.uname().machine))
    name = f"{blake2b(key.encode(), digest_size=10).hexdigest()}.so"
    reports = cache_folder()
    kept = os.path.join(os.path.dirname(reports), "hooks", name) if reports else None
    with suppress(OSError):
        if kept and is_ours(os.stat(kept)) and _can_preload(kept):
            return kept
    _compile(source, made := f"{scratch}/{name}")
    with suppress(OSError, InputError):
        if kept:
            make_private_folder(os.path.dirname(kept))
            os.chmod(made, 0o755)
            copy_into_place(made, kept, like=made)
            if _can_preload(kept):
                return kept
    if not _can_preload(made):
        raise InputError("TMPDIR must allow execution, and have no blank or colon in its path")
    return made


def _can_preload(path: str) -> bool:
    return not (" " in path or ":" in path or os.statvfs(path).f_flag & os.ST_NOEXEC)


def _compile(source: str, output: str) -> None:
    compiler = next(filter(shutil.which, ("cc", "gcc", "clang", os.environ.get("CC", ""))), None)
    if compiler is None:
        raise InputError("there is no C compiler: cc, gcc or clang on PATH, or CC")
    command = [compiler, *_FLAGS, source, "-o", output, *_LIBRARIES]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise InputError(f"cannot run {compiler}: {(error.strerror or '').lower()}") from None
    if done.returncode or not os.path.isfile(output):
        complaint = os.fsdecode(done.stderr).strip().partition("\n")[0]
        raise InputError(f"{compiler} cannot compile the library to preload: {complaint}")
