"""Sets up the target environment for a run, and lets go of it afterwards."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from symcheck.api.options import Options
from symcheck.binary import Reader
from symcheck.causes.case import Context
from symcheck.environment import discover
from symcheck.report import InputError


@contextmanager
def open_session(options: Options, targets: Sequence[str] = ()) -> Iterator[Context]:
    """The targets are made visible inside a sysroot."""
    _validate(options)
    reader = Reader(always_lief=options.reader == "lief")
    try:
        gpus = options.gpus
        if options.sysroot is None:
            environment = discover(options.python, reader)
        else:
            from symcheck.environment.sysroot import discover_in

            environment = discover_in(options.sysroot, options.python, reader, targets)
            gpus = gpus or ()  # this machine's are not that one's
        yield Context(environment, gpus)
    finally:
        reader.close()


def _validate(options: Options) -> None:
    if options.reader not in ("auto", "lief"):
        raise InputError(f"the reader is `auto` or `lief`, not {options.reader!r}")
    if options.verify and options.sysroot:
        raise InputError("--verify runs the interpreter, and nothing in a sysroot is ever run")
    if options.verify and options.wheels:
        raise InputError("--verify really loads, so what --with names has to be installed")
    if options.jobs is not None and options.jobs < 1:
        raise InputError(f"the number of jobs is at least 1, not {options.jobs}")
    if options.gpus:
        from symcheck.binary.fatbin import Architecture

        for gpu in options.gpus:
            Architecture.parse(gpu)
    if options.ignore:
        from symcheck.causes.registry import require_code

        for code in options.ignore:
            require_code(code)
