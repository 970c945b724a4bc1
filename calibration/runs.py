"""Starting, cancelling, resuming and retrying a run. These only write rows; the sweep hands the run to a worker."""

import heapq
import math
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Avg, Count, Exists, Max, Min, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext as _

from calibration import amounts, costs, questions, versions
from calibration.models import IMPORTED, JudgeLabel, Purpose, Question, Reply, Run, State, Version, VersionState
from calibration.providers import PROVIDERS, faults
from kappadesk.domain.refusal import Refusal
from labeling import doorbell, locking, log
from labeling.models import Case, Project

SMOKE_CASES = 2
MAX_TOKEN_CAP = 10**15


class NothingToDo(Refusal):
    """Every case asked for has this version's label already."""


class Failures(NamedTuple):
    """A run's failures of one cause, with the detail of one of them. Both are in words."""

    cause: str
    cases: int
    example: str


def check(version: Version) -> None:
    """Raise Refusal unless this version can be run from this process."""
    if version.provider == IMPORTED:
        sentence = _(
            "These labels came from a file. To run this judge, make a new version with a provider and a model."
        )
        raise Refusal("imported", sentence)
    if version.judge.retired:
        raise Refusal("retired", _("This judge is retired. Bring it back first."))
    project, provider = version.judge.project, PROVIDERS[version.provider]
    if hidden := [field for field in version.fields if field not in project.fields]:
        sentence = _("This version reads “{field}”, which is now hidden. Make a new version.")
        raise Refusal("field_hidden", sentence, field=hidden[0])
    if not project.fields:
        raise Refusal("no_text", _("The project has no case text for a judge to read. Upload cases first."))
    provider.check_model(version.model)
    provider.check_environment()


def obstacle(version: Version) -> str:
    """What `check` would say; empty if the version can be run."""
    try:
        check(version)
    except Refusal as refusal:
        return str(refusal)
    return ""


def passed_smoke_test(version: Version) -> bool:
    needed = max(1, min(SMOKE_CASES, version.judge.project.size))
    return versions.labels_on_scale(version)[:needed].count() == needed


def smoke_test(version: Version, actor: str) -> Run:
    """A run of two cases. Its labels are kept apart, so that it changes no report and counts as no try."""
    # Cases of an earlier test go last: one that moderation refuses must not bar the rest.
    failed = set(Question.objects.filter(run__version=version, cause__gt="").values_list("case", flat=True))
    answered = set(version.labels.values_list("case", flat=True))
    # A reply that cannot be read gets looked at, so it should be about a case that is least likely to count.
    last_first = reversed(questions.in_order(version.judge.criterion))
    cases = heapq.nsmallest(SMOKE_CASES, last_first, key=lambda pk: (pk in failed, pk in answered))
    return start(version, actor, purpose=Purpose.SMOKE, cases=cases)


def start(
    version: Version,
    actor: str,
    *,
    purpose: str = Purpose.LABEL,
    cases: Iterable[int] | None = None,
    limit: int | None = None,
    more: int | None = None,
    swap: Sequence[str] = (),
    concurrency: int | None = None,
    cap: float | None = None,
    token_cap: int | None = None,
    reserved: bool = False,
) -> Run:
    """A new run, or the one that is already running for this version and purpose.

    It covers these case keys, or else the first `limit` cases, or else all. A run for labels leaves out the cases that
    have one, takes at most `more` of the rest, and raises NothingToDo if none is left. Any other run stores its labels
    under a `trial` of its own.
    A `reserved` run is left alone by other processes for a moment, so that this one's worker gets it.
    """
    asked = questions.in_order(version.judge.criterion, limit) if cases is None else list(dict.fromkeys(cases))
    asked = (questions.unlabelled(version, asked) if purpose == Purpose.LABEL else asked)[:more]
    locking.before_revising(version.judge.project)
    with locking.turn(version.judge.project) as project:
        if running := version.runs.filter(purpose=purpose, state=State.RUNNING).first():
            return running
        version.judge.project = project
        _check(version, cap, token_cap, concurrency)
        if not version.fields:
            # It was added before any case, so it has never been asked anything.
            version.fields = project.fields
            version.save(update_fields=["fields"])
        if (purpose == Purpose.SWAP or swap) and not (purpose == Purpose.SWAP and _two_of(swap, version.fields)):
            raise Refusal("bad_swap", _("An order probe needs two different fields that this version reads."))
        last = version.runs.order_by("pk").last()
        run = Run.objects.create(
            version=version,
            purpose=Purpose(purpose),
            trial=0 if purpose == Purpose.LABEL else _next_trial(version),
            swap=list(swap),
            limit=limit,
            concurrency=concurrency or PROVIDERS[version.provider].concurrency,
            # A version stays with one host for as long as that host serves it.
            host=version.parameters.get("host") or (last.next_host if last else ""),
            cap=0,
            dearest_cost=last.dearest_cost if last else 0,
            dearest_tokens=last.dearest_tokens if last else 0,
            author=actor,
            held_until=Now() + questions.RESERVATION if reserved else None,
        )
        if not (total := questions.add_questions(run, project, asked)):
            sentence = _("{version} has a label for every case asked for that has text.")
            raise NothingToDo("nothing_to_do", sentence, version=version.title)
        first = Case.objects.filter(pk__in=run.questions.order_by("pk").values("case")[: costs.SAMPLE])
        estimate = costs.estimate(version, first, total)
        run.cap, run.token_cap = cap or estimate.cap, token_cap or estimate.token_cap
        run.save(update_fields=["cap", "token_cap"])
        announce(run, actor, "run_started", total)
    run.refresh_from_db(fields=["held_until"])
    return run


