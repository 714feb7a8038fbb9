"""SARIF 2.1.0, for code scanning services and editors."""

import os
import posixpath
from typing import Any
from urllib.parse import quote

from symcheck import __version__
from symcheck.diagnosis import registry
from symcheck.output.annotations import Annotation, annotations, relative_if_inside
from symcheck.report.report import Report
from symcheck.wording import printable

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def sarif(report: Report, log: str = "-") -> dict[str, Any]:
    """Return the report as SARIF. A result with no file is put on the log, as GitHub needs."""
    source = "standard-input" if log == "-" else relative_if_inside(log)
    codes = sorted({finding.cause for finding in report.findings})
    driver = {"name": "symcheck", "version": __version__, "rules": [_rule(code) for code in codes]}
    invocation = {
        "executionSuccessful": not report.input_errors,
        "toolExecutionNotifications": [
            {"level": "error", "message": _message(printable(text))} for text in report.input_errors
        ],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": [_result(annotation, codes, source) for annotation in annotations(report)],
        "properties": {"environment": report.environment._asdict()},
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(code: str) -> dict[str, Any]:
    cause = registry.cause(code)
    return {
        "id": code,
        "shortDescription": _message(cause.summary),
        "fullDescription": _message(cause.page.partition("\n\n")[0].replace("\n", " ")),
        "help": {"text": cause.page, "markdown": cause.page},
    }


def _result(annotation: Annotation, codes: list[str], source: str) -> dict[str, Any]:
    result, finding, file, member, text = annotation
    return {
        "ruleId": finding.cause,
        "ruleIndex": codes.index(finding.cause),
        "level": finding.severity,
        "message": _message(text),
        "locations": [_location(file or source, member)],
        "properties": {
            "verdict": result.verdict,
            "confidence": finding.confidence,
            "symbols": [printable(symbol.name) for symbol in finding.symbols],
        },
    }


def _location(file: str, member: str) -> dict[str, Any]:
    uri = ("file://" if posixpath.isabs(file) else "") + quote(os.fsencode(file))
    # A binary has no lines, but GitHub asks for one.
    physical = {"artifactLocation": {"uri": uri}, "region": {"startLine": 1}}
    inside = [{"fullyQualifiedName": printable(member), "kind": "module"}]
    return {"physicalLocation": physical} | ({"logicalLocations": inside} if member else {})


def _message(text: str) -> dict[str, str]:
    """Return a SARIF message, escaping what it would read as a placeholder or a link."""
    text = text.replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": text}
