"""The cases that a part leaves go to people, and never pass for a random sample."""

import csv
import io
from dataclasses import replace
from itertools import takewhile

import pytest
from django.urls import reverse

from calibration import states
from calibration.models import JudgeLabel
from kappadesk.domain.refusal import Refusal
from kappadesk.files import File, read
from kappadesk.study.rows import LabelRow
from labeling import projects
from reports.confident import in_force
from reports.loading.studies import load_study
from reports.sampling import guidance
from reports.signoff import signing
from reports.tuning import holdout
from server.transfer import archive, exporting, final_export, restoring, undoing
from tests import build
from tests.reports import scene
from tests.reports.confident import scene as part

pytestmark = pytest.mark.django_db


@pytest.fixture
def project():
    made = part.project()
    projects.set_overlap(made, 0, 2, "admin")
    part.sign_and_use(made)
    return part.fresh(made)


def sampled(project, criterion=0):
    study = load_study(part.fresh(project).asked[criterion]).study
    return {name for name, seen in zip(study.cases.ids, study.humans.seen, strict=True) if seen}


def next_in_order(project, but, **where):
    return [
        name
        for name in part.fresh(project).cases.filter(**where).order_by("draw").values_list("name", flat=True)
        if name not in but
    ]


def test_routed_labels_are_final_and_move_no_figure(project):
    before, exported = part.figures(project), "".join(exporting.labels(project))
    price = holdout.tuning_price(project), holdout.cost(project)
    assert part.counts(project) == {"people": 110, "judge": 54, "waits_for_people": 36}
    assert not any(map(part.is_sure, part.work(project, 36)))
    assert part.counts(project) == {"people": 146, "judge": 54}
    text = "".join(final_export.final(project))
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["final_label"] for row in rows] == [part.truth(row["case_id"]) for row in rows]
    assert {row["people_said"] for row in rows[110:]} == {"", "ann: pass", "ann: fail"}
    assert {(row["final_state"], row["given_by"]) for row in rows[110:]} == {
        ("people", "ann"),
        ("judge", "judge, version 1"),
    }
    with pytest.raises(Refusal, match="no random sample"):
        read([File("final.csv", text.encode())])
    in_force.end(project.asked[0], "admin")
    assert part.counts(project) == {"people": 146, "waits_for_verdict": 54}
    assert (part.figures(project), "".join(exporting.labels(project))) == (before, exported)
    assert (holdout.tuning_price(project), holdout.cost(project)) == price


def test_the_sample_grows_as_if_nothing_had_been_routed(project):
    first = sampled(project)
    order = next_in_order(project, first)
    part.work(project, 20)
    in_force.grow_sample(project, "admin", 15)
    last = part.work(project, sum(map(part.is_sure, order[:15])))[-1]
    assert sampled(project) - first == set(order[: order.index(last) + 1])
    in_force.end(project.asked[0], "admin")
    last = part.work(project, 25)[-1]
    assert sampled(project) - first == set(order[: order.index(last) + 1])


def test_guidance_that_ends_while_a_case_is_on_screen_lets_no_routed_case_in_early(project):
    first = sampled(project)
    part.work(project, 36)
    guidance.turn_on(project, "admin")
    client = build.client(build.member(project, "ann"))
    key = build.hidden(client.get(f"{project.url}label/"), "case")
    guidance.turn_off(project, "admin")
    name = project.cases.get(key=key).name
    build.label(build.member(project, "ann"), {name: part.truth(name)})
    assert sampled(project) - first <= {
        name,
        *takewhile(lambda each: not part.is_sure(each), next_in_order(project, first | {name})),
    }


@pytest.mark.once
def test_a_new_batch_is_spot_checked_at_random_before_its_labels_are_final(project):
    part.work(project, 36)
    part.add_batch(project, "week 2", range(200, 300))
    assert part.counts(project) == {"people": 146, "judge": 54, "waits_for_people": 40, "waits_for_spot_checks": 60}
    first = part.work(project, 20)
    order = next_in_order(project, (), batch__name="week 2")
    assert first == order[:20]
    drawn = 20
    # The part needs 20 of its own cases.
    while "waits_for_spot_checks" in part.counts(project):
        in_force.route(project)
        assert part.work(project, 1) == [order[drawn]]
        drawn += 1
    assert sum(map(part.is_sure, order[:drawn])) == 20
    part.work(project, part.counts(project)["waits_for_people"])
    assert part.counts(project).keys() == {"people", "judge"}
    taken = sampled(project) & set(order)
    assert taken == set(order[: len(taken)]) and len(taken) < drawn + 10


