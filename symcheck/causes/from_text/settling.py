"""The one command that tells whether a suspected cause is the real one."""

import shlex

from symcheck.causes.from_text.account import Account
from symcheck.logs import Platform


def settle(command: str, sign: str) -> str:
    """A note for a finding. `sign` is what the command shows if the cause is this one."""
    return f"to settle it, see whether this {sign}\n{command}"


def by_python(statements: str, sign: str) -> str:
    return settle(f'python -c "{statements}"', sign)


def by_check(account: Account) -> str:
    """Where no simpler command tells."""
    if not account.is_linux:
        return by_libraries(account, "shows that it gets the library that it was built against")
    return f"to settle it, run this where it fails\nsymcheck check {account.word(account.path)}"


def by_libraries(account: Account, sign: str) -> str:
    tools = {Platform.MACOS: "otool -L", Platform.WINDOWS: "dumpbin /dependents"}
    tool = tools.get(account.error.platform, "ldd")
    return settle(f"{tool} {account.word(account.path)}", sign)


def by_definers(account: Account, sign: str) -> str:
    if not account.is_linux or not account.symbol or account.error.truncated:
        return by_check(account)
    return settle(f"symcheck which {account.word(account.symbol, 'SYMBOL')}", sign)


def by_objects(account: Account, name: str, sign: str) -> str:
    """For a symbol that the project's own objects should define."""
    word = shlex.quote(name) if name.isprintable() and name else "NAME"
    return settle(f"find . -name '*.o' -exec nm -AC {{}} + | grep -F -e {word}", sign)


def by_search(account: Account, name: str, sign: str) -> str:
    if account.error.platform is Platform.WINDOWS or name.endswith(".dll"):
        if not name or account.error.platform is not Platform.WINDOWS:
            return by_libraries(account, f"names a DLL for which `where /r C:\\` {sign}")
        return settle(f"where /r C:\\ {account.word(name, 'NAME')}", sign)
    pattern = shlex.quote(name) if name and name.isprintable() else "'LIBRARY*'"
    return settle(f"find / -name {pattern} -not -path '/proc/*' 2>/dev/null", sign)
