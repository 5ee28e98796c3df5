"""Replacing a file."""

from modellint.cli import writing


def test_a_hard_link_is_split_with_a_warning(tmp_path, capsys):
    (tmp_path / "model.py").write_text("old")
    (tmp_path / "backup.py").hardlink_to(tmp_path / "model.py")
    writing.replace(str(tmp_path / "model.py"), b"new")
    assert [(tmp_path / name).read_text() for name in ("model.py", "backup.py")] == ["new", "old"]
    assert "model.py was a hard link" in capsys.readouterr().err
    writing.replace(str(tmp_path / "model.py"), b"newer")
    assert capsys.readouterr().err == ""
