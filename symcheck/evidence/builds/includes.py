"""Which headers a compile asks for, and where it finds them. No preprocessor is run."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from symcheck.host.files import FileTree

_MAX_FILES, _MAX_SOURCE = 200, 16 << 20
_COMMENT = re.compile(r"//[^\n]*+|/\*.*?(?:\*/|\Z)", re.DOTALL)
_DIRECTIVE = re.compile(r"(?m)^[ \t]*+#[ \t]*+(\w++)[ \t]*+(.*)")
_HEADER = re.compile(r'["<]([^">]{1,400})[">]')
_DEFINED = re.compile(r"(?:defined)?[ (]*+(\w++)[ )]*+")


def included_headers(
    tree: FileTree,
    sources: Sequence[str],
    folders: Sequence[str],
    macros: Collection[str],
    nested: Mapping[str, Sequence[str]],
) -> dict[str, str | None]:
    """Each header that is certainly included, with its path if it is found.

    The project's own headers are followed, and `nested` stands for those of installed packages.
    """
    found: dict[str, str | None] = {}
    pending = list(sources)
    for path in pending:  # it grows
        names = _includes(tree.read_text(path, _MAX_SOURCE), macros)
        for name in (inner for outer in names for inner in (outer, *nested.get(outer, ()))):
            if name in found:
                continue
            places = (
                posixpath.join(folder, name) for folder in (posixpath.dirname(path), *folders)
            )
            header = found[name] = next(filter(tree.is_file, places), None)
            if header and len(pending) < _MAX_FILES and not re.search("-packages/|^/usr/", header):
                pending.append(header)
    return found


def _includes(text: str, macros: Collection[str]) -> Iterator[str]:
    """Yield the headers that a source includes whatever its unknown macros are."""
    certain: list[bool] = []  # for each open `#if`
    directives = _DIRECTIVE.findall(_COMMENT.sub("", text))
    for position, (directive, rest) in enumerate(directives):
        rest = rest.strip()
        if directive == "ifndef":
            following = [
                (word, after.strip()) for word, after in directives[position + 1 : position + 2]
            ]
            certain.append(rest not in macros and following == [("define", rest)])
        elif directive in ("if", "ifdef"):
            macro = _DEFINED.fullmatch(rest)
            certain.append(macro is not None and macro[1] in macros)
        elif directive.startswith("el") and certain:
            certain[-1] = False
        elif directive == "endif" and certain:
            certain.pop()
        elif directive == "include" and all(certain) and (header := _HEADER.match(rest)):
            yield header[1]
