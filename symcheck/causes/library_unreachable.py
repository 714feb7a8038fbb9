"""A needed library is on the machine, but the loader will not come to it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from symcheck.causes.cause import Cause, Explanation
from symcheck.causes.library_not_found import search_trail
from symcheck.evidence.case import Case, names_of
from symcheck.frameworks import nvidia
from symcheck.frameworks.base import library_flag
from symcheck.loading.failures import NotFound
from symcheck.loading.objects import Loaded
from symcheck.platforms.linux.binding import satisfied_by
from symcheck.remedies.build_systems import flag_fix, rpath_flag
from symcheck.remedies.copies import with_library_path
from symcheck.remedies.rebuilding import runpath_fix, search_entry
from symcheck.report import Finding, Fix
from symcheck.report.types import any_of
from symcheck.simulation.edits import with_needed, with_search_folder
from symcheck.simulation.simulator import Scenario
from symcheck.wording import listing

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
)

_MAX_PACKAGES = 3


def headline(libraries: str, *, by_import: bool) -> str:
    how = "only an earlier import brings in" if by_import else "the loader does not find"
    return f"needs {libraries}, which {how}"


def import_first_fix(module: str) -> Fix:
    return Fix(f"put `import {module}` first, and keep import sorters from moving it")


def reachable_copies(case: Case, name: str) -> list[str]:
    case.session.deadline.check()
    copies = case.session.libraries.named(name, case.path) if "/" not in name else []
    return [path for path in copies if not nvidia.is_stub(path)]


def explain(case: Case) -> Iterator[Explanation]:
    missing = [failure for failure in case.failures(NotFound) if failure.consumer]
    copies = {f: found for f in missing if (found := reachable_copies(case, f.name))}
    if not copies:
        return
    owner = next(iter(copies)).consumer
    assert owner
    copies = {failure: found for failure, found in copies.items() if failure.consumer is owner}
    group = list(copies)
    attempts = [(*option, case.retry(option[0])) for option in _options(case, owner, copies)]
    finding_them = [option for option in attempts if case.cured_in(option[2], group) == group]
    if not finding_them:
        return
    # Of several copies, the one that leaves the least unresolved.
    finding_them.sort(key=lambda option: len(option[2].failures))
    clean = [o for o in finding_them if o[2].failures.keys() <= case.attempt.failures.keys()]
    scenario, fix, attempt = (clean or finding_them)[0]
    names = attempt.loads[-1].after.names
    paths = [names[failure.name].path for failure in group if failure.name in names]
    by_import = scenario.imports != case.scenario.imports
    others = [
        o[1]
        for o in clean[1:]
        if len(o[2].failures) == len(attempt.failures)
        if not o[1].link_flags and o[1].summary != fix.summary
    ]
    finding = CAUSE.finding(
        case.about(owner, headline(listing(f.name for f in group), by_import=by_import)),
        "proven" if clean else "likely",
        notes=[
            *(f"it is at {case.describe(path)}" for path in paths[:3]),
            search_trail(case, group[0]),
        ],
        fix=any_of(fix, *others[:1]),
        subject=owner.path,
    )
    yield Explanation(finding, group, scenario)


def explain_path(case: Case) -> Iterator[Explanation]:
    """A library without a SONAME was linked by its path, and that path leads nowhere now."""
    for failure in case.failures(NotFound):
        owner, name = failure.consumer, os.path.basename(failure.name)
        for copy in reachable_copies(case, name)[:1] if owner and name != failure.name else ():
            assert owner
            folder = os.path.dirname(copy)
            scenario = case.scenario.editing(
                with_search_folder(with_needed(owner.image, [name], failure.name), folder)
            )
            entry = search_entry(case, owner, folder)
            flags = [f"-L{folder}", library_flag(case.target, copy), rpath_flag(entry)]
            finding = CAUSE.finding(
                case.about(
                    owner, f"needs `{failure.name}` by that very path, so no search finds it"
                ),
                case.proof(scenario, [failure]),
                notes=[
                    f"it is at {case.describe(copy)}",
                    "a relative path starts at the working directory" * (failure.name[0] != "/"),
                ],
                fix=flag_fix(
                    "link it by name and not by path", link_flags=flags, remove_flags=[failure.name]
                ),
                subject=owner.path,
            )
            yield Explanation(finding, [failure], scenario)


def explain_global_symbols(case: Case) -> Iterator[Explanation]:
    """Symbols that some package's import puts in the global scope."""
    finder = case.session.libraries
    for owner, failures in case.unresolved(only_complete=True).items():
        references = [failure.reference for failure in failures]
        installed = (path for path in finder.all(case.path) if _package_of(case, path))
        holders = [
            p for p, image in finder.usable(installed).items() if satisfied_by(image, references)
        ]
        for scenario, fix in _imports(case, holders):
            cured = case.cured_in(case.retry(scenario), failures)
            if cured and case.cures(scenario, cured):
                message = f"needs symbols that `import {scenario.imports[-1]}` makes global"
                finding = CAUSE.finding(
                    case.about(owner, message),
                    "proven",
                    symbols=names_of(cured),
                    fix=fix,
                    subject=owner.path,
                )
                yield Explanation(finding, cured, scenario)


def opened_later(case: Case, owner: Loaded, name: str, copy: str) -> Finding:
    folder = os.path.dirname(copy)
    return CAUSE.finding(
        f"opens `{name}` at run time, and the loader will not find it",
        "likely",
        severity="warning",
        notes=[f"it is at {case.describe(copy)}"],
        fix=runpath_fix(case, owner, [folder], [with_library_path(case, [folder])[1]]),
        subject=owner.path,
    )


def _options(
    case: Case, owner: Loaded, copies: dict[NotFound, list[str]]
) -> Iterator[tuple[Scenario, Fix]]:
    yield from _imports(case, [path for found in copies.values() for path in found])
    for choice in range(min(3, max(map(len, copies.values())))):
        paths = (found[min(choice, len(found) - 1)] for found in copies.values())
        folders = list(dict.fromkeys(map(os.path.dirname, paths)))
        edited = with_search_folder(owner.image, ":".join(folders))
        yield case.scenario.editing(edited), runpath_fix(case, owner, folders)
        yield with_library_path(case, folders)


def _imports(case: Case, paths: Sequence[str]) -> Iterator[tuple[Scenario, Fix]]:
    """An import of each package that holds one of those files."""
    own = _package_of(case, os.path.abspath(case.path))
    packages = dict.fromkeys(_package_of(case, path) for path in paths)
    fresh = [
        name for name in packages if name and name != own and name not in case.scenario.imports
    ]
    for module in fresh[:_MAX_PACKAGES]:
        imports = (*case.scenario.imports, module)
        yield replace(case.scenario, imports=imports), import_first_fix(module)


def _package_of(case: Case, path: str) -> str | None:
    for framework in case.session.simulator.frameworks.values():
        if path.startswith(f"{framework.folder}/"):
            return framework.module
    for folder in sorted(case.target.import_path.folders, key=len, reverse=True):
        if path.startswith(f"{folder}/"):
            top, inside, _ = path[len(folder) + 1 :].partition("/")
            return top.removesuffix(".libs") if inside else None
    return None
