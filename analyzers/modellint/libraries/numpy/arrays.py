"""numpy and Python's random numbers."""

from modellint.interpreter import Call, Const, Machine, Value, constant
from modellint.interpreter.described import FAMILIES, PACKAGES, each
from modellint.libraries.numpy.shapes import made_by
from modellint.models.measures import sizes_in
from modellint.models.tensors import Kind, Use, combine, mode_of, tensors_in

PACKAGES.add("numpy")
_NEED_INTS = each("random", "randint randrange sample")
_ON_NUMBERS = each("numpy", "prod sum sqrt ceil floor round rint log log2 abs power min max minimum maximum")
_RANGES = {"random.randrange": 0, "random.randint": 1, "numpy.random.randint": 0}
"""How far beyond the upper bound the range ends."""
_NOT_DRAWS = ("seed", "default_rng", "RandomState", "Random", "SystemRandom", "Generator", "getstate", "setstate")


def _random(vm: Machine, name: str, call: Call) -> Value | None:
    if name.endswith(_NOT_DRAWS):
        return None
    if (only := _only_outcome(name, call)) is not None:
        return Const(only)
    result = made_by(vm, name, call)
    bound = next((one for one in tensors_in(call.args, 0) if one.traced), None) if name in _NEED_INTS else None
    if bound is not None and not mode_of(vm).to_number(vm, bound, name, call.node).symbolic():
        return result  # The tool stops before anything is drawn.
    mode_of(vm).drew_random(vm, name, result, result.where)
    return result


def _only_outcome(name: str, call: Call) -> int | None:
    """An option that is off often leaves a range of one number."""
    bounds = [constant(bound) for bound in call.args]
    if name not in _RANGES or call.kwargs or len(bounds) not in (1, 2) or not all(type(b) is int for b in bounds):
        return None
    low, high = [0, *bounds][-2:]
    return low if high + _RANGES[name] - low == 1 else None


def _numpy(vm: Machine, name: str, call: Call) -> Value | None:
    traced = [tensor for tensor in tensors_in(call.values()) if tensor.traced]
    if not traced and name.startswith("numpy.random."):
        return _random(vm, name, call)
    if not traced:
        return None if any(value.symbolic() for value in call.values()) else made_by(vm, name, call)
    mode_of(vm).use(vm, Use.NUMPY_CALL, traced[0], call.node, name)
    is_size = name in _ON_NUMBERS and not any(tensor.holds_data for tensor in traced)
    result = combine(vm, traced, call.node, Kind.SIZE if is_size else Kind.ARRAY)
    if name == "numpy.prod" and len(call.values()) == 1 and (shape := sizes_in(call.arg(0))):
        result.value = shape.numel
    return result


FAMILIES.update(random=_random, numpy=_numpy, scipy=_numpy, cv2=_numpy)
