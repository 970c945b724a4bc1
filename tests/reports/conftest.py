import pytest

from tests.provider import Provider
from tests.reports import scene


@pytest.fixture
def model(db, monkeypatch):
    """The local provider, on loopback. It is faultless until a test replaces its `answer`."""
    with Provider(scene.wrong_on(0), remember=False) as loopback:
        for name, value in loopback.env.items():
            monkeypatch.setenv(name, value)
        yield loopback
