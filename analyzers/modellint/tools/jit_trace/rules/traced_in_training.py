from modellint.lint.rule import Report, Rule, Run
from modellint.tools.jit_trace.mode import TrainingFrozen


class TracedInTraining(Rule[TrainingFrozen]):
    """A model is traced in training mode, and `.eval()` is called only on the result.

    ## Why

    A traced graph keeps the mode that the model had. `.eval()` on the result raises nothing and changes nothing:
    dropout stays on, and batch norm goes on using and learning the statistics of each batch.

    ## Example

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
        x = torch.ones(8, 8)
        traced = torch.jit.trace(Net(), x, check_trace=False).eval()  # breaks: trace
        assert torch.equal(traced(x), x)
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
        x = torch.ones(8, 8)
        traced = torch.jit.trace(Net().eval(), x)
        assert torch.equal(traced(x), x)
    ```
    """

    code = "ML516"
    name = "traced-in-training"
    targets = ("trace",)
    fact = TrainingFrozen

    def check(self, fact: TrainingFrozen, run: Run) -> Report | None:
        if run.conversion is None or "eval" not in run.conversion.later:
            return None
        return Report(
            "jit.trace records the model in training mode here, and `.eval()` on the result does not change that.",
            run.conversion.where,
            [(fact.where, f"this {fact.what} stays in training mode")],
            "call `.eval()` on the model before tracing it",
            silent=True,
        )
