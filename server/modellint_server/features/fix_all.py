"""Apply every safe fix in a file or notebook, in as many passes as `modellint check --fix` would take."""

import asyncio

from lsprotocol import types

from modellint_server.analysis.messages import FixAll, Report
from modellint_server.convert import to_edit
from modellint_server.server import Server

APPLY_EDIT = "modellint.server.applyEdit"


def register(server: Server) -> None:
    server.command("modellint.server.fixAll")(fix_all)
    server.command(APPLY_EDIT)(apply_edit)


async def fix_all(server: Server, uri: str) -> None:
    report = await safe_fixes(server, uri)
    if report is None:
        server.tell("The text changed meanwhile, so nothing was fixed.")
    elif report.errors:
        server.tell(f"Nothing was fixed. {' '.join(report.errors)}", types.MessageType.Error)
    elif report.changes:
        await apply_edit(server, to_edit(server, report.changes))
    else:
        server.tell("No safe fixes here.")


async def apply_edit(server: Server, edit: types.WorkspaceEdit) -> None:
    if not server.supports("workspace.apply_edit"):
        server.tell("This editor takes no edits from a command. Use a code action, or `modellint check --fix`.")
    elif not (await server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit, "modellint"))).applied:
        server.tell("The editor refused the edit, so nothing was fixed.")


async def safe_fixes(server: Server, uri: str) -> Report | None:
    """None when the text changed before they were ready."""
    before = server.documents.versions(uri)
    while True:
        await server.configured.wait()
        # Shielded, because to abandon a running job would cost the process and all that it has memoised.
        outcome = await asyncio.shield(server.findings.worker.run(lambda: FixAll(server.situation(), uri)))
        if server.documents.versions(uri) != before:
            return None
        if isinstance(outcome, Report):
            return outcome
