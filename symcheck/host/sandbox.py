"""A worker process for parsers that a damaged file could crash, stall or bloat."""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

from symcheck.errors import DamagedError, LimitError
from symcheck.host.journal import mark_uncacheable
from symcheck.host.own_path import own_import_path
from symcheck.host.variables import for_child

T = TypeVar("T")

# LIEF holds a file about twice over, and takes some 10 seconds for each gigabyte.
_BASE_MEMORY, _MEMORY_PER_BYTE = 1 << 30, 12
_BASE_SECONDS, _SECONDS_PER_BYTE = 2, 200 / (1 << 30)
_BYTES_PER_BLOCK = 8 * 512
if sys.platform == "win32":  # which has no timer for CPU time
    _PATIENCE, _TIMED_OUT = 10, (1,)
else:  # by the clock, a busy machine may take this many times longer
    _PATIENCE, _TIMED_OUT = 30, (1, -signal.SIGPROF)

_SERVE = "import sys; sys.path[:] = sys.argv[1:]; from {} import serve; serve()"


class Sandbox:
    """Runs functions in one long-lived child, which is replaced if it dies."""

    def __init__(self) -> None:
        self._worker: subprocess.Popen[bytes] | None = None
        self._stop: Callable[[], object] = lambda: None

    def call(self, function: Callable[..., T], path: str, *arguments: object) -> T:
        """Call `function(path, *arguments)` in the child, with limits by the file's size."""
        status = os.stat(path)
        # A sparse file's holes earn it nothing. Some file systems compress, or count no blocks.
        stored = getattr(status, "st_blocks", 0) * _BYTES_PER_BLOCK
        size = min(status.st_size, stored or status.st_size)
        seconds = _BASE_SECONDS + int(size * _SECONDS_PER_BYTE)
        memory = _BASE_MEMORY + size * _MEMORY_PER_BYTE
        worker = self._worker or self._start()
        assert worker.stdin and worker.stdout
        try:
            request = (function, (os.path.realpath(path), *arguments), seconds, memory)
            pickle.dump(request, worker.stdin)
            worker.stdin.flush()
            succeeded, result = pickle.load(worker.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            mark_uncacheable()
            with suppress(subprocess.TimeoutExpired):  # on Windows, a kill would hide its status
                worker.wait(1)
            self.close()
            if worker.returncode in _TIMED_OUT:
                raise LimitError(f"it has tables that take over {seconds} s to parse") from None
            raise DamagedError("the parser crashed on it") from None
        if not succeeded:
            raise result
        return cast(T, result)

    def close(self) -> None:
        self._stop()
        self._worker = None

    def _start(self) -> "subprocess.Popen[bytes]":
        # The working directory may hold untrusted modules, so it stays off the child's path.
        home = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
        paths = [path for path in own_import_path() if os.path.isabs(path) and path != os.getcwd()]
        self._worker = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _SERVE.format(__name__), *paths, home],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=for_child(os.environ, lambda folder: folder.startswith(f"{sys.base_prefix}/")),
        )
        self._stop = weakref.finalize(self, _kill, self._worker, os.getpid())
        return self._worker


def _kill(worker: "subprocess.Popen[bytes]", owner: int) -> None:
    if os.getpid() == owner:  # a forked copy leaves the worker to its parent
        worker.kill()
        with suppress(OSError), worker:
            pass


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a parser prints must not reach the pipe
    while True:
        try:
            function, arguments, seconds, memory = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        _limit(seconds, memory)
        try:
            reply = (True, function(*arguments))
        except MemoryError:
            reply = (False, LimitError(f"it has tables that take over {memory >> 20} MB to parse"))
        except ImportError as error:  # a fault of this machine, and not of the file
            reply = (False, LimitError(f"it needs a parser that cannot be loaded: {error}"))
        except Exception as error:  # a parser's own errors are of no one type
            kind = LimitError if isinstance(error, LimitError) else DamagedError
            reply = (False, kind(str(error) or type(error).__name__))
        faulthandler.cancel_dump_traceback_later()
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, 0)
        pickle.dump(reply, replies)
        replies.flush()


def _limit(seconds: int, memory: int) -> None:
    """Limit this process's time for the next call, and on Linux its memory."""
    faulthandler.dump_traceback_later(seconds * _PATIENCE, exit=True)
    if sys.platform != "win32":
        import resource

        signal.setitimer(signal.ITIMER_PROF, seconds)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (memory if hard < 0 else min(memory, hard), hard))
