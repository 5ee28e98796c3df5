"""The layer that does what an activation function does."""

import ast

from modellint.libraries.torch.names import FUNCTIONAL
from modellint.lint.editor import Editor, NoFix

# Each builtin's layer, which computes the same with its default arguments.
LAYERS = {
    f"{FUNCTIONAL}.gelu": "GELU", f"{FUNCTIONAL}.softplus": "Softplus", f"{FUNCTIONAL}.logsigmoid": "LogSigmoid",
    f"{FUNCTIONAL}.softshrink": "Softshrink", f"{FUNCTIONAL}.hardshrink": "Hardshrink",
    "torch.hardshrink": "Hardshrink",
    "torch.relu": "ReLU", "torch.tanh": "Tanh", "torch.sigmoid": "Sigmoid", "torch.selu": "SELU", "torch.celu": "CELU",
    "torch.special.expit": "Sigmoid", "torch.Tensor.relu": "ReLU", "torch.Tensor.tanh": "Tanh",
    "torch.Tensor.sigmoid": "Sigmoid",
}  # fmt: skip


# These layers take the keywords of their functions.
_LAYERS = LAYERS | {
    f"{FUNCTIONAL}.{function}": layer
    for function, layer in {
        "celu": "CELU", "elu": "ELU", "glu": "GLU", "hardswish": "Hardswish", "hardtanh": "Hardtanh",
        "leaky_relu": "LeakyReLU", "log_softmax": "LogSoftmax", "mish": "Mish", "relu": "ReLU", "relu6": "ReLU6",
        "selu": "SELU", "silu": "SiLU", "softmax": "Softmax",
    }.items()
}  # fmt: skip
_KEYWORDS = frozenset(
    {"alpha", "approximate", "beta", "dim", "inplace", "lambd", "max_val", "min_val", "negative_slope", "threshold"}
)


def layer_for_partial(call: ast.AST, function: str, editor: Editor) -> str:
    """The code of the layer that does what `partial(function, keyword=...)` does."""
    if not isinstance(call, ast.Call) or len(call.args) != 1 or function not in _LAYERS:
        raise NoFix
    if any(keyword.arg not in _KEYWORDS for keyword in call.keywords):
        raise NoFix
    return f"{editor.name_for(f'torch.nn.{_LAYERS[function]}')}({', '.join(map(editor.text, call.keywords))})"
