"""Decides what comes of asking a module for a name that it has not been seen to bind."""

import posixpath
import re
from functools import cache

from symcheck.catalogue.history import numbers
from symcheck.programs import compiled
from symcheck.programs.control import Control, kinds_of
from symcheck.programs.hooks import ADDED_NAMES, MODELLED_PACKAGES, REMOVED_NAMES
from symcheck.programs.imports import OWN_FINDER, Imports
from symcheck.programs.sources import Sources
from symcheck.programs.steps import (
    FindModule,
)
from symcheck.programs.values import Module, Origin, Raised, Value


class Names:
    def __init__(self, sources: Sources, control: Control, imports: Imports) -> None:
        self._sources, self._control, self._imports = sources, control, imports
        self._absent = cache(self._absent_names)

    def take(self, module: Module, name: str) -> Value:
        """Model `from module import name` for an unbound name: import it, or record why not."""
        dotted, control = f"{module.name}.{name}", self._control
        if self._imports.is_submodule(module, name):
            return self._imports.module(dotted)
        is_modelled = module.name in MODELLED_PACKAGES and name not in module.names
        if module.origin is Origin.STANDARD and not is_modelled:
            is_unbound = module.names.keys().isdisjoint((name, "__getattr__"))
            if is_unbound and (self.is_lacking(module, name) or self._imports.lacks(dotted, "")):
                self.refuse_name(module, name)
            return None
        is_package, absence = "__path__" in module.names, self._imports.absence
        step = self._imports.find_step(dotted, self._imports.folders_of(module), module)
        error = f"cannot import name '{name}' from '{module.name}'"
        if lost := self._hidden_by_folder(module):
            self._imports.fail(lost, "ImportError", error)
        elif is_package and absence.has_traces(step):
            self._imports.not_found(
                step, self._imports.doubt_about_traces(step), "ImportError", error
            )
        elif module.image:
            if self._is_outsider(module) and not compiled.may_define(module.image, name):
                self._doubt_missing_name(module, name)
        elif "__getattr__" in module.names and name not in self._absent(module.name):
            pass
        elif self.lacks_attribute(module, name) or (is_package and self._is_closed(module, name)):
            self.refuse_name(module, name)
        elif is_package:
            self._doubt_name(module, name)
        elif (
            module.path.endswith(".py")
            and (control.is_own or module.origin is Origin.OWN)
            and not absence.may_have(module, name)
            and not self.require_attribute(module, name, "ImportError")
        ):
            self._doubt_missing_name(module, name)
        return None

    def refuse_name(self, module: Module, name: str) -> None:
        """Fail `from module import name`, unless the package's own finder may supply a module."""
        step = self._imports.find_step(
            f"{module.name}.{name}", self._imports.folders_of(module), module
        )
        has_finder = "__path__" in module.names and self._imports.absence.has_own_finder(module.top)
        error = f"cannot import name '{name}' from '{module.name}'"
        self._imports.not_found(step, OWN_FINDER if has_finder else "", "ImportError", error)

    def lacks_attribute(self, module: Module, name: str) -> bool:
        if "__getattr__" in module.names:
            return name in self._absent(module.name)
        return not self._imports.is_submodule(module, name) and self.is_lacking(module, name)

    def _absent_names(self, package: str) -> frozenset[str]:
        """Return the names that its installed release is known to have dropped, or not yet got."""
        installed = self._sources.target.installed.get(package)
        if not (version := numbers(installed.version) if installed else ()):
            return frozenset()
        rows = [row for first, row in REMOVED_NAMES.get(package, {}).items() if version >= first]
        rows += (row for first, row in ADDED_NAMES.get(package, {}).items() if version < first)
        return frozenset(" ".join(rows).split())

    def refuse_attribute(self, module: Module, name: str) -> None:
        step = self._imports.find_step(f"{module.name}.{name}", (), module)
        if not self._imports.absence.has_own_finder(module.top):
            error = f"module '{module.name}' has no attribute '{name}'"
            self._imports.fail(step, "AttributeError", error)

    def is_lacking(self, module: Module, name: str) -> bool:
        """Whether an installed or standard module is asked for a name that it never binds."""
        if module.origin is Origin.OWN or not module.path.endswith(".py"):
            return False
        if self._control.frame.scope.module.origin is Origin.STANDARD:
            return False
        # A package's own compiled code may give it any name, which its own source then relies on.
        is_plain = self._is_outsider(module) or (
            "__path__" in module.names and not self._imports.absence.has_loaded_code(module)
        )
        return is_plain and self._imports.absence.never_mentions(module, name)

    def _is_closed(self, package: Module, name: str) -> bool:
        """Whether a package has not bound the name so far, and has not been given it."""
        absence = self._imports.absence
        if absence.may_bind(package, name):
            return False
        return package.origin is Origin.OWN or not absence.may_be_given(package, name)

    def _is_outsider(self, module: Module) -> bool:
        """Whether the importing code is the user's, or another package's than the module's."""
        return self._control.is_own or module.top != self._control.frame.scope.module.top

    def _hidden_by_folder(self, module: Module) -> FindModule | None:
        """Return the step for a compiled module that is gone, if a folder of stubs has its name."""
        if module.path or "__path__" not in module.names:
            return None
        step = self._imports.find_step(
            module.name, tuple(map(posixpath.dirname, self._imports.folders_of(module)))
        )
        return step if self._imports.absence.has_traces(step) else None

    def _doubt_missing_name(self, module: Module, name: str) -> None:
        self._control.throw(Raised(kinds_of("ImportError")))
        self._control.note(f"`{module.name}` seems to have no `{name}`", is_decisive=True)

    def _doubt_name(self, package: Module, name: str) -> None:
        control, error = self._control, Raised(kinds_of("ImportError"))
        if control.is_expected(error):
            control.may_throw(error)
        elif (
            re.match("_[^_]", name)
            and control.is_certain
            and not self._imports.absence.has_loaded_code(package)
        ):
            reason = f"`{package.name}` has no module `{name}`, but may come by that name otherwise"
            control.note(reason, is_decisive=package.origin is Origin.OWN)

    def require_attribute(self, module: Module, name: str, kind: str) -> bool:
        """Record a failure if the module lacks the name because it hides another module."""
        path = self._imports.search_path()
        if module.origin is not Origin.OWN or not self._sources.finder.hidden_copy(
            module.top, path
        ):
            return False
        message = f"module '{module.name}' has no attribute '{name}'"
        if kind == "ImportError":
            message = f"cannot import name '{name}' from '{module.name}'"
        self._imports.fail(FindModule(module.top, (), path), kind, message)
        return True
