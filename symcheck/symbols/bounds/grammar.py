"""Walks a mangled name as the demangler does, adding up sizes instead of printing.

The grammar: https://itanium-cxx-abi.github.io/cxx-abi/abi.html#mangling
"""

import re

from symcheck.symbols.bounds.cursor import DIGITS, OPERATOR, ORDINAL, Amount, Mark, UnreadableError
from symcheck.symbols.bounds.expressions import ExpressionReader

_BUILTIN = frozenset("abcdefghijlmnostvwxyz")
_EXTENDED_BUILTIN = re.compile(r"D[acdefhinsu]")
_SPECIAL = re.compile(r"T[VTISFC]|(T[HW]|G[VR])|(GT[tn]|GA|Tc?(?:[hv](?:n?[0-9]*_){1,2}){1,2})|TA")
_CLONES = re.compile(r"(?:\.[a-z0-9_]+)*\0\0\Z")
_MEMBER_QUALIFIERS = re.compile(r"N[rVK]*[RO]?")
_STRUCTOR = re.compile(r"C[1-5]|D[01245]|(CI[12])")
_APPLIED_PARAMETER = re.compile(r"T[0-9]*_I")
_DIGIT_RUN = re.compile(r"[0-9]*")
_DISCRIMINATOR = re.compile(r"(?:__[0-9]{2,}_|_[0-9]+)?")


