"""Faults done to a real site while eight people label, a judge runs and a reviewer refreshes the report."""

import csv
import http.client
import io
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
from pathlib import Path

import pytest

from tests.provider import Provider
from tests.sites import free_port, wait_for

CASES, ANNOTATORS = 280, 8
ADD_PEOPLE = """
from server.cli.site import open_project
project = open_project("p")
from calibration import runs, versions
from labeling import links, projects
from tests import build
projects.set_overlap(project, 0, 2, "test")
for name in ["reviewer", *(f"person{number}" for number in range(8))]:
    print(name, links.issue("sign_in", user=build.member(project, name).user))
runs.start(versions.add_judge(project.asked[0], "judge", "test", provider="local", model="m"), "test", concurrency=4)
build.criterion(project, "tone")
"""
STANDING = """
import json
from server.cli.site import open_project
labels = open_project("p").human_labels.filter(superseded=None).order_by("case__name", "criterion__number")
print(json.dumps(list(labels.values_list("case__name", "rater", "value"))))
"""


class Crowd:
    def __init__(self, site):
        self.site, self.acknowledged, self.failures, self.stopping = site, [], Counter(), threading.Event()
        cases = site.home / "cases.csv"
        cases.write_text("case_id,text\n" + "".join(f"c{n},Case c{n}.\n" for n in range(CASES)))
        site.run("import", "p", cases, "--scale", "pass,fail")
        self.links = dict(map(str.split, site.python(ADD_PEOPLE).splitlines()))

    def __enter__(self):
        self.threads = []
        for name, link in self.links.items():
            browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
            browser.open(self.site.url + link)
            work = self.review if name == "reviewer" else self.label
            self.threads.append(threading.Thread(target=work, args=(name, browser), daemon=True))
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        for thread in self.threads:
            thread.join()

    def insist(self, browser, path, form=None, headers=()):
        """As a person would: read what went wrong, and try the same again."""
        body = urllib.parse.urlencode(form).encode() if form else None
        while not self.stopping.is_set():
            try:
                request = urllib.request.Request(f"{self.site.url}/p/p/{path}", body, dict(headers))
                return browser.open(request, timeout=60).read().decode()
            except urllib.error.HTTPError as refusal:
                said = refusal.read().decode()
                self.failures[re.search(r"<p>(.*?)</p>", said)[1] if "<html" in said else said] += 1
            except (OSError, http.client.HTTPException):
                self.failures["no connection"] += 1
            time.sleep(0.2)
        return ""

    def label(self, name, browser):
        page = self.insist(browser, "label/")
        while case := re.search(r"Case (c\d+)\.", page):
            form = dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', page))
            form["label"], form["label2"] = [("pass", "fail"), ("fail", "pass")][len(self.acknowledged) % 2]
            if page := self.insist(browser, "label/", form, {"HX-Request": "true"}):
                self.acknowledged.append((case[1], name, form["label"], form["label2"]))
            time.sleep(0.1)

    def review(self, name, browser):
        while self.insist(browser, "report/"):
            time.sleep(0.5)

    def let_them_work(self):
        so_far = len(self.acknowledged)
        wait_for(lambda: len(self.acknowledged) > so_far + 30)

    def assert_nothing_lost_or_doubled(self):
        def exported(kind):
            rows = csv.DictReader(io.StringIO(self.site.run("export", "p").stdout))
            return sorted((row["case_id"], row["rater"], row["label"]) for row in rows if row["kind"] == kind)

        wait_for(lambda: len(self.acknowledged) >= CASES, 120)
        wait_for(lambda: len(exported("judge")) >= CASES, 120)
        both = [[case, name, value] for case, name, *values in sorted(self.acknowledged) for value in values]
        assert sorted(json.loads(self.site.python(STANDING)), key=lambda label: label[0]) == both
        for given in (sorted(self.acknowledged), exported("judge")):
            assert [case for case, *_ in given] == sorted(f"c{n}" for n in range(CASES))


@pytest.fixture
def provider(site):
    with Provider(lambda call: "pass", latency=0.15) as started:
        site.env |= started.env
        yield started


def test_kill_9_of_the_server(site, provider):
    crowd, server = Crowd(site), site.serve()
    with crowd:
        crowd.let_them_work()
        server.kill()
        server.wait()
        assert provider.count < CASES
        site.serve()
        crowd.assert_nothing_lost_or_doubled()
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
        crowd.assert_nothing_lost_or_doubled()
    assert {sentence.partition(",")[0] for sentence in crowd.failures} == {"The server cannot write to its disk"}
