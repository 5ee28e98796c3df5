"""The cache folder may be damaged, shared, read-only or written by someone else. None of that changes the answer."""

import json
import os
import pickle
import subprocess
import sys
import zlib

import pytest

import modellint
from modellint.engine import cache
from tests.engine.workspace import BASE, LAMBDA, places

KEY_LENGTH = 64
RUN = """
import sys
from modellint.engine import Session
from modellint.settings import Settings
python, root, cache, *files = sys.argv[1:]
{before}
print(ascii(Session(Settings(python=python), root, cache_dir=cache).check(files, files)))
{after}
"""


@pytest.fixture
def expected(workspace):
    workspace.write("base.py", BASE.format(LAMBDA))
    workspace.write("broken.py", "def f(:\n")
    analysis = workspace.cold()
    assert places(analysis) == [("ML3", "base.py", 7), ("ML9", "broken.py", 1)]
    return analysis


def start(workspace, before="", after=""):
    arguments = [workspace.settings.python, workspace.root, workspace.cache, *workspace.files()]
    command = [sys.executable, "-c", RUN.format(before=before, after=after), *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def entries(workspace):
    return [file for file in workspace.cache.iterdir() if file.suffix in (".records", ".answer")]


def rewritten(change):
    def damage(data):
        return data[:KEY_LENGTH] + zlib.compress(change(zlib.decompress(data[KEY_LENGTH:])))

    return damage


DAMAGE = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[:-3],
    "one bit": lambda data: data[:150] + bytes([data[150] ^ 1]) + data[151:],
    "not JSON": rewritten(lambda text: text.replace(b"]\n", b"\n")),
    "another shape": rewritten(lambda text: b'{"a": [1]}\n'),
    "endless nesting": rewritten(lambda text: b"[" * 5000 + b"\n"),
    "a wrong type deep inside": rewritten(lambda text: text.replace(b"false", b"[]")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_a_miss_and_is_repaired(workspace, expected, damage):
    workspace.cached()
    for file in entries(workspace):
        file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert workspace.cached() == expected
    assert workspace.redone > 0
    assert workspace.cached() == expected
    assert workspace.redone == 0


def test_a_shipped_pickle_is_never_loaded(workspace, expected, tmp_path):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "marker"),)

    workspace.cached()
    for file in entries(workspace):
        data = file.read_bytes()
        assert list(map(json.loads, zlib.decompress(data[KEY_LENGTH:]).splitlines()))
        file.write_bytes(rewritten(lambda _: pickle.dumps(Marker(), protocol=0) + b"\n")(data))
    assert workspace.cached() == expected
    assert not (tmp_path / "marker").exists()


def test_a_kill_in_mid_write_leaves_nothing_that_is_read(workspace, expected):
    kill = "import os, signal; os.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)"
    with start(workspace, before=kill) as process:
        assert process.wait() < 0
    (left,) = workspace.cache.glob("*.tmp")
    os.utime(left, (1, 1))
    assert workspace.cached() == expected
    assert not left.exists()


def test_concurrent_runs_agree_and_leave_a_usable_cache(workspace, expected):
    processes = [start(workspace) for _ in range(3)]
    assert [process.communicate()[0].strip() for process in processes] == [ascii(expected)] * 3
    assert workspace.cached() == expected
    assert workspace.redone == 0


def test_a_read_only_cache_is_still_read(workspace, expected, monkeypatch):
    def read_only(path, mode):
        if mode != "rb":
            raise PermissionError(path)
        return open(path, mode)

    workspace.cached()
    # Permissions would not stop the superuser.
    monkeypatch.setattr(cache, "open", read_only, raising=False)
    workspace.write("other.py", "")
    assert places(workspace.cached()) == places(expected)
    assert workspace.redone == 1


def test_a_cache_folder_that_cannot_be_made(workspace, expected):
    workspace.cache.write_text("a file")
    assert workspace.cached() == expected
    assert workspace.cache.read_text() == "a file"


def test_only_a_folder_of_its_own_is_hidden_from_git(workspace):
    workspace.cached()
    assert (workspace.cache / ".gitignore").read_text() == "*\n"
    workspace.cache = workspace.root
    workspace.cached()
    assert not (workspace.root / ".gitignore").exists()


def test_another_version_does_not_use_the_cache(workspace, monkeypatch):
    workspace.cached()
    monkeypatch.setattr(modellint, "__version__", "99")
    monkeypatch.setattr(cache, "_build", cache._build.__wrapped__)
    workspace.cached()
    assert workspace.redone == 4


def test_a_fully_cached_run_imports_nothing_heavy(workspace, expected):
    workspace.cached()
    answer, modules = start(workspace, after="print(*sys.modules)").communicate()[0].splitlines()
    assert answer == ascii(expected)
    heavy = ("libcst", "jedi", "modellint.syntax", "modellint.interpreter", "modellint.rules")
    assert [name for name in modules.split() if name.startswith(heavy)] == []
