import ast

from modellint.findings import Fix
from modellint.interpreter import Bound, Function
from modellint.lint.editor import Editor, NoFix
from modellint.lint.rule import Report, Rule, Run
from modellint.syntax.nodes import callee_name, dotted
from modellint.tools.tracing.fixes.wrapping import wrap_root
from modellint.tools.tracing.swaps import CallOverridden


class LogicInCall(Rule[CallOverridden]):
    """`__call__` does work that FX and TorchScript never see.

    ## Why

    FX starts at the root's `forward`, and TorchScript compiles the `forward` of every module. What an overridden
    `__call__` does to the inputs or the output is left out, and nothing raises. A `__call__` that only passes its
    arguments on is fine.

    It is `info` unless the project traces or scripts the class, or asks for the target.

    ## Example

    ```python
    import torch
    from torch import nn

    class Centred(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def __call__(self, x):  # breaks: fx script
            return super().__call__(x - 0.5)

        def forward(self, x):
            return self.fc(x)

    def build():
        return Centred(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Centred(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x - 0.5)

    def build():
        return Centred(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe. `__call__` becomes `forward`, and the old `forward` a helper method: hooks and direct calls of `forward`
    then see the whole computation. Where a subclass defines `forward`, FX gets a wrapper module instead.
    """

    code = "ML208"
    name = "logic-in-call"
    targets = ("fx", "script")
    fact = CallOverridden

    def check(self, fact: CallOverridden, run: Run) -> Report | None:
        tool = "FX" if run.target == "fx" else "TorchScript"
        if fact.forward is None:
            message = f"{tool} fails: it needs a `forward`, and `{fact.layer.class_name}` has only this `__call__`."
        else:
            message = f"{tool} leaves out what this `__call__` does: it goes straight to `forward`."
        return Report(
            message,
            advice="move the logic into `forward`",
            silent=fact.forward is not None,
            root_only=run.target == "fx",
            dormant=True,
            trail=fact.layer.class_name,
        )

    def fix(self, fact: CallOverridden, run: Run, editor: Editor) -> Fix | None:
        try:
            return _rename(fact, Editor(editor.where), run)
        except NoFix:
            if run.target != "fx":
                raise
            return wrap_root(editor, run.conversion, Bound(fact.function, fact.layer), None)


def _rename(fact: CallOverridden, editor: Editor, run: Run) -> Fix:
    call, forward = fact.function, fact.forward.function if isinstance(fact.forward, Bound) else None
    owner = call.owner
    if owner is None or owner is not fact.layer.cls or call.node.args.vararg or call.node.args.kwarg:
        raise NoFix
    inner = [
        node for node in ast.walk(call.node) if isinstance(node, ast.Attribute) and node.attr in ("__call__", "forward")
    ]
    if any(callee_name(node.value) != "super" and dotted(node.value) != "self" for node in inner):
        raise NoFix
    callee = "super().forward"
    if isinstance(forward, Function) and forward.owner is owner:
        helper = editor.fresh("_forward")
        editor.replace(forward.where.heading(), helper)
        callee = f"self.{helper}"
    elif inner and (forward is None or run.target == "script"):
        raise NoFix
    editor.replace(call.where.heading(), "forward")
    for node in inner:
        editor.replace(call.where.at(node), callee)
    return editor.unsafe("make `__call__` the `forward` (same outputs and checkpoint keys; hooks now see all of it)")
