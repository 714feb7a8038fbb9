"""The `[tool.symcheck]` table of the nearest pyproject.toml."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

from symcheck.checks.options import imports_from
from symcheck.errors import InputError
from symcheck.host import disk
from symcheck.host.paths import native
from symcheck.judging.ignoring import Ignore, is_wholly_ignored, without_ignored
from symcheck.report.report import Report
from symcheck.report.types import Result
from symcheck.wording import did_you_mean, listing

_KEYS = ("ignore", "after", "strict", "exclude", "require-verdict")
_TOOL = re.compile(rb"""(?m)^[ \t\[]*["']?tool["']?[ \t]*(?:[\]=]|\.[ \t]*["']?symcheck)""")
_MAX_SIZE = 1 << 24
_TOML_TYPES = {
    str: "a string",
    bool: "true or false",
    list: "an array",
    dict: "a table",
    int: "a number",
    float: "a number",
}


class Settings(NamedTuple):
    folder: str = "/"
    ignore: tuple[Ignore, ...] = ()
    after: tuple[str, ...] | None = None
    strict: bool = False
    exclude: tuple[str, ...] = ()
    require_verdict: bool = False

    @property
    def ignored_causes(self) -> list[str]:
        """The causes that are ignored in every file, and for every symbol."""
        return [rule.cause for rule in self.ignore if rule.cause and rule == Ignore(rule.cause)]

    def apply(self, report: Report) -> Report:
        return without_ignored(report, self.ignore, self.folder)

    def without_verdict(self, report: Report) -> list[Result]:
        """The `unknown` results that count: of files, wheels and programs that are not ignored."""
        return [
            result
            for result in report.results
            if result.verdict == "unknown" and result.subject.kind not in ("member", "distribution")
            if not is_wholly_ignored(result, self.ignore, self.folder)
        ]


def is_failure(report: Report, *, strict: bool) -> bool:
    return not replace(report, is_strict=strict).ok


def read_settings(start: str = ".") -> Settings:
    path = nearest_project(start)
    if path is None or not _may_have_table(_read(path)):
        return Settings()
    tools = read_project(path).get("tool")
    table = tools.get("symcheck", {}) if isinstance(tools, dict) else {}
    try:
        return _settings(table, posixpath.dirname(path))
    except InputError as error:
        raise InputError(f"{path}: in [tool.symcheck], {error}") from None


def nearest_project(start: str = ".") -> str | None:
    try:
        folder = disk.abspath(start)
    except InputError:  # the working directory has been deleted
        return None
    while not disk.isfile(path := posixpath.join(folder, "pyproject.toml")):
        if folder == posixpath.dirname(folder):
            return None
        folder = posixpath.dirname(folder)
    return path


def read_project(path: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(_read(path).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8, which TOML requires; save it as that") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def _read(path: str) -> bytes:
    try:
        with open(native(path), "rb") as file:
            return file.read(_MAX_SIZE)
    except OSError as error:
        raise InputError(f"{path}: {(error.strerror or 'cannot be read').lower()}") from None


def _may_have_table(content: bytes) -> bool:
    """Whether the file may hold `[tool.symcheck]`, in any encoding. This avoids tomllib."""
    plain = re.sub(rb"[\0\x80-\xff]", b"", content).replace(b"\r", b"\n")
    return b"symcheck" in plain and bool(_TOOL.search(plain))


def _settings(table: object, folder: str) -> Settings:
    given = _table(table, _KEYS, "the settings")
    rules = _typed(given.get("ignore", []), list, "`ignore`")
    modules = _typed(given.get("after", []), list, "`after`")
    libraries = _typed(given.get("exclude", []), list, "`exclude`")
    return Settings(
        folder,
        tuple(map(ignore_rule, rules)),
        imports_from(map(_module, modules)) if "after" in given else None,
        _typed(given.get("strict", False), bool, "`strict`"),
        tuple(_typed(name, str, "an entry of `exclude`") for name in libraries),
        _typed(given.get("require-verdict", False), bool, "`require-verdict`"),
    )


def ignore_rule(entry: object) -> Ignore:
    if not isinstance(entry, str | dict):
        raise InputError(f"an entry of `ignore` must be a cause or a table, not {_kind(entry)}")
    parts = _table({"cause": entry} if isinstance(entry, str) else entry, Ignore._fields, "")
    if not parts:
        raise InputError(f"an entry of `ignore` needs {listing(Ignore._fields, last='or')}")
    for key, value in parts.items():
        if not _typed(value, str, f"`{key}` in `ignore`"):
            raise InputError(f"`{key}` in `ignore` is empty")
    if "cause" in parts:
        from symcheck.diagnosis.registry import require_code

        require_code(parts["cause"])
    return Ignore(**parts)


def _module(entry: object) -> str:
    name: str = _typed(entry, str, "an entry of `after`")
    if not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"`{name}` in `after` is not a name that can be imported")
    return name


def _table(value: object, keys: Collection[str], title: str) -> dict[str, Any]:
    table: dict[str, Any] = _typed(value, dict, title)
    for key in table:
        if key not in keys:
            hint = (
                did_you_mean(str(key).lower(), keys) or f"; the keys are {listing(keys, len(keys))}"
            )
            raise InputError(f"`{key}` is not a key{hint}")
    return table


def _typed(value: Any, kind: type, title: str) -> Any:
    if isinstance(value, kind):
        return value
    hint = ""
    if kind is list and isinstance(value, str):
        hint = f'; did you mean `["{value}"]`?'
    elif kind is bool:
        meant = {"1": "true", "yes": "true", "0": "false", "no": "false"}
        word = str(value).lower()
        hint = did_you_mean(meant.get(word, word), ("true", "false"))
    raise InputError(f"{title} must be {_TOML_TYPES[kind]}, not {_kind(value)}{hint}")


def _kind(value: object) -> str:
    return _TOML_TYPES.get(type(value), f"a {type(value).__name__}")
