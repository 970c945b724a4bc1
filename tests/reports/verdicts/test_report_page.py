import re
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from kappadesk.domain.policy import Policy
from labeling import projects
from labeling.models import Exposure
from tests import build
from tests.reports import known_figures

pytestmark = [pytest.mark.django_db, pytest.mark.once]
TRUSTED = [[24, 1], [1, 24]]
RULED_ON = r"<h2>(\w+) (?:is|must)"


def opened(project, path="", name="reviewer", **query):
    return build.client(build.member(project, name)).get(f"{project.url}report/{path}", query)


def page(project, **query):
    return unescape(opened(project, **query).text)


@pytest.mark.parametrize("path", ["", "download/", "cases/"])
def test_only_the_projects_reviewers_get_in(path):
    project = known_figures.project([[2, 1], [0, 2]])
    refused = opened(project, path, "annotator")
    assert (refused.status_code, "qwen" in refused.text) == (403, False)
    outsider = build.client(build.member(build.project("other"), "admin"))
    assert outsider.get(f"{project.url}report/{path}").status_code == 404


def test_empty_states_say_what_to_do_next():
    project = build.project()
    assert "For a colleague" in page(project)
    assert f'action="{project.url}upload/"' in page(project, name="admin")
    build.add_cases(project, [{"name": "a", "text": "A."}])
    assert f'href="{project.url}judges/">Add a judge' in page(project)
    build.judge(project, "qwen", {"a": "pass"})
    assert f'href="{project.url}label/">Label cases' in page(project)


@pytest.mark.parametrize(
    ("table", "verdict", "step"),
    [
        (TRUSTED, "is trustworthy.", 'frozen/">Freeze and sign'),
        (
            [[20, 10], [10, 20]],
            "must be recalibrated: it disagrees with people too often.",
            'improve/">Improve the judge',
        ),
        ([[2, 1], [0, 2]], "is gated: too few labels.", 'upload/">Add cases'),
    ],
)
def test_each_verdict_leads_to_its_next_step(table, verdict, step):
    html = page(known_figures.project(table), name="admin")
    assert html.count(f"qwen {verdict}") == 1
    (button,) = re.findall(r'class="button primary"(.*?)<', html)
    assert button.endswith(step)


def in_plain_view(html):
    """Without what a closed fold holds. The innermost go first."""
    innermost = re.compile(
        r"<details(?![^>]* open)[^>]*>(<summary>.*?</summary>)(?:(?!<details).)*?</details>", re.DOTALL
    )
    while (shorter := innermost.sub(lambda fold: strip_tags(fold[1]), html)) != html:
        html = shorter
    return html


def test_what_limits_a_verdict_is_in_plain_view_and_the_rest_is_folded():
    project = known_figures.project(TRUSTED)
    build.judge(project, "weak", {f"c{number}": "pass" for number in range(50)})
    projects.set_policy(project.asked[0], Policy(min_kappa=0.5), "admin")
    html = page(project)
    seen = in_plain_view(html)
    limits = ["Policy changed after results existed", "a mix of cases like this one", "Nothing shows how well people"]
    assert [words for words in (*limits, "Based on 50 cases", 'class="heatmap') if words not in seen] == []
    folded = ["Krippendorff", "Fleiss", "<dt>Seed", "There is no sign that length", "Precision"]
    assert [words for words in folded if words in seen or words not in html] == []


def test_a_new_label_or_policy_changes_the_very_next_page():
    project = known_figures.project([[24, 1], [1, 23]])
    build.add_cases(project, [{"name": "last"}])
    version = project.judges.get().versions.get()
    version.labels.create(case=project.cases.get(name="last"), value="fail")
    assert "qwen is gated" in page(project)
    build.label(build.member(project, "ann"), {"last": "fail"})
    assert "qwen is trustworthy" in page(project)
    projects.set_policy(project.asked[0], Policy(min_kappa=0.95), "admin")
    assert "qwen must be recalibrated" in page(project)


def test_the_page_details_one_judge_and_one_typology_at_a_time():
    project = known_figures.project(TRUSTED, typology=lambda number: f"slice {number % 2}")
    build.judge(project, "weak", {f"c{number}": "pass" for number in range(50)})
    assert re.findall(RULED_ON, page(project)) == ["qwen"]
    assert page(project).count('class="heatmap') == 1
    assert re.findall(RULED_ON, page(project, judge="gone", typology="gone")) == ["qwen"]
    html = page(project, judge="weak", typology="slice 1")
    assert re.findall(RULED_ON, html) == ["weak"]
    assert re.findall(r">(slice \d), against people", in_plain_view(html)) == ["slice 1"]


def test_the_page_and_its_downloads_show_no_case_and_cost_no_blindness():
    project = known_figures.project(TRUSTED)
    for response in [
        opened(project),
        *(opened(project, "download/", format=name) for name in ("html", "json", "text")),
    ]:
        assert "qwen is trustworthy" in response.text
        assert not re.search(r"Text of|Its reason|\bc\d\d?\b", response.text)
    assert not Exposure.objects.exists()


