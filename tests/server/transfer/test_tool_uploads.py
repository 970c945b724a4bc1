"""Other tools' exports, from the upload page to what an annotator is sent."""

import json

import pytest
from django.urls import reverse

from tests import build
from tests.kappadesk.files.test_tool_exports import PLANTED, as_csv, as_lines, graded, observation, score
from tests.kappadesk.files.test_tools import choice, log, sample, task
from tests.server.transfer.test_upload import IMPORT, send, words

NOTE = {"from_name": "why", "type": "textarea", "value": {"text": [PLANTED]}}
EXPORTS = {
    "label studio": (json.dumps([task("a", predictions=[{"result": [choice("pass"), NOTE]}])]), "words"),
    "promptfoo": (as_lines([graded(n, "llm-rubric", True, PLANTED) for n in (0, 1)]), "Is polite"),
    "inspect": (json.dumps(log(sample(1, "C", explanation=PLANTED) | {"choices": ["Paris", "Rome"]})), "B) Rome"),
    "langfuse": (as_csv([observation("o", "t")]), "from o"),
}


@pytest.fixture
def admin(db):
    return build.member(build.project(), "admin")


def upload(admin, text):
    return send(build.client(admin), reverse("upload", args=[admin.project.slug]), text)


@pytest.mark.parametrize(("export", "expected"), EXPORTS.values(), ids=EXPORTS)
def test_an_annotator_is_sent_the_case_and_no_answer(admin, export, expected):
    build.client(admin).post(upload(admin, export), IMPORT)
    page = build.client(build.member(admin.project)).get(reverse("label", args=[admin.project.slug]), follow=True)
    assert expected in page.text
    assert PLANTED not in page.text


def test_the_preview_asks_which_of_two_scores_stands(admin):
    client, preview = build.client(admin), upload(admin, as_csv([score("t", "EVAL", one) for one in ("pass", "fail")]))
    assert "two different scores" in words(client.get(preview))
    assert "Added 1 case, 1 judge label." in words(client.post(preview, {"keep": "last"} | IMPORT, follow=True))


def test_the_option_that_settles_an_error_stands_under_it_and_stays_in_view_once_chosen(admin):
    export = "id,text,label,annotator,annotation_id,lead_time\n1,Hello there,pass,1,1,3\n2,Bye for now,fail,1,2,4\n"
    client, preview = build.client(admin), upload(admin, export)
    for page in (client.get(preview), client.post(preview, {"no_predictions": "on"}, follow=True)):
        assert page.text.count('name="no_predictions"') == 1
        assert page.text.index('name="no_predictions"') < page.text.index("More options")
    assert "Added 2 cases, 2 human labels." in words(
        client.post(preview, {"no_predictions": "on"} | IMPORT, follow=True)
    )
    for place in ("log/", "imports/"):
        assert "attested that the annotators saw no predictions" in words(client.get(admin.project.url + place))
