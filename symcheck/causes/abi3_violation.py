"""A wheel is tagged for the stable ABI, and steps outside it."""

from collections.abc import Iterator

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.wheel_case import WheelCase
from symcheck.evidence.symbols.c_api import is_c_api
from symcheck.packages.stable_abi import stable_since
from symcheck.remedies.retagging import retag_command
from symcheck.report.types import Fix

CAUSE = Cause(
    "abi3-violation",
    "a wheel tagged `abi3` uses more than the stable ABI of its oldest Python",
    """\
`cp39-abi3` promises that the wheel works on Python 3.9 and on every later one. The tag and the
`.abi3.so` suffix are only names: unless `Py_LIMITED_API` is defined as that oldest version, the
compiler accepts any function of the Python that it builds with.

Define the macro for every source, and replace what no longer compiles. If the functions are merely
newer than the tag, raising the tag is enough. Only symbols are checked: inlined code that depends
on a structure's layout leaves no trace.""",
)


def audit(case: WheelCase, member: str) -> Iterator[Explanation]:
    oldest, image = case.tags.stable_from, case.libraries.get(member)
    if oldest is None or image is None:
        return
    # Outside Windows, no link to Python is right, as `wheel-tag` says.
    pythons = filter(case.platform.libraries.python_in, image.needed)
    if tied := list(filter(case.is_standard, pythons)):
        yield Explanation(
            f"is linked against `{tied[0]}`, in a wheel tagged `abi3`",
            Basis.SEEN,
            notes=["only that one Python has it; every Python has `python3.dll`"],
            fix=Fix("define `Py_LIMITED_API`, and link this instead", link_flags=("python3.lib",)),
            file=case.paths[member],
        )
    used = [r.name for r in image.required_imports() if r.name.startswith(("Py", "_Py"))]
    if not used:
        return

    since = stable_since()
    limit = Fix(
        "compile every source with this, and replace what it rejects",
        compile_flags=(f"-DPy_LIMITED_API=0x{oldest[0]:02X}{oldest[1]:02X}0000",),
    )
    if outside := [name for name in used if name not in since and _is_cpython_symbol(case, name)]:
        yield Explanation(
            "uses symbols outside the stable ABI, in a wheel tagged `abi3`",
            Basis.SEEN,
            symbols=outside,
            symbols_are="not in the stable ABI",
            fix=limit,
            file=case.paths[member],
        )
    if newer := [name for name in used if since.get(name, oldest) > oldest]:
        newer.sort(key=since.__getitem__, reverse=True)
        major, minor = since[newer[0]]
        command = retag_command(case.wheel.path, f"--python-tag=cp{major}{minor}")
        yield Explanation(
            f"needs the stable ABI of Python {major}.{minor}, "
            f"in a wheel tagged for {oldest[0]}.{oldest[1]}",
            Basis.SEEN,
            symbols=newer,
            symbols_are="newer than the tag",
            fix=Fix("raise the tag", commands=(command,), alternatives=(limit,)),
            file=case.paths[member],
        )


def _is_cpython_symbol(case: WheelCase, name: str) -> bool:
    """Whether a symbol is CPython's. Other projects use the `Py` prefix too."""

    if case.defines(name):
        return False
    return "cpython" in case.session.catalogue.having(name) or is_c_api(name)
