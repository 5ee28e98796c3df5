"""Running the rules on what a real operator was given, and comparing the two outcomes."""

import json
import operator
import random
import sys
import time
import warnings
from collections import Counter
from pathlib import Path

from modellint.shapes import (
    NO_FACTS,
    OPAQUE,
    UNKNOWN,
    Context,
    Layer,
    Meta,
    Mismatch,
    Symbol,
    Unknowable,
    negation,
)
from modellint.shapes.operators import LAYERS, RULES
from modellint.shapes.predicates import holds_for
from modellint.shapes.sizes import substitute

UNFIT = (Unknowable, TypeError, ValueError, LookupError, AttributeError, ArithmeticError)


class Report:
    """The outcome of one check: how often each thing happened, and every disagreement."""

    def __init__(self):
        self.counts, self.wrong, self.missed = Counter(), [], []

    def compare(self, what, said, real, *, complete=False):
        """`real` is a described result or an exception. With `complete`, the rule must know it all."""
        if isinstance(real, Exception):
            verdict = "caught" if isinstance(said, Mismatch) else "missed"
        else:
            verdict = "unknown" if said is OPAQUE else "agreed" if agrees(said, real) else "wrong"
        self.counts[verdict] += 1
        if verdict not in ("caught", "agreed"):
            found = self.wrong if complete or verdict == "wrong" else self.missed
            found.append(f"{what}: {verdict}, {'' if said is OPAQUE else repr(said)} for {real!r:.160}")


def main(checks):
    """Run the checks that the command line names, and print their reports."""
    warnings.simplefilter("ignore")
    reports = {}
    for check in checks:
        if check.__name__ in sys.argv[1:] or not sys.argv[1:]:
            start, report = time.process_time(), Report()
            check(report, random.Random(0))
            reports[check.__name__] = vars(report) | {"seconds": time.process_time() - start}
    print(json.dumps(reports))


def attempt(function, *args, **keywords):
    """What a real operator returns or raises."""
    try:
        return function(*args, **keywords)
    except Exception as error:
        return error


def outcome(rule, *args, **keywords):
    """What a rule gives, the mismatch that it raises, or `OPAQUE`."""
    try:
        return rule(*args, **keywords)
    except Mismatch as mismatch:
        return mismatch
    except UNFIT:
        return OPAQUE


def mapped(change, value):
    """With every tensor's description changed."""
    if isinstance(value, Meta):
        return change(value)
    if isinstance(value, dict):
        return {key: mapped(change, item) for key, item in value.items()}
    if isinstance(value, (tuple, list)):
        return (list if isinstance(value, list) else tuple)(mapped(change, item) for item in value)
    return value


def agrees(said, real):
    """Whether all that is said of a result is true."""
    if isinstance(said, Meta):
        if not isinstance(real, Meta) or len(said.sizes) > real.ndim or (said.ranked and said.ndim != real.ndim):
            return False
        bounds = map(NO_FACTS.bounds, said.sizes[::-1])
        fits = all(low <= size <= high for (low, high), size in zip(bounds, real.shape[::-1]))
        return fits and said.dtype in (None, real.dtype) and _lies_so(said, real)
    if isinstance(said, (tuple, list)):
        return isinstance(real, (tuple, list)) and len(said) == len(real) and all(map(agrees, said, real))
    return not isinstance(said, Mismatch) and (real is OPAQUE or said == real)


def _lies_so(said, real):
    if said.strides is None or real.strides is None or real.numel == 0:
        return True
    if said.strides == ():
        return real.strides == ()
    steps = zip(real.shape, said.strides, real.steps)
    return all(size == 1 or mine == step or not isinstance(mine, int) for size, mine, step in steps)


def blurred(rng, meta):
    """Less than the truth about a tensor."""
    sizes = [UNKNOWN if rng.random() < 0.3 else size for size in meta.sizes]
    dtype = meta.dtype if rng.random() < 0.8 else None
    if sizes and rng.random() < 0.5:
        return Meta(sizes[rng.randint(0, len(sizes)) :], dtype, None, UNKNOWN)
    return Meta(sizes, dtype, None)


class Unassuming(Context):
    """Gives up where the usual rank would be assumed, which need not be the true one."""

    def shape_of(self, operand, names):
        return operand.shape


def state_of(layer, prefix=""):
    """The shapes of a layer's parameters and buffers by name, each with whether it is a buffer."""
    found = {}
    for name, value in vars(layer).items():
        if isinstance(value, Meta):
            found[prefix + name] = value.shape, name in layer.buffers
        elif isinstance(value, Layer):
            found |= state_of(value, f"{prefix}{name}.")
        elif isinstance(value, list) and value and isinstance(value[0], Layer):
            for number, child in enumerate(value):
                found |= state_of(child, f"{prefix}{name}.{number}.")
    return found


