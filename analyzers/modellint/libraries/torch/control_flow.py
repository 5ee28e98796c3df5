"""Control flow that goes into a graph."""

from modellint.interpreter import Call, Const, Machine, Seq, Value, join, tuple_of
from modellint.interpreter.described import alias, handles
from modellint.models.tensors import Tensor, meta_of, result_of_call

alias(r"(?:functorch\.experimental\.control_flow|torch\._higher_order_ops(?:\.cond)?)\.cond", "torch.cond")
alias(r"torch\._higher_order_ops(?:\.while_loop)?\.while_loop", "torch.while_loop")


def _operands(vm: Machine, given: Value | None, call: Call) -> Call:
    if given is None or isinstance(given, Tensor):
        return Call([given] if given else [], {}, call.node)
    items = given.iterate(vm, call.node, "unpack")
    return Call(list(items.values), {}, call.node) if items.exact else Call([], {}, call.node, join(items.values))


def branch_results(vm: Machine, call: Call) -> list[Value]:
    """Of `torch.cond`: those of both branches, or of the one that a Python bool chooses."""
    test, branches = call.arg(0, "pred"), [call.arg(1, "true_fn"), call.arg(2, "false_fn")]
    chosen = [branches[not test.value]] if isinstance(test, Const) else branches
    return [branch.call(vm, _operands(vm, call.get(3, "operands"), call)) for branch in chosen]


handles("torch.cond")(lambda vm, call: join(branch_results(vm, call)))


@handles("torch.while_loop")
def _while_loop(vm: Machine, call: Call) -> Value:
    """Each round must give the shapes that it got, so one stands for all."""
    carried = call.arg(2, "carried_inputs")
    call.arg(0, "cond_fn").call(vm, _operands(vm, carried, call))
    result = call.arg(1, "body_fn").call(vm, _operands(vm, carried, call))
    if not isinstance(result, Seq) or not result.content.exact:
        return result
    outputs = [result_of_call(vm, call.with_args([item, carried])) for item in result.content.values]
    for output, item in zip(outputs, result.content.values):
        output.meta = meta_of(item)
    return tuple_of(vm, *outputs)
