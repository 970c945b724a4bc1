from dataclasses import asdict
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from calibration import prompts, runs, versions
from calibration.models import IMPORTED, Version
from calibration.providers import PROVIDERS
from calibration.providers.provider import MAX_CONCURRENCY, Parameters
from labeling.models import Project
from labeling.views.forms import TextField

PROMPT_HELP = _(
    "The reply’s format, any examples and the case are added for you. Left empty, it is made from the rubric."
)
_PARAMETERS = ("thinking", "temperature", "max_tokens", "structured", "host", "data_collection")


class VersionForm(forms.Form):
    """Render it with calibration/judges/version_fields.html, and pass `settings()` to `versions.new_version`."""

    provider = forms.ChoiceField(label=_("Provider"))
    model = forms.CharField(
        label=_("Model id"),
        max_length=200,
        required=False,
        help_text=_("As the provider spells it, such as deepseek-v4-pro or qwen/qwen3-235b-a22b-2507."),
        widget=forms.TextInput({"list": "models", "spellcheck": "false", "autocomplete": "off"}),
    )
    prompt = TextField(
        14,
        label=_("Prompt"),
        required=False,
        max_length=prompts.MAX_PROMPT_LENGTH,
        help_text=PROMPT_HELP,
    )
    thinking = forms.NullBooleanField(
        label=_("Thinking"),
        required=False,
        help_text=_("Thinking is slower and costs more. It is off unless the model’s id says “thinking”."),
        widget=forms.Select(choices=[("", _("default")), (True, _("on")), (False, _("off"))]),
    )
    temperature = forms.FloatField(
        label=_("Temperature"), required=False, min_value=0, max_value=2, help_text=_("0 if empty; 0.6 with thinking.")
    )
    max_tokens = forms.IntegerField(
        label=_("Token limit"), required=False, min_value=1, help_text=_("1,024 if empty; 8,192 with thinking.")
    )
    structured = forms.BooleanField(label=_("Have the server hold replies to JSON"), required=False, initial=True)
    host = forms.CharField(
        label=_("OpenRouter host"),
        required=False,
        max_length=200,
        help_text=_("A slug such as deepinfra/fp8. If empty, a run keeps to the first host that answers."),
    )
    data_collection = forms.BooleanField(
        label=_("Allow OpenRouter hosts that store or train on prompts"), required=False
    )

    def __init__(self, project: Project, data: Any = None, *, base: Version | None = None) -> None:
        initial: dict[str, Any] = {"prompt": versions.default_prompt(project.criterion)}
        if base and base.provider != IMPORTED:
            initial |= {"provider": base.provider, "model": base.model, **_chosen(base)}
            initial["prompt"] = versions.own_prompt(base) or initial["prompt"]
        super().__init__(data, initial=initial)
        offered = [
            each for each in PROVIDERS.values() if each.name != "rules" or versions.suits_rules(project.criterion)
        ]
        self.fields["provider"].choices = [(each.name, each.title) for each in offered]  # type: ignore[attr-defined]
        self.fields["prompt"].widget.attrs["class"] = "code"
        self.known_models = [model for provider in offered for model in provider.suggested]

    @property
    def parameter_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in _PARAMETERS]

    def settings(self) -> dict[str, Any]:
        given = self.cleaned_data
        parameters = {name: given[name] for name in _PARAMETERS if given[name] is not None}
        return {name: given[name] for name in ("provider", "model", "prompt")} | {"parameters": parameters}


def _chosen(version: Version) -> dict[str, Any]:
    """The parameters that are not their defaults. The others stay blank, and so follow a change of thinking."""
    given = version.parameters
    if not given:
        return {}
    defaults = asdict(Parameters.chosen(version.model, {"thinking": given["thinking"]}))
    defaults["thinking"] = Parameters.chosen(version.model, {}).thinking
    return {name: value for name, value in given.items() if value != defaults[name]}


class JudgeForm(VersionForm):
    name = forms.CharField(label=_("Name"), max_length=150, help_text=_("What reports will call this judge."))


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
