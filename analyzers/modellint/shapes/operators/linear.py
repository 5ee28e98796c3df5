"""Matrix products."""

from __future__ import annotations

from modellint.shapes import Context, DType, Fault, Layer, Meta, Size, axis_of, layer, rule


@rule("torch.nn.functional.linear")
def linear(ctx: Context, input: Meta, weight: Meta, bias: Meta | None = None) -> Meta:
    found, needed = axis_of(input, -1), axis_of(weight, -1, "in_features")
    ctx.same(found, needed, Fault.WIDTH, "the input has {0} features, but {1} are expected")
    return input.with_last(1, weight.shape[:-1]).with_strides(())


@layer("torch.nn.Linear")
class Linear(Layer):
    def __init__(
        self, in_features: Size, out_features: Size, bias: bool = True, device: object = None, dtype: DType = None
    ) -> None:
        self.in_features, self.out_features = in_features, out_features
        self.weight = Meta((out_features, in_features), dtype or "float32")
        self.bias = Meta((out_features,), dtype or "float32") if bias else None

    def forward(self, ctx: Context, input: Meta) -> Meta:
        return linear(ctx, input, self.weight, self.bias)
