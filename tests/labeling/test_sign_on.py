"""Single sign-on, against a real OpenID Connect provider on loopback."""

import io
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
import requests
from click.testing import CliRunner
from django.contrib.auth.models import User
from django.test import Client

from kappadesk.domain.refusal import Refusal
from labeling import links, team
from labeling.models import Identity, Role, Seen
from reports.signoff import freezing, signing
from server import sign_on_settings
from server.cli import main
from server.transfer import archive, restoring
from tests import build
from tests.sites import free_port

PASSWORD = "a long enough password"


def sent_to_provider(browser, address="/sign-on/"):
    return browser.get(address).url


def answer(asking, subject, **changed):
    """Where the provider sends the browser back to, once this person has signed in there."""
    address = urlsplit(asking)
    asking = address._replace(query=urlencode(dict(parse_qsl(address.query)) | changed)).geturl()
    back = urlsplit(requests.post(asking, {"sub": subject}, allow_redirects=False).headers["Location"])
    return f"{back.path}?{back.query}"


@pytest.fixture
def sign_on(db, issuer):
    def signed_on(subject, browser=None, address="/sign-on/", **claims):
        requests.put(f"{issuer}/users/{subject}", json=claims).raise_for_status()
        browser = browser or Client()
        browser.landed = browser.get(answer(sent_to_provider(browser, address), subject))
        return browser

    return signed_on


@pytest.fixture
def no_passwords(settings):
    def turn_off():
        settings.PASSWORDS = False
        settings.AUTHENTICATION_BACKENDS = settings.AUTHENTICATION_BACKENDS[:-1]

    return turn_off


def who(browser):
    page = browser.get("/")
    return page.context["user"].username if page.status_code == 200 else None


def with_password(project, name):
    member = build.member(project, name)
    member.user.set_password(PASSWORD)
    member.user.save()
    return member


def roles(project):
    return {member.name: Role(member.role) for member in project.members.filter(removed=False)}


def test_a_person_is_their_subject_and_never_their_name(sign_on):
    project = build.project()
    build.member(project, "admin")
    stranger = sign_on("s1", preferred_username="Admin", email="admin@bank.example")
    assert who(stranger) == "Admin-2"
    assert stranger.get(project.url).status_code == 404
    assert who(sign_on("s1", preferred_username="renamed")) == "Admin-2"
    assert who(sign_on("s2", name="王 芳 <b>")) == "王.芳.b"


def test_the_same_subject_at_another_issuer_is_another_person(sign_on):
    first = who(sign_on("s1", preferred_username="lee"))
    Identity.objects.update(issuer="https://earlier.example")
    assert (first, who(sign_on("s1", preferred_username="lee"))) == ("lee", "lee-2")


@pytest.mark.parametrize("changed", [{"state": "another"}, {"nonce": "another"}])
def test_an_answer_to_another_question_is_refused(db, issuer, changed, caplog):
    browser = Client()
    assert browser.get(answer(sent_to_provider(browser), "s1", **changed)).status_code == 403
    assert next(iter(changed)) in caplog.text
    assert who(browser) is None and not User.objects.exists()


@pytest.mark.parametrize(("claim", "value"), [("aud", "another-client"), ("iss", "https://other.example"), ("exp", 1)])
def test_a_signed_token_that_is_not_for_us_is_refused(sign_on, claim, value, caplog):
    browser = sign_on("s3", **{claim: value})
    assert browser.landed.status_code == 403
    assert claim in caplog.text
    assert who(browser) is None


def test_an_answer_works_once_and_only_in_the_browser_that_asked(db, issuer):
    browser = Client()
    back = answer(sent_to_provider(browser), "s4")
    assert [each.get(back).status_code for each in (Client(), browser, browser)] == [403, 302, 403]
    assert browser.session.get_expiry_age() == pytest.approx(12 * 3600, abs=300)


def test_a_provider_that_is_down_is_named(db, issuer, settings):
    settings.OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    assert "provider is not answering" in Client().get("/sign-on/").text


def test_signing_on_leads_back_to_this_site_only(sign_on):
    assert sign_on("s1", address="/sign-on/?next=/account/").landed.url == "/account/"
    assert sign_on("s1", address="/sign-on/?next=//outside.example/").landed.url == "/"


def test_groups_give_change_and_take_roles(sign_on, settings):
    project = build.project()
    settings.OIDC_ROLES = {"audit": {"demo": "auditor", "not-made-yet": "admin"}, "leads": {"demo": "admin"}}
    held = []
    for groups in (["audit", "others"], ["leads", "audit"], [], "audit"):
        sign_on("s1", preferred_username="lee", groups=groups)
        held.append(roles(project).get("lee"))
    assert held == [Role.AUDITOR, Role.ADMIN, None, Role.AUDITOR]


def test_a_removed_member_stays_out_whatever_their_groups_until_invited(sign_on, settings):
    project = build.project()
    admin = build.member(project, "admin")
    settings.OIDC_ROLES = {"staff": {"demo": "reviewer"}}
    lee = {"preferred_username": "lee", "groups": ["staff"]}
    earlier = sign_on("s1", **lee)
    team.remove(project.members.get(user__username="lee"), admin.name)
    later = sign_on("s1", **lee)
    assert [each.get(project.url).status_code for each in (earlier, later)] == [404, 404]
    later.post(links.invite(admin, Role.AUDITOR), {"join": 1})
    sign_on("s1", **lee)
    assert roles(project)["lee"] == Role.AUDITOR


