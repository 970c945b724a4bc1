"""`kappadesk question`: what annotators are asked about each case."""

import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.text import one_line
from kappadesk.domain.wording import titled
from server.cli.report_options import criterion_option
from server.cli.site import open_project


@click.command(help=_("Show the question that annotators are asked about each case, or set it."))
@click.argument("project_name", metavar="PROJECT")
@click.argument("text", metavar="[QUESTION]", required=False)
@criterion_option
def question(project_name: str, text: str | None, criterion: str | None) -> None:
    project = open_project(project_name)
    from labeling import criteria, log, question

    if text is not None:
        question.ask(criteria.named(project, criterion), text, log.COMMAND_LINE)
        project.refresh_from_db()
    asked = [criteria.named(project, criterion)] if criterion else project.asked
    for one in asked:
        said = question.split(one.rubric.text).question or question.default(one.ordinal)
        click.echo(one_line(titled(one.name, said) if len(asked) > 1 else said))
