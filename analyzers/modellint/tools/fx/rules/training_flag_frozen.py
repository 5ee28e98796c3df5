from functools import partial

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.fx.facts import FrozenTraining
from modellint.tools.tracing.fixes import submodules


class TrainingFlagFrozen(Rule[FrozenTraining]):
    """`self.training` is read once, when FX traces.

    ## Why

    The graph keeps the value that `self.training` had while tracing, and nothing raises. After `prepare_qat_fx`, which
    traces in training mode, functional dropout stays on in `.eval()`. An `nn.Dropout` submodule follows the mode.

    This is a warning when a real call traces dropout in training mode, or when the result is switched to the other
    mode. Otherwise it is `info`.

    ## Example

    ```python
    import torch
    import torch.nn.functional as F
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return F.dropout(x, 0.5, self.training)  # breaks: fx

    def scenario():
        graph = torch.fx.symbolic_trace(Net().train())
        graph.eval()
        assert torch.equal(graph(torch.ones(8, 8)), torch.ones(8, 8))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.drop = nn.Dropout(0.5)

        def forward(self, x):
            return self.drop(x)

    def scenario():
        graph = torch.fx.symbolic_trace(Net().train())
        graph.eval()
        assert torch.equal(graph(torch.ones(8, 8)), torch.ones(8, 8))
    ```

    ## Fix

    Unsafe: functional dropout becomes an `nn.Dropout` submodule with a fresh name, when its rate is known in
    `__init__`. Outputs and checkpoint keys stay the same, but a model that was saved whole before lacks the new layer.

    Unsafe, as the last resort under FX: a child layer that holds the line becomes a leaf, through a small mixin. Unless
    the fault is certain, that is done only for a layer with no weighted layer inside.
    """

    code = "ML501"
    name = "training-flag-frozen"
    targets = ("fx",)
    fact = FrozenTraining
    is_local = True

    def check(self, fact: FrozenTraining, run: Run) -> Report | None:
        conversion = run.conversion
        opposite = "eval" if fact.training else "train"
        is_dropout = "dropout" in fact.function
        switches = conversion is not None and (
            opposite in conversion.later or (fact.training and "qat" in conversion.tool)
        )
        is_certain = run.real and (switches or (is_dropout and fact.training))
        if is_dropout:
            effect = f"This dropout stays {'on' if fact.training else 'off'}"
            advice = "use an `nn.Dropout` submodule"
        else:
            effect = f"This {'call' if fact.call else 'branch'} stays in {'training' if fact.training else 'eval'} mode"
            advice = "use the `torch.nn` layer, make this module an FX leaf, or trace once for each mode"
        message = f"{effect} after .{opposite}(): tracing reads self.training once."
        causes = [(fact.call, "used here")] if fact.call and fact.call.frame is not fact.where.frame else []
        return Report(message, causes=causes, advice=advice, silent=True, info=not is_certain)

    def fix(self, fact: FrozenTraining, run: Run, editor: Editor) -> Fix | None:
        if fact.call is None:
            return None
        return first_fix(fact.call, editor, partial(submodules.dropout_module, function=fact.function))
