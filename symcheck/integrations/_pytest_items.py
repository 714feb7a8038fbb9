"""A test item for each result of a check."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from symcheck.checks.dispatch import check_subjects
from symcheck.checks.options import Options
from symcheck.errors import InputError
from symcheck.report.report import Report
from symcheck.settings import is_failure, read_settings
from symcheck.wording import printable


@pytest.hookimpl(tryfirst=True)  # so that -k, -m and --deselect apply to these too
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    extensions = Extensions.from_parent(session, name="symcheck", nodeid="symcheck")
    items[:0] = session.genitems(extensions)


class Extensions(pytest.Collector):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            settings = read_settings()
            targets = self.config.getoption("symcheck")
            options = Options(after=settings.after, exclude=settings.exclude)
            report = settings.apply(check_subjects(targets, options))
            if report.input_errors or not report.results:
                raise InputError("; ".join(report.input_errors) or "no compiled extension found")
        except InputError as error:
            raise self.CollectError(f"symcheck: {printable(str(error))}") from None
        unknown = settings.without_verdict(report) if settings.require_verdict else []
        for result in report.results:
            name = printable(str(result.path).removeprefix(f"{Path.cwd()}/"))
            own = replace(report, results=(result,), caveats=())
            fails = is_failure(own, strict=settings.strict) or result in unknown
            yield Extension.from_parent(self, name=name, report=own, fails=fails)


class Extension(pytest.Item):
    def __init__(self, *, report: Report, fails: bool, **options: Any) -> None:
        super().__init__(**options)
        self.report, self.fails = report, fails
        self.add_marker("symcheck")

    def runtest(self) -> None:
        if self.fails:
            pytest.fail(str(self.report), pytrace=False)
        if self.report.results[0].verdict == "unknown":
            pytest.skip(str(self.report))
        if self.report.findings:
            self.add_report_section("call", "symcheck", str(self.report))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"symcheck {self.name}"
