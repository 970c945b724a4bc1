from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.simulation import World
from kappadesk.analysis.build import build_report
from kappadesk.files import File, read
from kappadesk.study.study import Study
from labeling import labels, locking, queue
from reports.loading.studies import load_study
from reports.models import SamplingPlan
from reports.sampling import guidance, strata
from server.transfer import exporting
from tests import build
from tests.refusals import refused

SCALE = ("normal", "suspicious")
pytestmark = pytest.mark.django_db


def scene(majority=0.9, cases=800):
    project = build.project(scale=SCALE, cases=cases)
    humans, judges = World(2, majority, 0.8).pool(cases, 0.5, np.random.default_rng(0))
    for name, codes in zip(("first", "second"), judges, strict=True):
        build.judge(project, name, {f"c{i}": SCALE[code] for i, code in enumerate(codes)})
    right = {f"c{i}": SCALE[code] for i, code in enumerate(humans)}
    return SimpleNamespace(project=project, right=right, annotator=build.member(project))


def label_next(scene, count, member=None):
    """The names of the cases that the queue served."""
    member, served = member or scene.annotator, []
    for _ in range(count):
        member.project.refresh_from_db()
        case = queue.claim(member).case
        labels.record(member, case.key, scene.right.get(case.name, "normal"))
        served.append(case.name)
    return served


def report_of(project):
    return build_report(load_study(project.asked[0]).study, project.asked[0].policy)


def test_guidance_is_offered_while_it_is_off_and_would_pay():
    project = scene().project
    assert "fewer labels" in guidance.offer([load_study(project.asked[0])]).text
    guidance.turn_on(project, "admin")
    assert guidance.offer([load_study(project.asked[0])]) is None


def test_guidance_is_not_offered_on_even_classes_with_one_judge():
    project = scene(majority=0.5).project
    assert guidance.offer([load_study(project.asked[0], "first")]) is None


def test_a_plan_needs_a_judge_that_has_labelled_the_pool():
    project = build.project(cases=100)
    build.judge(project, "partial", {"c1": "pass", "c2": "fail"})
    with refused("no_guide"):
        guidance.turn_on(project, "admin")
    assert not SamplingPlan.objects.exists()


def test_the_queue_follows_the_plan_and_earlier_labels_still_count():
    here = scene()
    label_next(here, 10)
    guidance.turn_on(here.project, "admin")
    served = label_next(here, 50)
    assert sum(here.right[name] == "suspicious" for name in served) >= 12
    report = report_of(here.project)
    human = report.judges["first"].human
    assert (human.n, human.weighted, sum(stratum.labelled for stratum in report.strata)) == (60, True, 60)
    assert sum(map(sum, human.weighted_matrix)) == pytest.approx(800)


def test_turning_it_off_restores_the_order_and_keeps_the_weights():
    here = scene()
    guidance.turn_on(here.project, "admin")
    served = label_next(here, 30)
    guidance.turn_off(here.project, "admin")
    seeded = list(here.project.cases.exclude(name__in=served).order_by("draw").values_list("name", flat=True)[:5])
    assert label_next(here, 5) == seeded
    assert report_of(here.project).judges["first"].human.weighted
    actions = set(here.project.events.values_list("action", flat=True))
    assert actions >= {"sampling_on", "sampling_off"}


def test_cases_that_want_a_second_label_are_not_left_behind():
    here = scene()
    colleague = build.member(here.project, "annotator2")
    first = label_next(here, 30)
    wanting = set(here.project.cases.filter(name__in=first, wanted=2).values_list("name", flat=True))
    guidance.turn_on(here.project, "admin")
    assert wanting
    assert set(label_next(here, len(wanting), colleague)) == wanting


def test_cases_added_later_get_their_share_of_the_labels():
    here = scene()
    guidance.turn_on(here.project, "admin")
    build.add_cases(here.project, [{"name": f"late{i}", "text": "Late."} for i in range(800)])
    guidance.tend()
    assert 10 <= sum(name.startswith("late") for name in label_next(here, 25)) <= 15
    assert report_of(here.project).strata[-1].size == 800


def test_an_export_gives_the_same_report_as_the_project():
    here = scene()
    guidance.turn_on(here.project, "admin")
    label_next(here, 60)
    batch = read([File("labels.csv", "".join(exporting.labels(here.project, "csv", "admin")).encode())])
    from_file = build_report(
        Study.from_rows(batch.scale, batch.cases, batch.labels), here.project.asked[0].policy
    ).to_dict()
    stored = report_of(here.project).to_dict()
    assert stored["judges"]["first"]["human"]["weighted"]
    assert (from_file["judges"], from_file["strata"]) == (stored["judges"], stored["strata"])


def test_imported_strata_are_kept_unless_they_contradict_the_plan():
    project = scene(cases=100).project
    with locking.turn(project):
        strata.adopt(project, {f"c{i}": "ab"[i % 2] for i in range(100)}, "admin")
        with refused("stratum_differs"):
            strata.adopt(project, {"c0": "b"}, "admin")
    assert [(stratum.name, stratum.size) for stratum in report_of(project).strata] == [("a", 50), ("b", 50)]


def test_an_admin_turns_it_on_from_the_page_and_a_reviewer_only_reads():
    project = scene().project
    admin, reviewer = (build.client(build.member(project, name)) for name in ("admin", "reviewer"))
    url = f"{project.url}sampling/"
    assert "An admin can turn it on" in reviewer.get(url).text
    assert (reviewer.post(f"{url}on/").status_code, SamplingPlan.objects.count()) == (403, 0)
    page = admin.post(f"{url}on/", follow=True).text
    assert "The judges all say “suspicious”" in page
    assert "Turn off" in page
    assert "Turn on" in admin.post(f"{url}off/", follow=True).text


def test_the_page_says_what_a_plan_needs():
    project = build.project(cases=100)
    assert "Run one first" in build.client(build.member(project, "admin")).get(f"{project.url}sampling/").text


def test_an_annotator_is_sent_nothing_of_the_strata():
    here = scene(cases=100)
    with locking.turn(here.project):
        strata.adopt(here.project, {f"c{i}": f"PLANTED{i % 2}" for i in range(100)}, "admin")
    guidance.turn_on(here.project, "admin")
    client = build.client(here.annotator)
    assert client.get(f"{here.project.url}sampling/").status_code == 403
    page = client.get(f"{here.project.url}label/").text
    assert "Text number" in page
    assert "PLANTED" not in page
