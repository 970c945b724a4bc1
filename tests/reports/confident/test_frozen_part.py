"""A part is frozen, signed, verified, rechecked and watched like any verdict."""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from calibration.engine.call import Attempt
from calibration.engine.store import Store
from calibration.providers.completions import Completion
from calibration.replies import Reading
from kappadesk.audit import verification
from kappadesk.domain.refusal import Refusal
from kappadesk.study.rows import LabelRow
from labeling import log, projects, rubrics
from reports.confident import choosing, in_force
from reports.models import RaisedAlarm
from reports.monitoring import restarting
from reports.sampling import alarms
from reports.signoff import drift, freezing, rechecks, signing
from reports.signoff.today import today
from reports.verdicts import next_steps
from server.cli import main
from tests import build
from tests.reports import scene
from tests.reports.confident import scene as part

pytestmark = [pytest.mark.django_db, pytest.mark.once]


def mismatches(document):
    return [each for step in verification.verify(document) for each in step.mismatches]


def lapse(project):
    found = in_force.standing(part.fresh(project).asked[0]).lapse
    return found and found.cause


def recheck(report, monkeypatch, **answers):
    """`answers` gives each judge's `Reading` for a case's name."""
    monkeypatch.setenv("LOCAL_BASE_URL", "http://127.0.0.1/v1")
    started, names = (
        rechecks.start(report.verdicts.get(), "admin"),
        dict(report.project.cases.values_list("pk", "name")),
    )
    for run in started.runs:
        store = Store(run)
        assert store.claim()
        said = [(job, answers[run.version.judge.name](names[job.case])) for job in store.next_jobs(len(names))]
        store.add([Attempt(job, reading, completion=Completion(reading.label)) for job, reading in said])
        store.release()
    drift.settle()
    started.refresh_from_db()
    return started


def test_the_page_leads_from_the_verdict_to_a_part_in_force_that_certifies_no_more(tmp_path):
    project = part.project()
    client, before = build.client(build.member(project, "reviewer")), part.figures(project)
    page = f"{project.url}frozen/final/"
    assert f'href="{page}">Use that part' in client.get(f"{project.url}report/").text
    assert "Freeze this part" in client.get(page).text
    frozen = client.post(f"{page}change/", {"freeze": "judge"}, follow=True).text
    assert "judge, on the 60% of cases where it is surest, is trustworthy" in frozen
    use = {"use": "judge", "number": 1}
    assert "does not stand approved" in client.post(f"{page}change/", use, follow=True).text
    client.post(f"{project.url}frozen/1/sign/", {"decision": "approved"})
    assert "holds today" in client.post(f"{page}change/", use, follow=True).text
    assert "only about the 60% of cases" in client.get(f"{project.url}frozen/").text
    assert part.figures(project) == before
    assert scene.result(project).verdict == "recalibrate"
    assert "Sign-off of judge" not in scene.record(project)

    document = scene.document(project.frozen_reports.get())
    (file := tmp_path / "part.json").write_text(json.dumps(document))
    verified = CliRunner().invoke(main, ["verify", str(file)])
    assert (verified.exit_code, "trustworthy in part, valid until" in verified.output) == (0, True)
    document["part"]["least"] = 0.5
    assert any(each.where.startswith("report.") for each in mismatches(document))


def test_there_is_nothing_to_freeze_without_a_part_that_passes():
    with pytest.raises(Refusal, match="No part is trustworthy"):
        choosing.freeze(part.project(labelled=40).asked[0], "admin")


def test_approving_a_part_lifts_no_rejection_of_the_whole():
    project = part.project()
    reviewer = build.member(project, "reviewer")
    signing.sign(freezing.freeze(project, "admin"), reviewer, "Biased.", "rejected")
    report = choosing.freeze(project.asked[0], "admin")
    signing.sign(report, reviewer, "Not where it is sure.")
    assert today(report).certified
    assert "rejected" in scene.codes(project)


