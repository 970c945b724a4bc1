"""Faults done to real servers and workers. With DATABASE_URL they run in team mode, on a Redis of their own."""

import random
import re
import shutil
import signal
import sqlite3
import urllib.error
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from tests.calibration.test_network import INTERNAL, own_certificate, refusing_proxy
from tests.provider import KEY, Http, Provider, Says, error
from tests.sites import Site, wait_for

CASES = 240
CONCURRENCY = 8
# A killed worker loses its calls in flight, and the answers that it had yet to store.
MOST_LOST = 5 * CONCURRENCY


class Scene:
    def __init__(self, site, provider):
        self.site, self.provider = site, provider
        site.env |= provider.env | {"DJANGO_SETTINGS_MODULE": "tests.calibration.short_leases"}
        site.env["PYTHONPATH"] = str(Path(__file__).parents[2])

    @property
    def has_redis(self):
        return "REDIS_URL" in self.site.env

    def serve(self):
        """Serves the site and signs an admin in. Returns the process that does the work."""
        if self.site.database and not self.has_redis:
            self.site.start_redis()
        worker = self.site.start("worker") if self.has_redis else None
        server = self.site.serve()
        self.browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        self.browser.open(self.site.sign_in_link("admin", "p", "admin"))
        return worker or server

    def post(self, url, **fields):
        page = self.browser.open(f"{self.site.url}/p/p/judges/").read().decode()
        fields["csrfmiddlewaretoken"] = re.search(r'csrfmiddlewaretoken" value="(\w+)', page)[1]
        return self.browser.open(url, urllib.parse.urlencode(fields).encode()).url

    def smoke_test(self, judge=1):
        self.post(f"{self.site.url}/p/p/judges/{judge}/versions/1/smoke-test/")
        self.wait_until_finished()

    def press_start(self, judge=1):
        return self.post(f"{self.site.url}/p/p/judges/{judge}/versions/1/run/", concurrency=CONCURRENCY)

    def query(self, sql):
        address = self.site.env.get("DATABASE_URL")
        opened = psycopg.connect(address) if address else sqlite3.connect(self.site.home / "kappadesk.sqlite3")
        with closing(opened):
            return opened.execute(sql).fetchall()

    def labels(self):
        join = "calibration_judgelabel JOIN labeling_case ON labeling_case.id = case_id"
        return sorted(self.query(f"SELECT name, value FROM {join} WHERE trial = 0"))

    def wait_until_finished(self):
        wait_for(lambda: self.query("SELECT DISTINCT state FROM calibration_run") == [("finished",)])

    def assert_each_case_has_its_one_label(self, judges=1):
        assert self.labels() == sorted([(f"c{n}", label_for(f"c{n}")) for n in range(CASES)] * judges)

    def health(self):
        try:
            return urllib.request.urlopen(f"{self.site.url}/health").status
        except urllib.error.HTTPError as refusal:
            return refusal.status


def label_for(text):
    return "pass" if int(text[1:]) % 3 else "fail"


@pytest.fixture(scope="module")
def two_judges(tmp_path_factory, migrated_site):
    with closing(Site(tmp_path_factory.mktemp("site"), like=migrated_site)) as site:
        cases = site.home / "cases.csv"
        cases.write_text("case_id,text\n" + "".join(f"c{n},c{n}\n" for n in range(CASES)))
        site.run("import", "p", cases, "--scale", "pass,fail")
        for name in ("first", "second"):
            site.run("judge", "add", "p", name, "--provider", "local", "--model", name)
        yield site


@pytest.fixture
def scene(tmp_path_factory, two_judges):
    with (
        Provider(lambda call: label_for(call.fields["text"]), latency=0.05) as provider,
        closing(Site(tmp_path_factory.mktemp("site"), like=two_judges)) as site,
    ):
        yield Scene(site, provider)


def test_a_run_outlives_kill_9_of_its_worker(scene):
    worker = scene.serve()
    scene.smoke_test()
    scene.press_start()
    wait_for(lambda: len(scene.labels()) > 20)
    worker.kill()
    worker.wait()
    stored = {name for name, _ in scene.labels()}
    assert len(stored) < CASES

    scene.site.start("worker") if scene.has_redis else scene.site.serve()
    wait_for(lambda: len(scene.labels()) > len(stored) + MOST_LOST, 30)
    scene.wait_until_finished()
    scene.assert_each_case_has_its_one_label()
    repeated = {call.fields["text"] for call in scene.provider.calls if call.attempt > 1}
    repeated -= {call.fields["text"] for call in scene.provider.calls[:2]}
    assert not repeated & stored
    assert len(repeated) <= MOST_LOST


def test_a_double_click_and_racing_workers_pay_once_and_share_one_limit(scene):
    scene.site.run("worker", "--check", exits=(1,))
    scene.serve()
    rival = scene.site.start("worker")
    wait_for(lambda: "running" in rival.log.read_text())
    for judge in (1, 2):
        scene.smoke_test(judge)
    scene.site.run("worker", "--check")
    with ThreadPoolExecutor(4) as clicks:
        landed = list(clicks.map(scene.press_start, [1, 1, 2, 2]))
    assert landed[0] == landed[1] != landed[2] == landed[3]
    scene.wait_until_finished()
    scene.assert_each_case_has_its_one_label(judges=2)
    assert (scene.provider.count, scene.provider.most_in_flight) == (2 * (CASES + 2), CONCURRENCY)


