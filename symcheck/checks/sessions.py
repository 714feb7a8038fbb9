"""Sets up the target environment for a run, and lets go of it afterwards."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from symcheck.checks.options import Options
from symcheck.errors import DamagedError, InputError
from symcheck.evidence.case import Session
from symcheck.formats.reader import Reader
from symcheck.targets.target import discover


@contextmanager
def open_session(options: Options, subjects: Sequence[str] = ()) -> Iterator[Session]:
    """The targets are made visible inside a sysroot."""
    _validate(options)
    reader = Reader(always_lief=options.reader == "lief")
    try:
        gpus = options.gpus
        if options.sysroot is None:
            target = discover(options.python, reader)
        else:
            from symcheck.targets.sysroot import discover_in

            visible = [path for subject in subjects for path in _with_neighbours(reader, subject)]
            target = discover_in(options.sysroot, options.python, reader, visible)
            gpus = gpus or ()  # this machine's are not that one's
        yield Session(target, gpus)
    finally:
        reader.close()


def as_target_sees(path: str, options: Options) -> str:
    """A path into a sysroot, as that machine's own programs would spell it."""
    if options.sysroot is None or path.endswith(".whl"):
        return path
    from symcheck.targets.sysroot import path_in

    return path_in(options.sysroot, path)


def _with_neighbours(reader: Reader, subject: str) -> list[str]:
    """What a file reaches through $ORIGIN is shipped with it, and so goes into the image too."""
    try:
        image = reader.read(subject)
    except (OSError, ValueError, DamagedError):
        return [subject]
    origin = os.path.dirname(os.path.abspath(subject))
    entries = image.search_path.replace("${ORIGIN}", "$ORIGIN").split(":")
    folders = (
        origin + entry.removeprefix("$ORIGIN") for entry in entries if entry.startswith("$ORIGIN")
    )
    return [subject, *map(os.path.normpath, folders)]


def _validate(options: Options) -> None:
    if options.reader not in ("auto", "lief"):
        raise InputError(f"the reader is `auto` or `lief`, not {options.reader!r}")
    if options.verify and options.sysroot:
        raise InputError("--verify runs the interpreter, and nothing in a sysroot is ever run")
    if options.jobs is not None and options.jobs < 1:
        raise InputError(f"the number of jobs is at least 1, not {options.jobs}")
    if options.gpus:
        from symcheck.formats.fatbin import Architecture

        for gpu in options.gpus:
            Architecture.parse(gpu)
    if options.ignore:
        from symcheck.diagnosis.registry import require_code

        for code in options.ignore:
            require_code(code)
