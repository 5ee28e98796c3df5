"""Declared deployments in the editor."""

from tests.cli.workspace import BRANCHING

DECLARED = '[[deployments]]\nname = "gate"\nmodel = "model.py:Gate"\ntargets = ["fx"]\n'


def test_a_deployment_gives_diagnostics_and_says_once_when_it_stops_resolving(editor, write):
    write("modellint.toml", DECLARED)
    uri = editor.open(write("model.py", BRANCHING))
    assert editor.codes(uri) == ["ML401"]
    for text in (BRANCHING.replace("Gate", "Door"), BRANCHING.replace("Gate", "Door") + "\n"):
        editor.change(uri, text)
        assert editor.codes(uri) == []
    [message] = editor.drain("window/showMessage")
    assert "modellint.toml:3: The deployment `gate` is not checked" in message["message"]
