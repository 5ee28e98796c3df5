"""Module variables and class members, evaluated on demand and shared by all entries.

Each is worked out by a machine of its own, whose writes to anything older are undone. So a value never depends on
which entry asked first. It remembers the paths that it read, and every use passes those on to the reader.
"""

from __future__ import annotations

import ast
import builtins
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

from modellint.interpreter.classes import Class, tell_name
from modellint.interpreter.containers import Seq
from modellint.interpreter.definitions import import_module
from modellint.interpreter.externals import External, Library, SourceModule
from modellint.interpreter.facts import Observer, Unfollowed
from modellint.interpreter.heap import Heap
from modellint.interpreter.limits import FAST, Limits
from modellint.interpreter.machine import Machine
from modellint.interpreter.registrations import Registrations, Writes, writes_of
from modellint.interpreter.registries import Registries
from modellint.interpreter.values import TRUE, UNKNOWN, Const, OutOfBudget, Raised, Value, constant
from modellint.interpreter.where import Frame, spanning
from modellint.project import Module, Project
from modellint.syntax import Piece

T = TypeVar("T")
_STACKED = 50
"""More evaluations that wait for each other are taken off Python's stack."""
_BUILTINS = frozenset(dir(builtins))


class Memo(Generic[T]):
    __slots__ = ("gaps", "reads", "seen_by", "value", "writes")

    def __init__(
        self, value: T, reads: set[str], gaps: Sequence[Unfollowed] = (), writes: Writes | None = None
    ) -> None:
        self.value = value
        self.gaps = gaps
        self.reads = reads
        self.seen_by: set[str] | None = None
        self.writes = writes or {}


class _Postponed(Exception):
    """Work this out first, and then start again."""

    def __init__(self, work: Callable[[], Value | None], waiting: list[object]) -> None:
        self.work = work
        self.waiting = waiting


class Namespace:
    """What has been worked out about one module."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.memos: dict[str, Memo[Value | None]] = {}
        self.registries = Registries(module.source)
        self.reads = {module.path}
        self.notes: dict[str, object] = {}
        """Room for what other layers derive from this module's text alone."""

    def special(self, name: str) -> Value | None:
        """The variables that Python gives every module."""
        module = self.module
        package = module.name if module.is_package else module.name.rpartition(".")[0]
        text = {"__name__": module.name, "__file__": module.path.replace(os.sep, "/"), "__package__": package}
        return Const(text[name]) if name in text else None


