"""Environments are read as files. Only an interpreter from outside the project is ever started."""

import os
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from modellint.project import BadEnvironment, Project, find_environment
from modellint.project.hooks import HookFinder


@pytest.fixture(autouse=True)
def no_active_environment(monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)


def make_environment(folder: Path) -> Path:
    venv.create(folder, symlinks=True)
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))


def write(path: Path, text: str = "") -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def resolve(root: Path, python: Path | None, name: str) -> str | None:
    main = write(root / "main.py")
    project = Project(str(root), find_environment(python and str(python), str(root)))
    found = project.resolve(project.module(str(main)), name)
    return found and found.path


def test_a_folder_and_its_interpreter_mean_the_same(tmp_path):
    site = make_environment(tmp_path / "env")
    for python in ("env", "env/bin/python"):
        assert find_environment(str(tmp_path / python), str(tmp_path / "root")).paths == (str(site),)


def test_default_order(tmp_path, monkeypatch):
    def chosen():
        return find_environment(None, str(tmp_path / "root")).paths

    assert sysconfig.get_path("purelib") in chosen()
    local, conda, active = (str(make_environment(tmp_path / name)) for name in ("root/.venv", "conda", "active"))
    for site in (conda, active):
        write(Path(site, "torch/__init__.py"))
    assert chosen() == (local,)
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    assert chosen() == (conda,)
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert chosen() == (local,)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    assert chosen() == (active,)


@pytest.mark.parametrize("name", [".venv", "venv", "env", ".pixi/envs/default"])
def test_a_workspace_member_has_the_environment_at_the_top(tmp_path, name):
    site = write(tmp_path / "top" / name / "lib/python3.9/site-packages/torch/__init__.py").parents[1]
    write(tmp_path / "top/pyproject.toml")
    member = write(tmp_path / "top/packages/member/pyproject.toml").parent
    found = find_environment(None, str(member))
    assert (found.paths, found.python_version) == ((str(site),), (3, 9))
    (member / ".git").mkdir()
    assert str(site) not in find_environment(None, str(member)).paths


def test_a_hook_runners_environment_does_not_hide_the_projects(tmp_path, monkeypatch):
    library = write(make_environment(tmp_path / "root/.venv") / "library.py")
    make_environment(tmp_path / "hook")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "hook"))
    assert resolve(tmp_path / "root", None, "library") == str(library)


def test_layered_environments_keep_their_versions(tmp_path):
    base, overlay = make_environment(tmp_path / "base"), make_environment(tmp_path / "overlay")
    for folder in (base / "torch-2.4.0.dist-info", base / "timm-0.9.dist-info", overlay / "timm-1.0.dist-info"):
        folder.mkdir()
    write(overlay / "_uv_ephemeral_overlay.pth", f'import site; site.addsitedir("{base}")')
    write(base / "loop.pth", f'import site; site.addsitedir("{overlay}")')
    found = find_environment(str(tmp_path / "overlay"), str(tmp_path / "root"))
    assert (found.paths, found.hooks) == ((str(overlay), str(base)), ())
    assert dict(found.versions) == {"torch": (2, 4, 0), "timm": (1, 0)}


def test_a_pkgutil_package_spans_folders(tmp_path):
    site = make_environment(tmp_path / "env")
    write(site / "other.pth", str(tmp_path / "other"))
    write(site / "acme/__init__.py", "__path__ = __import__('pkgutil').extend_path(__path__, __name__)")
    write(site / "plain/__init__.py", "# No extend_path(__path__, __name__) here.")
    gate, _ = (write(tmp_path / "other" / name / "gate.py") for name in ("acme", "plain"))
    assert resolve(tmp_path / "root", tmp_path / "env", "acme.gate") == str(gate)
    assert resolve(tmp_path / "root", tmp_path / "env", "plain.gate") is None


def test_the_python_version(tmp_path):
    def version():
        return Project("/root", find_environment(str(tmp_path / "env"), str(tmp_path / "root"))).python_version

    write(tmp_path / "env/pyvenv.cfg", "home = C:\\Python38\r\nversion_info = 3.14.0.final.0\r\n")
    write(tmp_path / "env/Lib/site-packages/six.py")
    assert version() == (3, 14)
    write(tmp_path / "root/.python-version", "3.10.4\n")
    assert version() == (3, 10)
    write(tmp_path / "env/Lib/site-packages/torch/__init__.py")
    assert version() == (3, 14)


def test_versions(tmp_path):
    site = make_environment(tmp_path / "env")
    for name in ("torch-1.10.2+cu113.dist-info", "esp_ppq-1.0.0rc1.dist-info", "my-tool-0.3-py3.11.egg-info"):
        (site / name).mkdir()
    write(tmp_path / "clone/MQBench.egg-info/PKG-INFO", "Name: MQBench\nVersion: 0.0.6\n")
    write(site / "easy-install.pth", f"{tmp_path / 'clone'}\n")
    project = Project("/root", find_environment(str(tmp_path / "env"), "/root"))
    versions = [project.version(name) for name in ("torch", "ESP-PPQ", "my_tool", "mqbench", "paddlepaddle")]
    assert versions == [(1, 10, 2), (1, 0, 0), (0, 3), (0, 0, 6), None]


