"""A cause that symcheck does not know, written as a new one would be."""

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.loading.failures import names_of
from symcheck.logs.kinds import ErrorKind
from symcheck.remedies.remedy import remedy
from symcheck.simulation.changes import Recompile

CAUSE = Cause(
    "profiling-hook",
    "built to call a profiler that is not there",
    "Build it again without the profiler's macro.",
)

_HEADLINE = "was built to call a profiler"


def _is_hook(name):
    return name.startswith("profiler_")


def _fix(platform, path, hooks):
    renames = tuple((hook, "getpid") for hook in hooks)
    change = Recompile(path, remove_flags=("-DPROFILED",), renames=renames)
    return remedy(platform, "build it without the profiler", change)


def explain(case):
    for consumer, failures in case.unresolved(_is_hook).items():
        hooks = names_of(failures)
        fix = _fix(case.platform, consumer.path, hooks)
        yield Explanation(_HEADLINE, Basis.TESTABLE, fix=fix, covers=failures)


@CAUSE.on(ErrorKind.UNDEFINED_SYMBOL)
def read_log(case, lead):
    if _is_hook(case.symbol):
        yield Explanation(_HEADLINE, Basis.LIKELY, fix=_fix(case.platform, case.path, ()))
