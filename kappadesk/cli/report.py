import click

from kappadesk.cli.report_options import EXIT_CODES, chosen, finish, report_options
from kappadesk.cli.site import open_project
from labeling.refusal import Refusal


@click.command(epilog=EXIT_CODES)
@click.argument("project_name", metavar="PROJECT")
@report_options
def report(
    project_name: str,
    judges: tuple[str, ...],
    compare: tuple[str, str] | None,
    success: str,
    seed: int | None,
    format: str,
) -> None:
    """Report on a project's judges."""
    project = open_project(project_name)
    from reports.render.controls import one_line
    from reports.reporting import report_on

    judge, only = chosen(judges)
    try:
        reported = report_on(project, judge, compare, success, seed, only)
    except Refusal as refusal:
        raise Refusal(one_line(str(refusal))) from None
    finish(*reported, format)
