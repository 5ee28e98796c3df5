"""Explain the findings under the pointer."""

from lsprotocol import types

from modellint.targets import TARGETS
from modellint_server.analysis.messages import Problem
from modellint_server.convert import to_point, to_range
from modellint_server.server import Server


def register(server: Server) -> None:
    server.feature(types.TEXT_DOCUMENT_HOVER)(hover)


async def hover(server: Server, params: types.HoverParams) -> types.Hover | None:
    report = await server.findings.report()
    point = to_point(params.position)
    problems = report.problems.get(params.text_document.uri, [])
    found = [problem for problem in problems if problem.span.start <= point <= problem.span.end]
    if not found:
        return None
    text = "\n\n---\n\n".join(_explain(problem, server.brief_hover) for problem in found)
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), to_range(found[0].span))


def _explain(problem: Problem, brief: bool) -> str:
    finding = problem.finding
    title = f"{finding.code} {finding.name}"
    paragraphs = [f"**[{title}]({problem.page.uri})**" if problem.page.uri else f"**{title}**"]
    if not brief:
        paragraphs.append(_escaped(finding.message))
    if finding.targets:
        heading = "Gives a wrong result, with no error, under" if finding.silent else "Breaks"
        tools = "; ".join(f"`{target}` ({_escaped(TARGETS[target])})" for target in finding.targets)
        paragraphs.append(f"**{heading}:** {tools}")
    if finding.trail:
        paragraphs.append(f"**Reached by:** {_escaped(finding.trail)}")
    if finding.fix:
        paragraphs.append(f"**{finding.fix.applicability.capitalize()} fix:** {_escaped(finding.fix.message)}")
    elif finding.advice:
        paragraphs.append(f"**What to do:** {_escaped(finding.advice)}")
    return "\n\n".join([*paragraphs, problem.page.why]).rstrip()


_MARKUP = str.maketrans({character: f"\\{character}" for character in "\\_*<[&"})


def _escaped(text: str) -> str:
    """Outside backticks, names such as __init__ and <lambda> would be read as Markdown."""
    return "`".join(piece if index % 2 else piece.translate(_MARKUP) for index, piece in enumerate(text.split("`")))
