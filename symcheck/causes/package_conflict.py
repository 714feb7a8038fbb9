"""Two installed distributions own the same library file."""

import re
from collections.abc import Iterable, Iterator, Sequence

from symcheck.causes.case import Case, names_of
from symcheck.causes.cause import Cause, Explanation
from symcheck.causes.evidence.requirements import requirements_on
from symcheck.causes.evidence.suppliers import by_supplier
from symcheck.environment import Distribution, Environment
from symcheck.fixes.install import Installer
from symcheck.report import Finding, Fix, Severity
from symcheck.report.types import any_of
from symcheck.report.wording import listing

CAUSE = Cause(
    "package-conflict",
    "two installed distributions own the same library file",
    """\
Installers let one package overwrite another's files. `nvidia-nccl-cu12` and `nvidia-nccl-cu13` both
install `nvidia/nccl/lib/libnccl.so.2`, and the one that came last wins. Removing the extra package
deletes the shared file too.

Uninstall both, then install the one that you need.""",
)


def removal_fix(keep: str | None, commands: Iterable[str]) -> Fix:
    summary = f"remove both, then install {keep or 'the one that you need'} again"
    return Fix(summary, commands=tuple(commands))


def conflict(
    environment: Environment,
    path: str,
    owners: Sequence[Distribution],
    severity: Severity,
    symbols: Iterable[str] = (),
    user: Distribution | None = None,
) -> Finding:
    """`user` is the distribution that needs the library: the copy that it requires is kept."""
    users = [user] if user else []
    users += [found for found in environment.installed.all if found not in owners]
    required = (
        o for u in users for o in owners if requirements_on(environment, u, re.escape(o.name))
    )
    keep = next(required, None)
    installer = Installer.of(environment, keep or owners[-1])
    removal = installer.uninstall(*(owner.name for owner in owners))
    fixes = [
        removal_fix(one.name, [removal, installer.install(f"{one.name}=={one.version}")])
        for one in ([keep] if keep else reversed(owners))
    ]
    return CAUSE.finding(
        f"{listing(map(str, owners))} both own `{path.rpartition('/')[2]}`",
        "likely",
        severity=severity,
        symbols=symbols,
        notes=[f"whichever was installed last overwrote {path}"],
        fix=any_of(*fixes),
        subject=path,
    )


def explain(case: Case) -> Iterator[Explanation]:
    for library, failures in by_supplier(case).items():
        owners = case.environment.installed.owners(library.path)
        if len(owners) > 1:
            path, user = case.tidy(library.path), case.distribution_of(library.parent)
            finding = conflict(case.environment, path, owners, "error", names_of(failures), user)
            yield Explanation(finding, failures)
