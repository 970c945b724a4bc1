import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from kappadesk.study.rows import LabelRow
from labeling import blindness, keys, projects, queue, rubrics
from labeling.models import Ending, HumanLabel, Member
from reports.loading.studies import load_study
from tests import build

# With the two that begin and end the transaction.
MOST_QUERIES = 18
HTMX = {"HX-Request": "true"}


class Desk:
    def __init__(self, project, name="annotator"):
        self.member, self.url = build.member(project, name), f"{project.url}label/"
        self.client = build.client(self.member)
        self.key = build.hidden(self.client.get(self.url), "case")
        self.case = project.cases.get(key=self.key)

    def send(self, label, **more):
        return self.client.post(self.url, {"case": self.key, "label": label, **more}, headers=HTMX)

    def undo(self, **more):
        given = self.member.labels.filter(case__key=self.key).order_by("pk")
        last = given.filter(superseded=None).last() or given.last()
        return self.client.post(f"{self.url}undo/", {"undoes": last.pk, **more}, headers=HTMX)

    def change(self, label, **more):
        page = self.client.get(f"{self.url}{self.key}/")
        return self.send(label, **{name: build.hidden(page, name) for name in ("replaces", "after", "rubric")} | more)


def undo_of(page):
    return re.search(r'name="undoes" value="(\d+)"', page.text)[1]


def note_on(page):
    return re.search(r"<textarea[^>]*>(.*?)</textarea>", page.text, re.DOTALL)[1]


@pytest.fixture
def project(db):
    made = build.project(cases=5)
    projects.set_overlap(made, 0, 2, "test")
    return made


def standing():
    return list(HumanLabel.objects.filter(superseded=None).order_by("pk").values_list("value", "blind"))


def test_a_label_is_stored_with_its_note_rubric_and_time_and_the_next_case_follows(project):
    desk = Desk(project)
    page = desk.send("fail", note="Line one\r\nline two")
    label = HumanLabel.objects.get()
    assert (label.case, label.value, label.note, label.rubric.number) == (desk.case, "fail", "Line one\nline two", 1)
    assert 0 <= label.seconds < 60
    assert 'data-labelled="1"' in page.text
    assert build.hidden(page, "case") != desk.key


def test_the_form_works_without_javascript(project):
    desk = Desk(project)
    page = desk.client.post(desk.url, {"case": desk.key, "label": "pass"}, follow=True)
    assert page.redirect_chain == [(desk.url, 302)]
    assert 'id="progress">1<' in page.text


def test_a_label_sent_twice_is_stored_once(project):
    desk = Desk(project)
    assert build.hidden(desk.send("pass"), "case") == build.hidden(desk.send("pass"), "case")
    assert HumanLabel.objects.count() == 1


def test_a_stale_tab_cannot_overwrite_a_label_unawares(project):
    desk = Desk(project)
    desk.send("pass")
    asked = desk.send("fail", note="second thoughts")
    assert "you had already labelled this case" in asked.text
    assert "second thoughts" in asked.text
    assert standing() == [("pass", True)]
    desk.send("fail", replaces=build.hidden(asked, "replaces"))
    assert standing() == [("fail", True)]
    assert HumanLabel.objects.count() == 2


def test_cant_tell_is_no_progress(project):
    assert 'data-labelled="0"' in Desk(project).send("unknown").text
    assert standing() == [("unknown", True)]


def test_undo_brings_the_case_back_and_keeps_the_history(project):
    desk = Desk(project)
    desk.send("pass", note="keep me")
    page = desk.undo()
    assert build.hidden(page, "case") == desk.key
    assert 'data-labelled="0"' in page.text
    assert "keep me" in page.text
    assert build.hidden(desk.undo(), "case") == desk.key
    assert (standing(), HumanLabel.objects.count()) == ([], 1)


