"""Files that meet what a project already holds: its raters, its fields, its batches and its earlier choices."""

import itertools
from collections import Counter

import pytest

from kappadesk.domain.refusal import Refusal
from kappadesk.files import File, Options, Records
from labeling import projects
from reports.verdicts.reporting import report_on
from server.transfer import importing, reading, undoing
from tests import build
from tests.reports import scene

LABELS = ("pass", "fail")


@pytest.fixture
def project(db):
    return build.project()


def put(project, name, text, options=None, **how):
    return importing.import_sources(project, [File(name, text.encode())], options, **how)


def table(header, row, numbers=range(40)):
    return f"{header}\n" + "".join(f"{row(n)}\n" for n in numbers)


def marks(numbers, flipped=()):
    return table("id,human", lambda n: f"{n},{LABELS[(n + (n in flipped)) % 2]}", numbers)


@pytest.mark.parametrize("name", ["pairs (1).csv", "Copy of the study.csv"])
@pytest.mark.parametrize("text", ["human,judge\npass,pass\nfail,pass\n", "id,predicted_label\n1,pass\n2,fail\n"])
def test_the_same_file_under_another_name_adds_nothing(project, name, text):
    put(project, "pairs.csv", text)
    assert put(project, name, text).number is None
    assert (project.size, project.judges.count()) == (2, 1)


def test_a_second_download_with_more_rows_adds_only_those(project):
    put(project, "pairs.csv", "human,judge\npass,pass\nfail,pass\n")
    assert put(project, "pairs (1).csv", "human,judge\npass,pass\nfail,pass\nfail,fail\n").cases == 1


@pytest.mark.parametrize(
    "second", [marks(range(10), flipped=[3]), marks(range(5, 15))], ids=["differing", "overlapping"]
)
def test_two_files_with_one_header_are_not_taken_for_one_person(project, second):
    put(project, "ana.csv", marks(range(10)))
    with pytest.raises(Refusal) as refusal:
        put(project, "bo.csv", second)
    assert refusal.value.code == "whose_labels"
    assert put(project, "bo.csv", second, Options().with_file("bo.csv", kind="human")).human == 10
    assert set(project.human_labels.values_list("rater", flat=True)) == {"human", "bo"}


def test_a_longer_copy_of_one_persons_file_doubles_no_vote(project):
    put(project, "monday.csv", marks(range(10)))
    assert put(project, "tuesday.csv", marks(range(15))).human == 5


def people(project):
    return Counter(project.human_labels.filter(superseded=None).values_list("rater", flat=True))


@pytest.mark.parametrize("together", [False, True])
def test_files_that_share_no_case_are_two_peoples_and_later_files_find_them(project, together):
    files = [File("ana.csv", marks(range(10)).encode()), File("bo.csv", marks(range(10, 16)).encode())]
    for some in [files] if together else [files[:1], files[1:]]:
        importing.import_sources(project, some)
    assert people(project) == {"human": 10, "bo": 6}
    put(project, "bo, final.csv", marks(range(10, 18)))
    put(project, "all.csv", marks(range(20)))
    assert put(project, "all.csv", marks(range(20))).number is None
    assert people(project) == {"human": 10, "bo": 8, "all": 2}
    for case, person in ((12, "bo"), (3, "human")):
        assert put(project, "fix.csv", marks([case], flipped=[case]), replace=True).superseded == 1
        assert project.human_labels.get(case__name=case, superseded=None).rater == person
    put(project, "bo (1).csv", marks([0]))
    assert people(project) == {"human": 10, "bo": 9, "all": 2}


def test_the_file_of_cases_beside_them_does_not_make_two_people_one(project):
    cases = File("cases.csv", table("id,text", lambda n: f"{n},Story number {n}.").encode())
    for name, numbers in (("ana.csv", range(10)), ("bo.csv", range(10, 20))):
        importing.import_sources(project, [cases, File(name, marks(numbers).encode())])
    assert people(project) == {"human": 10, "bo": 10}


