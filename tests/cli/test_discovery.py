"""Which files are checked, and which project they belong to."""

import os
import random
import subprocess
from pathlib import Path

from modellint.checker.discovery import Discovery
from modellint.config import Options, Resolver
from tests.cli.workspace import MODEL, Workspace


def touch(project: Workspace, *names: str) -> None:
    for name in names:
        project.write(name, "")


def test_environments_and_ignored_files_are_skipped(project: Workspace) -> None:
    touch(project, "a.py", "b.ipynb", "notes.txt", ".venv/x.py", "py311/pyvenv.cfg", "py311/x.py", "envs/x.py")
    touch(project, "conda/conda-meta/history", "conda/x.py", ".ipynb_checkpoints/b.ipynb", "scratch.py")
    touch(project, "out/x.py", "sub/gen_a.py", "sub/gen_keep.py", "sub/out.py")
    project.write(".gitignore", "\ufeffout/\r\ngen_*.py\r\n\\\r\n")
    project.write("sub/.gitignore", "!gen_keep.py\n")
    project.write(".git/info/exclude", "/scratch.py\n")
    assert project.files() == ["a.py", "b.ipynb", "envs/x.py", "sub/gen_keep.py", "sub/out.py"]
    assert project.files(cwd="sub") == ["sub/gen_keep.py", "sub/out.py"]
    assert {"out/x.py", "scratch.py"} < set(project.files("--no-respect-gitignore"))


def test_a_named_path_is_checked_unless_exclusion_is_forced(project: Workspace) -> None:
    touch(project, "a.py", "old/x.py", "old/deep/y.py", "old/deep/z_pb2.py", "out/deep/x.py")
    project.write("modellint.toml", 'extend-exclude = ["old/**", "*_pb2.py"]')
    project.write(".gitignore", "out/\n")
    named = ("a.py", "old/x.py", "old/deep", "out")
    assert project.files() == ["a.py"]
    assert project.files(*named) == ["a.py", "old/deep/y.py", "old/x.py", "out/deep/x.py"]
    assert project.files("--force-exclude", *named) == ["a.py"]
    assert project.files("--extend-exclude", "a.py") == []


def git(project: Workspace, *arguments: str) -> list[str]:
    env = project.env | {"GIT_CONFIG_GLOBAL": os.devnull, "XDG_CONFIG_HOME": os.devnull}
    command = ["git", "-c", "core.excludesFile=", *arguments]
    return subprocess.check_output(command, cwd=project.folder, env=env, text=True).splitlines()


def test_ignore_files_mean_what_they_mean_to_git(project: Workspace) -> None:
    touch(project, *(f"{folder}{name}.py" for folder in ("", "d/", "d/d/", "k/", "k/l/", "k/l/d/") for name in "ab"))
    git(project, "init", "-q")
    globs = ["*", "*/", "*.py", "**", "/*", "d", "d/", "/d", "d/*", "d/**", "d/**/", "k/**", "k/l/", "k/l/*", "**/d"]
    globs += ["k/**/a.py", "**/", "a.py ", "[ab].py", "?/", "*/a.py", "**/l/**", "/", "[a"]
    draw, folder = random.Random(0), str(project.folder)
    sets = [["*", "!*/", "!*.py"], ["d/**", "!*.py"], ["k/**", "!k/l/", "!k/l/*"]]
    sets += ([draw.choice(["", "!"]) + glob for glob in draw.sample(globs, draw.randint(1, 4))] for _ in range(150))
    for patterns in sets:
        project.write(".gitignore", "\n".join(patterns))
        projects, _ = Discovery(Resolver(Options(), folder), folder, trusted=False).projects([folder])
        ours = [os.path.relpath(path, folder) for one in projects for path in one.reported]
        assert ours == git(project, "ls-files", "--others", "--exclude-standard", "*.py"), patterns


def test_tracked_files_are_never_ignored(project: Workspace) -> None:
    touch(project, "models/net.py", "models/scratch.py", "models/runs/copy.py")
    project.write(".gitignore", "models/\n")
    git(project, "init", "-q")
    git(project, "add", "-f", "models/net.py")
    assert project.files() == project.files("--force-exclude", "models/net.py") == ["models/net.py"]
    discovery = Discovery(Resolver(Options(), str(project.folder)), str(project.folder))
    assert [discovery.is_excluded(f"{project.folder}/models/{name}.py") for name in ("net", "scratch")] == [False, True]


