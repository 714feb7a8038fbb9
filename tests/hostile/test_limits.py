"""Small files that would make us do huge work. Each has to meet its limit, and not a timer."""

import platform
import struct
import sys
import zipfile
from itertools import islice, product

import pytest

from symcheck.context import session
from symcheck.errors import InputError, LimitError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf import indexed_symbols
from symcheck.formats.elf.linker_tables import unexported_definitions
from symcheck.formats.reader import Reader
from symcheck.platforms.linux import mapping
from symcheck.platforms.linux.ld_cache import LibraryCache
from symcheck.symbols import parse_name
from tests.hostile.forge import Forge

GB = 1 << 30
HOLE = 64 * GB
LONG = "a" * 65_000


def sharing_one_name(here):
    file = Forge()
    file.undefined = [file.string(LONG)] * 2000
    file.write(here / "x.so")


def needing_one_name(here):
    file = Forge()
    start = file.string(LONG[:4000])
    file.named = [(elf.DT_NEEDED, start + n) for n in range(400)]
    file.write(here / "x.so")


def using(names, library):
    def write(here):
        library().write(here / "liba.so")
        Forge(["liba.so"], uses=names, rpath="$ORIGIN").write(here / "x.so")

    return write


def one_bucket(names):
    file = Forge(defines=names)
    file.buckets = 1
    return file


def one_sysv_loop(names):
    file, size = Forge(defines=names), len(names)
    words = (1, size + 1, 1, *range(1, size + 1), 1)
    table = file.table(struct.pack(f"<{len(words)}I", *words))
    file.values = {elf.DT_GNU_HASH: None, elf.DT_HASH: table}
    return file


def sparse(values):
    def write(here):
        file = Forge(uses=["absent"])
        file.values = {t: file.table(v) if isinstance(v, bytes) else v for t, v in values.items()}
        file.write(here / "x.so", HOLE)

    return write


def plain(**fields):
    return lambda here: Forge(**fields).write(here / "x.so")


def with_filters(here):
    file = Forge()
    for number in range(1001):
        file.name(elf.DT_AUXILIARY, f"lib{number}.so")
    file.write(here / "x.so")


def with_segments(here):
    file = Forge()
    file.segments = [(elf.PT_NOTE, 4, 0, 0, 64, 64, 4)] * 60_000
    file.write(here / "x.so")


def with_versions(here):
    """Each requirement leads to the same list."""
    file = Forge(["libc.so.6"])
    needs = [struct.pack("<HHIII", 1, 1, 1, 16 * (100 - n), 16) for n in range(100)]
    names = [struct.pack("<IHHII", 1, 0, 2, 1, 16 * (n < 99)) for n in range(100)]
    file.values = {elf.DT_VERNEED: file.table(b"".join(needs + names))}
    file.write(here / "x.so")


def with_a_long_line_of_libraries(here):
    for number in range(1002):
        name = f"lib{number}.so" if number else "x.so"
        Forge([f"lib{number + 1}.so"], rpath="$ORIGIN").write(here / name)


