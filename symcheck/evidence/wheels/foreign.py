"""A wheel's libraries and programs that are for another processor or system than its tag's."""

import posixpath
import re
from collections.abc import Collection, Iterable

from symcheck.formats.names import stem_of

_PLATFORM_WORDS = (
    r"(?i)(?<![a-z])(x86(?:.64)?|x64|amd64|i[3-6]86|ia32|aarch64|arm(?:64|v\d\w?|hf)?|ppc(?:64\w*)?"
    r"|s390x?|riscv64|mips\w*|loongarch64|win(?:dows|32|64)?|darwin|mac(?:os|osx)?|osx|linux"
    r"|android|ios|(?:32|64).?bit)(?![a-z])"
)
_DATA_FOLDER = r"(?i)(^|/)(\w*tests?\w*|examples?|samples?|fixtures|\w*data)/"


def without_replacement(foreign: Iterable[str], native: Collection[str]) -> list[str]:
    """Return the foreign members that the wheel seems to need, and has no native build of.

    One whose path names a platform is there for that platform. One among tests is data.
    """
    stems = set(map(_plain_stem, native))
    return [
        name
        for name in foreign
        if not native
        or not (
            _plain_stem(name) in stems
            or re.search(_PLATFORM_WORDS, name)
            or re.search(_DATA_FOLDER, name)
        )
    ]


def _plain_stem(member: str) -> str:
    stem = stem_of(posixpath.basename(member)).removeprefix("lib").removesuffix(".exe")
    return re.sub(r"[-_.]|32|64", "", re.sub(_PLATFORM_WORDS, "", stem))
