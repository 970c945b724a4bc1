"""The ways in which a tuned prompt could pass for an untuned one, and those who must not pay for them."""

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from kappadesk.study.rows import LabelRow
from labeling.models import Rubric
from reports.loading.studies import load_study
from reports.signoff import freezing
from reports.tuning import holdout
from reports.verdicts.reporting import report_on
from tests import build
from tests.reports import scene

pytestmark = [pytest.mark.django_db, pytest.mark.once]


@pytest.fixture
def seen():
    """A project with a first judge, whose tuning results someone has read."""
    project = scene.project()
    scene.judge(project, prompt="The first prompt.")
    scene.browse(build.member(project, "reviewer"))
    return project


def holdout_size(project):
    return 200 - len(holdout.split(project).tuning)


def counts(project, name="judge"):
    found = scene.result(project, name)
    return found.human.n if found.human else 0, found.contenders


def reword(project):
    Rubric.objects.create(
        criterion=project.asked[0],
        number=project.asked[0].rubrics.count() + 1,
        text="Clearer.",
        definitions=project.asked[0].rubric.definitions,
    )


def test_a_first_prompt_is_judged_on_all_labels_whatever_is_opened_later(seen):
    holdout.open_holdout(seen, "reviewer")
    assert counts(seen) == (200, 1)


def test_a_tuned_prompt_is_judged_on_the_holdout_and_the_report_says_so(seen):
    scene.judge(seen, prompt="The second prompt.")
    assert counts(seen) == (holdout_size(seen), 2)
    said = scene.record(seen)["Cases that count"]
    assert said.startswith(f"{holdout_size(seen)} of the 200 cases")
    assert "Versions tried on them: 2" in said


def test_after_the_holdout_is_opened_only_new_labels_certify_a_new_prompt():
    project = scene.project(labelled=100)
    scene.judge(project)
    holdout.show(build.member(project, "reviewer"), project.cases.values_list("pk", flat=True))
    holdout.open_holdout(project, "reviewer")
    scene.judge(project, prompt="Tuned.")
    assert scene.codes(project)[0] == "too_few_labels"
    scene.label(project, range(100, 200))
    assert counts(project)[0] == 100


def test_a_tuned_prompt_under_a_new_name_and_model_is_still_tuned(seen):
    scene.judge(seen, prompt="The second prompt.")
    scene.judge(seen, "fresh", prompt="The second prompt.", model="another")
    assert counts(seen, "fresh") == (holdout_size(seen), 3)


def test_the_first_prompt_stays_untuned_under_a_new_name(seen):
    scene.judge(seen, "copy", prompt="The first prompt.", model="another")
    assert counts(seen, "copy")[0] == 200


def test_the_default_prompt_is_never_tuned_whatever_was_opened(seen):
    holdout.open_holdout(seen, "reviewer")
    for model in ("one", "two"):
        scene.judge(seen, model, model=model)
    assert counts(seen, "one") == counts(seen, "two") == (200, 3)


def test_every_judge_on_the_cases_is_counted_though_retired_or_not_shown():
    project = scene.project(60)
    for model in ("one", "two", "three"):
        scene.judge(project, model, model=model)
    project.judges.filter(name="three").update(retired=timezone.now())
    assert report_on(project.asked[0], "one").report.judges["one"].contenders == 3


def test_a_default_prompt_from_a_rubric_edited_after_results_is_tuned(seen):
    reword(seen)
    scene.judge(seen, "default")
    assert counts(seen, "default") == (holdout_size(seen), 2)
    assert "before the rubric in its prompt was edited" in scene.record(seen)["Cases that count for default"]


def test_labels_uploaded_after_results_were_opened_are_taken_as_tuned(seen):
    build.judge(seen, "outside", {f"c{n:04}": scene.truth_of(n) for n in range(200)})
    assert counts(seen, "outside") == (holdout_size(seen), 2)


