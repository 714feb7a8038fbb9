"""The two hash functions of ELF symbol tables."""

from functools import lru_cache
from itertools import accumulate

_DIGITS = b"0123456789abcdefghijklmnopqrstuv"
_HIGH = bytes(_DIGITS[byte >> 5] for byte in range(256))
_LOW = bytes(_DIGITS[byte & 31] for byte in range(256))
_STEP = 512  # int() is quadratic in base 33, and may refuse more than 640 digits
_POWERS = list(accumulate(range(_STEP), lambda power, _: power * 33 & 0xFFFFFFFF, initial=1))


def gnu_hash(name: bytes) -> int:
    """Return the GNU hash of a name: h = h * 33 + byte, from 5381.

    That is the name read as a number in base 33, which int() does several times faster than a loop.
    A byte is too large for one digit, so its high and low bits are read apart.
    """
    result = 5381
    while name:
        part, name = name[:_STEP], name[_STEP:]
        value = (int(part.translate(_HIGH), 33) << 5) + int(part.translate(_LOW), 33)
        result = (result * _POWERS[len(part)] + value) & 0xFFFFFFFF
    return result


@lru_cache(1 << 14)  # the modules of an environment import much the same names
def hash_of(name: str) -> int:
    return gnu_hash(name.encode("utf-8", "surrogateescape"))


def sysv_hash(name: bytes) -> int:
    result = 0
    for byte in name:
        result = (result << 4) + byte
        result = (result ^ (result >> 24 & 0xF0)) & 0x0FFFFFFF
    return result
