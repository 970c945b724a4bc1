"""Imports, undos, exports and archives of projects with several criteria."""

import io
from json import loads

import pytest

from calibration.models import JudgeLabel, Version
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale
from kappadesk.files import CriterionOptions, File, Options, read
from labeling import criteria, log, projects, tally
from labeling.models import Tally
from reports.loading.studies import load_study
from reports.models import AutoRun, RequiredChecks
from reports.signoff import freezing
from reports.verdicts.reporting import reports_on
from server.transfer import archive, importing, restoring, undoing
from server.transfer.views.choices import name_of
from tests import build
from tests.kappadesk.files.test_criteria import SAFE, TONE, WIDE, table
from tests.server.transfer import exports
from tests.server.transfer.test_upload import IMPORT, send, words

pytestmark = pytest.mark.django_db


def put(project, text, replace=False, **options):
    return importing.import_sources(project, [File("labels.csv", text.encode())], Options(**options), replace=replace)


def asked(project):
    project.refresh_from_db()
    return {one.name: (one.labels, one.human_labels.count(), one.judges.count()) for one in project.asked}


def counted(project):
    return [
        sorted(Tally.objects.filter(criterion__project=project).values_list("case", "criterion", "votes", "status")),
        sorted(project.cases.values_list("pk", "votes")),
        list(project.criteria.values_list("labelled")),
    ]


def assert_counts_are_right(project):
    kept = counted(project)
    tally.recount(project, list(project.cases.values_list("pk", flat=True)))
    tally.count_progress(project)
    assert kept == counted(project)


def test_an_empty_project_takes_the_files_criteria_and_an_undo_gives_it_back():
    project = projects.create("p", Scale(("pass", "fail")))
    before = asked(project)
    put(
        project,
        table(tone_human=TONE, tone_truth=TONE, safe_human=SAFE),
        criteria=dict.fromkeys(("safe", "tone"), CriterionOptions()),
    )
    assert asked(project) == {"tone": ([*"1234"], 12, 0), "safe": (["fail", "pass"], 12, 0)}
    assert_counts_are_right(project)
    assert "“tone” and “safe” came with it" in " ".join(undoing.undo(project, None, "admin").sentences)
    assert (asked(project), project.criteria.count()) == (before, 1)


def test_a_further_criterion_leaves_the_first_alone_and_a_try_outlasts_its_undo():
    project = projects.create("p", Scale(("pass", "fail")))
    put(project, table(human=SAFE, judge=SAFE))
    before = asked(project), counted(project)
    notes = put(project, table(human=TONE, judge=TONE, truth=TONE), criterion="Tone").notes
    assert list(asked(project)) == ["overall", "Tone"] and any("is called “overall”" in note for note in notes)
    assert_counts_are_right(project)
    assert put(project, table(TONE_judge=TONE)).number is None
    with pytest.raises(Refusal, match="Name one of “overall”, “Tone”"):
        put(project, table(human=SAFE))

    undoing.undo(project, None, "admin")
    assert (asked(project), counted(project)[:2]) == (before[0], before[1][:2])
    assert not project.cases.exclude(truths={}).exists()
    put(project, table(tone_human=TONE, tone_judge=TONE[::-1]))
    judges = [load_study(one).study.judges[0] for one in project.asked]
    assert [judge.tried + judge.rivals for judge in judges] == [1, 2]


def test_bringing_back_a_criterion_that_an_undo_retired_names_the_first():
    project = projects.create("p", Scale(("pass", "fail")))
    put(project, table(human=SAFE, judge=SAFE))
    put(project, table(human=TONE, judge=TONE), criterion="Tone")
    undoing.undo(project, None, "admin")
    assert list(asked(project)) == [""]
    criteria.bring_back(criteria.named(project, "Tone"), "admin")
    assert list(asked(project)) == ["overall", "Tone"]


@pytest.mark.parametrize(("again", "tries"), [(TONE[::-1], 2), (TONE, 1)])
def test_another_name_does_not_lose_a_try_and_the_same_labels_are_no_new_one(again, tries):
    project = projects.create("p", Scale(("pass", "fail")))
    put(project, table(style_human=TONE, style_judge=TONE))
    put(project, table(tone_human=TONE, tone_judge=TONE))
    undoing.undo(project, None, "admin")
    put(project, table(manner_human=TONE, manner_judge=again, safe_human=SAFE, safe_judge=SAFE))
    project.refresh_from_db()
    judges = {one.name: load_study(one).study.judges[0] for one in project.asked}
    assert {name: one.tried + one.rivals for name, one in judges.items()} == {"style": 1, "manner": tries, "safe": 1}


@pytest.mark.parametrize("name", ["", "safe"])
def test_cuts_and_spellings_follow_a_criterion_through_renames(name):
    project = projects.create("p", Scale(("pass", "fail")))
    text = table(human=["OK", *SAFE[1:]], judge=[f"0.{9 if one == 'pass' else 1}{n}" for n, one in enumerate(SAFE)])
    put(project, text, criterion=name, spellings={"OK": "pass"}, cut=(0.5,), cut_labels=("fail", "pass"))
    build.criterion(project, "other")
    for new in ("first", "harmless"):
        criteria.rename(project.criteria.get(number=1), new, "admin")
    project.refresh_from_db()
    put(project, text.replace("\nc", "\nd"), criterion="harmless")
    assert asked(project)["harmless"] == (["pass", "fail"], 24, 1)


@pytest.mark.parametrize("then", ["tone", "style"])
def test_the_wrong_file_leaves_no_criterion_to_be_asked(then):
    project = importing.create_from("p", read([File("a", WIDE.encode())]))[0]
    undoing.undo(project, None, "admin")
    put(project, table(human=TONE, judge=TONE), criterion=then)
    assert asked(project) == {then: ([*"1234"], 12, 1)}
    assert reports_on(project).report.judges["judge"].human.n == 12
    assert_counts_are_right(project)