def upload(project, numbers):
    build.imported(project, rows=[LabelRow(f"c{n:04}", "judge", "judge", scene.truth_of(n)) for n in numbers])


def test_one_label_uploaded_before_the_opening_does_not_date_those_that_follow():
    project = scene.project(80)
    upload(project, [0])
    holdout.open_tuning(project, "reviewer")
    holdout.open_holdout(project, "reviewer")
    upload(project, range(1, 80))
    assert (counts(project)[0], scene.result(project).verdict) == (0, "gated")


def test_labels_uploaded_for_fresh_cases_leave_the_earlier_ones_counting():
    project = scene.project(120, labelled=80)
    upload(project, range(80))
    holdout.open_holdout(project, "reviewer")
    upload(project, range(120))
    assert counts(project)[0] == 80


def test_a_case_whose_result_was_seen_before_it_was_labelled_is_spent():
    project = scene.project(labelled=0)
    scene.judge(project)
    scene.browse(build.member(project, "reviewer"))
    scene.judge(project, prompt="Tuned.")
    scene.label(project, range(200))
    assert counts(project)[0] == holdout_size(project)


def test_examples_and_their_cluster_mates_never_count_even_once_dropped():
    project = scene.project(columns=lambda n: {"cluster": f"g{n // 4}"})
    scene.judge(project, examples=[("c0005", "fail")])
    assert np.flatnonzero(scene.loaded_judge(project).spent).tolist() == [4, 5, 6, 7]
    scene.judge(project, prompt="Cases like number five fail.", examples=[])
    assert np.flatnonzero(scene.loaded_judge(project).spent).tolist() == [4, 5, 6, 7]


def test_a_cluster_mate_uploaded_after_its_cluster_was_spent_is_spent():
    project = scene.project(20, columns=lambda n: {"cluster": f"g{n}"})
    scene.judge(project)
    holdout.open_holdout(project, "reviewer")
    cluster = project.cases.filter(spent__isnull=False).first().cluster
    build.add_cases(project, [{"name": "c0020", "text": "Late", "cluster": cluster}, {"name": "c0021", "text": "New"}])
    scene.judge(project, prompt="Tuned.")
    assert scene.loaded_judge(project).spent[20:].tolist() == [True, False]


def test_prompts_tried_under_many_names_tighten_the_bound_of_all():
    project = scene.project(60)
    scene.judge(project, "try0")
    alone = scene.result(project, "try0")
    for number in range(1, 6):
        scene.judge(project, f"try{number}", prompt=f"Prompt {number}.")
    among_six = scene.result(project, "try0")
    assert (alone.contenders, among_six.contenders, among_six.tried) == (1, 6, 1)
    assert among_six.human.safe_lower < alone.human.safe_lower


def test_a_try_on_the_tuning_cases_alone_is_free(seen):
    for number in range(3):
        scene.judge(seen, prompt=f"Draft {number}.", cases=holdout.split(seen).tuning)
    scene.judge(seen, prompt="Final.")
    assert counts(seen) == (holdout_size(seen), 2)


def test_a_frozen_report_spends_nothing_but_is_listed():
    project = scene.project()
    scene.judge(project)
    freezing.hand_out(freezing.freeze(project, "admin"), "admin")
    scene.judge(project, prompt="Second.")
    assert counts(project)[0] == 200
    assert {"Frozen reports", "Frozen reports downloaded"} <= scene.record(project).keys()


def test_queries_do_not_grow_with_judges_or_versions(seen):
    def queries():
        load_study(seen.asked[0])
        with CaptureQueriesContext(connection) as captured:
            load_study(seen.asked[0])
        return len(captured)

    scene.judge(seen, prompt="Second.")
    scene.signed(seen)
    few = queries()
    for number in range(4):
        scene.judge(seen, f"more{number % 2}", prompt=f"Prompt {number}.")
    scene.signed(seen)
    assert queries() == few
