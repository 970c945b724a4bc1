"""The `kappadesk` command."""

import os
from importlib import import_module
from typing import Any

import click

from kappadesk.domain import messages
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import visible

# A command's module is imported only when it runs: `assess` never pays for Django.
COMMANDS = {
    "serve": "serve:serve",
    "worker": "worker:worker",
    "assess": "assess:assess",
    "import": "import_:import_",
    "imports": "imports:imports",
    "undo": "imports:undo",
    "question": "question:question",
    "user": "user:user",
    "judge": "judge:judge",
    "report": "report:report",
    "trend": "monitoring:trend",
    "monitor": "monitoring:monitor",
    "export": "export:export",
    "freeze": "freeze:freeze",
    "document": "document:document",
    "verify": "verify:verify",
    "recheck": "recheck:recheck",
    "in-force": "in_force:in_force",
    "archive": "archive:archive",
    "restore": "archive:restore",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, name = COMMANDS[cmd_name].split(":")
        return getattr(import_module(f"{__name__}.{module}"), name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            raise click.ClickException(visible(str(refusal))) from None


def _speak(ctx: click.Context, option: click.Parameter, language: str | None) -> None:
    ctx.with_resource(messages.speaking(language))


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    help=_("Find out whether an LLM judge agrees with people."),
)
@click.option(
    "--language",
    type=click.Choice(["en", "zh"]),
    callback=_speak,
    expose_value=False,
    help=_("The language of what the command prints. By default KAPPADESK_LANGUAGE, else the locale's."),
)
@click.version_option(package_name="kappadesk")
def main() -> None:

    # Our matrices are small: a pool of BLAS threads costs more to start than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
