"""The state of compiling one function."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from modellint.interpreter import (
    UNKNOWN,
    Bound,
    Conditions,
    Const,
    External,
    Function,
    Instance,
    OneOf,
    SourceModule,
    Unfollowed,
    Value,
    Where,
    join_options,
    options,
    present,
    shorten,
)  # fmt: skip
from modellint.models.layers import is_layer
from modellint.tools.torchscript.compiler import expressions, statements
from modellint.tools.torchscript.compiler.annotations import annotation_names, class_annotation
from modellint.tools.torchscript.compiler.conditions import Test, compile_test
from modellint.tools.torchscript.compiler.heap import is_module, value_type
from modellint.tools.torchscript.compiler.scope import Scope
from modellint.tools.torchscript.compiler.signatures import Parameter, Signature, annotated, read_parameters
from modellint.tools.torchscript.compiler.syntax import refused_syntax
from modellint.tools.torchscript.compiler.terms import Term
from modellint.tools.torchscript.compiler.types import ANY, TENSOR, Type, optional
from modellint.tools.torchscript.facts import Flag, Rejected
from modellint.tools.tracing.lookups import is_function

if TYPE_CHECKING:
    from modellint.tools.torchscript.compiler.modules import Compiler


class Body:
    def __init__(
        self, compiler: Compiler, function: Function, node: ast.FunctionDef, receiver: Instance | None
    ) -> None:
        self.compiler = compiler
        self.vm = compiler.vm
        self.function = function
        self.node = node
        self.receiver = receiver
        self.scope = Scope()
        self.parameters: dict[str, Parameter] = {}
        self.tested: dict[str, Where] = {}
        self.declared: Type | None = None
        """The return annotation."""
        self.returned: tuple[Type, Where, Flag | None] | None = None
        """The type of the returns so far, with the place and flag of the first."""
        self.loops: list[ast.For | ast.While | None] = []
        """The open loops. None stands for one that is unrolled."""
        self.flags: list[Flag] = []
        """The flags that keep the current code from running."""
        self.depth = 0
        """How many branches around the current code are decided only when it runs."""
        self.may_have_left = False
        """Whether such a branch above the current code returns."""
        self.is_unsure = False
        """Whether open settings decide if the current code is compiled."""
        self.hidden_by: ast.expr | None = None
        """A decorator that makes TorchScript look for global names in the decorator's own module."""
        self.is_overloaded = False

    def compile(self) -> Signature:
        for node, construct in refused_syntax(self.node):
            self.reject("syntax", node, what=construct)
        hidden_by, self.hidden_by = self.hidden_by, None
        parameters = read_parameters(self, is_method=self.receiver is not None)
        self.declared = None if self.node.returns is None else annotated(self, self.node.returns)
        if self.declared is None and any(
            parameter.type == ANY and not parameter.is_annotated for parameter in parameters
        ):
            self.returned = (ANY, self.vm.where(self.node), None)
        self.hidden_by, self.parameters = hidden_by, {parameter.name: parameter for parameter in parameters}
        for parameter in parameters:
            self.scope.set(parameter.name, parameter.type)
        own = [*self.node.args.posonlyargs, *self.node.args.args]
        if self.receiver is not None and own:
            self.scope.set(own[0].arg, self.receiver)
        always_returns = statements.compile_block(self, self.node.body)
        inferred = self.returned[0] if self.returned else ANY
        if not always_returns:
            inferred = optional(inferred) if isinstance(self.node.body[-1], ast.If) and self.may_have_left else ANY
        return Signature(parameters, self.declared or inferred, self.tested)

    def note_tested(self, node: ast.AST, test: Where) -> None:
        name = node.id if isinstance(node, ast.Name) else ""
        if name in self.parameters and self.parameters[name].type == TENSOR and name not in self.scope.sites:
            self.tested.setdefault(name, test)

    def evaluate(self, node: ast.expr, *, hinted: bool = False) -> Term:
        return expressions.evaluate(self, node, hinted)

    def test(self, node: ast.expr) -> Test:
        return compile_test(self, node)

    def bind(self, target: ast.expr, term: Term) -> None:
        statements.assign(self, target, term, target)

    def reject(
        self,
        reason: str,
        at: ast.AST | Where,
        causes: dict[str, Where] | None = None,
        subject: Value | None = None,
        /,
        **words: str,
    ) -> Rejected:
        where = at if isinstance(at, Where) else self.vm.where(at)
        where = Where(where.frame, where.node, self.vm.conditions)
        fact = Rejected(where, reason, words, causes or {}, subject, self.receiver, self.flag)
        # A None that every run would trip over shows that this is not how the model is really set up.
        is_unset = reason == "none-used" or (words.get("given") == "None" and isinstance(at, ast.Attribute))
        is_chosen = reason == "argument-type" and isinstance(self.receiver and self.receiver.where.node, ast.Call)
        if self.depth or self.may_have_left or is_chosen or not is_unset:
            self.vm.record(fact)
        else:
            self.vm.give_up(f"what `{shorten(where.text)}` holds in place of None", where)
        return fact

    def unfollowed(self, node: ast.AST, what: str) -> None:
        where = self.vm.where(node)
        self.vm.record(Unfollowed(where, f"{what} `{shorten(where.text)}`"))

    @property
    def flag(self) -> Flag | None:
        return self.flags[-1] if self.flags else None

    @cached_property
    def callees(self) -> set[ast.expr]:
        return {node.func for node in ast.walk(self.node) if isinstance(node, ast.Call)}

    def is_annotated(self, node: ast.expr) -> bool:
        """Whether it is the value of an annotated assignment, which may name a module interface."""
        return any(isinstance(other, ast.AnnAssign) and other.value is node for other in ast.walk(self.node))

    def peek(self, node: ast.AST) -> Value:
        """The Python object that a dotted name stands for, with nothing compiled and nothing reported."""
        if isinstance(node, ast.Name):
            local = self.scope.find(node.id)
            return (
                self.vm.evaluate_or_unknown(node) if local is None else local if isinstance(local, Value) else UNKNOWN
            )
        if not isinstance(node, ast.Attribute):
            return UNKNOWN
        owner = self.peek(node.value)
        if isinstance(owner, (External, SourceModule)):
            return owner.attribute(self.vm, node.attr, node) or UNKNOWN
        if not is_layer(owner):
            return UNKNOWN
        member = owner.attrs.get(node.attr) or owner.lookup(self.vm, node.attr) or UNKNOWN
        return Bound(member, owner) if isinstance(member, Function) and node.attr not in owner.attrs else member

    def external_name(self, node: ast.AST) -> str:
        value = self.peek(node)
        return value.name if isinstance(value, External) else ""

    def module_at(self, node: ast.AST) -> Instance | None:
        value = self.peek(node)
        return value if is_layer(value) else None

    def stored_at(self, node: ast.AST) -> dict[str, Where]:
        """Where the attribute that this node reads was set, as a cause."""
        if isinstance(node, ast.Attribute) and (owner := self.module_at(node.value)) and node.attr in owner.stores:
            return {"stored": owner.stores[node.attr]}
        return {}

    def is_declared(self, owner: Instance, name: str) -> bool:
        """Whether a class annotation gives this attribute its type, in place of its value."""
        is_annotated = class_annotation(owner, name) is not None
        return is_annotated and "Final" not in annotation_names(owner, name) and not is_module(owner.attrs.get(name))

    def term_of(self, value: Value) -> Term:
        """A stored value. Where it may be None, the code that reads it is taken to have ruled that out."""
        value = present(value)
        if isinstance(value, OneOf):
            others = [(one, c) for one, c in options(value) if not (isinstance(one, Const) and one.value is None)]
            if others and all(is_layer(one) or is_function(one) for one, _ in others):
                return join_options(others)
        return value if is_layer(value) or is_function(value) else value_type(value)

    @contextmanager
    def under(self, conditions: Conditions) -> Iterator[None]:
        before = self.vm.conditions
        self.vm.conditions += conditions
        try:
            yield
        finally:
            self.vm.conditions = before

    @contextmanager
    def assuming(self, test: Test, subject: Value, holds: bool, node: ast.expr) -> Iterator[None]:
        """Enter the branch in which `test` is true. It was written as `node`, whose truth there is `holds`."""
        before = (self.flags, self.depth, self.is_unsure)
        self.flags = [*self.flags, test.flag] if test.flag and not test.flag_value else list(self.flags)
        self.depth += test.kind == "dynamic"
        self.is_unsure = self.is_unsure or test.kind == "setup"
        try:
            with self.under(self.vm.assume(subject, holds, node) if test.kind == "setup" else ()):
                yield
        finally:
            self.flags, self.depth, self.is_unsure = before

    @contextmanager
    def own_scope(self) -> Iterator[None]:
        """The variables of a comprehension, which hide those around it."""
        blocks = self.scope.blocks
        self.scope.blocks = [{name: term for block in blocks for name, term in block.items()}]
        try:
            yield
        finally:
            self.scope.blocks = blocks
