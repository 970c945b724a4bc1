"""The form that starts a search, and the page on which it is followed and its prompt accepted."""

from contextlib import suppress
from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_htmx.http import HttpResponseClientRefresh

from calibration import runs
from calibration.providers import PROVIDERS
from calibration.views.forms import CapForm
from calibration.views.judges import judge_of
from kappadesk.domain.refusal import Refusal
from labeling import access, blindness
from labeling.models import Member, Role
from labeling.views.forms import refusal_shown
from reports.cases import consent
from reports.models import Suggestion
from reports.suggesting import suggestions, wording
from reports.tuning import revisions


class SearchForm(CapForm):
    provider = forms.ChoiceField(label=gettext_lazy("Connection"))
    model = forms.CharField(
        label=gettext_lazy("Model id"),
        max_length=200,
        help_text=gettext_lazy("It is called once a round, so choose the most capable that you have."),
        widget=forms.TextInput({"list": "models", "spellcheck": "false", "autocomplete": "off"}),
    )
    rounds = forms.IntegerField(
        label=gettext_lazy("Rounds, at most"), required=False, min_value=1, max_value=suggestions.MOST_ROUNDS
    )

    def __init__(self, data: Any, provider: str, model: str) -> None:
        limits = {"cap": suggestions.CAP, "token_cap": suggestions.TOKEN_CAP, "rounds": suggestions.ROUNDS}
        super().__init__(data, initial={"provider": provider, "model": model} | limits)
        offered = [each for each in PROVIDERS.values() if each.prompted]
        self.fields["provider"].choices = [  # type: ignore[attr-defined]
            (each.name, each.title if each.lacks else f"{each.title} ({each.destination})") for each in offered
        ]
        self.known_models = sorted({name for each in offered for name in each.suggested})


@access.requires(Role.ADMIN)
def suggest(request: HttpRequest, member: Member, judge_pk: int) -> HttpResponse:
    judge = judge_of(member, judge_pk)
    earlier, base = list(judge.suggestions.order_by("-number")[:10]), judge.latest
    if earlier and earlier[0].running:
        return redirect(earlier[0].url)
    last = earlier[0] if earlier else base
    form = SearchForm(request.POST or None, last.provider, last.model)
    context = {"judge": judge, "base": base, "form": form, "earlier": earlier}
    if form.is_valid():
        with refusal_shown(form):
            agreed = consent.agreed(request.POST)
            return redirect(suggestions.start(base, member.name, agreed=agreed, **form.cleaned_data).url)
    try:
        outlook = suggestions.outlook(base)
        context |= {"price": outlook.price, "ahead": wording.ahead(base.provider, outlook)}
    except Refusal as refusal:
        context["obstacle"] = str(refusal)
    return render(request, "reports/suggesting/suggest.html", context)


@access.requires(Role.REVIEWER)
def suggestion(request: HttpRequest, member: Member, judge_pk: int, number: int) -> HttpResponse:
    found = get_object_or_404(judge_of(member, judge_pk).suggestions, number=number)
    if request.method == "POST":
        return _act(request, member, found)
    context: dict[str, Any] = {"judge": found.judge, "suggestion": found, "note": wording.note(found)}
    context |= {"rejections": wording.rejections(found), "flattery": wording.flattery()}
    if "progress" in request.GET:
        if not found.running:
            return HttpResponseClientRefresh()
        return render(request, "reports/suggesting/progress.html", context)
    if found.text and not found.running:
        context["blinded"] = _blinded(member, found)
        context["diff"] = None if context["blinded"] else suggestions.diff(found)
        context["labelled"] = found.judge.criterion.sample.count()
    return render(request, "reports/suggesting/suggestion.html", context)


def _act(request: HttpRequest, member: Member, found: Suggestion) -> HttpResponse:
    if "confirmed" in request.POST:
        _blinded(member, found, confirmed=True)
        return redirect(found.url)
    if not member.administers:
        raise PermissionDenied(_("Only the project’s admins change a judge."))
    improve = redirect("improve", member.project.slug, found.judge_id)
    with refusal_shown(request):
        if "cancel" in request.POST:
            suggestions.cancel(found, member.name)
        elif "discard" in request.POST:
            suggestions.discard(found, member.name)
            return improve
        elif "accept" in request.POST and not _blinded(member, found):
            version = suggestions.accept(found, member.name)
            if request.POST["accept"] == "run":
                with suppress(runs.NothingToDo):
                    revisions.run(version, member.name, tuning_only=False)
            return improve
    return redirect(found.url)


def _blinded(member: Member, found: Suggestion, *, confirmed: bool = False) -> int:
    """How many of the cases behind the prompt this person may yet label. It may give their answers away."""
    studied = set(member.project.cases.filter(name__in=found.studied).values_list("pk", flat=True))
    return len(studied - blindness.show(member, studied, confirmed=confirmed))
