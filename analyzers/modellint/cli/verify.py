"""`modellint verify`: the one command that executes the user's code."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import click

from modellint.checker import Checker
from modellint.checker.documents import read_bytes
from modellint.cli import CLEAN, FINDINGS, TROUBLE, terminal, writing
from modellint.cli.drafts import BadEdit, Draft
from modellint.cli.formats import diff, verification
from modellint.cli.options import switch, words
from modellint.cli.places import Places
from modellint.config import Config, Options, Resolver
from modellint.config.deployments import no_such_deployment
from modellint.settings import Deployment
from modellint.syntax import DecodeError
from modellint.verify import declared, session
from modellint.verify.process import Unrunnable
from modellint.verify.request import (
    IN_SCRIPTS,
    RUNNABLE,
    Entry,
    Request,
    VerifyError,
    find_python,
    names_no_model,
    parse_arguments,
    parse_axes,
    parse_entry,
    parse_input,
)
from modellint.verify.results import Run
from modellint.verify.static import Predictor

EXAMPLES = """\b
Examples:
  modellint verify model.py:Net --arg width=32 --input 2x3x64x64 --target fx
  modellint verify mypackage.zoo:make_bert --input 2x16:int64:1000 --input mask=2x16:bool --fix
  modellint verify model.py:Net --input batch,3,64,64 --axis batch=2 --target onnx
  modellint verify deploy.py --input 2x80x3000
  modellint verify --deployment classifier
