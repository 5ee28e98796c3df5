"""An `ExportedProgram`, and the module that it gives."""

from __future__ import annotations

import ast

from modellint.interpreter import NONE, UNKNOWN, Call, Const, External, Instance, Machine, Value
from modellint.interpreter.described import describe_class, handles
from modellint.lint.queries import Rewrite
from modellint.lint.references import mentions
from modellint.models.events import Conversion
from modellint.models.layers import descendants, hooks, is_layer, method
from modellint.models.tensors import Tensor, meta_of
from modellint.tools.export.facts import OtherInputs, ProgramMisused
from modellint.tools.export.fixes import calls as fixes
from modellint.tools.tracing.capture import CaptureOptions
from modellint.tools.tracing.dynamic import SMALLEST, Dynamic, leaves
from modellint.tools.tracing.rehearsal import usage_of
from modellint.tools.tracing.results import Converted, with_all_state

PROGRAM = "torch.export.ExportedProgram"
describe_class(PROGRAM)
_OF_MODULES = frozenset({"eval", "train", "forward", "to", "cpu", "cuda", "half", "float", "load_state_dict"})
_ALLOWS_MODES = "allow_exported_model_train_eval"


class Program(Instance):
    __slots__ = ()

    def __init__(self, vm: Machine, module: Value, node: ast.AST) -> None:
        super().__init__(vm, External(PROGRAM), node)
        self.notes["module"] = module

    def call(self, vm: Machine, call: Call) -> Value:
        self._refuse(vm, call.node, "cannot be called", "call its `.module()`", fixes.through_module)
        return UNKNOWN

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name == "save":
            self._refuse(vm, node, "has no `save`", "use `torch.export.save(program, path)`")
        elif name in _OF_MODULES:
            advice = "set the mode before exporting" if name in ("eval", "train") else "use its `.module()`"
            self._refuse(vm, node, f"is no module, and has no `{name}`", advice)
        return super().attribute(vm, name, node)

    def has_attribute(self, vm: Machine, name: str, node: ast.AST) -> bool | None:
        return False if name == "save" or name in _OF_MODULES else super().has_attribute(vm, name, node)

    def _refuse(self, vm: Machine, node: ast.AST, what: str, advice: str, rewrite: Rewrite | None = None) -> None:
        if not vm.guarded:
            message, causes = f"This raises: an `ExportedProgram` {what}.", [(self.where, "exported here")]
            vm.record(ProgramMisused(vm.where(node), "export", message, advice, causes, rewrite))


class ExportedModule(Converted):
    """What `program.module()` gives. A copy of it, or what a further step makes of it, is a plain `Converted`."""

    __slots__ = ()

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        where = vm.where(node)
        if (
            name in ("eval", "train")
            and name not in self.attrs
            and not vm.guarded
            and not mentions(where, _ALLOWS_MODES)
        ):
            message = f"This raises: an exported module refuses `{name}()`, as its mode is part of the graph."
            causes = [(self.conversion.where, "exported here")]
            rewrite = fixes.drop_mode_change if name == "eval" else None
            vm.record(ProgramMisused(where, "export", message, "set the mode before exporting", causes, rewrite))
        return super().attribute(vm, name, node)

    def run(self, vm: Machine, call: Call) -> Value:
        options = self.conversion.given(CaptureOptions)
        if options.complete and not (vm.symbolic_run or vm.guarded or call.rest or call.more):
            why, advice = _difference(self.conversion.examples[0], call, options.dynamic)
            if why:
                causes = [(self.conversion.where, "exported here")]
                message = f"The exported module raises: {why}."
                vm.record(OtherInputs(vm.where(call.node), "export", message, advice, causes))
        return super().run(vm, call)


def exported_module(vm: Machine, conversion: Conversion, given: Call) -> Converted:
    model = conversion.model
    has_hooks = not is_layer(model) or any(map(hooks, descendants(model)))  # Only they make the usage matter.
    result = with_all_state(vm, conversion, usage_of(vm, model, conversion.where.node, given) if has_hooks else None)
    result.__class__ = ExportedModule
    return result


def _difference(example: Call, call: Call, dynamic: Dynamic) -> tuple[str, str]:
    """Why the module's guards reject this call, and what to do."""
    if len(call.args) != len(example.args) or call.kwargs.keys() != example.kwargs.keys():
        named = "".join(f" and `{name}=`" for name in example.kwargs)
        return f"it takes its inputs as the example gave them, {len(example.args)} by position{named}", "call it so"
    pairs = [*zip(example.args, call.args), *((value, call.kwargs[name]) for name, value in example.kwargs.items())]
    for was, now in pairs if dynamic.exact else ():
        before, after = dict(leaves(was)), dict(leaves(now))
        for first, second in [(before[path], after[path]) for path in before if before.keys() == after.keys()]:
            if isinstance(first, Const) and isinstance(second, Const) and first.value != second.value:
                why = f"the example's {first.value!r} is a constant of the graph, and this call gives {second.value!r}"
                return why, "pass a tensor, or export once for each value"
            if isinstance(first, Tensor) and (why := _other_size(first, second, dynamic)):
                return why, "declare the size in `dynamic_shapes`, with a range that has room for it"
    return "", ""


def _other_size(example: Tensor, given: Value, dynamic: Dynamic) -> str:
    was, now = meta_of(example), meta_of(given)
    dims = {one.axis: one.dim for one in dynamic.axes if one.example is example}
    for axis, (first, size) in enumerate(zip(was.sizes, now.sizes)) if was.ranked and now.ranked else ():
        if not (isinstance(first, int) and isinstance(size, int)):
            continue
        if axis not in dims and first != size:
            return f"axis {axis} has size {size} here, and is fixed to the example's {first}"
        root = dims[axis].root_of(size) if axis in dims and size >= SMALLEST else SMALLEST
        if axis in dims and size >= SMALLEST and (root is None or not dims[axis].low <= root <= dims[axis].high):
            return f"axis {axis} has size {size} here, which `{dims[axis]}` does not allow"
    return ""


@method(f"{PROGRAM}.module")
def _module_of(vm: Machine, program: Instance, call: Call) -> Value:
    module: Value = program.notes.get("module", UNKNOWN)
    return module.successor(vm) if isinstance(module, Converted) and call.values() else module


@method(f"{PROGRAM}.run_decompositions")
def _decompose(vm: Machine, program: Instance, call: Call) -> None:
    if isinstance(module := program.notes.get("module"), Converted):
        module.conversion.later.append("run_decompositions")


@handles("torch.export.save")
def _save(vm: Machine, call: Call) -> Value:
    if is_layer(given := call.arg(0, "ep")):
        where = vm.where(call.node_of(0, "ep"))
        message = "torch.export.save raises: it needs the `ExportedProgram`, and this is a module."
        rewrite = fixes.without_module if isinstance(given, ExportedModule) else None
        vm.record(ProgramMisused(where, "export", message, "save what `torch.export.export` returns", rewrite=rewrite))
    return NONE
