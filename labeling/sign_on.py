"""Single sign-on: whose account a person from the provider has, and which roles their groups give them."""

import re
from collections.abc import Mapping
from itertools import count
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from labeling import links, log, team
from labeling.models import Event, Identity, Member, Project, Role

Claims = Mapping[str, Any]


def account_for(claims: Claims) -> User:
    """The account of this issuer and subject, made if need be. A name or an address can be anyone's, so finds none."""
    with transaction.atomic():
        if known := _identity(claims):
            return known.user
        given = next(claims[key] for key in ("preferred_username", "email", "name", "sub") if claims.get(key))
        user = User.objects.create_user(free_name(str(given)))
        Identity.objects.create(user=user, issuer=claims["iss"], subject=claims["sub"])
        return user


def connect(user: User, claims: Claims) -> None:
    """Make the provider the way into an account that was there before. Its password ends, or it would outlast a ban."""
    with transaction.atomic():
        if (known := _identity(claims)) and known.user != user:
            # Signing in before connecting is an easy slip, and leaves an account that holds nothing.
            if _has_a_past(known.user):
                sentence = _("That sign-on already opens the account {name}. The site’s operator can disconnect it.")
                raise Refusal("identity_taken", sentence, name=known.user.username)
            follow_groups(known.user, {})
            known.delete()
        Identity.objects.update_or_create(user=user, defaults={"issuer": claims["iss"], "subject": claims["sub"]})
        user.set_unusable_password()
        user.save(update_fields=["password"])
        links.end_all(user)


def _has_a_past(user: User) -> bool:
    """Under another name, its owner could sign a second time, or label what they have seen as if blind."""
    members = user.memberships.all()
    return (
        user.is_superuser
        or members.exclude(by_group=True, has_labelled=False, shown_through=0).exists()
        or members.filter(exposures__isnull=False).exists()
        or Event.objects.filter(project__in=members.values("project"), actor=user.username).exists()
    )


def disconnect(user: User) -> None:
    """Its sessions end too, and so do the roles that came from groups."""
    with transaction.atomic():
        follow_groups(user, {})
        Identity.objects.filter(user=user).delete()
        user.set_unusable_password()
        user.save(update_fields=["password"])


def follow_groups(user: User, claims: Claims) -> None:
    """Give and take the roles that groups map to. What an admin has decided about a person stands, a removal too."""
    groups = claims.get(settings.OIDC_GROUPS_CLAIM) or []
    due: dict[str, Role] = {}
    for group in groups if isinstance(groups, list) else [groups]:
        for slug, name in settings.OIDC_ROLES.get(str(group), {}).items():
            role = Role[name.upper()]
            due[slug] = max(role, due.get(slug, role))
    members = {member.project.slug: member for member in Member.objects.filter(user=user).select_related("project")}
    for slug, held in members.items():
        if held.by_group and not held.removed and slug not in due:
            team.remove(held, log.SIGN_ON)
    for project in Project.objects.filter(slug__in=due):
        member, role = members.get(project.slug), due[project.slug]
        if member is None or (member.by_group and (member.removed or member.role != role)):
            team.join(project, user, role, log.SIGN_ON)


def _identity(claims: Claims) -> Identity | None:
    return Identity.objects.select_related("user").filter(issuer=claims["iss"], subject=claims["sub"]).first()


def free_name(given: str) -> str:
    """A user name like this one that nobody has."""
    wanted = re.sub(r"[^\w.@+-]+", ".", User.normalize_username(given)).strip(".")[:140] or "person"
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if not User.objects.filter(username__iexact=name).exists())
