"""Files, then a preview, then the import: into a project, or as a new one."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from kappadesk.files import Dataset, Options, limits
from kappadesk.files.preview import Preview
from kappadesk.files.sheets import stem
from labeling import access, jobs
from labeling.models import Job, JobKind, JobState, Project, Role
from labeling.views.jobs import follow
from server.transfer import lease, outlook, reading, travelling, uploads
from server.transfer.views import choices
from server.transfer.views.forms import FilesForm, NamingForm, ReadingForm

_BUTTONS = ("csrfmiddlewaretoken", "import", "fix")


def into_project(view: Callable[..., HttpResponse]) -> access.View:
    return access.requires(Role.ADMIN)(lambda request, member, **parts: view(request, member.project, **parts))


def as_new_project(view: Callable[..., HttpResponse]) -> access.View:
    def guarded(request: HttpRequest, **parts: str) -> HttpResponseBase:
        if not access.may_create_projects(access.user_of(request)):
            raise PermissionDenied(_("Only an admin can start a project. Ask one to make you an admin of theirs."))
        response = view(request, None, **parts)
        response["Cache-Control"] = "no-store"
        return response

    return guarded


def choose_files(request: HttpRequest, project: Project | None) -> HttpResponse:
    form = FilesForm(request.POST, request.FILES) if request.method == "POST" else FilesForm()
    if form.is_valid():
        upload = uploads.keep(access.user_of(request), project, form.cleaned_data["chosen"])
        return redirect(_url(project, "_preview", upload.token))
    limit = {"mebibytes": limits.FILE_BYTES // limits.MIB, "rows": limits.ROWS}
    return render(request, "server/transfer/upload.html", {"form": form, "limit": limit})


def check_files(request: HttpRequest, project: Project | None, token: str) -> HttpResponse:
    job = _job_of(request, token)
    if job and job.running:
        return redirect(job.page)
    try:
        upload = uploads.find(access.user_of(request), project, token)
        if job:
            # A worker on another machine has imported a copy.
            upload.discard()
            raise uploads.Gone
    except uploads.Gone:
        messages.warning(
            request, _("Those files are no longer waiting: they were imported, discarded or left too long.")
        )
        return redirect(_url(project))
    if request.method == "POST":
        return redirect(_act(request, project, upload))
    form, naming = forms_of(upload)
    found, seen, options = Preview(), None, Options()
    error: Refusal | None
    try:
        options = options_of(project, upload, form, naming)
        with upload.previewed(options) as found:
            error = found.error
            seen = _outlook(project, found.dataset, form) if found.dataset else None
    except Refusal as refusal:
        error = refusal
    obstacles = [error] if error else seen.refusals if seen else []
    flags = " ".join(getattr(obstacle, "flags", "") for obstacle in obstacles)
    fields = seen.fields if seen else []
    in_view, more = form.parted(flags)
    context: dict[str, Any] = {
        "form": form,
        "in_view": in_view,
        "more": more,
        "naming": naming,
        "upload": upload,
        "preview": found,
        "outlook": seen,
        "hidden": [(name, why, choices.showing(found, name)) for name, shown, why in fields if not shown],
        "obstacles": obstacles,
        "unreadable": bool(found.error and not found.sheets),
        "sheets": list(
            choices.sheets(upload.choices, found, upload.names, {name: shown for name, shown, _why in fields})
        ),
        "criteria": list(choices.criteria(upload.choices, found, options)),
        "scale": (found.criteria[0].scale if len(found.criteria) == 1 else None) or options.scale,
        "fix": found.fix and json.dumps(choices.of_options(found.fix, found.sheets) | form.data_for(found.fix)),
        "namings": [
            (
                each.values["stem"],
                json.dumps({choices.name_of("rater", str(each.values["sheet"])): each.values["stem"]}),
            )
            for each in obstacles
            if each.code == "whose_labels"
        ],
        # Closed sections open when they hold the way out of an obstacle.
        "open_files": any(flag in flags for flag in ("--role", "--header-row", "--transpose")),
    }
    return render(request, "server/transfer/preview.html", context)


def _outlook(project: Project | None, dataset: Dataset, form: ReadingForm) -> outlook.Outlook:
    if project is None:
        return outlook.of_new_project(dataset)
    return outlook.of(project, dataset, replace=form.cleaned_data["replace"])


def _act(request: HttpRequest, project: Project | None, upload: uploads.Upload) -> str:
    """Do what the preview's button asks, and give the address to go to."""
    if "discard" in request.POST:
        upload.discard()
        return _url(project)
    sent = {name: str(request.POST[name]) for name in request.POST if name not in _BUTTONS}
    upload.choose(choices.merged(upload.choices, sent) | _fix(request.POST.get("fix", "")))
    form, naming = forms_of(upload)
    if "import" not in request.POST or not (form.is_valid() and naming.is_valid()):
        return request.path
    arguments = {"token": upload.token, "choices": upload.choices, "creates": project is None}
    user, subject, bundle = access.user_of(request), ", ".join(upload.names), travelling.send(upload)
    job = jobs.ask(JobKind.IMPORT, user, project, arguments, back=request.path, subject=subject, bundle=bundle)
    return follow(request, job)


def _job_of(request: HttpRequest, token: str) -> Job | None:
    """The job that has these files in hand, or has imported them."""
    own = Job.objects.filter(user=access.user_of(request), state__in=(JobState.RUNNING, JobState.FINISHED))
    return next((job for job in own.filter(kind=JobKind.IMPORT) if job.arguments["token"] == token), None)


def _fix(sent: str) -> dict[str, str]:
    with suppress(ValueError, AttributeError):
        return {name: str(value) for name, value in json.loads(sent).items()}
    return {}


def forms_of(upload: uploads.Upload) -> tuple[ReadingForm, NamingForm]:
    return ReadingForm(upload.choices), NamingForm({"name": stem(upload.names[0])[:120]} | upload.choices)


def options_of(project: Project | None, upload: uploads.Upload, form: ReadingForm, naming: NamingForm) -> Options:
    options = choices.applied(upload.choices, form.options())
    if project is None:
        return naming.applied(options)
    with lease.refusing_if_deleted(project):
        return reading.options_for(project, options)


def _url(project: Project | None, step: str = "", *token: str) -> str:
    if project is None:
        return reverse(f"project_from_file{step}", args=token)
    return reverse(f"upload{step}", args=[project.slug, *token])
