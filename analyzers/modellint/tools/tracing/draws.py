"""Random values that a tracer draws once, where the model itself would use a new one on each call."""

import ast
from collections.abc import Iterator

from modellint.interpreter import Call, Const, Fact, Instance, Machine, Where
from modellint.interpreter.where import span
from modellint.models.layers import is_layer, training_flag
from modellint.syntax.nodes import occurrences

_SEEDS = {
    "torch.manual_seed": "torch", "torch.random.manual_seed": "torch", "numpy.random.seed": "numpy",
    "random.seed": "random",
}  # fmt: skip
_FORM = frozenset({"shape", "size", "dim", "ndim", "numel", "dtype", "device", "fill_", "zero_", "copy_"})


class RandomDraw(Fact):
    """A random value that the tool does not follow."""

    function: str


class SeedDropped(Fact):
    """A draw that the tool records follows a seed that it does not."""

    drawn: Where


class Draws:
    def __init__(self) -> None:
        self._seeded: dict[str, Where] = {}
        """The packages whose generator the model seeds itself, so that it too draws the same on each call."""

    def called(self, vm: Machine, name: str, call: Call) -> None:
        if name in _SEEDS and any(not isinstance(seed, Const) or seed.value is not None for seed in call.values()):
            self._seeded[_SEEDS[name]] = vm.where(call.node)

    def drew(self, vm: Machine, name: str, where: Where) -> None:
        if not self._is_seeded(name, where) and not _is_unread(where) and not _only_form_used(where):
            vm.record(RandomDraw(where, name))

    def recorded(self, vm: Machine, name: str, where: Where) -> None:
        """The graph draws this anew on each call."""
        if name.startswith("torch.") and (seed := self._seeded.get("torch")) and not _only_form_used(where):
            vm.record(SeedDropped(seed, where))

    def _is_seeded(self, name: str, where: Where) -> bool:
        if any(keyword.arg == "generator" for keyword in getattr(where.node, "keywords", ())):
            seeds = occurrences(where.piece.tree(), ".manual_seed")
            return any(span(seed)[0] < span(where.node)[1] for seed in seeds)
        return name.partition(".")[0] in self._seeded


def _only_form_used(where: Where) -> bool:
    """Whether only its shape, dtype or device is used, or its values are overwritten at once."""
    match next(iter(where.enclosing()), None):
        case ast.Attribute(attr=name):
            return name in _FORM or name.startswith("new_")
        case ast.Call(func=ast.Attribute(attr=name), args=[first, *_]) if first is where.node:
            return name.endswith(("_like", "_as"))
    return False


def _is_unread(where: Where) -> bool:
    """Whether it goes into a variable whose values only switched-off code reads, as with LayerDrop in eval mode."""
    statement, function, owner = where.statement(), where.frame.function, where.frame.receiver
    if not isinstance(statement, ast.Assign) or function is None or not isinstance(owner, Instance):
        return False
    names = [target.id for target in statement.targets if isinstance(target, ast.Name)]
    if len(names) < len(statement.targets) or where.frame.outer:
        return False
    reads = [
        where.at(node)
        for node in ast.walk(function.node)
        if isinstance(node, ast.Name) and node.id in names and node not in statement.targets
    ]
    return all(_only_form_used(read) or any(_is_off(one, where, owner) for one in _guards(read)) for read in reads)


def _guards(where: Where) -> Iterator[ast.expr]:
    """The tests that must all be true for this node to run."""
    inner = where.node
    for outer in where.enclosing():
        if isinstance(outer, ast.BoolOp) and isinstance(outer.op, ast.And) and inner in outer.values:
            yield from outer.values[: outer.values.index(inner)]
        elif (isinstance(outer, ast.If) and inner in outer.body) or (
            isinstance(outer, ast.IfExp) and inner is outer.body
        ):
            yield from _conjuncts(outer.test)
        inner = outer


def _conjuncts(test: ast.expr) -> list[ast.expr]:
    return test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]


def _is_off(test: ast.expr, where: Where, owner: Instance) -> bool:
    """Whether it reads a flag of the running object, and that flag is false."""
    if not (isinstance(test, ast.Attribute) and isinstance(test.value, ast.Name)):
        return False
    flag = training_flag(owner) if test.attr == "training" and is_layer(owner) else owner.attrs.get(test.attr)
    return where.frame.vars.get(test.value.id) is owner and isinstance(flag, Const) and not flag.value
