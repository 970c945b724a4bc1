"""A worker's reads and writes for one run. Leases run on the database's clock, which all machines share."""

import time
import uuid
import zlib
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import BigIntegerField, Count, Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Greatest, Now

from calibration import prompts, states, versions
from calibration.costs import Charge
from calibration.engine.call import Attempt, Job
from calibration.models import JudgeLabel, Question, Reply, Run, State
from calibration.providers import PROVIDERS
from calibration.providers.faults import Coded
from labeling import many_rows
from labeling.models import Case, Project


class Store:
    def __init__(self, run: Run) -> None:
        self.run, self.holder = run, uuid.uuid4().hex
        self._provider = PROVIDERS[run.version.provider]
        self._destination = self._provider.destination
        # A run outlasts the first turn of its project's deletion.
        self._row = Run.objects.filter(Exists(Project.objects.filter(pk=run.version.judge.project_id)), pk=run.pk)
        self._labels = JudgeLabel.objects.filter(version=run.version_id, trial=run.trial)
        self._read_up_to = 0

    def claim(self) -> bool:
        """Take the run's lease, unless it is held, or a cancelled run still awaits answers about the same cases."""
        held = _held().filter(version=self.run.version_id, trial=self.run.trial)
        if held.exists():
            return False
        answered = self.run.questions.filter(Exists(self._labels.filter(case=OuterRef("case"))))
        needless = list(answered.values_list("pk", flat=True))
        with transaction.atomic():
            self._take_turn()
            free = self._row.filter(~Exists(held), state=State.RUNNING)
            if not free.update(holder=self.holder, held_until=_lease(), slots=0, reason={}):
                return False
            many_rows.delete(Question, needless)
            counts = self.run.questions.aggregate(left=Count("pk"), failed=Count("pk", filter=Q(cause__gt="")))
            self._row.update(labelled=F("total") - counts["left"], failed=counts["failed"])
        self.run.refresh_from_db()
        self._claimed_at = time.monotonic()
        return True

    def proven(self) -> bool:
        return versions.labels_on_scale(self.run.version).exists()

    def next_jobs(self, count: int) -> list[Job]:
        waiting = self.run.questions.filter(cause="", pk__gt=self._read_up_to).order_by("pk")
        fields, jobs = self.run.version.fields, []
        for question, case, body in waiting.values_list("pk", "case", "case__body")[:count]:
            content = prompts.swapped(Case(body=body).shown(fields), fields, self.run.swap)
            jobs.append(Job(question, case, content))
        if jobs:
            self._read_up_to = jobs[-1].question
        return jobs

    def add(self, attempts: list[Attempt]) -> None:
        """Safe to repeat, and right even if the lease is lost: an answer that was paid for is always worth keeping."""
        read = [attempt for attempt in attempts if attempt.reading]
        with transaction.atomic():
            self._take_turn()
            if not self._row.select_for_update(no_key=True).exists():
                return
            known = set(self._labels.filter(case__in=[each.job.case for each in read]).values_list("case", flat=True))
            new = [each for each in read if each.job.case not in known]
            self._add_labels(new)
            labelled, _ = Question.objects.filter(pk__in=[each.job.question for each in read], cause="").delete()
            failed = sum(self._fail(each) for each in attempts if each.fault and each.final)
            self._row.update(
                labelled=F("labelled") + labelled,
                failed=F("failed") + failed,
                cost=F("cost") + sum(each.charge.cost for each in attempts),
                unpriced_tokens=F("unpriced_tokens") + sum(each.charge.tokens for each in attempts),
                dearest_cost=Greatest("dearest_cost", max(each.charge.cost for each in attempts)),
                dearest_tokens=Greatest(
                    "dearest_tokens", max(each.charge.tokens for each in attempts), output_field=BigIntegerField()
                ),
            )

    def renew(self, in_use: int, *, reason: Coded | None = None, **values: Any) -> tuple[int, Charge] | None:
        """Extend the lease, and return the run's slots and caps; None if it is to make no more calls.

        A provider's runs share one limit, the highest that any of them asks for. A run is given no slot that another
        may still be using: `in_use` is how many this one may be.
        """
        with transaction.atomic():
            self._take_turn()
            mine = self._row.filter(holder=self.holder)
            row = mine.values_list("state", "concurrency", "cap", "token_cap").first()
            if row is None:
                return None
            state, concurrency, cap, token_cap = row
            others = _held().filter(version__provider=self._provider.name).exclude(pk=self.run.pk)
            rivals = list(others.values_list("pk", "concurrency", "slots"))
            limit = min(self._provider.ceiling, max([concurrency, *(asked for _, asked, _ in rivals)]))
            share = _share(limit, {self.run.pk: concurrency} | {pk: asked for pk, asked, _ in rivals})[self.run.pk]
            slots = max(0, min(share, limit - sum(held for *_, held in rivals))) if state == State.RUNNING else 0
            if state == State.RUNNING:
                values["reason"] = reason or ({} if slots or in_use else {"code": "sharing"})
            mine.update(held_until=_lease(), slots=max(slots, in_use), seconds=self._seconds(), **values)
        return (slots, Charge(cap, token_cap)) if state == State.RUNNING else None

    def release(self, stop_reason: Coded | None = None, **values: Any) -> None:
        """Give the run up: finished if no case waits, else stopped if there is a reason, else for another worker."""
        mine = self._row.filter(holder=self.holder)
        with transaction.atomic():
            mine.update(reason={}, seconds=self._seconds(), **values)
            if not self.run.questions.filter(cause="").exists():
                mine.update(state=State.FINISHED, ended=Now())
            elif stop_reason:
                mine.filter(state=State.RUNNING).update(state=State.STOPPED, reason=stop_reason, ended=Now())
            mine.update(holder="", held_until=None, slots=0)
            if self.run.trial == 0:
                states.promote(self.run.version, self.run.author)

    def _seconds(self) -> float:
        return self.run.seconds + time.monotonic() - self._claimed_at

    def _take_turn(self) -> None:
        """One provider's workers write one at a time. On SQLite every transaction already does."""
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                # A worker that loses power in mid-transaction must not hold the others up until TCP notices.
                cursor.execute(
                    "SELECT set_config('idle_in_transaction_session_timeout', '10s', true), pg_advisory_xact_lock(%s)",
                    [zlib.crc32(self._provider.name.encode())],
                )

    def _add_labels(self, attempts: list[Attempt]) -> None:
        first = bool(attempts) and self.run.trial == 0 and not self._labels.exists()
        JudgeLabel.objects.bulk_create([self._label(each) for each in attempts])
        # The keys are read back, because SQLite returns none from a bulk insert before version 3.35.
        keys = dict(self._labels.filter(case__in=[each.job.case for each in attempts]).values_list("case", "pk"))
        Reply.objects.bulk_create([self._reply(each, keys[each.job.case]) for each in attempts])
        if first:
            states.promote(self.run.version, self.run.author)

    def _label(self, attempt: Attempt) -> JudgeLabel:
        assert attempt.reading
        return JudgeLabel(
            version_id=self.run.version_id,
            trial=self.run.trial,
            case_id=attempt.job.case,
            value=attempt.reading.label,
            reason=attempt.reading.reason,
            confidence=attempt.reading.confidence,
        )

    def _reply(self, attempt: Attempt, label: int) -> Reply:
        completion = attempt.completion
        assert completion
        return Reply(
            label_id=label,
            run_id=self.run.pk,
            model=completion.model or self.run.version.model,
            host=completion.host or self._destination[:200],
            fingerprint=completion.fingerprint,
            raw=completion.content,
            reasoning=completion.reasoning,
            input_tokens=completion.input_tokens,
            cached_tokens=completion.cached_tokens,
            output_tokens=completion.output_tokens,
            cost=None if attempt.charge.tokens else attempt.charge.cost,
            seconds=attempt.seconds,
        )

    def _fail(self, attempt: Attempt) -> int:
        assert attempt.fault
        raw = attempt.completion.content or attempt.completion.reasoning if attempt.completion else ""
        question = Question.objects.filter(pk=attempt.job.question, cause="")
        return question.update(cause=attempt.fault.cause, detail=attempt.fault.detail or None, raw=raw)


def _held() -> QuerySet[Run]:
    return Run.objects.filter(held_until__gte=Now()).exclude(holder="")


def _lease() -> Any:
    return Now() + timedelta(seconds=settings.RUN_LEASE_SECONDS)


def _share(limit: int, asked: dict[int, int]) -> dict[int, int]:
    """Equal parts of the limit; what a modest run leaves goes to the others."""
    shares = {}
    for place, pk in enumerate(sorted(asked, key=lambda pk: (asked[pk], -pk))):
        shares[pk] = min(asked[pk], limit // (len(asked) - place))
        limit -= shares[pk]
    return shares
