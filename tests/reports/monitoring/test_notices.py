"""What a receiver on loopback hears, with nobody opening a page."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from calibration import runs
from kappadesk.domain.refusal import Refusal
from reports.models import Notice
from reports.monitoring import notices, overdue, webhook
from reports.sampling import spot_checks
from reports.signoff import rechecks
from tests import build
from tests.provider import KEY, error
from tests.reports import scene
from tests.reports.monitoring.feed import arrive, certified, later, wrong

pytestmark = pytest.mark.django_db


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.heard += [body] * (self.server.status == 200)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(settings):
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.heard, server.status = [], 200
        settings.WEBHOOK_URL = f"http://127.0.0.1:{server.server_port}/SECRET"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def work():
    for chore in (spot_checks.tend, rechecks.tend, notices.tend) * 2:
        chore()


def test_an_alarm_that_the_judges_late_labels_raise_is_told_once_and_after_an_outage(receiver, caplog):
    project = certified()
    arrive(project, range(100, 120), None, range(100, 120), batch="<!channel>")
    work()
    receiver.status = 503
    with later(hours=1):
        build.judge(project, "judge", {f"c{n:04}": wrong(n) for n in range(100, 120)}, version=1)
        work()
    assert (Notice.objects.get().attempts, receiver.heard) == (1, [])
    receiver.status = 200
    with later(hours=2):
        work()
    (heard,) = receiver.heard
    assert (heard["event"], heard["judge"], heard["batch"]) == ("alarm", "judge", "<!channel>")
    assert "“&lt;!channel&gt;” raised an alarm" in heard["text"]
    assert "HTTP 503" in caplog.text and "SECRET" not in caplog.text


def test_a_receiver_that_gives_no_answer_is_waited_for_once_and_not_once_a_notice(receiver, monkeypatch):
    project = build.project()
    for number in range(3):
        webhook.announce(project, "alarm", str(number), "", "/")
    with monkeypatch.context() as patch:
        patch.setattr(Receiver, "do_POST", lambda self: None)
        for _ in range(3):
            webhook.deliver()
    assert sorted(Notice.objects.values_list("attempts", flat=True)) == [0, 0, 1]
    with later(minutes=1):
        webhook.deliver()
    assert [each["id"] for each in receiver.heard] == ["0", "1", "2"]


def test_each_overdue_batch_is_told_once_as_time_passes(receiver):
    project = certified()
    overdue.set_spot_checks(project.asked[0], True, "admin")
    for day in (0, 7, 15, 16, 22):
        with later(days=day):
            if day < 15:
                arrive(project, range(100 + day, 105 + day), batch=f"day {day}")
            work()
    assert [(each["event"], each["batches"]) for each in receiver.heard] == [
        ("overdue", ["day 0"]),
        ("overdue", ["day 7"]),
    ]


def test_drift_and_a_stopped_run_are_told_without_the_providers_words(receiver, model):
    project = certified(None)
    version = scene.judge(project)
    rechecks.start(scene.signed(project).verdicts.get(), "admin")
    model.answer = scene.wrong_on(100)
    scene.finish_runs()
    arrive(project, [100], None)
    model.answer = lambda call: error(401, f"{KEY} may not read {call.case}")
    runs.start(version, "admin")
    scene.finish_runs()
    work()
    assert [each["event"] for each in receiver.heard] == ["drift", "run_stopped"]
    assert "refused the key" in receiver.heard[1]["text"]
    assert not any(text in json.dumps(receiver.heard) for text in (KEY, "Case 0"))


def test_a_test_message_says_what_went_wrong_but_not_where(receiver, settings):
    webhook.send_test()
    assert receiver.heard[0]["event"] == "test"
    receiver.status = 404
    with pytest.raises(Refusal, match="HTTP 404"):
        webhook.send_test()
    settings.WEBHOOK_URL = "SECRET"
    with pytest.raises(Refusal, match="did not take") as refused:
        webhook.send_test()
    assert "SECRET" not in str(refused.value)
