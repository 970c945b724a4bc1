"""A second person's word that an undone import was a mistake. Its labels then hold no verdict back."""

from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from labeling import locking, log
from labeling.models import Member, Project
from labeling.snapshots import snapshot
from reports.loading import undone
from reports.loading.studies import load_study
from reports.models import UndoneReference


def awaited(project: Project) -> set[int]:
    """The numbers of the undone imports whose labels the report puts back."""
    if not UndoneReference.objects.filter(source__project=project).exists():
        return set()
    with snapshot(project.pk):
        studies = map(load_study, project.asked)
        return {lost.number for one in studies for lost in undone.left_out(one.criterion, one.pool, one.study)}


def confirm(member: Member, number: int, reason: str) -> None:
    if not reason.strip():
        raise Refusal("no_reason", _("Say what was wrong with it. The log and the report keep the reason."))
    needed = number in awaited(member.project)
    with locking.turn(member.project) as project:
        if not needed or number in undone.confirmed(project):
            raise Refusal("nothing_to_confirm", _("Import {number} needs no confirmation."), number=number)
        if project.imports.get(number=number).undone_by == member.name:
            raise Refusal("own_undo", _("You undid this import, so another reviewer or admin has to confirm it."))
        log.record(project, member.name, "undo_confirmed", number=number, reason=reason.strip())
