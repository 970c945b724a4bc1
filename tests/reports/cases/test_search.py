import json
import re
from urllib.parse import urlencode

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from labeling import blindness, labels, log, projects, queue
from labeling.models import Exposure, Seen
from reports.cases import search
from reports.tuning import holdout
from tests import build


@pytest.fixture
def project(db):
    """Two people have labelled all but the last case, on which the answers are planted."""
    made = build.project()
    rows = [{"name": f"id{n}", "text": f"Story {n}.", "typology": "odd" if n % 2 else "even"} for n in range(4)]
    build.add_cases(made, [*rows, {"name": "PLANTED-id", "text": "Story 4.", "typology": "PLANTED", "truth": "fail"}])
    projects.set_overlap(made, 100, 2, "test")
    build.label(build.member(made, "first"), {"id0": "pass", "id1": "pass", "id2": "fail", "id3": "pass"})
    build.label(build.member(made, "second"), {"id0": "pass", "id1": "fail", "id2": "fail", "id3": "pass"})
    build.judge(made, "one", {"id0": "fail", "id2": "fail", "id3": "pass", "PLANTED-id": "PLANTED-label"}, "Why.")
    build.judge(made, "two", {"id0": "fail", "id2": "fail", "id3": "fail", "PLANTED-id": "fail"})
    holdout.open_holdout(made, "test", everything=True)
    holdout.open_tuning(made, "test")
    return made


@pytest.fixture
def client(project):
    return build.client(build.member(project, "reviewer"))


def unmarked(page):
    return re.sub("</?mark>", "", page.text)


def found(client, project, query):
    return "".join(sorted(re.findall(r"Story (\d)\.", unmarked(client.get(f"{project.url}cases/?{query}")))))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", "01234"),
        ("text=story+2", "2"),
        ("text=ID3", "3"),
        ("label=fail", "12"),
        ("label=fail&rater=first", "2"),
        ("status=0", "4"),
        ("status=3", "1"),
        ("typology=odd", "13"),
        ("disagreement=people", "1"),
        ("disagreement=judge", "03"),
        ("disagreement=judges", "3"),
        ("status=nonsense&page=99", "01234"),
    ],
)
def test_filters(project, client, query, expected):
    assert found(client, project, query) == expected


@pytest.mark.parametrize("query", ["typology=PLANTED", "text=planted"])
def test_a_filter_cannot_tell_the_answer_to_a_case_one_may_yet_label(project, client, query):
    assert found(client, project, query) == ""
    client.post(f"{project.url}cases/")
    assert found(client, project, query) == "4"


def test_answers_wait_for_a_confirmation_that_costs_the_case(project, client):
    url = f"{project.url}cases/{project.cases.get(name='PLANTED-id').key}/"
    for hidden in (url, f"{project.url}cases/?answers=1"):
        assert "PLANTED" not in client.get(hidden).text
    assert queue.claim(build.member(project, "reviewer")).case.name == "PLANTED-id"
    client.post(url)
    assert "PLANTED-label" in client.post(url, {"spend": 1}, follow=True).text
    assert queue.claim(build.member(project, "reviewer")).case is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[(name, "") for name in ("customer", "amount", "role", "hidden_note", '": "')],
        *[("ПЕРЕВОД", "0"), ("οδοσ", "0"), ("STRASSE", "1"), ("istanbul", "1"), ("ｔｒａｎｓｆｅｒ", "2")],
        *[("CAFE\u0301", "2"), ('said "no"', "2"), ("9500", "3"), ("华东", "3"), ("two lines", "3"), ("100%_", "3")],
        *[("ＷＩＲＥ", "4"), ("%", "34"), ("5% fee", "4"), ("Überweisung", "5"), ("office", "6"), ("id6", "6")],
    ],
)
def test_search_reads_values_in_any_letter_case_and_never_names(db, text, expected):
    project = build.project()
    values = [
        "Перевод, ΟΔΟΣ",
        "Große Straße, İSTANBUL",
        json.dumps([{"role": "user", "content": 'Transfer to a café. He said "no".'}]),
        [{"amount": 9500, "to": "华东贸易", "memo": "two\nlines, 100%_"}],
        "Wire, with a 5% FEE",
        json.dumps(["überweisung"]),
        "The oﬃce",
    ]
    rows = [{"name": f"id{n}", "text": f"Story {n}.", "customer": value} for n, value in enumerate(values)]
    build.add_cases(project, [row | {"hidden_note": "x"} for row in rows])
    projects.set_fields(project, ["text", "customer"], "test")
    assert found(build.client(build.member(project, "reviewer")), project, urlencode({"text": text})) == expected


