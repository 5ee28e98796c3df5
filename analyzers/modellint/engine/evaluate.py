"""Evaluate the entries of one file. The result depends only on the settings and on the paths that it read."""

import ast
from collections import Counter
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Literal

from modellint import modes, semantics
from modellint.engine import entries
from modellint.engine.relevance import is_relevant
from modellint.engine.reporting import Reporter
from modellint.engine.results import EntryResult, FileResult, Judgement
from modellint.engine.roots import returned_examples, roots
from modellint.interpreter import (
    FALSE,
    NONE,
    UNRESOLVED,
    Class,
    External,
    Frame,
    Function,
    Instance,
    Machine,
    Namespace,
    OutOfBudget,
    Raised,
    Unfollowed,
    Value,
    Where,
    World,
    instantiate,
    source_method,
)  # fmt: skip
from modellint.interpreter.where import spanning
from modellint.modes import runner
from modellint.project import Project
from modellint.rules.rule import Run
from modellint.semantics.events import EVIDENCE, Conversion, Eager, ScriptFact
from modellint.semantics.layers import descendants, framework_of, is_layer, is_layer_class, set_training
from modellint.settings import Settings
from modellint.syntax import Piece, Source

BUDGET = 60_000
MOST_OF_A_CLASS = 2
"""How many instances of a class that `--model` names one file judges, besides its own entry."""
APPLICABLE = {
    "torch": ("fx", "script", "trace", "export", "compile", "pickle", "deepcopy", "tinynn", "ppq"),
    "paddle": ("pickle", "deepcopy", "to-static"),
}
HEADLINE_TARGETS = ("fx", "script", "pickle", "deepcopy", "tinynn")
VERDICT_TARGETS = ("fx", "script", "trace", "export", "compile", "pickle", "deepcopy", "to-static")
Kind = Literal["module", "function", "class"]


class Evaluator:
    def __init__(self, project: Project, settings: Settings) -> None:
        modes.load()
        self.project = project
        self.settings = settings
        self.world = World(project, semantics.load(), Eager)

    def forget(self, paths: set[str]) -> None:
        self.world.forget(paths)

    def evaluate(self, path: str) -> FileResult:
        self.project.reads = set()
        module = self.project.module(path)
        if module is None or module.source is None or not module.source.pieces:
            return FileResult(path, ())
        return FileResult(path, _FileJob(self.world, self.settings, self.world.namespace(module), module.source).run())


