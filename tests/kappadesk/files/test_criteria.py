import pytest

from kappadesk.domain.scale import NOT_APPLICABLE, Scale
from kappadesk.files import CriterionOptions, Options, repair
from tests.kappadesk.files.reading import dataset, files, labels, named, notes, refusal

SAFE, TONE = ["pass", "fail"] * 6, ["1", "2", "3", "4"] * 3
SCALES = {"safe": Scale(("fail", "pass")), "tone": Scale(("1", "2", "3", "4"), ordinal=True)}


def table(**columns):
    rows = zip(*columns.values(), strict=True)
    return f"id,{','.join(columns)}\n" + "".join(f"c{n},{','.join(row)}\n" for n, row in enumerate(rows))


def read_as(*contents, **options):
    """Each criterion's labels, by kind."""
    return {
        one.name: {kind: [x.label for x in one.labels if x.kind == kind] for kind in {x.kind for x in one.labels}}
        for one in dataset(*contents, **options).criteria
    }


def rows(line):
    return "".join(line.format(n, *pair) for n in range(12) for pair in (("safe", SAFE[n]), ("tone", TONE[n])))


WIDE = table(safe_human=SAFE, safe_judge=SAFE, tone_human=TONE, tone_judge=TONE)
BOTH = {"safe": {"human": SAFE, "judge": SAFE}, "tone": {"human": TONE, "judge": TONE}}
FORMS = {
    "name first": [WIDE],
    "side first": [table(human_safe=SAFE, human_tone=TONE, judge_safe=SAFE, judge_tone=TONE)],
    "as people type": [WIDE.replace("safe_human", "Safe (Human)").replace("tone_judge", "LLM judge tone score")],
    "a file for each side": [table(safe_human=SAFE, tone_human=TONE), table(judge_safe=SAFE, judge_tone=TONE)],
    "long": ["id,Criterion,kind,rater,label\n" + rows("c{0},{1},human,a,{2}\nc{0},{1},judge,j,{2}\n")],
    "a row for each criterion": ["id,text,criterion,human,judge\n" + rows("c{0},Case {0},{1},{2},{2}\n")],
    "long beside wide": ["id,criterion,human\n" + rows("c{0},{1},{2}\n"), table(Safe_judge=SAFE, Tone_judge=TONE)],
    "objects": [[{"id": n, "human": (own := {"safe": SAFE[n], "tone": TONE[n]}), "judge": own} for n in range(12)]],
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_each_criterion_its_own_labels_and_scale(form):
    assert read_as(*FORMS[form]) == BOTH
    assert {one.name: one.scale for one in dataset(*FORMS[form]).criteria} == SCALES
    assert read_as(*FORMS[form], criterion="TONE") == read_as(*FORMS[form], question="tone") or form == "objects"
    assert read_as(*FORMS[form], criterion="TONE") == {"tone": BOTH["tone"]}


@pytest.mark.parametrize(
    "other",
    [
        "human_1 judge_1",
        "human_a judge_a",
        "human_alice judge_gpt4",
        "human_gpt4 judge_gpt4",
        "human_time judge_time",
        "human_confidence judge_confidence",
        "human_pass judge_pass",
        "metadata.human metadata.judge",
    ],
)
def test_raters_and_their_details_are_no_criteria(other):
    assert list(read_as(table(**{"human:ana": SAFE, "judge:j": SAFE}, **dict.fromkeys(other.split(), SAFE)))) == [""]


def test_what_a_case_is_to_be_judged_by_stays_a_part_of_the_case():
    found = dataset(table(criterion=[f"Names the drug number {n}" for n in range(12)], human=SAFE, judge=SAFE))
    assert (found.only.name, found.shown) == ("", ["criterion"])


def test_a_criterion_has_its_own_truth_raters_reasons_confidence_and_failures():
    more = {"tone_truth": TONE, "safe_judge_gpt4": SAFE, "safe_judge_gpt4_confidence": ["85%"] * 12}
    more |= {"tone_judge_reason": ["why"] * 12, "tone_judge_error": ["timeout", *[""] * 11]}
    safe, tone = dataset(table(safe_human=SAFE, tone_human=TONE, tone_judge=TONE, **more)).criteria
    assert [(x.rater, x.reason, x.confidence) for x in safe.labels if x.kind == "judge"] == [("gpt4", "", 0.85)] * 12
    assert [(x.reason, x.confidence) for x in tone.labels if x.kind == "judge"] == [("why", None)] * 11
    assert [x.label for x in tone.labels if x.kind == "truth"] == TONE


def test_labels_that_name_no_criterion_are_never_shared_out():
    assert refusal(WIDE, table(**{"human:bo": SAFE})).code == "which_criterion"
    assert read_as(WIDE, table(**{"human:bo": SAFE}), criterion="safe") == {"safe": {"human": SAFE * 2, "judge": SAFE}}
    assert list(read_as(table(human=SAFE, judge=SAFE, tone_human=TONE, tone_judge=TONE))) == ["overall", "tone"]
    assert "row 3" in str(refusal("id,criterion,kind,rater,label\n1,safe,human,a,pass\n2,,human,a,fail\n"))
    assert "only “safe”, “tone”" in str(refusal(WIDE, criterion="style"))


def test_a_choice_goes_to_the_criteria_that_it_fits_and_an_error_names_its_own():
    scores = [f"0.{9 if label == 'pass' else 1}{n}" for n, label in enumerate(SAFE)]
    content = table(safe_human=SAFE, safe_judge=scores, tone_human=TONE, tone_judge=TONE)
    error = refusal(content)
    assert (error.criterion, error.flags) == ("safe", "--cut safe::SCORE, --scale safe::A,B,C")
    assert repair.suggest(files(content), Options()).criteria == {"safe": CriterionOptions(cut=(0.5,))}
    assert read_as(content, cut=(0.5,), ordinal=True) == BOTH
    assert [one.scale.labels for one in dataset(WIDE, scale="pass,fail").criteria] == [("pass", "fail"), (*"1234",)]


def test_a_field_that_gives_any_criterion_away_is_hidden_even_if_that_one_is_not_read():
    said = [f"The reply was read and it is a {label} {n}" for n, label in enumerate(SAFE)]
    content = table(text=said, safe_human=SAFE, safe_judge=SAFE, tone_human=sorted(TONE), tone_judge=sorted(TONE))
    assert dataset(content).hidden == dataset(content, criterion="tone").hidden == ["text"]


def test_over_twenty_criteria_are_refused_until_some_are_left_out():
    content = table(**{f"q{n}x_{side}": SAFE for n in range(21) for side in ("human", "judge")})
    assert refusal(content).code == "too_many_criteria"
    assert len(read_as(content, criteria={"Q3x": CriterionOptions(skip=True)})) == 20


def test_does_not_apply_is_no_class_unless_the_scale_has_it():
    content = table(human=["pass", "fail", "Does not apply", "N/A"], truth=["pass", "fail", "does not apply", ""])
    assert read_as(content)[""] == {"human": ["pass", "fail", NOT_APPLICABLE], "truth": ["pass", "fail"]}
    assert read_as(content, spellings={"N/A": "does not apply"})[""]["human"][2:] == [NOT_APPLICABLE] * 2
    assert labels(content, scale="pass,fail,does not apply")[-1][3] == "does not apply"


def test_the_chinese_desks_words_are_its_answers_unless_the_scale_has_them():
    content = table(human=["可疑", "正常", "无法判断"])
    assert labels(content)[-1][3] == labels(content, scale="可疑,正常")[-1][3] == "unknown"
    assert labels(content, scale="可疑,正常,无法判断")[-1][3] == "无法判断"
    assert labels(table(human=["可疑", "正常", "不适用"]), scale="可疑,正常")[-1][3] == NOT_APPLICABLE


@pytest.mark.parametrize("said", [["pass", "fail", "Not applicable"], ["applies", "does not apply"]])
def test_a_rubrics_own_class_for_it_stays_a_class_until_it_is_mapped(said):
    content = table(human=said * 4, judge=said[:1] * 4 * len(said))
    assert read_as(content)[""]["human"] == said * 4
    assert read_as(content, spellings={said[-1]: NOT_APPLICABLE})[""]["human"][-1] == NOT_APPLICABLE


def test_a_judges_confidence_model_and_prompt_are_read_and_never_shown():
    wide = table(human=SAFE, judge=SAFE, confidence=["0.5"] * 12, judge_model=["m"] * 12, judge_prompt=["Be fair"] * 12)
    long = (
        "id,kind,rater,label,confidence,model,judge_prompt\n1,human,a,pass,sure,,\n1,judge,judge,pass,0.5,m,Be fair\n"
    )
    for found in (dataset(wide), dataset(long)):
        assert {(x.kind, x.confidence, x.model) for x in found.labels} == {("human", None, ""), ("judge", 0.5, "m")}
        assert (found.only.prompts, found.fields) == ({"judge": "Be fair"}, [])
    assert "confidence_unread" in notes(table(human=SAFE, judge=SAFE, confidence=["high"] * 12))


@pytest.mark.parametrize(
    "day", ["2027-01-13T09:00Z", "Wed, 13 Jan 2027", "January 13th, 2027", "1799830800000", "46400"]
)
def test_dates_and_tags_are_read_as_people_write_them(day):
    typed = f'id,text,Date,Tag: release,tags.lang\n1,Some words,"{day}",v2,en\n'
    logged = [{"id": 1, "text": "Some words", "timestamp": day, "tags": {"release": "v2", "lang": "en"}}]
    for content in (typed, logged):
        (case,) = dataset(content).cases
        assert (case.date, case.tags) == ("2027-01-13", (("lang", "en"), ("release", "v2")))


def answers(make):
    return [make(n, {"safe": SAFE[n], "tone": TONE[n]}) for n in range(12)]


def label_studio(n, said):
    result = [{"from_name": name, "type": "choices", "value": {"choices": [label]}} for name, label in said.items()]
    result.append({"from_name": "topics", "type": "choices", "value": {"choices": ["a", "b"]}})
    return {"data": {"id": f"c{n}"}, "annotations": [{"result": result}], "predictions": [{"result": result}]}


def langfuse(n, said):
    score = {"traceId": f"c{n}", "dataType": "CATEGORICAL"}
    return [score | {"name": k, "source": s, "stringValue": v} for k, v in said.items() for s in ("ANNOTATION", "EVAL")]


def inspect(n, said):
    return {"id": f"c{n}", "epoch": 1, "input": "?", "target": "", "scores": {k: {"value": v} for k, v in said.items()}}


def promptfoo(n, said):
    parts = [{"pass": said["safe"] == "pass", "assertion": {"type": "llm-rubric", "metric": name}} for name in said]
    return {"testIdx": n, "promptIdx": 0, "vars": {"id": f"c{n}"}, "gradingResult": {"componentResults": parts}}


def test_a_tools_questions_become_criteria_and_meet_peoples_columns():
    people = named("people.csv", table(safe_human=SAFE, tone_human=TONE))
    assert read_as(answers(label_studio)) == BOTH
    assert read_as([score for own in answers(langfuse) for score in own]) == BOTH
    assert read_as(answers(inspect), people) == BOTH
    assert read_as(answers(promptfoo)) == {"safe": {"judge": SAFE}, "tone": {"judge": SAFE}}
    assert read_as(answers(inspect), table(human=TONE), question="tone") == {"": BOTH["tone"]}
    assert list(read_as(answers(inspect), question="tone", known=SCALES)) == ["tone"]
