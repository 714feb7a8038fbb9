"""Workflow commands, which GitHub Actions shows as annotations."""

import re
from collections import Counter
from collections.abc import Iterator

from symcheck.output.annotations import annotations
from symcheck.report.report import Report
from symcheck.wording import count, printable

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def workflow_commands(report: Report, verbosity: int = 0) -> Iterator[str]:
    for _, finding, file, _, text in annotations(report, verbosity):
        properties = {"file": file, "title": f"symcheck: {finding.cause}"}
        yield _command(_COMMANDS[finding.severity], text, properties)
    for message in report.input_errors:
        yield _command("error", printable(message), {"title": "symcheck"})
    if verbosity >= 0:
        severities = Counter(finding.severity for finding in report.findings)
        found = ", ".join(count(severities[kind], kind) for kind in sorted(severities))
        yield f"symcheck: {count(len(report.results), 'file')}, {found or 'no faults'}"


def defused(text: str) -> str:
    """Escape whatever the runner would take for a workflow command in plain text."""
    return re.sub(r"(?m)^([ \t]*):(?=:)", r"\1\\x3a", text).replace("##[", r"#\x23[")


def _command(name: str, message: str, properties: dict[str, str | None]) -> str:
    listed = ",".join(
        f"{key}={printable(value).translate(_IN_PROPERTY)}"
        for key, value in properties.items()
        if value
    )
    return f"::{name} {listed}::{message.translate(_IN_MESSAGE)}"