class Reader(ExpressionReader):
    """Reads names and types."""

    conversions = 0
    in_conversion = False

    def symbol(self) -> None:
        self.take("_Z")
        self.encoding()
        self.expect(_CLONES)

    def encoding(self) -> None:
        if self.text[self.at] in "GT":
            self.special_name()
            return
        first_candidate = len(self.candidates)
        arguments = self.name()
        mark = self.mark()
        while self.text[self.at] not in "E.\0":
            self.type()
        if arguments:
            self.resolve(arguments, mark, first_candidate)

    def special_name(self) -> None:
        match = self.expect(_SPECIAL)
        if match[1]:
            self.name()
            self.expect(_DIGIT_RUN)
        elif match[2]:
            self.encoding()
        elif match[0] == "TA":
            self.argument()
        else:
            self.type()
            if match[0] == "TC":
                self.expect(ORDINAL)
                self.type()

    def name(self) -> list[Amount]:
        """Returns the template arguments that end the name."""
        first = self.text[self.at]
        if first == "N":
            self.expect(_MEMBER_QUALIFIERS)
            return self.path(remember=True)
        if first == "Z":
            return self.local_name()
        mark = self.mark()
        is_substitution = first == "S" and not self.take("St")
        if is_substitution:
            self.substitution()
        else:
            self.unqualified_name()
        if self.text[self.at] != "I":
            return []
        if not is_substitution:
            self.remember(mark)
        return self.arguments()

    def path(self, *, remember: bool) -> list[Amount]:
        mark = self.mark()
        arguments: list[Amount] = []
        if self.text[self.at] in "EIM":
            raise UnreadableError
        while (first := self.text[self.at]) != "E":
            arguments = []
            if first == "S":
                self.substitution()
                if self.text[self.at] == "B":
                    raise UnreadableError
                continue
            if first == "M":
                self.at += 1
                continue
            if first == "I":
                arguments = self.arguments()
            elif first == "T":
                self.parameter()
            elif self.text.startswith(("Dt", "DT"), self.at):
                self.slack += 1
                self.type()
            else:
                self.unqualified_name()
            if remember and self.text[self.at] != "E":
                self.remember(mark)
        self.at += 1
        return arguments

    def local_name(self) -> list[Amount]:
        self.at += 1
        self.encoding()
        self.close()
        if self.take("d"):
            self.expect(ORDINAL)
        arguments = [] if self.take("s") else self.name()
        self.expect(_DISCRIMINATOR)
        return arguments

    def unqualified_name(self) -> None:
        first = self.text[self.at]
        if first in DIGITS:
            self.identifier()
        elif self.take("L"):
            self.identifier()
            self.expect(_DISCRIMINATOR)
        elif first == "U":
            self.unnamed_type()
        elif first in "CD":
            if self.expect(_STRUCTOR)[1]:
                self.type()
            self.size += self.longest_identifier
        else:
            self.take("on")
            self.operator()
        while self.text[self.at] == "B":
            self.at += 1
            self.identifier()

    def unnamed_type(self) -> None:
        mark = self.mark()
        if self.take("Ul"):
            self.until("E", self.type)
            self.expect(ORDINAL)
        elif self.take("Ut"):
            self.expect(ORDINAL)
            self.slack += 1
            self.remember(mark)
        else:
            raise UnreadableError

    def operator(self) -> None:
        code = self.expect(OPERATOR)[0]
        if code == "li":
            self.identifier()
        elif code == "cv":
            self.conversion()

    def conversion(self) -> None:
        # The demangler reads what follows `T_I` twice here, and twice again for each one within.
        ambiguous = len(_APPLIED_PARAMETER.findall(self.text, self.at))
        if self.in_conversion or ambiguous > 2:
            raise UnreadableError
        self.slack += ambiguous
        before, self.in_conversion = len(self.uses), True
        self.type()
        self.in_conversion = False
        if uses := len(self.uses) - before:
            self.conversions += 1
            self.size += uses * self.forward_size
        if self.conversions > 1:
            raise UnreadableError

    def arguments(self) -> list[Amount]:
        self.at += 1
        self.size += 1
        found = []
        while self.text[self.at] != "E":
            mark = self.mark()
            self.argument()
            found.append(self.since(mark))
            self.widest_argument = max(self.widest_argument, found[-1][0])
        self.at += 1
        return found

    def argument(self) -> None:
        first = self.text[self.at]
        if first in "IJ":
            length = len(self.arguments())
            self.longest_pack = max(self.longest_pack, length)
        elif first == "L":
            self.expression()
        elif first == "X":
            self.at += 1
            self.expression()
            self.close()
        else:
            self.type()

    def type(self) -> None:
        first = self.text[self.at]
        self.size += 1
        if first in _BUILTIN:
            self.at += 1
            return
        mark = self.mark()
        if first == "S" and self.text[self.at + 1] != "t":
            self.substitution()
            if self.text[self.at] != "I":
                return
            self.arguments()
        elif first in "NSZ" or first in DIGITS:
            self.name()
        elif first in "PROCG":
            start = self.at = self.at + 1
            self.type()
            if first in "RO":
                self.refer(mark, start)
        elif first == "D" and _EXTENDED_BUILTIN.match(self.text, self.at):
            self.expect(_EXTENDED_BUILTIN)
            return
        elif first == "T":
            self.parameter_type(mark)
        else:
            self.compound_type()
        self.remember(mark)

    def parameter_type(self, mark: Mark) -> None:
        self.parameter()
        if self.text[self.at] == "I" and not self.in_conversion:
            self.remember(mark)
            self.arguments()

    def compound_type(self) -> None:
        if self.qualifiers():
            # The qualifiers of a function type do not make a candidate of the bare type.
            (self.function_type if self.text[self.at] == "F" else self.type)()
        elif self.text[self.at] == "F":
            self.function_type()
        elif self.take("A", "Dv_", "Dv"):
            self.array_type()
        elif self.take("M"):
            # The demangler prints a modifier's operand twice if that is a function or an array.
            self.repeat(self.type, 2)
            self.type()
        elif self.take("Dp"):
            self.expand(self.type)
        elif self.take("Dt", "DT"):
            self.expression()
            self.close()
        elif self.take("u"):
            self.identifier()
        elif self.take("U"):
            self.identifier()
            self.type()
        else:
            raise UnreadableError

    def array_type(self) -> None:
        if not self.expect(_DIGIT_RUN)[0] and self.text[self.at] != "_":
            self.repeat(self.expression, 2)
        self.close("_")
        self.type()

    def qualifiers(self) -> bool:
        start = self.at
        while self.take("K", "V", "r", "Do", "Dx"):
            self.size += 1
        return self.at > start

    def function_type(self) -> None:
        self.take("FY", "F")
        while not self.take("E", "RE", "OE"):
            self.type()
