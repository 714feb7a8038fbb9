"""Evaluates expressions. What cannot be worked out is `Unknown`, and so is all that needs it."""

import ast
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from symcheck.programs import operations
from symcheck.programs.budget import NODE
from symcheck.programs.control import Control
from symcheck.programs.operations import MAX_ITEMS
from symcheck.programs.values import (
    CONTAINERS,
    UNKNOWN,
    Function,
    Library,
    Raised,
    Scope,
    Unknown,
    Value,
    merged,
)

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class Expressions(ABC):
    def __init__(self, control: Control) -> None:
        self.control, self.budget = control, control.budget
        self._expressions: dict[type[ast.expr], Callable[[Any], Value]] = {
            ast.Constant: lambda node: UNKNOWN if node.value is ... else node.value,
            ast.Name: lambda node: self.load(node.id),
            ast.Attribute: lambda node: self.attribute(self.value(node.value), node.attr),
            ast.Call: self._call,
            ast.Subscript: self._subscript,
            ast.Slice: lambda node: slice(*map(self.value, (node.lower, node.upper, node.step))),
            ast.BinOp: self._binary,
            ast.UnaryOp: self._unary,
            ast.BoolOp: lambda node: self._boolean(node.values, isinstance(node.op, ast.Or)),
            ast.Compare: self._compare,
            ast.IfExp: self._conditional,
            ast.JoinedStr: self._f_string,
            ast.FormattedValue: self._f_string_field,
            ast.List: lambda node: self._sequence(node.elts, list),
            ast.Set: lambda node: self._sequence(node.elts, list),
            ast.Tuple: lambda node: self._sequence(node.elts, tuple),
            ast.Dict: self._dictionary,
            ast.Lambda: self._lambda,
            ast.NamedExpr: self._walrus,
            ast.Await: lambda node: self.value(node.value),
            ast.Yield: lambda node: self._yield([self.value(node.value)]),
            ast.YieldFrom: lambda node: self._yield(self.items(self.value(node.value))),
            **dict.fromkeys(Comprehension.__args__, self._comprehension),
        }

    @abstractmethod
    def load(self, name: str) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def attribute(self, owner: Value, name: str) -> Value: ...

    @abstractmethod
    def call(self, callee: Value, /, *values: Value, **named: Value) -> Value: ...

    def value(self, node: ast.expr | None) -> Value:
        if node is None:
            return None
        self.budget.spend(NODE)
        evaluate = self._expressions.get(type(node))
        return evaluate(node) if evaluate else UNKNOWN

    def items(self, value: Value) -> list[Value]:
        """Return the items that iterating over the value gives, marked if incomplete."""
        if not isinstance(value, (*CONTAINERS, str)) or len(value) > MAX_ITEMS:
            return self.control.mark_incomplete([])
        items = list(value)
        self.budget.spend_on(items)
        return self.control.mark_incomplete(items) if self.control.is_incomplete(value) else items

    def _perhaps(self, branch: Callable[[], Value]) -> Value:
        outcome = self.control.perhaps(branch)
        if isinstance(outcome, Raised):
            self.control.may_throw(outcome)
            return UNKNOWN
        return outcome

    def _call(self, node: ast.Call) -> Value:
        callee, values = self.value(node.func), self._sequence(node.args, list)
        named: dict[str, Value] = {}
        is_whole = not self.control.is_incomplete(values)
        for keyword in node.keywords:
            value = self.value(keyword.value)
            if keyword.arg:
                named[keyword.arg] = value
            elif isinstance(value, dict) and all(isinstance(key, str) for key in value):
                self.budget.spend_on(value)
                named |= value
            else:
                is_whole = False
        self.control.frame.line = node.lineno
        if not is_whole and isinstance(callee, Function):
            return self.control.guess()  # its defaults would be taken for its arguments
        return self.call(callee, *values, **named)

    def _subscript(self, node: ast.Subscript) -> Value:
        owner, key = self.value(node.value), self.value(node.slice)
        if isinstance(owner, Library) and isinstance(key, str):
            return self.attribute(owner, key)
        if isinstance(owner, Unknown) and owner.name == "ctypes.cdll":
            return self.call(Unknown("ctypes.CDLL"), key)
        return operations.subscript(self.control, owner, key)

    def _binary(self, node: ast.BinOp) -> Value:
        left, right = self.value(node.left), self.value(node.right)
        return operations.binary(self.control, node.op, left, right)

    def _unary(self, node: ast.UnaryOp) -> Value:
        value = self.value(node.operand)
        if isinstance(node.op, ast.Not):
            truth = self.control.truth(value)
            return UNKNOWN if truth is None else not truth
        functions: dict[object, Callable[[Value], Value]] = {
            ast.USub: operator.neg,
            ast.Invert: operator.invert,
            ast.UAdd: operator.pos,
        }
        return operations.apply(self.control, functions[type(node.op)], value)

    def _boolean(self, operands: list[ast.expr], decisive: bool) -> Value:
        """Evaluate `and` or `or`. `decisive` is the truth that ends it: True for `or`."""
        value = self.value(operands[0])
        truth = self.control.truth(value)
        if truth is decisive or len(operands) == 1:
            return value
        if truth is not None:
            return self._boolean(operands[1:], decisive)
        rest = self._perhaps(lambda: self._boolean(operands[1:], decisive))
        return rest if rest is decisive else UNKNOWN

    def _compare(self, node: ast.Compare) -> Value:
        left, outcome = self.value(node.left), True
        for kind, operand in zip(node.ops, node.comparators, strict=True):
            right = self.value(operand)
            holds = self.control.truth(operations.compare(self.control, kind, left, right))
            if holds is False:
                return False
            left, outcome = right, outcome and holds is not None
        return outcome or UNKNOWN

    def _conditional(self, node: ast.IfExp) -> Value:
        truth = self.control.truth(self.value(node.test))
        if truth is not None:
            return self.value(node.body if truth else node.orelse)
        first = self._perhaps(lambda: self.value(node.body))
        return merged([first, self._perhaps(lambda: self.value(node.orelse))])

    def _f_string(self, node: ast.JoinedStr) -> Value:
        return operations.apply(self.control, "".join, list(map(self.value, node.values)))

    def _f_string_field(self, node: ast.FormattedValue) -> Value:
        value = self.value(node.value)
        if node.format_spec:
            template = operations.apply(
                self.control, "{{:{}}}".format, self.value(node.format_spec)
            )
            return operations.method(self.control, template, "format", value)
        return operations.text_of(self.control, value, repr if node.conversion == ord("r") else str)

    def _sequence(self, nodes: list[ast.expr], kind: Callable[[list[Value]], Value]) -> Value:
        values, is_sure = list[Value](), True
        for node in nodes:
            if isinstance(node, ast.Starred):
                items = self.items(self.value(node.value))
                values += items
                is_sure = is_sure and not self.control.is_incomplete(items)
            else:
                values.append(self.value(node))
        if is_sure:
            return kind(values)
        return self.control.mark_incomplete(kind([*values, UNKNOWN]))

    def _dictionary(self, node: ast.Dict) -> Value:
        keys = (self.value(key) if key else UNKNOWN for key in node.keys)
        return self._mapping(list(zip(keys, map(self.value, node.values), strict=True)))

    def _mapping(self, pairs: list[tuple[Value, Value]]) -> dict[Value, Value]:
        known = [pair for pair in pairs if isinstance(pair[0], str | int)]
        return (
            dict(known) if len(known) == len(pairs) else self.control.mark_incomplete(dict(known))
        )

    def _lambda(self, node: ast.Lambda) -> Function:
        return Function("lambda", self.control.frame.piece, self.control.frame.scope, node)

    def _walrus(self, node: ast.NamedExpr) -> Value:
        value = self.value(node.value)
        self.assign(node.target, value)
        return value

    def _yield(self, values: list[Value]) -> Value:
        frame = self.control.frame
        if self.control.doubts or self.control.is_incomplete(values):
            self.control.mark_incomplete(frame.yielded)
        for value in values:
            frame.on_yield(value)
        return UNKNOWN

    def _comprehension(self, node: Comprehension) -> Value:
        frame, found = self.control.frame, list[Value]()
        outer, frame.scope = frame.scope, Scope(frame.scope.module, {}, frame.scope)
        try:
            for _ in self._rounds(node.generators, found):
                if isinstance(node, ast.DictComp):
                    found.append((self.value(node.key), self.value(node.value)))
                else:
                    found.append(self.value(node.elt))
            if self.control.is_incomplete(found) and self.control.is_own:
                self._perhaps(lambda: self._unknown_round(node))
        finally:
            frame.scope = outer
        if not isinstance(node, ast.DictComp):
            return found
        mapping = self._mapping(found)
        return (
            self.control.mark_incomplete(mapping) if self.control.is_incomplete(found) else mapping
        )

    def _unknown_round(self, node: Comprehension) -> None:
        """Evaluate a comprehension once with unknown items, for those that are not known."""
        for loop in node.generators:
            self.assign(loop.target, UNKNOWN)
        self.value(node.value if isinstance(node, ast.DictComp) else node.elt)

    def _rounds(self, loops: list[ast.comprehension], found: list[Value]) -> Iterator[None]:
        """Bind the loops' names to each item in turn, and yield for each."""
        items = self.items(self.value(loops[0].iter))
        if self.control.is_incomplete(items):
            self.control.mark_incomplete(found)
        for item in items:
            self.budget.spend()
            self.assign(loops[0].target, item)
            truth = self.control.truth(self._boolean(loops[0].ifs, False)) if loops[0].ifs else True
            if truth is None or len(found) >= MAX_ITEMS:
                self.control.mark_incomplete(found)
            elif truth:
                yield from self._rounds(loops[1:], found) if loops[1:] else [None]
