"""The gaps that lie in what was asked, or in the files, rather than in a model's code."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from modellint.checker.discovery import Project
from modellint.checker.documents import Documents
from modellint.checker.magics import written_file
from modellint.config.errors import did_you_mean
from modellint.engine.coverage import united
from modellint.findings import Coverage, Gap, Location, Position


def whole_coverage(
    projects: Sequence[Project], parts: Sequence[Coverage], documents: Documents, *, of_folders: bool
) -> Coverage:
    """`parts` has one for each project. A named file need not hold a model, but a folder that was checked should."""
    followed = tuple(name for part in parts for name in part.followed)
    unfollowed = tuple(name for part in parts for name in part.unfollowed)
    gaps = [gap for part in parts for gap in part.gaps]
    gaps += (gap for project in projects for path in project.reported for gap in _unwritten(path, documents))
    gaps += _misnamed(projects, parts, documents)
    if of_folders and not (followed or unfollowed or gaps):
        advice = "`--show-files` lists what was read. A model from a package is seen only if that is installed."
        gaps.append(Gap("empty", "No model was found for the targets.", advice, None))
    return Coverage(followed, unfollowed, united(gaps))


def _unwritten(path: str, documents: Documents) -> Iterator[Gap]:
    """The code of a `%%writefile` cell does not run in its notebook. It is checked once it is a file."""
    notebook = documents.notebook(path)
    for row, cell in zip(notebook.first_rows, notebook.cells) if notebook else ():
        name = written_file(cell)
        if name and not os.path.exists(os.path.join(os.path.dirname(path), name)):
            start = Position(row, 1)
            message = f"This cell writes `{name}`, which does not exist yet."
            yield Gap("code", message, "Run the cell, so that the file can be checked.", Location(path, start, start))


def _misnamed(projects: Sequence[Project], parts: Sequence[Coverage], documents: Documents) -> Iterator[Gap]:
    """A glob is in order if it names a model in any project, or a class in a file that this run leaves out."""
    globs = {glob for part in parts for glob in part.unmatched} - {"*"}
    for project, part in zip(projects, parts):
        globs -= set(project.config.settings.models) - set(part.unmatched)
    reported = {path for project in projects for path in project.reported}
    for path in (path for project in projects for path in project.files if path not in reported):
        if not globs:
            return
        names = _class_names(path, documents)
        globs = {glob for glob in globs if not any(fnmatchcase(name, glob.rpartition(".")[2]) for name in names)}
    known = {name for path in reported for name in _class_names(path, documents)} if globs else set()
    for glob in sorted(globs):
        if glob in known:
            advice = "It is no model class of a framework that the targets take, or it is never built."
            yield Gap("name", f"The model `{glob}` was not checked.", advice, None)
        else:
            advice = did_you_mean(glob.rpartition(".")[2], known).strip() or "`modellint report --all` lists them."
            yield Gap("name", f"The model `{glob}` matches no class in the project.", advice, None)


def _class_names(path: str, documents: Documents) -> set[str]:
    """Those that a file defines, and the names that it imports, which may be installed classes."""
    from modellint.syntax import Source

    index = Source(path, documents.text(path)).index
    defined = {piece.name for piece in index.definitions if piece.kind == "class"}
    return defined.union(*(members for _, _, members in index.imports))
