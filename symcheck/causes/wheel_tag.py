"""A wheel's binaries do not keep what its tags promise."""

import os
import shlex
from collections.abc import Collection, Iterable, Iterator

from symcheck.causes.cause import Cause
from symcheck.errors import DamagedError
from symcheck.evidence.entry_points import entry_points
from symcheck.evidence.python_tags import python_breaches
from symcheck.evidence.wheel_case import LIBPYTHON, WheelCase
from symcheck.formats.elf.notes import isa_level_needed
from symcheck.formats.elf.symbols import Image
from symcheck.frameworks import FRAMEWORKS, nvidia
from symcheck.packages.distributions import is_library_name
from symcheck.packages.tags import PlatformTag
from symcheck.platforms.linux.policy import Policy, policies, policy_for
from symcheck.remedies.install import shell_path
from symcheck.report import Finding, Fix
from symcheck.report.types import any_of
from symcheck.wording import listing

CAUSE = Cause(
    "wheel-tag",
    "a wheel's binaries do not keep what its tags promise",
    """\
An installer takes a wheel's name on trust. `manylinux_2_17_x86_64` promises binaries for that
machine that need nothing newer than glibc 2.17 and its contemporaries, and no system library beyond
a short list. `cp312` promises modules that this Python imports, and no link to libpython. `any`
promises no binaries at all.

Build in the manylinux image that the tag names, or give the wheel the tag that is true. `auditwheel
repair` copies other libraries into it. If users are meant to install a library themselves, say so
with `--exclude`.""",
)

_VERSIONS_SHOWN = 5


def audit(case: WheelCase, explained: Collection[str] = ()) -> Iterator[Finding]:
    """`explained` are the libraries that other findings are about."""
    if case.tags.is_for_any_machine:
        yield from _binaries_in_pure_wheel(case)
    yield from _other_machines(case)
    yield from _linux_modules_elsewhere(case)
    for message, notes, symbols, fix in python_breaches(case):
        yield CAUSE.finding(
            message, "proven", symbols=symbols, symbols_are="to blame", notes=notes, fix=fix
        )
    yield from _libpython(case)
    # Of each family, the oldest: a wheel that keeps that promise keeps the later ones.
    oldest = {p.family: p for p in reversed(case.tags.linux) if p.architecture == case.architecture}
    for platform in oldest.values():
        if policy := policy_for(platform):
            yield from _other_libc(case, platform) or (
                *_libraries(case, platform, policy, explained),
                *_versions(case, platform, policy),
                *_processor_level(case, platform),
            )


def skipped(reason: str, checks: str, advice: str) -> Finding:
    return CAUSE.finding(
        f"it is for {reason}, so some checks were skipped",
        "proven",
        severity="note",
        notes=[f"not checked: {checks}"],
        fix=Fix(advice) if advice else None,
    )


def _retag(case: WheelCase, tag: str) -> Fix:
    command = (
        f"python -m wheel tags --platform-tag={shlex.quote(tag)} {shell_path(case.wheel.path)}"
    )
    return Fix(f"tag it `{tag}`", commands=(command,))


def _binaries_in_pure_wheel(case: WheelCase) -> Iterator[Finding]:
    if not case.headers:
        return
    # A program might be test data, but a library is there to be loaded.
    in_use = [n for n in case.headers if is_library_name(n) or ".data/scripts/" in n]
    summary = "build it as a platform wheel; with setuptools, list the files in `ext_modules`"
    machine = case.headers[next(iter(in_use or case.headers))].architecture
    yield CAUSE.finding(
        "it is tagged for any platform, but holds binaries",
        "proven",
        severity="error" if in_use else "warning",
        notes=[f"they are {listing(in_use or case.headers)}"],
        fix=Fix(summary, alternatives=(_retag(case, f"linux_{machine}"),)),
    )


