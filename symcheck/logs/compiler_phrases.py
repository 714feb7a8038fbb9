"""What gcc, clang and nvcc say when a compile fails for a flag, or for a framework's release."""

from symcheck.frameworks.registry import FRAMEWORKS
from symcheck.logs.kinds import ErrorKind as Kind
from symcheck.logs.phrases import Phrase

_HEADER = r"(?P<library>[\w./+-]{1,300}+)"
_ERROR = r"(?:#error|error directive:) <q>[^\n]{0,120}?"

COMPILER_PHRASES = (
    *(
        Phrase(Kind.REMOVED_NAME, removed.keyword, removed.complaint, library=removed.name)
        for kind in FRAMEWORKS
        for removed in kind.removed_names
    ),
    Phrase(  # gcc translates what follows the name
        Kind.HEADER_NOT_FOUND,
        "fatal error",
        rf"(?<=\d:\s)fatal error: {_HEADER}(?<=\.h|pp|uh|xx|hh): <rest>",
    ),
    Phrase(
        Kind.HEADER_NOT_FOUND,
        "fatal error",
        rf"fatal error: {_HEADER}(?<!\.c)(?<!\.cc|\.cu)(?<!\.cpp): No such file(?: or directory)?",
    ),
    Phrase(Kind.HEADER_NOT_FOUND, "file not found", rf"fatal error: '{_HEADER}' file not found"),
    Phrase(
        Kind.OLD_STANDARD,
        "C++",
        rf"{_ERROR}(?:(?:less than|requires(?: at least)?|need|ISO) C\+\+ ?(?:20)?"
        r"|C\+\+(?=\d\d or (?:later|newer|higher)))(?P<version>1[147]|2[036])\b<rest>",
    ),
    Phrase(
        Kind.FIXED_POSITION,
        "recompile with -fPIC",
        r"relocation R_\w++ [^\n]{0,2000}?; recompile with -fPIC",
    ),
    Phrase(
        Kind.UNSUPPORTED_GPU,
        "Unsupported gpu architecture",
        r"Unsupported gpu architecture <q>(?:compute|sm)_(?P<found>\d{2,3}+)[af]?<q>",
    ),
    Phrase(
        Kind.UNSUPPORTED_GPU,
        "is not defined for option",
        r"Value <q>(?:compute|sm)_(?P<found>\d{2,3}+)[af]?<q>"
        r" is not defined for option <q>gpu-\w++<q>",
    ),
)
