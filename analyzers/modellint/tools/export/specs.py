"""Read `dynamic_shapes` against the example inputs, as torch does."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial

from modellint.interpreter import NONE, Call, Const, Dict, Instance, Items, Machine, Seq, Value, Where, constant
from modellint.interpreter.objects import payload
from modellint.lint.queries import Rewrite
from modellint.models.inputs import parameters, unwrapped
from modellint.models.layers import is_layer
from modellint.models.tensors import Tensor, meta_of
from modellint.tools.export.dims import Collection, DimValue
from modellint.tools.export.facts import AxisIgnored, BadExample, BadShapes
from modellint.tools.export.fixes import calls as fixes
from modellint.tools.export.wording import declarations
from modellint.tools.tracing.dynamic import SMALLEST, Dim, Dynamic, DynamicAxis, Freedom, leaves
from modellint.tools.tracing.refusals import Refusal

_REJECTS = "torch.export rejects `dynamic_shapes`"
_DEEPEST = 6


def named_inputs(vm: Machine, forward: Value, given: Call) -> tuple[dict[str, Value], bool]:
    """The examples by parameter, in the order of the signature; and whether those are all that torch sees."""
    function, named = unwrapped(forward), parameters(vm, forward)
    inputs = {one.name: value for one in named if (value := given.get(one.position, one.name)) is not None}
    rest = given.args[sum(one.position is not None for one in named) :]
    if function is None:
        return {f"input {number}": value for number, value in enumerate(rest)} | given.kwargs, False
    if rest and function.node.args.vararg:
        inputs[function.node.args.vararg.arg] = Seq(vm, "tuple", Items(tuple(rest)))
    return inputs | given.kwargs, not rest and given.kwargs.keys() <= inputs.keys()


class Reader:
    """`where` is the argument `dynamic_shapes`. With `names`, a string stands for a `Dim`, as for ONNX."""

    def __init__(self, vm: Machine, where: Where, names: bool = False) -> None:
        self.vm = vm
        self.where = where
        self.names = names
        self.refusals: list[Refusal] = []
        """What `torch.export.export` would say. The caller records them."""
        self._axes: list[DynamicAxis] = []
        self._exact = True

    def read(self, model: Value, given: Call, shapes: Value | None, complete: bool = True) -> Dynamic:
        """`complete` says that `given` has all the inputs."""
        if shapes is None or shapes is NONE or _members(shapes) == {}:
            return Dynamic()
        forward = model.attribute(self.vm, "forward", self.where.node) if is_layer(model) else model
        inputs, is_plain = named_inputs(self.vm, forward or model, given)
        if isinstance(shapes, Collection):
            self._collection(inputs, given, shapes)
        elif (specs := _members(shapes)) is None:
            self._exact = False
        else:
            by_name = isinstance(payload(shapes), Dict)
            fits = specs.keys() == inputs.keys() if by_name else len(specs) == len(inputs)
            if not fits and complete and is_plain:
                self._other_inputs(list(inputs), shapes, specs, by_name)
                return Dynamic()
            self._exact, known = fits, len(self.refusals)
            for number, (name, value) in enumerate(inputs.items()):
                if (spec := specs.get(name if by_name else number)) is not None:
                    self._match(name, value, spec, _DEEPEST)
            if not (complete and is_plain):
                del self.refusals[known:]
        self._check_examples()
        return Dynamic(tuple(self._axes), self._exact)

    def _refuse(self, why: str, advice: str = "", rewrite: Rewrite | None = None) -> None:
        self.refusals.append(BadShapes(self.where, "export", f"{_REJECTS}: {why}.", advice, rewrite=rewrite))

    def _other_inputs(self, names: list[str], shapes: Value, specs: dict[Hashable, Value], by_name: bool) -> None:
        if not by_name:
            why = f"it has {len(specs)} {'entry' if len(specs) == 1 else 'entries'}, for the inputs {_listed(names)}"
            return self._refuse(why, "give one entry for each input, with `None` for a static one")
        why = f"its keys are {_listed(list(specs))}, but must be the parameters of `forward` that get an example"
        rewrite = partial(fixes.match_keys, shapes=shapes, names=names)
        return self._refuse(f"{why}: {_listed(names)}", "use those names, with `None` for a static input", rewrite)

    def _collection(self, inputs: dict[str, Value], given: Call, shapes: Collection) -> None:
        tensors = {value: path for name, one in inputs.items() for path, value in leaves(one, name)}
        self._exact = shapes.shapes.keys() <= tensors.keys()
        for value, spec in shapes.shapes.items():
            if isinstance(value, Tensor) and value in tensors:
                self._tensor(tensors[value], value, spec)
        rows = [[leaf for value in one.values() for _, leaf in leaves(value)] for one in (given, *shapes.examples)]
        for first, *others in zip(*rows) if shapes.examples else ():
            metas = [meta_of(other) for other in others]
            self._exact &= not isinstance(first, Tensor) or all(meta.ranked for meta in metas)
            for axis, sizes in enumerate(zip(*[meta.sizes for meta in metas if meta.ranked])):
                if isinstance(first, Tensor) and len({size for size in sizes if isinstance(size, int)}) > 1:
                    self._axes.append(DynamicAxis(tensors.get(first, "an input"), first, axis, Dim(Freedom.DYNAMIC)))

    def _match(self, path: str, value: Value, spec: Value, depth: int) -> None:
        items, specs = _members(value), _members(spec)
        is_known = specs is not None or isinstance(spec, (Const, DimValue))
        if isinstance(value, Tensor):
            self._tensor(path, value, spec)
        elif isinstance(value, Const) and spec is not NONE and is_known:
            is_hint = isinstance(spec, DimValue) and not (spec.dim and spec.dim.name)
            if type(value.value) is not int or not (is_hint or type(constant(spec)) is int):
                self._refuse(f"`{path}` is no tensor, and so has no axes", "give `None` for it")
            self._exact &= not is_hint
        elif items is None or not is_known or not depth:
            self._exact &= spec is NONE
        elif specs is not None and items.keys() == specs.keys() and (self.names or _same_kind(value, spec)):
            for key, item in items.items():
                self._match(f"{path}[{key!r}]", item, specs[key], depth - 1)
        elif isinstance(value, (Seq, Dict)):
            kind = value.type_name().removeprefix("builtins.")
            shape = f"with the keys {_listed(list(items))}" if isinstance(value, Dict) else f"of {len(items)}"
            self._refuse(f"`{path}` is a {kind} {shape}, and its entry is not", f"make the entry such a {kind} too")
        else:
            self._exact = False

    def _tensor(self, path: str, tensor: Tensor, spec: Value) -> None:
        meta, entries = meta_of(tensor), _members(spec)
        if entries is None:
            if spec is not NONE and isinstance(spec, (Const, DimValue)):
                self._refuse(f"the entry for `{path}` names no axis", "write it as `{0: dim}`")
            self._exact &= isinstance(spec, (Const, DimValue))
            return
        if meta.ranked and isinstance(spec, Seq) and len(entries) != meta.ndim:
            why = f"`{path}` has {meta.ndim} axes, and its entry lists {len(entries)}"
            return self._refuse(why, "list every axis, or use a dict such as `{0: dim}`")
        for axis, entry in entries.items():
            if type(axis) is int:
                self._axis(path, tensor, axis, entry)

    def _axis(self, path: str, tensor: Tensor, axis: int, entry: Value) -> None:
        meta, given = meta_of(tensor), constant(entry)
        is_name = self.names and isinstance(given, str)
        dim = entry.dim if isinstance(entry, DimValue) else Dim(Freedom.AUTO, given) if is_name else None
        if dim is None:
            size = DynamicAxis(path, tensor, axis, Dim(Freedom.AUTO)).size
            if isinstance(given, str):
                rewrite = partial(fixes.dim_for_name, name=given)
                self._refuse(f"axis {axis} of `{path}` is given as a string", "use `torch.export.Dim`", rewrite)
            elif type(given) is int and size not in (None, given):
                why = f"the number {given} says that axis {axis} of `{path}` has that size, and it has {size}"
                self._refuse(why, "use a `Dim` for a size that varies")
            self._exact &= isinstance(entry, (Const, DimValue))
        elif dim.freedom is not Freedom.NAMED and (axis < 0 or (not is_name and meta.ranked and axis >= meta.ndim)):
            why = "a negative axis" if axis < 0 else "an axis that is not there"
            message = f"torch.export leaves `{path}` static: it ignores `{dim}` on {why}."
            self.refusals.append(AxisIgnored(self.where, "export", message, "count the axis from 0"))
        elif meta.ranked and not -meta.ndim <= axis < meta.ndim:
            self._refuse(f"`{path}` has the shape {meta}, and so no axis {axis}")
        else:
            self._axes.append(DynamicAxis(path, tensor, axis % meta.ndim if meta.ranked else axis, dim))

    def _check_examples(self) -> None:
        firsts: dict[str, DynamicAxis] = {}
        for declared in self._axes:
            dim, size = declared.dim, declared.size
            first = firsts.setdefault(dim.name, declared) if dim.freedom is Freedom.NAMED else declared
            root = None if size is None else dim.root_of(size)
            if (first.dim.low, first.dim.high) != (dim.low, dim.high):
                self._refuse(f"two `Dim`s are named `{dim.name}`, with different ranges", "make one, and use it twice")
            elif dim.low * dim.scale + dim.offset < 0:
                self._refuse(f"`{dim}` can be negative", f"give `{dim.name}` a `min`")
            elif size is None:
                continue
            elif root is None:
                self._example(declared, f"which is not of the form `{dim}`", "use an example that is")
            elif root < (1 if self.names else SMALLEST):
                least = dim.scale * max(SMALLEST, int(dim.low)) + dim.offset
                rewrite = partial(fixes.larger_example, declared=declared, size=least)
                why = "and torch fixes every size of 0 or 1"
                self._example(declared, why, f"use an example of size {least} or more there", rewrite)
            elif not dim.low <= root <= dim.high:
                self._example(
                    declared, "which is outside the range of its `Dim`", "widen the range, or change the example"
                )
            elif first.size is not None and first.dim.root_of(first.size) != root:
                self._example(
                    declared, f"which does not fit {first}, which has {first.size}", "give each size its own name"
                )

    def _example(self, declared: DynamicAxis, why: str, advice: str, rewrite: Rewrite | None = None) -> None:
        is_silent = declared.dim.freedom is Freedom.AUTO
        outcome = "gives a program for one size only" if is_silent else "fails"
        message = f"torch.export {outcome}: {declared} has size {declared.size} in the example, {why}."
        causes = [(declared.example.where, "the example"), *declarations([declared])]
        kind = AxisIgnored if is_silent else BadExample
        self.refusals.append(kind(self.where, "export", message, advice, causes, rewrite))


def _members(value: Value) -> dict[Hashable, Value] | None:
    """What a container holds, by key or position, if all of it is known."""
    inner = payload(value)
    if isinstance(inner, Seq) and inner.content.exact:
        return dict(enumerate(inner.content.values))
    return dict(inner.table) if isinstance(inner, Dict) and inner.exact else None


def _same_kind(value: Value, spec: Value) -> bool:
    is_own_class = isinstance(value, Instance) or isinstance(spec, Instance) or type(value) not in (Seq, Dict)
    return is_own_class or value.type_name() == spec.type_name()


def _listed(names: list[str] | list[Hashable]) -> str:
    return ", ".join(f"`{name}`" for name in names) or "none"
