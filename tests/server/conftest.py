import os

import pytest

from tests.server.client import Editor, capabilities


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "my 模型"
    path.mkdir()
    return path


@pytest.fixture
def write(folder):
    def write(name, text):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    return write


@pytest.fixture
def start(folder, tmp_path):
    """Starts a server. Other keywords choose the client's capabilities."""
    editors = []

    def start(folders=(folder,), *, abilities=None, options=None, env=None, flags=(), initialize=True, **switches):
        editor = Editor(folder, {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache"), **(env or {})}, flags)
        editors.append(editor)
        if initialize:
            editor.initialize(folders, capabilities(**switches) if abilities is None else abilities, options)
        return editor

    yield start
    for editor in editors:
        editor.quit()


@pytest.fixture
def editor(start):
    return start()
