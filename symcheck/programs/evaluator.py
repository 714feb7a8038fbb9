"""Follows a program from its first statement, as far as it can be known without running it."""

import ast
import builtins
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from symcheck.host.journal import recording
from symcheck.programs import attributes, facts, hooks, relevance
from symcheck.programs.arguments import Arguments
from symcheck.programs.budget import NODE, RECORD, STEP, OverBudgetError
from symcheck.programs.control import ANY_KIND, Control, Frame
from symcheck.programs.dlls import Dlls
from symcheck.programs.files import Files, Model
from symcheck.programs.functions import ExitError, Functions
from symcheck.programs.history import History
from symcheck.programs.import_statements import ImportStatements
from symcheck.programs.importing import Importing, RestartError
from symcheck.programs.imports import Imports
from symcheck.programs.libraries import Libraries
from symcheck.programs.names import Names
from symcheck.programs.outline import Piece
from symcheck.programs.sources import Sources
from symcheck.programs.steps import Gap, Outside, Site, is_notebook
from symcheck.programs.values import (
    SCALARS,
    UNKNOWN,
    Bound,
    Class,
    Deferred,
    Function,
    Instance,
    Library,
    Module,
    Origin,
    Raised,
    Scope,
    Unknown,
    Value,
)
from symcheck.programs.versions import Versions

if TYPE_CHECKING:
    from symcheck.host.cache import PartialCache

_MAX_NAME = 200
_TOO_MUCH = (OverBudgetError, RecursionError, MemoryError)


