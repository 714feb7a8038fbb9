"""Reuses the last report, if nothing that went into it has changed."""

from collections.abc import Callable, Sequence

from symcheck.checks.options import Options
from symcheck.host import disk
from symcheck.host.cache import Cache, PartialCache
from symcheck.host.cache_files import cache_folder
from symcheck.host.journal import recording
from symcheck.host.machine import this_machine
from symcheck.host.pickling import Codec
from symcheck.report import examined, types
from symcheck.report.report import Report

RESULTS = Codec(
    modules=(types.__name__, Report.__module__, examined.__name__, "symcheck.simulation.changes")
)


def cached_report(
    make: Callable[[PartialCache | None], Report],
    command: str,
    subjects: Sequence[str],
    options: Options,
) -> Report:
    """Return the cached report if it is still valid, else make and store it."""
    if (folder := cache_folder()) is None:
        return make(None)
    key = options._replace(progress=None, jobs=None), disk.getcwd(), this_machine()
    is_one_file = command == "check" and len(subjects) == 1 and disk.isfile(subjects[0])
    with recording() as journal:
        assert journal
        cache = Cache(folder, (key, command, subjects), journal)
        report: Report | None = cache.recall("report", RESULTS)
        if report is None:
            report = make(PartialCache(cache, journal, subjects[0]) if is_one_file else None)
            journal.take_back()
            if not report.input_errors:
                cache.keep("report", RESULTS, report)
        return report
