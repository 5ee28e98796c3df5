"""Evaluate the entries of one file. The result depends only on the settings and on the paths that it read."""

import ast
from collections.abc import Callable

from modellint.engine import entries, factories, shipping_calls
from modellint.engine.deployments import drafts, evaluating
from modellint.engine.gaps import Surveyor
from modellint.engine.judging import Judge
from modellint.engine.loading import load
from modellint.engine.options import options_of
from modellint.engine.relevance import is_relevant
from modellint.engine.results import EntryKind, EntryResult, FileResult, Reach
from modellint.engine.retyping import Retyped
from modellint.findings import Draft, Position
from modellint.interpreter import (
    NONE,
    Class,
    External,
    Frame,
    Function,
    Machine,
    Namespace,
    OutOfBudget,
    Partial,
    Plain,
    Raised,
    Value,
    Where,
    World,
    build_alone,
)
from modellint.interpreter.limits import Limits
from modellint.interpreter.where import spanning
from modellint.models.events import EVIDENCE, Eager
from modellint.models.initialisers import Initialisers, WeightsNeeded
from modellint.models.layers import is_layer_class
from modellint.project import Project
from modellint.settings import Settings
from modellint.syntax import Piece, Source
from modellint.tools.eager.mode import Script


class Evaluator:
    def __init__(self, project: Project, settings: Settings) -> None:
        self.project = project
        self.settings = settings
        self.world = World(project, load(), Eager, Limits.exact() if settings.exact else Limits())

    def forget(self, paths: set[str]) -> None:
        self.world.forget(paths)

    def deployments(self) -> FileResult:
        self.project.reads = set()
        return evaluating.evaluate(self.world, self.settings)

    def evaluate(self, path: str) -> FileResult:
        self.project.reads = set()
        module = self.project.module(path)
        if module is None or module.source is None or not module.source.pieces:
            return FileResult(path, ())
        return _FileJob(self.world, self.settings, self.world.namespace(module), module.source).run()

    def retype(self, path: str, retyped: Retyped) -> FileResult | None:
        self.project.reads = set()
        module = self.project.module(path)
        if module is None or module.source is None:
            return None
        return _FileJob(self.world, self.settings, self.world.namespace(module), module.source).retype(*retyped)


