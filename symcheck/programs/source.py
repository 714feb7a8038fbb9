"""What a Python module would load when imported, judged from its text.

Patterns are used and not `ast`: they are a hundred times faster, and read Python 2 as well.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

from symcheck.programs.steps import ImportModule, OpenNamed, SetFlags, Step

_MAX_STEPS = 5000
_NOT_CODE = re.compile(r'"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|^[ \t]*+#.*', re.MULTILINE)
_STATEMENT = re.compile(
    r"^(?P<indent>[ \t]*+)(?:"
    r"(?P<skipped>(?:async )?def |class |if (?:\w+\.)?TYPE_CHECKING|if __name__)"
    r"|import (?P<modules>[\w., \t]+)"
    r"|from (?P<source>[\w.]+) import (?P<names>\((?:[^()#]|#.*+){0,20000}+\)|.+)"
    r"|(?P<other>[^\s)].*))",
    re.MULTILINE,
)
_OPENS = re.compile(r"\b(?:[CP]y?DLL|LoadLibrary|dlopen|load_library|load_op_library)\b")
_LIBRARY_NAME = re.compile(r"""['"/](lib[\w+-]++|[\w+-]++(?=\.so))[\w.*{}%+-]*+['"]""")


def read_steps(source: str) -> tuple[Step, ...]:
    code = _NOT_CODE.sub("", source).replace("\\\n", " ")
    whole = cache(lambda: _opened(code))
    steps = list(islice(_top_level(code, whole), _MAX_STEPS))
    if _OPENS.search(code) and not any(isinstance(step, OpenNamed) for step in steps):
        steps.insert(0, whole())  # in a function, and such a function is called early
    return tuple(steps)


def opens_libraries(source: str) -> bool:
    return bool(_OPENS.search(source))


def library_stems(source: str) -> list[str]:
    """The strings in it that could name a library, each up to its `.so`."""
    return _LIBRARY_NAME.findall(source)


def _top_level(code: str, whole: Callable[[], OpenNamed]) -> Iterator[Step]:
    skip_below: int | None = None
    for statement in _STATEMENT.finditer(code):
        depth = len(statement["indent"])
        if skip_below is not None and depth > skip_below:
            continue
        skip_below = depth if statement["skipped"] else None
        if statement["modules"]:
            yield from (ImportModule(name, (), not depth) for name in _names(statement["modules"]))
        elif statement["source"]:
            yield ImportModule(statement["source"], _names(statement["names"]), not depth)
        elif statement["other"]:
            yield from _calls(statement["other"], whole, certain=not depth)


def _calls(line: str, whole: Callable[[], OpenNamed], *, certain: bool) -> Iterator[Step]:
    if "setdlopenflags(" in line:
        lazy = "RTLD_LAZY" in line and "getdlopenflags" not in line
        yield SetFlags("RTLD_GLOBAL" in line, lazy, certain)
    elif _OPENS.search(line):
        named = _opened(line)
        yield named if named.stems else whole()


def _opened(code: str) -> OpenNamed:
    return OpenNamed(tuple(dict.fromkeys(_LIBRARY_NAME.findall(code))), "RTLD_GLOBAL" in code)


def _names(listed: str) -> tuple[str, ...]:
    entries = re.sub(r"#.*", "", listed).strip("() \t\n").split(",")
    return tuple(words[0] for entry in entries if (words := entry.split()))
