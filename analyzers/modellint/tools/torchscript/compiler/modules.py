"""Compile a model as `torch.jit.script` does: every registered module, called or not, and what its methods reach."""

import ast

from modellint.interpreter import (
    UNKNOWN,
    Bound,
    Class,
    Descriptor,
    External,
    Frame,
    Function,
    Instance,
    Machine,
    Partial,
    Value,
    Where,
    options,
)  # fmt: skip
from modellint.models.layers import children, is_layer
from modellint.tools.torchscript.compiler.annotations import listed_in
from modellint.tools.torchscript.compiler.body import Body
from modellint.tools.torchscript.compiler.layers import check_annotations, check_hooks, check_stock_layer
from modellint.tools.torchscript.compiler.signatures import Signature
from modellint.tools.torchscript.compiler.twins import Twins
from modellint.tools.torchscript.compiler.types import Type
from modellint.tools.torchscript.facts import Rejected
from modellint.tools.tracing.results import PythonCalled

_LEFT_OUT = frozenset(
    {"torch.jit.ignore", "torch.jit.unused", "torch._jit_internal.unused", "torch._jit_internal._drop"}
)
_HIDES_GLOBALS = frozenset({"torch.no_grad", "torch.enable_grad", "torch.inference_mode"})


class Compiler:
    def __init__(self, vm: Machine, scripted: Where) -> None:
        self.vm = vm
        self.scripted = scripted
        self.signatures: dict[tuple[Function, Instance | None], Signature | None] = {}
        """None while a function is being compiled."""
        self.sequences: dict[tuple[Instance, ast.AST], Type] = {}
        """What each call of a `Sequential` gives. One object may be in many of them."""
        self.doubts: dict[Function, Where] = {}
        """In each function, the first place that TorchScript's rules are not modelled for."""
        self._modules: set[Instance] = set()
        self._twins = Twins(vm)
        self._depth = 0

    def methods_of(self, module: Instance) -> frozenset[str]:
        return frozenset(function.name for function, receiver in self.signatures if receiver is module)

    def compile_module(self, module: Instance, reached: Where) -> Signature | None:
        """Returns the signature of its `forward`, if that is source."""
        vm, module = self.vm, self._twins.first(module)
        if module in self._modules or module.lookup(vm, "__prepare_scriptable__") is not None:
            return None
        self._modules.add(module)
        vm.spend()
        before = vm.conditions
        vm.conditions += tuple(condition for condition in module.where.conditions if condition not in before)
        forward = self.forward_of(module)
        signature = self.compile(forward, module, reached) if isinstance(forward, Function) else None
        if "forward" in module.attrs and not isinstance(forward, Function):
            self._check_replaced_forward(module)
        for function in self._compiled_unasked(module):
            self.compile(function, module, reached)
        check_stock_layer(self, module)
        check_annotations(self, module)
        check_hooks(self, module)
        for name, child in children(module):
            if not listed_in(vm, module, "__jit_ignored_attributes__", name):
                self.compile_module(
                    child, reached if isinstance(module.cls, External) else module.stores.get(name, reached)
                )
        vm.conditions = before
        return signature

    def lacks_class(self, cls: Value) -> bool:
        """A module's class is a type only once a module of that class has been scripted."""
        return not any(one.cls == cls for one in self.vm.instances)

    def forward_of(self, module: Instance) -> Value | None:
        """The function compiled as `forward`. None stands for that of a described class."""
        if module.lookup(self.vm, "__prepare_scriptable__") is not None:
            return UNKNOWN
        own = module.attrs.get("forward")
        if own is not None:
            return own.function if isinstance(own, Bound) and own.receiver is module else UNKNOWN
        found = module.lookup(self.vm, "forward")
        return None if isinstance(found, Descriptor) and isinstance(found.function, External) else found

    def _check_replaced_forward(self, module: Instance) -> None:
        for value, conditions in options(module.attrs["forward"]):
            store = module.stores.get("forward")
            if isinstance(value, Bound) and value.receiver is module and isinstance(value.function, Function):
                self.compile(value.function, module, store or module.where)
            elif store is not None and isinstance(value, (Function, Partial, Bound)):
                self.reject("forward-replaced", Where(store.frame, store.node, conditions), module)

    def _compiled_unasked(self, module: Instance) -> list[Function]:
        """Exported methods, and every property."""
        vm, found = self.vm, []
        for base in module.cls.mro if isinstance(module.cls, Class) else ():
            if not isinstance(base, Class):
                continue
            for name in [piece.name for piece in base.piece.members if piece.decorators] if base.piece else base.attrs:
                member = module.lookup(vm, name)
                if isinstance(member, Function) and "torch.jit.export" in self.decorators(member):
                    found.append(member)
                elif (
                    isinstance(member, Descriptor)
                    and member.kind == "property"
                    and isinstance(member.function, Function)
                ):
                    found += [] if listed_in(vm, module, "__jit_unused_properties__", name) else [member.function]
        return found

    def decorators(self, function: Function) -> dict[str, ast.expr]:
        """The described decorators on a definition, by qualified name."""
        vm, frame, found = self.vm, self.vm.frame, {}
        vm.frame = _frame(function)
        try:
            for node in getattr(function.node, "decorator_list", ()):
                value = vm.evaluate_or_unknown(node.func if isinstance(node, ast.Call) else node)
                if isinstance(value, External):
                    found[value.name] = node
        finally:
            vm.frame = frame
        return found

    def is_left_out(self, function: Function) -> bool:
        return not _LEFT_OUT.isdisjoint(self.decorators(unwrapped(function)))

    def compile_class(self, cls: Class, reached: Where) -> None:
        """Building a plain object compiles every method of its class. The types of its fields are not worked out."""
        for name in [piece.name for piece in cls.piece.members] if cls.piece else ():
            method = cls.own(self.vm, name) if name else None
            if isinstance(method, Function) and (method, None) not in self.signatures:
                self.compile(method, None, reached, is_method=True)

    def compile(
        self, function: Function, receiver: Instance | None, reached: Where, *, is_method: bool = False
    ) -> Signature | None:
        """Compile a function once for each module that it is a method of. None means an unknown signature."""
        vm, function = self.vm, unwrapped(function)
        if receiver is not None and is_layer(receiver):
            receiver = self._twins.first(receiver)
        key = (function, receiver)
        if key in self.signatures:
            if self.signatures[key] is None:
                self.reject("recursion", reached, receiver, name=function.name)
            return self.signatures[key]
        if isinstance(function.node, ast.Lambda):
            self.reject("lambda-called", function.where, receiver, used=reached)
            return None
        decorators = self.decorators(function)
        if isinstance(reached.node, ast.Call) and self._depth and _is_bare(decorators.get("torch.jit.ignore")):
            vm.record(PythonCalled(reached))
        if not isinstance(function.node, ast.FunctionDef):
            return None
        if self._depth >= vm.limits.script_calls:
            vm.give_up(f"the call of `{function.qualname}`, which is nested too deeply", reached)
            return None
        vm.inherit(function.gaps)
        body = Body(self, function, function.node, receiver)
        body.hidden_by = next((node for name, node in decorators.items() if name in _HIDES_GLOBALS), None)
        body.is_method |= is_method
        body.is_overloaded = _is_overloaded(function)
        frame, conditions = vm.frame, vm.conditions
        vm.frame = _frame(function, reached)
        vm.frame.receiver = receiver
        self.signatures[key] = None
        self._depth += 1
        signature: Signature | None
        try:
            if _LEFT_OUT.isdisjoint(decorators):
                signature = self.signatures[key] = body.compile()
            else:
                signature = self._left_out(body, "torch.jit.ignore" in decorators)
                del self.signatures[key]
        finally:
            vm.frame, vm.conditions = frame, conditions
            self._depth -= 1
        return signature

    def _left_out(self, body: Body, is_ignored: bool) -> Signature | None:
        """Only its signature is read, and only where it is called. TorchScript is more lenient with that."""
        facts = len(self.vm.facts)
        signature = body.signature()
        is_plain = self.doubts.pop(body.function, None) is None and len(self.vm.facts) == facts
        del self.vm.facts[facts:]
        parameters = tuple(one._replace(defaults_to_none=False) for one in signature.parameters)
        return signature._replace(parameters=parameters, only_raises=not is_ignored) if is_plain else None

    def reject(
        self,
        reason: str,
        where: Where,
        owner: Instance | None,
        used: Where | None = None,
        subject: Value | None = None,
        **words: str,
    ) -> None:
        """Record a fault of a module as a whole."""
        conditions = self.vm.conditions + tuple(one for one in where.conditions if one not in self.vm.conditions)
        causes = {"used": used} if used else {}
        self.vm.record(Rejected(Where(where.frame, where.node, conditions), reason, words, causes, subject, owner))


def unwrapped(function: Function) -> Function:
    """TorchScript reads the source of the function that `functools.wraps` names, and never runs the wrapper."""
    seen = {function}
    while isinstance(inner := function.attrs.get("__wrapped__"), Function) and inner not in seen:
        seen.add(function := inner)
    return function


def _frame(function: Function, reached: Where | None = None) -> Frame:
    home = function.where.frame
    caller, call = (reached.frame, reached.node) if reached else (None, None)
    return Frame(home.namespace, home.piece, {}, function.closure, function, caller, call)


def _is_bare(decorator: ast.expr | None) -> bool:
    """`ignore(drop=True)` means `unused`."""
    return isinstance(decorator, (ast.Name, ast.Attribute))


def _is_overloaded(function: Function) -> bool:
    """Whether stubs before it give its signatures, as in torchvision's DenseNet."""
    piece = function.where.piece
    namesakes = (piece.parent or piece.source).bindings.get(function.name, ())
    return any(name.endswith(("_overload", "_overload_method")) for other in namesakes for name in other.decorators)
