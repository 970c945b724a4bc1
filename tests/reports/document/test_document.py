import re
from dataclasses import replace
from datetime import timedelta
from importlib import import_module
from io import BytesIO

import docx
import pytest
from click.testing import CliRunner
from django.urls import reverse
from django.utils import timezone
from PIL import Image

from kappadesk.audit import verification
from kappadesk.render.word_styles import TONES
from kappadesk.study.rows import CaseRow, LabelRow
from labeling import projects
from labeling.models import Exposure, Role
from reports.document import outline
from reports.signoff import freezing, signing
from server.cli import document as command
from tests import build
from tests.kappadesk.render.test_formats import Parsed
from tests.refusals import refused
from tests.reports import scene
from tests.reports.confident import scene as confident

pytestmark = [pytest.mark.django_db, pytest.mark.once]

CASES = 120
TITLES = ["Decision", "Purpose", "Population and period", "The judge", "The rubric"]
TITLES += ["How cases were drawn and kept blind", "Findings", "Limitations"]
TITLES += ["Signers", "How to verify", "Record", "Terms"]


@pytest.fixture
def project():
    made = scene.uploaded_project(CASES, CASES)
    build.judge(made, "judge", {f"c{n:04}": scene.truth_of(n) for n in range(CASES)})
    return made


def word(report):
    return docx.Document(BytesIO(outline.write(report, "docx")))


def read(report, format):
    """What a reader sees, on one line, and whether any of it is green."""
    if format == "html":
        page = outline.write(report, format).decode()
        return " ".join(" ".join(Parsed(page).pieces).split()), bool(re.search(r'class="[^"]*\bgood\b', page))
    body = word(report).element.body
    return " ".join(" ".join(each.text for each in body.xpath(".//w:t")).split()), TONES["good"][0] in body.xml


def in_order(text, *phrases):
    places = [text.index(phrase) for phrase in phrases]
    return places == sorted(places)


@pytest.mark.parametrize("format", ["html", "docx"])
def test_it_leads_with_todays_state_and_is_green_only_while_that_holds(project, format, monkeypatch):
    report = freezing.freeze(project, "admin", purpose="Closing alerts.")
    text, green = read(report, format)
    assert not green and in_order(text, "Not signed", "judge is trustworthy", "Closing alerts.")
    assert "It certifies judge" not in text

    signing.sign(report, build.member(project, "reviewer"))
    text, green = read(report, format)
    assert green and in_order(text, "Approved", "It certifies judge, version 1, until", "judge is trustworthy")

    signing.sign(report, build.member(project, "reviewer-2"), "Read every large alert.", "conditional")
    text, green = read(report, format)
    assert not green and in_order(text, "Approved with conditions", "Read every large alert.", "judge is trustworthy")

    later = timezone.now() + timedelta(days=200)
    monkeypatch.setattr(timezone, "now", lambda: later)
    text, green = read(report, format)
    assert not green and in_order(text, "No longer holds", "Do not rely on judge", "judge is trustworthy")
    assert "certifies judge" not in text


def test_a_rejection_leads_its_own_document_and_the_next(project):
    report = freezing.freeze(project, "admin")
    signing.sign(report, build.member(project, "reviewer"), "Too few hard cases.", "rejected")
    text, green = read(report, "html")
    assert not green and in_order(text, "Rejected", "certifies nothing", "Too few hard cases.", "judge is trustworthy")
    assert in_order(read(freezing.freeze(project, "admin"), "html")[0], "Too few hard cases.", "judge is trustworthy")


def test_word_has_real_headings_repeating_header_rows_page_numbers_and_charts(project):
    made = word(scene.signed(project))
    headings = [each.text for each in made.paragraphs if each.style.name == "Heading 1"]
    assert headings == [f"{number}\u2002{title}" for number, title in enumerate(TITLES, 1)]
    (matrix,) = [table for table in made.tables if table.cell(0, 0).text == "People ↓ Judge →"]
    assert [cell.text for cell in matrix.rows[1].cells] == ["pass", "60\n100%", "", "60"]
    assert [bool(row._tr.xpath("w:trPr/w:tblHeader")) for row in matrix.rows] == [True, False, False]
    assert made.sections[0].footer._element.xpath(".//w:fldSimple/@w:instr") == ["PAGE", "NUMPAGES"]
    widest = max((Image.open(BytesIO(part.blob)) for part in made.part.package.image_parts), key=lambda one: one.width)
    assert (31, 90, 138) in {colour for _count, colour in widest.getcolors(2**24)}


@pytest.mark.parametrize("format", ["html", "docx"])
def test_users_text_stays_text(format):
    typed = '</style>"{0}<b>拆分\x1b\u202e\ufffe'
    made = build.project(f"Alerts {typed[:17]}")
    build.imported(made, rows=[LabelRow(f"c{n}", "judge", "judge", "pass") for n in range(2)])
    report = freezing.freeze(made, "admin", purpose=typed)
    assert '</style>"{0}<b>拆分\\u001b\\u202e\\ufffe' in read(report, format)[0]
    assert "b" not in Parsed(outline.write(report, "html").decode()).tags


