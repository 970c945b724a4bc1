import pytest

from kappadesk import files
from kappadesk.domain.reference import Status
from kappadesk.domain.refusal import Refusal
from kappadesk.study.rows import LabelRow
from labeling import adjudication, labels, projects, queue, raters, rubrics
from labeling.models import Ending, HumanLabel
from reports.loading.studies import load_study
from server.transfer import exporting, importing
from tests import build
from tests.reports import scene


def refused(act, *given):
    with pytest.raises(Refusal) as caught:
        act(*given)
    return caught.value.code


@pytest.mark.parametrize("username", ["alice", "ALICE"])
def test_an_invitee_who_takes_an_imported_raters_name_stays_another_person(db, tmp_path, username):
    project = build.project(cases=1)
    projects.set_overlap(project, 100, 2, "test")
    build.imported(project, rows=[LabelRow("c0", "alice", "human", "pass", "PLANTED")])
    invitee = build.member(project, username)
    client, case = build.client(invitee), queue.claim(invitee).case
    assert "PLANTED" not in client.get(f"{project.url}label/").text + client.get(f"{project.url}label/mine/").text
    assert labels.withdraw(invitee, case.key) is None

    assert labels.record(invitee, case.key, "fail") is labels.Fate.COUNTS
    assert project.asked[0].cases.values_list("votes", "status").get() == (2, Status.TIE)
    both = {"alice", f"{username} (member)"}
    assert set(load_study(project.asked[0]).study.humans.rater.names) == both

    export = tmp_path / "labels.csv"
    export.write_text("".join(exporting.labels(project)), encoding="utf-8")
    copy = build.project("copy")
    for target in (project, copy):
        importing.import_dataset(target, files.read([export]))
        assert sorted(target.human_labels.values_list("rater", flat=True)) == sorted(both)


def test_a_member_keeps_their_name_on_joining_again_and_no_two_share_one(db):
    project = build.project(cases=1)
    build.imported(project, rows=[LabelRow("c0", name, "human", "pass") for name in ("bo", "bo (member)")])
    names = [build.member(project, name).rater for name in ("bo", "Bo", "bo", "cy")]
    assert names == ["bo (member 2)", "Bo (member 3)", "bo (member 2)", "cy"]


@pytest.fixture
def project(db):
    """The careless one alone labelled c0, tied with a colleague on c1, and agreed with them on c2."""
    made = build.project(cases=4)
    projects.set_overlap(made, 100, 2, "test")
    build.label(build.member(made, "careless"), {"c0": "fail", "c1": "fail", "c2": "pass"})
    build.label(build.member(made, "careful"), {"c1": "pass", "c2": "pass"})
    return made


@pytest.fixture
def admin(project):
    return build.member(project, "admin")


def statuses(project):
    return [Status(status).name for status in project.asked[0].cases.order_by("name").values_list("status", flat=True)]


def test_labels_are_set_aside_with_a_reason_and_brought_back(project, admin):
    client, url = build.client(admin), f"{project.url}annotators/set-aside/?rater=careless"
    before, careless = statuses(project), build.member(project, "careless")
    on_screen = queue.claim(careless).case
    assert "All their 3 labels" in client.get(url).text
    assert "This field is required" in client.post(url, {"reason": " "}).text
    assert "Two seconds a case." in client.post(url, {"reason": "Two seconds a case."}, follow=True).text
    assert statuses(project) == ["UNLABELLED", "AGREED", "AGREED", "UNLABELLED"]
    assert labels.record(careless, on_screen.key, "pass") is labels.Fate.SET_ASIDE
    assert "Your labels are set aside" in build.client(careless).get(f"{project.url}label/").text
    assert project.cases.filter(votes__lt=2).count() == 4

    client.post(url, {"reason": "The timer was wrong.", "bring_back": 1})
    assert statuses(project) == before
    assert queue.claim(careless).case == on_screen
    log = client.get(f"{project.url}log/").text
    assert "careless, labels: 3. Two seconds a case." in log
    assert "careless, labels: 3. The timer was wrong." in log


def test_setting_aside_is_refused_where_it_makes_no_sense(project, admin):
    build.label(admin, {"c3": "pass"})
    assert refused(raters.set_aside, admin, "admin", "Why.") == "own_labels"
    assert refused(raters.set_aside, admin, "nobody", "Why.") == "no_labels"
    assert refused(raters.set_aside, admin, "careless", "") == "no_reason"
    assert refused(raters.bring_back, admin, "careless", "Why.") == "not_set_aside"
    raters.set_aside(admin, "careless", "Why.")
    assert refused(raters.set_aside, admin, "careless", "Why.") == "already_set_aside"


def test_labels_of_an_earlier_meaning_are_not_brought_back(project, admin):
    raters.set_aside(admin, "careless", "Why.")
    rubrics.revise(project.asked[0], "admin", "Stricter.", {}, affected=["fail"])
    assert raters.bring_back(admin, "careless", "Why.") == 1
    assert HumanLabel.objects.filter(ending=Ending.SENT_BACK).count() == 2


@pytest.mark.parametrize("way_out", ["ruling", "label"])
def test_a_tie_that_was_broken_by_setting_aside_waits_for_a_second_look(project, admin, way_out):
    raters.set_aside(admin, "careless", "Why.")
    case = project.cases.get(name="c1")
    careful = build.member(project, "careful")
    labels.record(careful, case.key, "pass", "Still so.", replaces=labels.own(careful).get(case=case).pk)
    assert list(adjudication.waiting(admin, project.asked[0]).second_look) == [case]
    if way_out == "ruling":
        adjudication.rule(admin, project.asked[0], case, "pass", "Plainly.")
    else:
        build.label(admin, {"c1": "pass"})
    assert raters.unconfirmed(project.asked[0]) == []


@pytest.mark.parametrize("shared", [False, True])
def test_dropping_the_rater_with_whom_a_judge_disagrees_certifies_nothing(db, shared):
    project = build.project(cases=240)
    said = {f"c{number}": ("pass", "fail")[number % 2] for number in range(240)}
    other = {name: "fail" if value == "pass" else "pass" for name, value in list(said.items())[160:]}
    agreeing = {name: value for name, value in said.items() if shared or name not in other}
    rows = [LabelRow(name, "ann", "human", value) for name, value in agreeing.items()]
    build.imported(project, rows=rows + [LabelRow(name, "bob", "human", value) for name, value in other.items()])
    build.judge(project, "judge", said)
    raters.set_aside(build.member(project, "admin"), "bob", "Careless.")
    assert scene.codes(project) == ["set_aside" if shared else "passed_over"]


def test_the_annotators_page_points_out_a_careless_one(db):
    project = build.project(cases=60)
    rows = [
        LabelRow(f"c{number}", rater, "human", ("pass", "fail")[number // step % 2])
        for rater, step in (("ann", 1), ("bob", 1), ("cy", 2))
        for number in range(60)
    ]
    build.imported(project, rows=rows)
    page = build.client(build.member(project, "admin")).get(f"{project.url}annotators/").text
    assert page.count("agrees with the other annotators at only") == page.count("cy agrees with the other") == 1
