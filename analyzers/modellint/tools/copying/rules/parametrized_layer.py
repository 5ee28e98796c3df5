import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import parent
from modellint.lint.references import mentions, references
from modellint.lint.rule import Report, Run
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.rules.base import CopyingRule, consequence
from modellint.tools.copying.weights import SPECTRAL_NORM, UTILS


class ParametrizedLayer(CopyingRule):
    """A layer has a parametrization, which torch refuses to pickle.

    ## Why

    `register_parametrization`, and `weight_norm`, `spectral_norm` and `orthogonal` of
    `torch.nn.utils.parametrizations`, give the layer a class made on the spot. Pickling it raises `RuntimeError:
    Serialization of parametrized modules is only supported through state_dict()`. `deepcopy` works.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.utils.parametrizations.spectral_norm(nn.Linear(4, 4))  # breaks: pickle

        def forward(self, x):
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.utils.spectral_norm(nn.Linear(4, 4))

        def forward(self, x):
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe, and for `spectral_norm` only: uses the hook-based function. The checkpoint keys change, and the model
    cannot be deep-copied after a call with gradients on (ML313), so it is not offered in a file that deep-copies.
    """

    code = "ML314"
    name = "parametrized-layer"
    targets = ("pickle",)
    sort = Sort.PARAMETRIZED
    advice = "save `state_dict()`, or call `parametrize.remove_parametrizations` before saving the model"

    def describe(self, fact: Obstacle, run: Run) -> Report:
        name = fact.detail.removeprefix(f"{UTILS}.")
        return self.report(fact, run, f"{consequence(fact, run)}: `{name}` parametrizes `{fact.noun}` ({fact.error}).")

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        node = fact.where.node
        if not fact.detail.endswith("spectral_norm") or not isinstance(node, ast.Call):
            return None
        reads_parts = any(
            getattr(parent(use), "attr", "") == "weight" for use in references(editor.where, ".parametrizations")
        )
        if reads_parts or mentions(editor.where, "deepcopy", "AveragedModel", "remove_parametrizations"):
            return None
        editor.replace(fact.where.at(node.func), editor.name_for(SPECTRAL_NORM))
        return editor.unsafe("use the hook-based `spectral_norm` (checkpoint keys change; no deep copy after training)")
