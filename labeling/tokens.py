"""API tokens: each acts in one project, with one role, until it is revoked."""

import secrets

from labeling import links, log
from labeling.models import Member, Role, Token

PREFIX = "kd_"


def issue(
    admin: Member, name: str, role: Role, secret: str = "", *, reads_cases: bool = True, makes_projects: bool = False
) -> str:
    """The secret itself, a random one unless it is given. Only its hash is kept."""
    secret = secret or PREFIX + secrets.token_urlsafe(32)
    Token.objects.create(
        project=admin.project,
        name=name,
        role=role,
        digest=links.digest(secret),
        issuer=admin.name,
        reads_cases=reads_cases,
        makes_projects=makes_projects,
    )
    log.record(
        admin.project, admin.name, "project_token_made" if makes_projects else "token_made", name=name, role=role
    )
    return secret


def revoke(admin: Member, token: Token) -> None:
    token.delete()
    log.record(admin.project, admin.name, "token_revoked", name=token.name)


def find(secret: str) -> Token | None:
    return Token.objects.select_related("project").filter(digest=links.digest(secret)).first()
