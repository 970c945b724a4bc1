"""A certified judge, the cases that arrive after it, and the passing of time."""

from datetime import datetime, timedelta
from unittest import mock

from django.utils import timezone

from kappadesk.study.rows import CaseRow, LabelRow
from tests import build
from tests.reports import scene


def arrive(project, numbers, judge=scene.truth_of, human=(), batch="", **columns):
    """One import. The imported judge labels them all, unless it is None, and a person those in `human`."""
    cases = [CaseRow(f"c{n:04}", {"text": f"Case {n:04}"}, **columns) for n in numbers]
    rows = [LabelRow(f"c{n:04}", "judge", "judge", judge(n), version=1) for n in numbers if judge]
    rows += [LabelRow(f"c{n:04}", "bea", "human", scene.truth_of(n)) for n in human]
    build.imported(project, cases, rows, batch=batch)
    project.refresh_from_db()


def certified(judge=scene.truth_of, **columns):
    project = build.project()
    arrive(project, range(60), judge, range(60), **columns)
    return project


def wrong(number):
    return scene.other(scene.truth_of(number))


def later(**passed):
    """Django's clock, put forward from the real one. The database's own clock stays."""

    class Clock(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(**passed)

    return mock.patch.object(timezone, "datetime", Clock)
