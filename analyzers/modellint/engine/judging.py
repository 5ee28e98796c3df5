"""After an entry has run: choose its roots, run the tools that it does not call itself, and apply the rules."""

from collections.abc import Hashable
from fnmatch import fnmatchcase

from modellint.engine.builds import Builds
from modellint.engine.construction import Construction
from modellint.engine.gaps import Surveyor
from modellint.engine.options import Options
from modellint.engine.reporting import HEADLINE, Reporter
from modellint.engine.results import Candidate, EntryKind, EntryResult, Judgement, Reach
from modellint.engine.roots import as_converted, original_of, returned_examples, roots
from modellint.engine.shapes import shapes_in
from modellint.findings import Shapes
from modellint.interpreter import (
    FALSE,
    Call,
    Class,
    Const,
    External,
    Instance,
    Machine,
    Plain,
    Value,
    Where,
    source_method,
)
from modellint.libraries.torch.layers import SCRIPT_BASE
from modellint.lint.rule import Run
from modellint.models import runner
from modellint.models.events import ENDINGS, Conversion, Eager, PlainRun, ScriptFact
from modellint.models.inputs import unwrapped
from modellint.models.layers import descendants, framework_of, hooks, is_layer, set_training
from modellint.project import Project
from modellint.settings import Settings
from modellint.tools import TOOLS
from modellint.tools.eager.mode import TARGET as EAGER
from modellint.tools.eager.mode import has_shapes

HEADLINE_TARGETS = tuple(name for name, tool in TOOLS.items() if tool.headline)
VERDICT_TARGETS = tuple(name for name, tool in TOOLS.items() if tool.verdict and tool.assumed and not tool.toolchain)


