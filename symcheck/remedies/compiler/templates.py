"""Whether a line of a script or a Makefile could have made a compiler call."""

import glob
import posixpath
import re
import shlex
from fnmatch import fnmatchcase

from symcheck.remedies.compiler.command import CompilerCommand

_MAX_LINE = 20_000
_VARIABLE = re.compile(r"\$\((?>[^()]|\([^()]*+\))*+\)|\$\{[^{}]*+\}|`[^`]*+`|\$\w++|\$[@<^+*?]")
_TAIL = re.compile(r"""(?<=[ \t])(?:#[^\n]*+|(?:\d?>|\|)[^\n()'"`;]*+)$""")
_ANYTHING = "\0"
_START = re.compile(r"\s*+@?(?:cd \S++ ?(?:&&|;) ?)?(\S++)\s")
# The usual names of the variables that hold each compiler.
_VARIABLES = {"nvcc": "NVCC|CUDA", "c++": r"CXX|CPP|GXX|GPP|G\+\+", "c": r"(?<!NV)CC"}
_ANY_COMPILER = "CC|CXX|CPP|GXX|GPP|COMPILER|LINK|LD"


def without_tail(line: str) -> str:
    """Return the line without a comment, a redirection or a pipe that ends it."""
    return _TAIL.sub("", line[:_MAX_LINE]).rstrip()


def likeness(line: str, command: CompilerCommand) -> int | None:
    """How much of the call the line spells out, where each variable stands for anything.

    None if it does not fit, or if words that are added at its end would not reach the compiler.
    """
    start = _START.match(line)
    fit = _compiler_fit(start[1], command) if start and len(line) < _MAX_LINE else None
    if start is None or fit is None:
        return None
    words = without_tail(line)[start.end() :]
    text = _VARIABLE.sub(_ANYTHING, re.sub(r"\\\r?\n", " ", words).replace("$$", "$"))
    if re.search(r"[;&|<>#]", text):
        return None
    try:
        literal = " ".join(shlex.split(text.strip().removeprefix("\\")))
    except ValueError:
        return None
    # A variable may be empty, and then so is the blank beside it.
    parts = [part.strip(" ") for part in literal.split(_ANYTHING)]
    pattern = "*".join(glob.escape(part).replace("[*]", "*") for part in parts)
    call = " ".join(word.value for word in command.words[len(command.program) :])
    is_other_step = command.links and "-c" in literal.split()
    if is_other_step or not any(parts) or not fnmatchcase(call, pattern):
        return None
    return fit + sum(map(len, parts))


def _compiler_fit(word: str, command: CompilerCommand) -> int | None:
    if posixpath.basename(word) in (posixpath.basename(command.compiler), command.driver):
        return 1
    kind = "nvcc" if command.driver == "nvcc" else "c++" if "++" in command.driver else "c"
    if not _VARIABLE.fullmatch(word.strip('"')) or not re.search(_ANY_COMPILER, word.upper()):
        return None
    return int(bool(re.search(_VARIABLES[kind], word.upper())))
