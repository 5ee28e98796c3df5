"""The open files and notebooks. pygls's own store is not used, because it breaks lines at form feeds."""

import os
import re
import tempfile
import uuid
from dataclasses import dataclass

from pygls.uris import to_fs_path, uri_scheme

from modellint_server.analysis.messages import Buffer, Part


@dataclass
class Document:
    """A file, or one cell of a notebook."""

    text: str
    version: int
    language: str


def path_of(uri: str) -> str | None:
    """With a drive letter in upper case, as Windows and the files of an environment spell it. URIs have either."""
    path = to_fs_path(uri)
    return os.path.normpath(path[0].upper() + path[1:] if path[1:2] == ":" else path) if path else None


class Documents:
    def __init__(self) -> None:
        self.open: dict[str, Document] = {}
        self.notebooks: dict[str, list[str]] = {}
        """The URIs of each notebook's cells, in order."""
        self._on_disk: set[str] = set()
        """The paths that existed when their documents were last opened, edited or saved."""
        # Untitled buffers pretend to be in this folder, which is never created.
        self._nowhere = os.path.join(tempfile.gettempdir(), f"modellint-untitled-{uuid.uuid4().hex}")

    def version(self, uri: str) -> int | None:
        return self.open[uri].version if uri in self.open else None

    def paths(self) -> set[str]:
        return {path for uri in [*self.open, *self.notebooks] if (path := path_of(uri))}

    def note_use(self, uri: str) -> None:
        if path := path_of(uri):
            (self._on_disk.add if os.path.exists(path) else self._on_disk.discard)(path)

    def siblings(self, uri: str) -> list[str]:
        """The documents that are analysed as one with this: all cells of its notebook, or just itself."""
        cells = next((cells for notebook, cells in self.notebooks.items() if uri == notebook or uri in cells), [uri])
        return [cell for cell in cells if cell in self.open]

    def versions(self, uri: str) -> list[int]:
        """Differs once an edit computed for this document, which may touch other cells too, is out of date."""
        return [self.open[part].version for part in self.siblings(uri)]

    def buffers(self) -> list[Buffer]:
        """What is to be analysed: Python files, and the Python cells of notebooks."""
        cells = {cell for notebook in self.notebooks.values() for cell in notebook}
        wholes = [(uri, [uri], False) for uri in self.open if uri not in cells]
        wholes += [(uri, members, True) for uri, members in self.notebooks.items()]
        buffers = []
        for uri, members, is_notebook in wholes:
            parts = tuple(Part(member, self.open[member].text) for member in members if self._is_python(member))
            if parts and (path := self._path(uri, ".ipynb" if is_notebook else ".py")) and not self._is_deleted(path):
                buffers.append(Buffer(path, parts, is_notebook))
        return buffers

    def _is_deleted(self, path: str) -> bool:
        """Editors leave the tab of a deleted file open. It is no part of the project, until it is edited again."""
        return path in self._on_disk and not os.path.exists(path)

    def _is_python(self, uri: str) -> bool:
        return uri in self.open and (self.open[uri].language.lower() == "python" or uri.endswith(".py"))

    def _path(self, uri: str, suffix: str) -> str | None:
        if uri_scheme(uri) == "untitled":
            return os.path.join(self._nowhere, re.sub(r"\W", "_", uri.partition(":")[2]) + suffix)
        return path_of(uri)
