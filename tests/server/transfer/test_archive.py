import io
import json
import zipfile
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import models

from calibration import sweep
from calibration.models import JudgeLabel, Run, State, Version
from kappadesk.domain.refusal import Refusal
from labeling import blindness, many_rows, projects, queue, unlisted
from labeling.labels import Fate
from labeling.models import Case, Member, Project
from reports.signoff import freezing, signing
from reports.tuning import holdout
from server.transfer import archive, exporting, restoring, undoing
from tests import build
from tests.sites import Site

OURS = [model for app in ("labeling", "calibration", "reports") for model in apps.get_app_config(app).get_models()]
OF_THE_SITE = {
    "labeling.preference",
    "labeling.identity",
    "labeling.importlease",
    "labeling.job",
    "labeling.piece",
    "labeling.sentform",
    "reports.sealsecret",
    "reports.searchblock",
}


def test_every_model_of_a_project_is_archived_but_credentials():
    left = {model._meta.label_lower for model in set(OURS) - set(archive.archived_models())}
    assert left == archive.CREDENTIALS | OF_THE_SITE | {"labeling.pendingchange"}


def test_every_field_that_could_hold_a_key_is_accounted_for():
    big = {
        (m._meta.label_lower, f.name)
        for m in archive.archived_models()
        for f in m._meta.fields
        if type(f) is models.BigIntegerField
    }
    no_keys = {("labeling.case", name) for name in ("key", "draw", "position")}
    no_keys |= {("labeling.member", name) for name in ("cursor", "routed_cursor")}
    # A restoration clears them.
    no_keys |= {("labeling.project", name) for name in ("hidden_import", "pending_import")}
    assert big - no_keys == restoring.CASE_MARKS


@pytest.fixture
def project(db):
    made = build.project(cases=60)
    member = build.member(made, "admin")
    values = {f"c{n}": "pass" if n % 2 else "fail" for n in range(55)}
    build.label(member, values)
    build.judge(made, "qwen", values, reason="Because\n“so”.")
    queue.claim(member)
    holdout.open_holdout(made, "admin")
    blindness.show(member, made.cases.values_list("pk", flat=True)[:3])
    blindness.show_all(member)
    signing.sign(freezing.freeze(made, "admin"), member)
    return made


def packed(project):
    archive.write(project, target := io.BytesIO())
    return target


def contents(project):
    """Every row of the project, with each key replaced by its row's rank."""
    rows = {
        m: list(m._base_manager.filter(**{path: project.pk}).order_by("pk").values())
        for m, path in archive.archived_models().items()
    }
    ranks = {m: {row[m._meta.pk.attname]: rank for rank, row in enumerate(rows[m])} for m in rows}
    for model in rows:
        for field in model._meta.concrete_fields:
            marks = (model._meta.label_lower, field.name) in restoring.CASE_MARKS
            target = Case if marks else field.related_model or (field.primary_key and model)
            for row in rows[model] if target in ranks else ():
                row[field.attname] = row[field.attname] and ranks[target][row[field.attname]]
    for name in ("name", "slug"):
        del rows[Project][0][name]
    return rows


def test_a_restored_project_has_every_row_beside_the_original(project):
    source = packed(project)
    before = contents(project)
    copy, accounts = restoring.restore(source, "copy")
    after = contents(copy)
    assert after[copy.events.model].pop()["action"] == "project_restored"
    assert (after, contents(project), accounts) == (before, before, [])
    assert "".join(exporting.labels(copy)) == "".join(exporting.labels(project))
    build.add_cases(copy, [{"name": "later", "text": "words"}])
    assert copy.cases.count() == 61


def test_an_archive_holds_no_password_and_no_unfinished_import(project):
    User.objects.update(password="planted")
    Case.objects.create(project=project, name="planted", key=1, draw=1, position=1)
    with zipfile.ZipFile(packed(project)) as package:
        assert not any(b"planted" in package.read(name) for name in package.namelist())


