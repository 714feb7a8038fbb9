"""Which modules there are after a wheel is installed, with its requirements, into a bare Python."""

import posixpath
import re
from functools import cache, cached_property

from symcheck.packages import standard_library
from symcheck.packages.dependencies import Dependencies
from symcheck.packages.distributions import Distribution, canonical_name, project_in
from symcheck.packages.module_names import BRINGS, is_named_for
from symcheck.targets.target import Target

# A package puts such a folder on the path in more ways than can be followed.
_VENDORED = r"(?:vendor|third.?party|extern)[\w/]{{0,200}}/{}(?:/__init__)?\.py,"


class FreshInstall:
    def __init__(self, target: Target, own: Distribution, dependencies: Dependencies) -> None:
        self._target, self._own, self._dependencies = target, own, dependencies
        self._record = cache(lambda one: "\n" + target.tree.read_text(f"{one.record}/RECORD"))

    def lacks(self, dotted: str, path: str) -> bool:
        """Whether a module or a standard name is absent. `path` is where this machine has it."""
        python = self._target.interpreter
        if python.version < (3,):
            return False
        if standard_library.is_standard(dotted):
            if not standard_library.is_lacking(
                dotted, python.version, on_windows=python.is_for_windows
            ):
                return False
            if "." in dotted:
                return True
            # setuptools supplies distutils through a hook, and so lists no such folder.
            return not any(is_named_for(name, dotted) for name in self._dependencies.required)
        return "." not in dotted and dotted not in python.built_in and not self._has(dotted, path)

    def optional_supplier(self, module: str) -> str | None:
        """Return the wheel's requirement for the module that holds only under some marker."""
        return next(
            (r for r in self._own.requirements if is_named_for(project_in(r), module)), None
        )

    @property
    def unread(self) -> list[str]:
        """The absent requirements that may bring packages which nothing here names."""
        names = (canonical_name(one.name) for one in self._dependencies.absent)
        return [name for name in names if BRINGS.get(name) != ()]

    @cached_property
    def _absent(self) -> list[str]:
        """The requirements that are not installed, and those that they are known to have."""
        names = [canonical_name(one.name) for one in self._dependencies.absent]
        for name in names:  # it grows as we go
            names += [one for one in BRINGS.get(name, ()) if one not in names]
        return names

    def _has(self, module: str, path: str) -> bool:
        installed, required = self._target.installed, self._dependencies.required
        if re.search(_VENDORED.format(re.escape(module)), self._record(self._own)):
            return True
        if (is_brought := any(is_named_for(name, module) for name in self._absent)) or not path:
            return is_brought
        # A folder that is not on the path from the start is one that the wheel's code has added.
        is_vendored = posixpath.dirname(path) not in self._target.import_path.folders
        present = (self._own, *filter(None, map(installed.get, required)))
        return (
            is_vendored
            or any(is_named_for(name, module) for name in required)
            or any(self._lists(one, path) for one in present)
        )

    def _lists(self, distribution: Distribution, path: str) -> bool:
        name = path.removeprefix(f"{posixpath.dirname(distribution.record)}/")
        return any(f"\n{name}{end}" in self._record(distribution) for end in ",/")
