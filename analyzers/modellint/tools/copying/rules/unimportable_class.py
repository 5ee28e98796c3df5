import ast

from modellint.findings import Fix
from modellint.interpreter import Class, Where
from modellint.interpreter.where import span
from modellint.lint.editor import Editor, one_line
from modellint.lint.references import references
from modellint.lint.rule import Report, Run
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.hoisting import SAME, remove_with_blank_line
from modellint.tools.copying.fixes.scopes import block_text, is_defined_above, local_names, locals_used
from modellint.tools.copying.rules.base import CopyingRule, consequence, holder, holding


class UnimportableClass(CopyingRule):
    """The model holds an object whose class cannot be imported under its own name.

    ## Why

    `pickle` saves a class as its module and name, and checks that these lead back to it. They do not for a class
    defined inside a function (`AttributeError: Can't pickle local object`), or for a named tuple whose name differs
    from its variable's (`PicklingError: attribute lookup AttentionConfig on model failed`). torch's own `SDPBackend`
    has this fault.

    ## Example

    ```python
    import collections

    import torch
    from torch import nn

    Config = collections.namedtuple("AttentionConfig", ["heads"])  # breaks: pickle

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.config = Config(heads=2)

        def forward(self, x):
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import collections

    import torch
    from torch import nn

    Config = collections.namedtuple("Config", ["heads"])

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.config = Config(heads=2)

        def forward(self, x):
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: a named tuple gets the name of its variable, and a local class that uses no local variable moves to module
    level.
    """

    code = "ML304"
    name = "unimportable-class"
    targets = ("pickle",)
    sort = Sort.CLASS
    advice = "define the class at module level, under its own name"

    def describe(self, fact: Obstacle, run: Run) -> Report:
        message = f"{consequence(fact, run)}: {holding(fact)}"
        if not isinstance(fact.value, Class):
            report = self.report(fact, run, f"{message}, whose class torch exports under another name ({fact.error}).")
            report.advice = (
                "keep the backends' names, and look them up with `getattr(SDPBackend, name)` where they are used"
            )
            return report
        if fact.step.holder() is None:
            message = f"{consequence(fact, run)}: it is of {fact.noun}"
        elif fact.step.parent is not None and not fact.step.label:
            message = f"{consequence(fact, run)}: {holder(fact)} holds an instance of {fact.noun}"
        return self.report(fact, run, f"{message}, which cannot be imported under that name ({fact.error}).")

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        where = fact.where
        if not isinstance(fact.value, Class):
            return None
        if isinstance(where.node, ast.ClassDef):
            return _move_out(where, where.node.name, block_text(where, span(where.node)[0]), editor)
        statement = where.at(where.statement())
        match statement.node:
            case ast.Assign(
                targets=[ast.Name(id=name)], value=ast.Call(args=[ast.Constant() as given, *_]) as call
            ) if call is where.node:
                written = editor.text(given, where.piece)
                renamed = written.replace(fact.value.name, name)
            case _:
                return None
        if where.frame.function is not None:
            return _move_out(
                statement, name, one_line(editor.text(statement.node, where.piece)).replace(written, renamed, 1), editor
            )
        if where.piece.parent is not None:
            return None
        editor.replace(where.at(given), renamed)
        return editor.safe(f"name the class `{name}`, as its variable is named ({SAME})")


def _move_out(statement: Where, name: str, code: str, editor: Editor) -> Fix | None:
    outer, local = statement.enclosing()[0], local_names(statement)
    piece = statement.piece
    is_unique = name not in editor.source.bindings and all(use.piece is piece for use in references(statement, name))
    if (
        not isinstance(outer, ast.FunctionDef)
        or not is_unique
        or len(local[name]) > 1
        or getattr(statement.node, "decorator_list", None)
    ):
        return None
    if locals_used(statement) - {name} or not is_defined_above(statement, statement.node):
        return None
    editor.add_top_level(code, statement.piece)
    remove_with_blank_line(editor, statement)
    return editor.safe(f"move `{name}` to module level ({SAME})")
