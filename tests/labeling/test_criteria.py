import pytest

from kappadesk.analysis.count import count
from kappadesk.domain import reference
from kappadesk.domain.reference import Status, resolve
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN
from kappadesk.study.rows import LabelRow
from labeling import adjudication, blindness, criteria, labels, projects, queue, raters, rubrics
from labeling.labels import Answer
from labeling.models import Role
from reports.loading.studies import load_study
from tests import build


@pytest.fixture
def project(db):
    made = build.project(cases=8)
    projects.set_overlap(made, 0, 2, "test")
    return made


def names(project):
    project.refresh_from_db()
    return [criterion.name for criterion in project.asked]


def work(member, count, value="pass"):
    """Answer whatever the queue asks. Gives each case's name with the criteria that were asked."""
    done = []
    member.project.refresh_from_db()
    while len(done) < count and (case := queue.claim(member).case):
        asked = queue.questions(member, case)
        labels.record_all(member, case.key, {one.number: Answer(value) for one in asked})
        done.append((case.name, [one.name for one in asked]))
    return done


def refusal(act, *args, **how):
    with pytest.raises(Refusal) as refused:
        act(*args, **how)
    return refused.value


def test_a_name_is_needed_only_among_several_and_the_refusal_lists_them(project):
    assert criteria.named(project).number == 1
    tone = build.criterion(project, "Tone")
    assert criteria.named(project, " tone") == tone
    for name in (None, "safe"):
        assert "“overall”, “Tone”" in str(refusal(criteria.named, project, name))
    criteria.retire(tone, "test")
    assert (criteria.named(project).name, criteria.named(project, "Tone").retired) == ("overall", True)


def test_an_admin_adds_renames_orders_retires_and_brings_back(project):
    client, url = build.client(build.member(project, "admin")), f"{project.url}settings/criteria/"
    new = {"name": "tone", "text": "Is it kind?", "preset": "one_to_five", "may_not_apply": "on", "first_name": "right"}
    client.post(f"{url}new/", new)
    assert names(project) == ["right", "tone"]
    tone = project.asked[1]
    assert (tone.ordinal, tone.answers[-1], tone.rubric.text) == (True, NOT_APPLICABLE, "Is it kind?")
    assert "already a criterion called “tone”" in client.post(f"{url}1/", {"name": "TONE"}).text
    client.post(f"{url}2/", {"name": "manner"})
    for _ in range(2):
        client.post(url, {"number": 2, "place": 0})
    assert (names(project), project.asked[0].may_not_apply) == (["manner", "right"], False)
    client.post(url, {"number": 2, "act": "retire"})
    assert "at least one question" in client.post(url, {"number": 1, "act": "retire"}, follow=True).text
    assert names(project) == ["right"]
    client.post(url, {"number": 2, "act": "bring_back"})
    assert names(project) == ["manner", "right"]
    assert "tone → manner" in client.get(f"{project.url}log/").text


def test_a_refused_criterion_leaves_nothing_behind(project):
    assert refusal(build.criterion, project, "overall").code == "criterion_name_taken"
    assert refusal(build.criterion, project, "x", ("a", "Not applicable"), may_not_apply=True).code == "label_reserved"
    assert names(project) == [""]
    added = [build.criterion(project, f"c{number}") for number in range(19)]
    assert refusal(build.criterion, project, "one more").code == "too_many_criteria"
    criteria.retire(added[0], "test")
    build.criterion(project, "one more")
    assert refusal(criteria.bring_back, added[0], "test").code == "too_many_criteria"


def test_each_criterion_has_its_own_policy_and_rubric_pages(project):
    build.criterion(project, "tone")
    client = build.client(build.member(project, "admin"))
    policy = {"part": "policy"} | vars(project.asked[0].policy) | {"min_labels": 80}
    assert "Name one of" in client.post(f"{project.url}settings/", policy).text
    client.post(f"{project.url}settings/?criterion=tone", policy)
    page = client.post(f"{project.url}rubric/edit/?criterion=tone", {"text": "Kind?"}, follow=True)
    project.refresh_from_db()
    assert [(one.policy.min_labels, one.rubric.number) for one in project.asked] == [(50, 1), (80, 2)]
    assert "Kind?" in page.text
    assert "likely to take 80 to" in client.get(f"{project.url}count/").text


def test_a_later_criterion_is_asked_first_on_the_cases_drawn_and_only_of_those_still_blind(project):
    seeded = list(project.cases.order_by("draw"))
    ann, bea = build.member(project, "ann"), build.member(project, "bea")
    work(ann, 2)
    build.imported(project, rows=[LabelRow(seeded[6].name, "someone", "human", "fail")])
    blindness.show(ann, [seeded[1].pk])
    assert criteria.drawn(project) == (3, 0)
    build.criterion(project, "tone")
    both = ["overall", "tone"]
    assert work(ann, 3) == [(seeded[0].name, ["tone"]), (seeded[6].name, ["tone"]), (seeded[2].name, both)]
    assert work(bea, 2) == [(seeded[1].name, ["tone"]), (seeded[3].name, both)]


def test_a_case_that_a_later_criterion_passes_over_is_accounted_for(project):
    ann = build.member(project, "ann")
    (opened, _), *_ = work(ann, 4)
    blindness.show(ann, [project.cases.get(name=opened).pk])
    tone = build.criterion(project, "tone")
    work(ann, 99)
    first, later = (load_study(criterion).study for criterion in (project.asked[0], tone))
    assert first.opened is None
    assert [name for name, passed in zip(later.cases.ids, later.opened, strict=True) if passed] == [opened]


