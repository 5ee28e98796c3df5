"""`assert_ready`."""

import inspect
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from modellint.cli.formats import text
from modellint.cli.formats.verification import frames
from modellint.cli.places import Places
from modellint.cli.terminal import Style
from modellint.config import Options
from modellint.explain.texts import matching
from modellint.verify.judge import judge
from modellint.verify.process import read_check
from modellint.verify.results import Run
from modellint.verify.runner.baseline import measure
from modellint.verify.runner.frameworks import Framework, framework_of
from modellint.verify.runner.live import LiveSubject, LiveTrial, same_draws_afterwards
from modellint.verify.runner.onnx_files import missing_packages
from modellint.verify.runner.places import Watch, model_file
from modellint.verify.runner.subject import Unusable, examples_of
from modellint.verify.static import Predictor


def assert_ready(
    model: Any, inputs: Any, *, targets: str | Iterable[str], tolerance: float = 1e-4, fixed_batch: bool = False
) -> None:
    """Run the model through each target's real tool, and fail with the line at fault and its fix.

    `inputs` is a tensor, a tuple of arguments, a dict of keyword arguments, or a list of such tuples and dicts for
    several calls. The comparisons are those of `modellint verify`. The model is left as it was.
    """
    __tracebackhide__ = True
    framework = framework_of(model)
    if framework is None:
        given = f"the class {model.__name__}: build it first" if isinstance(model, type) else type(model).__name__
        raise TypeError(f"The model must be a torch.nn.Module or a paddle.nn.Layer, not {given}.")
    chosen = (targets,) if isinstance(targets, str) else tuple(targets)
    known = framework.targets + framework.on_request
    if not chosen or not set(chosen) <= set(known):
        raise ValueError(f"The targets of a {framework.name} model are {', '.join(known)}, not {chosen}.")
    if "onnx" in chosen and (missing := " ".join(missing_packages(framework.library))):
        raise RuntimeError(f"The target onnx needs more packages: pip install {missing}")
    try:
        run = _run(framework, model, inputs, chosen, tolerance, fixed_batch)
    except Unusable as problem:
        # Its advice is about the command line's flags.
        raise ValueError(str(problem.fault["message"]).partition(" Give one --input")[0]) from problem.__cause__
    for target, (converts, *_) in run.targets.items():
        if converts.status == "skipped":
            raise RuntimeError(f"{target} cannot be tried here: {converts.note}.")
    if failing := {target: checks for target, checks in run.targets.items() if not run.works(target)}:
        heading = f"{run.root} is not ready for {', '.join(failing)}, on {run.framework} {run.version}."
        raise AssertionError("\n".join([heading, *_causes(run._replace(targets=failing))]).rstrip())


def _run(
    framework: Framework, model: Any, inputs: Any, targets: tuple[str, ...], tolerance: float, fixed_batch: bool
) -> Run:
    subject, watch, name = LiveSubject(framework, model, examples_of(inputs)), Watch(), type(model).__name__
    request = {"name": name, "tolerance": tolerance, "second_batch": not fixed_batch, "keep_weights": ""}
    try:
        with warnings.catch_warnings(action="ignore"), same_draws_afterwards():
            baseline = measure(subject, request, watch)
            results = {target: LiveTrial(subject, baseline, target, tolerance).run() for target in targets}
    finally:
        subject.reset()
    checks = {target: tuple(map(read_check, records)) for target, records in results.items()}
    module = inspect.getmodule(type(model))
    file = model_file(getattr(module, "__file__", None) or "")
    return Run(framework.name, str(framework.library.__version__), name, file, None, watch.lines, "", checks)


def _causes(run: Run) -> Iterator[str]:
    predictor = Predictor(run, Options(python=sys.executable), isolated=False, config_file=None)
    findings, places = predictor.about(run, {}), Places(predictor.checker)
    for target in run.targets:
        judged = judge(target, run, findings)
        for finding, standing, observed in judged.predictions:
            if standing == "confirmed":
                yield f"\n{target}: {observed}\n{text.full([finding], places, Style(False)).rstrip()}"
        for _, fault in judged.surprises:
            yield f"\n{target}: {fault.message}\n{frames(fault.lines)}".rstrip()
            rules = [one.page for one in matching(fault.message) if target in one.page.targets and not one.is_everyday]
            yield from (f"  help: `modellint rule {page.name}` describes this error" for page in rules[:1])
