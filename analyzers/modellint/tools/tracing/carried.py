"""State that one call of a model leaves for the next. A graph keeps none, so a second call shows what it loses."""

import ast
from collections.abc import Callable

from modellint.interpreter import Call, Const, Dict, Fact, Instance, Machine, Plain, Seq, Value, Where, constant
from modellint.models.tensors import Origin, Tensor, tensors_in
from modellint.syntax.nodes import callee_name

_FROM_SIZES = frozenset({"arange", "empty", "eye", "linspace", "ones", "zeros"})
_FOLLOWED = 16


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
    is_key = any(isinstance(getattr(outer, "ops", [None])[0], ast.NotEq) for outer in where.enclosing()[:1])
    if is_key and isinstance(statement, ast.If) and any(_assigns(line, name) for line in statement.body):
        return True  # The key of a cache, which is filled again when that changes.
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
        self._kept: dict[Tensor, tuple[Seq | Dict | None, Where]] = {}
        self._counts: dict[ast.AST, list[object]] = {}
        """What each update of a count outside an attribute gave in the first call."""
        self._grown: dict[Seq | Dict, Where] = {}
        self._measured: dict[Seq | Dict, Where] = {}
        """The containers whose length matters to the result."""
        self._is_second_call = False

    def __bool__(self) -> bool:
        return bool(self._written or self._kept or self._counts or self._grown.keys() & self._measured.keys())

    def wrote(self, owner: Instance, name: str) -> bool:
        return (owner, name) in self._before

    def read_back(self, vm: Machine, owner: Instance, name: str, node: ast.AST) -> None:
        """For a tool that drops a write into a tensor attribute even within one call."""
        if (owner, name) in self._written and isinstance(self._before[owner, name], Tensor):
            written, read = self._written[owner, name][0], vm.where(node)
            if not self._is_second_call and not _only_reports(read, name):
                vm.record(CarriedState(written, name, read, False))

    def call_again(self, vm: Machine, run: Callable[[], Value]) -> list[Fact]:
        """Returns all that the second call records. Only its reads of leftovers stay recorded."""
        facts = len(vm.facts)
        for (owner, name), (where, is_buffer) in self._written.items():
            if name in owner.attrs and not _is_same(owner.attrs[name], self._before[owner, name]):
                vm.heap.write(owner.epoch, owner.attrs, name, Carried(owner.attrs[name], where, is_buffer))
        self._is_second_call, vm.summaries.results = True, {}
        lengths = {
            one: constant(one.length(vm, read.node)) for one, read in self._measured.items() if one in self._grown
        }
        run()
        for container, before in lengths.items():  # A cache is filled by the first call, and then stays as it is.
            written, read = self._grown[container], self._measured[container]
            if before is not None and (constant(container.length(vm, read.node)) or 0) > before:
                vm.record(CarriedState(written, _container_name(written), read, False))
        recorded = vm.facts[facts:]
        vm.facts[facts:] = [fact for fact in recorded if isinstance(fact, CarriedState)]
        self._written, self._before, self._kept, self._is_second_call = {}, {}, {}, False
        self._counts, self._grown, self._measured = {}, {}, {}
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
        if counts or any(map(_holds_input, tensors_in([value]))):
            self._written.setdefault((owner, name), (vm.where(node), is_buffer))
        return value

    def added(self, vm: Machine, container: Seq | Dict, value: Value, node: ast.AST) -> None:
        self.has_writes = True
        if container not in self._grown:
            self._grown[container] = vm.where(node)
        for tensor in () if self._is_second_call else tensors_in([value]):
            if _holds_input(tensor):
                self._kept[tensor] = container, vm.where(node)

    def rebound(self, vm: Machine, target: ast.expr, value: Value, statement: ast.AST) -> None:
        """A global, a class attribute or an item. A count that each call starts again is no state."""
        self.has_writes = True
        written, is_count = vm.where(statement), isinstance(statement, ast.AugAssign) and isinstance(value, Const)
        if not self._is_second_call:
            if is_count:
                self._counts.setdefault(statement, []).append(constant(value))
            elif isinstance(target, ast.Name) and isinstance(value, Tensor) and _holds_input(value):
                self._kept[value] = None, written
        elif is_count and constant(value) not in self._counts.pop(statement, [constant(value)]):
            function, text = vm.frame.function, ast.unparse(target)
            nodes = ast.walk(function.node) if function else ()
            reads = [written.at(one) for one in nodes if type(one) is type(target) and ast.unparse(one) == text]
            if read := next(
                (one for one in reads if one.statement() is not statement and not _only_reports(one)), None
            ):
                vm.record(CarriedState(written, text, read, False))

    def measured(self, vm: Machine, container: Seq | Dict, node: ast.AST) -> None:
        if container in self._measured:
            return
        read = vm.where(node)
        if not _only_reports(read) and not _sets_attribute(read) and not _is_own_index(read):
            self._measured[container] = read

    def advanced(self, vm: Machine, call: Call) -> None:
        where = vm.where(call.node)
        if not self._is_second_call and not _only_reports(where):
            vm.record(CarriedState(where, where.at(call.node_of(0)).text.removeprefix("self."), where, False))

    def used(self, vm: Machine, operands: list[Tensor], node: ast.AST) -> None:
        for operand in operands if self._is_second_call else ():
            if operand in self._kept:
                container, written = self._kept[operand]
                # In a list of unknown length, an old item may stand for the new ones.
                is_exact, read = not isinstance(container, Seq) or container.content.exact, vm.where(node)
                if is_exact and not _only_reports(read) and not _sets_attribute(read):
                    vm.record(CarriedState(written, _container_name(written), read, False))


def _holds_input(tensor: Tensor) -> bool:
    """Whether it has values of the input. An argument that only gives sizes may have been taken for a tensor."""
    pending = [tensor]
    for one in pending:
        if one.origin is Origin.INPUT and callee_name(one.where.node) not in _FROM_SIZES:
            parts = [part for part in one.operands if part.origin is Origin.INPUT]
            if not parts or len(pending) > _FOLLOWED:
                return True
            pending += parts
    return False


def _is_same(left: Value, before: Value | None) -> bool:
    """Whether a call ends by putting back the constant that it found."""
    return isinstance(left, Const) and isinstance(before, Const) and left.value == before.value


def _sets_attribute(where: Where) -> bool:
    """As a running statistic does. Whether that attribute matters is judged on its own."""
    statement = where.statement()
    return isinstance(statement, ast.Assign) and all(isinstance(one, ast.Attribute) for one in statement.targets)


def _is_own_index(length: Where) -> bool:
    """As in `items[len(items) - 1]`, which is the newest however many there are."""
    measured = [ast.unparse(argument) for argument in getattr(length.node, "args", ())]
    return any(
        isinstance(outer, ast.Subscript) and ast.unparse(outer.value) in measured for outer in length.enclosing()
    )


def _container_name(written: Where) -> str:
    if isinstance(written.node, ast.Assign) and isinstance(written.node.targets[0], ast.Name):
        return written.node.targets[0].id
    holder = next((node for node in ast.walk(written.node) if isinstance(node, (ast.Subscript, ast.Attribute))), None)
    return written.at(holder.value).text.removeprefix("self.") if holder else "this container"
