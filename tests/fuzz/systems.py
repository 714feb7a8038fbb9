"""Targets that read a PE or Mach-O file with our own readers."""

from contextlib import suppress

from symcheck.errors import DamagedError
from symcheck.formats.macho import tables as macho
from symcheck.formats.macho.header import MachHeader
from symcheck.formats.macho.signature import has_intact_pages
from symcheck.formats.pe import tables as pe
from symcheck.formats.pe.header import PeHeader
from symcheck.formats.reader import Reader
from tests.systems.apple import dylib, fat
from tests.systems.pe_writer import X64, X86, Dll
from tests.toolchain import Workshop


class Pe:
    def __init__(self, scratch):
        self.shop = Workshop(scratch)

    def header(self, data):
        return Reader().header(str(self.shop.write("input", data)))

    def seeds(self):
        imports, exports = {"one.dll": ["first", 7]}, ["PyInit_x", "front=back.inner", "n=back.#2"]
        return [Dll(imports, exports, {"late": ["later"]}, m).encode() for m in (X64, X86)]

    def run(self, data):
        if isinstance(header := self.header(data), PeHeader):
            with suppress(DamagedError):
                assert all(reference.library for reference in pe.read_tables(header).imports)


class MachO(Pe):
    def seeds(self):
        flags = ("-undefined", "dynamic_lookup", "-rpath", "@loader_path")
        symbols = {"defines": ["own", "own_too"], "uses": ["flat", "malloc"], "weak": ["maybe"]}
        thin = [
            dylib(self.shop, arch, *flags, arch=arch, **symbols) for arch in ("arm64", "x86_64")
        ]
        return [path.read_bytes() for path in (*thin, fat(self.shop, "fat", thin[1]))]

    def run(self, data):
        if isinstance(header := self.header(data), MachHeader):
            assert not has_intact_pages(header) or header.signature
            with suppress(DamagedError):
                macho.read_tables(header)
