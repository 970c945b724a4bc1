import io
import pickle
import threading
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone
from sklearn.metrics import cohen_kappa_score

from calibration import costs, states, versions
from calibration.providers.prices import Price
from kappadesk.stats.pairs import Pairs
from labeling import locking, projects, tally
from labeling.models import HumanLabel
from reports.loading.studies import load_study
from reports.models import Spent, Suggestion
from reports.suggesting import candidates, jobs, lease, material, suggestions, wording
from reports.suggesting.scoring import Scorer
from reports.tuning import holdout
from reports.verdicts import record
from reports.verdicts.record_wording import facts
from server.transfer import archive, restoring
from tests import build
from tests.provider import MODELS, Says, error
from tests.refusals import refused
from tests.reports import scene
from tests.reports.suggesting.conftest import (
    NOTE,
    RULE,
    blind_judge,
    finish,
    judges,
    new_prompt,
    searched,
    text_of,
    truth_of,
    writes,
)

pytestmark = pytest.mark.usefixtures("server")


def test_a_blind_spot_goes_from_recalibrate_to_trustworthy_and_no_holdout_case_is_read(server, monkeypatch):
    monkeypatch.delattr(pickle, "load")
    version = blind_judge(cases=240)
    project, address = version.judge.project, f"{version.judge.url}suggest/"
    admin, tuning = build.client(build.member(project, "admin")), holdout.split(project).tuning
    assert scene.result(project).verdict == "recalibrate"
    assert f'href="{address}"' in admin.get(f"{version.judge.url}improve/").text
    assert f"this spends: {len(tuning)}." in admin.get(address).text

    form = {"provider": "local", "model": "wise"}
    assert "would spend more" in admin.post(address, form | {"spend": len(tuning) - 1}).text
    assert not Spent.objects.exists()
    for _twice in range(2):
        assert "Waiting for a worker" in admin.post(address, form | {"spend": len(tuning)}, follow=True).text
    assert (set(Spent.objects.values_list("case", flat=True)), server.count) == (tuning, 0)
    late = build.add_cases(project, [{"name": f"late{n}", "text": text_of(900 + n)} for n in range(20)])
    build.label(build.member(project, "ann"), {case.name: "fail" for case in late})

    found = finish(Suggestion.objects.get())
    sent = b"".join(call.raw for call in server.calls).decode()
    assert {case.pk for case in project.cases if case.content["text"].split()[1] in sent} == tuning
    assert all(words in server.calls[0].case for words in (NOTE, "It seems so.", "BEGIN RUBRIC"))
    assert (found.state, found.figures["after"], found.calls) == ("finished", 1, len(tuning) + 1)
    assert (version.judge.versions.count(), version.labels.count()) == (1, 240)
    assert all(words in admin.get(found.url).text for words in ("flattering", "<ins>"))

    project.human_labels.filter(case__in=late).delete()
    for _twice in range(2):
        admin.post(found.url, {"accept": "run"})
    scene.finish_runs()
    result, judge = scene.result(project), scene.loaded_judge(project)
    assert (result.verdict, result.human.n) == ("trustworthy", 240 - len(tuning))
    assert (judge.version, judge.tried, version.judge.latest.edited) == (2, 2, True)
    said = {fact.name: fact.text for fact in facts(record.to_freeze(load_study(project.asked[0]), alone=True))}
    assert "written by wise, as version 2" in said["Prompts that a model wrote from the tuning cases"]


@pytest.mark.parametrize(
    ("answer", "words", "calls"),
    [
        (error(401), "wise, which writes the prompts, failed. The provider refused the key.", 1),
        (error(500), "The provider had a fault.", 10),
        (Says("<think><new_prompt>A draft.</new_prompt> But", "length"), "3 prompts in a row could not be run.", 3),
    ],
)
def test_a_failing_writer_stops_the_search_and_is_named(server, answer, words, calls):
    server.writes = lambda call: answer
    found = searched(blind_judge())
    assert (found.state, found.text, server.count) == ("stopped", "", calls)
    assert words in wording.note(found)