"""


@click.command(short_help="Run a model through the real tools. This executes its code.", epilog=EXAMPLES)
@click.argument("model", required=False)
@words("--deployment", "only", metavar="NAME", help="Run this declared deployment, in place of MODEL.")
@click.option(
    "-a",
    "--arg",
    "arguments",
    multiple=True,
    metavar="[NAME=]VALUE",
    help="A constructor argument, or a word of a script's command line.",
)
@click.option(
    "-i", "--input", "inputs", multiple=True, metavar="[NAME=]SHAPE[:DTYPE[:LIMIT]]", help="A tensor for forward."
)
@click.option("--axis", "axes", multiple=True, metavar="NAME=SIZE", help="An axis that varies, for use in a SHAPE.")
@words("--target", "targets", metavar="TARGET", help=f"Run only these: {', '.join(RUNNABLE)}.")
@click.option("--python", metavar="PATH", help="The interpreter or virtual environment to run in.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=120,
    metavar="SECONDS",
    help="The limit for building the model, and for each target [default: 120].",
)
@click.option(
    "--tolerance",
    type=click.FloatRange(0),
    default=1e-4,
    metavar="SHARE",
    help="The allowed error, relative to the largest value of an output [default: 1e-4].",
)
@switch("--fixed-batch", help="Do not try a second batch size.")
@switch("--fix", help="Try the fixes on a copy, and write those that pass every comparison.")
@switch("--diff", help="As --fix, but print the changes and write nothing.")
@switch("--unsafe-fixes", help="Try unsafe fixes too. They must pass the same comparisons.")
@words("--select", metavar="RULE", help="Consider only these rules.")
@words("--ignore", metavar="RULE", help="Do not consider these rules.")
@click.option("--output-format", type=click.Choice(["full", "json"]), default="full", help="[default: full]")
@click.option("--config", "config_file", metavar="FILE", help="Use this configuration file.")
@switch("--isolated", help="Ignore all configuration files.")
@click.option("--color", type=click.Choice(["auto", "always", "never"]), default="auto", help="When to colour.")
def verify(model: str | None, **flags: Any) -> int:
    """Build MODEL, run it through each target for real, and compare with what `check` predicts.

    MODEL is a class or a function that returns a model, as FILE.py:NAME or MODULE:NAME. Or it is a script, as
    FILE.py or FILE.py:LINE, which is run up to its call of a tool: that call's model and options are then tried.
    Without it, the project's declared deployments are run. This imports and executes your code, with your
    permissions. No other modellint command does.
    """
    if flags["isolated"] and flags["config_file"]:
        raise click.UsageError("--isolated and --config contradict each other.")
    if flags["diff"] and flags["output_format"] == "json":
        raise click.UsageError("--diff prints a patch, so it cannot be combined with --output-format json.")
    if model and flags["only"]:
        raise click.UsageError("Give either MODEL or --deployment.")
    return _attempt(model, None, flags) if model else max(_attempt(one.name, one, flags) for one in _declared(flags))


def _resolver(flags: Mapping[str, Any], options: Options) -> Resolver:
    return Resolver(options, os.getcwd(), isolated=flags["isolated"], file=flags["config_file"])


def _declared(flags: Mapping[str, Any]) -> list[Deployment]:
    config = _resolver(flags, Options(targets=flags["targets"], only=flags["only"])).config(os.getcwd())
    names = [one.name for one in config.file.deployments or ()]
    for name in [name for name in flags["only"] or () if name not in names]:
        raise no_such_deployment(name, names)
    if not names or flags["arguments"] or flags["inputs"] or flags["axes"]:
        raise click.UsageError(
            "Missing argument 'MODEL'." + " A deployment has its own arguments and inputs." * bool(names)
        )
    chosen = [one for one in config.settings.deployments if one.targets]
    if not chosen:
        raise click.UsageError(f"No chosen deployment has the target {', '.join(flags['targets'])}.")
    if len(chosen) > 1 and (flags["output_format"] == "json" or flags["diff"]):
        raise click.UsageError(f"This output is of one model. Choose with --deployment: {', '.join(names)}.")
    return chosen


def _attempt(model: str, deployment: Deployment | None, flags: Mapping[str, Any]) -> int:
    try:
        return _verify(model, deployment, flags)
    except Unrunnable as problem:
        terminal.error(problem.fault.message)
        terminal.write(verification.frames(problem.fault.lines), err=True)
    except VerifyError as problem:
        terminal.error(str(problem))
    return TROUBLE


def _verify(model: str, deployment: Deployment | None, flags: Mapping[str, Any]) -> int:
    cwd = os.getcwd()
    options = Options(**{field: flags[field] for field in ("targets", "python", "select", "ignore")})
    config_file = deployment.file if deployment else flags["config_file"]
    if deployment:
        options = options._replace(targets=deployment.targets, only=(deployment.name,))
        config = _resolver(flags, options).config(cwd)
        request = _request(declared.entry_of(deployment, config.settings.source_roots), config, flags)._replace(
            arguments=declared.literal_arguments(deployment),
            inputs=declared.inputs_of(deployment),
            second_batch=False,
            folder=os.path.dirname(deployment.file),
        )
    else:
        config = _resolver(flags, options).config(os.path.dirname(parse_entry(model, cwd).path) or cwd)
        request = _request(parse_entry(model, cwd, config.settings.source_roots), config, flags)
        if request.entry.is_script and not request.entry.line:
            _require_call(model, request, options, flags)

    def predictor_for(run: Run) -> Predictor:
        # The analysis must read the same packages and versions that the run imports.
        chosen = options._replace(python=request.python)
        if flags["axes"]:
            asked = declared.as_deployment(request, list(run.targets))
            chosen = chosen._replace(deployments=(asked,), only=(asked.name,))
        return Predictor(run, chosen, isolated=flags["isolated"], config_file=config_file)

    terminal.note(f"Executing {model} with {request.python}{', up to its call of a tool' * request.entry.is_script}")
    fixes: session.Fixes = "none" if not (flags["fix"] or flags["diff"]) else "all" if flags["unsafe_fixes"] else "safe"
    try:
        result = session.verify(request, predictor_for, fixes, _show_step)
    finally:
        _show_step(None)
    if result.skipped and flags["targets"] and not request.entry.is_script:
        terminal.warning(f"Not run, as this is a {result.run.framework} model: {', '.join(result.skipped)}.")

    places = Places(result.predictor.checker)
    style = terminal.style_for(sys.stdout, flags["color"])
    drafts = [_draft(change) for change in result.changes]
    if flags["diff"]:
        exact = not style.enabled and diff.goes_to_a_file()
        terminal.write(b"".join(diff.render(draft, places.path(draft.path), style, exact=exact) for draft in drafts))
    else:
        _write(drafts)
    if flags["output_format"] == "json":
        terminal.write(verification.as_json(model, result, places))
    else:
        terminal.write(verification.as_text(result, places, style, fixes, written=not flags["diff"]), err=flags["diff"])
    for failure in result.predictor.failures:
        terminal.error(f"Internal error in {failure}")
    if result.predictor.failures:
        return TROUBLE
    return CLEAN if all(judged.works for judged in result.judged) and not (flags["diff"] and drafts) else FINDINGS


def _require_call(model: str, request: Request, options: Options, flags: Mapping[str, Any]) -> None:
    """Someone who forgot the name of the class does not want the file's training loop started."""
    options = options._replace(python=request.python, targets=IN_SCRIPTS)
    checker = Checker(options, isolated=flags["isolated"], config_file=flags["config_file"], cache=False)
    if set(checker.check([request.entry.path]).inferred_targets).isdisjoint(IN_SCRIPTS):
        raise names_no_model(model, f" If it is a script that calls a tool, add that call's line: {model}:12.")


