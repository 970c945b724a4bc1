import html
import re

import pytest

from calibration.models import Run
from kappadesk.audit import verification
from labeling.models import Exposure
from reports.models import Spent
from reports.signoff import freezing
from reports.tuning import holdout
from tests import build
from tests.reports import scene

pytestmark = [pytest.mark.usefixtures("model"), pytest.mark.once]


@pytest.fixture
def poor(model):
    """A judge that errs on three cases in ten until its prompt says “twice”."""
    model.answer = lambda call: scene.wrong_on(0 if "twice" in call.system else 30)(call)
    return scene.asked_judge(scene.project()).judge


def admin(judge):
    return build.client(build.member(judge.project, "admin"))


def opened(client, address):
    """The Improve page, once its price has been agreed to."""
    return client.post(address, {"spend": client.get(address).context["price"]}, follow=True)


def test_the_page_says_what_it_would_spend_and_spends_no_more_than_was_agreed(poor):
    client, address, tuning = admin(poor), f"{poor.url}improve/", holdout.split(poor.project).tuning
    for page in (client.get(address), client.post(address, {"spend": len(tuning) - 1}, follow=True)):
        assert f"spends {len(tuning)} tuning cases" in page.text
        assert not any(str(case.key) in page.text for case in poor.project.cases)
        assert "may yet label" not in page.text
    assert not Spent.objects.exists()
    assert not Exposure.objects.exists()


def test_the_page_shows_tuning_mistakes_and_nothing_of_the_holdout(poor):
    page, tuning = opened(admin(poor), f"{poor.url}improve/").text, holdout.split(poor.project).tuning
    shown = {case.pk for case in poor.project.cases if case.content["text"] in page or str(case.key) in page}
    assert shown
    assert shown <= tuning
    assert set(Spent.objects.values_list("case", flat=True)) == tuning


def test_an_edit_with_an_example_makes_a_version_that_is_run_and_compared(poor):
    client, address = admin(poor), f"{poor.url}improve/"
    key = opened(client, address).context["confusions"][0][1]["rows"][0]["key"]
    running = client.post(address, {"prompt": "Read it twice.", "base": 1, "example": key}, follow=True)
    assert "Running version 2" in running.text
    scene.finish_runs()

    case = poor.project.cases.get(key=key)
    assert poor.latest.examples == [[case.name, scene.truth_of(int(case.name[1:]))]]
    page = client.get(address)
    (_, counted, reading), (_, spent, _) = page.context["changes"]
    wrong = sum(
        value != scene.truth_of(int(name[1:]))
        for name, value in poor.versions.get(number=1).labels.values_list("case__name", "value")
    )
    assert (counted.mended + spent.mended, counted.broken, counted.after) == (wrong, 0, 1)
    assert counted.n == scene.result(poor.project).human.n == 200 - spent.n
    assert reading["words"] == "better"
    assert "<ins>" in page.text


def test_a_trustworthy_version_is_offered_the_cases_that_it_has_not_labelled(poor):
    client, address = admin(poor), f"{poor.url}improve/"
    client.post(address, {"prompt": "Read it twice.", "base": 1})
    scene.finish_runs()
    assert "Run it on the rest" not in client.get(address).text
    build.add_cases(poor.project, [{"name": "late", "text": "Case 900"}])
    assert f'{poor.latest.url}run/">Run it on the rest' in client.get(address).text


def test_a_cell_that_holds_only_holdout_cases_leads_to_the_tuning_cases(poor):
    client, address = admin(poor), f"{poor.url}improve/"
    cell = {"judge": poor.name, "against": "human", "row": "pass", "column": "pass"}
    opened(client, address)
    assert f'href="{address}"' not in client.get(f"{poor.project.url}report/cases/", cell).text
    client.post(address, {"prompt": "Read it twice.", "base": 1})
    scene.finish_runs()
    assert f'href="{address}"' in client.get(f"{poor.project.url}report/cases/", cell).text


def test_a_try_on_the_tuning_cases_can_be_completed(poor):
    client, address = admin(poor), f"{poor.url}improve/"
    client.get(address)
    client.post(address, {"prompt": "Read it twice.", "base": 1, "try": ""})
    scene.finish_runs()
    assert set(poor.latest.labels.values_list("case", flat=True)) == holdout.split(poor.project).tuning
    assert "tried on the tuning cases only" in client.get(address).text
    client.post(f"{address}run/")
    scene.finish_runs()
    assert scene.result(poor.project).verdict == "trustworthy"