class _FileJob:
    def __init__(self, world: World, settings: Settings, namespace: Namespace, source: Source) -> None:
        self.world = world
        self.settings = settings
        self.namespace = namespace
        self.source = source
        self.reporter = Reporter(world.project)
        self.results: list[EntryResult] = []
        self.judged: Counter[Class] = Counter()

    def run(self) -> tuple[EntryResult, ...]:
        world, namespace, source = self.world, self.namespace, self.source
        if entries.is_script(world, namespace, source):
            self._entry("module", source.pieces[0], self._run_script)
        unnamed, named = entries.functions(world, namespace, source, self.settings.every_factory)
        for piece in unnamed:
            self._entry("function", piece, self._run_function)
        for piece in source.pieces:
            cls = world.lookup(namespace, piece.name) if piece.kind == "class" else None
            if isinstance(cls, Class) and cls.piece is piece and is_layer_class(cls):
                self._entry("class", piece, self._run_class)
        used = {key for result in self.results for key in result.used}
        for piece in reversed(named):
            if f"{source.path}:{piece.name}" not in used and is_relevant(world, namespace, piece):
                self._entry("function", piece, self._run_function)
                used.update(self.results[-1].used)
        return tuple(self.results)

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
            callee = vm.evaluate_or_unknown(decorator) if not isinstance(decorator, ast.Call) else NONE
            if isinstance(callee, External) and callee.name in EVIDENCE:
                return vm.call(callee, decorator, function)
        return function.call(vm, entries.assumed_call(vm, function, heading.node))

    def _run_class(self, vm: Machine, heading: Where) -> Value:
        cls = self.world.lookup(self.namespace, heading.piece.name)
        assert isinstance(cls, Class)
        return instantiate(vm, cls, entries.assumed_call(vm, cls, heading.node))

    def _entry(self, kind: Kind, piece: Piece, work: Callable[[Machine, Where], Value]) -> None:
        self.world.project.checkpoint()
        eager = Eager(self._run_tool)
        vm = Machine(self.world, Frame(self.namespace, piece, {}), BUDGET, eager)
        heading = vm.where(piece.tree()[0]).heading() if kind != "module" and piece.tree() else vm.where(spanning(0, 0))
        try:
            try:
                result = work(vm, heading)
            except (Raised, OutOfBudget) as error:
                where = error.where if isinstance(error, Raised) and error.where else heading
                vm.record(Unfollowed(where, "the construction of the model, which does not finish"))
                vm.conditions, vm.scopes = (), ()
                result = vm.instances[0] if kind == "class" and vm.instances else NONE
            vm.conditions = ()
            self.results.append(self._result(vm, eager, kind, heading, result))
        finally:
            vm.heap.release()

    def _is_named(self, layer: Value) -> bool:
        cls = layer.cls if isinstance(layer, Instance) else layer
        names = (cls.name, cls.dotted) if isinstance(cls, Class) else ()
        return any(fnmatchcase(name, glob) for glob in self.settings.models for name in names)

    def _run_tool(self, vm: Machine, conversion: Conversion) -> None:
        if not self.settings.targets or conversion.target in self.settings.targets:
            conversion.options.setdefault("leaf_globs", self.settings.fx_leaves)
            runner.run(vm, conversion)

    def _roots(self, vm: Machine, kind: Kind, result: Value) -> list[Instance]:
        outermost = [result] if kind == "class" and isinstance(result, Instance) else roots(vm, result)
        if not self.settings.models:
            return outermost
        chosen = [layer for layer in outermost if self._is_named(layer)]
        for layer in vm.instances:
            cls = layer.cls
            is_wanted = isinstance(cls, Class) and self.judged[cls] < MOST_OF_A_CLASS and is_layer(layer)
            if is_wanted and isinstance(cls, Class) and layer not in chosen and self._is_named(layer):
                self.judged[cls] += 1
                chosen.append(layer)
        return chosen

    def _assumed(self, vm: Machine, eager: Eager, root: Instance, result: Value) -> list[Conversion]:
        """Run the tools that the entry does not itself call on this root."""
        settings = self.settings
        wanted = settings.targets or HEADLINE_TARGETS + (VERDICT_TARGETS if settings.verdicts else ())
        done = {c.target for c in eager.conversions if is_layer(c.model) and _covers(c.model, root)}
        examples = eager.calls.get(root) or returned_examples(result, root)
        is_brief = not settings.targets and not settings.verdicts
        set_training(vm, root, FALSE)
        conversions = [
            Conversion(target, root, root.where, examples=examples, options={"headline_only": is_brief})
            for target in APPLICABLE[framework_of(root)]
            if target in wanted and target not in done
        ]
        for conversion in conversions:
            self.world.project.checkpoint()
            self._run_tool(vm, conversion)
        return conversions

    def _result(self, vm: Machine, eager: Eager, kind: Kind, heading: Where, result: Value) -> EntryResult:
        settings, project = self.settings, self.world.project
        chosen = self._roots(vm, kind, result)
        conversions = [c for c in eager.conversions if not settings.targets or c.target in settings.targets]
        if settings.models:
            conversions = [c for c in conversions if self._is_named(c.model) or not is_layer(c.model)]
        for root in chosen:
            conversions += self._assumed(vm, eager, root, result)
        judgements = []
        for conversion in conversions:
            run, model = Run(conversion.target, conversion, project), conversion.model
            found = self.reporter.judge(
                conversion.facts, run, bool(settings.targets) or conversion.real, settings.verdicts
            )
            unknown = self.reporter.unfollowed(conversion.facts + _gaps(vm, model)) if settings.verdicts else ()
            is_real = conversion.real and (is_layer(model) or bool(found))
            if found or is_real or settings.verdicts:
                judgements.append(Judgement(_key(model), conversion.target, is_real, found, unknown))
        script_facts = [fact for fact in vm.facts if isinstance(fact, ScriptFact)]
        for target in dict.fromkeys(fact.target for fact in script_facts):
            if not settings.targets or target in settings.targets:
                facts = [fact for fact in script_facts if fact.target == target]
                found = self.reporter.judge(list(facts), Run(target, None, project), True, False)
                judgements.append(Judgement(_key(chosen[0]) if len(chosen) == 1 else "", target, True, found, ()))
        name = heading.piece.name if kind != "module" else ""
        key = f"{self.source.path}:{name}"
        root_keys = tuple(dict.fromkeys(filter(None, map(_key, [*chosen, *[c.model for c in eager.conversions]]))))
        used = {function.key for function in vm.called} | _constructed(vm, kind)
        is_named = kind == "class" and self._is_named(result)
        return EntryResult(
            key, kind, name, heading.location(), tuple(judgements), root_keys, tuple(sorted(used - {key})), is_named
        )


def _key(model: Value) -> str:
    return model.cls.key if isinstance(model, Instance) and isinstance(model.cls, Class) else ""


def _covers(converted: Instance, root: Instance) -> bool:
    """Whether a real call on the one settles the other: it is the same model, a copy of it, or wraps it."""
    return any(
        part is root or (isinstance(root.cls, Class) and part.cls is root.cls) for part in descendants(converted)
    )


def _constructed(vm: Machine, kind: Kind) -> set[str]:
    """The classes that were built. So are their bases, unless nobody asked for the class and a base is a model too."""
    keys = set()
    for cls in {instance.cls for instance in vm.instances}:
        if isinstance(cls, Class) and is_layer_class(cls):
            bases = [base for base in cls.mro[1:] if isinstance(base, Class)]
            keys |= {
                cls.key,
                *[base.key for base in bases if kind != "class" or not source_method(vm, base, "forward")],
            }
    return keys


def _gaps(vm: Machine, model: Value) -> list[Unfollowed]:
    """What was not followed while the model was built."""
    gaps = [fact for fact in vm.facts if isinstance(fact, Unfollowed) and "construction" in fact.what]
    for layer in descendants(model) if is_layer(model) else ():
        if isinstance(layer.cls, Class) and UNRESOLVED in layer.cls.mro:
            gaps.append(Unfollowed(layer.cls.where, f"a base class of `{layer.cls.name}`"))
    return gaps