def cancel(run: Run, actor: str) -> None:
    """No further call is made. Answers that are on their way are still stored."""
    with locking.turn(run.version.judge.project):
        rows = Run.objects.filter(pk=run.pk, state=State.RUNNING)
        if rows.update(state=State.CANCELLED, reason={}, ended=timezone.now()):
            announce(run, actor, "run_cancelled")
    run.refresh_from_db()


def resume(
    run: Run,
    actor: str,
    *,
    retry: bool = False,
    cap: float | None = None,
    token_cap: int | None = None,
    concurrency: int | None = None,
    reserved: bool = False,
) -> None:
    """Go on with the cases that wait and, with `retry`, those that failed. What it has cost counts against the caps."""
    version = run.version
    _check(version, cap, token_cap, concurrency)
    with locking.turn(version.judge.project):
        run.refresh_from_db(from_queryset=Run.objects.select_for_update(no_key=True))
        run.version = version
        if run.running:
            return
        if version.runs.filter(purpose=run.purpose, state=State.RUNNING).exists():
            raise Refusal("under_way", _("Another run of this version is under way. Wait for it, or cancel it."))
        if why := superseded(run):
            raise why
        run.cap, run.token_cap = cap or run.cap, token_cap or run.token_cap
        run.concurrency = concurrency or run.concurrency
        _check_room(run)
        if retry:
            run.questions.filter(cause__gt="").update(cause="", detail=None, raw="")
            run.failed = 0
        if not run.left:
            raise NothingToDo("nothing_to_do", _("This run has no case left."))
        run.state, run.reason, run.ended = State.RUNNING, {}, None
        if not run.holder:
            # The moment from which it waits for any worker.
            run.held_until = timezone.now() + (questions.RESERVATION if reserved else timedelta(seconds=-1))
        run.save()
        announce(run, actor, "run_retried" if retry else "run_resumed")


def extend(run: Run, project: Project, cases: Iterable[int], *, cap: float, token_cap: int, concurrency: int) -> None:
    """Make a run that has ended go on, with these cases too. The caps are what it may add to what it has used.

    Call it with the row of the project's turn. It is not logged, as a feed may call for it every minute.
    """
    run.cap, run.token_cap, run.concurrency = run.cost + cap, run.unpriced_tokens + token_cap, concurrency
    run.state, run.reason, run.ended, run.held_until = State.RUNNING, {}, None, timezone.now() - timedelta(seconds=1)
    run.save(update_fields=["cap", "token_cap", "concurrency", "state", "reason", "ended", "held_until"])
    waiting = set(run.questions.values_list("case", flat=True))
    questions.add_questions(run, project, [pk for pk in cases if pk not in waiting])
    transaction.on_commit(doorbell.ring)


def start_or_resume(version: Version, actor: str, *, limit: int | None = None, **options: Any) -> Run:
    """For a program, which may ask again in a loop: the same cases are one run, under one cap.

    `options` are those that `start` and `resume` share.
    """
    if run := _unfinished(version, limit):
        locking.before_revising(version.judge.project)
        resume(run, actor, retry=True, **options)
        return run
    return start(version, actor, limit=limit, **options)


def _unfinished(version: Version, limit: int | None) -> Run | None:
    """The version's last run for labels, if it ended early and a new one would ask about the same cases."""
    last = version.runs.filter(purpose=Purpose.LABEL).order_by("pk").last()
    if not last or last.state not in (State.STOPPED, State.CANCELLED) or last.next_host != last.host:
        return None
    left = set(last.questions.values_list("case", flat=True))
    return last if left and left == set(questions.wanted(version, limit)) and not superseded(last) else None


