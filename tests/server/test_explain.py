from tests.explain.test_logs import MODEL, PLAIN, SCRIPT

COMMAND = "modellint.server.explain"


def test_a_traceback_leads_to_the_line_as_it_is_in_the_editor(editor, write):
    model = write("nets/model.py", MODEL)
    write("ship.py", SCRIPT)
    (found,) = editor.command(COMMAND, PLAIN)["findings"]
    assert (found["uri"], found["code"]) == (model.as_uri(), "ML401")
    assert found["range"]["start"] == {"line": 6, "character": 11}
    assert found["advice"] and found["page"].endswith("traced-branch.md")

    editor.open(model, "\n\n" + MODEL)
    assert editor.command(COMMAND, PLAIN)["findings"][0]["range"]["start"]["line"] == 8


def test_without_a_line_the_rules_are_named(editor):
    answer = editor.command(COMMAND, PLAIN)
    assert not answer["findings"]
    assert answer["rules"][0]["name"] == "traced-branch"
    assert editor.command(COMMAND, "ValueError: new")["rules"] == []


def test_without_a_folder(start):
    editor = start(folders=())
    assert editor.command(COMMAND, PLAIN) is None
    assert "Open the folder" in editor.receive("window/showMessage")["message"]
