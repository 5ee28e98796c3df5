"""`modellint rule`."""

import sys

import click

from modellint.cli import terminal
from modellint.cli.formats.records import dump
from modellint.cli.rule_pages import Page, pages
from modellint.config import ConfigError
from modellint.config.selectors import specificity, unknown_rule


@click.command(short_help="Explain a rule, or list the rules.")
@click.argument("selector", metavar="[RULE]", required=False)
@click.option("--all", "everything", is_flag=True, help="Explain every rule that matches, in place of listing them.")
@click.option("--output-format", type=click.Choice(["text", "json"]), default="text", help="[default: text]")
def rule(selector: str | None, everything: bool, output_format: str) -> None:
    """Explain the rule with this name or code. With a prefix such as ML3, or with nothing, list rules."""
    word = selector or "ALL"
    found = [page for page in pages() if specificity(word, page.code, page.name)]
    if not found:
        raise ConfigError(f"{unknown_rule(word)} `modellint rule` lists the rules.")
    is_one = word == found[0].name or word.upper() == found[0].code
    if output_format == "json":
        records = [page._asdict() for page in found]
        terminal.write(dump(records[0] if is_one else records))
    elif is_one or everything:
        _show("\n".join(page.markdown() for page in found))
    else:
        terminal.write(_listing(found))


def _show(markdown: str) -> None:
    if not terminal.is_interactive(sys.stdout):
        terminal.write(markdown)
        return
    from rich.console import Console
    from rich.markdown import Markdown

    console = Console(color_system="auto" if terminal.style_for(sys.stdout).enabled else None)
    with console.capture() as captured:
        console.print(Markdown(markdown, code_theme="ansi_dark"), width=min(console.width, 110))
    terminal.write(captured.get())


def _listing(found: list[Page]) -> str:
    style = terminal.style_for(sys.stdout)
    width = max(len(page.name) for page in found)
    lines: list[str] = []
    for family in dict.fromkeys(page.family for page in found):
        lines.append(style(family, "strong"))
        lines += (
            f"  {style(page.code, 'accent')}  {page.name:{width}}  {page.summary}"
            for page in found
            if page.family == family
        )
        lines.append("")
    return "\n".join(lines) + "\n`modellint rule NAME` explains one.\n"
