import json
import re
from dataclasses import replace
from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.db import IntegrityError, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import QuerySet
from django.utils import timezone, translation

from kappadesk.audit import frozen, verification
from kappadesk.audit.frozen import ReportOptions
from kappadesk.domain import messages
from kappadesk.files import File
from labeling import blindness, projects, rubrics
from labeling.models import HumanLabel
from reports.loading import cache
from reports.models import FrozenFile, FrozenVerdict, Signature, Spent
from reports.sampling import guidance
from reports.signoff import freezing, signing, thawing
from reports.verdicts.record import frozen_facts
from server.transfer import importing
from tests import build
from tests.refusals import refused
from tests.reports import scene
from tests.reports.monitoring.feed import arrive

pytestmark = pytest.mark.django_db


@pytest.fixture
def project():
    made = scene.project(120, labelled=80)
    scene.judge(made, prompt="Be strict.")
    return made


def test_under_a_later_method_its_page_shows_it_as_frozen_and_it_can_still_be_signed(project, monkeypatch):
    guidance.turn_on(project, "admin")
    report, reviewer = freezing.freeze(project, "admin"), build.member(project, "reviewer")
    monkeypatch.setattr(frozen, "METHOD", frozen.METHOD + 1)
    page, stated = build.client(reviewer).get(report.url).text, scene.document(report)["report"]
    assert "By today’s method" in page
    assert stated["judges"]["judge"]["headline"] in page
    assert stated["strata"][0]["title"] in page
    signing.sign(report, reviewer)
    steps = verification.verify(scene.document(report))
    assert {step.code: step.mismatches for step in steps} == dict.fromkeys(
        ["digest", "seal", "recount", "signatures"], ()
    )


def test_as_frozen_a_typology_of_one_class_shows_no_kappa_of_zero(monkeypatch):
    project = scene.project(60, columns=lambda n: {"typology": scene.truth_of(n)})
    build.judge(project, "judge", {f"c{n:04}": scene.truth_of(n + (n < 6)) for n in range(60)})
    report = freezing.freeze(project, "admin")
    monkeypatch.setattr(frozen, "METHOD", frozen.METHOD + 1)
    page = build.client(build.member(project, "reviewer")).get(report.url).text
    assert re.findall(r'>([\d.]+)%</td><td class="num"><small>one class', page) == ["90.0"] * 2


def test_the_file_holds_what_an_auditor_needs_and_no_case_text(project):
    document = scene.document(scene.signed(project))
    assert document["report"] == scene.report_on(project.asked[0]).report.to_dict()
    assert len(document["study"]["humans"]) == 80
    assert len(document["case_hashes"]) == len(document["study"]["judges"][0]["labels"]) == 120
    assert document["rubric"]["text"] == "Did the agent do the task?"
    assert document["judges"]["judge"]["version"]["prompt"] == "Be strict."
    assert (document["policy"]["min_kappa"], document["seed"]) == (0.6, 0)
    assert document["software"].keys() == {"kappadesk", "numpy", "python"}
    assert "Case 0001" not in json.dumps(document)
    assert not any(step.mismatches for step in verification.verify(document, key=freezing.key().public))


def test_it_never_changes(project):
    report = freezing.freeze(project, "admin")
    before = scene.document(report)
    scene.label(project, range(80, 120))
    projects.set_policy(project.asked[0], replace(project.asked[0].policy, min_kappa=0.7), "admin")
    assert scene.document(project.frozen_reports.get()) == before
    with pytest.raises(TypeError):
        FrozenFile.objects.update(text="{}")
    signature = signing.sign(freezing.freeze(project, "admin"), build.member(project, "reviewer"))
    for row in (report, report.file, report.verdicts.get(), signature):
        with pytest.raises(TypeError):
            row.save()
    with pytest.raises(IntegrityError), transaction.atomic():
        FrozenFile(report=report, text="{}").save()


class Reworded:
    get_language, override = staticmethod(translation.get_language), translation.override

    def gettext(self, message):
        return f"«{message}»"

    def ngettext(self, singular, plural, count):
        return f"«{plural}»"


def test_it_verifies_and_shows_its_figures_whatever_becomes_of_the_sentences(monkeypatch):
    def columns(n):
        return {"text": "Case " + "x" * n, "system": "ab"[n % 2], "task_id": f"t{n // 2}", "typology": "xy"[n % 3 % 2]}

    project = scene.project(300, labelled=0, columns=columns)
    scene.judge(project)
    build.judge(project, "wordy", {f"c{n:04}": "pass" if n > 150 else scene.truth_of(n) for n in range(300)})
    guidance.turn_on(project, "admin")
    scene.label(project, range(260))
    build.add_cases(project, [{"name": "later", "text": "A later case"}])
    report = freezing.freeze(project, "admin", ReportOptions(judge="human", compare=("a", "b")))
    document = scene.document(report)

    monkeypatch.setattr(messages, "_catalogue", Reworded())
    compared = json.dumps(frozen.recompute(document)[2].to_dict(words=False))
    assert not re.findall(r'"[^":,]*\w \w+ \w[^":,]*"', compared)
    assert [step.mismatches for step in verification.verify(document)] == [()] * 4
    assert thawing.thaw(report).faithful


