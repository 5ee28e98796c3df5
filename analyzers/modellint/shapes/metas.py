"""All that is known of a tensor but its values: shape, dtype and how it lies in memory."""

from __future__ import annotations

from typing import NamedTuple, NoReturn, TypeAlias

from modellint.shapes.dtypes import DType
from modellint.shapes.sizes import (
    UNKNOWN,
    VARYING,
    Expr,
    Size,
    Unknowable,
    depends_on_data,
    is_known,
    join,
    product,
    unknown_like,
)

Shape: TypeAlias = "tuple[Size, ...]"


class Meta:
    """Immutable. `Meta((2, 3), "float32")` is contiguous; `Meta((64,), rest=UNKNOWN)` is `[..., 64]`."""

    __slots__ = ("data_dependent", "dtype", "rest", "sizes", "strides")

    def __init__(
        self, sizes: Shape | list[Size], dtype: DType = None, strides: Shape | None = (), rest: Expr | None = None
    ) -> None:
        self.sizes = tuple(sizes)
        """All axes, or the last ones if there is a `rest`."""
        self.dtype = dtype
        self.strides = strides if rest is None or strides == () else None
        """Empty if it is contiguous, None if that is not known."""
        self.rest = rest
        """With an unknown rank, what stands for the axes before `sizes`: `UNKNOWN`, `VARYING` or an input's symbol."""
        self.data_dependent = rest is not None and rest.data_dependent
        for size in self.sizes:
            if type(size) is not int and depends_on_data(size):
                self.data_dependent = True

    @property
    def ranked(self) -> bool:
        return self.rest is None

    @property
    def shape(self) -> Shape:
        """Reading it when the rank is not known makes the operator's result unknown."""
        if self.rest is not None:
            raise Unknowable
        return self.sizes

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def numel(self) -> Size:
        return product(self.sizes) if self.rest is None else unknown_like(self.rest, *self.sizes)

    @property
    def is_sound(self) -> bool:
        """Whether the rule that made it kept arguments that are not known out of it."""
        is_whole = all(type(size) is int or isinstance(size, Expr) for size in (*self.sizes, *(self.strides or ())))
        return is_whole and (self.dtype is None or type(self.dtype) is str)

    @property
    def steps(self) -> Shape | None:
        """Its strides, spelt out even if it is contiguous."""
        return contiguous_strides(self.shape) if self.strides == () else self.strides

    @property
    def is_contiguous(self) -> bool | None:
        """The stride of an axis of size 1 does not count."""
        if not self.strides:
            return None if self.strides is None else True
        if not all(type(size) is int and size > 0 for size in self.sizes) or not all(map(is_known, self.strides)):
            return None
        axes = zip(self.sizes, self.strides, contiguous_strides(self.sizes))
        return all(size == 1 or stride == packed for size, stride, packed in axes)

    def size(self, axis: int) -> Size:
        """One axis, which with an unknown rank is known only near the end."""
        if self.rest is None or -len(self.sizes) <= axis < 0:
            return self.sizes[axis]
        return unknown_like(self.rest, *(self.sizes if axis >= 0 else ()))

    def new(self, shape: Shape | list[Size]) -> Meta:
        """A result with this dtype. Most kernels follow the layout of their input, so only a contiguous one tells."""
        return Meta(shape, self.dtype, () if self.strides == () else None)

    def with_last(self, count: int, sizes: Shape) -> Meta:
        """Like `new`, with these in the place of the last `count` axes. It works for an unknown rank."""
        kept = self.sizes[: max(len(self.sizes) - count, 0)]
        rest = self.rest if self.rest is None or count <= len(self.sizes) else unknown_like(self.rest)
        return Meta((*kept, *sizes), self.dtype, () if self.strides == () else None, rest)

    def blurred(self) -> Meta:
        """Nothing of it, but whether its shape depends on tensor values."""
        return Meta((), None, None, VARYING if self.data_dependent else UNKNOWN)

    def settled(self) -> Meta:
        """As a tool's input: whatever decided its sizes did so before the tool began."""
        if not self.data_dependent:
            return self
        sizes = [UNKNOWN if depends_on_data(size) else size for size in self.sizes]
        return Meta(sizes, self.dtype, None, None if self.rest is None else UNKNOWN)

    def to(self, dtype: DType) -> Meta:
        return self if dtype == self.dtype else Meta(self.sizes, dtype, self.strides, self.rest)

    def with_strides(self, strides: Shape | None) -> Meta:
        if strides and self.rest is None and strides == contiguous_strides(self.sizes):
            strides = ()
        return Meta(self.sizes, self.dtype, strides, self.rest)

    def join(self, other: Meta) -> Meta:
        """After a branch that leaves one or the other."""
        if self == other:
            return self
        dtype = self.dtype if self.dtype == other.dtype else None
        strides = self.strides if self.strides == other.strides else None
        shared = min(len(self.sizes), len(other.sizes))
        mine, theirs = self.sizes[len(self.sizes) - shared :], other.sizes[len(other.sizes) - shared :]
        sizes = tuple(map(join, mine, theirs))
        if self.rest is other.rest and len(self.sizes) == len(other.sizes):
            return Meta(sizes, dtype, strides, self.rest)
        before = [size for meta in (self, other) for size in (meta.rest, *meta.sizes[: len(meta.sizes) - shared])]
        return Meta(sizes, dtype, None, unknown_like(*(size for size in before if size is not None)))

    def _key(self) -> tuple[object, ...]:
        return self.sizes, self.dtype, self.strides, self.rest

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Meta) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __str__(self) -> str:
        return "[" + ", ".join(["..."] * (self.rest is not None) + [str(size) for size in self.sizes]) + "]"

    def __repr__(self) -> str:
        return f"{self.dtype or ''}{self}"


ANY_TENSOR = Meta((), None, None, UNKNOWN)


def contiguous_strides(shape: Shape) -> Shape:
    return tuple(product(shape[axis + 1 :]) for axis in range(len(shape)))


class Axis(NamedTuple):
    """A size together with where it was read, for the message of a mismatch."""

    size: Size
    operand: Meta | None = None
    """The very object that the rule was given."""
    axis: int | None = None
    setting: str = ""
    """The argument of the function, or of the layer's constructor, that gives it: `in_features`."""


def axis_of(operand: Meta, axis: int, setting: str = "") -> Axis:
    return Axis(operand.size(axis), operand, axis, setting)


class Opaque:
    """An argument of which nothing is known. A rule may ignore it; any use makes the result unknown."""

    def _refuse(self, *_: object) -> NoReturn:
        raise Unknowable

    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = __index__ = __float__ = _refuse
    __iter__ = __len__ = __getitem__ = __contains__ = __call__ = __neg__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __floordiv__ = __rfloordiv__ = __mod__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("__") else Unknowable


OPAQUE = Opaque()
