"""The user that a container runs as. OCI's image specification: config.md, `User`."""

from typing import NamedTuple

from symcheck.host.files import FileTree


class Account(NamedTuple):
    number: int
    groups: frozenset[int]
    home: str


def account_of(tree: FileTree, setting: str) -> Account:
    """Return the account for `USER[:GROUP]`, each a name or a number. An unknown name is root."""
    user, _, group = (setting or "root").partition(":")
    users, groups = (
        [row for line in tree.read_text(path).splitlines() if len(row := line.split(":")) > least]
        for path, least in (("/etc/passwd", 5), ("/etc/group", 3))
    )
    unlisted = [user, "", user, "0", "", "/root" if user in ("root", "0") else "/"]
    name, _, number, own, _, home, *_ = next((r for r in users if user in (r[0], r[2])), unlisted)
    if group:  # which replaces all the others
        numbers = [group, *(row[2] for row in groups if row[0] == group)]
    else:
        numbers = [own, *(row[2] for row in groups if name in row[3].split(","))]
    return Account(max(0, _number(number)), frozenset(map(_number, numbers)), home)


def _number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 20 else -1