@pytest.mark.parametrize(
    ("sent", "said"),
    [
        ({"base": 0}, "has since made version 1"),
        ({"example": 7}, "no human reference"),
        ({"prompt": ""}, "Nothing differs"),
    ],
)
def test_a_refused_edit_stores_nothing_and_keeps_the_text(sent, said):
    judge = scene.judge(scene.project(30)).judge
    sent = {"prompt": "My long edit.", "base": 1} | sent
    page = admin(judge).post(f"{judge.url}improve/", sent).text
    assert said in page
    assert f"{sent['prompt']}</textarea>" in page
    assert judge.versions.count() == 1


def test_a_version_that_cannot_be_run_is_not_made():
    judge = scene.judge(scene.project(30, labelled=0)).judge
    assert (
        "People have labelled no case" in admin(judge).post(f"{judge.url}improve/", {"prompt": "New.", "base": 1}).text
    )
    assert judge.versions.count() == 1


def test_a_reviewer_reads_but_starts_no_run():
    judge = scene.judge(scene.project(30)).judge
    client = build.client(build.member(judge.project, "reviewer"))
    for path in ("improve/", "probes/"):
        assert client.get(judge.url + path).status_code == 200
        assert client.post(judge.url + path, {"prompt": "Mine.", "base": 1}).status_code == 403
    assert Run.objects.get().author == "admin"


def test_a_repeat_gives_stability_and_no_second_judge(model):
    project = scene.project(60)
    judge = scene.judge(project).judge
    model.answer = lambda call: "pass" if scene.number_of(call) < 12 else scene.wrong_on(0)(call)
    admin(judge).post(f"{judge.url}probes/")
    scene.finish_runs()
    assert "same label on 90.0% of 60 cases" in admin(judge).get(f"{judge.url}probes/").text
    report = scene.report_on(project.asked[0]).report
    assert (list(report.judges), report.between_judges, report.exit_code) == (["judge"], (), 0)


