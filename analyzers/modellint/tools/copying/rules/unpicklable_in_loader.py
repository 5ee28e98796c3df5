import ast

from modellint.findings import Fix
from modellint.interpreter import Function
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.syntax.names import References
from modellint.syntax.nodes import uses
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.fixes.hoisting import hoist
from modellint.tools.copying.loaders import Unsent
from modellint.tools.copying.rules.base import CopyingRule, holder

_FUNCTIONS = (Sort.LAMBDA, Sort.LOCAL_FUNCTION)
_ADVICE = {
    **dict.fromkeys(_FUNCTIONS, "use a module-level function, with `functools.partial` for what it captures"),
    Sort.CLASS: "define it at the top level of a module",
    Sort.RESOURCE: "make it in each worker: on the first `__getitem__`, or in `worker_init_fn`",
    Sort.ITERATOR: "keep a list, or make the iterator in `__iter__`",
}


class UnpicklableInLoader(Rule[Unsent]):
    """A `DataLoader` with workers is given something that cannot be pickled.

    ## Why

    A worker that is not forked gets the dataset, `collate_fn` and `worker_init_fn` as a pickle, so a lambda, a local
    function or an open file in any of them stops the first batch. That includes the dataset's transforms, and a class
    or function defined under `if __name__ == "__main__":`, which the worker's own import does not define.

    Workers are spawned on Windows and macOS, and come from a fork server on Linux since Python 3.14. So the same
    script often works on the training machine and fails on a laptop. The finding is `info` unless the script chooses
    such a start method, the environment has Python 3.14, or the `platforms` setting names Windows or macOS. With
    `platforms = ["linux"]` and an older Python, or with the start method `fork`, there is none.

    The error is pickle's, such as `AttributeError: Can't pickle local object 'main.<locals>.<lambda>'`.

    ## Example

    ```python
    import torch
    from torch.utils.data import DataLoader

    def scenario():
        loader = DataLoader(
            [torch.ones(2), torch.ones(2)],
            num_workers=1,
            multiprocessing_context="spawn",
            collate_fn=lambda items: items[0],  # breaks: pickle
        )
        next(iter(loader))
    ```

    ## Use instead

    ```python
    import torch
    from torch.utils.data import DataLoader

    def first(items):
        return items[0]

    def scenario():
        loader = DataLoader(
            [torch.ones(2), torch.ones(2)],
            num_workers=1,
            multiprocessing_context="spawn",
            collate_fn=first,
        )
        next(iter(loader))
    ```

    ## Fix

    Safe. A lambda or local function moves to module level, as for ML301. There is no fix when it reads a variable that
    is set under `if __name__ == "__main__":`, since a worker does not have that.
    """

    code = "ML321"
    name = "unpicklable-in-loader"
    targets = ("pickle",)
    fact = Unsent

    def check(self, fact: Unsent, run: Run) -> Report | None:
        if fact.forks:
            return None
        obstacle = fact.obstacle
        subject = f"`{fact.argument}`" if obstacle.step.holder() is None else holder(obstacle)
        verb = "is" if obstacle.step.parent is None else "holds"
        opening = f"The loader's workers cannot start {fact.spawns or 'where they are spawned'}"
        message = f"{opening}: {subject} {verb} {obstacle.noun} ({obstacle.error})."
        message += " Only if `num_workers` is above 0." * fact.may_have_no_workers
        if not fact.spawns:
            message += " That is the default on Windows and macOS, and on Linux since Python 3.14."
        report = CopyingRule().report(obstacle, run, message)
        report.causes = [*list(report.causes)[:2], (fact.where, "sent to the workers of this loader")]
        report.advice = _ADVICE.get(obstacle.sort, "leave it out in `__getstate__`, and make it again in the worker")
        report.info |= not fact.spawns
        report.possible |= fact.may_have_no_workers
        return report

    def fix(self, fact: Unsent, run: Run, editor: Editor) -> Fix | None:
        function, link = fact.obstacle.value, fact.obstacle.step.holder()
        if fact.obstacle.sort not in _FUNCTIONS or not isinstance(function, Function) or _needs_main(function):
            return None
        name = "transform" if fact.argument == "dataset" else fact.argument
        return hoist(function, editor, link.attribute if link else name)


def _needs_main(function: Function) -> bool:
    bindings = function.where.piece.source.bindings
    pieces = [
        piece for chain in References([function.node]).globals for piece in bindings.get(chain.split(".")[0]) or ()
    ]
    return any(isinstance(node, ast.If) and uses(node.test, "__name__") for piece in pieces for node in piece.tree())
