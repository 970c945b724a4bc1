import html
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from kappadesk.files import delimited
from labeling.models import Project
from labeling.models.cases import STATUS_NAMES
from server.transfer.views.choices import name_of
from tests import build
from tests.server.transfer.test_importing import WIDE, put, stored

FILE = "round 1.csv"
TABLE = "Item,text,Ana,judge,judge_reason\n" + "".join(
    f"secret-id-{n},Words <b>{n}</b>,{'OK' if n % 2 else 'fail'},pass,secret reason {n}\n" for n in range(12)
)
OK = name_of("spelling", "OK")
MAPPED = {name_of("column", FILE, "Item"): "case_id", name_of("column", FILE, "Ana"): "human", OK: "=pass"}
IMPORT = {"import": ""}


@pytest.fixture
def admin(db):
    return build.member(build.project(), "admin")


def send(client, url, text=TABLE, **more):
    files = ({FILE: text} if text else {}) | {f"{name}.csv": own for name, own in more.items()}
    return client.post(url, {"chosen": [SimpleUploadedFile(name, own.encode()) for name, own in files.items()]}).url


def words(response):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())


def selected(response):
    """What a browser would send for the page's selects."""
    selects = re.findall(r'<select name="([^"]*)"(.*?)</select>', response.text, re.DOTALL)
    chosen = {name: re.search(r'value="([^"]*)" selected', options) for name, options in selects}
    return {html.unescape(name): html.unescape(found[1]) if found else "" for name, found in chosen.items()}


def test_columns_and_spellings_are_mapped_before_anything_is_stored_and_then_remembered(admin, settings):
    client, project = build.client(admin), admin.project
    preview = send(client, f"{project.url}upload/")
    page = client.post(preview, MAPPED | {OK: ""} | IMPORT, follow=True)
    assert (page.context["obstacles"][0].code, "--map" in page.text) == ("off_scale", False)
    assert not project.stored_cases.exists()

    assert (
        "Added 12 cases, 12 human labels, 12 judge labels." in client.post(preview, MAPPED | IMPORT, follow=True).text
    )
    assert project.human_labels.filter(rater="Ana", value="pass").count() == 6
    assert not (settings.HOME / "uploads" / preview.split("/")[-2]).exists()
    (file,) = project.imports.get().files
    assert (file["name"], file["size"], len(file["sha256"])) == (FILE, len(TABLE), 64)

    again = send(client, f"{project.url}upload/", TABLE.replace("secret-id", "next"))
    assert "Added 12 cases, 12 human labels" in client.post(again, IMPORT, follow=True).text


def test_a_second_annotators_file_is_named_with_one_press(admin):
    client, url = build.client(admin), f"{admin.project.url}upload/"
    client.post(send(client, url, "", ana="id,human\n1,pass\n2,fail\n"), IMPORT)
    preview = send(client, url, "", bo="id,human\n1,fail\n2,fail\n")
    ((name, fix),) = client.get(preview).context["namings"]
    assert not client.post(preview, {"fix": fix}, follow=True).context["obstacles"]
    client.post(preview, {name_of("rater", "bo.csv"): name} | IMPORT)
    assert sorted(admin.project.human_labels.values_list("rater", flat=True)) == ["bo", "bo", "human", "human"]


def test_no_column_is_said_to_be_shown_before_that_is_decided(admin):
    client = build.client(admin)
    page = client.get(send(client, f"{admin.project.url}upload/", "Item,bot_result\n1,a\n2,b\n"))
    assert page.context["obstacles"] and "Shown to annotators (as found)" not in page.text


@pytest.mark.parametrize("choices", [MAPPED, MAPPED | {name_of("column", FILE, "judge_reason"): "content"}])
def test_the_preview_pairs_no_case_with_an_answer(admin, choices):
    client = build.client(admin)
    page = client.post(send(client, f"{admin.project.url}upload/"), choices, follow=True).text
    assert "secret" not in page
    assert page.count("Words &lt;b&gt;") == 1
    assert not admin.exposures.exists()


