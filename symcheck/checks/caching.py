"""Reuses the last report, if nothing that went into it has changed."""

import io
import pickle
from collections.abc import Callable
from typing import Any

from symcheck.checks.options import Options
from symcheck.host.cache import Entry, cache_folder
from symcheck.host.journal import Journal, recording
from symcheck.host.machine import this_machine
from symcheck.report import types
from symcheck.report.report import Report
from symcheck.targets.target import Target


def cached_report(
    make: Callable[[], Report],
    journal: Journal,
    target: Target,
    request: object,
    options: Options,
) -> Report:
    """Return the cached report for the request if it is still valid, else make and store it."""
    if (folder := cache_folder()) is None:
        return make()
    facts = target.interpreter, target.import_path, target.tree.cwd, this_machine()
    with recording(is_wanted=False):  # the cache's own questions are not the check's
        entry = Entry(folder, (request, options._replace(progress=None, jobs=None), facts))
        stored = entry.read()
    if stored is not None:
        known: Report = _ReportUnpickler(io.BytesIO(stored.encode("latin-1"))).load()
        return known
    report = make()
    if journal.is_whole and not report.input_errors:
        entry.write(journal, pickle.dumps(report).decode("latin-1"))
    return report


class _ReportUnpickler(pickle.Unpickler):
    """Builds only a report's own types, so that an entry cannot make us call a function."""

    def find_class(self, module: str, name: str) -> Any:
        found = Report if name == "Report" else vars(types).get(name)
        own = (types.__name__, Report.__module__)
        if not isinstance(found, type) or found.__module__ not in own:
            raise pickle.UnpicklingError(f"{module}.{name} is no part of a report")
        return found
