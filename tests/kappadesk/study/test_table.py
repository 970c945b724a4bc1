from kappadesk.files.scratch import StoredColumn
from kappadesk.study.rows import LabelRow
from kappadesk.study.table import Table

ROWS = [
    LabelRow(
        f"c{n}", ("ana", "gpt", "qwen")[n % 3], "judge" if n % 3 else "human", "pass", "why " * n, spent=n % 5 == 0
    )
    for n in range(700)
]
GIVEN = ("case_id", "rater", "kind", "label", "reason", "spent")


def test_a_table_of_stored_columns_reads_as_the_list_of_its_rows():
    table = Table(LabelRow, {name: StoredColumn(getattr(row, name) for row in ROWS) for name in GIVEN})
    assert list(table) == ROWS and list(table[650:3:-7]) == ROWS[650:3:-7]
    assert [table[at] for at in (699, 0, -1, 250, -700)] == [ROWS[at] for at in (699, 0, -1, 250, -700)]

    judges = table.having(kind="judge", spent=False, superseded=False).by("rater")
    assert {name: list(own) for name, own in judges.items()} == {
        name: [row for row in ROWS if row.rater == name and not row.spent] for name in ("gpt", "qwen")
    }
    assert judges["gpt"].distinct("tried") == {1}
    assert table.having(superseded=True).distinct("tried") == set()


def test_rows_that_stand_together_are_found_as_scattered_ones_are():
    rows = sorted(ROWS, key=lambda row: row.rater)
    table = Table(LabelRow, {name: [getattr(row, name) for row in rows] for name in GIVEN})
    for rater in ("ana", "gpt", "qwen", "nobody"):
        own, expected = table.having(rater=rater), [row for row in rows if row.rater == rater]
        assert list(own) == expected and list(own[5:9]) == expected[5:9]
        assert list(own.having(spent=True)) == [row for row in expected if row.spent]
        assert own.flags("spent").tolist() == [row.spent for row in expected]
        assert own.flags("blind").tolist() == [True] * len(expected)
