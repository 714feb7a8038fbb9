"""Two installed distributions own the same library file."""

import re
from collections.abc import Iterator, Sequence

from symcheck.causes.cause import Basis, Cause, Explanation, Stage
from symcheck.evidence.case import Case
from symcheck.evidence.leads.lead import Lead, Suspicion
from symcheck.evidence.log_case import LogCase
from symcheck.evidence.providers import by_provider
from symcheck.evidence.requirements import requirements_on
from symcheck.frameworks import nvidia
from symcheck.loading.failures import names_of
from symcheck.packages.distributions import Distribution
from symcheck.remedies import confirming
from symcheck.remedies.install import Installer, reinstall_fix
from symcheck.remedies.remedy import changes_of, remedy
from symcheck.report import Fix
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


def _removal_fix(target: Target, owners: Sequence[Distribution], keep: Distribution) -> Fix:
    again = reinstall_fix(target, keep, f"remove both, then install {keep.name} again")
    if not changes_of(again):  # what cannot be fetched again must not be removed by a paste
        return again
    removal = Installer.of(target, keep).uninstall(*(owner.name for owner in owners))
    return remedy(target.platform, again.summary, *changes_of(again), commands=[removal])


def _conflict(target: Target, path: str, user: Distribution | None = None) -> Explanation:
    """`user` is the distribution that needs the library: the copy that it requires is kept."""
    owners = target.installed.owners(path)
    users = [user] if user else []
    users += [found for found in target.installed.all if found not in owners]
    required = (o for u in users for o in owners if requirements_on(target, u, re.escape(o.name)))
    keep = next(required, None)
    fixes = [_removal_fix(target, owners, one) for one in ([keep] if keep else reversed(owners))]
    return Explanation(
        f"{listing(map(str, owners))} both own `{path.rpartition('/')[2]}`",
        Basis.LIKELY,
        notes=[f"whichever was installed last overwrote {path}"],
        fix=any_of(*fixes),
        subject=path,
    )


@CAUSE.on(Stage.LOADED_LIBRARY)
def explain(case: Case) -> Iterator[Explanation]:
    for library, failures in by_provider(case).items():
        if len(case.target.installed.owners(library.path)) > 1:
            found = _conflict(
                case.target, case.tidy(library.path), case.distribution_of(library.parent)
            )
            yield found._replace(symbols=names_of(failures), covers=failures)


@CAUSE.on(Stage.SHARED_FILE)
def inspect(target: Target, path: str) -> Iterator[Explanation]:
    yield _conflict(target, path)._replace(severity="warning")


@CAUSE.on(Suspicion.OVERWRITTEN)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    owners, library = case.rival_wheels(lead.library), lead.library
    word = case.word(nvidia.WHEELS.get(nvidia.family(library) or "", library[3:]), "NAME")
    sign = "lists it twice, as with `-cu12` and `-cu13`"
    yield Explanation(
        f"{listing(owners) or 'two installed packages'} both own `{library}`",
        Basis.POSSIBLE,
        notes=[confirming.by_command(f"python -m pip list | grep -i {word}", sign)],
        fix=Fix(
            "remove both, then install the one that you need again",
            commands=(Installer.in_log(case).uninstall(*owners),) if owners else (),
        ),
    )