def test_a_remembered_column_does_not_make_two_people_one(project):
    def sheet(numbers):
        return marks(numbers).replace("human", "Antwort")

    put(project, "ana.csv", sheet(range(10)), Options(columns={"Antwort": "human"}))
    put(project, "bo.csv", sheet(range(10, 20)))
    with pytest.raises(Refusal) as refusal:
        put(project, "cy.csv", sheet(range(15, 25)))
    assert refusal.value.code == "whose_labels"
    put(project, "di.csv", marks(range(5)).replace("human", "Di"), Options(columns={"Di": "human"}))
    assert people(project) == {"Antwort": 10, "bo": 10, "Di": 5}


def test_a_file_that_was_named_last_time_doubles_no_vote_without_the_option(project):
    put(project, "sheet.csv", marks(range(10)), Options().with_file("sheet.csv", kind="human", rater="ana"))
    assert put(project, "sheet (1).csv", marks(range(10))).number is None
    put(project, "Ana.csv", marks(range(12)))
    assert people(project) == {"ana": 12}


def test_content_that_a_program_sends_is_shown_with_a_warning_if_it_sounds_like_an_answer(project):
    rows = [{"case_id": "1", "content": {"text": "One story.", "bot_result": "x"}}]
    (note,) = importing.import_sources(project, [Records("cases", rows)]).notes
    assert "“bot_result”" in note and project.fields == ["text", "bot_result"]


def test_the_parts_of_a_study_make_no_new_people(project):
    for week in (1, 2):
        put(project, f"week {week}.csv", f"id,human,judge\n{week},pass,pass\n")
    assert people(project) == {"human": 2}


FLAGGED = table("id,text,zeta,region", lambda n: f"{n},Story number {n}.,{'XY'[n % 2]},{'ns'[n // 20]}")


def answers(kind="judge", numbers=range(40)):
    return table(f"id,{kind}", lambda n: f"{n},{LABELS[n % 2]}", numbers)


@pytest.mark.parametrize("kind", ["judge", "truth"])
def test_a_shown_field_is_hidden_once_later_labels_show_that_it_tells(project, kind):
    put(project, "cases.csv", FLAGGED)
    member = build.member(project)
    build.label(member, {"0": "pass"})
    assert '<h2 dir="auto">zeta' in build.client(member).get(f"{project.url}label/", follow=True).text.casefold()
    notes = " ".join(put(project, "later.csv", answers(kind)).notes)
    assert "“zeta”" in notes and "1 label was given at the desk" in notes
    assert project.fields == ["text", "region"]
    assert "zeta" not in build.client(member).get(f"{project.url}label/", follow=True).text.casefold()
    assert "the truth: zeta" in scene.record(project)["Shown fields changed after labelling began"]
    assert "stays hidden" in " ".join(undoing.undo(project, None, "admin").sentences)


def test_labels_that_come_one_by_one_show_it_too(project):
    put(project, "cases.csv", FLAGGED)
    for number in range(12):
        put(project, "one.csv", answers(numbers=[number]))
    assert project.fields == ["text", "region"]


@pytest.mark.parametrize("how", ["an option", "Settings", "release 1", "a signature"])
def test_a_telling_field_that_is_not_a_guess_stays_shown_with_a_warning(project, how):
    put(project, "cases.csv", FLAGGED, Options(columns={"zeta": "content"} if how == "an option" else {}))
    if how == "Settings":
        for fields in (["text"], ["text", "zeta"]):
            projects.set_fields(project, fields, "admin")
    elif how == "release 1":
        project.imports.update(mapping={})
    elif how == "a signature":
        put(project, "few.csv", "id,human,judge:other\n0,pass,pass\n1,fail,fail\n")
        scene.signed(project)
    assert "still see “zeta”" in put(project, "later.csv", answers()).notes[0]
    assert "zeta" in project.fields


def test_a_hidden_column_is_kept_and_can_be_shown_by_naming_it(project):
    text = table("id,text,amount,judge", lambda n: f"{n},Story number {n}.,{n * 37 % 11},{LABELS[n % 2]}")
    assert [(one.name, one.shown) for one in put(project, "a.csv", text).fields] == [("text", True), ("amount", False)]
    assert project.cases.get(name="1").content == {"text": "Story number 1.", "amount": "4"}
    put(project, "a.csv", text, Options(columns={"amount": "content"}))
    assert project.fields == ["text", "amount"]
    undoing.undo(project, None, "admin")
    assert (project.fields, project.known_fields) == (["text"], ["text", "amount"])


