import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import DatabaseError, connection

from calibration import states
from calibration.models import JudgeLabel
from kappadesk.domain.refusal import Refusal
from kappadesk.study.stored import study_to_dict
from labeling import labels, projects
from labeling.models import Case, HumanLabel
from labeling.snapshots import snapshot
from reports.loading import labels as reading
from reports.loading.studies import load_study
from tests import build

pytestmark = pytest.mark.django_db


@pytest.fixture
def project():
    made = build.project()
    build.add_cases(made, [{"name": name, "typology": f"t-{name}", "truth": "pass"} for name in ("b", "c", "a")])
    return made


def spelt(loaded):
    return {judge["name"]: judge["labels"] for judge in study_to_dict(loaded.study)["judges"]}


def test_labels_slices_and_truth_stay_with_their_case_whatever_the_order_of_import(project):
    build.label(build.member(project), {"b": "fail", "a": "pass"})
    build.judge(project, "qwen", {"c": "maybe", "b": "fail"}, model="qwen3")
    loaded = load_study(project.asked[0])
    stored = study_to_dict(loaded.study)
    assert stored["cases"] == {"id": ["a", "b", "c"], "typology": ["t-a", "t-b", "t-c"]}
    assert [(row["case_id"], row["label"]) for row in stored["humans"]] == [("a", "pass"), ("b", "fail")]
    assert stored["truth"] == dict.fromkeys("abc", "pass")
    assert spelt(loaded) == {"qwen": {"b": "fail", "c": "maybe"}}
    assert loaded.study.judges[0].model == "qwen3"
    assert [Case.objects.get(pk=pk).name for pk in loaded.pool.pks] == ["a", "b", "c"]
    assert loaded.pool.positions(loaded.pool.pks[::-1]).tolist() == [2, 1, 0]


def test_an_empty_project_loads():
    study = load_study(build.project().asked[0]).study
    assert (len(study.cases), study.judges, study.truth) == (0, (), None)


def test_a_judge_is_its_latest_version_that_has_run(project):
    first = build.judge(project, "qwen", {"a": "pass"})
    second = build.judge(project, "qwen", {"a": "fail"})
    probed = build.judge(project, "qwen", {})
    JudgeLabel.objects.create(version=probed, case=project.cases.first(), trial=1, value="pass")
    build.judge(project, "idle", {})
    assert load_study(project.asked[0]).versions == {"qwen": second}
    assert spelt(load_study(project.asked[0], versions=[first])) == {"qwen": {"a": "pass"}}
    assert spelt(load_study(project.asked[0], versions=[first, second])) == {
        "qwen v1": {"a": "pass"},
        "qwen v2": {"a": "fail"},
    }
    with pytest.raises(Refusal) as refused:
        load_study(project.asked[0], "idle")
    assert (refused.value.code, refused.value.values["others"]) == ("no_such_judge", "qwen")


def test_new_labels_and_cases_show_at_once(project):
    version = build.judge(project, "qwen", {"a": "pass"})
    member = build.member(project)
    build.label(member, {"a": "pass"})
    load_study(project.asked[0])
    JudgeLabel.objects.create(version=version, case=project.cases.get(name="b"), value="fail", spent=True)
    labels.record(member, project.cases.get(name="a").key, "fail", replaces=HumanLabel.objects.get().pk)
    loaded = load_study(project.asked[0])
    assert spelt(loaded) == {"qwen": {"a": "pass", "b": "fail"}}
    assert loaded.study.judges[0].spent.tolist() == [False, True, False]
    assert loaded.study.reference.tolist() == [1, -1, -1]
    build.add_cases(project, [{"name": "0"}])
    assert load_study(project.asked[0]).study.reference.tolist() == [-1, 1, -1, -1]


def test_a_label_that_commits_late_under_an_earlier_key_is_not_missed(project):
    version = build.judge(project, "qwen", {})
    JudgeLabel.objects.create(pk=900, version=version, case=project.cases.get(name="a"), value="pass")
    states.use(version, "admin")
    load_study(project.asked[0])
    JudgeLabel.objects.create(pk=800, version=version, case=project.cases.get(name="b"), value="fail")
    assert spelt(load_study(project.asked[0])) == {"qwen": {"a": "pass", "b": "fail"}}


def test_an_unfinished_import_is_left_out(project):
    version = build.judge(project, "qwen", {"a": "pass"})
    half = Case.objects.create(project=project, name="half", key=1, draw=1, position=1)
    JudgeLabel.objects.create(version=version, case=half, value="fail")
    HumanLabel.objects.create(project=project, criterion=project.asked[0], case=half, rater="ann", value="fail")
    loaded = load_study(project.asked[0])
    assert (loaded.study.cases.ids, spelt(loaded)) == (("a", "b", "c"), {"qwen": {"a": "pass"}})
    assert loaded.study.humans.to_rows() == []


@pytest.mark.django_db(transaction=True)
def test_what_others_write_while_it_loads_is_left_for_the_next_reading(project, monkeypatch):
    read_humans, member = reading.sampled_humans, build.member(project)

    def write():
        build.add_cases(project, [{"name": "d", "text": "Late"}])
        build.label(member, {"a": "fail", "d": "fail"})
        connection.close()

    def after_an_import(*arguments):
        if project.size == 3:
            with ThreadPoolExecutor() as other:
                other.submit(write).result()
        return read_humans(*arguments)

    monkeypatch.setattr(reading, "sampled_humans", after_an_import)
    assert load_study(project.asked[0]).study.reference.tolist() == [-1, -1, -1]
    assert load_study(project.asked[0]).study.reference.tolist() == [1, -1, -1, 1]


@pytest.mark.django_db(transaction=True)
def test_a_snapshot_refuses_to_write_and_leaves_the_connection_usable(project):
    with pytest.raises(DatabaseError), snapshot(project.pk):
        project.cases.update(typology="changed")
    assert project.cases.update(typology="changed") == 3


def test_copies_are_found_among_the_fields_that_are_shown_now():
    project, text = build.project(), "The refund was issued to the original card."
    build.add_cases(project, [{"name": name, "text": text, "agent": name} for name in "ab"])
    assert load_study(project.asked[0]).study.cases.groups is None
    projects.set_fields(project, ["text"], "admin")
    assert load_study(project.asked[0]).study.cases.copy_of.texts() == ["a", "a"]


def test_cached_human_labels_follow_every_change():
    project, draws = build.project(cases=12), random.Random(1)
    member = build.member(project)
    for _ in range(40):
        case = draws.choice(list(project.cases.order_by("name")))
        earlier = labels.own(member).filter(case=case).first()
        if earlier and draws.random() < 0.4:
            labels.withdraw(member, case.key)
        else:
            labels.record(member, case.key, draws.choice(project.asked[0].labels), replaces=earlier and earlier.pk)
        rows = load_study(project.asked[0]).study.humans.to_rows()
        standing = HumanLabel.objects.filter(superseded=None).values_list("case__name", "value")
        assert sorted((row.case_id, row.label) for row in rows if not row.superseded) == sorted(standing)
        times = HumanLabel.objects.values_list("created", flat=True)
        assert sorted(row.given_at for row in rows) == sorted(at.isoformat(timespec="microseconds") for at in times)
