"""Creating, configuring and deleting a project."""

from collections.abc import Mapping
from dataclasses import asdict

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils.text import slugify
from django.utils.translation import gettext as _

from kappadesk.domain.messages import ENGLISH
from kappadesk.domain.policy import Policy
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale
from labeling import criteria, locking, log, many_rows, queue, team, unlisted
from labeling.models import Criterion, Project, Role


def slug_of(name: str) -> str:
    return slugify(name, allow_unicode=True)[:60]


def create(
    name: str,
    scale: Scale,
    *,
    admin: User | None = None,
    text: str = "",
    definitions: Mapping[str, str] | None = None,
    seed: int = 0,
    simulated: bool = False,
    scale_in_use: bool = False,
    criterion: str = "",
    may_not_apply: bool = False,
    language: str = ENGLISH,
) -> Project:
    """A project with its first criterion. With no `admin` it has no members yet, as when a command creates it.

    A `scale_in_use` comes from another project, and may keep a second "can't tell", which release 1 allowed.
    """
    scale.check(kept=scale.labels if scale_in_use else ())
    slug = slug_of(name)
    if not slug or len(name) > 120:
        raise Refusal("bad_name", _("A project’s name has a letter or a digit in it, and at most 120 characters."))
    actor = admin.username if admin else log.COMMAND_LINE
    try:
        with transaction.atomic():
            project = Project.objects.create(slug=slug, name=name, seed=seed, simulated=simulated, language=language)
            first = criteria.create(
                project, "", scale, actor, text=text, definitions=definitions, may_not_apply=may_not_apply
            )
            log.record(project, actor, "project_created", name=name)
            if criterion:
                criteria.rename(first, criterion, actor)
            if admin:
                team.join(project, admin, Role.ADMIN, actor)
    except IntegrityError:
        sentence = _("There is already a project called “{slug}”. Choose another name.")
        raise Refusal("name_taken", sentence, slug=slug) from None
    return project


def set_policy(criterion: Criterion, policy: Policy, actor: str) -> None:
    policy.check_labels(criterion.labels)
    locking.before_revising(criterion.project)
    with locking.turn(criterion.project) as project:
        stored = project.criteria.filter(pk=criterion.pk)
        old, new = asdict(stored.get().policy), asdict(policy)
        if changes := [(name, old[name], new[name]) for name in new if old[name] != new[name]]:
            stored.update(thresholds=new)
            log.record(project, actor, "policy_changed", criterion=criterion.name, changes=changes)
    criterion.thresholds = new


def set_overlap(project: Project, percent: int | None, size: int, actor: str) -> None:
    with locking.turn(project) as current:
        current.overlap, current.overlap_size = percent, size
        current.save(update_fields=["overlap", "overlap_size"])
        queue.apply_overlap(current)
        log.record(current, actor, "overlap_changed", percent=percent, size=size)
    project.overlap, project.overlap_size = percent, size


def set_fields(project: Project, fields: list[str], actor: str) -> None:
    locking.before_revising(project)
    with locking.turn(project) as current:
        hidden = [name for name in current.fields if name not in fields]
        added = [name for name in fields if name not in current.fields]
        project.fields = fields
        project.save(update_fields=["fields"])
        queue.rewind(project)
        log.record(project, actor, "fields_chosen", fields=fields, hidden=hidden, added=added)


def delete(project: Project, actor: str) -> None:
    unlist(project, actor).erase()


def unlist(project: Project, actor: str) -> unlisted.Unlisted:
    """After this short turn it is gone for everyone, and its name is free. Its cases and labels remain to be erased."""
    remains = unlisted.Unlisted(project.pk)
    with locking.turn(project) as current:
        log.record(project, actor, "project_deleted", name=project.name)
        current.members.update(removed=True)
        many_rows.delete(Project, [project.pk], sparing=unlisted.case_models())
        remains.claim(Project.objects.all())
    return remains
