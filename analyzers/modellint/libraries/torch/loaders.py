"""The batches of a `DataLoader`, which are how most scripts give a model its inputs."""

import ast
from contextlib import suppress

from modellint.interpreter import (
    NONE,
    Const,
    Dict,
    Instance,
    Items,
    Machine,
    OutOfBudget,
    Plain,
    Raised,
    Seq,
    Value,
    constant,
    tuple_of,
)
from modellint.interpreter.described import each
from modellint.interpreter.objects import Opaque
from modellint.models.events import Eager
from modellint.models.measures import Array, value_of
from modellint.models.tensors import Kind, Origin, Tensor
from modellint.shapes import UNKNOWN, Meta, Size

TENSORS, SUBSET = each("torch.utils.data", "TensorDataset Subset")
_SAMPLE_STEPS = 500
"""A dataset whose `__getitem__` takes longer gives batches of which nothing is known."""
_NUMBERS = {bool: "bool", int: "int64", float: "float64"}


class Loader(Opaque):
    __slots__ = ()

    def iterate(self, vm: Machine, node: ast.AST, how: str) -> Items:
        call = self.made_by
        is_custom = call.more or any(
            (call.get(None, key) or NONE) is not NONE for key in ("collate_fn", "batch_sampler")
        )
        size, dataset = call.get(1, "batch_size") or Const(1), call.arg(0, "dataset")
        if is_custom or size is NONE or (sample := _sample(vm, dataset, node)) is None:
            return super().iterate(vm, node, how)
        return Items((_batch(vm, sample, _first_batch(value_of(size), dataset), node),), False)


def _first_batch(size: object, dataset: Value) -> Size:
    rows = dataset.made_by.get(0) if isinstance(dataset, Opaque) and dataset.name == TENSORS else None
    count = rows.meta.sizes[0] if isinstance(rows, Tensor) and rows.meta.ranked and rows.meta.sizes else None
    return UNKNOWN if not isinstance(size, int) else min(size, count) if isinstance(count, int) else size


def _sample(vm: Machine, dataset: Value, node: ast.AST) -> Value | None:
    """Reading one leaves no trace: what a dataset does is no part of any model."""
    if isinstance(dataset, Opaque) and dataset.name == SUBSET:
        return _sample(vm, dataset.made_by.arg(0, "dataset"), node)
    with vm.sandbox(Eager(), _SAMPLE_STEPS, symbolic=False), suppress(Raised, OutOfBudget):
        if isinstance(dataset, Opaque) and dataset.name == TENSORS and dataset.made_by.rest is None:
            return tuple_of(vm, *[rows.item(vm, Plain(int), node) for rows in dataset.made_by.args])
        if isinstance(dataset, Instance):
            return dataset.invoke(vm, "__getitem__", [Plain(int)], node)
    return None


def _batch(vm: Machine, sample: Value, size: Size, node: ast.AST, depth: int = 3) -> Value:
    """As `default_collate`."""
    if depth and isinstance(sample, Seq) and sample.content.exact:
        return Seq(vm, "list", Items(tuple(_batch(vm, one, size, node, depth - 1) for one in sample.content.values)))
    if depth and isinstance(sample, Dict):
        return Dict(vm, {key: _batch(vm, one, size, node, depth - 1) for key, one in sample.table.items()})
    if isinstance(sample, Array) or (isinstance(sample, Tensor) and sample.kind is Kind.TENSOR):
        row = sample.meta.settled()
    elif type(constant(sample)) in _NUMBERS:
        row = Meta((), _NUMBERS[type(constant(sample))])
    else:
        return Plain()
    batch = Tensor(vm.where(node), Origin.UNKNOWN)
    batch.operands = (sample,) if isinstance(sample, Tensor) else ()
    batch.meta = Meta((size, *row.sizes), row.dtype) if row.ranked else Meta(row.sizes, row.dtype, (), UNKNOWN)
    return batch
