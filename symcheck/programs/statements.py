"""Follows statements. Where a condition is unknown, both of its branches are followed, in doubt."""

import ast
from abc import abstractmethod
from collections.abc import Callable, Iterator
from enum import Flag, auto
from functools import partial
from itertools import islice
from typing import Any

from symcheck.programs import operations
from symcheck.programs.budget import STEP
from symcheck.programs.control import ANY_KIND, Control, kinds_of
from symcheck.programs.expressions import Expressions
from symcheck.programs.history import Event
from symcheck.programs.hooks import EXPECTING_ERRORS
from symcheck.programs.relevance import has_loads
from symcheck.programs.values import UNKNOWN, Bound, Instance, Raised, Unknown, Value, merged

_REFUSALS = {"ImportError", "OSError", "RuntimeError", "SystemError", "SystemExit"}
_MAX_ROUNDS = 16  # of a `while`
# Past these, one unknown round stands for the rest, so that a long loop leaves the verdict alone.
_COST_PER_LOOP, _COST_PER_ROUND = 5000 * STEP, 20 * STEP


class Flow(Flag):
    """The ways in which a statement may be left."""

    NEXT = auto()
    BREAK = auto()
    CONTINUE = auto()
    RETURN = auto()


_NO_WAY = Flow(0)
Branch = Callable[[], Flow]
Loop = ast.For | ast.AsyncFor | ast.While


