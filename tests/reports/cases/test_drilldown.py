import re
from html import unescape
from urllib.parse import urlencode

import pytest

from labeling import labels
from labeling.models import Exposure, HumanLabel
from reports.models import Spent
from reports.tuning import holdout
from tests import build
from tests.reports import known_figures

pytestmark = [pytest.mark.django_db, pytest.mark.once]
MISSED = {"judge": "qwen", "against": "human", "row": "pass", "column": "fail"}


def reviewer(project, holdout_open=True):
    holdout.open_tuning(project, "admin")
    if holdout_open:
        holdout.open_holdout(project, "admin", everything=True)
    return build.client(build.member(project, "reviewer"))


def names(response):
    return set(re.findall(r"Text of (c\d+)\.", response.text))


def numbered(numbers):
    return {f"c{number}" for number in numbers}


def test_each_cell_of_the_page_opens_as_many_cases_as_it_counts():
    odd = ("a&b=c #1", "通过 + 100%")
    project = known_figures.project([[5, 2], [3, 4]], odd, typology=lambda number: "x/y" if number % 2 else "z")
    client = reviewer(project)
    html = client.get(f"{project.url}report/", {"typology": "x/y"}).text
    cells = re.findall(r'<td class="\w+ shade\d"><a href="([^"]+)">(\d+)', html)
    assert [int(count) for _, count in cells] == [5, 2, 3, 4, 2, 1, 2, 2]
    for address, count in cells:
        assert len(names(client.get(unescape(address)))) == int(count)


def test_a_case_shows_the_judges_reason_beside_the_persons_note_as_text():
    project = known_figures.project([[1, 1], [0, 1]])
    case = project.cases.get(name="c1")
    HumanLabel.objects.filter(case=case).update(note="<b>My note.</b>")
    build.judge(project, "qwen", {"c1": "fail"}, "<script>why</script>")
    html = reviewer(project).get(f"{project.url}report/cases/", MISSED).text
    assert "&lt;b&gt;My note.&lt;/b&gt;" in html
    assert "&lt;script&gt;why&lt;/script&gt;" in html
    assert "Its reason." not in html
    assert f'href="{project.url}cases/{case.key}/"' in html


def test_the_ready_lists():
    project = known_figures.project([[2, 2], [0, 2]])
    build.judge(project, "other", {f"c{number}": "pass" if number in (0, 3) else "fail" for number in range(6)})
    client = reviewer(project)
    html = client.get(f"{project.url}report/").text
    disagree, wrong = (client.get(unescape(address)) for address in re.findall(r'href="([^"]*list=[^"]*)"', html))
    assert (names(disagree), names(wrong)) == ({"c1", "c3"}, {"c2"})

    build.judge(project, "third", {"c0": "fail", "c2": "pass"})
    assert names(client.get(f"{project.url}report/cases/?list=disagree")) == numbered(range(4))
    html = client.get(f"{project.url}report/?only=qwen&only=other").text
    chosen = client.get(unescape(re.search(r'href="([^"]*list=disagree[^"]*)"', html)[1]))
    assert (names(chosen), "third" in chosen.text) == ({"c1", "c3"}, False)


def test_pages_hold_every_case_once():
    project = known_figures.project([[1, 30], [0, 1]])
    client = reviewer(project)
    first, second = (names(client.get(f"{project.url}report/cases/", MISSED | {"page": page})) for page in (1, 2))
    assert (len(first), len(second), first | second) == (25, 5, numbered(range(1, 31)))


def test_holdout_cases_leave_no_trace_until_it_is_opened():
    project = known_figures.project([[0, 20], [0, 1]])
    response = reviewer(project, holdout_open=False).get(f"{project.url}report/cases/", MISSED)
    cell = project.cases.filter(name__in=numbered(range(20)))
    tuning = set(cell.filter(pk__in=holdout.split(project).tuning).values_list("name", flat=True))
    assert 0 < len(tuning) < 20
    assert names(response) == tuning
    assert f"hidden on {20 - len(tuning)} holdout cases" in response.text
    assert not [case for case in cell.exclude(name__in=tuning) if str(case.key) in response.text]


def test_a_case_that_the_viewer_may_yet_label_is_hidden_until_they_give_it_up():
    project = build.project()
    (case,) = build.add_cases(project, [{"name": "c77", "text": "Text of c77.", "truth": "pass"}])
    build.judge(project, "qwen", {"c77": "fail"}, "Its reason.")
    client = reviewer(project)
    address = f"{project.url}report/cases/?judge=qwen&against=truth&row=pass&column=fail"
    html = client.get(address).text
    assert "1 case of this page is hidden" in html
    assert not re.search(rf"\bc77\b|Its reason|{case.key}", html)
    assert not Exposure.objects.exists()
    assert "spends 1 tuning case" in client.post(address, follow=True).text
    assert names(client.post(address, {"spend": 1}, follow=True)) == {"c77"}
    assert labels.record(build.member(project, "reviewer"), case.key, "pass") is labels.Fate.NOT_BLIND


@pytest.mark.parametrize(
    "path",
    ["cases/{key}/", "cases/?answers=1", "cases/?disagreement=judge", f"report/cases/?{urlencode(MISSED)}"],
)
def test_no_page_spends_a_case_before_its_price_is_agreed(path):
    project = known_figures.project([[0, 20], [0, 1]])
    tuning = project.cases.filter(pk__in=holdout.split(project).tuning)
    client = build.client(build.member(project, "reviewer"))
    address, price = project.url + path.format(key=tuning.exclude(name="c20")[0].key), tuning.count()

    for page in (client.get(address), client.post(address, {"spend": price - 1}, follow=True)):
        assert f"spends {price} tuning cases" in page.text
        assert not re.search(r'Its reason|title="qwen"', page.text)
    if "answers" not in path and "key" not in path:
        assert not names(page)
    assert not Spent.objects.exists()
    assert re.search(r'Its reason|title="qwen"', client.post(address, {"spend": price}, follow=True).text)
    assert Spent.objects.count() == price


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"judge": "gone"}, "No judge called “gone”"),
        ({"row": "gone"}, "no such cell"),
        ({"typology": "gone"}, "No case has the typology"),
        ({"list": "gone", "judge": ""}, "no such cell"),
    ],
)
def test_a_link_that_is_out_of_date_leads_back_to_the_report(change, message):
    project = known_figures.project([[2, 1], [0, 2]])
    response = reviewer(project).get(f"{project.url}report/cases/", MISSED | change, follow=True)
    assert response.redirect_chain == [(f"{project.url}report/", 302)]
    assert message in response.text