def test_another_criterion_and_another_connection_read_no_holdout_case_even_an_opened_one(server, provider):
    project = blind_judge().judge.project
    second = build.criterion(project, "tone")
    labels = [HumanLabel(project=project, criterion=second, case=case, rater="vendor") for case in project.cases]
    for label in labels:
        label.value, label.imported = truth_of(int(label.case.name[1:])), True
    HumanLabel.objects.bulk_create(labels)
    with locking.turn(project) as project:
        tally.recount(project, [label.case_id for label in labels])
    holdout.open_holdout(project, "admin", everything=True)
    hosted = provider(writes, "openrouter")
    version = versions.add_judge(second, "judge", "admin", provider="local", model="small")
    found = finish(suggestions.start(version, "admin", "openrouter", MODELS["openrouter"][0]))
    assert (found.figures["after"], found.cost, hosted.count) == (1, 0.0001, 1)
    sent = b"".join(call.raw for call in server.calls + hosted.calls).decode()
    assert {case.pk for case in project.cases if case.content["text"] in sent} == holdout.split(project).tuning

    suggestions.accept(found, "admin")
    archive.write(project, file := io.BytesIO())
    restored, _ = restoring.restore(file, "copy")
    again = Suggestion.objects.get(judge__project=restored)
    assert (again.accepted_as.prompt, again.accepted_as.judge) == (found.text, again.judge)


def test_a_fault_of_our_own_is_not_swallowed(monkeypatch):
    monkeypatch.setattr(candidates.Checker, "objection", lambda *_: 1 / 0)
    found = searched(blind_judge())
    assert (found.reason, found.calls) == ({"code": "own_fault"}, 1)


@pytest.mark.parametrize("priced", [True, False])
def test_the_cap_holds_within_a_round(server, priced):
    version = blind_judge(parameters={"max_tokens": 2000})
    server.usage = {"completion_tokens": 1900, "total_tokens": 2200}
    if priced:
        costs.set_price(version, Price(100, 100, 100), "admin")
    found = searched(version, **({"cap": 1.5} if priced else {"token_cap": 15_000}))
    used, cap = (found.cost, 1.5) if priced else (found.unpriced_tokens, 15_000)
    assert (found.reason["code"], found.rounds) == ("cap" if priced else "token_cap", 1)
    assert 0.7 * cap < used <= cap
    assert found.calls == server.count


def test_the_cap_holds_where_only_the_replies_state_a_cost(server, provider, monkeypatch):
    def dearer(call):
        tokens = 8000 if hosted.count > 1 else 100
        hosted.usage = {"completion_tokens": tokens, "total_tokens": 300 + tokens, "cost": tokens / 1000}
        return new_prompt(f"Try harder, {hosted.count} times.")

    monkeypatch.setattr(costs, "price", lambda version: None)
    hosted = provider(dearer, "openrouter")
    found = finish(suggestions.start(blind_judge(), "admin", "openrouter", MODELS["openrouter"][0], cap=5))
    assert (found.reason["code"], found.cost) == ("cap", 0.1)


def test_a_call_under_way_at_a_cancel_is_counted(server, monkeypatch):
    found, renew = suggestions.start(blind_judge(), "admin", "local", "wise"), lease.Lease.renew
    asked, cancelled = threading.Event(), threading.Event()
    server.writes = lambda call: asked.set() or (cancelled.wait(10) and writes(call))

    def cancel_once_asked(*arguments, **options):
        if asked.is_set():
            suggestions.cancel(found, "admin")
            threading.Timer(0.1, cancelled.set).start()
        renew(*arguments, **options | {"now": True})

    monkeypatch.setattr(lease.Lease, "renew", cancel_once_asked)
    finish(found)
    assert (found.state, found.calls, found.unpriced_tokens, server.count) == ("cancelled", 1, 350, 1)


