"""Faults done to a real site while people label, a judge runs, cases arrive and a reviewer refreshes the report.

KAPPADESK_FAULT_CASES makes the pool larger, so that a kill falls in the middle of heavier work.
"""

import http.client
import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from tests.provider import Provider
from tests.sites import free_port, wait_for

LABELS, ANSWERS, ANNOTATORS = 120, 100, 30
CASES = int(os.environ.get("KAPPADESK_FAULT_CASES", 400))
SET_UP = f"""
from server.cli.site import open_project
project = open_project("p")
from calibration import runs, versions
from labeling import links, projects, tokens
from tests import build
projects.set_overlap(project, 0, 2, "test")
for name in ["reviewer", *(f"person{{number}}" for number in range({ANNOTATORS}))]:
    print(name, links.issue("sign_in", user=build.member(project, name).user))
admin = build.member(project, "admin")
print("token", tokens.issue(admin, "feed", admin.role))
version = versions.add_judge(project.asked[0], "judge", "test", provider="local", model="m")
runs.start(version, "test", concurrency=4, limit={ANSWERS})
build.criterion(project, "tone")
"""
STORED = """
import json
from server.cli.site import open_project
project = open_project("p")
from calibration.models import JudgeLabel
labels = project.human_labels.filter(superseded=None).order_by("case__name", "criterion__number")
print(json.dumps([
    list(labels.values_list("case__name", "rater", "value")),
    JudgeLabel.objects.count(),
    list(project.cases.filter(name__startswith="c0").values_list("name", flat=True)),
]))
"""


def token_on(page):
    return dict(re.findall(r'name="(csrfmiddlewaretoken)" value="([^"]*)"', page))


class Crowd:
    def __init__(self, site):
        self.site, self.acknowledged, self.fed, self.failures = site, [], [], Counter()
        # Once finishing, each sees its present request through. Once stopping, it gives that up too.
        self.finishing, self.stopping = threading.Event(), threading.Event()
        cases, labels, numbers = site.home / "cases.csv", site.home / "labels.csv", range(1, CASES + 1)
        cases.write_text("case_id,text\n" + "".join(f"c{n},Case c{n}.\n" for n in numbers))
        labels.write_text("case_id,other\n" + "".join(f"c{n},{('pass', 'fail')[n % 2]}\n" for n in numbers))
        site.run("import", "p", cases, "--scale", "pass,fail")
        site.run("import", "p", labels, "--judge-column", "other")
        self.links = dict(map(str.split, site.python(SET_UP).splitlines()))
        self.token = self.links.pop("token")

    def __enter__(self):
        self.threads, self.browsers = [threading.Thread(target=self.feed, daemon=True)], {}
        for name, link in self.links.items():
            browser = self.browsers[name] = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
            browser.open(self.site.url + link)
            work = self.review if name == "reviewer" else self.label
            self.threads.append(threading.Thread(target=work, args=(name, browser), daemon=True))
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.finishing.set()
        self.stopping.set()
        for thread in self.threads:
            thread.join()

    def insist(self, browser, path, form=None, headers=()):
        """As a person would: read what went wrong, and try the same again."""
        body = urllib.parse.urlencode(form).encode() if isinstance(form, dict) else form
        while not self.stopping.is_set():
            try:
                request = urllib.request.Request(
                    urllib.parse.urljoin(f"{self.site.url}/p/p/", path), body, dict(headers)
                )
                return browser.open(request, timeout=60).read().decode()
            except urllib.error.HTTPError as refusal:
                said = refusal.read().decode()
                self.failures[next(iter(re.findall(r'(?:<p>|"detail": ")([^<"]*)', said)), said)] += 1
            except (OSError, http.client.HTTPException):
                self.failures["no connection"] += 1
            time.sleep(0.2)
        return ""

    def label(self, name, browser):
        page = self.insist(browser, "label/")
        token = token_on(page)
        while not self.finishing.wait(0.7) and (case := re.search(r"Case (c\d+)\.", page)):
            form = token | dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', page))
            form["label"], form["label2"] = [("pass", "fail"), ("fail", "pass")][len(self.acknowledged) % 2]
            if page := self.insist(browser, "label/", form, {"HX-Request": "true"}):
                self.acknowledged.append((case[1], name, form["label"], form["label2"]))

    def review(self, name, browser):
        while not self.finishing.wait(1):
            self.insist(browser, "report/")

    def feed(self):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        while not self.finishing.wait(0.5):
            name = f"c0{len(self.fed)}"
            body = json.dumps({"cases": [{"case_id": name, "content": {"text": f"Case {name}."}}]}).encode()
            if self.insist(urllib.request.build_opener(), "/api/v1/projects/p/cases", body, headers):
                self.fed.append(name)

    def form(self, **fields):
        """With the reviewer's token."""
        return token_on(self.insist(self.browsers["reviewer"], "frozen/")) | fields

    def begin_to_freeze(self):
        """Returns once the job is asked for. The reviewer does not stay to see it end."""
        browser, form = self.browsers["reviewer"], self.form()
        request = urllib.request.Request(f"{self.site.url}/p/p/frozen/new/", urllib.parse.urlencode(form).encode())

        def press():
            with suppress(OSError, http.client.HTTPException):
                browser.open(request)

        threading.Thread(target=press, daemon=True).start()
        wait_for(lambda: "/jobs/1/" in self.insist(browser, "jobs/"))

    def let_them_work(self):
        so_far = len(self.acknowledged)
        wait_for(lambda: len(self.acknowledged) > so_far + 30)

    def assert_nothing_lost_or_doubled(self):
        self.let_them_work()
        wait_for(lambda: len(self.acknowledged) >= LABELS, 120)
        self.finishing.set()
        wait_for(lambda: not any(thread.is_alive() for thread in self.threads))
        wait_for(lambda: f"{ANSWERS} of {ANSWERS}" in self.insist(self.browsers["reviewer"], "runs/1/"), 120)
        human, judged, fed = json.loads(self.site.python(STORED))
        both = [[case, name, value] for case, name, *values in sorted(self.acknowledged) for value in values]
        assert sorted(human, key=lambda label: label[0]) == both
        assert len({case for case, *_ in self.acknowledged}) == len(self.acknowledged)
        assert judged == CASES + ANSWERS
        assert self.fed and sorted(fed) == sorted(self.fed)


