"""Every URL, as each kind of visitor."""

import re

import pytest
from django.db import transaction
from django.test import Client

from calibration import versions
from calibration.models import JudgeLabel
from calibration.replies import Reading
from labeling import labels, tokens
from labeling.models import Role
from server.api.base import api
from tests import build
from tests.pages import ANY_ADMIN, ANYONE, API_RULES, MEMBER, RULES, SIGNED_IN, Scene, routes


@pytest.fixture
def scene(db):
    return Scene()


def walk(scene, member, role=Role.ADMIN, methods=("get", "post")):
    """Each route's answers to these methods. What a request changes is undone before the next."""
    for route in RULES:
        url, answers = scene.url(route, role), []
        for method in methods:
            with transaction.atomic():
                answer = getattr(build.client(member) if member else Client(), method)(url)
                answer.bytes = b"".join(answer.streaming_content) if answer.streaming else answer.content
                transaction.set_rollback(True)
            # A method that the view does not take is turned away before anyone is authorised.
            answers += [answer] * (answer.status_code != 405)
        yield route, answers


def test_every_url_has_a_rule():
    assert set(routes()) == set(RULES) | {route for route, _ in API_RULES}
    assert sum(map(len, api.get_openapi_schema()["paths"].values())) == len(API_RULES)


@pytest.mark.once
def test_a_stranger_is_sent_to_sign_in(scene):
    for route, answers in walk(scene, None):
        sent_away = {answer.status_code == 302 and answer.url.startswith("/sign-in/") for answer in answers}
        assert sent_away == {RULES[route] != ANYONE}, route
        assert not any(b"PLANTED" in answer.bytes for answer in answers), route


@pytest.mark.once
def test_an_admin_of_another_project_finds_nothing(scene):
    for route, answers in walk(scene, build.member(build.project("other"), "admin-elsewhere")):
        if route.startswith(("p/", "new/file/<")):
            assert {answer.status_code for answer in answers} == {404}, route
        assert not any(b"PLANTED" in answer.bytes for answer in answers), route


@pytest.mark.parametrize(
    "role", [pytest.param(role, marks=() if role == Role.ADMIN else pytest.mark.once) for role in Role]
)
def test_each_role_opens_its_pages_and_no_others(scene, role):
    for route, answers in walk(scene, scene.people[role], role):
        least = {ANYONE: role, SIGNED_IN: role, MEMBER: role, ANY_ADMIN: Role.ADMIN}.get(RULES[route], RULES[route])
        statuses = [answer.status_code for answer in answers]
        if not role.covers(least):
            assert set(statuses) == {403}, route
        elif route != "api/v1/":
            assert statuses[0] in (200, 302) or route.endswith("undo/"), route
            assert max(statuses) < 500, route
        for answer in answers:
            assert "default-src 'none'" in answer["Content-Security-Policy"], route
            assert "unsafe" not in answer["Content-Security-Policy"], route
            if "html" in answer.get("Content-Type", ""):
                assert b"<img" not in answer.bytes, route


def plant_a_second_criterion(project):
    tone, cases = build.criterion(project, "tone", ("no", "kind"), may_not_apply=True), list(project.cases.all())
    colleague = build.member(project, "PLANTED-3")
    for case in cases[::2]:
        labels.record(colleague, case.key, "kind", "PLANTED-note", criterion=tone)
    judge = versions.add_judge(tone, "PLANTED-tone", "admin", provider="local", model="m")
    build.run(judge, lambda name: Reading("kind", "PLANTED-reason"))
    for case in cases:
        project.cases.filter(pk=case.pk).update(truths=case.truths | {tone.truth_key: ["kind", "PLANTED"]})
    return tone


