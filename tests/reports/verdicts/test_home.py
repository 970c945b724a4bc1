"""A project's home, its places, and the next step in the header and in the list of projects."""

import re
from html import unescape
from unittest import mock

import pytest
from django.contrib.auth.models import User
from django.test import Client

from calibration.replies import Reading
from kappadesk.domain.scale import NOT_APPLICABLE
from kappadesk.render.next_step import Action
from labeling import access, blindness, labels
from reports.confident import choosing
from reports.signoff import freezing
from reports.verdicts import next_steps
from tests import build
from tests.reports import known_figures, scene
from tests.reports.confident import scene as part
from tests.reports.monitoring.feed import arrive, certified, wrong

pytestmark = pytest.mark.django_db
TRUSTED = [[40, 1], [1, 40]]


def page(project, path="", name="admin"):
    return unescape(build.client(build.member(project, name)).get(project.url + path, follow=True).text)


def step(project, name="admin"):
    found = next_steps.of(access.member_of(build.member(project, name).user, project.slug)).next.step
    return found.words, found.address.removeprefix(project.url)


def links(html, kind):
    nav = re.search(rf'<nav class="{kind}".*?</nav>', html, re.DOTALL)
    return re.findall(r">([^<>\n]+)</a>", nav[0]) if nav else []


def test_the_home_marks_one_step_at_a_time_until_it_is_the_report():
    project, answers = build.project(), {f"c{number}": ("pass", "fail")[number % 2] for number in range(60)}

    def marked():
        (button,) = re.findall(r'class="(?:button )?primary"[^>]*>([^<]*)<', page(project))
        assert button == step(project)[0]
        return button

    assert marked() == "Upload cases"
    assert step(project, "reviewer") == ("Upload cases", "")
    build.add_cases(project, [{"name": name, "text": f"Text of {name}."} for name in answers])
    assert marked() == "Label cases"
    build.label(build.member(project, "ann"), answers)
    assert marked() == "Add a judge"
    build.askable(project, "asked")
    assert marked() == "Run the judge"
    build.judge(project, "qwen", answers)
    assert step(project) == ("Freeze and sign", "frozen/")
    assert "Three steps" not in page(project)
    freezing.freeze(project, "admin")
    assert step(project) == ("Review and sign report 1", "frozen/1/")
    assert "frozen in report 1, which awaits a signature" in page(project)


def test_nobody_is_sent_to_a_desk_that_has_nothing_to_give():
    project = known_figures.project(TRUSTED)
    new = {f"new{number}": "pass" for number in range(30)}
    build.add_cases(project, [{"name": name, "batch": "March"} for name in new])
    build.judge(project, "qwen", new, version=1)
    assert step(project) == ("Upload the cases’ content", "upload/")
    assert "content first: people have nothing to read. 30 new cases" in page(project)
    build.add_cases(project, [{"name": name, "text": f"Text of {name}.", "batch": "March"} for name in new])
    assert step(project) == ("Check the new cases", "label/")
    for member in project.members.select_related("project"):
        blindness.show_all(member)
    assert step(project) == ("Invite someone to label", "settings/people/")


def test_a_spot_check_that_lacks_content_asks_for_it_while_second_labels_are_open():
    project = known_figures.project(TRUSTED)
    project.overlap = 100
    project.save(update_fields=["overlap"])
    new = {f"new{number}": "pass" for number in range(12)}
    readable = dict(list(new.items())[:7])
    texts = {name: {"text": f"Text of {name}."} for name in readable}
    build.add_cases(project, [{"name": name, "batch": "March"} | texts.get(name, {}) for name in new])
    build.judge(project, "qwen", new, version=1)
    build.label(build.member(project, "ann"), readable)
    assert project.cases.filter(name__in=readable, votes=1, wanted=2).count() == 7
    assert step(project) == ("Upload the cases’ content", "upload/")


@pytest.mark.once
def test_each_role_has_its_places_and_only_the_pages_that_offer_something():
    project = build.project()
    assert links(page(project), "places") == ["Report", "Label", "Cases", "Judges", "Settings"]
    assert links(page(project, name="reviewer"), "places") == ["Report", "Label", "Cases", "Judges", "Log"]
    assert links(page(project, name="auditor"), "places") == ["Report", "Rubric", "Log"]
    assert links(page(project, name="ann"), "places") == ["Label"]
    assert links(page(project), "tabs pages") == []
    assert links(page(project, "label/"), "tabs pages") == ["Desk", "Rubric"]
    build.add_cases(project, [{"name": "a", "text": "A."}])
    build.label(build.member(project, "ann"), {"a": "unknown"})
    assert "Disputed cases" in links(page(project, "label/"), "tabs pages")
    assert links(page(project, "label/", "ann"), "tabs pages") == ["Desk", "Rubric"]
    build.add_cases(project, [{"name": "b", "text": "B.", "batch": "March"}])
    assert "Trend" in links(page(project), "tabs pages")
    assert ["/next/" in page(project, path) for path in ("cases/", "label/", "")] == [True, False, False]


@pytest.mark.once
def test_the_list_reads_a_project_once_and_tells_an_annotator_no_verdict():
    project = known_figures.project(TRUSTED)
    owner = Client()
    owner.force_login(User.objects.create_superuser("owner"))
    with mock.patch.object(next_steps, "load_study", wraps=next_steps.load_study) as loading:
        rows = [owner.get(f"{project.url}summary/").text for _ in range(2)]
    assert loading.call_count == 1
    assert all("trustworthy" in row and "Freeze and sign" in row for row in rows)
    assert not project.members.filter(user__username="owner").exists()
    assert "summary/" in owner.get("/").text
    assert "summary/" not in build.client(build.member(project, "ann")).get("/").text