def test_no_note_prompt_or_rubric_carries_a_holdout_case_to_the_writer(server):
    story = "The customer moved nine small sums through Riga within three days, and then closed the account."
    version = blind_judge(texts=lambda n: f"{text_of(n)} {story if n == 5 else 'Thank you for writing to us. ' * 4}")
    project = version.judge.project
    assert project.cases.get(name="c5").pk not in holdout.split(project).tuning
    with refused("holdout_quoted"):
        searched(versions.new_version(version.judge, "admin", prompt=f"Fail this: {story.upper()}"))
    assert not Spent.objects.exists()

    project.human_labels.filter(note=NOTE).update(note=f"Just like “{story[4:]}”")
    project.human_labels.filter(note="").update(note="It says: " + "Thank you for writing to us. " * 4)
    searched(version)
    sent = b"".join(call.raw for call in server.calls).decode()
    assert ("Riga" in sent, "It says" in sent) == (False, True)


def test_cancelling_makes_no_further_call_and_keeps_the_best_so_far(server, monkeypatch):
    version, renew = blind_judge(), lease.Lease.renew
    # The better prompt still errs, so the search would go on.
    server.judges = lambda call: "pass" if "T00003x" in call.case or "T00007x" in call.case else judges(call)
    version.judge.project.human_labels.filter(case__name__in=[f"c{n}" for n in range(0, 24, 4)]).update(value="fail")
    found, calls = suggestions.start(version, "admin", "local", "wise"), []

    def cancel_in_round_two(*arguments, **options):
        if Suggestion.objects.get().rounds == 2:
            calls.append(server.count)
            suggestions.cancel(found, "admin")
        renew(*arguments, **options)

    monkeypatch.setattr(lease.Lease, "renew", cancel_in_round_two)
    finish(found)
    assert (found.state, found.undecided, [server.count]) == ("cancelled", True, calls)
    suggestions.discard(found, "admin")
    assert suggestions.pending(version.judge) is None
    assert RULE in suggestions.accept(found, "admin").prompt


def test_a_search_whose_worker_was_killed_is_ended_and_another_can_start(server):
    version = blind_judge()
    lost = suggestions.start(version, "admin", "local", "wise")
    assert (jobs.claim(lost.pk), jobs.claim(lost.pk)) == (True, False)
    jobs.tend()
    assert Suggestion.objects.get().running
    Suggestion.objects.update(held_until=timezone.now() - timedelta(seconds=5))
    jobs.tend()
    assert "The worker stopped" in wording.note(Suggestion.objects.get())

    second = suggestions.start(version, "admin", "local", "wise")
    states.set_retired(version.judge, True, "admin")
    assert (finish(second).reason, server.count) == ({"code": "retired"}, 0)


def test_a_template_keeps_its_fields_and_its_reading_rule(server):
    reading = {"read": "after:Verdict:", "spellings": {"YES": "pass", "NO": "fail"}}
    good = f"{RULE} Is {{{{text}}}} fine? End with Verdict: YES or NO."
    drafts = iter([good.replace("{{text}}", "it"), good.replace("NO.", "NOT."), good])
    server.writes = lambda call: new_prompt(next(drafts))
    server.judges = lambda call: Says("Verdict: " + {"pass": "YES", "fail": "NO"}[judges(call)])
    found = searched(blind_judge(prompt="Is {{text}} fine? End with Verdict: YES or NO.", reading=reading))
    assert (found.text, found.rejected) == (good, {"fields": 1, "reading": 1})
    assert [call.body["model"] for call in server.calls[:4]] == ["wise"] * 3 + ["small"]
    assert suggestions.accept(found, "admin").reading == found.base.reading


