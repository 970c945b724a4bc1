"""Letting a person in, and whose wrong passwords are counted together.

Behind a proxy all visitors share one address, and a header that names theirs can be forged. So a browser that has
signed in to an account keeps a cookie which gives it a count of its own: strangers cannot pause it.
"""

import secrets
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.urls import reverse

from kappadesk.domain.scale import fold
from kappadesk.domain.text import storable
from labeling import languages

_COOKIE = "kappadesk_browser"
_REMEMBERED = timedelta(days=365)


class WithoutPassword(ModelBackend):
    """For the sessions that no password began. They last when passwords are turned off, and the others end."""

    def authenticate(self, *request: Any, **credentials: Any) -> None:
        return None


def enter(request: HttpRequest, user: User, going_to: str = "") -> HttpResponse:
    """Sign in someone whom a link or the sign-on provider has vouched for."""
    by_password = settings.PASSWORDS and user.has_usable_password()
    login(request, user, settings.PASSWORD_BACKEND if by_password else f"{__name__}.WithoutPassword")
    languages.carry_over(request, user)
    response = HttpResponseRedirect(going_to or reverse("projects"))
    remember_browser(response, user)
    return response


def throttled_name(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """Other spellings of a name earn no further tries."""
    name = _spelt_alike((credentials or {}).get("username") or request.POST.get("username", ""))
    browser = request.get_signed_cookie(_COOKIE, None, salt=name, max_age=_REMEMBERED)
    # No folded name holds a line break, so none can be typed to look like another’s known browser.
    return f"{name}\n{browser}" if browser else name


def remember_browser(response: HttpResponseBase, user: User) -> None:
    safe = {"secure": settings.SESSION_COOKIE_SECURE, "httponly": True, "samesite": "Lax"}
    response.set_signed_cookie(_COOKIE, secrets.token_hex(16), _spelt_alike(user.username), max_age=_REMEMBERED, **safe)


def _spelt_alike(name: str) -> str:
    return storable(fold(name)[:150])
