"""Pick the parts of a log that are worth reading, in bounded time and memory.

The start and the end are always read. In between, a block is read only if a keyword occurs in a
line that is new, digits aside, and only until that keyword has been followed up often enough.
"""

import string
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

from symcheck.logs.cleaning import clean

BLOCK = 1 << 14
HEAD_BLOCKS = 24
_TAIL_BLOCKS = 4
_BLOCKS_PER_KEYWORD = 16
_REMEMBERED_LINES = 20_000
_LOWER = bytes.maketrans(
    string.ascii_uppercase.encode() + b"\r", string.ascii_lowercase.encode() + b"\n"
)
_IGNORED = b"0123456789 \t\0"


@dataclass(frozen=True)
class Passage:
    """A cleaned block, `text[start:end]`, between the neighbours that a message may run into."""

    text: str
    start: int
    end: int
    outline: bytes

    def mentions(self, keyword: str) -> bool:
        """A quick test, blind to case, blanks and digits, that saves running a pattern."""
        return _outline(keyword) in self.outline

    def owns(self, position: int) -> bool:
        """Whether what starts here belongs to this passage and not to a neighbour."""
        return self.start <= position < self.end


def passages(chunks: Iterable[str], sieve: "Sieve") -> Iterator[Passage]:
    """Yield, in order, the passages that may hold one of the sieve's keywords."""
    waiting: deque[tuple[str, str, str, bool]] = deque()
    before = ""
    for number, (block, after) in enumerate(pairwise(chain(_blocks(chunks), [""]))):
        waiting.append((before, block, after, number < HEAD_BLOCKS or sieve.passes(block, after)))
        before = block
        if len(waiting) > _TAIL_BLOCKS and (oldest := waiting.popleft())[3]:
            yield _passage(*oldest[:3])
    yield from (_passage(*remaining[:3]) for remaining in waiting)


class Sieve:
    """Picks the blocks to read. `has_skipped` is set if it passes over a `vital` keyword."""

    def __init__(self, keywords: Iterable[str], vital: Iterable[str] = ()) -> None:
        self.has_skipped = False
        self._vital = set(map(_outline, vital))
        self._spent: list[bytes] = []
        self._budgets = dict.fromkeys(map(_outline, keywords), _BLOCKS_PER_KEYWORD)
        self._seen: set[int] = set()

    def passes(self, block: str, after: str) -> bool:
        lines = dict.fromkeys(_outline(block).split(b"\n"))
        new = [line for line in lines if hash(line) not in self._seen]
        if not new:
            return False
        if len(self._seen) > _REMEMBERED_LINES:
            self._seen.clear()
        self._seen.update(map(hash, new))
        # A keyword may be wrapped over two lines, or cut in two with a long line.
        text = b"".join(new) + _outline(after[:60])
        hits = [keyword for keyword in self._budgets if keyword in text]
        for keyword in hits:
            self._budgets[keyword] -= 1
            if not self._budgets[keyword]:
                del self._budgets[keyword]
                self._spent += [keyword] if keyword in self._vital else []
        if not hits and not self.has_skipped:
            self.has_skipped = any(keyword in text for keyword in self._spent)
        return bool(hits)


def _outline(text: str) -> bytes:
    """Return the text without case, blanks, digits or anything but ASCII."""
    return text.encode("ascii", "ignore").translate(_LOWER, _IGNORED)


def _blocks(chunks: Iterable[str]) -> Iterator[str]:
    """Cut the text after a line if possible, else after a word."""
    pending = ""
    for chunk in chunks:
        pending += chunk
        while len(pending) > BLOCK:
            cut = pending.rfind("\n", BLOCK // 2, BLOCK) + 1
            cut = cut or pending.rfind(" ", BLOCK // 2, BLOCK) + 1 or BLOCK
            yield pending[:cut]
            pending = pending[cut:]
    yield pending


def _passage(before: str, block: str, after: str) -> Passage:
    lead = before[-BLOCK // 8 :]
    text = clean(lead + block + after[: BLOCK // 2])
    # Cleaning moves the borders by a little. Erring outwards only finds an error twice.
    start = max(len(clean(lead)) - 100, 0)
    end = len(text) - len(clean(after[: BLOCK // 2])) + 100
    return Passage(text, start, end, _outline(text).replace(b"\n", b""))
