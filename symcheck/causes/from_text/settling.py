"""The one command that tells whether a suspected cause is the real one."""

import shlex

from symcheck.causes.from_text.account import LogCase
from symcheck.logs import Dialect


def settle(command: str, sign: str) -> str:
    """A note for a finding. `sign` is what the command shows if the cause is this one."""
    return f"to settle it, see whether this {sign}\n{command}"


def by_python(statements: str, sign: str) -> str:
    return settle(f'python -c "{statements}"', sign)


def by_check(case: LogCase) -> str:
    """Where no simpler command tells."""
    if not case.is_linux:
        return by_libraries(case, "shows that it gets the library that it was built against")
    return f"to settle it, run this where it fails\nsymcheck check {case.word(case.path)}"


def by_libraries(case: LogCase, sign: str) -> str:
    tools = {Dialect.MACOS: "otool -L", Dialect.WINDOWS: "dumpbin /dependents"}
    tool = tools.get(case.error.dialect, "ldd")
    return settle(f"{tool} {case.word(case.path)}", sign)


def by_definers(case: LogCase, sign: str) -> str:
    if not case.is_linux or not case.symbol or case.error.truncated:
        return by_check(case)
    return settle(f"symcheck which {case.word(case.symbol, 'SYMBOL')}", sign)


def by_objects(case: LogCase, name: str, sign: str) -> str:
    """For a symbol that the project's own objects should define."""
    word = shlex.quote(name) if name.isprintable() and name else "NAME"
    return settle(f"find . -name '*.o' -exec nm -AC {{}} + | grep -F -e {word}", sign)


def by_search(case: LogCase, name: str, sign: str) -> str:
    if case.error.dialect is Dialect.WINDOWS or name.endswith(".dll"):
        if not name or case.error.dialect is not Dialect.WINDOWS:
            return by_libraries(case, f"names a DLL for which `where /r C:\\` {sign}")
        return settle(f"where /r C:\\ {case.word(name, 'NAME')}", sign)
    pattern = shlex.quote(name) if name and name.isprintable() else "'LIBRARY*'"
    return settle(f"find / -name {pattern} -not -path '/proc/*' 2>/dev/null", sign)
