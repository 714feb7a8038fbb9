"""The import system: finds each module, and has it executed or opened."""

import posixpath
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from symcheck.formats.image import Image
from symcheck.formats.names import is_library_name
from symcheck.programs import compiled
from symcheck.programs.absence import HOOKED, Absence
from symcheck.programs.budget import NODE, STEP, size_of
from symcheck.programs.control import Control, kinds_of
from symcheck.programs.history import Event, Fate
from symcheck.programs.hooks import MODELLED_PACKAGES, RAISED_AS
from symcheck.programs.sources import Sources
from symcheck.programs.steps import RTLD_NOW, FindModule, OpenLibrary, Outside, Program
from symcheck.programs.values import UNKNOWN, Instance, Module, Origin, Raised, Value
from symcheck.targets.modules import Place

OWN_FINDER = "its package has a finder of its own"
_MAX_MODULES, _MAX_NAME = 20_000, 1000
# These are there before a program starts, or are better known by their functions' names.
_PRESENT = ("sys", "os", "site", "importlib", "builtins", "__builtin__", "__future__")
_WITH_IMPORTS = ("importlib.metadata", "importlib.resources")  # these import compiled modules


class _FollowedEnoughError(Exception):
    """A framework's import has been followed as far as it bears on other files."""


class Imports:
    def __init__(
        self,
        sources: Sources,
        control: Control,
        facts: dict[str, Value],
        outside: Outside,
        execute: Callable[[Module], None],
    ) -> None:
        self._sources, self._control, self._facts = sources, control, facts
        self._outside, self._execute, self._target = outside, execute, sources.target
        self.absence = Absence(sources, control)
        self.modules: dict[str, Value] = control.mark_incomplete({})  # sys.modules
        control.cannot_hold = self._is_never_imported
        self.flags = RTLD_NOW
        self.is_brief = False  # a framework is followed only until its libraries are loaded
        self.within, self.lacks = Program().within, Program().lacks
        self._executed: dict[str, Module] = {}  # whatever has taken their place in sys.modules
        self._compiled_importer = "", -1  # its file, and the depth of the frames as it starts
        self._other_strings: set[str] = set()  # those in compiled modules that name none
        self._goal: tuple[str, str] | None = None  # the framework, and its last library

    @property
    def path(self) -> list[Value]:
        path = self._facts["sys.path"]
        return path if isinstance(path, list) else [path]

    def assume_imported(self, names: Iterable[str]) -> None:
        self.modules.update(dict.fromkeys(names, UNKNOWN))

    def module(self, dotted: str) -> Module:
        """Import a module, after the packages that it is in."""
        if dotted in self.modules:
            if (found := self.modules[dotted]) is None:
                self._control.throw(Raised(kinds_of("ModuleNotFoundError")))
                self._control.note(f"`{dotted}` is None in sys.modules", is_decisive=True)
            return found if isinstance(found, Module) else self._replaced(dotted)
        if len(self._executed) > _MAX_MODULES or len(dotted) > _MAX_NAME:
            self._control.note("there are too many modules, or too long a name", is_decisive=True)
            return Module(dotted[:_MAX_NAME])
        package, _, name = dotted.rpartition(".")
        parent = self.module(package) if package else None
        if dotted in self.modules:
            return self.module(dotted)
        control, importer = self._control, self._control.importer
        if control.is_own or not control.frames:
            control.importer = dotted.partition(".")[0]
        try:
            module = (
                self._import_submodule(dotted, parent) if parent else self._import_top_level(dotted)
            )
        finally:
            control.importer = importer
        if parent:
            parent.names[name] = module
        return module

    def absolute(self, name: str, level: int, importer: Module) -> str | None:
        """Return an import's absolute name, or None if it is relative and leaves its package."""
        package = (
            importer.name if "__path__" in importer.names else importer.name.rpartition(".")[0]
        )
        if level:
            stated = importer.names.get("__package__")
            parts = [*filter(None, (stated if isinstance(stated, str) else package).split("."))]
            base = parts[: max(0, len(parts) - level + 1)]
            return ".".join(filter(None, (*base, name))) if base else None
        if package and self._target.interpreter.version < (3,):
            is_implicit = "absolute_import" not in importer.names
            if is_implicit and self.find(f"{package}.{name.partition('.')[0]}"):
                return f"{package}.{name}"
        return name

    def find(self, dotted: str) -> Place | None:
        """Find a module without importing it. Its package must have been imported."""
        package = dotted.rpartition(".")[0]
        parent = self.module(package) if package in self.modules else None
        folders = self.folders_of(parent) if package else self.search_path()
        self._control.budget.spend((STEP + len(dotted)) * (1 + len(folders)))
        place = self._sources.finder.place_in(dotted, folders)
        if place and self._is_left_out(dotted, place):  # a later folder may have another copy
            places = (self._sources.finder.place_in(dotted, [folder]) for folder in folders)
            return next((one for one in places if one and not self._is_left_out(dotted, one)), None)
        return place

    def _is_left_out(self, dotted: str, place: Place | None) -> bool:
        """Whether a module lies outside what is followed, and is taken to be absent."""
        is_outside = self.within and dotted.partition(".")[0] not in self.within
        return bool(is_outside) and self.lacks(dotted, (place and place.path) or "")

    def is_submodule(self, module: Module, name: str) -> bool:
        dotted = f"{module.name}.{name}"
        is_found = dotted in _WITH_IMPORTS or ("__path__" in module.names and self.find(dotted))
        return dotted in self.modules or bool(is_found)

    def doubt_about_traces(self, step: FindModule) -> str:
        """Why a module may be found, though only other builds of it are seen; else empty."""
        top, name = step.name.partition(".")[0], step.name.rpartition(".")[2]
        is_lost = self._target.lost_module(name, step.folders)
        has_finder = self.absence.has_own_finder(top) and not is_lost
        return OWN_FINDER if has_finder else ""

    def load(self, module: Module) -> None:
        """Execute the module's source, or open its compiled file."""
        control = self._control
        if module.path.endswith(".py") and self._sources.is_forbidden(module.path):
            error = f"[Errno 13] Permission denied: '{module.path}'"
            self.fail(self.find_step(module.name, (), module), "PermissionError", error)
            module.is_open = True
        elif module.path.endswith(".py"):
            control.history.sources[module.path] = control.is_certain and not control.is_expected(
                Raised(kinds_of("SyntaxError"))
            )
            self._execute(module)
        elif module.path.endswith(".pyc"):
            control.note(f"`{module.name}` has no source")
        elif module.path:
            step = OpenLibrary.with_mode(module.path, self.flags, module=module.name)
            event = self.open(step)
            if event.error:
                kinds = (kind for text, kind in RAISED_AS.items() if text in event.error)
                control.fail(next(kinds, "ImportError"), event)
            if self._goal and module.path == self._goal[1]:
                raise _FollowedEnoughError
            if event.load and event.load.root and not event.error:
                module.image, module.is_done = event.load.root.image, True
                if not self.is_brief:
                    self._import_from_compiled(module, module.image)

    def open(self, step: OpenLibrary) -> Event:
        spelling, history = self._target.platform.spelling, self._control.history
        if not spelling.HAS_SEARCH_PATHS and isinstance(
            variables := self._facts["os.environ"], dict
        ):
            history.set_variable(
                spelling.LIBRARY_VARIABLE, variables.get(spelling.LIBRARY_VARIABLE)
            )
        event = history.open(step, self._control.context)
        if event.load and not event.load.root and "/" in step.name:
            event.has_traces = bool(self._target.installed.owner(step.name))
        return event

    def _import_from_compiled(self, module: Module, image: Image) -> None:
        """Import the modules that a compiled one imports as it starts."""
        sources, outer = self._sources, self._compiled_importer
        self._compiled_importer = module.path, len(self._control.frames)
        try:
            for name in sources.compiled.hooked_imports(module.path, image, self.modules):
                self.module(name)
            for name, is_sure in sources.compiled.named_imports(
                module.path, image, module.top
            ).items():
                if name in self.modules or name in self._other_strings:
                    continue
                if not self._is_compiled(name):
                    self._other_strings.add(name)
                elif is_sure:
                    self.module(name)
                elif isinstance(end := self._control.perhaps(partial(self.module, name)), Raised):
                    self._control.may_throw(end)
            if self.within:  # to read each module's code would slow a whole program's check
                for name in compiled.start_up_imports(module.name, image, self._is_in_doubt):
                    self.module(name)
        finally:
            self._compiled_importer = outer
        names = compiled.possible_imports(image) - {module.name}
        if names and not any(self._exists(name.partition(".")[0]) for name in names):
            reason = f"`{module.name}` imports a module, and none that it names is there"
            self._control.note(reason, is_decisive=True)

    def _is_in_doubt(self, dotted: str) -> bool:
        """Whether an import could fail, or lead to code that is yet to be followed."""
        top = dotted.partition(".")[0]
        if top in self.within:
            return dotted not in self.modules
        return not self.find(top) and self._is_left_out(top, None)

    def _exists(self, top: str) -> bool:
        return top in self.modules or self.absence.is_built_in(top) or bool(self.find(top))

    def _is_never_imported(self, container: Value, name: Value) -> bool:
        """Whether the container is `sys.modules`, and no code could have imported the name."""
        if container is not self.modules or not isinstance(name, str) or name in self.modules:
            return False
        top = name.partition(".")[0]
        return not (self._exists(top) or self.absence.doubt_about_top(top, self.path))

    def _is_compiled(self, dotted: str) -> bool:
        """Whether the name is that of a compiled module, which is there or should be."""
        top, (package, _, name) = dotted.partition(".")[0], dotted.rpartition(".")
        if isinstance(holder := self.modules.get(package), Module):
            folders = self.folders_of(holder)
        elif place := self._sources.finder.place_of(package, self.search_path()):
            folders = place.folders
        else:  # then it has to be of a requirement that is not installed
            return bool(package) and not (self._exists(top) or self._target.installed.get(top))
        if folders and (place := self._sources.finder.place_in(dotted, folders)):
            return is_library_name(place.file or "")
        return bool(self._target.lost_module(name, folders))

    def _replaced(self, dotted: str) -> Module:
        module = self._executed.get(dotted) or Module(dotted)
        module.is_open = True
        return module

    def _import_top_level(self, name: str) -> Module:
        is_outside = bool(self.within) and name not in (*self.within, *_PRESENT)
        if is_outside and not self.find(name) and self._is_left_out(name, None):
            doubt = self.absence.doubt_about_top(name, self.path)
            return self.not_found(self.find_step(name, self.search_path()), doubt)
        if is_outside or name in _PRESENT or self.absence.is_built_in(name):
            self.modules[name] = module = Module(name, origin=Origin.STANDARD)
            return module
        place = self.find(name)
        if self._goal and not self._is_on_the_way(name):
            origin = self._sources.origin(place.path or "") if place else Origin.STANDARD
            return Module(name, origin=origin)
        loads = self._outside.last_loads(name)
        if loads and (not place or loads[-1].name.startswith(posixpath.dirname(place.path or ""))):
            return self._framework(name, place, loads)
        if place:
            return self._import_from_place(name, place)
        doubt = self.absence.doubt_about_top(name, self.path)
        return self.not_found(self.find_step(name, self.search_path()), doubt)

    def _is_on_the_way(self, name: str) -> bool:
        """Whether the import may prepare the libraries of the framework being followed."""
        assert self._goal
        is_standard = self._sources.origin(self._sources.finder.find(name) or "") is Origin.STANDARD
        is_asked_for = any(frame.function for frame in self._control.frames)
        return name.startswith(self._goal[0]) or (is_asked_for and not is_standard)

    def _framework(self, name: str, place: Place | None, loads: tuple[OpenLibrary, ...]) -> Module:
        """Import a framework, and then open any of its known libraries that were missed."""
        control, flags, goal = self._control, self.flags, self._goal
        self._goal = (name, loads[-1].name) if self.is_brief else None
        module = Module(name)
        try:
            with suppress(_FollowedEnoughError):
                module = self._import_from_place(name, place) if place else module
        finally:
            self._goal = goal
        if self.is_brief:
            self.flags, module = flags, Module(name)
            self._executed.pop(name, None)
        self.modules[name] = module
        events = (event for event in control.history.events if event.fate is not Fate.CAUGHT)
        opened = {event.step.name for event in events if isinstance(event.step, OpenLibrary)}
        for step in loads:
            if step.name not in opened:
                event = control.history.open(step, control.context)
                if event.error:
                    control.fail("ImportError", event)
        return module

    def _import_submodule(self, dotted: str, parent: Module) -> Module:
        if self._goal and self._control.has_failed:
            raise _FollowedEnoughError
        if self._is_left_out(dotted, None):
            return self.not_found(self.find_step(dotted, ()), "")
        if dotted in _WITH_IMPORTS and (place := self._standard_place(dotted)):
            return self._import_from_place(dotted, place)
        if "__path__" not in parent.names:
            step = FindModule(dotted, (), self.search_path())
            if parent.origin is Origin.OWN and self.absence.has_traces(step):
                self.fail(step, "ModuleNotFoundError", f"No module named '{dotted}'")
            return Module(dotted, origin=parent.origin)  # such as os.path, or a compiled one's own
        if place := self.find(dotted):
            return self._import_from_place(dotted, place)
        step = self.find_step(dotted, self.folders_of(parent), parent)
        if self.absence.has_traces(step):
            return self.not_found(step, self.doubt_about_traces(step))
        names = (dotted.rsplit(".", up)[0] for up in range(dotted.count("."), 0, -1))
        doubt = self.absence.doubt_about_part(dotted, [*map(self.module, names)])
        if not self._control.is_known(parent.names["__path__"]):
            doubt = doubt or "its package's `__path__` cannot be worked out"
        if doubt and self.absence.is_lost_source(step):
            doubt = ""
        elif doubt and dotted.rpartition(".")[2] in parent.names:  # as `six` holds its `moves`
            return self._replaced(dotted)
        return self.not_found(step, doubt)

    def _standard_place(self, dotted: str) -> Place | None:
        place = self._sources.finder.place_of(dotted, self.search_path())
        return None if self.is_brief or self.within else place

    def _module_at(self, dotted: str, place: Place) -> Module:
        origin = self._sources.origin(place.path or "")
        module = Module(dotted, place.file or "", origin)
        module.imported = self.modules
        module.is_open = bool(place.file) and not module.path.endswith(".py")
        package = dotted if place.folders else dotted.rpartition(".")[0]
        spec = Instance(None, name=dotted, parent=package, origin=place.file)
        module.names |= {"__file__": place.file, "__package__": package, "__spec__": spec}
        if place.folders:
            module.names["__path__"] = list(place.folders)
        return module

    def _import_from_place(self, dotted: str, place: Place) -> Module:
        self.modules[dotted] = self._executed[dotted] = module = self._module_at(dotted, place)
        try:
            self.load(module)
        except Raised:
            self.modules.pop(dotted, None)
            raise
        if dotted in MODELLED_PACKAGES:
            module.origin = Origin.STANDARD
        return module

    def not_found(
        self, step: FindModule, doubt: str, kind: str = "ModuleNotFoundError", message: str = ""
    ) -> Module:
        control, error, dotted = self._control, Raised(kinds_of(kind)), step.name
        if not doubt or (control.is_expected(error) and "." not in dotted):
            self.fail(step, kind, message or f"No module named '{dotted}'")
        elif control.is_expected(error):
            control.may_throw(error)
        elif control.is_own or (control.is_certain and "." not in dotted):
            is_decisive = control.is_own or doubt != HOOKED
            control.note(f"`{dotted}` is not found, but {doubt}", is_decisive=is_decisive)
        module = Module(dotted)
        if not message:  # otherwise it may be a mere name
            self.modules[dotted] = module
        return module

    def fail(self, step: FindModule, kind: str, message: str) -> None:
        control = self._control
        event = control.history.record(step, control.context, message)
        event.has_traces = self.absence.has_traces(step)
        control.fail(kind, event)

    def find_step(
        self, dotted: str, folders: tuple[str, ...], parent: Module | None = None
    ) -> FindModule:
        frames, (importer, depth) = self._control.frames, self._compiled_importer
        if frames and depth != len(frames):
            importer = frames[-1].piece.path
        tidied, path = tuple(map(self._tidy, folders)), self.search_path()
        return FindModule(dotted, tidied, path, importer, parent.path if parent else "")

    def _tidy(self, folder: str) -> str:
        return self._target.tree.real_path(folder) if "/../" in f"{folder}/" else folder

    def search_path(self) -> tuple[str, ...]:
        return self._absolute(self.path)

    def folders_of(self, package: Module | None) -> tuple[str, ...]:
        folders = package.names.get("__path__") if package else None
        if package and not isinstance(folders, list) and "__path__" in package.names:
            return (posixpath.dirname(package.path),)
        return self._absolute(folders or [])

    def _absolute(self, folders: list[Value]) -> tuple[str, ...]:
        cwd = self._facts["cwd"]
        self._control.budget.spend(sum(NODE + size_of(folder) for folder in folders))
        return tuple(
            folder if folder.startswith("/") else posixpath.join(cwd, folder) if folder else cwd
            for folder in folders
            if isinstance(folder, str)
        )
