"""Findings that depend on other files, on configuration and on the environment."""

import venv

import pytest

from modellint_server.documents import path_of
from tests.server.samples import (
    BAD_FACTORY,
    BASE,
    BRANCHING,
    CHILD,
    CLEAN,
    GOOD_FACTORY,
    HARMLESS_BASE,
    IMPORTING,
    MODEL,
    TRACING_SCRIPT,
)


def environment(path, factory):
    venv.create(path, symlinks=True)
    (next(path.glob("lib/*/site-packages")) / "acts.py").write_text(factory)
    return path


def test_unsaved_base_class_refreshes_its_open_child(editor, write):
    editor.configure(targets=["fx"])
    base, child = editor.open(write("base.py", HARMLESS_BASE)), editor.open(write("model.py", CHILD))
    assert editor.pull(child) == []
    editor.change(base, BASE)
    editor.receive("workspace/diagnostic/refresh")
    assert len(editor.pull(child)) == 1
    editor.close(base)
    editor.receive("workspace/diagnostic/refresh")
    assert editor.pull(child) == []


def test_script_that_was_never_saved_refreshes_the_model_it_traces(start, write, folder):
    editor = start(pull=False)
    model = editor.open(write("model.py", BRANCHING))
    assert editor.pushed(model)["diagnostics"] == []
    script = editor.open(folder / "train.py", TRACING_SCRIPT)
    assert len(editor.pushed(model)["diagnostics"]) == 1
    editor.change(script, TRACING_SCRIPT.replace("torch.fx.symbolic_trace", "print"))
    assert editor.pushed(model)["diagnostics"] == []


def test_evidence_from_a_large_closed_script_is_brought_up_to_date_after_a_pause(editor, write):
    write("train.py", TRACING_SCRIPT + "# padding, so that this file counts as slow to check\n" * 2000)
    uri = editor.open(write("model.py", CLEAN))
    assert editor.pull(uri) == []
    editor.change(uri, BRANCHING)
    # Only the script says that this model is traced, so the first answer may come without the finding.
    if not editor.pull(uri):
        editor.receive("workspace/diagnostic/refresh")
    assert [finding["severity"] for finding in editor.pull(uri)] == [1]


def test_files_created_and_deleted_on_disk(start, write):
    editor = start(pull=False)
    [registration] = editor.receive("client/registerCapability")["registrations"]
    assert registration["method"] == "workspace/didChangeWatchedFiles"
    model = editor.open(write("model.py", BRANCHING))
    assert editor.pushed(model)["diagnostics"] == []
    script = write("train.py", TRACING_SCRIPT)
    editor.touched(script, 1)
    assert len(editor.pushed(model)["diagnostics"]) == 1
    script.unlink()
    editor.touched(script, 3)
    assert editor.pushed(model)["diagnostics"] == []


def test_a_pull_notices_changes_that_the_editor_did_not_announce(editor, write):
    model = editor.open(write("model.py", BRANCHING))
    assert editor.pull(model) == []
    write("train.py", TRACING_SCRIPT)
    assert len(editor.pull(model)) == 1
    write("modellint.toml", 'select = ["ML3"]')
    assert editor.pull(model) == []


def test_configuration_file_applies_at_once_and_a_mistake_in_it_is_shown_once(editor, write):
    uri = editor.open(write("model.py", MODEL))
    assert editor.codes(uri) == ["ML301"]
    editor.touched(write("pyproject.toml", '[tool.modellint]\nignore = ["stored-lambda"]\n'), 1)
    editor.receive("workspace/diagnostic/refresh")
    assert editor.codes(uri) == []

    editor.touched(write("pyproject.toml", '[tool.modellint]\ntargets = ["pikle"]\n'))
    editor.pull(uri)
    editor.change(uri, MODEL + "\n")
    editor.pull(uri)
    [message] = editor.drain("window/showMessage")
    assert "pyproject.toml" in message["message"]
    assert "pikle" in message["message"]

    editor.touched(write("pyproject.toml", '[tool.modellint]\nseverity = { ML301 = "error" }\n'))
    assert [item["severity"] for item in editor.pull(uri)] == [1]
    editor.touched(write("pyproject.toml", '[tool.modellint]\nexclude = ["model.py"]\n'))
    assert editor.pull(uri) == []


def test_editor_settings_apply_at_once(editor, write):
    uri = editor.open(write("model.py", MODEL))
    for settings, codes in [
        ({"ignore": ["ML3"]}, []),
        ({"select": ["stored-lambda"]}, ["ML301"]),
        ({"select": ["ML1"]}, []),
        ({"targets": ["fx"]}, []),
        ({"targets": "fx"}, ["ML301"]),
    ]:
        editor.configure(**settings)
        assert editor.codes(uri) == codes, settings
    assert "modellint.targets must be a list" in editor.receive("window/showMessage")["message"]


def test_settings_from_a_client_that_cannot_be_asked(start, write):
    editor = start(abilities={"textDocument": {"diagnostic": {}}}, options={"settings": {"ignore": ["ML301"]}})
    uri = editor.open(write("model.py", MODEL))
    assert editor.codes(uri) == []
    editor.notify("workspace/didChangeConfiguration", {"settings": {"modellint": {"ignore": []}}})
    assert editor.codes(uri) == ["ML301"]


