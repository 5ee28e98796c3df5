"""`modellint rule`."""

import sys

import click

from modellint.cli import terminal
from modellint.cli.formats.records import dump
from modellint.config import ConfigError
from modellint.config.selectors import specificity, unknown_rule
from modellint.rule_pages import Page, pages


@click.command(short_help="Explain a rule, or list the rules.")
@click.argument("selector", metavar="[RULE | ERROR TEXT]", required=False)
@click.option("--all", "everything", is_flag=True, help="Explain every rule that matches, in place of listing them.")
@click.option("--output-format", type=click.Choice(["text", "json"]), default="text", help="[default: text]")
def rule(selector: str | None, everything: bool, output_format: str) -> None:
    """Explain the rule with this name or code. With a prefix such as ML3, or with nothing, list rules.

    Given the text of an error, or a few words of it, list the rules that it belongs to.
    """
    word = selector or "ALL"
    found = [page for page in pages() if specificity(word, page.code, page.name)]
    quoted = {} if found else _by_error(word)
    found = found or list(quoted)
    is_one = word == found[0].name or word.upper() == found[0].code
    if output_format == "json":
        records = [page._asdict() for page in found]
        terminal.write(dump(records[0] if is_one else records))
    elif is_one or everything:
        _show("\n".join(page.markdown() for page in found))
    else:
        terminal.write((_quoting(quoted) if quoted else _listing(found)) + "\n`modellint rule NAME` explains one.\n")


def _by_error(text: str) -> dict[Page, str]:
    """The rules whose pages quote the text, each with its quote."""
    from modellint.explain.texts import matching

    is_prose = len(text.split()) > 1
    found = matching(text, fragment=True) if is_prose or text != text.lower() else []
    if not found:
        problem = "No rule matches this error. `modellint explain` reads a whole traceback." if is_prose else ""
        raise ConfigError(f"{problem or unknown_rule(text)} `modellint rule` lists the rules.")
    return {match.page: match.quote for match in found}


def _quoting(quoted: dict[Page, str]) -> str:
    style = terminal.style_for(sys.stdout)
    return "".join(
        f"{style(page.code, 'accent')}  {page.name}  {page.summary}\n       {style(quote, 'dim')}\n"
        for page, quote in quoted.items()
    )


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
    return "\n".join(lines)
