"""Signing a frozen report, withdrawing a signature, and what stands in the way of each."""

from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from kappadesk.audit import decisions, frozen
from kappadesk.audit.decisions import APPROVED, CONDITIONAL, REJECTED, WITHDRAWN, Requirement
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import is_storable
from labeling import locking, log
from labeling.models import Member
from reports.models import FrozenReport, Signature
from reports.signoff import freezing, thawing
from reports.signoff.today import Today, today

MAX_NOTE_LENGTH = 2000
_LOGGED = {
    APPROVED: "report_signed",
    CONDITIONAL: "report_signed_with_conditions",
    REJECTED: "report_rejected",
    WITHDRAWN: "signature_withdrawn",
}


def closed(report: FrozenReport) -> Refusal | None:
    """Why nothing can be added to this report's signatures."""
    if thawing.thaw(report).outline["seal"]["key"] != freezing.key().public:
        return Refusal("another_key", _("It was sealed with another key than this site’s. Freeze a new one."))
    return None


def obstacle(report: FrozenReport, state: Today) -> Refusal | None:
    """Why this report can no longer be approved. Without it, one could freeze often and sign a lucky snapshot."""
    for claim in state.claims:
        if claim.lapse:
            return Refusal(claim.lapse.cause, "{judge}: {why}", judge=claim.title, why=claim.lapse.text)
    asked = Requirement.of(vars(each.version.judge.criterion.policy) for each in report.verdicts.all())
    if not (state.decision.approves or report.required.covers(asked)):
        return Refusal("more_signers", _("The policy now asks more of its signers. Freeze a new one."))
    for part in thawing.thaw(report).parts:
        stated, now = part.stated["comparison"], part.today.comparison
        if stated and stated["conclusion"] == "significant" and not (now and now.conclusion == "significant"):
            sentence = _("Today’s method does not confirm its comparison. Freeze a new one.")
            return Refusal("comparison_unsupported", sentence)
    return None


def sign(
    report: FrozenReport, member: Member, note: str = "", decision: str = APPROVED, *, independent: bool = False
) -> Signature:
    """`note` holds the conditions or the reason. `independent` is the signer's word that they had no part in a prompt.

    That word counts only where the project's records do not show otherwise.
    """
    _check(report, member, note)
    thawed = thawing.thaw(report)
    if decision not in decisions.CHOICES:
        raise Refusal("no_decision", _("Choose whether you approve the report or reject it."))
    if decision == CONDITIONAL and not note.strip():
        raise Refusal("no_conditions", _("State the conditions of your approval."))
    if decision == REJECTED and not note.strip():
        raise Refusal("no_reason", _("Say why you reject the report."))
    if thawed.follows_rejection and not note.strip():
        raise Refusal("rejection_unanswered", _("An earlier report was rejected. Say what answers that rejection."))
    if decision != REJECTED and (refusal := obstacle(report, today(report))):
        raise Refusal(refusal.code, _("This report cannot be approved. {why}"), why=str(refusal))
    with locking.turn(report.project):
        if report.decision.by(member.name):
            raise Refusal("signed_already", _("You have signed this report. Withdraw that signature to give another."))
        return _add(report, member, thawed.outline, decision=decision, note=note, independent=independent)


def withdraw(report: FrozenReport, member: Member, reason: str) -> Signature:
    """Take back one's own signature. It stays in the file, followed by its withdrawal."""
    _check(report, member, reason)
    if not reason.strip():
        raise Refusal("no_reason", _("Say why you withdraw your signature."))
    outline = thawing.thaw(report).outline
    with locking.turn(report.project):
        if not report.decision.by(member.name):
            raise Refusal("not_signed", _("You have no signature on this report to withdraw."))
        return _add(report, member, outline, decision=WITHDRAWN, note=reason, independent=False)


def _check(report: FrozenReport, member: Member, note: str) -> None:
    if not member.reviews:
        raise Refusal("not_a_reviewer", _("Only a reviewer or an admin can sign a report."))
    if len(note) > MAX_NOTE_LENGTH or not is_storable(note):
        raise Refusal("bad_note", _("A note is plain text of at most {most:,} characters."), most=MAX_NOTE_LENGTH)
    if refusal := closed(report):
        raise refusal


def _add(report: FrozenReport, member: Member, outline: frozen.Document, **said: Any) -> Signature:
    now, key = timezone.now(), freezing.key()
    entry = frozen.signature(outline, key, member.name, now.isoformat(), **said)
    list_seal = key.seal(frozen.signature_list(report.digest, [*report.entries, entry]))
    log.record(report.project, member.name, _LOGGED[said["decision"]], number=report.number, digest=report.digest)
    return Signature.objects.create(report=report, signer=member.name, entry=entry, list_seal=list_seal, created=now)
