"""Reports, live and frozen, tell nobody an answer unrecorded."""

from labeling import blindness, projects
from labeling.labels import Fate
from reports.signoff import freezing
from server.transfer import undoing
from tests import build
from tests.reports import scene


def test_a_frozen_file_downloaded_while_its_cases_were_undone_is_remembered_when_they_return(db):
    project = scene.project(60)
    late = [{"name": "late", "text": "Case late", "truth": "fail"}]
    build.add_cases(project, late)
    build.judge(project, "judge", {f"c{n:04}": scene.truth_of(n) for n in range(60)})
    frozen, reviewer = freezing.freeze(project, "admin"), build.member(project, "reviewer")
    undoing.undo(project, 2, "admin")
    assert '"late"' in build.client(reviewer).post(f"{frozen.url}download/", {"confirmed": "on"}).text
    build.add_cases(project, [*late, {"name": "new", "text": "Case new"}])
    reviewer.refresh_from_db()
    assert build.label(reviewer, {"late": "fail", "new": "pass"}) == [Fate.NOT_BLIND, Fate.COUNTS]


def test_the_shares_of_a_tiny_batch_do_not_give_the_judges_labels_away(db):
    project = scene.project(60)
    for batch, numbers in (("tiny", range(60, 69)), ("small", range(70, 80))):
        build.add_cases(project, [{"name": f"c{n:04}", "text": f"Case {n:04}"} for n in numbers], batch=batch)
    scene.judge(project)
    batches = scene.result(project).batches
    assert (batches["tiny"].judge_rates, batches["small"].judge_rates) == ({}, {"pass": 0.5, "fail": 0.5})


def test_the_cases_at_stake_in_a_download_are_those_that_the_queue_could_still_give(db):
    build.project("another", cases=3)
    project = build.project(cases=4)
    projects.set_overlap(project, 100, 2, "test")
    reviewer, ann, bob = (build.member(project, name) for name in ("reviewer", "ann", "bob"))
    cases = build.add_cases(project, [{"name": "bare"}, *({"name": f"d{n}", "text": f"Text {n}"} for n in range(5))])
    build.label(ann, {"c0": "pass", "d0": "pass", "d1": "pass"})
    build.label(bob, {"d0": "pass"})
    build.label(reviewer, {"d2": "fail"})
    blindness.show(reviewer, [cases[4].pk], confirmed=True)
    ends = [0, *project.cases.order_by("pk").values_list("pk", flat=True)]
    assert blindness.at_stake(reviewer) == 6
    for reviewer.shown_through in ends[::3]:
        still_open = project.cases.filter(blindness.may_yet_label(reviewer))
        assert [blindness.at_stake(reviewer, end) for end in ends] == [
            still_open.filter(pk__lte=end).count() for end in ends
        ]
