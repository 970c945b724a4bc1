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
from labeling.many_rows import keys
from labeling.models import Case, Criterion, Exposure, HumanLabel, Member, Project, Seen, Tally
from reports.cases import consent, index
from reports.cases.matching import Matcher, Where
from reports.loading.studies import latest_versions, load_study

DISAGREEMENTS = {"people": _("between people"), "judge": _("a judge and people"), "judges": _("between judges")}
_PAGE = 100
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

    # One of `Criterion.cases`, with its status and truth.
    case: Any
    hidden: bool
    # An id can give the answer away, so it is shown only where that is recorded.
    named: bool = False
    humans: list[HumanLabel] = field(default_factory=list)
    judges: list[tuple[str, str]] = field(default_factory=list)

    @property
    def agreed(self) -> str | None:
        """What people said, if all whose labels count said one thing that a judge could have said."""
        rulings = [label for label in self.humans if label.adjudicated]
        said = {label.value for label in rulings or self.humans if label.blind or label.adjudicated}
        return said.pop() if len(said) == 1 and self.case.status in (Status.AGREED, Status.SETTLED) else None

    @property
    def remarkable(self) -> bool:
        """Whether its status says more than its labels do."""
        return self.case.status in (Status.CONFLICT, Status.TIE, Status.SETTLED, Status.EXCLUDED)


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
    """The matching cases' primary keys, in an order that says nothing: a query, a list, or for a text an iterator.

    Disagreement with judges is left to `by_result`.
    """
    project = member.project
    few = _among(member, criterion, search)
    if search.text and (holding := index.candidates(project, search.text)) is not None:
        few.append(keys(holding))
    # Given a few cases, start from those and sort them. Otherwise go through the index by key, and stop when done.
    cases = project.cases_among(few[0]).filter(*(Q(pk__in=pks) for pks in few[1:])) if few else project.cases
    if search.by_answer:
        cases = cases.exclude(blindness.may_yet_label(member))
    if search.status == Status.UNLABELLED:
        cases = cases.exclude(Exists(criterion.tallies.filter(case=OuterRef("pk"), status__gt=Status.UNLABELLED.value)))
    if search.typology:
        cases = cases.filter(typology=search.typology, typology__gt="")
    if search.text:
        return _holding(member, cases, search.text, few=bool(few))
    pks = cases.order_by("key").values_list("pk", flat=True)
    return list(pks) if few else pks


def has_typologies(project: Project) -> bool:
    return project.stored_cases.filter(typology__gt="").exists()


def _among(member: Member, criterion: Criterion, search: Search) -> list[Any]:
    """Queries for the cases that pass each filter that an index answers. Their cost follows the labels."""
    project, found = member.project, list[QuerySet[Any, Any]]()
    tallies = criterion.tallies.filter(status__gt=Status.UNLABELLED.value).values("case")
    if search.status:
        found.append(tallies.filter(status=search.status))
    if search.disagreement == "people":
        found.append(tallies.filter(status__in=(Status.CONFLICT, Status.TIE)))
    if search.disagreement == "judge":
        found.append(tallies)
    if wanted := {name: value for name, value in (("value", search.label), ("rater", search.rater)) if value}:
        found.append(project.human_labels.filter(criterion=criterion, superseded=None, **wanted).values("case"))
    if search.by_answer and not found and not member.shown_through:
        found.append(blindness.perhaps_closed_to(member))
    return found


def _holding(member: Member, cases: QuerySet[Case], text: str, *, few: bool) -> Iterator[int]:
    matcher = Matcher(text, member.project.fields)
    for page in _pages(cases.filter(matcher.likely), few=few):
        found = {pk: where for pk, _key, name, body in page if (where := matcher.find(name, body))}
        withheld = set()
        if hidden := [pk for pk, where in found.items() if where is Where.HIDDEN]:
            at_stake = blindness.may_yet_label(member) | _theirs_alone(member) | _theirs_to_rule(member)
            withheld = set(Case.objects.filter(at_stake, pk__in=keys(hidden)).values_list("pk", flat=True))
        yield from (pk for pk in found if pk not in withheld)


def _pages(cases: QuerySet[Case], *, few: bool) -> Iterator[list[tuple[int, int, str, str]]]:
    """In the order of keys. Bodies can be large, so they are read a page at a time."""
    columns = ("pk", "key", "name", "body")
    if few:
        pks = list(cases.order_by("key").values_list("pk", flat=True))
        for start in range(0, len(pks), _PAGE):
            yield list(
                Case.objects.filter(pk__in=keys(pks[start : start + _PAGE])).order_by("key").values_list(*columns)
            )
        return
    rows, last, size = cases.order_by("key").values_list(*columns), -1, _PAGE
    while page := list(rows.filter(key__gt=last)[:size]):
        yield page
        if len(page) < size:
            return
        # A common text is done with the first page. A rare one is served better by large ones.
        last, size = page[-1][1], min(2 * size, 10 * _PAGE)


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
    pks = np.fromiter(case_pks, np.int64)
    comparable, differing = (pks[np.isin(pks, loaded.pool.pks[at])].tolist() for at in (compared, found))
    return comparable, differing


def entries(
    member: Member, criterion: Criterion, cases: Sequence[Any], *, answers: bool, chosen_by_result: bool = False
) -> tuple[list[Entry], consent.Priced | None]:
    """These cases with people's labels and, if `answers`, judges' too. What is shown is recorded for all criteria."""
    pks = [case.pk for case in cases]
    humans, judges = defaultdict(list), defaultdict(list)
    for label in HumanLabel.objects.filter(case__in=keys(pks), superseded=None).order_by("pk"):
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
        asked = Case.objects.filter(pk__in=keys(pks))
        visible = set(asked.exclude(blindness.may_yet_label(member)).values_list("pk", flat=True))
        # Reading one's own label costs nothing, so only the cases that colleagues labelled are recorded.
        others = {pk for pk in visible if any(label.member_id != member.pk for label in humans[pk])}
        if own_only := [pk for pk in visible - others if humans[pk]]:
            unnamed = set(Case.objects.filter(_theirs_alone(member), pk__in=own_only).values_list("pk", flat=True))
        # A page that shows nothing new waits for no turn.
        recorded = member.exposures.filter(case__in=keys(others), seen=Seen.COLLEAGUES).values_list("case", flat=True)
        if new := others and others.difference(recorded):
            visible -= new - blindness.show(member, new, seen=Seen.COLLEAGUES)
        open_to_a_ruling = Tally.objects.filter(case__in=keys(visible), status__in=adjudication.OPEN)
        unnamed.update(open_to_a_ruling.values_list("case", flat=True))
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
