"""Deleting the hidden rows of an import that failed or was undone. If that is cut short, the sweep finishes it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from calibration.models import JudgeLabel, Version
from kappadesk.domain.refusal import Refusal
from labeling import criteria, many_rows
from labeling.models import Case, Import, PendingChange, Project
from reports.cases import index
from server.transfer import lease, past_answers, past_exposures, pending

# A filter for the labels of a version that was never stored, or has been deleted ahead of them.
VERSIONLESS = ~Q(Exists(Version.objects.filter(pk=OuterRef("version"))))


def clear(held: lease.Lease, progress: many_rows.Progress = many_rows.unheard) -> None:
    # An undone import's rows that are to stay still point to it until these are made.
    pending.finish(held.project.pk)
    project = Project.objects.filter(pk=held.project.pk).first()
    if project is None:
        return
    # Any that remain never became due.
    many_rows.delete_in_turns(PendingChange.objects.filter(source__in=project.imports.all()), held.turn, progress)
    # Asked apart, so that each is answered from an index.
    for record in {*project.imports.filter(number=None), *project.imports.filter(pk=project.hidden_import)}:
        many_rows.in_turns(
            project.stored_cases.filter(source=record), held.turn, partial(delete_cases, record), progress
        )
        for rows in (*_judge_labels(project, record), record.mentions.all()):
            many_rows.delete_in_turns(rows, held.turn, progress)
        _delete_empty_batches(held)
        with held.turn():
            Project.objects.filter(pk=project.pk, hidden_import=record.pk).update(hidden_import=0)
            if record.number is None:
                record.delete()
    held.project.hidden_import = 0


def _delete_empty_batches(held: lease.Lease) -> None:
    """Else a later batch of the same name would take an earlier one's place in the order.

    Only the lease's holder fills a batch, so this needs no turn. PostgreSQL goes through all the deleted cases for it.
    """
    with transaction.atomic():
        held.renew()
        held.project.batches.filter(~Exists(Case.objects.filter(batch=OuterRef("pk")))).delete()


def _judge_labels(project: Project, record: Import) -> tuple[QuerySet[JudgeLabel], ...]:
    """Its own, and the project's that are VERSIONLESS. Asked at once, SQLite would look up those of every case."""
    labels = JudgeLabel.stored
    gone = set(labels.values_list("version", flat=True).distinct()) - set(Version.objects.values_list("pk", flat=True))
    own_case = Exists(project.stored_cases.filter(pk=OuterRef("case")))
    return labels.filter(source=record), labels.filter(own_case, VERSIONLESS, version__in=gone)


def delete_cases(record: Import, project: Project, pks: Sequence[int]) -> None:
    """Call it within the project's turn."""
    # An import that failed had only copies of the answers that were kept before it.
    if record.number:
        past_answers.keep(record, pks)
    past_exposures.keep(project, pks)
    index.outdate(pks)
    many_rows.delete(Case, pks)


def tend() -> None:
    """A chore of the sweep: finish what a killed process left."""
    for project in Project.objects.filter(hidden_import__gt=0):
        with suppress(BlockingIOError, Refusal), lease.held(project, wait=False) as held:
            clear(held)
    for project in Project.objects.filter(pending_import__gt=0):
        with suppress(Refusal):
            pending.finish(project.pk)
    for project in Project.objects.filter(requeues__gt=0):
        with suppress(Refusal):
            criteria.requeue(project)
