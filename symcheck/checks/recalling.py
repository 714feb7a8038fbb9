"""Gives the last report again, if nothing that went into it has changed."""

from collections.abc import Callable

from symcheck.checks.options import Options
from symcheck.host.cache import Entry, cache_folder
from symcheck.host.journal import Journal, recording
from symcheck.host.machine import this_machine
from symcheck.report.report import DetailedReport
from symcheck.report.storing import from_plain, to_plain
from symcheck.targets.target import Target


def recalled(
    make: Callable[[], DetailedReport],
    journal: Journal,
    target: Target,
    request: object,
    options: Options,
) -> DetailedReport:
    """The journal has been kept since before the target was found."""
    if (folder := cache_folder()) is None:
        return make()
    facts = target.interpreter, target.import_path, target.tree.cwd, this_machine()
    with recording(is_wanted=False):  # the cache's own questions are not the check's
        entry = Entry(folder, (request, options._replace(progress=None, jobs=None), facts))
        stored = entry.read()
    if stored is not None:
        known: DetailedReport = from_plain(stored)
        return known
    report = make()
    if journal.is_whole and not report.input_errors:
        entry.write(journal, to_plain(report))
    return report
