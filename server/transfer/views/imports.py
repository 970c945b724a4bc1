"""A project's imports, undoing one, and confirming that it was a mistake."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from labeling import access, jobs
from labeling.models import JobKind, Member, Role
from labeling.views.jobs import follow
from reports.loading import undone
from server.transfer import summary, undoing
from server.transfer.undoing import confirming
from server.transfer.views.forms import MistakeForm


@access.requires(Role.REVIEWER)
def imports(request: HttpRequest, member: Member) -> HttpResponse:
    page = Paginator(undoing.listed(member.project), 50).get_page(request.GET.get("page"))
    rows = [(record, summary.outcome(record.counts), summary.sources(record)) for record in page]
    older = undoing.unrecorded(member.project)
    context = {
        "page": page,
        "rows": rows,
        "unrecorded": older and summary.unrecorded(older),
        "awaited": confirming.awaited(member.project),
        "confirmed": undone.confirmed(member.project),
    }
    return render(request, "server/transfer/imports.html", context)


@access.requires(Role.ADMIN)
def undo(request: HttpRequest, member: Member, number: int) -> HttpResponse:
    project = member.project
    try:
        if request.method != "POST":
            planned = undoing.preview(project, number)
            context = {"undoing": planned, "record": planned.record, "raters": summary.raters(planned.record.raters)}
            return render(request, "server/transfer/undo.html", context)
        record = undoing.find(project, number)
    except Refusal as refusal:
        if refusal.code == "no_such_import":
            raise Http404 from None
        messages.error(request, str(refusal))
        return redirect("imports", project.slug)
    back = reverse("imports", args=[project.slug])
    job = jobs.ask(JobKind.UNDO, member.user, project, {"number": number}, back=back, subject=record.origin)
    return redirect(follow(request, job))


@access.requires(Role.REVIEWER)
def confirm(request: HttpRequest, member: Member, number: int) -> HttpResponse:
    project = member.project
    record = get_object_or_404(undoing.listed(project), number=number)
    form = MistakeForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            confirming.confirm(member, number, form.cleaned_data["reason"])
        except Refusal as refusal:
            messages.error(request, str(refusal))
        else:
            messages.success(request, _("Import {number} is confirmed as a mistake.").format(number=number))
        return redirect("imports", project.slug)
    awaited = number in confirming.awaited(project)
    context = {"record": record, "form": form, "awaited": awaited, "outcome": summary.outcome(record.counts)}
    return render(request, "server/transfer/confirm.html", context)
