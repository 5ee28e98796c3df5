"""Each limit is met exactly, or says that it was met. A gap counts only for the models that it can affect."""

import pytest

from modellint.interpreter.limits import FAST

ALL = ("eager", "fx", "script", "trace", "export", "compile", "onnx", "pickle", "deepcopy", "tinynn", "ppq", "nncase")
LONG_RUN = "for _ in range(250): pass"


def net(init="pass", forward="pass", arguments="", name="Net"):
    init, forward = (code.replace("\n", "\n        ") for code in (init, forward))
    return (
        f"class {name}(nn.Module):\n    def __init__(self{arguments}):\n        super().__init__()\n        {init}\n"
        f"    def forward(self, x):\n        {forward}\n        return x\n"
    )


@pytest.fixture
def verdicts(analyse):
    """By model: `blocked`, `clear`, or the first thing that was not followed."""

    def run(code, target, **settings):
        models = analyse(code, targets=(target,), verdicts=True, **settings).models
        return {
            model.name: "blocked" if verdict.blockers else (*verdict.unknown, "clear")[0]
            for model in models
            for verdict in model.verdicts
        }

    return run


@pytest.mark.parametrize(
    "forward",
    [
        "a = b = None\nfor _ in range(self.n):\n    if b is not None and b.sum() > 0: x = -x\n    b = a\n    a = x",
        "seen = []\nfor _ in range(self.n):\n    if seen and seen[-1].sum() > 0: x = -x\n    seen.append(x)",
        "seen = ()\nfor _ in range(self.n):\n    if seen and seen[-1].sum() > 0: x = -x\n    seen += (x,)",
        "i = 0\nwhile i < self.n:\n    if i == 7 and x.sum() > 0: x = -x\n    i += 1",
        "last = 0\nwhile True:\n    if last > 0: x = -x\n    if self.n(): break\n    last = x.sum()",
        "last = 0\nfor _ in range(1000):\n    if last > 0: x = -x\n    last = x.sum()",
        "try:\n    if self.n: raise KeyError\nexcept LookupError:\n    if x.sum() > 0: x = -x",
    ],
)
def test_a_later_round_or_a_handler_is_reached(verdicts, forward):
    assert verdicts(net("self.n = n", forward, ", n"), "fx") == {"Net": "blocked"}


@pytest.mark.parametrize(
    ("init", "forward"),
    [
        (
            "self.all = nn.ModuleList()\nfor i in range(n):\n    self.all.append(nn.Linear(n, i))\n    n = n * 2",
            "outputs = ()\nfor layer in self.all:\n    x = layer(x)\n    outputs = outputs + (x,)",
        ),
        ("self.n = n", "table = {}\nfor i in range(self.n):\n    table[i] = x\n    x = x + 1"),
    ],
)
def test_an_ordinary_loop_of_unknown_length_settles(verdicts, init, forward):
    assert verdicts(net(init, forward, ", n: int"), "fx") == {"Net": "clear"}


def test_a_loop_that_does_not_settle_says_so(verdicts):
    chain = (
        "a = b = c = d = e = f = g = None\nfor _ in range(self.n):\n    g = f; f = e; e = d; d = c; c = b; b = a; a = x"
    )
    assert "still change after 5 rounds" in verdicts(net("self.n = n", chain, ", n"), "fx")["Net"]


def test_weight_initialisation_runs_in_a_large_model(verdicts):
    parts = "self.parts = nn.Sequential(*[nn.Linear(4, n) for n in range(40)])"
    initialiser = "def init_weights(m):\n    if getattr(m, 'out_features', 0) == 17:\n        m.scale = lambda: 1\n"
    assert verdicts(initialiser + net(f"{LONG_RUN}\n{parts}\nself.apply(init_weights)"), "pickle") == {"Net": "blocked"}