def test_a_prompt_that_quotes_a_case_or_is_not_new_is_refused():
    version = blind_judge(cases=1)
    texts = [
        "The customer moved nine small sums through Riga.",
        "客户在三天之内分九次把小额款项转往里加。",
        "See AC-90817a.",
    ]
    texts += [f"Thank you for writing to the help desk today. {n}" for n in range(3)]
    cases = [material.TuningCase(n, str(n), {"text": text}, "fail", [], True, None) for n, text in enumerate(texts)]
    checker = candidates.Checker(version, cases)
    expected = {
        "If the CUSTOMER moved nine small\nsums through a bank, fail.": "quotes",
        "如果在三天之内分九次把小额款项转出，则不通过。": "quotes",
        "Account 90817A is a fail.": "quotes",
        "“Thank you for writing to the help desk” is polite.": "",
        "Many small sums are a fail.": "",
        "Judge {{text}}.": "fields",
        versions.default_prompt(version.judge.criterion): "not_new",
    }
    assert {text: checker.objection(text, map(str, range(6))) for text in expected} == expected


def test_the_prompt_is_kept_from_whoever_may_yet_label_its_cases(server):
    version = blind_judge()
    project = version.judge.project
    projects.set_overlap(project, 100, 2, "admin")
    with refused("mistakes_open"):
        suggestions.start(version, "admin", "local", "wise")
    projects.set_overlap(project, 40, 2, "admin")
    found = searched(version)
    assert set(project.cases.filter(name__in=found.studied).values_list("wanted", flat=True)) == {1}
    briefs = "".join(call.case for call in server.calls if call.body["model"] == "wise")
    assert {case.name for case in project.cases if case.content["text"] in briefs} == set(found.studied)

    projects.set_overlap(project, 100, 2, "admin")
    reviewer = build.member(project, "reviewer")
    client = build.client(reviewer)
    assert "refund" not in client.get(found.url).text
    assert "refund" in client.post(found.url, {"confirmed": ""}, follow=True).text
    assert set(reviewer.exposures.values_list("case__name", flat=True)) == set(found.studied)
    assert client.post(found.url, {"accept": ""}).status_code == 403


def test_what_cannot_be_searched_says_why_and_spends_nothing():
    version = blind_judge()
    project = version.judge.project
    build.judge(project, "uploaded", {"c0": "fail"})
    admin = build.client(build.member(project, "admin"))
    page = admin.get(f"{project.judges.get(name='uploaded').url}improve/").text
    assert ("these labels were uploaded" in page, "suggest/" in page) == (True, False)
    for provider, words in (("endpoint", "the case alone"), ("python", "Python function")):
        assert words in suggestions.obstacle(type(version)(judge=version.judge, provider=provider))
    held_out = project.cases.exclude(pk__in=holdout.split(project).tuning)[0]
    with refused("holdout_example"):
        searched(versions.new_version(version.judge, "admin", examples=[(held_out.name, "fail")]))
    with refused("token_cap"):
        searched(version, token_cap=100)
    with refused("no_key"):
        suggestions.start(version, "admin", "openai", "gpt-4.1")
    assert not Spent.objects.exists()


@pytest.mark.parametrize("ordinal", [False, True])
def test_scores_add_up_to_more_than_zero_just_when_kappa_is_better(ordinal):
    random, names = np.random.default_rng(1), ("a", "b", "c", "unknown")
    truth = random.choice(3, 200, p=[0.9, 0.06, 0.04])

    def noisy(share):
        return np.where(random.random(200) < share, random.choice(3, 200), truth)

    def kappa(codes):
        return cohen_kappa_score(truth, codes, weights="quadratic" if ordinal else None)

    before, always_common = noisy(0.3), np.zeros(200, int)
    scorer = Scorer(Pairs(truth, truth, names, 3, ordinal), [names[code] for code in before])
    assert (always_common == truth).mean() > (before == truth).mean()
    for codes in [always_common, *(noisy(0.3) for _ in range(20))]:
        labels = [names[code] for code in codes]
        assert scorer.kappa(labels) == pytest.approx(kappa(codes))
        assert (sum(scorer.scores(range(200), labels)) > 0) == (kappa(codes) > kappa(before))
