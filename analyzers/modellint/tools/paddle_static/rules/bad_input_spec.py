import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor, one_line
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.paddle_static.specs import BadSpec
from modellint.tools.paddle_static.syntax import parent

_WORDING = {
    "not a list": ("`input_spec` must be a list, even for one input", "put it in a list"),
    "not a dict": (
        "this looks up `{}`, but `input_spec` describes the input as one tensor",
        "give a dict of specs in its place",
    ),
    "too few": ("`input_spec` has no entry for the parameter `{}`", "give one spec for each required parameter"),
    "too many": ("`input_spec` has more entries than `{}` has parameters", "give one spec for each parameter"),
    "no self": ("Paddle takes the parameter `{}` for an input, because it is not named `self`", "rename it to `self`"),
    "other methods": (
        "`jit.save` accepts no `input_spec` when another method, here `{}`, is under `@to_static`",
        "give the spec to `to_static` on `forward` instead",
    ),
}


class BadInputSpec(Rule[BadSpec]):
    """An `input_spec` that does not fit what is saved.

    ## Why

    | Mistake | Exception |
    |---|---|
    | one `InputSpec` instead of a list | `TypeError: The input input_spec should be 'list'` |
    | one `InputSpec` for an input that is read as a dict | `IndexError: Valid index accept int / bool / slice` |
    | fewer specs than required parameters | `ValueError: forward() requires y arguments, but not found in input args` |
    | more specs than parameters | `ValueError: The decorated function forward requires 1 arguments` |
    | a first parameter not named `self`, which Paddle then counts as an input | the same as for too few |
    | a spec for `jit.save` beside another `@to_static` method | `ValueError: ... 'input_spec' should be None` |

    ## Example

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
        paddle.jit.save(Net(), "net", input_spec=InputSpec([None, 4]))  # breaks: to-static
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

    Safe: a lone `InputSpec` argument is put in a list.
    """

    code = "ML847"
    name = "bad-input-spec"
    targets = ("to-static",)
    fact = BadSpec

    def check(self, fact: BadSpec, run: Run) -> Report | None:
        reason, advice = _WORDING[fact.problem]
        causes = [(fact.definition, "defined here") if fact.definition else None]
        return Report(f"The export fails: {reason.format(fact.name)}.", causes=causes, advice=advice)

    def fix(self, fact: BadSpec, run: Run, editor: Editor) -> Fix | None:
        if (
            fact.problem != "not a list"
            or editor.where is not fact.where
            or not isinstance(parent(fact.where), (ast.keyword, ast.Call))
        ):
            return None
        editor.replace(fact.where, f"[{one_line(editor.text(fact.where.node))}]")
        return editor.safe("put it in a list (same outputs, same checkpoint keys)")