def test_a_layer_that_changed_between_two_calls_runs_again(verdicts):
    gate = net("self.on = False", "if self.on and x.sum() > 0: x = -x", name="Gate")
    calls = "self.gate(x)\nself.gate.on = True\nself.gate(x)"
    assert verdicts(gate + net(f"{LONG_RUN}\nself.gate = Gate()", calls), "fx")["Net"] == "blocked"


@pytest.mark.parametrize("target", ["pickle", "deepcopy"])
@pytest.mark.parametrize(
    "made",
    [
        "missing.build()",
        "[missing.Registry('a').build()]",
        "hydra.utils.instantiate(make)",
        "make(3)",
        "nn.Sequential(undefined())",
    ],
)
def test_a_part_from_unknown_code_is_not_clear(verdicts, made, target):
    code = "import hydra, missing\n" + net(f"self.part = {made}", arguments=", make")
    assert verdicts(code, target)["Net"].startswith("what `")


def test_an_open_option_is_no_gap(verdicts):
    assert verdicts(net("self.a = size * 2\nself.b = cfg.name.lower()", arguments=", size, cfg"), "pickle") == {
        "Net": "clear"
    }


def test_a_decorator_that_is_not_followed_counts_for_its_own_model(verdicts):
    code = "from missing import wrap\n" + net().replace("    def forward", "    @wrap\n    def forward")
    found = verdicts(code + net(name="Other") + "@wrap\n" + net(name="Third") + "a = Net(), Other(), Third()\n", "fx")
    assert found["Other"] == "clear"
    assert found["Net"].startswith("the decorator `@wrap`") and found["Third"].startswith("the decorator `@wrap`")


FINISHING = """
class Finishing({base}):
    def __call__(cls):
        made = super().__call__()
        made.scale = lambda: 1
        return made
"""


@pytest.mark.parametrize("script", ["", "model = Net()\n"])
def test_what_a_metaclass_adds_is_judged_or_is_a_gap(verdicts, script):
    model = net().replace("(nn.Module)", "(nn.Module, metaclass=Finishing)") + script
    assert verdicts(FINISHING.format(base="type") + model, "pickle") == {"Net": "blocked"}
    found = verdicts("import missing\n" + FINISHING.format(base="missing.Meta") + model, "pickle")
    assert found["Net"].startswith("what `Finishing.__call__` makes of `Net`")


def test_a_model_that_intercepts_every_read_is_not_clear(verdicts):
    hook = "    def __getattribute__(self, name):\n        return super().__getattribute__(name)\n"
    found = verdicts(net().replace("    def forward", hook + "    def forward") + net(name="Other"), "fx")
    assert found["Other"] == "clear" and found["Net"].startswith("`Net.__getattribute__`")


ENDLESS = "def dig(n):\n    return dig(n + 1)\n"


def test_a_gap_survives_a_cached_call_and_spares_other_models(verdicts):
    models = net("dig(0)", name="First") + net("dig(0)", name="Second") + net(name="Third")
    found = verdicts(f"{ENDLESS}{models}{LONG_RUN}\na = First(), Second(), Third()\n", "pickle")
    assert found.pop("Third") == "clear"
    assert ["nested too deeply" in reason for reason in found.values()] == [True, True]


def test_a_gap_survives_a_shared_global(verdicts):
    models = net("self.n = TABLE[0]", name="First") + net("self.n = TABLE[0]", name="Second") + net(name="Third")
    found = verdicts(f"{ENDLESS}TABLE = [1, dig(0)]\n{models}", "pickle")
    assert found.pop("Third") == "clear"
    assert ["nested too deeply" in reason for reason in found.values()] == [True, True]


def test_a_constructor_that_raises_names_the_line_and_what_to_do(verdicts):
    code = net("if size < 1: raise ValueError(size)", arguments=", size=0") + net(name="Other")
    found = verdicts(code + "a = Other()\nb = Net()\n", "pickle")
    assert found["Other"] == "clear"
    assert "`raise ValueError(size)`" in found["Net"] and "arguments that get past this line" in found["Net"]


