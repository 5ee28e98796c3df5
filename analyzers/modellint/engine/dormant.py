"""A finding about a tool that nothing suggests the project uses is told, but fails no run."""

from collections.abc import Callable, Collection, Iterable
from functools import cache

from modellint.findings import Finding
from modellint.project import Environment
from modellint.project.sites import canonical
from modellint.tools import TOOLS


def hush(
    findings: Iterable[Finding], environment: Environment, imported: Callable[[], Collection[str]]
) -> list[Finding]:
    """`imported` gives the toolchains that any file imports. It reads them all, so it is asked last."""
    imported = cache(imported)

    def is_used(target: str) -> bool:
        tool = TOOLS[target]
        return canonical(tool.distribution or tool.name) in environment.named or target in imported()

    def hushed(finding: Finding) -> Finding:
        tools = [TOOLS[target] for target in finding.targets]
        if not finding.dormant or any(tool.toolchain and is_used(tool.name) for tool in tools):
            return finding
        reasons = [f"{tool.toolchain} This project shows no sign of it." for tool in tools if tool.toolchain]
        reason = " ".join(reasons) or "Nothing in this project converts the class."
        return finding._replace(severity="info", message=f"{finding.message} {reason}")

    return list(map(hushed, findings))
