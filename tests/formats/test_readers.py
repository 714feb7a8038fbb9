import os
import random
import sys
from pathlib import Path

import pytest

from symcheck.errors import DamagedError
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.hashes import gnu_hash, sysv_hash
from symcheck.formats.kinds import Format
from symcheck.formats.reader import Reader
from symcheck.platforms.linux.loader import LinuxLoader
from symcheck.targets.discovery import discover
from tests.formats.comparing import assert_readers_agree
from tests.formats.writer import TLS, Library, Need, Symbol, Use, use

SAMPLE = Library(
    ["libc.so.6"],
    ["plain", Symbol("old", "V1", default=False), Symbol("t", type=TLS)],
    [use("puts", "call", Need("libc.so.6", "GLIBC_2.17")), Use(None, "initial exec"), "gone"],
    soname="libsample.so",
    runpath="$ORIGIN",
    tls=8,
)


@pytest.fixture(scope="module")
def lief():
    reader = Reader(always_lief=True)
    yield reader
    reader.close()


@pytest.mark.parametrize("name", ["libc.so.6", "libm.so.6", "libstdc++.so.6", "libgomp.so.1"])
def test_the_readers_agree_on_system_libraries(shop, lief, name):
    assert_readers_agree(shop.run("g++", f"-print-file-name={name}").strip(), Reader(), lief)


def test_the_readers_agree_on_the_interpreter(lief):
    assert_readers_agree(sys.executable, Reader(), lief)


def test_exports_are_what_nm_lists(shop):
    path = shop.run("g++", "-print-file-name=libstdc++.so.6").strip()
    listed = shop.run("nm", "-D", "--defined-only", "--format=just-symbols", path).split()
    exports = Reader().read(path).symbols.exports()
    assert sorted(symbol.name for symbol in exports) == sorted(n.split("@")[0] for n in listed)


@pytest.mark.parametrize("machine", ["x86_64", "aarch64", "i686"])
def test_each_machine(shop, lief, machine):
    reader = lief if machine == "i686" else Reader()
    binary = reader.read(str(shop.write("a.so", SAMPLE.encode(machine))))
    assert (binary.header.processor.architecture, binary.name) == (machine, "libsample.so")
    assert [(r.name, r.version, r.call_only) for r in binary.imports] == [
        ("gone", None, False),
        ("puts", "GLIBC_2.17", True),
    ]
    (own_block,) = binary.lookups.specials
    assert own_block.type in elf.machine(binary.header.machine).initial_exec
    assert binary.symbols.search("l") == ["old", "plain"]


def test_names_that_are_not_utf8(shop, lief):
    content = Library(["libXX.so"], uses=["fXX"]).encode().replace(b"XX", b"\xff\xfe")
    path = shop.write(os.fsdecode(b"\xe9.so"), content)
    assert_readers_agree(path, Reader(), lief)
    assert os.fsencode(Reader().read(str(path)).needed[0]) == b"lib\xff\xfe.so"


def test_a_file_that_has_changed_is_read_again(shop):
    reader = Reader()
    for name in ("one", "another" * 9):
        path = shop.write("a.so", Library(soname=name).encode())
        assert reader.read(str(path)).name == name


def test_more_files_than_descriptors_are_kept(shop):
    reader, before = Reader(), len(os.listdir("/proc/self/fd"))
    binaries = [reader.read(str(shop.write(f"{n}.so", SAMPLE.encode()))) for n in range(400)]
    assert all(binary.symbols.defines("plain") for binary in binaries)
    assert len(os.listdir("/proc/self/fd")) - before < 300


@pytest.mark.parametrize(
    ("name", "gnu", "sysv"),
    [(b"", 5381, 0), (b"printf", 0x156B2BB8, 0x077905A6), (b"GLIBC_2.2.5", None, 0x09691A75)],
)
def test_known_hashes(name, gnu, sysv):
    assert sysv_hash(name) == sysv
    assert gnu is None or gnu_hash(name) == gnu


def test_the_hash_of_a_long_name():
    name, value = random.Random(0).randbytes(3000), 5381
    for byte in name:
        value = (value * 33 + byte) % 2**32
    assert gnu_hash(name) == value


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"", Format.EMPTY),
        (b"\xcf\xfa\xed\xfe\0", Format.MACH_O),
        (b"MZ\x90\0", Format.PE),
        (b"!<arch>\n", Format.STATIC_LIBRARY),
        (b"version https://git-lfs.github.com/spec/v1\n", Format.LFS_POINTER),
        (b"INPUT(libb.so.1)\n", Format.LINKER_SCRIPT),
        (b"libb.so.1", Format.FLATTENED_LINK),
        (b"<!DOCTYPE html>", Format.WEB_PAGE),
        (b"\0\1\2", Format.UNKNOWN),
    ],
)
def test_other_formats_are_named(shop, content, kind):
    path, reader = str(shop.write("a.so", content)), Reader()
    assert reader.header(path).format is kind
    with pytest.raises(DamagedError, match="no ELF, PE or Mach-O binary"):
        reader.read(path)


def test_a_pipe_is_not_opened(shop):
    os.mkfifo("a.so")
    assert Reader().header("a.so").format is Format.SPECIAL


@pytest.mark.parametrize(("hashes", "count"), [("gnu", 1200), ("sysv", 600), ("lief", 100)])
def test_damage_gives_a_verdict_and_never_an_exception(shop, lief, hashes, count):
    environment = discover(None, Reader())
    reader = lief if hashes == "lief" else environment.reader
    loader = LinuxLoader(environment.tree, reader, environment.system)
    process, chance, verdicts = loader.start(sys.executable, {}), random.Random(0), set()
    sound = Library(**{**vars(SAMPLE), "hashes": (hashes.replace("lief", "gnu"),)})
    sound = sound.encode(os.uname().machine)
    for number in range(count):
        content = bytearray(sound)
        for _ in range(chance.randint(1, 3)):
            at = chance.choice((chance.randrange(16, 300), chance.randrange(512, len(sound) - 8)))
            noise = chance.choice((b"\0", b"\xff", b"\xff" * 8, b"\0" * 8, chance.randbytes(1)))
            content[at : at + len(noise)] = noise
        Path(f"{number}.so").write_bytes(content)
        load = loader.open(process, f"./{number}.so")
        verdicts.add(load.verdict)
        if load.root:
            list(load.root.image.symbols.exports())
            load.root.image.symbols.search("a")
    assert verdicts >= {"fails", "crashes"}
