import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor, as_operand
from modellint.lint.rule import Report, Run
from modellint.shapes import Fault
from modellint.tools.eager.facts import Misfit
from modellint.tools.eager.rules.base import MisfitRule, causes, subject


class LossBroadcasts(MisfitRule):
    """A loss that broadcasts its prediction against its target.

    ## Why

    With a prediction of shape `[N, 1]` and a target of shape `[N]`, `mse_loss` and its kin compare every prediction
    with every target. Nothing raises: torch prints one warning, and the model learns to predict the mean.

    ## Example

    ```python
    import torch
    from torch import nn

    def scenario():
        model = nn.Linear(4, 1)
        features, labels = torch.randn(8, 4), torch.randn(8)
        loss = nn.functional.mse_loss(model(features), labels)  # breaks: eager
        torch.testing.assert_close(loss, (model(features)[:, 0] - labels).square().mean())
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    def scenario():
        model = nn.Linear(4, 1)
        features, labels = torch.randn(8, 4), torch.randn(8)
        loss = nn.functional.mse_loss(model(features).squeeze(-1), labels)
        torch.testing.assert_close(loss, (model(features)[:, 0] - labels).square().mean())
    ```

    ## Fix

    Unsafe: the operand with the extra axis gets `.squeeze(-1)`. The value of the loss changes.
    """

    code = "ML009"
    name = "loss-broadcasts"
    fault = Fault.LOSS
    advice = "give the prediction and the target the same shape"

    def check(self, fact: Misfit, run: Run) -> Report | None:
        if fact.mismatch.fault is not self.fault:
            return None
        message = f"{subject(fact)} computes a wrong loss, and nothing raises: {fact.mismatch.message}."
        return Report(message, causes=list(causes(fact)), advice=self.advice, silent=True)

    def fix(self, fact: Misfit, run: Run, editor: Editor) -> Fix | None:
        call, shapes = fact.where.node, [meta.sizes for _, meta in fact.operands]
        if not isinstance(call, ast.Call) or len(call.args) < 2 or len(shapes) != 2:
            return None
        for argument, own, other in zip(call.args, shapes, shapes[::-1]):
            if own == (*other, 1) and not any(isinstance(given, ast.Starred) for given in call.args):
                place = fact.where.at(argument)
                editor.replace(place, f"{as_operand(editor.text(argument, place.piece))}.squeeze(-1)")
                return editor.unsafe("Drop the last axis, of size 1. The value of the loss changes")
        return None