def test_an_undo_passes_a_label_only_to_an_import_that_gave_it_on_the_same_criterion():
    project = projects.create("p", Scale(("pass", "fail")))
    put(project, table(safe_human=SAFE, safe_judge=SAFE, kind2_human=SAFE, kind2_judge=SAFE))
    put(project, table(kind2_human=SAFE, kind2_judge=SAFE, **{"tag:week": ["1"] * 12}))
    undoing.undo(project, 1, "admin")
    assert {name: own[1:] for name, own in asked(project).items()} == {"kind2": (12, 1)}
    assert_counts_are_right(project)


def test_a_retired_criterion_is_left_out_or_refused():
    project = importing.create_from("p", read([File("a", WIDE.encode())]))[0]
    criteria.retire(criteria.named(project, "tone"), "admin")
    summary = put(project, WIDE.replace("\nc", "\nd"))
    assert (summary.human, any("retired" in note for note in summary.notes)) == (12, True)
    with pytest.raises(Refusal, match="Bring it back"):
        put(project, table(human=TONE), criterion="tone")


def study():
    safe, tone = SAFE * 6, TONE * 6
    return table(
        text=[f"The case number {n}" for n in range(72)],
        safe_human=["does not apply", *safe[1:]],
        safe_judge=safe,
        safe_judge_confidence=[f"0.{n:02}1" for n in range(72)],
        tone_human=[*tone[:60], *[""] * 12],
        tone_judge=sorted(tone),
        tone_truth=tone,
        date=["2027-01-04"] * 72,
        **{"tag:release": ["v1", "v2"] * 36},
    )


def carried(project):
    return [
        sorted(project.cases.values_list("name", "date", "tags__release", "truths")),
        sorted(JudgeLabel.objects.filter(case__project=project).values_list("case__name", "value", "confidence")),
        sorted(Version.objects.filter(judge__project=project).values_list("model", "prompt")),
        [(one.name, one.scale, one.may_not_apply) for one in project.asked],
    ]


def test_exports_and_archives_give_each_criterion_the_same_verdict():
    stated = Options(judge_model="gpt-5", judge_prompt="=Be fair.\nSay why.")
    project = importing.create_from("p", read([File("a", study().encode())], stated))[0]
    criteria.add(project, "Not yet: asked/judged", Scale(("a", "b")), "admin")
    expected = exports.verdicts(reports_on(project).report.to_dict())
    assert [own["judge"][0] for own in expected.values() if own] == ["trustworthy", "recalibrate"]
    assert carried(exports.assert_export_agrees(project, "csv")) == carried(project)
    assert importing.import_sources(project, exports.exported(project, "jsonl")).number is None
    RequiredChecks.objects.create(criterion=project.asked[1])
    AutoRun.objects.create(judge=project.asked[1].judges.get(), monthly_cap=5)
    archive.write(project, packed := io.BytesIO())
    restored = restoring.restore(packed, "again")[0]
    assert RequiredChecks.objects.get(criterion__project=restored).criterion.name == "tone"
    assert AutoRun.objects.get(judge__project=restored).judge.criterion.name == "tone"
    assert (carried(restored), exports.verdicts(reports_on(restored).report.to_dict())) == (carried(project), expected)


def test_each_criterion_keeps_its_own_weights_in_an_export():
    strata = table(stratum=["a"] * 24 + ["b"] * 48, batch=["first", "second"] * 36)
    project = importing.create_from("p", read([File("a", study().encode()), File("b", strata.encode())]))[0]
    assert b"weight" in exports.exported(project, "jsonl")[1].data
    exports.assert_export_agrees(project, "jsonl")


def test_a_stated_model_and_prompt_reach_the_frozen_report_and_go_with_an_undo():
    project, labels = projects.create("p", Scale(("pass", "fail"))), table(human=SAFE, judge=SAFE)
    put(project, labels)
    put(project, labels, judge_model="gpt-5", judge_prompt="Be very fair.")
    frozen = freezing.hand_out(freezing.freeze(project, log.COMMAND_LINE), "admin")
    assert "Be very fair." in str(loads(frozen)) and "gpt-5" in str(loads(frozen))
    for other in ({"judge_prompt": "Be harsh."}, {"judge_model": "other"}):
        with pytest.raises(Refusal, match="next version"):
            put(project, labels, **other)
    with pytest.raises(Refusal, match="confidence"):
        put(project, table(judge=SAFE, confidence=["1"] * 12))
    undoing.undo(project, None, "admin")
    assert list(Version.objects.values_list("model", "prompt")) == [("", "")]


def test_the_preview_settles_each_criterion_by_itself():
    admin = build.member(projects.create("p", Scale(("pass", "fail"))), "admin")
    client, tone = build.client(admin), ["low", "mid", "high", "meh"] * 3
    text = table(safe_human=SAFE, safe_judge=SAFE, tone_human=tone, tone_judge=tone, x1_human=SAFE, x1_judge=SAFE)
    preview = send(client, f"{admin.project.url}upload/", text)
    chosen = {
        name_of("scale", "tone"): "low, mid, high",
        name_of("order", "tone"): "ordinal",
        name_of("skip", "x1"): "on",
    }
    assert "Criterion “tone”: round 1.csv, row 5: The label “meh”" in words(client.post(preview, chosen, follow=True))
    client.post(preview, chosen | {name_of("spelling", "meh", "tone"): "=mid"} | IMPORT)
    assert asked(admin.project) == {"safe": (["pass", "fail"], 12, 1), "tone": (["low", "mid", "high"], 12, 1)}
    assert admin.project.asked[1].ordinal
