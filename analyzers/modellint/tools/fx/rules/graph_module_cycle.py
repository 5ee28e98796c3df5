from modellint.lint.rule import Report, Rule, Run
from modellint.tools.fx.aftermath import MethodCycle

FIXED_IN = (2,)


class GraphModuleCopyRecurses(Rule[MethodCycle]):
    """A method is bound to a GraphModule that is deep-copied on torch 1.x.

    ## Why

    Before torch 2, `GraphModule.__deepcopy__` passes no memo on, so an attribute that leads back to the module ends in
    `RecursionError`. MQBench makes such an attribute of each method in `preserve_attr`, and `convert_deploy` copies
    the model. From torch 2 on, the copy drops the attribute instead.

    This was measured with torch 1.10.2, also through MQBench, which no registry offers. The tests do not rerun it.

    ## Example

    ```python
    # needs: torch==1.10.2
    import copy
    from types import MethodType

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
        graph = fx.symbolic_trace(Tagger())
        graph.predict = MethodType(Tagger.predict, graph)  # breaks: deepcopy
        copy.deepcopy(graph)
    ```

    ## Use instead

    ```python
    # needs: torch==1.10.2
    import copy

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
        copy.deepcopy(fx.symbolic_trace(Predictor(Tagger())))
    ```

    ## Fix

    None here. For `preserve_attr`, the fix of `preserved-method` removes the cause.
    """

    code = "ML821"
    name = "graph-module-copy-recurses"
    targets = ("deepcopy",)
    fact = MethodCycle

    def check(self, fact: MethodCycle, run: Run) -> Report | None:
        version = run.project.version("torch")
        if version is not None and version >= FIXED_IN:
            return None
        tool = run.conversion.tool if run.conversion else "deepcopy"
        return Report(
            f"`{tool}` raises RecursionError on torch 1.x: `{fact.name}` is a method bound to the GraphModule.",
            advice=f"trace a wrapper module whose `forward` calls `{fact.name}`, and keep no method",
            info=version is None,
        )
