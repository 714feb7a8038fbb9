"""The types in a report. Public fields are the keys of its JSON; the others serve its text."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import IntFlag, auto
from typing import Any, Literal, NamedTuple

Verdict = Literal["loads", "fails", "crashes", "unknown"]
Severity = Literal["error", "warning", "note"]
Confidence = Literal["proven", "likely", "possible"]


_MAX_DEMANGLED, _MAX_DEMANGLED_TEXT = 10_000, 8 << 20


def private(default: Any, *, compare: bool = False) -> Any:
    """Declare a field that is no part of the public interface."""
    return field(default=default, kw_only=True, repr=False, compare=compare)


class Trait(IntFlag):
    """A property of a cause that other code needs. A cause passes these to its findings."""

    NONE = 0
    NEEDS_COMPILER = auto()  # its advice is for the source or the build, even with no flags
    ABOUT_LINKAGE = auto()  # a file may have been patched on purpose to get round it
    MAY_COME_WITH_INSTALL = auto()  # a library that it misses may be installed after the build
    FIXED_BY_PLATFORM = auto()  # it lies in Python or the C runtime, which no package can change
    ONE_FOR_EACH_LIBRARY = auto()  # files that miss the same library share one finding
    NAMES_UNSHIPPED = auto()  # its libraries are ones that a wheel finds only on this machine
    NAMES_ABSENT = auto()  # its libraries are nowhere to be found
    FAILS_WHEN_CALLED = auto()  # the file may load, and then crash or give wrong values


class Subject(NamedTuple):
    """The file, wheel, program or log that a result is about."""

    path: str | None = None
    kind: Literal["file", "wheel", "member", "program", "log", "distribution", "framework"] = "file"
    wheel: str = ""  # the path of the wheel that it is, or is a member of
    member: str = ""
    processor: str = ""  # for a wheel and its members, the one that they were checked for


class Contrast(NamedTuple):
    """A missing symbol beside the nearest one that exists, and the span in which each differs."""

    needs: str
    provided: str
    needs_span: tuple[int, int]
    provided_span: tuple[int, int]


class Symbol(NamedTuple):
    name: str
    demangled: str

    @classmethod
    def named(cls, name: str) -> "Symbol":
        from symcheck.symbols import demangle

        return cls(name, demangle(name))


def named_symbols(names: Iterable[str]) -> Iterator[Symbol]:
    """Demangle the names, up to a limit: a short name can stand for a megabyte of text."""
    room = _MAX_DEMANGLED_TEXT
    for number, name in enumerate(names):
        symbol = Symbol.named(name) if room > 0 and number < _MAX_DEMANGLED else Symbol(name, name)
        room -= len(symbol.demangled)
        yield symbol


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
    # For an install: its wheels were fetched, and with them the fault is gone and no new one comes.
    proven: bool = False
    changes: tuple[Any, ...] = private(())  # each `Change` that the flags and commands came from
    is_patch: bool = private(False)  # its commands edit the binary, and need no compiler

    def to_dict(self) -> dict[str, Any]:
        return {
            "summary": self.summary,
            "compile_flags": list(self.compile_flags),
            "link_flags": list(self.link_flags),
            "remove_flags": list(self.remove_flags),
            "commands": list(self.commands),
            "build_systems": {name: list(lines) for name, lines in self.build_systems.items()},
            "alternatives": [fix.to_dict() for fix in self.alternatives],
        } | ({"proven": True} if self.proven else {})


def any_of(best: Fix, *others: Fix) -> Fix:
    """One fix with the others, and their own alternatives, as its alternatives."""
    flat = [fix for other in others for fix in choices_of(other)]
    return replace(best, alternatives=(*best.alternatives, *flat))


def choices_of(fix: Fix) -> list[Fix]:
    """Return the fix without its alternatives, and then each alternative."""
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
    file: str | None = private(None, compare=True)  # the file at fault, as it was opened
    # The libraries that are missing, by name, or unfit, by path.
    libraries: tuple[str, ...] = private((), compare=True)
    users: tuple[str, ...] = private(())  # the files whose loads fail on it
    traits: Trait = private(Trait.NONE)
    contrasts: tuple[Contrast, ...] = private(())
    symbols_are: str = private("unresolved")  # completes "3 symbols are ..."
    also_in: tuple[str, ...] = private((), compare=True)  # the other files that have this fault
    also_in_note: str = private("")  # the entry of `evidence` that names those

    def to_dict(self) -> dict[str, Any]:
        contrasts = [f"needs {c.needs}, but is provided {c.provided}" for c in self.contrasts]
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
    # For a framework under `gpu`: its build, the driver and so on, and each library with its path.
    gpu: tuple[tuple[str, str], ...] = ()
    did_without: tuple[str, ...] = ()  # for a run: the libraries that it looked for in vain
    subject: Subject = private(Subject())
    imports: tuple[str, ...] = private(())  # the modules that `assumes` speaks of
    remark: str = private("")  # shown in brackets after the verdict
    conclusion: str = private("")  # what the fixes achieve together
    built_with: tuple[str, ...] = private(())  # its project's build systems
    is_reported_elsewhere: bool = private(False)  # another result says why it fails
    trail: tuple[str, ...] = private(())  # how each library was found
    logged: str = private("")  # the logged error, if the result rests on that text alone
    hint: str = private("")  # a command that shows what was not followed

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
        if self.gpu:
            entries["gpu"] = dict(self.gpu)
        if self.did_without:
            entries["did_without"] = list(self.did_without)
        return entries


class Verification(NamedTuple):
    verdict: Verdict
    loader_error: str | None
    agrees: bool


def has_error(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def may_fail_when_called(finding: Finding) -> bool:
    return Trait.FAILS_WHEN_CALLED in finding.traits and finding.severity != "note"


def has_failed(result: Result) -> bool:
    return result.verdict in ("fails", "crashes")
