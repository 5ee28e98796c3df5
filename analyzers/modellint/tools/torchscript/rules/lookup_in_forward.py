import ast

from modellint.findings import Fix
from modellint.interpreter import Instance
from modellint.lint.attributes import self_attribute
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.torchscript.facts import Rejected
from modellint.tools.torchscript.fixes.declarations import make_final
from modellint.tools.torchscript.fixes.lookups import move_to_init
from modellint.tools.torchscript.rules.base import report
from modellint.tools.tracing.lookups import lookup_behind
from modellint.tools.tracing.unregistered import UnregisteredLayer

_IN_INIT = "look it up in `__init__`, and store the result"
_REASONS = {
    "table-lookup": ("it cannot look up a function or layer in a Python dict.", _IN_INIT),
    "name-lookup": ("it cannot look up a function by a name that is no literal.", _IN_INIT),
    "helper-lookup": ("a compiled function cannot return a function or layer.", _IN_INIT),
    "entry-by-setting": ("a module dict takes only a literal key.", "annotate the key's attribute as `Final[str]`"),
}


class LookupInForward(Rule[Rejected | UnregisteredLayer]):
    """An activation is looked up by name in `forward`.

    ## Why

    TorchScript has no dict of functions and no `getattr` with a computed name: `RuntimeError: python value of type
    'dict' cannot be used as a value`, or `getattr's second argument must be a string literal`.

    FX does not mind such a lookup, unless it builds a layer, as transformers' `ACT2FN` does. That layer is no
    submodule: `NameError: module is not installed as a submodule`. `torch.jit.trace`, `torch.export` and
    `torch.compile` accept both.

    ## Example

    ```python
    import torch
    import torch.nn.functional as F
    from torch import nn

    ACTIVATIONS = {"relu": F.relu, "silu": F.silu}

    class Net(nn.Module):
        def __init__(self, kind="silu"):
            super().__init__()
            self.kind = kind

        def forward(self, x):
            return ACTIVATIONS[self.kind](x)  # breaks: script

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    import torch.nn.functional as F
    from torch import nn

    ACTIVATIONS = {"relu": F.relu, "silu": F.silu}

    class Net(nn.Module):
        def __init__(self, kind="silu"):
            super().__init__()
            self.act = ACTIVATIONS[kind]

        def forward(self, x):
            return self.act(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe: the lookup moves to `__init__`, so a model that was saved whole before lacks the new attribute. A layer's
    weights also join the checkpoint, and TinyNN loses a stored C builtin (ML101).

    Safe: the key of a `ModuleDict` is declared `Final`.
    """

    code = "ML102"
    name = "lookup-in-forward"
    targets = ("fx", "script")
    fact = (Rejected, UnregisteredLayer)

    def check(self, fact: Rejected | UnregisteredLayer, run: Run) -> Report | None:
        if isinstance(fact, Rejected):
            return report(fact, _REASONS) if fact.reason in _REASONS else None
        lookup = lookup_behind(fact)
        if lookup is None:
            return None
        message = "FX stops here: this lookup builds a new layer in `forward`, and that is no submodule."
        return Report(message, lookup, [(fact.layer.where, "built here"), (fact.where, "called here")], _IN_INIT)

    def fix(self, fact: Rejected | UnregisteredLayer, run: Run, editor: Editor) -> Fix | None:
        lookup = fact.where if isinstance(fact, Rejected) else lookup_behind(fact)
        owner = editor.where.frame.receiver
        if lookup is None or editor.where.node is not lookup.node or not isinstance(owner, Instance):
            return None
        if not isinstance(fact, Rejected):
            return move_to_init(lookup, owner, None, editor)
        if fact.reason != "entry-by-setting":
            return move_to_init(lookup, owner, fact.subject, editor)
        key = self_attribute(lookup.node.slice) if isinstance(lookup.node, ast.Subscript) else ""
        return make_final(editor, owner, key, "str", "so that TorchScript takes it for a literal") if key else None
