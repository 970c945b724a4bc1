"""A site with batches, an undo and a ruling, as `make.py` had it written, upgraded by today's command."""

import json
import os
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.sites import Site

UNDO_AND_REPORT = """
import json, django; django.setup()
from labeling.models import Project
from reports.verdicts.reporting import reports_on
from server.cli.site import open_site
from server.transfer import undoing

open_site()
upgraded = reports_on(Project.objects.get()).report.to_dict()
undoing.undo(Project.objects.get(), None, "admin")
print(json.dumps([upgraded, reports_on(Project.objects.get()).report.to_dict()]))
"""


def figures(report):
    judge = report["judges"]["judge"]
    matrices = [judge[against]["matrix"] for against in ("human", "truth")]
    batches = {name: (own["size"], own["labelled"]) for name, own in judge["batches"].items()}
    return report["scale"], report["counts"], judge["verdict"], judge["contenders"], matrices, batches


@pytest.mark.skipif("DATABASE_URL" in os.environ, reason="the stored site is on SQLite")
def test_it_keeps_its_figures_and_its_last_import_can_still_be_undone(tmp_path):
    with tarfile.open(Path(__file__).with_name("site.tar.xz")) as package:
        for entry in package:
            (tmp_path / entry.name).write_bytes(package.extractfile(entry).read())
    with closing(sqlite3.connect(tmp_path / "kappadesk.sqlite3", isolation_level=None)) as database:
        # As if later projects had been deleted. Their logs stay, so their keys must not be given out again.
        database.execute("UPDATE sqlite_sequence SET seq = 7 WHERE name = 'labeling_project'")
        upgraded, undone = json.loads(Site(tmp_path).python(UNDO_AND_REPORT))
        assert database.execute("SELECT seq FROM sqlite_sequence WHERE name = 'labeling_project'").fetchone() == (7,)
    assert figures(upgraded) == figures(json.loads((tmp_path / "report.json").read_text()))
    scale, counts, verdict, contenders, *rest = figures(json.loads((tmp_path / "before.json").read_text()))
    assert figures(undone) == (scale, counts, verdict, contenders + 1, *rest)
