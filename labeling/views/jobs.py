"""Following a job to its outcome, and finding it again."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from labeling import access, job_files, jobs
from labeling.models import Job, Member, Role


def follow(request: HttpRequest, job: Job) -> str:
    """The address to go to once a job is asked for: its outcome if that comes at once, and else its page."""
    jobs.wait(job)
    return job.page if job.running or job.has_download else _conclude(request, job)


@never_cache
def page(request: HttpRequest, job_pk: int) -> HttpResponse:
    job = _own(request, job_pk)
    context = {"job": job, "no_worker": jobs.has_no_worker(job)}
    if "HX-Request" in request.headers:
        if "ended" in request.GET:
            return HttpResponseClientRedirect(job.page)
        return render(request, "labeling/jobs/progress.html", context)
    member = _member(job)
    project = member.project if member else None
    if not (job.running or (project and job.has_download)):
        return redirect(_conclude(request, job))
    response = render(request, "labeling/jobs/job.html", context | {"member": member, "project": project})
    if project and job.has_download and not job.seen:
        Job.objects.filter(pk=job.pk).update(seen=True)
        response["Refresh"] = f"0; url={reverse('job_file', args=[project.slug, job.pk])}"
    return response


@require_POST
def cancel(request: HttpRequest, job_pk: int) -> HttpResponse:
    job = _own(request, job_pk)
    if not jobs.cancel(job):
        messages.warning(request, _("It was too late to cancel."))
    return redirect(job.page)


@access.requires(Role.REVIEWER)
def index(request: HttpRequest, member: Member) -> HttpResponse:
    found = Job.objects.filter(project=member.project.pk).select_related("user").order_by("-pk")
    return render(request, "labeling/jobs/jobs.html", {"jobs": found[:100]})


@access.requires(Role.REVIEWER)
def file(request: HttpRequest, member: Member, job_pk: int) -> HttpResponseBase:
    """Only for the person who asked, since it is they who are recorded as having seen its answers."""
    job = _own(request, job_pk)
    if job.project != member.project.pk or not job.has_download:
        raise Http404
    content = job_files.read(job.bundle, job.subject)
    response = StreamingHttpResponse(content, content_type=job.arguments["content_type"])
    response["Content-Disposition"] = content_disposition_header(True, job.subject) or "attachment"
    # So that a browser can tell a download that was cut short.
    response["Content-Length"] = job.arguments["size"]
    return response


def _own(request: HttpRequest, pk: int) -> Job:
    return get_object_or_404(Job, pk=pk, user=access.user_of(request))


def _member(job: Job) -> Member | None:
    found = Member.objects.filter(project=job.project or 0, user=job.user_id, removed=False)
    return found.select_related("project", "user").first()


def _conclude(request: HttpRequest, job: Job) -> str:
    Job.objects.filter(pk=job.pk).update(seen=True)
    for level, sentence in job.notices:
        messages.add_message(request, level, sentence)
    return job.url if job.project is None or _member(job) else reverse("projects")