NUMBERED = [f"f{n}" for n in range(5000)]
COLLIDING = ["".join(parts) for parts in islice(product(("az", "bY"), repeat=12), 2000)]
PAST_A_LIMIT = {
    "shared name": (sharing_one_name, "bytes of symbol names"),
    "endless name": (plain(uses=[LONG * 2]), "bytes in one name"),
    "shared library name": (needing_one_name, "bytes of library names"),
    "huge number": (plain(needs=["libcudart.so." + "9" * 5000]), "in the name of a library"),
    "one bucket": (using(NUMBERED[-1:], lambda: one_bucket(NUMBERED)), "hash chains"),
    "one hash": (using(COLLIDING, lambda: Forge(defines=COLLIDING)), "hash chains"),
    "one loop": (using(NUMBERED, lambda: one_sysv_loop(NUMBERED[:999])), "hash chains"),
    "relocations": (sparse({elf.DT_RELA: 1 << 20, elf.DT_RELASZ: 48 * GB}), "relocations"),
    "bloom": (sparse({elf.DT_GNU_HASH: struct.pack("<4I", 1, 1, 2 * GB, 6)}), "hash table"),
    "buckets": (sparse({elf.DT_GNU_HASH: struct.pack("<4I", 2 * GB, 1, 1, 6)}), "hash table"),
    "chains": (
        sparse({elf.DT_GNU_HASH: None, elf.DT_HASH: struct.pack("<2I", 1, 2 * GB)}),
        "hash table",
    ),
    "needs": (plain(needs=NUMBERED), "dynamic entries"),
    "needs by folders": (
        plain(needs=NUMBERED[:4000], rpath=":".join(f"/{name}" for name in NUMBERED)),
        "places to look",
    ),
    "filters": (with_filters, "filters"),
    "segments": (with_segments, "segments"),
    "versions": (with_versions, "symbol versions"),
    "libraries": (with_a_long_line_of_libraries, "1,000 libraries"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_past_a_limit_there_is_no_verdict(cli, here, name):
    write, words = PAST_A_LIMIT[name]
    write(here)
    status, out, err = cli("x.so")
    assert (status, out) == (2, "")
    assert "x.so: too much to check" in err and words in err


@pytest.mark.parametrize("command", ["graph x.so", "fix -- gcc -shared a.c -o x.so"])
def test_other_commands_refuse_too(cli, here, command):
    sharing_one_name(here)
    status, _, err = cli(*command.split())
    assert status == 2 and "too much to check" in err


@pytest.mark.parametrize("name", ["shared name", "shared library name", "relocations"])
def test_lief_has_limits_too(cli, here, name):
    PAST_A_LIMIT[name][0](here)
    status, _, err = cli("x.so", "--reader", "lief")
    assert status == 2 and "too much to check" in err


@pytest.mark.parametrize(
    "values", [{elf.DT_RELA: 1 << 30}, {elf.DT_RELASZ: 24 << 20}, {elf.DT_VERNEED: 1 << 30}]
)
@pytest.mark.parametrize("reader", ["auto", "lief"])
def test_a_table_that_cannot_be_read_is_not_an_empty_one(cli, here, reader, values):
    file = Forge(uses=["malloc"])
    file.values = values
    file.write(here / "x.so")
    (result,) = cli("x.so", "--reader", reader, "--format", "json").results
    assert (result["verdict"], result["findings"][0]["cause"]) == ("crashes", "corrupt-file")


@pytest.mark.parametrize("cut", [0, 1])
@pytest.mark.parametrize("way", ["file", "env", "wheel"])
def test_imports_that_cannot_be_read_are_a_finding(cli, here, site, way, cut):
    file = Forge(["libabsent.so"])
    file.undefined = [1 << 30]
    content = file.encode()[: -cut or None]
    members = {"a/x.so": content, "a/y.so": Forge(defines=["PyInit_y"]).encode()}
    members["a-1.dist-info/RECORD"] = b"a/x.so,,\na/y.so,,\n"
    members["a-1.dist-info/METADATA"] = members["a-1.dist-info/WHEEL"] = b"Wheel-Version: 1.0\n"
    name = f"a-1-cp311-abi3-manylinux_2_17_{platform.machine()}.whl"
    with zipfile.ZipFile(here / name, "w") as wheel:
        for member, data in members.items():
            wheel.writestr(member, data)
        wheel.extractall(here if way == "wheel" else site)
    status, out, _ = cli({"file": site / "a/x.so", "env": "env", "wheel": name}[way])
    assert status == 1 and "corrupt-file" in out


def test_lief_finds_every_symbol_without_section_headers(cli, here):
    using(NUMBERED[-3:], lambda: Forge(defines=NUMBERED, uses=["malloc"]))(here)
    assert cli("x.so", "--reader", "lief").status == 0


def test_a_long_chain_within_the_limit_is_followed_to_its_end(cli, here):
    using(NUMBERED[3999:4000], lambda: one_bucket(NUMBERED[:4000]))(here)
    assert cli("x.so").status == 0


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_in_a_folder_a_limit_costs_one_result(cli, here, forking, jobs):
    sharing_one_name(here)
    one_bucket(NUMBERED).write(here / "chain.so")
    Forge(uses=["malloc"]).write(here / "good.so")
    answer = cli(".", "--jobs", jobs, "--format", "json")
    verdicts = {result["path"].rpartition("/")[2]: result["verdict"] for result in answer.results}
    assert (verdicts["good.so"], verdicts["x.so"], answer.status) == ("loads", "unknown", 2)
    assert answer.err.count("x.so: ") == 1


def test_in_a_wheel_a_limit_spares_the_other_members(cli, here):
    name = f"a-1-cp311-abi3-linux_{platform.machine()}.whl"
    with zipfile.ZipFile(here / name, "w") as wheel:
        wheel.writestr("a-1.dist-info/METADATA", "Name: a\nVersion: 1\n")
        wheel.writestr("a-1.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        wheel.writestr("a/chain.so", one_bucket(NUMBERED).encode())
        wheel.writestr("a/good.so", Forge(uses=["malloc"]).encode())
    status, out, err = cli(name)
    assert status == 2 and "good.so: loads" in out and "chain.so" in err


def test_a_hostile_neighbour_changes_no_verdict(cli, here):
    one_bucket(NUMBERED).write(here / "libchain.so")
    Forge(defines=["wanted"]).write(here / "libgood.so")
    Forge(uses=["absent"]).write(here / "x.so")
    assert cli("x.so").status == 1
    assert "libgood.so" in cli("which", "wanted").out


def bomb(number, levels=14):
    repeats = "".join(f"S_IS{digit}_S{digit}_E" for digit in "0123456789ABCDEF"[:levels])
    return f"_Z4f{number:03}1AIiiE{repeats}"


@pytest.mark.parametrize(
    "names", [[f"f{n}" for n in range(10_001)], [*map(bomb, range(999))]], ids=["many", "long"]
)
def test_too_many_symbols_keep_their_verdict_and_get_no_cause(cli, here, names):
    Forge(uses=names).write(here / "x.so")
    answer = cli("x.so", "--format", "json")
    ((finding,),) = (result["findings"] for result in answer.results)
    assert (answer.status, finding["cause"]) == (1, "unresolved-symbol")
    assert [symbol["name"] for symbol in finding["symbols"]] == names
    assert "too many, or too long" in finding["evidence"][0] and len(answer.out) < 10 << 20
    assert cli("graph", "x.so").status == 1


def test_a_library_that_is_off_the_path_explains_any_number_of_symbols(cli, here):
    names = [f"f{n}" for n in range(10_001)]
    Forge(defines=names).write(here / "lib/liba.so")
    Forge(["liba.so"], uses=names).write(here / "x.so")
    (result,) = cli("x.so", "--format", "json").results
    assert [finding["cause"] for finding in result["findings"]] == ["library-unreachable"]


def test_a_diagnosis_that_runs_out_of_time_keeps_the_verdict(cli, here, monkeypatch):
    Forge(uses=["absent"]).write(here / "x.so")
    monkeypatch.setattr(session, "_SECONDS", 0)
    status, out, _ = cli("x.so")
    assert status == 1 and "will not load" in out and "was given up" in out


def test_a_load_that_runs_out_of_time_has_no_verdict(cli, here, monkeypatch):
    Forge().write(here / "x.so")
    monkeypatch.setattr(mapping, "_MAX_SECONDS", 0)
    assert cli("x.so").status == 2


def test_a_symbol_without_a_name_is_reported(cli, here):
    Forge(uses=[""]).write(here / "x.so")
    assert cli("x.so").status == 1


def test_huge_sections_are_searched_in_part_or_not_at_all(here):
    file = Forge().section(".rodata", b"libcudnn.so.9\0", 60 * GB)
    file.section(".strtab", b"\0f\0").section(".symtab", size=60 * GB).write(here / "x.so", HOLE)
    binary = Reader().read("x.so")
    assert binary.strings_matching(rb"libcu\w+") == {"libcudnn"}
    assert unexported_definitions(Reader().sandbox, binary.header, ["f"]) == set()


def test_a_search_of_names_ends(here, monkeypatch):
    monkeypatch.setattr(indexed_symbols, "_MAX_HITS", 100)
    symbols = Reader().read(str(Forge(defines=NUMBERED[:200]).write(here / "x.so"))).symbols
    assert symbols.count_names("f") == 100
    with pytest.raises(LimitError):
        symbols.search("f")


def test_a_name_that_demangles_to_a_book_is_not_taken_apart():
    assert (parse_name(bomb(1, 3)).kind, parse_name(bomb(1)).kind) == ("function", "other")


def test_a_command_of_too_many_words_is_refused(cli):
    status, _, err = cli("fix", "--", "gcc -o x.so" + " a" * 60_000)
    assert status == 2 and "too long" in err


def test_a_loader_cache_of_too_many_entries_is_refused():
    content = struct.pack("<20sI24x", b"glibc-ld.so.cache1.1", 50_001) + bytes(24 * 50_001)
    with pytest.raises(InputError, match="50,000 entries"):
        LibraryCache(content, Reader().header(sys.executable))
