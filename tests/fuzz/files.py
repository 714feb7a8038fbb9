"""Targets that read a file: ELF, fatbin, `ar`, ld.so.cache and the catalogue."""

import json
import os
import shutil
import struct
import sys
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from symcheck import Report
from symcheck.catalogue.blocks import CatalogueError
from symcheck.catalogue.release import Release
from symcheck.catalogue.table import Place, Table, key_of, pack_table
from symcheck.checks.core.file import check_file
from symcheck.checks.options import Options
from symcheck.context.session import Session
from symcheck.errors import DamagedError, InputError
from symcheck.formats.archive import is_archive, read_members
from symcheck.formats.elf import constants as elf
from symcheck.formats.elf.device_code import device_code
from symcheck.formats.reader import Reader
from symcheck.platforms.linux.ld_cache import LibraryCache
from symcheck.simulation.scenario import Scenario
from symcheck.targets.discovery import discover
from tests.formats.writer import TLS, Library, Need, Symbol, use
from tests.hostile.forge import Forge

_FILES_FOR_EACH_SESSION = 300  # a session remembers every file, and an inode must not come back


class FileTarget:
    reader = "auto"

    def __init__(self, scratch):
        self._scratch, self._numbers, self.session = scratch / "inputs", count(), None

    def write(self, content, name="x.so"):
        number = next(self._numbers)
        if number % _FILES_FOR_EACH_SESSION == 0:
            self._renew()
        path = self._scratch / str(number) / "lib" / name
        path.parent.mkdir(parents=True)
        path.write_bytes(content)
        return path

    def header(self, content):
        path = self.write(content)
        return self.session.target.reader.header(str(path))

    def close(self):
        if self.session:
            self.session.target.reader.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _renew(self):
        self.close()
        target = discover(None, Reader(always_lief=self.reader == "lief"))
        self.session = Session(replace(target, named_gpus=["sm_90"]))
        # The machine's own libraries are the same for every input, and would take most of the time.
        vars(self.session.libraries).update(system=[], _installed=[])


class Elf(FileTarget):
    """The index and the loader."""

    def seeds(self):
        sample = Library(
            needs=["libc.so.6"],
            defines=["PyInit_x", "_ZN1a1fEi", Symbol("old", "V_1"), Symbol("own", type=TLS)],
            uses=[
                use("malloc", "call", Need("libc.so.6", "GLIBC_2.2.5")),
                use("errno", "initial exec", type=TLS),
                *("dlopen", "PyCapsule_GetPointer", "PyModule_Create2"),
            ],
            soname="libx.so",
            runpath="$ORIGIN:/$LIB",
            tls=16,
        )
        sections = Forge(["libc.so.6"], ["f"], ["dlopen", "hidden"])
        sections.section(".rodata", b"libcudnn.so.8\0").section(".comment", b"GCC: (GNU) 4.8.5\0")
        sections.section(".symtab", bytes(24) + struct.pack("<IBBH16x", 1, 2, 0, 1))
        sections.section(".strtab", b"\0hidden\0").section(".nv_fatbin", _fatbin())
        sysv = Library(**{**vars(sample), "hashes": ("sysv",), "auxiliaries": ["libm.so.6"]})
        return [sample.encode(os.uname().machine), sysv.encode(), sections.encode()]

    def run(self, data):
        path = str(self.write(data))
        with suppress(InputError):
            attempt = self.session.simulator.attempt(path, Scenario())
            if attempt.verdict == "loads":
                assert attempt.load.root.image.lookups
            if attempt.load.root:
                list(attempt.load.root.image.symbols.exports())
                attempt.load.root.image.symbols.search("a")


class Check(Elf):
    """The whole diagnosis, of the file itself and of a sound one that needs it."""

    def run(self, data):
        path = self.write(data)
        user = Forge(["x.so"], uses=["old", "_ZN1a1fEl", "hidden"], rpath="$ORIGIN")
        self.check(path)
        self.check(user.write(path.with_name("user.so")))

    def check(self, path):
        with suppress(InputError):
            result = check_file(self.session, str(path), Options())
            report = Report(self.session.target.summary(), (result,))
            assert str(report).replace("\n", "").isprintable()
            json.dumps(report.to_dict()).encode()
            assert result.verdict in ("loads", "unknown") or not report.ok


class CheckWithLief(Check):
    reader = "lief"


