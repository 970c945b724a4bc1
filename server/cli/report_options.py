"""The options and the ending that `assess` and `report` share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import click

from kappadesk.domain.messages import gettext as _

if TYPE_CHECKING:
    from kappadesk.analysis.criteria import CriteriaReport
    from kappadesk.analysis.report import Report
    from kappadesk.render import About

EXIT_CODES = _(
    "Exits 0 when every judge shown is trustworthy, 3 when any must be recalibrated, and otherwise 4, "
    "also when a criterion has no judge. 1 and 2 mean that the command failed."
)

criterion_option = click.option("--criterion", metavar="NAME", help=_("Only this criterion."))

_OPTIONS = [
    click.option(
        "--judge",
        "judges",
        metavar="NAME",
        multiple=True,
        help=_("Only this judge; repeat it for several. With --compare, also `human` or `truth`."),
    ),
    click.option("--compare", nargs=2, metavar="SYSTEM_A SYSTEM_B", help=_("Compare two systems on the same tasks.")),
    click.option(
        "--success", metavar="LABEL", help=_("The label that --compare counts as success, unless it is plain.")
    ),
    click.option("--batch", metavar="NAME", help=_("Only this batch's rates. An unchecked batch is gated.")),
    click.option("--seed", type=click.IntRange(0), metavar="N", help=_("The seed of the bootstrap's draws.")),
    click.option(
        "--format", type=click.Choice(["text", "json", "markdown", "html"]), default="text", show_default=True
    ),
    click.option(
        "--brief",
        is_flag=True,
        help=_("Only the verdict, where the judge errs and what to do next. For text and Markdown."),
    ),
]


def report_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def chosen(judges: tuple[str, ...]) -> tuple[str | None, tuple[str, ...]]:
    """The one judge that --judge names, or else the several."""
    return (judges[0], ()) if len(judges) == 1 else (None, judges)


def finish(report: "Report | CriteriaReport", about: "About", format: str, brief: bool) -> NoReturn:
    """Print the report, in UTF-8 whatever the locale, and exit with its verdicts' code."""
    from kappadesk.render import render

    click.echo(render(report, format, about, brief=brief).encode(), nl=False)
    raise SystemExit(report.exit_code)
