"""What the report page says before all else: alarms, spot checks that fall due, and cases that no run reaches."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from kappadesk.analysis import batch_wording
from kappadesk.analysis.assessment import Alarm, Assessment
from kappadesk.analysis.certification import alarm_stands
from kappadesk.domain.wording import paragraph
from kappadesk.study.batch_titles import batch_title
from labeling.models import Member
from reports.confident.final_labels import final_labels
from reports.loading.studies import Loaded
from reports.models import AutoRun, InForce
from reports.monitoring import deadlines
from reports.verdicts.links import links_for, titled


class Warned(NamedTuple):
    text: str
    tone: str
    # The words and the address of each link.
    ways: list[tuple[str, str]]


def standing_alarm(judge: Assessment) -> Alarm | None:
    """The alarm after which the judge is being certified afresh, if it is."""
    return judge.alarms[-1] if alarm_stands(judge) else None


def on(loaded: Loaded, best_first: Sequence[Assessment], reader: Member) -> Iterator[Warned]:
    if not reader.reviews:
        return
    criterion, links = loaded.criterion, links_for(loaded)
    for judge in best_first:
        if alarm := standing_alarm(judge):
            stale = loaded.standings[judge.name].stale
            ended = _("{judge} is no longer trustworthy.")
            if alarm.inherited:
                ended = _("{judge} inherits an alarm from another version.")
            elif stale and stale.report:
                ended = _("{judge} is no longer trustworthy, and its signed report {number} is stale.")
            ended = ended.format(judge=titled(criterion, judge.name), number=stale and stale.report)
            where = _("Spot checks of the batch “{batch}” raised an alarm.").format(batch=alarm.batch)
            way_back = batch_wording.afresh_after(alarm.left_out[-1]) if alarm.left_out else ""
            ways = [
                (_("Read the disagreements"), links.to_cases(list="batch", judge=judge.name, batch=alarm.batch)),
                (_("See the trend"), links.to_trend(judge.name)),
                (_("Improve the judge"), links.to("improve", links.judge_pks[judge.name])),
            ]
            if reader.administers and not alarm.left_out:
                ways.append((_("Start with new cases"), reverse("monitoring", args=[loaded.project.slug])))
            yield Warned(paragraph(ended, where, way_back), "bad", ways)
    if best_first and not best_first[0].reasons and (check := best_first[0].spot_check):
        due = deadlines.by_batch(criterion).get(check.batch)
        if due and due > timezone.now() and check.batch != links.filling:
            sentence = _("Check the batch “{batch}” by {due:%Y-%m-%d %H:%M} UTC, or the verdict on {judge} is gated.")
            judge_title = titled(criterion, best_first[0].name)
            yield Warned(sentence.format(batch=batch_title(check.batch), due=due, judge=judge_title), "", [])
    held_up = AutoRun.objects.filter(judge__criterion=criterion, judge__retired=None).exclude(obstacle={})
    for setting in held_up.select_related("judge"):
        said = _("{judge} is not being run on the new cases.").format(judge=titled(criterion, setting.judge.name))
        yield Warned(paragraph(said, setting.obstacle["text"]), "wait", [(_("See its runs"), setting.judge.url)])
    if InForce.objects.filter(criterion=criterion).exists():
        final, way = final_labels(criterion), [(titled(criterion, _("Final labels")), links.to("final"))]
        if not final.holds:
            yield Warned(_("The verdict in force no longer holds, so none of the judge’s labels is final."), "bad", way)
        elif waiting := final.counts["waits_for_people"]:
            sentence = ngettext(
                "{n:,} case that the judge is unsure of waits for people, and comes first at the desk.",
                "{n:,} cases that the judge is unsure of wait for people, and come first at the desk.",
                waiting,
            )
            yield Warned(sentence.format(n=waiting), "", way)