@pytest.fixture
def provider(site):
    """It holds half of its answers back until `fault_over` is set, so a fault always falls within the run."""
    calls, fault_over = itertools.count(), threading.Event()

    def answer(call):
        if next(calls) >= ANSWERS // 2:
            fault_over.wait()
        return "pass"

    with Provider(answer, latency=0.15) as started:
        site.env |= started.env
        started.fault_over = fault_over
        yield started
        fault_over.set()


def test_kill_9_of_the_server(site, provider):
    crowd, server = Crowd(site), site.serve()
    with crowd:
        crowd.let_them_work()
        crowd.begin_to_freeze()
        server.kill()
        server.wait()
        site.serve()
        provider.fault_over.set()
        crowd.assert_nothing_lost_or_doubled()
        frozen = wait_for(
            lambda: set(re.findall(r"frozen/(\d+)/", crowd.insist(crowd.browsers["reviewer"], "frozen/"))), 120
        )
        file = site.home / "frozen.json"
        file.write_text(crowd.insist(crowd.browsers["reviewer"], "frozen/1/download/", crowd.form(confirmed="on")))
    assert frozen == {"1"}
    site.run("verify", file)
    assert set(crowd.failures) == {"no connection"}


@pytest.fixture
def own_postgres(site):
    """A function that starts a PostgreSQL of this test's own, which the site then uses."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    assert found, "PostgreSQL's server programs are not installed"
    programs, port = Path(found).resolve().parent, free_port()
    with tempfile.TemporaryDirectory() as folder:
        # PostgreSQL refuses to run as root.
        how = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:
            shutil.chown(folder, how.setdefault("user", "nobody"))
        subprocess.run([programs / "initdb", "-D", folder, "-U", "test", "-E", "UTF8", "--no-sync"], check=True, **how)
        site.env["DATABASE_URL"] = f"postgres://test@127.0.0.1:{port}/postgres"
        started = []

        def start():
            options = ["-D", folder, "-h", "127.0.0.1", "-p", str(port), "-k", ""]
            started.append(subprocess.Popen([programs / "postgres", *options], **how))
            ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port), "-U", "test"]
            wait_for(lambda: subprocess.run(ready).returncode == 0)
            return started[-1]

        yield start
        started[-1].send_signal(signal.SIGQUIT)
        started[-1].wait()


@pytest.mark.service
def test_a_crash_of_postgresql_and_of_redis(site, provider, own_postgres):
    postgres, redis = own_postgres(), site.start_redis()
    crowd = Crowd(site)
    site.serve()
    site.start("worker")
    with crowd:
        wait_for(lambda: provider.count)
        crowd.let_them_work()
        postgres.send_signal(signal.SIGQUIT)
        redis.kill()
        postgres.wait()
        redis.wait()
        wait_for(lambda: crowd.failures.total() > ANNOTATORS)
        own_postgres()
        site.start_redis()
        provider.fault_over.set()
        crowd.assert_nothing_lost_or_doubled()
    assert set(crowd.failures) == {"The database is not answering. Wait a moment and try again."}


@pytest.fixture
def small_disk(site):
    if site.database:
        pytest.skip("with PostgreSQL the labels are not on this disk")
    disk = site.home / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk takes root on Linux")
    site.env["KAPPADESK_HOME"] = str(disk)
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk(site, provider, small_disk):
    crowd, filler = Crowd(site), small_disk / "filler"
    site.serve()
    with crowd:
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(16 * 1024**2))
        wait_for(lambda: crowd.failures.total() > ANNOTATORS)
        filler.unlink()
        provider.fault_over.set()
        crowd.assert_nothing_lost_or_doubled()
    assert {sentence.partition(",")[0] for sentence in crowd.failures} == {"The server cannot write to its disk"}
