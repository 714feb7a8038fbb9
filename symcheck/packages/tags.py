"""What a wheel's tags say: which Pythons and which machines it is for."""

import re
from itertools import product
from typing import NamedTuple

from symcheck.formats.header import Processor
from symcheck.formats.kinds import Format

_LEGACY = {"manylinux1": "2_5", "manylinux2010": "2_12", "manylinux2014": "2_17"}
_PLATFORM = re.compile(r"(manylinux|musllinux)_(\d{1,4})_(\d{1,4})_(\w+)|linux_(\w+)")
_CPYTHON = re.compile(r"cp(\d)(\d{1,3})([a-z]*)")
_MACOS = re.compile(r"macosx_(\d{1,3})_(\d{1,3})_(\w+)")
_WINDOWS = {"win_amd64": "x86_64", "win32": "i686", "win_arm64": "arm64"}
# Of the machines that such a tag covers, those that are still made or supported.
_FAT = {"universal2": ("arm64", "x86_64")} | dict.fromkeys(
    ("intel", "fat3", "fat64", "universal"), ("x86_64",)
)
_FIRST_WITH_ARM = (11, 0)
_FORMATS = {"win": Format.PE, "macosx": Format.MACH_O}
_SAME_MACHINE = {"armv6l": "armv7l", "armv8l": "armv7l", "i386": "i686"}

ARCHITECTURES = (
    *("x86_64", "i686", "aarch64", "armv7l", "ppc64le", "ppc64", "s390x", "riscv64", "loongarch64"),
    "arm64",
)
_MAX_PARTS = 30
_NARROW, _BIG_ENDIAN = ("i686", "armv7l"), ("ppc64", "s390x")
_TRIPLET_NAMES = {"i686": "i386", "armv7l": "arm", "ppc64le": "powerpc64le", "ppc64": "powerpc64"}


class PlatformTag(NamedTuple):
    tag: str
    family: str  # manylinux, musllinux, linux, macosx or win
    libc: tuple[int, ...]  # the oldest version of that, or of macOS, that it promises to run on
    architecture: str

    @classmethod
    def parse(cls, tag: str) -> "PlatformTag | None":
        """Parse a platform tag. Return None unless it is for Linux, macOS or Windows."""
        return next(iter(cls.each_in(tag)), None)

    @classmethod
    def naming(cls, family: str, version: tuple[int, ...], machine: str) -> "PlatformTag | None":
        if family == "win":
            return cls.parse(next((tag for tag in _WINDOWS if _WINDOWS[tag] == machine), ""))
        return cls.parse("_".join((family, *map(str, version), machine)))

    @classmethod
    def each_in(cls, tag: str) -> "list[PlatformTag]":
        """Parse a platform tag into one entry for each processor that it covers."""
        if tag in _WINDOWS:
            return [cls(tag, "win", (10, 0), _WINDOWS[tag])]
        if mac := _MACOS.fullmatch(tag):
            named = int(mac[1]), int(mac[2])
            return [
                cls(tag, "macosx", max(named, _FIRST_WITH_ARM) if one == "arm64" else named, one)
                for one in _FAT.get(mac[3], (mac[3],))
            ]
        found = _PLATFORM.fullmatch(_without_legacy_alias(tag))
        if found is None:
            return []
        machine = found[4] or found[5]
        version = (int(found[2]), int(found[3])) if found[1] else ()
        return [cls(tag, found[1] or "linux", version, _SAME_MACHINE.get(machine, machine))]

    @property
    def processor(self) -> Processor:
        name = self.architecture
        bits, kind = 32 if name in _NARROW else 64, _FORMATS.get(self.family, Format.ELF)
        return Processor(name, bits, name not in _BIG_ENDIAN, kind)

    @property
    def triplet(self) -> str:
        """The platform's name in a module's suffix (CPython: Misc/platform_triplet.c)."""
        if self.family in _FORMATS:
            return self.tag if self.family == "win" else "darwin"
        libc = "musl" if self.family == "musllinux" else "gnu"
        abi = "eabihf" if self.architecture == "armv7l" else ""
        return f"{_TRIPLET_NAMES.get(self.architecture, self.architecture)}-linux-{libc}{abi}"


