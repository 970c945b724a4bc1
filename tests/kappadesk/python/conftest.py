import functools

import httpx2
import pytest
from django.core import signals
from django.db import close_old_connections

import kappadesk
from labeling import tokens
from labeling.models import Role
from server.wsgi import application
from tests import build


class Line(httpx2.WSGITransport):
    """The site in this process. While `cut` says so of a request, it is served and its answer is lost."""

    def cut(self, request):
        return False

    def handle_request(self, request):
        response = super().handle_request(request)
        if self.cut(request):
            raise httpx2.ReadError("The line is down.")
        return response


@pytest.fixture
def admin(db):
    return build.member(build.project(), "admin")


@pytest.fixture
def line(admin, monkeypatch):
    # As Django's own test client does: the test's transaction must outlive each request.
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    made = Line(app=application)
    monkeypatch.setattr(httpx2, "Client", functools.partial(httpx2.Client, transport=made))
    monkeypatch.setenv("KAPPADESK_URL", "http://testserver")
    monkeypatch.setenv("KAPPADESK_TOKEN", tokens.issue(admin, "ci", Role.ADMIN))
    yield made
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


@pytest.fixture
def client(line):
    with kappadesk.Client(patience=0) as made:
        yield made
