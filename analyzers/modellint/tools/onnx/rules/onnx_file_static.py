from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.export.facts import SizeFixed
from modellint.tools.export.rules.dynamic_size_fixed import DynamicSizeFixed
from modellint.tools.export.wording import declarations, how_fixed
from modellint.tools.onnx import facts
from modellint.tools.onnx.sizes import RECURRENT


class OnnxFileStatic(Rule[facts.StaticFile]):
    """The export succeeds, and the file works only for the example's size.

    ## Why

    Where `torch.export` would refuse a fixed size, the default ONNX exporter often goes on:

    | Declared as | What the exporter does |
    |---|---|
    | `Dim("batch")` | It exports again with the size fixed. The file's input is static. |
    | `Dim.AUTO`, or anything with an example of size 1 | It writes the number into the graph. |
    | The length of an `LSTM` or `GRU` | The same, unless it raises. `dynamo=False` keeps that length. |

    Nothing shows until the file gets another size. onnxruntime then raises, or gives a result of the wrong shape.
    `modellint rule ML430` lists what fixes a size.

    For a static input its error is `INVALID_ARGUMENT : Got invalid dimensions for input`.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch.export import Dim

    class Net(nn.Module):
        def forward(self, x):
            return x.reshape(len(x), 2, 2)  # breaks: export onnx

    def scenario():
        shapes = {"x": {0: Dim("batch")}}
        program = torch.onnx.export(Net(), (torch.randn(2, 4),), dynamic_shapes=shapes)
        program(torch.randn(3, 4))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn
    from torch.export import Dim

    class Net(nn.Module):
        def forward(self, x):
            return x.reshape(x.shape[0], 2, 2)

    def scenario():
        shapes = {"x": {0: Dim("batch")}}
        program = torch.onnx.export(Net(), (torch.randn(2, 4),), dynamic_shapes=shapes)
        program(torch.randn(3, 4))
    ```

    ## Fix

    Those of ML430. The usual one is safe: `len(x)` becomes `x.size(0)`.
    """

    code = "ML530"
    name = "onnx-file-static"
    targets = ("export", "onnx")
    fact = facts.StaticFile

    def check(self, fact: facts.StaticFile, run: Run) -> Report | None:
        (what, advice), declared = how_fixed(fact.guard), fact.declared
        if fact.guard.why in RECURRENT:
            what, advice = "this layer", "export with `dynamo=False`, or pad to one length"
        elif declared.size == 1 and fact.guard.why == "branch":
            advice = "export with an example of size 2, and make that side right for every size"
        message = f"The ONNX file works for one size only: {what} fixes {declared} to the example's {declared.size}."
        return Report(message, causes=declarations([declared]), advice=advice, silent=True)

    def fix(self, fact: facts.StaticFile, run: Run, editor: Editor) -> Fix | None:
        return DynamicSizeFixed().fix(SizeFixed(fact.where, fact.guard, [fact.declared]), run, editor)
