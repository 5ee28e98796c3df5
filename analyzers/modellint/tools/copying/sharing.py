"""`deepcopy` shares functions with the original. What of the original model does a shared function go on using?"""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from modellint.interpreter import (
    Bound,
    Function,
    Instance,
    Machine,
    Partial,
    Value,
    Where,
    source_method,
)  # fmt: skip
from modellint.lint.queries import parent
from modellint.lint.references import classes_of, is_assigned, references
from modellint.models.layers import descendants, is_layer, state
from modellint.models.reach import members
from modellint.models.tensors import Tensor

_MUTATORS = frozenset({"append", "extend", "add", "update", "insert", "setdefault"})


class Sharing(NamedTuple):
    effect: str
    """What the copy does, as in "uses the original's weights"."""
    is_harmful: bool
    where: Where | None = None


WEIGHTS = Sharing("keeps using the original's weights", True)
READS = Sharing("reads the original's attributes, not its own", False)


class _Chain(NamedTuple):
    """`name.a.b`, as a function's body uses it."""

    node: ast.expr
    name: str
    attributes: tuple[str, ...]
    is_written: bool


class Sharer:
    """Judges values against the objects that one deep copy duplicates."""

    def __init__(self, vm: Machine, copied: dict[int, Value]) -> None:
        self._vm = vm
        self._copied = copied
        self._seen: dict[tuple[int, int], Value] = {}

    def of(self, value: Value) -> Sharing | None:
        """The gravest use of the original that the value leads to."""
        self._seen = {}
        return self._of(value)

    def _of(self, value: Value) -> Sharing | None:
        key = (id(value.function), id(value.receiver)) if isinstance(value, Bound) else (id(value), 0)
        if key in self._seen:
            return None
        self._seen[key] = value
        if isinstance(value, Function):
            return self._of_body(value, self._variables(value))
        if isinstance(value, Bound):
            function = value.function
            if isinstance(function, Function) and (first := function.node.args.args[:1]):
                return self._of_body(function, self._variables(function) | {first[0].arg: value.receiver})
            return self._of(value.receiver)
        if isinstance(value, Tensor):
            owners = (owner for owner in self._copied.values() if isinstance(owner, Instance))
            is_state = value.role and any(value is own for owner in owners for own in owner.attrs.values())
            return WEIGHTS if is_state else None
        if isinstance(value, Instance):
            if id(value) not in self._copied:
                return None
            return WEIGHTS if is_layer(value) and _has_state(value) else READS
        return _gravest(self._of(part) for part in _parts(value))

    def _variables(self, function: Function) -> dict[str, Value]:
        """What it captures, its defaults, and the variables of a running script."""
        script = self._vm.globals.get(function.where.path, {})
        own = {node.arg for node in ast.walk(function.node.args) if isinstance(node, ast.arg)}
        defaults = function.defaults(self._vm) if function.closure else {}
        return {name: value for name, value in script.items() if name not in own} | function.captures() | defaults

    def _of_body(self, function: Function, variables: dict[str, Value]) -> Sharing | None:
        found = []
        for chain in _chains(function.node) if variables else ():
            if chain.name in variables and (sharing := self._of_chain(variables[chain.name], chain)):
                found.append(sharing._replace(where=function.where.at(chain.node)))
        return _gravest(iter(found))

    def _of_chain(self, value: Value, chain: _Chain) -> Sharing | None:
        owner, last = None, ""
        for name in chain.attributes:
            if isinstance(value, Tensor):
                return None if name in ("shape", "dtype", "device", "size") else self._of(value)
            if not isinstance(value, Instance):
                break
            owner, last = value, name
            if name in value.attrs:
                value = value.attrs[name]
            elif (method := source_method(self._vm, value, name)) is not None:
                return self._of(Bound(method, value))
            elif chain.is_written or name == "training" or value.lookup(self._vm, name) is None:
                value = Value()
        if chain.is_written and owner is not None and id(owner) in self._copied:
            return Sharing(f"writes to the original's `{last}`, not its own", _is_read_elsewhere(owner, last))
        return self._of(value) or (READS if owner is not None and id(owner) in self._copied else None)


def _has_state(layer: Instance) -> bool:
    return any(next(state(part, "parameter", "buffer"), None) for part in descendants(layer))


def _is_read_elsewhere(owner: Instance, name: str) -> bool:
    """Whether a method other than the constructor uses the attribute, which in a copy then stays as it was."""
    for use in references(owner.where, f"self.{name}", classes_of(owner)):
        holder = parent(use)
        target = use.at(holder) if isinstance(holder, ast.Subscript) else use
        is_stored = is_assigned(target) and not isinstance(use.statement(), ast.AugAssign)
        if use.piece.name != "__init__" and not is_stored and getattr(holder, "attr", "") not in _MUTATORS:
            return True
    return False


def _gravest(found: Iterator[Sharing | None]) -> Sharing | None:
    return max(filter(None, found), key=lambda sharing: sharing.is_harmful, default=None)


def _parts(value: Value) -> list[Value]:
    if isinstance(value, Partial):
        return [value.function, *value.args, *value.kwargs.values()]
    return list(members(value))


def _chains(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Iterator[_Chain]:
    pending: list[ast.AST] = [function.body] if isinstance(function, ast.Lambda) else list(function.body)
    written: set[ast.AST] = set()
    while pending:
        node = pending.pop()
        if isinstance(node, (ast.Assign, ast.AugAssign)):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            written.update(target.value if isinstance(target, ast.Subscript) else target for target in targets)
        base = node
        attributes: list[str] = []
        while isinstance(base, ast.Attribute):
            attributes.insert(0, base.attr)
            base = base.value
        if isinstance(base, ast.Name) and isinstance(node, ast.expr):
            is_written = node in written or (len(attributes) > 1 and attributes[-1] in _MUTATORS)
            yield _Chain(node, base.id, tuple(attributes), is_written)
        else:
            pending += ast.iter_child_nodes(node)
