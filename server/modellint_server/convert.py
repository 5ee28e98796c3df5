"""From the analysis process's plain data to the protocol's types."""

from collections.abc import Sequence

from lsprotocol import types

from modellint_server.analysis.messages import Change, Problem, Span
from modellint_server.server import Server
from modellint_server.text import Point

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "info": types.DiagnosticSeverity.Information,
}


def to_point(position: types.Position) -> Point:
    return position.line, position.character


def to_range(span: Span) -> types.Range:
    return types.Range(types.Position(*span.start), types.Position(*span.end))


def to_diagnostic(problem: Problem) -> types.Diagnostic:
    finding = problem.finding
    related = [
        types.DiagnosticRelatedInformation(types.Location(span.uri, to_range(span)), message)
        for span, message in problem.related
    ]
    return types.Diagnostic(
        range=to_range(problem.span),
        message=f"{finding.message} [{', '.join(finding.targets)}]" if finding.targets else finding.message,
        severity=_SEVERITIES[finding.severity],
        code=finding.code,
        code_description=types.CodeDescription(problem.page.uri) if problem.page.uri else None,
        source="modellint",
        related_information=related or None,
        data={
            "name": finding.name,
            "targets": list(finding.targets),
            "silent": finding.silent,
            "kept": problem.is_kept,
        },
    )


def to_edit(server: Server, changes: Sequence[Change]) -> types.WorkspaceEdit:
    """For changes computed on the current text. A client that can is told the version, and refuses them on another."""
    edits: dict[str, list[types.TextEdit]] = {}
    for change in changes:
        edits.setdefault(change.span.uri, []).append(types.TextEdit(to_range(change.span), change.text))
    if not server.supports("workspace.workspace_edit.document_changes"):
        return types.WorkspaceEdit(changes=edits)
    # With no options, the client refuses the whole edit if such a file has appeared meanwhile.
    created = [types.CreateFile(uri) for uri in dict.fromkeys(one.span.uri for one in changes if one.creates)]
    edited = [
        types.TextDocumentEdit(types.OptionalVersionedTextDocumentIdentifier(uri, server.documents.version(uri)), batch)
        for uri, batch in edits.items()
    ]
    return types.WorkspaceEdit(document_changes=[*created, *edited])


def can_apply(server: Server, changes: Sequence[Change]) -> bool:
    if not any(change.creates for change in changes):
        return True
    operations = server.supports("workspace.workspace_edit.resource_operations") or ()
    is_ordered = server.supports("workspace.workspace_edit.document_changes")
    return bool(is_ordered) and types.ResourceOperationKind.Create in operations
