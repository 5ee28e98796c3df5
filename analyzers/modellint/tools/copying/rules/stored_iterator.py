import ast

from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.interpreter.conventions import Convention
from modellint.interpreter.where import span, spanning
from modellint.lint.editor import Editor
from modellint.lint.queries import parent
from modellint.lint.references import is_assigned, references
from modellint.lint.rule import Report, Run
from modellint.syntax.names import References
from modellint.syntax.nodes import callee_name, dotted
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.hoisting import SAME
from modellint.tools.copying.rules.base import CopyingRule
from modellint.tools.copying.spelling import stored_expression

_FINITE = frozenset(
    {"keys", "values", "items"}
    | {
        prefix + name
        for prefix in ("", "named_")
        for name in ("parameters", "buffers", "children", "modules", "sublayers")
    }
)
_ADDS = ("append", "add", "update", "pop", "register")


class StoredIterator(CopyingRule):
    """A generator or a view of a dict is kept by the model.

    ## Why

    `parameters()`, `children()` and generator expressions give generators, and `keys()`, `values()` and `items()`
    give views. Neither has a state that can be saved: `TypeError: cannot pickle 'generator' object`. A `filter`,
    `map` or `chain` over a generator fails likewise. A stored generator is also empty the second time it is read.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.trainable = self.fc.parameters()  # breaks: pickle deepcopy

        def forward(self, x):
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.trainable = list(self.fc.parameters())

        def forward(self, x):
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Wraps it in `list(...)`, or in `iter([...])` where the file calls `next` on it. Safe unless its source is changed
    later in the same function, since a list does not see that. There is no fix for a generator function, which may
    never end.
    """

    code = "ML308"
    name = "stored-iterator"
    targets = ("pickle", "deepcopy")
    sort = Sort.ITERATOR
    advice = "store `list(...)` of it"

    def describe(self, fact: Obstacle, run: Run) -> Report:
        report = super().describe(fact, run)
        if fact.guessed:
            report.message += f" Only if `{fact.where.text}` is the usual method of a dict or layer."
        return report

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        where, store = fact.where, fact.step.store
        if store is not None and (stored := stored_expression(store)) is not None and store.piece is not where.piece:
            where = store.at(stored)
        elif store is not None and where.statement() is not store.node:
            return None
        code, source = editor.text(where.node, where.piece), References([fact.where.node])
        if _FINITE.isdisjoint(source.callees) and not isinstance(fact.where.node, ast.GeneratorExp):
            return None
        names = [*source.callees, *source.attributes, *source.globals]
        if any(map(Convention.ENDLESS.fits, names)) or not isinstance(where.node, ast.expr):
            return None
        reads = references(where, f".{fact.step.attribute}") if fact.step.attribute else []
        is_stepped = any(callee_name(parent(use)) == "next" for use in reads)
        start, end = span(where.node)
        is_comprehension = isinstance(where.node, ast.GeneratorExp) and code.startswith("(") and code.endswith(")")
        before, after = ("[", "]") if is_comprehension else ("list(", ")")
        editor.replace(where.at(spanning(start, start + is_comprehension)), f"iter({before}" if is_stepped else before)
        editor.replace(where.at(spanning(end - is_comprehension, end)), f"{after})" if is_stepped else after)
        if _changes_later(where):
            return editor.unsafe("store a list (it will not show what is added to its source afterwards)")
        return editor.safe(f"store a list ({SAME})")


def _changes_later(where: Where) -> bool:
    """Whether the rest of the function may add to what is being iterated."""
    calls = [node.func for node in ast.walk(where.node) if isinstance(node, ast.Call)]
    for owner in filter(None, (dotted(callee.value) for callee in calls if isinstance(callee, ast.Attribute))):
        for use in references(where, owner, [where.piece]):
            member = parent(use)
            if span(use.node)[0] < span(where.node)[1] or not isinstance(member, (ast.Attribute, ast.Subscript)):
                continue
            if is_assigned(use.at(member)) or getattr(member, "attr", "").startswith(_ADDS):
                return True
    return False
