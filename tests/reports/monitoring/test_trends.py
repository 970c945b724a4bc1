"""The trend page and its command."""

import json

import pytest
from click.testing import CliRunner
from django.urls import reverse

from kappadesk.study.rows import LabelRow
from labeling import queue
from labeling.models import Exposure
from reports.monitoring.trends import contrast_on, trend_on
from server.cli import main, monitoring
from tests import build
from tests.reports.monitoring.feed import arrive, certified

pytestmark = pytest.mark.django_db


@pytest.fixture
def project():
    """The judge passes all of release 2, where people pass half. Nobody has checked release 3."""
    made = certified(tags=(("release", "1"),), date="2031-05-06")
    arrive(made, range(100, 200), lambda n: "pass", range(100, 120), "week 2", tags=(("release", "2"),))
    arrive(made, range(200, 300), lambda n: "pass", batch="week 3", tags=(("release", "3"),), date="2031-05-21")
    arrive(made, range(300, 303), batch="week 4", tags=(("release", "PLANTED"),))
    return made


def test_checked_batches_are_corrected_and_no_figure_gives_an_answer_away(project):
    first, broken, unchecked, tiny = trend_on(project.asked[0]).points
    assert (first.agreement, first.first_date, broken.state, broken.agreement) == (1, "2031-05-06", "alarm", 0.5)
    assert broken.rates["pass"].corrected == 0.5 and broken.judge_rates["pass"] == 1
    assert (unchecked.state, unchecked.rates, tiny.judge_rates) == ("unchecked", {}, {})
    assert [point.name for point in trend_on(project.asked[0], by="week").points] == ["2031-05-05", "2031-05-19"]
    client, url = build.client(build.member(project, "reviewer")), reverse("trend", args=[project.slug])
    assert "over 95% <small>judge alone" in client.get(url).text
    by_release = client.get(url, {"by": "release"}).text
    assert "3 cases are left out" in by_release and "PLANTED" not in by_release
    assert "No such trend" in client.get(url, {"by": "release", "value": "PLANTED"}).text
    assert not Exposure.objects.exists()


def test_a_difference_that_is_the_judges_own_is_not_confirmed(project, monkeypatch):
    monkeypatch.setattr(monitoring, "open_project", lambda name: project)

    def compare(*words):
        return CliRunner().invoke(main, ["trend", "demo", "--by", "release", "--compare", *words])

    found = json.loads(compare("1", "2", "--format", "json").stdout)
    assert (found["judge_delta"], found["corrected"]["delta"], found["conclusion"]) == (0.5, 0, "not_significant")
    unchecked = compare("1", "3")
    assert unchecked.exit_code == 4 and "Label 20 more cases" in " ".join(unchecked.stdout.split())
    queue.advance(project, project.batches.get(name="week 3").pk, 0)
    sent = {"by": "release", "a": "1", "b": "3"}
    build.client(build.member(project, "reviewer")).post(reverse("trend_labels", args=[project.slug]), sent)
    assert queue.advanced(project)[project.batches.get(name="week 3").pk] == 20


def test_settings_change_together_or_not_at_all(project, monkeypatch):
    monkeypatch.setattr(monitoring, "open_project", lambda name: project)
    refused = CliRunner().invoke(main, ["monitor", "demo", "--spot-checks", "--run", "judge", "5"])
    assert "came from a file" in refused.stderr
    assert "Spot checks are off" in CliRunner().invoke(main, ["monitor", "demo"]).stdout
    client, url = build.client(build.member(project, "admin")), reverse("monitoring", args=[project.slug])
    assert "Turn spot checks off" in client.post(url, {"part": "checks_on"}, follow=True).text
    assert "1 to 90 days" in client.post(url, {"part": "days", "days": 0}, follow=True).text


def test_no_page_of_a_case_has_its_date_or_tags_and_the_trend_has_them_as_text():
    project = certified(tags=(("<i>PLANTED", "<b>PLANTED"),), date="2031-05-06")
    build.imported(project, rows=[LabelRow("c0001", "cy", "human", "pass")])
    arrive(project, range(100, 110), tags=(("<i>PLANTED", "<u>PLANTED"),), date="2031-05-07")
    client, key = build.client(build.member(project, "reviewer")), project.cases.get(name="c0001").key
    for path in ("label/", "cases/", f"cases/{key}/", f"adjudicate/{key}/"):
        page = client.get(project.url + path, follow=True).text
        assert "Case 0" in page and "PLANTED" not in page and "2031-05" not in page
    page = client.get(reverse("trend", args=[project.slug]), {"by": "<i>PLANTED"}).text
    assert "&lt;b&gt;PLANTED" in page and ">PLANTED" not in page


@pytest.mark.once
def test_a_release_takes_on_the_state_of_its_batch_and_asks_for_a_run_that_it_lacks(project):
    arrive(project, range(400, 450), None, range(400, 421), "week 5", tags=(("release", "4"),))
    states = [point.state for point in trend_on(project.asked[0], by="release").points]
    assert states == ["checked", "alarm", "unchecked", "unchecked"]
    found = contrast_on(project.asked[0], "release", "1", "4")
    assert (found.to_run, found.wanted) == (("4",), {}) and "Run it on them" in found.text
