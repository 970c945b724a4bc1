"""Finding cases, and reading one's history, without showing anyone more than they may see."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from calibration.models import JudgeLabel
from kappadesk.domain.reference import Status
from kappadesk.study import selections
from kappadesk.study.cases import NONE
from labeling import adjudication, blindness
from labeling.models import Case, Criterion, Exposure, HumanLabel, Member, Seen, Tally
from reports.cases import consent
from reports.cases.matching import Matcher, Where
from reports.loading.studies import latest_versions, load_study

DISAGREEMENTS = {"people": _("between people"), "judge": _("a judge and people"), "judges": _("between judges")}
_PAGE = 1000
# On any criterion: an id or a hidden field can give each of them away.
_OPEN_TO_A_RULING = Exists(Tally.objects.filter(case=OuterRef("pk"), status__in=adjudication.OPEN))


@dataclass(frozen=True)
class Search:
    text: str = ""
    status: int | None = None
    label: str = ""
    rater: str = ""
    typology: str = ""
    disagreement: str = ""

    @property
    def by_result(self) -> bool:
        return self.disagreement in ("judge", "judges")

    @property
    def by_answer(self) -> bool:
        """Whether merely being found says something of a case's answers."""
        return bool(self.status or self.label or self.typology or self.disagreement)


@dataclass
class Entry:
    """A case in a list, with only what the viewer may see."""

    case: Case
    hidden: bool
    # An id can give the answer away, so it is shown only where that is recorded.
    named: bool = False
    humans: list[HumanLabel] = field(default_factory=list)
    judges: list[tuple[str, str]] = field(default_factory=list)


class Moment(NamedTuple):
    when: datetime
    label: HumanLabel | None = None
    withdrawn: HumanLabel | None = None
    exposure: Exposure | None = None


def _theirs_alone(member: Member) -> Q:
    """Cases that only this person labelled on some criterion, and whose label they can still change blind."""
    standing = HumanLabel.objects.filter(superseded=None)
    others = standing.filter(case=OuterRef("case"), criterion=OuterRef("criterion")).exclude(member=member)
    shown = Q(pk__lte=member.shown_through) | Q(Exists(Exposure.objects.filter(case=OuterRef("pk"), member=member)))
    return Q(Exists(standing.filter(~Exists(others), case=OuterRef("pk"), member=member))) & ~shown


def _theirs_to_rule(member: Member) -> Q:
    """Cases on which this person could still make a blind ruling."""
    shown = Exposure.objects.filter(case=OuterRef("pk"), member=member, seen=Seen.ANSWERS)
    return Q(~Exists(shown), _OPEN_TO_A_RULING, pk__gt=member.shown_through)


def find(member: Member, criterion: Criterion, search: Search) -> Any:
    """The matching cases' primary keys, in an order that says nothing: a query, or for a text an iterator.

    Disagreement with judges is left to `by_result`.
    """
    at_stake = blindness.may_yet_label(member)
    cases = criterion.cases.order_by("key")
    if search.by_answer:
        cases = cases.exclude(at_stake)
    if search.status is not None:
        cases = cases.filter(status=search.status)
    if search.typology:
        cases = cases.filter(typology=search.typology)
    if search.disagreement == "people":
        cases = cases.filter(status__in=(Status.CONFLICT, Status.TIE))
    if wanted := {name: value for name, value in (("value", search.label), ("rater", search.rater)) if value}:
        given = HumanLabel.objects.filter(case=OuterRef("pk"), criterion=criterion, superseded=None, **wanted)
        cases = cases.filter(Exists(given))
    return _holding(member, cases, search.text) if search.text else cases.values_list("pk", flat=True)