def test_other_draws_hide_no_figure(project, monkeypatch):
    report, client = scene.signed(project), build.client(build.member(project, "reviewer"))
    real = frozen.build_report
    monkeypatch.setattr(frozen, "build_report", lambda study, policy, *options: real(study, policy, seed=1))
    cache._shelves.clear()
    for url in (report.url, f"{report.url}document/"):
        page = client.get(url).text
        assert "no longer gives the very digits" in page
        assert "1.00" in page


def test_a_new_session_secret_leaves_the_key(project, settings):
    report = freezing.freeze(project, "admin")
    settings.SECRET_KEY = "another secret altogether"
    signing.sign(report, build.member(project, "reviewer"))
    assert not any(step.mismatches for step in verification.verify(scene.document(report), key=freezing.key().public))


def test_batches_copies_and_returned_and_opened_cases_are_frozen_and_verified():
    project = scene.project(100, labelled=0, columns=lambda n: {"text": f"The words of case {n % 90}"})
    drawn = list(project.cases.order_by("draw").values_list("pk", "name"))
    blindness.show(build.member(project, "ann"), [pk for pk, _ in drawn[:3]], confirmed=True)
    scene.label(project, [int(name[1:]) for _, name in drawn[3:]])
    rubrics.revise(project.asked[0], "admin", "Something else.", {}, affected=["fail"])
    build.add_cases(project, [{"name": "c0100", "text": "A later case"}])
    scene.judge(project)
    document = scene.document(freezing.freeze(project, "admin"))
    assert document["report"] == scene.report_on(project.asked[0]).report.to_dict()
    assert not any(step.mismatches for step in verification.verify(document))

    study = document["study"]
    for without in (
        {"opened": []},
        {"humans": [label for label in study["humans"] if not label["superseded"]]},
        {"cases": {name: column for name, column in study["cases"].items() if name != "copy_of"}},
        {"cases": {name: column for name, column in study["cases"].items() if "batch" not in name}},
    ):
        steps = verification.verify(document | {"study": study | without})
        assert [step.code for step in steps if step.mismatches] == ["digest", "figures"]


def test_there_is_nothing_to_freeze_without_a_judge():
    with refused("no_verdict"):
        freezing.freeze(scene.project(10), "admin")


def test_the_report_says_when_the_signer_wrote_the_prompt(project):
    report = scene.signed(project)
    assert "wrote the prompt" not in scene.record(project)["Sign-off of judge"]
    signing.sign(report, build.member(project, "admin"))
    assert [entry["wrote_prompt"] for entry in scene.document(report)["signatures"]] == [[], ["judge"]]
    assert "They also wrote the prompt of judge" in scene.record(project)["Sign-off of judge"]


def test_a_colleague_saving_the_last_edit_does_not_hide_the_author(project):
    scene.judge(project, prompt="Be strict!", actor="admin-two")
    assert scene.document(scene.signed(project, "admin"))["signatures"][0]["wrote_prompt"] == ["judge"]


def test_signing_twice_signs_once_and_annotators_cannot(project):
    report = scene.signed(project)
    with refused("signed_already"):
        signing.sign(report, build.member(project, "reviewer"), "Again")
    with refused("not_a_reviewer"):
        signing.sign(report, build.member(project, "annotator"))
    assert Signature.objects.get().entry["note"] == ""


def test_a_lucky_snapshot_cannot_be_signed_once_later_labels_tell_against_it(project):
    report = freezing.freeze(project, "admin")
    scene.label(project, range(80, 120), lambda n: scene.other(scene.truth_of(n)))
    with refused("not_trustworthy"):
        signing.sign(report, build.member(project, "reviewer"))


def test_only_policy_changes_after_results_are_shown():
    project = scene.project(60)
    projects.set_policy(project.asked[0], replace(project.asked[0].policy, min_recall=0.7), "early")
    scene.judge(project)
    projects.set_policy(project.asked[0], replace(project.asked[0].policy, min_kappa=0.4), "late")
    kept = {each.name: each.text for each in frozen_facts(scene.document(freezing.freeze(project, "admin")))}
    for record in (scene.record(project), kept):
        said = record["Policy changed after results existed"]
        assert "late: Lowest κ: 0.6 → 0.4" in said
        assert "early" not in said


