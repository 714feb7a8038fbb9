"""A needed library is on the machine, but the loader will not come to it."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.context.packaged import lost_file
from symcheck.context.trails import dangling_links, search_trail
from symcheck.formats.kinds import Format
from symcheck.frameworks import nvidia
from symcheck.leads.lead import Lead, Suspicion
from symcheck.loading.failures import NotFound
from symcheck.loading.objects import Loaded
from symcheck.logs.kinds import Dialect
from symcheck.platforms.platform import Platform
from symcheck.remedies import confirming
from symcheck.remedies.install import reinstall_fix
from symcheck.remedies.remedy import changes_of, remedy
from symcheck.remedies.restoring import link_fix
from symcheck.remedies.search_paths import search_entry, search_path_fix, variable_fix
from symcheck.report.types import Fix, Trait, any_of
from symcheck.simulation.changes import EditSearchPath, LinkLibrary, OrderImports
from symcheck.simulation.scenario import Scenario
from symcheck.wording import listing, shell_path

if TYPE_CHECKING:
    from symcheck.context.gpu_case import GpuCase
    from symcheck.context.wheel_case import WheelCase

CAUSE = Cause(
    "library-unreachable",
    "the library is there, but off the search path, or only an earlier import brings it in",
    """\
Linking with `-L` does not tell the loader anything. The file needs a search path of its own, best
one relative to itself: `-Wl,-rpath,'$ORIGIN/../lib'`. A RUNPATH serves only the file that carries
it, so each library needs one for its own dependencies.

An extension for a framework usually has no search path, and relies on the framework's libraries
being loaded already. `libc10.so: cannot open shared object file` means that `import torch` has to
come first.

LD_LIBRARY_PATH works too, but must be set before Python starts, and affects every library in the
process.""",
    Trait.ABOUT_LINKAGE | Trait.MAY_COME_WITH_INSTALL,
)

_MAX_PACKAGES = 3


def _headline(libraries: str, *, by_import: bool) -> str:
    how = "only an earlier import brings in" if by_import else "the loader does not find"
    return f"needs {libraries}, which {how}"


def explain(case: Case) -> Iterator[Explanation]:
    missing = [f for f in case.failures(NotFound) if f.consumer and not _is_fixed_name(case, f)]
    copies = {f: found for f in missing if (found := case.copies_of(f.name))}
    if not copies:
        return
    consumer = next(iter(copies)).consumer
    assert consumer
    copies = {failure: found for failure, found in copies.items() if failure.consumer is consumer}
    group = list(copies)
    tried = [(fix, case.retry(*changes_of(fix))) for fix in _fixes(case, consumer, copies)]
    working = [(fix, attempt) for fix, attempt in tried if case.cured_in(attempt, group) == group]
    if not working:
        return
    # Of several copies, the one that leaves the least unresolved.
    working.sort(key=lambda pair: len(pair[1].failures))
    clean = [pair for pair in working if pair[1].failures.keys() <= case.attempt.failures.keys()]
    fix, attempt = (clean or working)[0]
    names = attempt.loads[-1].after.names
    paths = [names[failure.name].path for failure in group if failure.name in names]
    by_import = attempt.scenario.imports != case.scenario.imports
    others = [
        other
        for other, outcome in clean[1:]
        if len(outcome.failures) == len(attempt.failures)
        if not other.link_flags and other.summary != fix.summary
    ]
    repair = None if by_import or not paths else _restore_fix(case, consumer, group, paths[0])
    yield Explanation(
        case.about(consumer, _headline(listing(f.name for f in group), by_import=by_import)),
        Basis.TESTABLE,
        notes=[
            *(f"it is at {case.describe(path)}" for path in paths[:3]),
            *dangling_links(case, group[0]),
            search_trail(case, group[0]),
        ],
        fix=any_of(*filter(None, [repair, fix, *others[:1]])),
        covers=group,
    )


def _restore_fix(case: Case, consumer: Loaded, group: list[NotFound], copy: str) -> Fix | None:
    """Return the fix for a library that has gone from the folder where the loader looks."""
    lost = lost_file(case, group[0].name)
    if lost and lost[0] is case.distribution_of(consumer):
        return reinstall_fix(case.target, lost[0])
    return link_fix(case, group[0], copy) if len(group) == 1 else None


def _is_fixed_name(case: Case, failure: NotFound) -> bool:
    """Whether dyld uses a name as it is. It searches only for names under `@rpath/`."""
    return case.platform.format is Format.MACH_O and not failure.name.startswith("@rpath/")


def explain_install_name(case: Case) -> Iterator[Explanation]:
    for failure in case.failures(NotFound):
        consumer, name = failure.consumer, posixpath.basename(failure.name)
        if consumer and _is_fixed_name(case, failure) and (copies := case.copies_of(name)):
            new = f"{search_entry(case, consumer, posixpath.dirname(copies[0]))}/{name}"
            file = shell_path(case.tidy(consumer.path))
            command = case.platform.spelling.add_library(new, failure.name, file)
            change = LinkLibrary(consumer.path, new, (), instead_of=failure.name)
            fix = remedy(case.platform, "change that name in the file", change, commands=(command,))
            rename = Fix(f"link the library with `-install_name {new}`, and then this file again")
            yield Explanation(
                case.about(consumer, f"needs `{failure.name}`, a name that leads nowhere here"),
                Basis.TESTABLE,
                notes=[f"it is at {case.describe(copies[0])}"],
                fix=any_of(replace(fix, remove_flags=(), build_systems={}), rename),
                covers=[failure],
            )


def explain_search_flags(case: Case) -> Iterator[Explanation]:
    """Explain a DLL that is there, but that its user's own flags keep Windows from finding."""
    for failure in case.failures(NotFound):
        user = failure.consumer
        if user and (flags := user.image.search_flags) and (copies := case.copies_of(failure.name)):
            option = f"/DEPENDENTLOADFLAG:{flags:#x}"
            yield Explanation(
                case.about(user, f"needs `{failure.name}`, which its `{option}` hides from it"),
                Basis.LIKELY,
                notes=[f"it is at {case.describe(copies[0])}"],
                fix=Fix("link it without that option", remove_flags=(option,)),
                covers=[failure],
            )