class Judge:
    """Serves the entries of one file."""

    def __init__(self, project: Project, settings: Settings, path: str) -> None:
        self._project = project
        self._settings = settings
        self._path = path
        self._reporter = Reporter(project)
        self._wanted = settings.targets or HEADLINE_TARGETS + (VERDICT_TARGETS if settings.verdicts else ())
        self._construction = Construction()
        self._builds: dict[Class, set[Hashable]] = {}
        self._build_numbers: dict[Hashable, int] = {}
        self._judged_builds: dict[tuple[str, str], dict[Hashable, tuple[Judgement, ...]]] = {}

    def start_again(self) -> None:
        self._construction = Construction()

    def run_tool(self, vm: Machine, conversion: Conversion) -> None:
        self._run_tools(vm, [conversion])

    def _run_tools(self, vm: Machine, conversions: list[Conversion]) -> None:
        """They are all of one model."""
        checked = [one for one in conversions if self._is_checked(*one.targets) or one.target == EAGER]
        gaps = self._construction.gaps_of(vm, checked[0].model) if checked else []
        for conversion in checked:
            self._project.checkpoint()
            conversion.settings = self._settings
            runner.run(vm, conversion, TOOLS[conversion.target])
            conversion.facts += gaps

    def entry(
        self, vm: Machine, eager: Eager, kind: EntryKind, heading: Where, result: Value, seen: set[str]
    ) -> list[EntryResult]:
        """The entry's own result, then one for each class of this file that it is the first to construct."""
        for ending in ENDINGS:
            ending(vm)
        name = heading.piece.name if kind != "module" else ""
        key, layers = f"{self._path}:{name}", [one for one in vm.instances if is_layer(one)]
        outermost = [result] if kind == "class" and isinstance(result, Instance) else roots(vm, result)
        shipped = [c for c in eager.conversions if TOOLS[c.target].ships and c.tool != SCRIPT_BASE]
        converted = [c.model for c in shipped if is_layer(c.model)]  # A ScriptModule only compiles itself.
        outermost = [part for root in outermost for part in as_converted(root, converted, self._project)]
        chosen = self._named(outermost, layers) if self._settings.models else outermost
        conversions = [c for c in eager.conversions if self._is_checked(*c.targets)]
        if self._settings.models:
            conversions = [c for c in conversions if self._is_named(c.model) or not is_layer(c.model)]
        trials: list[Conversion] = []
        for root in chosen:
            real = [c for c in conversions if c.real and is_layer(c.model) and _covers(c.model, root)]
            done = {EAGER, *(target for c in real for target in c.targets)}
            examples = eager.calls.get(root) or returned_examples(result, root)
            wanted = [target for target in self._wanted if target not in done]
            conversions += self._assume(vm, root, [t for t in wanted if not TOOLS[t].toolchain], examples)
            trials += (trial := self._trial(vm, eager, root, examples))
            plain = next((one.plain for one in trial if one.examples == examples[:1]), None)
            conversions += self._assume(vm, root, [t for t in wanted if TOOLS[t].toolchain], examples, plain=plain)
        conversions += trials if self._is_checked(EAGER) else []
        judgements = self._judge(vm, conversions) + self._judge_script(vm, _key(chosen[0]) if len(chosen) == 1 else "")
        root_keys = tuple(dict.fromkeys(filter(None, map(_key, [*chosen, *[c.model for c in eager.conversions]]))))
        used = tuple(sorted(({function.key for function in vm.called} | _constructed(vm, layers, kind)) - {key}))
        is_named = kind == "class" and self._is_named(result)
        reaches = self._reaches(vm, conversions, key, name)
        wants_parts = self._settings.verdicts and not self._settings.models
        parts = self._parts(vm, [layer for layer in layers if layer not in chosen], judgements) if wants_parts else ()
        location = heading.location()
        results = [EntryResult(key, kind, name, location, judgements, root_keys, used, is_named, reaches, parts)]
        results[0] = results[0]._replace(shapes=self.shapes(vm, trials), overrides=self._overrides(converted))
        firsts: dict[str, Instance] = {}
        for layer in [*outermost, *layers]:
            cls = layer.cls
            if isinstance(cls, Class) and cls.piece and not cls.piece.parent and cls.where.path == self._path:
                firsts.setdefault(cls.key, layer)
        results += [
            self._on_its_own(vm, layer, layer in chosen)
            for own, layer in firsts.items()
            if own != key and own not in seen
        ]
        self._construction = Construction()
        return results

    def _overrides(self, converted: list[Instance]) -> tuple[str, ...]:
        keys = set()
        for part in (part for model in converted for part in descendants(model)):
            own = original_of(part).cls
            if own is not part.cls and isinstance(part.cls, Class) and isinstance(own, Class):
                keys |= {base.key for base in part.cls.mro if isinstance(base, Class) and base not in own.mro}
        return tuple(sorted(keys))

    def under_options(self, vm: Machine, model: Value, options: Options) -> tuple[Judgement, ...]:
        """What the headline families find in a model because these options were left open."""
        targets = [target for target in self._wanted if target in HEADLINE_TARGETS]
        judgements = self._judge(vm, self._assume(vm, model, targets, [])) if is_layer(model) else ()
        self._construction = Construction()

        def is_kept(one: Candidate) -> bool:
            return one.finding.code.startswith(HEADLINE) and not one.root_only and options.explain(one)

        return tuple(one._replace(candidates=tuple(filter(is_kept, one.candidates)), unknown=()) for one in judgements)

    def _trial(self, vm: Machine, eager: Eager, root: Instance, examples: list[Call]) -> list[Conversion]:
        """A plain run of the root, unless the script has made one on inputs whose shapes are known."""
        if not (self._is_checked(EAGER) or self._settings.shapes):
            return []
        if any(map(has_shapes, eager.calls.get(root, ()))) and not self._is_judged(EAGER):
            return []
        given = [call for one in eager.conversions if one.model is root for call in one.examples[:1]]
        # Code that calls others of this class means not to call this one: a test looks only at how it was built.
        is_idle = not (examples or given) and any(called.cls is root.cls for called in eager.calls)
        if is_idle and not self._is_judged(EAGER):
            return []
        return self._assume(vm, root, [EAGER], [*filter(has_shapes, [*examples, *given])] or examples[:1])

    def shapes(self, vm: Machine, trials: list[Conversion]) -> Shapes:
        facts = [*vm.facts, *(fact for trial in trials for fact in trial.facts)] if self._settings.shapes else []
        return shapes_in(facts, self._project)

    def _is_judged(self, target: str) -> bool:
        """Whether it gets a verdict."""
        return self._settings.verdicts and self._is_counted(target)

    def _is_counted(self, target: str) -> bool:
        return TOOLS[target].verdict or target in self._settings.targets

    def _on_its_own(self, vm: Machine, layer: Instance, is_judged: bool) -> EntryResult:
        """A class as a root, with the arguments that a call site gave it."""
        assert isinstance(layer.cls, Class)
        is_named = self._is_named(layer)
        if is_judged or (self._settings.models and not is_named):
            targets: tuple[str, ...] = ()
        elif is_named or self._settings.verdicts:
            targets = tuple(target for target in self._wanted if is_named or self._is_counted(target))
        else:
            targets = ("fx",) if "fx" in self._wanted and _differs_as_root(vm, layer) else ()
        # For `info` only its own `forward` matters: each child has a turn of its own.
        is_child = not is_named and not self._settings.verdicts
        conversions = self._assume(vm, layer, list(targets), [], is_child)
        judgements = self._judge(vm, conversions, is_child)
        reaches = self._reaches(vm, conversions, layer.cls.key, layer.cls.name) if is_named else ()
        location = layer.cls.where.heading().location()
        return EntryResult(layer.cls.key, "class", layer.cls.name, location, judgements, (), (), is_named, reaches)

    def _parts(self, vm: Machine, layers: list[Instance], wholes: tuple[Judgement, ...]) -> tuple[Judgement, ...]:
        """Each build of each class among `layers`. Where the whole model is clear, its parts need no run."""
        troubled = {whole.target for whole in wholes if whole.candidates or whole.unknown}
        findings = [candidate.finding for whole in wholes for candidate in whole.candidates]
        suspects = {f"{finding.location.filename}:{finding.symbol.partition('.')[0]}" for finding in findings}
        builds = Builds(self._build_numbers)
        parts: list[Judgement] = []
        for layer in layers if troubled else ():
            if not isinstance(layer.cls, Class) or not self._project.is_editable(layer.cls.where.path):
                continue
            key = layer.cls.key
            build = builds.of(layer, exact=key in suspects)
            for target in [target for target in dict.fromkeys(self._wanted) if target in troubled]:
                judged = self._judged_builds.setdefault((key, target), {})
                if build not in judged and len(judged) < vm.limits.builds:
                    judged[build] = tuple(map(_as_part, self._judge(vm, self._assume(vm, layer, [target], []))))
                skipped = f"more than {vm.limits.builds} ways of building `{layer.cls.name}` in one file"
                parts += judged.get(build, [Judgement(key, target, False, (), (skipped,))])
        return tuple(dict.fromkeys(parts))

    def _reaches(self, vm: Machine, conversions: list[Conversion], key: str, name: str) -> tuple[Reach, ...]:
        surveyor, reaches = Surveyor(vm.world), []
        for conversion in [one for one in conversions if self._is_counted(one.target)]:
            model = conversion.model
            # A function that exports whatever it is given hides nothing when every model is checked anyway.
            if not (self._settings.targets and name and type(model) is Plain and model.label):
                reaches.append(surveyor.reach(conversion, conversion.facts, key, name))
        # Under `--model` the user has said which models matter.
        return tuple(dict.fromkeys(reach for reach in reaches if reach.key or not self._settings.models))

    def _is_checked(self, *targets: str) -> bool:
        return not self._settings.targets or any(target in self._settings.targets for target in targets)

    def _is_named(self, model: Value) -> bool:
        model = original_of(model) if isinstance(model, Instance) else model
        names = (
            (model.cls.name, model.cls.dotted) if isinstance(model, Instance) and isinstance(model.cls, Class) else ()
        )
        return any(fnmatchcase(name, glob) for glob in self._settings.models for name in names)

    def _named(self, outermost: list[Instance], layers: list[Instance]) -> list[Instance]:
        """The roots under `--model`: also an instance for each way that a class is built."""
        chosen = [layer for layer in outermost if self._is_named(layer)]
        for layer in layers:
            if isinstance(layer.cls, Class) and self._is_named(layer):
                builds = self._builds.setdefault(layer.cls, set())
                has_own_turn = not builds and layer.cls.where.path == self._path
                if (build := _build_of(layer)) not in builds:
                    builds.add(build)
                    chosen += [] if has_own_turn or layer in chosen else [layer]
        return chosen

    def _assume(
        self,
        vm: Machine,
        root: Instance,
        targets: list[str],
        examples: list[Call],
        alone: bool = False,
        plain: PlainRun | None = None,
    ) -> list[Conversion]:
        conversions = [
            Conversion(name, root, root.where, examples=examples, alone=alone, plain=plain)
            for name, tool in TOOLS.items()
            if name in targets and framework_of(root) in tool.frameworks
        ]
        if conversions:
            set_training(vm, root, FALSE)
        self._run_tools(vm, conversions)
        return conversions

    def _judge(self, vm: Machine, conversions: list[Conversion], is_child: bool = False) -> tuple[Judgement, ...]:
        settings, reporter, judgements = self._settings, self._reporter, []
        for conversion in conversions:
            model, every_family = conversion.model, bool(settings.targets) or conversion.real
            unknown = reporter.unfollowed(conversion.facts) if settings.verdicts else ()
            found: tuple[Candidate, ...] = ()
            for target in conversion.targets:
                run = Run(target, conversion, self._project)
                own = reporter.judge(conversion.facts, run, every_family, settings.verdicts, is_child)
                found = (*_under(target, found), *own)
                if target != conversion.target and not (conversion.real and self._is_checked(target)):
                    continue
                is_real = conversion.real and (is_layer(model) or bool(found))
                if self._is_checked(target) and (found or is_real or (self._is_judged(target) and is_layer(model))):
                    judgements.append(Judgement(_key(model), target, is_real, found, unknown))
        return tuple(judgements)

    def _judge_script(self, vm: Machine, model: str) -> tuple[Judgement, ...]:
        facts = [
            fact for fact in vm.facts if isinstance(fact, ScriptFact) and self._is_checked(fact.target, fact.serves)
        ]
        judgements = []
        for target, serves, counts in dict.fromkeys((fact.target, fact.serves, fact.concerns_model) for fact in facts):
            own = [one for one in facts if (one.target, one.serves, one.concerns_model) == (target, serves, counts)]
            if found := self._reporter.judge(own, Run(target, None, self._project), True, False):
                judgements += [
                    Judgement(model if counts else "", name, counts, _under(name, found), ())
                    for name in (target, serves)
                    if name and self._is_checked(name)
                ]
        return tuple(judgements)


