"""All our paths are POSIX ones: `C:\\x` is `/C:/x`, and `\\\\host\\x` is `/UNC:/host/x`."""

import os
import re

_DRIVE_IN_TEXT = r"(?<![\w./])/(?:([A-Z]:)|UNC:)(?=/)"


def from_windows(path: str) -> str:
    path = re.sub(r"^//(\?/UNC/|(?![?.]/))", "/UNC:/", path.replace("\\", "/")).removeprefix("//?/")
    return f"/{path[0].upper()}{path[1:]}" if re.match(r"[A-Za-z]:(/|$)", path) else path


def to_windows(path: str) -> str:
    """Return a path in Windows' spelling. One without a drive stays as it is."""
    if path.startswith("/UNC:/"):
        return path.replace("/UNC:", "/", 1).replace("/", "\\")
    if not re.match(r"/[A-Za-z]:(/|$)", path):
        return path
    return f"{path[1:3]}/{path[4:]}".replace("/", "\\")


def ours(path: str) -> str:
    """Convert a path from this machine's spelling to ours."""
    return from_windows(path) if os.name == "nt" else path


def native(path: str) -> str:
    """Convert a path from our spelling to this machine's."""
    return to_windows(path) if os.name == "nt" else path


def with_native_paths(text: str) -> str:
    """Respell the drives in a text for Windows. Slashes stay, as a path's end is unknown."""
    return re.sub(_DRIVE_IN_TEXT, lambda found: found[1] or "/", text) if os.name == "nt" else text
