"""How tensors behave while Paddle builds a graph: every one is a graph value, and a fixed size is a plain int."""

import ast
from collections.abc import Iterable

from modellint.interpreter import (
    FALSE,
    NONE,
    TAINTED,
    TRUE,
    Call,
    Class,
    Const,
    Dict,
    External,
    Frame,
    Function,
    Instance,
    Items,
    Machine,
    OneOf,
    Outcome,
    Plain,
    Raised,
    Seq,
    Value,
    Where,
    constant,
    options,
)  # fmt: skip
from modellint.interpreter.operators import COMPARISONS
from modellint.interpreter.statements import BREAK, RETURN
from modellint.libraries.paddle.functions import CONVERTING, GRAPH_VALUE, VARIABLE
from modellint.libraries.paddle.layers import CONTEXT
from modellint.models import operations
from modellint.models.tensors import Kind, Origin, Tensor, Use, combine, tensors_in
from modellint.shapes import UNKNOWN, Meta, Size, depends_on_data
from modellint.shapes.sizes import VARYING
from modellint.syntax.names import References
from modellint.syntax.nodes import callee_name, uses
from modellint.tools.paddle_static import branches, facts, syntax, tables
from modellint.tools.paddle_static import graph_calls as calls
from modellint.tools.paddle_static.rewriting import why_skipped
from modellint.tools.paddle_static.sizes import FLOAT, NUMBER, as_index, as_tensor, has_open_length, with_kind
from modellint.tools.paddle_static.specs import BadSpec
from modellint.tools.paddle_static.state import State
from modellint.tools.paddle_static.static_functions import paddle_version
from modellint.tools.paddle_static.updates import Updates
from modellint.tools.paddle_static.values import MinusOne, Undefined, graph_value, is_guess
from modellint.tools.tracing.handlers import handler_of
from modellint.tools.tracing.recording import Recording

_CASTS = {"int": "int32", "float": FLOAT, "bool": "bool"}


