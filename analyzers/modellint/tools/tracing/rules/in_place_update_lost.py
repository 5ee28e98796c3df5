from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.tracing import mode as tracing
from modellint.tools.tracing.fixes import operations


class InPlaceUpdateLost(Rule[tracing.LostUpdate]):
    """`+=` on a view or an alias, whose other name is used afterwards.

    ## Why

    FX, like the legacy ONNX exporter, records `v += 1` as `v = v + 1`. Nothing raises: the tensor that `v` is a view
    of, or that has another name, keeps its old values. `out += identity` on a tensor with one name is fine.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            boxes = x * 2
            centers = boxes[:, :2]
            centers += 0.5  # breaks: fx
            return boxes

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            boxes = x * 2
            centers = boxes[:, :2]
            centers.add_(0.5)
            return boxes

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe, under FX: `+=` becomes `add_`, and likewise for the other arithmetic operators.
    """

    code = "ML505"
    name = "in-place-update-lost"
    targets = ("fx", "trace")
    fact = tracing.LostUpdate

    def check(self, fact: tracing.LostUpdate, run: Run) -> Report | None:
        tool = "FX" if run.target == "fx" else "The legacy ONNX exporter"
        message = (
            f"{tool} records this as a new tensor, so the one that it should change in place keeps its old values."
        )
        advice = (
            "call the in-place method, such as `add_`" if run.target == "fx" else "build a new tensor with `torch.cat`"
        )
        return Report(message, causes=[(fact.used, "that tensor is used afterwards")], advice=advice, silent=True)

    def fix(self, fact: tracing.LostUpdate, run: Run, editor: Editor) -> Fix | None:
        return first_fix(fact.where, editor, operations.in_place_method) if run.target == "fx" else None