def test_a_recheck_notices_confidences_that_drift_under_the_same_labels(monkeypatch):
    project = part.project()
    report = part.sign_and_use(project)
    assert recheck(report, monkeypatch, judge=part.reading).outcome == "steady"
    assert lapse(project) is None
    found = recheck(report, monkeypatch, judge=lambda name: replace(part.reading(name), confidence=0.95))
    assert (found.outcome, found.figures["changed"], lapse(project)) == ("drifted", 0, "drift")
    assert "the part holds 100" in drift.in_words(found)
    assert "judge" not in part.counts(project)


def test_a_part_by_agreement_is_tied_to_the_second_judges_version(monkeypatch):
    project = scene.uploaded_project(200, 140)

    def first(name):
        return Reading(part.reading(name).label)

    def second(name):
        return Reading(first(name).label if part.is_sure(name) else scene.other(first(name).label))

    build.run(build.askable(project, "judge", model="deepseek-chat"), first)
    build.run(build.askable(project, "other", model="qwen3"), second)
    report = part.sign_and_use(project, "judge")
    assert not mismatches(scene.document(report))
    assert part.counts(project) == {"people": 140, "judge": 36, "waits_for_people": 24}
    assert recheck(report, monkeypatch, judge=first, other=second).outcome == "steady"
    build.run(build.askable(project, "other", model="qwen3"), second)
    assert lapse(project) == "replaced"
    assert recheck(report, monkeypatch, judge=first, other=first).outcome == "drifted"


def test_an_alarm_on_the_part_is_stored_and_leaves_the_judges_own_reasons_alone():
    project = part.project()
    projects.set_overlap(project, 0, 2, "admin")
    part.sign_and_use(project)
    part.add_batch(project, "week 2", range(200, 400), lambda name: Reading("pass", confidence=0.9))
    part.work(project, 20)
    alarms.keep(project)
    assert RaisedAlarm.objects.get().part
    assert (lapse(project), "judge" in part.counts(project)) == ("alarm", False)
    assert "alarm" not in scene.codes(project)
    assert scene.result(project).confident.verdict != "trustworthy"
    assert restarting.standing(part.fresh(project).asked[0])["judge"].batch == "week 2"
    in_force.route(project)
    assert min(part.work(project, 10)) >= "c0200"


def test_a_telling_field_holds_a_part_back_only_until_it_passes_on_other_labels():
    project = part.project(120, 0)
    scene.label(project, range(5))
    build.imported(project, rows=[LabelRow(f"c{n:04}", "vendor", "human", scene.truth_of(n)) for n in range(5, 85)])
    log.record(project, "admin", "fields_chosen", telling=["verdict"])
    assert scene.result(project).confident.reasons[0].code == "telling_field"
    scene.label(project, range(85, 100))
    assert "telling_field" in scene.codes(project)
    assert scene.result(project).confident.verdict == "trustworthy"
    assert today(part.sign_and_use(project)).certified


def test_the_next_step_follows_a_part_from_its_signature_into_force():
    made = part.project()

    def step():
        return next_steps.of(build.member(part.fresh(made), "admin")).next.step.words

    report = choosing.freeze(made.asked[0], "admin", None)
    assert step() == "Review and sign report 1"
    signing.sign(report, build.member(made, "reviewer"))
    assert step() == "Put the part in force"
    in_force.put(made, "admin", report.number, part.fresh(made).asked[0])
    assert step() == "See the final labels"
    part.add_batch(made, "week 2", range(200, 260))
    assert step() == "Check the new cases"
    rubrics.revise(part.fresh(made).asked[0], "admin", "New.", {"pass": "", "fail": ""}, affected=["fail"])
    assert step() == "Label cases"
    part.work(made, 260)
    assert step() == "Freeze the part again"
    assert "It has since passed again" in today(report).claims[0].lapse.text
    signing.sign(choosing.freeze(part.fresh(made).asked[0], "admin", None), build.member(made, "reviewer"))
    assert step() in ("Put the part in force", "See the final labels")
