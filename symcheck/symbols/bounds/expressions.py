"""The part of the mangling grammar for expressions in templates and `decltype`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable

from symcheck.symbols.bounds.cursor import DIGITS, OPERATOR, Cursor, UnreadableError

_LITERAL = re.compile(r"[^E\0]*E")
_FUNCTION_PARAMETER = re.compile(r"T|[0-9]*_")
# What follows each operator: an expression, type, name, operator, list or template arguments.
_OPERANDS = {
    code: operands
    for operands, codes in {
        "": "tr",
        "e": "ad at aw az co da de dl gs mm ng nt nx pp ps sZ sz tw",
        "ee": "aN aS aa an cm dV ds dv eO eo eq ge gt ix lS le ls lt mI mL mi ml ne oR oo or pL pl "
        "pm rM rS rm rs ss",
        "eee": "qu",
        "t": "st",
        "te": "cc dc rc sc",
        "l": "cl il",
        "tl": "tl",
        "en": "dt pt",
        "oe": "fl fr",
        "oee": "fL fR",
        "a": "sP",
    }.items()
    for code in codes.split()
}


class ExpressionReader(Cursor, ABC):
    old_scopes = False

    @abstractmethod
    def encoding(self) -> None: ...

    @abstractmethod
    def type(self) -> None: ...

    @abstractmethod
    def path(self, *, remember: bool) -> object: ...

    @abstractmethod
    def unqualified_name(self) -> None: ...

    @abstractmethod
    def operator(self) -> None: ...

    @abstractmethod
    def argument(self) -> None: ...

    @abstractmethod
    def arguments(self) -> object: ...

    def expression(self) -> None:
        first = self.text[self.at]
        if self.take("L_Z", "LZ"):
            self.encoding()
            self.close()
        elif self.take("L"):
            self.type()
            self.size += len(self.expect(_LITERAL)[0])
        elif first == "T":
            self.parameter()
        elif self.take("sr"):
            self.scoped_name()
        elif self.take("sp"):
            self.expand(self.expression)
        elif self.take("fp"):
            self.expect(_FUNCTION_PARAMETER)
        elif first in DIGITS or self.text.startswith("on", self.at):
            self.member()
        else:
            self.operation(self.expect(OPERATOR)[0])

    def scoped_name(self) -> None:
        first = self.text[self.at]
        if not self.old_scopes and (first in DIGITS or first.islower() or first in "CUL"):
            self.path(remember=False)
        else:
            self.type()
        self.member()

    def member(self) -> None:
        if self.text.startswith(("gs", "sr"), self.at):
            self.expression()
            return
        self.unqualified_name()
        if self.text[self.at] == "I":
            self.arguments()

    def operation(self, code: str) -> None:
        if code == "cv":
            self.type()
            operands = "l" if self.take("_") else "e"
        elif code in ("nw", "na"):
            self.until("_", self.expression)
            self.type()
            operands = "" if self.take("E") else "l" if self.take("pi") else "e"
        elif code in _OPERANDS:
            operands = _OPERANDS[code]
            if code in ("pp", "mm"):
                self.take("_")
        else:
            raise UnreadableError
        readers: dict[str, Callable[[], object]] = {
            "e": self.expression,
            "t": self.type,
            "n": self.member,
            "o": self.operator,
            "l": lambda: self.until("E", self.expression),
            "a": lambda: self.until("E", self.argument),
        }
        for operand in operands:
            readers[operand]()
