"""The standard streams, which may be closed, full, or unable to spell a name."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from symcheck.errors import InputError


@contextmanager
def guarded_streams() -> Iterator[None]:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    output = _Output(sys.stdout or _Closed())
    with redirect_stdout(cast(TextIO, output)), redirect_stderr(sys.stderr or io.StringIO()):
        yield


class _Closed(io.StringIO):
    def write(self, text: str) -> int:
        raise OSError(0, "it is closed")


class _Output:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with _naming_the_cause():
            return self._stream.write(text) if text else 0

    def flush(self) -> None:
        with _naming_the_cause():
            self._stream.flush()


@contextmanager
def _naming_the_cause() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # the reader has had enough, which is no fault
        raise
    except OSError as error:
        raise InputError(
            f"cannot write to standard output: {str(error.strerror).lower()}"
        ) from None
