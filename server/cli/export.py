import sys
from collections.abc import Callable, Iterator

import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.text import visible
from server.cli.site import open_project


@click.command(help=_("Write a project's labels to standard output, in the long form."))
@click.argument("name", metavar="PROJECT")
@click.option("--format", type=click.Choice(["csv", "jsonl"]), default="csv", show_default=True)
@click.option("--cases", is_flag=True, help=_("Write the cases, with their content, in place of the labels."))
@click.option("--final", is_flag=True, help=_("Write each case's final label, and whose it is or what it waits for."))
@click.option("--criterion", metavar="NAME", default="", help=_("Only this criterion, which may be retired."))
def export(name: str, format: str, cases: bool, final: bool, criterion: str) -> None:

    if cases and final:
        raise click.UsageError(_("Choose --cases or --final."))
    project = open_project(name)
    from server.transfer import exporting, final_export

    terminal = sys.stdout.isatty()
    write: Callable[..., Iterator[str]] = exporting.cases if cases else exporting.labels
    for text in (final_export.final if final else write)(project, format, criterion=criterion):
        # A file gets every character; a terminal would obey some of them.
        sys.stdout.buffer.write((visible(text) if terminal else text).encode())
    sys.stdout.buffer.flush()
