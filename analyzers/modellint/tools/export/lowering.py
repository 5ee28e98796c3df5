"""What takes an export further: PT2E quantization, ExecuTorch and AOTInductor."""

from __future__ import annotations

import ast

from modellint.findings import Fix
from modellint.interpreter import UNKNOWN, Call, Machine, Value, Where
from modellint.interpreter.described import REPLACED, alias, each, handles
from modellint.interpreter.objects import Opaque
from modellint.lint.editor import Editor
from modellint.lint.queries import Rewrite, operand
from modellint.models.events import EVIDENCE
from modellint.models.layers import is_layer
from modellint.tools.export.facts import ProgramMisused, RemovedFunction
from modellint.tools.export.program import ExportedModule, Program
from modellint.tools.tracing.refusals import Refusal
from modellint.tools.tracing.results import Converted

_TORCHAO, _TORCH = "torchao.quantization.pt2e.quantize_pt2e", "torch.ao.quantization.quantize_pt2e"
_STEPS = "prepare_pt2e prepare_qat_pt2e convert_pt2e"
_GONE_FROM_TORCH = (2, 14)
_NEED_PROGRAM = [
    *each("executorch.exir", "to_edge to_edge_transform_and_lower"),
    "torch._inductor.aoti_compile_and_package",
]
alias(r"executorch\.exir\.program(?:\._program)?\.(to_edge\w*)", r"executorch.exir.\1")
REPLACED.update(each(_TORCHAO, _STEPS), _NEED_PROGRAM[:2])
EVIDENCE.update(each(_TORCHAO, _STEPS), each(_TORCH, _STEPS), _NEED_PROGRAM)


class WrongStage(Refusal):
    """A step gets a model where it needs an exported module, or a module where it needs the program."""


class Quantized(ExportedModule):
    """It keeps the export's guards on its inputs, and has its own way to change the mode."""

    __slots__ = ()

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        known = len(vm.facts)
        value = super().attribute(vm, name, node)
        for fact in vm.facts[known:]:
            if isinstance(fact, ProgramMisused):
                fact.advice, fact.rewrite = f"call `move_exported_model_to_{name}(model)`", None
        return value


def _refuse(vm: Machine, name: str, call: Call, why: str, advice: str, rewrite: Rewrite | None = None) -> None:
    message = f"`{name.rpartition('.')[2]}` raises: it needs {why}."
    vm.record(WrongStage(vm.where(call.node_of(0, "model")), "export", message, advice, rewrite=rewrite))


def _with_module(where: Where, editor: Editor) -> Fix:
    editor.replace(where, f"{operand(where, where.node)}.module()")
    return editor.safe("pass the program's module")


def _quantization(name: str) -> None:
    @handles(name)
    def step(vm: Machine, call: Call) -> Value:
        model, version = call.arg(0, "model"), vm.world.project.version("torch")
        if name.startswith(_TORCH) and (version is None or version >= _GONE_FROM_TORCH):
            message = f"This raises at its import: `{_TORCH}` is no longer part of torch."
            vm.record(RemovedFunction(vm.where(call.node), "export", message, f"import it from `{_TORCHAO}`"))
        if isinstance(model, Converted) and model.conversion.target == "export" and not model.path:
            result = model.successor(vm)
            result.__class__, result.exact = Quantized, False
            return result
        if isinstance(model, Program):
            _refuse(
                vm, name, call, "the program's module, and this is the program", "pass its `.module()`", _with_module
            )
        elif is_layer(model) and not isinstance(model, Converted):
            advice = "pass `torch.export.export(model, inputs).module()`"
            _refuse(vm, name, call, "an exported module, and this one is not", advice)
        return UNKNOWN


def _lowering(name: str) -> None:
    @handles(name)
    def lower(vm: Machine, call: Call) -> Value:
        if is_layer(given := call.arg(0, "programs", "exported_program")):
            advice = "pass what `torch.export.export` returns" + ", called again on this" * isinstance(given, Quantized)
            _refuse(vm, name, call, "an `ExportedProgram`, and this is a module", advice)
        return Opaque(name, call, vm.where(call.node))


for _name in (*each(_TORCHAO, _STEPS), *each(_TORCH, _STEPS)):
    _quantization(_name)
for _name in _NEED_PROGRAM:
    _lowering(_name)
