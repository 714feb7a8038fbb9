"""A UCS2 extension on a UCS4 Python, or the reverse."""

import re
from collections.abc import Iterator

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case, names_of
from symcheck.remedies.rebuilding import rebuild_fix
from symcheck.report import Fix
from symcheck.report.types import Contrast
from symcheck.simulation.edits import with_renamed

CAUSE = Cause(
    "unicode-width",
    "a UCS2 extension on a UCS4 Python, or the reverse",
    """\
Python 2.7 is built with either 2-byte or 4-byte characters, and names its unicode functions
`PyUnicodeUCS2_*` or `PyUnicodeUCS4_*` to match. Linux distributions build UCS4; a plain
`./configure` builds UCS2.

Install the wheel for your build (`cp27mu` is UCS4, `cp27m` is UCS2), rebuild the extension with
this Python, or build Python with `--enable-unicode=ucs4`.""",
)

WIDTH_IN_NAME = re.compile(r"_?PyUnicodeUCS([24])_")


def headline(built: int) -> str:
    return f"was built for a UCS{built} Python, but this one is UCS{6 - built}"


def width_fix(built: int, release: str, rebuild: Fix) -> Fix:
    tag = "cp27mu" if built == 2 else "cp27m"
    option = f"--enable-unicode=ucs{built}"
    other_python = Fix(
        f"use a Python that was configured with `{option}`; with pyenv",
        commands=(f"PYTHON_CONFIGURE_OPTS={option} pyenv install --force {release}",),
    )
    summary = f"install the `{tag}` wheel, or {rebuild.summary}"
    return Fix(summary, commands=rebuild.commands, alternatives=(other_python,))


def explain(case: Case) -> Iterator[Explanation]:
    for owner, failures in case.unresolved(WIDTH_IN_NAME.match).items():
        needs = failures[0].reference.name
        built = 2 if "UCS2" in needs else 4
        twins = {
            name: name.replace(f"UCS{built}", f"UCS{6 - built}") for name in names_of(failures)
        }
        # Python 3 has neither spelling, and there these names mean a module for Python 2.
        if not any(lib.image.symbols.defines(twins[needs]) for lib in case.scope_of(owner)):
            continue
        mended = case.scenario.editing(with_renamed(owner.image, twins))
        marked = needs.index("UCS"), needs.index("UCS") + 4
        interpreter = case.target.interpreter
        release = interpreter.release if interpreter.unicode_width else "2.7.18"
        finding = CAUSE.finding(
            case.about(owner, headline(built)),
            case.proof(mended, failures),
            symbols=twins,
            contrasts=[Contrast(needs, twins[needs], marked, marked)],
            fix=width_fix(built, release, rebuild_fix(case, owner, "with this Python")),
            subject=owner.path,
        )
        yield Explanation(finding, failures, mended if finding.confidence == "proven" else None)