class Names(Check):
    """Sound files with any names. Each line is one, and its first byte says where it goes."""

    def seeds(self):
        return [
            b"nlibcudnn.so.8\nnlibcudart.so.11.0\nucudnnCreate\nr$ORIGIN/../lib:/a",
            b"nliba.so\nr$ORIGIN\nu_ZN1a1fERKSs\nugo\nl_Z2gov\nsliba.so.1\n"
            b"l_ZN1a1fERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
            b"nlibpython3.6m.so.1.0\nuPyUnicodeUCS2_Decode\nuPyFPE_jbuf\ndPyInit_y\ndinity",
            b"nlibtorch.so\nu_ZN3c105ErrorC1Ev\nu_ZTIN10tensorflow8OpKernelE\nu__m_MOD_f\nusin",
            b"nlibc.musl-x86_64.so.1\nnlibstdc++.so.6\nu_ZNSt3__14coutE\nu_ZTV1A\nd_ZN1A1fEv",
        ]

    def run(self, data):
        lines = os.fsdecode(data.replace(b"\0", b"")).split("\n")

        def marked(letter):
            return [line[1:] for line in lines if line[:1] == letter]

        file = Forge(marked("n"), marked("d"), marked("u"), ":".join(marked("r")) or None)
        path = self.write(file.encode())
        library = Forge(defines=marked("l"))
        for soname in marked("s"):
            library.name(elf.DT_SONAME, soname)
        library.write(path.with_name("liba.so"))
        self.check(path)


def _fatbin():
    entries = b"".join(
        struct.pack("<H2xIQ12xI8xQ8xQ", kind, 64, 16, number, 0, 4096) + bytes(16)
        for kind, number in ((2, 75), (1, 86))
    )
    return struct.pack("<I2xHQ", 0xBA55ED50, 16, len(entries)) + entries


class Fatbin(FileTarget):
    def seeds(self):
        return [_fatbin(), _fatbin() + bytes(8) + _fatbin()]

    def run(self, data):
        code = device_code(self.header(Forge().section(".nv_fatbin", data).encode()))
        assert code.runs_on("sm_90") or not any(unit.runs_on("sm_90") for unit in code.units)


class Archive(FileTarget):
    def seeds(self):
        def member(name, content):
            return b"%-48s%-10d`\n%s" % (name, len(content), content)

        long_names = member(b"//", b"a_long_name.o/\n\n") + member(b"/0", b"")
        stored = member(b"/", bytes(4)) + member(b"a.o/", b"ab") + member(b"#1/4", b"b.o\0ab")
        return [b"!<arch>\n" + long_names + stored, b"!<thin>\n" + long_names]

    def run(self, data):
        header = self.header(data)
        with suppress(DamagedError):
            for member in read_members(header) if is_archive(header) else ():
                assert member.size is None or 0 <= member.size <= len(data) - member.offset


class LoaderCache:
    def __init__(self, scratch):
        self._executable = Reader().header(sys.executable)

    def seeds(self):
        rows = struct.pack("<iII4xQiII4xQ", 0x303, 101, 96, 0, 0x303, 101, 96, 1 << 62)
        new = struct.pack("<20sI24x", b"glibc-ld.so.cache1.1", 2) + rows + b"/lib/liba.so.01\0"
        old = struct.pack("<12sIiII", b"ld.so-1.7.0", 1, 0x303, 5, 0)
        return [new, old + b"/lib/liba.so.1\0", old + bytes(4) + new]

    def run(self, data):
        cache = LibraryCache(data, self._executable)
        assert cache.find("liba.so.1", ["glibc-hwcaps/x86-64-v3"]) in (None, *cache.paths())


class Catalogue:
    """The input is damage to the file: each five bytes give a place and its new value."""

    def __init__(self, scratch):
        self._path = Path(scratch, "torch.bin")
        self._rows = {key_of(f"name{n}"): {Place(f"lib{n}.so"): 1} for n in range(40)}
        self._sound = pack_table([Release("torch", "1.0", 0, ("liba.so",))], self._rows)

    def seeds(self):
        return [struct.pack("<IB", place, 1) for place in (0, 21, 30, len(self._sound) - 1)]

    def run(self, data):
        content = bytearray(self._sound)
        for place, value in struct.iter_unpack("<IB", data[: len(data) - len(data) % 5]):
            content[place % len(content)] = value
        self._path.write_bytes(content[: -1 - data[-1]] if len(data) % 5 else content)
        with suppress(CatalogueError):
            table = Table(self._path)
            assert table.releases[0].version == "1.0"
            assert all(table.find(key) == row for key, row in self._rows.items())
