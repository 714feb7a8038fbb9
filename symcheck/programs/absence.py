"""Decides whether a module or a name that we cannot find is really absent at run time."""

import re
import sys
from collections.abc import Sequence

from symcheck.programs.control import Control
from symcheck.programs.sources import Sources
from symcheck.programs.steps import FindModule
from symcheck.programs.values import Module

_MAKES_NAMES = (
    "globals()",
    "locals()",
    "vars(",
    "setattr(",
    "exec",
    "modules",
    "__dict__",
    "global ",
)
_MAKES_MODULES = r"meta_path|path_hooks|\bmodules(?:\[|\.setdefault|\.update)|__path__"
_FROZEN = ("_frozen_importlib", "_frozen_importlib_external", "zipimport", "__main__")


class Absence:
    def __init__(self, sources: Sources, control: Control) -> None:
        self._sources, self._control, self._target = sources, control, sources.target
        self.hook_files: set[str] = set()  # the sources that have used sys.meta_path

    def is_built_in(self, name: str) -> bool:
        known = self._target.interpreter.built_in
        return name in known or name in _FROZEN

    def has_traces(self, step: FindModule) -> bool:
        """Whether there is a compiled file that should be this module, or there has been one."""
        name, finder = step.name.rpartition(".")[2], self._sources.finder
        if finder.other_builds(name, step.folders) or finder.hidden_copy(step.name, step.path):
            return True
        return bool(self._target.lost_module(name, step.folders))

    def doubt_about_top(self, name: str, path: Sequence[object]) -> str:
        """Why a top-level module may be found after all; empty if it will not be."""
        tree = self._target.tree
        if not self._target.interpreter.built_in and name in sys.stdlib_module_names:
            return "it may be built into the interpreter"
        if not all(isinstance(entry, str) for entry in path):
            return "sys.path has an entry that cannot be worked out"
        if any(tree.is_file(str(entry)) for entry in (*path, *self._target.import_path.archives)):
            return "sys.path has an archive on it"
        if self._control.may_make_files:
            return "an earlier command may make it"
        hooks = (self._sources.hooks, *(self._sources.text(file) or "" for file in self.hook_files))
        if any(re.search(rf"""['"]{re.escape(name)}['".]""", text) for text in hooks):
            return "an import hook may supply it"
        return ""

    def doubt_about_part(self, name: str, parents: Sequence[Module]) -> str:
        """Why a submodule may be found after all; empty if it will not be."""
        texts = (self._text_so_far(parent) for parent in parents)
        is_hooked = any(f"/{parents[0].name}/" in file for file in self.hook_files)
        if is_hooked or any(re.search(_MAKES_MODULES, text) for text in texts):
            return "its package may supply it by other means"
        if self._control.may_make_files:
            return "an earlier command may make it"
        return "a compiled module may supply it" if self._is_registered(name, parents[0]) else ""

    def may_have(self, module: Module, name: str) -> bool:
        """Whether it may have that name, though we have not seen it bound."""
        sources = [module]
        for source in sources:  # it grows as we go
            if source.is_open or "__getattr__" in source.names or name.startswith("__"):
                return True
            text = self._text_so_far(source)
            if any(word in text for word in (*_MAKES_NAMES, f"{name} =", f"{name}=")):
                return True
            # A star passes on a private name only if a list of names says so.
            is_passed = (one for one in source.stars if name[0] != "_" or "__all__" in one.names)
            sources += [one for one in is_passed if one not in sources]
        return False

    def has_loaded_code(self, module: Module) -> bool:
        """Whether its package has loaded compiled code, which may have put any name in it."""
        events = self._control.history.events
        return any(event.load and event.context.package == module.top for event in events)

    def _text_so_far(self, module: Module) -> str:
        text = self._sources.text(module.path) or "" if module.path.endswith(".py") else ""
        frames = (f for f in self._control.frames if f.scope.names is module.names)
        running = next(frames, None)
        return "\n".join(text.split("\n")[: running.site.line]) if running else text

    def _is_registered(self, name: str, top: Module) -> bool:
        """Whether a compiled module of the package holds the name, and so may register it."""
        word = re.escape(name.rpartition(".")[2]).encode()
        loads = (e.load for e in self._control.history.events if e.context.package == top.name)
        images = (load.root.image for load in loads if load and load.root and not load.failures)
        return any(image.strings_matching(word) for image in images)
