import pytest

from kappadesk.analysis.build import build_report
from kappadesk.domain.reference import Status
from kappadesk.domain.refusal import Refusal
from labeling import adjudication, blindness, projects, rubrics
from labeling.models import HumanLabel
from reports.loading.studies import load_study
from tests import build


@pytest.fixture
def project(db):
    """A tie, a case that nobody could tell, a conflict with a majority, and an agreement."""
    made = build.project(cases=4)
    projects.set_overlap(made, 100, 3, "test")
    build.label(build.member(made, "first"), {"c0": "pass", "c1": "unknown", "c2": "pass", "c3": "pass"})
    build.label(build.member(made, "second"), {"c0": "fail", "c1": "unknown", "c2": "pass", "c3": "pass"})
    build.label(build.member(made, "third"), {"c0": "unknown", "c1": "unknown", "c2": "fail", "c3": "pass"})
    return made


def references(project):
    return [
        project.asked[0].labels[code] if code >= 0 else None for code in load_study(project.asked[0]).study.reference
    ]


def test_the_stored_statuses_agree_with_the_reports_reference(project):
    statuses = list(project.asked[0].cases.order_by("name").values_list("status", flat=True))
    assert statuses == [Status.TIE, Status.CANT_TELL, Status.CONFLICT, Status.AGREED]
    assert references(project) == [None, None, "pass", "pass"]


def test_a_reviewer_is_offered_no_conflict_that_they_may_not_overturn(project):
    shown, other = (build.member(project, name) for name in ("reviewer", "reviewer-too"))
    blindness.show(shown, project.cases.values_list("pk", flat=True), confirmed=True)
    offered = [
        sorted(case.name for cases in adjudication.waiting(each, project.asked[0]) for case in cases)
        for each in (shown, other)
    ]
    assert offered == [["c0", "c1"], ["c0", "c1", "c2"]]


def test_a_reviewer_settles_each_case_in_turn_unresolved_ones_first(project):
    client = build.client(build.member(project, "reviewer"))
    rulings = {"c0": "fail", "c1": "unknown", "c2": "fail"}
    before = build_report(load_study(project.asked[0]).study, project.asked[0].policy).to_dict()["humans"]
    page, order = client.get(f"{project.url}adjudicate/", follow=True), []
    while "Nothing to settle" not in page.text:
        url = page.request["PATH_INFO"]
        order.append(project.cases.get(key=url.split("/")[-2]).name)
        page = client.post(url, {"label": rulings[order[-1]], "reason": "The rubric says so."}, follow=True)
    assert (sorted(order[:2]), order[2:]) == (["c0", "c1"], ["c2"])
    assert references(project) == ["fail", None, "fail", "pass"]
    assert project.asked[0].cases.get(name="c1").status == Status.EXCLUDED
    assert build_report(load_study(project.asked[0]).study, project.asked[0].policy).to_dict()["humans"] == before


def test_a_ruling_needs_a_reason(project):
    url = f"{project.url}adjudicate/{project.cases.get(name='c0').key}/"
    page = build.client(build.member(project, "reviewer")).post(url, {"label": "pass", "reason": " "})
    assert "This field is required" in page.text
    assert not HumanLabel.objects.filter(adjudicated=True).exists()


def test_the_page_shows_peoples_labels_but_no_judge_and_no_truth(project):
    project.cases.update(truths={"truth": ["PLANTED-TRUTH", ""]}, typology="PLANTED-TYPOLOGY")
    build.judge(project, "PLANTED-JUDGE", {"c0": "PLANTED-LABEL"}, reason="PLANTED-REASON")
    url = f"{project.url}adjudicate/{project.cases.get(name='c0').key}/"
    page = build.client(build.member(project, "reviewer")).get(url).text
    assert "<bdi>second</bdi>" in page
    assert "PLANTED" not in page


def test_two_reviewers_cannot_overrule_each_other_unawares(project):
    case = project.cases.get(name="c0")
    adjudication.rule(build.member(project, "reviewer1"), project.asked[0], case, "pass", "Because.")
    with pytest.raises(Refusal) as refused:
        adjudication.rule(build.member(project, "reviewer2"), project.asked[0], case, "fail", "Because.")
    assert (refused.value.code, refused.value.values) == ("ruled_meanwhile", {"rater": "reviewer1"})
    earlier = HumanLabel.objects.get(adjudicated=True)
    adjudication.rule(
        build.member(project, "reviewer2"), project.asked[0], case, "fail", "Because.", replaces=earlier.pk
    )
    assert references(project)[0] == "fail"


