"""Recognises libraries that Python may never open, which need not load on their own."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from symcheck.checks.core.roots import SharedObject
from symcheck.targets.target import Target

if TYPE_CHECKING:
    from symcheck.context.wheel_case import WheelCase


def unused_in_environment(target: Target) -> Callable[[SharedObject], bool]:
    """Return a test for files under the prefix but off the import path, such as in `lib/`."""
    outer = tuple(f"{target.prefix}/{name}/" for name in ("lib", "lib64", "bin", "share"))
    importable = tuple(f"{folder}/" for folder in target.import_path.folders)
    return lambda file: file.path.startswith(outer) and not file.path.startswith(importable)


def unused_in_wheel(case: "WheelCase") -> Callable[[SharedObject], bool]:
    """Return a test for members that are for a program, a dependent or another machine."""
    programs = (image for name, image in case.images.items() if name not in case.libraries)
    of_programs = {name for program in programs for name in program.needed}

    def is_unused(file: SharedObject) -> bool:
        is_foreign = case.images and file.header.is_foreign_to(case.target.system.processor)
        is_apart = not file.path.startswith(f"{case.site}/")
        return bool(is_foreign or is_apart or file.names & of_programs) and not file.is_module

    return is_unused
