"""The round trip to an OpenID Connect provider. Authlib checks the state, the signature and the token's claims."""

import logging
from datetime import timedelta
from functools import cache
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.core import signing
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from kappadesk.domain.refusal import Refusal
from labeling import access, links, sign_in, sign_on

logger = logging.getLogger(__name__)
# So long after a ban at the provider, or a change of groups, a person can at most go on.
SESSION = timedelta(hours=12)
_ERRAND = "sign_on"


def connecting_address(request: HttpRequest) -> str:
    """Where the signed-in person connects their account. No other site can know it, so none can send them there."""
    return f"{reverse('sign_on')}?{urlencode({'connect': _proof(request)})}"


@login_not_required
@never_cache
def start(request: HttpRequest) -> HttpResponse:
    """A link and not a form: the content security policy lets no form lead to another site."""
    if not settings.OIDC_ISSUER:
        return redirect("projects")
    errand = {key: request.GET.get(key, "") for key in ("next", "link")}
    request.session[_ERRAND] = errand | {"connect": request.GET.get("connect") == _proof(request)}
    back = (settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")) + reverse("signed_on")
    try:
        return _provider().authorize_redirect(request, back)
    except (OSError, RuntimeError) as fault:
        return _failed(request, _unanswered(fault), 502)


@login_not_required
@never_cache
def finish(request: HttpRequest) -> HttpResponse:
    if not settings.OIDC_ISSUER:
        return redirect("projects")
    errand = request.session.pop(_ERRAND, {})
    try:
        claims = _claims(request)
        user = _account(request, errand, claims)
    except Refusal as refusal:
        return _failed(request, refusal, 403)
    except OSError as fault:
        return _failed(request, _unanswered(fault), 502)
    logger.info("%s signed on.", user.username)
    if settings.OIDC_ROLES and settings.OIDC_GROUPS_CLAIM not in claims:
        logger.warning("%s has no claim “%s”, only: %s", user.username, settings.OIDC_GROUPS_CLAIM, " ".join(claims))
    sign_on.follow_groups(user, claims)
    wanted = errand.get("next", "")
    response = sign_in.enter(request, user, wanted if url_has_allowed_host_and_scheme(wanted, None) else "")
    request.session.set_expiry(SESSION)
    return response


def _claims(request: HttpRequest) -> sign_on.Claims:
    from authlib.common.errors import AuthlibBaseError
    from joserfc.errors import JoseError

    try:
        return _provider().authorize_access_token(request)["userinfo"]
    except (AuthlibBaseError, JoseError, KeyError) as fault:
        logger.warning("A sign-on was refused: %s", fault)
        if request.GET.get("error") == "access_denied":
            raise Refusal("sign_on_denied", _("You cancelled, or the provider does not let you in here.")) from None
        sentence = _(
            "The provider’s answer was too old or not meant for this browser. Try again. If that fails too, "
            "the site’s operator will find the cause in the server’s log."
        )
        raise Refusal("sign_on_invalid", sentence) from None


def _account(request: HttpRequest, errand: dict[str, Any], claims: sign_on.Claims) -> User:
    with transaction.atomic():
        if errand.get("link"):
            link = links.find(errand["link"])
            if link is None or link.user is None:
                raise Refusal("link_gone", _("The link has been used or has expired. Ask an admin for a new one."))
            links.use(link)
            user = link.user
        elif errand.get("connect") and request.user.is_authenticated:
            user = access.user_of(request)
        else:
            return sign_on.account_for(claims)
        sign_on.connect(user, claims)
    messages.success(request, _("From now on you sign in to this account by single sign-on."))
    return user


def _proof(request: HttpRequest) -> str:
    return signing.Signer(salt=_ERRAND).signature(request.session.session_key or "")


def _unanswered(fault: Exception) -> Refusal:
    logger.warning("The sign-on provider did not answer as one: %r", fault)
    return Refusal("sign_on_unreachable", _("The sign-on provider is not answering. Try again in a moment."))


def _failed(request: HttpRequest, refusal: Refusal, status: int) -> HttpResponse:
    return render(request, "server/failure.html", {"title": _("Signing on failed"), "sentence": refusal}, status=status)


def _provider() -> Any:
    return _client(settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET, settings.OIDC_SCOPES)


@cache
def _client(issuer: str, client_id: str, secret: str, scopes: str) -> Any:
    """One for the process, since it keeps the provider's addresses and keys."""
    from authlib.integrations.django_client import OAuth

    return OAuth().register(
        "provider",
        client_id=client_id,
        client_secret=secret,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": f"openid {scopes}", "code_challenge_method": "S256", "default_timeout": 10},
    )