def explain_path(case: Case) -> Iterator[Explanation]:
    """Explain a library without a SONAME that was linked by a path which no longer exists."""
    for failure in case.failures(NotFound):
        consumer, name = failure.consumer, posixpath.basename(failure.name)
        for copy in case.copies_of(name)[:1] if consumer and name != failure.name else ():
            assert consumer
            folder = posixpath.dirname(copy)
            spelling = case.platform.spelling
            flags = (spelling.folder_flag(folder), spelling.library_flag(case.target.tree, copy))
            link = LinkLibrary(consumer.path, name, flags, instead_of=failure.name)
            search = EditSearchPath(consumer.path, (search_entry(case, consumer, folder),))
            yield Explanation(
                case.about(
                    consumer, f"needs `{failure.name}` by that very path, so no search finds it"
                ),
                Basis.TESTABLE,
                notes=[
                    f"it is at {case.describe(copy)}",
                    "a relative path starts at the working directory"
                    if failure.name[0] != "/"
                    else "",
                ],
                fix=remedy(case.platform, "link it by name and not by path", link, search),
                covers=[failure],
            )


def explain_opened(case: Case) -> Iterator[Explanation]:
    """Explain a library that the program opens by a name or path that does not lead to it."""
    for failure in case.failures(NotFound) if case.attempt.step and not case.root else ():
        near = next((site.path for site in reversed(case.attempt.context.chain)), case.path)
        for copy in (
            case.session.libraries.named(failure.name, near)[:1] if not failure.foreign else ()
        ):
            by_path = Fix(f"open it by its whole path, {shell_path(case.tidy(copy))}")
            by_variable = variable_fix(case.platform, [posixpath.dirname(copy)])
            is_searched = "/" not in failure.name and case.cured_in(
                case.retry(*changes_of(by_variable)), [failure]
            )
            is_relative = "/" in failure.name and failure.name[0] != "/"
            yield Explanation(
                f"`{failure.name}` is not where the program looks for it",
                Basis.TESTABLE if is_searched else Basis.LIKELY,
                notes=[
                    f"it is at {case.describe(copy)}",
                    "a relative path starts at the working directory" if is_relative else "",
                    search_trail(case, failure),
                ],
                fix=any_of(by_variable, by_path) if is_searched else by_path,
                file=copy,
                covers=[failure],
            )


def explain_global_symbols(case: Case) -> Iterator[Explanation]:
    """Explain symbols that resolve only after some package is imported."""
    finder = case.session.libraries
    for consumer, failures in case.unresolved(only_complete=True).items():
        references = [failure.symbol for failure in failures]
        holders = [p for p in finder.holders(references, case.path) if _package_of(case, p)]
        for module in _packages_holding(case, holders):
            fix = _import_first_fix(case.platform, module, case.scenario)
            cured = case.cured_in(case.retry(*changes_of(fix)), failures)
            if cured and case.cures(changes_of(fix), cured):
                message = f"needs symbols that `import {module}` makes global"
                message = case.about(consumer, message)
                yield Explanation(message, Basis.TESTABLE, fix=fix, covers=cured)


def inspect_opened(case: Case, name: str) -> Iterator[Explanation]:
    if case.root and (copies := case.copies_of(name)):
        folders = [posixpath.dirname(copies[0])]
        yield Explanation(
            f"opens `{name}` at run time, and the loader will not find it",
            Basis.LIKELY,
            severity="warning",
            notes=[f"it is at {case.describe(copies[0])}"],
            fix=search_path_fix(case, case.root, folders, [variable_fix(case.platform, folders)]),
            file=case.path,
        )


