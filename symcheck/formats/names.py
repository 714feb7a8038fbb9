"""What a library's file name tells."""

import os
import re

_LIBRARY = re.compile(r"\.so(\.[\w.-]*)?$")
# What auditwheel and its like put in the name of a copy: libcudart-80664282.so.10.2.
_VENDOR_HASH = r"[-.][0-9a-f]{8}(?=[-.])"


def is_library_name(name: str) -> bool:
    if ".so" not in name:  # asked of every file in an environment
        return False
    return bool(_LIBRARY.search(name)) and not name.endswith((".py", ".pyc", ".hmac", ".debug"))


def stem_of(path: str) -> str:
    """`libfoo` for libfoo.so.1, which is what its versions have in common."""
    return os.path.basename(path).partition(".so")[0]


def version_in(name: str) -> str:
    """`1.2` for libfoo.so.1.2."""
    return name.partition(".so.")[2]


def has_vendor_hash(name: str) -> bool:
    return bool(re.search(_VENDOR_HASH, name))


def without_vendor_hash(name: str) -> str:
    return re.sub(_VENDOR_HASH, "", name)
