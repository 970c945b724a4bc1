"""Which language a page is in: the person’s choice, else the browser’s.

The choice is kept with the account, and copied into the session at sign-in so that no page needs a query for it.
"""

from collections.abc import Callable

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponseBase
from django.utils import translation
from django.utils.cache import patch_vary_headers

from labeling.models import Preference

Responder = Callable[[HttpRequest], HttpResponseBase]
_KEY = "language"


def by_browser(respond: Responder) -> Responder:
    """Unlike Django’s LocaleMiddleware, it leaves no language on the thread for what runs there next."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        with translation.override(translation.get_language_from_request(request)):
            response = respond(request)
        patch_vary_headers(response, ["Accept-Language"])
        return response

    return middleware


def by_choice(respond: Responder) -> Responder:
    """It stands after the session’s middleware, and within `by_browser`, which puts the language back."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if chosen := request.session.get(_KEY):
            translation.activate(chosen)
        return respond(request)

    return middleware


def choose(request: HttpRequest, language: str) -> None:
    request.session[_KEY] = language
    if isinstance(request.user, User):
        Preference.objects.update_or_create(user=request.user, defaults={"language": language})


def carry_over(request: HttpRequest, user: User) -> None:
    """At sign-in. A choice made on the sign-in page is newer than the account’s."""
    kept = Preference.objects.filter(user=user).values_list("language", flat=True)
    if language := request.session.get(_KEY) or kept.first():
        choose(request, language)
