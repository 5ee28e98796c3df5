"""The server stays responsive and alive, whatever the analysis or the client does."""

import contextlib
import os
import signal
import subprocess
import sys

import pytest

from tests.server.client import PATIENCE, ResponseError
from tests.server.samples import CLEAN, MODEL, TWO_LAMBDAS

FAULTS = """\
import os
from modellint.checker import Checker

run = Checker.run

def faulty(self, paths, **options):
    text = "".join(self.documents.buffers.values())
    print("a stray print")
    if "# die" in text:
        os._exit(139)
    if "# spin" in text:
        open(os.environ["SPINNING"], "w").close()
        sum(range(10**15))
    if "# raise" in text:
        raise KeyError("planted")
    return run(self, paths, **options)

Checker.run = faulty
"""


@contextlib.contextmanager
def frozen(process):
    """Stands in for an analysis that takes very long."""
    os.kill(process, signal.SIGSTOP)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGCONT)


def error_code(editor, method, params=None):
    with pytest.raises(ResponseError) as caught:
        editor.request(method, params)
    return caught.value.code


def test_slow_analysis_blocks_nothing_and_stale_work_is_dropped(start, write):
    editor = start(pull=False)
    uri = editor.open(write("model.py", MODEL))
    [old] = editor.pushed(uri)["diagnostics"]
    [worker] = editor.workers()
    document = {"textDocument": {"uri": uri}}
    with frozen(worker):
        editor.change(uri, CLEAN)
        pull, abandoned = (editor.ask("textDocument/diagnostic", document) for _ in range(2))
        actions = editor.ask(
            "textDocument/codeAction", {**document, "range": old["range"], "context": {"diagnostics": []}}
        )
        editor.notify("$/cancelRequest", {"id": abandoned})
        with pytest.raises(ResponseError, match="cancel"):
            editor.answer(abandoned)
        editor.change(uri, TWO_LAMBDAS)
        assert error_code(editor, "no/such/method") == -32601
        assert not editor.is_answered(pull)
    assert len(editor.answer(pull)["items"]) == 2
    assert editor.answer(actions) == []
    assert [params["version"] for params in editor.drain("textDocument/publishDiagnostics")] == [3]


def test_diagnostics_do_not_wait_for_verdicts(editor, write):
    uri = editor.open(write("model.py", CLEAN))
    editor.pull(uri)
    before = editor.workers()
    editor.lenses(uri)
    [verdict_worker] = editor.workers() - before
    with frozen(verdict_worker):
        lenses = editor.ask("textDocument/codeLens", {"textDocument": {"uri": uri}})
        editor.change(uri, MODEL)
        assert editor.codes(uri) == ["ML301"]
    assert "pickle: 1 blocker" in editor.answer(lenses)[0]["command"]["title"]


def test_crashed_analysis_is_reported_and_survived(start, write, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FAULTS)
    editor = start(env={"PYTHONPATH": str(tmp_path)})
    uri = editor.open(write("model.py", MODEL))
    for fault, message in [("# raise", "Internal error (KeyError)"), ("# die", "crashed (status 139)")]:
        editor.change(uri, MODEL + fault)
        assert editor.pull(uri) == []
        assert message in editor.receive("window/showMessage")["message"]
        editor.change(uri, MODEL)
        assert editor.codes(uri) == ["ML301"]

    [worker] = editor.workers()
    os.kill(worker, signal.SIGKILL)
    editor.change(uri, TWO_LAMBDAS)
    assert editor.codes(uri) == ["ML301", "ML301"]
    assert editor.drain("window/showMessage") == []


def test_shutdown_during_an_analysis_is_clean(start, write, capfd):
    editor = start()
    uri = editor.open(write("model.py", MODEL))
    editor.lenses(uri)
    editor.change(uri, CLEAN)
    editor.ask("textDocument/codeLens", {"textDocument": {"uri": uri}})
    assert editor.request("shutdown") is None
    assert editor.workers() == set()
    editor.send(method="exit")
    assert editor.process.wait(PATIENCE) == 0
    assert capfd.readouterr().err == ""


def test_every_bad_request_is_answered_and_none_ends_the_server(start, write, folder):
    editor = start(initialize=False)
    uri = (folder / "model.py").as_uri()
    hover = {"textDocument": {"uri": uri}, "position": {"line": 0, "character": 0}}
    assert error_code(editor, "textDocument/hover", hover) == -32002
    editor.initialize([folder], {"textDocument": {"diagnostic": {}}})

    for garbage in (b"{not json", b"\xff\xfe", b"[]"):
        editor.write(garbage)
    assert error_code(editor, "textDocument/hover", {"position": "here"}) == -32602
    assert error_code(editor, "textDocument/hover", {**hover, "position": {"line": -1, "character": 0}}) == -32602
    assert error_code(editor, "workspace/executeCommand", {"command": "unknown"}) == -32602
    editor.notify(
        "textDocument/didChange", {"textDocument": {"uri": uri, "version": 2}, "contentChanges": [{"text": ""}]}
    )
    assert editor.pull(uri) == []
    editor.open(write("model.py", MODEL), MODEL + "# a lone surrogate: \ud83d\n")
    assert "ML301" in editor.codes(uri)
    assert editor.drain("window/showMessage") == []

    assert editor.request("shutdown") is None
    assert error_code(editor, "textDocument/hover", hover) == -32600
    editor.send(method="exit")
    assert editor.process.wait(PATIENCE) == 0


def test_server_ends_when_the_editor_goes_away(editor, write):
    editor.pull(editor.open(write("model.py", MODEL)))
    editor.process.stdin.close()
    assert editor.process.wait(PATIENCE) == 1


def test_an_edit_stops_an_analysis_that_spins(start, write, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FAULTS)
    os.mkfifo(spinning := tmp_path / "spinning")
    editor = start(env={"PYTHONPATH": str(tmp_path), "SPINNING": str(spinning)})
    uri = editor.open(write("model.py", CLEAN))
    editor.pull(uri)
    [stuck] = editor.workers()
    editor.change(uri, MODEL + "# spin")
    spinning.read_text()
    editor.change(uri, MODEL)
    assert editor.codes(uri) == ["ML301"]
    assert stuck not in editor.workers()
    assert editor.drain("window/showMessage") == []


@pytest.mark.parametrize("by_flag", [False, True])
def test_server_ends_with_the_editors_process_though_its_input_stays_open(start, by_flag):
    with subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as parent:
        editor = start(initialize=False, flags=[f"--clientProcessId={parent.pid}"] if by_flag else [])
        editor.request("initialize", {"processId": None if by_flag else parent.pid, "capabilities": {}})
        assert error_code(editor, "no/such/method") == -32601
    assert editor.process.wait(PATIENCE) == 1