class Statements(Expressions):
    def __init__(self, control: Control) -> None:
        super().__init__(control)
        self._statements: dict[type[ast.stmt], Callable[[Any], Flow | None]] = {
            ast.Import: self.import_modules,
            ast.ImportFrom: self.import_names,
            ast.Expr: self._expression,
            ast.Assign: self._assign,
            ast.AnnAssign: self._assign,
            ast.AugAssign: self._augmented_assign,
            ast.Delete: self._delete,
            ast.If: self._if,
            ast.Match: lambda node: self._match(self.value(node.subject), node.cases),
            ast.While: self._while,
            ast.Return: self._return,
            ast.Raise: self._raise,
            ast.Assert: self._assert,
            ast.Break: lambda node: Flow.BREAK,
            ast.Continue: lambda node: Flow.CONTINUE,
            **dict.fromkeys((ast.Global, ast.Nonlocal), self._global_or_nonlocal),
            **dict.fromkeys((ast.For, ast.AsyncFor), self._for),
            **dict.fromkeys((ast.Try, ast.TryStar), self._try),
            **dict.fromkeys((ast.With, ast.AsyncWith), lambda n: self._with(n.items, n.body)),
            **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef), self.define),
        }

    @abstractmethod
    def import_modules(self, node: ast.Import) -> None: ...

    @abstractmethod
    def import_names(self, node: ast.ImportFrom) -> None: ...

    @abstractmethod
    def define(self, node: ast.FunctionDef | ast.ClassDef) -> None: ...

    @abstractmethod
    def kinds(self, exception: Value) -> frozenset[str]:
        """The names of an exception's class and of its bases."""

    @abstractmethod
    def enter(self, manager: Value, body: Callable[[Value], None]) -> None:
        """Call the body within the context manager."""

    def block(self, body: list[ast.stmt]) -> Flow:
        frame = self.control.frame
        for index, node in enumerate(body):
            frame.enter(node)
            self.budget.spend()
            follow = self._statements.get(type(node))
            flow = follow(node) if follow else None
            if flow is not None and flow is not Flow.NEXT:
                return self._then(flow, partial(self.block, body[index + 1 :]))
        return Flow.NEXT

    def _then(self, flow: Flow, rest: Branch) -> Flow:
        """Go on with the rest of a block, as far as the flow lets it."""
        if not flow & ~Flow.NEXT:
            return rest()
        return self._either(rest, lambda: flow ^ Flow.NEXT) if flow & Flow.NEXT else flow

    def _either(self, *branches: Branch) -> Flow:
        """Follow each branch from the same start. A name that differs becomes unknown."""
        names = self.control.frame.scope.names
        before, ends, failures, flow = dict(names), [], [], _NO_WAY
        for branch in branches:
            self.budget.spend(4 * len(names))  # they are copied and compared
            outcome = self.control.perhaps(branch)
            if isinstance(outcome, Raised):
                failures.append(outcome)
            else:
                flow |= outcome
                ends += [] if outcome is Flow.RETURN else [dict(names)]
            names.update(before)
        for name in {n for end in ends for n in end if end[n] is not before.get(n, UNKNOWN)}:
            names[name] = merged([end[name] for end in ends if name in end])
        if not flow and all(failure.events for failure in failures):
            self.control.throw(failures[0])
        for failure in failures:
            self.control.may_throw(failure)
        if not flow and self.control.doubts:
            raise failures[0]
        return flow or Flow.NEXT

    def any_of(self, *alternatives: Callable[[], Value]) -> Value:
        """Evaluate alternatives of which one is taken, and return their common value."""
        values: list[Value] = []

        def branch(alternative: Callable[[], Value]) -> Flow:
            values.append(alternative())
            return Flow.NEXT

        self._either(*(partial(branch, one) for one in alternatives))
        return merged(values)

    def _expression(self, node: ast.Expr) -> None:
        self.value(node.value)

    def _assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        if node.value:
            value = self.value(node.value)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self.assign(target, value)

    def _augmented_assign(self, node: ast.AugAssign) -> None:
        old, operand = self.value(node.target), self.value(node.value)
        if isinstance(old, list) and isinstance(node.op, ast.Add):
            operations.method(self.control, old, "extend", operand)
        else:
            self.assign(node.target, operations.binary(self.control, node.op, old, operand))

    def _delete(self, node: ast.Delete) -> None:
        """Follow `del x[key]`. A deleted name stays bound, for the deferred assignments."""
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                owner, key = self.value(target.value), self.value(target.slice)
                operations.method(self.control, owner, "pop", key)

    def _global_or_nonlocal(self, node: ast.Global | ast.Nonlocal) -> None:
        scope = self.control.frame.scope
        for name in node.names:
            holder = scope.holder(name) if isinstance(node, ast.Nonlocal) else None
            scope.shared[name] = scope.module.names if holder is None else holder

    def _return(self, node: ast.Return) -> Flow:
        value, control = self.value(node.value), self.control
        if control.doubts and control.is_own and type(value) is int and value:
            raise Raised(
                frozenset()
            )  # an exit status after a usage message is a guard like `raise`
        control.frame.results.append(value)
        return Flow.RETURN

    def _if(self, node: ast.If) -> Flow:
        control, options_read = self.control, self.control.options_read
        truth = control.truth(self.value(node.test))
        if truth is None:
            return self._either(partial(self.block, node.body), partial(self.block, node.orelse))
        passed_over = node.orelse if truth else node.body
        if control.options_read > options_read and has_loads(
            "\n".join(map(ast.unparse, passed_over))
        ):
            control.note("with other options than its defaults, it imports or loads more")
        return self.block(node.body if truth else node.orelse)

    def _match(self, subject: Value, cases: list[ast.match_case]) -> Flow:
        if not cases:
            return Flow.NEXT
        truth = self._matches_pattern(subject, cases[0].pattern)
        taken, rest = partial(self.block, cases[0].body), partial(self._match, subject, cases[1:])
        if truth is None or (truth and cases[0].guard):
            return self._either(taken, rest)
        return taken() if truth else rest()

    def _matches_pattern(self, subject: Value, pattern: ast.pattern) -> bool | None:
        if isinstance(pattern, ast.MatchOr):
            fits = [self._matches_pattern(subject, one) for one in pattern.patterns]
            return any(fits) or (None if None in fits else False)
        if isinstance(pattern, ast.MatchValue):
            same = operations.binary(self.control, ast.Eq(), subject, self.value(pattern.value))
            return self.control.truth(same)
        return (isinstance(pattern, ast.MatchAs) and not pattern.pattern) or None

    # Loops.

    def _for(self, node: ast.For | ast.AsyncFor) -> Flow:
        items = self.items(self.value(node.iter))

        def rounds() -> Iterator[bool]:
            limit = self.budget.used + _COST_PER_LOOP + _COST_PER_ROUND * len(items)
            for item in items:
                if self.budget.used > limit:
                    self.control.mark_incomplete(items)
                    break
                self.assign(node.target, item)
                yield True
            if self.control.is_incomplete(items):
                self.assign(node.target, UNKNOWN)
                yield False

        return self._loop(node, rounds())

    def _while(self, node: ast.While) -> Flow:
        def rounds() -> Iterator[bool]:
            limit = self.budget.used + _COST_PER_LOOP
            for number in range(_MAX_ROUNDS + 1):
                truth = self.control.truth(self.value(node.test))
                if truth is False:
                    return
                yield bool(truth) and number < _MAX_ROUNDS and self.budget.used < limit

        return self._loop(node, rounds())

    def _loop(self, node: Loop, rounds: Iterator[bool], *, in_doubt: bool = False) -> Flow:
        """Follow a loop. `rounds` prepares each round, and yields whether it is sure."""
        left = _NO_WAY
        for is_sure in rounds:
            body = partial(self.block, node.body)
            flow = body() if is_sure else self._either(body, lambda: Flow.NEXT)
            left |= (flow & Flow.RETURN) | (Flow.NEXT if Flow.BREAK in flow else _NO_WAY)
            if not flow & (Flow.NEXT | Flow.CONTINUE):
                return left
            if left and not in_doubt:
                rest = partial(
                    self._loop, node, islice(rounds, None if is_sure else 0), in_doubt=True
                )
                return self._either(rest, partial(Flow, left))
            if not is_sure:
                break
        return left | self.block(node.orelse)

    # Exceptions.

    def _raise(self, node: ast.Raise) -> None:
        control = self.control
        value = self.value(node.exc)
        if node.exc is None and control.handling:
            kinds = control.handling[-1].kinds
        else:
            kinds = self.kinds(value)
        control.frame.line = node.lineno
        earlier = value.names.get("raised") if isinstance(value, Instance) else None
        self.end(kinds, earlier.events if isinstance(earlier, Raised) else ())

    def _assert(self, node: ast.Assert) -> None:
        if self.control.truth(self.value(node.test)) is False and self.control.blame():
            self.end(kinds_of("AssertionError"))

    def end(self, kinds: frozenset[str], events: tuple[Event, ...] = ()) -> None:
        """Follow the program's own `raise`, or its exit with an error."""
        control = self.control
        events = events or control.blame()
        raised = Raised(kinds, events or (control.last_failed_load() if kinds & _REFUSALS else ()))
        control.throw(raised)
        if raised.events or control.has_failed:
            return
        # An installed function may see objects wrongly, since calls that change them are skipped.
        is_trusted = control.is_own or not control.frame.function or kinds & _REFUSALS
        control.note("it seems to raise an exception here", is_decisive=bool(is_trusted))
        if is_trusted and control.is_certain:
            control.history.raises.append(control.context)

    def _try(self, node: ast.Try) -> Flow:
        try:
            flow = self._try_and_handlers(node)
        except Raised:
            self.block(node.finalbody)
            raise
        last = self.block(node.finalbody)
        return flow if last is Flow.NEXT else last

    def _try_and_handlers(self, node: ast.Try) -> Flow:
        control = self.control
        handlers = [(self._caught_by(self.value(h.type)), h) for h in node.handlers]
        guesses, events = control.guesses, len(control.history.events)
        try:
            with control.catching(frozenset().union(*(k for k, _ in handlers))) as catcher:
                flow = self.block(node.body)
        except Raised as raised:
            if not catcher.catches(raised):
                raise
            return self._handle(handlers, raised)
        success = partial(self._then, flow, partial(self.block, node.orelse))
        guards_load = len(control.history.events) > events or any(
            isinstance(one, ast.Import | ast.ImportFrom) for one in node.body
        )
        possible = catcher.possible
        if not possible and handlers and control.guesses > guesses and not guards_load:
            possible = Raised(handlers[0][0])  # something that we cannot follow may raise it
        if possible:
            return self._either(success, partial(self._handle, handlers, possible))
        return success()

    def _caught_by(self, kind: Value) -> frozenset[str]:
        self.budget.spend()
        if isinstance(kind, tuple):
            return frozenset().union(*map(self._caught_by, kind))
        name = getattr(kind, "name", "").rpartition(".")[2]
        if name in ("IOError", "EnvironmentError"):
            return frozenset(["OSError"])
        return frozenset([name]) if name else ANY_KIND

    def _handle(
        self, handlers: list[tuple[frozenset[str], ast.ExceptHandler]], raised: Raised
    ) -> Flow:
        handler = next(handler for kinds, handler in handlers if kinds & raised.kinds)
        if handler.name:
            text = raised.events[-1].error if raised.events else UNKNOWN
            self.assign(ast.Name(handler.name), Instance(None, args=(text,), raised=raised))
        self.control.caught(raised)
        with self.control.within_handler(raised):
            return self.block(handler.body)

    def _with(self, items: list[ast.withitem], body: list[ast.stmt]) -> Flow:
        if not items:
            return self.block(body)
        flows, expression = [], items[0].context_expr
        manager = self.value(expression)

        def inside(value: Value) -> None:
            if items[0].optional_vars:
                self.assign(items[0].optional_vars, value)
            flows.append(self._with(items[1:], body))

        callee = manager.callee if isinstance(manager, Bound) else None
        if isinstance(callee, Unknown) and callee.name == "contextlib.suppress":
            self._suppressing(self._caught_by(manager.arguments), inside)
        elif isinstance(expression, ast.Call) and _name_called(expression) in EXPECTING_ERRORS:
            self._suppressing(self._caught_by(tuple(map(self.value, expression.args[:1]))), inside)
        elif _swallows_import_errors(manager):
            self._suppressing(frozenset(["ImportError"]), lambda _: self.enter(manager, inside))
        else:
            self.enter(manager, inside)
        return flows[0] if flows else Flow.NEXT

    def _suppressing(self, kinds: frozenset[str], body: Callable[[Value], None]) -> None:
        try:
            with self.control.catching(kinds):
                body(None)
        except Raised as raised:
            if kinds.isdisjoint(raised.kinds):
                raise
            self.control.caught(raised)


def _swallows_import_errors(manager: Value) -> bool:
    """Whether a context manager's `__exit__` looks at an ImportError, and may return true."""
    text = manager.kind.text if isinstance(manager, Instance) and manager.kind else ""
    method = text.partition("def __exit__")[2].partition(" def ")[0]
    return "return True" in method and ("ImportError" in method or "ModuleNotFoundError" in method)


def _name_called(call: ast.Call) -> str:
    return getattr(call.func, "attr", getattr(call.func, "id", ""))
