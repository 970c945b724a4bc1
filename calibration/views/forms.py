from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from calibration import prompts, reading_rules, runs, versions
from calibration.models import Version
from calibration.providers import PROVIDERS
from calibration.providers.provider import EFFORTS, MAX_CONCURRENCY
from labeling.models import Criterion
from labeling.views.forms import LabelsField, TextField

PROMPT_HELP = _(
    "The reply’s format, any examples and the case are added for you. Left empty, it is made from the rubric."
)
TEMPLATE_HELP = _("It is sent exactly as written, with a case’s text in place of each {{field}}.")
_PARAMETERS = (
    "thinking",
    "effort",
    "temperature",
    "max_tokens",
    "structured",
    "probabilities",
    "extra",
    "host",
    "data_collection",
)
# What is no part of one criterion's question.
_ON_ANY_CRITERION = ("provider", "model", "style", "read", *_PARAMETERS)
_SWITCH = [("", _("default")), (True, _("on")), (False, _("off"))]


class MessageField(TextField):
    """A prompt, down to its last space."""

    def __init__(self, rows: int, **options: Any) -> None:
        super().__init__(rows, required=False, strip=False, max_length=prompts.MAX_PROMPT_LENGTH, **options)
        self.widget.attrs |= {"class": "code", "spellcheck": "false"}


def as_stored(typed: str, stored: str) -> str:
    """A browser rewrites line ends, which is no edit."""
    return stored if typed == stored.replace("\r\n", "\n").replace("\r", "\n") else typed


class VersionForm(forms.Form):
    """Render it with calibration/judges/version_fields.html, and pass `settings()` to `versions.new_version`."""

    provider = forms.ChoiceField(label=_("Provider"))
    model = forms.CharField(
        label=_("Model id"),
        max_length=200,
        required=False,
        help_text=_("As the provider spells it. Begin to type for suggestions."),
        widget=forms.TextInput({"list": "models", "spellcheck": "false", "autocomplete": "off"}),
    )
    style = forms.ChoiceField(
        label=_("What it is sent"),
        required=False,
        initial="prompt",
        choices=[("prompt", _("Instructions, in Kappadesk’s format")), ("template", _("My own template, exactly"))],
        widget=forms.RadioSelect,
    )
    prompt = MessageField(8, label=_("Prompt"), help_text=PROMPT_HELP)
    system = MessageField(4, label=_("System message"), help_text=_("Leave it empty to send none."))
    template = MessageField(10, label=_("User message"), help_text=TEMPLATE_HELP)
    read = forms.CharField(
        label=_("Where the reply has its answer"),
        required=False,
        max_length=reading_rules.MAX_RULE_LENGTH,
        help_text=_(
            "Type json:label for a JSON field, after:Verdict: or between:[[,]] for text, or whole for a bare label."
        ),
        widget=forms.TextInput({"spellcheck": "false", "autocomplete": "off"}),
    )
    spellings = LabelsField(3, label=_("Spellings"), help_text=_("One a line, as SPELLING=LABEL. Such as YES=pass"))
    cuts = forms.CharField(
        label=_("Score cuts"),
        required=False,
        max_length=1000,
        help_text=_("Rising numbers with commas between. The next label begins at each."),
    )
    cut_labels = LabelsField(2, label=_("Labels from low scores to high"), help_text=_("One a line."))
    reply = MessageField(3, label=_("A reply to read"))
    thinking = forms.NullBooleanField(
        label=_("Thinking"),
        required=False,
        help_text=_("Thinking is slower and costs more. It is off unless the model always thinks."),
        widget=forms.Select(choices=_SWITCH),
    )
    effort = forms.ChoiceField(
        label=_("Effort of thinking"), required=False, choices=[_SWITCH[0], *((each, each) for each in EFFORTS)]
    )
    temperature = forms.FloatField(
        label=_("Temperature"), required=False, min_value=0, max_value=2, help_text=_("0 if empty; 0.6 with thinking.")
    )
    max_tokens = forms.IntegerField(
        label=_("Token limit"), required=False, min_value=1, help_text=_("1,024 if empty; 8,192 with thinking.")
    )
    structured = forms.NullBooleanField(
        label=_("Have the server hold replies to JSON"),
        required=False,
        help_text=_("By default on, but off for a template."),
        widget=forms.Select(choices=_SWITCH),
    )
    probabilities = forms.NullBooleanField(
        label=_("Ask for token probabilities"),
        required=False,
        help_text=_("They give each label a confidence, where the model offers them."),
        widget=forms.Select(choices=_SWITCH),
    )
    extra = MessageField(
        3,
        label=_("Further fields"),
        help_text=_("A JSON object that joins each request, such as your own response_format, top_p or seed."),
    )
    host = forms.CharField(
        label=_("OpenRouter host"),
        required=False,
        max_length=200,
        help_text=_("A slug such as deepinfra/fp8. If empty, a run keeps to the first host that answers."),
    )
    data_collection = forms.BooleanField(
        label=_("Allow OpenRouter hosts that store or train on prompts"), required=False
    )

    def __init__(self, criterion: Criterion, data: Any = None, *, base: Version | None = None) -> None:
        self.base = base if base and not base.asked_elsewhere else Version()
        super().__init__(data, initial=_initial(criterion, self.base))
        offered = [each for each in PROVIDERS.values() if each.name != "rules" or versions.suits_rules(criterion)]
        self.fields["provider"].choices = [(each.name, each.title) for each in offered]  # type: ignore[attr-defined]
        if not self.initial["provider"]:
            ready = [each.name for each in offered if each.prompted and not each.lacks]
            self.initial["provider"] = next(iter(ready), "")
        self.known_models = sorted({model for provider in offered for model in provider.suggested})
        self._samples = {f"sample_{place}": field for place, field in enumerate(criterion.project.fields)}
        self.fields |= {name: MessageField(2, label=field) for name, field in self._samples.items()}

    @property
    def parameter_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in _PARAMETERS]

    @property
    def sample_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self._samples]

    @property
    def has_sample(self) -> bool:
        return any(self[name].value() for name in (*self._samples, "reply"))

    def sample(self) -> dict[str, str]:
        return {field: self.cleaned_data[name] for name, field in self._samples.items()}

    def settings(self) -> dict[str, Any]:
        given = self.cleaned_data
        parameters = {name: given[name] for name in _PARAMETERS if given[name] is not None}
        settings = {"provider": given["provider"], "model": given["model"], "parameters": parameters}
        if given["style"] != "template":
            return settings | {"prompt": given["prompt"], "system": "", "reading": {}}
        return settings | {
            "prompt": as_stored(given["template"], self.base.prompt),
            "system": as_stored(given["system"], self.base.system),
            "reading": reading_rules.typed(given["read"], given["spellings"], given["cuts"], given["cut_labels"]),
        }


