"""Configuration files, and flags over them."""

import pytest

from modellint.checker import Checker
from modellint.config import Options
from modellint.config.files import KEYS
from modellint.config.patterns import Patterns
from modellint.config.selectors import Selection
from tests.cli.workspace import BRANCHING, MODEL, ROOT, Workspace


def names(project: Workspace, *arguments: str) -> set[str]:
    return {name for name, _, _ in project.flagged(*arguments)}


def test_the_nearest_file_applies_and_flags_win(project: Workspace) -> None:
    project.write("pyproject.toml", '[tool.modellint]\ntargets = ["fx"]\n')
    project.write("gate.py", BRANCHING)
    project.write("own/modellint.toml", 'targets = ["pickle"]\n')
    project.write("own/gate.py", BRANCHING)
    project.write("plain/pyproject.toml", '[project]\nname = "plain"\n')
    project.write("plain/gate.py", BRANCHING)
    assert names(project) == {"gate.py", "plain/gate.py"}
    assert names(project, "--target", "pickle") == set()
    assert names(project, "--isolated") == set()
    assert names(project, "--config", "pyproject.toml") == {"gate.py", "own/gate.py", "plain/gate.py"}


def test_select_and_ignore(project: Workspace) -> None:
    project.write("model.py", MODEL)
    project.write("broken.py", "def f(:\n")
    project.write("modellint.toml", '[lint]\nignore = ["stored-lambda"]\n')
    assert names(project) == {"broken.py"}
    assert names(project, "--select", "ML3") == {"broken.py", "model.py"}
    assert names(project, "--extend-select", "ML301", "--ignore", "ML9") == {"model.py"}


@pytest.mark.parametrize(
    ("layers", "included"),
    [
        ([(None, [], [])], True),
        ([(["ML4"], [], [])], False),
        ([(["ML301"], [], ["ML3"])], True),
        ([(["ML3"], [], ["stored-lambda"])], False),
        ([(["ml301"], [], ["ML301"])], False),
        ([(["ML301"], [], []), (None, [], ["ALL"])], False),
        ([(["ML3"], [], []), (["ML4"], [], [])], False),
    ],
)
def test_the_narrower_selector_and_the_later_layer_win(layers: list, included: bool) -> None:
    assert Selection(layers).includes("ML301", "stored-lambda") is included


def test_severity_and_per_file_ignores(project: Workspace) -> None:
    for name in ("model.py", "legacy/old/model.py", "test_model.py"):
        project.write(name, MODEL)
    project.write(
        "pyproject.toml",
        '[tool.modellint.severity]\nML3 = "error"\nstored-lambda = "info"\n'
        '[tool.modellint.per-file-ignores]\n"legacy/**" = ["ML3"]\n"test_*.py" = ["stored-lambda"]\n',
    )
    [finding] = project.findings()
    assert (finding["filename"], finding["severity"]) == (str(project.folder / "model.py"), "info")
    assert project.findings("--min-severity", "warning", "--fix") == []
    assert project.read("model.py") == MODEL
    assert project.findings("--per-file-ignores", "model.py:ML301") == []