def test_editable_installs_are_followed_without_running_them(tmp_path):
    site = make_environment(tmp_path / "env")
    marker = tmp_path / "marker"
    run = f"open({str(marker)!r}, 'w')\n"
    files = {name: write(tmp_path / name / "src" / name / "__init__.py", run) for name in ("plain", "tools", "hatch")}
    write(site / "plain.pth", f"# comment\n{tmp_path}/plain/src\n")
    write(site / "tools.pth", "import tools_finder; tools_finder.install()")
    write(site / "tools_finder.py", f"{run}MAPPING: dict[str, str] = {{'tools': '{files['tools'].parent}'}}\n")
    write(site / "hatch.pth", "import _impl_hatch")
    write(site / "_impl_hatch.py", f"{run}F.map_module('hatch', '{files['hatch']}')\n")
    for name, file in files.items():
        assert resolve(tmp_path / "root", tmp_path / "env", name) == str(file)
    assert resolve(tmp_path / "root", tmp_path / "env", "missing") is None
    assert not marker.exists()


HOOK = """\
import importlib.util, sys
open({started!r}, "w").close()
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "hooked":
            return importlib.util.spec_from_file_location(name, {file!r})
sys.meta_path.append(Finder)
"""


def install_hook(tmp_path: Path, environment: Path) -> Path:
    file = write(tmp_path / "elsewhere/hooked/__init__.py", f"open({str(tmp_path / 'imported')!r}, 'w')\n")
    site = make_environment(environment)
    write(site / "hook.pth", "import the_hook\n")
    write(site / "the_hook.py", HOOK.format(started=str(tmp_path / "started"), file=str(file)))
    return file


def test_jedi_answers_for_an_import_hook(tmp_path):
    file = install_hook(tmp_path, tmp_path / "env")
    assert resolve(tmp_path / "root", tmp_path / "env", "torch") is None
    assert not (tmp_path / "started").exists()
    assert resolve(tmp_path / "root", tmp_path / "env", "hooked") == str(file)
    assert not (tmp_path / "imported").exists()


def test_jedi_is_found_where_only_this_process_looks(tmp_path, monkeypatch):
    file = install_hook(tmp_path, tmp_path / "env")
    make_environment(tmp_path / "bare")
    monkeypatch.setattr(sys, "executable", str(tmp_path / "bare/bin/python"))
    assert HookFinder(str(tmp_path / "env/bin/python"), budget=120).find("hooked") == str(file)


@pytest.mark.parametrize("python", [None, ".venv", ".venv/bin/python"])
def test_an_environment_inside_the_project_is_never_started(tmp_path, python):
    root = tmp_path / "root"
    install_hook(tmp_path, root / ".venv")
    assert resolve(root, python and root / python, "hooked") is None
    assert not (tmp_path / "started").exists()


def test_a_nested_project_cannot_name_a_program_from_the_repository(tmp_path):
    (tmp_path / "repository/.git").mkdir(parents=True)
    program = write(tmp_path / "repository/python", f"#!/bin/sh\ntouch {tmp_path / 'started'}\n")
    program.chmod(0o755)
    with pytest.raises(BadEnvironment, match="inside the checked project"):
        find_environment(str(program), str(tmp_path / "repository/sub"))
    assert not (tmp_path / "started").exists()


def test_without_trust_there_is_no_interpreter_to_start(tmp_path):
    install_hook(tmp_path, tmp_path / "env")
    for python in (None, str(tmp_path / "env")):
        assert find_environment(python, str(tmp_path / "root")).interpreter
        assert find_environment(python, str(tmp_path / "root"), trusted=False).interpreter is None


def test_a_stuck_hook_is_stopped_and_uses_up_the_budget(tmp_path):
    log = tmp_path / "starts"
    stuck = write(tmp_path / "env/bin/python", f"#!/bin/sh\necho $$ >> {log}\nexec sleep 600\n")
    stuck.chmod(0o755)
    finder = HookFinder(str(stuck), budget=2)
    assert [finder.find(name) for name in ("a", "b")] == [None, None]
    assert len(log.read_text().split() if log.exists() else []) <= 1


def test_an_interpreter_of_unknown_layout_is_asked(tmp_path):
    shim = write(tmp_path / "shims/python", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    shim.chmod(0o755)
    assert sysconfig.get_path("purelib") in find_environment(str(shim), str(tmp_path / "root")).paths


@pytest.mark.parametrize(
    ("python", "words"),
    [
        ("missing", "does not exist"),
        ("folder", "no site-packages"),
        ("folder/text", "cannot be started"),
        ("folder/silent", "did not answer like Python"),
        ("root/python", "inside the checked project"),
    ],
)
def test_a_bad_choice_names_the_cause(tmp_path, python, words):
    write(tmp_path / "folder/text")
    for script in ("folder/silent", "root/python"):
        os.chmod(write(tmp_path / script, "#!/bin/sh\n"), 0o755)
    with pytest.raises(BadEnvironment, match=words):
        find_environment(str(tmp_path / python), str(tmp_path / "root"))
