"""Operators that an exporter cannot translate. `scripts/generate-onnx-table` writes the table."""

import json
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

from modellint.interpreter import Call, Instance, Machine, Value
from modellint.models.operations import argument
from modellint.models.reach import members, reachable
from modellint.models.stock_layers import stock_name
from modellint.models.tensors import Tensor, meta_of, tensors_in
from modellint.tools.onnx.facts import LEGACY, OnnxOptions, Untranslated

_NEVER = 0
_FUSED_ATTENTION_SINCE = (2, 1)
_ADAPTIVE = {
    name: rank
    for rank in (1, 2, 3)
    for kind in ("Avg", "Max")
    for name in (f"torch.nn.Adaptive{kind}Pool{rank}d", f"torch.nn.functional.adaptive_{kind.lower()}_pool{rank}d")
}


@cache
def table() -> dict[str, Any]:
    found: dict[str, Any] = json.loads(files(__package__).joinpath("table.json").read_text("utf-8"))
    return found


class Operators:
    """Both exporters drop an operation that no output depends on, so one is reported only once that is known."""

    def __init__(self, options: OnnxOptions) -> None:
        self._options = options
        self._suspects: list[Untranslated] = []
        self._written: dict[Tensor, list[Tensor]] = {}
        self._used: list[Value] = []

    def called(self, vm: Machine, name: str, call: Call, layer: Instance | None = None) -> None:
        is_legacy, opset = self._options.via == LEGACY, self._options.opset
        row = table()["operators"].get(name, {})
        if not (row or name in _ADAPTIVE):
            return
        if is_legacy and not any(tensor.traced for tensor in tensors_in(call.values())):
            return  # It is folded into a constant.
        first, what = row.get("legacy" if is_legacy else "default"), f"`{name.rpartition('.')[2]}`"
        where = vm.where(call.node)
        if first == _NEVER or (first and opset and opset < first):
            self._suspects.append(Untranslated(where, what, first or None, "default" not in row))
        elif is_legacy and name in _ADAPTIVE:
            wanted = layer.attrs.get("output_size") if layer else call.get(1, "output_size")
            if sizes := _uneven(call.get(0, "input"), argument(vm, wanted) if wanted else None, _ADAPTIVE[name]):
                self._suspects.append(Untranslated(where, f"{what} from size {sizes[0]} to {sizes[1]}", None, True))

    def layer_ran(self, vm: Machine, layer: Instance, call: Call) -> None:
        name, version = stock_name(layer) or "", vm.world.project.version("torch")
        if not (name.startswith("torch.nn.Transformer") and version and version < _FUSED_ATTENTION_SINCE):
            self.called(vm, name, call, layer)

    def layer_called(self, vm: Machine, call: Call) -> None:
        """A repeated call may be summarised, and its result then does not lead back to these inputs."""
        if vm.summaries.active and self._suspects:
            self._used += call.values()

    def written(self, tensor: Tensor, values: Iterable[Value]) -> None:
        if self._suspects:
            self._written.setdefault(tensor, []).extend(tensors_in(values))

    def returned(self, vm: Machine, result: Value) -> None:
        seen, pending = set[Tensor](), [*tensors_in([*reachable(result, members), *self._used])]
        while pending and self._suspects:
            if (tensor := pending.pop()) not in seen:
                seen.add(tensor)
                pending += [*tensor.operands, *self._written.get(tensor, ())]
        needed = {tensor.where.node for tensor in seen}
        for suspect in self._suspects:
            if not self._options.stock_translations:
                vm.give_up(f"whether the project's own translations cover {suspect.what}", suspect.where)
            elif suspect.where.node in needed:
                vm.record(suspect)
            else:
                vm.give_up(f"whether an output depends on {suspect.what}, which has no translation", suspect.where)


def _uneven(tensor: Value | None, wanted: object, rank: int) -> tuple[int, int] | None:
    """A size, and the one that it is pooled to, which does not divide it."""
    outputs = wanted if isinstance(wanted, (tuple, list)) else [wanted] * rank
    pairs = zip(reversed(meta_of(tensor).sizes), reversed(outputs))
    return next(((a, b) for a, b in pairs if type(a) is int and type(b) is int and b > 0 and a % b), None)
