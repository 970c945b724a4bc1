import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.db import connections

from labeling import jobs
from server.cli.site import record_migrations
from server.jobs import working
from tests.sites import Site, free_port, listens, wait_for

SHARED = Path(__file__).resolve().parents[2] / "shared"
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
# Tests read English, whatever the developer's locale.
os.environ["KAPPADESK_LANGUAGE"] = "en"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        stores = {"db", "transactional_db", "live_server", "migrated_site", "upgraded"} & set(item.fixturenames)
        if not (stores or item.get_closest_marker("django_db") or item.get_closest_marker("service")):
            item.add_marker(pytest.mark.once)


def pytest_collection_finish():
    # All that is loaded by now stays, so no collection of garbage need go through it again.
    gc.freeze()


def pytest_runtest_setup(item):
    needs = {
        "browser": (CHROMIUM, "no Chromium on the PATH"),
        "service": (os.environ.get("DATABASE_URL") and os.environ.get("REDIS_URL"), "needs DATABASE_URL and REDIS_URL"),
    }
    for marker, (present, reason) in needs.items():
        if item.get_closest_marker(marker) and not present:
            required = marker in os.environ.get("KAPPADESK_TESTS_REQUIRED", "").split(",")
            (pytest.fail if required else pytest.skip)(reason)


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """The tables are made straight from the models, as a new site's are."""
    with django_db_blocker.unblock():
        record_migrations()


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return SHARED


@pytest.fixture(scope="session")
def migrated_site(tmp_path_factory):
    made = Site(tmp_path_factory.mktemp("site"))
    made.python("from server.cli.site import open_site; open_site()")
    yield made
    made.close()


@pytest.fixture
def site(tmp_path_factory, migrated_site):
    made = Site(tmp_path_factory.mktemp("site"), like=migrated_site)
    yield made
    made.close()


@pytest.fixture(scope="session")
def sign_on_provider():
    """It has a process of its own, since it needs an older Authlib than ours: see scripts/setup."""
    port, older = free_port(), Path(__file__).parents[1] / ".venv/older-authlib"
    command = [sys.executable, "-m", "oidc_provider_mock", "--port", str(port), "--require-nonce", "true"]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(older)}, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: listens(port))
        yield f"http://127.0.0.1:{port}"
        process.kill()


@pytest.fixture
def issuer(sign_on_provider, settings):
    """The address of a real OpenID Connect provider, which the site now uses."""
    settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = sign_on_provider, "kappadesk", "secret"
    return sign_on_provider


@pytest.fixture
def page(monkeypatch):
    """A Chromium tab. A script error or a breach of the content security policy fails the test."""
    from playwright.sync_api import sync_playwright

    # Playwright runs an event loop in this thread, which Django would take for asynchronous code.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        tab = browser.new_context(viewport={"width": 1280, "height": 800}).new_page()
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield tab
        browser.close()
        # Those opened meanwhile belong to that loop, and would be out of reach after it.
        connections.close_all()
    assert not faults


@pytest.fixture(autouse=True)
def prompt_worker(monkeypatch):
    """A page that waits for its job gets it done. Sites in other processes have real workers."""

    def do(job):
        working.work(working.Lease.claim(job.pk))
        job.refresh_from_db()

    monkeypatch.setattr(jobs, "wait", do)
