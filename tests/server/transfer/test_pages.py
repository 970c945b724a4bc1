import pytest

from labeling import many_rows
from server.transfer import bulk
from tests import build

pytestmark = pytest.mark.django_db


def test_a_page_of_long_rows_ends_early_and_no_row_is_lost(monkeypatch):
    project, lengths = build.project(), [10] * 7 + [1000] * 3 + [10] * 2
    build.add_cases(project, [{"name": f"c{n:02}", "text": "x" * length} for n, length in enumerate(lengths)])
    monkeypatch.setattr(many_rows, "STEP_CHARACTERS", 1000)
    pages = list(bulk.pages(project.cases.exclude(name="c02"), "name", size=4, long=["body"]))
    assert [name for page in pages for (name,) in page] == [f"c{n:02}" for n in range(12) if n != 2]
    assert list(map(len, pages)) == [4, 2, 1, 1, 3]
    assert list(bulk.pages(project.cases.filter(name="none"), "name", long=["body"])) == []