def test_downloads_are_named_files():
    project = known_figures.project(TRUSTED)
    response = opened(project, "download/", format="markdown")
    assert response["Content-Disposition"] == 'attachment; filename="demo-verdict.md"'
    assert response.text.startswith("# Kappadesk report: demo")
    assert opened(project, "download/", format="pdf").status_code == 404


def test_two_systems_are_compared_on_the_page_and_in_its_downloads():
    project = known_figures.project(
        [[20, 10], [10, 20]], system=lambda n: "new" if n < 30 else "old", task_id=lambda n: n % 30
    )
    assert '<option value="old" selected>' in page(project)
    choice = {"a": "old", "b": "new", "success": "pass"}
    assert "withheld: qwen is not trustworthy" in page(project, scorer="qwen", **choice)
    html = page(project, scorer="human", **choice)
    assert "new is significantly better than old" in html
    download = re.search(r'href="([^"]*format=json[^"]*)"', html)[1]
    assert build.client(build.member(project, "reviewer")).get(download).json()["comparison"]["delta"] == 1
    assert "Name two different systems" in page(project, a="old", b="old", scorer="human", success="pass")
    assert "Select a valid choice" in page(project, a="gone", b="old", scorer="human", success="pass")


def test_the_system_whose_cases_came_first_is_offered_as_the_first():
    project = known_figures.project([[2, 1], [1, 2]], system=lambda n: ("old", "new")[n // 3], task_id=lambda n: n % 3)
    assert re.findall(r'<option value="(old|new)" selected>', page(project)) == ["old", "new"]


def test_a_comparison_is_frozen_from_the_page():
    project = known_figures.project(
        [[58, 2], [2, 58]], system=lambda n: "new" if n < 60 else "old", task_id=lambda n: n % 60
    )
    assert "with this comparison" not in page(project)
    html = page(project, a="old", b="new", scorer="qwen", success="fail")
    address, form = re.search(r'action="([^"]*frozen/new/)">(.*?)</form>', html, re.DOTALL).groups()
    fields = dict(re.findall(r'name="(\w+)" value="([^"]*)"', form))
    client = build.client(build.member(project, "reviewer"))
    assert "new is significantly worse than old" in client.post(address, fields, follow=True).text
    assert "gone" in client.post(address, fields | {"b": "gone"}, follow=True).text
    assert project.frozen_reports.count() == 1


def test_a_comparison_says_when_the_judge_has_yet_to_label_some_tasks():
    project = known_figures.project(TRUSTED, system=lambda n: "new" if n < 25 else "old", task_id=lambda n: n % 25)
    choice = {"a": "old", "b": "new", "scorer": "qwen", "success": "pass"}
    assert "Run it on the rest" not in page(project, **choice)
    build.add_cases(project, [{"name": system, "system": system, "task_id": "late"} for system in ("old", "new")])
    html = page(project, **choice)
    assert "1 task without a score for both systems. qwen has yet to label 2 cases." in html
    assert 'judges/">Run it on the rest' in html


def test_the_judge_in_detail_is_the_one_offered_to_score_a_comparison():
    project = known_figures.project(TRUSTED, system=lambda n: "new" if n < 25 else "old", task_id=lambda n: n % 25)
    build.judge(project, "absent", {f"c{number}": "pass" for number in range(50)})
    assert '<option value="qwen" selected>' in page(project)
    assert '<option value="absent" selected>' in page(project, judge="absent")


def test_a_low_kappa_is_explained_once():
    html = page(known_figures.project([[20, 10], [10, 20]]))
    assert "Mend the prompt" in html
    assert "On a cautious reading" not in html


def test_advice_that_two_reasons_share_is_given_once():
    html = page(known_figures.project([[11, 1], [0, 12]]))
    assert "A verdict needs 50." in html and "On a cautious reading" in html
    assert html.count("The project has none left to label") == 1


def test_chosen_judges_stand_side_by_side_on_all_that_they_share():
    project = known_figures.project(TRUSTED)
    build.judge(project, "half", {f"c{number}": "pass" for number in range(0, 50, 2)})
    build.judge(project, "few", {f"c{number}": "pass" for number in range(20, 30)})
    assert "on the 5 cases that every judge labelled" in page(project, only="gone")
    html = page(project, only=["qwen", "half"])
    assert "on the 25 cases that every judge labelled" in html
    assert "2 of the project’s 3 judges" in html
    assert "of few" not in html
    download = re.search(r'href="([^"]*format=json[^"]*)"', html)[1]
    written = build.client(build.member(project, "reviewer")).get(download).json()
    assert list(written["judges"]) == ["half", "qwen"]
    assert written["record"][0] == {"name": "Judges shown", "text": "2, chosen from the project’s 3."}


def test_without_systems_there_is_no_form():
    assert "two systems" not in page(known_figures.project(TRUSTED), a="x").lower()


def test_queries_do_not_grow_with_cases():
    project = known_figures.project([[2, 1], [0, 2]])
    client = build.client(build.member(project, "reviewer"))

    def queries():
        client.get(f"{project.url}report/")
        with CaptureQueriesContext(connection) as made:
            client.get(f"{project.url}report/")
        return len(made)

    few = queries()
    build.add_cases(project, [{"name": f"more{number}"} for number in range(40)])
    build.label(build.member(project, "ann"), {f"more{number}": "pass" for number in range(40)})
    assert queries() <= few
