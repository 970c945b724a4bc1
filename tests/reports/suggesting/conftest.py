"""A judge with a planted blind spot, and a writer that finds it only in the mistakes that it is shown."""

import pytest

from calibration import versions
from calibration.replies import Reading
from kappadesk.study.rows import LabelRow
from reports.suggesting import jobs, lease, suggestions
from tests import build
from tests.calibration.conftest import provider as provider
from tests.provider import MODELS, Says

RULE = "A refund is always a fail."
NOTE = "Refunds are never allowed."


def text_of(number):
    return f"Ticket T{number:05}x is about a {['greeting', 'refund', 'delay', 'threat'][number % 4]}."


def truth_of(number):
    return "fail" if number % 2 else "pass"


def judges(call):
    fails = "threat" in call.case or ("refund." in call.case and RULE in call.raw.decode())
    return "fail" if fails else "pass"


def writes(call):
    mistakes = call.case.partition("BEGIN MISTAKE")[2]
    return new_prompt(f"Label the ticket. {RULE}" if "refund" in mistakes else "Try harder.")


def new_prompt(text):
    return Says(f"Here it is.\n<new_prompt>\n{text}\n</new_prompt>")


def blind_judge(cases=60, texts=text_of, **settings):
    project = build.project()
    build.add_cases(project, [{"name": f"c{n}", "text": texts(n)} for n in range(cases)])
    rows = [LabelRow(f"c{n}", "vendor", "human", truth_of(n)) for n in range(cases)]
    build.imported(project, rows=rows)
    project.refresh_from_db()
    project.human_labels.filter(case__body__contains="refund").update(note=NOTE)
    version = versions.add_judge(project.asked[0], "judge", "admin", provider="local", model="small", **settings)
    build.run(version, lambda name: Reading("fail" if int(name[1:]) % 4 == 3 else "pass", "It seems so."))
    return version


def finish(suggestion):
    assert jobs.claim(suggestion.pk)
    jobs.work(suggestion.pk)
    suggestion.refresh_from_db()
    return suggestion


def searched(version, **limits):
    return finish(suggestions.start(version, "admin", "local", "wise", **limits))


@pytest.fixture
def server(db, provider, monkeypatch):
    """Both models. A test may replace `judges` or `writes`."""
    monkeypatch.setitem(MODELS, "local", ["small", "wise"])
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.01)
    started = provider(lambda call: (started.writes if call.body["model"] == "wise" else started.judges)(call))
    started.judges, started.writes = judges, writes
    return started
