import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor, one_line
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.paddle_static.saving import MissingSpec


class MissingInputSpec(Rule[MissingSpec]):
    """`jit.save` has no inputs to build the graph with.

    ## Why

    It takes them from its own `input_spec`, from that of `to_static`, or from an earlier call of the converted layer.
    An eager call does not count: `ValueError: No valid transformed program for function: forward(x), input_spec: None`.
    Assigning to `forward` after `to_static` discards the converted function along with its spec.

    ## Example

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return self.fc(x)

    def scenario():
        model = Net()
        model(paddle.ones([2, 4]))
        paddle.jit.save(model, "net")  # breaks: to-static
    ```

    ## Use instead

    ```python
    import paddle
    from paddle import nn
    from paddle.static import InputSpec

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return self.fc(x)

    def scenario():
        paddle.jit.save(Net(), "net", input_spec=[InputSpec([None, 4])])
    ```

    ## Fix

    Unsafe: where `forward` was replaced after `to_static`, the spec of that call is given to `jit.save`, which then
    exports the replacement.
    """

    code = "ML846"
    name = "missing-input-spec"
    targets = ("to-static",)
    fact = MissingSpec

    def check(self, fact: MissingSpec, run: Run) -> Report | None:
        if fact.swapped is not None:
            return Report(
                "`jit.save` raises ValueError: `forward` was replaced after `to_static`, "
                "which discarded the converted one and its spec.",
                causes=[
                    (fact.swapped, "replaced here"),
                    (fact.converted, "converted here") if fact.converted else None,
                ],
                advice="replace `forward` before `to_static`",
            )
        owner = "`jit.save`" if fact.method == "forward" else "its decorator"
        return Report(
            f"`jit.save` raises ValueError: `{fact.method}` has no `input_spec`, "
            "and was not called after a conversion.",
            causes=[(fact.converted, "converted here, without a spec") if fact.converted else None],
            advice=f"give {owner} an `input_spec=[InputSpec(shape, dtype), ...]`",
        )

    def fix(self, fact: MissingSpec, run: Run, editor: Editor) -> Fix | None:
        save, converted = fact.where.node, fact.converted
        if fact.swapped is None or converted is None or converted.frame.vars is not fact.where.frame.vars:
            return None
        if editor.where is not fact.where or not isinstance(save, ast.Call) or len(save.args) != 2 or save.keywords:
            return None
        specs = [word.value for word in getattr(converted.node, "keywords", ()) if word.arg == "input_spec"]
        if not specs:
            return None
        spec = one_line(converted.piece.text_of(specs[0]))
        editor.replace(save.args[1], f"{one_line(editor.text(save.args[1]))}, input_spec={spec}")
        return editor.unsafe("give the spec to `jit.save` (exports the replacement, which must take those inputs)")
