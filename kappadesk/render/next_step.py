"""What to do about a verdict. The report and every page of the site ask here, so they give the same advice."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from kappadesk.analysis.assessment import Assessment, Reason
from kappadesk.analysis.batch_figures import UNCHECKED
from kappadesk.analysis.budget_wording import long_haul
from kappadesk.analysis.certification import ALARM, alarm_stands
from kappadesk.analysis.verdict import BLIND_SPOTS, PASSES_AGAIN
from kappadesk.domain.messages import gettext as _
from kappadesk.render.links import Awaiting, Links, SignedPart

# The stages of a project, in order, and what is left once they are all passed.
Stage = Literal["cases", "labels", "judges", "verdict", "signing", "done"]


class Action(NamedTuple):
    stage: Stage
    words: str
    address: str
    # Why this step comes before the one that the verdict advises, if it does.
    detour: str = ""
    # Only someone else can take it, so any step that the reader can take comes first.
    held_up: bool = False

    @property
    def link(self) -> tuple[str, str]:
        return self.words, self.address


def next_step(judge: Assessment, links: Links) -> Action:
    pk = links.judge_pks[judge.name]
    improve = Action("verdict", _("Improve the judge"), links.to("improve", pk))
    freeze = Action("signing", _("Freeze and sign"), links.to("freeze") and links.to("frozen"))
    waiting = links.awaiting(judge.name)
    if waiting and waiting.part and judge.reasons:
        return _sign(waiting, links)
    if part := part_to_use(judge, links):
        return _use(part, links)
    if judge.verdict == "recalibrate":
        return improve
    if judge.verdict == "trustworthy":
        if judge.spot_check and judge.spot_check.batch != links.filling:
            return _spot_check(judge, links)
        if judge.name in links.signed:
            return Action("done", _("See the signed report"), links.to("frozen_report", links.signed[judge.name]))
        if waiting:
            return _sign(waiting, links)
        if judge.answered_only:
            return _run(_("Retry the failed calls"), judge, links)
        return freeze
    deciding = to_mend(judge)
    if deciding.values.get("step") == PASSES_AGAIN:
        return _sign(waiting, links) if waiting else freeze
    if deciding.missing == "scope_unconfirmed" and links.checkers and links.reader not in links.checkers():
        return _second_person(links.checkers(), links)
    if deciding.code == UNCHECKED and judge.spot_check and judge.spot_check.step == "run_judge":
        return _spot_check(judge, links)
    if deciding.values.get("over"):
        cases = links.to_cases(list="batch", judge=judge.name, batch=deciding.values["batch"])
        return Action("verdict", _("Read the disagreements"), cases)
    if long_haul(deciding.values, deciding.step):
        return improve
    adjudicate = Action("labels", _("Settle disputed cases"), links.to("adjudicate"))
    sign_off = Action("signing", _("See the sign-off"), links.to("frozen"))
    actions = {
        "add_cases": _add_cases(links),
        "other_clusters": _add_cases(links),
        "run_judge": _run(_("Run the judge"), judge, links),
        "adjudicate": adjudicate,
        "label_others": Action("labels", _("See who can label them"), links.to("annotators")),
        "improve": improve,
        # A finding has no step of its own, and goes by its code.
        "stale": sign_off,
        "rejected": sign_off,
        "set_aside": adjudicate,
        "position_unprobed": Action("judges", _("Probe the judge"), links.to("probes", pk)),
    }
    if deciding.step == "spot_check":
        return _spot_check(judge, links)
    return actions.get(deciding.step or deciding.code) or at_the_desk(_("Label cases"), links)


def part_to_use(judge: Assessment, links: Links) -> SignedPart | None:
    """The signed part that the next step goes by. Once it is in force, a judge that may yet pass whole goes on."""
    part = links.signed_part(judge.name) if judge.reasons else None
    if part is None or part.today.reasons or not part.in_force or judge.verdict == "recalibrate":
        return part
    deciding = to_mend(judge)
    return part if deciding.step == "improve" or long_haul(deciding.values, deciding.step) else None


def to_mend(judge: Assessment) -> Reason:
    """The reason that the next step goes by. After an alarm, a failure that is plain already needs no more labels."""
    if alarm_stands(judge) and (plain := list(filter(_is_plain, judge.reasons))):
        return plain[0]
    return next((reason for reason in judge.reasons if not _ends_with_a_pass(reason)), judge.reasons[0])


def at_the_desk(words: str, links: Links, batch: str | None = None) -> Action:
    """Labelling, of this batch or of any. Where the desk would have no case to give, the step that gives it some."""
    match links.desk_lacks(batch):
        case "cases":
            return _add_cases(links)
        case "content":
            why = _("Upload the cases’ content first: people have nothing to read.")
            return Action("cases", _("Upload the cases’ content"), links.to("upload"), why)
        case "people":
            why = _("Invite someone first: nobody here can label the remaining cases blind.")
            return Action("labels", _("Invite someone to label"), links.to("people"), why)
    return Action("labels", words, links.to("label"))


def follow_run(run_pk: int, links: Links) -> Action:
    return Action("judges", _("Follow the judge’s run"), links.to("run", run_pk))


def upload_labels(links: Links) -> Action:
    return Action("judges", _("Upload the judge’s labels"), links.to("upload"))


def _sign(report: Awaiting, links: Links) -> Action:
    words = _("Get another signature on report {number}") if report.begun else _("Review and sign report {number}")
    address = links.to("freeze") and links.to("frozen_report", report.number)
    return Action("signing", words.format(number=report.number), address)


def _use(part: SignedPart, links: Links) -> Action:
    if part.today.reasons:
        return Action("signing", _("Freeze the part again"), links.to("freeze") and links.to("final"))
    if not part.in_force:
        return Action("signing", _("Put the part in force"), links.to("freeze") and links.to("final"))
    if part.today.spot_check and part.today.spot_check.batch != links.filling:
        return _spot_check(part.today, links)
    return Action("done", _("See the final labels"), links.to("final"))


def _second_person(checkers: Collection[str], links: Links) -> Action:
    if checkers:
        why = _("Those cases wait for a colleague, under Disputed cases.")
        return Action("labels", _("Check the cases marked “does not apply”"), "", why, held_up=True)
    why = _("Nobody else here can check those cases: invite a reviewer.")
    return Action("labels", _("Invite a reviewer"), links.to("people"), why, held_up=True)


def _is_plain(reason: Reason) -> bool:
    if reason.code == "kappa_low":
        return bool(reason.values["ci95"][1] < reason.values["least"])
    return reason.code in BLIND_SPOTS


def _add_cases(links: Links) -> Action:
    return Action("cases", _("Add cases"), links.to("upload"))


def _run(words: str, judge: Assessment, links: Links) -> Action:
    if judge.name in links.running:
        return follow_run(links.running[judge.name], links)
    if judge.name in links.uploaded:
        return upload_labels(links)
    pk, number = links.judge_pks[judge.name], links.to_run.get(judge.name)
    return Action("judges", words, links.to("prepare_run", pk, number) if number else links.to("judge", pk))


def _spot_check(judge: Assessment, links: Links) -> Action:
    if judge.spot_check and judge.spot_check.step == "run_judge":
        return _run(_("Run the judge"), judge, links)
    return at_the_desk(_("Check the new cases"), links, judge.spot_check.batch if judge.spot_check else None)


def _ends_with_a_pass(reason: Reason) -> bool:
    """Whether the judge must pass the gate again to be rid of this reason. The other reasons say what that takes."""
    return reason.code == ALARM or (reason.code in ("stale", "rejected") and reason.values.get("step") != "run_afresh")
