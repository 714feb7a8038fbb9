"""`run`: what a program has really loaded becomes a report."""

import posixpath
import shlex
import signal
from collections.abc import Sequence

from symcheck.checks.options import Options
from symcheck.host.tracing import Trace
from symcheck.report import EnvironmentSummary
from symcheck.report.details import DetailedResult
from symcheck.report.report import DetailedReport
from symcheck.wording import count, listing

_MAX_REPLAYED = 3  # processes; a pool's workers all fail alike
_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGABRT, signal.SIGFPE)
_NO_TRACE = "the loader wrote no trace: it is not glibc's, or the program is static or set-uid"


def check_run(
    command: Sequence[str], status: int, traces: list[Trace], options: Options
) -> DetailedReport:
    """A healthy run is not simulated at all, and so costs next to nothing."""
    name = shlex.join(command)
    name = name if len(name) < 80 and name.isprintable() else f"{command[0]} ..."
    pythons = [trace for trace in traces if _is_python(trace)]
    faulty = {faults: trace for trace in pythons if (faults := _faults(trace))}
    if not faulty and not status:
        return DetailedReport(EnvironmentSummary(), (_healthy(name, traces),))
    from symcheck.checks.replay import Ending, replayed

    crash = -status if -status in _CRASHES else status - 128 if status - 128 in _CRASHES else 0
    busiest = sorted(pythons, key=lambda trace: len(trace.opened))[-1:]
    chosen = [*faulty.values()][:_MAX_REPLAYED] or busiest or [Trace("")]
    reports = [replayed(name, trace, Ending(command, status, crash), options) for trace in chosen]
    results = dict.fromkeys(result for report in reports for result in report.results)
    return DetailedReport(reports[0].environment, tuple(results))


def _is_python(trace: Trace) -> bool:
    is_named = posixpath.basename(trace.program).startswith("python")
    return is_named or any(".cpython-" in opened.name for opened in trace.opened)


def _faults(trace: Trace) -> tuple[str, ...]:
    loaded = {opened.name for opened in trace.opened if opened.has_loaded}
    failed = (o for o in trace.opened if o.name not in loaded and not o.is_probe)
    uninitialised = (o for o in trace.opened if o.lacked and o.lacked[1].startswith("PyInit"))
    return tuple(dict.fromkeys(opened.name for opened in (*failed, *uninitialised)))


def _healthy(name: str, traces: list[Trace]) -> DetailedResult:
    if not traces:
        return DetailedResult(name, "unknown", remark=_NO_TRACE, is_program=True)
    every = [opened for trace in traces for opened in trace.opened if opened.caller is not None]
    loaded = {opened.name for opened in every if opened.has_loaded}
    absent = [posixpath.basename(opened.name) for opened in every if opened.name not in loaded]
    remark = f"{count(len(loaded), 'compiled file')} opened"
    remark += f"; it did without {listing(absent)}" if absent else ""
    return DetailedResult(name, "loads", remark=remark, is_program=True)
