"""One-time links: how people get in, with no mail server and no default password."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from labeling import log
from labeling.models import Link, LinkPurpose, Member, Project, Role

LIFETIMES = {
    LinkPurpose.FIRST_ADMIN: timedelta(days=1),
    LinkPurpose.INVITATION: timedelta(days=7),
    LinkPurpose.RESET: timedelta(days=1),
    LinkPurpose.SIGN_IN: timedelta(days=1),
}


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def issue(
    purpose: LinkPurpose,
    *,
    user: User | None = None,
    project: Project | None = None,
    role: Role | None = None,
    issuer: str = "",
) -> str:
    """The path of a new link. It cannot be recovered later."""
    token = secrets.token_urlsafe(32)
    expires = timezone.now() + LIFETIMES[purpose]
    Link.objects.create(
        digest=digest(token), purpose=purpose, user=user, project=project, role=role, issuer=issuer, expires=expires
    )
    return reverse("link", args=[token])


def first_admin() -> str | None:
    """A link that makes its user the site's admin, while the site has none. It replaces any earlier one."""
    Link.objects.filter(purpose=LinkPurpose.FIRST_ADMIN).delete()
    return None if User.objects.filter(is_superuser=True).exists() else issue(LinkPurpose.FIRST_ADMIN)


def invite(admin: Member, role: Role) -> str:
    log.record(admin.project, admin.name, "invitation_made", role=role)
    return issue(LinkPurpose.INVITATION, project=admin.project, role=role, issuer=admin.name)


def withdraw(admin: Member, invitation: Link) -> None:
    log.record(admin.project, admin.name, "invitation_withdrawn", role=invitation.role)
    invitation.delete()


def reset(admin: Member, member: Member) -> str:
    """Whoever holds the link owns the account, so the admin must already control all that the account can reach."""
    if hasattr(member.user, "identity"):
        sentence = _("{name} signs in by single sign-on, and has no password here.")
        raise Refusal("signs_on", sentence, name=member.name)
    controlled = admin.user.memberships.filter(role=Role.ADMIN, removed=False).values("project")
    elsewhere = member.user.memberships.filter(removed=False).exclude(project__in=controlled)
    if not admin.user.is_superuser and (member.user.is_superuser or elsewhere.exists()):
        sentence = _("{name} also works in a project that you do not administer. Ask the site’s admin.")
        raise Refusal("account_reaches_further", sentence, name=member.name)
    # A new link is the way to take back one that went astray.
    end_all(member.user)
    log.record(admin.project, admin.name, "password_link_made", name=member.name)
    return issue(LinkPurpose.RESET, user=member.user, project=admin.project, issuer=admin.name)


def end_all(user: User) -> None:
    """End every link into this account. Call it whenever the way in changes hands, or is taken away."""
    Link.objects.filter(user=user).delete()


def live() -> QuerySet[Link]:
    return Link.objects.filter(expires__gt=timezone.now())


def find(token: str) -> Link | None:
    return live().select_related("project", "user").filter(digest=digest(token)).first()


def use(link: Link) -> None:
    """Of two requests that bring the same link, one is refused."""
    if not Link.objects.filter(pk=link.pk).delete()[0]:
        raise Refusal("link_used", _("This link has just been used. Ask for a new one."))
