"""Adding a judge, making a new version of one, and which version is in force."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from calibration import prompts
from calibration.models import IMPORTED, Judge, JudgeLabel, Version, VersionState
from calibration.providers import PROVIDERS, rules
from calibration.providers.provider import Parameters
from kappadesk.domain.raters import is_reserved
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import UNKNOWN
from labeling import locking, log, presets
from labeling.models import Criterion


class Unchanged(Refusal):
    """The new version would be the latest one over again."""


def default_prompt(criterion: Criterion) -> str:
    return prompts.default_prompt(criterion.rubric.text, criterion.rubric.definitions, criterion.ordinal)


def suits_rules(criterion: Criterion) -> bool:
    return rules.FIELD in criterion.project.fields and all(
        criterion.scale.match(label) for label in presets.AML.scale.labels
    )


def add_judge(criterion: Criterion, name: str, actor: str, *, simulated: bool = False, **settings: Any) -> Version:
    """A judge and its first version. The settings are those of `new_version`."""
    name = name.strip()
    if not (0 < len(name) <= 150 and name.isprintable()):
        raise Refusal("bad_name", _("A judge’s name is one line of 1 to 150 characters."))
    if is_reserved(name):
        sentence = _("“{name}” stands for those labels in a report, so no judge can have that name.")
        raise Refusal("reserved_name", sentence, name=name)
    with locking.turn(criterion.project):
        if criterion.judges.filter(name=name).exists():
            sentence = _("There is already a judge called “{name}”. Make a new version of it, or choose another name.")
            raise Refusal("name_taken", sentence, name=name)
        judge = criterion.judges.create(project=criterion.project, name=name, simulated=simulated)
        return new_version(judge, actor, **settings)


def new_version(
    judge: Judge,
    actor: str,
    *,
    provider: str | None = None,
    model: str | None = None,
    prompt: str | None = None,
    parameters: dict[str, Any] | None = None,
    examples: Sequence[Sequence[str]] | None = None,
    again: bool = False,
) -> Version:
    """The next version. What is not given is carried over from the latest one; raises Unchanged if nothing differs.

    An empty prompt, like a carried-over default one, is the default prompt of today's rubric. `parameters` holds any
    fields of providers.provider.Parameters. `examples` are pairs of a case's name and its label. The version reads the
    fields that annotators see now. `again` allows an unchanged version, for when the model behind the id has changed.
    """
    with locking.turn(judge.project) as project:
        criterion = project.criteria.get(pk=judge.criterion_id)
        latest = judge.versions.order_by("number").last()
        base = latest if latest and latest.provider != IMPORTED else Version()
        provider, model = provider or base.provider, (base.model if model is None else model).strip()
        if provider not in PROVIDERS:
            raise Refusal("no_such_provider", _("Choose a provider: {known}."), known=", ".join(PROVIDERS))
        if provider == rules.Rules.profile:
            if not suits_rules(criterion):
                labels = ", ".join(presets.AML.scale.labels)
                sentence = _("The built-in rules need a field called “{field}” and the labels {labels}.")
                raise Refusal("rules_unsuited", sentence, field=rules.FIELD, labels=labels)
            asked: dict[str, Any] = {"model": rules.MODEL, "prompt": "", "parameters": {}, "examples": []}
        else:
            asked = {
                "model": _model(provider, model),
                "prompt": _prompt(own_prompt(base) if prompt is None else prompt) or default_prompt(criterion),
                "parameters": asdict(Parameters.chosen(model, base.parameters if parameters is None else parameters)),
                "examples": _examples(criterion, base.examples if examples is None else examples),
            }
        asked |= {"provider": provider, "fields": project.fields, "rubric_id": criterion.rubric.pk}
        asked["offered"] = criterion.labels
        if not again and all(getattr(base, name) == value for name, value in asked.items()):
            sentence = _("Nothing differs from version {number}, so no version was made.")
            raise Unchanged("unchanged", sentence, number=base.number)
        edited = bool(asked["examples"]) or asked["prompt"] not in ("", default_prompt(criterion))
        number = latest.number + 1 if latest else 1
        version = Version.objects.create(judge=judge, number=number, edited=edited, author=actor, **asked)
        action = "version_made" if latest else "judge_added"
        log.record(project, actor, action, judge=judge.name, version=number, provider=provider, model=version.model)
    return version


def in_force(criterion: Criterion) -> QuerySet[Version]:
    """The versions that have a verdict: at most one for each judge that is not retired."""
    found = Version.objects.filter(judge__criterion=criterion, judge__retired=None, state=VersionState.IN_FORCE)
    return found.select_related("judge")


def update_states(judge: Judge) -> None:
    """Put the judge's latest version that has a label in force. Those without one are drafts; the rest are replaced.

    Call it in the transaction that gives a version its first label, or takes labels or a version away.
    """
    labelled = Exists(JudgeLabel.objects.filter(version=OuterRef("pk"), trial=0))
    with transaction.atomic():
        # Two versions may get their first labels at once.
        Judge.objects.select_for_update(no_key=True).filter(pk=judge.pk).first()
        judge.versions.filter(~labelled).update(state=VersionState.DRAFT)
        judge.versions.filter(labelled).update(state=VersionState.REPLACED)
        latest = judge.versions.filter(labelled).order_by("-number").values("pk")[:1]
        judge.versions.filter(pk__in=latest).update(state=VersionState.IN_FORCE)


def labels_on_scale(version: Version) -> QuerySet[JudgeLabel]:
    """Those of its labels that it was offered, which leaves out any that it invented."""
    return version.labels.filter(trial=0, value__in=[*version.offered, UNKNOWN])


def own_prompt(version: Version) -> str:
    """The prompt, unless it is just its rubric's default."""
    if version.rubric is None:
        return version.prompt
    default = prompts.default_prompt(version.rubric.text, version.rubric.definitions, version.judge.criterion.ordinal)
    return "" if version.prompt == default else version.prompt


def _model(provider: str, model: str) -> str:
    if not (0 < len(model) <= 200 and model.isprintable()):
        raise Refusal("bad_model", _("Give the model’s id as its provider spells it, in at most 200 characters."))
    PROVIDERS[provider].check_model(model)
    return model


def _prompt(prompt: str) -> str:
    if len(prompt) > prompts.MAX_PROMPT_LENGTH or "\0" in prompt:
        sentence = _("A prompt is plain text of at most {most:,} characters.")
        raise Refusal("bad_prompt", sentence, most=prompts.MAX_PROMPT_LENGTH)
    return prompts.tidy(prompt)


def _examples(criterion: Criterion, examples: Sequence[Sequence[str]]) -> list[list[str]]:
    labels = {name: criterion.scale.match(label) for name, label in examples}
    if len(labels) > prompts.MAX_EXAMPLES:
        raise Refusal(
            "too_many_examples", _("A prompt holds at most {most} worked examples."), most=prompts.MAX_EXAMPLES
        )
    if not all(labels.values()) or criterion.project.cases.filter(name__in=labels).count() < len(labels):
        raise Refusal("bad_example", _("A worked example is a case of this project with a label of its scale."))
    return [[name, str(label)] for name, label in labels.items()]


def system_message(version: Version, *, with_examples: bool = True) -> str:
    """What this version is told before every case. The examples hold labels: see labeling.blindness."""
    project = version.judge.project
    labels = dict(version.examples if with_examples else ())
    cases = {case.name: case for case in project.cases.filter(name__in=labels)}
    examples = [(cases[name].shown(version.fields), label) for name, label in labels.items()]
    return prompts.system_message(version.prompt, version.scale, examples)
