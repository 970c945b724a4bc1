"""Short ways to set a scene, each through the function that a user's act would call."""

import os
import re
from unittest import mock

from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client

from calibration import runs, versions
from calibration.engine.call import Attempt
from calibration.engine.store import Store
from calibration.models import Version
from calibration.providers.completions import Completion
from kappadesk.domain.scale import Scale
from kappadesk.files import Dataset
from kappadesk.study.rows import CaseRow, LabelRow
from labeling import criteria, labels, locking, projects, tally, team
from labeling.models import HumanLabel, Role
from server.transfer import importing

_COLUMNS = {"typology", "system", "task_id", "cluster", "batch", "date", "tags"}


def project(name="demo", scale=("pass", "fail"), cases=0, ordinal=False):
    made = projects.create(name, Scale(tuple(scale), ordinal), text="Did the agent do the task?")
    add_cases(made, [{"name": f"c{number}", "text": f"Text number {number}."} for number in range(cases)])
    return made


def criterion(project, name, scale=("pass", "fail"), ordinal=False, **more):
    """One more criterion. The project's first is then called "overall"."""
    return criteria.add(project, name, Scale(tuple(scale), ordinal), "test", text=f"Is it {name}?", **more)


def imported(project, cases=(), rows=(), **how):
    """Import these `CaseRow`s and `LabelRow`s, as if a file had been read so."""
    named = {row.case_id: CaseRow(row.case_id, {}) for row in rows} | {case.id: case for case in cases}
    ordered = [*cases, *(named[name] for name in sorted(named.keys() - {case.id for case in cases}))]
    return importing.import_dataset(project, Dataset.of(project.asked[0].scale, ordered, list(rows)), "test", **how)


def add_cases(project, rows, **how):
    """Import cases. Each row holds `name`, perhaps `truth` and the columns of a `CaseRow`, and content fields."""
    cases = [
        CaseRow(
            row["name"],
            {field: value for field, value in row.items() if field not in {"name", "truth", *_COLUMNS}},
            **{column: row[column] for column in _COLUMNS & row.keys()},
        )
        for row in rows
    ]
    truths = [LabelRow(row["name"], "truth", "truth", row["truth"]) for row in rows if row.get("truth")]
    imported(project, cases, truths, **how)
    stored = {case.name: case for case in project.asked[0].cases.all()}
    return [stored[case.id] for case in cases]


def member(project, name="annotator", role=None):
    """The role defaults to the one that the name begins with, else annotator."""
    role = (
        role
        if role is not None
        else next((role for role in Role if name.startswith(role.name.lower())), Role.ANNOTATOR)
    )
    user, _ = User.objects.get_or_create(username=name)
    joined = team.join(project, user, role, "test")
    joined.project = project
    return joined


def client(member):
    signed_in = Client()
    signed_in.force_login(member.user, backend="django.contrib.auth.backends.ModelBackend")
    return signed_in


def label(member, values):
    """`values` maps case names to labels."""
    keys = dict(member.project.cases.values_list("name", "key"))
    outcomes = [labels.record(member, keys[name], value) for name, value in values.items()]
    member.project.refresh_from_db()
    return outcomes


def first_labels(member, values):
    """As `label`, and far quicker, in a project of one criterion that has no label or exposure yet."""
    project, rest = member.project, dict(list(values.items())[1:])
    label(member, dict(list(values.items())[:1]))
    (criterion,), pks = project.asked, dict(project.cases.values_list("name", "pk"))
    alike = {"project": project, "criterion": criterion, "rubric": criterion.rubric, "member": member}
    with locking.turn(project) as current:
        HumanLabel.objects.bulk_create(
            HumanLabel(case_id=pks[name], rater=member.rater, value=value, **alike) for name, value in rest.items()
        )
        tally.recount(current, [pks[name] for name in rest])
    project.refresh_from_db()


def judge(project, name, values, reason="", **about):
    """Import these labels, by case name, as this judge's next version. `about` holds more fields of a `LabelRow`."""
    if not values:
        return askable(project, name)
    stored = Version.objects.filter(judge__project=project, judge__name=name)
    about = {"version": stored.count() + 1} | about
    rows = [LabelRow(case, name, "judge", value, reason, **about) for case, value in values.items()]
    imported(project, rows=rows, replace=True)
    return stored.latest("number")


def askable(project, name, actor="admin", **settings):
    """This judge's next version, which has not been run."""
    settings = {"provider": "local", "model": "small"} | settings
    if known := project.judges.filter(name=name).first():
        return versions.new_version(known, actor, again=True, **settings)
    return versions.add_judge(project.asked[0], name, actor, **settings)


def run(version, answer, cases=None, actor="admin"):
    """A finished run, stored as a worker stores it. No call is made: `answer` gives a `Reading` for a case's name."""
    names = dict(version.judge.project.stored_cases.values_list("pk", "name"))
    # In one transaction, so that no worker finds the run under way.
    with transaction.atomic(), mock.patch.dict(os.environ, {"LOCAL_BASE_URL": "http://127.0.0.1/v1"} | os.environ):
        store = Store(runs.start(version, actor, cases=cases))
        assert store.claim()
        readings = [(job, answer(names[job.case])) for job in store.next_jobs(len(names))]
        store.add([Attempt(job, reading, completion=Completion(reading.label)) for job, reading in readings])
        store.release()
    store.run.refresh_from_db()
    return store.run


def hidden(response, name):
    """The value of the page's last hidden input of this name, if it offers labels at all."""
    found = re.findall(rf'<input type="hidden" name="{name}" value="([^"]*)"', response.text)
    return found[-1] if found and 'name="label' in response.text else None
