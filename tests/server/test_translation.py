"""Every sentence on a page goes through gettext: in a language that brackets each message, none stands outside."""

import re
from html.parser import HTMLParser

import pytest
from django.utils.translation import trans_real
from django.utils.translation.trans_real import CONTEXT_SEPARATOR

from labeling import log, log_wording
from labeling.models import Role
from labeling.views import questions
from tests import build
from tests.pages import MARKUP, RULES, Scene

# What the scene's people typed, and names that are the same in any language.
TYPED = """PLANTED id reason note ruling Walk walk yes no other admin auditor reviewer annotator test text Read
Did the agent do
    task transactions Transactions from to amount date img src out outside local imported
    English
    Kappadesk Label Studio Inspect promptfoo Langfuse AMLSim DeepSeek OpenRouter OpenAI Azure Anthropic Gemini DashScope
    minimal low medium high xhigh max
    first case_id human runs winner csv CSV JSON Lines HTML Markdown UTF Windows UTC"""


class Read(HTMLParser):
    """What a person sees or hears of a page, but for code and the text of cases."""

    def __init__(self, page):
        super().__init__()
        self.said, self._skipped = [], []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag in ("code", "pre", "kbd", "textarea", "style") or tag in self._skipped:
            self._skipped.append(tag)
        self.said += [given.get(name) or "" for name in ("title", "aria-label", "placeholder", "alt")]

    def handle_endtag(self, tag):
        if tag in self._skipped:
            self._skipped.remove(tag)

    def handle_data(self, data):
        self.said += [] if self._skipped else [data]


def outside_brackets(text, instead=" "):
    while (shorter := re.sub("⟦[^⟦⟧]*⟧", instead, text)) != text:
        text = shorter
    return text


@pytest.fixture
def bracketed(monkeypatch):
    questions._draw.cache_clear()
    catalogue = trans_real.DjangoTranslation
    monkeypatch.setattr(catalogue, "gettext", lambda _, message: f"⟦{message.rpartition(CONTEXT_SEPARATOR)[2]}⟧")
    monkeypatch.setattr(catalogue, "ngettext", lambda _, one, many, count: f"⟦{one if count == 1 else many}⟧")
    yield
    questions._draw.cache_clear()


def test_no_page_has_a_word_that_cannot_be_translated(db, bracketed):
    scene = Scene()
    client, bare = build.client(scene.people[Role.ADMIN]), {}
    for route in RULES:
        page = client.get(scene.url(route))
        if page.status_code == 200 and "html" in page["Content-Type"] and not page.streaming:
            text = outside_brackets(" ".join(Read(page.text).said).replace(MARKUP, " "))
            if words := [word for word in re.findall(r"\b[A-Za-z_]{3,}\b", text) if word not in TYPED.split()]:
                bare[route] = " ".join(dict.fromkeys(words))
            # Chinese has punctuation of its own, so none may join a message to what stands beside it.
            marked = outside_brackets("".join(Read(page.text).said), "¤")
            if joints := re.findall(r".{0,30}(?:¤[.,:;]|[.,:;] ¤).{0,30}", marked):
                bare[route] = " | ".join(joints)
    assert not bare, "\n".join(f"{route}: {words}" for route, words in bare.items())


def test_an_actor_is_translated_unless_it_is_a_person(bracketed):
    assert [log_wording.actor(name) for name in (log.SPOT_CHECKS, "admin")] == ["⟦spot checks⟧", "admin"]
