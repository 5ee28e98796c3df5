import pytest

from tests.server.client import ResponseError
from tests.server.samples import AWKWARD, CLEAN, MODEL, TWO_LAMBDAS, UNSAFE

BOTH_FIXED = CLEAN.replace("nn.Linear(4, 4)", "nn.Identity()")
FIX_ALL = "source.fixAll.modellint"


def test_suppression_hides_the_finding_and_keeps_line_ends(editor, write):
    uri = editor.open(write("model.py", AWKWARD))
    [finding] = editor.pull(uri)
    [action] = [action for action in editor.actions(uri, finding) if action["title"].startswith("Suppress ML301")]
    assert not action.get("isPreferred")
    editor.apply(action["edit"])
    before, after = AWKWARD.split("\r\n"), editor.texts[uri].split("\r\n")
    [(old, new)] = [pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]]
    assert new.startswith(f"{old}  #")
    assert editor.pull(uri) == []


def test_unsafe_fix_says_so_and_is_left_out_of_fix_all(editor, write):
    uri = editor.open(write("model.py", UNSAFE))
    [finding] = editor.pull(uri)
    fix, suppress = editor.actions(uri, finding)
    assert "unsafe" in fix["title"]
    assert not fix.get("isPreferred")
    assert suppress["title"].startswith("Suppress")
    editor.apply(fix["edit"])
    assert editor.pull(uri) == []


def test_fix_all_is_inline_for_a_client_that_cannot_resolve(start, write):
    editor = start(abilities={"textDocument": {"diagnostic": {}}})
    uri = editor.open(write("model.py", TWO_LAMBDAS))
    [action] = editor.actions(uri, editor.pull(uri)[0], only=["source.fixAll"])
    assert action["kind"] == FIX_ALL
    assert editor.edited(action["edit"]) == {uri: BOTH_FIXED}
    assert editor.codes(uri) == ["ML301", "ML301"], "offering a fix must not change what the server sees"


def test_fix_all_is_resolved_late_and_never_for_older_text(editor, write):
    uri = editor.open(write("model.py", TWO_LAMBDAS))
    [action] = editor.actions(uri, editor.pull(uri)[0], only=[FIX_ALL])
    assert "edit" not in action
    assert editor.edited(editor.request("codeAction/resolve", action)["edit"]) == {uri: BOTH_FIXED}

    editor.change(uri, "# moved down\n" + TWO_LAMBDAS)
    with pytest.raises(ResponseError, match="text changed") as refusal:
        editor.request("codeAction/resolve", action)
    assert refusal.value.code == -32801


def test_quick_fix_is_computed_on_the_newest_text(editor, write):
    uri = editor.open(write("model.py", MODEL))
    [old] = editor.pull(uri)
    editor.change(uri, MODEL.replace("self.act = ", "self.other = None; self.act = "))
    actions = editor.actions(uri, old, only=["quickfix"])
    assert {action["kind"] for action in actions} == {"quickfix"}
    assert editor.edited(actions[0]["edit"]) == {uri: CLEAN.replace("self.act = ", "self.other = None; self.act = ")}
    editor.change(uri, CLEAN)
    assert editor.actions(uri, old) == []


def test_fix_all_command(editor, write):
    uri = editor.open(write("model.py", TWO_LAMBDAS))
    editor.command("modellint.server.fixAll", uri)
    editor.apply(editor.receive("workspace/applyEdit")["edit"])
    assert editor.texts[uri] == BOTH_FIXED
    editor.command("modellint.server.fixAll", uri)
    assert "No safe fixes" in editor.receive("window/showMessage")["message"]


def test_fix_all_command_names_a_mistake_in_the_configuration(start, write):
    editor = start(options={"status": True})
    write("pyproject.toml", '[tool.modellint]\ntargets = ["pikle"]\n')
    uri = editor.open(write("model.py", MODEL))
    [error] = editor.receive("modellint/status")["errors"]
    assert "pikle" in error
    editor.drain("window/showMessage")
    editor.command("modellint.server.fixAll", uri)
    shown = editor.receive("window/showMessage")
    assert shown["message"].startswith("modellint: Nothing was fixed. pyproject.toml")
    assert (shown["type"], "pikle" in shown["message"]) == (1, True)
    editor.touched(write("pyproject.toml", ""))
    assert editor.receive("modellint/status") == {"errors": []}


def test_client_that_knows_only_commands_gets_commands(start, write):
    editor = start(abilities={"textDocument": {"diagnostic": {}}, "workspace": {"applyEdit": True}})
    uri = editor.open(write("model.py", MODEL))
    fix, *_ = editor.actions(uri, editor.pull(uri)[0])
    editor.command(fix["command"], *fix["arguments"])
    assert editor.edited(editor.receive("workspace/applyEdit")["edit"]) == {uri: CLEAN}


def test_client_that_takes_no_edits_is_sent_none(start, write):
    editor = start(abilities={})
    editor.command("modellint.server.fixAll", editor.open(write("model.py", MODEL)))
    assert "takes no edits" in editor.receive("window/showMessage")["message"]
    assert editor.drain("workspace/applyEdit") == []
