"""When a size that cannot work is reported, how gravely, and when it is not."""

import pytest

NET = """
class Net(nn.Module):
    def __init__(self, width, wide=None):
        super().__init__()
        self.first, self.second, self.wide = nn.Linear(width, 8), nn.Linear({second}, 2), wide

    def forward(self, x):
        {body}
"""
CHAIN = "return self.second(self.first(x))"
CALL = "model = Net(4)\nmodel(torch.randn(3, 4))\n"


def net(second="6", body=CHAIN):
    return NET.format(second=second, body=body)


def eager(analysis):
    return [(finding.name, finding.severity) for finding in analysis.findings if "eager" in finding.targets]


def test_a_finding_gives_both_sizes_and_where_they_come_from(analyse):
    (finding,) = analyse(net() + CALL).findings
    assert (finding.severity, finding.location.start.row) == ("error", 11)
    assert "8 features" in finding.message and "6 are expected" in finding.message
    assert [(one.location.start, one.message) for one in finding.related[:2]] == [
        ((8, 46), "8, in the shape [3, 8], comes from here"),
        ((8, 67), "`in_features` is 6"),
    ]
    assert [edit.content for edit in finding.fix.edits] == ["8"]


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        (net(), ("wrong-width", "warning")),
        (
            net("width", "b, n = x.shape\n        return self.first(x), self.second(torch.cat([x, x], 1))"),
            ("wrong-width", "warning"),
        ),
        (net() + "try:\n    Net(4)(torch.randn(3, 4))\nexcept KeyboardInterrupt:\n    pass", ("wrong-width", "error")),
        (net(body="return self.second(x) if x.sum() > 0 else x") + CALL, ("wrong-width", "warning")),
        (net("8") + "torch.export.export(Net(4), (torch.randn(3, 5),))", ("wrong-width", "warning")),
        (net(body="return self.first(x[:, :3]), self.second(x)") + CALL, ("wrong-width", "error")),
        (net(body="batch, length, width = x.shape") + CALL, ("wrong-rank", "error")),
        (net(body="return x.size(2)") + CALL, ("wrong-rank", "error")),
        (net(body="torch._assert(x.shape[1] == 5, 'width')") + CALL, ("failed-size-check", "error")),
        (net(body="if x.dim() != 3:\n            raise ValueError") + CALL, ("failed-size-check", "error")),
        ("import numpy as np\nnn.Linear(2, 2)(torch.from_numpy(np.ones((1, 2))))", ("wrong-dtype", "error")),
        ("def scenario():\n    return torch.randn(2, 3) @ torch.randn(2, 3)", ("sizes-differ", "error")),
    ],
)
def test_one_finding(analyse, program, expected):
    assert eager(analyse(program)) == [expected]


@pytest.mark.parametrize(
    "program",
    [
        net("wide"),
        net(body="b, n = x[-1].shape\n        return torch.cat([x[-1], x[-1]], 1) + x[0]").replace(
            "x):", "x: list[torch.Tensor]):"
        ),
        net(body="return torch.cat([x for _ in self.wide])").replace("wide=None", "wide=()"),
        "import numpy as np" + net(body="return torch.tensor(np.repeat(self.wide, x.shape[0])).transpose(0, 1)"),
        net(body="return self.second(self.first(x)) if self.wide.on else x").replace("wide=None", "wide"),
        net(body="return self.second(self.first(x)) if x.dim() == 2 else x"),
        net("8") + "try:\n    Net(4)(torch.randn(3, 5))\nexcept RuntimeError:\n    pass",
        net("8") + "import pytest\nwith pytest.raises(RuntimeError):\n    Net(4)(torch.randn(3, 5))",
        net(body="if (x >= x.shape[1]).any():\n            raise ValueError") + CALL,
        net(body="assert self.wide is not None") + CALL,
        net("8") + "with torch.autocast('cpu'):\n    Net(4)(torch.randn(3, 4).bfloat16())",
        net("8") + "import sys\nNet(4).to(sys.argv[1])(torch.randn(3, 4).double())",
        net("8") + "import sys\nout = Net(4)(torch.load(sys.argv[1]))\nassert out.shape == (3, 2)",
    ],
)
def test_no_finding(analyse, program):
    assert eager(analyse(program)) == []


def test_the_width_of_a_name_or_of_a_loop_is_not_rewritten(analyse):
    looped = "nn.Sequential(*[nn.Linear(4, 8) for _ in range(2)])(torch.randn(4))"
    for program in (net("width + 2") + CALL, looped):
        (finding,) = analyse(program).findings
        assert (finding.name, finding.fix) == ("wrong-width", None)


def test_asking_for_shapes_changes_no_finding(analyse):
    assert analyse(net() + CALL).findings == analyse(net() + CALL, shapes=False).findings


