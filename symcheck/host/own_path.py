"""The folders that symcheck imports its own code and its dependencies from.

This module runs while PYTHONPATH is still in effect, so it may import only frozen modules.
"""

import os
import site
import sys

_HOME = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))


def own_import_path() -> list[str]:
    """Return `sys.path` without PYTHONPATH's folders, which belong to the program under check."""
    variable = "" if sys.flags.ignore_environment else os.environ.get("PYTHONPATH", "")
    listed = set(map(_normalized, variable.split(os.pathsep))) if variable else set()
    # Python lists a folder only once, so one of its own would be lost with PYTHONPATH's entry.
    foreign = listed - set(map(_normalized, _default_folders()))
    home = _normalized(_HOME)
    kept = [folder for folder in sys.path if _normalized(folder) not in foreign - {home}]
    if home in foreign:
        # Spack, Nix and Bazel give each dependency a folder of its own on PYTHONPATH.
        kept += [folder for folder in sys.path if folder not in kept and _has_packages(folder)]
    return kept


def _default_folders() -> list[str]:
    standard = os.path.dirname(os.__file__)
    return [
        standard,
        os.path.join(standard, "lib-dynload"),
        os.path.join(sys.base_exec_prefix, "DLLs"),
        *site.getsitepackages(),
        *([site.getusersitepackages()] if site.ENABLE_USER_SITE else []),
    ]


def _has_packages(folder: str) -> bool:
    """Whether an installer has put packages there."""
    try:
        return any(name.endswith(".dist-info") for name in os.listdir(folder))
    except OSError:
        return False


def _normalized(folder: str) -> str:
    try:
        return os.path.normcase(os.path.abspath(folder))
    except FileNotFoundError:  # the working directory has been deleted
        return folder
