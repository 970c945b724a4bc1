import datetime
import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score

import kappadesk
from kappadesk.analysis.report import Report
from kappadesk.python.tables import TABLES

IDS = [f"c{n}" for n in range(80)]
HUMAN = [None if n % 10 == 9 else n % 2 for n in range(80)]
JUDGE = [(n + (n % 16 == 3)) % 2 for n in range(80)]
DAYS = [None, *(datetime.date(2026, 1, 1 + n % 28) for n in range(79))]
COLUMNS = {"case_id": IDS, "human": HUMAN, "judge": JUDGE}


@pytest.fixture(scope="module")
def of_a_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("frames") / "graded.csv"
    pl.DataFrame(COLUMNS).write_csv(path)
    return kappadesk.report(path)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes().set_index("case_id"),
        pd.DataFrame(COLUMNS).set_index("case_id", drop=False).astype({"human": "category", "judge": bool}),
        pd.DataFrame(COLUMNS | {"judge": list(map(np.int64, JUDGE)), 7: "text"}, dtype=object).iloc[::-1],
        pd.DataFrame(COLUMNS | {"date": pd.to_datetime(DAYS, utc=True)}).astype({"human": "float32"}),
        pl.DataFrame(COLUMNS | {"date": DAYS}).with_columns(pl.col("human").cast(pl.Float64).fill_null(np.nan)),
        pl.DataFrame(COLUMNS).with_columns(pl.col("judge").cast(pl.String).cast(pl.Categorical)).lazy(),
        [pd.DataFrame(COLUMNS)[["case_id", "human"]], pl.DataFrame(COLUMNS).drop("human")],
    ],
)
def test_a_frame_gives_the_report_of_its_file(frame, of_a_file):
    assert kappadesk.report(frame).to_dict() == of_a_file.to_dict()


def test_tables_hold_the_figures_in_the_library_that_went_in(of_a_file):
    report = kappadesk.report(pl.DataFrame(COLUMNS))
    pairs = [pair for pair in zip(HUMAN, JUDGE, strict=True) if pair[0] is not None]
    assert isinstance(report, Report)
    assert report.table()["kappa"].item() == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))
    assert {(int(row[1]), int(row[2])): row[3] for row in report.table("confusion").rows() if row[3]} == {
        pair: pairs.count(pair) for pair in pairs
    }
    for name in TABLES:
        assert isinstance(report.table(name), pl.DataFrame)
        assert list(of_a_file.table(name, frames="pandas").columns) == report.table(name).columns


def test_a_32_bit_score_on_the_cut_is_not_under_it():
    frame = pd.DataFrame({"case_id": IDS, "human": ["fail", "pass"] * 40, "judge": np.float32([0.2, 0.7] * 40)})
    assert kappadesk.report(frame, cut=0.7, cut_labels=["fail", "pass"]).judges["judge"].human.kappa == 1


def test_several_criteria_each_give_the_report_that_they_give_alone():
    frame = pd.DataFrame({"case_id": IDS, "safe_human": HUMAN, "safe_judge": JUDGE, "tone_human": HUMAN})
    frame["tone_judge"] = [0, 0, 1, 1] * 20
    report = kappadesk.report(frame)
    assert report.table().set_index("criterion")["verdict"].to_dict() == {"safe": "trustworthy", "tone": "recalibrate"}
    assert (report.exit_code, report.criteria["safe"].exit_code) == (3, 0)
    assert report.criteria["tone"].to_dict() == kappadesk.report(frame, criterion="tone").to_dict()
    assert "tone: " in repr(report) and "tone" in report._repr_html_()


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (pd.DataFrame({"case_id": IDS, "mine": JUDGE, "its": JUDGE}), {}, "human_column='HEADER'"),
        (pd.DataFrame(COLUMNS), {"scale": [1, 2]}, "spellings={'SPELLING': 'LABEL'}"),
        (pd.DataFrame(COLUMNS | {"judge_b": JUDGE}), {"compare": ["x", "y"]}, "`judge`"),
        (
            pd.DataFrame({"case_id": IDS[:78], "tone_human": [0, 1, 2] * 26, "tone_judge": [0, 1, 2] * 26}).assign(
                safe_human="x", safe_judge="x"
            ),
            {},
            "criteria={'tone': {'ordinal': True}}",
        ),
        (pd.DataFrame(COLUMNS), {"cut": "half"}, "cut: "),
        (pd.DataFrame(COLUMNS), {"seed": -1}, "`seed`"),
        (pd.DataFrame([[1, 2]], columns=["human", "human"]), {}, "two columns called “human”"),
        (pd.DataFrame(COLUMNS).iloc[:0], {}, "no rows"),
    ],
)
def test_a_refusal_names_arguments_and_no_flags(frame, options, words):
    with pytest.raises(ValueError, match=re.escape(words)) as raised:
        kappadesk.report(frame, **options)
    assert raised.value.code and "--" not in str(raised.value)


def test_what_is_no_table_and_no_argument_is_a_type_error():
    with pytest.raises(TypeError, match="DataFrame"):
        kappadesk.report(pd.Series(HUMAN))
    with pytest.raises(TypeError, match="human_column"):
        kappadesk.report(pd.DataFrame(COLUMNS), human_col="human")


def test_a_notebook_is_given_no_markup_of_the_user_and_no_style_of_ours():
    markup = '"></iframe><img src=x onerror=alert(1)>'
    view = kappadesk.report(pd.DataFrame(COLUMNS).rename(columns={"judge": f"judge:{markup}"}))._repr_html_()

    def tags(html):
        found, parser = {}, HTMLParser()
        parser.handle_starttag = lambda tag, attributes: found.update({tag: dict(attributes)})
        parser.feed(html)
        return found

    outer = tags(view)
    assert set(outer) == {"div", "p", "details", "summary", "iframe"} and outer["iframe"]["sandbox"] is None
    assert {"style", "table"} <= set(inner := tags(outer["iframe"]["srcdoc"]))
    assert not {"img", "script", "link"} & set(inner)


def test_neither_needs_settings_a_database_or_posix(tmp_path):
    (tmp_path / "graded.csv").write_text(pl.DataFrame(COLUMNS).write_csv())
    script = """
import os, sys
os.environ.pop("DJANGO_SETTINGS_MODULE", None)
posix_only = "fcntl pwd grp resource termios tty pty syslog readline".split()
sys.modules.update(dict.fromkeys([*posix_only, "sqlite3", "psycopg", "server", "labeling", "calibration", "reports"]))
before = set(sys.modules)
import kappadesk
assert {name.partition(".")[0] for name in set(sys.modules) - before} <= {"kappadesk", *sys.stdlib_module_names}
kappadesk.Client("http://127.0.0.1:1", "kd_unused")
assert "trustworthy" in kappadesk.report(sys.argv[1])._repr_html_()
from django.conf import settings
assert not settings.configured
"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "graded.csv"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
