import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools import TOOLS
from modellint.tools.tracing import carried
from modellint.tools.tracing.fixes import operations


class StateBetweenCalls(Rule[carried.CarriedState]):
    """`forward` keeps state in an attribute, container, iterator or global for its next call.

    ## Why

    A graph assigns no attribute or global, adds to no list or dict, and advances no iterator. Nothing raises: every
    call behaves like the first.
    Under FX, `self.buffer += ...` is lost too, and leaves a Proxy in the original model's buffer.
    `self.buffer.add_(...)` is recorded, if its argument is traced. Paddle's `to_static` does update an attribute
    that already holds a tensor, but the model that `paddle.jit.save` writes does not, even for a read in the same call.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.previous = None

        def forward(self, x):
            out = x if self.previous is None else x + self.previous
            self.previous = out  # breaks: fx trace export
            return out

    def build():
        return Net(), [(torch.randn(2, 4),), (torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x, previous):
            return x + previous

    def build():
        return Net(), [(torch.randn(2, 4), torch.zeros(2, 4))]
    ```

    ## Fix

    Safe: `self.buffer += ...` becomes `self.buffer.add_(...)`, when the right side is traced. Other state has no fix,
    because passing it in changes the model's signature.

    Unsafe, as the last resort under FX: FX records the function or child layer that holds the line as one call.
    """

    code = "ML504"
    name = "state-between-calls"
    targets = ("fx", "trace", "export", "to-static")
    fact = carried.CarriedState
    is_local = True

    def check(self, fact: carried.CarriedState, run: Run) -> Report | None:
        if fact.is_buffer and run.target not in ("fx", "to-static"):
            return None
        what = "update" if isinstance(fact.where.node, ast.Call) else "assignment"
        message = (
            f"{TOOLS[run.target].title} drops this {what}, so `{fact.name}` never changes from one call to the next."
        )
        if not fact.is_buffer or run.target == "to-static":
            advice = "pass the state in, and return it"
        elif not fact.is_traced:
            advice = "update it in place by a traced value, as `add_(x.new_ones(()))` does"
        else:
            advice = "update the buffer in place, with `add_` or `copy_`"
        return Report(message, causes=[(fact.read, "the next call reads it here")], advice=advice, silent=True)

    def fix(self, fact: carried.CarriedState, run: Run, editor: Editor) -> Fix | None:
        is_recordable = fact.is_buffer and fact.is_traced and run.target == "fx"
        return first_fix(fact.where, editor, operations.in_place_method) if is_recordable else None
