import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import writing
from server.cli.report_options import EXIT_CODES, chosen, criterion_option, finish, report_options
from server.cli.site import open_project


@click.command(epilog=EXIT_CODES, help=_("Report on a project's judges."))
@click.argument("project_name", metavar="PROJECT")
@criterion_option
@report_options
def report(
    project_name: str,
    criterion: str | None,
    judges: tuple[str, ...],
    compare: tuple[str, str] | None,
    success: str | None,
    batch: str | None,
    seed: int | None,
    format: str,
    brief: bool,
) -> None:

    project = open_project(project_name)
    from reports.verdicts.reporting import reports_on

    judge, only = chosen(judges)
    with writing(format):
        finish(*reports_on(project, criterion, judge, compare, success, seed, only, batch), format, brief)
