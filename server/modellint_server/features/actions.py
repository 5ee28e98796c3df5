"""Code actions: a finding's fix, its suppression, and all safe fixes at once."""

import asyncio
from collections.abc import Sequence

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from modellint_server.analysis.messages import Change, Problem, Report
from modellint_server.analysis.suppressing import suppressions
from modellint_server.convert import can_apply, to_diagnostic, to_edit
from modellint_server.features.fix_all import APPLY_EDIT, safe_fixes
from modellint_server.server import Server

QUICK_FIX = types.CodeActionKind.QuickFix.value
FIX_ALL = "source.fixAll.modellint"
NOTEBOOK_FIX_ALL = f"notebook.{FIX_ALL}"
_OPTIONS = types.CodeActionOptions(code_action_kinds=[QUICK_FIX, FIX_ALL, NOTEBOOK_FIX_ALL], resolve_provider=True)


def register(server: Server) -> None:
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, _OPTIONS)(code_actions)
    server.feature(types.CODE_ACTION_RESOLVE)(resolve)


async def code_actions(server: Server, params: types.CodeActionParams) -> Sequence[types.CodeAction | types.Command]:
    uri, only = params.text_document.uri, params.context.only
    versions = server.documents.versions(uri)
    fix_all: list[types.CodeAction] = []
    kind = NOTEBOOK_FIX_ALL if only and _wanted(NOTEBOOK_FIX_ALL, only) else FIX_ALL
    if _wanted(kind, only):
        fix_all = await _fix_all(server, uri, kind)
    quick = await _quick_fixes(server, params) if _wanted(QUICK_FIX, only) else []
    actions = quick + fix_all if versions == server.documents.versions(uri) else []
    if _needs_commands(server):
        return [types.Command(action.title, APPLY_EDIT, arguments=[action.edit]) for action in actions]
    return actions


def _needs_commands(server: Server) -> bool:
    """Whether the client knows no code actions as such, but lets a command edit."""
    literals = ("code_action_literal_support", "resolve_support")
    knows = any(server.supports(f"text_document.code_action.{name}") for name in literals)
    return not knows and bool(server.supports("workspace.apply_edit"))


async def resolve(server: Server, action: types.CodeAction) -> types.CodeAction:
    if action.edit is not None or not isinstance(action.data, dict):
        return action
    uri = str(action.data.get("uri"))
    fixes = await safe_fixes(server, uri)
    if fixes is None or action.data.get("versions") != server.documents.versions(uri):
        raise JsonRpcException("The text changed after this action was offered.", types.LSPErrorCodes.ContentModified)
    action.edit = to_edit(server, fixes.changes)
    return action


def _wanted(kind: str, only: Sequence[str] | None) -> bool:
    prefixes = [getattr(prefix, "value", prefix) for prefix in only or ()]
    return not prefixes or any(kind == prefix or kind.startswith(f"{prefix}.") for prefix in prefixes)


def _touched(report: Report, params: types.CodeActionParams) -> list[Problem]:
    """By line, so that the caret need not be on the squiggle."""
    first, last = params.range.start.line, params.range.end.line
    problems = report.problems.get(params.text_document.uri, [])
    return [problem for problem in problems if problem.span.start[0] <= last and first <= problem.span.end[0]]


async def _quick_fixes(server: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    """A fix comes with the report, so its edit costs nothing more and is always sent inline."""
    report = await server.findings.report()
    if report.is_provisional and not all(problem.fix for problem in _touched(report, params)):
        # A finding that rests on a closed file's earlier evidence gets its fix back only in the exact report.
        report = await server.findings.exact_report()
    problems = _touched(report, params)
    if not problems:
        return []
    comments = await asyncio.to_thread(suppressions, server.situation(), params.text_document.uri, problems)

    def action(problem: Problem, title: str, changes: Sequence[Change], preferred: bool = False) -> types.CodeAction:
        edit = to_edit(server, changes)
        return types.CodeAction(title, QUICK_FIX, [to_diagnostic(problem)], is_preferred=preferred, edit=edit)

    actions = []
    for index, problem in enumerate(problems):
        is_new = all(problem.fix != other.fix for other in problems[:index])  # One fix may serve several findings.
        if (fix := problem.finding.fix) and problem.fix and is_new and can_apply(server, problem.fix):
            safe = fix.applicability == "safe"
            label = problem.finding.code if safe else f"{problem.finding.code}, unsafe"
            # Menus show titles as plain text.
            title = f"{fix.message[:1].upper()}{fix.message[1:]} [{label}]".replace("`", "")
            actions.append(action(problem, title, problem.fix, safe))
    for changes, problem in comments.items():
        actions.append(
            action(problem, f"Suppress {problem.finding.code} ({problem.finding.name}) on this line", changes)
        )
    return actions


def _is_safe(problem: Problem) -> bool:
    return problem.finding.fix is not None and problem.finding.fix.applicability == "safe"


async def _fix_all(server: Server, uri: str, kind: str) -> list[types.CodeAction]:
    report = await server.findings.report()
    fixable = [part for part in server.documents.siblings(uri) if any(map(_is_safe, report.problems.get(part, [])))]
    # On save, a notebook's own kind is asked for once, but the plain one in every cell at the same time. Fixes can
    # span cells and must agree on new names, so there is one edit for the notebook, and only one cell offers it.
    if not fixable or (kind == FIX_ALL and uri != fixable[0]):
        return []
    action = types.CodeAction("Apply all safe modellint fixes", kind)
    if "edit" in (server.supports("text_document.code_action.resolve_support.properties") or ()) and server.supports(
        "text_document.code_action.data_support"
    ):
        action.data = {"uri": uri, "versions": server.documents.versions(uri)}
    elif (fixes := await safe_fixes(server, uri)) and fixes.changes:
        action.edit = to_edit(server, fixes.changes)
    else:
        return []
    return [action]
