from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.tracing.fixes.wrapping import trace_swap_instead
from modellint.tools.tracing.results import SwapReverted


class GraphModuleSwapped(Rule[SwapReverted]):
    """`forward` is replaced on a GraphModule, which is then copied or converted.

    ## Why

    Calling the GraphModule runs the replacement, so the swap seems to work. But its graph is unchanged, and
    `deepcopy`, pickling, a second trace, `convert_fx` and `torch.export` all start again from the graph.

    ## Example

    ```python
    import copy

    import torch
    from torch import fx, nn

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x)

        def predict(self, x):
            return self.fc(x).softmax(-1)

    def scenario():
        model, x = Tagger(), torch.randn(2, 4)
        graph = fx.symbolic_trace(model)
        graph.forward = model.predict  # breaks: fx deepcopy
        assert torch.allclose(copy.deepcopy(graph)(x), model.predict(x))
    ```

    ## Use instead

    ```python
    import copy

    import torch
    from torch import fx, nn

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x)

        def predict(self, x):
            return self.fc(x).softmax(-1)

    class Predictor(nn.Module):
        def __init__(self, model):
            super().__init__()
            self.model = model

        def forward(self, x):
            return self.model.predict(x)

    def scenario():
        model, x = Tagger(), torch.randn(2, 4)
        graph = fx.symbolic_trace(Predictor(model))
        assert torch.allclose(copy.deepcopy(graph)(x), model.predict(x))
    ```

    ## Fix

    Unsafe, when the replacement is a method of the traced model and the graph is not used before: a wrapper module that
    calls the method is traced instead, and the assignment goes. Checkpoint keys gain the prefix `model.`.
    """

    code = "ML203"
    name = "graph-module-swapped"
    targets = ("fx", "pickle", "deepcopy")
    fact = SwapReverted

    def check(self, fact: SwapReverted, run: Run) -> Report | None:
        return Report(
            "This swap is lost when the GraphModule is copied or converted: its `forward` is rebuilt from the graph.",
            causes=[(fact.step, "this goes back to the graph") if fact.step else None],
            advice="trace a wrapper module whose `forward` does what the replacement does",
            silent=True,
        )

    def fix(self, fact: SwapReverted, run: Run, editor: Editor) -> Fix | None:
        return trace_swap_instead(editor, fact.result, fact.where)
