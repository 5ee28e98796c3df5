"""Undoable writes, so that each side of a branch, each tool and each entry starts from the same state."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

from modellint.interpreter.choice import ABSENT, join_options
from modellint.interpreter.values import Value
from modellint.interpreter.where import Conditions, Frame


class Epoch:
    """When an object was made. A write to an object of the current epoch never needs undoing."""

    __slots__ = ("heap", "number")

    def __init__(self, heap: Heap | None, number: int) -> None:
        self.heap = heap
        self.number = number


class Mark(NamedTuple):
    position: int
    number: int
    version: int = 0


Write = tuple[Epoch, Any, Hashable, Any]
"""The owner's epoch, a dict (or an object, whose field is meant), a key, and a value."""
Changes = dict[tuple[int, Hashable], Write]


class Heap:
    def __init__(self, borrowers: list[Heap]) -> None:
        """It is listed in `borrowers` from its first write to a shared object until `release`."""
        self._borrowers = borrowers
        self.origin = Epoch(None, -1)
        """The epoch of tables that have no owner."""
        self.epoch = Epoch(self, 0)
        self.journal: list[Write] = []
        self.version = 0
        """Grows when state changes that an earlier call may have read. Filling a new object does not count."""
        self.floor = 0
        """Objects of earlier epochs are not new: the running tool found them."""
        self.home: Frame | None = None
        """The top-level statement that is being worked out, if its objects are to be shared."""
        self.notes: dict[Hashable, Value] = {}
        """State kept about things that are not objects, such as a file's content by its path."""

    def write(self, epoch: Epoch, table: dict[Any, Any], key: Hashable, value: Any) -> None:
        """Set a key, or remove it when the value is ABSENT."""
        if epoch is not self.epoch:
            self.journal.append((epoch, table, key, table.get(key, ABSENT)))
            self.version += epoch.heap is not self or epoch.number < self.floor or key in table
            if epoch.heap is not self:
                self._borrow(epoch)
        if value is ABSENT:
            table.pop(key, None)
        else:
            table[key] = value

    def set_field(self, epoch: Epoch, owner: object, field: str, value: Any) -> None:
        if epoch is not self.epoch:
            self.journal.append((epoch, owner, field, getattr(owner, field)))
            self.version += epoch.heap is not self or epoch.number < self.floor
            if epoch.heap is not self:
                self._borrow(epoch)
        setattr(owner, field, value)

    def _borrow(self, epoch: Epoch) -> None:
        if epoch.heap is not None and self not in self._borrowers:
            self._borrowers.append(self)

    def hide(self) -> list[Write]:
        """Undo, for a while, the writes to shared objects. `restore` takes what this returns."""
        hidden = []
        for epoch, table, key, old in reversed(self.journal):
            if epoch.heap is not self and epoch.heap is not None:
                hidden.append((epoch, table, key, read(table, key)))
                _put(table, key, old)
        return hidden

    @staticmethod
    def restore(hidden: list[Write]) -> None:
        for _, table, key, value in reversed(hidden):
            _put(table, key, value)

    def mark(self) -> Mark:
        self.epoch = Epoch(self, self.epoch.number + 1)
        return Mark(len(self.journal), self.epoch.number, self.version)

    def rewind(self, mark: Mark) -> Changes:
        """Undo the writes since the mark to objects older than it. Returns what they had set."""
        changes: Changes = {}
        for epoch, table, key, old in reversed(self.journal[mark.position :]):
            if epoch.heap is self and epoch.number >= mark.number:
                continue
            changes.setdefault((id(table), key), (epoch, table, key, read(table, key)))
            _put(table, key, old)
        del self.journal[mark.position :]
        self.version += self.version != mark.version
        return dict(reversed(changes.items()))

    def release(self) -> Changes:
        """Undo every write to an object that another evaluation made."""
        if self in self._borrowers:
            self._borrowers.remove(self)
        return self.rewind(Mark(0, 0))

    def apply(self, paths: list[tuple[Changes, Conditions]]) -> None:
        """Make the heap the join of what these paths left."""
        places = {place: write for changes, _ in paths for place, write in changes.items()}
        for place, (epoch, table, key, last) in places.items():
            old = read(table, key)
            values = [(changes[place][3] if place in changes else old, c) for changes, c in paths]
            is_class = key == "cls" and type(table) is not dict  # An object has one class, whatever way was taken.
            joinable = (
                len(paths) > 1
                and not is_class
                and isinstance(last, Value)
                and all(isinstance(v, Value) for v, _ in values)
            )
            value = join_options(values) if joinable else last
            if is_class and any(place not in changes for changes, _ in paths):
                continue
            if type(table) is dict:
                self.write(epoch, table, key, value)
            else:
                self.set_field(epoch, table, str(key), value)


def _put(table: Any, key: Hashable, value: Any) -> None:
    if type(table) is not dict:
        setattr(table, str(key), value)
    elif value is ABSENT:
        table.pop(key, None)
    else:
        table[key] = value


def read(table: Any, key: Hashable) -> Any:
    return table.get(key, ABSENT) if type(table) is dict else getattr(table, str(key))
