"""The rules against torch: its own samples, a table of calls, random programs and the guards of export."""

import functools
import itertools

import einops
import einops.layers.torch
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_modules import module_db
from torch.utils._pytree import tree_flatten, tree_unflatten

from modellint.shapes import NO_FACTS, OPAQUE, Context, Meta, Mismatch
from modellint.shapes.operators import LAYERS, RULES
from tests.shapes.operators.comparing import (
    Unassuming,
    attempt,
    blurred,
    by_rules,
    calls,
    check_calls,
    guards,
    main,
    mapped,
    outcome,
    state_of,
    symbolic,
)

NAMES = {"torch": torch, "nn": torch.nn, "F": torch.nn.functional, "einops": einops}


def described(value):
    """A real argument as a rule gets it."""
    if isinstance(value, torch.Tensor):
        if value.layout != torch.strided or value.is_nested:
            return OPAQUE
        return Meta(tuple(value.shape), described(value.dtype), () if value.is_contiguous() else value.stride())
    if isinstance(value, (torch.dtype, torch.device, torch.memory_format, torch.layout)):
        return str(value).removeprefix("torch.")
    if isinstance(value, (tuple, list)):
        return (list if isinstance(value, list) else tuple)(map(described, value))
    if isinstance(value, dict):
        return {key: described(item) for key, item in value.items()}
    if value is NotImplemented:
        return TypeError()
    if isinstance(value, slice):
        return slice(*described((value.start, value.stop, value.step)))
    plain = value is None or value is ... or type(value) in (bool, int, float, complex, str, range)
    return value if plain or isinstance(value, Exception) else OPAQUE


def named(name):
    return functools.reduce(getattr, name.split(".")[1:], torch)


def _spoiled(rng, call):
    """The call with one tensor of another size, rank or dtype."""
    leaves, tree = tree_flatten(call)
    places = [n for n, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor) and leaf.ndim and leaf.numel()]
    if places:
        old = leaves[place := rng.choice(places)]
        axis = rng.randrange(old.ndim)
        changes = (
            lambda: torch.cat([old, old.narrow(axis, 0, 1)], axis),
            lambda: old.narrow(axis, 0, 1).contiguous(),
            lambda: old.select(axis, 0).contiguous(),
            lambda: old.unsqueeze(axis),
            lambda: old.to(rng.choice([torch.float32, torch.float64, torch.int64])),
        )
        leaves[place] = rng.choice(changes)()
    return tree_unflatten(leaves, tree)


def _compare_call(report, rng, what, rule, real, call, spoil):
    for args, keywords in (call, *[_spoiled(rng, call) for _ in range(spoil)]):
        given = described((args, keywords))
        result = described(attempt(real, *args, **keywords))
        report.compare(f"{what}{given}", outcome(rule, Context(), *given[0], **given[1]), result)
        if args is call[0] and not isinstance(result, Exception):
            vague = mapped(lambda meta: blurred(rng, meta), given)
            if (said := outcome(rule, Unassuming(), *vague[0], **vague[1])) is not OPAQUE:
                report.compare(f"{what}{given} known as {vague}", said, result)


def _some(rng, samples, count):
    samples = list(itertools.islice(samples, 10 * count))
    return rng.sample(samples, min(count, len(samples)))


def _operators():
    for op in op_db:
        name = next((name for name in (f"torch.{op.name}", f"torch.Tensor.{op.name}") if name in RULES), None)
        if name is not None and callable(named(name)):
            yield name, op


def error_samples(report, rng):
    for name, op in _operators():
        for error in op.error_inputs("cpu", set_seed=False) if op.error_inputs_func else ():
            sample = error.sample_input
            _compare_call(report, rng, name, RULES[name], named(name), ((sample.input, *sample.args), sample.kwargs), 0)


def operator_samples(report, rng):
    for name, op in _operators():
        for dtype, count in ((torch.float32, 12), (torch.int64, 2), (torch.bool, 1), (torch.complex64, 1)):
            if dtype in op.supported_dtypes("cpu"):
                for sample in _some(rng, op.sample_inputs("cpu", dtype, set_seed=False), count):
                    call = (sample.input, *sample.args), sample.kwargs
                    _compare_call(report, rng, name, RULES[name], named(name), call, spoil=1)


def layer_samples(report, rng):
    for info in module_db:
        name = f"torch.nn.{info.module_cls.__name__}"
        for sample in _some(rng, info.module_inputs_func(info, "cpu", torch.float32, False, False), 8):
            built, called = sample.constructor_input, sample.forward_input
            real = info.module_cls(*built.args, **built.kwargs).eval()
            args, keywords = described((built.args, built.kwargs))
            what = f"{name}{args, keywords}"
            if (mine := outcome(LAYERS.get(name), *args, **keywords)) is OPAQUE:
                report.compare(what, OPAQUE, None)
                continue
            _compare_call(report, rng, what, mine.forward, real, (called.args, called.kwargs), spoil=3)
            state = real.state_dict(keep_vars=True).items()
            expected = {key: (value.shape, not isinstance(value, torch.nn.Parameter)) for key, value in state}
            if "Lazy" not in name:
                report.compare(f"the state of {what}", state_of(mine), expected)