def test_loops_over_every_pixel_do_not_hide_the_rest_of_the_script(analyse):
    body = "for i in range(x.shape[1]):\n            for j in range(x.shape[2]):\n                x[:, i, j] = 0"
    found = analyse(net(body=body) + "Net(4)(torch.ones(1, 250, 250))\nnn.Linear(2, 2)(torch.ones(3))")
    assert eager(found) == [("wrong-width", "error")]


def test_the_defaults_of_a_checkpoint_that_is_not_in_sight_decide_nothing(analyse, tmp_path):
    (tmp_path / "transformers").mkdir()
    (tmp_path / "transformers" / "__init__.py").touch()
    program = """
        from transformers import PreTrainedConfig, PreTrainedModel

        class TinyConfig(PreTrainedConfig):
            def __init__(self, width=64):
                self.width = width

        class Tiny(PreTrainedModel):
            def __init__(self, config):
                super().__init__(config)
                self.embed = nn.Embedding(10, config.width)

            def forward(self, ids):
                return self.embed(ids)

        hidden = {}(torch.zeros(2, 5, dtype=torch.long))
        nn.Linear(96, 2)(hidden)
        """
    assert eager(analyse(program.format("Tiny(TinyConfig())"))) == [("wrong-width", "error")]
    loaded = analyse(program.format("Tiny.from_pretrained('someone/tiny')"))
    assert eager(loaded) == []
    assert [named.tensor.text for named in loaded.shapes.names if named.name == "hidden"] == ["[2, ?, ?]"]


SCALE = """
class Scale(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter({made})
        {init}

    def reset(self):
        self.weight.data.fill_(1)

    def forward(self, x):
        return x * self.weight

model = nn.Sequential(Scale())
{script}
"""
RUN = "model(torch.randn(3, 4))"


@pytest.mark.parametrize(
    ("made", "init", "script", "is_reported"),
    [
        ("torch.Tensor(4)", "", RUN, True),
        ("torch.empty(1, 4)", "", f"step = torch.optim.SGD(model.parameters())\n{RUN}", True),
        ("torch.Tensor(4)", "", "", False),
        ("torch.Tensor([1.0])", "", RUN, False),
        ("torch.Tensor(4).fill_(1)", "", RUN, False),
        ("torch.Tensor(4)", "self.reset()", RUN, False),
        ("torch.Tensor(4)", "", f"model[0].reset()\n{RUN}", False),
        ("torch.Tensor(4)", "", f"for p in model.parameters():\n    nn.init.ones_(p)\n{RUN}", False),
        ("torch.Tensor(4)", "", f"model.load_state_dict(torch.load('a.pt'))\n{RUN}", False),
        ("torch.Tensor(4)", "", f"import elsewhere\nelsewhere.restore(model)\n{RUN}", False),
    ],
)
def test_a_parameter_that_nothing_fills(analyse, made, init, script, is_reported):
    found = eager(analyse(SCALE.format(made=made, init=init, script=script)))
    assert found == [("uninitialised-parameter", "warning")] * is_reported


BANK = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("bank", torch.empty(0, 4))

    def forward(self, x):
        if self.bank.size(0) == 0:
            raise ValueError("fit it first")
        return x @ self.bank.T
"""


def test_a_model_that_waits_to_be_fitted_fails_only_where_it_is_called(analyse):
    assert not eager(analyse(BANK))
    assert [severity for _, severity in eager(analyse(BANK + "Net()(torch.ones(2, 4))"))] == ["error"]


@pytest.mark.parametrize(("order", "count"), [("[1, 0, 2]", 0), ("[1, 0, 2, 3]", 1)])
def test_the_list_that_paddle_returns_can_be_changed(analyse, order, count):
    script = f"""
import paddle
grids = paddle.meshgrid(paddle.arange(3), paddle.arange(4))
for index in range(len(grids)):
    grids[index] = grids[index][..., None]
paddle.transpose(paddle.concat(grids, axis=-1), {order})
"""
    assert len(eager(analyse(script))) == count


@pytest.mark.parametrize(("last", "count"), [(5, 0), (6, 1)])
def test_a_shape_of_paddle_is_a_list(analyse, last, count):
    script = f"""
import paddle
shape = paddle.ones([2, 3]).shape
shape.append({last})
paddle.ones([6, 5]).reshape(shape)
"""
    assert len(eager(analyse(script))) == count


def test_no_size_fault_inside_a_call_that_lacks_an_argument(analyse):
    outer = "class Outer(nn.Module):\n    def forward(self, x):\n        return Net(4)(x)\nOuter()(torch.ones(3, 4))"
    assert eager(analyse(net() + outer))
    assert not eager(analyse(net().replace("forward(self, x)", "forward(self, x, mask)") + outer))
