"""A wheel's binaries do not keep what its tags promise."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice

from symcheck.catalogue.history import numbers
from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.wheel_case import WheelCase, architecture_of
from symcheck.context.wheel_imports import PackageImports, Reach
from symcheck.errors import DamagedError
from symcheck.evidence.symbols.c_api import unicode_width_in
from symcheck.evidence.wheels.foreign import without_replacement
from symcheck.evidence.wheels.installable import (
    faults_of_metadata,
    untaken_platform,
    untaken_python,
)
from symcheck.evidence.wheels.modules import (
    absent_from,
    c_api_imports,
    for_other_systems,
    modules_in,
    named_for_other_platform,
    tied_to_one_python,
    unseen_by,
)
from symcheck.evidence.wheels.policy import (
    banned_symbols,
    libraries_to_ship,
    members_needing,
    needed_from_outside,
    oldest_true_tag,
    unpromised_versions,
)
from symcheck.formats.kinds import Format
from symcheck.formats.names import MODULE_ENDINGS, has_vendor_hash, is_library_name
from symcheck.packages.entry_points import entry_points
from symcheck.packages.module_names import requirement_for
from symcheck.packages.standard_library import ADDED_IN, REMOVED_IN, is_removed, is_standard
from symcheck.packages.tags import Build, PlatformTag, Tags
from symcheck.platforms.platform import WheelPolicy
from symcheck.platforms.registry import platform_named
from symcheck.programs.steps import FindModule
from symcheck.remedies.retagging import retag_command
from symcheck.report.types import Fix, Result, Severity, Trait, any_of
from symcheck.targets.wheels import admits_a_python, build_of, oldest_builds
from symcheck.wording import dotted, listing, shell_path

CAUSE = Cause(
    "wheel-tag",
    "a wheel's binaries do not keep what its tags promise",
    """\
An installer takes a wheel's name on trust. `manylinux_2_17_x86_64` promises binaries for that
machine that need nothing newer than glibc 2.17 and its contemporaries, and no system library beyond
a short list. `cp312` promises modules that this Python imports, and no link to libpython. `any`
promises no binaries at all. The Python code has to run on each Python that the tags and
`Requires-Python` admit, and an installer has to take the tags and the `.dist-info`.

