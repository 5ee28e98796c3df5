"""One real traceback, in the forms in which people bring it, leads to the same line."""

import html
import json
import re

import pytest

from tests.cli.workspace import notebook
from tests.proofs.linter import modellint

MODEL = """\
import torch
from torch import nn


class Gate(nn.Module):
    def forward(self, x):
        if x.sum() > 0:
            return x
        return x if x.max() > 1 else -x


class Skip(nn.Module):
    def __init__(self):
        super().__init__()
        self.skip = lambda x: x
"""
SCRIPT = "import torch\nfrom nets.model import Gate\n\ntorch.fx.symbolic_trace(Gate())\n"
ERROR = "torch.fx.proxy.TraceError: symbolically traced variables cannot be used as inputs to control flow"
TORCH = "/opt/env/lib/python3.12/site-packages/torch"
PLAIN = f"""\
Traceback (most recent call last):
  File "/srv/job/ship.py", line 4, in <module>
    torch.fx.symbolic_trace(Gate())
  File "{TORCH}/fx/_symbolic_trace.py", line 1435, in symbolic_trace
    graph = tracer.trace(root, concrete_args)
            ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/srv/job/nets/model.py", line 7, in forward
    if x.sum() > 0:
  File "{TORCH}/fx/proxy.py", line 577, in __bool__
    return self.tracer.to_bool(self)
{ERROR}
"""
LAUNCHER = f"""\
Traceback (most recent call last):
  File "{TORCH}/distributed/launcher/api.py", line 264, in launch_agent
    raise ChildFailedError(
torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
"""
WRAPPED = """
The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "/srv/job/ship.py", line 4, in <module>
    torch.fx.symbolic_trace(Gate())
RuntimeError: shipping failed
"""
IPYTHON = f"""\
---------------------------------------------------------------------------
TraceError                                Traceback (most recent call last)
Cell In[3], line 1
----> 1 torch.fx.symbolic_trace(Gate())

File ~/env/lib/python3.12/site-packages/torch/fx/_symbolic_trace.py:1435, in symbolic_trace(root, concrete_args)
   1434 tracer = Tracer()
-> 1435 graph = tracer.trace(root, concrete_args)

{{}}
      6     def forward(self, x):
----> 7         if x.sum() > 0:
      8             return x

{ERROR.rpartition("proxy.")[2]}
"""
PYTEST = f"""\
__________________________________ test_fx ___________________________________

    def test_fx():
>       torch.fx.symbolic_trace(Gate())

tests/test_fx.py:5:
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _
{TORCH}/fx/_symbolic_trace.py:1435: in symbolic_trace
    graph = tracer.trace(root, concrete_args)
nets/model.py:7: in forward
    if x.sum() > 0:
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _

    def to_bool(self, obj):
>       raise TraceError(
E       {ERROR}

{TORCH}/fx/proxy.py:388: TraceError
"""
RICH = f"""\
╭──────────────── Traceback (most recent call last) ────────────────╮
│ /srv/job/nets/model.py:7 in forward                               │
│                                                                   │
│    6 │   def forward(self, x):                                    │
│ ❱  7 │   │   if x.sum() > 0:                                      │
│    8 │   │   │   return x                                         │
╰───────────────────────────────────────────────────────────────────╯
{ERROR.rpartition("proxy.")[2]}
"""


def prefixed(*prefixes):
    lines = enumerate(PLAIN.splitlines(keepends=True))
    return "".join(prefix.format(number) + line for number, line in lines for prefix in prefixes)