class World:
    def __init__(
        self, project: Project, library: Library, observer: Callable[[], Observer], limits: Limits = FAST
    ) -> None:
        self.limits = limits
        self.project = project
        self.library = library
        self.borrowers: list[Heap] = []
        """The running evaluations that have changed a shared object."""
        self.running: Machine | None = None
        self.registrations = Registrations(self)
        self._observer = observer
        self._namespaces: dict[str, Namespace] = {}
        self._forcing: list[object] = []
        self._unstacked = 0
        """How many of those are not on Python's stack."""
        self._cycle = sys.maxsize
        """The outermost open evaluation that was asked for from within itself."""
        self._in_cycle: dict[object, Memo[Value | None]] = {}
        """Values that met a cycle. They serve until the outermost evaluation ends."""
        self._stars_left = self.limits.star_modules

    def namespace(self, module: Module) -> Namespace:
        namespace = self._namespaces.get(module.path)
        if namespace is None:
            namespace = self._namespaces[module.path] = Namespace(module)
        return namespace

    def forget(self, paths: set[str]) -> None:
        while stale := {path for path, space in self._namespaces.items() if not space.reads.isdisjoint(paths)}:
            for path in stale:
                del self._namespaces[path]
            paths = stale

    def size(self) -> int:
        return len(self._namespaces)

    def use(self, memo: Memo[T]) -> T:
        reads = self.project.reads
        if memo.seen_by is not reads:
            memo.seen_by = reads
            reads |= memo.reads
        if memo.gaps and self.running is not None:
            self.running.inherit(memo.gaps)
        return memo.value

    def force(
        self, namespace: Namespace, piece: Piece, work: Callable[[Machine], T], fallback: T, owner: Class | None = None
    ) -> Memo[T]:
        """Run `work` in isolation, at module level or in the body of `owner`."""
        outer, self.project.reads = self.project.reads, {namespace.module.path}
        borrowers, self.borrowers = self.borrowers, []
        hidden = [write for heap in reversed(borrowers) for write in heap.hide()]
        running = self.running
        vm = Machine(self, Frame(namespace, piece, {}), self.limits.global_steps, self._observer())
        vm.owner, vm.heap.home = owner, vm.frame
        if owner is None:
            vm.globals[namespace.module.path] = vm.frame.vars
        try:
            value = work(vm)
        except (Raised, OutOfBudget) as error:
            value = fallback
            if isinstance(error, OutOfBudget):
                vm.stopped(error, vm.running())
        finally:
            changes = vm.heap.release()
            Heap.restore(hidden)
            self.borrowers, self.running = borrowers, running
            reads, self.project.reads = self.project.reads, outer
        namespace.reads |= reads
        return Memo(value, reads, vm.gaps_since(0), writes_of(vm, changes))

    def _memoised(
        self, memos: dict[str, Memo[Value | None]], name: str, compute: Callable[[], Memo[Value | None]]
    ) -> Value | None:
        """A value that met a cycle is kept only by the evaluation that the cycle began with."""
        key, depth = (id(memos), name), len(self._forcing)
        if key in self._forcing:
            self._cycle = min(self._cycle, self._forcing.index(key))
            return None
        if depth and key in self._in_cycle:
            self._cycle = 0
            return self.use(self._in_cycle[key])
        work = partial(self._work_out, memos, name, compute)
        if depth - self._unstacked >= _STACKED:
            raise _Postponed(work, list(self._forcing))
        if depth:
            return work()
        self._stars_left, self._in_cycle = self.limits.star_modules, {}
        pending = [_Postponed(work, [])]
        try:
            while True:
                self._forcing, self._unstacked = list(pending[-1].waiting), len(pending[-1].waiting)
                try:
                    value = pending[-1].work()
                except _Postponed as postponed:
                    pending.append(postponed)
                    continue
                if not pending.pop().waiting:
                    return value
        finally:
            self._forcing, self._unstacked = [], 0

    def _work_out(
        self, memos: dict[str, Memo[Value | None]], name: str, compute: Callable[[], Memo[Value | None]]
    ) -> Value | None:
        key, depth = (id(memos), name), len(self._forcing)
        self._forcing.append(key)
        try:
            memo = compute()
        finally:
            self._forcing.pop()
        if self._cycle >= depth or isinstance(memo.value, Class):
            memos[name] = memo
        else:
            self._in_cycle[key] = memo
        if self._cycle >= depth:
            self._cycle = sys.maxsize
        return self.use(memo)

    def variable(self, vm: Machine, name: str, node: ast.AST) -> Value:
        """A name that is no local of the running frame."""
        namespace = vm.frame.namespace
        if vm.owner is not None and vm.frame.function is None and (member := vm.owner.own(vm, name)):
            return member
        if vm.globals and (own := vm.globals.get(namespace.module.path)) and name in own:
            vm.summaries.impure += 1
            return own[name]
        memo = namespace.memos.get(name)
        if vm.frame.function is None and (earlier := _before_rebinding(namespace, name, vm.frame.piece)):
            value = self._earlier_value(namespace, name, earlier)
        else:
            value = self.lookup(namespace, name) if memo is None else self.use(memo)
        if value is not None:
            return value
        if name == "__debug__":
            return TRUE
        return namespace.special(name) or UNKNOWN

    def _earlier_value(self, namespace: Namespace, name: str, pieces: list[Piece]) -> Value | None:
        key = f"{name} {len(pieces)}"
        if key in namespace.memos:
            return self.use(namespace.memos[key])
        return self._memoised(namespace.memos, key, lambda: self._compute_global(namespace, name, pieces))

    def lookup(self, namespace: Namespace, name: str) -> Value | None:
        """A global of a module, or else the builtin."""
        memo = namespace.memos.get(name)
        if memo is not None:
            return self.use(memo)
        return self._memoised(namespace.memos, name, lambda: self._compute_global(namespace, name))

    def member(self, vm: Machine, module: Module, name: str) -> Value | None:
        """`module.name`: a global or a submodule."""
        self.project.reads.add(module.path)
        if self.library.replaces(f"{module.name}.{name}"):
            return self.library.named(vm, f"{module.name}.{name}", None)
        own = vm.globals.get(module.path)
        if own and name in own:
            vm.summaries.impure += 1
            return own[name]
        if name.startswith("__") and (special := self.namespace(module).special(name)):
            return special
        source = module.source
        is_bound = source is not None and name in source.bindings
        if not is_bound and module.is_package and (child := self.project.submodule(module, name)):
            stars = _star_imports(source.stars) if source else []
            is_hidden = any(node.module == name for _, node in stars) and child.source and name in child.source.bindings
            return self.member(vm, child, name) if is_hidden else SourceModule(child)
        value = self.lookup(self.namespace(module), name)
        if isinstance(value, External) and not is_bound and value.name == f"builtins.{name}":
            return None
        if value is None and module.is_package and (child := self.project.submodule(module, name)):
            return SourceModule(child)
        return value or self._lazy_member(module, name)

    def _lazy_member(self, module: Module, name: str) -> Value | None:
        """What the module's own `__getattr__` gives, with which a package puts off its imports."""
        pieces = module.source.bindings.get("__getattr__") if module.source and not name.startswith("_") else None
        if not pieces:
            return None
        namespace, key = self.namespace(module), f"__getattr__ {name}"

        def ask(vm: Machine) -> Value | None:
            return vm.call(self.lookup(namespace, "__getattr__") or UNKNOWN, spanning(0, 0), Const(name))

        if key in namespace.memos:
            return self.use(namespace.memos[key])
        return self._memoised(namespace.memos, key, lambda: self.force(namespace, pieces[0], ask, None))

    def _compute_global(self, namespace: Namespace, name: str, pieces: list[Piece] | None = None) -> Memo[Value | None]:
        module = namespace.module
        pieces = pieces or (module.source.bindings.get(name) if module.source else None)
        if pieces and self.library.replaces(f"{module.name}.{name}"):
            return self.force(
                namespace, pieces[0], lambda vm: self.library.named(vm, f"{module.name}.{name}", None), None
            )
        if pieces and pieces[0].kind == "import":  # What a script does with `torch` or `F` does not change them.
            pieces = [piece for piece in pieces if piece.bound[name]]
        is_builtin = name in _BUILTINS and not name.startswith("__")
        builtin = Const(...) if name == "Ellipsis" else External(f"builtins.{name}") if is_builtin else None
        if pieces:
            memo: Memo[Value | None]
            memo = self.force(namespace, pieces[0], lambda vm: self._run_bindings(vm, name, pieces), UNKNOWN)
            if memo.value is not None or not (module.source and module.source.stars):
                memo.value = memo.value or builtin
                return memo
        if builtin is None and module.source and module.source.stars and not name.startswith("__"):
            stars = module.source.stars
            return self.force(namespace, stars[0], lambda vm: self._from_stars(vm, name, stars), None)
        return Memo(builtin, {module.path})

    def _run_bindings(self, vm: Machine, name: str, pieces: list[Piece]) -> Value | None:
        namespace, variables = vm.frame.namespace, vm.frame.vars
        vm.wanted = name
        for piece in pieces:
            vm.frame = Frame(namespace, piece, variables)
            try:
                vm.execute(piece.tree())
            except Raised as error:
                if variables.setdefault(name, UNKNOWN) is not UNKNOWN:
                    vm.stopped(error, vm.running())
            vm.conditions = ()
        if vm.owner is None:
            for piece, decorator in namespace.registries.entries(name):
                vm.frame = Frame(namespace, piece, variables)
                vm.call(vm.evaluate(decorator), decorator, self._defined(vm, namespace, piece) or UNKNOWN)
            for piece in namespace.registries.loaders(name):
                vm.run_pieces(namespace, [piece], variables)
        else:
            tell_name(vm, vm.owner, name, variables.get(name))
        return variables.get(name)

    def _defined(self, vm: Machine, namespace: Namespace, piece: Piece) -> Value | None:
        if piece.parent is None:
            return self.lookup(namespace, piece.name)
        owner = self._defined(vm, namespace, piece.parent)
        return owner.own(vm, piece.name) if isinstance(owner, Class) else None

    def _from_stars(self, vm: Machine, name: str, pieces: list[Piece]) -> Value | None:
        namespace = vm.frame.namespace
        imports = _star_imports(pieces)[::-1]
        # A package that gathers hundreds of modules names them after what they define: try those first.
        plain = name.lower().replace("_", "")
        if len(imports) > self.limits.star_modules:  # Not all get a turn.
            imports.sort(key=lambda item: -_likeness(plain, item[1].module or ""))
        imports.sort(key=lambda item: -_shared_prefix(plain, item[1].module or ""))
        described: Value | None = None
        for piece, node in imports:
            vm.frame = Frame(namespace, piece, {})
            if self._stars_left <= 0:
                what = f"where `{name}` comes from, after {self.limits.star_modules} modules"
                vm.give_up(what, vm.where(node), "Import it by name.")
                break
            self._stars_left -= 1
            module = import_module(vm, node.module or "", node.level, node)
            if isinstance(module, SourceModule) and (value := self.member(vm, module.module, name)):
                if self._exports(vm, module.module, name):
                    return value
                described = described or value  # `__all__` may have been extended by code that was not run.
            if isinstance(module, External) and described is None:
                described = module.attribute(vm, name, node)
        return described

    def _exports(self, vm: Machine, module: Module, name: str) -> bool:
        bindings = module.source.bindings if module.source else {}
        is_decorated = name in bindings and bindings[name][-1].decorators
        if "__all__" not in bindings or is_decorated:
            return True
        listed = self.lookup(self.namespace(module), "__all__")
        if not isinstance(listed, Seq) or not listed.content.exact:
            return True
        return any(constant(entry, name) == name for entry in listed.content.values)

    def class_member(self, cls: Class, name: str, pieces: list[Piece]) -> Value | None:
        memo = cls.members.get(name)
        if memo is not None:
            return self.use(memo)
        namespace = cls.where.frame.namespace

        def compute() -> Memo[Value | None]:
            return self.force(namespace, pieces[0], lambda vm: self._run_bindings(vm, name, pieces), UNKNOWN, cls)

        return self._memoised(cls.members, name, compute)


