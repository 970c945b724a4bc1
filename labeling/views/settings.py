from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.text import format_lazy
from django.utils.translation import gettext, gettext_lazy

from kappadesk.domain.policy import Policy
from kappadesk.domain.refusal import Refusal
from labeling import access, blindness, jobs, log_wording, projects, queue
from labeling.models import Criterion, JobKind, Member, Project, Role
from labeling.views.jobs import follow

_ = gettext_lazy


class SettingsForm(forms.Form):
    def __init__(self, project: Project, sent: Any) -> None:
        super().__init__(sent, initial=self.present(project))
        self.project = project

    def present(self, project: Project) -> dict[str, Any]:
        return {}


class PolicyForm(SettingsForm):
    min_labels = forms.IntegerField(
        help_text=_("50 or more. Related cases, such as one customer’s, count for less."), max_value=10**6
    )
    min_kappa = forms.FloatField(
        help_text=_("κ is agreement with people: 1 is perfect, 0 is chance. A cautious estimate must reach this.")
    )
    min_recall = forms.FloatField(help_text=_("Recall is the share of the cases with one label that the judge finds."))
    max_unresolved = forms.FloatField(
        help_text=_("From this share on, the judge must pass with each tied, excluded or unanswered case as an error.")
    )
    max_bias = forms.FloatField(
        help_text=_("How far an answer’s length or place may sway the judge. 0.1 is 10 percentage points.")
    )
    valid_days = forms.IntegerField()
    spot_check_days = forms.IntegerField(help_text=_("It applies once spot checks are turned on."))
    signers = forms.IntegerField(min_value=1, max_value=2)
    independent_signer = forms.BooleanField(required=False)

    def __init__(self, criterion: Criterion, sent: Any) -> None:
        self.criterion = criterion
        super().__init__(criterion.project, sent)
        policy, labels = criterion.policy, criterion.labels
        plain = Policy().nothing_to_report_among(labels)
        self.fields["nothing_to_report"] = forms.ChoiceField(
            help_text=_("Reports then give the share of all other cases that the judge calls so."),
            choices=[("", plain or _("None")), *((label, label) for label in labels if label != plain)],
            required=False,
        )
        for name, field in self.fields.items():
            field.label = gettext(log_wording.POLICY[name])
        floors_help = _("Such as 0.8. Left empty, the judge fails only if this recall is clearly too low.")
        for number, label in enumerate(labels):
            self.fields[f"floor_{number}"] = forms.FloatField(
                label=gettext("Recall to prove for “{label}”").format(label=label),
                help_text="" if number else floors_help,
                initial=policy.proven_recall.get(label),
                required=False,
            )

    def present(self, project: Project) -> dict[str, Any]:
        return asdict(self.criterion.policy)

    def groups(self) -> list[tuple[str, list[forms.BoundField]]]:
        """Each under its title. The first has none, and is always shown."""
        floors = [name for name in self.fields if name.startswith("floor_")]
        names = {
            "": ["min_kappa", "min_labels"],
            gettext("Labels that the judge must not miss"): ["min_recall", "nothing_to_report", *floors],
            gettext("Bias, and cases that drop out"): ["max_bias", "max_unresolved"],
            gettext("Signing, and how long a verdict lasts"): [
                "signers",
                "independent_signer",
                "valid_days",
                "spot_check_days",
            ],
        }
        return [(title, [self[name] for name in group]) for title, group in names.items()]

    def policy(self) -> Policy:
        sent = dict(self.cleaned_data)
        floors = {label: sent.pop(f"floor_{number}") for number, label in enumerate(self.criterion.labels)}
        return Policy(**sent, proven_recall={label: floor for label, floor in floors.items() if floor is not None})

    def clean(self) -> None:
        if self.errors:
            return
        try:
            self.policy()
        except Refusal as error:
            raise forms.ValidationError(str(error)) from None

    def save(self, actor: str) -> None:
        projects.set_policy(self.criterion, self.policy(), actor)


