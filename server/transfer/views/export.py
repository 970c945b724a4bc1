"""Downloading a project's labels or cases."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _

from labeling import access, blindness, jobs
from labeling.models import JobKind, Member, Project, Role
from labeling.views.jobs import follow
from server.transfer import downloads

# The export of a project with more cases is a job.
MOST_CASES_AT_ONCE = 20_000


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
    wanted: dict[str, Any] = form.cleaned_data | {"everything": "everything" in request.POST}
    if project.size > MOST_CASES_AT_ONCE:
        job = jobs.ask(JobKind.EXPORT, member.user, project, wanted, back=request.path)
        return redirect(follow(request, job))
    file = downloads.prepare(member, **wanted)
    response = StreamingHttpResponse(file.text, content_type=file.content_type)
    response["Content-Disposition"] = content_disposition_header(True, file.name) or "attachment"
    return response