def test_whoever_saw_the_judge_may_settle_a_tie_but_not_move_a_reference(project):
    reviewer = build.member(project, "reviewer")
    blindness.show(reviewer, project.cases.values_list("pk", flat=True))
    adjudication.rule(reviewer, project.asked[0], project.cases.get(name="c0"), "fail", "Because.")
    assert not HumanLabel.objects.get(adjudicated=True).blind
    for name, code in (("c2", "seen"), ("c3", "nothing_to_settle")):
        with pytest.raises(Refusal) as refused:
            adjudication.rule(reviewer, project.asked[0], project.cases.get(name=name), "fail", "Because.")
        assert refused.value.code == code
    assert references(project) == ["fail", None, "pass", "pass"]


def test_a_reviewer_lists_corrects_and_withdraws_their_own_rulings(project):
    reviewer, case = build.member(project, "reviewer"), project.cases.get(name="c0")
    adjudication.rule(reviewer, project.asked[0], case, "pass", "Hasty.")
    adjudication.rule(
        build.member(project, "reviewer2"), project.asked[0], project.cases.get(name="c1"), "pass", "Theirs."
    )
    client, url = build.client(reviewer), f"{project.url}adjudicate/{case.key}/"
    listed = client.get(f"{project.url}adjudicate/mine/").text
    assert (url in listed, "Hasty." in listed, "Theirs." in listed) == (True, True, False)
    client.get(f"{project.url}cases/{case.key}/")

    client.post(
        url, {"label": "fail", "reason": "On reflection.", "replaces": build.hidden(client.get(url), "replaces")}
    )
    assert references(project)[0] == "fail"
    theirs = HumanLabel.objects.get(note="Theirs.")
    client.post(f"{project.url}adjudicate/{theirs.case.key}/", {"withdraw": theirs.pk})
    client.post(url, {"withdraw": build.hidden(client.get(url), "replaces")})
    assert references(project)[:2] == [None, "pass"]
    assert [ruling.ending for ruling in adjudication.own(reviewer)] == ["withdrawn", "replaced"]


def test_having_seen_the_judges_one_cannot_take_a_ruling_back(project):
    reviewer, case = build.member(project, "reviewer"), project.cases.get(name="c0")
    adjudication.rule(reviewer, project.asked[0], case, "pass", "Because.")
    blindness.show(reviewer, [case.pk])
    with pytest.raises(Refusal) as refused:
        adjudication.withdraw(reviewer, project.asked[0], case, adjudication.own(reviewer).get().pk)
    assert (refused.value.code, references(project)[0]) == ("seen", "pass")


def test_a_ruling_that_was_not_blind_is_offered_to_another_reviewer(project):
    first, second, case = *(build.member(project, f"reviewer{n}") for n in (1, 2)), project.cases.get(name="c0")
    blindness.show(first, [case.pk])
    adjudication.rule(first, project.asked[0], case, "pass", "Because.")
    assert [list(adjudication.waiting(each, project.asked[0]).second_look) for each in (first, second)] == [[], [case]]
    adjudication.rule(second, project.asked[0], case, "pass", "Because.", replaces=adjudication.own(first).get().pk)
    assert not adjudication.waiting(second, project.asked[0]).second_look


def test_colleagues_labels_wait_for_a_confirmation_while_the_reviewer_may_yet_label(project):
    projects.set_overlap(project, 100, 4, "test")
    client = build.client(build.member(project, "reviewer"))
    url = f"{project.url}adjudicate/{project.cases.get(name='c0').key}/"
    assert "second" not in client.get(url).text
    assert "<bdi>second</bdi>" in client.post(url, {"confirm": "1"}).text


def test_a_ruling_made_under_an_older_rubric_is_asked_for_again(project):
    client = build.client(build.member(project, "reviewer"))
    url = f"{project.url}adjudicate/{project.cases.get(name='c0').key}/"
    sent = {"label": "pass", "reason": "My reason.", "rubric": build.hidden(client.get(url), "rubric")}
    rubrics.revise(project.asked[0], "admin", "New words.", {})
    page = client.post(url, sent)
    assert "the rubric changed" in page.text
    assert "My reason." in page.text
    client.post(url, sent | {"rubric": build.hidden(page, "rubric")})
    assert HumanLabel.objects.get(adjudicated=True).rubric.number == 2


def test_a_ruling_that_comes_too_late_is_not_dropped_in_silence(project):
    url = f"{project.url}adjudicate/{project.cases.get(name='c3').key}/"
    page = build.client(build.member(project, "reviewer")).post(url, {"label": "fail", "reason": "So."}, follow=True)
    assert "Your ruling was not saved" in page.text
