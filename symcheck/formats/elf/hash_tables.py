"""The two kinds of hash table, walked as the loader walks them."""

import struct
from collections.abc import Iterable, Iterator
from functools import cached_property

from symcheck.errors import DamagedError, LimitError
from symcheck.formats.elf.hashes import sysv_hash
from symcheck.formats.elf.mapped_file import MappedFile
from symcheck.formats.elf.symbols import Reference, encode
from symcheck.formats.limits import MAX_HASH_WORDS

# Linkers make chains of a few entries. A longer one is a loop, or is made to stall us.
MAX_CHAIN = 4096
_USUAL_CHAIN, _MAX_LONG_STEPS = 64, 250_000  # steps along longer chains, in one batch of look-ups

_WITHOUT_END_MARK = bytes(byte & ~1 for byte in range(256))

_GNU_HEADER = struct.Struct("<IIII")
_SYSV_HEADER = struct.Struct("<II")
_word = struct.Struct("<I").unpack_from


class GnuHashTable:
    def __init__(self, mapped: MappedFile, address: int) -> None:
        start, self._end = mapped.span(address, "hash table")
        self._mapped = mapped
        self._size, self._first, words, self._shift = mapped.unpack(
            _GNU_HEADER, start, "hash table"
        )
        self._bloom_start = start + _GNU_HEADER.size
        self._buckets = self._bloom_start + 8 * words
        self._chains = self._buckets + 4 * (self._size - self._first)
        if (
            (self._size and not words)
            or words & (words - 1)
            or self._buckets + 4 * self._size > self._end
        ):
            raise DamagedError("its hash table has impossible sizes")
        if words + self._size > MAX_HASH_WORDS:
            raise LimitError.past(MAX_HASH_WORDS, "entries in its hash table")
        self._mask = words - 1
        self._shift &= 63

    @cached_property
    def _bloom(self) -> memoryview:
        return memoryview(self._mapped.data[self._bloom_start : self._buckets]).cast("Q")

    def probe(self, references: Iterable[Reference]) -> Iterator[tuple[Reference, list[int]]]:
        """For each name that passes the Bloom filter, the entries that have its hash."""
        if not self._size:
            return
        bloom, mask, shift = self._bloom, self._mask, self._shift
        passed = [
            reference
            for reference in references
            if (word := bloom[(value := reference[1]) >> 6 & mask]) >> (value & 63) & 1
            and word >> (value >> shift & 63) & 1
        ]
        data, buckets, chains, size = self._mapped.data, self._buckets, self._chains, self._size
        steps = 0
        for reference in passed:
            value, found = reference[1], []
            index = first = _word(data, buckets + 4 * (value % size))[0]
            for index in self._run(first):
                (link,) = _word(data, chains + 4 * index)
                if link ^ value < 2:
                    found.append(index)
                if link & 1:
                    break
            if index - first > _USUAL_CHAIN:
                steps = _spend(steps, index - first + 1)
            yield reference, found

    def reachable(self) -> range:
        data = self._mapped.data
        buckets = memoryview(data[self._buckets : self._buckets + 4 * self._size]).cast("I")
        last = -1
        for last in self._run(max(buckets, default=0)):
            if _word(data, self._chains + 4 * last)[0] & 1:
                break
        return range(self._first, last + 1)

    def chain_hashes(self) -> memoryview:
        """Of each reachable entry, without the lowest bit, which is used to end a chain."""
        entries = self.reachable()
        if len(entries) > MAX_HASH_WORDS:
            raise LimitError.past(MAX_HASH_WORDS, "entries in its hash table")
        start = self._chains + 4 * entries.start
        words = bytearray(self._mapped.data[start : start + 4 * len(entries)])
        words[::4] = words[::4].translate(_WITHOUT_END_MARK)
        return memoryview(words).cast("I")

    def among(self, chain_hashes: Iterable[int]) -> frozenset[int]:
        """Those that some entry has."""
        bloom, mask, shift = self._bloom, self._mask, self._shift
        passed = (
            Reference("", value | lowest)
            for value in chain_hashes
            if (word := bloom[value >> 6 & mask]) >> (value & 63) & 3
            and word >> (value >> shift & 62) & 3
            for lowest in (0, 1)
        )
        return frozenset(one.hash & ~1 for one, found in self.probe(passed) if found)

    def _run(self, first: int) -> range:
        if not first or first < self._first:
            return range(0)
        return range(first, min(first + MAX_CHAIN, (self._end - self._chains) // 4))


class SysvHashTable:
    def __init__(self, mapped: MappedFile, address: int) -> None:
        start, end = mapped.span(address, "hash table")
        self._mapped = mapped
        self._size, self._count = mapped.unpack(_SYSV_HEADER, start, "hash table")
        self._buckets = start + _SYSV_HEADER.size
        self._chains = self._buckets + 4 * self._size
        if self._chains + 4 * self._count > end:
            raise DamagedError("its hash table has impossible sizes")
        if self._count > MAX_HASH_WORDS:
            raise LimitError.past(MAX_HASH_WORDS, "entries in its hash table")

    def probe(self, references: Iterable[Reference]) -> Iterator[tuple[Reference, list[int]]]:
        steps = 0
        for reference in references:
            chain = self._chain(encode(reference.name))
            if len(chain) > _USUAL_CHAIN:
                steps = _spend(steps, len(chain))
            yield reference, chain

    def _chain(self, name: bytes) -> list[int]:
        if not self._size:
            return []
        data = self._mapped.data
        (index,) = _word(data, self._buckets + 4 * (sysv_hash(name) % self._size))
        found: dict[int, None] = {}
        while 0 < index < self._count and index not in found and len(found) < MAX_CHAIN:
            found[index] = None
            (index,) = _word(data, self._chains + 4 * index)
        return list(found)

    def reachable(self) -> range:
        return range(1, self._count)


def _spend(steps: int, chain: int) -> int:
    """To give up on a chain in silence would be to call its last symbols undefined."""
    if chain >= MAX_CHAIN or steps > _MAX_LONG_STEPS:
        raise LimitError("it has hash chains that are too long")
    return steps + chain
