"""What each case's labels add up to on each criterion, kept so that the queue and the lists need not count."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from django.db.models import Exists, Expression, F, IntegerField, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Cast, Coalesce, Least

from kappadesk.domain.reference import Status, resolve
from labeling.inserting import insert
from labeling.many_rows import delete, keys
from labeling.models import Case, Criterion, HumanLabel, Project, Tally

# A tie counts toward the progress shown to annotators: a figure that fell would tell them of a disagreement.
WITH_A_VOTE = (Status.AGREED, Status.CONFLICT, Status.TIE, Status.SETTLED)
# A filter for the cases that people have labelled on any criterion.
LABELLED = Q(Exists(Tally.objects.filter(case=OuterRef("pk"))))
# Those of them that were drawn by chance.
SAMPLED = LABELLED & Q(routed=False)
_CHUNK = 10_000


def labelled(project: Project) -> QuerySet[Case]:
    """The cases of LABELLED, at a cost that follows their number."""
    return project.cases_among(Tally.objects.filter(criterion__project=project).values("case"))


def sampled(project: Project) -> QuerySet[Case]:
    return labelled(project).filter(routed=False)


def gain(was: Status, status: Status) -> int:
    """What this change of one case's status adds to its criterion's progress."""
    return (status in WITH_A_VOTE) - (was in WITH_A_VOTE)


def count(standing: Iterable[HumanLabel]) -> tuple[int, Status]:
    """One case's votes and status, from its standing labels on one criterion."""
    return _count([(label.value, label.blind, label.adjudicated) for label in standing])


def _count(standing: Sequence[tuple[str, bool, bool]]) -> tuple[int, Status]:
    values = [value for value, blind, adjudicated in standing if blind and not adjudicated]
    ruling, blind = next(((value, blind) for value, blind, adjudicated in standing if adjudicated), (None, True))
    return len(values), resolve(values, ruling, blind=blind)[0]


def recount(project: Project, case_pks: Sequence[int]) -> None:
    """Bring these cases and each criterion's progress in line with their labels. Call it within the project's turn."""
    for start in range(0, len(case_pks), _CHUNK):
        chunk = keys(case_pks[start : start + _CHUNK])
        counts = _counts(HumanLabel.objects.filter(case__in=chunk, superseded=None))
        # The keys of the tallies that change alike, by their criterion, their old status, and their votes and status.
        changes: dict[tuple[int, int, int, int], list[int]] = defaultdict(list)
        rows = Tally.objects.filter(case__in=chunk).values_list("case", "criterion", "pk", "votes", "status")
        for case, criterion, pk, votes, status in rows:
            if (now := counts.pop((case, criterion), (0, Status.UNLABELLED.value))) != (votes, status):
                changes[criterion, status, *now].append(pk)
        gains: Counter[int] = Counter()
        for (criterion, was, votes, status), pks in changes.items():
            gains[criterion] += len(pks) * gain(Status(was), Status(status))
            if status:
                Tally.objects.filter(pk__in=keys(pks)).update(votes=votes, status=status)
            else:
                delete(Tally, pks)
        if fresh := sorted((*place, votes, status) for place, (votes, status) in counts.items() if status):
            insert(Tally, ("case_id", "criterion_id", "votes", "status"), fresh)
            gains.update(criterion for _case, criterion, _votes, status in fresh if status in WITH_A_VOTE)
        for criterion, gained in gains.items():
            Criterion.objects.filter(pk=criterion).update(labelled=F("labelled") + gained)
        set_fewest(project, Case.objects.filter(pk__in=chunk))


def _counts(standing: QuerySet[HumanLabel]) -> dict[tuple[int, int], tuple[int, int]]:
    """The votes and the status that these labels give, by case and criterion."""
    labels: dict[tuple[int, int], tuple[tuple[str, bool, bool], ...]] = defaultdict(tuple)
    # As numbers, since the ORM would take as long again to make each flag a boolean.
    flags = [Cast(name, IntegerField()) for name in ("blind", "adjudicated")]
    for row in standing.values_list("case", "criterion", "value", *flags):
        labels[row[:2]] += (row[2:],)
    counted = {own: (votes, status.value) for own in set(labels.values()) for votes, status in [_count(own)]}
    return {place: counted[own] for place, own in labels.items()}


def set_fewest(project: Project, cases: QuerySet[Case]) -> None:
    """Set `Case.votes` from these cases' tallies. Call it within the project's turn."""
    vars(project).pop("asked", None)
    votes = fewest(project)
    cases.exclude(votes=votes).update(votes=votes)


def fewest(project: Project) -> Expression:
    """What a case's `votes` should be."""
    own = Tally.objects.filter(case=OuterRef("pk")).values("votes")
    votes = [Coalesce(Subquery(own.filter(criterion=criterion)), 0) for criterion in project.asked]
    return Least(*votes) if len(votes) > 1 else votes[0]


def count_progress(project: Project) -> None:
    """Count each criterion's progress afresh, as after tallies were stored or deleted in bulk."""
    for criterion in project.criteria.all():
        criterion.labelled = criterion.cases_with(*WITH_A_VOTE).count()
        criterion.save(update_fields=["labelled"])
    vars(project).pop("asked", None)