def _initial(criterion: Criterion, base: Version) -> dict[str, Any]:
    initial = {"provider": base.provider, "model": base.model, **versions.chosen_parameters(base)}
    if not base.reading:
        return initial | {"prompt": versions.own_prompt(base) or versions.default_prompt(criterion)}
    rule = reading_rules.Rule(**base.reading)
    return initial | {
        "style": "template",
        "prompt": versions.default_prompt(criterion),
        "system": base.system,
        "template": base.prompt,
        "read": rule.read,
        "spellings": "\n".join(f"{spelling}={label}" for spelling, label in rule.spellings.items()),
        "cuts": ", ".join(f"{cut:.15g}" for cut in rule.cuts),
        "cut_labels": "\n".join(rule.cut_labels),
    }


class JudgeForm(VersionForm):
    name = forms.CharField(
        label=_("Name"),
        max_length=150,
        required=False,
        help_text=_("What reports will call this judge. Left empty, it is named after the model."),
    )
    everywhere = forms.BooleanField(
        label=_("Add it for every criterion"),
        required=False,
        help_text=_("For each of the others, it is told that criterion’s rubric."),
    )

    def __init__(self, criterion: Criterion, data: Any = None) -> None:
        """A criterion's first judge starts from the project's latest, since one model often answers them all."""
        like = (
            None if criterion.judges.exists() else criterion.project.judges.filter(retired=None).order_by("pk").last()
        )
        super().__init__(criterion, data)
        if like and (version := like.latest).provider in dict(self.fields["provider"].choices):  # type: ignore[attr-defined]
            same = {name: value for name, value in _initial(criterion, version).items() if name in _ON_ANY_CRITERION}
            self.initial = {**self.initial, **same, "name": like.name}
        if len(criterion.project.asked) == 1:
            del self.fields["everywhere"]

    def clean_name(self) -> str:
        given = self.cleaned_data
        return str(given["name"] or given.get("model", "").rpartition("/")[2] or given.get("provider", ""))


class PriceForm(forms.Form):
    input = forms.FloatField(label=_("Input"), min_value=0)
    cached = forms.FloatField(label=_("Cached input"), min_value=0)
    output = forms.FloatField(label=_("Output"), min_value=0)


class CapForm(forms.Form):
    cap = forms.FloatField(label=_("Cap, in US dollars"), required=False, min_value=0)
    token_cap = forms.IntegerField(label=_("Cap, in tokens"), required=False, min_value=1, max_value=runs.MAX_TOKEN_CAP)


class StartForm(CapForm):
    limit = forms.IntegerField(
        label=_("Number of cases"),
        required=False,
        min_value=1,
        max_value=10**9,
        help_text=_(
            "How many more to label; empty for all. Cases that people have labelled come first, "
            "then those that they see next."
        ),
    )
    concurrency = forms.IntegerField(label=_("Calls at once"), required=False, min_value=1, max_value=MAX_CONCURRENCY)
