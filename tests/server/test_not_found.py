import pytest

from tests import build

pytestmark = [pytest.mark.django_db, pytest.mark.once]


def test_a_page_says_what_is_gone_and_leads_back():
    project = build.project(cases=1)
    client = build.client(build.member(project, "admin"))
    for path, gone in {
        "cases/7/": "This case is not in the project",
        "label/7/": "You have no label for this case",
        "judges/7/improve/": "This judge is not in the project",
        "judges/7/versions/1/": "This version of the judge",
        "runs/7/": "This run",
        "frozen/7/document/": "no frozen report of this number",
        "imports/7/undo/": "no import of this number",
    }.items():
        page = client.get(project.url + path)
        assert (page.status_code, gone in page.text, f'href="{project.url}"' in page.text) == (404, True, True), path


def test_an_outsider_cannot_tell_a_project_from_none():
    client = build.client(build.member(build.project("own"), "admin"))
    build.project("other")
    there, absent = (client.get(f"/p/{slug}/cases/7/").text for slug in ("other", "absent"))
    assert there == absent and "deleted, or you are not in it" in there
