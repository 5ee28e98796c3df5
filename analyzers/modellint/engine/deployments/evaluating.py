"""The result of a configuration file: one entry for each deployment, or the reason why it has none."""

from modellint.engine import problems
from modellint.engine.deployments.arguments import Unresolved
from modellint.engine.deployments.building import build
from modellint.engine.deployments.shipping import Shipment
from modellint.engine.judging import Judge
from modellint.engine.results import EntryResult, FileResult, Judgement
from modellint.findings import Finding, Location, Position
from modellint.interpreter import Frame, Machine, Namespace, World
from modellint.interpreter.where import spanning
from modellint.project import Module, Project
from modellint.settings import Deployment, Settings
from modellint.syntax import Source
from modellint.targets import in_order
from modellint.tools.eager.mode import Script


class _Declaration(Module):
    """Stands for the configuration file, with one statement on the deployment's line, so that calls have a place."""

    def __init__(self, project: Project, deployment: Deployment) -> None:
        super().__init__(project, deployment.file, "__deployment__", ())
        row, length = deployment.line()
        self._source = Source(deployment.file, "\n" * (row - 1) + "deployment".ljust(length) + "\n")


def evaluate(world: World, settings: Settings) -> FileResult:
    entries: list[EntryResult] = []
    unresolved: list[Finding] = []
    for deployment in settings.deployments:
        world.project.checkpoint()
        try:
            entries.append(_entry(world, settings, deployment))
        except Unresolved as problem:
            row, length = deployment.line(problem.key)
            location = Location(deployment.file, Position(row, 1), Position(row, length + 1))
            message = f"The deployment `{deployment.name}` is not checked: {problem}."
            unresolved.append(problems.finding("ML921", location, message, problem.advice, deployment.name))
    return FileResult(settings.deployments[0].file, tuple(entries), problems=tuple(unresolved))


def _entry(world: World, settings: Settings, deployment: Deployment) -> EntryResult:
    if settings.targets:
        settings = settings._replace(targets=in_order({*settings.targets, *deployment.targets}))
    settings = settings._replace(models=())
    module = _Declaration(world.project, deployment)
    assert module.source is not None
    judge = Judge(world.project, settings, deployment.file)
    script = Script(judge.run_tool, settings)
    vm = Machine(world, Frame(Namespace(module), module.source.pieces[0], {}), world.limits.entry_steps, script)
    heading = vm.where(spanning(0, deployment.line()[1]))
    try:
        model, returned = build(vm, deployment, heading.node)
        Shipment(vm, deployment, model, returned, heading.node).ship()
        vm.conditions, vm.scopes = (), ()
        entry = judge.entry(vm, script, "module", heading, model, set())[0]
    finally:
        vm.heap.release()
    judgements = tuple(_without_edits_to(deployment.file, judgement) for judgement in entry.judgements)
    key = f"{deployment.file}:{deployment.name}"
    return entry._replace(key=key, kind="deployment", name=deployment.name, judgements=judgements)


def _without_edits_to(path: str, judgement: Judgement) -> Judgement:
    """A fix edits Python."""
    candidates = [
        one._replace(finding=one.finding._replace(fix=None)) if one.finding.location.filename == path else one
        for one in judgement.candidates
    ]
    return judgement._replace(candidates=tuple(candidates))