def test_labels_that_wait_for_the_judge_lead_to_its_run():
    project, answers = build.project(), {f"c{number}": ("pass", "fail")[number % 2] for number in range(60)}
    build.add_cases(project, [{"name": name, "text": f"Text of {name}."} for name in answers])
    build.label(build.member(project, "ann"), answers)
    version = build.askable(project, "asked")
    first = list(project.cases.values_list("pk", flat=True)[:40])
    build.run(version, lambda name: Reading(answers[name]), first)
    assert step(project) == ("Run the judge", f"judges/{version.judge_id}/versions/1/run/")
    assert "Run the judge on the 20 labelled cases" in page(project, "count/")
    build.askable(project, "asked", prompt="A draft.")
    assert step(project) == ("Run the judge", f"judges/{version.judge_id}/")


@pytest.mark.once
def test_a_judge_too_near_the_threshold_for_labels_is_to_be_improved():
    project = known_figures.project([[65, 15], [14, 66]])
    assert step(project)[0] == "Improve the judge"
    assert "it is too near the threshold" in (html := page(project)) and "Improving it is quicker" in html


@pytest.mark.once
def test_a_criterion_without_a_verdict_comes_first_and_then_one_whose_verdict_needs_upkeep():
    def path(name, stage, verdict, upkeep=False):
        return next_steps.Path(name, Action(stage, name, ""), 0, verdict=verdict, upkeep=upkeep)

    behind, weekly = path("behind", "labels", "gated"), path("weekly", "judges", "trustworthy", upkeep=True)
    assert next_steps.NextSteps([behind, weekly, path("new", "judges", "")]).about == "new"
    assert next_steps.NextSteps([behind, weekly]).about == "weekly"
    project = known_figures.project(TRUSTED)
    build.add_cases(project, [{"name": f"new{number}", "text": "New.", "batch": "March"} for number in range(30)])
    assert next_steps.of(build.member(project, "admin")).next.upkeep
    assert 'Spot check of “<bdi>March</bdi>”: <b id="progress">0</b> of 20' in page(project, "count/")


@pytest.mark.once
def test_a_criterions_first_judge_starts_from_the_model_of_the_last_and_not_from_its_prompt():
    project = build.project(cases=2)
    build.askable(project, "grader", prompt="Only for the first question.")
    build.criterion(project, "tone")
    form = page(project, "judges/new/?criterion=tone")
    assert 'value="grader"' in form and 'name="model" value="small"' in form
    assert "Is it tone?" in form and "Only for the first" not in form
    assert 'value="grader"' not in page(project, "judges/new/?criterion=overall")


@pytest.mark.once
def test_one_batch_with_tags_has_a_trend():
    project = known_figures.project([[2, 1], [1, 2]])
    assert "Trend" not in links(page(project), "tabs pages")
    project.cases.update(tags={"release": "2.3"})
    assert "Trend" in links(page(project), "tabs pages")


@pytest.mark.once
def test_the_signed_judge_leads_and_a_better_one_does_not_hide_its_alarm():
    project = certified()
    scene.signed(project)
    build.judge(project, "better", {f"c{n:04}": scene.truth_of(n) for n in range(60)})
    arrive(project, range(100, 200), wrong, range(100, 120), "week 2")
    (path,) = next_steps.of(access.member_of(build.member(project, "admin").user, project.slug)).paths
    assert (path.judge, path.verdict, path.step.words) == ("judge", "gated", "Improve the judge")
    assert "judge is gated: spot checks raised an alarm" in page(project)
    assert "enough for a verdict" not in page(project, "count/")


@pytest.mark.once
def test_disputes_that_could_make_up_the_count_come_before_more_labels():
    project = scene.uploaded_project(100, 49)
    build.judge(project, "judge", {f"c{n:04}": scene.truth_of(n) for n in range(100)})
    scene.label(project, range(49, 52), lambda n: "unknown")
    assert step(project)[0] == "Settle disputed cases"


@pytest.mark.once
def test_a_frozen_part_asks_for_its_signature():
    project = part.project()
    assert step(project)[0] == "Improve the judge"
    choosing.freeze(project.asked[0], "admin")
    assert step(project)[0] == "Review and sign report 1"


@pytest.mark.once
def test_one_who_works_alone_is_told_to_invite_a_reviewer_and_can_give_labels_instead():
    project = scene.uploaded_project(90, 60)
    project.criteria.update(may_not_apply=True)
    build.judge(project, "judge", {f"c{n:04}": scene.truth_of(n) for n in range(90)})
    admin = build.member(part.fresh(project), "admin")
    build.label(admin, {f"c{n:04}": NOT_APPLICABLE for n in range(60, 80)})
    assert step(project) == ("Invite a reviewer", "settings/people/")
    assert step(project, "reviewer")[0] == "Settle disputed cases"
    assert step(project) == ("Check the cases marked “does not apply”", "")
    for label in list(labels.own(admin)):
        labels.record(admin, label.case.key, part.truth(label.case.name), replaces=label.pk)
    assert step(project)[0] == "Freeze and sign"


@pytest.mark.once
def test_a_step_that_only_someone_else_can_take_comes_after_signing_another_criterion():
    waits = next_steps.Path("tone", Action("labels", "Invite", "", held_up=True), 0, verdict="gated")
    for stage, first in (("signing", "facts"), ("done", "tone")):
        other = next_steps.Path("facts", Action(stage, "Sign", ""), 0, verdict="trustworthy")
        assert next_steps.NextSteps([waits, other]).next.criterion == first
