"""Linear algebra and Fourier transforms."""

from __future__ import annotations

from collections import namedtuple
from functools import cache
from typing import Any

from modellint.shapes import Context, Fault, Meta, Size, Unknowable, axis_of, eq, minimum
from modellint.shapes.dtypes import promote
from modellint.shapes.operators.broadcasting import broadcast, result_type
from modellint.shapes.operators.common import (
    as_size,
    both,
    complex_of,
    floated,
    fresh,
    function,
    is_integral,
    linalg,
    need_floats,
    need_rank,
    real_of,
    resized,
    several_axes,
    under,
)
from modellint.shapes.operators.convolution import slid
from modellint.shapes.operators.joins import fit_padding
from modellint.shapes.table import Rule

fft = under("torch.fft")


@cache
def _result_class(fields: tuple[str, ...]) -> Any:
    return namedtuple("Result", fields)


def _named(**fields: Meta) -> Any:
    return _result_class(tuple(fields))(**fields)


def _matrix(ctx: Context, input: Meta) -> Meta:
    need_rank(ctx, input, 2)
    need_floats(ctx, input)
    return input.with_strides(None)


def square(ctx: Context, input: Meta, *_: object, **__: object) -> Meta:
    matrix = _matrix(ctx, input)
    ctx.same(axis_of(input, -2), axis_of(input, -1), Fault.SIZES, "the matrix must be square, but is {0} by {1}")
    return matrix


def _scalar(ctx: Context, input: Meta) -> Meta:
    return square(ctx, input).with_last(2, ())


def _spectrum(ctx: Context, input: Meta, *_: object, **__: object) -> Meta:
    return square(ctx, input).with_last(1, ()).to(real_of(input.dtype))


both("inverse cholesky matrix_exp cholesky_inverse")(linalg("inv cholesky matrix_exp")(square))
both("matrix_power")(linalg("matrix_power")(lambda ctx, input, n: square(ctx, input.to(None)).to(input.dtype)))
both("det logdet")(linalg("det")(_scalar))
linalg("eigvalsh")(_spectrum)
linalg("eigvals")(lambda ctx, input: _spectrum(ctx, input).to(complex_of(input.dtype)))
linalg("eigh")(lambda ctx, input, UPLO="L": _named(eigenvalues=_spectrum(ctx, input), eigenvectors=square(ctx, input)))
linalg("inv_ex")(lambda ctx, input, **_: _named(inverse=square(ctx, input), info=_scalar(ctx, input).to("int32")))
linalg("cholesky_ex")(lambda ctx, input, **_: _named(L=square(ctx, input), info=_scalar(ctx, input).to("int32")))
linalg("matrix_rank")(lambda ctx, input, *_, **__: _matrix(ctx, input).with_last(2, ()).to("int64"))


@linalg("eig")
def eig(ctx: Context, input: Meta) -> Any:
    vectors = square(ctx, input).to(complex_of(input.dtype))
    return _named(eigenvalues=vectors.with_last(1, ()), eigenvectors=vectors)


@both("slogdet")
@linalg("slogdet")
def slogdet(ctx: Context, input: Meta) -> Any:
    return _named(sign=_scalar(ctx, input), logabsdet=_scalar(ctx, input).to(real_of(input.dtype)))


@both("pinverse")
@linalg("pinv")
def pinv(ctx: Context, input: Meta, rcond: object = None, **_: object) -> Meta:
    if isinstance(rcond, Meta):
        raise Unknowable
    return _matrix(ctx, input).with_last(2, (input.size(-1), input.size(-2)))


@both("trace")
def trace(ctx: Context, input: Meta) -> Meta:
    need_rank(ctx, input, 2, 2)
    return Meta((), "int64" if is_integral(input.dtype) else input.dtype)


@linalg("svd")
def svd(ctx: Context, input: Meta, full_matrices: bool = True, **_: object) -> Any:
    matrix, rows, columns = _matrix(ctx, input), input.size(-2), input.size(-1)
    rank = minimum(rows, columns)
    return _named(
        U=matrix.with_last(2, (rows, rows if full_matrices else rank)),
        S=matrix.with_last(2, (rank,)).to(real_of(input.dtype)),
        Vh=matrix.with_last(2, (columns if full_matrices else rank, columns)),
    )


@both("svd")
def legacy_svd(ctx: Context, input: Meta, some: bool = True, compute_uv: bool = True) -> Any:
    left, values, right = svd(ctx, input, not (some and compute_uv))
    return _named(U=left, S=values, V=pinv(ctx, right))


linalg("svdvals")(lambda ctx, input, **_: svd(ctx, input).S)


