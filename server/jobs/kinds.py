"""What each kind of job does. Each gives the fields of its outcome, and does not act again if `job.act` is set."""

from collections.abc import Callable, Iterator
from typing import Any

from django.contrib.messages import SUCCESS
from django.utils.translation import gettext as _

from kappadesk.audit.frozen import ReportOptions
from kappadesk.domain.refusal import Refusal
from labeling import job_files, unlisted
from labeling.models import JobKind, Project
from reports.confident import choosing
from reports.signoff import freezing
from server.jobs.imports import import_upload
from server.jobs.lease import Lease
from server.transfer import downloads, undoing


def undo(lease: Lease) -> dict[str, Any]:
    job, number = lease.job, lease.job.arguments["number"]
    if job.act is None:
        undoing.undo(lease.project, number, job.user.username, lease.progress)
    return {"notices": [[SUCCESS, _("Import {number} is undone.").format(number=number)]]}


def freeze(lease: Lease) -> dict[str, Any]:
    project, given, actor = lease.project, lease.job.arguments, lease.job.user.username
    if lease.job.act is not None:
        return {"url": freezing.numbered(project, lease.job.act["number"]).url}
    criterion = project.criteria.get(number=given["criterion"]) if given["criterion"] else None
    if criterion and "part_of" in given:
        report = choosing.freeze(criterion, actor, given["part_of"], given["purpose"], progress=lease.progress)
    else:
        compare = given["compare"] and tuple(given["compare"])
        options = ReportOptions(project.seed, given["judge"], compare, given["success"])
        report = freezing.freeze(project, actor, options, criterion, given["purpose"], progress=lease.progress)
    return {"url": report.url}


def export(lease: Lease) -> dict[str, Any]:
    """Each attempt writes a bundle of its own, named after its holder."""
    job, project = lease.job, lease.project
    member = project.members.filter(user=job.user, removed=False).first()
    if member is None:
        raise Refusal("not_a_member", _("You are no longer a member of this project."))
    file = downloads.prepare(member, **job.arguments)
    expected = _expected_lines(project, job.arguments["what"])

    def content() -> Iterator[bytes]:
        lines = 0
        for text in file.text:
            lines += text.count("\n")
            lease.progress(min(lines, expected), expected)
            yield text.encode()

    size = job_files.store(job.holder, file.name, content())
    return {
        "bundle": job.holder,
        "subject": file.name,
        "arguments": {"content_type": file.content_type, "size": size},
    }


def _expected_lines(project: Project, what: str) -> int:
    """Roughly, for the progress bar."""
    return project.size * (max(1, project.judges.filter(retired=None).count()) if what == "labels" else 1)


def erase(lease: Lease) -> dict[str, Any]:
    """The page has unlisted the project already."""
    remains = unlisted.Unlisted(lease.job.project or 0)
    if remains.claim(unlisted.rows()):
        remains.erase(lease.progress)
    return {"notices": [[SUCCESS, _("“{name}” is deleted.").format(name=lease.job.subject)]]}


KINDS: dict[JobKind, Callable[[Lease], dict[str, Any]]] = {
    JobKind.IMPORT: import_upload,
    JobKind.UNDO: undo,
    JobKind.FREEZE: freeze,
    JobKind.EXPORT: export,
    JobKind.DELETE: erase,
}