def test_the_preview_compares_the_files_with_the_project_and_writes_nothing(admin):
    client, project = build.client(admin), admin.project
    put(project, WIDE)
    before = stored(project)
    table = "id,text,human:Ana,human:cy,judge:qwen,bot_result\n"
    table += "1,one,fail,pass,pass,x\n2,two,pass,,fail,y\n4,four,pass,,,z\n"
    preview = send(client, f"{project.url}upload/", table)
    page = client.get(preview)
    assert [one.code for one in page.context["obstacles"]] == ["human_label_differs", "judge_differs"]
    page = client.post(preview, {"replace": "on"}, follow=True)
    for said in ("ana Imported before 1 1 1", "cy A new person 1 0 0", "qwen A judge, as its new version 2 0 1 1"):
        assert said in words(page)
    assert re.search("will see text .* Kept, but hidden from them bot_result", words(page))
    assert stored(project) == before
    client.post(preview, {"replace": "on"} | IMPORT)
    assert project.imports.latest("pk").counts == page.context["outlook"].counts


def test_one_press_shows_a_field_that_the_preview_hid(admin):
    client = build.client(admin)
    preview = send(client, f"{admin.project.url}upload/", "id,text,amount,judge\n1,one,95,pass\n2,two,40,fail\n")
    ((name, _why, showing),) = client.get(preview).context["hidden"]
    page = client.post(preview, {"fix": showing}, follow=True)
    assert (name, page.context["hidden"]) == ("amount", [])
    assert "will see text amount" in words(page)


def test_a_scale_in_another_letter_case_keeps_the_spellings(admin):
    client = build.client(admin)
    preview = send(client, "/new/file/")
    page = client.post(preview, MAPPED | {"scale": "Pass,Fail"}, follow=True)
    assert selected(page)[OK] == "=Pass"
    client.post(preview, selected(page) | {"scale": "Pass,Fail", "name": "Round"} | IMPORT)
    assert Project.objects.get(slug="round").human_labels.filter(value="Pass").count() == 6


def test_columns_with_one_header_each_have_a_choice(admin):
    client = build.client(admin)
    preview = send(client, f"{admin.project.url}upload/", "id,text,mark,mark\n1,one,pass,fail\n2,two,fail,fail\n")
    first, second = (name_of("column", FILE, key) for key in ("#3", "#4"))
    assert {first, second} <= selected(client.get(preview)).keys()
    client.post(preview, {first: "human", second: "judge", name_of("name", FILE, "#4", "judge"): "qwen"} | IMPORT)
    assert sorted(admin.project.human_labels.values_list("value", flat=True)) == ["fail", "pass"]
    assert list(admin.project.judges.get(name="qwen").latest.labels.values_list("value", flat=True)) == ["fail"] * 2


def test_each_file_has_its_own_role_name_and_layout(admin):
    client, project = build.client(admin), admin.project
    files = {"a": "id,label\n1,pass\n2,fail\n", "b": "id,1,2\nlabel,fail,fail\n", "c": "id,score\n1,0.9\n2,0.2\n"}
    chosen = {
        **{name_of("kind", f"{file}.csv"): kind for file, kind in zip("abc", ("human", "human", "judge"), strict=True)},
        name_of("rater", "b.csv"): "bo",
        name_of("transpose", "b.csv"): "on",
        "cut": "0.5",
        "cut_labels": "fail, pass",
        "batch": "week 1",
    }
    client.post(send(client, f"{project.url}upload/", "", **files), chosen | IMPORT)
    assert project.imports.get().raters == {"human": ["a", "bo"], "judge": ["c"]}
    project.refresh_from_db()
    case = project.cases.get(name="1")
    assert (
        case.judge_labels.get().value,
        STATUS_NAMES[project.asked[0].cases.get(pk=case.pk).status],
        case.batch.name,
    ) == ("pass", "tie", "week 1")


def test_a_reading_that_works_is_one_press_away(admin):
    client = build.client(admin)
    preview = send(
        client, f"{admin.project.url}upload/", "human,judge,text\npass,pass,One story.\nfail,pass,Another.\n"
    )
    page = client.get(preview)
    assert page.context["obstacles"]
    page = client.post(preview, {"fix": page.context["fix"]}, follow=True)
    assert (page.context["obstacles"], page.context["outlook"].counts["cases"]) == ([], 2)


def test_if_nothing_would_be_shown_the_page_asks(admin):
    client = build.client(admin)
    preview = send(client, f"{admin.project.url}upload/", "id,sum,judge\n1,9500,pass\n2,120,fail\n")
    assert client.post(preview, IMPORT, follow=True).context["obstacles"][0].code == "nothing_shown"
    client.post(preview, {name_of("column", FILE, "sum"): "content"} | IMPORT)
    assert Project.objects.get().fields == ["sum"]


