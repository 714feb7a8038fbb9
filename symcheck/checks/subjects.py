"""Tells by its name and its first bytes what a subject is, if it is no binary, wheel or script."""

import posixpath
import re
from typing import TYPE_CHECKING

from symcheck.errors import InputError
from symcheck.formats.kinds import Format
from symcheck.formats.names import is_library_name
from symcheck.host.files import FileTree
from symcheck.wording import shell_path

if TYPE_CHECKING:
    from symcheck.targets.target import Target

IMAGE_ADVICE = "if it is an image, name it with `--sysroot`, and a script in it as the target"
_LISTS = r"(?i).*\.(txt|in)|requirements.*|pylock(\.[^.]+)?\.toml|uv\.lock"
_EXPORT = "export its pins to a requirements.txt or a pylock.toml, and check that with `--fetch`"
_ADVICE = {
    r"(poetry|pdm|pixi|Pipfile)\.lock|Pipfile": _EXPORT,
    r"pyproject\.toml|setup\.cfg|environment.*\.ya?ml": _EXPORT,
    r"(?i).*(Docker|Container)file.*": "`docker save` its image, and name that with `--sysroot`",
    r".*\.(sif|sqsh|squashfs)": "unpack it into a folder, and name that with `--sysroot`",
    r".*\.(tar|tgz|tar\.\w+)": IMAGE_ADVICE,
}
# What a library may have been turned into, or mistaken for. These get a finding, by any name.
_LIKE_LIBRARIES = (
    *(Format.ELF, Format.MACH_O, Format.PE, Format.OBJECT, Format.STATIC_LIBRARY),
    *(Format.WEBASSEMBLY, Format.LFS_POINTER, Format.FLATTENED_LINK),
)


def is_pin(subject: str) -> bool:
    """Whether it is written as `NAME==VERSION`."""
    return bool(re.fullmatch(r"[A-Za-z0-9][\w.-]*+(\[[\w.,-]*+\])? *== *v?\d[\w.!+*]*+", subject))


def is_list_of_pins(tree: FileTree, path: str) -> bool:
    name = posixpath.basename(path)
    return bool(re.fullmatch(_LISTS, name)) and not is_library_name(name) and tree.is_file(path)


def is_launcher(tree: FileTree, path: str) -> bool:
    """Whether it is the program at the top of a PyInstaller folder."""
    folder, name = posixpath.split(path)
    archives = (posixpath.join(folder, one, "base_library.zip") for one in ("", "_internal"))
    return not is_library_name(name) and any(map(tree.is_file, archives))


def require_library(target: "Target", path: str) -> None:
    """Raise InputError, with what to do, for a file that is neither a library nor named as one."""
    name, kind = posixpath.basename(path), target.header(path).format
    advice = next((text for pattern, text in _ADVICE.items() if re.fullmatch(pattern, name)), None)
    if is_library_name(name) or (kind in _LIKE_LIBRARIES and not advice):
        return
    if advice is None and kind is Format.TEXT:
        advice = f"if it is a log, run `symcheck explain {shell_path(path)}`"
    advice = advice or "name a library, a wheel, a script, a folder or a zip of packages"
    raise InputError(f"{path}: symcheck does not read this kind of file; {advice}")
