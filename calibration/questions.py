"""Which cases a run asks about, and in what order. Cases go by their primary keys."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import partial

from django.db import connection
from django.db.models import Exists, F, OuterRef, QuerySet
from django.db.models.functions import Now

from calibration.models import Question, Run, Version
from labeling import doorbell, locking, many_rows, tally
from labeling.models import Case, Criterion, Project
from labeling.models.cases import NO_CONTENT

# How long workers leave a run to the process that has started it.
RESERVATION = timedelta(seconds=10)
FIRST_TURN = 10_000


def in_order(criterion: Criterion, limit: int | None = None) -> list[int]:
    """The order of every run: cases that people have labelled, then those that the queue will serve next."""
    locking.finish_pending(criterion.project_id)
    project = Project.objects.filter(pk=criterion.project_id).first() or criterion.project
    # A file of labels can name a case whose content has yet to come.
    found = dict.fromkeys(project.stored_cases.filter(body=NO_CONTENT).values_list("pk", flat=True))
    empty = len(found)
    end = None if limit is None else empty + limit
    # Each is read through an index. Together they are all the cases.
    sample = project.cases_among(criterion.tallies.values("case")).filter(routed=False)
    for cases in (sample, project.cases.filter(votes__lt=F("wanted")), tally.labelled(project)):
        found |= dict.fromkeys(cases.order_by("position", "pk").values_list("pk", flat=True)[:end])
    return list(found)[empty:end]


def unlabelled(version: Version, cases: Iterable[int]) -> list[int]:
    """Those of these cases that lack this version's label."""
    answered = set(version.labels.filter(trial=0).values_list("case", flat=True))
    return [pk for pk in cases if pk not in answered]


def wanted(version: Version, limit: int | None = None) -> list[int]:
    """Those of the first `limit` cases that lack this version's label, in order."""
    return unlabelled(version, in_order(version.judge.criterion, limit))


def add_questions(run: Run, project: Project, cases: Sequence[int]) -> int:
    """Have the run ask about these cases too, and give how many it then has. `project` is the row of a turn.

    Past FIRST_TURN they are written once that turn has ended, in short ones, while workers leave the run alone.
    """
    _write(run, project, cases[:FIRST_TURN])
    if rest := cases[FIRST_TURN:]:
        locking.afterwards(partial(_write_in_turns, run, project, rest, run.held_until))
        _hold(run, Now() + RESERVATION)
    return run.total + len(rest)


def _write_in_turns(run: Run, project: Project, cases: Sequence[int], held_until: object) -> None:
    for step in many_rows.steps(cases):
        with locking.turn(project) as current:
            _write(run, current, step)
            _hold(run, Now() + RESERVATION)
    _hold(run, held_until)
    doorbell.ring()


def _hold(run: Run, until: object) -> None:
    Run.objects.filter(pk=run.pk, holder="").update(held_until=until)


def _write(run: Run, project: Project, pks: Sequence[int]) -> None:
    # One statement, because the ORM would carry every key to Python and back while the lock is held.
    select, values = _askable(run.version, project, pks).values_list("pk").query.sql_with_params()
    with connection.cursor() as cursor:
        insert = f"INSERT INTO {Question._meta.db_table} (run_id, case_id) SELECT %s, asked.* FROM ({select}) asked"
        cursor.execute(insert, [run.pk, *values])
        added = cursor.rowcount
    run.total += added
    Run.objects.filter(pk=run.pk).update(total=F("total") + added)


def _askable(version: Version, project: Project, pks: Sequence[int]) -> QuerySet[Case]:
    """Those that the project still has, with their content, in the order of `in_order`."""
    voted = version.judge.criterion.tallies.filter(case=OuterRef("pk"), case__routed=False)
    cases = project.cases_among(many_rows.keys(pks)).exclude(body=NO_CONTENT)
    # By name: within a subquery, Django confuses the tables of an Exists that stands in order_by itself.
    return cases.alias(untouched=~Exists(voted)).order_by("untouched", "position", "pk")