def test_undo_gives_back_a_label_that_had_outlived_a_change_of_meaning(project):
    desk = Desk(project)
    desk.send("pass")
    rubrics.revise(project.asked[0], "admin", "Be stricter about failing.", {"pass": "", "fail": ""}, affected=["fail"])
    desk.change("fail")
    desk.undo()
    assert standing() == [("pass", True)]


def test_without_javascript_a_note_that_was_not_sent_outlives_an_undo(project):
    desk = Desk(project)
    page = desk.client.post(desk.url, {"case": desk.key, "label": "pass"}, follow=True)
    second = build.hidden(page, "case")
    back = desk.client.post(f"{desk.url}undo/", {"undoes": undo_of(page), "case": second, "note": "Half a thought"})
    assert (build.hidden(back, "case"), note_on(back)) == (desk.key, "")
    page = desk.client.post(desk.url, {"case": desk.key, "label": "fail"}, follow=True)
    assert (build.hidden(page, "case"), note_on(page)) == (second, "Half a thought")
    desk.client.post(desk.url, {"case": second, "label": "fail", "note": "A whole one"})
    assert note_on(desk.client.get(f"{desk.url}{second}/")) == "A whole one"


def test_undo_steps_back_through_changes_and_acts_once_when_sent_twice(project):
    desk = Desk(project)
    desk.send("pass", note="first")
    desk.change("fail", note="second")
    undoes = undo_of(desk.change("unknown"))
    for _ in range(2):
        page = desk.undo(undoes=undoes)
        assert (standing(), note_on(page), 'data-labelled="1"' in page.text) == ([("fail", True)], "second", True)
    assert 'Its note was: <bdi class="text">second' in desk.undo().text
    assert standing() == [("pass", True)]
    assert load_study(project.asked[0]).study.reference.max() == project.asked[0].labels.index("pass")
    desk.undo()
    assert list(HumanLabel.objects.values_list("ending", flat=True)) == [Ending.WITHDRAWN] * 3
    assert "no longer stands" in desk.client.get(f"{desk.url}{desk.key}/", follow=True).text


def test_undo_does_not_bring_back_a_label_of_an_earlier_meaning(project):
    desk = Desk(project)
    desk.send("pass")
    desk.change("fail")
    rubrics.revise(project.asked[0], "admin", "Stricter.", {}, affected=["pass"])
    assert build.hidden(desk.undo(), "case") == desk.key
    assert standing() == []


def test_a_late_copy_of_an_undone_label_is_not_stored(project):
    desk = Desk(project)
    desk.send("pass", after=0)
    again = desk.undo()
    assert "you had undone that label" in desk.send("pass", after=0).text
    assert standing() == []
    desk.send("pass", after=build.hidden(again, "after"))
    assert standing() == [("pass", True)]


def test_each_note_comes_back_after_two_undos(project):
    desk = Desk(project)
    first, desk.key = desk.key, build.hidden(desk.send("pass", note="one"), "case")
    desk.send("pass", note="two")
    assert note_on(desk.undo()) == "two"
    desk.key = first
    assert note_on(desk.undo()) == "one"
    assert note_on(desk.send("fail", note="one")) == "two"


@pytest.mark.parametrize("headers", [HTMX, {}])
def test_a_note_outlives_a_change_of_meaning(project, headers):
    desk = Desk(project)
    rubrics.revise(project.asked[0], "admin", "Stricter.", {}, affected=["pass"])
    page = desk.client.post(
        desk.url, {"case": desk.key, "label": "pass", "note": "Mine.", "rubric": 1}, headers=headers
    )
    assert (build.hidden(page, "case"), note_on(page)) == (desk.key, "Mine.")
    assert note_on(desk.client.get(desk.url)) == "Mine."


def test_a_note_can_be_added_changed_or_erased_but_not_by_a_page_that_never_showed_it(project):
    desk = Desk(project)

    def note():
        return HumanLabel.objects.get(superseded=None).note

    desk.send("pass")
    desk.send("pass", note="Added.")
    desk.send("pass")
    assert (note_on(desk.send("pass", note="Other.")), note()) == ("Other.", "Added.")
    desk.change("pass", note="Changed.")
    assert note() == "Changed."
    desk.change("pass")
    assert note() == ""


