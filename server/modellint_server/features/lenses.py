"""A code lens above each model, with its verdicts."""

from lsprotocol import types

from modellint_server.convert import to_range
from modellint_server.features.refreshing import Refresher
from modellint_server.server import Server


def register(server: Server) -> None:
    refresher = Refresher(server, "workspace.code_lens.refresh_support", server.workspace_code_lens_refresh)

    @server.feature(types.TEXT_DOCUMENT_CODE_LENS)
    async def code_lenses(params: types.CodeLensParams) -> list[types.CodeLens]:
        uri = params.text_document.uri
        refresher.asked.add(uri)
        # Findings go first: they are what the user is waiting for.
        await server.findings.report()
        if not any(preferences.code_lens for preferences in (server.preferences, *server.folders.values())):
            return []
        report = await server.verdicts.report(recheck=True)
        return [
            types.CodeLens(to_range(lens.span), types.Command(lens.title, "")) for lens in report.lenses.get(uri, [])
        ]
