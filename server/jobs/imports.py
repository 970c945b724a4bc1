"""The job that imports uploaded files, into a project or as a new one."""

from typing import Any

from django.contrib.messages import SUCCESS, WARNING
from django.db import transaction
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from kappadesk.domain.wording import paragraph
from labeling.models import Job, JobState, Project
from server.jobs.lease import Lease
from server.transfer import importing, summary, travelling, uploads
from server.transfer.views.upload import forms_of, options_of


def import_upload(lease: Lease) -> dict[str, Any]:
    job = lease.job
    if job.act is not None:
        return {"url": lease.project.url, "notices": [[SUCCESS, summary.outcome(job.act)]]}
    try:
        with travelling.received(job.arguments["token"], job.bundle):
            notices = _import(lease)
    except Exception:
        if job.arguments["creates"]:
            delete_what_it_created(job)
        raise
    return {"url": lease.project.url, "notices": notices}


def _import(lease: Lease) -> list[list[Any]]:
    job = lease.job
    target = None if job.arguments["creates"] else lease.project
    try:
        upload = uploads.find(job.user, target, job.arguments["token"])
    except uploads.Gone:
        sentence = _("Those files are no longer waiting: they were imported, discarded or left too long.")
        raise Refusal("upload_gone", sentence) from None
    upload.choices = job.arguments["choices"]
    form, naming = forms_of(upload)
    assert form.is_valid() and naming.is_valid(), "the page has checked them"
    dataset = upload.read(options_of(target, upload, form, naming))
    if job.project is None:
        # In one transaction, so that the next attempt finds the project and does not make another.
        with transaction.atomic():
            lease.save(project=importing.create_for(naming.cleaned_data["name"], dataset, job.user).pk)
    how = {name: form.cleaned_data[name] for name in ("replace", "batch")}
    stored = importing.import_dataset(lease.project, dataset, job.user.username, progress=lease.progress, **how)
    upload.discard()
    warnings = [[WARNING, note] for note in stored.notes[len(dataset.notes) :] if note != stored.placed]
    return [[SUCCESS, paragraph(str(stored), stored.placed)], *warnings]


def delete_what_it_created(job: Job) -> None:
    """Unless the job has gone to another worker, which carries on with that project."""
    ours = Job.objects.filter(pk=job.pk, holder=job.holder, act__isnull=True).exclude(state=JobState.FINISHED)
    empty = Project.objects.filter(pk=job.project or 0, size=0).first()
    if empty and ours.update(project=None):
        importing.delete_if_empty(empty, job.user.username)
