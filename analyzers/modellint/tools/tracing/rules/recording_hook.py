import ast

from modellint.findings import Fix
from modellint.interpreter import Instance
from modellint.lint.editor import Editor
from modellint.lint.evidence import line_of
from modellint.lint.rule import Report, Rule, Run
from modellint.models.layers import descendants
from modellint.tools.tracing.results import HookSkipped


class RecordingHook(Rule[HookSkipped]):
    """A hook that records activations fires only while the model is traced.

    ## Why

    A trace keeps tensor operations, not Python side effects. The hook runs once, during tracing, and what it stored
    is then never updated. Under FX that is a Proxy, not even a tensor. FX does keep the hooks of its leaves, such as
    `torch.nn` layers; `torch.jit.trace` and `torch.export` keep none.

    ## Example

    ```python
    import torch
    from torch import fx, nn

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return self.fc(x)

    def scenario():
        model, seen = nn.Sequential(Block(), nn.ReLU()), []
        model[0].register_forward_hook(lambda module, inputs, output: seen.append(output))  # breaks: fx
        graph = fx.symbolic_trace(model)
        graph(torch.randn(2, 4))
        assert isinstance(seen[-1], torch.Tensor)
    ```

    ## Use instead

    ```python
    import torch
    from torch import fx, nn

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return self.fc(x)

    def scenario():
        model, seen = nn.Sequential(Block(), nn.ReLU()), []
        model[0].fc.register_forward_hook(lambda module, inputs, output: seen.append(output))
        graph = fx.symbolic_trace(model)
        graph(torch.randn(2, 4))
        assert isinstance(seen[-1], torch.Tensor)
    ```

    ## Fix

    Unsafe, for `symbolic_trace`: a Tracer subclass makes the hooked submodule a leaf. Outputs stay the same, but the
    graph no longer shows the inside of that submodule.
    """

    code = "ML207"
    name = "recording-hook"
    targets = ("fx", "trace", "export")
    fact = HookSkipped

    def check(self, fact: HookSkipped, run: Run) -> Report | None:
        conversion, is_fx = fact.result.conversion, run.target == "fx"
        return Report(
            f"This hook records nothing when the result runs: it fires once, during `{conversion.tool}`"
            + (", with a Proxy." if is_fx else "."),
            causes=[(conversion.where, "it fires here"), (fact.called, "it does not fire here")],
            advice="hook a `torch.nn` layer, or make this submodule a leaf"
            if is_fx
            else "return the value from `forward`",
            silent=True,
            possible=True,
            trail=f"{conversion.tool} at {line_of(conversion.where, run)}",
        )

    def fix(self, fact: HookSkipped, run: Run, editor: Editor) -> Fix | None:
        conversion, usage, root = fact.result.conversion, fact.result.usage, fact.result.source
        match conversion.where.node:
            case ast.Call(args=[ast.Name(id=model)], keywords=[]) if conversion.tool == "symbolic_trace":
                if usage is None or not isinstance(root, Instance):
                    return None
            case _:
                return None
        paths = descendants(root)
        if any(layer.shared or layer not in paths for layer in usage.recorders.values()):
            return None
        names = ", ".join(f'"{path}"' for path in dict.fromkeys(paths[layer] for layer in usage.recorders.values()))
        tracer = editor.fresh("HookTracer")
        code = f"""\
class {tracer}({editor.name_for("torch.fx.Tracer")}):
    def is_leaf_module(self, module, name):
        return name in {{{names}}} or super().is_leaf_module(module, name)"""
        editor.add_top_level(code, conversion.where.piece)
        editor.replace(
            conversion.where, f"{editor.name_for('torch.fx.GraphModule')}({model}, {tracer}().trace({model}))"
        )
        return editor.unsafe("make the hooked submodule a leaf (same outputs; the graph no longer shows its inside)")
