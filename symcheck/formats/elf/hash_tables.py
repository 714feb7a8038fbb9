"""The two kinds of hash table, walked as the loader walks them."""

import struct
from collections.abc import Iterable
from functools import cached_property

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.elf.addressed_file import AddressedFile
from symcheck.formats.elf.hashes import sysv_hash
from symcheck.formats.elf.symbols import Reference, encode
from symcheck.formats.limits import MAX_HASH_WORDS

# Linkers make chains of a few entries. A longer one is a loop, or is made to stall us.
MAX_CHAIN = 4096
_USUAL_CHAIN, _MAX_LONG_STEPS = 64, 250_000  # steps along longer chains, in one batch of look-ups

_WITHOUT_END_MARK = bytes(byte & ~1 for byte in range(256))

_GNU_HEADER = struct.Struct("<IIII")
_SYSV_HEADER = struct.Struct("<II")


def _words(file: AddressedFile, offset: int, count: int) -> memoryview:
    return memoryview(file.opened.read(offset, 4 * count)).cast("I")


class GnuHashTable:
    def __init__(self, file: AddressedFile, address: int) -> None:
        start, self._end = file.span(address, "hash table")
        self._file = file
        self._size, self._first, words, self._shift = file.unpack(_GNU_HEADER, start, "hash table")
        self._bloom_start = start + _GNU_HEADER.size
        self._buckets_start = self._bloom_start + 8 * words
        self._chains_start = self._buckets_start + 4 * self._size
        if (self._size and not words) or words & (words - 1) or self._chains_start > self._end:
            raise DamagedError("its hash table has impossible sizes")
        if words + self._size > MAX_HASH_WORDS:
            raise LimitError.past(MAX_HASH_WORDS, "entries in its hash table")
        self._mask = words - 1
        self._shift &= 63

    @cached_property
    def _bloom(self) -> memoryview:
        return memoryview(self._file.opened.read(self._bloom_start, 8 * self._mask + 8)).cast("Q")

    @cached_property
    def _buckets(self) -> memoryview:
        return _words(self._file, self._buckets_start, self._size)

    @cached_property
    def _chains(self) -> memoryview:
        """The hash chains, from the first hashed entry to the end of the last chain."""
        room, starts = (self._end - self._chains_start) // 4, self._buckets
        if (last := max(starts, default=0)) >= self._first + room:  # which leads nowhere
            last = max((start for start in starts if start < self._first + room), default=0)
        if not last or last < self._first:
            return memoryview(b"").cast("I")
        last -= self._first
        if last > MAX_HASH_WORDS:
            raise LimitError.past(MAX_HASH_WORDS, "entries in its hash table")
        tail = _words(self._file, self._chains_start + 4 * last, min(MAX_CHAIN, room - last))
        length = next((place + 1 for place, link in enumerate(tail) if link & 1), len(tail))
        return _words(self._file, self._chains_start, last + length)

    def probe(self, references: Iterable[Reference]) -> list[tuple[Reference, int]]:
        """Pair each reference with the index of each entry that has its hash."""
        if not self._size:
            return []
        bloom, mask, shift = self._bloom, self._mask, self._shift
        passed = [
            reference
            for reference in references
            if (word := bloom[(value := reference[1]) >> 6 & mask]) >> (value & 63) & 1
            and word >> (value >> shift & 63) & 1
        ]
        if not passed:
            return []
        buckets, chains, size, first = self._buckets, self._chains, self._size, self._first
        found, steps = [], 0
        for reference in passed:
            value = reference[1]
            index = start = buckets[value % size]
            if not start or start < first:
                continue
            for link in chains[start - first : start - first + MAX_CHAIN]:
                if link ^ value < 2:
                    found.append((reference, index))
                index += 1
                if link & 1:
                    break
            if index - start > _USUAL_CHAIN:
                steps = _count_chain_steps(steps, index - start)
        return found

    def reachable(self) -> range:
        return range(self._first, self._first + len(self._chains))

    def chain_hashes(self) -> memoryview:
        """Return each reachable entry's hash, without the lowest bit, which ends a chain."""
        words = bytearray(self._chains)
        words[::4] = words[::4].translate(_WITHOUT_END_MARK)
        return memoryview(words).cast("I")

    def among(self, chain_hashes: Iterable[int]) -> frozenset[int]:
        """Return those of the hashes that some entry has."""
        bloom, mask, shift = self._bloom, self._mask, self._shift
        passed = (
            Reference("", value | lowest)
            for value in chain_hashes
            if (word := bloom[value >> 6 & mask]) >> (value & 63) & 3
            and word >> (value >> shift & 62) & 3
            for lowest in (0, 1)
        )
        return frozenset(one.hash & ~1 for one, _ in self.probe(passed))


class SysvHashTable:
    def __init__(self, file: AddressedFile, address: int) -> None:
        start, end = file.span(address, "hash table")
        self._file = file
        self._size, self._count = file.unpack(_SYSV_HEADER, start, "hash table")
        self._start = start + _SYSV_HEADER.size
        if self._start + 4 * (self._size + self._count) > end:
            raise DamagedError("its hash table has impossible sizes")
        if max(self._size, self._count) > MAX_HASH_WORDS:
            raise LimitError.past(MAX_HASH_WORDS, "entries in its hash table")

    @cached_property
    def _links(self) -> memoryview:
        """The buckets, and then the chains."""
        return _words(self._file, self._start, self._size + self._count)

    def probe(self, references: Iterable[Reference]) -> list[tuple[Reference, int]]:
        found: list[tuple[Reference, int]] = []
        steps = 0
        for reference in references if self._size else ():
            chain = self._chain(encode(reference.name))
            if len(chain) > _USUAL_CHAIN:
                steps = _count_chain_steps(steps, len(chain))
            found += ((reference, index) for index in chain)
        return found

    def _chain(self, name: bytes) -> list[int]:
        index = self._links[sysv_hash(name) % self._size]
        found: dict[int, None] = {}
        while 0 < index < self._count and index not in found and len(found) < MAX_CHAIN:
            found[index] = None
            index = self._links[self._size + index]
        return list(found)

    def reachable(self) -> range:
        return range(1, self._count)


def _count_chain_steps(steps: int, chain: int) -> int:
    """Add a long chain to the count. Past the limit, raise rather than miss its symbols."""
    if chain >= MAX_CHAIN or steps > _MAX_LONG_STEPS:
        raise LimitError("it has hash chains that are too long")
    return steps + chain