def _fixes(case: Case, consumer: Loaded, copies: dict[NotFound, list[str]]) -> Iterator[Fix]:
    for module in _packages_holding(case, [path for found in copies.values() for path in found]):
        yield _import_first_fix(case.platform, module, case.scenario)
    for choice in range(min(3, max(map(len, copies.values())))):
        paths = (found[min(choice, len(found) - 1)] for found in copies.values())
        folders = list(dict.fromkeys(map(posixpath.dirname, paths)))
        yield search_path_fix(case, consumer, folders)
        if case.platform.spelling.HAS_SEARCH_PATHS:
            yield variable_fix(case.platform, folders)


def _import_first_fix(platform: Platform, module: str, scenario: Scenario) -> Fix:
    change = OrderImports((*scenario.imports, module), scenario.later_imports)
    return remedy(
        platform, f"put `import {module}` first, and keep import sorters from moving it", change
    )


def _packages_holding(case: Case, paths: Sequence[str]) -> list[str]:
    """Return a few packages that hold one of the files and are not imported yet."""
    known = (_package_of(case, case.target.tree.absolute(case.path)), *case.scenario.imports)
    packages = dict.fromkeys(_package_of(case, path) for path in paths)
    return [name for name in packages if name and name not in known][:_MAX_PACKAGES]


def _package_of(case: Case, path: str) -> str | None:
    for framework in case.session.simulator.frameworks.values():
        if path.startswith(f"{framework.folder}/"):
            return framework.module
    for folder in sorted(case.target.import_path.folders, key=len, reverse=True):
        if path.startswith(f"{folder}/"):
            top, inside, _ = path[len(folder) + 1 :].partition("/")
            return top.removesuffix(".libs") if inside else None
    return None


def inspect_gpu(case: "GpuCase") -> Iterator[Explanation]:
    from symcheck.remedies.gpu import reaching_fix

    absent = {severity for severity, _ in case.missing_by_severity(is_absent=True)}
    for severity, names in case.missing_by_severity(is_absent=False):
        paths = [case.copies_of(name)[0] for name in names]
        is_supplied = severity in absent and case.framework.library_requirements()
        yield Explanation(
            _headline(listing(names, len(names)), by_import=False),
            Basis.LIKELY,
            severity,
            notes=[f"it is at {case.describe(path)}" for path in paths[:2]],
            # The install that brings the absent ones brings these too.
            fix=None if is_supplied and "/nvidia/" not in paths[0] else reaching_fix(case, paths),
            libraries=names,
        )


@CAUSE.on(Suspicion.UNREACHABLE)
def read_unreachable(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    note = None
    if case.error.dialect is Dialect.WINDOWS or lead.library.endswith(".dll"):
        fix = Fix("pass its folder to `os.add_dll_directory` before the import")
    elif not case.is_linux and not case.path and case.error.library == lead.library:
        note = "dyld does not look for a bare name in Homebrew's folder"
        command = 'export DYLD_FALLBACK_LIBRARY_PATH="$(brew --prefix)/lib:/usr/local/lib:/usr/lib"'
        fix = Fix("add that folder to the search before Python starts", commands=(command,))
    elif not case.is_linux:
        fix = Fix("add its folder to the file with `install_name_tool -add_rpath`")
    else:
        fix = variable_fix(case.platform, ["FOLDER"])
        if nvidia.wheel_for(lead.library, case.cuda):
            note = "NVIDIA's wheels put it under site-packages/nvidia, which is not searched"
    test = confirming.by_search(case, lead.library, "finds it")
    notes = [note, confirming.logged_search_path(case), test]
    yield Explanation(_headline(lead.title, by_import=False), Basis.POSSIBLE, notes=notes, fix=fix)


@CAUSE.on(Suspicion.IMPORTED_TOO_EARLY, Suspicion.NEVER_OPENED)
def read_import_order(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    assert lead.framework
    if lead.topic is Suspicion.NEVER_OPENED:
        module, call = "PACKAGE", lead.framework.in_logs.load_call
        fix = Fix(f"import the package that has the op, or call `{call}`, before this")
    else:
        module = lead.framework.module
        fix = _import_first_fix(case.platform, module, Scenario())
    title = lead.title if lead.library else f"{module}'s libraries"
    test = confirming.by_python(f"import {module}, MODULE", "succeeds, with the failing MODULE")
    yield Explanation(_headline(title, by_import=True), Basis.POSSIBLE, notes=[test], fix=fix)


@CAUSE.on(Suspicion.OFF_LINK_PATH)
def read_link_failure(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    yield Explanation(
        f"needs {lead.title}, which the linker does not find",
        Basis.POSSIBLE,
        notes=[confirming.by_search(case, lead.library, "finds it")],
        fix=Fix("name its folder with `-L`, and with `-Wl,-rpath` for the loader"),
    )


def audit_programs(case: "WheelCase", *_: object) -> Iterator[Explanation]:
    from symcheck.evidence.wheels.programs import out_of_reach

    for member, names in out_of_reach(case):
        yield Explanation(
            f"its program `{posixpath.basename(member)}` does not find its {listing(names)}",
            Basis.LIKELY,
            notes=["a script is installed in `bin`, apart from the rest of the wheel"],
            fix=Fix(
                "link it statically, or put it in the package and start it from an entry point"
            ),
        )
