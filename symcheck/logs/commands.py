"""Find the compiler commands in a text."""

import re
from collections.abc import Iterator

_LONGEST = 8000
_COMPILER = re.compile(
    r"(?<![^\s`'\":;&])(?:[\w./+-]{0,200}[/-])?"
    r"(?:gcc|g\+\+|c\+\+|cc|clang\+\+|clang|nvcc|gfortran|hipcc|icpc|mpicc|mpicxx)"
    r"(?:-[\d.]++)?(?= )"
)
_ARGUMENT = re.compile(
    r"""(?> *+\\ *+\n| ++\\(?= )| )++"""
    r"""((?>\$\([^()\n]{0,20}+(?>[^()\n]|\([^()\n]{0,300}+\)"
    r"|[()](?=[^\n]{0,300}['"]\))){0,400}+\)"""
    r"""|`[\w-]++ [^`\n]{1,300}+`|"[^"\n]{0,500}+"|'[^'\n]{0,500}+'|\\\S|[^\s\\`"';&|<>])++)"""
)
_TAKES_VALUE = re.compile(
    r"-(?:[oDUILlxB]|isystem|include|isysroot|arch|gencode|ccbin|std|M[FT]|X\w++|undefined"
    r"|framework|-compiler-options|-compiler-bindir|-generate-code)"
)
_INPUT = re.compile(r"\.(?:c|cc|cpp|cxx|cu|o|a|so|f|f90|F90)\b|\$")


def find_commands(text: str) -> Iterator[tuple[int, str]]:
    """Yield each command's position and text. It ends with its line, or where prose starts."""
    position = 0
    while compiler := _COMPILER.search(text, position):
        words = [compiler[0]]
        position = compiler.end()
        while position - compiler.start() < _LONGEST:
            argument = _ARGUMENT.match(text, position)
            if not argument or not _is_argument(argument[1], words[-1]):
                break
            words.append(argument[1])
            position = argument.end()
        arguments = words[1:]
        has_option = any(word.startswith("-") for word in arguments)
        if has_option and any(map(_INPUT.search, arguments)):
            yield compiler.start(), " ".join(words)


def _is_argument(word: str, previous: str) -> bool:
    if word.startswith(("-", "$", "`", "'", '"', "@")) or _TAKES_VALUE.fullmatch(previous):
        return True
    if word.endswith((":", ",", ".")) or _COMPILER.match(f"{word} "):
        return False
    return "/" in word or bool(_INPUT.search(word))
