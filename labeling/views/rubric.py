from itertools import pairwise
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext, gettext_lazy

from labeling import access, content, rubrics
from labeling.models import Criterion, Member, Role
from labeling.views.forms import KeyField, LabelsField, TextField, refusal_shown

_ = gettext_lazy
MAX_TEXT, MAX_DEFINITION = 20_000, 2_000


class RubricForm(forms.Form):
    text = TextField(
        7,
        label=_("Instructions"),
        help_text=_(
            "Begin with the question, as a short paragraph of its own. Annotators read all this beside every case, "
            "and a new judge’s prompt is made from it. Markdown works."
        ),
        max_length=MAX_TEXT,
        required=False,
    )
    base = KeyField(required=False)

    def __init__(self, criterion: Criterion, sent: Any) -> None:
        super().__init__(sent, initial={"text": criterion.rubric.text, "base": criterion.rubric.number})
        self.labels = criterion.labels
        for number, (label, definition) in enumerate(criterion.rubric.definitions):
            self.fields[f"definition_{number}"] = TextField(
                2, label=label, initial=definition, max_length=MAX_DEFINITION, required=False
            )
        self.fields["added"] = LabelsField(
            1, label=_("New labels"), help_text=_("One a line. They go at the scale’s end.")
        )
        if criterion.project.human_labels.filter(criterion=criterion).exists():
            self.fields["kind"] = forms.ChoiceField(
                label=_("What kind of edit is this?"),
                widget=forms.RadioSelect,
                choices=[
                    ("clarification", _("A clarification: every label given so far is still right.")),
                    ("meaning", _("A change of meaning: some cases must be labelled again.")),
                ],
            )
            self.fields["affected"] = forms.MultipleChoiceField(
                label=_("Send back the cases labelled"),
                help_text=_(
                    "Untick a label only if no case that has it could now deserve another. "
                    "With just one ticked, annotators can guess what each case had been given. "
                    "Cases labelled “can’t tell” or “does not apply” always go back."
                ),
                widget=forms.CheckboxSelectMultiple,
                choices=[(label, label) for label in self.labels],
                initial=self.labels,
                required=False,
            )
            self.fields["note"] = forms.CharField(
                label=_("What changed, and why"),
                help_text=_(
                    "Annotators are shown this, with the words that changed. Say nothing of what a judge answered."
                ),
                max_length=500,
                required=False,
            )

    def definitions(self) -> dict[str, str]:
        present = {label: self.cleaned_data[f"definition_{number}"] for number, label in enumerate(self.labels)}
        return present | {label: "" for label in self.cleaned_data["added"] if label not in present}


@access.requires(Role.AUDITOR, Role.ANNOTATOR)
def read(request: HttpRequest, member: Member) -> HttpResponse:
    criterion = access.criterion_of(request, member.project)
    stored = list(criterion.rubrics.order_by("number"))
    changes = [None, *(rubrics.changes(*pair) for pair in pairwise(stored))]
    versions = [(each, content.instructions(each.text), what) for each, what in zip(stored, changes, strict=True)]
    return render(request, "labeling/rubric/rubric.html", {"criterion": criterion, "versions": versions[::-1]})


@access.requires(Role.ADMIN)
def edit(request: HttpRequest, member: Member) -> HttpResponse:
    criterion = access.criterion_of(request, member.project)
    form = RubricForm(criterion, request.POST or None)
    if form.is_valid():
        sent = form.cleaned_data
        affected = sent["affected"] if sent.get("kind") == "meaning" else None
        back = None if affected is None else rubrics.would_return(criterion, affected)
        # The button carries the number that was shown, so a wider choice of labels is asked about again.
        if back and back.stranded and request.POST.get("stranded") != str(back.stranded):
            context = {"criterion": criterion, "form": form, "back": back, "asking": True}
            return render(request, "labeling/rubric/rubric_edit.html", context)
        with refusal_shown(form):
            returned = rubrics.revise(
                criterion,
                member.name,
                sent["text"],
                form.definitions(),
                note=sent.get("note", ""),
                affected=affected,
                base=sent["base"],
            )
            messages.success(request, _saved(None if affected is None else returned))
            return redirect(reverse("rubric", args=[member.project.slug]) + criterion.query)
        # Sent again, the edit is made knowingly on top of the newest version.
        form.data = again = request.POST.copy()
        again["base"] = str(criterion.rubric.number)
    back = rubrics.would_return(criterion, criterion.labels) if "kind" in form.fields else None
    return render(request, "labeling/rubric/rubric_edit.html", {"criterion": criterion, "form": form, "back": back})


def _saved(returned: int | None) -> str:
    if returned is None:
        return gettext("The new version is saved.")
    return gettext("The new version is saved. Cases sent back to the queue: {cases:,}.").format(cases=returned)
