"""What a wheel holds, and where an installer would put it.

https://packaging.python.org/en/latest/specifications/binary-distribution-format/
"""

import posixpath
import re
import sys
from collections import Counter
from functools import cached_property
from typing import NamedTuple

from symcheck.errors import InputError
from symcheck.formats.kinds import BINARY_FORMATS, Format, starts_as
from symcheck.formats.names import is_library_name
from symcheck.packages.archive import Archive, Member
from symcheck.packages.distributions import canonical_name
from symcheck.packages.tags import Tags

MAX_PATH = 4096

# packaging would parse this too, but importing it takes longer than checking a small wheel.
_FILE_NAME = re.compile(
    r"(?P<name>\w[\w.]*)-(?P<version>v?\d[\w.!+]*)(-\d[\w.]*)?-(?P<tags>[\w.]+-[\w.]+-[\w.]+)\.whl"
)
# Large wheels hold thousands of these, and looking inside each would take longer than the check.
_NEVER_BINARY = (
    *(".py", ".pyi", ".pyx", ".pxd", ".h", ".hpp", ".cuh", ".inc", ".c", ".cc", ".cpp"),
    *(".txt", ".json", ".js", ".html", ".csv", ".png", ".cmake", ".a", ".o", ".lib"),
)
_SECTION = r"(?ms)^\[([^\]\n]++)\]\s*$(.*?)(?=^\[|\Z)"
_COMMANDS = ("console_scripts", "gui_scripts")
# With no colon, some programs take a last name in capitals for a class.
_MODULE = r"(?m)^[ \t]*+[^\s=#;][^=\n]*+= *([\w.]++(?= *:)|[a-z0-9_.]++) *(?::[\w. ]*+)?[ \t\r]*$"
_SCRIPT = r"(?m)^[ \t]*+([^\s=#;]++) *= *([\w.]++) *: *(\w++)[\w.]*+[ \t\r]*$"
_SMALLEST_BINARY, _MAX_HEADERS = 52, 1 << 20
_FEWEST_COPIES = 10
_MICROS = 30  # more than any series of Python has had
_UNDER_PREFIX = {"scripts": "bin", "headers": "include", "data": ""}


class WheelName(NamedTuple):
    path: str
    name: str
    version: str
    tags: Tags

    @classmethod
    def parse(cls, path: str) -> "WheelName | None":
        parts = _FILE_NAME.fullmatch(posixpath.basename(path))
        if parts is None:
            return None
        return cls(path, canonical_name(parts["name"]), parts["version"], Tags.parse(parts["tags"]))


