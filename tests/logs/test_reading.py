import gzip
import html
import io
import json
import random
import re
from itertools import islice, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symcheck.logs.model import Log, NotALogError
from symcheck.logs.passages import BLOCK, HEAD_BLOCKS
from symcheck.logs.reading import read_log
from tests.logs.messages import MANGLED, MESSAGES

TEXTS = [text for text, _, _ in MESSAGES]
TRACEBACK = f"""\
torch==2.4.0
g++ -shared a.cc \\
  -o a.so
Traceback (most recent call last):
  File "/home/zoë/miniconda3/lib/python3.11/a.py", line 1, in <module>
ImportError: /home/zoë/a.so: undefined symbol: {MANGLED}
"""
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def prefixed(prefix):
    return lambda text: "".join(prefix + line for line in text.splitlines(keepends=True))


def notebook(text):
    return {"cells": [{"outputs": [{"text": text.splitlines(keepends=True)}]}]}


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-le": lambda text: text.encode("utf-16-le"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "ansi": lambda text: re.sub(r"(\w+Error|undefined)", "\x1b[0;31m\\1\x1b[0m", text),
    "actions": prefixed("2025-03-01T10:00:00.1234567Z "),
    "rank": prefixed("[rank0]: "),
    "docker": prefixed("#8 12.34 "),
    "pytest": prefixed("E   "),
    "ray": prefixed("(Worker pid=71) "),
    "quote": prefixed("> > "),
    "fence": lambda text: f"```python\n{text}\n```",
    "html": lambda text: "<pre>" + html.escape(text).replace("\n", "<br>") + "</pre>",
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "notebook": lambda text: json.dumps(notebook(text), indent=1),
    "json": lambda text: json.dumps({"body": text + "\n"}),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_reads_alike(way):
    assert read_log(SAVED[way](TRACEBACK)) == read_log(TRACEBACK)
    for text in TEXTS:
        assert read_log(SAVED[way](text)).errors == read_log(text).errors


@pytest.mark.parametrize(
    "before", ["\u2018x\u2019 \u201cy\u201d\n".encode() * 20 + b"\xe2", "错误\n".encode("gbk") * 50]
)
def test_bytes_of_no_one_encoding_do_not_hide_an_error(before):
    assert read_log(before + b"\n" + TRACEBACK.encode()).errors[0].symbol == MANGLED


def test_latin_1():
    assert read_log(TRACEBACK.encode("latin-1")).errors[0].path == "/home/zoë/a.so"


def test_collapsed_onto_one_line():
    collapsed, plain = read_log(" ".join(TRACEBACK.split())), read_log(TRACEBACK)
    assert collapsed.errors == plain.errors
    assert collapsed.clues.compiler_commands == plain.clues.compiler_commands


@seeded
@given(st.lists(st.sampled_from(TEXTS), max_size=5), st.sampled_from(sorted(SAVED)))
def test_any_log_reads_alike_however_saved(messages, way):
    text = "".join(f"{message}\n\n" for message in ["start", *messages])
    assert read_log(SAVED[way](text)) == read_log(text)


@seeded
@given(st.lists(st.tuples(st.sampled_from(TEXTS), st.slices(150), st.text(max_size=4))))
def test_scraps_of_messages_never_raise(scraps):
    text = "".join(message[part.start : part.stop] + glue for message, part, glue in scraps)
    for error in read_log(" " * 2000 + text).errors:
        assert not re.search(r"[\x00-\x1f\x7f-\x9f]", error.text)


@seeded
@given(st.binary())
def test_any_bytes_are_read_or_refused(data):
    try:
        assert isinstance(read_log(data), Log)
    except NotALogError as error:
        assert "not a log" in str(error)


@pytest.mark.parametrize(
    "data",
    [b"\x7fELF\x02\x01", b"PK\x03\x04", gzip.compress(b"a"), random.Random(0).randbytes(4000)],
    ids=["elf", "zip", "gzip", "noise"],
)
def test_a_binary_is_refused(data):
    with pytest.raises(NotALogError, match="not a log"):
        read_log(data)


def test_a_pipe_that_gives_a_byte_at_a_time():
    class Trickle(io.BytesIO):
        def read(self, size=-1):
            return super().read(1)

    assert read_log(Trickle(TRACEBACK.encode("utf-16"))) == read_log(TRACEBACK)


@pytest.mark.parametrize("filler", [" ", "\n"])
@pytest.mark.parametrize("overhang", range(0, 110, 11))
def test_an_error_across_the_edge_of_a_block(filler, overhang):
    padding = (f"ok{filler}" * BLOCK)[: BLOCK - overhang - 1] + filler
    assert read_log(padding + TEXTS[0] + filler + padding).errors == read_log(TEXTS[0]).errors


@pytest.mark.parametrize("separator", ["\n", " "])
@pytest.mark.parametrize("way", ["crlf", "utf-16", "ansi"])
def test_an_error_deep_in_a_long_log(separator, way):
    noise = separator.join(f"step {n} took {n % 7} ms" for n in range(BLOCK * HEAD_BLOCKS // 15))
    text = separator.join([noise, TEXTS[0], noise])
    assert read_log(SAVED[way](text)).errors == read_log(TEXTS[0]).errors


def _noise(line):
    """Enough different lines to use up the looks that a keyword gets."""
    words = ("".join(letters) for letters in product("abcdefghij", repeat=5))
    return "".join(line.format(word) for word in islice(words, BLOCK * 50 // len(line)))


def test_a_missing_version_amid_lines_that_say_not_found():
    noise = _noise("image {} not found, so it is left out of this epoch\n")
    log = read_log(f"{noise}/lib64/libc.so.6: version `GLIBC_2.34' not found\n{noise}")
    assert [error.version for error in log.errors] == ["GLIBC_2.34"]


@pytest.mark.parametrize(
    ("line", "is_partly_read"),
    [("image {} not found, so it is left out\n", True), ("Error rate for {} is low\n", False)],
)
def test_a_log_says_if_an_error_may_have_been_passed_over(line, is_partly_read):
    assert read_log(_noise(line)).is_partly_read is is_partly_read


def test_a_rotated_log_starts_with_a_hole():
    assert read_log(b"\0" * 5000 + b"\n" + TRACEBACK.encode()) == read_log("\n" + TRACEBACK)


def test_utf_16_that_is_cut_in_a_character():
    assert read_log((TRACEBACK + "\n\n").encode("utf-16")[:-1]) == read_log(TRACEBACK)


def test_damaged_utf_16_is_refused():
    with pytest.raises(NotALogError, match="damaged text"):
        read_log(f"\ud83d{TRACEBACK}".encode("utf-16", "surrogatepass"))
