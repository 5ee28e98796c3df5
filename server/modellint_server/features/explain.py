"""The command that finds the line behind a traceback."""

from typing import Any

from lsprotocol import types

from modellint_server.analysis.messages import Explain, Problem, Report
from modellint_server.analysis.worker import Worker
from modellint_server.convert import to_range
from modellint_server.server import Server


def register(server: Server) -> None:
    # A process of its own: it checks closed files too, and typing must neither wait for that nor cancel it.
    worker = Worker(background=True)
    server.on_close.append(worker.close)

    @server.command("modellint.server.explain")
    async def explain(log: str) -> dict[str, Any] | None:
        """None when the user has been told why there is no answer."""
        await server.configured.wait()
        if not server.folders:
            server.tell("Open the folder of the project that the traceback comes from.")
            return None
        outcome = await worker.run(lambda: Explain(server.situation(), log))
        await worker.close()
        if not isinstance(outcome, Report):
            return None
        if outcome.errors:
            server.tell(" ".join(outcome.errors), types.MessageType.Error)
            return None
        error, problems, rules, note = outcome.explained
        named = [{"code": code, "name": name, "page": page.uri} for code, name, page in rules]
        return {"error": error, "findings": list(map(_record, problems)), "rules": named, "note": note}


def _record(problem: Problem) -> dict[str, Any]:
    finding = problem.finding
    return {
        "uri": problem.span.uri,
        "range": to_range(problem.span),
        "code": finding.code,
        "name": finding.name,
        "message": finding.message,
        "advice": finding.fix.message if finding.fix else finding.advice,
        "page": problem.page.uri,
    }
