"""Every path in symcheck has forward slashes, and `C:\\x` is `/C:/x`. These convert."""

import re


def from_windows(path: str) -> str:
    path = path.replace("\\", "/").removeprefix("//?/")
    return f"/{path[0].upper()}{path[1:]}" if re.match(r"[A-Za-z]:(/|$)", path) else path


def to_windows(path: str) -> str:
    """One that has no drive stays as it is, since Windows takes forward slashes too."""
    if not re.match(r"/[A-Za-z]:(/|$)", path):
        return path
    return f"{path[1:3]}/{path[4:]}".replace("/", "\\")