def superseded(run: Run) -> Refusal | None:
    """Why going on with this run would pay for nothing of use, if it would."""
    version = run.version
    in_force = Version.objects.filter(judge=version.judge_id, state=VersionState.IN_FORCE).exclude(pk=version.pk)
    # An earlier version may have been put back.
    put_back = Q(in_force_since__gt=run.created) if version.state == VersionState.REPLACED else Q()
    newer = in_force.filter(Q(number__gt=version.number) | put_back)
    # A recheck, with the repeat that measures its noise, is about a signed version, which need not be in force.
    rechecks = (
        run.purpose in (Purpose.RECHECK, Purpose.REPEAT) and version.runs.filter(purpose=Purpose.RECHECK).exists()
    )
    if not rechecks and (replacement := newer.first()):
        sentence = _("Version {number} has replaced the version of this run, so the run cannot go on.")
        return Refusal("version_replaced", sentence, number=replacement.number)
    later = version.runs.filter(purpose=run.purpose, pk__gt=run.pk)
    answered = version.labels.filter(trial__in=later.values("trial")).values("case")
    asked = Question.objects.filter(run__in=later).values("case")
    if run.questions.exists() and not _unanswered(run).exclude(case__in=answered).exclude(case__in=asked).exists():
        return Refusal("run_superseded", _("A later run has taken over the cases that were left here."))
    return None


def failures(run: Run) -> QuerySet[Question]:
    """The failed cases that no later run has labelled."""
    return _unanswered(run).filter(cause__gt="")


def causes(run: Run) -> list[Failures]:
    """Commonest first."""
    grouped = failures(run).values_list("cause").annotate(count=Count("pk"), one=Min("pk")).order_by("-count", "cause")
    details = dict(run.questions.filter(pk__in=[one for *_rest, one in grouped]).values_list("pk", "detail"))
    return [
        Failures(faults.cause_words(cause), count, faults.detail_words(details.get(one)))
        for cause, count, one in grouped
    ]


def answerers(run: Run) -> list[dict[str, Any]]:
    """Each model and host that gave this run labels, with their count, tokens and mean time."""
    sums = {name: Sum(f"{name}_tokens") for name in ("input", "cached", "output")}
    rows = run.replies.values("model", "host", "fingerprint").annotate(count=Count("pk"), time=Avg("seconds"), **sums)
    return [dict(row) for row in rows.order_by("-count")[:20]]


def several_models(version: Version) -> list[str]:
    """The models behind this version's labels, over all its runs, if there is more than one."""
    if version.provider == IMPORTED:
        return []
    replies = Reply.objects.filter(run__version=version, run__trial=0)
    models = sorted(replies.values_list("model", flat=True).distinct()[:20])
    return [] if all(PROVIDERS[version.provider].same_model(models[0], each) for each in models) else models


def _unanswered(run: Run) -> QuerySet[Question]:
    labelled = JudgeLabel.objects.filter(version=run.version_id, trial=run.trial, case=OuterRef("case"))
    return run.questions.filter(~Exists(labelled))


def check_caps(cap: float | None, token_cap: int | None) -> None:
    if cap is not None and not 0 < cap < math.inf:
        raise Refusal("bad_cap", _("A cap is a number of dollars above 0."))
    if token_cap is not None and not 0 < token_cap <= MAX_TOKEN_CAP:
        raise Refusal("bad_token_cap", _("A token cap is a whole number from 1 to {most:,}."), most=MAX_TOKEN_CAP)


def _check(version: Version, cap: float | None, token_cap: int | None, concurrency: int | None) -> None:
    check(version)
    check_caps(cap, token_cap)
    provider = PROVIDERS[version.provider]
    if concurrency is not None and not 1 <= concurrency <= provider.ceiling:
        sentence = _("{provider} takes 1 to {most} calls at once here.")
        raise Refusal("bad_concurrency", sentence, provider=provider.title, most=provider.ceiling)


def _check_room(run: Run) -> None:
    if run.cost + run.dearest_cost > run.cap:
        sentence = _("This run has cost {cost}, and the next call could pass its cap of {cap}. Raise the cap to go on.")
        raise Refusal("cap", sentence, cost=amounts.dollars(run.cost), cap=amounts.dollars(run.cap))
    if run.dearest_tokens and run.unpriced_tokens + run.dearest_tokens > run.token_cap:
        sentence = _(
            "This run has used {used:,} tokens, and the next call could pass its cap of {cap:,}. "
            "Raise the token cap to go on."
        )
        raise Refusal("token_cap", sentence, used=run.unpriced_tokens, cap=run.token_cap)


def _two_of(pair: Sequence[str], fields: list[str]) -> bool:
    return len(pair) == len(set(pair) & set(fields)) == 2


def _next_trial(version: Version) -> int:
    used = [rows.aggregate(last=Max("trial", default=0))["last"] for rows in (version.runs, version.labels)]
    return max(used) + 1


def announce(run: Run, actor: str, action: str, total: int | None = None) -> None:
    """`total` is for a run whose questions are still being written."""
    judge = run.version.judge
    about = {"purpose": run.purpose, "cases": total or run.total, "cap": run.cap}
    log.record(judge.project, actor, action, **judge.in_log, version=run.version.number, **about)
    transaction.on_commit(doorbell.ring)
