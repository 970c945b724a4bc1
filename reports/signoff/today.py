"""Where a frozen report stands today: what its signers decided, and whether what it certifies still holds."""

from typing import Literal, NamedTuple

from django.utils.translation import gettext as _

from calibration.models import VersionState
from kappadesk.analysis.assessment import Assessment
from kappadesk.audit import decision_wording
from kappadesk.audit.decisions import Decision, Entry
from kappadesk.audit.frozen import LAPSES
from kappadesk.domain.wording import paragraph
from labeling.models import Criterion
from reports.loading.parts import assess, load_part
from reports.loading.studies import load_study
from reports.models import FrozenReport, FrozenVerdict
from reports.signoff.staleness import SignOffs
from reports.verdicts.links import titled
from reports.verdicts.reporting import verdicts_on


class Lapse(NamedTuple):
    # One of `Stale`'s, or "criterion_retired", "judge_retired", "replaced" or "not_trustworthy".
    cause: str
    # Why it no longer holds, then the way out.
    text: str


class Claim(NamedTuple):
    """One of the report's verdicts of trustworthy."""

    verdict: FrozenVerdict
    lapse: Lapse | None

    @property
    def title(self) -> str:
        return titled(self.verdict.version.judge.criterion, self.verdict.title)


class Today(NamedTuple):
    decision: Decision
    claims: list[Claim]
    # Every signature as it is in the file, also those that were withdrawn, and their withdrawals.
    entries: list[Entry]
    # For each of its criteria that has a judge, by name, whether it finds one trustworthy.
    trusts: dict[str, bool]

    @property
    def lapsed(self) -> list[Claim]:
        return [claim for claim in self.claims if claim.lapse]

    @property
    def code(self) -> Literal["unsigned", "awaiting", "approved", "conditional", "rejected", "lapsed"]:
        return "lapsed" if self.lapsed and self.decision.code != "rejected" else self.decision.code

    @property
    def certified(self) -> list[Claim]:
        """The verdicts that may be relied on today. Each criterion and judge lapses by itself."""
        return [claim for claim in self.claims if self.decision.approves and not claim.lapse]

    @property
    def title(self) -> str:
        if self.code == "lapsed":
            return _("No longer holds") if self.lapsed == self.claims else _("No longer holds in full")
        return decision_wording.title(self.decision, self.trusts)

    @property
    def tone(self) -> str:
        """The class that colours it. Only a plain approval that certifies a judge on each criterion is green."""
        if self.code in ("rejected", "lapsed"):
            return "bad"
        return "good" if self.code == "approved" and all(self.trusts.values()) else "wait"


def today(report: FrozenReport) -> Today:
    entries, decision, claims, trusts = report.entries, report.decision, [], {}
    for criterion in report.project.criteria.all():
        sign_offs = SignOffs(criterion)
        judged = [each for each in sign_offs.verdicts if each.report_id == report.pk]
        own = [each for each in judged if each.verdict == "trustworthy"]
        if judged:
            trusts[criterion.name] = bool(own)
        assessed = _assessed(criterion) if own else {}
        claims += [Claim(each, lapse(each, sign_offs, assessed.get(each.version_id))) for each in own]
    return Today(decision, claims, entries, trusts)


def lapse(verdict: FrozenVerdict, sign_offs: SignOffs, assessed: Assessment | None) -> Lapse | None:
    """Why a frozen verdict of trustworthy no longer holds. `assessed` is today's verdict on its version."""
    judge = verdict.version.judge
    if stale := sign_offs.of_verdict(verdict):
        own = assess(load_part(verdict.part)) if verdict.part else assessed
        return Lapse(stale.cause, paragraph(stale.why, stale.given(own).way_out))
    if judge.criterion.retired:
        return Lapse("criterion_retired", _("Its criterion is retired, so nobody checks it any more."))
    if judge.retired:
        return Lapse("judge_retired", _("The judge is retired, so nobody checks it any more."))
    if verdict.version.state != VersionState.IN_FORCE or assessed is None:
        return Lapse("replaced", _("This version is no longer in force. Another needs a report of its own."))
    if part := verdict.part:
        if part.second and (part.second.state != VersionState.IN_FORCE or part.second.judge.retired):
            sentence = _("{second}, whose agreement makes the part, is no longer in force. Freeze a new part.")
            return Lapse("replaced", sentence.format(second=part.second.title))
        assessed = assess(load_part(part))
    # A report that is yet to be approved is the way out of an earlier one's lapse or rejection.
    approved = verdict.report.decision.approves
    if reasons := [reason for reason in assessed.reasons if approved or reason.code not in LAPSES]:
        sentence = _("On today’s labels and policy it is no longer trustworthy.")
        return Lapse("not_trustworthy", paragraph(sentence, reasons[0].text))
    return None


def _assessed(criterion: Criterion) -> dict[int, Assessment]:
    """Today's verdicts, by the primary key of each version in force."""
    loaded = load_study(criterion)
    return {loaded.versions[name].pk: assessed for name, assessed in verdicts_on(loaded).items()}
