"""Judges that are functions in a user's own process. That process does a worker's job, through the API."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import Exists, Max, OuterRef
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic_core import from_json

from calibration import names, runs, states
from calibration.models import Judge, JudgeLabel, Purpose, Question, Reply, Run, State, Version
from calibration.providers.faults import Cause
from calibration.providers.function import FUNCTION
from calibration.questions import add_questions, in_order, unlabelled
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line
from kappadesk.domain.wording import quoted
from labeling import locking, log, many_rows
from labeling.inserting import insert
from labeling.many_rows import keys
from labeling.models import Criterion
from labeling.models.cases import shown_of

PAGE_QUESTIONS = 1000
PAGE_CHARACTERS = 8_000_000
MAX_TEXT = 20_000


class Asked(NamedTuple):
    id: int
    fields: dict[str, Any]
    # Whether an earlier run of this version failed on the case.
    again: bool


class Answer(NamedTuple):
    question: int
    label: str = ""
    reason: str = ""
    confidence: float | None = None
    # What the function raised.
    error: str = ""
    seconds: float = 0


def start(
    criterion: Criterion,
    name: str,
    parts: Mapping[str, str],
    actor: str,
    limit: int | None = None,
    *,
    new_version: bool = False,
) -> Run:
    """A run over the cases that lack this function's label, failed ones included; with none left, its last run.

    `parts` are digests of all that the function is. Any version but the one in force needs `new_version`.
    """
    cases = in_order(criterion, limit)
    locking.before_revising(criterion.project)
    with locking.turn(criterion.project) as project:
        criterion = project.criteria.get(pk=criterion.pk)
        if not project.fields:
            raise Refusal("no_text", _("The project has no case text for a judge to read. Upload cases first."))
        version = _version(criterion, name, parts, actor, new_version)
        wanted, last = unlabelled(version, cases), version.runs.order_by("pk").last()
        if last and last.running:
            if wanted and set(wanted) == set(last.questions.filter(cause="").values_list("case", flat=True)):
                return last
            runs.cancel(last, actor)
        if not wanted:
            if last is None:
                raise Refusal("no_text", _("The project has no case text for a judge to read. Upload cases first."))
            return last
        run = Run.objects.create(
            version=version, purpose=Purpose.LABEL, limit=limit, concurrency=1, cap=0, author=actor
        )
        runs.announce(run, actor, "run_started", add_questions(run, project, wanted))
    return run


def _version(criterion: Criterion, name: str, parts: Mapping[str, str], actor: str, may_add: bool) -> Version:
    project = criterion.project
    judge = names.bearer(criterion, name) or criterion.judges.create(
        project=project, name=names.free_name(criterion, name)
    )
    if judge.retired:
        raise Refusal("retired", _("This judge is retired. Bring it back first."))
    # In the prompt's place, so that a function is as old as its first use, and tuning it spends what a prompt would.
    prompt = "\n".join(f"{digest} {one_line(part)}" for part, digest in sorted(parts.items()))
    asked = {"provider": FUNCTION, "prompt": prompt, "fields": project.fields, "offered": criterion.labels}
    functions = judge.versions.filter(provider=FUNCTION).order_by("-number")
    known = next((one for one in functions if all(getattr(one, key) == asked[key] for key in asked)), None)
    # A known version too: a weekly job must not run one function and then pass on another's verdict.
    if not may_add and (earlier := _to_protect(judge)) and earlier != known:
        raise _changed(earlier, prompt)
    if known:
        return known
    last = judge.versions.aggregate(last=Max("number", default=0))["last"]
    model = f"function-{hashlib.sha256(prompt.encode()).hexdigest()[:12]}"
    version = judge.versions.create(
        number=last + 1, model=model, rubric=criterion.rubric, edited=True, author=actor, **asked
    )
    about = {"judge": judge.name, "version": version.number, "provider": FUNCTION, "model": model}
    log.record(project, actor, "version_made" if last else "judge_added", **about)
    return version


def _to_protect(judge: Judge) -> Version | None:
    """A function that has given no label yet is being mended, not changed."""
    versions = judge.versions.order_by("-number")
    return states.current(judge) or next(
        (one for one in versions if one.provider != FUNCTION or one.labels.exists()), None
    )


def _changed(earlier: Version, prompt: str) -> Refusal:
    differing = sorted({line.partition(" ")[2] for line in {*earlier.prompt.split("\n")} ^ {*prompt.split("\n")}})
    if earlier.provider != FUNCTION:
        sentence = _("{version} is not a function. Give this one another name, or make it the next version.")
    elif differing:
        sentence = _(
            "The function differs from {version} in {parts}, so their labels cannot be mixed. "
            "A new version labels every case again, and needs its own verdict."
        )
    else:
        sentence = _("The shown fields or the scale have changed since {version}, so a new version is needed.")
    return Refusal("function_changed", sentence, version=earlier.title, parts=quoted(differing))


def questions(run: Run, after: int = 0) -> list[Asked]:
    """The next that wait. None do once the run has ended."""
    version, found, characters = _checked(run), [], 0
    if hidden := [field for field in version.fields if field not in version.judge.project.fields]:
        sentence = _("This version reads “{field}”, which is now hidden. Make a new version.")
        raise Refusal("field_hidden", sentence, field=hidden[0])
    waiting = run.questions.filter(cause="", pk__gt=after, run__state=State.RUNNING).order_by("pk")
    failed = Question.objects.filter(run__in=version.runs.exclude(pk=run.pk), case=OuterRef("case"), cause__gt="")
    for pk, body, again in waiting.values_list("pk", "case__body", Exists(failed))[:PAGE_QUESTIONS].iterator(100):
        found.append(Asked(pk, shown_of(from_json(body), version.fields), again))
        if (characters := characters + len(body)) > PAGE_CHARACTERS:
            break
    return found


def add(run: Run, answers: Sequence[Answer], actor: str) -> None:
    """Store each waiting question's label or failure. Safe to repeat, and a cancelled run keeps what was paid for."""
    version = _checked(run)
    by_question = {answer.question: answer for answer in reversed(answers)}
    with locking.turn(version.judge.project):
        run.refresh_from_db(fields=["state", "labelled", "failed", "seconds"])
        cases = dict(run.questions.filter(pk__in=keys(by_question), cause="").values_list("pk", "case"))
        matched = {text: version.scale.match(text) for text in {answer.label for answer in answers}}
        read = {pk: label for pk in cases if not by_question[pk].error and (label := matched[by_question[pk].label])}
        first = not version.labels.exists()
        _add_labels(run, {cases[pk]: by_question[pk]._replace(label=label) for pk, label in read.items()})
        many_rows.delete(Question, read)
        for pk in cases.keys() - read.keys():
            answer = by_question[pk]
            cause = Cause.RAISED if answer.error else Cause.UNREADABLE if answer.label.strip() else Cause.EMPTY
            Question.objects.filter(pk=pk).update(cause=cause, raw=(answer.error or answer.label)[:MAX_TEXT])
        run.labelled, run.failed = run.labelled + len(read), run.failed + len(cases) - len(read)
        ends = run.running and not run.questions.filter(cause="").exists()
        if run.running:
            run.seconds = (timezone.now() - run.created).total_seconds()
        if ends:
            run.state, run.ended = State.FINISHED, timezone.now()
        run.save(update_fields=["labelled", "failed", "seconds", "state", "ended"])
        if ends or (first and read):
            states.promote(version, actor)


def _add_labels(run: Run, by_case: dict[int, Answer]) -> None:
    version = run.version
    # An earlier run, cancelled with answers on their way, may have labelled some since this one began.
    known = set(version.labels.filter(trial=0, case__in=keys(by_case)).values_list("case", flat=True))
    new = {case: answer for case, answer in by_case.items() if case not in known}
    labels = ((case, one.label, one.reason[:MAX_TEXT], one.confidence) for case, one in new.items())
    insert(JudgeLabel, ("case_id", "value", "reason", "confidence"), labels, version_id=version.pk)
    stored = version.labels.filter(trial=0, case__in=keys(new)).values_list("case", "pk")
    replies = [(pk, new[case].label, new[case].seconds) for case, pk in stored]
    untold = {"input_tokens": 0, "cached_tokens": 0, "output_tokens": 0}
    insert(Reply, ("label_id", "raw", "seconds"), replies, run_id=run.pk, model=version.model, **untold)


def _checked(run: Run) -> Version:
    if run.version.provider != FUNCTION:
        raise Refusal("not_a_function", _("The site itself asks this run’s questions."))
    return run.version
