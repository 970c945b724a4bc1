"""Approvals, conditions, rejections and second signers."""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from calibration import states, versions
from calibration.replies import Reading
from kappadesk.domain.messages import speaking
from labeling import criteria, projects, rubrics, tokens
from labeling.models import Role
from reports.signoff import freezing, signing
from reports.signoff.today import today
from reports.verdicts.record import frozen_facts
from reports.verdicts.reporting import report_on
from server.cli import main
from tests import build
from tests.refusals import refused
from tests.reports import scene
from tests.reports.confident import scene as confident

pytestmark = [pytest.mark.django_db, pytest.mark.once]


@pytest.fixture
def project():
    made = scene.uploaded_project(100, 60)
    scene.judge(made, prompt="Be strict.")
    return made


@pytest.fixture
def verify(tmp_path):
    def run(document, *options):
        (tmp_path / "report.json").write_text(json.dumps(document))
        done = CliRunner().invoke(main, ["verify", str(tmp_path / "report.json"), *options], catch_exceptions=False)
        return done.exit_code, done.output

    return run


def freeze(project, **policy):
    projects.set_policy(project.asked[0], replace(project.asked[0].policy, **policy), "admin")
    return freezing.freeze(project, "admin")


def sign(report, name, decision="approved", note="", **more):
    role = Role.ADMIN if name == "admin" else Role.REVIEWER
    signing.sign(report, build.member(report.project, name, role), note, decision, **more)
    return today(report).code


def withdraw(report, name):
    signing.withdraw(report, build.member(report.project, name, Role.REVIEWER), "A mistake.")
    return today(report).code


def page(project, path):
    return build.client(build.member(project, "reviewer")).get(project.url + path).text


def exit_code(project):
    return report_on(project.asked[0]).report.exit_code


def test_sign_off_says_how_many_must_sign_and_asks_only_those_who_have_not(project):
    report = freeze(project, signers=2)
    assert "It takes two signers" in page(project, "frozen/") and "Review and sign report 1" in page(project, "frozen/")
    sign(report, "reviewer")
    assert "Review and sign report 1" not in page(project, "frozen/")
    assert "Awaiting a second signer" in page(project, "frozen/")
    assert page(project, "log/").count(f'href="{report.url}"') == 2


def test_asking_for_more_signers_is_no_late_change_of_policy_but_asking_for_fewer_is(project):
    freeze(project, signers=2, independent_signer=True)
    assert "Policy changed after results existed" not in scene.record(project)
    freeze(project, signers=1)
    assert "a frozen report: 2 → 1" in scene.record(project)["Policy changed after results existed"]


def test_one_of_two_signatures_certifies_nothing_even_once_the_policy_is_relaxed(project, verify):
    report = freeze(project, signers=2)
    assert sign(report, "ada") == "awaiting"
    assert "Get another signature on report 1" in page(project, "")
    again = freeze(project, signers=1)
    assert today(report).code == "awaiting"
    assert not states.is_signed(project.judges.get().latest)
    assert "is signed off" not in page(project, "")
    assert [verify(scene.document(report), *options)[0] for options in ((), ("--approved",))] == [0, 4]
    for said in (page(project, "frozen/2/"), verify(scene.document(again))[1]):
        assert "Report 1 was frozen under a stricter policy" in said

    with refused("no_conditions"):
        sign(report, "bo", "conditional", " ")
    assert sign(report, "bo", "conditional", "Retail alerts only.") == "conditional"
    assert states.is_signed(project.judges.get().latest)
    code, said = verify(scene.document(report), "--approved")
    assert (code, "Decision: Approved with conditions" in said) == (0, True)
    for text in (said, *(page(project, path) for path in ("", "report/", "frozen/", "frozen/1/"))):
        assert "Conditions: Retail alerts only." in text


def test_an_independent_signer_must_say_so_and_be_no_author_on_the_record(project):
    token = tokens.issue(build.member(project, "tom", Role.ADMIN), "ci", Role.ADMIN) and project.tokens.get()
    states.use(scene.judge(project, prompt="Be stricter.", actor=token.actor), "admin")
    token.delete()
    report = freeze(project, independent_signer=True)
    assert sign(report, "admin", independent=True) == "awaiting"
    assert sign(report, "tom", independent=True) == "awaiting"
    assert sign(report, "ada") == "awaiting"
    assert today(report).title == "Awaiting a signer who did not write the prompt"
    assert sign(report, "bo", independent=True) == "approved"


def test_a_rejection_gates_the_judge_until_a_report_that_names_it_is_approved(project):
    first, twin = freeze(project), freeze(project)
    sign(first, "ada")
    with refused("no_reason"):
        sign(first, "bo", "rejected")
    assert sign(first, "bo", "rejected", "Too few wires.") == "rejected"
    assert (scene.codes(project), exit_code(project)) == (["rejected"], 4)
    assert "certifies <strong>" not in page(project, "frozen/1/")
    assert "Read the rejection" in page(project, "frozen/")
    with refused("rejected"):
        sign(twin, "ada")

    states.use(scene.judge(project, prompt="Be strict!"), "admin")
    later = freeze(project)
    assert scene.codes(project) == ["rejected"]
    assert "Reason: Too few wires." in page(project, "frozen/3/")
    with refused("rejection_unanswered"):
        sign(later, "ada")
    assert sign(later, "ada", note="Wires are out of scope.") == "approved"
    assert (exit_code(project), today(first).code) == (0, "rejected")
    assert scene.document(freeze(project))["earlier_reports"] == []

    states.use(project.judges.get().versions.get(number=1), "admin")
    assert scene.codes(project) == ["rejected"]


