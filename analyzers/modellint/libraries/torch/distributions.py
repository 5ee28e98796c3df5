"""A distribution that was made from concrete values, as in `__init__`. What it draws is a tensor."""

import ast

from modellint.interpreter import Bound, Call, External, Machine, Value
from modellint.interpreter.described import handles
from modellint.interpreter.objects import Opaque
from modellint.models.tensors import Origin, mode_of, result_of_call

DRAW, EVALUATE = "modellint.Distribution.sample", "modellint.Distribution.log_prob"
_METHODS = {"sample": DRAW, "rsample": DRAW, "sample_n": DRAW, "log_prob": EVALUATE, "cdf": EVALUATE}


class Distribution(Opaque):
    __slots__ = ()

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return Bound(External(_METHODS[name]), self) if name in _METHODS else super().attribute(vm, name, node)


@handles(DRAW)
def _sample(vm: Machine, call: Call) -> Value:
    result = result_of_call(vm, call)
    result.origin = max(result.origin, Origin.RANDOM)
    mode_of(vm).drew_random(vm, "torch.distributions.Distribution.sample", result, result.where)
    return result


handles(EVALUATE)(result_of_call)
