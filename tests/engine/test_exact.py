"""On networks of real size, the fast mode finds what the exact mode finds, or says what it left out."""

import pytest

TARGETS = ("eager", "fx", "script", "export", "pickle", "deepcopy")
RESNET = """
class Block(nn.Module):
    def __init__(self, given, width, stride, act):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(given, width, 1), nn.BatchNorm2d(width), act(),
            nn.Conv2d(width, width, 3, stride, 1), nn.BatchNorm2d(width), act(),
            nn.Conv2d(width, width * 4, 1),
        )
        self.width = width
        self.skip = nn.Conv2d(given, width * 4, 1, stride) if stride > 1 or given != width * 4 else nn.Identity()
        {init}

    def forward(self, x):
        {forward}
        return F.relu(self.body(x) + self.skip(x))


class Net(nn.Module):
    def __init__(self, depths, act=nn.ReLU):
        super().__init__()
        self.stem, given, stages = nn.Conv2d(3, 64, 7, 2, 3), 64, []
        for index, depth in enumerate(depths):
            blocks = []
            for number in range(depth):
                blocks.append(Block(given, 64 << index, 2 if index and not number else 1, act))
                given = 256 << index
            stages.append(nn.Sequential(*blocks))
        self.stages = nn.ModuleList(stages)
        self.apply(self._init_weights)

    def _init_weights(self, m):
        if isinstance(m, nn.Conv2d):
            nn.init.kaiming_normal_(m.weight)
            {weights}

    def forward(self, x):
        x = self.stem(x)
        for stage in self.stages:
            x = stage(x)
        return x.mean((2, 3))


def resnet50():
    model = Net((3, 4, 6, 3))
    {after}
    return model
"""
TRANSFORMER = """
class Block(nn.Module):
    def __init__(self, width, heads, rate):
        super().__init__()
        self.width, self.heads, self.rate = width, heads, rate
        self.norm, self.qkv = nn.LayerNorm(width), nn.Linear(width, width * 3)
        self.mlp = nn.Sequential(nn.Linear(width, width * 4), nn.GELU(), nn.Linear(width * 4, width))
        {init}

    def forward(self, x):
        b, n, c = x.shape
        q, k, v = self.qkv(self.norm(x)).reshape(b, n, 3, self.heads, -1).permute(2, 0, 3, 1, 4).unbind(0)
        x = x + F.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(b, n, c)
        {forward}
        return x + self.mlp(x)


class Net(nn.Module):
    def __init__(self, depth, width=768):
        super().__init__()
        self.blocks = nn.Sequential(*[Block(width, 12, 0.1 * (n // 8)) for n in range(depth)])
        for m in self.modules():
            if isinstance(m, nn.Linear):
                nn.init.trunc_normal_(m.weight)
                {weights}

    def forward(self, x):
        return self.blocks(x)


def large():
    model = Net(24)
    {after}
    return model
"""
BRANCH = "and x.sum() > 0: x = -x"
FAULTS = [
    (RESNET, "init", "if width > 256: self.scale = lambda x: x"),
    (RESNET, "forward", f"if self.width == 256 {BRANCH}"),
    (RESNET, "weights", "if m.out_channels == 1024: m.note = lambda: 1"),
    (RESNET, "after", "model.stages[2][4].act = lambda x: x"),
    (RESNET, "after", "model.stages[3][2].skip = nn.Conv2d(7, 2048, 1)"),
    (TRANSFORMER, "init", "if rate > 0.15: self.drop = lambda x: x"),
    (TRANSFORMER, "forward", f"if self.rate > 0.15 {BRANCH}"),
    (TRANSFORMER, "weights", "if m.in_features > 768: m.register_forward_hook(lambda *_: None)"),
    (TRANSFORMER, "after", "model.blocks[20].mlp[1].forward = lambda x: x"),
]


def written(network, **code):
    return network.format(**dict.fromkeys(("init", "forward", "weights", "after"), "pass") | code)


def places(analysis):
    return {(one.code, one.location.start.row, one.targets) for one in analysis.findings if one.severity != "info"}


@pytest.mark.parametrize("network", [RESNET, TRANSFORMER], ids=["resnet", "transformer"])
def test_a_sound_network_is_clear_in_both_modes(analyse, network):
    for exact in (False, True):
        analysis = analyse(written(network), targets=TARGETS[1:], exact=exact)
        assert not places(analysis) and not analysis.coverage.gaps


@pytest.mark.parametrize(("network", "slot", "fault"), FAULTS, ids=[fault for _, _, fault in FAULTS])
def test_a_fault_in_a_few_of_many_like_layers(analyse, network, slot, fault):
    fast, exact = (analyse(written(network, **{slot: fault}), targets=TARGETS, exact=mode) for mode in (False, True))
    assert places(exact)
    assert places(fast) <= places(exact)
    for *_, targets in places(exact) - places(fast):
        assert any(set(targets) <= set(gap.targets) and "--exact" in gap.advice for gap in fast.coverage.gaps)


def test_factories_that_are_left_out_are_a_gap(analyse):
    factories = "".join(f"\ndef net{depth}():\n    return Net((3, 4, {depth}, 3))\n" for depth in range(7, 19))
    code = written(RESNET, after="assert model").replace(
        "self.apply(", "if depths[2] == 18: self.f = lambda: 1\n        self.apply("
    )
    fast, exact = (analyse(code + factories, targets=("pickle",), verdicts=True, exact=mode) for mode in (False, True))
    assert places(exact) and not exact.coverage.gaps
    assert not places(fast) and "net18" in fast.coverage.unfollowed
    [verdict] = next(model.verdicts for model in fast.models if model.name == "Net")
    assert "model factory" in verdict.unknown[0]


def test_a_block_that_only_a_late_factory_names_is_no_root(found):
    block = "class Extra(nn.Module):\n    def forward(self, x, y=None):\n        return x if y is None else x + y\n"
    factories = "".join(f"\ndef net{depth}():\n    return Net((3, 4, {depth}, 3))\n" for depth in range(7, 19))
    late = "\ndef late():\n    return Net((1, 1), act=Extra)\n"
    assert "warning" not in dict(found(written(RESNET) + block + factories + late, targets=("fx",)))