def test_it_claims_blindness_only_for_labels_given_here():
    made = scene.uploaded_project(8, 3)
    scene.judge(made)
    text = read(freezing.freeze(made, "admin"), "html")[0]
    assert "3 labels that count were imported" in text and "taken at their word" in text
    assert "keeps people blind" not in text and "simulated" not in text

    scene.label(made, [6, 7])
    build.imported(made, rows=[LabelRow("c0004", "dice", "human", "pass", simulated=True)])
    text = read(freezing.freeze(made, "admin"), "html")[0]
    assert "2 labels that count were recorded in Kappadesk" in text and "keeps people blind" in text
    assert in_order(text, "labels are simulated", "judge is gated", "Did the agent do the task?", "No person gave")


def test_each_criterion_has_its_verdict_and_rubric(project):
    build.criterion(project, "polite")
    text = read(freezing.freeze(project, "admin"), "docx")[0]
    assert in_order(text, "1 has no judge", "judge is trustworthy", "It had no judge", "Is it polite?")


def test_a_parts_document_gives_its_share_its_cut_and_the_whole_pool():
    made = confident.project()
    build.client(build.member(made, "reviewer")).post(
        reverse("final_act", args=[made.slug]), {"freeze": "judge", "purpose": "The plain ones."}
    )
    text = read(made.frozen_reports.get(), "html")[0]
    assert in_order(
        text,
        "Trustworthy in part",
        "People must label the other 40%",
        "The plain ones.",
        "Cases 200",
        "is about 120",
        "on which its confidence is at least 0.9",
        "On all its cases the judge has κ 0.4",
    )


def test_the_purpose_and_the_dates_are_sealed_and_the_purpose_is_offered_again(project):
    build.imported(project, [CaseRow(f"d{day}", {"text": f"Day {day}"}, date=f"2026-03-0{day}") for day in (1, 9)])
    client = build.client(build.member(project, "reviewer"))
    client.post(f"{project.url}frozen/new/", {"purpose": "Closing alerts."})
    report = project.frozen_reports.get()
    assert "From 2026-03-01 to 2026-03-09. 120 cases have no date." in read(report, "html")[0]
    assert "Closing alerts.</textarea>" in client.get(f"{project.url}frozen/").text
    assert any(step.mismatches for step in verification.verify(scene.document(report) | {"purpose": "Anything."}))
    with refused("bad_purpose"):
        freezing.freeze(project, "admin", purpose="x" * 2001)


def test_an_auditor_downloads_it_and_sees_no_case(project):
    report, client = scene.signed(project), build.client(build.member(project, "auditor"))
    answer = client.get(f"{report.url}document/?format=docx")
    assert "demo-report-1.docx" in answer["Content-Disposition"]
    assert report.digest in docx.Document(BytesIO(answer.content)).element.xml
    assert not re.search(r"\bc0\d{3}\b", client.get(f"{report.url}document/").text)
    assert not Exposure.objects.exists()
    assert client.get(f"{report.url}document/?format=pdf").status_code == 404


def test_the_command_writes_the_latest_report_or_says_why_not(project, tmp_path, monkeypatch):
    monkeypatch.setattr(command, "open_project", lambda name: project)

    def run(out, *more):
        return CliRunner().invoke(command.document, ["demo", "--out", str(tmp_path / out), *more])

    assert run("a.html").exception.code == "no_such_report"
    first, second = (freezing.freeze(project, "admin") for _ in range(2))
    assert run("a.pdf").exit_code == 2 and run("no/a.html").exception.code == "unwritable"
    assert run("a.html", "--number", "3").exception.code == "no_such_report" and not any(tmp_path.glob("a.*"))
    assert run("a.HTML").exit_code == run("a.docx", "--number", "1").exit_code == 0
    assert f"--digest {second.digest}" in (tmp_path / "a.HTML").read_text()
    assert f"--digest {first.digest}" in docx.Document(tmp_path / "a.docx").element.xml


def test_the_decision_gives_the_proven_recall_and_a_floor_that_was_lowered_to_fit(project):
    for floor in (0.99, 0.8):
        projects.set_policy(project.asked[0], replace(project.asked[0].policy, proven_recall={"fail": floor}), "admin")
    text = read(freezing.freeze(project, "admin"), "docx")[0]
    assert in_order(text, "at least 80% of “fail”", "60 of 60 found", "fail 0.99 → fail 0.8", "Population and period")


def test_writing_an_earlier_report_says_that_it_no_longer_holds(project, monkeypatch, tmp_path):
    monkeypatch.setattr(import_module("server.cli.freeze"), "open_project", lambda name: project)
    freezing.freeze(project, "admin")
    arguments = ["demo", "--number", "1", "--out", str(tmp_path / "a.json")]
    freeze = import_module("server.cli.freeze").freeze
    assert "No longer" not in CliRunner().invoke(freeze, arguments).stderr
    projects.set_policy(project.asked[0], replace(project.asked[0].policy, min_labels=5000), "admin")
    said = CliRunner().invoke(freeze, arguments).stderr
    assert "Its standing today: No longer holds" in said and "no longer trustworthy" in said and "sign it" not in said


def test_a_withdrawn_rejection_is_recorded_as_one(project):
    report, member = freezing.freeze(project, "admin"), build.member(project, "second", Role.REVIEWER)
    signing.sign(report, member, decision="rejected", note="Too few.")
    signing.withdraw(report, member, "My mistake.")
    text = read(freezing.freeze(project, "admin"), "docx")[0]
    assert "their rejection of report 1" in text and "Reports rejected" not in text and report.digest not in text
