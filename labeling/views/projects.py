import re

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from kappadesk.domain import messages
from labeling import access, projects
from labeling.models import Project, Role
from labeling.presets import PRESETS, Preset
from labeling.views.forms import LabelsField, TextField, refusal_shown
from labeling.views.rubric import MAX_TEXT


class ScaleForm(forms.Form):
    """A name, and a scale to start from."""

    name = forms.CharField(label=_("Name"), max_length=120, widget=forms.TextInput({"autofocus": True}))
    preset = forms.ChoiceField(
        label=_("The labels to choose from"),
        widget=forms.RadioSelect,
        initial="pass_fail",
        choices=[
            *((key, preset.title) for key, preset in PRESETS.items()),
            ("own", _("My own labels")),
        ],
    )
    labels = LabelsField(4, label=_("Your labels"), help_text=_("From 2 to 50, one a line."))
    ordinal = forms.BooleanField(label=_("They are in order, so a near miss is better than a far one"), required=False)

    def clean_labels(self) -> list[str]:
        """One label is no scale, so a single line is a list."""
        lines: list[str] = self.cleaned_data["labels"]
        return list(filter(None, map(str.strip, re.split("[,，、]", lines[0])))) if len(lines) == 1 else lines

    def chosen(self, language: str) -> Preset:
        sent = self.cleaned_data
        if preset := PRESETS.get(sent["preset"]):
            return preset.in_language(language)
        return Preset("", "", dict.fromkeys(sent["labels"], ""), sent["ordinal"])


class ProjectForm(ScaleForm):
    text = TextField(
        2,
        label=_("The question"),
        help_text=_("What people and the judge decide about each case. Leave it empty for a general one."),
        max_length=MAX_TEXT,
        required=False,
    )
    language = forms.ChoiceField(
        label=_("Language of its labels, rubric and default prompts"),
        help_text=_("Pages follow each reader’s own language."),
        choices=messages.LANGUAGES,
        initial=messages.language,
        required=False,
    )


def index(request: HttpRequest) -> HttpResponse:
    user = access.user_of(request)
    roles = dict(user.memberships.filter(removed=False).values_list("project", "role"))
    listed = Project.objects.all() if user.is_superuser else Project.objects.filter(pk__in=roles)
    context = {
        "rows": [(project, Role(roles.get(project.pk, Role.ADMIN))) for project in listed.order_by("name")],
        "annotator": Role.ANNOTATOR,
        "may_create": access.may_create_projects(user),
    }
    return render(request, "labeling/projects/projects.html", context)


def create(request: HttpRequest) -> HttpResponse:
    user = access.user_of(request)
    if not access.may_create_projects(user):
        raise PermissionDenied(_("Only an admin can create a project."))
    form = ProjectForm(request.POST or None)
    if form.is_valid():
        with refusal_shown(form):
            language = form.cleaned_data["language"] or messages.ENGLISH
            preset = form.chosen(language)
            project = projects.create(
                form.cleaned_data["name"],
                preset.scale,
                admin=user,
                text=form.cleaned_data["text"] or preset.text,
                definitions=preset.definitions_for(form.cleaned_data["text"]),
                language=language,
            )
            return redirect("project", project.slug)
    return render(request, "labeling/projects/new_project.html", {"form": form})