def _run(expression, shapes):
    tensors = {name: torch.rand(shape) for name, shape in zip("xyz", shapes)}
    return described(attempt(eval, expression, NAMES | tensors))


def table_of_calls(report, rng):
    check_calls(report, rng, "torch", "torch_calls.txt", _run)


def _index(rng):
    def part():
        ends = [rng.choice(["", "", str(rng.randint(-5, 5))]) for _ in range(2)]
        others = ["None", ":", ":", "::2", str(rng.randint(-3, 3)), "[0, 1]", "torch.zeros(2, 1, dtype=torch.int64)"]
        return rng.choice([":".join(ends), ":".join(ends), *others])

    parts = [part() for _ in range(rng.randint(1, 3))]
    if rng.random() < 0.3:
        parts.insert(rng.randint(0, len(parts)), "...")
    return ", ".join(parts) + ","


def _step(rng):
    a, b, n = rng.randint(-3, 2), rng.randint(-3, 2), rng.randint(1, 4)
    return rng.choice(
        [
            *[f"@[{_index(rng)}]"] * 4,
            *(
                f"@.transpose({a}, {b})",
                f"@.movedim({a}, {b})",
                f"@.unsqueeze({a})",
                f"@.squeeze({a})",
                "@.contiguous()",
            ),
            *("@.view(-1)", f"@.view({n}, -1)", f"@.view(-1, 2, {n})", f"@.reshape(-1, {n})", f"@.flatten({a}, {b})"),
            *(f"@.unsqueeze(0).expand({n}, -1, -1, -1)", f"@.chunk({n}, {a})[-1]", f"@.split({n}, {a})[-1]"),
            *(f"@.sum({a})", f"@.mean({a}, True)", f"torch.cat([@] * 2, {a})", f"torch.stack([@] * 2, {a})"),
            *(f"(@ * torch.ones({n}, 1))", f"@.matmul(torch.ones({n}, 3))", f"@.unfold({a}, {n}, 2)", "@.relu()"),
            *(f"F.pad(@, ({n}, 0))", f"F.max_pool1d(@, {n}, 2, ceil_mode={a > 0})", f"@.narrow({a}, 1, {n})"),
        ]
    )


def random_programs(report, rng):
    """Chains of views and slices, where it matters how each result lies in memory."""
    for _ in range(1500):
        shape, expression = tuple(rng.choice([1, 2, 3, 4, 6]) for _ in range(rng.randint(2, 4))), "x"
        for _ in range(5):
            longer = _step(rng).replace("@", expression)
            real = _run(longer, [shape])
            report.compare(f"{longer} on {shape}", by_rules(Context(), "torch", longer, [Meta(shape, "float32")]), real)
            if isinstance(real, Meta) and real.numel:
                expression = longer


class Calling(torch.nn.Module):
    def __init__(self, expression, inputs):
        super().__init__()
        self.expression, self.built = expression, torch.nn.ModuleList()
        self.forward(*inputs)

    def __getattr__(self, name):
        """As `nn` in the expression, which has at most one layer. It is built before the export."""
        if not name[0].isupper():
            return super().__getattr__(name)
        return lambda *args, **keywords: (self.built or self.built.append(named(f".nn.{name}")(*args, **keywords)))[0]

    def forward(self, *inputs):
        return eval(self.expression, NAMES | dict(zip("xyz", inputs)) | {"nn": self})


def _pattern(sizes):
    """Which sizes are fixed, and which are one and the same."""
    return [size if size.isdigit() else f"free {sizes.index(size)}" for size in sizes]


def export_guards(report, rng):
    """The questions of a rule fix and tie exactly the sizes that export does."""
    for shapes, expression in calls("torch_calls.txt"):
        ctx, symbols = Context(), symbolic(shapes)
        if "# no export" in expression or isinstance(by_rules(ctx, "torch", expression, symbols), Mismatch):
            continue
        facts = functools.reduce(lambda known, guard: known.assume(guard), guards(ctx), NO_FACTS)
        said = _pattern([str(facts.simplify(size)) for meta in symbols for size in meta.shape])
        inputs = tuple(map(torch.rand, shapes))
        free = tuple([torch.export.Dim.AUTO] * len(shape) for shape in shapes)
        program = attempt(torch.export.export, Calling(expression, inputs).eval(), inputs, dynamic_shapes=(free,))
        if not isinstance(program, Exception):
            given = program.graph.find_nodes(op="placeholder")[-len(shapes) :]
            program = _pattern([str(size) for node in given for size in node.meta["val"].shape])
        report.compare(f"{expression} on {shapes}", said, program, complete=True)


def names(report, rng):
    for name in [*RULES, *LAYERS]:
        if name.startswith("torch."):
            report.compare(name, True, not isinstance(attempt(named, name), AttributeError))


if __name__ == "__main__":
    torch.manual_seed(0)
    main([names, operator_samples, error_samples, layer_samples, table_of_calls, random_programs, export_guards])
