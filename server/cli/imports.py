"""`kappadesk imports` and `kappadesk undo`."""

import sys

import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.text import one_line
from kappadesk.domain.wording import paragraph
from server.cli.site import open_project, pause_collector


@click.command(help=_("List a project's imports, oldest first."))
@click.argument("name", metavar="PROJECT")
def imports(name: str) -> None:

    project = open_project(name)
    from server.transfer import summary, undoing

    if older := undoing.unrecorded(project):
        click.echo(summary.unrecorded(older))
    records = list(undoing.listed(project).reverse())
    for record in records:
        lines = [paragraph(summary.outcome(record.counts), *summary.sources(record))]
        if record.undone:
            lines.append(
                _("Undone by {actor}, {when:%Y-%m-%d %H:%M} UTC.").format(actor=record.undone_by, when=record.undone)
            )
        click.echo(one_line(f"{record.number:<4} {record.created:%Y-%m-%d %H:%M} UTC  {record.actor}  {record.origin}"))
        for line in lines:
            click.echo(f"     {one_line(line)}")
    if not (records or older):
        click.echo(_("Nothing has been imported yet."))


@click.command(
    help=_("Undo the latest import, or that of this NUMBER. Labels given at the desk and frozen reports stay.")
)
@click.argument("name", metavar="PROJECT")
@click.argument("number", type=click.IntRange(1, 2**31 - 1), required=False)
@click.option("--dry-run", is_flag=True, help=_("Only say what it would do."))
@click.option("--yes", "-y", is_flag=True, help=_("At a terminal, do not ask first."))
def undo(name: str, number: int | None, dry_run: bool, yes: bool) -> None:

    pause_collector()
    project = open_project(name)
    from labeling import log
    from server.transfer import undoing

    planned = undoing.preview(project, number)
    record = planned.record
    heading = _("Undoing import {number} ({files}), made by {actor} on {when:%Y-%m-%d %H:%M} UTC:")
    click.echo(
        one_line(
            heading.format(number=record.number, files=record.origin or "–", actor=record.actor, when=record.created)
        )
    )
    for sentence in planned.sentences:
        click.echo(f"  {one_line(sentence)}")
    if dry_run:
        return
    if sys.stdin.isatty() and not yes:
        click.confirm(_("Undo it?"), abort=True)
    done = undoing.undo(project, record.number, log.COMMAND_LINE)
    if done.counts != planned.counts:
        click.echo(one_line(paragraph(_("The project changed meanwhile."), *done.sentences)))
    click.echo(_("Import {number} is undone.").format(number=record.number))
