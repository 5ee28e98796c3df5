"""Shapes of models that nothing calls: axes and open arguments are symbols."""


def shapes(analysis):
    return {named.name: named.tensor.text for named in analysis.shapes.names}


def test_a_convolution_names_the_axes(analyse):
    found = analyse("""
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.conv = nn.Conv2d(3, 64, 3, 2, 1)

            def forward(self, image):
                x = self.conv(image)
                third = F.interpolate(x, (int(x.shape[2] / 3), 8))
                kept = x[x > 0]
                return third, kept
        """)
    assert shapes(found) == {
        "image": "[batch, 3, height, width]",
        "x": "[batch, 64, (height + 1) // 2, (width + 1) // 2]",
        "third": "[batch, 64, (height + 1) // 6, 8]",
        "kept": "[n]",
    }


def test_unpacking_and_open_arguments_name_the_axes(analyse):
    found = analyse("""
        class Heads(nn.Module):
            def __init__(self, dim, heads, ratio=2.0):
                super().__init__()
                self.heads, self.up = heads, nn.Linear(dim, int(dim * ratio))

            def forward(self, x):
                B, N, C = x.shape
                wide = self.up(x)
                split = x.reshape(B, N, self.heads, C // self.heads)
                return wide, split
        """)
    assert shapes(found) == {"x": "[B, N, dim]", "wide": "[B, N, 2 * dim]", "split": "[B, N, heads, dim // heads]"}


def test_jaxtyping_annotations_share_their_axes(analyse):
    found = analyse("""
        from jaxtyping import Float, Int64

        def mix(a: Float[torch.Tensor, "rows inner"], b: Float[torch.Tensor, "inner 2*rows"] | None):
            product = a @ b
            return product

        class Embed(nn.Module):
            def forward(self, ids: Int64[torch.Tensor, "*batch length"]):
                doubled = torch.cat([ids, ids], -1)
                return doubled
        """)
    assert (shapes(found)["product"], shapes(found)["doubled"]) == ("[rows, 2 * rows]", "[..., 2 * length]")


def test_a_paddle_spec_gives_the_input(analyse):
    found = analyse("""
        import paddle

        class Net(paddle.nn.Layer):
            def forward(self, x):
                flat = x.transpose([0, 2, 1]).reshape([0, -1])
                return flat

        paddle.jit.save(Net(), "net", input_spec=[paddle.static.InputSpec([None, 3, 5])])
        """)
    assert shapes(found)["flat"] == "[batch, 15]"


def test_a_call_in_sight_wins_over_symbols(analyse):
    found = analyse("""
        class Pool(nn.Module):
            def forward(self, x):
                return F.max_pool2d(x, 2)

        model = Pool()
        for size in (8, 12):
            out = model(torch.randn(1, 3, size, size))
        """)
    assert [named.tensor.text for named in found.shapes.names if named.name == "x"] == [
        "[1, 3, 8, 8]",
        "[1, 3, 12, 12]",
    ]
