"""A distribution that was made from concrete values, as in `__init__`. What it draws is a tensor."""

import ast

from modellint.interpreter import Bound, Call, External, Machine, Value
from modellint.interpreter.described import handles
from modellint.interpreter.objects import Opaque
from modellint.models.tensors import Origin, result_of_call

_DRAW = "modellint.Distribution.sample"


class Distribution(Opaque):
    __slots__ = ()

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return Bound(External(_DRAW), self) if name in ("sample", "rsample") else super().attribute(vm, name, node)


@handles(_DRAW)
def _sample(vm: Machine, call: Call) -> Value:
    result = result_of_call(vm, call)
    result.origin = max(result.origin, Origin.RANDOM)
    return result