class Shadow:
    """Stands for a tensor, a module or a function in an expression, and runs the rules in its place."""

    def __init__(self, ctx, name, meta=None):
        vars(self).update(ctx=ctx, name=name, meta=meta)

    def __getattr__(self, name):
        if self.meta is None:
            return name if name in ("float32", "float64", "int64", "bool") else Shadow(self.ctx, f"{self.name}.{name}")
        if name == "shape":
            return self.meta.shape
        method = Shadow(self.ctx, f"{self.name}.{name}")
        return method(self) if name in ("T", "mT") else lambda *args, **keywords: method(self, *args, **keywords)

    def __call__(self, *args, **keywords):
        if self.name not in LAYERS:
            return self._run(RULES[self.name], args, keywords)
        layer = LAYERS[self.name](*unwrapped(args), **keywords)
        layer.training = True
        return lambda *inputs, **named: self._run(layer.forward, inputs, named)

    def _run(self, rule, args, keywords):
        owner = "paddle.Tensor" if self.name.startswith("paddle") else "torch.Tensor"
        result = rule(self.ctx, *unwrapped(args), **{key: unwrapped(value) for key, value in keywords.items()})
        return mapped(lambda meta: Shadow(self.ctx, owner, meta), result)


def _forward(name):
    setattr(Shadow, name, lambda self, *args: self.__getattr__(name)(*args))


for _name in dir(operator):
    for _method in (_name, _name.replace("__", "__r", 1)):
        if _name.startswith("__") and f"torch.Tensor.{_method}" in RULES:
            _forward(_method)


def unwrapped(value):
    if isinstance(value, slice):
        return slice(*unwrapped((value.start, value.stop, value.step)))
    if isinstance(value, (tuple, list)):
        return (list if isinstance(value, list) else tuple)(map(unwrapped, value))
    return value.meta if isinstance(value, Shadow) else value


def by_rules(ctx, framework, expression, metas):
    """The outcome of an expression in `x`, `y` and `z`."""
    root = Shadow(ctx, framework)
    names = {framework: root, "nn": root.nn, "F": root.nn.functional, "einops": Shadow(ctx, "einops")}
    names |= {name: Shadow(ctx, f"{framework}.Tensor", meta) for name, meta in zip("xyz", metas)}
    return outcome(lambda: unwrapped(eval(expression, names)))


def calls(name):
    """The shapes and the expression of each line in a table of calls."""
    for line in Path(__file__).with_name(name).read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            shapes, expression = line.split(" | ", 1)
            yield [tuple(map(int, shape.split("x"))) for shape in shapes.split()], expression


def variations(rng, shapes, count):
    """Shapes near these, many of which an operator refuses."""
    for _ in range(count):
        changed = [list(shape) for shape in shapes]
        one = rng.choice(changed)
        axis, kind = rng.randrange(len(one)), rng.random()
        if kind < 0.1:
            one.insert(axis, rng.choice([1, 2]))
        elif kind < 0.2 and len(one) > 1:
            del one[axis]
        elif kind < 0.6:
            one[axis] = rng.choice([1, 2, one[axis] + 1, one[axis] * 2])
        else:
            old, new = one[axis], rng.choice([1, 2, 3, one[axis] + 1, one[axis] + 2, one[axis] * 2])
            changed = [[new if size == old else size for size in shape] for shape in changed]
        yield list(map(tuple, changed))


def symbolic(shapes):
    """Every size but 1 becomes a symbol, as under `Dim.AUTO`."""
    return [
        Meta(
            [size if size == 1 else Symbol(f"{name}{axis}", example=size) for axis, size in enumerate(shape)], "float32"
        )
        for name, shape in zip("xyz", shapes)
    ]


def guards(ctx):
    return [
        question.test if question.decision.value is not False else negation(question.test) for question in ctx.questions
    ]


def check_calls(report, rng, framework, table, run):
    """Each call with plain sizes, with symbols and with gaps in what is known, against `run(expression, shapes)`."""
    for shapes, expression in calls(table):
        ctx, symbols = Context(), symbolic(shapes)
        general = by_rules(ctx, framework, expression, symbols)
        for varied in (shapes, *variations(rng, shapes, 12)):
            what, real = f"{expression} on {varied}", run(expression, varied)
            metas = [Meta(shape, "float32") for shape in varied]
            report.compare(what, by_rules(Context(), framework, expression, metas), real, complete=varied is shapes)
            if isinstance(real, Exception):
                continue
            vague = [blurred(rng, meta) for meta in metas]
            if (said := by_rules(Unassuming(), framework, expression, vague)) is not OPAQUE:
                report.compare(f"{what} known as {vague}", said, real)
            point = _point(symbols, varied)
            if (
                point is not None
                and not isinstance(general, Mismatch)
                and all(holds_for(guard, point) is not False for guard in guards(ctx))
            ):
                said = mapped(lambda meta, point=point: _at(meta, point), general)
                report.compare(f"{what} as {general}", said, real, complete=varied is shapes)


def _point(symbols, shapes):
    if [meta.ndim for meta in symbols] != list(map(len, shapes)):
        return None
    point = {symbol: size for meta, shape in zip(symbols, shapes) for symbol, size in zip(meta.shape, shape)}
    fixed = all(size == 1 for meta, shape in zip(symbols, shapes) for own, size in zip(meta.shape, shape) if own == 1)
    return point if fixed else None


def _at(meta, point):
    return Meta([substitute(size, point.get) for size in meta.sizes], meta.dtype, None, meta.rest)
