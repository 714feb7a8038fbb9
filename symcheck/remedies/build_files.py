"""Corrected compiler calls, as a diff for the script or the build file that they came from."""

import difflib
import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from symcheck.host import disk
from symcheck.host.files import FileTree
from symcheck.remedies.compiler.arguments import Argument
from symcheck.remedies.compiler.command import CompilerCommand
from symcheck.remedies.compiler.templates import likeness, without_tail

_NAMES = (
    "*.sh",
    "Makefile",
    "makefile",
    "GNUmakefile",
    "*.mk",
    "setup.py",
    "CMakeLists.txt",
    "meson.build",
)
_MAX_SIZE = 1 << 20
_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")
_TESTS_OUTCOME = re.compile(r"^\s*(?:(?:if|test)\s|[\[})])|\$\?")
_COMPILER_PATH = re.compile(
    r"\s*(?:\w+ ?[:?]?= ?)?(/[\w./-]*/(?:nvcc|gcc|g\+\+|clang|clang\+\+))\s"
)


class Correction(NamedTuple):
    old: CompilerCommand
    new: CompilerCommand
    compiles: Sequence[CompilerCommand]  # of the sources that it left out


class Diff(NamedTuple):
    lines: list[str]
    lacking: int  # how many of the corrections are not in it
    is_from_root: bool = False  # `patch` refuses a path that leaves the folder where it runs


@dataclass(eq=False)
class _Statement:
    """A line of a file, with the lines that continue it."""

    path: str
    text: str
    heading: str  # in a Makefile, the line of its rule
    replaced: dict[str, str] = field(default_factory=dict)  # by pattern
    appended: dict[str, None] = field(default_factory=dict)
    before: dict[str, None] = field(default_factory=dict)

    @property
    def is_comment(self) -> bool:
        return self.text.lstrip().startswith("#")

    def edited(self) -> str:
        text = self.text
        for pattern, new in self.replaced.items():
            text = re.sub(pattern if new else rf"[ ]?{pattern}", new.replace("\\", r"\\"), text)
        indent = text[: len(text) - len(text.lstrip(" \t"))]
        ending = "\r\n" if text.endswith("\r\n") else "\n"
        commands = "".join(f"{indent}{self._escaped(line)}{ending}" for line in self.before)
        body = without_tail(text) if self.appended else text
        return commands + " ".join((body, *map(self._escaped, self.appended))) + text[len(body) :]

    def _escaped(self, text: str) -> str:
        return text.replace("$", "$$") if _is_makefile(self.path) else text


def diff_for(tree: FileTree, build: Sequence[str], corrections: Sequence[Correction]) -> Diff:
    paths = _build_files(tree, build, [one.old for one in corrections]) if corrections else ()
    files = {path: _read_statements(tree, path) for path in paths}
    statements = [one for own in files.values() for one in own if not one.is_comment]
    lacking = sum(not _edit(statements, correction) for correction in corrections)
    texts = {
        tree.real_path(path): (old, new)
        for path, own in files.items()
        if (old := "".join(s.text for s in own)) != (new := "".join(s.edited() for s in own))
    }
    here = f"{tree.real_path(tree.cwd)}/"
    is_from_root = not all(path.startswith(here) for path in texts)
    lines = []
    for path, (old, new) in texts.items():
        lines += _unified(path.removeprefix("/" if is_from_root else here), old, new)
    return Diff(lines, lacking, is_from_root)


def _unified(name: str, old: str, new: str) -> list[str]:
    """Return one file's diff, with as much context as holds no control character."""
    if not re.fullmatch(r"[\w./+-]+", name, re.ASCII):  # `patch` reads a name as a C string
        plain = (
            chr(b) if 32 <= b < 127 and chr(b) not in '"\\' else f"\\{b:03o}"
            for b in os.fsencode(name)
        )
        name = f'"{"".join(plain)}"'
    for context in (3, 2, 1, 0):
        found = list(difflib.unified_diff(_lines(old), _lines(new), name, name, n=context))
        if not any(map(_CONTROL.search, found)):
            break
    ending = r"\ No newline at end of file"
    return [
        part for line in found for part in ([line[:-1]] if line[-1] == "\n" else [line, ending])
    ]


def is_untested(tree: FileTree, build: Sequence[str], command: CompilerCommand) -> bool:
    """Whether the build's files make the call as a plain command, and do not test its outcome."""
    files = [_read_statements(tree, path) for path in _build_files(tree, build, [command])]
    files += [[*_statements("", word.replace(";", "\n"))] for word in build if " " in word]
    statements = [one for own in files for one in own if not one.is_comment and one.text.strip()]
    own = _statement_of(statements, command)
    if own is None or re.search(r"&&|\|\||/dev/null", re.sub(r"^\W*cd \S+ ?&&", "", own.text)):
        return False
    following = [s for s in statements[statements.index(own) + 1 :][:1] if s.path == own.path]
    if following:
        return not _TESTS_OUTCOME.search(following[0].text)
    # The status of a script's last command is the script's, which another one may test.
    return not own.path.endswith(".sh") or own.path in map(tree.absolute, build)


def absent_compilers(tree: FileTree, build: Sequence[str]) -> Iterator[str]:
    """Yield a warning for each compiler path in the build's files that does not exist."""
    for path in _build_files(tree, build, ()):
        for number, line in enumerate(_lines(tree.read_text(path, _MAX_SIZE)), 1):
            named = _COMPILER_PATH.match(line)
            if named and not tree.exists(named[1]):
                place, name = f"{tree.relative(path)}:{number}", posixpath.basename(named[1])
                yield f"{place} names {named[1]}, which does not exist: write `{name}` there"


