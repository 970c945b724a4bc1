"""`kappadesk recheck`: has the model behind a frozen verdict changed?"""

import click

from kappadesk.domain import wording
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line
from server.cli.report_options import criterion_option
from server.cli.site import open_project
from server.cli.waiting import see_through


@click.command(
    epilog=_("Exits 0 when every verdict holds, 4 when any is stale, else 1 when any recheck gave no answer."),
    help=_("Run the frozen cases again and test each judge for drift."),
)
@click.argument("project_name", metavar="PROJECT")
@criterion_option
@click.option("--judge", metavar="NAME", help=_("Only this judge."))
def recheck(project_name: str, criterion: str | None, judge: str | None) -> None:

    project = open_project(project_name)
    from calibration import runs
    from calibration.models import State
    from labeling import criteria, log
    from reports.models import RecheckResult
    from reports.signoff import drift, rechecks
    from reports.signoff.staleness import SignOffs
    from reports.verdicts.links import titled

    chosen = [criteria.named(project, criterion)] if criterion else project.asked
    watched = [verdict for each in chosen for verdict in rechecks.watched(SignOffs(each))]
    verdicts = [each for each in watched if judge in (None, each.version.judge.name)]
    titles = {each: titled(each.version.judge.criterion, each.title) for each in verdicts}
    if judge and not verdicts:
        sentence = _("No report on “{judge}” is frozen. Run `kappadesk freeze` first.")
        raise Refusal("nothing_frozen", sentence, judge=one_line(judge))
    if not verdicts:
        raise Refusal("nothing_frozen", _("No report is frozen. Run `kappadesk freeze` first."))
    for each in chosen if judge is None else ():
        if not any(verdict.version.judge.criterion == each for verdict in verdicts):
            sentence = _("No verdict on “{criterion}” is frozen, so it is not rechecked.")
            click.echo(one_line(sentence.format(criterion=each.name)), err=True)
    runnable = [each for each in verdicts if not each.version.asked_elsewhere]
    unanswered = False
    for verdict in runnable or verdicts:
        try:
            check = rechecks.start(verdict, log.COMMAND_LINE, reserved=True)
        except Refusal as refusal:
            click.echo(one_line(str(refusal)), err=True)
            unanswered = True
            continue
        cancelled = False
        for run in check.runs:
            if cancelled:
                runs.cancel(run, log.COMMAND_LINE)
            else:
                see_through(run)
                cancelled = run.state == State.CANCELLED
        if cancelled:
            raise click.Abort
        drift.settle(project)
        check.refresh_from_db()
        unanswered |= check.outcome == RecheckResult.INCONCLUSIVE
        outcome = _("{outcome}.").format(outcome=check.get_outcome_display())
        click.echo(one_line(wording.titled(titles[verdict], wording.paragraph(outcome, drift.in_words(check)))))
    sign_offs = {each: SignOffs(each) for each in chosen}
    stale = {
        titles[each]: found
        for each in verdicts
        if (found := sign_offs[each.version.judge.criterion].of_version(each.version, part=bool(each.part_id)))
    }
    for title, found in stale.items():
        click.echo(one_line(wording.titled(title, wording.paragraph(found.why, found.way_out))))
    raise SystemExit(4 if stale else 1 if unanswered else 0)
