"""Calls that a tracer refuses, whatever surrounds them."""

import ast
from collections.abc import Callable
from typing import NamedTuple

from modellint.interpreter import Call, Const, External, Seq, Where, constant
from modellint.interpreter.described import each
from modellint.libraries.torch.distributions import DRAW, EVALUATE, Distribution
from modellint.libraries.torch.functions import CONTEXT
from modellint.libraries.torch.names import tensor_members
from modellint.lint.references import mentions
from modellint.models.layers import LAYER
from modellint.models.tensors import Kind, Origin, Tensor, tensors_in

Test = Callable[[Call], bool]
_OUTSIDE = "move it out of `forward`"
_HIDE_APPLY = "call `apply` from a function hidden with `torch.fx.wrap`"
_MOVE_FIRST = "move the model before calling it"


class Limit(NamedTuple):
    targets: tuple[str, ...]
    what: str
    """The object of "it cannot record"."""
    advice: str = _OUTSIDE
    applies: Test = lambda call: True
    only_if: str = ""
    root_only: bool = False


def _on_traced_tensor(call: Call) -> bool:
    first = call.get(0)
    return isinstance(first, Tensor) and first.traced and first.kind is Kind.TENSOR


def _on_fake_tensor(call: Call) -> bool:
    """What `parameters()` yields is fake too."""
    first = call.get(0)
    return _on_traced_tensor(call) or (isinstance(first, Tensor) and (first.base or first).role == "parameter")


def _resizes_constant(call: Call) -> bool:
    """Only the input decides whether FX records the call. If it does not, a lone size still gets by."""
    first, sizes = call.get(0, "input"), call.get(1, "size")
    if not isinstance(first, Tensor) or first.traced or first.origin is Origin.UNKNOWN or sizes is None:
        return False
    return sizes.symbolic() if isinstance(sizes, Seq) else sizes.symbolic() and getattr(sizes, "kind", 0) is Kind.SHAPE


def _lacks_classes(call: Call) -> bool:
    return _on_traced_tensor(call) and not call.more and constant(call.get(1, "num_classes") or Const(-1)) == -1


def _has_traced_destination(call: Call) -> bool:
    return any(isinstance(value, Tensor) and value.traced for value in call.values())


def _has_traced_argument(call: Call) -> bool:
    return any(tensor.traced for tensor in tensors_in(call.values()))


def _on_parameter_without_grad(call: Call) -> bool:
    first = call.get(0)
    if not isinstance(first, Tensor) or first.role != "parameter" or first.source is None:
        return False
    return first.traced and "no_grad" in first.source[0].scopes and first.grad


def _on_traced_sizes(call: Call) -> bool:
    return any(one.traced and one.kind in (Kind.SIZE, Kind.SHAPE) for one in tensors_in(call.args[:1]))


def _given_tensor_class(call: Call) -> bool:
    given = call.get(1, "dtype")
    return _on_traced_tensor(call) and isinstance(given, External) and given.name.endswith("Tensor")


def _defaults_for_missing(call: Call) -> bool:
    first, name = call.get(0), constant(call.get(1))
    return _on_traced_tensor(call) and len(call.args) == 3 and isinstance(first, Tensor) and lacks(first, name)


def validates(made_by: Call, where: Where) -> bool:
    """Whether a distribution that is made by this call tests the values that it is given."""
    switch = made_by.get(None, "validate_args")
    is_default = switch is None and not made_by.more and not mentions(where, "set_default_validate_args")
    return is_default or constant(switch) is True


def _validated(call: Call) -> list[Tensor]:
    """The traced tensors that this method of a distribution tests."""
    made = call.arg(0)
    tests = isinstance(made, Distribution) and made.name in DISTRIBUTIONS and validates(made.made_by, made.where)
    return [tensor for tensor in tensors_in(call.values()) if tensor.traced] if tests else []


def lacks(tensor: Tensor, name: object) -> bool:
    """Whether it surely has no such attribute: torch gives it none, and its file sets none on anything."""
    if tensor.kind is not Kind.TENSOR or tensor.role or tensor.is_guess or not isinstance(name, str):
        return False
    return name[:1] != "_" and name not in tensor_members() and not mentions(tensor.where, name)


def is_input(value: object) -> bool:
    """Whether it is an argument of the root, as it came in."""
    return isinstance(value, Tensor) and value.traced and isinstance(value.where.node, ast.arg)


