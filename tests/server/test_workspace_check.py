import json

from tests.server.samples import AWKWARD, BRANCHING, CLEAN, IMPORTING, LAMBDA, MODEL, TRACING_SCRIPT

COMMAND = "modellint.server.checkWorkspace"


def test_closed_files_get_findings_with_progress(editor, write):
    closed = write("nets/closed.py", AWKWARD)
    cells = [{"cell_type": "markdown", "source": "# Title"}, {"cell_type": "code", "source": MODEL}]
    notebook = write("book.ipynb", json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}))
    editor.open(write("edited.py", MODEL), CLEAN)
    editor.command(COMMAND)

    steps = [params["value"] for params in editor.drain("$/progress")]
    assert [steps[0]["kind"], steps[-2]["percentage"], steps[-1]["kind"]] == ["begin", 100, "end"]
    [finding] = editor.pushed(closed.as_uri())["diagnostics"]
    assert editor.covered(AWKWARD, finding["range"]) == LAMBDA
    assert editor.pushed(notebook.as_uri())["diagnostics"][0]["message"].startswith("Cell 2, line 8: ")
    assert editor.receive("window/showMessage")["message"] == "modellint: 2 findings in 2 files."


def test_findings_are_neither_doubled_nor_left_stale(editor, write):
    path = write("model.py", MODEL)
    editor.command(COMMAND)
    assert editor.pushed(path.as_uri())["diagnostics"]
    uri = editor.open(path)
    assert editor.pushed(uri)["diagnostics"] == []
    editor.close(uri)
    assert editor.pushed(uri)["diagnostics"]
    editor.touched(write("model.py", CLEAN))
    assert editor.pushed(uri)["diagnostics"] == []
    editor.drain("window/showMessage")
    editor.command(COMMAND)
    assert "No findings" in editor.receive("window/showMessage")["message"]


def test_findings_of_closed_files_follow_the_project(editor, write):
    uri, script = write("model.py", BRANCHING).as_uri(), write("train.py", TRACING_SCRIPT)

    def pushed():
        return [item["code"] for item in editor.pushed(uri)["diagnostics"]]

    editor.command(COMMAND)
    assert pushed() == ["ML401"]
    script.unlink()
    editor.touched(script, 3)
    assert pushed() == []
    unsaved = editor.open(script, TRACING_SCRIPT)
    assert pushed() == ["ML401"]
    editor.configure(ignore=["ML401"])
    assert pushed() == []
    editor.configure()
    assert pushed() == ["ML401"]
    editor.touched(write("modellint.toml", 'ignore = ["ML401"]'), 1)
    assert pushed() == []
    editor.close(unsaved)
    assert editor.request("shutdown") is None
    assert editor.workers() == set()


def test_what_was_not_followed_is_told_and_is_a_warning_when_it_fails_the_run(editor, write):
    uri = editor.open(write("model.py", IMPORTING))
    editor.command(COMMAND)
    assert "Followed 0 models fully, and 1 not." in editor.receive("window/showMessage")["message"]
    assert "acts" in editor.receive("window/logMessage")["message"]
    assert editor.pull(uri) == []

    editor.touched(write("modellint.toml", "fail-on-unknown = true"), 1)
    [gap] = editor.pull(uri)
    assert (gap["code"], gap["severity"], editor.actions(uri, gap)) == ("unknown", 2, [])
    editor.touched(write("modellint.toml", ""))
    assert "What to do" in editor.hover(uri, gap["range"]["start"])["contents"]["value"]
