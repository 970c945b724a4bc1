"""Django's sessions and signed-in user, read by prepared queries: every request begins with these two."""

from functools import partial
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.middleware import AuthenticationMiddleware
from django.contrib.auth.models import AnonymousUser, User
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models.functions import Now
from django.http import HttpRequest
from django.utils.crypto import constant_time_compare
from django.utils.functional import SimpleLazyObject

from kappadesk.domain.text import is_storable
from labeling.prepared import Prepared, Slot

_sessions = Prepared(
    lambda: Session.objects.filter(session_key=Slot("key"), expire_date__gt=Now()).only("session_data")
)
_users = Prepared(lambda: User.objects.filter(pk=Slot("user"), is_active=True).defer("last_login", "date_joined"))


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        key = self.session_key or ""
        for stored in _sessions(key=key) if is_storable(key) else ():
            return self.decode(stored.session_data)
        self._session_key = None
        return {}


class Authentication(AuthenticationMiddleware):
    def process_request(self, request: HttpRequest) -> None:
        request.user = SimpleLazyObject(partial(_user, request))  # type: ignore[assignment]


def _user(request: HttpRequest) -> User | AnonymousUser:
    """Anything but a session that is plainly in order is left to Django, which ends it if need be."""
    session = request.session
    if session.get(auth.BACKEND_SESSION_KEY) in settings.AUTHENTICATION_BACKENDS:
        for user in _users(user=int(session[auth.SESSION_KEY])):
            if constant_time_compare(session.get(auth.HASH_SESSION_KEY, ""), user.get_session_auth_hash()):
                return user
    return auth.get_user(request)