@linalg("qr")
def qr(ctx: Context, input: Meta, mode: str = "reduced") -> Any:
    left = svd(ctx, input, mode == "complete").U
    return _named(
        Q=Meta((0,), input.dtype) if mode == "r" else left, R=left.with_last(2, (left.size(-1), input.size(-1)))
    )


@linalg("solve")
def solve(ctx: Context, A: Meta, B: Meta, *, left: bool = True) -> Meta:
    if B.ndim == 1 or (B.ndim == A.ndim - 1 and all(ctx.branch(eq(a, b)) for a, b in zip(A.shape, B.shape))):
        return solve_triangular(ctx, A, B.with_last(0, (1,))).with_last(1, ())
    return solve_triangular(ctx, A, B, left=left)


@linalg("solve_triangular")
def solve_triangular(ctx: Context, A: Meta, B: Meta, *, left: bool = True, **_: object) -> Meta:
    batch = broadcast(ctx, _scalar(ctx, A), _matrix(ctx, B).with_last(2, ()))
    message = "there are {0} right-hand values for a system of {1} equations"
    ctx.same(axis_of(B, -2 if left else -1), axis_of(A, -1), Fault.SIZES, message)
    return batch.with_last(0, (B.size(-2), B.size(-1))).to(A.dtype)


both("cholesky_solve")(lambda ctx, input, input2, upper=False: solve_triangular(ctx, input2, input))


def _transform(kind: str, default_axes: Any) -> Rule:
    """`kind` says whether it goes from real numbers to half a spectrum, back, or between whole ones."""

    def transform(
        ctx: Context, input: Meta, s: Any = None, dim: Any = default_axes, norm: Any = None, n: Any = None
    ) -> Meta:
        s = s if n is None else n
        wanted = s if s is None or isinstance(s, (tuple, list)) else [s]
        if dim is None:
            dim = range(input.ndim) if wanted is None else range(-len(wanted), 0)
        axes = several_axes(ctx, dim, input)
        result, dtype = input.with_strides(None), floated(ctx, input.dtype)
        for axis, given in zip(axes, wanted or [-1] * len(axes)):
            size: Size = input.size(axis) if as_size(given) == -1 else as_size(given)
            if axis == axes[-1] and kind == "half":
                size = size // 2 + 1
            elif axis == axes[-1] and kind == "real" and as_size(given) == -1:
                size = 2 * (size - 1)
            result = resized(result, axis, size)
        return result.to(real_of(dtype) if kind == "real" else complex_of(dtype))

    return transform


for _suffix, _axes in (("", -1), ("2", (-2, -1)), ("n", None)):
    for _names, _kind in (("fft ifft", "whole"), ("rfft ihfft", "half"), ("irfft hfft", "real")):
        fft(" ".join(name + _suffix for name in _names.split()))(_transform(_kind, _axes))
fft("fftshift ifftshift")(lambda ctx, input, dim=None: fresh(input))
fft("fftfreq")(lambda ctx, n, d=1.0, dtype=None, **_: Meta((as_size(n),), dtype or ctx.default_dtype))
fft("rfftfreq")(lambda ctx, n, d=1.0, dtype=None, **_: Meta((as_size(n) // 2 + 1,), dtype or ctx.default_dtype))


@both("stft")
def stft(
    ctx: Context,
    input: Meta,
    n_fft: Size,
    hop_length: Size | None = None,
    win_length: object = None,
    window: object = None,
    center: bool = True,
    pad_mode: object = "reflect",
    normalized: object = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
) -> Meta:
    need_rank(ctx, input, 1, 2)
    width, hop = as_size(n_fft), as_size(n_fft) // 4 if hop_length is None else as_size(hop_length)
    fit_padding(ctx, axis_of(input, -1), (width // 2,) if center else (), pad_mode)
    frames = slid(ctx, axis_of(input, -1), width, hop, width // 2 * 2 if center else 0, 1)
    real = all(each.dtype == real_of(each.dtype) for each in (input, window) if isinstance(each, Meta))
    bins = width // 2 + 1 if (real if onesided is None else onesided) else width
    dtype = promote(input.dtype, window.dtype) if isinstance(window, Meta) else input.dtype
    result = input.with_last(1, (bins, frames)).with_strides(None)
    if return_complex or (return_complex is None and not real):
        return result.to(complex_of(dtype))
    return result.with_last(0, (2,)).to(real_of(dtype))


@function("block_diag")
def block_diag(ctx: Context, *tensors: Meta) -> Meta:
    shapes = [(1, 1, *each.shape)[-2:] for each in tensors]
    return Meta([sum(sizes) for sizes in zip(*shapes)] or (1, 0), result_type(ctx, *[t.new((1,)) for t in tensors]))