@pytest.mark.skipif(not shutil.which("redis-server"), reason="no redis-server on the PATH")
def test_runs_outlive_a_restart_of_redis(scene):
    redis = scene.site.start_redis()
    scene.serve()
    for judge in (1, 2):
        scene.smoke_test(judge)
    assert scene.health() == 200
    scene.press_start(1)
    wait_for(lambda: len(scene.labels()) > 20)
    redis.kill()
    redis.wait()
    assert scene.health() == 503
    scene.press_start(2)
    scene.site.start_redis()
    wait_for(lambda: len(scene.labels()) > CASES + 2, 30)
    scene.wait_until_finished()
    scene.assert_each_case_has_its_one_label(judges=2)
    assert scene.provider.count == 2 * (CASES + 2)


def test_the_command_labels_every_case_though_three_calls_in_ten_fail(scene):
    chance, answered = random.Random(1), []

    def answer(call):
        if chance.random() < 0.3:
            return chance.choice([error(500), error(503), error(429), error(200), Says("{", "aborted")])
        answered.append(call.fields["text"])
        return label_for(answered[-1])

    scene.provider.answer, scene.provider.latency = answer, 0.005
    done = scene.site.run("judge", "run", "p", "first", "--concurrency", 64)
    assert f"{CASES} of {CASES} cases labelled, 0 failed" in done.stdout
    scene.assert_each_case_has_its_one_label()
    assert len(answered) == CASES < scene.provider.count


def test_the_command_stops_on_a_bad_key_or_ctrl_c_and_resumes(scene):
    answer, scene.provider.answer = scene.provider.answer, lambda call: error(401, f"{KEY} is wrong")
    refused = scene.site.run("judge", "run", "p", "first", exits=(1,))
    assert "Correct LOCAL_API_KEY" in refused.stderr
    assert KEY not in refused.stdout + refused.stderr

    scene.provider.answer, scene.provider.count = answer, 0
    interrupted = scene.site.start("judge", "run", "p", "first", "--concurrency", CONCURRENCY)
    wait_for(lambda: scene.provider.count > 20)
    interrupted.send_signal(signal.SIGTERM)
    assert interrupted.wait(30) == 1
    assert scene.provider.count == len(scene.labels()) < CASES

    scene.site.run("judge", "run", "p", "first", "--concurrency", 64)
    scene.assert_each_case_has_its_one_label()
    assert scene.provider.count == CASES


@pytest.mark.service
def test_no_answer_is_lost_when_postgresql_drops_every_connection(scene):
    command = scene.site.start("judge", "run", "p", "first", "--concurrency", CONCURRENCY)
    wait_for(lambda: scene.provider.count > 20)
    others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    assert scene.query(f"SELECT pg_terminate_backend(pid) FROM {others}")
    assert command.wait(60) == 0
    scene.assert_each_case_has_its_one_label()
    assert scene.provider.count == CASES


@pytest.mark.once
def test_the_page_tells_a_wait_that_overtakes_slower_answers_and_a_silence_and_its_clock_goes_on(scene):
    def page():
        return scene.browser.open(f"{address}progress/").read().decode()

    def seconds():
        return scene.query("SELECT seconds FROM calibration_run WHERE state = 'running'")[0][0]

    scene.serve()
    scene.smoke_test()
    provider, answer = scene.provider, scene.provider.answer
    throttled = provider.count + 3 * CONCURRENCY
    provider.latency = lambda call: 0 if provider.calls.index(call) == throttled else 0.3
    provider.answer = lambda call: (
        error(429, Retry_After=600) if provider.calls.index(call) == throttled else answer(call)
    )
    address = scene.press_start()
    wait_for(lambda: provider.count > throttled and len(scene.labels()) == provider.count - 3)
    paused = seconds()
    wait_for(lambda: seconds() > paused + 1)
    assert "asked for fewer requests" in page() and "goes on in 10 min" in page() and "Time left" not in page()

    scene.post(f"{address}cancel/")
    provider.latency = 3600
    address = scene.press_start()
    wait_for(lambda: "has answered no call for" in page())
    assert seconds() > 5


@pytest.mark.once
def test_the_command_sees_throttles_thinking_a_small_context_and_a_new_column_through(scene):
    later = scene.site.home / "later.csv"
    later.write_text("case_id,text,branch\nc1000,c1000,new\n")
    scene.site.run("judge", "add", "p", "first", "--provider", "local", "--model", "qwen3", "--thinking")
    scene.site.run("import", "p", later)
    passing = [
        Http(402, {"error": {"code": 402, "message": "in_flight_budget_exhausted"}}, {"Retry-After": "0.1"}),
        Http(429, {"error": {"code": "insufficient_quota", "message": "You exceeded your quota.\x1b]0;title\x07"}}),
    ]
    with Provider(lambda call: passing.pop() if passing else "pass", server="vllm", context=8192) as vllm:
        scene.site.env |= vllm.env
        done = scene.site.run("judge", "run", "p", "first")
    assert f"{CASES + 1} of {CASES + 1} cases labelled" in done.stdout
    assert "“branch”, which this version does not read" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


@pytest.mark.once
def test_the_command_blames_a_407_on_the_proxy_and_goes_round_it_for_a_range_with_a_private_authority(scene, tmp_path):
    tls, authority = own_certificate(tmp_path)
    with refusing_proxy(407) as (proxy, asked), Provider(host=INTERNAL, tls=tls) as internal:
        env = {name: value for name, value in scene.site.env.items() if not name.lower().endswith("_proxy")}
        scene.site.env = env | internal.env | {"HTTPS_PROXY": f"http://{proxy}", "REQUESTS_CA_BUNDLE": str(authority)}
        assert "The proxy refused the call" in scene.site.run("judge", "run", "p", "first", exits=(1,)).stderr
        scene.site.env["NO_PROXY"] = "127.0.0.0/8"
        scene.site.run("judge", "run", "p", "first")
    assert (len(asked), internal.count) == (1, CASES)