def edited(source, name, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target := io.BytesIO(), "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return target


def test_what_cannot_be_restored_stores_nothing(project):
    source, other = packed(project), build.project("other")

    def into_another_project(data):
        return b"".join(
            json.dumps([row[0], other.pk, *row[2:]]).encode() + b"\n" for row in map(json.loads, data.splitlines())
        )

    def manifest(old, new):
        return edited(source, "manifest.json", lambda data: data.replace(old, new))

    latest = archive.latest_migrations()["labeling"].encode()
    for code, cause, name, damaged in [
        ("name_taken", "", "", source),
        ("archive_damaged", "", "copy", io.BytesIO(source.getvalue()[:-200])),
        ("archive_damaged", "has 0 rows", "copy", edited(source, "labeling.humanlabel.jsonl", lambda data: b"")),
        ("archive_damaged", "does not hold", "copy", edited(source, "labeling.event.jsonl", into_another_project)),
        ("archive_damaged", "later", "copy", manifest(b'"votes"', b'"later"')),
        ("archive_too_new", "", "copy", manifest(latest, b"9999_later")),
        ("archive_too_new", "", "copy", manifest(b'"format": 2', b'"format": 3')),
    ]:
        with pytest.raises(Refusal) as refused:
            restoring.restore(damaged, name)
        assert (refused.value.code, cause in refused.value.values.get("cause", "")) == (code, True)
        assert (Project._base_manager.count(), Case.objects.count()) == (2, 60)


class Killed(BaseException):
    pass


def kill(*_):
    raise Killed


def rows():
    return {model: model._base_manager.count() for model in OURS if model._meta.model_name != "event"}


def nothing_shows(client):
    (remains,) = Project._base_manager.exclude(pk__in=Project.objects.all())
    assert remains.stored_cases.exists() and not remains.frozen_reports.exists()
    assert not Member.objects.filter(project=remains, removed=False).exists()
    assert not Run.objects.filter(pk__in=sweep.unheld(), version__judge__project=remains).exists()
    client.force_login(User.objects.create_superuser(f"root{User.objects.count()}"))
    assert client.get("/").text.count('href="/p/') == client.get("/").text.count('href="/p/demo/')
    assert client.get(f"/p/{remains.slug}/").status_code == 404


@pytest.fixture
def running(project, monkeypatch):
    """With a run under way."""
    monkeypatch.setattr(sweep, "PROVIDERS", {"imported": type("Ready", (), {"lacks": ""})})
    run = Run.objects.create(version=Version.objects.get(), state=State.RUNNING, total=1, cap=1, concurrency=1)
    assert sweep.unheld() == [run.pk]
    return project


def test_a_killed_restore_shows_nothing_keeps_no_name_and_is_cleared(running, client, monkeypatch):
    source, before = packed(running), rows()
    with monkeypatch.context() as killing, pytest.raises(Killed):
        killing.setattr(restoring._Restoration, "_accounts", kill)
        killing.setattr(unlisted.Unlisted, "erase", kill)
        restoring.restore(source, "copy")
    unlisted.clear_abandoned()
    nothing_shows(client)
    monkeypatch.setattr(unlisted, "ABANDONED_AFTER", timedelta(seconds=-9))
    unlisted.clear_abandoned()
    assert rows() == before
    assert restoring.restore(source, "copy")[0].size == 60


def test_a_killed_deletion_shows_nothing_frees_the_name_and_is_finished(running, client, monkeypatch):
    delete, turns = many_rows.delete, iter(range(3, -1, -1))
    monkeypatch.setattr(many_rows, "STEP_ROWS", 10)
    with monkeypatch.context() as killing, pytest.raises(Killed):
        killing.setattr(many_rows, "delete", lambda *what, **how: delete(*what, **how) if next(turns) else kill())
        projects.delete(running, "admin")
    assert Case.objects.count() == 40
    nothing_shows(client)
    again = build.project(cases=2)
    monkeypatch.setattr(unlisted, "ABANDONED_AFTER", timedelta(seconds=-9))
    unlisted.clear_abandoned()
    assert (list(Project._base_manager.all()), Case.objects.count()) == ([again], 2)


def test_what_others_store_between_the_turns_of_a_restore_takes_none_of_its_keys(project, monkeypatch):
    source, before, steps, others = packed(project), contents(project), many_rows.steps, []

    def interrupted(*given):
        for step in steps(*given):
            with monkeypatch.context() as plain:
                plain.setattr(many_rows, "steps", steps)
                others.append(build.project(f"other {len(others)}", cases=1))
            yield step

    monkeypatch.setattr(many_rows, "STEP_ROWS", 40)
    monkeypatch.setattr(many_rows, "steps", interrupted)
    copy, _ = restoring.restore(source, "copy")
    after = contents(copy)
    after[copy.events.model].pop()
    assert after == before and len(others) > 8 and all(other.cases.count() == 1 for other in others)


def test_a_restore_that_stalled_until_it_was_cleared_stores_nothing(project, monkeypatch):
    source, before, steps = packed(project), rows(), many_rows.steps
    monkeypatch.setattr(unlisted, "ABANDONED_AFTER", timedelta(seconds=-9))

    def stalled(*given):
        monkeypatch.setattr(many_rows, "steps", steps)
        unlisted.clear_abandoned()
        return steps(*given)

    monkeypatch.setattr(many_rows, "steps", stalled)
    with pytest.raises(Refusal):
        restoring.restore(source, "copy")
    assert rows() == before


@pytest.mark.service
def test_a_project_moves_to_sqlite_and_back_to_postgresql(project, site, tmp_path):
    (tmp_path / "first.zip").write_bytes(packed(project).getvalue())
    embedded = Site(tmp_path / "embedded")
    del embedded.env["DATABASE_URL"]
    try:
        assert "“admin”" in embedded.run("restore", tmp_path / "first.zip").stdout
        embedded.run("archive", "demo", "--out", tmp_path / "second.zip")
    finally:
        embedded.close()
    site.run("restore", tmp_path / "second.zip")
    assert site.run("export", "demo", "--format", "jsonl").stdout == "".join(exporting.labels(project, "jsonl"))


@pytest.mark.parametrize("kept", [3, 0])
def test_a_project_whose_newest_cases_were_undone_takes_new_ones_once_restored(db, kept):
    project = build.project(cases=kept)
    build.add_cases(project, [{"name": f"wrong{n}", "text": f"Wrong {n}."} for n in range(20)])
    blindness.show_all(build.member(project, "reviewer"))
    undoing.undo(project, None, "admin")
    copy, _ = restoring.restore(packed(project), "copy")
    build.add_cases(copy, [{"name": name, "text": f"Text of {name}."} for name in ("new", "wrong0")])
    assert copy.size == copy.cases.count() == kept + 2
    assert build.label(copy.members.get(), {"new": "pass", "wrong0": "pass"}) == [Fate.COUNTS, Fate.NOT_BLIND]


def test_a_number_that_json_cannot_spell_comes_back(db):
    project = build.project(cases=2)
    build.judge(project, "qwen", {"c0": "pass", "c1": "fail"}).labels.update(confidence=float("inf"))
    copy, _ = restoring.restore(packed(project), "copy")
    assert set(JudgeLabel.objects.filter(case__project=copy).values_list("confidence", flat=True)) == {float("inf")}
