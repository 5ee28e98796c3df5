"""The value that `copy.deepcopy` returns."""

from modellint.interpreter import Bound, Call, Dict, Instance, Items, Machine, OneOf, Partial, Seq, Value
from modellint.models.layers import hooks
from modellint.models.tensors import Tensor


def clone(vm: Machine, value: Value) -> Value:
    """An independent copy. As in Python, functions and classes are shared, and so is whatever they capture."""
    return _Cloner(vm).copy(value, 0)


class _Cloner:
    def __init__(self, vm: Machine) -> None:
        self.vm = vm
        self.where = vm.running()
        self.memo: dict[int, Value] = {}

    def copy(self, value: Value, depth: int) -> Value:
        if id(value) in self.memo:
            return self.memo[id(value)]
        if depth > self.vm.limits.copy_depth:
            what = f"a copy of objects that are nested more than {depth - 1:,} deep"
            self.vm.give_up(what, self.vm.running(), "Keep them in a flat list.")
            return value
        if not len(self.memo) % 64:
            self.vm.spend()
        result = self.memo[id(value)] = self._copy(value, depth + 1)
        return result

    def _copy(self, value: Value, depth: int) -> Value:
        if (copied := getattr(value, "copied", None)) is not None:
            return copied(self.vm)  # type: ignore[no-any-return]
        if isinstance(value, Instance):
            return self._instance(value, depth)
        if isinstance(value, Tensor):
            tensor = value.fresh()
            tensor.grad = value.grad and bool(value.role)
            return tensor
        if isinstance(value, Seq):
            sequence = self.memo[id(value)] = Seq(self.vm, value.kind, value.content)
            sequence.content = Items(
                tuple(self.copy(item, depth) for item in value.content.values), value.content.exact
            )
            sequence.where = value.where
            return sequence
        if isinstance(value, Dict):
            mapping = self.memo[id(value)] = value.same_kind(self.vm, {})
            mapping.table.update({key: self.copy(item, depth) for key, item in value.table.items()})
            mapping.where = value.where
            return mapping
        if isinstance(value, OneOf):
            return OneOf(tuple((self.copy(option, depth), held) for option, held in value.options), value.partial)
        if isinstance(value, Bound):
            return Bound(value.function, self.copy(value.receiver, depth), value.where)
        if type(value) is Partial:
            keywords = {name: self.copy(item, depth) for name, item in value.kwargs.items()}
            call = Call([self.copy(item, depth) for item in value.args], keywords, value.where.node, more=value.more)
            return Partial(self.copy(value.function, depth), call, value.where)
        return value

    def _instance(self, original: Instance, depth: int) -> Instance:
        twin = self.memo[id(original)] = Instance(self.vm, original.cls, original.where.node)
        twin.where, twin.shared, twin.stores = original.where, original.shared, dict(original.stores)
        twin.notes = original.notes | {"copied_from": original, "copied_at": self.where}
        twin.attrs.update({name: self.copy(value, depth) for name, value in original.attrs.items()})
        twin.payload = original.payload and self.copy(original.payload, depth)
        if registered := hooks(original):
            twin.notes["hooks"] = tuple(hook._replace(function=self.copy(hook.function, depth)) for hook in registered)
        return twin
