"""In each state of a verdict, the header, the report page and every file say the same."""

import re
from html import unescape

import pytest
from django.utils.html import strip_tags

from kappadesk.study.rows import LabelRow
from labeling import raters, rubrics
from reports.verdicts.reporting import report_on
from tests import build
from tests.reports import known_figures, scene

pytestmark = [pytest.mark.django_db, pytest.mark.once]
TRUSTED, SHORT = [[40, 1], [1, 40]], [[15, 0], [0, 15]]


def with_new_batch(project, labelled=0, wrong=0, judged=True):
    names = [f"new{number:03}" for number in range(200)]
    right = {name: ("pass", "fail")[number % 2] for number, name in enumerate(names)}
    build.add_cases(project, [{"name": name, "text": f"Text of {name}.", "batch": "March"} for name in names])
    if judged:
        mistakes = {name: "pass" if right[name] == "fail" else "fail" for name in names[:wrong]}
        build.judge(project, "qwen", right | mistakes, version=1)
    build.label(build.member(project, "ann"), {name: right[name] for name in names[:labelled]})
    return project


def with_dropped(project, label):
    """Thirty more cases, which people label so and the judge not at all."""
    names = [f"more{number}" for number in range(30)]
    build.add_cases(project, [{"name": name, "text": f"Text of {name}.", "batch": "first"} for name in names])
    build.label(build.member(project, "ann"), dict.fromkeys(names, label))
    return project


def signed_and_sent_back(project):
    scene.signed(project)
    rubrics.revise(project.asked[0], "admin", "Something else.", {}, affected=["fail"])
    return project


def with_a_tie_broken(project):
    """By setting aside the one who disagreed."""
    build.imported(project, rows=[LabelRow(project.cases.first().name, "bo", "human", "fail")])
    raters.set_aside(build.member(project, "admin"), "bo", "Hasty.")
    return project


STATES = {
    "trustworthy": (
        lambda: known_figures.project(TRUSTED),
        "Freeze and sign",
        "Based on 82 cases",
    ),
    "recalibrate": (lambda: known_figures.project([[20, 10], [10, 20]]), "Improve the judge", "asks for 0.6"),
    "ties": (
        lambda: with_dropped(known_figures.project(TRUSTED), "unknown"),
        "Settle disputed cases",
        "30 that people could not tell",
    ),
    "gaps": (
        lambda: with_dropped(known_figures.project(TRUSTED), "pass"),
        "Upload the judge’s labels",
        "30 that the judge left",
    ),
    "unchecked": (
        lambda: with_new_batch(known_figures.project(TRUSTED)),
        "Check the new cases",
        "none checked: label 20",
    ),
    "not run": (
        lambda: with_new_batch(known_figures.project(TRUSTED), 20, judged=False),
        "Upload the judge’s labels",
        "“March” is unchecked",
    ),
    "checked": (lambda: with_new_batch(known_figures.project(TRUSTED), 20), "Freeze and sign", "in the batch “first”"),
    "alarm": (
        lambda: with_new_batch(known_figures.project(TRUSTED), 20, 14),
        "Improve the judge",
        "“March” raised an alarm",
    ),
    "short, with cases unchecked": (
        lambda: with_new_batch(known_figures.project(SHORT)),
        "Check the new cases",
        "the next one",
    ),
    "short, with cases not run": (
        lambda: with_new_batch(known_figures.project(SHORT), 20, judged=False),
        "Upload the judge’s labels",
        "the next one",
    ),
    "stale, with cases sent back": (
        lambda: signed_and_sent_back(known_figures.project(TRUSTED)),
        "Label cases",
        "is stale",
    ),
    "set aside": (
        lambda: with_a_tie_broken(known_figures.project(TRUSTED)),
        "Settle disputed cases",
        "Setting someone’s labels aside",
    ),
}


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize(("make", "step", "phrase"), STATES.values(), ids=STATES)
def test_every_view_gives_one_verdict_and_one_next_step(make, step, phrase):
    project = make()
    client, judge = build.client(build.member(project, "admin")), report_on(project.asked[0]).report.judges["qwen"]
    header, page = (unescape(client.get(project.url + path).text) for path in ("next/", "report/"))
    (address,) = re.findall(rf'href="([^"]*)">.*>{step}<', header)
    assert f'href="{address}">{step}<' in page
    assert client.get(address, follow=True).status_code == 200
    files = (client.get(f"{project.url}report/download/", {"format": name}) for name in ("text", "markdown", "html"))
    for text in (page, *(file.text for file in files)):
        read = words(unescape(strip_tags(text)))
        assert [said for said in (judge.opening, judge.grounds, judge.provisos, phrase) if said not in read] == []


def test_the_page_lists_the_batches_and_narrows_to_one():
    project = with_new_batch(known_figures.project(TRUSTED))
    client = build.client(build.member(project, "reviewer"))
    html = client.get(f"{project.url}report/").text
    assert "March unchecked 200 0 50% judge alone first checked in the verdict 82 82 2" in words(
        re.sub("<.*?>", " ", html)
    )
    html = unescape(client.get(unescape(re.search(r'href="([^"]*)">March<', html)[1])).text)
    assert "narrowed to the batch “March”" in html
    assert "qwen is gated: the batch needs spot checks." in html
    assert client.get(re.search(r'href="([^"]*format=json[^"]*)"', html)[1]).json()["batch"] == "March"
    assert "There is no batch called “April”" in client.get(f"{project.url}report/?batch=April").text
