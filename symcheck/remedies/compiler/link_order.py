"""Libraries go after what uses them: the linker takes from one only what it needs so far."""

import re
from collections.abc import Collection

from symcheck.remedies.compiler.arguments import Argument
from symcheck.remedies.compiler.flag import Flag

_INPUTS_VARIABLE = re.compile(r"\$\{?\w{0,40}(?:OBJ|SRC|SOURCE)", re.IGNORECASE)


def misplaced_libraries(arguments: list[Argument]) -> tuple[list[Argument], int]:
    """The arguments that belong after the last object or source, and the index just past it."""
    end = max((index + 1 for index, each in enumerate(arguments) if _is_input(each)), default=0)
    early = [
        argument
        for argument in arguments[:end]
        if not _is_input(argument) and any(f.is_library or f.is_positional for f in argument.flags)
    ]
    whole_archive = grouped = False
    for flag in (flag for argument in early for flag in argument.flags):
        if flag.name.endswith("whole-archive"):
            whole_archive = "no-" not in flag.name
        elif flag.name.endswith(("-group", "(", ")")):
            grouped = flag.name.endswith(("start-group", "("))
        elif flag.is_library and not whole_archive and not grouped:
            return early, end
    return [], end


def before_an_archive(arguments: list[Argument], wanted: Collection[Flag]) -> list[Flag]:
    """Return the wanted libraries that are named only before the user's own archives."""
    flags = [flag for argument in arguments for flag in argument.flags]
    if any(flag.is_positional for flag in flags):  # the user has taken the order in hand
        return []
    archives = (
        i for i, flag in enumerate(flags) if flag.path.endswith(".a") and flag not in wanted
    )
    last = max(archives, default=0)
    return [f for f in wanted if f.is_library and f in flags[:last] and f not in flags[last:]]


def _is_input(argument: Argument) -> bool:
    return any(
        flag.is_source
        or flag.is_object
        or (not flag.is_library and _INPUTS_VARIABLE.match(flag.path))
        for flag in argument.flags
    )
