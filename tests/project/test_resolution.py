"""Imports resolve to the file that Python would load, and each answer says what it depends on."""

import pytest

from modellint.project import Environment, Project, checked_packages


class Tree:
    def __init__(self, folder):
        self.folder = folder
        self.site = folder / "env/lib/site-packages"

    def project(self, *files, source_roots=(), checked=()):
        for file in files:
            (self.folder / file).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / file).write_text("x = 1\n")
        root = str(self.folder / "root")
        roots = [str(self.folder / name) for name in source_roots]
        packages = checked_packages([str(self.folder / name) for name in checked], root)
        self.last = Project(root, Environment((str(self.site),)), roots, packages)
        return self.last

    def module(self, file):
        return self.last.module(str(self.folder / file))

    def resolve(self, importer, name, level=0):
        found = self.last.resolve(self.module(importer), name, level)
        return found and found.path.removeprefix(f"{self.folder}/")


SITE = "env/lib/site-packages"


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def test_search_order(tree):
    places = ["root/exp/m.py", "root/m.py", "root/src/m.py", "extra/m.py", f"{SITE}/m.py"]
    for index, expected in enumerate(places):
        tree.project("root/exp/train.py", *places[index:], source_roots=["extra"])
        assert tree.resolve("root/exp/train.py", "m") == expected
        (tree.folder / expected).unlink()
    tree.project()
    assert tree.resolve("root/exp/train.py", "m") is None


def test_unrelated_scripts_keep_their_own_modules(tree):
    tree.project(*(f"root/{name}/{file}.py" for name in "ab" for file in ("main", "utils", "models/net")))
    for name in "ab":
        assert tree.resolve(f"root/{name}/main.py", "utils") == f"root/{name}/utils.py"
        assert tree.resolve(f"root/{name}/main.py", "models.net") == f"root/{name}/models/net.py"
        assert tree.resolve(f"root/{name}/models/net.py", "utils") == f"root/{name}/utils.py"


def test_a_file_in_a_package_does_not_shadow_a_library(tree):
    tree.project(*(f"root/pkg/{name}.py" for name in ("__init__", "typing", "peft", "a", "b")), f"{SITE}/peft.py")
    assert tree.resolve("root/pkg/a.py", "typing") is None
    assert tree.resolve("root/pkg/a.py", "peft") == f"{SITE}/peft.py"
    assert tree.resolve("root/pkg/a.py", "b") == "root/pkg/b.py"


def test_a_script_named_like_its_library_does_not_import_itself(tree):
    tree.project("root/timm.py", "root/other.py", f"{SITE}/timm/__init__.py")
    assert tree.resolve("root/other.py", "timm") == "root/timm.py"
    assert tree.resolve("root/timm.py", "timm") == f"{SITE}/timm/__init__.py"


def test_an_installed_package_does_not_see_the_project(tree):
    tree.project("root/utils.py", f"{SITE}/lib/__init__.py", f"{SITE}/lib/utils.py")
    assert tree.resolve(f"{SITE}/lib/__init__.py", "utils") is None


def test_relative_imports(tree):
    tree.project("root/p/__init__.py", "root/p/a.py", "root/p/q/__init__.py", "root/p/q/b.py", "root/p/n/c.py")
    assert tree.resolve("root/p/q/b.py", "", 1) == "root/p/q/__init__.py"
    assert tree.resolve("root/p/q/__init__.py", "b", 1) == "root/p/q/b.py"
    assert tree.resolve("root/p/q/b.py", "n.c", 2) == "root/p/n/c.py"
    assert tree.resolve("root/p/n/c.py", "a", 2) == "root/p/a.py"
    assert tree.resolve("root/p/a.py", "missing", 1) is None
    assert tree.resolve("root/p/a.py", "a", 99) is None


def test_namespace_packages_unite_their_portions_and_lose_to_real_ones(tree):
    project = tree.project("root/main.py", "root/ns/a.py", f"{SITE}/ns/b.py", "root/lib/notes.py", f"{SITE}/lib.py")
    package = project.resolve(tree.module("root/main.py"), "ns")
    assert (package.is_package, package.source, package.name) == (True, None, "ns")
    assert project.submodule(package, "b").name == "ns.b"
    assert tree.resolve("root/main.py", "ns.a") == "root/ns/a.py"
    assert tree.resolve("root/main.py", "lib") == f"{SITE}/lib.py"


def test_names_and_display(tree):
    files = {
        "root/exp/train.py": ("train", "exp/train.py"),
        "root/p/__init__.py": ("p", "p/__init__.py"),
        "root/p/bare/m.py": ("p.bare.m", "p/bare/m.py"),
        "root/src/ns/m.py": ("ns.m", "src/ns/m.py"),
        f"{SITE}/timm/layers/mlp.py": ("timm.layers.mlp", "timm/layers/mlp.py"),
    }
    project = tree.project(*files)
    assert {file: (tree.module(file).name, project.display(tree.module(file).path)) for file in files} == files


def test_only_checked_code_is_editable(tree):
    project = tree.project(checked=[f"{SITE}/timm/models/vit.py"])
    editable = ["root/a.py", f"{SITE}/timm/layers/mlp.py"]
    installed = [f"{SITE}/timm2/a.py", "root/.venv/lib/site-packages/b/c.py", "root2/a.py"]
    assert [file for file in editable + installed if project.is_editable(str(tree.folder / file))] == editable


def test_failed_lookups_are_reads_even_when_remembered(tree):
    project = tree.project("root/main.py", f"{SITE}/m.py")
    main = tree.module("root/main.py")
    for _ in range(2):
        project.reads = set()
        project.resolve(main, "m")
        assert {str(tree.folder / "root/m.py"), str(tree.folder / "root/m"), str(tree.site / "m.py")} <= project.reads


def test_a_new_file_or_buffer_changes_the_answer(tree):
    project = tree.project("root/main.py", f"{SITE}/m.py")
    assert tree.resolve("root/main.py", "m") == f"{SITE}/m.py"
    assert project.files.refresh() == set()
    (tree.folder / "root/m.py").write_text("y = 2\n")
    project.forget(project.files.refresh())
    assert tree.resolve("root/main.py", "m") == "root/m.py"
    for text, expected in (("z = 3\n", "z = 3\n"), (None, "y = 2\n")):
        project.files.set_text(str(tree.folder / "root/m.py"), text)
        project.forget(project.files.refresh())
        assert tree.module("root/m.py").source.text == expected


def test_a_file_that_changes_between_hash_and_read_counts_as_changed(tree):
    project = tree.project("root/m.py")
    module = tree.module("root/m.py")
    (tree.folder / "root/m.py").write_text("other = 2\n")
    assert "other" in module.source.bindings
    (tree.folder / "root/m.py").write_text("x = 1\n")
    assert project.files.refresh() == {module.path}


def test_symbolic_link_loops_end(tree):
    tree.project("root/main.py")
    (tree.folder / "root/loop.py").symlink_to("loop.py")
    (tree.folder / "root/again").symlink_to(".")
    assert tree.last.resolve(tree.module("root/main.py"), "loop").source is None
    assert tree.resolve("root/main.py", "again.again.main") == "root/again/again/main.py"