def _build_files(
    tree: FileTree, build: Sequence[str], calls: Sequence[CompilerCommand]
) -> list[str]:
    """The files that the command names, and the usual ones from each call's folder up to ours."""
    folders = {tree.cwd: None}
    for folder in (call.directory for call in calls):
        while folder.startswith(f"{tree.cwd}/"):
            folders[folder], folder = None, posixpath.dirname(folder)
    named = [tree.absolute(word) for word in build if word]
    usual = (path for folder in folders for name in _NAMES for path in tree.glob(folder, name))
    starts = {path: tree.read_bytes(path, 400).lower() for path in (*named, *usual)}
    texts = (path for path, start in starts.items() if start and b"\0" not in start)
    return [path for path in texts if b"generated" not in starts[path]]


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _read_statements(tree: FileTree, path: str) -> list[_Statement]:
    """Split a build file into statements, keeping every byte, since the diff must match."""
    text = tree.read_bytes(path, _MAX_SIZE).decode("utf-8", "surrogateescape")
    return list(_statements(path, text))


def _statements(path: str, text: str) -> Iterator[_Statement]:
    heading = ""
    for statement in re.findall(r"(?>\\\r?\n|[^\n])*+\n|(?>\\\r?\n|[^\n])++", text):
        if _is_makefile(path) and re.match(r"[^\t#=][^=]*:(?!=)", statement):
            heading = statement
        yield _Statement(path, statement, heading)


def _is_makefile(path: str) -> bool:
    return bool(re.search(r"(?i)makefile[^/]*$|\.mk$", path))


def _edit(statements: list[_Statement], correction: Correction) -> bool:
    """Apply a correction to its statements if all of it fits. Return whether it did."""
    removed, added = _difference(correction)
    own = _statement_of(statements, correction.old)
    replacements: list[tuple[_Statement, str, str]] = []
    for old in removed:
        pattern, rival = _pattern(old), _rival(old, added)
        having = [one for one in statements if re.search(pattern, one.text)]
        if own:
            variables = [one for one in having if one.path == own.path and "=" in one.text]
            having = [own] if own in having else variables
        # Outside a shell line, the quotes and commas around a flag are not ours to judge.
        if len(having) == 1 and (own or rival):
            replacements.append((having[0], pattern, _shell(rival) if rival else ""))
            added = [new for new in added if new is not rival]
        elif not (own and _is_overridden(old, rival, correction.old)):
            return False
    texts = [*map(_shell, added), *(command.shell for command in correction.compiles)]
    if texts and (
        own is None or "$'" in "".join(texts) or (correction.compiles and "cd " in own.text)
    ):
        return False
    edited = [one.text for one in (own, *(one for one, _, _ in replacements)) if one]
    if any(map(_CONTROL.search, edited)):  # it cannot be shown as it is
        return False
    for statement, pattern, new in replacements:
        statement.replaced[pattern] = new
    if own:
        own.appended |= dict.fromkeys(map(_shell, added))
        own.before |= dict.fromkeys(command.shell for command in correction.compiles)
    return True


def _difference(correction: Correction) -> tuple[list[Argument], list[Argument]]:
    """Return the arguments to remove, and those to append. A moved library is appended again."""
    old, new = ({_shell(one): one for one in c.arguments} for c in (correction.old, correction.new))
    has_moved = [text for text in old if text in new] != [text for text in new if text in old]
    has_moved |= any(f.is_object for text in new if text not in old for f in new[text].flags)
    added = [
        argument
        for text, argument in new.items()
        if text not in old
        or (has_moved and any(f.is_library or f.is_positional for f in argument.flags))
    ]
    return [argument for text, argument in old.items() if text not in new], added


def _statement_of(statements: list[_Statement], command: CompilerCommand) -> _Statement | None:
    """Return the one statement that is most like the call, or None if there is a tie."""
    name = posixpath.basename(command.products[0])
    ranks = {
        one: (score, name in one.heading)
        for one in statements
        if (score := likeness(one.text, command)) is not None
    }
    best = [one for one, rank in ranks.items() if rank == max(ranks.values())]
    return best[0] if len(best) == 1 else None


def _rival(old: Argument, added: list[Argument]) -> Argument | None:
    """Return the added argument that sets the same option, if it needs no quotes."""
    setting = old.flags[0].setting if len(old.flags) == 1 else None
    for new in added if setting else ():
        theirs = new.flags[0].setting
        is_plain = _shell(new) == shlex.quote(new.words[0].value) == new.words[0].value
        if setting and theirs and theirs[0] == setting[0] and is_plain:
            return new
    return None


def _is_overridden(old: Argument, rival: Argument | None, command: CompilerCommand) -> bool:
    """Whether a removed argument may stay, because a later one overrides it or it is idle."""
    flag = old.flags[0]
    is_folder = flag.name in ("-I", "-isystem", "-L")
    is_gone = is_folder and not disk.exists(posixpath.join(command.directory, flag.value or ""))
    return is_gone or rival is not None


def _pattern(argument: Argument) -> str:
    words = r"\s+".join(re.escape(word.value) for word in argument.words)
    return rf"(?<![\w/.,-]){words}(?![\w/.,=+-])"


def _shell(argument: Argument) -> str:
    return " ".join(word.shell for word in argument.words)