FORMS = {
    "plain": PLAIN,
    "amid a log": f"epoch 1: loss 0.3\nnote: Error rate 3%\n{PLAIN}Cleaning up\n",
    "colours": re.sub(r'(".*"|\d+|TraceError)', "\x1b[1;35m\\1\x1b[0m", PLAIN),
    "timestamps": prefixed("2031-02-03T10:11:{:02}.5Z "),
    "logger": prefixed("E0203 10:11:{:02}.541 77 runner.py:20] "),
    "ranks": prefixed("[rank0]: ", "[rank1]: ") + LAUNCHER,
    "slurm": prefixed("0: ", "1: "),
    "ray": prefixed("\x1b[36m(Worker pid=41)\x1b[0m ", "\x1b[36m(Worker pid=42)\x1b[0m "),
    "compose": prefixed("train-1  | "),
    "chained": PLAIN + WRAPPED,
    "indented": prefixed("    "),
    "quoted": prefixed("> "),
    "no heading": PLAIN.partition("\n")[2],
    "windows": PLAIN.replace("/srv", "D:").replace("/", "\\").replace("\n", "\r\n"),
    "powershell": PLAIN.encode("utf-16"),
    "not utf-8": b"caf\xe9\n" + PLAIN.encode(),
    "json": json.dumps({"level": "error", "message": PLAIN}),
    "json beside a message": json.dumps({"message": "It failed", "exc_info": PLAIN}),
    "docker": "".join(json.dumps({"log": line, "stream": "stderr"}) + "\n" for line in PLAIN.splitlines(keepends=True)),
    "no indents": "\n".join(map(str.strip, PLAIN.splitlines())),
    "no line ends": PLAIN.replace("\n", " "),
    "curled quotes": PLAIN.replace('File "', "File “").replace('", line', "”, line"),
    "html": html.escape(PLAIN),
    "installed there": PLAIN.replace("/srv/job/nets", "/usr/lib/python3/dist-packages/nets"),
    "edited since": PLAIN.replace("line 7", "line 9"),
    "ipython": IPYTHON.format("File /srv/job/nets/model.py:7, in Gate.forward(self, x)"),
    "old ipython": IPYTHON.format("/srv/job/nets/model.py in forward(self, x)"),
    "pytest": PYTEST,
    "rich": RICH,
    "exception group": prefixed("    | "),
}


@pytest.fixture
def run(tmp_path):
    folder = tmp_path.resolve() / "project"
    (folder / "nets").mkdir(parents=True)
    (folder / "nets/model.py").write_text(MODEL)
    (folder / "model.py").write_text(MODEL)
    (folder / "ship.py").write_text(SCRIPT)

    def explain(log, *flags):
        (tmp_path / "log").write_bytes(log if isinstance(log, bytes) else log.encode())
        return modellint("explain", "--isolated", "-n", "-j1", *flags, tmp_path / "log", cwd=folder)

    explain.folder = folder
    return explain


def places(run, log):
    status, output, errors = run(log, "--output-format", "json")
    found = json.loads(output)
    assert status == (not found), errors
    return [(f["filename"][len(str(run.folder)) + 1 :], f["location"]["row"], f["code"]) for f in found]


@pytest.mark.parametrize("form", FORMS)
def test_form(run, form):
    assert places(run, FORMS[form]) == [("nets/model.py", 7, "ML401")]


@pytest.mark.parametrize(
    "frame", ["Cell In[2], line 7, in Gate.forward(self, x)", "<ipython-input-2-5f> in forward(x)"]
)
def test_a_cell_is_known_by_its_text(run, frame):
    log = IPYTHON.format(frame)
    cells = json.loads(notebook("# Title", MODEL, "torch.fx.symbolic_trace(Gate())"))
    cells["cells"][2]["outputs"] = [{"output_type": "error", "traceback": log.split("\n\n")}]
    (run.folder / "try.ipynb").write_text(json.dumps(cells))
    for form in (log, json.dumps(cells)):
        (found,) = json.loads(run(form, "--output-format", "json")[1])
        assert (found["filename"], found["cell"], found["location"]["row"]) == (str(run.folder / "try.ipynb"), 2, 7)


def test_the_text_gives_the_error_the_line_and_the_fix(run):
    output = run(PLAIN)[1]
    assert output.startswith("TraceError: symbolically traced")
    assert "7 |         if x.sum() > 0:" in output
    assert "`modellint rule traced-branch`" in output


def test_the_log_is_evidence_of_a_call_that_is_not_in_the_project(run):
    (run.folder / "ship.py").unlink()
    assert "this test depends on" in run(PLAIN)[1]


def test_frames_stand_in_where_the_analysis_cannot_follow(run):
    (run.folder / "nets/model.py").write_text(MODEL.replace("from torch import nn", "from elsewhere import nn"))
    assert places(run, PLAIN) == [("nets/model.py", 7, "ML401")]
    assert "rests on the traceback" in run(PLAIN)[1]
    assert places(run, PLAIN.replace(ERROR, "ValueError: nobody has seen this")) == [("nets/model.py", 7, "ML931")]


