from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.export import facts
from modellint.tools.export.fixes import dims
from modellint.tools.export.wording import declarations
from modellint.tools.tracing.capture import CaptureOptions


class TwoNamesForOneSize(Rule[facts.SizesTied]):
    """Two `Dim`s have different names, and the code needs their sizes to agree.

    ## Why

    `Dim`s of different names are declared independent. Where the code adds, joins or compares the two, export fails:
    `Constraints violated: The values of rows = L['mask'].size()[0] and batch = L['x'].size()[0] must always be equal`.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch.export import Dim

    class Net(nn.Module):
        def forward(self, x, mask):
            return x * mask  # breaks: export

    def scenario():
        examples = (torch.randn(2, 4), torch.randn(2, 4))
        torch.export.export(Net(), examples, dynamic_shapes=({0: Dim("batch")}, {0: Dim("rows")}))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn
    from torch.export import Dim

    class Net(nn.Module):
        def forward(self, x, mask):
            return x * mask

    def scenario():
        examples = (torch.randn(2, 4), torch.randn(2, 4))
        torch.export.export(Net(), examples, dynamic_shapes=({0: Dim("batch")}, {0: Dim("batch")}))
    ```

    ## Fix

    Unsafe: where the two sizes are equal, the second `Dim` takes the name of the first.
    """

    code = "ML432"
    name = "two-names-for-one-size"
    targets = ("export",)
    fact = facts.SizesTied

    def check(self, fact: facts.SizesTied, run: Run) -> Report | None:
        if run.given(CaptureOptions).onnx:
            return None
        message = f"torch.export fails: this needs `{fact.guard.test}`, but {fact.first} and {fact.second} "
        advice = "use one `Dim` for both, or derive one from the other, as in `2 * dim`"
        return Report(f"{message}are declared independent.", None, declarations([fact.second, fact.first]), advice)

    def fix(self, fact: facts.SizesTied, run: Run, editor: Editor) -> Fix | None:
        is_equal = set(fact.guard.test.sizes()) == fact.guard.test.symbols
        return dims.as_other(editor, fact.second.dim, fact.first.dim) if is_equal else None
