"""Two installed distributions own the same library file."""

import re
from collections.abc import Iterable, Iterator, Sequence

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case, names_of
from symcheck.evidence.requirements import requirements_on
from symcheck.evidence.suppliers import by_supplier
from symcheck.packages.distributions import Distribution
from symcheck.remedies.install import Installer
from symcheck.report import Finding, Fix, Severity
from symcheck.report.types import any_of
from symcheck.targets.target import Target
from symcheck.wording import listing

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
    target: Target,
    path: str,
    owners: Sequence[Distribution],
    severity: Severity,
    symbols: Iterable[str] = (),
    user: Distribution | None = None,
) -> Finding:
    """`user` is the distribution that needs the library: the copy that it requires is kept."""
    users = [user] if user else []
    users += [found for found in target.installed.all if found not in owners]
    required = (o for u in users for o in owners if requirements_on(target, u, re.escape(o.name)))
    keep = next(required, None)
    installer = Installer.of(target, keep or owners[-1])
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
        owners = case.target.installed.owners(library.path)
        if len(owners) > 1:
            path, user = case.tidy(library.path), case.distribution_of(library.parent)
            finding = conflict(case.target, path, owners, "error", names_of(failures), user)
            yield Explanation(finding, failures)
