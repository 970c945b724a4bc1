import csv
import io
import random

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kappadesk.analysis.build import build_report
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale, fold
from kappadesk.files import Dataset, File, read
from kappadesk.study.rows import CaseRow, LabelRow
from kappadesk.study.study import Study
from labeling import blindness, labels
from reports.loading.studies import load_study
from server.transfer import importing
from tests import build
from tests.server.transfer.exports import exported

FORMATS = ["csv", "jsonl"]


AWKWARD = [
    "=1+1",
    "'=1",
    "''@a",
    "-3",
    "-x",
    " +1",
    "\tx",
    "\r\n",
    '"',
    "a,b;c",
    "007",
    "NA",
    "＝1",
    "\u2028",
    "pass",
    "{",
    "id",
]
TEXT = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=8)
NAME = TEXT.map(str.strip).filter(fold)
FIELD = st.sampled_from(["text", "label", "Truth", "id", "a:json", "content", "human:x", "weight", " padded"]) | TEXT
VALUE = (
    TEXT
    | st.integers()
    | st.booleans()
    | st.lists(st.dictionaries(TEXT, TEXT | st.floats(-9, 9), max_size=2), max_size=2)
)
SCALE = Scale(("pass", "-1", "=odd"), ordinal=True)


@st.composite
def batches(draw):
    ids = draw(st.lists(NAME, min_size=1, max_size=6, unique=True))
    slices = st.just("") | NAME
    cases = [
        CaseRow(i, draw(st.dictionaries(FIELD, VALUE, max_size=3)), system=draw(slices), cluster=draw(slices))
        for i in ids
    ]
    rows, on_scale = [], st.sampled_from([*SCALE.labels, "unknown"])
    for rater in draw(st.lists(NAME, min_size=1, max_size=2, unique_by=fold)):
        for i in ids:
            rows.append(
                LabelRow(
                    i, rater, "human", draw(on_scale), draw(TEXT), draw(st.booleans()), superseded=draw(st.booleans())
                )
            )
            rows.append(
                LabelRow(
                    i,
                    f"j{rater}",
                    "judge",
                    draw(on_scale | st.just("@invented")),
                    draw(TEXT),
                    spent=draw(st.booleans()),
                )
            )
    return Dataset.of(SCALE, cases, rows)


