"""Where an installed distribution came from, by what its installer has recorded."""

import json
import posixpath
import re
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote, urlsplit

from symcheck.host.files import FileTree
from symcheck.packages.add_ons import is_public
from symcheck.packages.urls import redact

Kind = Literal[
    "index",
    "conda",
    "system",
    "wheel",  # a file or a URL
    "source",  # a folder, a repository or an archive of sources
    "unknown",
    "build",  # the user's own, and not installed at all
]

_SYSTEM_INSTALLERS = ("debian", "dpkg", "rpm", "apk", "pacman")
_SYSTEM_FOLDERS = r"/(usr/)?lib(32|64)?/"
_SYSTEM_DATABASES = ("/var/lib/dpkg", "/var/lib/rpm", "/usr/lib/sysimage/rpm")


class Origin(NamedTuple):
    kind: Kind
    location: str = ""  # a path, or a requirement with a URL
    is_editable: bool = False
    was_compiled: bool = False  # installed by name, and most likely compiled by the installer

    @property
    def is_path(self) -> bool:
        return self.location.startswith("/")


def origin_of(tree: FileTree, record: str, name: str, version: str) -> Origin:
    """Return a distribution's origin. `record` is its .dist-info or .egg-info."""
    site, folder = posixpath.split(record)
    installer = tree.read_text(f"{record}/INSTALLER").strip()
    if not installer and folder in tree.laid_in(site):  # a wheel that is being checked
        return Origin("build")
    if installer in _SYSTEM_INSTALLERS or (not installer and is_in_system(tree, record)):
        return Origin("system")
    if tree.exists(f"{record}/direct_url.json"):
        try:
            return _parse_direct_url(json.loads(tree.read_bytes(f"{record}/direct_url.json")), name)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return Origin("unknown")
    # The public index refuses a wheel with any of these marks, so it came from elsewhere.
    has_local_tag = re.search(r"(?m)^Tag: *\S+-linux_", tree.read_text(f"{record}/WHEEL"))
    is_private = "+" in version or _is_marked_private(tree, record)
    is_listed = is_public(name) or (installer and not has_local_tag and not is_private)
    was_compiled = bool(installer and has_local_tag and not is_private)
    return Origin("index" if is_listed else "unknown", was_compiled=was_compiled)


def is_in_system(tree: FileTree, path: str) -> bool:
    """Whether the path is one that the system's own package manager looks after."""
    is_managed = any(map(tree.is_dir, _SYSTEM_DATABASES))
    return is_managed and bool(re.match(_SYSTEM_FOLDERS, tree.real_path(path)))


def _is_marked_private(tree: FileTree, record: str) -> bool:
    return bool(re.search(r"(?m)^Classifier: *Private ::", tree.read_text(f"{record}/METADATA")))


def _parse_direct_url(recorded: Any, name: str) -> Origin:
    """Parse direct_url.json ("Direct URL Data Structure"). Raise where it is malformed."""
    url, inner = recorded["url"], recorded.get("subdirectory") or ""
    parts = urlsplit(url)
    path = unquote(parts.path, errors="surrogateescape")
    if not (parts.scheme and (url + path + inner).isprintable()):
        raise ValueError(url)
    kind: Kind = "wheel" if "archive_info" in recorded and path.endswith(".whl") else "source"
    url = redact(url.replace(" ", "%20"))
    if "vcs_info" in recorded:
        url = recorded["vcs_info"]["vcs"] + "+" + url + "@" + recorded["vcs_info"]["commit_id"]
    elif parts.scheme == "file" and "dir_info" in recorded:
        folder = posixpath.normpath(f"/{path.lstrip('/')}/{inner}")
        return Origin(kind, folder, recorded["dir_info"].get("editable") is True)
    elif parts.scheme == "file" and not inner:
        return Origin(kind, f"/{path.lstrip('/')}")
    return Origin(kind, f"{name} @ {url}" + (f"#subdirectory={inner}" if inner else ""))