def test_each_shown_field_has_a_column_and_a_match_is_brought_into_view(db):
    project = build.project()
    build.add_cases(
        project, [{"name": "a", "question": "Why?", "answer": "<b> " * 200 + "Needle", "secret": "PLANTED"}]
    )
    projects.set_fields(project, ["question", "answer"], "test")
    page = build.client(build.member(project, "admin")).get(f"{project.url}cases/?text=needle").text
    assert re.findall(r'<th class="\w+"><bdi class="cut">(\w+)', page) == ["Question", "Answer"]
    assert "&lt;b&gt; <mark>Needle</mark>" in page
    assert "1 case matches" in page
    assert "PLANTED" not in page and "ypology" not in page


def test_a_judge_label_is_marked_where_people_agreed_on_another(project, client):
    page = client.get(f"{project.url}cases/?answers=1").text
    marked = {re.search(r"Story (\d)", row)[1]: row.count("≠") for row in page.split("<tr>")[2:]}
    assert marked == {"0": 2, "1": 0, "2": 0, "3": 1, "4": 0}


def test_the_log_links_a_case_for_those_who_may_open_it(project, client):
    case = project.cases.get(name="id1")
    log.record(project, "reviewer", "adjudicated", criterion="", key=case.key)
    link, address = f'href="{project.url}cases/{case.key}/"', f"{project.url}log/"
    assert link in client.get(address).text
    page = build.client(build.member(project, "auditor")).get(address).text
    assert link not in page
    assert re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC", page)


def test_the_pages_hold_every_case_once(db):
    project = build.project(cases=170)
    client = build.client(build.member(project, "reviewer"))
    pages = "".join(client.get(f"{project.url}cases/?page={number}").text for number in (1, 2, 3, 4))
    listed = re.findall(r'cases/(\d+)/"', pages)
    assert list(map(int, listed)) == sorted(project.cases.values_list("key", flat=True))


def test_a_text_is_found_on_every_page_and_counted_on_the_last(db, monkeypatch):
    monkeypatch.setattr(search, "_PAGE", 7)
    project = build.project(cases=120)
    client = build.client(build.member(project, "reviewer"))
    pages = [unmarked(client.get(f"{project.url}cases/?text=NUMBER&page={number}")) for number in ("x", 2, 3, 99)]
    assert sorted(map(int, re.findall(r"Text number (\d+)", "".join(pages[:3])))) == list(range(120))
    told = [re.search(r'muted">(\d+–[^<]*)<', page)[1] for page in pages]
    assert told == ["1–50", "51–100", "101–120 of 120", "101–120 of 120"]


def test_a_search_for_one_case_does_not_hint_that_the_judge_disagrees_with_ones_label(db):
    project = build.project(cases=20)
    admin, names = build.member(project, "admin"), [f"c{n}" for n in range(20)]
    build.label(admin, dict.fromkeys(names, "pass"))
    build.judge(project, "judge", {name: ("pass", "fail")[n % 2] for n, name in enumerate(names)})
    client, tuning = build.client(admin), holdout.split(project).tuning
    told = {}
    for case in project.cases.all():
        page = client.get(f"{project.url}cases/?text=number+{case.name[1:]}.&disagreement=judge").text
        told.setdefault(case.pk in tuning, set()).add(("holdout case" in page, "spends" in page, "excerpt" in page))
    assert told == {True: {(False, True, False)}, False: {(True, True, False)}}

    wrong = next(case for case in project.cases.filter(pk__in=tuning) if int(case.name[1:]) % 2)
    address = f"{project.url}cases/?text={wrong.name}&disagreement=judge"
    assert f"number {wrong.name[1:]}." in client.post(address, {"spend": len(tuning)}, follow=True).text
    assert blindness.has_seen(admin, wrong)


