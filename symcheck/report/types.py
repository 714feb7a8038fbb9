"""The public types in a report. Their own fields are the keys of its JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

Verdict = Literal["loads", "fails", "crashes", "unknown"]
Severity = Literal["error", "warning", "note"]
Confidence = Literal["proven", "likely", "possible"]


class Symbol(NamedTuple):
    name: str
    demangled: str

    @classmethod
    def named(cls, name: str) -> "Symbol":
        from symcheck.symbols import demangle

        return cls(name, demangle(name))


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
    """One way out: flags for the build, commands to run, or both."""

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
    flat = [fix for other in others for fix in choices_of(other)]
    return replace(best, alternatives=(*best.alternatives, *flat))


def choices_of(fix: Fix) -> list[Fix]:
    """The reverse: the fix by itself, and then its alternatives."""
    return [replace(fix, alternatives=()), *fix.alternatives]


@dataclass(frozen=True)
class Finding:
    """One fault, with its cause and its fix."""

    cause: str
    severity: Severity
    confidence: Confidence
    message: str
    symbols: tuple[Symbol, ...] = ()
    evidence: tuple[str, ...] = ()
    fix: Fix | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "cause": self.cause,
            "severity": self.severity,
            "confidence": self.confidence,
            "message": self.message,
            "symbols": [symbol._asdict() for symbol in self.symbols],
            "evidence": list(self.evidence),
            "fix": self.fix.to_dict() if self.fix else None,
        }


@dataclass(frozen=True)
class Result:
    """The verdict on one file, wheel, program or logged error."""

    path: str | None
    verdict: Verdict
    loader_error: str | None = None
    assumes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    built_for: tuple[BuiltFor, ...] = ()
    distribution: str | None = None
    # What the real loader did, under --verify.
    verified: "Verification | None" = None
    # For a program: each place that could not be read or worked out, with the reason.
    not_followed: tuple[str, ...] = ()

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
        if self.not_followed:
            entries["not_followed"] = list(self.not_followed)
        return entries


class Verification(NamedTuple):
    verdict: Verdict
    loader_error: str | None
    agrees: bool