def test_a_label_dated_in_the_future_hides_no_change_of_policy():
    project = scene.project(60, labelled=0)
    scene.judge(project)
    rows = "".join(f"c{n:04},rater,human,{scene.truth_of(n)},{{when}}\n" for n in range(60))
    file = "case_id,rater,kind,label,given_at\n" + rows.format(when=(timezone.now() + timedelta(hours=2)).isoformat())
    importing.import_sources(project, [File("labels.csv", file.encode())])
    projects.set_policy(project.asked[0], replace(project.asked[0].policy, min_kappa=0.4), "late")
    assert "late: Lowest κ: 0.6 → 0.4" in scene.record(project)["Policy changed after results existed"]


def test_a_field_that_was_hidden_after_labelling_is_on_the_record():
    project = scene.project(60, labelled=0, columns=lambda n: {"extra": "More.", "model_said": f"It is {n}"})
    projects.set_fields(project, ["text", "model_said"], "early")
    scene.label(project, range(60))
    projects.set_fields(project, ["text"], "late")
    scene.judge(project)
    kept = {each.name: each.text for each in frozen_facts(scene.document(freezing.freeze(project, "admin")))}
    for record in (scene.record(project), kept):
        said = record["Shown fields changed after labelling began"]
        assert ("late" in said, "model_said" in said, "early" in said) == (True, True, False)


def test_a_download_leaves_one_blind_to_cases_that_came_after_the_freezing(project):
    report, reviewer = scene.signed(project), build.member(project, "reviewer")
    build.add_cases(project, [{"name": "later", "text": "A later case"}])
    client = build.client(reviewer)
    assert "40 cases still open" in client.get(report.url).text
    client.post(f"{report.url}download/", {"confirmed": "on"})
    reviewer.refresh_from_db()
    build.label(reviewer, {"c0100": "pass", "later": "pass"})
    labels = HumanLabel.objects.filter(rater="reviewer").values_list("case__name", "blind")
    assert dict(labels) == {"c0100": False, "later": True}


def test_a_download_ends_blindness_only_once_confirmed(project):
    report, reviewer = scene.signed(project), build.member(project, "reviewer")
    client = build.client(reviewer)
    assert "40 cases still open" in client.get(report.url).text
    assert "c0100" not in client.get(f"{report.url}document/").text
    assert client.post(f"{report.url}download/").status_code == 302
    reviewer.refresh_from_db()
    assert not reviewer.shown_through

    assert client.post(f"{report.url}download/", {"confirmed": "on"}).json()["digest"] == report.digest
    reviewer.refresh_from_db()
    build.label(reviewer, {"c0100": "pass"})
    assert not HumanLabel.objects.get(rater="reviewer").blind
    assert not Spent.objects.exists()


def test_signing_on_the_page_takes_a_decision_and_keeps_the_note_as_text(project):
    report, client = freezing.freeze(project, "admin"), build.client(build.member(project, "reviewer"))
    assert "Choose whether" in client.post(f"{report.url}sign/", follow=True).text
    page = client.post(f"{report.url}sign/", {"decision": "approved", "note": "<b>Fine</b>"}, follow=True).text
    for text in (page, client.get(f"{report.url}document/").text):
        assert "&lt;b&gt;Fine" in text
        assert "<b>Fine" not in text


def test_a_project_with_signed_reports_can_be_deleted(project):
    scene.browse(build.member(project, "reviewer"))
    scene.signed(project)
    projects.delete(project, "admin")
    assert not (FrozenFile.objects.exists() or Signature.objects.exists() or Spent.objects.exists())


def test_cases_may_arrive_while_it_is_frozen_but_none_may_change(project):
    def posting(rows):
        return lambda done, total: importing.import_sources(
            project, [File("cases.csv", b"case_id,text,typology\n" + rows)]
        )

    document = scene.document(freezing.freeze(project, "admin", progress=posting(b"later,A later case,")))
    assert document["report"]["counts"]["cases"] == len(document["case_hashes"]) == 120
    assert not any(step.mismatches for step in verification.verify(document))
    with refused("changed_meanwhile"):
        freezing.freeze(project, "admin", progress=posting(b"c0100,Case 0100,refund"))
    assert project.frozen_reports.count() == 1


def test_of_two_reports_that_are_frozen_at_once_the_later_is_refused_and_leaves_no_file(project):
    with refused("changed_meanwhile"):
        freezing.freeze(project, "admin", progress=lambda *_: freezing.freeze(project, "another admin"))
    assert list(FrozenFile.objects.values_list("report__author", flat=True)) == ["another admin"]


def test_a_stored_gated_verdict_says_what_is_missing(db):
    project = build.project()
    arrive(project, range(40), human=range(20))
    report = freezing.freeze(project, "admin")
    assert "gated (too few labels)" in build.client(build.member(project, "admin")).get(f"{project.url}frozen/").text
    # As it stood before the column was added.
    QuerySet(FrozenVerdict).update(missing="")
    apps = MigrationLoader(connection).project_state(("reports", "0017_missing")).apps
    import_module("reports.migrations.0017_missing").from_the_files(apps, SimpleNamespace(connection=connection))
    assert report.verdicts.get().missing == "too_few_labels"
