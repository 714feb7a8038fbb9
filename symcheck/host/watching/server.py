"""Starts the build, and answers its compiler calls one message at a time."""

import marshal
import os
import selectors
import socket
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from symcheck.errors import InputError
from symcheck.host.preloading import preloading
from symcheck.host.scratch import scratch_folder
from symcheck.host.watching.ending import end_session

_HERE = os.path.dirname(os.path.abspath(__file__))
_POLL_SECONDS = 0.02


class Call(NamedTuple):
    argv: Sequence[str]
    directory: str


class Outcome(NamedTuple):
    status: int
    errors: bytes  # what it wrote to standard error


# It yields each command to run in the call's place, and returns what the build is to see.
Handling = Generator[list[str], Outcome, Outcome]
Handler = Callable[[Call], Handling | None]  # None leaves the call alone
Runner = Callable[[Sequence[str], Handler], int]


@contextmanager
def watcher() -> Iterator[Runner]:
    """A function that runs a build, with its output on standard error, and gives its status."""
    with scratch_folder() as folder, socket.socket(socket.AF_UNIX) as listener:
        variables = _variables(folder)
        descriptor = os.open(folder, os.O_PATH)
        listener.bind(f"/proc/self/fd/{descriptor}/socket")  # its own path may be too long
        os.close(descriptor)
        listener.listen(socket.SOMAXCONN)
        yield lambda command, handler: _run(command, variables, listener, handler)


def _variables(folder: str) -> dict[str, str]:
    return preloading(f"{_HERE}/hook.c", folder) | {
        "SYMCHECK_WATCH_PYTHON": sys.executable,
        "SYMCHECK_WATCH_SCRIPT": f"{_HERE}/stand_in.py",
        "SYMCHECK_WATCH_FOLDER": folder,
    }


def _run(
    command: Sequence[str], variables: dict[str, str], listener: socket.socket, handler: Handler
) -> int:
    with selectors.DefaultSelector() as selector, ExitStack() as conversations:
        selector.register(listener, selectors.EVENT_READ)
        try:
            # A session holds all of it, though ninja gives each call a process group of its own.
            build = subprocess.Popen(command, env=variables, stdout=2, start_new_session=True)
        except OSError as error:
            raise InputError(f"cannot run {command[0]}: {(error.strerror or '').lower()}") from None
        try:
            while build.poll() is None or len(selector.get_map()) > 1:
                for key, _ in selector.select(_POLL_SECONDS):
                    if key.fileobj is listener:
                        connection = listener.accept()[0]
                        conversation = _converse(connection, handler)
                        conversations.callback(conversation.close)
                        selector.register(
                            connection, selectors.EVENT_READ, (conversation, connection)
                        )
                    elif not next(key.data[0], False):
                        selector.unregister(key.fileobj)
                        key.data[1].close()
        finally:
            end_session(build)  # first, so that no compiler writes behind a handler's clean-up
    return build.returncode if build.returncode >= 0 else 128 - build.returncode


def _converse(connection: socket.socket, handler: Handler) -> Generator[bool, None, None]:
    """Yields whenever it has to wait for the stand-in, which a build may kill at any time."""
    with connection.makefile("rb") as stream, suppress(EOFError, ConnectionError):
        handling = handler(Call(*marshal.load(stream)))
        if handling is None:
            connection.sendall(marshal.dumps(None))
            return
        try:
            order = next(handling)
            while True:
                connection.sendall(marshal.dumps(order))
                yield True
                order = handling.send(Outcome(*marshal.load(stream)))
        except StopIteration as end:
            connection.sendall(marshal.dumps(tuple(end.value)))
        finally:
            handling.close()
