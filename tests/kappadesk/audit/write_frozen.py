"""Freezes and signs a few small projects by today's method, for `test_methods`. Every label in them is simulated.

    .venv/bin/python -m tests.kappadesk.audit.write_frozen

Once a method is released its file stands for what users have stored, and is never written again.
"""

# ruff: noqa: E402

import json
import lzma
import os
import tempfile
import zlib
from pathlib import Path

from server.cli.site import open_site

HOME = tempfile.TemporaryDirectory(prefix="kappadesk-frozen-")
for name in ("DATABASE_URL", "REDIS_URL"):
    os.environ.pop(name, None)
os.environ |= {"KAPPADESK_HOME": HOME.name, "DJANGO_SETTINGS_MODULE": "server.settings"}
open_site()

from kappadesk.audit import frozen, packing
from kappadesk.domain.scale import UNKNOWN
from kappadesk.study.rows import LabelRow
from labeling.models import Project
from reports.sampling import guidance
from reports.signoff import freezing, signing
from tests import build


def chance(*parts):
    """A number from 0 to 99 that these parts fix."""
    return zlib.crc32(repr(parts).encode()) % 100


def add_cases(project, numbers, about=lambda number: {}, **how):
    rows = [{"name": f"c{n:03}", "text": f"Case {n} " + "x" * chance("length", n)} | about(n) for n in numbers]
    build.add_cases(project, rows, **how)


def add_labels(project, rater, kind, numbers, truth, slips=0, **marks):
    """The rater gives the next label of the scale in `slips` cases of a hundred."""
    scale = project.asked[0].scale.labels

    def label(n):
        return scale[(scale.index(truth(n)) + 1) % len(scale)] if chance(rater, n) < slips else truth(n)

    build.imported(
        project, rows=[LabelRow(f"c{n:03}", rater, kind, label(n), simulated=True, **marks) for n in numbers]
    )


def signed(project, **options):
    project = Project.objects.get(pk=project.pk)
    report = freezing.freeze(project, "admin", frozen.ReportOptions(project.seed, **options))
    signing.sign(report, build.member(project, "reviewer"), "Simulated review.")
    return json.loads(freezing.hand_out(report, "admin"))


def systems():
    """Each verdict, typologies, a comparison by a judge, and rulings of both kinds."""
    project = build.project("Systems")

    def truth(n):
        return "pass" if chance("truth", n) < (80 if n % 2 else 30) else "fail"

    def about(n):
        return {"system": ("old", "new")[n % 2], "task_id": f"t{n // 2}", "typology": ("refund", "login")[n // 2 % 2]}

    add_cases(project, range(240), about)
    add_labels(project, "generator", "truth", range(0, 240, 4), truth)
    add_labels(project, "first", "human", range(200), truth)
    add_labels(project, "second", "human", range(40), truth, slips=10)
    add_labels(project, "first", "human", [200], lambda n: UNKNOWN)
    add_labels(project, "reviewer-1", "human", range(20), truth, adjudicated=True)
    add_labels(project, "reviewer-2", "human", range(20, 41), truth, adjudicated=True, blind=False)
    add_labels(project, "careful", "judge", range(240), truth, slips=3)
    add_labels(project, "hasty", "judge", range(240), truth, slips=40)
    add_labels(project, "partial", "judge", range(30), truth, slips=10)
    return {"verdicts": signed(project), "comparison": signed(project, judge="careful", compare=("old", "new"))}


def grades():
    """An uneven ordinal scale, in clusters."""
    project = build.project("Grades", ("1", "2", "5", "6"), ordinal=True)

    def truth(n):
        return "1256"[chance("grade", n) % 4]

    add_cases(project, range(120), lambda n: {"cluster": f"document {n // 2}"})
    add_labels(project, "first", "human", range(110), truth)
    add_labels(project, "second", "human", range(80, 120), truth, slips=5)
    add_labels(project, "grader", "judge", range(120), truth, slips=6, tried=2)
    return {"grades": signed(project)}


def batches():
    """A rare class sampled by a plan, then a batch with spot checks and one with none."""
    project = build.project("Batches", ("clear", "alert"))

    def truth(n):
        return "alert" if chance("alert", n) < 15 else "clear"

    add_cases(project, range(300))
    add_labels(project, "screen", "judge", range(300), truth, slips=1)
    guidance.turn_on(project, "admin")
    add_labels(project, "first", "human", [n for n in range(300) if n % 3 == 0 or truth(n) == "alert"], truth)
    for name, numbers in (("February", range(300, 360)), ("March", range(360, 380))):
        add_cases(project, numbers, lambda n, name=name: {"batch": name})
        add_labels(project, "screen", "judge", numbers, truth, slips=1)
    add_labels(project, "first", "human", range(300, 330), truth)
    listed = signed(project)
    packing.MOST_LISTED = 0
    return {"batches": listed, "packed": signed(project)}


target = Path(__file__).with_name(f"method-{frozen.METHOD}.json.xz")
target.write_bytes(lzma.compress(json.dumps(systems() | grades() | batches()).encode()))
print(f"Wrote {target.name}, of {target.stat().st_size:,} bytes.")
