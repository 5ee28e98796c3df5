"""Runs one target for real, and compares the result with the unconverted model."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from . import breaks
from .baseline import Baseline, some
from .culprits import culprits
from .frameworks import Example, Unavailable, seed
from .outputs import difference
from .places import fault, model_lines
from .subject import Subject

COPIES = ("pickle", "deepcopy")
FIXED_MODE = ("trace", "export", "onnx", "to-static")
"""These record one mode by design."""
FIXED_SHAPES = ("export", "onnx", "to-static")
"""These accept another batch size only when asked to at conversion."""
FILES = ("onnx", "to-static")
"""These have no checkpoint, and return a flat list of tensors by design."""


class Differs(Exception):
    """The tool raised nothing, and its result is wrong."""


class Trial:
    def __init__(self, subject: Subject, baseline: Baseline, target: str, tolerance: float) -> None:
        self._subject = subject
        self._baseline = baseline
        self._target = target
        self._tolerance = tolerance
        self._first = subject.examples[0]
        self._converted: Any = None
        self._when = ""
        """What is being tried, to open the message if it fails."""

    def run(self, checks: Sequence[str] = ("outputs", "keys", "modes", "batch")) -> list[dict[str, Any]]:
        converts = self._check("converts", self._converts)
        if self._target == "compile" and converts["status"] != "skipped":
            with contextlib.suppress(Exception):  # A plain call that raises has failed `converts` too.
                converts["breaks"] = self._breaks()
        if self._converted is None:
            return [converts]
        others = {"outputs": self._outputs, "keys": self._keys, "modes": self._modes, "batch": self._batch}
        return [converts, *(self._check(name, others[name]) for name in checks)]

    def _check(self, name: str, compare: Callable[[], str | None]) -> dict[str, Any]:
        self._when = ""
        try:
            return {"name": name, "status": "ok", "note": compare() or "", "faults": []}
        except Unavailable as reason:
            return {"name": name, "status": "skipped", "note": str(reason), "faults": []}
        except Differs as gap:
            status, faults = "differs", [{"message": str(gap), "lines": []}]
        except (Exception, SystemExit) as error:
            status, faults = "raises", [fault(error)]
            if name == "converts" and self._target in COPIES:
                with contextlib.suppress(Exception):
                    faults = culprits(self._subject, self._target) or faults
        faults = [{**found, "message": f"{self._when}{found['message']}"} for found in faults]
        return {"name": name, "status": status, "note": "", "faults": faults}

    def _convert(self, example: Example, *, training: bool = False, any_batch: bool = False) -> Any:
        subject = self._subject
        model = subject.build(training=training)
        state = subject.state(model) if self._target == "trace" else {}
        example = example.map(lambda value: value.clone() if subject.framework.is_tensor(value) else value)
        seed(2)
        converted = subject.convert(self._target, model, example, any_batch=any_batch)
        subject.restore(model, state)  # jit.trace really calls the model, which advances its buffers.
        if self._target in COPIES:  # A true copy no longer depends on the original.
            for parameter in model.parameters():
                parameter.detach().zero_()
        return converted

    def _converts(self) -> None:
        converted = self._convert(self._first)
        if self._target == "compile":  # It compiles on the first call.
            self._subject.call(converted, self._first)
            converted = self._convert(self._first)
        self._converted = converted
        if self._target in COPIES:  # Models are copied during training too, when forward has left things on them.
            self._when = "After a call of forward, "
            used = self._subject.build(training=self._baseline.training is not None)
            self._subject.call(used, self._first)
            self._subject.framework.convert(self._target, used, self._first)

    def _breaks(self) -> list[dict[str, Any]]:
        """One for each line, without `fullgraph=True`."""
        torch = self._subject.framework.library
        torch._dynamo.reset()
        with breaks.recorded() as found:
            self._subject.call(torch.compile(self._subject.build(training=False), backend="eager"), self._first)
        torch._dynamo.reset()
        sites = [{"message": kind, "lines": model_lines(frames)} for kind, frames in reversed(found)]
        return list({tuple(site["lines"][:1]): site for site in sites}.values())[::-1]

    def _compare(self, expected: list[Any], actual: list[Any]) -> None:
        if not self._baseline.repeatable:
            raise Unavailable("two seeded runs of the unconverted model differ")
        if gap := difference(expected, actual, self._tolerance, is_flat=self._target in FILES):
            raise Differs(gap)

    def _outputs(self) -> None:
        for number, (example, expected) in enumerate(zip(self._subject.examples, self._baseline.outputs)):
            if self._target in FIXED_SHAPES and _shapes(example) != _shapes(self._first):
                break
            self._when = "On other inputs, " if number else "On the example input, "
            self._compare(expected, self._subject.call(self._converted, example, number))

    def _keys(self) -> str:
        if self._target in FILES:
            raise Unavailable
        keys = {key.removeprefix("_orig_mod.") for key in self._converted.state_dict()}
        lost = [key for key in self._baseline.keys if key not in keys]
        if used := [key for key in lost if key not in self._baseline.unused_keys]:
            raise Differs(f"The checkpoint loses {some(used)}")
        notes = [f"leaves out {some(lost)}, which forward does not use"] if lost else []
        if added := sorted(keys - set(self._baseline.keys)):
            notes.append(f"adds {some(added)} to the checkpoint")
        return "; ".join(notes)

    def _modes(self) -> None:
        if self._target in FIXED_MODE:
            raise Unavailable
        if self._baseline.training is None:
            raise Unavailable("the unconverted model does not run on this input in train mode")
        self._when = "Converted in train mode, then after .eval(), "
        converted = self._convert(self._first, training=True)
        converted.eval()
        actual = self._subject.call(converted, self._first)
        self._compare(self._baseline.outputs[0], actual)
        self._when = "Converted in eval mode, then after .train(), "
        converted = self._convert(self._first)
        converted.train()
        actual = self._subject.call(converted, self._first)
        self._compare(self._baseline.training, actual)

    def _other_sizes(self, varied: Example) -> None:
        if self._baseline.resized is None:
            raise Unavailable(f"the unconverted model does not take {self._subject.varied_sizes}")
        self._when = f"With {self._subject.varied_sizes}, "
        self._compare(self._baseline.resized, self._subject.call(self._convert(self._first), varied))

    def _batch(self) -> None:
        if self._subject.varied:
            return self._other_sizes(self._subject.varied)
        size, framework = self._baseline.batch, self._subject.framework
        if size is None:
            raise Unavailable
        if self._baseline.resized is None:
            raise Unavailable(f"the unconverted model does not take batch size {size}")
        self._when = f"With batch size {size}, "
        if self._target in FIXED_SHAPES:  # Not with the example itself: export treats a size of 1 as fixed.
            self._when = f"Converted for any batch size, then given {size}, "
            converted = self._convert(framework.resized(self._first, size + 1), any_batch=True)
        else:
            converted = self._convert(self._first)
        actual = self._subject.call(converted, framework.resized(self._first, size))
        return self._compare(self._baseline.resized, actual)


def _shapes(example: Example) -> list[Any]:
    return [tuple(value.shape) if hasattr(value, "shape") else value for value in example.values]