def test_interpreter_changes_apply_at_once(editor, write, tmp_path):
    good, bad = environment(tmp_path / "good", GOOD_FACTORY), environment(tmp_path / "bad", BAD_FACTORY)
    uri = editor.open(write("model.py", IMPORTING))
    editor.configure(interpreter=str(good / "bin" / "python"))
    assert editor.codes(uri) == []
    editor.configure(defaultInterpreter=str(bad / "bin" / "python"))
    [finding] = editor.pull(uri)
    assert finding["relatedInformation"][0]["location"]["uri"].endswith("/site-packages/acts.py")

    editor.touched(write("modellint.toml", f"python = '{good}'"), 1)
    assert editor.codes(uri) == [], "the project's own choice beats the editor's default"
    editor.configure(interpreter=str(bad))
    assert editor.codes(uri) == ["ML301"]


def test_untrusted_workspace_runs_nothing_of_its_own(start, write, tmp_path):
    marker = tmp_path / "ran"
    python = write("tools/python", f"#!/bin/sh\ntouch '{marker}'\n")
    python.chmod(0o755)
    write("modellint.toml", 'python = "tools/python"')
    for name in ("pickle.py", "sitecustomize.py"):
        write(name, f"open({str(marker)!r}, 'w')")
    editor = start(options={"trusted": False})
    editor.configure(interpreter=str(python))
    assert editor.codes(editor.open(write("model.py", "import not_installed\n" + MODEL))) == ["ML301"]
    assert not marker.exists()


def test_each_workspace_folder_has_its_own_settings(start, write, folder):
    first, second = write("one/model.py", MODEL), write("two/model.py", MODEL)
    editor = start([folder / "one"])
    editor.configure(folder / "two", ignore=["ML301"])
    uris = [editor.open(first), editor.open(second)]
    assert [editor.codes(uri) for uri in uris] == [["ML301"], ["ML301"]]

    two = [{"uri": (folder / "two").as_uri(), "name": "two"}]
    editor.notify("workspace/didChangeWorkspaceFolders", {"event": {"added": two, "removed": []}})
    assert [editor.codes(uri) for uri in uris] == [["ML301"], []]
    editor.notify("workspace/didChangeWorkspaceFolders", {"event": {"added": [], "removed": two}})
    assert [editor.codes(uri) for uri in uris] == [["ML301"], ["ML301"]]


def test_files_outside_any_workspace(start, write):
    editor = start([])
    write("train.py", TRACING_SCRIPT)
    assert len(editor.pull(editor.open(write("model.py", BRANCHING)))) == 1
    assert editor.codes(editor.open("untitled:Untitled-1", MODEL)) == ["ML301"]
    assert editor.codes(editor.open("git:/old/model.py", MODEL)) == []


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"targets": ["pikle"]}, "modellint.targets: Unknown target `pikle`"),
        ({"select": ["stored-lamda"]}, "modellint.select: "),
        ({"ignore": ["stored-lamda"]}, "modellint.ignore: "),
        ({"interpreter": "no/such/python"}, "modellint.interpreter: "),
        ({"target": ["fx"]}, "modellint.target. Did you mean modellint.targets?"),
    ],
)
def test_a_mistake_in_an_editor_setting_names_the_setting(start, write, settings, words):
    editor = start(options={"status": True, "trusted": True, "briefHover": True, **settings})
    editor.open(write("model.py", MODEL))
    [error] = editor.receive("modellint/status")["errors"]
    assert words in error
    assert words in editor.receive("window/showMessage")["message"]


def test_a_folder_that_is_moved_in_is_noticed(start, write, folder, tmp_path):
    editor = start(pull=False)
    [registration] = editor.receive("client/registerCapability")["registrations"]
    assert {"globPattern": "**/*", "kind": 1 | 4} in registration["registerOptions"]["watchers"]
    model = editor.open(write("model.py", BRANCHING))
    assert editor.pushed(model)["diagnostics"] == []
    editor.touched(write("../outside/train.py", TRACING_SCRIPT).parent.rename(folder / "scripts"), 1)
    assert len(editor.pushed(model)["diagnostics"]) == 1


def test_a_deleted_file_does_not_count_while_its_tab_is_open(editor, write):
    path = write("train.py", TRACING_SCRIPT)
    script, model = editor.open(path), editor.open(write("model.py", BRANCHING))
    assert editor.codes(model) == ["ML401"]
    path.unlink()
    editor.touched(path, 3)
    assert editor.codes(model) == []
    editor.change(script, TRACING_SCRIPT + "\n")
    assert editor.codes(model) == ["ML401"], "once edited, it is a new unsaved file"


def test_a_drive_letter_is_spelled_as_windows_does():
    paths = {path_of(f"file:///{drive}/p/x.py") for drive in ("c%3A", "c:", "C:")}
    assert [path.replace("\\", "/") for path in paths] == ["C:/p/x.py"]


def test_editing_a_config_refreshes_the_layer_that_it_names(start, write):
    editor = start(pull=False)
    [registration] = editor.receive("client/registerCapability")["registrations"]
    assert {"globPattern": "**/*.yaml"} in registration["registerOptions"]["watchers"]
    chosen = "getattr(model, yaml.safe_load(open('net.yaml'))['type'])()"
    write("train.py", f"import model, torch, yaml\ntorch.fx.symbolic_trace({chosen})\n")
    write("net.yaml", "type: Other")
    uri = editor.open(write("model.py", BRANCHING))
    assert editor.pushed(uri)["diagnostics"] == []
    editor.touched(config := write("net.yaml", "type: Net"))
    [finding] = editor.pushed(uri)["diagnostics"]
    assert str(config) in [path_of(one["location"]["uri"]) for one in finding["relatedInformation"]]