class _FileJob:
    def __init__(self, world: World, settings: Settings, namespace: Namespace, source: Source) -> None:
        self.world = world
        self.settings = settings
        self.namespace = namespace
        self.source = source
        self.judge = Judge(world.project, settings, source.path)
        self.results: list[EntryResult] = []
        self.unread: list[Reach] = []
        self.drafts: list[Draft] = []
        self.steps = 0
        self.skipped: list[Piece] = []
        self.seen: set[str] = set()
        """Keys of the classes that have a result, and of the functions that ran."""

    def run(self) -> FileResult:
        world, namespace, source = self.world, self.namespace, self.source
        if entries.is_script(world, namespace, source):
            self._entry("module", source.pieces[0], self._run_script)
        unnamed, named = entries.functions(source)
        sampler = factories.Sampler(world.limits, len(unnamed))
        self._functions(unnamed, sampler)
        for piece in entries.outermost_first([piece for piece in source.pieces if piece.kind == "class"]):
            cls = None if self._is_seen(piece) else world.lookup(namespace, piece.name)
            if isinstance(cls, Class) and cls.piece is piece and is_layer_class(cls):
                self._entry("class", piece, self._run_class)
            elif isinstance(cls, Class) and cls.piece is piece and (reach := Surveyor(world).unread_model(cls)):
                self.unread.append(reach)
        self._functions(named[::-1], sampler)
        self.results = list(map(self._with_options, self.results))
        self.unread += [Surveyor(world).unreached(one) for one in shipping_calls.in_file(namespace) if one.piece.parent]
        if skipped := [piece for piece in self.skipped if not self._is_seen(piece)]:
            self.unread += factories.left_out(namespace, skipped)
            self.results = [factories.with_gap(entry, skipped) for entry in self.results]
        return FileResult(source.path, tuple(self.results), tuple(self.unread), (), tuple(self.drafts), self.steps)

    def retype(self, earlier: FileResult, rows: tuple[int, int]) -> FileResult | None:
        """Evaluate only the first entry that used the edited definition. None for a script, or any other edit."""
        source = self.source
        first, last = (source.offset(Position(row, 1)) for row in rows)
        edited = next((piece for piece in source.pieces if piece.start <= first <= last < piece.end), None)
        if edited is None or not edited.name or any(entry.kind == "module" for entry in earlier.entries):
            return None
        key = f"{source.path}:{edited.name}"
        evaluated = [one for one in earlier.entries if one.roots or one.kind == "function"]
        entry = next((one for one in evaluated if key in (one.key, *one.used)), None)
        pieces = source.bindings.get(entry.name, ()) if entry else ()
        if entry is None or len(pieces) != 1 or pieces[0].kind != ("class" if entry.kind == "class" else "def"):
            return None
        if entry.kind == "class" and not is_layer_class(self.world.lookup(self.namespace, entry.name) or NONE):
            return None
        self.seen = {one.key for one in earlier.entries} - {key}
        self._entry(entry.kind, pieces[0], self._run_class if entry.kind == "class" else self._run_function)
        fresh = {one.key: self._with_options(one) for one in self.results}
        return earlier._replace(entries=tuple(({one.key: one for one in earlier.entries} | fresh).values()))

    def _functions(self, pieces: list[Piece], sampler: factories.Sampler) -> None:
        for piece in pieces:
            if self._is_seen(piece):
                continue
            if not is_relevant(self.world, self.namespace, piece):
                if entries.has_sizes(piece):
                    self._entry("function", piece, self._run_function)
            elif self.settings.every_factory or sampler.admits(piece):
                sampler.steps += self._entry("function", piece, self._run_function)
            else:
                self.skipped.append(piece)

    def _with_options(self, entry: EntryResult) -> EntryResult:
        """Build a class once more, with the options left open that may make it store a local function."""
        is_wanted = entry.kind == "class" and (entry.named or not self.settings.models)
        cls = self.world.lookup(self.namespace, entry.name) if is_wanted else None
        if not isinstance(cls, Class) or cls.piece is None or (options := options_of(cls.piece)) is None:
            return entry
        frame = Frame(self.namespace, cls.piece, {})
        vm = Machine(self.world, frame, self.world.limits.entry_steps, Script(self.judge.run_tool, self.settings))
        try:
            vm.run_registrations(self.namespace)
            call = entries.assumed_call(vm, cls, cls.where.heading().node)
            call.kwargs |= {name: Plain(label=name) for name in sorted(options.names)}
            model = build_alone(vm, cls, call)
            vm.conditions, vm.scopes = (), ()
            return entry._replace(options=self.judge.under_options(vm, model, options))
        except (Raised, OutOfBudget):
            return entry
        finally:
            vm.heap.release()

    def _is_seen(self, piece: Piece) -> bool:
        return f"{self.source.path}:{piece.name}" in self.seen

    def _run_script(self, vm: Machine, heading: Where) -> Value:
        entries.run_script(vm, self.namespace, self.source)
        return NONE

    def _run_function(self, vm: Machine, heading: Where) -> Value:
        """Only a decorator that is a target call counts: others register it or parse a command line."""
        node = next(iter(heading.piece.tree()), None)
        if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            return NONE
        function = Function(vm, node, (), None)
        for decorator in node.decorator_list:
            callee = vm.evaluate_or_unknown(decorator.func if isinstance(decorator, ast.Call) else decorator)
            if isinstance(callee, External) and callee.name in EVIDENCE:
                if not isinstance(decorator, ast.Call):
                    return vm.call(callee, decorator, function)
                with_options = vm.evaluate_or_unknown(decorator)
                if isinstance(with_options, Partial) and with_options.function == callee:
                    return vm.call(with_options, decorator, function)
        return function.call(vm, entries.assumed_call(vm, function, heading.node))

    def _run_class(self, vm: Machine, heading: Where) -> Value:
        cls = self.world.lookup(self.namespace, heading.piece.name)
        assert isinstance(cls, Class)
        return build_alone(vm, cls, entries.assumed_call(vm, cls, heading.node))

    def _entry(self, kind: EntryKind, piece: Piece, work: Callable[[Machine, Where], Value]) -> int:
        """Evaluate one entry, and return the steps that it took."""
        try:
            return self._attempt(kind, piece, work, Initialisers())
        except WeightsNeeded:
            self.judge.start_again()
            return self._attempt(kind, piece, work, None)

    def _attempt(
        self, kind: EntryKind, piece: Piece, work: Callable[[Machine, Where], Value], initialisers: Initialisers | None
    ) -> int:
        self.world.project.checkpoint()
        eager = (drafts.Drafting if self.settings.drafts else Script)(self.judge.run_tool, self.settings)
        eager.initialisers = initialisers
        budget = self.world.limits.module_steps if kind == "module" else self.world.limits.entry_steps
        vm = Machine(self.world, Frame(self.namespace, piece, {}), budget, eager)
        vm.aimless = vm.limits.aimless_module_steps if kind == "module" else vm.limits.aimless_steps
        heading = vm.where(piece.tree()[0]).heading() if kind != "module" and piece.tree() else vm.where(spanning(0, 0))
        is_cut_short = False
        try:
            try:
                if kind != "module":
                    vm.run_registrations(self.namespace)
                result = work(vm, heading)
            except (Raised, OutOfBudget) as error:
                vm.stopped(error, heading)
                is_cut_short = isinstance(error, OutOfBudget)
                built = [one for one in vm.instances if isinstance(one.cls, Class) and one.cls.piece is piece]
                result = built[0] if built else NONE
            vm.conditions, vm.scopes = (), ()
            results = self.judge.entry(vm, eager, kind, heading, result, self.seen)
            self.drafts += drafts.drafts(vm, eager, result) if isinstance(eager, drafts.Drafting) else ()
        finally:
            vm.heap.release()
        used = tuple(sorted({*results[0].used, *shipping_calls.methods_among(eager.functions)}))
        unshipped = () if self.settings.models else self._unshipped(vm, eager, kind, heading)
        results[0] = results[0]._replace(used=used, reaches=results[0].reaches + unshipped)
        self.results += results
        if is_cut_short and not results[0].reaches:
            self.unread.append(Surveyor(self.world).unfinished(heading))
        self.seen.update(result.key for result in results)
        self.seen.update(function.key for function in vm.called)
        self.steps += vm.steps
        return vm.steps

    def _unshipped(self, vm: Machine, eager: Script, kind: EntryKind, heading: Where) -> tuple[Reach, ...]:
        """The calls that ship a model, and that this entry stopped short of or made on an object that is not known."""
        surveyor, variables = Surveyor(self.world), vm.globals.get(self.source.path, {})
        statements = [piece for piece in self.source.pieces if piece.kind == "other"] if kind == "module" else []
        frames = [Frame(self.namespace, piece, variables) for piece in statements]
        frames += [frame for frame in eager.frames if frame.namespace is self.namespace]
        lost = (surveyor.lost(call, vm.facts) for call in shipping_calls.by_name(frames))
        return (*surveyor.cut_off(vm.facts, eager.conversions, heading), *filter(None, lost))
