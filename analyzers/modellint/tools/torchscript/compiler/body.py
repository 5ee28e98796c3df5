"""The state of compiling one function."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from modellint.interpreter import (
    UNKNOWN,
    Bound,
    Class,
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
from modellint.interpreter.described import each
from modellint.models.layers import is_layer
from modellint.tools.torchscript.compiler import expressions, statements
from modellint.tools.torchscript.compiler.annotations import annotation_names, class_annotation
from modellint.tools.torchscript.compiler.conditions import Test, compile_test
from modellint.tools.torchscript.compiler.heap import is_left_open, is_module, value_type
from modellint.tools.torchscript.compiler.scope import Scope
from modellint.tools.torchscript.compiler.signatures import Parameter, Signature, read_signature
from modellint.tools.torchscript.compiler.syntax import refused_syntax
from modellint.tools.torchscript.compiler.terms import Method, Term
from modellint.tools.torchscript.compiler.types import ANY, NONE, TENSOR, Type, accepts, optional
from modellint.tools.torchscript.facts import Flag, Rejected
from modellint.tools.tracing.lookups import is_function

if TYPE_CHECKING:
    from modellint.tools.torchscript.compiler.modules import Compiler

Found = TypeVar("Found", bound=Term)
_PYTHON_TYPES = frozenset(each("builtins", "bool float int list"))


class Body:
    def __init__(
        self, compiler: Compiler, function: Function, node: ast.FunctionDef, receiver: Instance | None
    ) -> None:
        self.compiler = compiler
        self.vm = compiler.vm
        self.function = function
        self.node = node
        self.receiver = receiver
        self.is_method = receiver is not None
        self.scope = Scope()
        self.parameters: dict[str, Parameter] = {}
        self.tested: dict[str, Where] = {}
        self.tested_types: dict[ast.expr, Type] = {}
        """The type of each value whose truth was asked for."""
        self.narrowed: dict[str, Where] = {}
        """The numbers that were given a tensor, which TorchScript converts."""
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
        self.has_skipped = False
        """Whether a branch was left out, or open settings decide if it is compiled."""
        self._unknowns = 0
        """How many expressions have had no known type."""

    def signature(self) -> Signature:
        """As it is declared. The result is a tensor unless it says otherwise."""
        parameters, self.declared = read_signature(self, is_method=self.is_method)
        is_exact = not (self.node.args.vararg or self.node.args.kwarg or self.is_overloaded)
        return Signature(parameters, self.declared or TENSOR, self.tested, is_exact)

    def compile(self) -> Signature:
        for node, construct in refused_syntax(self.node):
            self.reject("syntax", node, what=construct)
        hidden_by, self.hidden_by = self.hidden_by, None
        declared = self.signature()
        parameters = declared.parameters
        if self.declared is None and any(
            parameter.type == ANY and not parameter.is_annotated for parameter in parameters
        ):
            self.returned = (ANY, self.vm.where(self.node), None)
        self.hidden_by, self.parameters = hidden_by, {parameter.name: parameter for parameter in parameters}
        for parameter in parameters:
            self.scope.set(parameter.name, parameter.type)
        own = [*self.node.args.posonlyargs, *self.node.args.args]
        if self.is_method and own:
            self.scope.set(own[0].arg, self.receiver or self.excused(ANY))
        always_returns = statements.compile_block(self, self.node.body)
        inferred = self.returned[0] if self.returned else ANY if always_returns else NONE
        is_stub = all(isinstance(line, (ast.Pass, ast.Expr)) for line in self.node.body)  # As in an interface.
        if (
            not (always_returns or is_stub)
            and self.declared
            and not accepts(self.declared, NONE)
            and not self.has_skipped
        ):
            self.reject("return-missing", self.function.where.heading(), first=str(self.declared))
        elif not always_returns:
            inferred = optional(inferred)
        only_raises = always_returns and self.returned is None and self.declared is None
        return declared._replace(result=self.declared or inferred, only_raises=only_raises)

    def note_tested(self, node: ast.AST, test: Where) -> None:
        name = node.id if isinstance(node, ast.Name) else ""
        if name in self.parameters and self.parameters[name].type == TENSOR and name not in self.scope.sites:
            self.tested.setdefault(name, test)

    def evaluate(self, node: ast.expr, *, hinted: bool = False) -> Term:
        """Where a type is first lost, nothing that is done with the value can be checked. That is a gap."""
        before = self._unknowns
        term = expressions.evaluate(self, node, hinted)
        if isinstance(term, Type) and not term.is_known:
            is_local = isinstance(node, ast.Name) and self.scope.find(node.id) is not None
            if self._unknowns == (0 if is_local else before):
                self.doubt(node)
            self._unknowns += 1
        return term

    def value(self, node: ast.expr, *, hinted: bool = False) -> Term:
        """As `evaluate`, where a name that only stands for something to call will not do."""
        term = self.evaluate(node, hinted=hinted)
        if isinstance(term, External) and term.name in _PYTHON_TYPES:
            self.reject("legacy-type", node, name=term.name.removeprefix("builtins."))
        elif isinstance(term, (Method, External, Class, SourceModule)):
            self.doubt(node)
        return term

    def doubt(self, at: ast.AST | Where) -> None:
        """TorchScript has rules for this that are not modelled."""
        self._unknowns += 1
        self.compiler.doubts.setdefault(self.function, at if isinstance(at, Where) else self.vm.where(at))

    def excused(self, found: Found) -> Found:
        """What is unknown of this type is no gap of its own: it is the user's to choose, or is accounted for."""
        self._unknowns += isinstance(found, Type) and not found.is_known
        return found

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
        self._unknowns += 1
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
        if is_layer(value) or is_function(value):
            return value
        return self.excused(value_type(value)) if is_left_open(value) else value_type(value)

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
        self.has_skipped |= self.is_unsure
        self._unknowns += self.is_unsure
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
