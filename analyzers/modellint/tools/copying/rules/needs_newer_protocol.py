import ast

from modellint.findings import Fix
from modellint.interpreter.where import span, spanning
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Run
from modellint.models.copies import CopyOptions
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.hoisting import SAME
from modellint.tools.copying.rules.base import CopyingRule, holding


class NeedsNewerProtocol(CopyingRule):
    """A stored memory format does not survive the pickle protocol that `torch.save` uses.

    ## Why

    `torch.channels_last` and its kin pickle by a dotted name, which takes protocol 4. `torch.save` defaults to
    protocol 2, and stops with `TypeError: cannot pickle 'module' object`. Plain `pickle` works, so this is reported
    only where the model reaches a call with an old protocol.

    ## Example

    ```python
    import io

    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.layout = torch.channels_last  # breaks: pickle

        def forward(self, x):
            return self.fc(x)

    def scenario():
        torch.save(Net(), io.BytesIO())
    ```

    ## Use instead

    ```python
    import io

    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.layout = torch.channels_last

        def forward(self, x):
            return self.fc(x)

    def scenario():
        torch.save(Net(), io.BytesIO(), pickle_protocol=4)
    ```

    ## Fix

    Safe: adds `pickle_protocol=4` to the call, when that is in the same file.
    """

    code = "ML320"
    name = "needs-newer-protocol"
    targets = ("pickle",)
    sort = Sort.PROTOCOL
    advice = "pass `pickle_protocol=4`, or name the format where it is used"

    def describe(self, fact: Obstacle, run: Run) -> Report:
        tool = run.conversion.tool if run.conversion else "pickle"
        return self.report(
            fact,
            run,
            f"`{tool}` fails with protocol {run.given(CopyOptions).protocol}: "
            f"{holding(fact)}, which needs protocol 4 ({fact.error}).",
        )

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        if run.conversion is None or run.conversion.tool != "torch.save":
            return None
        where = run.conversion.where
        if not isinstance(where.node, ast.Call) or len(where.node.args) != 2 or where.node.keywords:
            return None
        end = span(where.node.args[1])[1]
        editor.replace(where.at(spanning(end, end)), ", pickle_protocol=4")
        return editor.safe(f"pass `pickle_protocol=4` ({SAME})")