def test_a_refusal_without_javascript_shows_the_note(project):
    desk = Desk(project)
    assert "Long thought." in desk.client.post(desk.url, {"case": desk.key, "label": "?", "note": "Long thought."}).text


def test_the_desk_says_how_the_rubric_changed_until_the_next_label(project):
    desk, newcomer = Desk(project), Desk(project, "newcomer")
    desk.send("pass")
    rubrics.revise(
        project.asked[0], "admin", "Did the agent do the whole task?", {}, note="Halves fail.", affected=["pass"]
    )
    rubrics.revise(project.asked[0], "admin", "Did the agent do the whole task?", {"fail": "Not all of it."})
    page = desk.client.get(desk.url)
    told = ["meaning has changed", "Halves fail.", "<ins>Not all of it.</ins>", "do the <ins>whole </ins>task?"]
    assert [words for words in told if words not in page.text] == []
    assert "has changed" not in newcomer.client.get(desk.url).text
    desk.key = build.hidden(page, "case")
    assert "has changed" not in desk.send("fail", rubric=3).text + desk.undo().text


def test_all_done_is_said_only_when_no_case_needs_a_label(project):
    admin = build.member(project, "admin")
    build.label(admin, {f"c{number}": "pass" for number in range(5)})

    def page():
        return " ".join(build.client(admin).get(f"{project.url}label/").text.split())

    assert "All done" in page()
    blindness.show_all(admin)
    rubrics.revise(project.asked[0], "admin", "Stricter.", {}, affected=["pass"])
    assert "All done" not in page()
    assert "5 cases need someone new" in page()
    colleague = build.member(project, "colleague")
    assert "5 cases still need a label, but you have labelled them or been shown their answers. Colleagues" in page()
    build.label(colleague, {f"c{number}": "pass" for number in range(5)})
    build.add_cases(project, [{"name": "bare"}])
    assert "1 case cannot be labelled" in page()


def test_a_case_with_nothing_in_the_shown_fields_waits_until_they_are_shown(db):
    project = build.project()
    build.add_cases(project, [{"name": "full", "text": "Words."}, *({"name": f"c{n}", "score": 1} for n in range(9))])
    projects.set_fields(project, ["text"], "test")
    desk = Desk(project)
    assert desk.case.name == "full"
    assert "9 cases cannot be labelled" in desk.send("pass").text
    projects.set_fields(project, ["text", "score"], "test")
    assert build.hidden(desk.client.get(desk.url), "case")


def test_after_seeing_the_answers_the_blind_label_stands(project):
    desk = Desk(project)
    desk.send("pass")
    blindness.show(desk.member, [desk.case.pk])
    assert desk.undo().status_code == 422
    change = desk.client.get(f"{desk.url}{desk.key}/")
    assert "a change will not count" in change.text
    assert "does not count" in desk.send("fail", replaces=build.hidden(change, "replaces")).text
    assert standing() == [("pass", True), ("fail", False)]
    assert [code for code in load_study(project.asked[0]).study.reference if code >= 0] == [
        project.asked[0].labels.index("pass")
    ]


def test_a_label_after_a_download_does_not_count(project):
    desk = Desk(project)
    blindness.show_all(desk.member)
    assert 'data-labelled="0"' in desk.send("pass").text
    assert standing() == [("pass", False)]


def test_a_label_that_comes_after_its_lease_is_kept_but_not_surplus(project):
    slow = Desk(project, "slow")
    Member.objects.update(holds_since=timezone.now() - queue.LEASE - timedelta(seconds=1))
    quick = Desk(project, "quick")
    assert quick.key == slow.key
    quick.send("pass")
    assert "A colleague finished that case" in slow.send("fail").text
    assert (standing(), HumanLabel.objects.count()) == ([("pass", True)], 2)


