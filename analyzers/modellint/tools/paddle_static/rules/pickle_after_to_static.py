import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.models.layers import is_layer
from modellint.syntax.nodes import callee_name
from modellint.tools.paddle_static.aftermath import ConvertedLayer
from modellint.tools.paddle_static.fixes.copy_first import convert_a_copy


class PickleAfterToStatic(Rule[ConvertedLayer]):
    """A layer is pickled after `to_static` has changed it.

    ## Why

    `paddle.jit.to_static(layer)` does not make a new layer. It replaces `forward` on the one that it is given and
    returns that, so the original name no longer pickles: `TypeError: cannot pickle 'weakref.ReferenceType' object`.
    PaddleNLP's `export_model` calls it. A method under `@to_static` has the same effect once it has been used on the
    instance: `PicklingError: Can't pickle <function Net.forward>: it's not the same object as ...`.

    `jit.save(layer, path, input_spec=...)` on its own leaves the layer as it was.

    ## Example

    ```python
    import pickle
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
        paddle.jit.save(exported, "net")
        pickle.dumps(model)  # breaks: pickle
    ```

    ## Use instead

    ```python
    import pickle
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
        paddle.jit.save(model, "net", input_spec=[InputSpec([None, 4])])
        pickle.dumps(model)
    ```

    ## Fix

    Unsafe: a copy is converted, which then has weights of its own. Where the script goes on using the converted layer
    under its old name, `forward.rollback()` is called before pickling, after which the layer runs eagerly again.
    """

    code = "ML841"
    name = "pickle-after-to-static"
    targets = ("pickle",)
    fact = ConvertedLayer

    def check(self, fact: ConvertedLayer, run: Run) -> Report | None:
        layer = "this layer" if fact.is_root else "a part of this model"
        if fact.looked_up is not None:
            return Report(
                f"Pickling fails: {layer} has used its `@to_static` method `{fact.name}`, "
                "and now holds the undecorated function.",
                causes=[(fact.converted, "decorated here"), (fact.looked_up, "first used here")],
                advice="save `state_dict()`; or drop the decorator, and give `input_spec` to `jit.save`",
            )
        return Report(
            f"Pickling fails: `{fact.tool}` has replaced `{fact.name}` on {layer} with a static function.",
            causes=[(fact.converted, "this changes the layer that it is given")],
            advice="convert a copy, give `input_spec` to `jit.save` instead, or call `forward.rollback()` first",
        )

    def fix(self, fact: ConvertedLayer, run: Run, editor: Editor) -> Fix | None:
        if fact.looked_up is not None or fact.name != "forward":
            return None
        if fact.converted.path == editor.where.path and (copied := convert_a_copy(fact.converted, editor)):
            return copied
        match fact.where.node if fact.is_root and editor.where is fact.where else None:
            case ast.Call(args=[ast.Name(id=model), *_]) as call if callee_name(call) in ("dump", "dumps"):
                if not is_layer(fact.where.frame.vars.get(model)):
                    return None
                editor.insert_before(fact.where.statement(), f"{model}.forward.rollback()")
                return editor.unsafe(
                    "undo the conversion first (same outputs and keys; the layer runs eagerly afterwards)"
                )
        return None
