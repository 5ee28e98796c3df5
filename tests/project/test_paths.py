"""Windows paths, with `ntpath` in the place of this platform's rules."""

import ntpath
from types import SimpleNamespace

import pytest

from modellint.checker import baseline, gitignore
from modellint.project import environment, paths


@pytest.fixture(autouse=True)
def windows(monkeypatch):
    for module in (paths, environment, baseline, gitignore):
        monkeypatch.setattr(module, "os", SimpleNamespace(path=ntpath, sep="\\", getcwd=lambda: "C:\\work"))
    monkeypatch.setenv("USERPROFILE", r"C:\Users\me")


def test_case_does_not_matter():
    assert paths.is_inside(r"C:\P\x.py", r"c:\p")
    assert paths.is_inside(r"C:\p", "c:\\")
    assert not paths.is_inside(r"C:\pq\x.py", r"c:\p")
    assert list(paths.lineage(r"C:\p\a\x.py", r"c:\p")) == [r"C:\p\a\x.py", r"C:\p\a"]


def test_the_projects_interpreter_is_not_started_under_another_spelling():
    assert not environment._may_start(r"C:\p\tools\python.exe", r"c:\p", trusted=True)
    assert environment._may_start(r"C:\Python312\python.exe", r"c:\p", trusted=True)


def test_an_editable_install_is_spelled_as_the_editor_spells_it():
    assert paths.spelled_like(r"C:\Proj\src", r"c:\proj") == r"c:\proj\src"
    assert paths.spelled_like(r"D:\Lib", r"c:\proj") == r"d:\Lib"
    assert paths.spelled_like(r"\\Host\Share\x", r"c:\proj") == r"\\Host\Share\x"


def test_a_baseline_on_another_drive():
    known = baseline.Baseline(r"c:\p\ci\known.json")
    assert known._relative(r"C:\p\net.py") == "../net.py"
    assert known._relative(r"D:\q\net.py") == "D:/q/net.py"


def test_ignore_files_have_forward_slashes():
    assert gitignore.IgnoreFile(r"c:\p", list(gitignore._compile(["out/*.py"]))).decides(r"C:\p\out\x.py", False)
