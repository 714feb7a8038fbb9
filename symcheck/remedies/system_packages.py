"""Commands that install libraries with the target's own package manager."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.formats.kinds import Format
from symcheck.formats.names import has_vendor_hash, stem_of, version_in
from symcheck.logs.kinds import Dialect
from symcheck.platforms.platform import PackageManager
from symcheck.report.types import Finding, Fix, any_of
from symcheck.targets.target import Target
from symcheck.wording import listing

_INSTALL = "install from the system's packages"
_UNKNOWN = "install the package that has it, or ship it with the file"


def system_fix(case: Case | LogCase, names: Sequence[str], summary: str = "") -> Fix | None:
    """Return the install of common libraries, or None if a package for one is not known."""
    if isinstance(case, Case) and (again := _reinstall_fix(case, names)):
        return again
    if not all(map(case.platform.libraries.is_packaged, names)):
        return None
    managers, fixes = _managers(case), list[Fix]()
    is_own = isinstance(case, Case) and _own_manager(case.target)
    needs_place = len(managers) > 1 or not (is_own or summary)
    for manager in managers:
        if commands := _install_commands(case, manager, names):
            parts = ("" if fixes else summary or _INSTALL, manager.place if needs_place else "")
            fixes.append(Fix("; ".join(filter(None, parts)), commands=commands))
    return any_of(*fixes) if fixes else None


def search_fix(case: Case | LogCase, names: Sequence[str]) -> Fix:
    """Return the commands that look for the packages of libraries that are in no table."""
    manager = next(iter(_managers(case)), None)
    if manager is None:
        return Fix(_UNKNOWN)
    is_soname = all(version_in(name) and not has_vendor_hash(name) for name in names)
    if manager.takes_sonames and is_soname and (lines := _install_commands(case, manager, names)):
        return Fix(_UNKNOWN, commands=lines)
    is_macos = case.platform.format is Format.MACH_O
    words = (stem_of(name) if is_macos else f"/{posixpath.basename(name)}" for name in names[:4])
    commands = tuple(manager.search.format(shlex.quote(word.lstrip("-"))) for word in words)
    return Fix(f"{_UNKNOWN}; to find the package", commands=commands * bool(manager.search))


def with_one_system_install(target: Target, fixes: Mapping[Finding, Fix]) -> dict[Finding, Fix]:
    """Join the findings' installs of system packages into one command, which each repeats.

    An error's command takes in only the packages of other errors: a note's may not be wanted.
    """
    joined = dict(fixes)
    manager = _own_manager(target)
    start = f"{manager.install} " if manager else ""
    installs = {one: fix for one, fix in fixes.items() if manager and fix.summary == _INSTALL}
    for finding, fix in installs.items():
        lines = (f.commands[-1] for one, f in installs.items() if one.severity == finding.severity)
        packages = (word for line in lines for word in shlex.split(line.partition(start)[2]))
        command = fix.commands[-1].partition(start)[0] + start + shlex.join(dict.fromkeys(packages))
        joined[finding] = replace(fix, commands=(*fix.commands[:-1], command))
    return joined


def _reinstall_fix(case: Case, names: Sequence[str]) -> Fix | None:
    """Return the reinstall of packages that have lost the libraries. An install skips those."""
    manager, tree = _own_manager(case.target), case.target.tree
    if not (manager and manager.file_lists):
        return None
    pattern = re.compile(rf"/(?:{'|'.join(map(re.escape, names))})$", re.MULTILINE)
    owners: dict[str, str] = {}
    for listed in tree.glob(*posixpath.split(manager.file_lists)):
        if pattern.search(text := tree.read_text(listed)):
            paths = filter(tree.is_gone, filter(pattern.search, text.splitlines()))
            package = posixpath.splitext(posixpath.basename(listed))[0]
            owners |= dict.fromkeys(map(posixpath.basename, paths), package)
    if not owners:
        return None
    others = (
        one for one in names if one not in owners and case.platform.libraries.is_packaged(one)
    )
    bits = case.target.system.processor.bits
    packages = (*owners.values(), *filter(None, (manager.package_for(one, bits) for one in others)))
    command = f"{manager.install} --reinstall {shlex.join(dict.fromkeys(packages))}"
    summary = (
        f"an installed package of the system has lost {listing(list(owners))}; install it again"
    )
    return Fix(summary, commands=(_after_refresh(case, manager, command),))


def _install_commands(
    case: Case | LogCase, manager: PackageManager, names: Sequence[str]
) -> tuple[str, ...]:
    bits = case.target.system.processor.bits if isinstance(case, Case) else 64
    packages = [manager.package_for(posixpath.basename(name), bits) for name in names]
    if not all(packages):
        return ()
    install = f"{manager.install} {shlex.join(dict.fromkeys(filter(None, packages)))}"
    return (_after_refresh(case, manager, install),)


def _after_refresh(case: Case | LogCase, manager: PackageManager, command: str) -> str:
    """Put the fetch of the package lists first if there are none, as in most images."""
    if manager.refresh and isinstance(case, Case) and _own_manager(case.target) is manager:
        pattern, refresh = manager.refresh
        if not case.target.tree.glob(*posixpath.split(pattern)):
            return f"{refresh} && {command}"
    return command


def _managers(case: Case | LogCase) -> Sequence[PackageManager]:
    """Return the target's package manager or, where that is not known, the likeliest ones."""
    if isinstance(case, Case) and (own := _own_manager(case.target)):
        return [own]
    libc = case.platform.libc.name
    if isinstance(case, LogCase) and case.error.dialect is Dialect.MUSL:
        libc = "musl"
    return [one for one in case.platform.libraries.managers if one.usual_with in (libc, "any")]


def _own_manager(target: Target) -> PackageManager | None:
    """Return the manager that os-release names, or else one whose program is there."""
    if target.stands_in_for:
        return None
    tree, managers = target.tree, target.platform.libraries.managers
    release = tree.read_text("/etc/os-release") or tree.read_text("/usr/lib/os-release")
    systems = re.findall(r"\w+", " ".join(re.findall(r"(?m)^ID(?:_LIKE)?=(.*)", release)))
    named = [one for one in managers if not set(one.systems).isdisjoint(systems)]
    programs = ((one, one.install.partition(" ")[0]) for one in named or managers)
    present = (
        one
        for one, name in programs
        if any(tree.is_file(f"{folder}/{name}") for folder in ("/usr/bin", "/sbin"))
    )
    return next(present, next(iter(named), None))
