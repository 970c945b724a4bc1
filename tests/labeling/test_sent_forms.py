import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connections
from django.test import Client

from labeling import links, sent_forms, tokens
from labeling.models import Link, Role, SentForm
from tests import build

PASSWORD = "seven quiet herons"


@pytest.fixture
def admin(db):
    return build.member(build.project(cases=60), "admin")


def filled(client, path, **values):
    """A form of the page at this path, as a browser would send it."""
    return {"csrfmiddlewaretoken": re.search(r'middlewaretoken" value="(\w+)"', client.get(path).text)[1]} | values


def at_once(client, path, form):
    """The two requests of a double click: both leave with the cookies of before."""

    def send(copy):
        try:
            return copy, copy.post(path, form)
        finally:
            connections.close_all()

    copies = [Client(enforce_csrf_checks=True) for _ in range(2)]
    for copy in copies:
        copy.cookies = deepcopy(client.cookies)
    with ThreadPoolExecutor() as pool:
        return list(pool.map(send, copies))


@pytest.mark.django_db(transaction=True)
def test_a_double_click_makes_one_account_and_signs_in_whichever_answer_arrives(admin):
    client, path = Client(), links.invite(admin, Role.ANNOTATOR)
    form = filled(client, path, username="new", password1=PASSWORD, password2=PASSWORD)
    for copy, answer in at_once(client, path, form):
        assert answer["Location"] == admin.project.url
        assert ">new<" in copy.get("/").text
        # The first answer’s cookies may arrive between the two clicks.
        assert copy.post(path, form)["Location"] == admin.project.url
    assert User.objects.filter(username="new").count() == 1


@pytest.mark.django_db(transaction=True)
def test_a_double_click_freezes_one_report(admin):
    build.judge(admin.project, "judge", {f"c{number}": "pass" for number in range(60)})
    client, page = build.client(admin), f"{admin.project.url}frozen/"
    answers = [answer["Location"] for _, answer in at_once(client, f"{page}new/", filled(client, page))]
    assert (answers, admin.project.frozen_reports.count()) == ([f"{page}1/"] * 2, 1)


@pytest.mark.parametrize(
    ("page", "values"),
    [("people", {"action": "invite"}), ("people", {"action": "reset"}), ("tokens", {"name": "ci", "role": 2})],
)
def test_a_reload_shows_the_same_secret_and_a_new_press_makes_another(admin, page, values):
    client, path = build.client(admin), f"{admin.project.url}settings/{page}/"
    form = filled(client, path, target=admin.pk, **values)

    def secret(sent):
        return re.search(r'id="secret"[^>]* value="([^"]+)"', client.get(client.post(path, sent)["Location"]).text)[1]

    first = secret(form)
    assert secret(form) == first
    assert Link.objects.count() + admin.project.tokens.count() == 1
    assert tokens.find(first) or Client().get(first).status_code == 200
    assert first[-20:] not in str(list(SentForm.objects.values()))
    assert secret(form | filled(client, path)) != first


def test_the_page_that_shows_a_new_link_is_up_to_date_when_reloaded(admin):
    client, path = build.client(admin), f"{admin.project.url}settings/people/"
    shown_at = client.post(path, filled(client, path, action="invite"))["Location"]
    link = re.search(r'id="secret"[^>]* value="([^"]+)"', client.get(shown_at).text)[1]
    assert link in client.get(shown_at).text
    assert link not in client.get(path).text

    colleague = build.client(build.member(admin.project, "admin-too"))
    colleague.cookies["kappadesk_new"] = client.cookies["kappadesk_new"]
    assert link not in colleague.get(shown_at).text

    invitation = Link.objects.get().pk
    Client().post(link, {"username": "newcomer", "password1": PASSWORD, "password2": PASSWORD})
    page = client.get(shown_at).text
    assert ("newcomer" in page, link in page) == (True, False)
    assert "already been used" in client.post(path, {"action": "withdraw", "target": invitation}, follow=True).text


def test_going_back_to_a_removal_says_that_it_is_done(admin):
    client, other = build.client(admin), build.member(admin.project)
    path = f"{admin.project.url}settings/people/{other.pk}/remove/"
    client.post(path)
    assert "annotator has been removed" in client.get(path, follow=True).text


def test_the_next_person_at_the_browser_cannot_read_the_answer(admin):
    client, path = build.client(admin), f"{admin.project.url}settings/tokens/"
    form = filled(client, path, name="ci", role=2)
    assert tokens.PREFIX in client.post(path, form, follow=True).text
    client.post("/sign-out/")
    again = client.post(path, form)
    assert (again.status_code, tokens.PREFIX in again.text, admin.project.tokens.count()) == (409, False, 1)


def test_a_form_that_failed_can_be_sent_again(admin, monkeypatch):
    client, path = build.client(admin), f"{admin.project.url}settings/tokens/"
    client.raise_request_exception = False
    form = filled(client, path, name="ci", role=2)
    with monkeypatch.context() as broken:
        broken.setattr(tokens, "issue", lambda *given, **named: Path(__file__, "none").stat())
        assert client.post(path, form).status_code == 503
    assert tokens.PREFIX in client.post(path, form, follow=True).text


def test_a_form_whose_first_sending_died_is_not_acted_on_blindly(admin, monkeypatch):
    client, path = build.client(admin), f"{admin.project.url}settings/tokens/"
    form = filled(client, path, name="ci", role=2)
    client.post(path, form)
    SentForm.objects.update(answer="")
    monkeypatch.setattr(sent_forms, "WAIT_SECONDS", 0.1)
    assert (client.post(path, form).status_code, admin.project.tokens.count()) == (409, 1)


def test_another_file_of_the_same_name_is_another_upload(admin):
    client, path = build.client(admin), f"{admin.project.url}upload/"
    form = filled(client, path)
    texts = (b"case_id,text\nx,one\n", b"case_id,text\nx,one\n", b"case_id,text\nx,two\n")
    pages = [client.post(path, form | {"chosen": SimpleUploadedFile("a.csv", text)})["Location"] for text in texts]
    assert pages[0] == pages[1] != pages[2]
