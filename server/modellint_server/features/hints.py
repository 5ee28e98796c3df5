"""An inlay hint after each name that is given a tensor, with its shape."""

from lsprotocol import types

from modellint_server.analysis.messages import Shaped
from modellint_server.convert import to_point, to_range
from modellint_server.features.refreshing import Refresher
from modellint_server.server import Server

_MOST_SHOWN = 2


def register(server: Server) -> None:
    refresher = Refresher(server, "workspace.inlay_hint.refresh_support", server.workspace_inlay_hint_refresh)

    @server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
    async def inlay_hints(params: types.InlayHintParams) -> list[types.InlayHint]:
        uri, start, end = params.text_document.uri, to_point(params.range.start), to_point(params.range.end)
        refresher.asked.add(uri)
        await server.findings.report()
        if not any(preferences.inlay_hints for preferences in (server.preferences, *server.folders.values())):
            return []
        names = (await server.verdicts.report()).shapes.get(uri, [])
        return [_hint(name) for name in names if name.is_hinted and start <= name.span.end <= end]


def _hint(name: Shaped) -> types.InlayHint:
    texts = list(dict.fromkeys(tensor.text for tensor in name.tensors))
    label = " | ".join(texts[:_MOST_SHOWN] + ["…"] * (len(texts) > _MOST_SHOWN))
    return types.InlayHint(to_range(name.span).end, label, types.InlayHintKind.Type, padding_left=True)
