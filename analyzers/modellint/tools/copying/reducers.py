"""`copyreg.pickle`, which teaches `pickle` and `deepcopy` a type that they would refuse."""

import ast

from modellint.interpreter import NONE, TRUE, Call, Class, External, Machine, SourceModule, Value
from modellint.interpreter.described import handles
from modellint.interpreter.objects import Opaque
from modellint.tools.copying import catalog

_TYPES = {
    "builtins.module": catalog.cannot("module"),
    "builtins.generator": catalog.cannot("generator"),
    "_thread.LockType": catalog.cannot("_thread.lock"),
    "_thread.RLock": catalog.cannot("_thread.RLock"),
}


def has_reducer(vm: Machine, kind: Class | str) -> bool:
    """A described type goes by the exception that pickling it raises."""
    return ("reducer", kind) in vm.heap.notes


@handles("copyreg.pickle")
def _register(vm: Machine, call: Call) -> Value:
    vm.heap.write(vm.heap.origin, vm.heap.notes, ("reducer", _kind(vm, call)), TRUE)
    return NONE


def _kind(vm: Machine, call: Call) -> Class | str:
    cls, node = call.arg(0, "ob_type"), call.node_of(0, "ob_type")
    if isinstance(cls, Class):
        return cls
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "type" and len(node.args) == 1:
        cls = vm.evaluate_or_unknown(node.args[0])
        if isinstance(cls, (External, SourceModule)):
            row = catalog.named(cls.name) if isinstance(cls, External) else None
            return row.pickle if row else catalog.cannot("module")
    name = cls.name if isinstance(cls, (External, Opaque)) else ""
    return catalog.MADE[name].pickle if name in catalog.MADE else _TYPES.get(name, "")