def test_a_project_keeps_its_fields(project):
    put(project, "a.csv", "id,text,amount,region\n1,One story.,5,north\n", Options(columns={"region": "content"}))
    projects.set_fields(project, ["text", "amount"], "admin")
    put(project, "b.csv", "id,text,amount,region,judge\n2,Another story.,7,south,pass\n")
    assert project.fields == ["text", "amount"]
    assert project.cases.get(name="2").shown(project.fields) == {"text": "Another story.", "amount": "7"}


@pytest.mark.parametrize("kind", ["judge", "truth"])
def test_a_later_column_that_predicts_stored_labels_stays_hidden(project, kind):
    put(project, "labels.csv", table(f"id,{kind}", lambda n: f"{n},{LABELS[n % 2]}"))
    row = "{n},Story number {n}.,{risk},{region},We think that number {n} should {label}".format
    cases = table(
        "id,text,risk,region,memo", lambda n: row(n=n, risk=n % 2 * 50 + n, region="ns"[n // 20], label=LABELS[n % 2])
    )
    put(project, "cases.csv", cases)
    assert (project.fields, project.known_fields) == (["text", "region"], ["text", "risk", "region", "memo"])


def test_an_undone_imports_choices_are_forgotten(project):
    put(project, "a.csv", "Item,text\n1,One story.\n", Options(columns={"Item": "case_id"}))
    put(project, "b.csv", "Item,qwen\n1,pass\n", Options(columns={"qwen": "human"}))
    put(project, "c.csv", "Item,text\n2,Another story.\n")
    undoing.undo(project, 2, "admin")
    assert reading.remembered(project) == {"columns": [["Item", "case_id"]]}


def test_cases_peoples_labels_and_a_judges_give_one_report_in_any_order(db):
    files = {
        "cases.csv": table("id,text", lambda n: f"{n},Story number {n}.", range(120)),
        "people.csv": marks(range(70)),
        "judge.csv": table("id,judge", lambda n: f"{n},{LABELS[(n + (n % 17 == 0)) % 2]}", range(110)),
    }
    reports = []
    for number, order in enumerate(itertools.permutations(files)):
        project = build.project(f"order {number}")
        for name in order:
            put(project, name, files[name])
        assert not project.batches.exists(), order
        result = report_on(project.asked[0]).report.judges["judge"]
        reports.append((result.human.n, result.human.kappa, result.verdict, result.rates))
    assert reports == reports[:1] * 6
    assert reports[0][0] == 70


def test_peoples_files_that_come_before_the_cases_need_not_overlap(project):
    put(project, "ana.csv", "id,human:ana\n1,pass\n")
    put(project, "bo.csv", "id,human:bo\n2,fail\n")
    put(project, "cases.csv", table("id,text", lambda n: f"{n},Story number {n}."))
    assert not project.batches.exists()


def test_later_cases_join_the_open_batch_or_the_one_that_is_named(project):
    put(project, "first.csv", "id,text,human\n1,One story.,pass\n")
    put(project, "late.csv", "id,text,date,tag:desk\n2,Another story.,2026-03-01,retail\n")
    summary = put(project, "named.csv", "id,text,batch\n3,A third story.,own\n4,A fourth story.,\n", batch="given")
    first, late, *named = project.cases.order_by("name")
    assert (first.batch, bool(late.batch.open_until), [case.batch.name for case in named]) == (
        None,
        True,
        ["own", "given"],
    )
    assert (str(late.date), late.tags, late.content) == ("2026-03-01", {"desk": "retail"}, {"text": "Another story."})
    assert "“given”" in summary.notes[-1]
    put(project, "moved.csv", "id,date,tag:desk\n2,2026-04-01,trade\n")
    undoing.undo(project, None, "admin")
    assert project.cases.values_list("date", "tags").get(name="2") == (late.date, late.tags)