@pytest.mark.once
@pytest.mark.parametrize("easier", [False, True])
def test_a_batch_whose_confidences_all_pass_the_cut_must_pass_the_gate_itself(project, easier):
    def answer(name):
        label = part.truth(name) if easier else part.reading(name).label
        return replace(part.reading(name), label=label, confidence=100 * part.reading(name).confidence)

    part.add_batch(project, "week 2", range(200, 300), answer)
    assert in_force.standing(project.asked[0]).today.only.share == 0.6
    part.work(project, 4)
    found = part.counts(project)
    assert (found["judge"], found["waits_for_spot_checks"]) == (54, 96)
    page = build.client(build.member(project, "reviewer")).get(reverse("final", args=[project.slug])).text
    assert "In “week 2” the part holds far more" in page
    for count in (16, 20, 20):
        part.work(project, count)
        in_force.route(project)
    assert part.counts(project).get("judge", 0) == (54 + 40 if easier else 0)


def test_a_files_labels_join_no_sample_where_cases_were_routed(project):
    before = part.figures(project)
    rows = [LabelRow(f"c{n:04}", "agency", "human", "pass") for n in range(110, 140)]
    assert "final but enter no figure: 30." in build.imported(project, rows=rows).notes[-1]
    assert part.figures(project) == before
    assert part.counts(project)["people"] == 140


def test_nor_do_they_where_the_worker_has_yet_to_route(project):
    names = [f"c{n:04}" for n in range(200, 220)]
    build.add_cases(project, [{"name": name, "text": name, "batch": "week 2"} for name in names])
    build.run(part.fresh(project).judges.get().latest, part.reading)
    hard = [LabelRow(name, "agency", "human", "pass") for name in names if not part.is_sure(name)]
    build.imported(project, rows=hard)
    assert sampled(project).isdisjoint(names)


@pytest.mark.once
def test_a_routed_case_is_asked_every_question_and_counts_for_none(project):
    part.work(project, 10)
    build.criterion(project, "kind")
    assert set(part.work(project, 110, person="ben")) == sampled(project) == sampled(project, 1)
    served = part.work(project, 20, person="ben")
    assert not any(map(part.is_sure, served))
    assert project.cases.filter(name__in=served, votes=1).count() == 20
    assert len(sampled(project, 1)) == 110


@pytest.mark.once
def test_a_withdrawn_signature_stops_the_judges_labels_and_the_routing(project):
    signing.withdraw(project.frozen_reports.get(), build.member(project, "reviewer"), "Too soon.")
    in_force.tend()
    assert part.counts(project) == {"people": 110, "waits_for_verdict": 90}
    assert part.work(project, 10) == next_in_order(project, {f"c{n:04}" for n in range(110)})[:10]


def test_a_whole_judge_leaves_people_its_failed_calls_and_not_those_to_come():
    project = scene.uploaded_project(100, 80)
    version = scene.judge(project, cases=list(project.cases.filter(name__lt="c0095").values_list("pk", flat=True)))
    failed = JudgeLabel.objects.get(case__name="c0090")
    version.runs.get().questions.create(case=failed.case, cause="unreadable")
    failed.delete()
    in_force.put(project, "admin", scene.signed(project).number, project.asked[0])
    assert part.counts(project) == {"people": 80, "judge": 14, "waits_for_people": 1, "waits_for_judge": 5}
    assert part.work(project, 1) == ["c0090"]


def test_an_archive_keeps_routed_cases_out_of_the_sample_and_the_part_in_force(project):
    part.work(project, 10)
    archive.write(project, packed := io.BytesIO())
    copy, _ = restoring.restore(packed, "restored")
    assert (part.figures(copy), part.counts(copy)) == (part.figures(project), part.counts(project))
    projects.delete(copy, "admin")


@pytest.mark.once
def test_a_part_whose_labels_are_undone_lapses():
    project = scene.uploaded_project(150, 110)
    said = {name: part.reading(name) for name in project.cases.values_list("name", flat=True)}
    rows = [LabelRow(name, "judge", "judge", own.label, confidence=own.confidence) for name, own in said.items()]
    number = build.imported(project, rows=rows).number
    part.sign_and_use(project)
    build.add_cases(project, [{"name": "c0200", "text": "Case 200", "batch": "week 2"}])
    undoing.undo(part.fresh(project), number, "admin")
    in_force.route(project)
    assert part.counts(project) == {"people": 110, "waits_for_verdict": 41}
    assert "no longer holds" in build.client(build.member(project, "reviewer")).get(f"{project.url}frozen/final/").text


@pytest.mark.once
def test_undoing_a_parts_errors_does_not_make_it_pass():
    project = part.project()
    sure = filter(part.is_sure, (f"c{n:04}" for n in range(110, 160)))
    rows = [LabelRow(name, "agency", "human", scene.other(part.truth(name))) for name in sure]
    number = build.imported(project, rows=rows).number
    scene.label(project, [199])
    undoing.undo(part.fresh(project), number, "admin")
    found = part.figures(project)["judges"]["judge"]["confident"]
    assert (found["verdict"], [reason["code"] for reason in found["reasons"]]) == ("gated", ["undone_labels"])


@pytest.mark.once
def test_a_draft_leaves_the_part_in_force_and_using_it_ends_the_judges_labels(project):
    build.run(version := build.askable(project, "judge"), part.reading)
    assert part.counts(project)["judge"] == 54
    states.use(version, "admin")
    assert part.counts(project) == {"people": 110, "waits_for_verdict": 90}