class Build(NamedTuple):
    """One kind of CPython."""

    version: tuple[int, ...]
    flags: str

    def __str__(self) -> str:
        return f"cp{self.version[0]}{self.version[1]}{self.flags}"

    @property
    def release(self) -> str:
        return ".".join(map(str, self.version)) + ("t" if "t" in self.flags else "")

    def suffixes(self, triplet: str) -> tuple[str, ...]:
        """Return its module suffixes, in the order of CPython's Python/dynload_shlib.c."""
        if triplet.startswith("win"):  # dynload_win.c
            tagged = f".{self._replace(flags=self.flags.replace('m', ''))}-{triplet}.pyd"
            return (tagged, ".pyd") if self.version >= (3, 5) else (".pyd",)
        if self.version < (3,):
            return ".so", "module.so"
        # Before 3.11, and in some later builds, a Python on musl goes by glibc's triplet.
        triplets = dict.fromkeys((triplet, triplet.replace("-musl", "-gnu")))
        marks = [f"-{one}" for one in triplets] if self.version >= (3, 5) else [""]
        own = [f".cpython-{str(self)[2:]}{mark}.so" for mark in marks]
        if self.version < (3, 15):
            return *own, ".abi3.so", ".so"
        abis = ("abi3t",) if "t" in self.flags else ("abi3", "abi3t")
        return *own, *(f".{abi}{mark}.so" for abi in abis for mark in (*marks, "")), ".so"

    def imports(self, suffix: str) -> bool:
        """Whether it sees a module with this suffix, whatever machine the suffix names."""
        general = re.sub(r"-(\w+-linux-\w+|darwin)(?=\.so$)", "-*", suffix)
        return re.sub(r"-win\w+", "-win", general) in (*self.suffixes("*"), *self.suffixes("win"))


class Tags(NamedTuple):
    pythons: tuple[str, ...]
    abis: tuple[str, ...]
    platforms: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "Tags":
        return cls(*(tuple(part.split(".")) for part in text.lower().split("-")))

    @staticmethod
    def expand(text: str) -> set[tuple[str, ...]]:
        """Each combination in a compressed tag, with one spelling for each platform."""
        *others, platforms = (part.split(".")[:_MAX_PARTS] for part in text.lower().split("-", 2))
        return set(product(*others, map(_without_legacy_alias, platforms)))

    def __str__(self) -> str:
        return "-".join(map(".".join, self))

    @property
    def machines(self) -> list[PlatformTag]:
        """The platform tags, with the one for the oldest system first."""
        found = [one for name in self.platforms for one in PlatformTag.each_in(name)]
        return sorted(found, key=lambda platform: (not platform.libc, platform.libc))

    @property
    def format(self) -> Format:
        """The format of its binaries. A wheel for any machine is checked as on Linux."""
        return self.machines[0].processor.format if self.machines else Format.ELF

    @property
    def is_for_any_machine(self) -> bool:
        return "any" in self.platforms

    @property
    def builds(self) -> list[Build]:
        """The CPythons that it names one by one; none for `py3-none` or the stable ABI."""
        named = [tag for tag in self.abis if _CPYTHON.fullmatch(tag)]
        return _builds(named or (self.pythons if "none" in self.abis else ()))

    @property
    def stable_from(self) -> tuple[int, ...] | None:
        """The oldest Python that an `abi3` wheel claims."""
        if not any(abi.startswith("abi3") for abi in self.abis):
            return None
        return min((build.version for build in _builds(self.pythons)), default=(3, 2))

    def suit_python(self, build: Build) -> bool:
        version = build.version
        if self.stable_from:
            abi = "abi3t" if "t" in build.flags else "abi3"
            return abi in self.abis and self.stable_from <= version
        if "none" not in self.abis:
            return str(build) in self.abis
        major, minor = version
        generic = {f"py{major}", *(f"py{major}{older}" for older in range(minor + 1))}
        return not {f"cp{major}{minor}", *generic}.isdisjoint(self.pythons)


def _without_legacy_alias(platform: str) -> str:
    head, _, rest = platform.partition("_")
    return f"manylinux_{_LEGACY[head]}_{rest}" if head in _LEGACY else platform


def _builds(tags: "list[str] | tuple[str, ...]") -> list[Build]:
    parsed = filter(None, map(_CPYTHON.fullmatch, tags))
    return [Build((int(found[1]), int(found[2])), found[3]) for found in parsed]
