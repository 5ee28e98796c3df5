"""The command group, and what becomes of errors."""

import importlib
import os
from collections.abc import Sequence

import click

from modellint import __version__
from modellint.cli import INTERRUPTED, TROUBLE, terminal
from modellint.config import ConfigError

COMMANDS = ("check", "explain", "init", "report", "rule", "shapes", "verify")
"""Each is the click command of that name in the module of that name."""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"modellint.cli.{cmd_name}"), cmd_name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from modellint.config.errors import did_you_mean

            is_path = os.path.exists(args[0])
            hint = f" Did you mean `modellint check {args[0]}`?" if is_path else did_you_mean(args[0], COMMANDS)
            ctx.fail(f"No such command `{args[0]}`.{hint}")
        return super().resolve_command(ctx, args)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, "-V", "--version", message="modellint %(version)s")
def app() -> None:
    """Find the lines in PyTorch and Paddle models that break tracing, export, quantization and copying."""


def run(arguments: Sequence[str] | None) -> int:
    """Returns the exit status."""
    terminal.prepare_streams()
    try:
        status = app.main(arguments, "modellint", standalone_mode=False)
    except click.Abort:
        return INTERRUPTED
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return TROUBLE
    except click.ClickException as error:
        terminal.error(error.format_message())
        if isinstance(error, click.UsageError) and error.ctx:
            terminal.write(f"`{error.ctx.command_path} --help` lists the options.\n", err=True)
        return TROUBLE
    except (ConfigError, terminal.OutputError) as error:
        terminal.error(str(error))
        return TROUBLE
    except Exception as error:
        if os.environ.get("MODELLINT_DEBUG"):
            import traceback

            traceback.print_exc()
        terminal.error(f"Internal error: {type(error).__name__}: {str(error)[:500]}")
        terminal.note("This is a bug in modellint. Set MODELLINT_DEBUG=1 for a traceback.")
        return TROUBLE
    return status if isinstance(status, int) else 0
