from contextlib import ExitStack

import pytest

from calibration import runs, versions
from calibration.engine import driver, throttle
from tests import build
from tests.provider import MODELS, Provider


@pytest.fixture
def provider(monkeypatch):
    """Starts a loopback provider and points its variables at it. Retries are made quick."""
    monkeypatch.setattr(throttle, "backoff", lambda attempts: 0.001)
    monkeypatch.setattr(driver, "STORE_SECONDS", 0.01)
    with ExitStack() as stack:

        def start(*arguments, **options):
            started = stack.enter_context(Provider(*arguments, **options))
            for name, value in started.env.items():
                monkeypatch.setenv(name, value)
            return started

        yield start


def judge_of(kind="local", cases=6, project=None, name="judge", **settings):
    project = project or build.project(cases=cases)
    return versions.add_judge(
        project.asked[0], name, "admin", **{"provider": kind, "model": MODELS[kind][0]} | settings
    )


def finish(run):
    driver.drive(run.pk)
    run.refresh_from_db()
    return run


def run_of(version, **options):
    return finish(runs.start(version, "admin", **options))


def labels_of(version, trial=0):
    return dict(version.labels.filter(trial=trial).values_list("case__name", "value"))


def number(call):
    """The number in the text of a case made by `build.project`."""
    return int(call.fields["text"].split()[-1].rstrip("."))