class Evaluator(ImportStatements):
    def __init__(
        self, sources: Sources, history: History, outside: Outside, path: list[str]
    ) -> None:
        super().__init__(sources, Control(history))
        self._outside, target = outside, sources.target
        self._facts = facts.constants(target, history.process.variables) | {"sys.path": path}
        self._answers, self._absent = facts.answers(target), facts.absent(target)
        self.imports = Imports(sources, self.control, self._facts, outside, self._execute)
        self._names = Names(sources, self.control, self.imports)
        self._facts |= {"sys.modules": self.imports.modules, "sys.argv": self.control.argv}
        self._files = Files(target, self.control, self._facts)
        self._libraries = Libraries(sources, self.control, self.imports, self._files)
        self._dlls = Dlls(target, self.control, self._files, self._libraries)
        patterns = (pattern for calls in outside.calls for pattern in (calls.opens, calls.needs))
        self._is_frameworks = lru_cache(4096)(re.compile("|".join(patterns)).fullmatch)
        pointer = target.system.processor.bits // 8
        self._models: dict[str, Model] = {
            **self._files.models,
            **self._libraries.models,
            **(self._dlls.models if target.markers["os_name"] == "nt" else {}),
            **Functions(self).models,
            **Versions(target, self.control).models,
            **Arguments(self.control).models,
            **Importing(sources, self.control, self.imports, self._files).models,
            "builtins.getattr": self._get_attribute,
            "builtins.hasattr": self._has_attribute,
            "builtins.setattr": lambda owner, name, value: self.set_attribute(
                owner, name if isinstance(name, str) else "", value
            ),
            "struct.calcsize": lambda form: pointer if form == "P" else UNKNOWN,
            "ctypes.sizeof": lambda kind: (
                pointer if getattr(kind, "name", "") == "ctypes.c_void_p" else UNKNOWN
            ),
            "builtins.exec": self._exec,
            "os.getenv": lambda *v, **k: self.call(
                self.attribute(self._files.variables, "get"), *v, *k.values()
            ),
            "Library.call": lambda library, name, *_: self._libraries.function(library, name),
        }

    @property
    def parts(self) -> tuple[object, ...]:
        """All the objects whose attributes change as a program is followed."""
        control, imports = self.control, self.imports
        models = self._files, self._libraries, self._dlls
        return self, control, control.history, control.budget, imports, imports.absence, *models

    def start_up(self) -> None:
        """Follow the code that `site` runs before the program: .pth lines and `sitecustomize`."""
        control, history = self.control, self.control.history
        gaps, site = dict(history.gaps), Module("site", origin=Origin.STANDARD)
        for line in self._sources.start_up_lines:
            # `site` prints an exception, and goes on.
            with self._following(), suppress(Raised), control.catching(ANY_KIND):
                self._run_pieces(site, [Piece("<site>", line)])
        history.gaps = gaps

    def import_module(self, name: str) -> None:
        with self._following():
            self.imports.module(name)

    def run_script(self, script: str, stored: "PartialCache | None" = None) -> None:
        path = self._files.absolute(script)
        self._main = main = self.imports.modules["__main__"] = Module("__main__", path, Origin.OWN)
        main.is_open = is_notebook(path)  # IPython has names of its own
        if is_notebook(path):
            self._facts["cwd"] = posixpath.dirname(path)
            self.imports.path.insert(1, "")  # IPython's, which follows `%cd`
        else:
            main.names |= {"__file__": path, "__package__": None}
        self.control.argv[:] = [script]
        with self._following():
            pieces = self._resumed(path, stored) if stored else self._sources.script(path)
            self._run_pieces(self._main, pieces)

    def _resumed(self, path: str, stored: "PartialCache") -> Iterator[Piece]:
        from symcheck.programs.checkpoints import Checkpoints

        with recording(is_wanted=False):  # the text is in the keys
            pieces = self._sources.script(path)
        return Checkpoints(stored, self._sources, self.control, self.parts).resume(pieces)

    def run_code(self, code: str) -> None:
        main = self.imports.modules["__main__"] = Module("__main__", origin=Origin.OWN)
        with self._following():
            self._run_pieces(main, [Piece("<string>", code)])

    def note_uncalled(self) -> None:
        for lazy in (one for one in self._lazy_imports if one.value is one):
            site = Site(lazy.piece.path, lazy.piece.line, lazy.piece.cell)
            reason = f"`{lazy.piece.name}` is imported lazily, and is not seen to be used"
            self.control.history.note(Gap(site, reason))
        with self._following():
            # A loop makes many functions of one definition.
            for function in {(f.piece, f.node.lineno): f for f in self.uncalled}.values():
                if self.budget.is_exhausted:
                    break
                self.budget.spend(NODE)
                if relevance.has_loads(function.text):
                    piece = function.piece
                    site = Site(piece.path, piece.line + function.node.lineno - 1, piece.cell)
                    reason = "imports or loads something, and is not seen to be called"
                    self.control.history.note(Gap(site, f"`{function.name}` {reason}"))

    @contextmanager
    def _following(self) -> Iterator[None]:
        """Absorb the ways in which an evaluation can end early."""
        self.budget.start_statement()
        try:
            yield
        except (ExitError, RestartError):
            pass
        except _TOO_MUCH:
            self._give_up(None)

    def _give_up(self, site: Site | None) -> None:
        self.budget.owe(RECORD)
        subject, rest = "it" if site else "the program", "to its end"
        if site and self.budget.is_exhausted:
            subject, rest = "the program", "beyond this line"
        reason = f"{subject} takes too much time or memory to be followed {rest}"
        self.control.history.note(Gap(site, reason, is_decisive=True))

    # Modules.

    def _execute(self, module: Module) -> None:
        pieces = self._sources.pieces(module.path)
        if pieces is None:
            module.is_open = True
            self.control.note(f"the source of `{module.name}` cannot be read", is_decisive=True)
        self._run_pieces(module, pieces or ())
        if pieces and module.origin is not Origin.STANDARD:
            self._require_attributes(module)

    def _require_attributes(self, module: Module) -> None:
        """Fail the import of a module that asks another package for a name which it lacks."""

        def text() -> str:
            return self._sources.text(module.path) or ""

        def parsed() -> list[ast.stmt]:
            return self._sources.parsed(text()).body

        frame = Frame(Scope(module, module.names), Piece(module.path, ""))
        with self._statement(frame):
            lacking = attributes.lacking(module, text, self._names.lacks_attribute)
            lacking |= attributes.lacking_in_cffi(module, text, parsed)
            body = parsed() if lacking else []
            is_eager = self._sources.target.interpreter.version < (3, 14)
            nodes = attributes.evaluated_on_import(body, annotations=is_eager)
            for node in (node for node in nodes if isinstance(node, ast.Attribute)):
                other = lacking.pop((alias := getattr(node.value, "id", ""), node.attr), None)
                if other and not attributes.is_rebound(body, alias):
                    frame.line = node.lineno
                    self._names.refuse_attribute(other, node.attr)

    def _run_pieces(self, module: Module, pieces: Iterable[Piece]) -> None:
        control, scope = self.control, Scope(module, module.names)
        outer = control.doubts, control.guesses, control.handling, control.asides
        control.doubts, control.handling, control.asides = 0, [], 0
        try:
            with self.budget.apart():
                for piece in pieces:
                    self.budget.owe(NODE)
                    if piece.kind in ("class", "def"):
                        self._define_unparsed(piece, scope)
                    elif not self._take_piece(piece, scope):
                        break
        finally:
            module.is_done = True
            control.doubts, control.guesses, control.handling, control.asides = outer

    def _define_unparsed(self, piece: Piece, scope: Scope) -> None:
        """Bind a function or a class. Only the parts that run now, and may load, are parsed."""
        made = (Class if piece.kind == "class" else Function)(piece.name, piece, scope)
        has_body = piece.class_lines and relevance.may_load(piece.class_lines, scope)
        has_decorators = piece.decorators and relevance.may_load(piece.decorators, scope)
        if has_body or has_decorators:
            with self._statement(Frame(scope, piece)):
                if isinstance(made, Class) and has_body:
                    self.members(made)
                for node in self._sources.parsed(f"{piece.decorators}def _(): pass").body:
                    decorators = getattr(node, "decorator_list", ()) if has_decorators else ()
                    self.decorate(made, list(map(self.value, decorators)))
        scope.names[piece.name] = made

    @contextmanager
    def _statement(self, frame: Frame) -> Iterator[None]:
        self.budget.start_statement()
        self.control.frames.append(frame)
        try:
            yield
        except _TOO_MUCH:
            self._give_up(frame.site)
        finally:
            self.control.frames.pop()

    def _take_piece(self, piece: Piece, scope: Scope) -> bool:
        """Run, defer or skip some statements. Return False once the whole budget is spent."""
        if relevance.must_run(piece, scope):
            return all(self._run_statement(node, piece, scope) for node in self.statements(piece))
        if piece.name:
            self.release(scope.module, piece.name)
            scope.names[piece.name] = deferred = Deferred(piece, scope)
            scope.module.deferred.append(deferred)
        elif piece.kind == "compound":
            scope.names.update(dict.fromkeys(relevance.names_changed(piece, scope), UNKNOWN))
        return True

    def _run_statement(self, node: ast.stmt, piece: Piece, scope: Scope) -> bool:
        frame = Frame(scope, piece)
        self.budget.start_statement()
        try:
            self.run(frame, [node])
        except _TOO_MUCH:
            scope.module.is_open = True
            self._give_up(frame.site)
            for name in (n.id for n in ast.walk(node) if isinstance(n, ast.Name)):
                if isinstance(scope.names.get(name), (*SCALARS, list, tuple, dict)):
                    scope.names[name] = UNKNOWN
            self.budget.start_statement()
            return not self.budget.is_exhausted
        return True

    def statements(self, piece: Piece) -> list[ast.stmt]:
        parsed = self._sources.parsed(piece.text)
        is_own = piece.kind == "whole" and self._sources.origin(piece.path) is Origin.OWN
        if parsed.error is None:
            if is_own and (refusal := self._sources.newer_syntax(piece.text)):
                site = Site(piece.path, piece.line + refusal.line - 1, piece.cell)
                reason = refusal.error.replace("SyntaxError", "it cannot be parsed", 1)
                self.control.history.note(Gap(site, reason, is_decisive=True))
            return parsed.body
        is_own = self._sources.origin(piece.path) is Origin.OWN
        is_invalid = is_own and self._sources.syntax_error(piece.text)
        for line in [parsed.error.lineno or 1] if is_invalid else parsed.unread[:1]:
            site = Site(piece.path, piece.line + line - 1, piece.cell)
            reason = f"it cannot be parsed: {parsed.error.msg}"
            self.control.history.note(Gap(site, reason, is_decisive=is_own))
            if self.control.frames:
                self.control.frame.scope.module.is_open = True
        return parsed.body

    # What lies outside the code that is followed.

    def foreign_attribute(
        self, owner: Module | Unknown | Library | PurePosixPath, name: str
    ) -> Value:
        if isinstance(owner, Module):
            is_unbound = owner.origin is Origin.OWN and name not in owner.names
            if is_unbound and not self.imports.absence.may_have(owner, name):
                self._names.require_attribute(owner, name, "AttributeError")
            return self._of_module(owner, name, is_lazy=True)
        if isinstance(owner, Unknown):
            return self._value_of_dotted_name(f"{owner.name[-_MAX_NAME:]}.{name}")
        if isinstance(owner, PurePosixPath):
            found = self._files.attribute(owner, name)
            return Bound(Unknown("method"), owner, name) if found is None else found
        if f"kernel32.{name}" in self._models:
            return Unknown(f"kernel32.{name}")
        if owner.is_cffi:
            return Bound(Unknown("Library.call"), owner, name)
        return self._libraries.function(owner, name)

    def _modelled_names(self) -> Iterable[str]:
        return *self._models, *self._facts

    def _value_of_dotted_name(self, dotted: str) -> Value:
        if dotted in self._facts:
            return self._facts[dotted]
        if (last := dotted.rpartition(".")[2]) in facts.ANYWHERE:
            return facts.ANYWHERE[last]
        if dotted in ("sys.meta_path", "sys.path_hooks"):
            self.imports.absence.hook_files.add(self.control.frame.piece.path)
        if dotted in self._absent:
            return self.control.probe_fails("AttributeError")
        is_modelled = dotted in self._models or dotted in self._answers
        is_known = is_modelled or dotted in ("os.path", "ctypes.util")
        return Unknown(dotted) if is_known else self.control.guess(dotted)

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        if isinstance(owner, Module) and owner.origin is Origin.STANDARD:
            is_marker = owner.name in ("sys", "builtins") and not name.islower()
            if is_marker or (owner.name, name) == ("sys", "path"):
                self._facts[f"{owner.name}.{name}"] = value
        else:
            super().set_attribute(owner, name, value)

    def call_by_name(self, name: str, /, *values: Value, **named: Value) -> Value:
        if name in self._answers:
            return self._answers[name]
        try:
            if model := self._models.get(name):
                # Most models copy, split or search the text that they are given.
                self.budget.spend_on(
                    *(v for v in (*values, *named.values()) if isinstance(v, SCALARS))
                )
                return model(*values, **named)
            if name.endswith(hooks.WRAPPED):
                return self._models[next(filter(name.endswith, hooks.WRAPPED))](*values)
            if name.startswith("builtins.str.") and values:
                method = name.rpartition(".")[2]
                return self._models["method"](values[0], method, *values[1:], **named)
            if name.endswith(".in_dll"):
                return self._libraries.variable(*values)
            for calls in self._outside.calls if self._is_frameworks(name) else ():
                if re.fullmatch(calls.opens, name):
                    plain = (value for value in values if not isinstance(value, Instance))
                    return self._libraries.by_framework(calls, *plain, **named)
                if re.fullmatch(calls.needs, name):
                    return self._libraries.need_operator(*values)
        except TypeError:  # it is called with arguments that we have no model for
            return self.control.guess()
        return NotImplemented

    def _get_attribute(self, owner: Value, name: Value, *default: Value) -> Value:
        if not isinstance(name, str):
            return self.control.guess()
        has = self._has_attribute(owner, name) if default else True
        if has is UNKNOWN:
            return UNKNOWN
        return self.attribute(owner, name) if has else default[0]

    def _has_attribute(self, owner: Value, name: Value) -> Value:
        if not isinstance(name, str):
            return UNKNOWN
        if isinstance(owner, Library):
            return self._libraries.function(owner, name, is_probe=True) is not None
        if isinstance(owner, Module) and owner.origin is Origin.STANDARD:
            dotted = f"{owner.name}.{name}"
            if dotted in self._facts or owner.name == "builtins":
                return (
                    dotted in self._facts or hasattr(builtins, name) or (name.islower() and UNKNOWN)
                )
            is_known = dotted in self._models or name.startswith("RTLD_")
            is_private = owner.name == "sys" and not name.islower()
            return (is_known and dotted not in self._absent) or (
                not (dotted in self._absent or is_private) and UNKNOWN
            )
        return (isinstance(owner, Module | Instance) and name in owner.names) or UNKNOWN

    def _exec(self, code: Value, outer: Value = None, inner: Value = None) -> None:
        scope = self.control.frame.scope
        piece = Piece("<string>", code) if isinstance(code, str) else None
        piece = code.names.get("piece") if isinstance(code, Instance) else piece
        if not isinstance(piece, Piece) or not all(
            isinstance(n, dict | None) for n in (outer, inner)
        ):
            scope.module.is_open = True
            self._unfollowed(UNKNOWN, (outer, inner))
            return
        self.budget.spend(STEP * len(piece.text))  # for its syntax tree
        if outer is not None:
            scope = Scope(scope.module, outer)
        if inner is not None:
            scope = Scope(scope.module, inner, scope)
        self.run(Frame(scope, piece), self.statements(piece))
