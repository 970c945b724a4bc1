"""Downloading a project's labels or cases."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _

from kappadesk.files.writing import FORMATS
from labeling import access, blindness
from labeling.models import Member, Project, Role
from server.transfer import exporting, final_export

_EXPORTS: dict[str, Callable[..., Iterator[str]]] = {
    "labels": exporting.labels,
    "cases": exporting.cases,
    "final": final_export.final,
}


class ExportForm(forms.Form):
    what = forms.ChoiceField(
        label=_("What"),
        choices=[
            ("labels", _("Labels, one a row, with their history")),
            ("cases", _("Cases, with their content and truth")),
            ("final", _("Final labels: one for each case, by people or by the judge in force")),
        ],
        widget=forms.RadioSelect,
        initial="labels",
    )
    format = forms.ChoiceField(
        label=_("Format"), choices=[("csv", "CSV"), ("jsonl", "JSON Lines")], widget=forms.RadioSelect, initial="csv"
    )

    def __init__(self, project: Project, data: Any, initial: dict[str, str]) -> None:
        super().__init__(data, initial=initial)
        if len(stored := project.criteria.all()) > 1:
            choices = [("", _("All that are asked")), *((one.name, one.name) for one in stored if one.name)]
            self.fields["criterion"] = forms.ChoiceField(label=_("Criteria"), choices=choices, required=False)


@access.requires(Role.REVIEWER)
def export(request: HttpRequest, member: Member) -> HttpResponseBase:
    project = member.project
    form = ExportForm(project, request.POST if request.method == "POST" else None, request.GET.dict())
    if not form.is_valid():
        at_stake = blindness.at_stake(member)
        return render(
            request,
            "server/transfer/export.html",
            {"form": form, "at_stake": at_stake, "closed": project.size - at_stake},
        )
    what, format = form.cleaned_data["what"], form.cleaned_data["format"]
    criterion = form.cleaned_data.get("criterion", "")
    only = exporting.release(member, confirmed="everything" in request.POST)
    text = _EXPORTS[what](project, format, member.name, only, criterion)
    # Excel reads UTF-8 only after a byte-order mark.
    marked = itertools.chain(["\ufeff"] * (format == "csv"), text)
    response = StreamingHttpResponse(marked, content_type=f"{FORMATS[format]}; charset=utf-8")
    name = f"{project.slug}-{what}{'' if only is None else '-part'}.{format}"
    response["Content-Disposition"] = content_disposition_header(True, name) or "attachment"
    return response