@pytest.mark.parametrize(("affected", "counts"), [(None, True), (["pass"], False)])
def test_a_label_is_stamped_with_the_rubric_that_was_on_screen(project, affected, counts):
    desk = Desk(project)
    rubrics.revise(project.asked[0], "admin", "New words.", {}, affected=affected)
    assert "New words." in desk.send("pass", rubric=1).text
    assert HumanLabel.objects.get().rubric.number == 1
    assert bool(standing()) is counts


@pytest.mark.parametrize(
    "bad", [{"label": "maybe"}, {"case": "12"}, {"case": "9" * 40}, {"note": "x" * 5001}, {"note": "a\0b"}]
)
def test_a_bad_label_is_refused_in_a_sentence(project, bad):
    desk = Desk(project)
    answer = desk.client.post(desk.url, {"case": desk.key, "label": "pass"} | bad, headers=HTMX)
    assert (answer.status_code, answer.text[-1]) == (422, ".")
    assert not HumanLabel.objects.exists()


def test_being_signed_out_is_said_and_not_swapped_in(project):
    answer = Client().post(f"{project.url}label/", {}, headers=HTMX)
    assert (answer.status_code, answer.text[:18]) == (401, "You are signed out")


def test_one_can_look_back_over_ones_own_labels_only(project):
    mine, theirs = Desk(project, "first"), Desk(project, "second")
    mine.send("pass")
    theirs.send("fail")
    listed = mine.client.get(f"{mine.url}mine/").text
    assert mine.key in listed
    assert theirs.key not in listed
    assert mine.client.get(f"{mine.url}{theirs.key}/").status_code == 404


def test_the_queries_for_a_label_do_not_grow_with_the_project(db):
    counts = []
    for size in (5, 300):
        project = build.project(f"size{size}", cases=size)
        build.label(build.member(project), {f"c{number}": "pass" for number in range(size // 2)})
        desk = Desk(project)
        with CaptureQueriesContext(connection) as queries:
            desk.send("pass")
        counts.append(len(queries))
    assert counts[0] == counts[1] <= MOST_QUERIES


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "b"],
        list("0123"),
        [str(n) for n in range(1, 11)],
        [f"l{n}" for n in range(50)],
        [str(n) for n in range(50)],
        ["7", *(f"l{n}" for n in range(49))],
    ],
)
def test_every_label_has_one_key_of_its_own(labels):
    given = keys.for_labels(labels)
    assert len(set(given)) == len(labels)
    assert all(len(key) == 1 and key.lower() not in "xnu" for key in given)
    assert all(key == label for key, label in zip(given, labels, strict=True) if label in list("0123456789"))


def test_a_label_overtaken_by_an_import_is_kept_once_and_does_not_count(project):
    projects.set_overlap(project, 100, 2, "test")
    desk = Desk(project)
    build.imported(project, rows=[LabelRow(desk.case.name, "annotator", "human", "pass")])
    assert all("does not count" in desk.send("fail").text for _ in range(2))
    assert standing() == [("pass", True)]
    assert HumanLabel.objects.filter(value="fail").count() == 1


def test_undo_keeps_the_label_if_its_case_could_not_come_back(project):
    projects.set_overlap(project, 100, 2, "test")
    desk = Desk(project)
    desk.send("pass")
    build.label(build.member(project, "colleague"), {desk.case.name: "fail"})
    projects.set_overlap(project, 0, 2, "test")
    assert "your label stands" in desk.undo().text
    assert standing() == [("pass", True), ("fail", True)]


def test_an_annotator_who_came_by_a_one_time_link_is_asked_for_a_password(project):
    member = build.member(project)
    assert "Choose a password" not in build.client(member).get(project.url, follow=True).text
    member.user.set_unusable_password()
    member.user.save()
    assert "Choose a password" in build.client(member).get(project.url, follow=True).text


def test_a_nul_in_a_projects_address_finds_nothing(project):
    assert "Not found" in Desk(project).client.get("/p/%00/label/").text
