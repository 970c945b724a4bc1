"""The pages on which an admin adds, names, orders and retires a project’s criteria."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from labeling import access, criteria, locking
from labeling.models import Member, Project, Role
from labeling.views.forms import KeyField, TextField, refusal_shown
from labeling.views.projects import ScaleForm
from labeling.views.rubric import MAX_TEXT


class CriterionForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        help_text=_("A word or two, such as “faithful” or “tone”. Files and commands name the criterion by it."),
        max_length=criteria.MAX_NAME_LENGTH,
    )
    may_not_apply = forms.BooleanField(
        label=_("Let people answer “does not apply”"),
        help_text=_(
            "Such cases are left out of this criterion’s verdict, which says how many they were. It takes a second "
            "person to confirm some of them, unless the judge gives the same answer."
        ),
        required=False,
    )


class NewCriterionForm(CriterionForm, ScaleForm):
    text = TextField(
        label=_("The question"),
        help_text=_("What annotators are to decide. It begins the rubric, which you can revise later."),
        max_length=MAX_TEXT,
    )
    first_name = forms.CharField(
        label=_("Name of the question that the project already asks"),
        initial=criteria.FIRST_NAME,
        max_length=criteria.MAX_NAME_LENGTH,
    )
    field_order = ["name", "text", "preset", "labels", "ordinal", "may_not_apply", "first_name"]

    def __init__(self, project: Project, sent: Any) -> None:
        super().__init__(sent)
        if project.asked[0].name:
            del self.fields["first_name"]


class ActForm(forms.Form):
    number = KeyField()
    place = KeyField(required=False)
    act = forms.ChoiceField(choices=[("retire", ""), ("bring_back", "")], required=False)


@access.requires(Role.ADMIN)
def index(request: HttpRequest, member: Member) -> HttpResponse:
    project, form = member.project, ActForm(request.POST or None)
    if form.is_valid():
        sent = form.cleaned_data
        criterion = get_object_or_404(project.criteria, number=sent["number"])
        with refusal_shown(request):
            if sent["act"] == "retire":
                criteria.retire(criterion, member.name)
                done = gettext("“{name}” is retired. Its labels and judges are kept, and you can bring it back.")
                messages.success(request, done.format(name=criterion.name))
            elif sent["act"] == "bring_back":
                criteria.bring_back(criterion, member.name)
                messages.success(request, gettext("“{name}” is asked again.").format(name=criterion.name))
            elif sent["place"] is not None:
                criteria.move(criterion, sent["place"], member.name)
        return redirect("criteria", project.slug)
    return render(request, "labeling/criteria/criteria.html", {"retired": project.criteria.filter(retired=True)})


@access.requires(Role.ADMIN)
def add(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    form = NewCriterionForm(project, request.POST or None)
    if form.is_valid():
        sent, preset = form.cleaned_data, form.chosen(member.project.language)
        with refusal_shown(form):
            added = criteria.add(
                project,
                sent["name"],
                preset.scale,
                member.name,
                text=sent["text"],
                definitions=preset.definitions_for(sent["text"]),
                may_not_apply=sent["may_not_apply"],
                first_name=sent.get("first_name", criteria.FIRST_NAME),
            )
            done = gettext("“{name}” is added. Define its labels in its rubric before people begin.")
            messages.success(request, done.format(name=added.name))
            return redirect("criteria", project.slug)
    return render(request, "labeling/criteria/new.html", {"form": form, "drawn": criteria.drawn(project)})


@access.requires(Role.ADMIN)
def edit(request: HttpRequest, member: Member, number: int) -> HttpResponse:
    project = member.project
    criterion = get_object_or_404(project.criteria, number=number)
    form = CriterionForm(
        request.POST or None, initial={"name": criterion.name, "may_not_apply": criterion.may_not_apply}
    )
    form.fields["name"].required = bool(criterion.name)
    if form.is_valid():
        with refusal_shown(form), locking.turn(project) as criterion.project:
            if name := form.cleaned_data["name"]:
                criteria.rename(criterion, name, member.name)
            criteria.allow_not_applicable(criterion, form.cleaned_data["may_not_apply"], member.name)
            messages.success(request, gettext("Saved."))
            return redirect("criteria", project.slug)
    return render(request, "labeling/criteria/edit.html", {"form": form})
