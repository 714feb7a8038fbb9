"""A package imports a compiled module that is not there."""

from collections.abc import Iterator

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.evidence.leads.lead import Lead, Suspicion
from symcheck.evidence.log_case import LogCase
from symcheck.evidence.optional_modules import OPTIONAL_MODULES
from symcheck.remedies import confirming
from symcheck.report import Fix
from symcheck.report.types import any_of

CAUSE = Cause(
    "module-not-found",
    "the package imports a compiled module that is not there",
    """\
The module was never built, was left out of the wheel, or has been deleted. Some packages go on with
their installation when the compiler or CUDA is missing, and say so only in the build's output. A
module of the standard library, such as `_ssl`, is left out if Python is built without its library's
headers.

Install or build the package again, and read that output. If the file is there under another
Python's name, the cause is `python-abi`; if it is in another copy of the package,
`module-shadowed`.""",
)


@CAUSE.on(Suspicion.NOT_BUILT)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    module = case.error.module or "NAME"
    fixes = [Fix("install or build the package again, and see that the build makes that module")]
    if headers := OPTIONAL_MODULES.get(module):
        summary = "install its library's headers, then build Python again; on Debian or Ubuntu"
        fixes = [Fix(summary, commands=(f"apt-get install {headers}",))]
    elif lead.library:
        fixes.insert(0, Fix(f"install the release of `{lead.library}` that its importer is for"))
    pattern = f"{module.rpartition('.')[2]}.*"
    yield Explanation(
        f"there is no module `{module}`",
        Basis.POSSIBLE,
        notes=[lead.note, confirming.by_search(case, pattern, "finds none in the package")],
        fix=any_of(*fixes),
    )
