"""What a comparison with the frameworks cannot see: messages, doubts and sizes that depend on data."""

import pytest

from modellint.shapes import UNKNOWN, Context, Fault, Meta, Symbol, depends_on_data
from tests.shapes.operators.comparing import by_rules

batch, height = Symbol("batch"), Symbol("height")


def run(expression, *shapes, ctx=None):
    metas = [shape if isinstance(shape, Meta) else Meta(shape, "float32") for shape in shapes]
    return by_rules(ctx or Context(), "torch", expression, metas)


@pytest.mark.parametrize(
    ("expression", "fault", "message"),
    [
        ("nn.Linear(5, 2)(x)", Fault.WIDTH, "the input has 6 features, but 5 are expected"),
        ("nn.Conv1d(3, 2, 7)(x)", Fault.RANGE, "a kernel that spans 7 does not fit an axis of size 6"),
        ("nn.BatchNorm2d(3)(x)", Fault.RANK, "the input has shape [2, 3, 6], but must have 4 axes"),
        ("x + x.mT", Fault.SIZES, "shapes [2, 3, 6] and [2, 6, 3] do not broadcast: 6 is not 3"),
        ("nn.Embedding(9, 2)(x)", Fault.DTYPE, "the index of an embedding is float32, but must be int64 or int32"),
        (
            "x.view(-1, 5)",
            Fault.RESHAPE,
            "a tensor of shape [2, 3, 6] cannot be given the shape [-1, 5]: 36 elements do not divide by 5",
        ),
    ],
)
def test_a_mismatch_says_what_did_not_fit(expression, fault, message):
    mismatch = run(expression, (2, 3, 6))
    assert (mismatch.fault, mismatch.message) == (fault, message)


def test_a_wrong_width_names_the_setting_to_change():
    found, needed = run("nn.Conv2d(4, 8, 1, groups=2)(x)", (batch, 6, height, height)).sides
    assert (found.size, needed.size, needed.setting) == (6, 4, "in_channels")


@pytest.mark.parametrize(
    ("input", "target", "doubted"),
    [((8, 1), (8,), True), ((batch,), (batch, 1), True), ((1, 1), (1,), False), ((8, 3), (3,), False)],
)
def test_a_loss_that_compares_every_pair_is_doubted(input, target, doubted):
    ctx = Context()
    assert run("nn.MSELoss()(x, y)", input, target, ctx=ctx).shape == ()
    assert [doubt.fault for doubt in ctx.doubts] == [Fault.LOSS] * doubted


@pytest.mark.parametrize(
    ("expression", "axes"),
    [
        ("x[x[:, 0, 0] > 0]", [True, False, False]),
        ("x[:, x[0] > 0]", [False, True]),
        ("x.nonzero()", [True, False]),
        ("x.unique(dim=1)", [False, True, False]),
        ("x[:, : x.sum().long()]", [False, True, False]),
        ("x[x[:, 0, 0] > 0].sum(0)", [False, False]),
        ("x.index_select(1, torch.arange(2))", [False, False, False]),
    ],
)
def test_data_dependence_goes_by_axis(expression, axes):
    assert list(map(depends_on_data, run(expression, (batch, 3, 6)).shape)) == axes


def test_half_precision_may_come_from_autocast():
    assert run("nn.Linear(6, 2)(x.half())", (4, 6)) == Meta((4, 2), None)


def test_the_last_axes_are_followed_when_the_rank_is_not_known():
    expression = "torch.cat([nn.Linear(6, 4)(x)] * 2, -1).unsqueeze(-1)[..., :3, :]"
    assert str(run(expression, Meta((), "float32", None, UNKNOWN))) == "[..., 3, 1]"