def test_a_walk_down_a_deep_model_is_no_endless_recursion(verdicts):
    walk = "def walk(m):\n    for child in m.children():\n        walk(child)\n"
    nest = "t = nn.Identity() if flag else nn.GELU()\nfor _ in range(12): t = nn.Sequential(t)\nself.t = t\nwalk(self)"
    assert verdicts(walk + net(nest, arguments=", flag"), "pickle") == {"Net": "clear"}


def test_the_exact_mode_goes_past_the_budget(verdicts):
    code = net("for a in 'ab' * 25:\n    for b in 'ab' * 25:\n        for c in 'ab' * 25: pass\nself.f = lambda: 1")
    assert "--exact" in verdicts(code, "pickle")["Net"]
    assert verdicts(code, "pickle", exact=True) == {"Net": "blocked"}


SHARED = {
    "lists": "self.a = [[[[0] * 200] * 200] * 200] * 200\nself.b = self.a == self.a, str(self.a)\n"
    "copy.deepcopy(self.a)",
    "dicts": "t = {}\nfor _ in range(40): t = {'a': t, 'b': t}\nself.a = t, t == t, copy.deepcopy(t), pickle.dumps(t)",
    "layers": "t = nn.ReLU()\nfor _ in range(40): t = nn.Sequential(t, t)\nself.t = t",
    "a container in itself": "self.t = nn.Sequential()\nself.t.append(self.t)",
    "a dict as a size": "self.t = nn.Sequential(nn.PReLU({}), nn.LayerNorm([{}]), nn.GroupNorm(1, []))",
    "one class or another": "self.t = nn.ReLU()\nif flag: self.t.__class__ = nn.GELU",
}


@pytest.mark.parametrize("kind", SHARED)
def test_shared_and_odd_structure_ends_without_an_error(analyse, kind):
    forward = "if isinstance(x) or isinstance(x, list, tuple): x = x[0]\nx = self.t(x)"
    code = net(f"self.t = nn.ReLU()\n{SHARED[kind]}\nself.f = lambda: 1", forward, ", flag")
    assert "ML301" in [finding.code for finding in analyse(code, targets=ALL, verdicts=True).findings]


def test_a_default_may_build_its_own_class(found):
    assert found(net("self.f = lambda: child", arguments=", child=Net()"), targets=("pickle",)) == [
        ("warning", "stored-lambda")
    ]


def test_a_long_chain_of_bases_is_followed(verdicts):
    chain = "".join(f"class C{n + 1}(C{n}): pass\n" for n in range(120))
    assert verdicts(net("self.f = lambda: 1", name="C0") + chain, "pickle")["C120"] == "blocked"


def test_the_fixes_of_one_function_are_limited_and_that_is_said(analyse):
    lambdas = "\n".join(f"self.f{n} = lambda x: x * 2" for n in range(FAST.fixes + 2))
    findings = analyse(net(lambdas), targets=("pickle",)).findings
    assert [finding.fix is None for finding in findings] == [False] * FAST.fixes + [True] * 2
    assert "`--fix`" in findings[-1].advice


@pytest.mark.parametrize(
    ("ending", "settings", "is_reached"),
    [
        ("return model", {}, False),
        ("return model", {"exact": True}, True),
        ("torch.fx.symbolic_trace(model)", {}, True),
    ],
)
def test_a_long_function_with_no_model_or_tool_in_sight_ends_early(analyse, ending, settings, is_reached):
    code = net("self.flag = flag", "if self.flag and x.sum() > 0: x = -x", ", flag=False")
    code += "def step(table):\n    table.clear()\ndef pipeline():\n    for _ in 'x' * 64:\n        for _ in 'x' * 64:\n"
    code += f"            step([]); step([])\n    model = Net(flag=True)\n    {ending}\n"
    analysis = analyse(code, targets=("fx",), **settings)
    assert bool(analysis.findings) == is_reached
    told = [gap.message for gap in analysis.coverage.gaps]
    assert told == ([] if is_reached else ["Could not follow `pipeline` to its end, within the limit of steps."])
