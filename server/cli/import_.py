import dataclasses
import sys
from typing import TYPE_CHECKING

import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line
from server.cli.file_options import file_options, tell, worded
from server.cli.site import open_site, pause_collector

if TYPE_CHECKING:
    from kappadesk.files import Options


@click.command(
    "import", help=_("Add cases and labels to a project, which is created if it is new. All of it is stored, or none.")
)
@click.argument("name", metavar="PROJECT")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True)
@file_options
@click.option(
    "--replace",
    is_flag=True,
    help=_("Let the files correct earlier imports: human labels, truth and slices, and a judge's as its next version."),
)
@click.option(
    "--batch", metavar="NAME", default="", help=_("The batch that new cases join, unless a column names one.")
)
def import_(name: str, paths: tuple[str, ...], options: "Options", replace: bool, batch: str) -> None:

    pause_collector()
    open_site()
    from labeling.models import Project
    from labeling.projects import slug_of
    from server.transfer import bulk, importing, reading
    from server.transfer.criterion_changes import spelt_out
    from server.transfer.planning import REPLACEABLE
    from server.transfer.summary import raters

    def progress(done: int, total: int) -> None:
        if sys.stderr.isatty() and total > bulk.MANY:
            click.echo(
                "\r" + _("{done:,} of {total:,} cases and labels").format(done=done, total=total),
                err=True,
                nl=done == total,
            )

    project = Project.objects.filter(slug=slug_of(name)).first()
    dataset = reading.read_for(project, paths, options)
    if project:
        try:
            summary = importing.import_dataset(project, dataset, replace=replace, batch=batch, progress=progress)
        except Refusal as refusal:
            if refusal.code not in REPLACEABLE:
                raise
            hint = _("To let the files correct the earlier import, add --replace.")
            raise click.ClickException(one_line(f"{worded(refusal)} {hint}")) from None
    else:
        project, summary = importing.create_from(name, dataset, batch=batch, progress=progress)
        created = _("Created the project “{project}”.")
        if not project.asked[0].name:
            created = _("Created the project “{project}”, on the scale {scale}.")
        click.echo(one_line(created.format(project=project.slug, scale=spelt_out(project.asked[0].scale))))
        hint = _('To say what annotators are asked: kappadesk question {project} "Is the answer correct?"')
        click.echo(hint.format(project=project.slug), err=True)
    tell(dataclasses.replace(dataset, fields=summary.fields), summary.notes)
    for sentence in raters(summary.raters):
        click.echo(one_line(sentence), err=True)
    click.echo(summary)
    if summary.number:
        way_back = _("This is import {number}. To take it back: kappadesk undo {project} {number}")
        click.echo(way_back.format(number=summary.number, project=project.slug), err=True)
