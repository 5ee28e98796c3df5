"""Odd, broken and hostile files, and runs that are cut short."""

import contextlib
import os
import resource
import signal
import subprocess
import time
from collections.abc import Callable

import pytest

from modellint.project import MAX_FILE_BYTES
from tests.cli.workspace import FIXED, MODEL, Workspace

NEWER_SYNTAX = 'type Pair[T] = tuple[T, T]\ndef first[T](x: T): return f"{x["a"]}"\ntry: t"{x}"\nexcept A, B: pass\n'


def noted(text: str, note: str, encoding: str = "utf-8") -> str:
    """With a declaration on the first line and a comment on the flagged one, so that no row moves."""
    lines = text.split("\n")
    lines[0:3] = [f"# coding: {encoding}", *lines[0:2]]
    lines[8] += f"  # {note}"
    return "\n".join(lines)


SAVED_AS: dict[str, Callable[[str], bytes]] = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "gbk": lambda text: noted(text, "模型", "gbk").encode("gbk"),
    "latin1": lambda text: noted(text, "café", "latin-1").encode("latin-1"),
    "cp932_twin": lambda text: noted(text, "?", "cp932").encode().replace(b"?", b"\x87\x90"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed": lambda text: text.replace(":\n", ":\r\n").encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "form_feeds": lambda text: text.replace("\n\nclass", "\n\f\n\fclass").encode(),
    "separators": lambda text: text.replace("import torch\n", "import torch  # \u2028 \x85 \x1c\n").encode(),
    "no_final_newline": lambda text: text.rstrip().encode(),
    "newer_syntax": lambda text: (text + NEWER_SYNTAX).encode(),
    "我的 模型/with space": lambda text: text.encode(),
}


def test_odd_files_give_the_same_findings_and_keep_their_bytes(project: Workspace) -> None:
    for name, save in SAVED_AS.items():
        project.write(f"{name}.py", save(MODEL))
    assert project.flagged() == sorted((f"{name}.py", 9, "stored-lambda") for name in SAVED_AS)
    result = project.run("check", "--fix")
    assert (result.status, result.err) == (0, "")
    for name, save in SAVED_AS.items():
        assert (project.folder / f"{name}.py").read_bytes() == save(FIXED), name


def test_a_name_that_is_not_utf8(project: Workspace) -> None:
    project.write(os.fsdecode(b"caf\xe9.py"), MODEL)
    for how in ("full", "json", "github", "sarif"):
        result = project.run("check", "--output-format", how)
        assert (result.status, result.err) == (1, "")
    assert project.run("check", "--write-baseline").status == 0
    assert project.run("check", "--baseline", "modellint-baseline.json").status == 0


def test_bad_files_are_named_and_the_run_goes_on(project: Workspace) -> None:
    causes = {
        "undeclared_gbk.py": ("x = '模型'\n".encode("gbk"), "UTF-8"),
        "utf16.py": (MODEL.encode("utf-16"), "UTF-16"),
        "binary.py": (b"\0\1\2", "null byte"),
        "cookie.py": (b"# coding: klingon\n", "klingon"),
        "python2.py": (b'print "a"\n', ""),
        "deep.py": (b"x = " + b"[" * 50_000 + b"]" * 50_000, "deep"),
        "long_sum.py": (b"x = 1" + b" + 1" * 50_000, "deep"),
        "huge.py": (b"#" * (MAX_FILE_BYTES + 1), ""),
    }
    for name, (data, _) in causes.items():
        project.write(name, data)
    project.write("model.py", MODEL)
    found = {os.path.basename(finding["filename"]): finding for finding in project.findings()}
    assert found.pop("model.py")["code"] == "ML301"
    assert set(found) == set(causes)
    for name, (_, cause) in causes.items():
        assert found[name]["code"].startswith("ML9")
        assert cause in found[name]["message"]


def test_a_syntax_error_hides_nothing_else(project: Workspace) -> None:
    broken = "\n    def half_typed(self, x:\n\n\ndef other(:\n    pass\n"
    project.write("model.py", MODEL + broken)
    assert [rule for _, _, rule in project.flagged()] == ["stored-lambda", "syntax-error", "syntax-error"]
    project.run("check", "--fix")
    assert project.read("model.py") == FIXED + broken


