"""Notes with the one command that confirms a cause which a log only suggests."""

import shlex

from symcheck.context.log_case import LogCase
from symcheck.logs.kinds import Dialect


def by_command(command: str, sign: str) -> str:
    """Return a note that confirms by a command. `sign` is what the command would show."""
    return f"to settle it, see whether this {sign}\n{command}"


def by_python(statements: str, sign: str) -> str:
    return by_command(f'python -c "{statements}"', sign)


def by_check(case: LogCase) -> str:
    """Return a note that confirms by `symcheck check`, where no simpler command can."""
    clues, module = case.clues, case.error.module or ""
    names = (*clues.scripts[:1], *clues.packages_imported[:1], module if "." in module else "")
    subject = case.word(case.path) if case.path else case.word(next(iter(names)), "SCRIPT")
    return f"to settle it, run this where it fails\nsymcheck check {subject}"


def by_libraries(case: LogCase, sign: str) -> str:
    if case.error.dialect is Dialect.WINDOWS:  # whose own tools follow no search
        return by_check(case)
    return by_command(case.platform.tools.libraries.format(case.word(case.path)), sign)


def by_definers(case: LogCase, sign: str) -> str:
    if not case.symbol or case.error.truncated:
        return by_check(case)
    return by_command(f"symcheck which {case.word(case.symbol, 'SYMBOL')}", sign)


def by_objects(case: LogCase, name: str, sign: str) -> str:
    """Return a note that confirms by looking for a symbol in the project's objects."""
    word = shlex.quote(name) if name.isprintable() and name else "NAME"
    return by_command(f"find . -name '*.o' -exec nm -AC {{}} + | grep -F -e {word}", sign)


def by_search(case: LogCase, name: str, sign: str) -> str:
    if case.error.dialect is Dialect.WINDOWS or name.endswith(".dll"):
        if not name or case.error.dialect is not Dialect.WINDOWS:
            return by_check(case)
        return by_command(f"where.exe /r C:\\ {case.word(name, 'NAME')}", sign)
    pattern = shlex.quote(name) if name and name.isprintable() else "'LIBRARY*'"
    return by_command(f"find / -name {pattern} -not -path '/proc/*' 2>/dev/null", sign)


def logged_search_path(case: LogCase) -> str | None:
    """A note on the loader's variable, if the log shows it."""
    if (entries := case.clues.ld_library_path) is None:
        return None
    return f"{case.platform.spelling.LIBRARY_VARIABLE} is {':'.join(entries)[:300] or 'empty'}"
