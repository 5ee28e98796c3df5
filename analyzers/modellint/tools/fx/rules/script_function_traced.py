from modellint.findings import Fix
from modellint.interpreter.where import span, spanning
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.tracing.script_functions import ScriptFunctionCalled


class ScriptFunctionTraced(Rule[ScriptFunctionCalled]):
    """FX reaches a function that `torch.jit.script` has compiled.

    ## Why

    A compiled function checks the types of its arguments, and FX gives it a Proxy: `RuntimeError: gate() Expected a
    value of type 'Tensor (inferred)' for argument 'x' but instead found type 'Proxy'`. A plain function is compiled
    anyway when a scripted model calls it.

    ## Example

    ```python
    import torch
    from torch import nn

    @torch.jit.script  # breaks: fx
    def gate(x):
        return x * torch.sigmoid(1.7 * x)

    class Net(nn.Module):
        def forward(self, x):
            return gate(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    def gate(x):
        return x * torch.sigmoid(1.7 * x)

    class Net(nn.Module):
        def forward(self, x):
            return gate(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe: removes the decorator, so eager calls no longer go through TorchScript's fuser.
    """

    code = "ML615"
    name = "script-function-traced"
    targets = ("fx",)
    fact = ScriptFunctionCalled

    def check(self, fact: ScriptFunctionCalled, run: Run) -> Report | None:
        message = f"FX stops here: `{fact.function.function.name}` is compiled by TorchScript, so it refuses a Proxy."
        advice = "call the plain function, or hide this one with `torch.fx.wrap`"
        return Report(message, causes=[(fact.function.where, "compiled here")], advice=advice)

    def fix(self, fact: ScriptFunctionCalled, run: Run, editor: Editor) -> Fix | None:
        compiled = fact.function.where
        if compiled.node not in getattr(fact.function.function.node, "decorator_list", ()):
            return None
        start, end = span(compiled.node)
        editor.remove(compiled.at(spanning(compiled.piece.text.rindex("@", 0, start), end)))
        return editor.unsafe("remove the decorator (same outputs and keys; eager calls are no longer fused)")
