import ast

from modellint.findings import Fix
from modellint.interpreter.where import span, spanning
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.syntax.nodes import callee_name
from modellint.tools.onnx.twins import INPUTS_HELP_SINCE
from modellint.tools.ppq.mode import TwinExecuted


class ReusedTwinParameter(Rule[TwinExecuted]):
    """A layer that runs twice has the same initial values as an earlier one, which PPQ cannot process.

    ## Why

    `PermissionError: PPQ can not process parameter variable with multiple destinations` takes three things: a parameter
    is used twice; it equals in value another that was registered earlier; and the TorchScript ONNX exporter ran.
    That exporter stores equal parameters once, with an Identity node for the copy. PPQ splits shared parameters first
    and removes Identity nodes afterwards, which makes a new shared one. The opset does not matter.

    Only layers that start out constant or cloned are reported, such as norms and zeroed biases. Trained weights
    differ, so the finding is `info` when the script loads a checkpoint or trains.

    Any one of these avoids it: onnxsim before PPQ, `dynamo=True`, a second `format_graph`,
    `keep_initializers_as_inputs=True` on torch 2, or one layer for each call.

    ## Example

    ```python
    # needs: ppq
    import torch
    from ppq import TorchExecutor
    from ppq.api import load_onnx_graph
    from torch import nn

    class Pair(nn.Module):
        def __init__(self):
            super().__init__()
            self.entry = nn.LayerNorm(8)
            self.norm = nn.LayerNorm(8)

        def forward(self, x):
            left = self.norm(self.entry(x).tanh())
            return left + self.norm(x)  # breaks: ppq

    def scenario():
        torch.onnx.export(Pair(), (torch.randn(1, 4, 8),), "pair.onnx", opset_version=13, dynamo=False)
        TorchExecutor(load_onnx_graph("pair.onnx"), device="cpu")
    ```

    ## Use instead

    ```python
    # needs: ppq
    import torch
    from ppq import TorchExecutor
    from ppq.api import load_onnx_graph
    from torch import nn

    class Pair(nn.Module):
        def __init__(self):
            super().__init__()
            self.entry = nn.LayerNorm(8)
            self.norm = nn.LayerNorm(8)
            self.right_norm = nn.LayerNorm(8)

        def forward(self, x):
            left = self.norm(self.entry(x).tanh())
            return left + self.right_norm(x)

    def scenario():
        torch.onnx.export(Pair(), (torch.randn(1, 4, 8),), "pair.onnx", opset_version=13, dynamo=False)
        TorchExecutor(load_onnx_graph("pair.onnx"), device="cpu")
    ```

    ## Fix

    Unsafe: the export gets `keep_initializers_as_inputs=True`. The model and its checkpoint keys stay the same, and the
    ONNX file lists its weights among the inputs.
    """

    code = "ML811"
    name = "reused-twin-parameter"
    targets = ("ppq",)
    fact = TwinExecuted

    def check(self, fact: TwinExecuted, run: Run) -> Report | None:
        twin = fact.twin
        other = f"`{twin.twin}`" if twin.twin != twin.name else "the same parameter of the layers like it"
        message = f"PPQ may fail with PermissionError: `{twin.name}` is used twice, and starts out equal to {other}."
        if twin.changed:
            message += " Trained weights differ, and then it works."
        if twin.older_torch or not run.real:
            message += " It takes the TorchScript ONNX exporter, the default before torch 2.9."
        return Report(
            message,
            causes=[
                (twin.first, "its first use"),
                (twin.layer.where, "the layer is made here"),
                (twin.exported, "this exporter links equal parameters") if run.real else None,
                (twin.twin_layer.where, "the equal layer"),
            ],
            advice="run onnxsim before PPQ, export with `dynamo=True`, or give each call its own layer",
            info=twin.changed or twin.older_torch,
            possible=True,
            conditions=run.conversion.where.conditions if run.conversion else (),
            trail=twin.second.frame.name,
        )

    def fix(self, fact: TwinExecuted, run: Run, editor: Editor) -> Fix | None:
        export, version = fact.twin.exported, run.project.version("torch") or INPUTS_HELP_SINCE
        call = export.node
        if (
            not run.real
            or not isinstance(call, ast.Call)
            or version < INPUTS_HELP_SINCE
            or any(keyword.arg == "keep_initializers_as_inputs" for keyword in call.keywords)
        ):
            return None
        if callee_name(call) != "export" or not (call.args or any(k.arg for k in call.keywords)):
            return None
        last = max([*call.args, *[keyword for keyword in call.keywords if keyword.arg]], key=span)
        end = span(last)[1]
        editor.replace(export.at(spanning(end, end)), ", keep_initializers_as_inputs=True")
        return editor.unsafe("export with `keep_initializers_as_inputs=True` (the file lists its weights as inputs)")
