"""The variables for a child process of our own."""

import os
from collections.abc import Callable, Mapping

_OF_LOADERS = ("LD_", "DYLD_")


def for_child(variables: Mapping[str, str], is_kept: Callable[[str], bool]) -> dict[str, str]:
    """Return the variables without the loader's, which are meant for the file under check.

    A Python that is linked to a shared library may need some folders, which `is_kept` picks.
    """
    plain = {name: value for name, value in variables.items() if not name.startswith(_OF_LOADERS)}
    kept = ":".join(filter(is_kept, variables.get("LD_LIBRARY_PATH", "").split(":")))
    return plain | {"LD_LIBRARY_PATH": kept} if kept else plain


def own_variables() -> dict[str, str]:
    return dict(os.environ)
