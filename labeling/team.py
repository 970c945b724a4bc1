"""Joining and leaving a project."""

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from labeling import links, locking, log, queue, raters
from labeling.models import Link, LinkPurpose, Member, Project, Role


def join(project: Project, user: User, role: Role, actor: str) -> Member:
    """Give the user this role, whether they are new, present or were removed."""
    with locking.turn(project) as current:
        if role < Role.ADMIN:
            _stand_down(project, user, actor)
        # A password link that an admin made for this account must not come to reach more than it did then.
        Link.objects.filter(user=user, purpose=LinkPurpose.RESET).delete()
        member = project.members.filter(user=user).first()
        member = member or Member(project=project, user=user, rater=raters.free_name(project, user.username))
        member.role, member.removed, member.by_group = role, False, actor == log.SIGN_ON
        if role == Role.AUDITOR:
            member.holds = None
        member.save()
        log.record(project, actor, "role_given", name=user.username, role=role)
        queue.apply_overlap(current)
    return member


def remove(member: Member, actor: str) -> None:
    """Their labels stay, and still count."""
    with locking.turn(member.project) as current:
        _stand_down(member.project, member.user, actor)
        Member.objects.filter(pk=member.pk).update(removed=True, holds=None, by_group=actor == log.SIGN_ON)
        links.end_all(member.user)
        log.record(member.project, actor, "member_removed", name=member.name)
        queue.apply_overlap(current)


def _stand_down(project: Project, user: User, actor: str) -> None:
    admins = list(project.members.filter(role=Role.ADMIN, removed=False).values_list("user", flat=True))
    # Whom the organisation takes out of a group goes, even if the site's operator must then name a new admin.
    if admins == [user.pk] and actor != log.SIGN_ON:
        sentence = _("{name} is the only admin. Make someone else an admin first.")
        raise Refusal("only_admin", sentence, name=user.username)
    # Else a former admin could come back through a link or a token that they had kept.
    project.links.filter(issuer=user.username).delete()
    Link.objects.filter(issuer=user.username, user__memberships__project=project).delete()
    project.tokens.filter(issuer=user.username).delete()
