"""What `forward` leaves on a layer while Paddle builds its graph: values that belong to that graph."""

from collections.abc import Callable

from modellint.interpreter import (
    UNKNOWN,
    Dict,
    Instance,
    Items,
    Machine,
    OutOfBudget,
    Raised,
    Seq,
    Value,
    Where,
    options,
)
from modellint.models.layers import descendants
from modellint.models.mode import Mode
from modellint.models.tensors import Tensor, tensors_in


class Leftover(Value):
    """A graph value, stored at `stored` during the conversion at `converted`."""

    __slots__ = ("converted", "stored")

    def __init__(self, stored: Where, converted: Where) -> None:
        self.stored = stored
        self.converted = converted


def build_graph(vm: Machine, root: Instance, run: Callable[[], Value], converted: Where) -> Value:
    """Run the model, and keep of its effects only the tensors that it stored, as leftovers."""
    layers = descendants(root)
    before = {(layer, name): set(tensors_in([value])) for layer in layers for name, value in layer.attrs.items()}
    # Assigning to an attribute that already is a tensor writes into that buffer.
    buffers = {
        (layer, name) for layer, name in before if any(isinstance(one, Tensor) for one, _ in options(layer.attrs[name]))
    }
    left, is_cut_short = [], False
    with vm.sandbox(Mode(), vm.limits.leftover_steps, symbolic=False):
        try:
            result = run()
        except (Raised, OutOfBudget) as error:
            result, is_cut_short = UNKNOWN, isinstance(error, OutOfBudget)
        for layer in layers:
            for name, value in layer.attrs.items():
                old = before.get((layer, name), ())
                new = next((t for t in tensors_in([value]) if t not in old and t.role != "parameter"), None)
                if new is not None and (layer, name) not in buffers:
                    is_container = isinstance(value, (Seq, Dict))
                    left.append((layer, name, value, new.where if is_container else layer.stores.get(name, new.where)))
    if is_cut_short:
        vm.give_up("what the conversion leaves on the layers, as the model is too large", converted)
    for layer, name, value, stored in left:
        leftover = Leftover(stored, converted)
        kept = Seq(vm, value.kind, Items((leftover,), False)) if isinstance(value, Seq) else leftover
        vm.heap.write(layer.epoch, layer.attrs, name, kept)
    return result
