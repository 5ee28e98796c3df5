"""Asks real Paddle about the rows of the tables. Run in a process of its own; prints the rows that are wrong."""

import contextlib
import inspect
import json
import warnings

import numpy as np
import paddle
from paddle import nn

from modellint.engine.loading import load
from modellint.interpreter.described import BASES, canonical
from modellint.models.stock_layers import STOCK_LAYERS
from modellint.tools.paddle_static import tables

LIBRARY = load()
ARGUMENTS = {"cutoffs": [2], "shape": [2, 2], "weight_shape": [2, 2], "nhead": 2, "num_heads": 2, "num_groups": 2}
ARGUMENTS |= {"kernel_size": 2, "padding": 1}
NUMPY_ARGUMENTS = {"clip": (0, 1), "swapaxes": (0, 1), "split": (2,)}
NUMPY_ARGUMENTS |= dict.fromkeys(("power", "add", "multiply", "subtract", "divide"), (2,))
WRAPPERS = ("RNN", "BiRNN", "TransformerEncoder", "TransformerDecoder")


def layer_classes():
    return {name: cls for name, cls in vars(nn).items() if inspect.isclass(cls) and issubclass(cls, nn.Layer)}


def undescribed_layers():
    return [name for name in layer_classes() if canonical(f"paddle.nn.{name}") not in BASES]


def wrong_about_parameters():
    wrong = []
    for name, cls in layer_classes().items():
        if (stock := STOCK_LAYERS.get(f"paddle.nn.{name}")) and name not in WRAPPERS:
            parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]
            required = [p.name for p in parameters if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
            if bool(cls(**{key: ARGUMENTS.get(key, 4) for key in required}).parameters()) != stock.weights:
                wrong.append(name)
    return wrong


def undescribed_layer_members():
    return [name for name in dir(nn.Layer()) if name[0] != "_" and LIBRARY.member("paddle.nn.Layer", name) is None]


@contextlib.contextmanager
def graph_value():
    with paddle.pir_utils.IrGuard(), paddle.static.program_guard(paddle.static.Program()):
        yield paddle.static.data("x", [2, 4], "float32")


def fails(action):
    try:
        action()
    except Exception:
        return True
    return False


def numpy_functions_that_do_not_delegate():
    with graph_value() as x:
        return [n for n in tables.NUMPY_DELEGATES if fails(lambda n=n: getattr(np, n)(x, *NUMPY_ARGUMENTS.get(n, ())))]


def members_that_a_graph_value_has():
    with graph_value() as x:
        return [name for name in tables.EAGER_ONLY | tables.ARRAY_ONLY if not fails(lambda n=name: getattr(x, n)())]


def functions_that_do_work_in_place():
    return [name for name in tables.IN_PLACE if not warns_instead(name)]


def warns_instead(name):
    function = getattr(paddle.tensor, name, None) or getattr(nn.functional, name)
    with graph_value() as x, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        required = [p for p in inspect.signature(function).parameters.values() if p.default is p.empty]
        fails(lambda: function(*[x for p in required if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]))
    return any("does not perform inplace" in str(warning.message) for warning in caught)


def dtypes_that_are_not_eager_only():
    def call(name, x):
        return getattr(paddle, name)(*[x] * (1 if name in ("histogramdd", "nanmean", "var") else 2))

    def converts(name, dtype):
        with graph_value():
            return not fails(lambda: call(name, paddle.static.data("y", [2, 2], dtype)))

    rows = [(name, dtype) for name, dtypes in tables.EAGER_DTYPES.items() for dtype in dtypes]
    return [row for row in rows if converts(*row) or fails(lambda r=row: call(r[0], paddle.ones([2, 2]).astype(r[1])))]


CHECKS = (
    dtypes_that_are_not_eager_only,
    functions_that_do_work_in_place,
    undescribed_layers,
    wrong_about_parameters,
    undescribed_layer_members,
    numpy_functions_that_do_not_delegate,
    members_that_a_graph_value_has,
)
print(json.dumps({check.__name__: sorted(check()) for check in CHECKS}))
