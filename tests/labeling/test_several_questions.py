"""The labelling page of a project that asks several criteria, as a browser without JavaScript would send it."""

import re

import pytest

from kappadesk.domain.scale import NOT_APPLICABLE
from labeling import criteria, projects, rubrics
from labeling.models import HumanLabel
from tests import build


@pytest.fixture
def project(db):
    made = build.project(cases=4)
    projects.set_overlap(made, 0, 2, "test")
    build.criterion(made, "safe", ("yes", "no"), may_not_apply=True)
    build.criterion(made, "tone", ("kind", "curt"))
    return made


class Tab:
    def __init__(self, project, path=""):
        self.url, self.client = f"{project.url}label/", build.client(build.member(project))
        self.page = self.client.get(self.url + path)

    @property
    def form(self):
        return dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', self.page.text))

    @property
    def asked(self):
        return [question.criterion.name for question in self.page.context["questions"]]

    @property
    def marked(self):
        return re.findall(r'value="([^"]*)"[^>]* checked', self.page.text)

    def fields(self, values):
        questions = self.page.context["questions"]
        return self.form | {f"label{one.ending}": value for one, value in zip(questions, values, strict=False)}

    def send(self, *values, **more):
        self.page = self.client.post(self.url, self.fields(values) | more, follow=True)
        return self.page.text

    def undo(self, *values):
        undoes = re.search(r'name="undoes" value="(\d+)"', self.page.text)[1]
        self.page = self.client.post(f"{self.url}undo/", self.fields(values) | {"undoes": undoes})
        return self.page.text


def standing():
    return list(
        HumanLabel.objects.filter(superseded=None).order_by("case", "criterion__number").values_list("value", flat=True)
    )


def test_all_answers_are_stored_together_and_progress_follows_the_neediest(project):
    tab = Tab(project)
    page = tab.send("fail", NOT_APPLICABLE, "kind", note="Odd.")
    assert standing() == ["fail", NOT_APPLICABLE, "kind"]
    assert len(set(HumanLabel.objects.values_list("created", "note"))) == 1
    assert "fail, does not apply, kind" in page
    assert 'id="progress">0<' in page


@pytest.mark.parametrize("values", [("pass", "yes"), ("pass", "yes", "no"), ("pass", "yes", NOT_APPLICABLE)])
def test_one_missing_or_bad_answer_stores_none(project, values):
    assert "Nothing was saved" in Tab(project).send(*values)
    assert not HumanLabel.objects.exists()


def test_undo_takes_back_the_whole_case_and_keeps_the_next_ones_answers(project):
    tab = Tab(project)
    first = tab.form["case"]
    tab.send("fail", "no", "curt")
    tab.undo("pass")
    assert (standing(), tab.form["case"], tab.marked) == ([], first, ["fail", "no", "curt"])
    tab.send("fail", "yes", "curt")
    assert (standing(), tab.marked) == (["fail", "yes", "curt"], ["pass"])


def test_a_change_and_its_undo_touch_only_the_answer_that_differs(project):
    tab = Tab(project)
    key = tab.form["case"]
    tab.send("pass", "yes", "kind", note="Mine.")
    tab = Tab(project, f"{key}/")
    tab.send("pass", "no", "kind", note="Mine.")
    assert (standing(), HumanLabel.objects.count()) == (["pass", "no", "kind"], 4)
    tab.undo()
    assert standing() == tab.marked == ["pass", "yes", "kind"]
    assert tab.client.get(f"{tab.url}mine/").text.count(key) == 1


def test_a_second_tab_overwrites_nothing_unawares_and_keeps_its_answers(project):
    first, second, third = Tab(project), Tab(project), Tab(project)
    first.send("pass", "yes", "kind")
    third.send("pass", "yes", "kind")
    assert "already labelled" in second.send("pass", "no", "kind")
    assert (HumanLabel.objects.count(), second.marked) == (3, ["pass", "no", "kind"])
    second.send(*second.marked)
    assert standing() == ["pass", "no", "kind"]


def test_answers_find_their_criteria_whatever_changed_while_the_case_was_on_screen(project):
    tab, (_, safe, tone) = Tab(project), project.asked
    key = tab.form["case"]
    criteria.move(tone, 0, "test")
    criteria.rename(tone, "manner", "test")
    criteria.retire(safe, "test")
    build.criterion(project, "brief")
    assert "more to answer" in tab.send("fail", "no", "curt", note="Mine.")
    assert (standing(), tab.form["case"], tab.asked) == (["fail", "no", "curt"], key, ["brief"])
    tab.send("pass")
    assert tab.asked == ["manner", "overall", "brief"]
    tab.undo()
    assert (standing(), tab.form["case"], tab.asked) == (["fail", "no", "curt"], key, ["brief"])


def test_a_change_of_meaning_on_screen_asks_that_question_again_and_keeps_the_others(project):
    tab = Tab(project)
    rubrics.revise(project.asked[1], "admin", "Stricter.", {}, affected=["yes"])
    assert "safe: The rubric’s meaning changed" in tab.send("pass", "yes", "kind")
    assert (standing(), tab.asked) == (["pass", "kind"], ["safe"])
    tab.send("no")
    assert standing() == ["pass", "no", "kind"]
