"""Whatever is reused, from the disk or from memory, the answer equals that of a cold run."""

import os

import pytest

from modellint.engine import Cancelled, runner, session
from tests.engine.workspace import BASE, LAMBDA, LIBRARY, MODEL, SCRIPT, TRACE, places

EDITS = {
    "base class": (lambda w: w.write("base.py", BASE.format(LAMBDA)), ("ML3", "base.py", 7)),
    "script": (lambda w: w.write("train.py", SCRIPT.format(TRACE)), ("ML4", "model.py", 11)),
    "new script": (lambda w: w.write("tools/export.py", SCRIPT.format(TRACE)), ("ML4", "model.py", 11)),
    "installed package": (
        lambda w: w.write(w.site / "library/__init__.py", LIBRARY.format(LAMBDA)),
        ("ML3", "model.py", 8),
    ),
    "file that shadows a package": (lambda w: w.write("library.py", LIBRARY.format(LAMBDA)), ("ML3", "library.py", 5)),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("reported", [(), ("model.py",)], ids=["all", "one"])
def test_reused_equals_cold_after_an_edit(workspace, edit, reported):
    change, expected = EDITS[edit]
    live = workspace.session()
    assert places(workspace.cached(*reported)) == places(workspace.check(live, *reported)) == []
    change(workspace)
    cold = workspace.cold(*reported)
    assert places(cold) == ([expected] if not reported or expected[1] in reported else [])
    assert workspace.cached(*reported) == cold
    assert workspace.check(live, *reported) == cold
    assert workspace.cached(*reported) == cold
    assert workspace.redone == 0


def test_only_files_that_read_the_edit_are_redone(workspace):
    workspace.cached()
    assert workspace.redone == 4
    workspace.write("model.py", MODEL + "\n")
    workspace.cached()
    assert workspace.redone == 2


def test_only_importers_of_a_reported_file_are_evaluated(workspace):
    for name, evaluated in (("train.py", 1), ("model.py", 2), ("base.py", 3)):
        workspace.cold(name)
        assert workspace.redone == evaluated


def test_content_decides_and_timestamps_do_not(workspace):
    workspace.write("base.py", BASE.format("nn.Dropout()"))
    live = workspace.session()
    workspace.check(live)
    workspace.cached()
    before = os.stat(workspace.path("base.py"))
    os.utime(workspace.path("base.py"), (1, 1))
    workspace.cached()
    assert workspace.redone == 0
    workspace.write("base.py", BASE.format("lambda x:  x"))
    os.utime(workspace.path("base.py"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert os.stat(workspace.path("base.py")).st_size == before.st_size
    assert places(workspace.cached()) == places(workspace.check(live)) == [("ML3", "base.py", 7)]


def test_a_deleted_script_takes_its_evidence_with_it(workspace):
    workspace.write("train.py", SCRIPT.format(TRACE))
    live = workspace.session(cache=True)
    assert places(workspace.check(live))
    os.unlink(workspace.path("train.py"))
    assert places(workspace.cached()) == places(workspace.check(live)) == []


def test_settings_and_installed_versions_are_part_of_the_key(workspace):
    assert places(workspace.cached()) == []
    (workspace.site / "torch-1.10.2.dist-info").mkdir()
    workspace.cached()
    assert workspace.redone == 4
    workspace.settings = workspace.settings._replace(targets=("fx",))
    assert places(workspace.cached()) == [("ML4", "model.py", 11)]


def test_buffers_win_over_the_disk_until_they_are_dropped(workspace):
    live = workspace.session(cache=True)
    live.set_text(workspace.path("base.py"), BASE.format(LAMBDA))
    assert places(workspace.check(live)) == [("ML3", "base.py", 7)]
    assert places(workspace.cached()) == []
    live.set_text(workspace.path("base.py"), None)
    assert places(workspace.check(live)) == []
    live.set_text(workspace.path("unsaved.py"), SCRIPT.format(TRACE))
    assert places(workspace.check(live, "unsaved.py", "model.py")) == [("ML4", "model.py", 11)]


def test_a_cancelled_check_keeps_what_it_finished(workspace):
    live, files, steps = workspace.session(), workspace.files(), []
    with pytest.raises(Cancelled):
        live.check(files, files, progress=lambda *step: steps.append(step), cancelled=lambda: bool(steps))
    assert steps == [(1, 4)]
    analysis = workspace.check(live)
    assert workspace.redone == 3
    assert analysis == workspace.cold()


def test_dropping_everything_to_save_memory_changes_nothing(workspace, monkeypatch):
    workspace.write("base.py", BASE.format(LAMBDA))
    workspace.write("train.py", SCRIPT.format(TRACE))
    roomy = workspace.cold()
    monkeypatch.setattr(runner, "_HELD_CHARACTERS", 0)
    assert len(places(roomy)) == 2
    assert workspace.cold() == roomy


@pytest.fixture
def typing(workspace, monkeypatch):
    """A session with model.py open, whose only finding comes from a trace call in a script that counts as large."""
    monkeypatch.setattr(session, "_PROMPT_BYTES", 0)
    workspace.write("train.py", SCRIPT.format(TRACE))
    live = workspace.session()

    def type_(text, provisional=True):
        live.set_text(workspace.path("model.py"), text)
        return live.check([workspace.path("model.py")], workspace.files(), provisional=provisional)

    assert places(type_(MODEL)) == [("ML4", "model.py", 11)]
    assert not live.is_provisional
    return live, type_


def test_a_provisional_check_moves_the_evidence_of_importers(workspace, typing):
    live, type_ = typing
    assert places(type_("\n\n" + MODEL)) == [("ML4", "model.py", 13)]
    assert places(type_("\n\n" + MODEL + "\n")) == [("ML4", "model.py", 13)]
    edited = "\n\n" + MODEL.replace("make()", LAMBDA) + "\n"
    assert ("ML4", "model.py", 13) in places(type_(edited))
    assert live.is_provisional
    exact = type_(edited, provisional=False)
    assert not live.is_provisional
    assert places(exact) == [("ML3", "model.py", 10), ("ML4", "model.py", 13)]
    workspace.write("model.py", edited)
    assert exact == workspace.cold("model.py")


def test_a_provisional_check_drops_evidence_about_the_edited_line(typing):
    live, type_ = typing
    assert places(type_(MODEL.replace("x.sum() > 0", "True"))) == []
    assert live.is_provisional
    assert places(type_(MODEL)) == [("ML4", "model.py", 11)]
    assert not live.is_provisional


def test_the_first_edit_after_a_cached_start_is_provisional(workspace, monkeypatch):
    monkeypatch.setattr(session, "_PROMPT_BYTES", 0)
    workspace.cached("model.py")
    live, path = workspace.session(cache=True), workspace.path("model.py")
    for text in (MODEL, MODEL + "\n"):
        live.set_text(path, text)
        live.check([path], workspace.files(), provisional=True)
        assert live.is_provisional == (text != MODEL)


def test_a_change_on_disk_is_never_provisional(workspace, typing):
    live, type_ = typing
    type_("\n" + MODEL)
    workspace.write("train.py", SCRIPT.format(""))
    assert places(type_("\n\n" + MODEL)) == []
    assert not live.is_provisional