class Wheel:
    """A wheel, inflated into `folder` as needed. Raises InputError if it is malformed."""

    def __init__(self, path: str, folder: str, content: str = "") -> None:
        self.path, self.archive = path, Archive(path, folder, content)
        if (file_name := WheelName.parse(path)) is None:
            raise self._error("its name is not NAME-VERSION-PYTHON-ABI-PLATFORM.whl")
        self.file_name, (_, self.name, self.version, self.tags) = file_name, file_name
        # Of two members with one name, an installer leaves the later.
        self.members = {
            self._safe_member_path(member.filename): member for member in self.archive.members
        }
        self.info_folder = self._find_info_folder()
        self._formats: dict[str, Format | None] = {}

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @cached_property
    def binaries(self) -> dict[str, Member]:
        """Members that are binaries in its system's format, or are named as if they were."""
        kind = self.tags.format
        return {
            name: member
            for name, member in sorted(self.members.items())
            if not name.endswith(_NEVER_BINARY)
            if is_library_name(posixpath.basename(name), kind) or self.format_of(name) is kind
        }

    @cached_property
    def of_other_systems(self) -> list[str]:
        """Members that are binaries in another system's format."""
        others = (name for name in sorted(self.members) if not name.endswith(_NEVER_BINARY))
        return [name for name in others if self.format_of(name) not in (None, self.tags.format)]

    def format_of(self, name: str) -> Format | None:
        """Return a member's format by its first bytes, or None if it is no binary."""
        if name not in self._formats:
            member = self.members[name]
            start = self.archive.read(member, 64) if member.file_size >= _SMALLEST_BINARY else b""
            kinds = (kind for kind in BINARY_FORMATS if starts_as(kind, start) and b"\0" in start)
            self._formats[name] = None if name.endswith(".class") else next(kinds, None)
        return self._formats[name]

    @cached_property
    def commands(self) -> dict[str, tuple[str, str]]:
        """The module and function that each script runs, except those for an extra."""
        lines = "\n".join(self._entry_points.get(group, "") for group in _COMMANDS)
        return {name: (module, f) for name, module, f in re.findall(_SCRIPT, lines)}

    @property
    def plugins(self) -> list[tuple[str, str]]:
        """The group and the module of its other entry points, except those for an extra."""
        groups = ((g, lines) for g, lines in self._entry_points.items() if g not in _COMMANDS)
        return sorted({(g, module) for g, lines in groups for module in re.findall(_MODULE, lines)})

    @cached_property
    def _entry_points(self) -> dict[str, str]:
        return dict(re.findall(_SECTION, self.info_text("entry_points.txt")))

    @cached_property
    def stated_tags(self) -> list[str]:
        """The tags in its WHEEL file."""
        return self.fields("WHEEL", "Tag")

    @cached_property
    def requires_python(self) -> str:
        return ",".join(self.fields("METADATA", "Requires-Python"))

    def allows_python(self, series: tuple[int, ...]) -> bool:
        """Whether `Requires-Python` admits any release of it. Installers ignore a malformed one."""
        if not self.requires_python:
            return True
        from packaging.specifiers import InvalidSpecifier, SpecifierSet

        try:
            allowed = SpecifierSet(self.requires_python)
        except InvalidSpecifier:
            return True
        return any(f"{series[0]}.{series[1]}.{micro}" in allowed for micro in range(_MICROS))

    def is_cargo(self, name: str) -> bool:
        """Whether it lies among copies of Python's own modules, in a folder that is no package.

        Those are for freezing applications, and are not loaded from where they are installed.
        """
        return posixpath.dirname(name) in self._cargo_folders

    @cached_property
    def _cargo_folders(self) -> set[str]:
        parts = map(posixpath.split, self.binaries)
        standard = sys.stdlib_module_names
        copies = Counter(top for top, name in parts if name.partition(".")[0] in standard)
        many = (top for top, number in copies.items() if top and number >= _FEWEST_COPIES)
        return {top for top in many if f"{top}/__init__.py" not in self.members}

    def destination(self, name: str, site: str, prefix: str) -> str:
        top, _, rest = name.partition("/")
        if not top.endswith(".data") or "/" not in rest:
            return f"{site}/{name}"
        kind, _, rest = rest.partition("/")
        if kind in _UNDER_PREFIX:
            return posixpath.join(prefix, _UNDER_PREFIX[kind], rest)
        return f"{site}/{rest}"

    def info_text(self, file: str) -> str:
        """Return the start of a file in its `.dist-info`, or "" if there is no such file."""
        member = self.members.get(f"{self.info_folder}/{file}")
        return self.archive.read(member, _MAX_HEADERS).decode(errors="replace") if member else ""

    def fields(self, file: str, key: str) -> list[str]:
        headers = re.split(r"\r?\n\r?\n", self.info_text(file), maxsplit=1)[0]
        return [value.strip() for value in re.findall(rf"(?im)^{key}:(.*)$", headers)]

    def _safe_member_path(self, name: str) -> str:
        if len(name) > MAX_PATH:
            raise self._error(f"a member's name is longer than {MAX_PATH:,} characters")
        parts = name.split("/")
        if not parts[0] or ".." in parts:
            raise self._error(f"its member `{name}` would be installed outside the environment")
        return posixpath.normpath(name) if "" in parts or "." in parts else name

    def _find_info_folder(self) -> str:
        found = [n for n in self.members if n.endswith(".dist-info/METADATA") and n.count("/") == 1]
        if len(found) != 1:
            amount = "more than one" if found else "no"
            raise self._error(f"it has {amount} .dist-info/METADATA")
        folder = posixpath.dirname(found[0])
        if not canonical_name(folder).startswith(f"{self.name}-"):
            raise self._error(f"its metadata, in `{folder}`, is another project's")
        return folder

    def _error(self, fault: str) -> InputError:
        return InputError(f"{self.path}: {fault}")
