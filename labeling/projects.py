"""Creating, configuring and deleting a project."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import CASCADE, ForeignObjectRel, QuerySet
from django.utils.text import slugify

from labeling import locking, log, queue, team
from labeling.models import Project, Role, Rubric
from labeling.policy import Policy
from labeling.refusal import Refusal
from labeling.scale import Scale, ScaleError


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
) -> Project:
    """A project with its first rubric. With no `admin` it has no members yet, as when a command creates it."""
    try:
        scale.check()
    except ScaleError as error:
        raise Refusal(str(error)) from None
    slug = slug_of(name)
    if not slug or len(name) > 120:
        raise Refusal("A project’s name has a letter or a digit in it, and at most 120 characters.")
    actor = admin.username if admin else log.COMMAND_LINE
    try:
        with transaction.atomic():
            project = Project.objects.create(
                slug=slug, name=name, labels=list(scale.labels), ordinal=scale.ordinal, seed=seed, simulated=simulated
            )
            defined = [[label, (definitions or {}).get(label, "")] for label in scale.labels]
            Rubric.objects.create(project=project, number=1, text=text, definitions=defined, author=actor)
            log.record(project, actor, "created the project", name)
            if admin:
                team.join(project, admin, Role.ADMIN, actor)
    except IntegrityError:
        raise Refusal(f"There is already a project called “{slug}”. Choose another name.") from None
    return project


def set_policy(project: Project, policy: Policy, actor: str) -> None:
    with locking.turn(project) as current:
        old, new = asdict(current.policy), asdict(policy)
        if changes := [f"{name} {old[name]} → {new[name]}" for name in new if old[name] != new[name]]:
            Project.objects.filter(pk=project.pk).update(thresholds=new)
            log.record(project, actor, "changed the policy", "; ".join(changes))
    project.thresholds = new


def set_overlap(project: Project, percent: int | None, size: int, actor: str) -> None:
    with locking.turn(project):
        project.overlap, project.overlap_size = percent, size
        project.save(update_fields=["overlap", "overlap_size"])
        queue.apply_overlap(project)
        share = "automatic" if percent is None else f"{percent}%"
        log.record(project, actor, "changed the overlap", f"{share}, {size} labels a case")


def set_fields(project: Project, fields: list[str], actor: str) -> None:
    with locking.turn(project):
        project.fields = fields
        project.save(update_fields=["fields"])
        log.record(project, actor, "chose the fields", ", ".join(fields))


def delete(project: Project, actor: str) -> None:
    with locking.turn(project):
        log.record(project, actor, "deleted the project", project.name)
        _erase(Project.objects.filter(pk=project.pk))


def _erase(rows: QuerySet[Any]) -> None:
    """Cascade with one statement a table. Django's own cascade would load every case and label first."""
    for relation in rows.model._meta.get_fields(include_hidden=True):
        if isinstance(relation, ForeignObjectRel) and relation.on_delete is CASCADE:
            _erase(relation.related_model._base_manager.filter(**{f"{relation.field.name}__in": rows}))
    rows._raw_delete(rows.db)