def test_a_judge_that_passes_long_answers_is_recalibrated_though_its_kappa_passes():
    project = scene.project(1000, columns=lambda n: {"answer": "word " * (n // 2 % 50)})
    swayed = {n: "pass" if n // 2 % 50 >= 37 else scene.truth_of(n) for n in range(1000)}
    build.judge(project, "judge", {f"c{n:04}": label for n, label in swayed.items()})
    found = scene.result(project)
    assert (found.verdict, scene.codes(project)) == ("recalibrate", ["length_bias"])
    assert found.human.safe_lower > 0.6
    assert "Length here is that of “answer”" in found.reasons[0].text


@pytest.mark.parametrize(("lazy", "expected"), [(False, []), (True, ["position_bias"])])
def test_swapping_the_answers_shows_a_judge_that_favours_the_first(model, lazy, expected):
    def answer(call):
        unsure = lazy and scene.number_of(call) % 3
        return "A" if unsure or call.fields["answer_a"] == "good" else "B"

    project, best = build.project(scale=("A", "B")), lambda n: "A" if n % 3 else "B"
    answers = {"A": {"answer_a": "good", "answer_b": "poor"}, "B": {"answer_a": "poor", "answer_b": "good"}}
    build.add_cases(project, [{"name": f"c{n:04}", "text": f"Case {n}"} | answers[best(n)] for n in range(90)])
    scene.label(project, range(90), best)
    model.answer = answer
    judge = scene.asked_judge(project).judge
    assert scene.codes(project) == []

    client, address = admin(judge), f"{judge.url}probes/"
    guessed = client.get(address).context["form"].initial
    assert list(guessed.values()) == ["answer_a", "A", "answer_b", "B"]
    client.post(address, guessed | {"swap": ""})
    scene.finish_runs()
    assert scene.codes(project) == expected

    lazy = False
    client.post(address, guessed | {"swap": ""})
    scene.finish_runs()
    assert scene.codes(project) == expected, "a probe cannot be rolled again"
    assert not any(step.mismatches for step in verification.verify(scene.document(freezing.freeze(project, "admin"))))

    client.post(f"{judge.url}improve/", {"prompt": "Weigh both.", "base": 1})
    scene.finish_runs()
    assert scene.codes(project) == (["position_unprobed"] if expected else []), "an edit alone clears no bias"
    assert not any(step.mismatches for step in verification.verify(scene.document(freezing.freeze(project, "admin"))))
    client.post(address, guessed | {"swap": ""})
    scene.finish_runs()
    assert scene.codes(project) == []


def test_two_answers_are_probed_for_a_liking_for_the_longer():
    project = build.project(scale=("response_1", "response_2"))
    answers = [{"answer_1": "long " * 9, "answer_2": "short"}, {"answer_1": "short", "answer_2": "long " * 9}]
    build.add_cases(project, [{"name": f"c{n:04}", "text": f"Case {n}"} | answers[n % 2] for n in range(200)])
    scene.label(project, range(200), lambda n: project.asked[0].labels[n // 2 % 2])
    build.judge(project, "judge", {f"c{n:04}": project.asked[0].labels[n % 2] for n in range(200)})
    assert (
        "chooses the longer answer more often than people do. The gap is 50.0"
        in scene.record(project)["Probes of judge"]
    )
    assert "length_bias" in scene.codes(project)


def test_every_readable_mistake_can_be_reached_and_none_of_the_holdout(model):
    model.answer = lambda call: "pass"
    judge = scene.asked_judge(scene.project(400)).judge
    client, address, tuning = admin(judge), f"{judge.url}improve/", holdout.split(judge.project).tuning
    page, lengths = opened(client, address), []
    while more := re.search(r'hx-get="(\?[^"]*)" hx-select', page.text):
        page = client.get(address + html.unescape(more[1]))
        lengths.append(len(page.context["confusions"][0][1]["rows"]))
    wrong = {case.key for case in judge.project.cases if int(case.name[1:]) % 2 and case.pk in tuning}
    assert {row["key"] for row in page.context["confusions"][0][1]["rows"]} == wrong
    assert lengths[0] == 36 < lengths[-1]


def question_and_answer(model, answer):
    """A judge that has graded 90 answers, and a function that swaps two of its fields from the Probes page."""
    project, right = build.project(), lambda n: "pass" if n % 4 else "fail"
    rows = [{"name": f"c{n:04}", "text": f"Case {n}", "question": "Why?", "answer": right(n)} for n in range(90)]
    build.add_cases(project, rows)
    scene.label(project, range(90), right)
    model.answer = answer
    judge = scene.asked_judge(project).judge

    def swap(first, second):
        fields = {"first_field": first, "second_field": second, "first_label": "pass", "second_label": "fail"}
        client = admin(judge)
        refused = client.post(f"{judge.url}probes/", fields | {"swap": ""}, follow=True).text
        scene.finish_runs()
        return refused + client.get(f"{judge.url}probes/").text

    return project, judge, swap


@pytest.mark.parametrize("reads", [["answer"], ["answer", "question"]], ids=["makes no sense of it", "keeps its label"])
def test_swapping_a_question_with_its_answer_condemns_no_judge(model, reads):
    project, _, swap = question_and_answer(
        model, lambda call: "pass" if "pass" in map(call.fields.get, reads) else "fail"
    )
    page = swap("question", "answer")
    assert scene.codes(project) == []
    assert "they are not two answers" in page
    assert "Swap the answers of 90 cases" in page
    assert "does not count" in scene.record(project)["Probes of judge"]
    assert not any(step.mismatches for step in verification.verify(scene.document(freezing.freeze(project, "admin"))))
    assert "proved not to be two answers" in swap("question", "answer")
    swap("text", "question")
    assert Run.objects.filter(choices__isnull=False).count() == 2


def test_a_better_version_lifts_a_bias_that_only_a_wrong_swap_showed(model):
    project, judge, swap = question_and_answer(model, lambda call: "pass")
    swap("question", "answer")
    assert "position_bias" in scene.codes(project)
    model.answer = lambda call: "pass" if call.fields["answer"] == "pass" else "fail"
    admin(judge).post(f"{judge.url}improve/", {"prompt": "Read the answer.", "base": 1})
    scene.finish_runs()
    swap("text", "question")
    assert scene.codes(project) == ["position_unprobed"], "another void swap says nothing of the first"
    swap("question", "answer")
    assert scene.codes(project) == []
