"""Tells, before demangling, whether a name's text stays small.

The demangler cannot be stopped once called, and each back-reference can double its output.
"""

import re

from symcheck.symbols.bounds.cursor import TooLargeError, UnreadableError
from symcheck.symbols.bounds.grammar import Reader

# GNU's demangler refuses longer names too. It also keeps every recursion shallow.
MAX_NAME = 1024
MAX_ESTIMATE = 1 << 20
_MAX_UNMEASURED = 1 << 16

# Whatever may print something a second time. A match inside an identifier only costs time.
_REPEATS = re.compile(r"S(?=[0-9A-Z]*_)|T(?=\d*_)|(?<=[RO])T|[CDU]\d|CI|D[vOw]|[AM](?![a-z\d])")
# Pack expansions repeat many times, and a conversion operator makes the parser backtrack.
_MULTIPLIES = r"Dp|sp|cv"
# Only recent demanglers read these, and a name must give the same text on every machine.
_RECENT = r"T[nk]|UlT[ytp]|DF|Q"
# After a fault in such a scope, GCC 12's demangler loops for ever on a stray C, D or U.
_NEW_SCOPE = r"sr[0-9a-zCUL]"
_MAY_LOOP = re.compile(_NEW_SCOPE + r".*(?:C(?![1-5])|D(?![01245tT])|U(?![lt]))", re.DOTALL)
_MUST_MEASURE = re.compile(f"{_MULTIPLIES}|{_RECENT}|{_NEW_SCOPE}")


def is_safe(name: str) -> bool:
    """Whether demangling `name`, which starts with `_Z`, takes little time and memory."""
    if len(name) > MAX_NAME:
        return False
    if not name.isascii():
        # Lengths in a mangled name count bytes.
        name = name.encode("utf-8", "replace").decode("latin-1")
    doubled = len(name) << len(_REPEATS.findall(name))
    if doubled <= _MAX_UNMEASURED and not _MUST_MEASURE.search(name):
        return True
    size = estimate(name)
    return size is not None and size <= MAX_ESTIMATE


def estimate(name: str) -> int | None:
    """A bound on the name's length with every reference written out; None if there is none."""
    sizes = []
    # `sr` has had two grammars, and the demangler tries both.
    for old_scopes in (False, True) if "sr" in name else (False,):
        try:
            sizes.append(_measure(name, old_scopes))
        except UnreadableError:
            if not old_scopes and _MAY_LOOP.search(name):
                return None
        except (TooLargeError, RecursionError):
            return None
    return max(sizes, default=None)


def _measure(name: str, old_scopes: bool) -> int:
    first = Reader(name)
    first.old_scopes = old_scopes
    first.symbol()
    if not first.conversions and first.shortest_expansion >= first.longest_pack:
        return first.size
    # A pack, or a conversion's type, was used before it was defined.
    second = Reader(name)
    second.old_scopes = old_scopes
    second.longest_pack, second.forward_size = first.longest_pack, first.widest_argument
    second.symbol()
    return second.size