def test_source_roots_environment_models_and_leaves(project: Workspace) -> None:
    user = "from torch import nn\nfrom gate import Gate\n\nclass Net(nn.Module):\n"
    user += "    def __init__(self):\n        super().__init__()\n        self.gate = Gate()\n\n"
    project.write("net.py", user + "    def forward(self, x):\n        return self.gate(x)\n")
    project.write("third/party/gate.py", BRANCHING)
    project.write("../env/pyvenv.cfg", "home = /usr/bin\nversion = 3.11.0\n")
    project.write("../env/lib/python3.11/site-packages/gate.py", BRANCHING)

    def configured(lines: str) -> set[str]:
        project.write("modellint.toml", f'targets = ["fx"]\nmodels = ["Net"]\n{lines}\n')
        return {
            finding["filename"].rpartition("/")[2] for finding in project.findings() if finding["severity"] != "info"
        }

    assert configured("") == set()
    assert configured('src = ["third/party"]') == {"gate.py"}
    assert configured('src = ["third/party"]\nfx-leaves = ["Gate"]') == set()
    assert configured('python = "../env"') == {"net.py"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('target = ["fx"]', "Unknown key `target`. Did you mean `targets`?"),
        ('source-roots = ["lib"]', "Did you mean `src`?"),
        ("per_file_ignores = {}", "Did you mean `per-file-ignores`?"),
        ('targets = ["pikle"]', "Unknown target `pikle`. Did you mean `pickle`?"),
        ('ignore = ["stored_lambda"]', "Unknown rule `stored_lambda`. Did you mean `stored-lambda`?"),
        ('severity = {ML301 = "warn"}', "Did you mean `warning`?"),
        ('targets = "fx"', '`targets` must be a list of strings, such as ["fx"]'),
        ('targets = "fx, pickle"', 'such as ["fx", "pickle"]'),
        ('exclude = "old runs, *.{a,b}"', 'such as ["old runs", "*.{a,b}"]'),
        ('targets = ["fx, pickle"]', "Give each as a string of its own."),
        *((f"[{name}]", f"[{name}] would be ignored") for name in ("tool.ModelLint", "tool.model-lint", "modellint")),
        *((f"[{name}]", f"[{name}] would be ignored") for name in ("tools.modellint", "tool.modelint")),
        ('# “x”\ntargets =\u00a0["fx"]', "Line 3 holds the character NO-BREAK SPACE."),
        ('force-exclude = "yes"', "must be true or false"),
        ("targets = [", "Not valid TOML"),
        ('python = "gone"', "does not exist"),
    ],
)
def test_mistakes_are_errors_that_name_the_file(project: Workspace, text: str, message: str) -> None:
    project.write("pyproject.toml", f"[tool.modellint]\n{text}\n")
    project.write("model.py", MODEL)
    result = project.run("check")
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert "pyproject.toml" in result.err


def test_files_as_windows_editors_save_them(project: Workspace) -> None:
    text = '# 配置\r\n[tool.modellint]\r\nignore = ["ML301"]'
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "gbk"):
        project.write(f"{encoding}/pyproject.toml", text.encode(encoding))
        project.write(f"{encoding}/model.py", MODEL)
    assert project.findings() == []
    project.write("gbk/pyproject.toml", '[tool.modellint]\nexclude = ["模型"]'.encode("gbk"))
    assert "Save the file as UTF-8" in project.run("check").err


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        ("old", "a/old", True),
        ("*_pb2.py", "a/b/x_pb2.py", True),
        ("a/old", "a/old", True),
        ("./a/old/", "a/old", True),
        ("a\\old", "a/old", True),
        ("a/old", "b/a/old", False),
        ("**/{tests,docs}/*", "docs/conf.py", True),
        ("a/**/x.py", "a/x.py", True),
        ("a/**/x.py", "a/b/c/x.py", True),
    ],
)
def test_globs(glob: str, path: str, matches: bool) -> None:
    assert Patterns([(glob, "/my [v2] project")]).matches(f"/my [v2] project/{path}") is matches


def test_a_live_checker_notices_edits_and_obeys_distrust(project: Workspace) -> None:
    project.write("model.py", MODEL)
    project.write("modellint.toml", "")
    checker = Checker(cwd=str(project.folder), cache=False, trusted=False)
    assert checker.check(["model.py"]).findings
    project.write("modellint.toml", 'ignore = ["ML3"]\npython = "evil"\ncache-dir = "/etc"\n')
    assert not checker.check(["model.py"]).findings
    assert (checker.config("model.py").settings.python, checker.config("model.py").cache_dir) == (None, None)
    assert Checker(Options(select=("ML3",)), cwd=str(project.folder), cache=False, trusted=False).check(["."]).findings


def test_every_key_is_documented() -> None:
    manual = (ROOT / "docs" / "configuration.md").read_text()
    assert [key for key in KEYS if f"| `{key}` |" not in manual] == []