class Static(Recording):
    guards = frozenset({CONVERTING})

    def __init__(self, vm: Machine, root: Value, dynamic: Where | None, is_saved: bool) -> None:
        super().__init__(vm)
        self._is_saved = is_saved
        self.root = root
        self._outside = vm.frame
        self.dynamic = dynamic
        """The first `InputSpec` that leaves an axis open."""
        self.state = State(root)
        self.unconverted: facts.Unconverted | None = None
        self.tests: set[Value] = set()
        """The graph values that rewritten code has tested."""
        self.graph_loops: set[ast.AST] = set()
        """The iterables and tests of loops that may become graph loops."""
        self.updates = Updates()
        self.certain_loops: set[ast.AST] = set()

    def needs_conversion(self, vm: Machine, need: facts.Need, node: ast.AST) -> bool:
        """Note that this works only in rewritten code. Returns whether it is not in such code."""
        if self.unconverted is not None:
            vm.record(facts.NeedsConversion(vm.where(node), need, self.unconverted))
        return self.unconverted is not None

    def enter(self, vm: Machine, function: Function, call: Call) -> Value | None:
        if self.unconverted is not None or not any(value.symbolic() for value in call.values()):
            return None
        noun = why_skipped(vm, function, call, self._began)
        if noun is None:
            return None
        self.unconverted = facts.Unconverted(noun, vm.where(call.node), function.where)
        results, vm.summaries.results = vm.summaries.results, {}
        try:
            return function.run(vm, function.bind_arguments(vm, call), call)
        finally:
            self.unconverted, vm.summaries.results = None, results

    def call_layer(self, vm: Machine, layer: Instance, call: Call) -> Value | None:
        self._use_all(vm, call.values(), call.node)
        self.state.layer_called(vm, layer, self.is_new(vm, layer), vm.where(call.node))
        return None

    def call_external(self, vm: Machine, name: str, call: Call) -> Value | None:
        self._draws.called(vm, name, call)
        self.consulted(vm, name, call)
        if name in calls.SPECIAL:
            return calls.SPECIAL[name](self, vm, name, call)
        if name.startswith(("numpy.", "scipy.", "cv2.")):
            count = len(vm.facts)
            result = vm.library.call(vm, External(name), call)
            return Plain() if len(vm.facts) > count else result  # What follows from a failure adds no findings.
        return self.operation(vm, name, call) if name.startswith(("torch.Tensor.", "paddle.")) else None

    def operation(self, vm: Machine, name: str, call: Call) -> Value:
        last = name.rpartition(".")[2]
        self._use_all(vm, call.values(), call.node)
        if isinstance(first := call.get(0, "x"), Tensor) and first.meta.dtype in tables.EAGER_DTYPES.get(last, ()):
            vm.record(facts.EagerOnlyDtype(vm.where(call.node), first, last))
        if self.unconverted is not None:
            calls.check_sizes(vm, last, call)
        if name.startswith("torch."):
            result = calls.tensor_method(self, vm, last, call)
        else:
            result = calls.as_list(vm, vm.library.call(vm, External(name), calls.for_rule(vm, last, call)), call.node)
        self.updates.called(vm, last, call, result)
        return result

    def _use_all(self, vm: Machine, values: Iterable[Value], node: ast.AST) -> None:
        for value in values:
            for part in value.content.values if isinstance(value, Seq) else (value,):
                if isinstance(part, Undefined):
                    part.used(vm, node)
                elif isinstance(part, Tensor):
                    self.updates.used(vm, part, node)

    def _loaded(self, vm: Machine, tensor: Tensor, node: ast.AST) -> Tensor:
        """A tensor from before the conversion, as the graph value that stands for it."""
        if tensor.traced:
            return tensor
        self.state.tensor_used(vm, tensor, vm.where(node))
        meta = tensor.meta.settled().to(tensor.meta.dtype or (FLOAT if tensor.role == "parameter" else None))
        source = tensor.where, "this tensor too is a graph value while converting"
        loaded = graph_value(tensor.where, meta, source=source)
        loaded.origin = min(tensor.origin, Origin.PARAMETER)
        return loaded

    def read_state(self, vm: Machine, tensor: Tensor, owner: Instance, name: str, node: ast.AST) -> Value:
        self._leftovers.read_back(vm, owner, name, node)
        return tensor if self.is_new(vm, owner) and not tensor.traced else self._loaded(vm, tensor, node)

    def operated(self, vm: Machine, operands: list[Tensor], result: Tensor, node: ast.AST) -> None:
        for operand in operands:
            self._loaded(vm, operand, node)
            self.updates.used(vm, operand, node)
        result.traced, result.framework = True, "paddle"

    def stored(self, vm: Machine, owner: Instance, name: str, value: Value, node: ast.AST) -> Value:
        if isinstance(value, Tensor) and owner.cls == External(CONTEXT):
            vm.record(facts.ContextAttribute(vm.where(node), value, name))
        is_buffer = any(isinstance(one, Tensor) for one, _ in options(owner.attrs.get(name, NONE)))
        if is_buffer and not self._is_saved and not self._leftovers.wrote(owner, name):
            return value  # `to_static` writes into a tensor attribute. Only `jit.save` prunes that.
        return super().stored(vm, owner, name, value, node)

    def why_dynamic(self, tensor: Tensor) -> tuple[Where, str] | None:
        if self.dynamic is not None:
            return self.dynamic, "this spec leaves the size open"
        return tensor.where, "the size of this result depends on tensor values"

    def size(self, vm: Machine, tensor: Tensor, size: Size, node: ast.AST) -> Value:
        if not depends_on_data(size):
            return Const(size) if isinstance(size, int) else Plain(int)
        if self.unconverted is not None:
            return MinusOne(self.unconverted)
        return graph_value(vm.where(node), NUMBER, Kind.SIZE, self.why_dynamic(tensor))

    def tensor_attribute(self, vm: Machine, tensor: Tensor, name: str, node: ast.AST) -> Value | None:
        tensor = self._loaded(vm, tensor, node)
        meta = tensor.meta
        if name == "shape":
            known = meta.sizes if meta.ranked else (UNKNOWN,)
            if len(known) > 2 and known[0] is VARYING:  # Once a shape is lost, one open axis makes them all seem open.
                vm.give_up("whether the first size of this tensor is dynamic", vm.where(node))
                known = (UNKNOWN, *known[1:])
            sizes = [self.size(vm, tensor, size, node) for size in known]
            return Seq(vm, "list", Items(tuple(sizes), meta.ranked))
        if name == "ndim" or name in tables.PLAIN_ATTRIBUTES:
            return Plain(int if name == "ndim" else None)
        if name in ("size", "T"):
            turned = meta.new(meta.sizes[::-1]) if meta.ranked else meta.blurred().to(meta.dtype)
            meta = Meta((), "int64") if name == "size" else turned
            is_called = isinstance(holder := syntax.parent(vm.where(node)), ast.Call) and holder.func is node
            result = Plain() if is_called else graph_value(vm.where(node), meta, tensor.kind, tensor.source)
            if name == "T" and len(meta.sizes) > 1:
                self.updates.viewed(vm, tensor, result, node)
            return result
        if is_guess(tensor) and name in ("data", "get", "items", "keys", "values", "pop", "copy", "append"):
            return TAINTED
        if name in tables.EAGER_ONLY or (tensor.kind is Kind.ARRAY and name in tables.ARRAY_ONLY):
            error = "AssertionError" if name == "tolist" else "AttributeError"
            if vm.guarded and (handler := handler_of((error,), vm.where(node), self._outside)):
                vm.give_up("what runs once Paddle's exception is caught", handler)
            else:
                vm.record(facts.EagerOnlyUse(vm.where(node), tensor, name))
            return Plain()
        return None

    def tensor_operator(
        self, vm: Machine, operator: str, tensor: Tensor, other: Value | None, node: ast.AST
    ) -> Value | None:
        if isinstance(other, (Undefined, MinusOne)):
            other.operate(vm, operator if isinstance(other, Undefined) else "Add", tensor, node, True)
        if isinstance(key := constant(other), str):
            if operator == "getitem" and tensor.role == "spec":
                vm.record(BadSpec(vm.where(node), "to-static", "not a dict", key, tensor.operands[0].where))
            return TAINTED if operator == "getitem" else Plain()  # What was taken for a tensor is something else.
        if isinstance(other, OneOf) and operator != "getitem":
            return other.each(vm, lambda one: self.tensor_operator(vm, operator, tensor, one, node) or TAINTED)
        if isinstance(other, Seq) and operator != "getitem":
            if operator == "Mult" and tensor.kind in (Kind.SIZE, Kind.NUMBER):
                vm.record(facts.NumberUse(vm.where(node), tensor, "repeat"))
            return TAINTED
        if is_guess(tensor) and (operator in COMPARISONS and not isinstance(other, (Const, Tensor))):
            return TAINTED
        if operator in COMPARISONS and (construct := self._python_comparison(vm, tensor, node)):
            vm.record(facts.TruthUse(vm.where(node), tensor, construct))
            return Plain(bool)
        operands = [tensor, *tensors_in([other] if other else [])]
        kinds = [operand.kind for operand in (operands[:1] if operator == "getitem" else operands)]
        result, own = combine(vm, operands, node), as_tensor(tensor)
        if operator == "getitem" and other is not None:
            self.shaped(vm, "paddle.Tensor.__getitem__", Call([own, as_index(vm, other)], {}, node), result)
            self.updates.indexed(vm, tensor, other, result, node)
        else:
            result.meta = result.meta.to("bool") if operator in COMPARISONS else result.meta
            operations.operated(vm, operator, own, other and as_tensor(other), result, node)
        return with_kind(result, next((k for k in (Kind.TENSOR, Kind.ARRAY, Kind.NUMBER) if k in kinds), tensor.kind))

    def _python_comparison(self, vm: Machine, tensor: Tensor, node: ast.AST) -> str | None:
        """The construct, if Python itself tests the result of this comparison."""
        if not isinstance(node, ast.Compare) or is_guess(tensor):
            return None
        if isinstance(node.ops[0], (ast.In, ast.NotIn)):
            return "`in`"
        if len(node.ops) > 1:
            early = (syntax.peek(vm, operand) for operand in (node.left, *node.comparators[:-1]))
            return "A chained comparison" if any(isinstance(value, Tensor) for value in early) else None
        compares_lists = tensor.kind is Kind.SIZE and isinstance(syntax.peek(vm, node.left), Seq)
        return "Comparing two shapes" if compares_lists else None

    def test(self, vm: Machine, tensor: Tensor, node: ast.AST) -> bool | None:
        tensor_is_real = not is_guess(tensor) and tensor.kind is not Kind.META
        if tensor_is_real and not self.needs_conversion(vm, "test", node):
            if syntax.filters_comprehension(vm.where(node)):
                vm.record(facts.TruthUse(vm.where(node), tensor, "The `if` of a comprehension"))
            else:
                self.tests.add(tensor)
                self.graph_loops.add(node)
        return None

    def negate(self, vm: Machine, tensor: Tensor, node: ast.AST) -> Value:
        if is_guess(tensor) or self.needs_conversion(vm, "test", node):
            return TAINTED
        return graph_value(vm.where(node), tensor.meta.to("bool"), tensor.kind, tensor.source)

    def _is_test(self, subject: Value) -> bool:
        """`a and b` is one of several values here, and one graph value to Paddle."""
        if any(one in self.tests or any(c.subject in self.tests for c in held) for one, held in options(subject)):
            self.tests.add(subject)
        return subject in self.tests

    def joined(self, vm: Machine, subject: Value, node: ast.AST, outcomes: list[Outcome]) -> None:
        if not self._is_test(subject) or len(outcomes) != 2:
            return
        if isinstance(node, ast.IfExp):
            branches.join_expressions(vm, node, outcomes)
        elif isinstance(node, (ast.If, ast.While)):
            flows = [outcome.result for outcome in outcomes]
            if isinstance(node, ast.While):
                self.graph_loops.add(node.test)
            elif (BREAK in flows or RETURN in flows) and (loop := syntax.loop_around(vm.where(node))) is not None:
                header = loop.iter if isinstance(loop, ast.For) else loop.test
                if self.graph_loops.isdisjoint(ast.walk(header)):
                    keyword: facts.Exit = "break" if BREAK in flows else "return"
                    vm.record(facts.LoopExit(vm.where(node.test), keyword, vm.where(header)))
            branches.join_variables(vm, node, outcomes)
            if isinstance(node, ast.If):
                branches.join_attributes(vm, node, outcomes)

    def leave(self, vm: Machine, frame: Frame) -> None:
        for value, where in frame.returns if frame.receiver is self.root else ():
            for tensor in tensors_in([value]):
                self.updates.used(vm, tensor, where.node)
        if self.tests and len(frame.returns) > 1:
            branches.join_returns(vm, frame, self.tests)

    def returned(self, vm: Machine, result: Value, node: ast.AST) -> None:
        self._use_all(vm, result.table.values() if isinstance(result, Dict) else [result], node)

    def raised(self, vm: Machine, error: Raised) -> None:
        """Under a further Python test the `raise` is that test's, and would fire without conversion too."""
        if error.where is not None and vm.conditions and not vm.guarded and self._is_test(vm.conditions[-1].subject):
            vm.record(facts.RaiseUnderTest(error.where, vm.conditions[-1].where))

    def to_number(self, vm: Machine, tensor: Tensor, function: str, node: ast.AST) -> Value:
        if function not in _CASTS or callee_name(node) != function:
            vm.record(facts.NumberUse(vm.where(node), tensor, function))
            return Plain()
        if self.needs_conversion(vm, "number", node):
            return Plain()
        is_number = tensor.meta.ranked and not tensor.meta.sizes
        where, meta = vm.where(node), (NUMBER if is_number else tensor.meta.blurred()).to(_CASTS[function])
        if tensor.kind is Kind.SIZE:
            return graph_value(where, meta, Kind.SIZE, tensor.source)
        number = graph_value(where, meta, Kind.NUMBER, (where, f"while converting, `{function}()` gives a graph value"))
        calls.check_format(vm, number)
        return number

    def is_instance(self, vm: Machine, tensor: Tensor, classes: list[Value], node: ast.AST) -> Value:
        names = {cls.name for cls in classes if isinstance(cls, External)}
        if GRAPH_VALUE in names:
            return TRUE
        if not all(isinstance(cls, (External, Class)) for cls in classes):
            return Plain(bool)
        if VARIABLE in names and (paddle_version(vm.world.project) or (3,)) < (3,):
            return TRUE
        if names.isdisjoint(("paddle.Tensor", VARIABLE)) or tensor.kind is not Kind.TENSOR:
            return FALSE
        if not syntax.only_converts(vm.where(node)):
            vm.record(facts.TypeTest(vm.where(node), tensor, "isinstance"))
        return TRUE  # The eager answer, so that the wrong side adds no findings of its own.

    def iterated_open_ended(self, vm: Machine, node: ast.AST, how: str, cause: tuple[Where, str] | None) -> None:
        if how == "for" and self.unconverted is None:
            self.graph_loops.add(node)
            self.certain_loops.add(node)
        elif how not in ("unpack", "iter", "next"):
            vm.record(facts.EndlessIteration(vm.where(node), how, cause))

    def use(
        self, vm: Machine, use: Use, tensor: Tensor, node: ast.AST, detail: str = "", container: Value | None = None
    ) -> None:
        if not tensor.traced or (is_guess(tensor) and use in (Use.KEY, Use.EXTREME, Use.FORMAT)):
            return
        where = vm.where(node)
        if use in (Use.ITERATE, Use.STAR):
            if has_open_length(tensor):
                self.iterated_open_ended(vm, node, detail, self.why_dynamic(tensor))
            elif not tensor.meta.ranked and self.dynamic is not None:
                self.graph_loops.add(node)
        elif use is Use.KEY and container is not None:
            if not self._is_tensor_array(where):
                vm.record(facts.KeyUse(where, tensor, "", container))
        elif use is Use.EXTREME:
            vm.record(facts.TruthUse(where, tensor, f"The builtin `{detail}()`"))
        elif use is Use.FORMAT or (use is Use.MATH and detail != "math.prod"):
            vm.record(facts.NumberUse(where, tensor, detail or "format"))
        elif use is Use.NUMPY_CALL:
            name = detail.removeprefix("numpy.")
            delegates = name in tables.NUMPY_DELEGATES and "keepdims" not in References([where.node]).keywords
            if not delegates and name not in tables.NUMPY_SOMETIMES:
                vm.record(facts.NumpyUse(where, tensor, detail))

    def _is_tensor_array(self, where: Where) -> bool:
        """Whether the indexed list is one that a graph loop or branch appends to, which a tensor can index."""
        match where.node:
            case ast.Subscript(value=ast.Name(id=name)):
                for node in (node for statement in where.piece.tree() for node in ast.walk(statement)):
                    header = getattr(node, "iter", None) or getattr(node, "test", None)
                    if isinstance(node, ast.stmt) and header in self.graph_loops and uses(node, f"{name}.append"):
                        return True
        return False
