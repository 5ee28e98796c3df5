import ast

from modellint.findings import Fix
from modellint.interpreter import Dict, Instance, Seq, Where
from modellint.lint.attributes import may_become_container, self_attribute
from modellint.lint.editor import Editor, one_line
from modellint.lint.queries import targets_of
from modellint.lint.rule import Report, Rule, Run
from modellint.models.layers import is_layer
from modellint.models.tensors import Tensor
from modellint.tools.paddle_static.facts import Unregistered
from modellint.tools.paddle_static.options import StaticOptions


class UnregisteredPaddleState(Rule[Unregistered]):
    """A layer with parameters, or a tensor, that the model does not register.

    ## Why

    `jit.save` looks up every tensor that the graph reads in the model's state, and raises `KeyError: 'linear_1.b_0'` or
    `KeyError: 'eager_tmp_2'` for one that sits in a plain list, dict or helper object, or at module level. Such
    parameters are also missing from `state_dict()` and `parameters()`. A tensor assigned straight to an attribute is
    registered, and so is a layer passed to `add_sublayer`. `to_static` without `jit.save` is not affected.

    If the model has no registered state at all, the error is `UnboundLocalError: cannot access local variable
    'state_var_dict' where it is not associated with a value`.

    ## Example

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.heads = [nn.Linear(4, 2), nn.Linear(4, 3)]  # breaks: to-static

        def forward(self, x):
            return paddle.concat([head(x) for head in self.heads], axis=1)

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Use instead

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.heads = nn.LayerList([nn.Linear(4, 2), nn.Linear(4, 3)])

        def forward(self, x):
            return paddle.concat([head(x) for head in self.heads], axis=1)

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Fix

    Unsafe: a list or dict of layers becomes a `LayerList` or `LayerDict`, and a list of parameters a `ParameterList`.
    That adds checkpoint keys, and the optimizer now sees them. The tensors of a list are registered as buffers outside
    the checkpoint, so `.to()` then moves them.
    """

    code = "ML711"
    name = "unregistered-paddle-state"
    targets = ("to-static",)
    fact = Unregistered

    def check(self, fact: Unregistered, run: Run) -> Report | None:
        if run.given(StaticOptions).unsaved:
            return None
        thing = fact.thing
        noun = f"a `{thing.class_name}`" if isinstance(thing, Instance) else "a tensor"
        place = "this module-level object"
        if fact.holder is not None:
            kind = (
                fact.container.kind
                if isinstance(fact.container, Seq)
                else "dict"
                if isinstance(fact.container, Dict)
                else "object"
            )
            place = f"{noun} in the plain {kind} `{fact.name}`"
        advice = (
            "keep it in an attribute, a `LayerList` or a `LayerDict`"
            if isinstance(thing, Instance)
            else "register it with `register_buffer`"
        )
        return Report(
            f"`jit.save` raises KeyError: the graph reads {place}, which is no part of the model's state.",
            where=fact.holder or thing.where,
            causes=[(fact.where, "used here"), (thing.where, "made here")],
            advice=advice,
        )

    def fix(self, fact: Unregistered, run: Run, editor: Editor) -> Fix | None:
        holder, container = fact.holder, fact.container
        if (
            holder is None
            or editor.where is not holder
            or not isinstance(node := holder.node, (ast.Assign, ast.AnnAssign))
        ):
            return None
        if (
            node.value is None
            or not isinstance(container, (Seq, Dict))
            or [*map(self_attribute, targets_of(node))] != [fact.name]
        ):
            return None
        members = list(container.content.values if isinstance(container, Seq) else container.table.values())
        if all(is_layer(member) for member in members):
            wrapper = "LayerList" if isinstance(container, Seq) else "LayerDict"
        elif isinstance(container, Seq) and all(isinstance(member, Tensor) for member in members):
            if any(isinstance(member, Tensor) and member.role != "parameter" for member in members):
                return _register_buffers(fact.name, holder, editor)
            wrapper = "ParameterList"
        else:
            return None
        has_other_keys = isinstance(container, Dict) and not all(isinstance(key, str) for key in container.table)
        if has_other_keys or not may_become_container(holder, fact.name):
            return None
        content = editor.text(node.value)
        if isinstance(node.value, ast.Tuple) and not content.startswith("("):
            return None
        name = editor.name_for(f"paddle.nn.{wrapper}")
        editor.replace(node.value, f"{name}({'' if content in ('[]', '{}') else one_line(content)})")
        return editor.unsafe(
            f"use a `{wrapper}` (same outputs; adds checkpoint keys, and the optimizer now trains them)"
        )


def _register_buffers(name: str, holder: Where, editor: Editor) -> Fix | None:
    cls = holder.piece.parent
    if cls is None or holder.piece.name != "__init__":
        return None
    index, tensor = (editor.fresh(word, within=holder.piece.text) for word in ("index", "tensor"))
    register = f'self.register_buffer(f"{name}_{{{index}}}", {tensor}, persistable=False)'
    editor.add_to_init(cls, f"for {index}, {tensor} in enumerate(self.{name}):\n    {register}")
    return editor.unsafe("register them as buffers (same outputs, same checkpoint keys; `.to()` then moves them too)")
