"""What `torch.cond` demands of its two branches."""

from modellint.interpreter import NONE, Call, Machine, Seq, Value, join
from modellint.libraries.torch.control_flow import branch_results
from modellint.models.tensors import Kind, Tensor, meta_of, tensors_in
from modellint.tools.export.facts import BadCond

COND = "torch.cond"


def checked(vm: Machine, call: Call) -> Value:
    results = branch_results(vm, call)
    if len(results) == 2 and (fault := _fault(call, results[0], results[1])):
        vm.record(BadCond(vm.where(call.node), *fault))
    return join(results)


def _fault(call: Call, first: Value, second: Value) -> tuple[str, str] | None:
    operands = call.get(3, "operands") or NONE
    if isinstance(operands, Tensor) and operands.kind is Kind.TENSOR:
        return "its operands must be in a tuple", "write `(x,)`, with the comma"
    given = list(tensors_in([operands]))
    for result in tensors_in([first, second]):
        if any(result is one or result.base is one for one in given):
            return "a branch returns its input, or a view of it", "return a copy, as in `x.clone()`"
    sides = [_tensors(first), _tensors(second)]
    if sides[0] is None or sides[1] is None:
        return None
    advice = "let both return the same number of tensors, with the same dtypes and numbers of axes"
    if len(sides[0]) != len(sides[1]):
        return f"one branch returns {len(sides[0])} tensors, and the other {len(sides[1])}", advice
    for one, other in zip(map(meta_of, sides[0]), map(meta_of, sides[1])):
        if one.ranked and other.ranked and one.ndim != other.ndim:
            return f"one branch returns the shape {one}, and the other {other}", advice
        if one.dtype and other.dtype and one.dtype != other.dtype:
            return f"one branch returns {one.dtype}, and the other {other.dtype}", advice
    return None


def _tensors(result: Value) -> tuple[Value, ...] | None:
    items = result.content.values if isinstance(result, Seq) and result.content.exact else (result,)
    return items if all(isinstance(item, Tensor) and item.kind is Kind.TENSOR for item in items) else None