class OverlapForm(SettingsForm):
    percent = forms.IntegerField(
        label=_("Percentage of cases"),
        help_text=format_lazy(
            _("Left empty, it is {percent} once two people label, and 0 until then."), percent=queue.TEAM_OVERLAP
        ),
        min_value=0,
        max_value=100,
        required=False,
    )
    size = forms.IntegerField(label=_("People for each of those cases"), min_value=2, max_value=20)

    def present(self, project: Project) -> dict[str, Any]:
        return {"percent": project.overlap, "size": project.overlap_size}

    def save(self, actor: str) -> None:
        projects.set_overlap(self.project, self.cleaned_data["percent"], self.cleaned_data["size"], actor)


class FieldsForm(SettingsForm):
    def __init__(self, project: Project, sent: Any) -> None:
        super().__init__(project, sent)
        for number, name in enumerate(project.known_fields):
            place = project.fields.index(name) + 1 if name in project.fields else None
            self.fields[f"place_{number}"] = forms.IntegerField(
                label=name,
                initial=place,
                min_value=1,
                required=False,
                widget=forms.NumberInput({"placeholder": _("hidden")}),
            )

    def clean(self) -> None:
        if not any(self.cleaned_data.values()):
            raise forms.ValidationError(_("Give at least one field a number, or there is nothing to label."))

    def save(self, actor: str) -> None:
        places = {name: self.cleaned_data[f"place_{n}"] for n, name in enumerate(self.project.known_fields)}
        projects.set_fields(self.project, sorted(filter(places.get, places), key=places.__getitem__), actor)


class DeleteForm(SettingsForm):
    name = forms.CharField(label=_("Type the project’s name"), widget=forms.TextInput({"autocomplete": "off"}))

    def clean_name(self) -> None:
        if self.cleaned_data["name"] != self.project.name:
            sentence = gettext("That is not “{name}”, so nothing was deleted.")
            raise forms.ValidationError(sentence.format(name=self.project.name))

    def save(self, actor: str) -> None:
        projects.unlist(self.project, actor)


@access.requires(Role.ADMIN)
def general(request: HttpRequest, member: Member) -> HttpResponse:
    project, part = member.project, request.POST.get("part")
    kinds = {"overlap": OverlapForm, "fields": FieldsForm, "delete": DeleteForm}
    parts: dict[str, Any] = {
        name: kind(project, request.POST if name == part else None) for name, kind in kinds.items()
    }
    criterion = access.criterion_of(request, project) if part in (None, "policy") else project.asked[0]
    parts["policy"] = PolicyForm(criterion, request.POST if part == "policy" else None)
    if part in parts and parts[part].is_valid():
        parts[part].save(member.name)
        if part == "delete":
            # The project is gone already, so the job that erases its rows cannot be cancelled.
            job = jobs.ask(
                JobKind.DELETE, member.user, project, {}, back=reverse("projects"), subject=project.name, act={}
            )
            return redirect(follow(request, job))
        messages.success(request, gettext("Saved."))
        return redirect(request.get_full_path())
    return render(request, "labeling/projects/settings.html", {"parts": parts, "criterion": criterion})


@access.requires(Role.AUDITOR)
def log(request: HttpRequest, member: Member) -> HttpResponse:
    page = Paginator(member.project.events.order_by("-pk"), 100).get_page(request.GET.get("page"))
    # A case may have been undone since, and an auditor may open none.
    named = [key for key in map(log_wording.case_key, page) if key is not None and member.reviews]
    cases = list(member.project.cases.filter(key__in=named).values_list("pk", "key", "name"))
    seen = blindness.shown_before(member, (pk for pk, _key, _name in cases))
    ids = {key: name if pk in seen else "" for pk, key, name in cases}
    return render(request, "labeling/projects/log.html", {"page": page, "cases": ids})
