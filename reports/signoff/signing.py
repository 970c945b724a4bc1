"""Signing a frozen report, and what stands in the way of that."""

from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from kappadesk.analysis.certification import assess_judges
from kappadesk.audit import frozen
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import is_storable
from labeling import locking, log
from labeling.models import Member
from reports.loading.studies import load_study
from reports.models import FrozenReport, FrozenVerdict, Signature
from reports.signoff import freezing, thawing
from reports.signoff.staleness import SignOffs, Stale

MAX_NOTE_LENGTH = 2000


class Claim(NamedTuple):
    verdict: FrozenVerdict
    stale: Stale | None


def claims(report: FrozenReport) -> list[Claim]:
    """Its verdicts of trustworthy, as they stand today."""
    sign_offs = SignOffs(report.project.criterion)
    own = [each for each in sign_offs.verdicts if each.report_id == report.pk and each.verdict == "trustworthy"]
    return [Claim(each, sign_offs.of_verdict(each)) for each in own]


def obstacle(report: FrozenReport) -> Refusal | None:
    """Why this report can no longer be signed."""
    thawed, made = thawing.thaw(report), claims(report)
    if thawed.outline["seal"]["key"] != freezing.key().public:
        return Refusal("another_key", _("It was sealed with another key than this site’s. Freeze a new one."))
    for verdict, stale in made:
        if stale:
            judge = verdict.version.judge.name
            return Refusal("stale", "{judge}: {why} {way_out}", judge=judge, why=stale.why, way_out=stale.way_out)
    stated, today = thawed.stated["comparison"], thawed.today.comparison
    if stated and stated["conclusion"] == "significant" and not (today and today.conclusion == "significant"):
        return Refusal("comparison_unsupported", _("Today’s method does not confirm its comparison. Freeze a new one."))
    if not made:
        return None
    # Without this, one could freeze often and sign whichever snapshot happened to pass.
    loaded = load_study(report.project.criterion, versions=[verdict.version for verdict, _stale in made])
    project = loaded.project
    for name, assessed in assess_judges(loaded.study, loaded.criterion.policy, project.seed).items():
        if reasons := [reason for reason in assessed.reasons if reason.code != frozen.STALE]:
            sentence = _("On today’s labels and policy, {judge} is no longer trustworthy. {why}")
            return Refusal("no_longer_trustworthy", sentence, judge=name, why=reasons[0].text)
    return None


def sign(report: FrozenReport, member: Member, note: str = "") -> Signature:
    if not member.reviews:
        raise Refusal("not_a_reviewer", _("Only a reviewer or an admin can sign a report."))
    if len(note) > MAX_NOTE_LENGTH or not is_storable(note):
        raise Refusal("bad_note", _("A note is plain text of at most {most:,} characters."), most=MAX_NOTE_LENGTH)
    if refusal := obstacle(report):
        raise Refusal(refusal.code, _("This report cannot be signed. {why}"), why=str(refusal))
    now = timezone.now()
    entry = frozen.signature(thawing.thaw(report).outline, member.name, now.isoformat(), note, freezing.key())
    with locking.turn(report.project):
        signature, new = Signature.objects.get_or_create(
            report=report, signer=member.name, defaults={"entry": entry, "created": now}
        )
        if new:
            log.record(report.project, member.name, "report_signed", number=report.number, digest=report.digest)
    return signature
