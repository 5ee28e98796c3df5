"""Explain the findings under the pointer, and give the shape of the tensor there."""

import re
from collections.abc import Iterator

from lsprotocol import types

from modellint.targets import TARGETS
from modellint_server.analysis.messages import GAP, Problem, Shaped
from modellint_server.convert import to_point, to_range
from modellint_server.server import Server

_MOST_SHAPES = 8
_CODE_OR_MARKUP = re.compile(r"((?<!`)`[^`]+`(?!`))|[\\`*_~<>\[\]&#|$@]|:(?=//)|(?<=www)\.")


def register(server: Server) -> None:
    server.feature(types.TEXT_DOCUMENT_HOVER)(hover)


async def hover(server: Server, params: types.HoverParams) -> types.Hover | None:
    report = await server.findings.report()
    point = to_point(params.position)
    uri = params.text_document.uri
    problems = [*report.problems.get(uri, []), *report.gaps.get(uri, [])]
    found = [problem for problem in problems if problem.span.start <= point <= problem.span.end]
    # An explanation does not wait for the shapes.
    slower = server.verdicts.finished if found else await server.verdicts.report()
    names = [name for name in slower.shapes.get(uri, []) if name.span.start <= point <= name.span.end] if slower else []
    if not found and not names:
        return None
    is_markdown = types.MarkupKind.Markdown in (server.supports("text_document.hover.content_format") or ())
    kind, explain = (types.MarkupKind.Markdown, _markdown) if is_markdown else (types.MarkupKind.PlainText, _plain)
    parts = [_shapes(name, is_markdown) for name in names] + [explain(one, server.brief_hover) for one in found]
    span = found[0].span if found else names[0].span
    return types.Hover(types.MarkupContent(kind, "\n\n---\n\n".join(parts)), to_range(span))


def _shapes(name: Shaped, is_markdown: bool) -> str:
    """One line for each. In Markdown they are an indented block, which no text can end."""
    lines = [" ".join(f"{name.name}: {tensor.text} {tensor.dtype or ''}".split()) for tensor in name.tensors]
    lines[_MOST_SHAPES:] = [f"and {len(lines) - _MOST_SHAPES} more"] * (len(lines) > _MOST_SHAPES)
    return "\n".join("    " * is_markdown + line for line in lines)


def _paragraphs(problem: Problem, brief: bool) -> Iterator[tuple[str, str]]:
    """Each has a heading, or none, and a text that may quote the user's code."""
    finding = problem.finding
    if not brief or finding.code == GAP:
        yield "", finding.message
    if finding.targets:
        heading = "Gives a wrong result, with no error, under" if finding.silent else "Breaks"
        yield heading, "; ".join(f"`{target}` ({TARGETS[target]})" for target in finding.targets)
    if finding.trail:
        yield "Reached by", finding.trail
    if finding.fix:
        yield f"{finding.fix.applicability.capitalize()} fix", finding.fix.message
    elif finding.advice:
        yield "What to do", finding.advice


def _plain(problem: Problem, brief: bool) -> str:
    paragraphs = [f"{heading}: {text}" if heading else text for heading, text in _paragraphs(problem, brief)]
    title = f"{problem.finding.code} {problem.finding.name}"
    return "\n\n".join(filter(None, [title, *paragraphs, problem.page.why, problem.page.uri]))


def _markdown(problem: Problem, brief: bool) -> str:
    title = f"{problem.finding.code} {problem.finding.name}"
    paragraphs = [f"**[{title}]({problem.page.uri})**" if problem.page.uri else f"**{title}**"]
    for heading, text in _paragraphs(problem, brief):
        paragraphs.append(f"**{heading}:** {_escaped(text)}" if heading else _escaped(text))
    return "\n\n".join([*paragraphs, problem.page.why]).rstrip()


def _escaped(text: str) -> str:
    """One line in which only a pair of single backticks means anything. A name can hold any character."""
    return _CODE_OR_MARKUP.sub(lambda match: match[1] or f"\\{match[0]}", " ".join(text.split()))
