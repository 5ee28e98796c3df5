import ast

from modellint.findings import Fix
from modellint.interpreter import Class, Where
from modellint.interpreter.conventions import Convention
from modellint.interpreter.where import span
from modellint.lint.editor import Editor, as_operand, one_line
from modellint.lint.queries import parent
from modellint.lint.references import references
from modellint.lint.rule import Report, Run
from modellint.models.tensors import Tensor
from modellint.syntax.nodes import callee_name, occurrences, uses
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.state import leave_out
from modellint.tools.copying.rules.base import CopyingRule, consequence, holding, on_same_line
from modellint.tools.copying.spelling import stored_expression


class StoredNonLeafTensor(CopyingRule):
    """A tensor that is part of an autograd graph is kept by the model.

    ## Why

    `deepcopy` stops with `RuntimeError: Only Tensors created explicitly by the user (graph leaves) support the
    deepcopy protocol at the moment`. Sending the model to another process fails too, though `torch.save` works.
    Paddle has no such limit.

    A constructor makes such a tensor by computing with a parameter. `nn.Parameter(...) * k` is the usual case, and it
    is no parameter either: it is neither trained nor saved. An activation that `forward` keeps counts only where the
    code copies the model after a call with gradients on.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.gain = nn.Parameter(torch.ones(4)) * 0.1  # breaks: deepcopy

        def forward(self, x):
            return self.fc(x) * self.gain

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
            self.gain = nn.Parameter(torch.ones(4) * 0.1)

        def forward(self, x):
            return self.fc(x) * self.gain

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    All unsafe. The arithmetic moves inside `nn.Parameter`, which adds a checkpoint key and trains it. Any other
    tensor gets `.detach()`, so no gradient flows through the attribute. If `forward` sets it and the class reads it,
    `__getstate__` leaves it out instead.
    """

    code = "ML312"
    name = "stored-non-leaf-tensor"
    targets = ("pickle", "deepcopy")
    sort = Sort.GRAPH_TENSOR
    advice = "store `.detach()` of it, or compute it where it is used"

    def describe(self, fact: Obstacle, run: Run) -> Report:
        start = consequence(fact, run) if run.target == "deepcopy" else "The model cannot be sent to another process"
        report = self.report(fact, run, f"{start}: {holding(fact)} ({fact.error}).", _writer(fact)[0])
        if isinstance(fact.value, Tensor) and not on_same_line(fact.value.where, report.where or fact.where):
            report.causes = [*report.causes, (fact.value.where, "computed here, from a tensor that requires grad")]
        return report

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        where, value = _writer(fact)
        link = fact.step.holder()
        if value is None or link is None or where.piece.parent is None:
            return None
        if (maker := _parameter_in(value)) is not None:
            (start, end), (first, last) = span(value), span(maker)
            text, inner = where.piece.text, as_operand(editor.text(maker.args[0], where.piece))
            editor.replace(
                where.at(value),
                one_line(f"{editor.text(maker.func, where.piece)}({text[start:first]}{inner}{text[last:end]})"),
            )
            return editor.unsafe(
                f"compute inside `Parameter` (`{link.attribute}` is then trained, and is a new checkpoint key)"
            )
        # A running value is read before it is set, so a copy cannot start without it.
        own = occurrences(where.piece.tree(), f"self.{link.attribute}")
        is_running = any(span(use)[0] < span(where.node)[0] for use in own) or uses(value, f"self.{link.attribute}")
        needs_graph = Convention.LOSS.fits(link.attribute) or _is_read(where, link.attribute)
        if where.piece.name != "__init__" and needs_graph and not is_running:
            return leave_out(fact, editor)
        code = one_line(editor.text(value, where.piece))
        editor.replace(where.at(value), f"{as_operand(code)}.detach()")
        return editor.unsafe(f"detach it (no gradient then flows through `{link.attribute}`)")


def _writer(fact: Obstacle) -> tuple[Where, ast.expr | None]:
    """The statement that puts the tensor into the model, and the expression for it."""
    where, link = fact.where, fact.step.holder()
    if link is None or link.owner is None:
        return where, None
    if fact.step.owner is not None:
        match where.node:
            case ast.Call(func=ast.Attribute(attr="register_buffer"), args=[_, buffer]):
                return where, buffer
        return where, _tensor(stored_expression(where))
    cls = link.owner.cls.piece if isinstance(link.owner.cls, Class) else None
    for use in references(where, f"self.{link.attribute}", [cls] if cls and cls.source is where.piece.source else []):
        statement, holder = use.statement(), parent(use)
        match statement:
            case ast.Assign(targets=[ast.Subscript() as target], value=value) if target is holder:
                return use.at(statement), _tensor(value)
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr="append") as method, args=[value])) if (
                method is holder
            ):
                return use.at(statement), _tensor(value)
    return where, None


def _tensor(value: ast.expr | None) -> ast.expr | None:
    return None if isinstance(value, (ast.Tuple, ast.List, ast.Dict)) else value


def _parameter_in(value: ast.expr) -> ast.Call | None:
    """The one `Parameter(data)` in an expression that is otherwise constant."""
    calls = [node for node in ast.walk(value) if isinstance(node, ast.Call) and callee_name(node) == "Parameter"]
    is_simple = len(calls) == 1 and len(calls[0].args) == 1 and all(k.arg == "requires_grad" for k in calls[0].keywords)
    return calls[0] if is_simple else None


def _is_read(where: Where, attribute: str) -> bool:
    assert where.piece.parent is not None
    for use in references(where, f"self.{attribute}", [where.piece.parent]):
        statement = use.statement()
        is_store = isinstance(statement, ast.Assign) and span(use.node)[1] <= span(statement.value)[0]
        if not is_store and statement is not where.node:
            return True
    return False
