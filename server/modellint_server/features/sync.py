"""Follow the text of open files and notebooks."""

from collections.abc import Callable, Iterable
from typing import Any

from lsprotocol import types

from modellint_server.convert import to_point
from modellint_server.documents import Document
from modellint_server.server import Server
from modellint_server.text import Text


def register(server: Server) -> None:
    handlers: dict[str, Callable[[Server, Any], None]] = {
        types.TEXT_DOCUMENT_DID_OPEN: did_open,
        types.TEXT_DOCUMENT_DID_CHANGE: did_change,
        types.TEXT_DOCUMENT_DID_SAVE: did_save,
        types.TEXT_DOCUMENT_DID_CLOSE: did_close,
        types.NOTEBOOK_DOCUMENT_DID_OPEN: did_open_notebook,
        types.NOTEBOOK_DOCUMENT_DID_CHANGE: did_change_notebook,
        types.NOTEBOOK_DOCUMENT_DID_CLOSE: did_close_notebook,
    }
    for method, handler in handlers.items():
        server.feature(method)(handler)


def did_open(server: Server, params: types.DidOpenTextDocumentParams) -> None:
    _open(server, [params.text_document])
    server.changed(params.text_document.uri)


def did_change(server: Server, params: types.DidChangeTextDocumentParams) -> None:
    _edit(server, params.text_document, params.content_changes)
    server.changed(params.text_document.uri, rescan=False)


def did_save(server: Server, params: types.DidSaveTextDocumentParams) -> None:
    server.changed(params.text_document.uri)


def did_close(server: Server, params: types.DidCloseTextDocumentParams) -> None:
    _close(server, [params.text_document])
    server.changed(params.text_document.uri)


def did_open_notebook(server: Server, params: types.DidOpenNotebookDocumentParams) -> None:
    notebook = params.notebook_document
    server.documents.notebooks[notebook.uri] = [cell.document for cell in notebook.cells]
    _open(server, params.cell_text_documents)
    server.changed(notebook.uri)


def did_change_notebook(server: Server, params: types.DidChangeNotebookDocumentParams) -> None:
    cells = server.documents.notebooks.get(params.notebook_document.uri)
    change = params.change.cells
    if cells is None or change is None or not (change.structure or change.text_content):
        return
    if change.structure:
        splice = change.structure.array
        cells[splice.start : splice.start + splice.delete_count] = [cell.document for cell in splice.cells or ()]
        _close(server, change.structure.did_close or ())
        _open(server, change.structure.did_open or ())
    for content in change.text_content or ():
        _edit(server, content.document, content.changes)
    server.changed(params.notebook_document.uri, rescan=False)


def did_close_notebook(server: Server, params: types.DidCloseNotebookDocumentParams) -> None:
    for cell in server.documents.notebooks.pop(params.notebook_document.uri, ()):
        server.documents.open.pop(cell, None)
    server.changed(params.notebook_document.uri)


def _open(server: Server, items: Iterable[types.TextDocumentItem]) -> None:
    for item in items:
        language = getattr(item.language_id, "value", item.language_id)
        server.documents.open[item.uri] = Document(item.text, item.version, language)


def _close(server: Server, items: Iterable[types.TextDocumentIdentifier]) -> None:
    for item in items:
        server.documents.open.pop(item.uri, None)


def _edit(
    server: Server,
    target: types.VersionedTextDocumentIdentifier,
    changes: Iterable[types.TextDocumentContentChangeEvent],
) -> None:
    document = server.documents.open.get(target.uri)
    if document is None:
        return
    document.version = target.version
    for change in changes:
        # The server asks for whole texts, but VS Code sends ranges for notebook cells regardless.
        if isinstance(change, types.TextDocumentContentChangePartial):
            start, end = to_point(change.range.start), to_point(change.range.end)
            document.text = Text(document.text, server.encoding).replaced(start, end, change.text)
        else:
            document.text = change.text
