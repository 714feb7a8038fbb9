"""Runs one function on many items in forked workers, which inherit all that has been parsed."""

import gc
import os
import pickle
import select
import signal
import sys
from bisect import bisect
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from typing import IO, NamedTuple, NoReturn, TypeVar

from symcheck.errors import InputError
from symcheck.host import journal
from symcheck.host.signals import INTERRUPTIONS, blocking_signals, unwinding_on_signals

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_ITEMS_FOR_EACH_WORKER = 12  # unless told otherwise: fewer do not repay the fork
_MAX_WORKERS = 16
_INDEX_SIZE = 4
_RARE_COLLECTIONS = 200_000  # allocations between two; nearly all that a check builds stays in use


class Lost(NamedTuple):
    """The reason why an item gave no answer."""

    reason: str


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(usable, _MAX_WORKERS)


def lock_against_workers(file: IO[bytes]) -> None:
    """Lock the file against the other workers until it is closed."""
    if sys.platform == "linux":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX)


def can_fork() -> bool:
    """Whether forking is safe: on Linux, with no other thread that may hold a lock."""
    return sys.platform == "linux" and _thread_count() == 1


def _thread_count() -> int:
    try:
        return len(os.listdir("/proc/self/task"))
    except OSError:
        return 0


def worker_count(jobs: int | None, items: int) -> int:
    if not can_fork():
        return 1
    return max(1, min(jobs, items) if jobs else min(cores(), items // _ITEMS_FOR_EACH_WORKER))


def answers(
    function: Callable[[Item], Answer], items: Sequence[Item], workers: int
) -> Generator[tuple[Item, Answer | Lost], None, None]:
    """Yield each item with the function's answer, in any order, or with `Lost` if it fails."""

    def guarded(index: int) -> Answer | Lost:
        try:
            return function(items[index])
        except InputError as error:
            return Lost(str(error))
        except Exception as error:
            if os.environ.get("SYMCHECK_TRACEBACK"):
                raise
            return Lost(f"the check could not be made: {error!r}")

    if workers > 1:
        with unwinding_on_signals(), closing(_forked(guarded, len(items), workers)) as found:
            yield from ((items[index], answer) for index, answer in found)
    else:
        yield from ((item, guarded(index)) for index, item in enumerate(items))


def _forked(
    function: Callable[[int], Answer], total: int, workers: int
) -> Generator[tuple[int, Answer | Lost], None, None]:
    # Neighbours need the same libraries, so each worker keeps to a stretch of its own.
    pending = list(range(total))
    pool: list[_Worker] = []
    try:
        while pending or pool:
            while pending and len(pool) < workers:
                # An exception from a handler could leave a worker out of the pool, or have the
                # new process run our clean-up.
                with blocking_signals():
                    pool.append(_Worker(function, pool))
                pool[-1].give(pending.pop(len(pending) * (len(pool) - 1) // workers))
            for worker in _with_replies(pool):
                index = worker.index
                try:
                    answer, noted = pickle.load(worker.replies)
                except (EOFError, pickle.UnpicklingError):
                    pool.remove(worker)
                    yield index, Lost(f"the worker that was checking it died ({worker.stop()})")
                    continue
                journal.absorb(noted)
                if pending:
                    worker.give(_next_after(index, pending))
                else:
                    pool.remove(worker)
                    worker.stop()
                yield index, answer
    finally:
        for worker in pool:
            worker.stop()


def _with_replies(pool: "list[_Worker]") -> "list[_Worker]":
    """Wait for the workers that have replied. `select()` takes no descriptor above 1,023."""
    poll = select.poll()
    for worker in pool:
        poll.register(worker, select.POLLIN)
    ready = dict(poll.poll())
    return [worker for worker in pool if worker.fileno() in ready]


def _next_after(index: int, pending: list[int]) -> int:
    """Take the next item for a worker: its last one's neighbour, or else the middle one."""
    place = bisect(pending, index)
    is_neighbour = pending[place : place + 1] == [index + 1]
    return pending.pop(place if is_neighbour else len(pending) // 2)


class _Worker:
    def __init__(self, function: Callable[[int], object], others: "Sequence[_Worker]") -> None:
        self.index = 0
        their_tasks, self._tasks = os.pipe()
        replies, their_replies = os.pipe()
        self._pid = os.fork()
        if not self._pid:
            # Left open here, these would keep a worker from noticing that its parent is gone.
            for descriptor in (self._tasks, replies, *(other._tasks for other in others)):
                os.close(descriptor)
            _serve(function, their_tasks, their_replies)
        os.close(their_tasks)
        os.close(their_replies)
        self.replies = os.fdopen(replies, "rb")

    def fileno(self) -> int:
        return self.replies.fileno()

    def give(self, index: int) -> None:
        self.index = index
        with suppress(BrokenPipeError):  # its silence will tell
            os.write(self._tasks, index.to_bytes(_INDEX_SIZE))

    def stop(self) -> str:
        """End the worker, and return words for how it ended."""
        os.close(self._tasks)
        self.replies.close()
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(self._pid, signal.SIGTERM)  # so that it can end what it has started
            status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
            return (signal.strsignal(-status) or "").lower() if status < 0 else f"status {status}"
        return "cause unknown"


def _serve(function: Callable[[int], object], tasks: int, replies: int) -> NoReturn:
    """Answer tasks in a worker, and then exit, so that none of the parent's clean-up runs."""
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, INTERRUPTIONS)
        gc.freeze()  # or the collector would copy every page that is shared with the parent
        gc.set_threshold(_RARE_COLLECTIONS)
        with os.fdopen(replies, "wb") as stream:
            while task := os.read(tasks, _INDEX_SIZE):
                with journal.recording(is_wanted=journal.is_recording()) as noted:
                    pickle.dump((function(int.from_bytes(task)), noted), stream)
                stream.flush()
    except Exception:
        if os.environ.get("SYMCHECK_TRACEBACK"):
            import traceback

            traceback.print_exc()
    finally:
        os._exit(1)
