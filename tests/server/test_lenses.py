from tests.server.samples import BASE, BRANCHING, CHILD, HARMLESS_BASE, MODEL


def verdicts(editor, uri):
    [lens] = editor.lenses(uri)
    assert editor.covered(editor.texts[uri], lens["range"]) == "Net"
    return lens["command"]["title"].split(" · ")


def test_lens_gives_verdicts_even_for_targets_without_findings(editor, write):
    uri = editor.open(write("model.py", BRANCHING))
    assert editor.pull(uri) == []
    assert {"fx: 1 blocker", "pickle: clear"} <= set(verdicts(editor, uri))
    editor.change(uri, MODEL)
    assert {"fx: clear", "pickle: 1 blocker"} <= set(verdicts(editor, uri))


def test_lens_follows_an_edit_in_another_file_and_can_be_switched_off(editor, write):
    editor.configure(targets=["fx"])
    base, child = editor.open(write("base.py", BASE)), editor.open(write("model.py", CHILD))
    assert verdicts(editor, child) == ["fx: 1 blocker"]
    editor.change(base, HARMLESS_BASE)
    editor.receive("workspace/codeLens/refresh")
    assert verdicts(editor, child) == ["fx: clear"]

    editor.configure(codeLens=False)
    editor.receive("workspace/codeLens/refresh")
    assert editor.lenses(child) == []
