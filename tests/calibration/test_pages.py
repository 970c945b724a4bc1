import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from calibration import costs, runs, versions
from calibration.models import Run, State, Version
from calibration.providers.prices import Price
from labeling import presets, rubrics
from labeling.models import Exposure
from tests import build
from tests.calibration.conftest import finish, judge_of, number, run_of
from tests.provider import KEY, Says, error

pytestmark = pytest.mark.django_db


def text(response):
    assert response.status_code == 200
    return html.unescape(response.text)


def admin_of(version):
    return build.client(build.member(version.judge.project, "admin"))


def test_an_admin_adds_a_judge_passes_the_smoke_test_and_runs_it(provider):
    server = provider(kind="deepseek")
    project = build.project(cases=5)
    admin = build.client(build.member(project, "admin"))
    prompt = admin.get(f"{project.url}judges/new/").context["form"].initial["prompt"]
    given = {"name": "ds", "provider": "deepseek", "model": "deepseek-v4-flash", "structured": "on"}
    page = admin.post(f"{project.url}judges/new/", given | {"prompt": prompt.replace("\n", "\r\n")}, follow=True)
    version = project.judges.get().latest
    assert not version.edited
    assert f"5 cases to send to 127.0.0.1:{server.port}" in text(page)
    assert "deepseek-flash answers for it" in text(page)
    assert "Pass the smoke test first" in text(admin.post(f"{version.url}run/", {"cap": 1}))
    assert server.count == 0

    admin.post(f"{version.url}smoke-test/")
    finish(Run.objects.get())
    assert server.calls[0].system in text(page)
    assert text(admin.get(f"{version.url}run/")).count("answered with a valid label") == 2

    first, second = (admin.post(f"{version.url}run/", {"cap": 1}) for _ in range(2))
    assert first.url == second.url
    assert "Waiting for a worker" in text(admin.get(f"{first.url}progress/"))
    run = finish(Run.objects.latest("pk"))
    assert admin.get(f"{run.url}progress/").headers["HX-Refresh"] == "true"
    assert any(call.case in text(page) for call in server.calls)
    assert "5 of 5" in text(admin.get(run.url))
    assert server.count == 2 + version.labels.filter(trial=0).count() == 7


def test_the_form_warns_of_a_rubric_without_instructions():
    project = build.project()
    admin = build.client(build.member(project, "admin"))
    for instructions, warned in (("Check each sum.", False), ("", True)):
        rubrics.revise(project.asked[0], "admin", instructions, dict.fromkeys(project.asked[0].labels, ""))
        assert ("Write the rubric first" in text(admin.get(f"{project.url}judges/new/"))) == warned


def test_a_retired_id_is_refused_on_the_form_with_its_replacement():
    project = build.project(cases=1)
    given = {"name": "ds", "provider": "deepseek", "model": "deepseek-chat"}
    page = build.client(build.member(project, "admin")).post(f"{project.url}judges/new/", given)
    assert "Use deepseek-flash" in text(page)
    assert not project.judges.exists()


def test_a_judge_without_its_key_names_the_variable():
    version = judge_of("deepseek")
    for url in (f"{version.judge.project.url}judges/", version.judge.url, f"{version.url}run/"):
        assert "Set DEEPSEEK_API_KEY" in text(admin_of(version).get(url))


def test_the_rules_are_offered_only_where_they_can_read_the_cases():
    plain, aml = build.project(cases=1), build.project("aml", presets.AML.scale.labels)
    build.add_cases(aml, [{"name": "a", "transactions": []}])
    pages = [build.client(build.member(each, "admin")).get(f"{each.url}judges/new/") for each in (plain, aml)]
    assert ["Built-in AML rules" in text(page) for page in pages] == [False, True]


@pytest.mark.parametrize(("model", "said"), [("qwen/qwen3-32b", "$0.09 for a million"), ("qwen/qwen3-33b", "not list")])
def test_the_id_is_checked_against_the_providers_list(provider, model, said):
    provider(kind="openrouter")
    version = judge_of("openrouter", model=model)
    assert said in text(admin_of(version).get(f"{version.url}listing/"))


