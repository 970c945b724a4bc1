"""Which batch arriving cases join. A batch is the cases that had the same chance of being drawn for people."""

from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from itertools import count
from typing import Any

from django.db.models import Count, F, Max, Min, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from kappadesk.study.cases import MAX_BATCHES
from kappadesk.study.rows import FIRST_BATCH, CaseRow, batches_in_order
from kappadesk.study.table import Table
from labeling import locking, log, queue
from labeling.many_rows import keys
from labeling.models import Batch, Case, HumanLabel, Project
from labeling.models.cases import MAX_NAME_LENGTH

MOST_DAYS = 90
# The open batch of a steady feed asks for no labels until it has this share of the size that its batches reach.
_FILLED = 0.1
# How many of the latest batches show that size.
_RECENT = 4
_LOOKUP = 10_000


def assign(
    project: Project, cases: Sequence[CaseRow], *, name: str = "", completes: Collection[int] = ()
) -> dict[str, int | None]:
    """The `Case.batch_id` for each `CaseRow.batch` among these new cases. It makes the batches that are missing.

    Call it before the import's labels are stored. A case's own batch comes first, then the import's `name`.
    `completes` are the stored cases to which the import brings their first content, or a judge's first labels.
    """
    given = Table.of(CaseRow, cases).distinct("batch")
    named = batches_in_order(cases) if any(given) else []
    completed = _latest_batch(project, list(completes))
    with locking.turn(project) as current:
        new = {*named, name.strip()}.difference(["", FIRST_BATCH], current.batches.values_list("name", flat=True))
        _check_room(current, len(new))
        found: dict[str, int | None] = {}
        if "" in given and name.strip():
            found[""] = _named(current, name)
        elif "" in given:
            # The files of one study may come in any order. But the desk drew its labels from the cases then present.
            joins = completes and not _labels(current, completed).filter(imported=False).exists()
            found[""] = completed if joins else _unnamed(current)
        return found | {own: _named(current, own) for own in named}


def serve_first(project: Project, batch_pks: Iterable[int | None]) -> None:
    """Put spot checks of these batches, which have just gained cases, at the front of the queue.

    In the seeded order alone, a small batch beside a large one might never be checked.
    """
    earliest = project.batches.order_by("pk").values_list("pk", flat=True).first()
    if earliest is None:
        return
    grown = set(batch_pks)
    # The first batch needs no spot checks while it is the only one. It gets them when the second arrives.
    if earliest in grown:
        grown.add(None)
    asked = queue.advanced(project)
    for batch in grown - {held.pk for held in [filling(project)] if held}:
        if count := max(queue.owed(project, batch), asked.get(batch, 0)):
            queue.advance(project, batch, count)


def filling(project: Project) -> Batch | None:
    """The open batch, while it is too young to ask for spot checks.

    A label closes the open batch, and a steady feed opens the next within minutes. Were that one served at once, a
    sitting would make batch after tiny batch, and never end.
    """
    recent = list(project.batches.exclude(open_until=None).order_by("-pk")[: 1 + _RECENT])
    if len(recent) < 2 or (latest := recent[0]).pk in queue.advanced(project) or not _is_open(project, latest):
        return None
    # People must be left time to check it before it is overdue.
    if timezone.now() - latest.created > timedelta(min(each.policy.spot_check_days for each in project.asked) / 2):
        return None
    # From the index by batch alone. An import's keys follow one another, so a batch's ends tell whether it had several.
    own = Case.objects.filter(batch__in=recent, pk__lte=project.last_case).values_list("batch")
    counts = {pk: rest for pk, *rest in own.annotate(Count("pk"), Min("pk"), Max("pk"))}
    size, *_ends = counts.pop(latest.pk, [0])
    sources = Case.objects.values("source").distinct()
    usual = max((each for each, *ends in counts.values() if sources.filter(pk__in=ends).count() > 1), default=0)
    return latest if size < _FILLED * usual else None


def serve_overlooked(project: Project) -> None:
    """Ask for the spot checks of a batch that time has stopped `filling`."""
    recent = project.batches.exclude(open_until=None).order_by("-pk").values_list("pk", flat=True)[:_RECENT]
    asked, held = queue.advanced(project), filling(project)
    for batch in set(recent) - asked.keys() - {held and held.pk}:
        if queue.owed(project, batch) and project.cases.filter(batch=batch, votes=0).exists():
            with locking.turn(project) as current:
                serve_first(current, [batch])


def set_days(project: Project, days: int, actor: str) -> None:
    """How long a batch stays open. It holds for the one that is open now, too."""
    if not 1 <= days <= MOST_DAYS:
        raise Refusal("bad_batch_days", _("A batch stays open for 1 to {most} days."), most=MOST_DAYS)
    with locking.turn(project) as current:
        if current.batch_days != days:
            Project.objects.filter(pk=project.pk).update(batch_days=days)
            current.batches.filter(open_until__gt=timezone.now()).update(open_until=F("created") + timedelta(days))
            log.record(current, actor, "batch_days_set", days=days)
    project.batch_days = days


def _check_room(project: Project, more: int) -> None:
    if more and more + project.batches.count() > MAX_BATCHES:
        sentence = _("A project can name at most {most:,} batches. Put more cases in each.")
        raise Refusal("too_many_batches", sentence, most=MAX_BATCHES)


def _is_open(project: Project, batch: Batch) -> bool:
    return bool(batch.open_until and batch.open_until > timezone.now()) and not _labels(project, batch.pk).exists()


def _named(project: Project, name: str) -> int | None:
    name = name.strip()
    if not name or len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise Refusal("batch_name", _("A batch’s name is one line of 1 to {most} characters."), most=MAX_NAME_LENGTH)
    return None if name == FIRST_BATCH else project.batches.get_or_create(name=name)[0].pk


def _unnamed(project: Project) -> int | None:
    latest = project.batches.order_by("pk").last()
    if latest is None and not _labels(project, None).exists():
        return None
    now = timezone.now()
    if latest and _is_open(project, latest):
        return latest.pk
    _check_room(project, 1)
    return Batch.objects.create(
        project=project, name=_free_name(project), open_until=now + timedelta(days=project.batch_days)
    ).pk


def _latest_batch(project: Project, case_pks: list[int]) -> int | None:
    chunks = (keys(case_pks[start : start + _LOOKUP]) for start in range(0, len(case_pks), _LOOKUP))
    latest = (project.cases_among(chunk).aggregate(batch=Max("batch"))["batch"] for chunk in chunks)
    return max(filter(None, latest), default=None)


def labels(project: Project) -> QuerySet[Any]:
    """Those of the sample, to be filtered by `batch`: the key of the case's batch, which is 0 for the first.

    It has no join: PostgreSQL takes a new batch for one case, and would go through the labels for each.
    """
    own = Case.objects.filter(pk=OuterRef("case"), routed=False).values(number=Coalesce("batch", 0))
    return project.human_labels.alias(batch=Subquery(own))


def _labels(project: Project, batch: int | None) -> QuerySet[HumanLabel]:
    if queue.is_small(project, batch):
        sampled = Case.objects.filter(batch=batch, routed=False)
        return HumanLabel.objects.filter(case__in=keys(sampled.values_list("pk", flat=True)))
    return labels(project).filter(batch=batch or 0)


def _free_name(project: Project) -> str:
    """Today's date, numbered from the day's second batch on."""
    today = timezone.localdate().isoformat()
    taken = set(project.batches.filter(name__startswith=today).values_list("name", flat=True))
    names = (today if number == 1 else f"{today}.{number}" for number in count(1))
    return next(name for name in names if name not in taken)