def _other_machines(case: WheelCase) -> Iterator[Finding]:
    """Some projects ship a helper for each machine. That is harmless if this one has its own."""
    for machine in dict.fromkeys(platform.architecture for platform in case.tags.linux):
        others = {n: h.architecture for n, h in case.headers.items() if h.architecture != machine}
        modules = [name for name in others if _is_module_without_twin(case, name, machine)]
        if others:
            is_fault = bool(modules) or len(others) == len(case.headers)
            shown = modules or list(others)
            yield CAUSE.finding(
                f"it is tagged for {machine}, but holds binaries for "
                + " and ".join(sorted({others[name] for name in shown})),
                "proven",
                severity="error" if is_fault else "note",
                notes=[f"they are {listing(shown)}"],
                fix=Fix(f"build them with a compiler for {machine}") if is_fault else None,
            )


def _linux_modules_elsewhere(case: WheelCase) -> Iterator[Finding]:
    tag = case.tags.platforms[0]
    libraries = case.libraries if tag.startswith(("macosx", "win")) else {}
    if modules := [name for name, image in libraries.items() if entry_points(image)]:
        message = f"it is tagged `{tag}`, but holds modules for Linux"
        fix = Fix("build it in a clean checkout, on the system that it is for")
        yield CAUSE.finding(message, "proven", notes=[f"they are {listing(modules)}"], fix=fix)


def _is_module_without_twin(case: WheelCase, name: str, machine: str) -> bool:
    def stem(member: str) -> str:
        return os.path.basename(member).partition(".")[0]

    if any(h.architecture == machine and stem(n) == stem(name) for n, h in case.headers.items()):
        return False
    try:
        return bool(entry_points(case.target.reader.parse(case.headers[name])))
    except DamagedError:
        return False


def _users(images: dict[str, Image], names: Iterable[str]) -> list[str]:
    wanted = set(names)
    return [member for member, image in images.items() if wanted.intersection(image.needed)]


def _needed(case: WheelCase) -> list[str]:
    names = {name for image in case.images.values() for name in image.needed}
    return sorted(name for name in names if not case.ships(name))


def _libpython(case: WheelCase) -> Iterator[Finding]:
    names = [n for n in _needed(case) if LIBPYTHON.match(n) and not case.is_expected(n)]
    if users := _users(case.libraries, names):
        yield CAUSE.finding(
            f"it is linked against {listing(names)}, which many Pythons do not have",
            "proven",
            notes=[f"needed by {listing(users)}"],
            fix=Fix(
                "do not link libpython; with CMake, link `Python::Module`, not `Python::Python`",
                remove_flags=tuple(f"-l{name[3:].partition('.so')[0]}" for name in names),
            ),
        )


def _other_libc(case: WheelCase, platform: PlatformTag) -> list[Finding]:
    is_musl = platform.family == "musllinux"
    theirs = ("libc.so.6",) if is_musl else ("libc.so", *_musl_names(case))
    if not (users := _users(case.images, theirs)):
        return []
    finding = CAUSE.finding(
        f"it is tagged `{platform.tag}`, but was built for {'glibc' if is_musl else 'musl'}",
        "proven",
        notes=[f"that goes for {listing(users)}"],
        fix=Fix(f"build it in a {platform.family} image"),
    )
    return [finding]


def _musl_names(case: WheelCase) -> list[str]:
    return [name for name in _needed(case) if name.startswith("libc.musl-")]


def _outsiders(case: WheelCase, policy: Policy) -> list[str]:
    """Libraries that the policy does not list, and that nobody is known to supply."""
    return [
        name
        for name in _needed(case)
        if not (policy.has_library(name) or case.is_expected(name) or LIBPYTHON.match(name))
        if not any(kind.has_library(name) for kind in FRAMEWORKS) and not case.is_declared(name)
        if not _comes_with_framework(case, name)
    ]


def _comes_with_framework(case: WheelCase, name: str) -> bool:
    """A missing requirement on the framework is another cause's to report."""
    linked = (kind.has_library(needed) for kind in FRAMEWORKS for needed in _needed(case))
    return bool(nvidia.family(name)) and any(linked)


