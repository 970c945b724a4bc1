import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db.models import F
from django.test import Client
from django.utils import timezone

from kappadesk.domain.refusal import Refusal
from labeling import links, team, tokens
from labeling.models import Event, HumanLabel, Link, LinkPurpose, Member, Role
from tests import build

PASSWORD = "seven quiet herons"


def sign_up(path, name):
    client = Client()
    return client, client.post(path, {"username": name, "password1": PASSWORD, "password2": PASSWORD}, follow=True)


def act(admin, **sent):
    page = build.client(admin).post(f"{admin.project.url}settings/people/", sent, follow=True)
    link = re.search(r"/link/[\w-]+/", page.text)
    return link[0] if link else page.text


@pytest.fixture
def admin(db):
    return build.member(build.project(cases=2), "admin")


def test_the_first_link_makes_one_site_admin(db):
    stale, path = links.first_admin(), links.first_admin()
    assert Client().get(stale).status_code == 410
    assert "New project" in sign_up(path, "owner")[1].text
    assert sign_up(path, "second")[1].status_code == 410
    assert list(User.objects.values_list("username", "is_superuser")) == [("owner", True)]
    assert links.first_admin() is None


def test_an_invitation_survives_a_preview_and_works_once(admin):
    path = act(admin, action="invite", role=Role.REVIEWER)
    assert path.split("/")[2] not in str(list(Link.objects.values()))
    assert "invited you as reviewer" in Client().get(path).text
    assert "too short" in Client().post(path, {"username": "new", "password1": "short", "password2": "short"}).text
    sign_up(path, "new")
    assert Member.objects.get(user__username="new").role == Role.REVIEWER
    assert sign_up(path, "other")[1].status_code == 410


def test_an_invitation_lets_an_existing_account_in_and_never_demotes(admin):
    outsider = build.member(build.project("other"), "outsider")
    for member in (outsider, admin):
        build.client(member).post(act(admin, action="invite", role=Role.ANNOTATOR), {"join": "1"})
    roles = dict(admin.project.members.values_list("user__username", "role"))
    assert roles == {"admin": Role.ADMIN, "outsider": Role.ANNOTATOR}


def test_expired_and_withdrawn_links_do_not_work(admin):
    expired = act(admin, action="invite")
    Link.objects.update(expires=timezone.now() - timedelta(seconds=1))
    withdrawn = act(admin, action="invite")
    act(admin, action="withdraw", target=links.live().get().pk)
    assert [Client().get(path).status_code for path in (expired, withdrawn)] == [410, 410]


def test_a_link_from_the_command_line_signs_in_once(admin):
    path = links.issue(LinkPurpose.SIGN_IN, user=admin.user, project=admin.project)
    assert 'aria-current="step"' in Client().get(path, follow=True).text
    assert Client().get(path).status_code == 410