def _star_imports(pieces: list[Piece]) -> list[tuple[Piece, ast.ImportFrom]]:
    nodes = [(piece, node) for piece in pieces for node in piece.references.imports]
    return [(piece, node) for piece, node in nodes if isinstance(node, ast.ImportFrom) and node.names[0].name == "*"]


def _before_rebinding(namespace: Namespace, name: str, reader: Piece) -> list[Piece]:
    """The statements that make the value which `reader` sees, if a later one gives the name another."""
    source = namespace.module.source
    pieces = source.bindings.get(name, []) if source and reader.source is source else []
    if len(pieces) < 2 or pieces[0].start >= reader.start or pieces[0].kind == "import":
        return []
    later = (at for at, piece in enumerate(pieces) if piece.end > reader.start and piece.bound[name])
    return pieces[: next(later, 0)]


def _likeness(name: str, module: str) -> int:
    """How many of the module's initials the name starts with, as `ASTModel` does, or how much of its first word."""
    words = module.rpartition(".")[2].split("_")
    starts = ("".join(word[:1] for word in words), words[0])
    return max(length for start in starts for length in range(len(start) + 1) if name.startswith(start[:length]))


def _shared_prefix(name: str, module: str) -> int:
    last = module.rpartition(".")[2].replace("_", "")
    return len(last) if name.startswith(last) else 0
