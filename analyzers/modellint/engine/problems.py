"""Findings about the input itself. Their explanations are in `lint/input`, which a cached run must not import."""

from modellint.findings import Finding, Location, Position, Severity
from modellint.project import Module, Unusable

_RULES: dict[str, tuple[str, Severity]] = {
    "ML901": ("syntax-error", "error"),
    "ML902": ("undecodable-file", "error"),
    "ML903": ("unreadable-file", "error"),
    "ML904": ("file-too-large", "warning"),
    "ML905": ("nesting-too-deep", "warning"),
    "ML921": ("unresolved-deployment", "error"),
}
_UNUSABLE = {
    "undecodable": ("ML902", "Save it as UTF-8, or declare its encoding on the first line: `# coding: gbk`."),
    "unreadable": ("ML903", "Make it readable, or exclude it."),
    "large": ("ML904", "Move the data out of the source file, or exclude it."),
}
_MAX_SHOWN = 20


def finding(code: str, location: Location, message: str, advice: str = "", symbol: str = "") -> Finding:
    name, severity = _RULES[code]
    return Finding(code, name, severity, message, (), False, location, advice=advice, symbol=symbol)


def unusable(path: str, problem: Unusable) -> Finding:
    code, advice = _UNUSABLE[problem.kind]
    place = Position(problem.row, 1)
    return finding(code, Location(path, place, place), f"This file is not checked: {problem}.", advice)


def of_module(module: Module) -> tuple[Finding, ...]:
    """Why the module, or some of its statements, cannot be checked."""
    source = module.source
    if source is None:
        return (unusable(module.path, module.problem or Unusable("unreadable", "it is a folder")),)
    findings = []
    problems = source.problems()
    for piece, problem in problems[:_MAX_SHOWN]:
        offset = piece.start + problem.offset
        width = source.text[offset : offset + 1] not in "\r\n"
        location = Location(module.path, source.position(offset), source.position(offset + width))
        symbol = ".".join(part.name for part in (piece.parent, piece) if part and part.name)
        subject = f"`{symbol}`" if piece.name else "This statement"
        if problem.kind == "depth":
            message = f"{subject} is not checked: it is {problem.message}."
            findings.append(finding("ML905", location, message, "Split it into several statements.", symbol))
        else:
            message = f"{subject} is not checked, because of a syntax error: {problem.message.rstrip('.?')}"
            ending = "?" if problem.message.endswith("?") else "."
            findings.append(finding("ML901", location, message + ending, symbol=symbol))
    if hidden := len(problems) - len(findings):
        last = findings[-1]
        findings[-1] = last._replace(message=f"{last.message} Neither are {hidden:,} more statements after it.")
    return tuple(findings)
