"""The file needs a newer macOS or Windows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from symcheck.catalogue.history import numbers
from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.leads.lead import Lead, Suspicion
from symcheck.loading.failures import Refusal, Refused, names_of
from symcheck.logs.kinds import ErrorKind
from symcheck.remedies import confirming
from symcheck.remedies.retagging import retag_command
from symcheck.report.types import Fix, any_of
from symcheck.wording import dotted, listing

if TYPE_CHECKING:
    from symcheck.context.wheel_case import WheelCase

CAUSE = Cause(
    "os-version",
    "needs a newer macOS or Windows",
    """\
A compiler may use whatever the deployment target has, and that target is by default the machine
that builds. Homebrew's libraries are always built for the release that they are installed on. dyld
does not enforce the minimum that a file states: the load fails only at a symbol or a load command
that the older system lacks.

Set `MACOSX_DEPLOYMENT_TARGET` for the project and for every library that it bundles, or give the
wheel the tag that is true. From macOS 11, only the major version counts in a tag.""",
)


def _rebuild_fix(version: tuple[int, ...]) -> Fix:
    command = f"export MACOSX_DEPLOYMENT_TARGET={dotted(version)}"
    return Fix("build it, and all that it bundles, for that release", commands=(command,))


def explain_format(case: Case) -> Iterator[Explanation]:
    system = case.target.system
    for failure in case.failures(Refused):
        if failure.reason is Refusal.TOO_NEW:
            yield Explanation(
                f"`{failure.path.rpartition('/')[2]}` is in a format that {system} does not know",
                Basis.SEEN,
                notes=[failure.detail],
                fix=_rebuild_fix(system.version),
                covers=[failure],
            )


def explain_symbols(case: Case) -> Iterator[Explanation]:
    system, release_with = case.target.system, case.platform.release_with
    for consumer, failures in case.unresolved(lambda n: release_with(n) > system.version).items():
        own = [f for f in failures if (f.symbol.library or "/usr/lib/").startswith("/usr/lib/")]
        if own:
            needed = dotted(max(map(release_with, names_of(own))))
            newer = Fix(f"run it on {case.platform.name} {needed} or later")
            yield Explanation(
                case.about(consumer, f"needs {case.platform.name} {needed}, but this is {system}"),
                Basis.LIKELY,
                fix=any_of(_rebuild_fix(system.version), newer),
                covers=own,
            )


def audit(case: "WheelCase", *_: object) -> Iterator[Explanation]:
    if not (tag := case.tag):
        return
    floors = {
        member: _version_as_in_tags(image.minimum_system) for member, image in case.images.items()
    }
    if newer := [member for member, floor in floors.items() if floor > tag.libc]:
        floor = max(floors.values())
        # Each of its tags is kept, so that no kind of Mac loses the wheel.
        tags = (one.split("_", 3) for one in case.tags.platforms if one.startswith("macosx_"))
        raised = ((*max(floor, numbers(f"{one[1]}.{one[2]}")), one[3]) for one in tags if one[3:])
        true = ".".join(dict.fromkeys("macosx_{}_{}_{}".format(*one) for one in raised))
        command = retag_command(case.wheel.path, f"--platform-tag={true}")
        yield Explanation(
            f"it is tagged `{tag.tag}`, but holds binaries for macOS {dotted(floor)}",
            Basis.SEEN,
            notes=[f"they are {listing(newer)}"],
            fix=any_of(_rebuild_fix(tag.libc), Fix(f"tag it `{true}`", commands=(command,))),
        )


def _version_as_in_tags(version: tuple[int, ...]) -> tuple[int, ...]:
    return (version[0], 0) if version >= (11,) else version


@CAUSE.on(Suspicion.OLD_SYSTEM, ErrorKind.NEWER_FORMAT)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    wanted = f"macOS {lead.version}" if lead.version else "a newer macOS"
    test = confirming.by_command(case.platform.tools.libc_version, "shows an older release")
    command = 'export MACOSX_DEPLOYMENT_TARGET="$(sw_vers -productVersion)"'
    yield Explanation(
        f"was built for {wanted}",
        Basis.LIKELY if lead.topic is ErrorKind.NEWER_FORMAT else Basis.POSSIBLE,
        notes=[test],
        fix=any_of(
            Fix("install an earlier release of its package, or update macOS"),
            Fix("build it from source, for this Mac", commands=(command,)),
        ),
    )
