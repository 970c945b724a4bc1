import pytest

from kappadesk.domain.refusal import Refusal
from labeling import question
from labeling.models import Criterion, Role
from tests import build


@pytest.mark.parametrize(
    ("rubric", "parts"),
    [
        ("Is it true?", ("Is it true?", "")),
        ("Is it true?\n\n- Check the dates.", ("Is it true?", "- Check the dates.")),
        *((text, ("", text)) for text in ("", "# Guide\n\nRead it.", "One line\nand more.", "Be **fair**.", "x" * 201)),
    ],
)
def test_the_question_is_the_rubrics_first_short_paragraph(rubric, parts):
    assert question.split(rubric) == parts


def test_the_desk_asks_a_plain_question_until_one_is_set_and_labels_then_guard_it(db):
    project = build.project(cases=2)
    project.asked[0].rubrics.update(text="")
    admin = build.member(project, role=Role.ADMIN)
    client, url = build.client(admin), f"{project.url}label/"
    assert all(words in client.get(url).text for words in ("Which label fits this case?", "Write your own question"))
    for text in ("Is it right?", "Is it <b>true</b>?", "Is it <b>true</b>?"):
        question.ask(Criterion.objects.get(), text, "test")
    page = client.get(url).text
    assert "Is it &lt;b&gt;true&lt;/b&gt;?" in page and "Is it right?" not in page and "Write your own" not in page
    assert Criterion.objects.get().rubric.number == 3

    build.label(admin, {project.cases.first().name: "pass"})
    with pytest.raises(Refusal, match="have labelled under this rubric"):
        question.ask(Criterion.objects.get(), "Is it false?", "test")
