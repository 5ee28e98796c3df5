import ast

from modellint.findings import Fix
from modellint.interpreter import Class, Function
from modellint.interpreter.where import span
from modellint.lint.attributes import walks_children
from modellint.lint.editor import Editor, NoFix, one_line
from modellint.lint.queries import is_within
from modellint.lint.references import assignments
from modellint.lint.rule import Run
from modellint.models.layer_containers import LIST, MAPPING
from modellint.models.layers import framework_of, is_layer
from modellint.syntax.nodes import occurrences
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.hoisting import SAME, hoist, is_identity
from modellint.tools.copying.fixes.scopes import assigned_attribute
from modellint.tools.copying.rules.base import CopyingRule

_FACTORIES = {
    "lambda: 0": "int",
    "lambda: 0.0": "float",
    "lambda: []": "list",
    "lambda: {}": "dict",
    "lambda: set()": "set",
}


class StoredLambda(CopyingRule):
    """A lambda is kept by the model.

    ## Why

    `pickle` saves a function as its module and name, and a lambda has no name to be found under, even at module
    level. So `torch.save(model)` and spawned workers stop with `AttributeError: Can't pickle local object
    'Net.__init__.<locals>.<lambda>'`, or with a `PicklingError`.

    It counts wherever the model holds it: in a child, a container, a partial, a `defaultdict` or a hook. A lambda
    that is only called, as a sort key or a layer factory is, does no harm, and nor does one that `__getstate__`
    leaves out. `deepcopy` accepts lambdas, but see ML303.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.act = lambda t: t * torch.sigmoid(t)  # breaks: pickle

        def forward(self, x):
            return self.act(self.fc(x))

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    def swish(t):
        return t * torch.sigmoid(t)

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.act = swish

        def forward(self, x):
            return self.act(self.fc(x))

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe. `lambda x: x` on a layer becomes `nn.Identity()`. A lambda that uses `self` becomes a method, and any other
    a module-level function; the variables that it captures are passed by `functools.partial`.

    Unsafe when it captures a loop's variable, since each function then keeps its own value and not the last. There is
    no fix when a captured variable changes later.
    """

    code = "ML301"
    name = "stored-lambda"
    targets = ("pickle",)
    sort = Sort.LAMBDA
    advice = "use a module-level function, a method or a layer"

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        function = fact.value
        if not isinstance(function, Function) or not isinstance(function.node, ast.Lambda):
            return None
        node, parent = function.node, next(iter(function.where.enclosing()), None)
        if is_identity(node) and fact.step.owner is not None and _may_be_child(fact):
            code = f"{editor.name_for(f'{framework_of(fact.step.owner)}.nn.Identity')}()"
            editor.replace(function.where, code)
            return editor.safe(f"use `{code}` ({SAME})")
        if fact.step.attribute == "default_factory" and (builtin := _FACTORIES.get(ast.unparse(node))):
            editor.replace(function.where, builtin)
            return editor.safe(f"use `{builtin}` ({SAME})")
        if (
            isinstance(parent, ast.Assign)
            and function.where.frame.function is None
            and parent in function.where.piece.tree()
        ):
            match parent.targets, function.owner:
                case [ast.Name(id=name)], None:
                    return _define_in_place(function, parent, name, editor)
        link = fact.step.holder()
        return hoist(function, editor, link.attribute if link else "")


def _may_be_child(fact: Obstacle) -> bool:
    """A child layer is registered: it can be replaced only by a layer, and it shows in `children()`."""
    owner, store = fact.step.owner, fact.step.store
    if not is_layer(owner) or store is None or not isinstance(owner.cls, Class) or store.piece is not fact.where.piece:
        return False
    if (
        not owner.cls.described.isdisjoint((LIST, MAPPING))
        or store.piece.name != "__init__"
        or store.piece.parent is None
    ):
        return False
    is_initialised = any(span(call)[0] < span(store.node)[0] for call in occurrences(store.piece.tree(), ".__init__"))
    if walks_children(store.piece.parent) or not is_initialised:
        return False
    try:
        name, value = assigned_attribute(store)
    except NoFix:
        return False
    if fact.where.node not in (value, *((value.body, value.orelse) if isinstance(value, ast.IfExp) else ())):
        return False
    choice = store.node
    for parent in store.enclosing():
        if not isinstance(parent, ast.If):
            break
        choice = parent
    stores = assignments(store, f".{name}", [store.piece.parent])
    in_branches = sum(use.piece is store.piece and is_within(use.node, choice) for use in stores)
    is_exclusive = in_branches <= 1 + sum(isinstance(node, ast.If) and bool(node.orelse) for node in ast.walk(choice))
    return is_exclusive and len(stores) == in_branches


def _define_in_place(function: Function, statement: ast.Assign, name: str, editor: Editor) -> Fix:
    """`name = lambda ...` at module level becomes `def name`."""
    assert isinstance(function.node, ast.Lambda)
    body = one_line(editor.text(function.node.body, function.where.piece))
    editor.replace(function.where.at(statement), f"def {name}({ast.unparse(function.node.args)}):\n    return {body}")
    return editor.safe(f"define `{name}` with `def` ({SAME})")
