"""Takes a compiler's place: python -IS stand_in.py EXECUTABLE ARGV...

It runs what the server asks for, with the call's own folder, variables, limits and descriptors.
It starts once for each call, so it imports nothing of symcheck's. `signal` and `socket` would
double its time, so it takes the modules under them.
"""

import _signal as signal  # type: ignore[import-not-found]
import _socket as socket
import marshal
import os
import sys

_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


def _variables() -> dict[bytes, bytes]:
    """Return the call's original variables, less ours, so that nvcc's calls go unwatched."""
    with open("/proc/self/environ", "rb") as file:
        pairs = (entry.partition(b"=") for entry in file.read().split(b"\0"))
    return {n: value for n, _, value in pairs if n and not n.startswith(b"SYMCHECK_WATCH_")}


def _run(program: str, argv: list[str]) -> tuple[int, bytes]:
    """Run a command with messages in English. Return its status and standard error."""
    reading, writing = os.pipe()
    with open(reading, "rb") as errors:
        try:
            child = os.posix_spawnp(
                program,
                argv,
                _variables() | {b"LANGUAGE": b"C"},
                file_actions=[(os.POSIX_SPAWN_DUP2, writing, 2)],
                setsigdef=_IGNORED_BY_PYTHON,
            )
        except OSError as error:
            return 127, os.fsencode(f"{program}: error: {error.strerror}\n")
        finally:
            os.close(writing)
        text = errors.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status if status >= 0 else 128 - status, text


def _ask(executable: str, argv: tuple[str, ...]) -> tuple[int, bytes] | None:
    """Run what the server orders. Return the call's outcome, or None to leave the call alone."""
    connection = socket.socket(socket.AF_UNIX)
    folder = os.open(os.environ["SYMCHECK_WATCH_FOLDER"], os.O_PATH)
    if os.fstat(folder).st_uid != os.geteuid():  # it is gone, and another user has taken its name
        return None
    connection.connect(f"/proc/self/fd/{folder}/socket")  # its own path may be too long
    stream = os.fdopen(connection.fileno(), "rb", closefd=False)
    connection.sendall(marshal.dumps((argv, os.getcwd())))
    while isinstance(order := marshal.load(stream), list):
        connection.sendall(
            marshal.dumps(_run(executable if order[0] == argv[0] else order[0], order))
        )
    return None if order is None else (int(order[0]), bytes(order[1]))


def main(executable: str, *argv: str) -> int:
    try:
        outcome = _ask(executable, argv)
    except (OSError, EOFError, KeyError):  # a background job has outlived symcheck
        outcome = None
    if outcome is None:
        for number in _IGNORED_BY_PYTHON:
            signal.signal(number, signal.SIG_DFL)
        os.execve(executable, argv, _variables())
    if sys.stderr:
        sys.stderr.buffer.write(outcome[1])
    return outcome[0]


if __name__ == "__main__":
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is in a background job
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(main(*sys.argv[1:]))