def test_listing_ones_own_labels_does_not_end_their_blindness(db):
    project = build.project(cases=2)
    admin = build.member(project, "admin")
    build.label(admin, {"c0": "pass"})
    build.judge(project, "judge", {"c0": "PLANTED"})
    page = build.client(admin).get(f"{project.url}cases/").text
    assert ">pass</bdi>" in page
    assert "PLANTED" not in page
    assert labels.withdraw(admin, project.cases.get(name="c0").key)


def test_a_disputed_case_keeps_its_judges_from_whoever_may_rule_on_it(project, client):
    case = project.cases.get(name="id1")
    build.judge(project, "three", {"id1": "PLANTED"})
    pages = client.get(f"{project.url}cases/{case.key}/").text + client.get(f"{project.url}cases/").text
    assert "PLANTED" not in pages
    assert ">id0<" in pages
    assert ">id1<" not in pages
    assert list(Exposure.objects.filter(case=case).values_list("seen", flat=True)) == [Seen.COLLEAGUES]


def test_a_case_page_holds_its_whole_history(project, client):
    case, first = project.cases.get(name="id2"), build.member(project, "first")
    labels.withdraw(first, case.key)
    labels.record(first, case.key, "fail", "On reflection.")
    page = client.get(f"{project.url}cases/{case.key}/").text
    told = ["Why.", "withdrawn", "stopped counting", "On reflection.", "reviewer was first shown the answers"]
    assert sorted(told, key=page.index) == told


def test_annotators_are_counted_timed_and_compared(project, client):
    page = " ".join(re.sub(r"<[^>]+>", " ", client.get(f"{project.url}annotators/").text).split())
    assert re.search(r"first 4 0 κ 0\.50 \[.*?\], 4 cases", page)


@pytest.mark.once
@pytest.mark.parametrize("path", ["", "cases/", "cases/?answers=1", "annotators/", "label/mine/", "log/"])
def test_queries_do_not_grow_with_the_data(db, path):
    counts = []
    # Both are enough for a verdict, since one that can be signed looks for its signatures.
    for size in (60, 110):
        project = build.project(f"size{size}", cases=size)
        admin, values = build.member(project, "admin"), {f"c{n}": ("pass", "fail")[n % 2] for n in range(size)}
        build.label(admin, values)
        build.judge(project, "judge", values)
        client = build.client(admin)
        client.get(project.url + path)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(project.url + path).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_an_id_or_a_hidden_field_does_not_tell_the_answer_while_ones_label_can_change(db):
    project = build.project()
    (case,) = build.add_cases(project, [{"name": "PLANTED-1", "text": "Story 1.", "answer": "giveaway"}])
    projects.set_fields(project, ["text"], "test")
    admin = build.member(project, "admin")
    build.label(admin, {case.name: "pass"})
    client, queries = build.client(admin), ("text=planted", "text=giveaway")
    assert "PLANTED" not in client.get(f"{project.url}cases/").text
    assert [found(client, project, query) for query in queries] == ["", ""]
    client.get(f"{project.url}cases/{case.key}/")
    assert "PLANTED" in client.get(f"{project.url}cases/").text
    assert [found(client, project, query) for query in queries] == ["1", "1"]


@pytest.mark.parametrize("text", ["fraud", "bot+says+fail"])
def test_an_id_or_a_hidden_field_does_not_tell_the_answer_while_one_may_rule_blind(db, text):
    project = build.project()
    (case,) = build.add_cases(project, [{"name": "fraud-1", "text": "Story 1.", "extra": "bot says fail"}])
    projects.set_fields(project, ["text"], "test")
    projects.set_overlap(project, 100, 2, "test")
    for name, value in (("first", "pass"), ("second", "fail")):
        build.label(build.member(project, name), {"fraud-1": value})
    reviewer = build.member(project, "reviewer")
    assert found(build.client(reviewer), project, f"text={text}") == ""
    assert found(build.client(reviewer), project, "text=fraud-1") == "1"
    blindness.show(reviewer, [case.pk])
    assert found(build.client(reviewer), project, f"text={text}") == "1"
