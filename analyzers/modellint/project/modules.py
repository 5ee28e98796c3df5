"""Resolve imports to files. Modules are keyed by path, so unrelated scripts may reuse a module name."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from modellint.project import sites
from modellint.project.environment import Environment
from modellint.project.files import FOLDER, LISTING, OUTLINE, Files, Unusable
from modellint.project.paths import is_inside, spelled_like

if TYPE_CHECKING:
    from modellint.project.hooks import HookFinder
    from modellint.syntax import Source

_INIT = "__init__.py"
_SITE_NAMES = tuple(f"{os.sep}{name}{os.sep}" for name in ("site-packages", "dist-packages"))
# Described by `semantics`. Looking them up through jedi would import their compiled parts.
_NEVER_ASKED = frozenset({"torch", "paddle", "numpy"})


class Module:
    """A source file, or the folder of a namespace package."""

    def __init__(self, project: "Project", path: str, name: str, folders: tuple[str, ...]) -> None:
        self.path = path
        self.name = name
        self.folders = folders
        """Where its submodules are."""
        self.is_package = bool(folders)
        self.problem: Unusable | None = None
        """Why `source` is None for a file, once it has been asked for."""
        self.project = project
        self._source: Source | None = None

    @property
    def source(self) -> "Source | None":
        if self._source is None and self.problem is None and self.path not in self.folders:
            from modellint.syntax import Source

            try:
                self._source = Source(self.path, self.project.read(self.path))
            except Unusable as problem:
                self.problem = problem.with_traceback(None)
        return self._source

    def __repr__(self) -> str:
        return f"<Module {self.name} at {self.path}>"


class Project:
    """Each method adds to `reads` every path that its answer depends on, failed lookups too."""

    def __init__(
        self,
        root: str,
        environment: Environment | None = None,
        source_roots: Iterable[str] = (),
        checked: Iterable[str] = (),
        files: Files | None = None,
    ) -> None:
        """`checked` holds what `checked_packages` gave."""
        self.root = root
        self.environment = environment = environment or Environment()
        self.python_version = environment.python_version
        """Major and minor, of the Python that would run the code."""
        self.files = files or Files()
        self.reads: set[str] = set()
        self.checkpoint: Callable[[], None] = lambda: None
        """Call it wherever work can be abandoned safely. It raises once the answer is no longer wanted."""
        self._loaded: dict[str, int] = {}
        self._editable: dict[str, bool] = {}
        self._source_roots = (os.path.join(root, "src"), *source_roots)
        self._checked = frozenset(checked)
        self._versions = dict(environment.versions)
        self._mapped = dict(environment.mapped)
        self._answers: dict[tuple[object, ...], tuple[Module | None, set[str]]] = {}
        self._hooks: HookFinder | None = None

    def module(self, path: str) -> Module | None:
        return self._remembered((path,), lambda: self._module(path))

    def resolve(self, importer: Module, name: str, level: int = 0) -> Module | None:
        """The module of `import name`, or of `from <level dots>name import ...`, in `importer`."""
        folder = importer.folders[0] if importer.folders else os.path.dirname(importer.path)
        # A file named like the library that it wraps does not mean itself.
        shadowed = importer.path if os.path.basename(importer.path) == name.partition(".")[0] + ".py" else ""
        return self._remembered((folder, name, level, shadowed), lambda: self._resolve(folder, name, level, shadowed))

    def submodule(self, package: Module, name: str) -> Module | None:
        return self._remembered((package.folders, name), lambda: self._submodule(package, name))

    def is_editable(self, path: str) -> bool:
        """Whether the file belongs to what is being checked, and is not merely installed."""
        if path not in self._editable:
            package, folders = _installed_package(path), (self.root, *self._source_roots, *self._checked)
            self._editable[path] = package in self._checked if package else any(is_inside(path, one) for one in folders)
        return self._editable[path]

    def may_read(self, path: str) -> bool:
        """Whether a path that the code names lies in the project or in an installed package. No other is opened."""
        return bool(_installed_package(path)) or self.is_editable(path)

    def exists(self, path: str) -> bool:
        return self.is_file(path) or self.is_folder(path)

    def listing(self, folder: str) -> dict[str, bool]:
        """A folder's entries, and whether each is a folder."""
        self.reads.add(folder + LISTING)
        return self.files.names(folder)

    def top_of(self, module: Module) -> str:
        """The folder of the top package that holds a module, or else its own file."""
        stem = module.folders[0] if module.folders else module.path
        for _ in range(module.name.count(".")):
            stem = os.path.dirname(stem)
        return stem

    def mentioning(self, top: str, words: set[str]) -> list[str]:
        """The files under `top`, which may be one itself, that may register something by one of these words."""
        is_file = top.endswith(".py")
        self.reads.add(top if is_file else top + OUTLINE)
        outline = {top: self.files.words(top)} if is_file else self.files.outline(top)
        return [path for path, own in outline.items() if not own.isdisjoint(words)]

    def version(self, distribution: str) -> tuple[int, ...] | None:
        """What is installed, else the newest that the project's pins allow.

        The whole environment is part of every cache key, so this adds nothing to `reads`.
        """
        return self._versions.get(sites.canonical(distribution))

    def display(self, path: str) -> str:
        if package := _installed_package(path):
            path = path[len(os.path.dirname(package)) + 1 :]
        elif is_inside(path, self.root):
            path = os.path.relpath(path, self.root)
        return path.replace(os.sep, "/")

    def forget(self, paths: set[str]) -> None:
        """Drop every answer that depends on these paths."""
        self._answers = {key: answer for key, answer in self._answers.items() if paths.isdisjoint(answer[1])}

    def release(self) -> None:
        """Drop every module, to free its text and trees."""
        self._answers = {}
        self._loaded = {}

    def held(self) -> int:
        """The characters of source that its modules hold, as a measure of memory."""
        return sum(self._loaded.values())

    def read(self, path: str) -> str:
        """Raises Unusable."""
        text = self.files.text(path)
        self._loaded[path] = len(text)
        return text

    def _remembered(self, key: tuple[object, ...], find: Callable[[], Module | None]) -> Module | None:
        answer = self._answers.get(key)
        if answer is None:
            outer, self.reads = self.reads, set()
            try:
                answer = self._answers[key] = find(), self.reads
            finally:
                self.reads = outer
        self.reads.update(answer[1])
        return answer[0]

    def is_file(self, path: str) -> bool:
        self.reads.add(path)
        return self.files.is_file(path)

    def is_folder(self, path: str) -> bool:
        self.reads.add(path)
        return self.files.state(path) == FOLDER

    def _is_package(self, folder: str) -> bool:
        return self.is_file(os.path.join(folder, _INIT))

    def _module(self, path: str) -> Module | None:
        if self.is_folder(path):
            return self._package(path)
        if not self.is_file(path):
            return None
        folder, file = os.path.split(path)
        if file == _INIT:
            return Module(self, path, self._dotted(folder, folder), (folder,))
        return Module(self, path, self._dotted(os.path.splitext(path)[0], folder), ())

    def _package(self, folder: str) -> Module | None:
        return self.module(os.path.join(folder, _INIT)) or self._namespace((folder,))

    def _namespace(self, folders: tuple[str, ...]) -> Module | None:
        name = self._dotted(folders[0], os.path.dirname(folders[0]))
        return self._remembered((folders,), lambda: Module(self, folders[0], name, folders))

    def _dotted(self, stem: str, folder: str) -> str:
        return stem[len(self._import_base(folder)) :].strip(os.sep).replace(os.sep, ".")

    def _import_base(self, folder: str) -> str:
        """The folder that must be on the search path for the files in `folder` to have their full names."""
        if package := _installed_package(folder + os.sep):
            return os.path.dirname(package)
        for root in sorted(self._source_roots, key=len, reverse=True):
            if is_inside(folder, root) and not self._is_package(root):
                return root
        base = folder
        while (parent := os.path.dirname(folder)) != folder:
            if self._is_package(folder):
                base = parent
            elif not is_inside(parent, self.root):
                break
            folder = parent
        return base

    def _resolve(self, folder: str, name: str, level: int, shadowed: str) -> Module | None:
        parts = name.split(".") if name else []
        if level:
            for _ in range(level - 1):
                folder = os.path.dirname(folder)
            return self._descend(self._package(folder), parts)
        if not parts or parts[0] in sys.builtin_module_names:
            return None
        if (mapped := self._mapped_module(parts)) and not self._find(
            self._project_path(folder), parts[0], shadowed, False
        ):
            return mapped
        top = self._find(self._search_path(folder, parts[0]), parts[0], shadowed) or self._hooked(parts[0])
        return self._descend(top, parts[1:])

    def _descend(self, module: Module | None, parts: list[str]) -> Module | None:
        for part in parts:
            module = module and self.submodule(module, part)
        return module

    def _submodule(self, package: Module, name: str) -> Module | None:
        first, *rest = name.split(".")
        if not first:
            return None
        found = self._find(package.folders, first)
        if not found and (others := self._remembered((package.path, "portions"), lambda: self._portions(package))):
            found = self._find(others.folders, first)
        return self._descend(found, rest)

    def _portions(self, package: Module) -> Module | None:
        """The other folders of a package that extends its `__path__`, as namespace packages did before PEP 420."""
        if os.path.basename(package.path) != _INIT or not self.is_file(package.path):
            return None
        try:
            if not sites.calls_in(self.files.text(package.path), "extend_path", "declare_namespace"):
                return None
        except Unusable:
            return None
        bases = (*self._project_path(package.folders[0]), *self.environment.paths)
        folders = dict.fromkeys(os.path.join(base, *package.name.split(".")) for base in bases)
        return Module(self, package.path, package.name, tuple(filter(self.is_folder, folders)))

    def _search_path(self, folder: str, name: str) -> Iterator[str]:
        is_script = not self._is_package(folder) and not _installed_package(folder + os.sep)
        if name in sys.stdlib_module_names:
            yield from [folder] * is_script
            return
        yield from self._project_path(folder)
        yield from self.environment.paths
        if not is_script and self.is_editable(folder) and not _installed_package(folder + os.sep):
            yield folder  # A script may sit in a package. Last, because `pkg/integrations/peft.py` is not `peft`.

    def _project_path(self, folder: str) -> Iterator[str]:
        """The script's own folder first. A module in a subfolder may be imported by a script in any folder above."""
        if package := _installed_package(folder + os.sep):
            yield os.path.dirname(package)
            return
        if not self._is_package(folder):
            yield folder
        yield self._import_base(folder)
        if not self.is_editable(folder):
            return
        while is_inside(parent := os.path.dirname(folder), self.root) and parent != folder:
            folder = parent
            if not self._is_package(folder):
                yield folder
        yield self.root
        yield from self._source_roots

    def _find(self, folders: Iterable[str], name: str, shadowed: str = "", namespaces: bool = True) -> Module | None:
        """As in Python: a package, else a file, else the folders without `__init__.py`."""
        portions: dict[str, None] = {}
        for folder in folders:
            stem = os.path.join(folder, name)
            if self.is_folder(stem):
                if package := self.module(os.path.join(stem, _INIT)):
                    return package
                portions[stem] = None
            if stem + ".py" != shadowed and self.is_file(stem + ".py"):
                return self.module(stem + ".py")
        return self._namespace(tuple(portions)) if portions and namespaces else None

    def _mapped_module(self, parts: list[str]) -> Module | None:
        for length in range(len(parts), 0, -1):
            if path := self._mapped.get(".".join(parts[:length])):
                return self._descend(self.module(path) or self.module(path + ".py"), parts[length:])
        return None

    def _hooked(self, name: str) -> Module | None:
        interpreter = self.environment.interpreter
        if not (self.environment.hooks and interpreter) or name in sys.stdlib_module_names or name in _NEVER_ASKED:
            return None
        entries = (entry for path in self.environment.paths for entry in self.files.names(path))
        if any(entry.startswith(name + ".") and entry.endswith((".so", ".pyd")) for entry in entries):
            return None  # A compiled module, which jedi would import.
        if self._hooks is None:
            from modellint.project.hooks import HookFinder

            self._hooks = HookFinder(interpreter)
        path = self._hooks.find(name)
        return self.module(spelled_like(path, self.root)) if path else None


def checked_packages(paths: Iterable[str], root: str) -> tuple[str, ...]:
    """What the checked files add to the project besides its root: installed top packages, and outside folders."""
    found = set()
    for path in paths:
        if package := _installed_package(path):
            found.add(package)
        elif not is_inside(path, root):
            found.add(os.path.dirname(path))
    return tuple(sorted(found))


def _installed_package(path: str) -> str | None:
    """The top package or module that holds `path`, when that lies in a site-packages folder."""
    for name in _SITE_NAMES:
        site, found, rest = path.rpartition(name)
        if found:
            return site + found + rest.partition(os.sep)[0]
    return None