DEEP_COPY = Limit(
    ("fx",),
    "a deep copy of a tensor",
    "use `clone()`",
    lambda call: _on_traced_tensor(call) and not is_input(call.get(0)),
)
"""A copied Proxy belongs to a copy of the graph. That of an input may work, which `fx.input_copies` decides."""
_COPIED_SIZES = Limit(("fx", "trace"), "a deep copy of sizes", "copy them with `list()`", _on_traced_sizes)
STATIC_FORWARD = Limit(("fx",), "a static `forward` on the root", "make it a plain method", root_only=True)
ODD_DEFAULT = Limit(
    ("fx",), "this default of an argument of the root", "keep the value on the module instead", root_only=True
)
BACKWARD_HOOK = Limit(("trace",), "a layer that has a backward hook", "remove the hook before tracing")
LAZY = Limit(
    ("trace", "export"),
    "a lazy layer that has no parameters yet",
    "call the model once before converting it",
    only_if="it has neither run nor loaded weights",
)
_NOISE = "scale noise from `torch.randn_like(x)` or `torch.rand_like(x)` instead"
TRACED_DRAW = Limit(("fx",), "a draw from a distribution that is made from a traced tensor", _NOISE)
_VALIDATION = "a distribution's test of this argument", "make the distribution with `validate_args=False`"
LIMITS: dict[str, tuple[Limit, ...]] = {
    "copy.deepcopy": (
        Limit(("export",), DEEP_COPY.what, DEEP_COPY.advice, _on_traced_tensor),
        DEEP_COPY,
        _COPIED_SIZES,
    ),
    "builtins.getattr": (
        Limit(("fx",), "a default for an attribute that tensors lack", "pass the value in", _defaults_for_missing),
    ),
    "torch.Tensor.type": (
        Limit(("fx",), "a tensor class as an argument", "pass a dtype, as in `.to(torch.long)`", _given_tensor_class),
    ),
    DRAW: (Limit(("fx",), "a distribution's draw of a traced size", _NOISE, _has_traced_argument),),
    EVALUATE: (
        Limit(("fx",), *_VALIDATION, lambda call: bool(_validated(call))),
        Limit(("export",), *_VALIDATION, lambda call: any(one.origin is Origin.INPUT for one in _validated(call))),
    ),
    **dict.fromkeys(
        each(CONTEXT, "mark_dirty mark_non_differentiable"),
        (Limit(("fx",), "a mark on a tensor in an `autograd.Function`", _HIDE_APPLY, _has_traced_argument),),
    ),
    "pickle.dumps": (Limit(("fx", "export"), "pickling a tensor", applies=_on_traced_tensor),),
    "torch.Tensor.register_hook": (Limit(("fx",), "a hook on a tensor", applies=_on_traced_tensor),),
    "torch.Tensor.data_ptr": (Limit(("export",), "`data_ptr()`", applies=_on_fake_tensor),),
    "torch.nn.functional.interpolate": (
        Limit(("fx",), "resizing a constant to traced sizes", "make the tensor a parameter", _resizes_constant),
    ),
    "torch.save": (Limit(("fx", "export"), "`torch.save`", applies=_on_traced_tensor),),
    "torch.cond": (Limit(("fx", "trace"), "`torch.cond`", "use `torch.where`", _on_traced_tensor),),
    "torch.nn.functional.one_hot": (
        Limit(("export",), "`one_hot` without `num_classes`", "pass `num_classes`", _lacks_classes),
    ),
    f"{LAYER}.to": (
        Limit(
            ("fx",),
            "moving a layer to a traced device or dtype",
            _MOVE_FIRST,
            _has_traced_destination,
        ),
    ),
    **dict.fromkeys(
        each("torch.Tensor", "add_ sub_ mul_ div_ clamp_ clamp_min_ clamp_max_ copy_ fill_ zero_ lerp_ masked_fill_"),
        (
            Limit(
                ("fx", "trace"),
                "the `no_grad` that this update of a parameter needs",
                "update the parameter outside `forward`, or compute with a changed copy",
                _on_parameter_without_grad,
                "the result runs with gradients on",
            ),
        ),
    ),
}

DISTRIBUTIONS = frozenset(
    each(
        "torch.distributions",
        """Bernoulli Beta Categorical Cauchy Dirichlet Exponential Gamma Gumbel Laplace LogNormal Normal
        OneHotCategorical Poisson StudentT Uniform""",
    )
)
"""These test the values of their arguments, unless `validate_args` is off."""
TRACEABLE_DISTRIBUTIONS = frozenset(
    each("torch.distributions", "Bernoulli Cauchy Exponential Gamma Laplace Normal Poisson Uniform")
)
"""These trace once validation is off."""