def _request(entry: Entry, config: Config, flags: Mapping[str, Any]) -> Request:
    targets = tuple(target for target in config.settings.targets if target in RUNNABLE)
    if others := [target for target in config.settings.targets if target not in RUNNABLE]:
        message = f"verify cannot run {', '.join(others)}. It runs {', '.join(RUNNABLE)}."
        if flags["targets"] or not targets:
            raise VerifyError(message)
        terminal.note(message)
    if entry.is_script:
        targets = tuple(target for target in targets if flags["targets"])
        if flags["axes"] or not set(targets) <= set(IN_SCRIPTS):
            wrong = "--axis is for a named model: a script's call says which axes vary."
            raise VerifyError(wrong if flags["axes"] else f"In a script, verify runs {', '.join(IN_SCRIPTS)}.")
    axes = parse_axes(flags["axes"])
    inputs = tuple(parse_input(text, axes) for text in flags["inputs"])
    if unused := sorted(axes.keys() - {name for one in inputs for _, name, *_ in one.axes}):
        raise VerifyError(f"No --input has the axis {unused[0]}. Name it in a shape, as in --input {unused[0]},3,8,8.")
    return Request(
        entry=entry,
        python=find_python(config.settings.python, os.path.dirname(config.path) if config.path else os.getcwd()),
        arguments=repr(flags["arguments"]) if entry.is_script else parse_arguments(flags["arguments"]),
        inputs=inputs,
        targets=targets,
        timeout=flags["timeout"],
        tolerance=flags["tolerance"],
        second_batch=not (flags["fixed_batch"] or axes),
        leaves=tuple(config.settings.fx_leaves),
    )


def _show_step(step: str | None) -> None:
    """One line that each step overwrites, on a terminal only. None clears it."""
    if terminal.is_interactive(sys.stderr):
        doing = "" if step is None else f"Running {step}..." if step else "Building the model..."
        terminal.write(f"\r\x1b[K{doing}", err=True)


def _draft(change: session.Change) -> Draft:
    try:
        draft = Draft.new(change.path) if change.is_new else Draft.open(change.path, read_bytes(change.path))
        if draft.text != change.before:
            raise VerifyError(f"{change.path} changed while it was being verified, so nothing was fixed.")
        for edits in change.passes:
            draft = draft.edited(edits)
    except (OSError, DecodeError, BadEdit) as error:
        raise VerifyError(f"{change.path} cannot be fixed, so nothing was: {error}.") from None
    return draft


def _write(drafts: list[Draft]) -> None:
    for draft in sorted(drafts, key=lambda draft: not draft.is_new):
        try:
            draft.save()
        except writing.ChangedMeanwhile:
            raise VerifyError(f"{draft.path} changed while it was being verified, so it was not fixed.") from None
        except OSError as error:
            raise VerifyError(f"Cannot write {draft.path}: {error.strerror}.") from None