@pytest.mark.parametrize("format", ["csv", pytest.param("jsonl", marks=pytest.mark.once)])
@settings(derandomize=True, max_examples=20, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(batch=batches())
def test_export_then_import_gives_the_same_data(db, format, batch):
    with transaction.atomic():
        project, _ = importing.create_from("first", batch)
        files = exported(project, format)
        back = read(files)
        assert back.scale == SCALE
        assert {case.id: case for case in back.cases} == {case.id: case for case in batch.cases}
        assert sorted(x._replace(given_at="", imported=False, version=0) for x in back.labels) == sorted(batch.labels)
        assert str(importing.import_sources(project, files)).startswith("Nothing to add")
        copy, _ = importing.create_from("copy", back)
        assert sorted(read(exported(copy, format)).labels) == sorted(back.labels)
        if format == "csv":
            cells = [cell for file in files for row in csv.reader(io.StringIO(file.data.decode(), "")) for cell in row]
            assert not [c for c in cells if c.lstrip(" ").startswith(tuple("=+@-＝\t\r")) and not c[1:].isdigit()]
        transaction.set_rollback(True)


@pytest.fixture
def worked(db):
    """Labels given here, one changed and one not blind, on a scale with a label that nobody used."""
    chance = random.Random(1)
    project = build.project(scale=("low", "mid", "high", "top"), ordinal=True)
    truths = {f"c{n}": chance.choice(["low", "mid", "top"]) for n in range(80)}
    build.add_cases(
        project,
        [
            {"name": name, "text": "words", "truth": truth, "typology": f"t{n % 2}", "cluster": f"g{n // 2}"}
            for n, (name, truth) in enumerate(truths.items())
        ],
    )
    member = build.member(project, "reviewer")
    build.label(member, dict(list(truths.items())[:70]))
    for seen in (False, True):
        label = labels.own(member).order_by("pk")[5]
        if seen:
            blindness.show(member, [label.case_id])
        labels.record(member, label.case.key, "unknown", replaces=label.pk)
    build.judge(project, "qwen", dict.fromkeys(truths, "low"))
    build.judge(
        project,
        "qwen",
        {name: chance.choice([truth] * 8 + ["high", "odd"]) for name, truth in truths.items()},
        model="m",
        tried=3,
    )
    return project


@pytest.mark.parametrize("format", FORMATS)
def test_the_labels_file_alone_gives_the_same_report(worked, format):
    batch = read(exported(worked, format)[1:])
    expected = build_report(load_study(worked.asked[0]).study, worked.asked[0].policy).to_dict()
    assert (expected["counts"]["superseded"], expected["counts"]["not_blind"]) == (1, 1)
    assert (
        build_report(Study.from_rows(batch.scale, batch.cases, batch.labels), worked.asked[0].policy).to_dict()
        == expected
    )
    copy, _ = importing.create_from("copy", batch)
    assert build_report(load_study(copy.asked[0]).study, copy.asked[0].policy).to_dict()["judges"] == expected["judges"]


def test_a_guided_sample_keeps_its_weights_in_a_file_and_in_a_copy(db):
    rows = [f"c{n},{'rare' if n < 20 else 'common'},{'fail' if n < 20 else 'pass'}," for n in range(200)]
    seen = [row + ("fail" if n < 15 or n % 9 == 0 else "pass") for n, row in enumerate(rows[:60])]
    table = "\n".join(["id,stratum,judge,human", *seen, *rows[60:]])
    project, _ = importing.create_from("guided", read([File("f", table.encode())]))
    batch = read(exported(project, "csv")[1:])
    assert {(case.stratum, case.weight) for case in batch.cases} == {("rare", 1), ("common", 4.5), ("common", 0)}
    expected = build_report(load_study(project.asked[0]).study, project.asked[0].policy).to_dict()["judges"]
    copy, _ = importing.create_from("copy", batch)
    for study in (Study.from_rows(batch.scale, batch.cases, batch.labels), load_study(copy.asked[0]).study):
        assert build_report(study, project.asked[0].policy).to_dict()["judges"] == expected

    sample = {case.id: case for case in batch.cases if case.weight}
    with pytest.raises(Refusal, check=lambda refusal: refusal.code == "pool_missing"):
        importing.create_from(
            "part", Dataset.of(batch.scale, [*sample.values()], [x for x in batch.labels if x.case_id in sample])
        )


def download(member, **fields):
    response = build.client(member).post(f"{member.project.url}export/", {"what": "labels", "format": "csv"} | fields)
    return read([File("download", b"".join(response.streaming_content))])


def test_a_download_holds_back_what_the_person_may_yet_label(worked):
    member = build.member(worked, "admin")
    assert b"could still label 10 cases" in build.client(member).get(f"{worked.url}export/").content
    for what in ("labels", "cases"):
        assert {case.id for case in download(member, what=what).cases} == {f"c{n}" for n in range(70)}
    assert member.exposures.count() == 70
    assert blindness.at_stake(member) == 10
    assert worked.events.filter(action="exported", actor="admin").count() == 2


def test_downloading_everything_gives_the_rest_up(worked):
    member = build.member(worked, "admin")
    assert len(download(member, everything="").cases) == 80
    member.refresh_from_db()
    assert blindness.at_stake(member) == 0


def test_an_annotator_cannot_download(worked):
    response = build.client(build.member(worked)).post(f"{worked.url}export/", {"what": "labels", "format": "csv"})
    assert response.status_code == 403
    assert not worked.events.filter(action="exported").exists()


def test_a_simulated_project_says_so_in_both_files(db):
    project = build.project()
    importing.import_sources(project, [File("f", b"id,text,truth,simulated\n1,a,pass,true\n")])
    for file in exported(project, "csv"):
        assert next(csv.DictReader(io.StringIO(file.data.decode())))["simulated"] == "true"