def test_a_reset_sets_the_password_and_ends_other_sessions(admin):
    member = build.member(admin.project)
    earlier = build.client(member)
    Client().post(act(admin, action="reset", target=member.pk), {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert User.objects.get(pk=member.user_id).check_password(PASSWORD)
    assert earlier.get(f"{admin.project.url}label/").url.startswith("/sign-in/")


def test_an_admin_cannot_take_an_account_that_reaches_further(admin):
    member = build.member(admin.project)
    path = act(admin, action="reset", target=member.pk)
    build.member(build.project("other"), member.name)
    assert "a project that you do not administer" in act(admin, action="reset", target=member.pk)
    assert Client().get(path).status_code == 410


def test_removal_keeps_the_labels_and_shuts_the_door(admin):
    member = build.member(admin.project)
    build.label(member, {"c0": "pass"})
    path = f"{admin.project.url}settings/people/{member.pk}/remove/"
    assert "Remove annotator?" in build.client(admin).get(path).text
    assert not Member.objects.get(pk=member.pk).removed
    build.client(admin).post(path)
    assert HumanLabel.objects.filter(superseded=None).count() == 1
    assert build.client(member).get(f"{admin.project.url}label/").status_code == 404


def test_a_former_admins_links_and_tokens_die(admin):
    second = build.member(admin.project, "admin2")
    path, secret = links.invite(second, Role.ADMIN), tokens.issue(second, "ci", Role.ADMIN)
    act(admin, action="role", target=second.pk, role=Role.REVIEWER)
    assert (Client().get(path).status_code, tokens.find(secret)) == (410, None)


def test_the_last_admin_stays(admin):
    with pytest.raises(Refusal) as refused:
        team.remove(admin, "test")
    assert refused.value.code == "only_admin"
    assert "only admin" in act(admin, action="role", target=admin.pk, role=Role.REVIEWER)


def test_five_wrong_passwords_pause_that_account_alone(db):
    for name in ("target", "bystander"):
        User.objects.create_user(name, password=PASSWORD)
    for spelling in ("target", "Target", "target ", "TARGET", "target"):
        Client().post("/sign-in/", {"username": spelling, "password": "wrong"})
    assert Client().post("/sign-in/", {"username": "target", "password": PASSWORD}).status_code == 429
    assert Client().post("/sign-in/", {"username": "bystander", "password": PASSWORD}).status_code == 302


def test_the_log_cannot_be_rewritten(admin):
    event = Event.objects.first()
    for change in (Event.objects.all().delete, lambda: Event.objects.update(actor="x"), event.save, event.delete):
        with pytest.raises(TypeError, match="append-only"):
            change()


@pytest.mark.parametrize(("seconds_left", "status"), [(60, 200), (-1, 302)])
def test_a_session_ends_when_its_time_is_up(admin, seconds_left, status):
    client = build.client(admin)
    Session.objects.update(expire_date=timezone.now() + timedelta(seconds=seconds_left))
    assert client.get("/account/").status_code == status


def test_a_form_sent_after_the_session_ended_leads_back_to_its_page(admin):
    admin.user.set_password(PASSWORD)
    admin.user.save()
    client, desk = Client(), f"{admin.project.url}label/"
    sent_away = client.post(f"{desk}undo/", headers={"Referer": f"http://testserver{desk}"})
    page = client.post(sent_away.url, {"username": admin.name, "password": PASSWORD}, follow=True)
    assert build.hidden(page, "case")


def test_user_add_knows_a_name_typed_in_full_width_letters(site):
    (site.home / "cases.csv").write_text("case_id,text\n1,a\n")
    site.run("import", "demo", site.home / "cases.csv", "--scale", "pass,fail")
    for name in ("ana", "\uff41na"):
        assert "ana is now reviewer" in site.run("user", "add", name, "--project", "demo", "--role", "reviewer").stderr


def test_a_new_password_link_ends_the_one_before(admin):
    member = build.member(admin.project)
    paths = [links.reset(admin, member) for _ in range(2)]
    assert [Client().get(path).status_code for path in paths] == [410, 200]


NEW_PASSWORD = {"new_password1": PASSWORD, "new_password2": PASSWORD}


@pytest.mark.parametrize("purpose", [LinkPurpose.SIGN_IN, LinkPurpose.RESET])
@pytest.mark.parametrize(
    "happens",
    [
        lambda admin, member: links.reset(admin, member),
        lambda admin, member: team.remove(member, admin.name),
        lambda admin, member: Client().post(links.issue(LinkPurpose.RESET, user=member.user), NEW_PASSWORD),
        lambda admin, member: build.client(member).post("/account/", NEW_PASSWORD),
        lambda admin, member: build.client(member).post(links.first_admin(), {"join": "1"}),
    ],
    ids=["a new password link", "removal", "a reset", "their own new password", "becoming the site's admin"],
)
def test_these_acts_end_all_of_a_persons_links(admin, purpose, happens):
    member, bystander = build.member(admin.project), build.member(admin.project, "annotator-2")
    member.user.set_unusable_password()
    member.user.save()
    own, others = (links.issue(purpose, user=one.user, project=admin.project) for one in (member, bystander))
    happens(admin, member)
    assert Client().get(own).status_code == 410
    assert Client().get(others).status_code in (200, 302)


def test_a_password_link_dies_when_its_maker_loses_any_project_that_it_reaches(admin):
    member, other = build.member(admin.project), build.project("other")
    _, also_admin, _ = (build.member(other, name) for name in (member.name, admin.name, "admin-2"))
    path = links.reset(admin, member)
    team.remove(also_admin, "admin-2")
    assert Client().get(path).status_code == 410


def attempt(client, password):
    return client.post("/sign-in/", {"username": "target", "password": password}).status_code


def test_tries_during_a_pause_do_not_lengthen_it(db):
    User.objects.create_user("target", password=PASSWORD)
    for _ in range(5):
        attempt(Client(), "wrong")

    def wait(minutes):
        AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=minutes))

    wait(10)
    assert [attempt(Client(), password) for password in ("wrong", PASSWORD)] == [429, 429]
    wait(6)
    assert attempt(Client(), PASSWORD) == 302


def test_strangers_at_the_same_address_cannot_pause_a_browser_that_has_signed_in(db):
    for name in ("target", "stranger"):
        User.objects.create_user(name, password=PASSWORD)
    own, strangers = Client(), Client()
    assert attempt(own, PASSWORD) == 302
    own.post("/sign-out/")
    strangers.post("/sign-in/", {"username": "stranger", "password": PASSWORD})
    for _ in range(5):
        attempt(Client(), "wrong")
    assert [attempt(client, PASSWORD) for client in (Client(), strangers, own)] == [429, 429, 302]
    assert [attempt(own, "wrong") for _ in range(5)] == [200, 200, 200, 200, 429]
