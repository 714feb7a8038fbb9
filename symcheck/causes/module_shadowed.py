"""A checkout or a stray file hides the built copy of a package."""

from collections.abc import Iterator

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.evidence.leads.lead import Lead, Suspicion
from symcheck.evidence.log_case import LogCase
from symcheck.remedies import confirming
from symcheck.report import Fix
from symcheck.report.types import any_of

CAUSE = Cause(
    "module-shadowed",
    "a checkout or a stray file hides the built copy of a package",
    """\
Python looks in the script's folder, or in the working directory, before site-packages. In a
project's checkout it finds the sources, which lack the compiled modules, and never gets to the
installed copy. The error is `No module named` or `cannot import name`, often with a misleading
hint at a circular import.

Run it from another folder, or with `python -P` (3.11 and later). To work in the checkout, build the
modules there with `pip install -e .`.""",
)


@CAUSE.on(Suspicion.HIDDEN_BY_SOURCES)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    package = (case.error.module or "").partition(".")[0]
    name = package if package.isidentifier() else "PACKAGE"
    statements = f"import importlib.util as u; print(u.find_spec('{name}').origin)"
    in_place = Fix("build it in the checkout", commands=("python -m pip install -e .",))
    yield Explanation(
        f"the sources of `{name}`, which are not built, hide its installed copy",
        Basis.POSSIBLE,
        notes=[lead.note, confirming.by_python(statements, "prints a path outside site-packages")],
        fix=any_of(Fix("run it from a folder outside the checkout"), in_place),
    )
