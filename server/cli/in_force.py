"""`kappadesk in-force`: whether the verdict that gives final labels still holds, and changing it."""

import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.text import one_line
from kappadesk.domain.wording import titled
from server.cli.report_options import criterion_option
from server.cli.site import open_project


@click.command(
    name="in-force",
    help=_("Say whether the signed verdict that gives final labels holds today, or put one in force."),
    epilog=_("Exit codes: 0 it holds, on every criterion that has one; 4 one does not, or none is in force."),
)
@click.argument("project_name", metavar="PROJECT")
@criterion_option
@click.option("--use", type=click.IntRange(1), metavar="NUMBER", help=_("Put this signed report's verdict in force."))
@click.option("--judge", metavar="NAME", help=_("With --use, where the report certifies several judges."))
@click.option("--end", is_flag=True, help=_("End it: no more cases are routed to people."))
@click.option("--sample", type=int, metavar="N", help=_("Serve N more cases of the random sample before routed ones."))
def in_force(
    project_name: str, criterion: str | None, use: int | None, judge: str | None, end: bool, sample: int | None
) -> None:

    if (use and end) or (judge and not use):
        raise click.UsageError(_("--use and --end exclude each other, and --judge goes with --use."))
    project = open_project(project_name)
    from labeling import criteria, log
    from reports.confident import in_force
    from reports.confident.final_labels import STATES, final_labels

    if sample is not None:
        in_force.grow_sample(project, log.COMMAND_LINE, sample)
    if use:
        in_force.put(project, log.COMMAND_LINE, use, criteria.named(project, criterion), judge)
    if end:
        in_force.end(criteria.named(project, criterion), log.COMMAND_LINE)
    found = list(map(final_labels, [criteria.named(project, criterion)] if criterion else project.asked))
    for final in found:
        said = _("Nothing is in force.")
        if standing := final.standing:
            said = _("{judge}: frozen report {number} no longer holds. {why}")
            said = said if standing.lapse else _("{judge}: frozen report {number} holds today.")
            verdict, why = standing.verdict, standing.lapse and standing.lapse.text
            said = said.format(judge=verdict.title, number=verdict.report.number, why=why)
        click.echo(one_line(titled(final.criterion.name, said) if len(found) > 1 else said))
        if standing and standing.widened.batches:
            click.echo(one_line(standing.widened.text))
        for state, count in final.counts.items():
            if count:
                click.echo(f"{count:>9,}  {STATES[state]}")
    chosen = [final for final in found if final.standing]
    raise SystemExit(0 if end or (chosen and all(final.holds for final in chosen)) else 4)
