import csv

import pytest

from calibration.models import JudgeLabel
from kappadesk import files
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale
from kappadesk.files import scales
from labeling.models import Case, Event, Project
from server.transfer import importing
from tests import build


@pytest.fixture
def project(db):
    made = build.project("Alerts")
    build.add_cases(made, [{"name": "c0", "first": "one", "second": "two", "answer": "GIVES-IT-AWAY"}])
    return made


@pytest.fixture
def client(project):
    return build.client(build.member(project, "admin"))


@pytest.mark.parametrize(
    ("sent", "labels", "ordinal"),
    [
        ({"preset": "pass_fail"}, ["pass", "fail"], False),
        ({"preset": "aml"}, ["normal", "structuring", "layering", "tbml", "round_tripping"], False),
        ({"preset": "one_to_five"}, list("12345"), True),
        ({"preset": "own", "labels": "低\r\n\r\n 高 ", "ordinal": "on"}, ["低", "高"], True),
        ({"preset": "own", "labels": "可疑，正常、 待查"}, ["可疑", "正常", "待查"], False),
        ({"preset": "own", "labels": "yes, clearly\r\nno"}, ["yes, clearly", "no"], False),
    ],
)
def test_a_project_starts_from_a_preset_or_ones_own_labels(client, sent, labels, ordinal):
    assert 'aria-current="step"' in client.post("/new/", {"name": "反洗钱 2027", **sent}, follow=True).text
    made = Project.objects.get(slug="反洗钱-2027")
    assert (made.asked[0].labels, made.asked[0].ordinal, made.members.get().name) == (labels, ordinal, "admin")


@pytest.mark.parametrize(("preset", "defined"), [("pass_fail", False), ("aml", True)])
def test_pass_and_fail_are_not_defined_for_another_question(client, preset, defined):
    client.post("/new/", {"name": "Tone", "text": "Is it polite?", "preset": preset})
    assert any(dict(Project.objects.get(slug="tone").asked[0].rubric.definitions).values()) == defined


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        ({"name": "ALERTS"}, "already a project"),
        ({"name": "???"}, "a letter or a digit"),
        ({"preset": "own", "labels": "only"}, "2 to 50 labels"),
        ({"preset": "own", "labels": "yes\nUnknown"}, "cannot be a label"),
        ({"preset": "own", "labels": "yes\nCan’t  Tell"}, "cannot be a label"),
        ({"preset": "own", "labels": "3\n3.0"}, "twice"),
    ],
)
def test_a_bad_project_is_refused_with_its_cause(client, sent, words):
    assert words in client.post("/new/", {"name": "New", "preset": "aml"} | sent).text
    assert Project.objects.count() == 1


def test_the_admin_orders_and_hides_fields(project, client):
    client.post(f"{project.url}settings/", {"part": "fields", "place_0": 2, "place_1": 1})
    page = client.get(f"{project.url}label/").text
    assert page.index("Second") < page.index("First")
    assert "GIVES-IT-AWAY" not in page


def test_the_floor_of_fifty_can_be_raised_but_not_lowered(project, client):
    policy = {"part": "policy", **vars(project.asked[0].policy)}
    assert "raised, not lowered" in client.post(f"{project.url}settings/", policy | {"min_labels": 49}).text
    client.post(f"{project.url}settings/", policy | {"min_labels": 80})
    assert "likely to take 80 to" in client.get(f"{project.url}count/").text
    assert "Fewest labels: 50 → 80" in client.get(f"{project.url}log/").text


def test_deleting_asks_for_the_name_and_leaves_the_log(project, client):
    build.label(build.member(project), {"c0": "pass"})
    build.judge(project, "judge", {"c0": "pass"})
    assert "nothing was deleted" in client.post(f"{project.url}settings/", {"part": "delete", "name": "alert"}).text
    client.post(f"{project.url}settings/", {"part": "delete", "name": "Alerts"})
    assert not any(model.objects.exists() for model in (Project, Case, JudgeLabel))
    assert Event.objects.latest("pk").action == "project_deleted"


def test_an_export_whose_scale_has_a_second_cant_tell_makes_a_project_and_no_other_file_does(db, tmp_path):
    scale, path = Scale(("pass", "fail", "can't tell")), tmp_path / "labels.csv"
    rows = [(f"c{n}", "ada", "human", label) for n, label in enumerate(scale.labels)]

    def create(name, described, options):
        with path.open("w", newline="") as file:
            header = ("case_id", "rater", "kind", "label", "scale")
            csv.writer(file).writerows([header, *((*row, described) for row in rows)])
        return importing.create_from(name, files.read([path], options))[0]

    project = create("exported", scales.describe(scale), files.Options())
    assert sorted(project.human_labels.values_list("value", flat=True)) == sorted(scale.labels)
    with pytest.raises(Refusal) as refused:
        create("typed", "", files.Options(scale=scale))
    assert refused.value.code == "label_reserved"