def _under(target: str, candidates: tuple[Candidate, ...]) -> tuple[Candidate, ...]:
    return tuple(one._replace(finding=one.finding._replace(targets=(target,))) for one in candidates)


def _as_part(judgement: Judgement) -> Judgement:
    return judgement._replace(candidates=tuple(one for one in judgement.candidates if not one.root_only))


def _build_of(layer: Instance) -> Hashable:
    """What tells two instances of a class apart, sizes aside."""

    def kind(value: Value) -> object:
        if isinstance(value, Const) and type(value.value) not in (int, float):
            return value.value
        return value.cls if isinstance(value, Instance) else value if isinstance(value, External) else type(value)

    return tuple((name, kind(value)) for name, value in layer.attrs.items())


def _differs_as_root(vm: Machine, layer: Instance) -> bool:
    """Whether FX would treat this layer otherwise as the root than as a child."""
    forward = unwrapped(source_method(vm, layer, "forward") or layer)
    if "forward" in layer.attrs or hooks(layer) or source_method(vm, layer, "__call__"):
        return True
    arguments = forward.node.args if forward else None
    return bool(arguments and (len(arguments.args) > 2 or arguments.kwonlyargs or arguments.vararg or arguments.kwarg))


def _key(model: Value) -> str:
    cls = original_of(model).cls if isinstance(model, Instance) else None
    return cls.key if isinstance(cls, Class) else ""


def _covers(converted: Instance, root: Instance) -> bool:
    """Whether a real call on the one settles the other: it is the same model, a copy of it, or wraps it."""
    return any(
        root in (part, part.notes.get("copied_from"))
        or (isinstance(root.cls, Class) and original_of(part).cls is root.cls)
        for part in descendants(converted)
    )


def _constructed(vm: Machine, layers: list[Instance], kind: EntryKind) -> set[str]:
    """The classes that were built. So are their bases, unless nobody asked for the class and a base is a model too."""
    keys = set()
    for cls in {layer.cls for layer in layers}:
        if isinstance(cls, Class):
            bases = [base for base in cls.mro[1:] if isinstance(base, Class)]
            keys |= {
                cls.key,
                *[base.key for base in bases if kind != "class" or not source_method(vm, base, "forward")],
            }
    return keys
