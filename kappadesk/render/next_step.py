"""What to do about a verdict. The report and the overview both ask here, so they give the same advice."""

from typing import Literal, NamedTuple

from kappadesk.analysis.assessment import Assessment, Reason
from kappadesk.analysis.batch_figures import UNCHECKED
from kappadesk.analysis.certification import ALARM
from kappadesk.domain.messages import gettext as _
from kappadesk.render.links import Links

# The overview's stages, in order, and what is left once they are all passed.
Stage = Literal["cases", "labels", "judges", "verdict", "signing", "done"]


class Action(NamedTuple):
    stage: Stage
    words: str
    address: str


def next_step(judge: Assessment, links: Links) -> Action:
    pk = links.judge_pks[judge.name]
    add_cases = Action("cases", _("Add cases"), links.to("cases"))
    improve = Action("verdict", _("Improve the judge"), links.to("improve", pk))
    run = Action("judges", _("Run the judge"), links.to("judge", pk))
    adjudicate = Action("labels", _("Adjudicate"), links.to("adjudicate"))
    spot_check = run
    if judge.spot_check is None or judge.spot_check.step == "label":
        spot_check = Action("labels", _("Check the new cases"), links.to("label"))
    if judge.verdict == "recalibrate":
        return improve
    if judge.verdict == "trustworthy":
        if judge.spot_check and judge.spot_check.batch != links.filling:
            return spot_check
        if judge.name in links.signed:
            return Action("done", _("See the signed report"), links.to("frozen_report", links.signed[judge.name]))
        if judge.answered_only:
            return run._replace(words=_("Retry the failed calls"))
        return Action("signing", _("Freeze and sign"), links.to("freeze") and links.to("frozen"))
    deciding = next((reason for reason in judge.reasons if not _ends_with_a_pass(reason)), judge.reasons[0])
    if deciding.code == UNCHECKED and judge.spot_check and judge.spot_check.step == "run_judge":
        return run
    if deciding.values.get("over"):
        cases = links.to_cases(list="batch", judge=judge.name, batch=deciding.values["batch"])
        return Action("verdict", _("Read the disagreements"), cases)
    actions = {
        "label": Action("labels", _("Label cases"), links.to("label")),
        "add_cases": add_cases,
        "spot_check": spot_check,
        "other_clusters": add_cases,
        "run_judge": run,
        "adjudicate": adjudicate,
        "label_others": Action("labels", _("See who can label them"), links.to("annotators")),
        "improve": improve,
        # A finding has no step of its own, and goes by its code.
        "stale": Action("signing", _("See the sign-off"), links.to("frozen")),
        "rejected": Action("signing", _("See the sign-off"), links.to("frozen")),
        "set_aside": adjudicate,
        "position_unprobed": Action("judges", _("Probe the judge"), links.to("probes", pk)),
    }
    return actions.get(deciding.step or deciding.code, actions["label"])


def _ends_with_a_pass(reason: Reason) -> bool:
    """Whether the judge must pass the gate again to be rid of this reason. The other reasons say what that takes."""
    return reason.code == ALARM or (reason.code in ("stale", "rejected") and reason.values.get("step") != "run_afresh")