def test_a_mistaken_signature_is_withdrawn_on_the_record(project, verify):
    report = freeze(project)
    sign(report, "ada", "rejected", "The wrong report.")
    with refused("not_signed"):
        withdraw(report, "bo")
    assert (withdraw(report, "ada"), exit_code(project)) == ("unsigned", 0)
    assert sign(report, "ada") == "approved"
    code, said = verify(scene.document(report), "--approved")
    assert code == 0
    assert said.index("Rejected by ada") < said.index("ada withdrew") < said.index("Approved by ada")


def test_withdrawing_an_approval_lifts_no_lapse(project):
    report = scene.signed(project)
    rubrics.revise(project.asked[0], "admin", "Something else.", {}, affected=[])
    withdraw(report, "reviewer")
    assert scene.codes(project) == ["stale"]


def test_a_file_without_its_rejection_does_not_verify(project, verify):
    report = freeze(project)
    sign(report, "ada")
    sign(report, "bo", "rejected", "No.")
    document = scene.document(report)
    code, said = verify(document)
    assert (code, "Decision: Rejected" in said, "valid until" in said) == (4, True, False)
    stripped = document | {"signatures": document["signatures"][:1]}
    assert verify(stripped)[0] == 1
    del stripped["signatures_seal"]
    assert verify(stripped)[0] == 1


def test_approving_a_report_that_trusts_no_judge_certifies_nothing(project, verify):
    report = freeze(project, min_labels=90)
    sign(report, "ada")
    code, said = verify(scene.document(report), "--approved")
    assert (code, today(report).tone, "Approved, but certifies no judge" in said) == (4, "wait", True)


LAPSES = {
    "not_trustworthy": lambda project: scene.label(project, range(60, 100), lambda n: scene.truth_of(n + 1)),
    "rubric": lambda project: rubrics.revise(project.asked[0], "admin", "Something else.", {}, affected=[]),
    "replaced": lambda project: states.use(scene.judge(project, prompt="Be kind."), "admin"),
    "judge_retired": lambda project: states.set_retired(project.judges.get(), True, "admin"),
    "criterion_retired": lambda project: (
        build.criterion(project, "tone"),
        criteria.retire(project.criteria.get(number=1), "admin"),
    ),
}


@pytest.mark.parametrize("cause", LAPSES)
def test_a_report_that_no_longer_holds_says_so_first_and_certifies_nothing(project, cause):
    report = scene.signed(project)
    assert "It certifies <strong>" in page(project, "frozen/1/")
    LAPSES[cause](project)
    state, text = today(report), page(project, "frozen/1/")
    assert (state.code, state.claims[0].lapse.cause, state.certified) == ("lapsed", cause, [])
    assert '<section class="notice bad" id="today"' in text
    assert "It certifies <strong>" not in text
    assert "Valid until" not in page(project, "frozen/") + page(project, "report/")


def test_the_record_is_frozen_alike_in_any_language(project):
    with speaking("zh-hans"):
        chinese = scene.document(freeze(project, min_kappa=0.5))
    assert json.dumps(chinese["record"], ensure_ascii=False).isascii()
    assert not any("text" in entry for entry in chinese["record"])
    facts = {each.name: each.text for each in frozen_facts(chinese)}
    assert "admin: Lowest κ: 0.6 → 0.5" in facts["Policy changed after results existed"]


def test_an_approval_is_not_green_while_one_criterion_has_no_trustworthy_judge(project, verify):
    build.criterion(project, "polite")
    versions.add_judge(project.criteria.get(name="polite"), "manners", "admin", provider="local", model="small")
    build.run(project.judges.get(name="manners").latest, lambda case: Reading("pass"))
    report = scene.signed(project)
    code, said = verify(scene.document(report), "--approved")
    assert (code, today(report).tone, len(today(report).certified)) == (4, "wait", 1)
    for text in (said, page(project, "frozen/1/")):
        assert "Approved, but certifies no judge on polite" in text


def test_whoever_edited_the_rubric_in_a_default_prompt_is_not_independent(project):
    for editor in ("early", "late"):
        rubrics.revise(project.criteria.get(), editor, f"As {editor} would put it.", {})
    scene.judge(confident.fresh(project), "plain")
    report = freeze(confident.fresh(project), independent_signer=True)
    assert [sign(report, name, independent=True) for name in ("early", "late", "bo")] == ["awaiting"] * 2 + ["approved"]


def test_a_report_from_before_the_policy_asked_for_two_signers_cannot_be_approved_by_one(project):
    earlier, later = freeze(project), freeze(project, signers=2)
    with refused("more_signers"):
        sign(earlier, "ada")
    assert [sign(later, name) for name in ("ada", "bo")] == ["awaiting", "approved"]


def test_a_new_report_drops_no_conditions_in_silence(project):
    sign(freeze(project), "ada", "conditional", "Retail alerts only.")
    assert sign(freeze(project), "bo") == "approved"
    assert "only if a signer states them again: Retail alerts only." in page(project, "frozen/2/")
    assert scene.document(freeze(project))["earlier_reports"] == []