def test_a_package_may_be_named_like_an_output_folder(project: Workspace) -> None:
    touch(project, "dist/x.py", "docs/_build/x.py", "pkg/__init__.py", "pkg/dist/x.py", "tools/dist/__init__.py")
    assert project.files() == ["pkg/__init__.py", "pkg/dist/x.py", "tools/dist/__init__.py"]
    assert project.files("--extend-exclude", "dist") == ["pkg/__init__.py"]


def test_links_end_and_count_once(project: Workspace) -> None:
    project.write("pkg/model.py", MODEL)
    project.write("../outside.py", MODEL)
    for name, target in {
        "pkg/loop": "..",
        "alias.py": "pkg/model.py",
        "linked.py": "../outside.py",
        "dangling.py": "nowhere.py",
        "self.py": "self.py",
    }.items():
        (project.folder / name).symlink_to(target)
    os.mkfifo(project.folder / "pipe.py")
    assert project.flagged() == [
        ("dangling.py", 1, "unreadable-file"),
        ("linked.py", 9, "stored-lambda"),
        ("pipe.py", 1, "unreadable-file"),
        ("pkg/model.py", 9, "stored-lambda"),
        ("self.py", 1, "unreadable-file"),
    ]


def test_a_folder_that_cannot_be_listed_is_reported(project: Workspace) -> None:
    project.write("locked/model.py", MODEL)
    project.write("model.py", MODEL)
    assert project.flagged(fault="locked_folder") == [
        ("locked", 1, "unreadable-file"),
        ("model.py", 9, "stored-lambda"),
    ]


def projects(cwd: Path, *paths: Path) -> list[tuple[Path, list[str]]]:
    found, _ = Discovery(Resolver(Options(), str(cwd)), str(cwd)).projects([str(path) for path in paths])
    return [(Path(one.home.root), [os.path.relpath(file, one.home.root) for file in one.files]) for one in found]


def test_the_nearest_marker_is_the_root(project: Workspace) -> None:
    touch(project, "train.py", "pkg/m.py", "sub/pyproject.toml", "sub/m.py")
    top = project.folder
    assert projects(top / "pkg", top / "pkg/m.py") == [(top, ["pkg/m.py", "train.py"])]
    assert projects(top, top) == [(top, ["pkg/m.py", "train.py"]), (top / "sub", ["m.py"])]


def test_a_nested_projects_mistake_does_not_stop_the_outer_one(project: Workspace) -> None:
    project.write("model.py", MODEL)
    project.write("vendor/modellint.toml", "nonsense")
    assert project.flagged("model.py") == [("model.py", 9, "stored-lambda")]


def test_roots_without_a_marker(project: Workspace) -> None:
    touch(project, "../loose/one/a.py", "../loose/two/b.py", "../loose/two/pkg/__init__.py", "../loose/two/pkg/c.py")
    loose, elsewhere = project.folder.parent / "loose", project.folder
    package = ["pkg/__init__.py", "pkg/c.py"]
    two = (loose / "two", ["b.py", *package])
    assert projects(elsewhere, loose / "one", loose / "two") == [(loose / "one", ["a.py"]), two]
    assert projects(elsewhere, loose / "two/pkg/c.py") == [two]
    assert projects(elsewhere, loose / "two/pkg") == [(loose / "two", package)]
    assert projects(Path("/"), loose / "one/a.py") == [(loose / "one", ["a.py"])]
    [(root, files)] = projects(loose, loose / "one/a.py")
    assert (root, len(files)) == (loose, 4)


def test_an_installed_package_is_no_part_of_the_project_around_it(project: Workspace) -> None:
    site = ".venv/lib/python3.11/site-packages"
    touch(project, "train.py", f"{site}/lib/__init__.py", f"{site}/other.py")
    project.write(f"{site}/lib/model.py", MODEL)
    project.write("modellint.toml", 'ignore = ["ML3"]')
    project.write(".gitignore", "*.py\n")
    assert projects(project.folder, project.folder / site / "lib/model.py") == [
        (project.folder / site, ["lib/model.py"])
    ]
    assert project.flagged(f"{site}/lib") == [(f"{site}/lib/model.py", 9, "stored-lambda")]
    assert not (project.folder / site / ".modellint_cache").exists()