def test_no_planted_answer_reaches_an_annotator(scene):
    annotator = scene.people[Role.ANNOTATOR]
    plant_a_second_criterion(scene.project)
    sent = [answer for _, answers in walk(scene, annotator, Role.ANNOTATOR) for answer in answers]
    client, desk = build.client(annotator), f"{scene.project.url}label/"
    sent.append(client.get(desk))
    while key := build.hidden(sent[-1], "case"):
        answers = dict.fromkeys(re.findall(r'name="(label\d*)"', sent[-1].text), "no")
        sent.append(client.post(desk, {"case": key, **answers}, headers={"HX-Request": "true"}))
    assert "No case is open to you" in sent[-1].text
    assert annotator.labels.filter(criterion__name="tone").count() == 70
    sent += [client.get(f"{desk}mine/"), client.get(f"{scene.project.url}rubric/?criterion=tone")]
    assert not any(b"PLANTED" in answer.serialize() for answer in sent)
    # The same search does find them where they may be shown.
    assert b"PLANTED" in build.client(scene.people[Role.REVIEWER]).get(f"{scene.project.url}cases/").serialize()


def test_what_an_annotator_is_sent_does_not_depend_on_any_criterions_answers(scene):
    tone = plant_a_second_criterion(scene.project)
    client = build.client(scene.people[Role.ANNOTATOR])

    def desk():
        page = client.get(f"{scene.project.url}label/")
        return page.text.replace(str(page.context["csrf_token"]), "")

    before = desk()
    scene.project.cases.update(truths={"truth": ["no", ""], tone.truth_key: ["no", ""]})
    scene.project.human_labels.exclude(member=scene.people[Role.ANNOTATOR]).update(value="no")
    JudgeLabel.objects.update(value="no")
    assert desk() == before


@pytest.mark.once
def test_an_admin_can_open_every_page_and_still_label_blind(scene):
    admin = scene.people[Role.ADMIN]
    client = build.client(admin)
    more = ["cases/?answers=1", "cases/?answers=1&page=2", "report/cases/?list=disagree"]
    more += [f"cases/{case.key}/" for case in scene.unlabelled]
    urls = [scene.url(route) for route in RULES] + [scene.project.url + path for path in more]
    pages = "".join(client.get(url).getvalue().decode() for url in urls)
    for number in range(60, 70):
        assert f"PLANTED-reason-{number} " not in pages
        assert f"PLANTED-id-{number} " not in pages
    assert {outcome.name for outcome in build.label(admin, {case.name: "no" for case in scene.unlabelled})} == {
        "COUNTS"
    }


def test_the_api_takes_only_a_token_of_this_project_with_the_role(scene):
    admin, elsewhere = scene.people[Role.ADMIN], build.member(build.project("other"), "admin-elsewhere")
    foreign = tokens.issue(elsewhere, "t", Role.ADMIN, makes_projects=True)
    secrets = {role: tokens.issue(admin, "t", role, makes_projects=True) for role in (Role.REVIEWER, Role.ADMIN)}
    bodies = {
        "projects": {"name": "new", "criteria": [{"labels": ["a", "b"]}]},
        "criteria": {"name": "new", "labels": ["a", "b"]},
        "cases": {"cases": [{"case_id": "n", "content": {"text": "t"}}]},
        "labels": {"labels": [{"case_id": "n", "rater": "r", "kind": "judge", "label": "no"}]},
        "imports": {"files": [{"name": "a.csv", "parts": []}]},
        "judges": {"name": "new", "provider": "local", "model": "any"},
        "runs": {"judge": "other"},
        "function-runs": {"judge": "new", "parts": {"function": "0" * 16}},
        "replies": {"replies": []},
    }
    stranger, signed_in = Client(), build.client(admin)

    def status(route, method, secret="", client=stranger):
        url = scene.url(route) + "?tag=t&a=a&b=b" * route.endswith("comparison")
        url = url.replace(f"judges/{scene.run.pk}", f"judges/{scene.run.version.judge_id}")
        body = {"data": bodies.get(route.rpartition("/")[2], {}), "content_type": "application/json"}
        with transaction.atomic():
            sent = {} if method == "get" else body
            answer = getattr(client, method)(url, headers={"Authorization": f"Bearer {secret}"}, **sent)
            transaction.set_rollback(True)
        return answer.status_code

    for rule, least in API_RULES.items():
        assert status(*rule) == status(*rule, "kd_guess") == status(*rule, client=signed_in) == 401, rule
        assert status(*rule, foreign) == (404 if "<slug>" in rule[0] else 200), rule
        assert status(*rule, secrets[least]) in (200, 202, 422), rule
        if least == Role.ADMIN:
            assert status(*rule, secrets[Role.REVIEWER]) == 403, rule