def test_a_suppressed_finding_still_explains(run):
    text = MODEL.replace("> 0:", "> 0:  # modellint: ignore[traced-branch]")
    (run.folder / "nets/model.py").write_text(text)
    assert places(run, PLAIN) == [("nets/model.py", 7, "ML401")]


def test_an_error_alone_leads_to_the_definition_that_it_names(run):
    (run.folder / "model.py").write_text(MODEL.replace("Skip", "Other"))
    assert places(run, "AttributeError: Can't pickle local object 'Skip.__init__.<locals>.<lambda>'") == [
        ("nets/model.py", 15, "ML301")
    ]
    status, output, _ = run("AttributeError: Can't pickle local object 'Third.__init__.<locals>.<lambda>'")
    assert status == 1
    assert "No line was found" in output and "stored-lambda" in output


def test_a_warning_of_the_tracer(run):
    (run.folder / "ship.py").write_text(SCRIPT.replace("fx.symbolic_trace(Gate()", "jit.trace(Gate(), torch.ones(2)"))
    warning = "TracerWarning: Converting a tensor to a Python boolean might cause the trace to be incorrect."
    assert places(run, f"/srv/nets/model.py:7: {warning}\n  if x.sum() > 0:\n") == [("nets/model.py", 7, "ML508")]


def test_another_projects_traceback_names_only_the_rule(run):
    status, output, _ = run(PLAIN.replace("model.py", "other.py").replace("ship.py", "go.py"))
    assert status == 1
    assert "ML401  traced-branch" in output and "None of the traceback's files" in output


def test_a_line_that_is_gone(run):
    status, output, _ = run(PLAIN.replace("x.sum() > 0", "x.mean() > 0"))
    assert status == 1
    assert "Has it changed since?" in output


@pytest.mark.parametrize(
    "log",
    [
        PLAIN.replace(ERROR, "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"),
        'Traceback (most recent call last):\n  File "nets/model.py", line 8, in forward\n    return x\n'
        "AttributeError: 'Gate' object has no attribute 'typo'\n",
        "all is well\n",
        b"\x00\xff\xfe" * 999,
        "a" * 3_000_000,
    ],
    ids=["memory", "typo", "no error", "binary", "one long line"],
)
def test_none(run, log):
    status, output, _ = run(log)
    assert status == 1
    assert "no rule matches" in output


def test_an_empty_log_is_a_usage_error(run):
    status, _, errors = run("\n")
    assert status == 2
    assert "2>&1" in errors


def test_the_log_stays_text(run):
    assert "\x07" not in run("ValueError: \x07 ##[error]")[1]


def test_from_a_folder_inside_the_project(run):
    (run.folder / ".git").mkdir()
    (run.folder / "scripts").mkdir()
    (run.folder / "scripts/go.py").write_text("")
    (run.folder / "log").write_text(PLAIN)
    assert "model.py:7:12" in modellint("explain", "-n", "-j1", "../log", cwd=run.folder / "scripts")[1]


def test_a_traced_graph_fails_below_the_line_that_it_froze(run):
    frozen = MODEL.replace(
        "if x.sum() > 0:\n            return x", "y = torch.ones(2, device=x.device)\n        x = x + y"
    )
    (run.folder / "nets/model.py").write_text(frozen.replace("x if x.max() > 1 else -x", "x"))
    script = SCRIPT.replace("torch.fx.symbolic_trace(Gate())", "traced = torch.jit.trace(Gate(), torch.ones(2))")
    (run.folder / "ship.py").write_text(script + 'traced.to("meta")(torch.ones(2, device="meta"))\n')
    log = """\
Traceback (most recent call last):
  File "/srv/ship.py", line 5, in <module>
RuntimeError: The following operation failed in the TorchScript interpreter.
Traceback of TorchScript (most recent call last):
/srv/nets/model.py(8): forward
/srv/ship.py(4): <module>
RuntimeError: RuntimeError: Tensor on device cpu is not on the expected device meta!
"""
    assert places(run, log) == [("nets/model.py", 7, "ML521")]
