"""What the rules of this family share: each words one sort of obstacle."""

from typing import ClassVar

from modellint.interpreter import ANY, Function, Where
from modellint.interpreter.python.wrappers import Wrapped
from modellint.interpreter.where import span
from modellint.lint.queries import function_origin
from modellint.lint.rule import Report, Rule, Run
from modellint.models.layers import is_layer
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle


class CopyingRule(Rule[Obstacle]):
    fact = Obstacle
    sort: ClassVar[Sort]
    advice: ClassVar[str] = ""

    def check(self, fact: Obstacle, run: Run) -> Report | None:
        return self.describe(fact, run) if fact.sort is self.sort else None

    def describe(self, fact: Obstacle, run: Run) -> Report:
        return self.report(fact, run, f"{consequence(fact, run)}: {holding(fact)} ({fact.error}).")

    def report(self, fact: Obstacle, run: Run, message: str, where: Where | None = None) -> Report:
        links = list(fact.step.chain())
        stores = [link.store for link in links if link.store is not None]
        where = where or fact.where
        editable = [store for store in stores if run.project.is_editable(store.path)]
        causes = [(store, "stored here") for store in editable[:1]]
        if fact.cause is not None:
            causes.append((fact.cause, "the original is used here"))
        causes += [(store, "part of the model through this attribute") for store in editable[1:2]]
        if editable and not any(run.project.is_editable(site.path) for site in (where, *where.callers())):
            causes, where = [(where, "the cause, in an installed package"), *causes[1:]], editable[0]
        conditions = [condition for link in links for condition in link.conditions]
        conditions += [condition for store in stores for condition in store.conditions]
        return Report(
            message,
            where,
            [cause for cause in causes if not on_same_line(cause[0], where)],
            self.advice,
            silent=not fact.error,
            info=fact.mild,
            possible=fact.guessed,
            conditions=tuple(conditions),
            trail=fact.step.path(),
            origin=function_origin(where) if isinstance(fact.value, (Function, Wrapped)) else None,
        )


def on_same_line(one: Where, other: Where) -> bool:
    start, end = sorted(span(site.node)[0] for site in (one, other))
    return one.piece is other.piece and "\n" not in one.piece.text[start:end]


def consequence(fact: Obstacle, run: Run) -> str:
    if fact.both:
        return (
            "The model cannot be unpickled or deep-copied"
            if fact.on_load
            else "The model cannot be pickled or deep-copied"
        )
    if run.target == "deepcopy":
        return "The model cannot be deep-copied"
    return "The model pickles, but cannot be loaded again" if fact.on_load else "The model cannot be pickled"


def holder(fact: Obstacle) -> str:
    """Such as "`Block.act`". It does not depend on the root, so that all models which share a block agree."""
    link = fact.step.holder()
    if link is None or link.owner is None:
        return "it"
    if link.is_hook:
        return f"a hook of `{link.owner.class_name}`"
    if link.attribute.isdigit() or link.attribute == ANY:
        return f"a `{link.owner.class_name}`"
    is_on_child = fact.step.parent is link and is_layer(fact.step.owner) and fact.step.attribute.isidentifier()
    return f"`{link.owner.class_name}.{link.attribute}{fact.step.label if is_on_child else ''}`"


def holding(fact: Obstacle) -> str:
    is_itself = fact.step.is_hook or fact.step.holder() is None
    return f"{holder(fact)} {'is' if is_itself else 'holds'} {fact.noun}"
