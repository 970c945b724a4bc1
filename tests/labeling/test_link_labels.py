"""The migration that finds each label's member and ending, on a history that today's code wrote and then forgot."""

from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from kappadesk.study.rows import LabelRow
from labeling import adjudication, labels, projects, rubrics
from labeling.models import Ending, HumanLabel, Member
from tests import build


def test_members_names_and_endings_are_found_again(db):
    project = build.project(cases=7)
    projects.set_overlap(project, 0, 2, "test")
    keys, reviewer = dict(project.cases.values_list("name", "key")), build.member(project, "reviewer")
    build.imported(
        project, rows=[LabelRow("c5", "alice", "human", "pass"), LabelRow("c6", "reviewer", "human", "pass")]
    )
    alice = build.member(project, "alice")
    build.label(alice, {"c0": "pass", "c1": "pass", "c2": "fail", "c3": "unknown", "c5": "pass"})
    labels.withdraw(alice, keys["c0"])
    labels.record(alice, keys["c1"], "pass", "A note.", replaces=labels.own(alice).get(case__name="c1").pk)
    for value in ("fail", "pass"):
        earlier = adjudication.own(reviewer).first()
        adjudication.rule(
            reviewer,
            project.asked[0],
            project.cases.get(name="c3"),
            value,
            "Because.",
            replaces=earlier and earlier.pk,
        )
    rubrics.revise(project.asked[0], "admin", "Stricter.", {}, affected=["fail"])
    labels.record(alice, keys["c4"], "pass", rubric=1)

    def stored():
        return list(HumanLabel.objects.order_by("pk").values_list("member", "rater", "ending"))

    expected = stored()
    assert {ending for *_, ending in expected} == {"", *Ending.values} - {Ending.SET_ASIDE}
    HumanLabel.objects.filter(member=alice).update(rater="alice")
    HumanLabel.objects.update(member=None, ending="")
    Member.objects.filter(pk=alice.pk).update(rater="")
    import_module("labeling.migrations.0008_link_labels").link(apps, SimpleNamespace(connection=connection))
    assert stored() == expected
    assert sorted(project.members.values_list("rater", flat=True)) == ["alice (member)", "reviewer"]
