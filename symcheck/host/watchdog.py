"""Passes on a SIGKILL, which symcheck cannot catch, to the program that it runs."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# The second `read` ends only when symcheck has died, and its end of the pipe is closed.
_SCRIPT = 'read -r child; read -r _; kill -9 "$child"; [ -z "$1" ] || rm -rf -- "$1"'


@contextmanager
def watchdog(scratch: str) -> Iterator[Callable[[int], None]]:
    """Yield a function that names the process, or by a negative number the group, to kill.

    If symcheck dies within the block, that is killed and the scratch folder is removed.
    """
    try:
        shell = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, "symcheck-watchdog", scratch],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError:  # an image may have no shell
        yield lambda _: None
        return

    def guard(process: int) -> None:
        assert shell.stdin
        shell.stdin.write(b"%d\n" % process)

    with shell:
        try:
            yield guard
        finally:
            shell.kill()