def test_the_new_version_form_changes_only_what_was_edited_and_the_page_shows_the_difference():
    version = judge_of(prompt="Be fair to the agent.", parameters={"thinking": True, "max_tokens": 500})
    admin, url = admin_of(version), f"{version.judge.url}versions/new/"
    given = {field.name: field.value() for field in admin.get(url).context["form"] if field.value() is not None}
    assert "Nothing differs" in text(admin.post(url, given))
    admin.post(url, given | {"prompt": "Be <b>strict</b> to the agent.", "model": "large"})
    second = version.judge.latest
    assert second.parameters == version.parameters
    page = admin.get(second.url).text
    assert "Be <del>fair </del><ins>&lt;b&gt;strict&lt;/b&gt; </ins>to the agent." in page
    assert "small → large" in page


def test_no_page_shows_a_label_a_reason_a_case_id_or_the_key(provider):
    reply = Says('{"reason": "PLANTED reason", "label": "planted label"}', reasoning="PLANTED thought")
    provider(lambda call: Says("PLANTED prose") if number(call) == 0 else reply, kind="deepseek")
    project = build.project(scale=("right", "wrong"))
    build.add_cases(project, [{"name": f"planted-{n}", "typology": "planted", "text": f"Text {n}."} for n in range(4)])
    version = judge_of("deepseek", project=project, examples=[("planted-1", "wrong")])
    made = [finish(runs.smoke_test(version, "admin")), run_of(version)]
    admin = admin_of(version)
    urls = [f"{project.url}judges/", version.judge.url, version.url, f"{version.url}run/", *(run.url for run in made)]
    for url in urls:
        page = text(admin.get(url))
        assert "planted" not in page.lower()
        assert "right label for" not in page
        assert KEY not in page
    assert not Exposure.objects.exists()


def test_worked_examples_are_shown_only_through_the_record_of_blindness():
    version = judge_of(examples=[("c2", "fail")])
    admin = admin_of(version)
    assert "Text number 2" not in text(admin.post(version.url, follow=True))
    assert "that example: fail" in text(admin.post(version.url, {"confirmed": ""}, follow=True))
    assert Exposure.objects.get().case.name == "c2"


def test_reviewers_read_only_admins_act_and_others_see_nothing(provider):
    provider()
    version = judge_of()
    project, run = version.judge.project, runs.start(version, "admin")
    reviewer, annotator = (build.client(build.member(project, name)) for name in ("reviewer", "annotator"))
    other = build.project("other")
    outsider = build.client(build.member(other, "admin-elsewhere"))
    readable = [f"{project.url}judges/", version.judge.url, version.url, run.url, f"{run.url}progress/"]
    acts = [f"{project.url}judges/new/", f"{version.judge.url}versions/new/", version.judge.url]
    acts += [version.url + each for each in ("run/", "smoke-test/", "listing/")]
    acts += [run.url + each for each in ("cancel/", "resume/", "retry/")]
    for url in readable:
        assert "judge" in text(reviewer.get(url)) or "progress" in url
        assert annotator.get(url).status_code == 403
    for url in acts:
        assert reviewer.post(url, {"input": 1, "cached": 1, "output": 1}).status_code == 403
    for url in [*readable[1:], *acts[1:]]:
        assert outsider.post(url).status_code == outsider.post(url.replace(project.url, other.url)).status_code == 404
    assert Run.objects.get().state == State.RUNNING


def test_a_run_is_cancelled_resumed_and_its_failures_retried_from_its_page(provider):
    server = provider(lambda call: error(400, "Content Exists Risk") if number(call) == 3 else "pass")
    version = judge_of()
    admin, run = admin_of(version), runs.start(version, "admin")
    assert "Resume the run" in text(admin.post(f"{run.url}cancel/", follow=True))
    assert "above 0" in text(admin.post(f"{run.url}resume/", {"cap": "lots"}, follow=True))
    admin.post(f"{run.url}resume/", {"cap": 2})
    assert finish(run).cap == 2
    assert "moderation refused the case" in text(admin.get(run.url))
    server.answer = lambda call: "fail"
    admin.post(f"{run.url}retry/")
    assert (finish(run).labelled, run.failed, server.count) == (6, 0, 7)