def _holding(member: Member, cases: QuerySet[Case], text: str) -> Iterator[int]:
    matcher, last = Matcher(text, member.project.fields), -1
    likely = cases.filter(matcher.likely).values_list("pk", "key", "name", "body")
    at_stake = blindness.may_yet_label(member) | _theirs_alone(member) | _theirs_to_rule(member)
    blind = cases.filter(at_stake).values_list("pk", flat=True)
    # Bodies can be large, so they are read a page at a time, in the order of the index by key.
    while page := list(likely.filter(key__gt=last)[:_PAGE]):
        found = {pk: where for pk, key, name, body in page if (where := matcher.find(name, body))}
        hidden = [pk for pk, where in found.items() if where is Where.HIDDEN]
        withheld = set(blind.filter(pk__in=hidden) if hidden else ())
        yield from (pk for pk in found if pk not in withheld)
        if len(page) < _PAGE:
            return
        last = page[-1][1]


def by_result(criterion: Criterion, case_pks: Iterable[int], disagreement: str) -> tuple[list[int], list[int]]:
    """Those of these cases on which judges can be compared with people, or each other, and those where they differ."""
    loaded = load_study(criterion)
    study = loaded.study
    judged = sum((judge.labels != NONE for judge in study.judges), np.zeros(len(study.cases), int))
    if disagreement == "judges":
        compared, found = judged > 1, selections.judges_disagree(study)
    else:
        compared = (study.reference != NONE) & (judged > 0)
        differs = [(judge.labels != NONE) & (judge.labels != study.reference) for judge in study.judges]
        found = np.flatnonzero(compared & np.any(differs, axis=0))
    comparable, differing = (set(loaded.pool.pks[at].tolist()) for at in (compared, found))
    kept = [pk for pk in case_pks if pk in comparable]
    return kept, [pk for pk in kept if pk in differing]


def entries(
    member: Member, criterion: Criterion, cases: Sequence[Any], *, answers: bool, chosen_by_result: bool = False
) -> tuple[list[Entry], consent.Priced | None]:
    """These cases with people's labels and, if `answers`, judges' too. What is shown is recorded for all criteria."""
    pks = [case.pk for case in cases]
    humans, judges = defaultdict(list), defaultdict(list)
    for label in HumanLabel.objects.filter(case__in=pks, superseded=None).order_by("pk"):
        humans[label.case_id].append(label)
    offer, unnamed = None, set()
    if answers:
        offer = consent.show(member, pks, by_result=chosen_by_result)
        shown = offer.shown
        if offer.price and chosen_by_result:
            return [], offer
        visible = shown.answers
        names = {version.pk: version.judge.name for version in latest_versions(criterion)}
        labels = JudgeLabel.objects.filter(case__in=shown.results, version__in=names, trial=0).order_by("version")
        for case, version, value in labels.values_list("case", "version", "value"):
            judges[case].append((names[version], value))
    else:
        # Reading one's own label costs nothing, so only the cases that colleagues labelled are recorded.
        others = {pk for pk in pks if any(label.member_id != member.pk for label in humans[pk])}
        free = Case.objects.filter(pk__in=set(pks) - others).exclude(blindness.may_yet_label(member))
        visible = blindness.show(member, others, seen=Seen.COLLEAGUES) | set(free.values_list("pk", flat=True))
        unnamed = set(free.filter(_theirs_alone(member)).values_list("pk", flat=True))
        unnamed |= set(Case.objects.filter(_OPEN_TO_A_RULING, pk__in=pks).values_list("pk", flat=True))
    own = {pk: [label for label in humans[pk] if label.criterion_id == criterion.pk] for pk in pks}
    listed = [
        Entry(case, False, case.pk not in unnamed, own[case.pk], judges[case.pk])
        if case.pk in visible
        else Entry(case, True)
        for case in cases
    ]
    return listed, offer


def history(case: Case) -> list[Moment]:
    """Every human label of the case, each withdrawal, and each time that someone was first shown its answers."""
    labels: list[Any] = list(case.human_labels.select_related("rubric", "criterion").order_by("pk"))
    moments = [Moment(label.created, label=label) for label in labels]
    # A label that was superseded as it arrived never counted.
    ended = [label for label in labels if label.superseded not in (None, label.created)]
    moments += [Moment(label.superseded, withdrawn=label) for label in ended]
    moments += [Moment(seen.created, exposure=seen) for seen in case.exposures.select_related("member__user")]
    return sorted(moments, key=lambda moment: moment.when)
