"""The two exceptions that the library raises."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from symcheck.report.types import Report


class InputError(Exception):
    """The check could not be made: no such file, an unreadable wheel, a broken interpreter."""


class LinkError(Exception):
    """A check found errors. The text is the report."""

    def __init__(self, report: "Report") -> None:
        super().__init__(report)
        self.report = report
