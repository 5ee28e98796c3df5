"""What the unconverted model does: the reference for every target, and for every fix."""

from __future__ import annotations

import contextlib
from typing import Any, NamedTuple

from .frameworks import Example
from .outputs import difference
from .places import Watch
from .subject import Subject, Unusable


class Baseline(NamedTuple):
    keys: list[str]
    unused_keys: list[str]
    """Keys of modules that did not run in eval mode. Tracers leave them out."""
    outputs: list[list[Any]]
    """For successive calls of one model in eval mode. Only the first example has to work."""
    training: list[Any] | None
    """None where the model itself cannot do it."""
    batch: int | None
    resized: list[Any] | None
    repeatable: bool
    weights: dict[str, Any]


def measure(subject: Subject, request: dict[str, Any], watch: Watch) -> Baseline:
    first = subject.examples[0]
    with watch.on():
        model = subject.build()
        keys = list(model.state_dict())
        weights = subject.state(model) if request["keep_weights"] else {}
        try:
            outputs = [subject.call(model, first)]
        except (Exception, SystemExit) as error:
            raise Unusable(f"{request['name']} fails on these inputs before any conversion.", error) from error
        with contextlib.suppress(Exception):
            for number, example in enumerate(subject.examples[1:], 1):
                outputs.append(subject.call(model, example, number))
        idle = {name for name, child in subject.framework.children(model) if id(child) not in watch.called} - {""}
        training = _attempt(subject, first, training=True)

    size = subject.framework.batch_of(first)
    batch = size + 1 if size and request["second_batch"] else None
    other = subject.varied or (subject.framework.resized(first, batch) if batch else None)
    again = _attempt(subject, first)
    return Baseline(
        keys=keys,
        unused_keys=[key for key in keys if key.rpartition(".")[0] in idle],
        outputs=outputs,
        training=training,
        batch=batch,
        resized=_attempt(subject, other) if other else None,
        repeatable=again is not None and not difference(outputs[0], again, request["tolerance"]),
        weights=weights,
    )


def change(before: Baseline, after: Baseline, tolerance: float) -> str:
    """How a fixed model differs from the original, or ""."""
    if lost := [key for key in before.keys if key not in after.keys]:
        return f"the checkpoint loses {some(lost)}"
    if added := [key for key in after.keys if key not in before.keys]:
        return f"the checkpoint gains {some(added)}"
    if not before.repeatable:
        return "outputs cannot be compared, because two seeded runs of the original differ"
    calls: list[list[Any] | None] = [*after.outputs, *[None] * len(before.outputs)]
    pairs = [
        *(("in eval mode", old, new) for old, new in zip(before.outputs, calls)),
        ("in train mode", before.training, after.training),
        (f"with batch size {before.batch}" if before.batch else "with other sizes", before.resized, after.resized),
    ]
    for when, old, new in pairs:
        if old is not None and (gap := "the model raises" if new is None else difference(old, new, tolerance)):
            return f"{when}, {gap}"
    return ""


def some(keys: list[str]) -> str:
    return ", ".join(keys[:3]) + (f" and {len(keys) - 3} more" if len(keys) > 3 else "")


def _attempt(subject: Subject, example: Example, *, training: bool = False) -> list[Any] | None:
    try:
        return subject.call(subject.build(training=training), example)
    except Exception:
        return None
