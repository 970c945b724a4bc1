import json

import pytest
from django.db import connection

from labeling import projects
from reports.cases import index, pieces, search
from reports.models import BlockState, SearchBlock
from server.transfer import undoing
from tests import build

RARE = [
    "客户涉嫌洗钱，金额9500元",
    "Große Straße, İSTANBUL",
    json.dumps(["überweisung", {"memo": "two\nlines"}]),
    "ＷＩＲＥ to ПЕРЕВОД, ref AB-77123456x",
    "a \0 and a 🙂",
]


def catch_up():
    list(index.turns())


def found(project, text):
    pks = search.find(build.member(project, "reviewer"), project.asked[0], search.Search(text))
    return sorted(project.cases.filter(pk__in=list(pks)).values_list("name", flat=True))


@pytest.fixture
def project(db):
    made = build.project()
    texts = {40 * n: text for n, text in enumerate(RARE)}
    rows = [{"name": f"id{n}", "text": texts.get(n, "Plain story."), "secret": f"giveaway{n}."} for n in range(210)]
    build.add_cases(made, rows)
    projects.set_fields(made, ["text"], "test")
    made.refresh_from_db()
    catch_up()
    return made


def test_any_part_of_a_word_is_found_by_reading_one_block(project):
    wanted = {
        "id0": ["洗钱", "洗", "嫌洗钱，金", "额950", "9500元"],
        "id40": ["STRASSE", "stanbu", "osse stra"],
        "id80": ["Überweisung", "two lines"],
        "id120": ["wire to", "еревод", "ab-771", "7123456X", "id120"],
        "id160": ["🙂"],
    }
    for name, texts in wanted.items():
        for text in texts:
            assert (found(project, text), len(index.candidates(project, text))) == ([name], 16), text
    assert index.candidates(project, "钱洗") == index.candidates(project, "memo") == []


def test_common_and_very_short_texts_are_found_without_it(project):
    assert index.candidates(project, "story") is index.candidates(project, "ß") is None
    assert (len(found(project, "story")), found(project, "ß")) == (205, ["id40"])


def test_it_does_not_give_away_a_hidden_field_or_part_of_an_id(project):
    assert index.candidates(project, "giveaway77.")
    assert found(project, "giveaway77.") == found(project, "d177") == []


def test_new_replaced_and_undone_cases_are_found_rightly_before_and_after_the_worker_comes(project):
    def both(text):
        project.refresh_from_db()
        before = found(project, text)
        catch_up()
        assert found(project, text) == before
        return before

    build.add_cases(project, [{"name": "late", "text": "又是洗钱"}])
    assert both("洗钱") == ["id0", "late"]
    build.add_cases(project, [{"name": "id0", "text": "Corrected."}], replace=True)
    assert (both("corrected"), both("洗钱"), index.candidates(project, "9500")[1:]) == (["id0"], ["late"], [])
    undoing.undo(project, 3, "test")
    assert (both("9500"), both("corrected")) == (["id0"], [])
    undoing.undo(project, 1, "test")
    assert both("strasse") == pieces.blocks_with(project.pk, "strasse", 9) == []


def test_a_block_that_is_too_large_is_always_read(project, monkeypatch):
    monkeypatch.setattr(pieces, "_MOST_STORED", 5)
    build.add_cases(project, [{"name": "id7", "text": "Outsized."}], replace=True)
    catch_up()
    assert SearchBlock.objects.filter(state=BlockState.TOO_LARGE).count() == 1
    assert found(project, "outsized") == ["id7"]


def test_the_words_of_a_deleted_project_are_removed(project):
    projects.delete(project, "test")
    catch_up()
    holds = "pieces @@ 'story'::tsquery" if connection.vendor == "postgresql" else "search_pieces MATCH 'story'"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT count(*) FROM {pieces.TABLE} WHERE {holds}")
        assert (cursor.fetchone()[0], SearchBlock.objects.count()) == (0, 0)
