"""Reads the variables of single sign-on. A mistake in them stops the start, and not somebody's sign-in."""

from typing import Literal
from urllib.parse import urlsplit

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def check(issuer: str, client_id: str, secret: str, passwords: bool) -> None:
    if issuer and not _is_private(issuer):
        raise Refusal("bad_setting", _("KAPPADESK_OIDC_ISSUER must be an address that begins with https://."))
    if len({bool(issuer), bool(client_id), bool(secret)}) > 1:
        sentence = _("Single sign-on needs KAPPADESK_OIDC_ISSUER, KAPPADESK_OIDC_CLIENT_ID and KAPPADESK_OIDC_SECRET.")
        raise Refusal("bad_setting", sentence)
    if not passwords and not issuer:
        raise Refusal("bad_setting", _("Set up single sign-on before you turn KAPPADESK_PASSWORDS off."))


def _is_private(issuer: str) -> bool:
    """Whether nobody on the way could read or change what the provider says."""
    try:
        address = urlsplit(issuer)
    except ValueError:
        return False
    return address.scheme == "https" or (address.scheme == "http" and address.hostname in _LOOPBACK)


def passwords(text: str) -> bool:
    if text.lower() not in ("", "on", "off"):
        raise Refusal("bad_setting", _("KAPPADESK_PASSWORDS is either on or off."))
    return text.lower() != "off"


def roles(text: str) -> dict[str, dict[str, str]]:
    """The role that each group gives in each project."""
    if not text:
        return {}
    from pydantic import TypeAdapter, ValidationError

    shape = dict[str, dict[str, Literal["auditor", "annotator", "reviewer", "admin"]]]
    try:
        return TypeAdapter(shape).validate_json(text)  # type: ignore[return-value]
    except ValidationError:
        sentence = _("KAPPADESK_OIDC_ROLES is JSON like {example}. A role is auditor, annotator, reviewer or admin.")
        raise Refusal("bad_setting", sentence, example='{"GROUP": {"PROJECT": "reviewer"}}') from None
