"""Replaces a file atomically, and keeps its owner, mode and extended attributes."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from symcheck.errors import InputError
from symcheck.host.scratch import temporary_folder

_ACL = "system.posix_acl_access"
_DIGESTS = ("security.ima", "security.evm")  # of the old content, so wrong for the new


def copy_into_place(source: str, destination: str, *, like: str) -> None:
    """Put a copy of `source` at `destination`, as a new file: hard links keep the old bytes.

    A file that is replaced passes on all its metadata, or else it stays and InputError is raised.
    A new file gets as much of the metadata of `like` as this user may give it.
    """
    replaces = os.path.isfile(destination) and not os.path.islink(destination)
    beside = os.path.dirname(destination) or "."
    with temporary_folder(".symcheck-", beside) as folder:
        with open(source, "rb") as old, open(f"{folder}/new", "wb") as new:
            shutil.copyfileobj(old, new)
            new.flush()
            os.fsync(new.fileno())
        _copy_metadata(destination if replaces else like, new.name, is_required=replaces)
        os.replace(new.name, destination)


def _copy_metadata(model: str, path: str, *, is_required: bool) -> None:
    """Copy owner, attributes and mode, in that order, since chown clears the others."""

    @contextmanager
    def keeping(what: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if is_required:
                reason = (error.strerror or "failed").lower()
                raise InputError(
                    f"{model}: not replaced, because its {what} cannot be kept ({reason}); "
                    "use `-o` to write a new file"
                ) from None

    status = os.stat(model)
    if sys.platform != "win32":
        if os.stat(path).st_uid != status.st_uid:
            with keeping("owner"):
                os.chown(path, status.st_uid, -1)
        if os.stat(path).st_gid != status.st_gid:
            with keeping("group"):
                os.chown(path, -1, status.st_gid)
    if sys.platform == "linux":
        names = _attribute_names(model)
        if _ACL not in names and _ACL in _attribute_names(path):  # the folder's default
            os.removexattr(path, _ACL)
        for name in sorted(names, key=_ACL.__eq__):  # an ACL sets the mode, so it comes last
            with keeping(f"attribute `{name}`"):
                _copy_attribute(model, path, name)
    mode, own = stat.S_IMODE(status.st_mode), os.stat(path)
    if (own.st_uid, own.st_gid) != (status.st_uid, status.st_gid):
        mode &= ~(stat.S_ISUID | stat.S_ISGID)
    with keeping("mode"):
        os.chmod(path, mode)


if sys.platform == "linux":

    def _attribute_names(path: str) -> list[str]:
        try:
            return [name for name in os.listxattr(path) if name not in _DIGESTS]
        except OSError as error:
            if error.errno != errno.ENOTSUP:
                raise
            return []

    def _copy_attribute(model: str, path: str, name: str) -> None:
        value = os.getxattr(model, name)
        with suppress(OSError):  # an SELinux label is usually right already, and may be locked
            if os.getxattr(path, name) == value:
                return
        os.setxattr(path, name, value)
