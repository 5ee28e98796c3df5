import ast
import inspect

from modellint.findings import Fix
from modellint.interpreter import Class, Where
from modellint.lint.editor import Editor
from modellint.lint.rule import Run
from modellint.shapes import Axis, Fault
from modellint.shapes.operators import LAYERS
from modellint.tools.eager.facts import Misfit
from modellint.tools.eager.rules.base import MisfitRule


class WrongWidth(MisfitRule):
    """A layer that is built for another number of features or channels than it gets.

    ## Why

    A `Linear`, a convolution or a norm fixes its input's width when it is built. The mistake shows only when the model
    is first called, often after the data has loaded. It is common after a change of image size, since the width of a
    flattened feature map depends on it.

    The finding is an error where the script calls the model. Where no call is in sight, the model is tried on inputs of
    any size, and a mismatch that no input can avoid is a warning.

    torch raises `RuntimeError: mat1 and mat2 shapes cannot be multiplied`, `RuntimeError: Given groups=1, weight of
    size [8, 3, 3, 3], expected input[1, 4, 8, 8] to have 3 channels, but got 4 channels instead`, `RuntimeError:
    running_mean should contain 4 elements not 3` or `RuntimeError: Given normalized_shape=[3], expected input with
    shape [*, 3], but got input of size[2, 4]`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.features = nn.Sequential(nn.Conv2d(3, 10, 3), nn.MaxPool2d(2))
            self.head = nn.Linear(10 * 16 * 16, 5)

        def forward(self, x):
            return self.head(self.features(x).flatten(1))  # breaks: eager

    def scenario():
        Net()(torch.randn(2, 3, 32, 32))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.features = nn.Sequential(nn.Conv2d(3, 10, 3), nn.MaxPool2d(2))
            self.head = nn.Linear(2250, 5)

        def forward(self, x):
            return self.head(self.features(x).flatten(1))

    def scenario():
        Net()(torch.randn(2, 3, 32, 32))
    ```

    ## Fix

    Unsafe: where the width is written as a number, it becomes the one that the layer gets. The shape of its weights
    changes.
    """

    code = "ML001"
    name = "wrong-width"
    fault = Fault.WIDTH
    advice = "build the layer for the width that it gets, or change what it is given"

    def fix(self, fact: Misfit, run: Run, editor: Editor) -> Fix | None:
        layer, sides = fact.layer, [side for side in fact.mismatch.sides if isinstance(side, Axis)]
        if layer is None or isinstance(layer.cls, Class) or layer.shared or len(sides) != 2:
            return None
        (found, needed), made = sides, layer.where
        written = _argument(made.node, list(inspect.signature(LAYERS[fact.operation]).parameters), needed.setting)
        if written is None or not isinstance(found.size, int) or not _is_arithmetic(written) or _is_repeated(made):
            return None
        editor.replace(made.at(written), str(found.size))
        return editor.unsafe(
            f"Set `{needed.setting}` to {found.size}. Its weights change shape, so older checkpoints do not load"
        )


def _argument(call: ast.AST, parameters: list[str], name: str) -> ast.expr | None:
    if not isinstance(call, ast.Call) or any(isinstance(argument, ast.Starred) for argument in call.args):
        return None
    return (dict(zip(parameters, call.args)) | {keyword.arg: keyword.value for keyword in call.keywords}).get(name)


def _is_arithmetic(node: ast.expr) -> bool:
    """A name may well be the thing to change, and a number in its place would hide that."""
    return all(isinstance(part, (ast.Constant, ast.BinOp, ast.operator)) for part in ast.walk(node))


def _is_repeated(made: Where) -> bool:
    """The other layers of a loop may need the present width."""
    return any(isinstance(node, (ast.For, ast.While, ast.ListComp, ast.GeneratorExp)) for node in made.enclosing())
