"""A position in a mangled name, with a running count of the text that it stands for."""

import math
import re
from collections import Counter
from collections.abc import Callable

# A use of a template parameter, and whether it is behind `&`. Its size depends on where it is
# printed, and the demangler resolves one behind `&` in whichever template it first met it.
Use = tuple[int, bool]
Amount = tuple[int, list[Use]]
Mark = tuple[int, int]

DIGITS = frozenset("0123456789")
OPERATOR = re.compile(r"[a-z][a-zA-Z]")
ORDINAL = re.compile(r"[0-9]*_")
_MAX_USES = 4096
_MAX_LINKS = 16
_NUMBER = re.compile(r"[0-9]+")
_SUBSTITUTION = re.compile(r"S(?:([0-9A-Z]*)_|[tabsiod])")
_BARE = re.compile(r"[TS][0-9A-Z]*_")
_PARAMETER = re.compile(r"T([0-9]*)_")


class UnreadableError(Exception):
    """The name is invalid, or uses grammar whose cost is not known here."""


class TooLargeError(Exception):
    """The count of template parameters alone is past all reason."""


class Cursor:
    def __init__(self, name: str) -> None:
        # The padding spares every look-ahead a check for the end.
        self.text = name + "\0\0"
        self.at = 0
        self.size = 0
        self.uses: list[Use] = []
        self.candidates: list[Amount] = []
        # How far a demangler's numbering of the candidates may be from ours.
        self.slack = 0
        self.longest_identifier = 16
        self.longest_pack = 1
        self.shortest_expansion = math.inf
        self.widest_argument = 0
        self.forward_size = 0

    def take(self, *options: str) -> bool:
        for option in options:
            if self.text.startswith(option, self.at):
                self.at += len(option)
                return True
        return False

    def expect(self, pattern: re.Pattern[str]) -> re.Match[str]:
        match = pattern.match(self.text, self.at)
        if match is None:
            raise UnreadableError
        self.at = match.end()
        self.size += 1
        return match

    def close(self, terminator: str = "E") -> None:
        if self.text[self.at] != terminator:
            raise UnreadableError
        self.at += 1

    def mark(self) -> Mark:
        return self.size, len(self.uses)

    def since(self, mark: Mark) -> Amount:
        return self.size - mark[0], self.uses[mark[1] :]

    def add(self, amount: Amount, times: int = 1) -> None:
        self.size += amount[0] * times
        if amount[1]:
            if len(self.uses) + len(amount[1]) * times > _MAX_USES:
                raise TooLargeError
            self.uses += amount[1] * times

    def remember(self, mark: Mark) -> None:
        """Makes what was read since `mark` a candidate for substitution."""
        self.candidates.append(self.since(mark))

    def identifier(self) -> None:
        length = int(self.expect(_NUMBER)[0])
        self.at += length
        if self.at > len(self.text) - 2:
            raise UnreadableError
        self.size += length
        if length > self.longest_identifier:
            self.longest_identifier = length

    def parameter(self) -> None:
        digits = self.expect(_PARAMETER)[1]
        self.uses.append((int(digits) + 1 if digits else 0, False))

    def refer(self, mark: Mark, start: int) -> None:
        """Notes that the type read from `start` on is behind `&`, if it may be a bare parameter."""
        is_single = len(self.uses) == mark[1] + 1 or self.slack
        if is_single and _BARE.fullmatch(self.text, start, self.at):
            self.uses[mark[1] :] = [(index, True) for index, _ in self.uses[mark[1] :]]

    def substitution(self) -> None:
        digits = self.expect(_SUBSTITUTION)[1]
        if digits is None:
            self.size += 2
            return
        index = int(digits, 36) + 1 if digits else 0
        nearby = self.candidates[max(index - self.slack, 0) : index + self.slack + 1]
        if not nearby:
            raise UnreadableError
        self.size += max(size for size, _ in nearby)
        for _, uses in nearby:
            self.add((0, uses))

    def resolve(self, arguments: list[Amount], mark: Mark, first_candidate: int) -> None:
        """Charges a function template's arguments for the uses of its parameters since `mark`."""
        sizes = _chained_sizes(arguments)

        def cost(uses: list[Use]) -> int:
            return sum(sizes.get(index, 0) for index, behind_reference in uses if behind_reference)

        uses = self.uses[mark[1] :]
        self.uses[mark[1] :] = [use for use in uses if use[1]]
        for index, _ in uses:
            if index in sizes:
                self.add((sizes[index], [use for use in arguments[index][1] if not use[1]]))
        self.size += sum(cost(held) for _, held in arguments)
        self.candidates[first_candidate:] = [
            (size + cost(held), held) for size, held in self.candidates[first_candidate:]
        ]

    def until(self, terminator: str, read: Callable[[], None]) -> None:
        while not self.take(terminator):
            read()

    def repeat(self, read: Callable[[], None], times: int) -> None:
        mark = self.mark()
        read()
        self.add(self.since(mark), times - 1)

    def expand(self, read: Callable[[], None]) -> None:
        self.shortest_expansion = min(self.shortest_expansion, self.longest_pack)
        self.repeat(read, self.longest_pack)


def _chained_sizes(arguments: list[Amount]) -> dict[int, int]:
    """Each argument's size, given that through references one may print another, and so on."""
    sizes = {index: size for index, (size, _) in enumerate(arguments)}
    links = {
        index: Counter(other for other, behind in uses if behind and other != index)
        for index, (_, uses) in enumerate(arguments)
        if any(behind for _, behind in uses)
    }
    if len(links) > _MAX_LINKS:
        raise TooLargeError
    for _ in links:
        sizes |= {
            index: arguments[index][0] + sum(sizes.get(other, 0) * n for other, n in link.items())
            for index, link in links.items()
        }
    return sizes