def test_a_retired_criterion_is_not_asked_and_catches_up_when_it_is_back(project):
    tone, ann = build.criterion(project, "tone"), build.member(project, "ann")
    work(ann, 1)
    criteria.retire(tone, "test")
    missed = work(ann, 99)
    assert [asked for _, asked in missed] == [["overall"]] * 7
    criteria.bring_back(tone, "test")
    assert work(ann, 99) == [(name, ["tone"]) for name, _ in missed]


def test_the_list_of_projects_names_the_criteria_where_there_are_several(project):
    client = build.client(build.member(project, "admin"))
    assert "does not apply" not in client.get(f"{project.url}cases/").text
    build.criterion(project, "<i>tone", may_not_apply=True)
    assert "&lt;i&gt;tone" in client.get(f"{project.url}summary/").text


def test_a_change_of_meaning_sends_back_one_criterion(project):
    tone, ann = build.criterion(project, "tone"), build.member(project, "ann")
    done = work(ann, 3)
    assert rubrics.revise(tone, "admin", "Stricter.", {}, affected=["pass"]) == 3
    assert [one.labelled for one in project.criteria.all()] == [3, 0]
    assert sorted(work(ann, 3)) == sorted((name, ["tone"]) for name, _ in done)


def test_a_ruling_settles_one_criterion_and_shows_only_its_labels(project):
    projects.set_overlap(project, 100, 2, "test")
    tone, case = build.criterion(project, "tone", ("kind", "curt"), may_not_apply=True), project.cases.first()
    for name, said in (("ann", ("pass", "kind")), ("bea", ("fail", "curt"))):
        labels.record_all(build.member(project, name), case.key, dict(enumerate(map(Answer, said), 1)))
    client = build.client(build.member(project, "reviewer"))
    page = client.get(f"{project.url}adjudicate/?criterion=tone", follow=True)
    assert [label.value for label in page.context["given"]] == ["kind", "curt"]
    page = client.post(page.redirect_chain[-1][0], {"label": NOT_APPLICABLE, "reason": "No reply."}, follow=True)
    assert [one.cases.get(pk=case.pk).status for one in project.asked] == [Status.TIE, Status.NOT_APPLICABLE]
    assert page.redirect_chain[-1][0].endswith("?criterion=overall")
    assert adjudication.is_open(tone, case)


def test_one_persons_does_not_apply_waits_for_another_as_the_report_says(project, monkeypatch):
    # With no case of a rarer label, five such answers take five times as many checks.
    monkeypatch.setattr(reference, "_SCOPE_CHECKS", 0.3)
    projects.set_overlap(project, 100, 2, "test")
    tone, cases = build.criterion(project, "tone", may_not_apply=True), list(project.cases.order_by("key"))
    ann, bea = (build.member(project, name, Role.REVIEWER) for name in ("ann", "bea"))

    def say(member, some, value):
        for case in some:
            labels.record_all(member, case.key, {1: Answer("pass"), 2: Answer(value)})

    def waiting():
        offered = [list(adjudication.waiting(one, tone).second_look) for one in (ann, bea)]
        return offered, count(load_study(tone).study).left_out.get("scope_unconfirmed", 0)

    say(ann, cases[:5], NOT_APPLICABLE)
    assert waiting() == ([[], cases[:5]], 5)
    assert "5 cases wait for a second person" in build.client(ann).get(f"{project.url}adjudicate/").text
    adjudication.rule(ann, tone, cases[0], NOT_APPLICABLE, "As I said.")
    adjudication.rule(bea, tone, cases[4], NOT_APPLICABLE, "No reply.")
    assert waiting() == ([[], cases[:4]], 4)
    say(bea, cases[3:4], NOT_APPLICABLE)
    assert waiting() == ([[], []], 0)
    say(bea, cases[2:3], "fail")
    assert waiting() == ([[], cases[:2]], 2)


def test_setting_a_rater_aside_covers_every_criterion(project):
    build.criterion(project, "tone")
    ann, admin = build.member(project, "ann"), build.member(project, "admin")
    work(ann, 2)
    assert raters.effect(project, "ann") == (4, 0)
    blindness.show_all(admin)
    assert raters.effect(project, "ann") == (4, 2)
    raters.set_aside(admin, "ann", "Careless.")
    assert [one.labelled for one in project.criteria.all()] == [0, 0]
    raters.bring_back(admin, "ann", "Not so.")
    assert [one.labelled for one in project.criteria.all()] == [2, 2]


@pytest.mark.parametrize(
    ("votes", "ruling", "blind", "outcome"),
    [
        ([NOT_APPLICABLE, UNKNOWN], None, True, (Status.NOT_APPLICABLE, None)),
        ([NOT_APPLICABLE, "pass"], None, True, (Status.AGREED, "pass")),
        ([NOT_APPLICABLE, "pass", NOT_APPLICABLE], None, True, (Status.NOT_APPLICABLE, None)),
        (["fail", "pass"], NOT_APPLICABLE, True, (Status.NOT_APPLICABLE, None)),
        (["fail", "pass"], NOT_APPLICABLE, False, (Status.EXCLUDED, None)),
        ([NOT_APPLICABLE], "pass", False, (Status.NOT_APPLICABLE, None)),
    ],
)
def test_does_not_apply_is_no_disagreement_and_only_blind_people_can_say_it(votes, ruling, blind, outcome):
    assert resolve(votes, ruling, blind=blind) == outcome
