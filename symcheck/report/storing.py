"""A report, with all that its text needs, as JSON's kinds of data and back."""

from dataclasses import fields, is_dataclass
from typing import Any

from symcheck.report.details import Contrast, DetailedFinding, DetailedResult
from symcheck.report.report import DetailedReport
from symcheck.report.types import BuiltFor, EnvironmentSummary, Fix, Symbol

_KINDS = {
    kind.__name__: kind
    for kind in (
        DetailedReport,
        DetailedResult,
        DetailedFinding,
        Fix,
        Contrast,
        Symbol,
        BuiltFor,
        EnvironmentSummary,
    )
}


def to_plain(value: Any) -> Any:
    """Each tuple, table or record becomes a list that starts with the name of its kind."""
    if is_dataclass(value):
        # A remedy's changes are spent by now.
        kind: Any = Fix if isinstance(value, Fix) else type(value)
        return [kind.__name__, *(to_plain(getattr(value, field.name)) for field in fields(kind))]
    if isinstance(value, dict):
        return ["dict", *map(to_plain, value.items())]
    return [type(value).__name__, *map(to_plain, value)] if isinstance(value, tuple) else value


def from_plain(plain: Any) -> Any:
    if not isinstance(plain, list):
        return plain
    name, *parts = map(from_plain, plain)
    if name in _KINDS:
        return _KINDS[name](*parts)
    return {"tuple": tuple, "dict": dict}[name](parts)
