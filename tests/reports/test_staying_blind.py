"""Reports, live and frozen, tell nobody an answer unrecorded."""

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
