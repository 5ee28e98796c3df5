"""`jit.save` takes the value of every tensor that the graph reads from the root's state, and finds nothing else."""

from collections.abc import Iterable, Iterator

from modellint.interpreter import ANY, Function, Instance, Machine, Partial, Value, Where, options
from modellint.models.layers import descendants, is_layer
from modellint.models.reach import members, reachable
from modellint.models.tensors import Origin, Tensor
from modellint.tools.paddle_static.facts import NewParameter, Unregistered


class State:
    def __init__(self, root: Value) -> None:
        self.layers = descendants(root) if is_layer(root) else {}
        self._tensors = {tensor for layer in self.layers for tensor in _own_tensors(layer)}
        # Copies that the analysis makes of a tensor keep its `where`, which so serves as its identity.
        self._origins = {tensor.where for tensor in self._tensors}
        self._is_complete = all(ANY not in layer.attrs for layer in self.layers)
        self._seen: set[object] = set()

    def layer_called(self, vm: Machine, layer: Instance, is_new: bool, where: Where) -> None:
        if not self.layers or layer in self.layers or layer in self._seen:
            return
        parts = descendants(layer)
        self._seen.update(parts)
        tensors = [tensor for part in parts for tensor in _own_tensors(part) if tensor not in self._tensors]
        if not any(tensor.role == "parameter" for tensor in tensors):
            return
        self._seen.update(tensor.where for tensor in tensors)
        if is_new:
            vm.record(NewParameter(layer.where, f"`{layer.class_name}`"))
        else:
            self._report(vm, layer, where)

    def tensor_used(self, vm: Machine, tensor: Tensor, where: Where) -> None:
        """A tensor from before the conversion takes part in it."""
        if tensor.where in self._origins or tensor.where in self._seen or tensor.origin is Origin.UNKNOWN:
            return
        self._seen.add(tensor.where)
        if self.layers and self._is_complete:
            self._report(vm, tensor, where)

    def _report(self, vm: Machine, thing: Instance | Tensor, where: Where) -> None:
        for layer in self.layers:
            for name, value in layer.attrs.items():
                if not any(is_layer(one) for one, _ in options(value)) and self._holds(value, thing):
                    vm.record(Unregistered(where, thing, layer.stores.get(name), value, name))
                    return
        # Anything else may have been registered by code that was not followed.
        if thing.where.frame.function is None and not is_layer(thing.where.frame.receiver):
            vm.record(Unregistered(where, thing, None, None, ""))

    def _holds(self, container: Value, thing: Instance | Tensor) -> bool:
        """A way that leads back through the model does not count."""
        return any(
            value is thing or (isinstance(value, Tensor) and isinstance(thing, Tensor) and value.where is thing.where)
            for value in reachable(container, lambda one: () if is_layer(one) and one in self.layers else _parts(one))
        )


def _own_tensors(layer: Instance) -> Iterator[Tensor]:
    """Paddle makes a buffer of every tensor that is assigned to an attribute."""
    for value in layer.attrs.values():
        yield from (option for option, _ in options(value) if isinstance(option, Tensor))


def _parts(value: Value) -> Iterable[Value]:
    if isinstance(value, Function):
        return value.captures().values()
    if isinstance(value, Partial):
        return [*value.args, *value.kwargs.values()]
    return value.attrs.values() if isinstance(value, Instance) else members(value)