Build in the manylinux image that the tag names, or give the wheel the tag that is true. `auditwheel
repair` copies other libraries into it. If users are meant to install a library themselves, say so
with `--exclude`.""",
)

_VERSIONS_SHOWN = 5
_FOREIGN = "it holds binaries for another machine"
_OF_ONE_SYSTEM = (".dll", ".exe", ".sys", ".dylib", ".node")
_SEVERITY: dict[bool, Severity] = {True: "error", False: "warning"}  # by whether it is sure to fail
_FOR_OLD_PYTHON = "rewrite that line, or raise `requires-python` and build no wheel for that Python"
_INDEXED_AS_LINUX = ("armv7l",)  # warehouse: forklift/legacy.py, _allowed_platforms


def audit(case: WheelCase, members: Sequence[Result], loads: bool) -> Iterator[Explanation]:
    findings = (finding for result in members for finding in result.findings)
    known = Trait.NAMES_UNSHIPPED
    known |= Trait.NONE if case.tags.format is Format.ELF else Trait.NAMES_ABSENT
    explained = {name for f in findings if f.traits & known for name in f.libraries}
    if case.tags.is_for_any_machine:
        yield from _binaries_in_pure_wheel(case)
    yield from _other_machines(case)
    yield from _files_for_other_systems(case)
    yield from _audit_metadata(case)
    yield from _audit_pythons(case)
    yield from _audit_libpython(case)
    # Of each family, the oldest: a wheel that keeps that promise keeps the later ones.
    oldest = {
        p.family: p for p in reversed(case.tags.machines) if p.architecture == case.architecture
    }
    for tag in oldest.values():
        if policy := case.platform.policy_for(tag):
            yield from _audit_libc(case, tag) or (
                *_audit_libraries(case, tag, policy, explained),
                *_audit_symbol_versions(case, tag, policy),
            )


def note_skipped(case: WheelCase, *_: object) -> Iterator[Explanation]:
    tag, advice = _python_tag(case), ""
    if case.has_verdict:
        return
    if not case.is_for_known_system:
        tag, checks = case.tags.platforms[0], "binaries for any system but Linux, macOS and Windows"
    elif case.can_be_loaded:
        checks, advice = "what it takes from that Python", "name one with `--python PATH`"
    else:
        tag, checks = str(case.tags), "whether its libraries are found and its symbols resolve"
    yield Explanation(
        f"it is for `{tag}`, so some checks were skipped",
        Basis.SEEN,
        severity="note",
        notes=[f"not checked: {checks}"],
        fix=Fix(advice) if advice else None,
    )


def audit_sources(case: WheelCase, *_: object) -> Iterator[Explanation]:
    """Report syntax and standard modules that one of the Pythons which it admits lacks."""
    reported = set[str]()
    for imports in case.imports_by_python if case.can_be_loaded else ():
        for what, found in _unfit_sources(imports, case.platform.name):
            is_here = imports is case.package_imports and found.severity == "error"
            if what not in reported:
                reported.add(what)
                yield found if is_here else found._replace(import_error=None)


def _unfit_sources(imports: PackageImports, system: str) -> Iterator[tuple[str, Explanation]]:
    python = f"Python {dotted(imports.python)}"
    for event, reach in imports.unsupplied:
        name, is_sure = getattr(event.step, "name", ""), reach is Reach.ALWAYS
        # An unknown condition around such an import is most likely a test of the version.
        if isinstance(event.step, FindModule) and is_standard(name) and reach > Reach.CONDITIONAL:
            where, fix = system, Fix("import it only on the systems that have it")
            if imports.python < ADDED_IN.get(name, ()):
                where, fix = python, Fix(f'set `requires-python = ">={dotted(ADDED_IN[name])}"`')
            elif is_removed(name, imports.python):
                where, fix = f"Python {dotted(REMOVED_IN[name])}", _removed_fix(name)
            message = f"it is for {where} too, but imports `{name}`, which that lacks"
            notes, severity = [imports.chain_to(event.context)], _SEVERITY[is_sure]
            found = Explanation(message, Basis.LIKELY, severity, notes=notes, fix=fix)
            yield name, found._replace(import_error=event.error)
    for path, (line, error), is_sure in islice(imports.refused_sources(), 1):
        message, fix = f"{python} cannot run its `{path}`", Fix(_FOR_OLD_PYTHON)
        notes = [f"line {line}: {error}"]
        found = Explanation(message, Basis.LIKELY, _SEVERITY[is_sure], notes=notes, fix=fix)
        yield path, found._replace(import_error=error)


def _removed_fix(name: str) -> Fix:
    stop, release = Fix("do without it"), dotted(REMOVED_IN[name])
    if not (backport := requirement_for(name)):
        return stop
    line = f"{backport}; python_version >= '{release}'"
    return any_of(Fix(f'add "{line}" to `dependencies` in pyproject.toml'), stop)


def _audit_installing(case: WheelCase) -> Iterator[Explanation]:
    retag = partial(retag_command, case.wheel.path, "--remove")
    if platform := untaken_platform(case.tags):
        reason, tag = platform
        fix = Fix(f"tag it `{tag}`", commands=(retag(f"--platform-tag={tag}"),))
        message = f"no installer takes the tag `{case.tags.platforms[0]}`"
        yield Explanation(message, Basis.SEEN, notes=[reason], fix=fix)
    if pair := untaken_python(case.tags):
        options = f"--python-tag={pair[0]}", f"--abi-tag={pair[1]}"
        fix = Fix(f"tag it `{'-'.join(pair)}`", commands=(retag(*options),))
        yield Explanation(f"no installer takes the tag `{_python_tag(case)}`", Basis.SEEN, fix=fix)
    for fault in faults_of_metadata(case.wheel):
        fix = Fix("make it with a build backend or `python -m wheel pack`, and not by hand")
        yield Explanation(fault, Basis.SEEN, notes=["so pip will not install it"], fix=fix)


def _audit_metadata(case: WheelCase) -> Iterator[Explanation]:
    wheel, tags = case.wheel, case.tags
    yield from _audit_installing(case)
    stated = {one for text in wheel.stated_tags for one in Tags.expand(text)}
    # A build may add `py2` to the name alone, which misleads no installer of today.
    if stated and any(one[0] != "py2" for one in stated ^ Tags.expand(str(tags))):
        yield Explanation(
            f"its name says `{tags}`, but its WHEEL file says {listing(wheel.stated_tags)}",
            Basis.SEEN,
            notes=["some tools go by the one and some by the other, so a wheel cannot be renamed"],
            fix=Fix("set the tags in the build, or change them with `wheel tags`"),
        )
    if not admits_a_python(wheel):
        message = f"it is tagged `{_python_tag(case)}`, but requires Python {wheel.requires_python}"
        fix = Fix("correct `requires-python`, or build no wheel for that Python")
        yield Explanation(message, Basis.SEEN, notes=["so no installer will take it"], fix=fix)
    for line in case.dependencies.malformed[:1]:
        notes, fix = ["so pip will not install it"], Fix("correct it in `dependencies`")
        message = f"its requirement `{line}` is malformed"
        yield Explanation(message, Basis.SEEN, "warning", notes=notes, fix=fix)
    if tags.machines and not case.promise and case.architecture not in _INDEXED_AS_LINUX:
        fix = Fix(
            "give it a manylinux tag", commands=(f"auditwheel repair {shell_path(wheel.path)}",)
        )
        message = f"PyPI does not take the tag `{tags.machines[0].tag}`"
        yield Explanation(message, Basis.SEEN, "note", fix=fix)


def _files_for_other_systems(case: WheelCase) -> Iterator[Explanation]:
    if not case.is_for_known_system or _has_optional_helpers(case):
        return
    modules, tag = for_other_systems(case), case.tags.platforms[0]
    others = " or ".join(s for s in ("Linux", "Windows", "macOS") if s != case.platform.name)
    fix = Fix("build it in a clean checkout, and tag it for the system that it is built on")
    if alone := [member for member, has_twin in modules.items() if not has_twin]:
        message = f"it is tagged `{tag}`, but holds modules for {others}"
        yield _tag_violation(message, fix, members=alone)._replace(
            import_error=_import_error_for(alone[0])
        )
    elif case.tags.machines:
        tried = [name for name in case.paths if name.endswith(MODULE_ENDINGS)]  # their loads tell
        foreign = (name for name in case.wheel.of_other_systems if name not in (*modules, *tried))
        # Such an ending says which system a file is for, and a package chooses by that.
        needed = [n for n in foreign if not (case.headers and n.lower().endswith(_OF_ONE_SYSTEM))]
        if alone := without_replacement(needed, case.headers):
            message = f"it is tagged `{tag}`, but holds binaries for {others}"
            yield _tag_violation(message, fix, members=alone)._replace(doubt=_FOREIGN)


def _has_optional_helpers(case: WheelCase) -> bool:
    """Whether a wheel for any machine has binaries for several systems, and imports without."""
    if not (case.tags.is_for_any_machine and case.headers and case.wheel.of_other_systems):
        return False
    imports = case.package_imports if case.can_be_loaded else None
    return imports is not None and not (
        imports.missing or any(imports.is_loaded(h.identity) for h in case.headers.values())
    )


def _import_error_for(member: str) -> str:
    folder, name = posixpath.split(member)
    return f"No module named {posixpath.join(folder, name.partition('.')[0]).replace('/', '.')!r}"


def _audit_pythons(case: WheelCase) -> Iterator[Explanation]:
    modules, tags = modules_in(case), case.tags
    is_for_several = not tags.builds and (tags.stable_from or "none" in tags.abis)
    is_portable = is_for_several and not tags.is_for_any_machine
    tied = tied_to_one_python(case, modules) if is_portable else []
    for build in oldest_builds(case.wheel):
        yield from _audit_python_build(
            case, [builds for builds in modules if builds[0] not in tied], build
        )
    if tied:
        message = (
            f"it is tagged `{_python_tag(case)}`, but holds modules that only one Python imports"
        )
        stable = Fix(f"build for the stable ABI, and name the modules `{_stable_suffix(case)}`")
        yield _tag_violation(
            message, any_of(Fix("tag the wheel for that Python"), stable), members=tied
        )
    if misnamed := named_for_other_platform(case, modules):
        message = (
            f"it is tagged `{tags.machines[0].tag}`, but its modules are named for another platform"
        )
        fix = Fix(
            "take the suffix from the target's Python; setuptools reads SETUPTOOLS_EXT_SUFFIX"
        )
        yield _tag_violation(message, fix, members=misnamed)._replace(
            import_error=_import_error_for(misnamed[0])
        )
    if "PyFPE_jbuf" in c_api_imports(case):
        message = "it needs a Python configured `--with-fpectl`, which no tag promises"
        yield _tag_violation(
            message, Fix("build it with an ordinary Python"), symbols=["PyFPE_jbuf"]
        )


def _audit_python_build(
    case: WheelCase, modules: list[list[str]], build: Build
) -> Iterator[Explanation]:
    is_stable = bool(case.tags.stable_from)
    start = f"it is tagged `{_python_tag(case) if is_stable else build}`, but"
    if unseen := unseen_by(case, modules, build):
        message = f"{start} holds modules for another Python"
        fix = Fix(f"delete the old build, then build the wheel with {build} alone")
        if is_stable:
            suffix = _stable_suffix(case)
            message = f"{start} holds modules that Python {build.release} does not import"
            fix = Fix(f"build them for that Python's stable ABI, and name them `{suffix}`")
        yield _tag_violation(message, fix, members=unseen)._replace(
            import_error=_import_error_for(unseen[0])
        )
    promised = (4 if "u" in build.flags else 2) if build.flags else None
    names = c_api_imports(case) if build.version < (3, 3) else []
    if other := [name for name in names if unicode_width_in(name) not in (None, promised)]:
        width = unicode_width_in(other[0])
        fix = Fix(f"give it the ABI tag `{build._replace(flags='mu' if width == 4 else 'm')}`")
        yield _tag_violation(f"{start} was built for a UCS{width} Python", fix, symbols=other)
    is_here = not case.target.stands_in_for and build == build_of(case.target.interpreter)
    if not (is_stable or is_here) and (absent := absent_from(case, build)):
        message = f"{start} uses functions that Python {build.release} does not have"
        yield _tag_violation(message, Fix(f"build it with Python {build.release}"), symbols=absent)


def _stable_suffix(case: WheelCase) -> str:
    if case.tags.format is Format.PE:
        return ".pyd"
    return ".abi3t.so" if "abi3t" in case.tags.abis else ".abi3.so"


def _tag_violation(
    message: str, fix: Fix, *, members: Sequence[str] = (), symbols: Sequence[str] = ()
) -> Explanation:
    notes = [f"they are {listing(members)}"] if members else []
    return Explanation(
        message, Basis.SEEN, symbols=symbols, symbols_are="to blame", notes=notes, fix=fix
    )


def _python_tag(case: WheelCase) -> str:
    return f"{'.'.join(case.tags.pythons)}-{'.'.join(case.tags.abis)}"


def _retag_fix(case: WheelCase, tag: str) -> Fix:
    command = retag_command(case.wheel.path, f"--platform-tag={tag}")
    return Fix(f"tag it `{tag}`", commands=(command,))


def _binaries_in_pure_wheel(case: WheelCase) -> Iterator[Explanation]:
    if not case.headers:
        return
    # A program might be test data, but a library is there to be loaded.
    in_use = [n for n in case.headers if is_library_name(n) or ".data/scripts/" in n]
    summary = "build it as a platform wheel; with setuptools, list the files in `ext_modules`"
    machine = architecture_of(case.headers[next(iter(in_use or case.headers))])
    yield Explanation(
        "it is tagged for any platform, but holds binaries",
        Basis.SEEN,
        severity="note" if _has_optional_helpers(case) else _SEVERITY[bool(in_use)],
        notes=[f"they are {listing(in_use or case.headers)}"],
        fix=Fix(summary, alternatives=(_retag_fix(case, f"linux_{machine}"),)),
    )


def _other_machines(case: WheelCase) -> Iterator[Explanation]:
    """Report binaries for other processors. A helper for each one is only a note."""
    processors = dict.fromkeys(tag.processor for tag in case.tags.machines)
    is_fat = case.tags.format is Format.MACH_O and len(processors) > 1
    slices = " ".join(f"-arch {one.architecture}" for one in processors)
    for processor in processors:
        machine = processor.architecture
        how = f"with `{slices}`" if is_fat else f"with a compiler for {machine}"
        headers = {name: header.slice_for(processor) for name, header in case.headers.items()}
        others = {
            n: architecture_of(h) for n, h in headers.items() if architecture_of(h) != machine
        }
        modules = [name for name in others if _is_module_without_twin(case, name, machine)]
        needed = modules or without_replacement(others, headers.keys() - others)
        if shown := needed or list(others):
            yield Explanation(
                f"it is tagged for {machine}, but holds binaries for "
                + " and ".join(sorted({others[name] for name in shown})),
                Basis.SEEN,
                severity="error" if needed else "note",
                notes=[f"they are {listing(shown)}"],
                fix=Fix(f"build them {how}") if needed else None,
                doubt=_FOREIGN if needed else "",
            )


def _is_module_without_twin(case: WheelCase, name: str, machine: str) -> bool:
    def stem(member: str) -> str:
        return posixpath.basename(member).partition(".")[0]

    if any(
        architecture_of(h) == machine and stem(n) == stem(name) for n, h in case.headers.items()
    ):
        return False
    try:
        return bool(entry_points(case.target.reader.parse(case.headers[name])))
    except DamagedError:
        return False


def _audit_libpython(case: WheelCase) -> Iterator[Explanation]:
    pythons = filter(case.platform.libraries.is_python, needed_from_outside(case))
    names = [name for name in pythons if not (case.is_expected(name) or case.is_standard(name))]
    if users := members_needing(case.libraries, names):
        yield Explanation(
            f"it is linked against {listing(names)}, which many Pythons do not have",
            Basis.SEEN,
            notes=[f"needed by {listing(users)}"],
            fix=Fix(
                "do not link libpython; with CMake, link `Python::Module`, not `Python::Python`",
                remove_flags=tuple(
                    f"-l{name[3:].partition('.so')[0]}" for name in names if ".so" in name
                ),
            ),
        )


def _audit_libc(case: WheelCase, tag: PlatformTag) -> list[Explanation]:
    other = platform_named(tag.family).other_libc
    names = [name for name in needed_from_outside(case) if re.match(other.names, name)]
    if not (users := members_needing(case.images, names)):
        return []
    message = f"it is tagged `{tag.tag}`, but was built for {other.name}"
    fix = Fix(f"build it in a {tag.family} image")
    return [Explanation(message, Basis.SEEN, notes=[f"that goes for {listing(users)}"], fix=fix)]


def _audit_libraries(
    case: WheelCase, tag: PlatformTag, policy: WheelPolicy, explained: Collection[str]
) -> Iterator[Explanation]:
    names = [name for name in libraries_to_ship(case, policy) if name not in explained]
    if not names:
        return
    wheel = shell_path(case.wheel.path)
    repair = Fix("copy them into the wheel", commands=(case.platform.tools.vendor.format(wheel),))
    options = shlex.join(f"--exclude={name}" for name in names)
    declare = Fix("if users are to install them, say so", commands=(f"symcheck {options} {wheel}",))
    true = oldest_true_tag(case, tag)
    fix = any_of(repair, declare, *([_retag_fix(case, true)] if true else []))
    if all(map(has_vendor_hash, names)):  # it was copied in under that name, and then lost
        fix = Fix("build and repair it again, and remove nothing from it afterwards")
    yield Explanation(
        f"it needs {listing(names)}, which `{tag.tag}` does not promise",
        Basis.SEEN,
        notes=[
            f"it needs all of: {', '.join(names)}" if len(names) > 4 else "",
            f"needed by {listing(members_needing(case.images, names))}",
        ],
        fix=fix,
    )


def _audit_symbol_versions(
    case: WheelCase, tag: PlatformTag, policy: WheelPolicy
) -> Iterator[Explanation]:
    too_new, banned = unpromised_versions(case, policy), banned_symbols(case, policy)
    if not too_new and not banned:
        return

    symbols: dict[str, list[str]] = {version: [] for version in too_new}
    for member in dict.fromkeys(member for members in too_new.values() for member in members):
        for reference in case.images[member].required_imports():
            symbols.get(reference.version or "", []).append(reference.name)
    ordered = sorted(too_new, key=lambda v: (numbers(v.partition("_")[2]), v), reverse=True)
    newest = {version.partition("_")[0]: version for version in reversed(ordered)}
    true = oldest_true_tag(case, tag)
    rebuild = Fix(f"build it in the `{tag.tag}` image")
    yield Explanation(
        f"it needs {listing(sorted(newest.values()) or banned)}, "
        f"which `{tag.tag}` does not promise",
        Basis.SEEN,
        symbols=[*(name for version in ordered for name in symbols[version]), *banned],
        symbols_are="beyond that tag",
        notes=[
            *(f"{v} is needed by {listing(too_new[v], 2)}" for v in ordered[:_VERSIONS_SHOWN]),
            f"the oldest tag that would be true is `{true}`" if true else None,
        ],
        fix=any_of(_retag_fix(case, true), rebuild) if true else rebuild,
    )
