import pytest

from kappadesk.study.split import is_tuning
from labeling import projects
from reports.models import Spent
from reports.tuning import holdout
from tests import build
from tests.reports import scene

pytestmark = [pytest.mark.django_db, pytest.mark.once]


def spent():
    return set(Spent.objects.values_list("case", flat=True))


def groups(project):
    tuning = set(holdout.split(project).tuning)
    return tuning, set(project.cases.values_list("pk", flat=True)) - tuning


def labelled(project):
    return set(project.cases.filter(votes__gt=0).values_list("pk", flat=True))


def test_three_cases_in_ten_are_for_tuning_and_the_seed_picks_them():
    first, second = ({n for n in range(5000) if is_tuning(seed, f"case:{n}")} for seed in (0, 1))
    assert len(first) / 5000 == pytest.approx(0.3, abs=0.02)
    assert len(first & second) / 5000 == pytest.approx(0.09, abs=0.02)


def test_a_cluster_or_a_task_stays_in_one_group():
    project = scene.project(columns=lambda n: {"cluster" if n < 100 else "task_id": f"g{n // 5}"})
    tuning, _ = groups(project)
    sides = {
        (cluster or task, pk in tuning) for pk, cluster, task in project.cases.values_list("pk", "cluster", "task_id")
    }
    assert len(sides) == 40
    assert 0 < len(tuning) < 200


def test_one_tuning_result_spends_every_labelled_tuning_case_and_no_other():
    project = scene.project(labelled=100)
    scene.judge(project)
    tuning, _ = groups(project)
    one = min(tuning & labelled(project))
    assert holdout.show(build.member(project, "reviewer"), [one]).results == {one}
    assert spent() == tuning & labelled(project)


def test_a_result_seen_before_its_case_is_labelled_spends_the_whole_group():
    project = scene.project(labelled=100)
    scene.judge(project)
    tuning, _ = groups(project)
    reviewer, one = build.member(project, "reviewer"), min(tuning - labelled(project))
    assert holdout.show(reviewer, [one]).blinded == {one}
    assert not spent()
    assert holdout.show(reviewer, [one], confirmed=True).results == {one}
    assert spent() == tuning


def test_browsing_never_opens_the_holdout():
    project = scene.project()
    scene.judge(project)
    tuning, kept_back = groups(project)
    shown = scene.browse(build.member(project, "reviewer"))
    assert (shown.results, shown.held_back, shown.answers) == (tuning, kept_back, tuning | kept_back)
    assert spent() == tuning


def test_a_list_chosen_by_results_gives_nothing_of_the_holdout():
    project = scene.project()
    scene.judge(project)
    tuning, kept_back = groups(project)
    assert holdout.shut(project, tuning | kept_back) == kept_back
    assert holdout.show(build.member(project, "reviewer"), tuning | kept_back, by_result=True).answers == tuning


def test_cases_that_no_judge_has_labelled_cost_nothing():
    shown = scene.browse(build.member(scene.project(), "reviewer"))
    assert len(shown.answers) == 200
    assert not (shown.results or shown.held_back or spent())


def test_the_holdout_asks_first_and_then_spends_what_it_said():
    project = scene.project(labelled=100)
    scene.judge(project)
    _, kept_back = groups(project)
    reviewer, price = build.member(project, "reviewer"), kept_back & labelled(project)
    client, address = build.client(reviewer), f"{project.url}holdout/?next={project.url}cases/"
    assert f"Spend {len(price)} cases" in client.get(address).text
    assert not spent()

    assert client.post(address).url == f"{project.url}cases/"
    assert spent() == price
    assert holdout.show(reviewer, kept_back, confirmed=True).results == price
    assert f"reviewer: cases spent: {len(price)}" in scene.record(project)["Holdout opened"]

    client.post(address, {"everything": ""})
    assert spent() == kept_back


def test_the_holdout_page_leads_nowhere_outside():
    project = scene.project(10)
    client = build.client(build.member(project, "reviewer"))
    for target in ("//example.invalid/", "javascript:alert(1)"):
        assert client.post(f"{project.url}holdout/?next={target}").url == f"{project.url}report/"


def with_copies(project, originals):
    """Each of these cases again, under another id."""
    build.add_cases(project, [{"name": f"c{n + 1000}", "text": f"Case {n:04}"} for n in originals])
    return dict(project.cases.values_list("name", "pk"))


def test_a_copy_is_on_the_side_of_its_original_and_moves_nothing():
    project = scene.project(40, labelled=0)
    before = holdout.split(project).tuning
    pks = with_copies(project, range(40))
    tuning = holdout.split(project).tuning
    assert before == {pks[f"c{n:04}"] for n in range(40) if pks[f"c{n + 1000}"] in tuning} == tuning & before
    assert len(tuning) == 2 * len(before)


def test_cases_that_become_copies_stay_where_they_were_spent():
    project = build.project()
    text = "The refund was issued to the original card."
    build.add_cases(project, [{"name": f"c{n:04}", "text": text, "agent": str(n)} for n in range(30)])
    scene.label(project, range(30))
    before = holdout.split(project).tuning
    holdout.open_tuning(project, "reviewer")
    holdout.open_holdout(project, "reviewer")
    projects.set_fields(project, ["text"], "admin")
    assert 0 < len(before) < 30
    assert holdout.split(project).tuning == before


def test_the_price_of_showing_a_case_is_what_showing_it_spends():
    project = scene.project(100)
    scene.judge(project)
    tuning = holdout.split(project).tuning
    held_out = project.cases.exclude(pk__in=tuning).first().pk
    assert (holdout.price(project, [held_out]), holdout.price(project, [min(tuning)])) == (0, len(tuning))
    assert not project.openings.exists()
    holdout.show(build.member(project, "reviewer"), [min(tuning)])
    assert (project.openings.get().count, holdout.price(project, tuning)) == (len(tuning), 0)
