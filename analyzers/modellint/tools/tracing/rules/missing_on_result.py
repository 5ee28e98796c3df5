from modellint.findings import Fix
from modellint.interpreter import Function
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.tracing.fixes.wrapping import trace_method_instead
from modellint.tools.tracing.results import MemberMissing

_RESULTS = {
    "fx": "a GraphModule",
    "trace": "a traced module",
    "script": "a scripted module",
    "export": "an exported module",
}
_FOR_METHODS = {
    "fx": "trace a wrapper module whose `forward` calls `{name}`, or set `traced_func_name` on a Tracer",
    "trace": "list `{name}` in `torch.jit.trace_module`",
    "script": "decorate `{name}` with `@torch.jit.export`",
    "export": "export a wrapper module whose `forward` calls `{name}`",
}


class MissingOnResult(Rule[MemberMissing]):
    """A method or attribute of the model is used on the traced, scripted or exported module.

    ## Why

    The result is a new object: `AttributeError: 'Tagger' object has no attribute 'predict'`.

    | Result | Keeps |
    |---|---|
    | FX GraphModule | the leaf layers that `forward` calls, and the tensors that it reads |
    | `torch.jit.trace` | all submodules, parameters and buffers, and the traced methods |
    | `torch.export` | all parameters and buffers |
    | `torch.jit.script` | submodules, attributes, and the methods that `forward` calls or that are exported |

    A submodule that the tool went into is left as a bare holder, which cannot be called or indexed.

    ## Example

    ```python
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
        graph = fx.symbolic_trace(Tagger())
        graph.predict(torch.randn(2, 4))  # breaks: fx
    ```

    ## Use instead

    ```python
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
        graph = fx.symbolic_trace(Predictor(Tagger()))
        graph(torch.randn(2, 4))
    ```

    ## Fix

    Unsafe. When the method is all that is used of the result, a wrapper module that calls it is traced instead,
    which puts `model.` before the checkpoint keys. For a scripted module, the method gets `@torch.jit.export`.
    """

    code = "ML204"
    name = "missing-on-result"
    targets = ("fx", "script", "trace", "export")
    fact = MemberMissing

    def check(self, fact: MemberMissing, run: Run) -> Report | None:
        owner, name, result = fact.owner, fact.name, _RESULTS[run.target]
        conversion, dotted = owner.conversion, f"{owner.path}.{name}".lstrip(".")
        advice = "use the original model here, or copy the value onto the result"
        if fact.kind == "call":
            verb = "called" if name == "forward" else "indexed"
            message = f"This raises: in {result}, `{owner.path or 'the root'}` is a bare holder that cannot be {verb}."
            advice = "use the original model here" + ", or make that submodule a leaf" * (run.target == "fx")
        elif fact.kind == "layer":
            message = f"This raises AttributeError: {result} keeps only what `forward` uses, and not `{dotted}`."
        else:
            message = f"This raises AttributeError: {result} does not keep the {fact.kind} `{dotted}`."
            if fact.kind == "method":
                advice = _FOR_METHODS[run.target].format(name=name)
            elif conversion.tool.startswith("prepare") and conversion.tool.endswith("fx"):
                advice = f"list `{name}` in `preserved_attributes`, both when preparing and when converting"
        return Report(
            message,
            causes=[(conversion.where, f"the result is made here ({conversion.tool})")],
            advice=advice,
        )

    def fix(self, fact: MemberMissing, run: Run, editor: Editor) -> Fix | None:
        method = fact.member
        if fact.kind != "method" or not isinstance(method, Function) or editor.where is not fact.where:
            return None
        if run.target != "script":
            return trace_method_instead(editor, fact.owner, fact.name, method)
        editor.insert_before(method.where, f"@{editor.name_for('torch.jit.export')}")
        return editor.unsafe(
            f"mark `{fact.name}` with `torch.jit.export` (TorchScript must then be able to compile it)"
        )
