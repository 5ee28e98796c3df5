"""State that one call of a model leaves for the next. A graph keeps none, so a second call shows what it loses."""

import ast
from collections.abc import Callable
from dataclasses import dataclass

from modellint.interpreter import Const, Dict, Fact, Instance, Machine, Plain, Seq, Value, Where
from modellint.models.tensors import Origin, Tensor, tensors_in


@dataclass(eq=False)
class CarriedState(Fact):
    """One call sets an attribute or adds to a container at `where`, and the next reads it."""

    name: str
    read: Where
    is_buffer: bool
    is_traced: bool = False
    """Whether the new value is one that the tool follows."""


class Carried(Value):
    """What one call left in an attribute, while the next call runs."""

    __slots__ = ("is_buffer", "is_replaced", "value", "written")
    reactive = True

    def __init__(self, value: Value, written: Where, is_buffer: bool) -> None:
        self.value = value
        self.written = written
        self.is_buffer = is_buffer
        self.is_replaced = False
        """Set again on some way. The set-up is the same for both calls, so no other way had set it before."""

    def read_from(self, vm: Machine, owner: Instance, name: str, node: ast.AST) -> Value:
        is_own_update = isinstance(self.written.node, ast.AugAssign) and node is self.written.node.target
        read = vm.where(node)
        if not self.is_replaced and (self.is_buffer or not (is_own_update or _only_reports(read, name))):
            vm.record(CarriedState(self.written, name, read, self.is_buffer, self.value.symbolic()))
        return self.value


def _only_reports(where: Where, name: str = "") -> bool:
    """Whether the statement is a bare call, such as a log message, or a test that guards only those.

    A test may also guard an update of the attribute that it reads, as that of a running minimum does.
    """
    statement = where.statement()
    body = [*statement.body, *statement.orelse] if isinstance(statement, ast.If) else [statement]
    return all(isinstance(line, ast.Expr) or (line is not statement and _assigns(line, name)) for line in body)


def _assigns(line: ast.AST, name: str) -> bool:
    return isinstance(line, ast.Assign) and all(getattr(target, "attr", None) == name for target in line.targets)


class Leftovers:
    """What a call writes into objects that are older than it."""

    def __init__(self) -> None:
        self.has_writes = False
        self._written: dict[tuple[Instance, str], tuple[Where, bool]] = {}
        self._before: dict[tuple[Instance, str], Value | None] = {}
        self._kept: dict[Tensor, tuple[Seq | Dict, Where]] = {}
        self._is_second_call = False

    def __bool__(self) -> bool:
        return bool(self._written or self._kept)

    def wrote(self, owner: Instance, name: str) -> bool:
        return (owner, name) in self._before

    def call_again(self, vm: Machine, run: Callable[[], Value]) -> list[Fact]:
        """Returns all that the second call records. Only its reads of leftovers stay recorded."""
        facts = len(vm.facts)
        for (owner, name), (where, is_buffer) in self._written.items():
            if name in owner.attrs and not _is_same(owner.attrs[name], self._before[owner, name]):
                vm.heap.write(owner.epoch, owner.attrs, name, Carried(owner.attrs[name], where, is_buffer))
        self._is_second_call, vm.summaries.results = True, {}
        run()
        recorded = vm.facts[facts:]
        vm.facts[facts:] = [fact for fact in recorded if isinstance(fact, CarriedState)]
        self._written, self._before, self._kept, self._is_second_call = {}, {}, {}, False
        return recorded

    def stored(self, vm: Machine, owner: Instance, name: str, value: Value, node: ast.AST) -> Value:
        old = owner.attrs.get(name)
        is_buffer = isinstance(old, Tensor) and old.role in ("buffer", "transient")
        counts = isinstance(node, ast.AugAssign) and (isinstance(value, (Const, Plain)) or is_buffer)
        if self._is_second_call:
            if isinstance(old, Carried) and not counts:
                old.is_replaced = True
            return Carried(value, old.written, old.is_buffer) if counts and isinstance(old, Carried) else value
        self.has_writes = True
        self._before.setdefault((owner, name), old)
        if counts or any(tensor.origin is Origin.INPUT for tensor in tensors_in([value])):
            self._written.setdefault((owner, name), (vm.where(node), is_buffer))
        return value

    def added(self, vm: Machine, container: Seq | Dict, value: Value, node: ast.AST) -> None:
        self.has_writes = True
        for tensor in () if self._is_second_call else tensors_in([value]):
            if tensor.origin is Origin.INPUT:
                self._kept[tensor] = container, vm.where(node)

    def used(self, vm: Machine, operands: list[Tensor], node: ast.AST) -> None:
        for operand in operands if self._is_second_call else ():
            if operand in self._kept:
                container, written = self._kept[operand]
                # In a list of unknown length, an old item may stand for the new ones.
                is_exact, read = isinstance(container, Dict) or container.content.exact, vm.where(node)
                if is_exact and not _only_reports(read) and not _sets_attribute(read):
                    vm.record(CarriedState(written, _container_name(written), read, False))


def _is_same(left: Value, before: Value | None) -> bool:
    """Whether a call ends by putting back the constant that it found."""
    return isinstance(left, Const) and isinstance(before, Const) and left.value == before.value


def _sets_attribute(where: Where) -> bool:
    """As a running statistic does. Whether that attribute matters is judged on its own."""
    statement = where.statement()
    return isinstance(statement, ast.Assign) and all(isinstance(one, ast.Attribute) for one in statement.targets)


def _container_name(written: Where) -> str:
    holder = next((node for node in ast.walk(written.node) if isinstance(node, (ast.Subscript, ast.Attribute))), None)
    return written.at(holder.value).text.removeprefix("self.") if holder else "this container"
