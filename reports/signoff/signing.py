"""Signing a frozen report, and what stands in the way of that."""

from itertools import groupby
from operator import attrgetter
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
from reports.verdicts.links import titled

MAX_NOTE_LENGTH = 2000


class Claim(NamedTuple):
    verdict: FrozenVerdict
    stale: Stale | None


def claims(report: FrozenReport) -> list[Claim]:
    """Its verdicts of trustworthy, as they stand today."""
    return [
        Claim(each, sign_offs.of_verdict(each))
        for sign_offs in map(SignOffs, report.project.criteria.all())
        for each in sign_offs.verdicts
        if each.report_id == report.pk and each.verdict == "trustworthy"
    ]


def obstacle(report: FrozenReport) -> Refusal | None:
    """Why this report can no longer be signed."""
    thawed, made = thawing.thaw(report), claims(report)
    if thawed.outline["seal"]["key"] != freezing.key().public:
        return Refusal("another_key", _("It was sealed with another key than this site’s. Freeze a new one."))
    for verdict, stale in made:
        if stale:
            judge = titled(verdict.version.judge.criterion, verdict.version.judge.name)
            return Refusal("stale", "{judge}: {why} {way_out}", judge=judge, why=stale.why, way_out=stale.way_out)
    for part in thawed.parts:
        stated, today = part.stated["comparison"], part.today.comparison
        if stated and stated["conclusion"] == "significant" and not (today and today.conclusion == "significant"):
            sentence = _("Today’s method does not confirm its comparison. Freeze a new one.")
            return Refusal("comparison_unsupported", sentence)
    # Without this, one could freeze often and sign whichever snapshot happened to pass.
    for criterion, versions in groupby((verdict.version for verdict, _stale in made), attrgetter("judge.criterion")):
        loaded = load_study(criterion, versions=versions)
        for name, assessed in assess_judges(loaded.study, loaded.criterion.policy, loaded.project.seed).items():
            if reasons := [reason for reason in assessed.reasons if reason.code != frozen.STALE]:
                sentence = _("On today’s labels and policy, {judge} is no longer trustworthy. {why}")
                return Refusal("no_longer_trustworthy", sentence, judge=titled(criterion, name), why=reasons[0].text)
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
