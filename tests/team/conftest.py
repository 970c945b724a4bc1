import hashlib
import pickle

import pytest

from kappadesk.stats import bounds
from server.transfer import pending
from tests.reports.conftest import model

__all__ = ["model"]


@pytest.fixture(autouse=True)
def imports_change_stored_cases_as_large_ones_do(monkeypatch):
    monkeypatch.setattr(pending, "FEW", 0)


@pytest.fixture(autouse=True)
def each_bound_is_drawn_once(monkeypatch):
    """The checks ask again and again for the bound of the same pairs, and its seeded draws are half of their time."""
    draw, drawn = bounds.dirichlet_bound, {}

    def remembered(table, *how):
        key = hashlib.sha256(pickle.dumps((table.pairs, table.power, how))).digest()
        if key not in drawn:
            drawn[key] = draw(table, *how)
        return drawn[key]

    monkeypatch.setattr(bounds, "dirichlet_bound", remembered)
