"""The stages of reading a log, in order."""

from typing import BinaryIO

from symcheck.logs.clues import CLUE_KEYWORDS, ClueCollector
from symcheck.logs.decoding import decode
from symcheck.logs.matching import ERROR_KEYWORDS, LOAD_KEYWORDS, find_errors
from symcheck.logs.model import Log
from symcheck.logs.passages import Sieve, passages
from symcheck.logs.ranking import ErrorCollector


def read_log(source: str | bytes | BinaryIO) -> Log:
    """Read a log's text (a `str` is never a file name), its bytes, or a stream of them.

    Raises `NotALogError` for a binary file.
    """
    errors = ErrorCollector()
    clues = ClueCollector()
    sieve = Sieve(ERROR_KEYWORDS | CLUE_KEYWORDS, vital=LOAD_KEYWORDS)
    is_empty = True
    for passage in passages(decode(source), sieve):
        is_empty = is_empty and not passage.text.strip()
        for error in find_errors(passage):
            errors.add(error)
        clues.read(passage)
    ranked = errors.ranked()
    return Log(ranked, clues.result(ranked), errors.overflowed, sieve.has_skipped, is_empty)
