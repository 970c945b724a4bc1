"""What stands behind a verdict: its reasons, the cases that count, and every check."""

from kappadesk.analysis.assessment import Assessment, Reason
from kappadesk.analysis.certification import ALARM
from kappadesk.analysis.report import JudgeReport
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.wording import clauses, paragraph, stated
from kappadesk.render.blocks import Block, Item, Items, Section, Text, drawer
from kappadesk.render.links import Links
from kappadesk.render.sections import batches


def reasons(judge: Assessment) -> list[Reason]:
    """Where κ itself is too low, that its lower bound is too adds nothing."""
    implied = "interval_wide" if any(reason.code == "kappa_low" for reason in judge.reasons) else ""
    return [reason for reason in judge.reasons if reason.code != implied]


def evidence(judge: JudgeReport, reason: Reason | None, links: Links) -> tuple[str, str] | None:
    return batches.disagreements(judge, reason.values["batch"], links) if reason and reason.code == ALARM else None


def why(judge: JudgeReport, least_kappa: float) -> Section:
    """For a file, under the verdicts."""
    blocks: list[Block] = [Text(reason.text) for reason in reasons(judge)]
    blocks += batches.coverage(judge, Links())
    if limits := paragraph(judge.scope, poor_on_truth(judge, least_kappa)):
        blocks.append(Text(limits, "quiet" if blocks else ""))
    title = _("Why, and what to do") if judge.reasons else _("What the verdict covers")
    return Section(title, [*blocks, *account(judge)])


def poor_on_truth(judge: JudgeReport, least_kappa: float) -> str:
    """The truth decides no verdict, but a low κ with it weighs against one."""
    if (truth := judge.truth) is None or truth.only_class or truth.kappa >= least_kappa:
        return ""
    kappa = stated(truth.kappa, truth.ci95, truth.n, least_kappa)
    return _("It agrees with the known truth at only κ {kappa}.").format(kappa=kappa)


def account(judge: JudgeReport) -> list[Block]:
    in_part = judge.ledger.text and set(judge.batches) != set(judge.rests_on)
    which = _("This counts only the batches that the verdict rests on.") if in_part else ""
    others = {cause: cases for cause, cases in judge.excluded.items() if cause not in judge.ledger.dropped}
    return [Text(text, "quiet") for text in (paragraph(judge.ledger.text, which), left_out(others)) if text]


def left_out(excluded: dict[str, int]) -> str:
    words = {
        "tie": _("the human labels tie"),
        "cant_tell": _("people could not tell"),
        "ruled_out": _("excluded by a reviewer"),
        "scope_unconfirmed": _("“does not apply” awaits a reviewer"),
        "not_applicable": _("the question does not apply"),
        "not_blind": _("no human label was blind"),
        "spent": _("seen while tuning the prompt"),
        "no_judge_label": _("no label from the judge"),
        "no_human_label": _("no human label"),
        "no_truth": _("no truth"),
        "one_side_only": _("labelled by only one of the two"),
    }
    causes = [_("{cause} ({n:,})").format(cause=words[cause], n=n) for cause, n in excluded.items() if n]
    return _("Left out: {causes}.").format(causes=clauses(causes)) if causes else ""


def checklist(judge: JudgeReport) -> Section:
    states = {
        "passed": (_("passed"), "good"),
        "failed": (_("failed"), "bad"),
        "not_reached": (_("not reached"), "plain"),
    }
    # A finding's detail is its whole reason, which stands beside the verdict.
    said = {reason.text for reason in judge.reasons}
    checks = [
        Item("" if each.detail in said else each.detail, each.title, *states[each.state]) for each in judge.checks
    ]
    passed = sum(each.state == "passed" for each in judge.checks)
    hint = _("{passed:,} of {checks:,} passed").format(passed=passed, checks=len(checks))
    return drawer(_("Every check"), hint, [Items(checks, "checks")])
