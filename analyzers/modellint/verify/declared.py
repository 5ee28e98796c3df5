"""A declared deployment as what `verify` runs."""

import ast
import os
from collections.abc import Sequence

from modellint import settings
from modellint.config.files import read_text
from modellint.engine.deployments.arguments import Unresolved, arguments_of
from modellint.settings import Deployment
from modellint.verify.request import Entry, Input, Request, VerifyError, names_no_model, parse_entry


def _error(deployment: Deployment, key: str, cause: object) -> VerifyError:
    place = f"{deployment.file}:{deployment.line(key)[0]}"
    return VerifyError(f"{place}: The deployment `{deployment.name}` cannot be run: {str(cause).rstrip('.')}.")


def entry_of(deployment: Deployment, source_roots: Sequence[str]) -> Entry:
    folder = os.path.dirname(deployment.file)
    try:
        entry = parse_entry(deployment.model, folder, (os.path.join(folder, "src"), *source_roots))
        if entry.is_script:
            raise names_no_model(deployment.model)
        return entry
    except VerifyError as problem:
        raise _error(deployment, "model", problem) from None


def literal_arguments(deployment: Deployment) -> str:
    try:
        text = repr(arguments_of(deployment, read_text))
        ast.literal_eval(text)
    except Unresolved as problem:
        raise _error(deployment, problem.key, problem) from None
    except ValueError:
        raise _error(deployment, "config", "its config holds a date, an infinity or a NaN") from None
    return text


def inputs_of(deployment: Deployment) -> tuple[Input, ...]:
    axes = {axis.name: axis for axis in deployment.axes}
    return tuple(
        Input(
            one.name,
            deployment.example(one.shape),
            one.dtype,
            one.limit,
            one.value,
            tuple(
                (index, size, axes[size].low, axes[size].high, axes[size].other)
                for index, size in enumerate(one.shape)
                if isinstance(size, str)
            ),
        )
        for one in deployment.inputs
    )


def as_deployment(request: Request, targets: Sequence[str]) -> Deployment:
    """What the command line asks for, so that the analysis sees the same axes."""
    entry, inputs = request.entry, []
    axes: dict[str, settings.Axis] = {}
    for one in request.inputs:
        names = {index: name for index, name, *_ in one.axes}
        axes |= {name: settings.Axis(name, one.shape[index]) for index, name in names.items()}
        shape = tuple(names.get(index, size) for index, size in enumerate(one.shape))
        inputs.append(settings.Input(one.name, shape, one.dtype, one.limit))
    model, file = f"{entry.path or entry.module}:{entry.name}", os.path.abspath("command line")
    declared = Deployment("verify", model, tuple(targets), request.arguments, file=file)
    return declared._replace(inputs=tuple(inputs), axes=tuple(axes.values()))