def _libraries(
    case: WheelCase, platform: PlatformTag, policy: Policy, explained: Collection[str]
) -> Iterator[Finding]:
    names = [name for name in _outsiders(case, policy) if name not in explained]
    if names and case.dependencies.absent:
        # What is not a system library here may well come with one of those.
        system = {os.path.basename(path) for path in case.session.libraries.system}
        names = [name for name in names if name in system]
    if not names:
        return
    wheel = shell_path(case.wheel.path)
    repair = Fix("copy them into the wheel", commands=(f"auditwheel repair {wheel}",))
    options = shlex.join(f"--exclude={name}" for name in names)
    declare = Fix("if users are to install them, say so", commands=(f"symcheck {options} {wheel}",))
    true = _oldest_true(case, platform)
    yield CAUSE.finding(
        f"it needs {listing(names)}, which `{platform.tag}` does not promise",
        "proven",
        notes=[
            f"it needs all of: {', '.join(names)}" * (len(names) > 4),
            f"needed by {listing(_users(case.images, names))}",
        ],
        fix=any_of(repair, declare, *([_retag(case, true)] if true else [])),
    )


def _too_new(case: WheelCase, policy: Policy) -> dict[str, list[str]]:
    """Symbol versions that the policy lacks, each with the members that ask for it."""
    found: dict[str, list[str]] = {}
    for member, image in case.images.items():
        for version in image.required_versions:
            is_systems = not case.ships(version.file or "") and not version.weak
            if is_systems and not policy.has_version(version.name):
                found.setdefault(version.name, []).append(member)
    return found


def _banned(case: WheelCase, policy: Policy) -> list[str]:
    return [
        reference.name
        for image in case.images.values()
        if (names := policy.banned_with(n for n in image.needed if not case.ships(n)))
        for reference in case.imports_of(image)
        if reference.name in names and not case.defines(reference.name)
    ]


def _oldest_true(case: WheelCase, platform: PlatformTag) -> str | None:
    fitting = (
        policy.tag
        for policy in policies(platform)
        if not (_too_new(case, policy) or _banned(case, policy) or _outsiders(case, policy))
    )
    return next(fitting, None)


def _versions(case: WheelCase, platform: PlatformTag, policy: Policy) -> Iterator[Finding]:
    too_new, banned = _too_new(case, policy), _banned(case, policy)
    if not too_new and not banned:
        return
    from symcheck.evidence.history import numbers

    symbols: dict[str, list[str]] = {version: [] for version in too_new}
    for member in dict.fromkeys(member for members in too_new.values() for member in members):
        for reference in case.imports_of(case.images[member]):
            symbols.get(reference.version or "", []).append(reference.name)
    ordered = sorted(too_new, key=lambda v: (numbers(v.partition("_")[2]), v), reverse=True)
    newest = {version.partition("_")[0]: version for version in reversed(ordered)}
    true = _oldest_true(case, platform)
    rebuild = Fix(f"build it in the `{platform.tag}` image")
    yield CAUSE.finding(
        f"it needs {listing(sorted(newest.values()) or banned)}, "
        f"which `{platform.tag}` does not promise",
        "proven",
        symbols=[*(name for version in ordered for name in symbols[version]), *banned],
        symbols_are="beyond that tag",
        notes=[
            *(f"{v} is needed by {listing(too_new[v], 2)}" for v in ordered[:_VERSIONS_SHOWN]),
            f"the oldest tag that would be true is `{true}`" if true else None,
        ],
        fix=any_of(_retag(case, true), rebuild) if true else rebuild,
    )


def _processor_level(case: WheelCase, platform: PlatformTag) -> Iterator[Finding]:
    levels = {name: isa_level_needed(image.header) for name, image in case.images.items()}
    if platform.architecture == "x86_64" and (level := max(levels.values(), default=0)) > 1:
        yield CAUSE.finding(
            f"it needs an x86-64-v{level} processor, which `{platform.tag}` does not promise",
            "proven",
            notes=[f"that goes for {listing(name for name in levels if levels[name] > 1)}"],
            fix=Fix("compile for the baseline", compile_flags=("-march=x86-64",)),
        )
