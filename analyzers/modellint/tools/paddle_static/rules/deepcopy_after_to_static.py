from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.paddle_static.aftermath import ConvertedLayer
from modellint.tools.paddle_static.fixes.copy_first import convert_a_copy
from modellint.tools.paddle_static.static_functions import paddle_version


class DeepcopyAfterToStatic(Rule[ConvertedLayer]):
    """On Paddle 2, a layer is deep-copied after `to_static` has changed it.

    ## Why

    `to_static(layer)` and PaddleNLP's `export_model` change the layer that they are given, and `trainer.compress`
    deep-copies it when its strategy includes dynabert. What happens depends on the installed Paddle:

    | Paddle | `deepcopy` of a converted layer |
    |---|---|
    | 3.3.1 | works, and the copy is independent |
    | 2.6.2 | raises nothing, but the original and the copy become eager layers, without their `input_spec` |
    | before 2.4 | `TypeError: cannot pickle ... BlockDesc`, by public reports; those versions were not run |

    With no Paddle installed the finding is `info`.

    ## Example

    ```python
    # needs: paddlepaddle==2.6.2
    import copy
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
        model = Net()
        exported = paddle.jit.to_static(model, input_spec=[InputSpec([None, 4])])
        teacher = copy.deepcopy(model)  # breaks: deepcopy
        assert hasattr(exported.forward, "rollback"), "the export is an eager layer again"
    ```

    ## Use instead

    ```python
    # needs: paddlepaddle==2.6.2
    import copy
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
        model = Net()
        exported = paddle.jit.to_static(copy.deepcopy(model), input_spec=[InputSpec([None, 4])])
        teacher = copy.deepcopy(model)
        assert hasattr(exported.forward, "rollback"), "the export is an eager layer again"
    ```

    ## Fix

    Unsafe: a copy is converted, which then has weights of its own.
    """

    code = "ML842"
    name = "deepcopy-after-to-static"
    targets = ("deepcopy",)
    fact = ConvertedLayer

    def check(self, fact: ConvertedLayer, run: Run) -> Report | None:
        version = paddle_version(run.project)
        if fact.looked_up is not None or (version is not None and version >= (3,)):
            return None
        changed = f"`{fact.tool}` has converted {'this layer' if fact.is_root else 'a part of this model'} in place"
        if version is None:
            message = f"This copy undoes the conversion on Paddle 2.6, and fails before 2.4: {changed}."
        elif version < (2, 4):
            message = f"This copy fails on Paddle {version[0]}.{version[1]}: {changed}."
        else:
            message = (
                f"This copy turns the original back into an eager layer on Paddle {version[0]}.{version[1]}: {changed}."
            )
        return Report(
            message,
            causes=[(fact.converted, "this changes the layer that it is given")],
            advice="copy before converting, or give `input_spec` to `jit.save` instead",
            silent=version is None or version >= (2, 4),
            info=version is None,
        )

    def fix(self, fact: ConvertedLayer, run: Run, editor: Editor) -> Fix | None:
        return convert_a_copy(fact.converted, editor)
