"""Adding a judge, and making a new version of one."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from django.db.models import Count, Max, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from calibration import aml_rules, names, prompts, templating
from calibration.models import Judge, JudgeLabel, Version
from calibration.providers import PROVIDERS, rules
from calibration.providers.provider import Parameters
from calibration.reading_rules import Rule
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN, Scale
from kappadesk.domain.text import storable
from labeling import locking, log, presets
from labeling.models import Criterion, Rubric


class Unchanged(Refusal):
    """The new version would be the latest one over again."""


def default_prompt(criterion: Criterion, rubric: Rubric | None = None) -> str:
    rubric = rubric or criterion.rubric
    return prompts.default_prompt(rubric.text, rubric.definitions, criterion.ordinal, criterion.project.language)


def offered(criterion: Criterion) -> list[str]:
    """What a new version may answer, beside “can’t tell”."""
    return [*criterion.labels, *[NOT_APPLICABLE] * criterion.may_not_apply]


def suits_rules(criterion: Criterion) -> bool:
    return rules.FIELD in map(aml_rules.in_english, criterion.project.fields) and bool(
        aml_rules.language_of(criterion.scale)
    )


def add_judge(criterion: Criterion, name: str, actor: str, *, simulated: bool = False, **settings: Any) -> Version:
    """A judge and its first version. The settings are those of `drafted`."""
    with locking.turn(criterion.project):
        name = names.free_name(criterion, name)
        judge = criterion.judges.create(project=criterion.project, name=name, simulated=simulated)
        return new_version(judge, actor, **settings)


def add_or_revise(criterion: Criterion, name: str, actor: str, **settings: Any) -> tuple[Version, bool]:
    """The version of this name with these settings, and whether it had to be made. A program can repeat the call."""
    with locking.turn(criterion.project):
        judge = names.bearer(criterion, name)
        if judge is None:
            return add_judge(criterion, name, actor, **settings), True
        try:
            return new_version(judge, actor, **settings), True
        except Unchanged:
            return judge.latest, False


def add_everywhere(criterion: Criterion, name: str, actor: str, **settings: Any) -> Version:
    """`add_judge`, and the same model for each other criterion that has no such judge, with its default prompt."""
    with locking.turn(criterion.project) as project:
        version = add_judge(criterion, name, actor, **settings)
        settings["prompt"] = ""
        for other in project.asked:
            if not names.bearer(other, name):
                add_judge(other, name, actor, **settings)
    return version


def new_version(
    judge: Judge, actor: str, *, base: Version | None = None, again: bool = False, **settings: Any
) -> Version:
    """The next version, as a draft: `base`, by default the latest, with the settings of `drafted`.

    Raises Unchanged if nothing differs, unless `again`, which is for when the model behind the id has changed.
    """
    with locking.turn(judge.project) as project:
        if judge.retired:
            raise Refusal("retired", _("This judge is retired. Bring it back first."))
        last = judge.versions.aggregate(last=Max("number", default=0))["last"]
        base = base or (judge.latest if last else None)
        version = drafted(project.criteria.get(pk=judge.criterion_id), base, **settings)
        if base and not again and _asked(base) == _asked(version):
            sentence = _("Nothing differs from version {number}, so no version was made.")
            raise Unchanged("unchanged", sentence, number=base.number)
        version.judge, version.number, version.author = judge, last + 1, actor
        version.save()
        about = {"version": version.number, "provider": version.provider, "model": version.model}
        log.record(project, actor, "version_made" if last else "judge_added", **judge.in_log, **about)
    return version


def drafted(
    criterion: Criterion,
    base: Version | None = None,
    *,
    provider: str | None = None,
    model: str | None = None,
    prompt: str | None = None,
    system: str | None = None,
    reading: Mapping[str, Any] | None = None,
    parameters: dict[str, Any] | None = None,
    examples: Sequence[Sequence[str]] | None = None,
) -> Version:
    """A version that is checked but not stored. What is not given is carried over from `base`. Raises Refusal.

    With a `reading`, which holds the fields of a reading_rules.Rule, `prompt` and `system` are the templates of the
    two messages. Without, `prompt` is instructions; an empty one, like a carried-over default one, is the default
    prompt of today's rubric, and the version reads the fields that annotators see now. `parameters` holds any fields
    of providers.provider.Parameters. `examples` are pairs of a case's name and its label.
    """
    base = base if base and not base.asked_elsewhere else Version()
    provider, model = provider or base.provider, (base.model if model is None else model).strip()
    if provider not in PROVIDERS:
        raise Refusal("no_such_provider", _("Choose a provider: {known}."), known=", ".join(PROVIDERS))
    version = Version(judge=Judge(criterion=criterion, project=criterion.project), provider=provider)
    version.fields, version.offered, version.rubric = criterion.project.fields, offered(criterion), criterion.rubric
    if provider == rules.Rules.profile and not suits_rules(criterion):
        sentence = _("The built-in rules need a field called “{field}” and the labels {labels}.")
        raise Refusal("rules_unsuited", sentence, field=rules.FIELD, labels=", ".join(presets.AML.scale.labels))
    version.model = rules.MODEL if provider == rules.Rules.profile else checked_model(provider, model)
    if not PROVIDERS[provider].prompted:
        if reading:
            raise Refusal("no_prompt", _("{provider} takes no prompt."), provider=PROVIDERS[provider].title)
        return version

    prompt = _text(own_prompt(base) if prompt is None else prompt)
    reading = base.reading if reading is None else reading
    if reading:
        if examples:
            sentence = _("A template is sent with nothing added, so it takes no worked examples. Write them into it.")
            raise Refusal("template_examples", sentence)
        version.prompt, version.system = prompt, _text(base.system if system is None else system)
        if not prompt.strip():
            raise Refusal("no_user_message", _("A template needs a user message."))
        version.fields = templating.fields_in([version.system, prompt], version.fields)
        version.reading = asdict(Rule.checked(reading, Scale(tuple(version.offered), criterion.ordinal)))
    else:
        if system:
            raise Refusal("bad_reading", _("A system message belongs to a template, which needs a rule for its reply."))
        version.prompt = prompts.tidy(prompt) or default_prompt(criterion)
        version.examples = _examples(criterion, base.examples if examples is None else examples)
    # Whether replies are held to JSON is carried over only to a reply of the same kind.
    carried = base.parameters | ({} if bool(reading) == bool(base.reading) else {"structured": not reading})
    given = {"structured": not reading} | (carried if parameters is None else parameters)
    if base.parameters:
        given.setdefault("probabilities", Parameters(**base.parameters).probabilities)
    version.parameters = asdict(Parameters.chosen(model, given))
    added = reading or version.examples or version.parameters["extra"]
    version.edited = bool(added) or version.prompt != default_prompt(criterion)
    return version


def chosen_parameters(version: Version) -> dict[str, Any]:
    """Those that are not their defaults. The others can then follow a change of model or of thinking."""
    if not version.parameters:
        return {}
    given = asdict(Parameters(**version.parameters))
    defaults = asdict(Parameters.chosen(version.model, {"thinking": given["thinking"]}))
    defaults |= {"thinking": Parameters.chosen(version.model, {}).thinking, "structured": not version.reading}
    return {name: value for name, value in given.items() if value != defaults[name]}


def _asked(version: Version) -> list[object]:
    names = ("provider", "model", "prompt", "system", "reading", "examples", "fields", "offered")
    # A template does not quote the rubric.
    rubric = None if version.reading else version.rubric_id
    return [Parameters(**version.parameters), rubric, *(getattr(version, name) for name in names)]


def counted(found: QuerySet[Version]) -> QuerySet[Any]:
    """Each with `labelled`: how many cases it has labelled."""
    labels = JudgeLabel.objects.filter(version=OuterRef("pk"), trial=0).values("version").annotate(count=Count("pk"))
    return found.annotate(labelled=Coalesce(Subquery(labels.values("count")), 0))


def labels_on_scale(version: Version) -> QuerySet[JudgeLabel]:
    """Those of its labels that it was offered, which leaves out any that it invented."""
    return version.labels.filter(value__in=[*version.offered, UNKNOWN])


def own_prompt(version: Version) -> str:
    """The prompt, unless it is just its rubric's default."""
    if version.rubric is None or version.reading:
        return version.prompt
    default = default_prompt(version.judge.criterion, version.rubric)
    return "" if version.prompt == default else version.prompt


def checked_model(provider: str, model: str) -> str:
    if not (0 < len(model) <= 200 and model.isprintable()):
        raise Refusal("bad_model", _("Give the model’s id as its provider spells it, in at most 200 characters."))
    PROVIDERS[provider].check_model(model)
    return model


def _text(prompt: str) -> str:
    if len(prompt) > prompts.MAX_PROMPT_LENGTH or storable(prompt) != prompt:
        sentence = _("A prompt is plain text of at most {most:,} characters.")
        raise Refusal("bad_prompt", sentence, most=prompts.MAX_PROMPT_LENGTH)
    return prompt


def _examples(criterion: Criterion, examples: Sequence[Sequence[str]]) -> list[list[str]]:
    labels = {name: criterion.scale.match(label) for name, label in examples}
    if len(labels) > prompts.MAX_EXAMPLES:
        raise Refusal(
            "too_many_examples", _("A prompt holds at most {most} worked examples."), most=prompts.MAX_EXAMPLES
        )
    if not all(labels.values()) or criterion.project.cases.filter(name__in=labels).count() < len(labels):
        raise Refusal("bad_example", _("A worked example is a case of this project with a label of its scale."))
    return [[name, str(label)] for name, label in labels.items()]
