"""Results. Fields that start with an underscore serve the text report, and are not public."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

Verdict = Literal["loads", "fails", "crashes", "unknown"]
Severity = Literal["error", "warning", "note"]
Confidence = Literal["proven", "likely", "possible"]

SCHEMA_VERSION = 1

_MAX_DEMANGLED, _MAX_DEMANGLED_TEXT = 10_000, 8 << 20


class Symbol(NamedTuple):
    name: str
    demangled: str

    @classmethod
    def named(cls, name: str) -> "Symbol":
        from symcheck.symbols import demangle

        return cls(name, demangle(name))


def named_symbols(names: Iterable[str]) -> Iterator[Symbol]:
    """A short name can stand for a megabyte of text, so a long list ends in plain names."""
    room = _MAX_DEMANGLED_TEXT
    for number, name in enumerate(names):
        symbol = Symbol.named(name) if room > 0 and number < _MAX_DEMANGLED else Symbol(name, name)
        room -= len(symbol.demangled)
        yield symbol


class Contrast(NamedTuple):
    """A missing symbol beside the nearest one that exists, and the span in which each differs."""

    needs: str
    provided: str
    needs_span: tuple[int, int]
    provided_span: tuple[int, int]


class BuiltFor(NamedTuple):
    package: str
    releases: tuple[str, ...]


class EnvironmentSummary(NamedTuple):
    python: str | None = None
    version: str | None = None
    libc: str | None = None


@dataclass(frozen=True)
class Flags:
    """Argument vectors: `compile_flags` for each compile, `link_flags` after the objects."""

    compile_flags: list[str]
    link_flags: list[str]


@dataclass(frozen=True)
class Fix:
    summary: str
    compile_flags: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ()
    remove_flags: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    # The same flags as lines for setuptools, CMake and Meson.
    build_systems: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    # Other ways out, best first. Any one of them is enough.
    alternatives: tuple["Fix", ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "summary": self.summary,
            "compile_flags": list(self.compile_flags),
            "link_flags": list(self.link_flags),
            "remove_flags": list(self.remove_flags),
            "commands": list(self.commands),
            "build_systems": {name: list(lines) for name, lines in self.build_systems.items()},
            "alternatives": [fix.to_dict() for fix in self.alternatives],
        }


def any_of(best: Fix, *others: Fix) -> Fix:
    """One fix with the others, and their own alternatives, as its alternatives."""
    flat = [fix for one in others for fix in (replace(one, alternatives=()), *one.alternatives)]
    return replace(best, alternatives=(*best.alternatives, *flat))


@dataclass(frozen=True)
class Finding:
    cause: str
    severity: Severity
    confidence: Confidence
    message: str
    symbols: tuple[Symbol, ...] = ()
    evidence: tuple[str, ...] = ()
    fix: Fix | None = None
    _contrasts: tuple[Contrast, ...] = field(default=(), repr=False)
    _symbols_are: str = field(default="unresolved", repr=False)  # "3 symbols are ..."
    _subject: str | None = field(default=None, repr=False)  # the file at fault, as opened
    # Libraries that it finds missing, by name, or unfit, by path.
    _libraries: tuple[str, ...] = field(default=(), repr=False)

    def to_dict(self) -> dict[str, Any]:
        contrasts = [f"needs {c.needs}, but is provided {c.provided}" for c in self._contrasts]
        return {
            "cause": self.cause,
            "severity": self.severity,
            "confidence": self.confidence,
            "message": self.message,
            "symbols": [symbol._asdict() for symbol in self.symbols],
            "evidence": [*contrasts, *self.evidence],
            "fix": self.fix.to_dict() if self.fix else None,
        }


@dataclass(frozen=True)
class Result:
    path: str | None
    verdict: Verdict
    loader_error: str | None = None
    assumes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    built_for: tuple[BuiltFor, ...] = ()
    distribution: str | None = None
    # What the real loader did, under --verify.
    verified: "Verification | None" = None
    _context: str = field(default="", repr=False)  # what follows the verdict, in brackets
    _conclusion: str = field(default="", repr=False)  # what the fixes achieve together
    _built_with: tuple[str, ...] = field(default=(), repr=False)  # its project's build systems
    _is_echo: bool = field(default=False, repr=False)  # another result tells why it fails
    _trail: tuple[str, ...] = field(default=(), repr=False)  # how each library was found
    _logged: str = field(default="", repr=False)  # the log's words, if it is judged by them alone

    def to_dict(self) -> dict[str, Any]:
        entries: dict[str, Any] = {
            "path": self.path,
            "verdict": self.verdict,
            "loader_error": self.loader_error,
            "assumes": list(self.assumes),
            "findings": [finding.to_dict() for finding in self.findings],
        }
        if self.built_for:
            entries["built_for"] = [
                {"package": package, "releases": list(releases)}
                for package, releases in self.built_for
            ]
        if self.distribution:
            entries["distribution"] = self.distribution
        if self.verified:
            entries["verified"] = self.verified._asdict()
        return entries


class Verification(NamedTuple):
    verdict: Verdict
    loader_error: str | None
    agrees: bool


@dataclass(frozen=True)
class Report:
    environment: EnvironmentSummary
    results: tuple[Result, ...]
    # Why some targets could not be checked, when others could.
    input_errors: tuple[str, ...] = ()
    _summary: str | None = field(default=None, repr=False)  # in place of the count of files
    _caveats: tuple[str, ...] = field(default=(), repr=False)  # what was left out

    @property
    def findings(self) -> list[Finding]:
        return [finding for result in self.results for finding in result.findings]

    @property
    def ok(self) -> bool:
        """True if every target was checked and no finding is an error."""
        errors = any(finding.severity == "error" for finding in self.findings)
        return not errors and not self.input_errors

    def __bool__(self) -> bool:
        return self.ok

    def raise_for_errors(self) -> None:
        if not self.ok:
            raise LinkError(self)

    def to_dict(self) -> dict[str, Any]:
        entries: dict[str, Any] = {
            "schema": SCHEMA_VERSION,
            "environment": self.environment._asdict(),
            "results": [result.to_dict() for result in self.results],
        }
        if self.input_errors:
            entries["input_errors"] = list(self.input_errors)
        return entries

    def __str__(self) -> str:
        from symcheck.output.text import plain_text

        return plain_text(self)


class LinkError(Exception):
    """A check found errors. The text is the report."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report
