"""The operations on text whose result can be far larger than their operands.

Each asks the budget before it allocates.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from string import Formatter

from symcheck.programs.budget import Budget, size_of
from symcheck.programs.values import Value

_PERCENT_WIDTH = re.compile(r"[%)][-+ #0]*+(\*|\d*+)(?:\.0*+(\*|\d*+))?")
# The other codecs are written in Python, and some take quadratic time.
_FAST_CODECS = re.compile(r"(?i)utf.?(8|16|32)(.?[bl]e|.sig)?|(us.)?ascii|latin.?1|iso.?8859.1")


def percent(budget: Budget, left: Value, right: Value) -> Value:
    """Return `left % right`."""
    if isinstance(left, str | bytes):
        template = left if isinstance(left, str) else left.decode("latin-1")
        values = right if isinstance(right, tuple) else (right,)
        starred = max((abs(value) for value in values if isinstance(value, int)), default=0)
        widths = (width for pair in _PERCENT_WIDTH.findall(template) for width in pair if width)
        padding = sum(starred if width == "*" else int(width) for width in widths)
        repeats = template.count("%(")  # only a field with a key can use a value again
        budget.allow(padding + (repeats and repeats * len(repr(right))))
    return left % right


def call_method(
    budget: Budget, name: str, owner: Value, /, *values: Value, **named: Value
) -> Value:
    """Return `owner.name(*values, **named)`."""
    method: Callable[..., Value] = getattr(owner, name)
    if name == "format":
        return _Formatter(budget).vformat(owner, values, named)
    if name == "join":
        budget.allow(size_of(owner) * len(values[0]))
    elif name == "replace":
        budget.allow(owner.count(values[0]) * size_of(values[1]))
    elif name in ("encode", "decode"):
        codec = values[0] if values else named.get("encoding", "utf-8")
        if not _FAST_CODECS.fullmatch(codec):
            raise TypeError(codec)
    return method(*values, **named)


class _Formatter(Formatter):
    def __init__(self, budget: Budget) -> None:
        self._budget, self._size = budget, 0
        self._numbers = count()

    def parse(self, template: Value) -> Iterator[tuple[str, Value, Value, Value]]:
        """Number the automatic fields. Unlike `str.format`, `Formatter` may fail on `{.name}`."""
        for text, name, spec, conversion in super().parse(template):
            is_automatic = name is not None and name[:1] in ("", ".", "[")
            yield text, f"{next(self._numbers)}{name}" if is_automatic else name, spec, conversion

    def get_field(self, name: str, values: Sequence[Value], named: Mapping[str, Value]) -> Value:
        if "._" in name:  # it could reach the objects of symcheck's own process
            raise TypeError(name)
        return super().get_field(name, values, named)

    def format_field(self, value: Value, spec: str) -> str:
        self._budget.allow(sum(map(int, re.findall(r"\d+", spec))))
        text = format(value, spec)
        self._size += size_of(text)
        self._budget.allow(self._size)
        self._budget.spend()
        return text