def test_going_back_to_the_preview_after_its_import_says_so_and_imports_nothing(admin):
    client = build.client(admin)
    preview = send(client, f"{admin.project.url}upload/")
    client.post(preview, MAPPED | IMPORT)
    imports = admin.project.imports.count()
    for page in (client.get(preview, follow=True), client.post(preview, MAPPED | IMPORT, follow=True)):
        assert "no longer waiting" in words(page)
    assert (admin.project.imports.count(), admin.project.stored_cases.count()) == (imports, 12)


def test_an_upload_is_its_owners_alone(admin):
    client = build.client(admin)
    preview = send(client, f"{admin.project.url}upload/")
    other = build.project("other")
    build.member(other, "admin")
    assert build.client(build.member(admin.project, "admin2")).get(preview).status_code == 404
    assert client.get(preview.replace(admin.project.url, other.url)).status_code == 404
    assert client.get(preview).status_code == 200


def test_a_project_can_start_from_a_file(admin):
    client = build.client(admin)
    client.post(send(client, "/new/file/"), MAPPED | {"name": "Round 1", "import": ""})
    project = Project.objects.get(slug="round-1")
    assert (project.asked[0].labels, project.size, project.members.get().name) == (["fail", "pass"], 12, "admin")
    assert build.client(build.member(project, "reviewer")).get("/new/file/").status_code == 403


def test_a_file_without_labels_asks_for_the_scale_before_the_import(admin):
    client = build.client(admin)
    preview = send(client, "/new/file/", "id,text\na,Words\n")
    assert "The files hold no labels to choose from" in client.get(preview).text
    assert 'cut">yes, no</bdi></summary>' in client.post(preview, {"scale": "yes,no"}, follow=True).text


@pytest.mark.browser
def test_upload_and_download_in_a_browser(site, page, tmp_path):
    (tmp_path / "first.csv").write_text("id,text\nfirst,words\n")
    (tmp_path / "round.csv").write_text(TABLE)
    site.run("import", "demo", tmp_path / "first.csv", "--scale", "pass,fail")
    site.serve()
    page.goto(site.sign_in_link("root", "demo", "admin"))
    page.goto(f"{site.url}/p/demo/upload/")
    page.get_by_label("Files").set_input_files(tmp_path / "round.csv")
    page.get_by_label("Read the column Item as").select_option("case_id")
    page.get_by_label("Read the column Ana as").select_option("human")
    page.get_by_role("button", name="Update the preview").click()
    page.get_by_label("Read the spelling OK as").select_option("=pass")
    page.get_by_role("button", name="Import").click()
    page.get_by_text("Added 12 cases, 12 human labels").first.wait_for()
    page.goto(f"{site.url}/p/demo/export/")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the other 12").click()
    assert download.value.path().read_text().count("secret-id") == 24


def test_a_judge_among_the_raters_is_asked_about_and_the_offer_settles_it(admin):
    client = build.client(admin)
    preview = send(client, f"{admin.project.url}upload/", "id,text,annotator,label\n1,one,ana,pass\n1,one,gpt-4,fail\n")
    page = client.post(preview, {"fix": client.get(preview).context["fix"]}, follow=True)
    client.post(preview, {"judge_raters": page.context["form"]["judge_raters"].value()} | IMPORT)
    assert admin.project.imports.get().raters == {"human": ["ana"], "judge": ["gpt-4"]}


def test_a_header_row_that_is_set_too_low_does_not_show_the_cases_above_it(admin):
    client = build.client(admin)
    preview = send(client, f"{admin.project.url}upload/", f"A title\n{TABLE}")
    page = client.post(preview, {name_of("header_row", FILE): "9"}, follow=True).text
    assert "A title" in page and "judge_reason" in page
    assert set(re.findall(r"secret reason (\d+)", page)) == {"6"}


def test_files_are_parsed_again_only_if_a_choice_could_change_their_rows(admin, monkeypatch):
    client, parsed, parse = build.client(admin), [], delimited.sheet
    monkeypatch.setattr(delimited, "sheet", lambda *given: parsed.append(given[0]) or parse(*given))
    preview = send(client, f"{admin.project.url}upload/")
    client.get(preview)
    for _again in range(2):
        client.post(preview, MAPPED, follow=True)
    client.post(preview, MAPPED | IMPORT | {OK: "=fail"})
    # Once as they came, and once with the columns that were chosen.
    assert parsed == [FILE, FILE] and admin.project.imports.get().number == 1
