"""What `--fix` says of each model, `--only-complete`, and the look of the code that fixes write."""

import pytest

from modellint.lint.layout import folded
from tests.cli.workspace import Workspace

MODELS = """\
from torch import nn


class Easy(nn.Module):
    def forward(self, x):
        return x.sum(0) / len(x)


class Hard(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, y):
        for _ in range(int(y.max())):
            y = self.fc(y)
        return y / len(y)
"""
PADDED = """

class {name}(nn.Module):
    def forward(self, {x}):
        if {x}.shape[-1] % 2:
            {x} = nn.functional.pad({x}, (0, {amount}))
        return {x}.relu()
"""
FIX = ("check", "--target", "fx", "--fix")


def test_each_model_is_told_of(project: Workspace) -> None:
    project.write("models.py", MODELS)
    assert project.run(*FIX).out.endswith("Clear after the fixes: Easy (fx).\nStill to mend: Hard (fx, 1 place).\n")
    assert "len(" not in project.read("models.py")


def test_only_complete_leaves_the_other_models_alone(project: Workspace) -> None:
    project.write("models.py", MODELS)
    result = project.run(*FIX, "--only-complete")
    assert project.read("models.py") == MODELS.replace("len(x)", "x.size(0)")
    assert "Fixed 1 finding." in result.out
    assert "Still to mend: Hard (fx, 2 places)." in result.out
    assert result.status == 1


def test_only_complete_tells_the_models_of_one_script_apart(project: Workspace) -> None:
    project.write("../env/pyvenv.cfg", "")
    zoo = MODELS.replace("self, x):", "self, x, **more):").replace("len(x)", "len(more)")
    project.write(
        "../env/lib/python3.11/site-packages/zoo.py",
        zoo.replace("self, y):", "self, y, **more):").replace("fc(y)", "fc(y, **more)"),
    )
    calls = "".join(f"torch.fx.symbolic_trace({name}())\n" for name in ("Easy", "Hard"))
    project.write("trace.py", f"import torch\nfrom zoo import Easy, Hard\n\n{calls}")
    result = project.run(*FIX, "--unsafe-fixes", "--only-complete", "--python", "../env")
    assert "Clear after the fixes: Easy (fx)." in result.out
    assert "trace(Easy())" not in project.read("trace.py")
    assert "trace(Hard())" in project.read("trace.py")


def test_another_file_is_edited_only_if_it_is_checked(project: Workspace) -> None:
    norm = "from torch import nn\n\n\nclass Norm(nn.BatchNorm1d):\n    pass\n"
    project.write("norm.py", norm)
    project.write(
        "net.py",
        "from torch import nn\nfrom norm import Norm\n\n\nclass Net(nn.Module):\n    def __init__(self):\n"
        "        super().__init__()\n        self.norm = Norm(4)\n\n"
        "    def forward(self, x):\n        return self.norm(x)\n",
    )
    project.run(*FIX, "--unsafe-fixes", "net.py")
    assert project.read("norm.py") == norm
    project.run(*FIX, "--unsafe-fixes")
    assert "class Norm(FxLeaf, nn.BatchNorm1d):" in project.read("norm.py")


def test_a_layer_that_is_also_traced_alone_gets_the_fix_that_its_parent_needs(project: Workspace) -> None:
    parent = (
        "class Net(nn.Module):\n    def __init__(self):\n        super().__init__()\n        self.hard = Hard()\n\n"
    )
    parent += "    def forward(self, x):\n        return self.hard(x)\n\n\n"
    calls = "torch.fx.symbolic_trace(Hard())\ntorch.fx.symbolic_trace(Net())\n"
    project.write("models.py", f"import torch\n{MODELS}\n\n{parent}{calls}")
    project.run(*FIX, "--unsafe-fixes")
    assert "class Hard(FxLeaf, nn.Module):" in project.read("models.py")


def test_only_complete_needs_a_fixing_run(project: Workspace) -> None:
    result = project.run("check", "--only-complete")
    assert result.status == 2
    assert "needs --fix or --diff" in result.err


def test_equal_helpers_are_one_and_namesakes_name_their_user(project: Workspace) -> None:
    classes = [("Stem", "x", 1), ("Neck", "maps", 1), ("WideHead", "x", 3)]
    text = "".join(PADDED.format(name=name, x=x, amount=amount) for name, x, amount in classes)
    project.write("models.py", "from torch import nn\n" + text)
    assert project.run(*FIX).status == 0
    fixed = project.read("models.py")
    assert fixed.count("@torch.fx.wrap") == 2
    assert "maps = _pad_if_needed(maps)" in fixed
    assert "x = _pad_if_needed_for_wide_head(x)" in fixed


def test_new_lines_keep_to_the_configured_length(project: Workspace) -> None:
    project.write("pyproject.toml", "[tool.ruff]\nline-length = 60\n")
    check = 'assert x.shape[1] == 3, "expected an image in RGB"\n        return x'
    project.write("models.py", MODELS.partition("\n\nclass Hard")[0].replace("return x.sum(0) / len(x)", check))
    assert project.run(*FIX).status == 0
    assert max(map(len, project.read("models.py").splitlines())) <= 60
    assert "torch._assert(\n" in project.read("models.py")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("f(short)", ["f(short)"]),
        ("function(first, second)", ["function(", "  first, second", ")"]),
        ("f(first_one, 'a, (b', third)", ["f(", "  first_one,", "  'a, (b',", "  third,", ")"]),
        ("f(a * b for a, b in the_pairs)", ["f(", "  a * b for a, b in the_pairs", ")"]),
        ("table[a_rather_long_single_key]", ["table[", "  a_rather_long_single_key", "]"]),
        ("layer(a_long_argument).view(-1)", ["layer(a_long_argument).view(-1)"]),
        ("an_opening_that_never_closes(a,", ["an_opening_that_never_closes(a,"]),
    ],
)
def test_folding_keeps_the_meaning(code: str, expected: list[str]) -> None:
    assert folded(code, "", "", 20, "  ") == expected
