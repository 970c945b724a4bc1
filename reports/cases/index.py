"""Which cases a search has to read. The index only rules cases out, and `matching` decides on the rest.

A worker builds it after an import, in short turns. A search reads whatever is not indexed yet, so it finds the same
cases with a worker or without. Neighbouring cases share many words, and indexing them in blocks stores each word once.
"""

import time
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator

from django.db import connection, transaction
from django.db.models import F, Max, QuerySet
from django.db.models.functions import Length

from labeling import locking
from labeling.many_rows import keys
from labeling.models import Case, Project
from reports.cases import matching, pieces
from reports.models import BlockState, SearchBlock

# Fewer cases than this are read as quickly as they are looked up.
FEWEST_CASES = 200
_BLOCK_CASES = 16
_BLOCK_CHARACTERS = 100_000
_MOST_CHARACTERS = 1_000_000
_CUT_AT_ONCE = 4000
# A text that is in more blocks than this is common: reading the cases in order soon fills a page.
_MOST_BLOCKS = 2000
_MOST_UNINDEXED = 100_000
_TURN_SECONDS = 0.03
_CHORE_SECONDS = 3


def candidates(project: Project, text: str) -> list[int] | None:
    """Primary keys among which is every case that holds this text, or None if it may be in any."""
    # In this order, a case that is being indexed meanwhile is taken at least once.
    through = _cut_through(project.pk)
    if not through:
        return None
    unindexed = SearchBlock.objects.filter(project=project.pk, state__gt=BlockState.INDEXED)
    pks = _within(unindexed.values_list("first", "last")[:_MOST_UNINDEXED])
    uncut = _of_project(project.pk).filter(pk__gt=through, pk__lte=project.last_case)
    pks += uncut.values_list("pk", flat=True)[:_MOST_UNINDEXED]
    if len(pks) >= _MOST_UNINDEXED:
        return None
    most = min(_MOST_BLOCKS, project.size // _BLOCK_CASES // 4)
    found = pieces.blocks_with(project.pk, matching.caseless(text), most)
    return None if found is None else sorted({*pks, *_within(found)})


def outdate(pks: Collection[int]) -> None:
    """Call it in the turn that changes the content of these cases of one project, or deletes them, and before that."""
    if not pks:
        return
    ordered = sorted(pks)
    project = Case.objects.values_list("project", flat=True).get(pk=ordered[0])
    near = SearchBlock.objects.filter(project=project, last__range=(ordered[0], ordered[-1] + _BLOCK_CASES))
    changed = [
        pk
        for pk, first, last in near.values_list("pk", "first", "last")
        if bisect_left(ordered, first) < bisect_left(ordered, last + 1)
    ]
    SearchBlock.objects.filter(pk__in=keys(changed)).update(state=BlockState.WAITING)


def tend() -> None:
    """A chore of the sweep. It rests between turns, so that labels and pages get theirs."""
    until = time.monotonic() + _CHORE_SECONDS
    for _turn in turns():
        if time.monotonic() > until:
            return
        time.sleep(_TURN_SECONDS)


def turns() -> Iterator[None]:
    """Bring the index up to date, a short turn at each step."""
    for project in Project.objects.order_by("size"):
        waiting = SearchBlock.objects.filter(project=project.pk, state=BlockState.WAITING)
        while _take_turn(waiting, _index) or _cut(project):
            yield
    indexed = SearchBlock.objects.order_by("project").values_list("project", flat=True)
    owner = 0
    while owner := indexed.filter(project__gt=owner).first() or 0:
        if not Project._base_manager.filter(pk=owner).exists():
            while _take_turn(SearchBlock.objects.filter(project=owner), _drop):
                yield


def _take_turn(blocks: QuerySet[SearchBlock], act: Callable[[SearchBlock], None]) -> bool:
    """Act on as many of the blocks as one turn has time for. Their rows are locked, so `outdate` waits for it."""
    if not blocks.exists():
        return False
    with transaction.atomic():
        until = time.monotonic() + _TURN_SECONDS
        taken = list(blocks.select_for_update(skip_locked=True)[:64])
        for block in taken:
            act(block)
            if time.monotonic() > until:
                break
    return bool(taken)


def _index(block: SearchBlock) -> None:
    cases = _of_project(block.project).filter(pk__range=(block.first, block.last))
    rows = list(cases.values_list("name", "body"))
    pieces.forget(block.pk)
    small = sum(len(body) for _name, body in rows) <= _MOST_CHARACTERS
    stored = small and pieces.store(block.pk, " ".join(matching.searched(*row) for row in rows))
    block.state = BlockState.INDEXED if stored else BlockState.TOO_LARGE
    block.save(update_fields=["state"])


def _drop(block: SearchBlock) -> None:
    pieces.forget(block.pk)
    block.delete()


def _cut(project: Project) -> bool:
    """Make blocks of the next cases, if there are enough of them."""
    through = _cut_through(project.pk)
    if project.size < FEWEST_CASES or project.last_case - through < FEWEST_CASES:
        return False
    blocks: list[SearchBlock] = []
    characters = 0
    # PostgreSQL expects few cases to match the sum in `_of_project`, and would read them all to find the first few.
    cases = project.stored_cases if connection.vendor == "postgresql" else _of_project(project.pk)
    following = cases.filter(pk__gt=through, pk__lte=project.last_case).order_by("pk")
    new = list(following.values_list("pk", Length("body"))[:_CUT_AT_ONCE])
    # If an undo has taken them all, an empty block saves looking for them again.
    for pk, length in new or [(project.last_case, 0)]:
        characters += length
        if not blocks or pk >= blocks[-1].first + _BLOCK_CASES or characters > _BLOCK_CHARACTERS:
            blocks.append(SearchBlock(project=project.pk, first=pk))
            characters = length
        blocks[-1].last = pk
    pieces.create_tables()
    with locking.turn(project):
        if _cut_through(project.pk) == through:
            SearchBlock.objects.bulk_create(blocks)
    return True


def _cut_through(project: int) -> int:
    """The last case that is in a block."""
    return SearchBlock.objects.filter(project=project).aggregate(last=Max("last"))["last"] or 0


def _of_project(project: int) -> QuerySet[Case]:
    """To be narrowed to a range of primary keys. The sum is as in `Project.cases_by_key`."""
    return Case.objects.alias(owner=F("project") + 0).filter(owner=project)


def _within(blocks: Iterable[tuple[int, int]]) -> list[int]:
    return [pk for first, last in blocks for pk in range(first, last + 1)]
