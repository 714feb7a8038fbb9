"""The C++ runtime is older than the build machine's."""

from collections.abc import Iterator

from symcheck.catalogue.queries import Catalogue
from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case, names_of
from symcheck.evidence.history import numbers
from symcheck.evidence.runtimes import Shortfall, shortfalls
from symcheck.remedies.copies import copy_remedy, why_it_won
from symcheck.remedies.install import Installer
from symcheck.remedies.rebuilding import rebuild_fix
from symcheck.report import Fix
from symcheck.report.types import any_of

CAUSE = Cause(
    "libstdcxx-version",
    "libstdc++ is older than the build machine's",
    """\
Code from a newer GCC calls functions that only its libstdc++ has. The message is
``version `GLIBCXX_3.4.29' not found``, or a bare `undefined symbol` such as
`std::__throw_bad_array_new_length()` where the link used an older library than the compiler's.

A process has one libstdc++, whichever is loaded first. In conda, that is often an old copy in the
environment, or the system's where a pip package asks for it first.

Make a newer copy win, install one, or rebuild with an older compiler.""",
)


def headline(catalogue: Catalogue, needed: str, found: str | None) -> str:
    def spelled(version: str) -> str:
        gcc = catalogue.gcc_release(version)
        return f"`{version}`" + (f" (GCC {gcc})" if gcc else "")

    limit = f"stops at {spelled(found)}" if found else "is older"
    return f"needs {spelled(needed)}, but its libstdc++ {limit}"


def install_fix(catalogue: Catalogue, needed: str, conda: Installer | None) -> Fix:
    gcc = catalogue.gcc_release(needed)
    if conda:
        command = conda.install(f"libstdcxx-ng>={gcc}") if gcc else conda.upgrade("libstdcxx-ng")
        return Fix("install a newer libstdc++ in the environment", commands=(command,))
    return Fix(
        f"install the libstdc++ of GCC {gcc} or newer" if gcc else "install a newer libstdc++"
    )


def explain(case: Case) -> Iterator[Explanation]:
    for shortfall in shortfalls(case, "libstdc++", r"lib(stdc\+\+|gcc_s)[.-]"):
        yield _explanation(case, shortfall)


def _explanation(case: Case, shortfall: Shortfall) -> Explanation:
    owner, library, failures, versions = shortfall
    catalogue, target = case.session.catalogue, case.target
    needed = max(versions, key=lambda version: (version.startswith("GLIBCXX"), _order(version)))
    family = [name for name in library.image.defined_versions if _prefix(name) == _prefix(needed)]
    remedy = copy_remedy(case, library, failures)
    if remedy and len(remedy.cured) < len(failures):
        remedy = None
    conda = Installer.of(target)._replace(tool="conda") if target.is_conda else None
    fixes = [
        install_fix(catalogue, needed, conda),
        rebuild_fix(case, owner, "with an older compiler"),
    ]
    notes = [f"the copy in use is {case.describe(library.path)}"]
    if remedy:
        notes = [
            f"{notes[0]}: {why_it_won(case, library)}",
            f"{case.describe(remedy.winner)} is new enough",
        ]
    message = headline(catalogue, needed, max(family, key=_order, default=None))
    finding = CAUSE.finding(
        case.about(owner, message.replace("libstdc++", library.file_name.partition(".so")[0])),
        "proven" if remedy else "likely",
        symbols=names_of(failures),
        notes=notes,
        fix=any_of(*([remedy.fix] if remedy else []), *fixes),
        subject=library.path,
    )
    return Explanation(finding, failures, remedy.scenario if remedy else None)


def _prefix(version: str) -> str:
    return version.rpartition("_")[0]


def _order(version: str) -> tuple[int, ...]:
    return numbers(version.rpartition("_")[2])