def test_an_account_is_connected_by_its_owner_and_loses_its_password(sign_on):
    member = with_password(build.project(), "admin")
    assert who(sign_on("s1", preferred_username="too.early")) == "too.early"
    browser = build.client(member)
    sign_on("s1", browser, browser.get("/account/").context["connect"])
    assert who(browser) == who(sign_on("s1")) == "admin"
    assert Client().post("/sign-in/", {"username": "admin", "password": PASSWORD}).status_code == 200
    browser.post("/account/", {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert not User.objects.get(username="admin").has_usable_password()
    with pytest.raises(Refusal, match="has no password here"):
        links.reset(member, member.project.members.get())


def test_a_link_from_elsewhere_connects_nobodys_account(sign_on):
    browser = build.client(with_password(build.project(), "admin"))
    sign_on("s1", browser, "/sign-on/?connect=1", preferred_username="lee")
    assert User.objects.get(username="admin").has_usable_password()


def test_a_sign_on_that_opens_an_account_with_work_is_not_moved(sign_on):
    project = build.project()
    sign_on("s1", preferred_username="lee")
    build.member(project, "lee")
    browser = build.client(with_password(project, "admin"))
    sign_on("s1", browser, browser.get("/account/").context["connect"])
    assert "already opens the account lee" in browser.landed.text


def test_with_passwords_off_an_admins_link_connects_an_old_account(sign_on, no_passwords):
    project = build.project()
    admin, old = build.member(project, "admin"), with_password(project, "old")
    signed_in = build.client(old)
    no_passwords()
    assert who(signed_in) is None
    assert Client().post("/sign-in/", {"username": "old", "password": PASSWORD}).status_code == 200
    Client().post(links.invite(admin, Role.ADMIN), {"username": "new", "password1": PASSWORD, "password2": PASSWORD})
    assert User.objects.count() == 2
    address = f"/sign-on/?link={links.reset(admin, old).split('/')[2]}"
    assert who(sign_on("s1", address=address)) == "old"
    assert who(sign_on("s2", address=address)) is None


def test_the_command_line_lets_a_person_back_in(sign_on, no_passwords):
    no_passwords()
    before = sign_on("s1", preferred_username="lee")
    printed = CliRunner().invoke(main, ["user", "link", "LEE", "--disconnect"]).stdout
    browser = Client()
    browser.get(urlsplit(printed.strip()).path)
    assert (who(before), who(browser), Identity.objects.count()) == (None, "lee", 0)


def test_an_archive_finds_people_by_sign_on_and_gives_no_role_to_a_namesake(sign_on):
    project, file = build.project(), io.BytesIO()
    sign_on("s1", preferred_username="lee")
    build.member(project, "lee", Role.REVIEWER), build.member(project, "admin")
    archive.write(project, file)
    project.delete()
    User.objects.all().delete()
    sign_on("s2", preferred_username="lee"), sign_on("s3", preferred_username="admin")
    restored, made = restoring.restore(file, "", "test")
    assert (roles(restored), made) == ({"lee-2": Role.REVIEWER, "admin-2": Role.ADMIN}, ["admin-2"])
    assert who(sign_on("s1")) == "lee-2"


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        (lambda: sign_on_settings.check("http://bank.example", "id", "secret", True), "https://"),
        (lambda: sign_on_settings.check("https://[bank", "id", "secret", True), "https://"),
        (lambda: sign_on_settings.check("https://bank.example", "id", "", True), "KAPPADESK_OIDC_SECRET"),
        (lambda: sign_on_settings.check("", "", "", False), "before you turn"),
        (lambda: sign_on_settings.passwords("0"), "on or off"),
        (lambda: sign_on_settings.roles('{"staff": {"demo": "boss"}}'), "A role is"),
    ],
)
def test_a_mistake_in_the_settings_is_named(wrong, named):
    with pytest.raises(Refusal, match=named):
        wrong()


@pytest.mark.parametrize("past", ["signed", "saw a case", "downloaded", ""])
def test_connecting_elsewhere_sheds_no_signature_and_nothing_that_was_seen(sign_on, settings, past):
    project = build.project(cases=1)
    settings.OIDC_ROLES = {"staff": {"demo": "reviewer"}}
    sign_on("s1", preferred_username="lee", groups=["staff"])
    lee, case = project.members.get(), project.cases.get()
    if past == "signed":
        build.judge(project, "judge", {"c0": "pass"})
        signing.sign(freezing.freeze(project, "admin"), lee)
    elif past == "saw a case":
        lee.exposures.create(case=case, seen=Seen.values[0])
    elif past == "downloaded":
        project.members.update(shown_through=case.pk)
    browser = build.client(with_password(project, "old"))
    sign_on("s1", browser, browser.get("/account/").context["connect"])
    assert who(sign_on("s1")) == ("lee" if past else "old")


def test_leaving_a_group_ends_ones_tokens_and_invitations(sign_on, settings, caplog):
    project = build.project()
    settings.OIDC_ROLES = {"leads": {"demo": "admin"}}
    sign_on("s1", preferred_username="lee", groups=["leads"])
    links.invite(project.members.get(), Role.ADMIN)
    project.tokens.create(name="ci", role=Role.ADMIN, digest="x", issuer="lee")
    sign_on("s1", preferred_username="lee", roles=["leads"])
    assert not project.links.exists() and not project.tokens.exists()
    assert "lee has no claim “groups”" in caplog.text
