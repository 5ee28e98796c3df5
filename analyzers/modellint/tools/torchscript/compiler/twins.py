"""TorchScript sees the types of a module's attributes, not their sizes. So most blocks of a network compile alike."""

from collections.abc import Hashable

from modellint.interpreter import Class, Const, Instance, Machine, Seq, Value
from modellint.models.layers import hooks, is_layer
from modellint.models.marks import reparametrizations
from modellint.models.tensors import Tensor
from modellint.tools.torchscript.compiler.annotations import is_final


class Twins:
    def __init__(self, vm: Machine) -> None:
        self._vm = vm
        self._firsts: dict[Hashable, Instance] = {}
        self._known: dict[Instance, Instance] = {}
        self._finals: dict[Hashable, bool] = {}

    def first(self, module: Instance) -> Instance:
        """The module that stands for this one. A fault in an installed class is told at each line that uses it."""
        vm, cls = self._vm, module.cls
        is_own = isinstance(cls, Class) and vm.world.project.is_editable(cls.where.path)
        return self._like(module) if is_own and vm.summaries.active else module

    def _like(self, module: Instance) -> Instance:
        if module not in self._known:
            self._known[module] = module  # It may hold its parent.
            if not hooks(module) and not reparametrizations(module) and "__constants__" not in module.attrs:
                self._known[module] = self._firsts.setdefault(self._key(module), module)
        return self._known[module]

    def _key(self, module: Instance) -> Hashable:
        return (
            module.cls,
            module.where.node,
            module.where.conditions,
            *[(name, self._attribute(module, name, value)) for name, value in module.attrs.items()],
            *[(store.node, store.conditions) for store in module.stores.values()],
            *map(self._type, module.notes.get("arguments", {}).values()),
        )

    def _attribute(self, module: Instance, name: str, value: Value) -> Hashable:
        if isinstance(value, (Const, Seq)):
            if (key := (module.cls, name)) not in self._finals:
                self._finals[key] = is_final(self._vm, module, name)
            if self._finals[key]:
                return value.outline()
        return self._type(value)

    def _type(self, value: Value) -> Hashable:
        if isinstance(value, Const) and type(value.value) in (int, float):
            return type(value.value).__name__
        if isinstance(value, Tensor):
            return value.kind, value.role, value.grad
        if isinstance(value, Seq) and all(isinstance(item, Const) for item in value.content.values):
            return (value.kind, value.content.exact, *map(self._type, value.content.values))
        return self._like(value) if is_layer(value) else value.outline()
