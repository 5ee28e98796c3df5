import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.references import mentions
from modellint.lint.rule import Report, Run
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.rules.base import CopyingRule, consequence
from modellint.tools.copying.weights import SPECTRAL_NORM, UTILS, WEIGHT_NORM

_NEEDS_THE_HOOK = (
    "remove_weight_norm", "remove_spectral_norm", "weight_g", "weight_v", "weight_u", "weight_orig", "quantization",
    "quantize_dynamic", "prepare_fx", "prepare_qat_fx", "pickle", "Pool", "Process", "ProcessPoolExecutor", "spawn",
)  # fmt: skip
"""Signs of code that would fail with a parametrization."""


class HookComputedWeight(CopyingRule):
    """A layer's weight is computed by a hook, so it is not a leaf tensor.

    ## Why

    `torch.nn.utils.weight_norm`, `spectral_norm` and the functions of `prune` replace a parameter with a plain
    attribute that a hook computes. `deepcopy` then stops with `RuntimeError: Only Tensors created explicitly by the
    user (graph leaves) support the deepcopy protocol at the moment`. Sending the model to another process fails too,
    though `torch.save` works.

    With `spectral_norm` that happens only after a call with gradients on, so it is `info` until the code is seen to
    copy the model after one.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.utils.weight_norm(nn.Linear(4, 4))  # breaks: deepcopy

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
            self.fc = nn.utils.parametrizations.weight_norm(nn.Linear(4, 4))

        def forward(self, x):
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe: uses the function of the same name in `torch.nn.utils.parametrizations`. The checkpoint keys change, and
    the model can then be saved only through `state_dict()` (ML314).
    """

    code = "ML313"
    name = "hook-computed-weight"
    targets = ("pickle", "deepcopy")
    sort = Sort.RECOMPUTED
    advice = "copy the model before applying it, or build a second model and load `state_dict()` into that"

    def describe(self, fact: Obstacle, run: Run) -> Report:
        name = fact.detail.removeprefix(f"{UTILS}.")
        start = consequence(fact, run) if run.target == "deepcopy" else "The model cannot be sent to another process"
        when = " once it has run with gradients on" if fact.mild else ""
        return self.report(
            fact, run, f"{start}{when}: `{name}` makes `{fact.noun}` a computed tensor, not a leaf ({fact.error})."
        )

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        node, name = fact.where.node, fact.detail.rpartition(".")[2]
        if (
            fact.mild
            or run.target != "deepcopy"
            or fact.detail not in (WEIGHT_NORM, SPECTRAL_NORM)
            or not isinstance(node, ast.Call)
        ):
            return None
        if mentions(editor.where, *_NEEDS_THE_HOOK):
            return None
        editor.replace(fact.where.at(node.func), editor.name_for(f"{UTILS}.parametrizations.{name}"))
        return editor.unsafe(
            f"use `parametrizations.{name}` (checkpoint keys change, and only `state_dict()` can be saved)"
        )
