"""A quick fix that writes a module beside the script."""

from tests.cli.installed_package import SCRIPT, install
from tests.server.client import capabilities


def fixes(start, write, abilities):
    install(write)
    write("pyproject.toml", '[tool.modellint]\npython = "../env"\n')
    editor = start(abilities=abilities)
    uri = editor.open(write("deploy.py", SCRIPT))
    return uri, [one for one in editor.actions(uri, editor.pull(uri)[-1]) if not one["title"].startswith("Suppress")]


def test_the_file_is_created_before_it_is_filled_and_never_overwritten(start, write):
    abilities = capabilities()
    abilities["workspace"]["workspaceEdit"]["resourceOperations"] = ["create"]
    uri, actions = fixes(start, write, abilities)
    assert len(actions) == 1, "several findings on the line have this one fix"
    create, script, module = actions[0]["edit"]["documentChanges"]
    assert create == {"kind": "create", "uri": uri.replace("deploy.py", "encoder_fx.py")}
    assert [script["textDocument"]["uri"], module["textDocument"]["uri"]] == [uri, create["uri"]]
    assert "def traceable_encoder(" in module["edits"][0]["newText"]


def test_it_is_not_offered_to_a_client_that_cannot_create_files(start, write):
    assert fixes(start, write, capabilities())[1] == []