ENDLESS = {
    "huge list": "self.a = [0] * 10**12",
    "huge string": "self.a = 'ab' * 10**12; self.b = '%999999999999d' % 1; self.c = f'{1:999999999999}'",
    "huge number": "self.a = 10**10**10; self.b = 1 << 10**12",
    "long loop": "for i in range(10**9): self.a = nn.Linear(i, i)",
    "long comprehension": "self.a = nn.ModuleList([nn.ReLU() for _ in range(10**9)]); self.b = list(range(10**9))",
    "doubling": "a = [0]\n        for _ in range(99): a = a + a\n        self.a = a",
    "nesting": "a = [0]\n        for _ in range(99): a = [a, a]\n        self.a = a",
    "endless loop": "n = 0\n        while n >= 0 and self.training: n += 1",
    "recursion": "self.a = grow(1)",
    "own instance": "self.a = [self]; self.a.append(self.a)",
    "inheritance cycle": "self.a = Egg()",
}
CYCLES = "from egg import Egg\ndef grow(n): return grow(n + 1) + grow(n + 2)\n"


def test_endless_code_ends_in_bounded_memory(project: Workspace) -> None:
    project.write("egg.py", "from hen import *\nfrom hen import Hen\nclass Egg(Hen): pass\n")
    project.write("hen.py", "from egg import *\nfrom egg import Egg\nclass Hen(Egg): pass\n")
    for name, statement in ENDLESS.items():
        project.write(
            f"{name}.py", CYCLES + MODEL.replace("\n\n    def forward", f"\n        {statement}\n\n    def forward")
        )
    done = subprocess.run(
        project.command("check", "--jobs", "1", "--target", "fx,pickle", "--output-format", "concise"),
        cwd=project.folder,
        env=project.env,
        capture_output=True,
        text=True,
        timeout=600,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)),
    )
    assert (done.returncode, done.stderr) == (1, "")
    assert [name for name in ENDLESS if f"{name}.py:11:21: warning ML301" not in done.stdout] == []


def test_an_internal_error_costs_one_file(project: Workspace) -> None:
    project.write("cursed.py", MODEL)
    project.write("model.py", MODEL)
    result = project.run("check", "--jobs", "1", "--exit-zero", fault="crash")
    assert result.status == 2
    assert "Internal error in cursed.py" in result.err
    assert "ZeroDivisionError" in result.err
    assert "model.py:9:21" in result.out
    assert project.run("check", "--write-baseline", "--jobs", "1", fault="crash").status == 2
    assert not (project.folder / "modellint-baseline.json").exists()


STUCK_WORKER = """\
import os, sys, time
if sys.argv[0] == "-c":
    open(f"busy/{os.getpid()}", "w").close()
    time.sleep(150)
"""


@pytest.mark.parametrize("stop", ["ctrl-c", "terminate"])
def test_an_interrupt_leaves_no_worker(project: Workspace, stop: str) -> None:
    for number in range(100):
        project.write(f"model{number}.py", MODEL + "x = 1\n" * 4000)
    busy = project.folder / "busy"
    busy.mkdir()
    process = subprocess.Popen(
        project.command("check", "--jobs", "2"),
        cwd=project.folder,
        env=project.env | {"PYTHONPATH": str(project.write("../hooks/sitecustomize.py", STUCK_WORKER).parent)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        # A test run in the background of a shell would pass on that SIGINT is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        give_up = time.monotonic() + 120
        while len(os.listdir(busy)) < 2:
            assert process.poll() is None and time.monotonic() < give_up
            time.sleep(0.05)
        if stop == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.terminate()
        # The pipe closes only when the workers, which share it, have ended too.
        output, _ = process.communicate(timeout=120)
        assert (process.returncode, output.strip()) == (130, b"")
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize(("arguments", "status"), [(["check"], 1), (["report"], 0), (["rule"], 0)])
def test_a_closed_pipe_is_no_error(project: Workspace, arguments: list[str], status: int) -> None:
    project.write("model.py", MODEL)
    reader, writer = os.pipe()
    os.close(reader)
    command = project.command(*arguments)
    done = subprocess.run(command, cwd=project.folder, env=project.env, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (status, b"")
