"""A UCS2 extension on a UCS4 Python, or the reverse."""

from collections.abc import Iterator
from dataclasses import replace

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.evidence.symbols.c_api import unicode_width_in
from symcheck.leads.lead import Lead, Suspicion
from symcheck.loading.failures import names_of
from symcheck.logs.kinds import Layout
from symcheck.remedies import confirming
from symcheck.remedies.rebuilding import fitting_build_fix, logged_rebuild_fix, rebuild_fix
from symcheck.remedies.remedy import with_changes
from symcheck.report.types import Contrast, Fix, Trait, any_of
from symcheck.simulation.changes import Recompile

CAUSE = Cause(
    "unicode-width",
    "a UCS2 extension on a UCS4 Python, or the reverse",
    """\
Python 2.7 is built with either 2-byte or 4-byte characters, and names its unicode functions
`PyUnicodeUCS2_*` or `PyUnicodeUCS4_*` to match. Linux distributions build UCS4; a plain
`./configure` builds UCS2.

Install the wheel for your build (`cp27mu` is UCS4, `cp27m` is UCS2), rebuild the extension with
this Python, or build Python with `--enable-unicode=ucs4`.""",
    Trait.FIXED_BY_PLATFORM,
)


def _headline(built: int) -> str:
    return f"was built for a UCS{built} Python, but this one is UCS{6 - built}"


def _width_fix(built: int, release: str, rebuild: Fix) -> Fix:
    tag = "cp27mu" if built == 2 else "cp27m"
    option = f"--enable-unicode=ucs{built}"
    # A root of its own, or the new build would replace the Python of that release that is there.
    root = f'PYENV_ROOT="$HOME/.pyenv-ucs{built}"'
    other_python = Fix(
        f"use a Python that was configured with `{option}`; with pyenv",
        commands=(f"{root} PYTHON_CONFIGURE_OPTS={option} pyenv install {release}",),
    )
    summary = f"install the `{tag}` wheel, or {rebuild.summary}"
    return any_of(replace(rebuild, summary=summary), other_python)


def explain(case: Case) -> Iterator[Explanation]:
    for consumer, failures in case.unresolved(unicode_width_in).items():
        needs = failures[0].name
        built = 2 if "UCS2" in needs else 4
        twins = {
            name: name.replace(f"UCS{built}", f"UCS{6 - built}") for name in names_of(failures)
        }
        # Python 3 has neither spelling, and there these names mean a module for Python 2.
        scope = case.scope_of(consumer)
        defined = {
            n for n, twin in twins.items() if any(o.image.exports.defines(twin) for o in scope)
        }
        if needs not in defined:
            continue
        change = Recompile(consumer.path, renames=tuple(twins.items()))
        rebuild = with_changes(
            case.platform, rebuild_fix(case, consumer, "with this Python"), change
        )
        marked = needs.index("UCS"), needs.index("UCS") + 4
        interpreter = case.target.interpreter
        release = interpreter.release if interpreter.unicode_width else "2.7.18"
        yield Explanation(
            case.about(consumer, _headline(built)),
            Basis.TESTABLE if len(defined) == len(twins) else Basis.LIKELY,
            symbols=twins,
            contrasts=[Contrast(needs, twins[needs], marked, marked)],
            fix=fitting_build_fix(case.target, consumer.path, _width_fix(built, release, rebuild)),
            counting_on=[change],
            covers=failures,
        )


@CAUSE.on(Suspicion.OTHER_WIDTH)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    built = unicode_width_in(case.symbol) or 4
    release = case.python if case.python and case.python.count(".") == 2 else "2.7.18"
    sign = f"prints {65535 if built == 4 else 1114111}"
    notes = [confirming.by_python("import sys; print(sys.maxunicode)", sign)]
    if built == 4 and Layout.PYENV in case.clues.layouts:
        notes.insert(0, "a Python from pyenv may be a UCS2 build, as from a plain `./configure`")
    fix = _width_fix(built, release, logged_rebuild_fix(case, "with this Python"))
    yield Explanation(_headline(built), Basis.LIKELY, notes=notes, fix=fix)