def test_prices_are_edited_on_the_judges_page():
    version = judge_of("deepseek")
    admin_of(version).post(version.judge.url, {"input": 2, "cached": 0.5, "output": 7})
    version.judge.refresh_from_db()
    assert costs.price(version) == Price(2, 0.5, 7)


def test_an_imported_judge_is_listed_and_cannot_be_run():
    version = build.judge(build.project(cases=2), "file", {"c0": "pass"})
    admin = admin_of(version)
    assert "1 of 2" in text(admin.get(f"{version.judge.project.url}judges/"))
    assert "imported" in text(admin.get(version.url))
    assert "came from a file" in text(admin.get(f"{version.url}run/", follow=True))


def test_pages_make_as_many_queries_for_many_rows_as_for_one(provider):
    provider(lambda call: Says("Hm."))
    version = judge_of()
    project, admin = version.judge.project, admin_of(version)

    def queries(run):
        admin.get(f"{project.url}judges/")
        with CaptureQueriesContext(connection) as made:
            for url in (f"{project.url}judges/", version.judge.url, run.url):
                text(admin.get(url))
        return len(made)

    few = queries(run_of(version, limit=1))
    for name in "ab":
        run_of(judge_of(project=project, name=name))
        run = run_of(versions.new_version(version.judge, "admin", prompt=name))
    assert queries(run) == few


def test_the_smoke_test_does_not_pass_a_label_that_is_off_the_scale_nor_show_it(provider):
    server, version = provider(lambda call: "banana"), judge_of()
    admin = admin_of(version)
    finish(runs.smoke_test(version, "admin"))
    page = text(admin.post(f"{version.url}run/"))
    assert page.count("a label that is not on the scale") == 2
    assert "not passed" in page and "banana" not in page
    assert Run.objects.count() == 1
    server.answer = lambda call: "pass"
    finish(runs.smoke_test(version, "admin"))
    assert runs.passed_smoke_test(version)


def test_the_number_of_cases_is_how_many_more_are_labelled(provider):
    provider()
    version = judge_of(cases=20)
    admin = admin_of(version)
    finish(runs.smoke_test(version, "admin"))
    for labelled in (5, 10):
        admin.post(f"{version.url}run/", {"limit": 5})
        finish(Run.objects.latest("pk"))
        assert version.labels.filter(trial=0).count() == labelled


def test_a_new_column_blocks_no_run_and_is_pointed_out(provider):
    server, version = provider(), judge_of(cases=2)
    build.add_cases(version.judge.project, [{"name": "late", "text": "Text 9.", "remark": "New."}])
    assert "“remark”, which this version does not read" in text(admin_of(version).get(f"{version.url}run/"))
    assert run_of(Version.objects.get()).labelled == 3
    assert {field for call in server.calls for field in call.fields} == {"text"}


def test_an_old_runs_page_offers_no_resume_and_leads_to_its_own_versions_verdict(provider):
    provider(lambda call: "pass" if "strict" in call.system or number(call) % 2 else "fail")
    first = judge_of(cases=20)
    project, admin = first.judge.project, admin_of(first)
    build.label(build.member(project), {f"c{n}": "pass" if n % 2 else "fail" for n in range(20)})
    old = run_of(first, token_cap=6500)
    assert "Resume the run" in text(admin.get(old.url))
    run_of(versions.new_version(first.judge, "admin", prompt="Be strict."))

    page = text(admin.get(old.url))
    assert "Resume the run" not in page and "Version 2 has replaced" in page
    verdict = admin.get(re.search(r'href="([^"]*)">Read the verdict', page)[1]).context["verdict"]
    assert (verdict.human.kappa, verdict.human.n) == (1, old.labelled)
    assert not Exposure.objects.exists()


def test_a_cost_that_is_not_known_is_never_shown_as_nothing(provider):
    provider()
    version = judge_of()
    finish(runs.smoke_test(version, "admin"))
    assert "Cost: unknown" in text(admin_of(version).get(f"{version.url}run/"))
    for url in (run_of(version).url, f"{version.judge.project.url}judges/", version.judge.url):
        page = text(admin_of(version).get(url))
        assert "unknown" in page and "$0.00" not in page
