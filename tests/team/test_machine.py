"""A seeded run of the machine, and fixed tours of its acts. CONTRIBUTING.md says how to make the run long."""

import os

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.team.machine import TeamAtWork

STUDIES = int(os.environ.get("KAPPADESK_TEAM_STUDIES", 2))
STEPS = int(os.environ.get("KAPPADESK_TEAM_STEPS", 15))
SEED = int(os.environ.get("KAPPADESK_TEAM_SEED", 0))

# A short run draws only some of the rules, so these orders have them all. Each begins with judged cases and no label.
TOURS = {
    # The poor judge's errors leave the sample by one way after another, each while the other cases would pass.
    "imports": [
        ("import_peoples_labels", "vendor", 120, False),
        ("disown_imported_labels_on_errors", {"superseded": "true"}),
        ("export", "csv", True),
        ("undo_an_import", 0),
        ("import_corrections", "vendor", "unsure of errors"),
        ("exclude_errors", "reviewer"),
        ("withdraw_rulings_on_errors", "reviewer"),
        ("open_disputes_and_side_with_the_judge", "reviewer2"),
        ("import_by_mistake_and_undo", "person", "vendor", "set aside"),
        ("undo_every_import", False),
        ("import_every_case_again",),
        ("import_a_judges_labels", "poor", False),
        ("import_a_judges_labels", "good", False),
    ],
    "desk": [
        ("set_overlap", 0, 2),
        ("label", "ann", 120, "never"),
        ("use_a_confident_part",),
        ("label_routed_cases", "ann", 5),
        ("end_the_part_or_grow_the_sample", 0),
        ("take_back_labels_on_errors", "ann", 10_000),
        ("label", "ben", 70, "never"),
        ("change_labels_on_errors", "ben", "unknown"),
        ("adjudicate", "reviewer"),
        ("set_aside", "ben"),
        ("bring_back", 0),
    ],
    "time": [
        ("import_peoples_labels", "vendor", 120, False),
        ("require_signers", 2),
        ("freeze", False, False),
        ("sign", 0),
        ("reject_and_withdraw",),
        ("import_the_wrong_file_for_the_good_judge", 10_000),
        ("undo_an_import", 0),
        ("import_cases", 100, "week 2", True),
        ("guide_sampling", True),
        ("let_the_worker_tend",),
        ("require_spot_checks", True),
        ("let_days_pass", 15),
        ("cut_the_feed", 1),
        ("restart_after_alarms",),
        ("import_labels_and_undo_those_with_errors", 1),
        ("read_the_trend",),
    ],
    "judges": [
        ("import_peoples_labels", "vendor", 120, False),
        ("run_a_judge", "poor model", False),
        ("let_a_judge_run_by_itself", "poor model", 3, 5),
        ("smoke_test_a_draft", "poor model"),
        ("put_a_version_in_force", "poor model", 0),
        ("rename_and_retire_for_a_while", "poor model"),
        ("take_a_suggestion",),
        ("run_a_function", 101, None),
        ("open_the_holdout", False),
        ("open_errors", False, False),
        ("import_a_version", "poor", False, 20),
        ("put_a_version_in_force", "poor", 0),
        ("open_errors_so_that_the_queue_passes_over_them", "ann"),
        ("import_a_version_without_its_errors",),
    ],
    "criteria": [
        ("import_peoples_labels", "vendor", 70, False),
        ("import_a_further_criterion_and_undo_it", 60),
        ("revise_the_rubric", "meaning", 0),
        ("require_a_recall", 0.85),
        ("follow_the_advice", False, False),
        ("add_a_criterion", True),
        ("import_peoples_labels", "agency", 70, False),
        ("rename_and_move_the_criterion", 0),
        ("freeze", True, False),
        ("turn_to_another_criterion", 0),
        ("retire_or_bring_back_another_criterion", 0),
        ("read_the_report",),
        ("archive",),
    ],
}


@pytest.mark.once
def test_whatever_a_team_does_every_check_holds(transactional_db, model):
    chosen = settings(
        max_examples=STUDIES,
        stateful_step_count=STEPS,
        # Shrinking would replay a study hundreds of times.
        phases=[Phase.generate],
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(SEED)(lambda: TeamAtWork(model)), settings=chosen)


@pytest.mark.parametrize("tour", TOURS)
def test_every_check_holds_for_a_hopeful_team(transactional_db, model, tour):
    state = TeamAtWork(model)
    state.begin(seed=1, scale="even", sliced=False, start="judged", second=False)
    for act, *arguments in TOURS[tour]:
        getattr(state, act)(*arguments)
        state.everything_holds()
    state.teardown()


def test_the_tours_try_every_act():
    tried = {act for tour in TOURS.values() for act, *_ in tour}
    assert tried == {rule.function.__name__ for rule in TeamAtWork().rules}
