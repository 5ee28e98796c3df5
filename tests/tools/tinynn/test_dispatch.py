"""The dispatch family: where a finding sits, how grave it is, and what its fix leaves."""

from textwrap import dedent

import pytest

from tests.proofs.labels import ENTRY, parse, stored_cases
from tests.proofs.linter import Linter, listing, modellint

HEAD = "import torch\nimport torch.nn.functional as F\nfrom torch import nn\n"
TINYNN = "# needs: TinyNeuralNetwork==0.1.0\n"
PACKAGE = """
from collections import OrderedDict
from torch import nn

class Gelu(nn.Module):
    def __init__(self):
        super().__init__()
        self.act = nn.functional.gelu

    def forward(self, input):
        return self.act(input)

class Builder(OrderedDict):
    def __getitem__(self, key):
        return super().__getitem__(key)()

ACT2FN = Builder({"gelu": Gelu, "relu": nn.ReLU, "tanh": nn.Tanh})

def block(name):
    return nn.Sequential(nn.Linear(4, 4), ACT2FN[name])
"""


def model(stored, top="", call="self.act"):
    body = f"""
        class Net(nn.Module):
            def __init__(self, name):
                super().__init__()
                self.name = name
                self.act = {stored}

            def forward(self, x):
                return {call}(x)
        """
    return f"{HEAD}{top}\n{dedent(body)}"


@pytest.fixture(scope="module")
def linter(tmp_path_factory):
    return Linter(tmp_path_factory.mktemp("dispatch"))


@pytest.fixture
def with_package(tmp_path):
    """Checks a program in an environment that has TinyNN and the package `zoo`. Returns the output and the program."""
    site = tmp_path / "env/lib/python3.11/site-packages"
    site.mkdir(parents=True)
    (tmp_path / "env/pyvenv.cfg").write_text("version = 3.11.0\n")
    (site / "zoo.py").write_text(PACKAGE)
    (site / "TinyNeuralNetwork-0.1.0.dist-info").mkdir()
    (tmp_path / "project").mkdir()

    def check(source, *flags):
        path = tmp_path / "project" / ENTRY
        path.write_text(source)
        options = ["--isolated", "--no-cache", "--jobs", "1", "--python", tmp_path / "env", *flags]
        status, output, errors = modellint("check", *options, ENTRY, cwd=path.parent)
        assert status in (0, 1), errors
        return " ".join(output.split()), path.read_text()

    return check


def test_installed_table_is_reported_on_the_users_line(with_package):
    source = model('ACT2FN["gelu"]', "from zoo import ACT2FN")
    output, _ = with_package(source)
    assert "main.py:10:20: warning ML101" in output
    assert "zoo.py:8:20: the cause, in an installed package" in output
    assert "self.act = nn.GELU()" in with_package(source, "--fix")[1]


def test_open_key_is_a_condition(with_package):
    output, _ = with_package(model("ACT2FN[name]", "from zoo import ACT2FN"))
    assert "Only if `self.act` is or calls a `Gelu`" in output


def test_safe_entry_is_quiet(with_package):
    assert "ML101" not in with_package(model('ACT2FN["relu"]', "from zoo import ACT2FN"))[0]


def test_model_that_only_holds_the_activation_is_not_replaced(with_package):
    source = model('block("gelu")', "from zoo import block")
    output, after = with_package(source, "--fix", "--unsafe-fixes")
    assert "ML101" in output
    assert after == source


def test_lookup_that_builds_a_layer_is_one_finding(with_package):
    source = model("None", "from zoo import ACT2FN", "ACT2FN[self.name]")
    assert with_package(source)[0].count("ML102 lookup-in-forward [fx, script]") == 1


def test_imported_operator_warns_only_when_asked(linter):
    case = parse("cat", {ENTRY: TINYNN + model("None", "from torch import flatten", "flatten")})
    assert not linter.findings([case], None)[case]
    assert [finding["code"] for finding in linter.findings([case], "tinynn")[case]] == ["ML101"]


def test_each_imported_builtin_is_fixed(linter):
    source = model("None", "from torch import sigmoid, tanh, relu", "sigmoid").replace("(x)", "(tanh(relu(x)))")
    case = parse("imports", {ENTRY: TINYNN + source})
    assert len(linter.findings([case], None)[case]) == 3
    fixed = linter.fixed([case], "tinynn", unsafe=False)[case].files[ENTRY]
    assert "torch.sigmoid(torch.tanh(torch.relu(x)))" in fixed
    assert "sigmoid," not in fixed and "import relu" not in fixed


def test_old_torch_has_gelu_in_python(linter):
    case = parse("old", {ENTRY: "# needs: torch==1.10.2\n" + model("F.gelu")})
    assert not linter.findings([case], "tinynn")[case]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tinynn_stored_builtin", "self.nonlinear = nn.GELU()"),
        ("tinynn_partial", 'self.act = nn.GELU(approximate="tanh")'),
        ("tinynn_tensor_method", "self.act = nn.Tanh()"),
        ("tinynn_from_import", "self.second(F.softplus(self.first(x)))"),
        ("tinynn_default_argument", "def _tanh(x):\n    return torch.tanh(x)"),
        ("tinynn_import_time_table", '"gelu": _gelu,'),
        ("tinynn_in_place_function", "self.first(x).relu_()"),
    ],
)
def test_fix_clears_the_finding(linter, name, expected):
    case = next(case for case in stored_cases() if case.name.rpartition("/")[2] == name)
    fixed = linter.fixed([case], "tinynn", unsafe=True)[case]
    assert expected in fixed.files[ENTRY]
    left = linter.findings([fixed], "tinynn")[fixed]
    assert not left, listing(left)


def test_attribute_that_takes_keywords_stays_a_function(linter):
    source = model("F.gelu").replace("self.act(x)", 'self.act(x, approximate="tanh")')
    case = parse("keywords", {ENTRY: source})
    assert linter.findings([case], "tinynn")[case]
    assert linter.fixed([case], "tinynn", unsafe=True)[case].files == case.files
