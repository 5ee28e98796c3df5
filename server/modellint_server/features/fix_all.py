"""Apply every safe fix in a file or notebook, in as many passes as `modellint check --fix` would take."""

import asyncio

from lsprotocol import types

from modellint_server.analysis.messages import Change, FixAll, Report
from modellint_server.convert import to_edit
from modellint_server.server import Server


def register(server: Server) -> None:
    server.command("modellint.server.fixAll")(fix_all)


async def fix_all(server: Server, uri: str) -> None:
    changes = await safe_changes(server, uri)
    if changes:
        edit = to_edit(server, changes)
        await server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit, "Apply all safe modellint fixes"))
    else:
        server.tell("The text changed meanwhile, so nothing was fixed." if changes is None else "No safe fixes here.")


async def safe_changes(server: Server, uri: str) -> tuple[Change, ...] | None:
    """None when the text changed before they were ready."""
    before = server.documents.versions(uri)
    while True:
        await server.configured.wait()
        # Shielded, because to abandon a running job would cost the process and all that it has memoised.
        outcome = await asyncio.shield(server.findings.worker.run(lambda: FixAll(server.situation(), uri)))
        if server.documents.versions(uri) != before:
            return None
        if isinstance(outcome, Report):
            return outcome.changes
