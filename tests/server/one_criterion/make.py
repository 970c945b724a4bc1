"""Has the last version with one criterion a project write `site.tar.xz`. Every label in it is simulated.

    git worktree add ../before de9dcb7 && python tests/server/one_criterion/make.py ../before

The site stands for what users have stored, so a test that fails on it is never mended by making it again.
"""

import os
import random
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

HOME = Path(tempfile.mkdtemp())
SCALE = ("pass", "fail", "Not applicable")
AT_THE_DESK = """
import django; django.setup()
from labeling import adjudication, projects
from labeling.models import Project
from tests import build

project = Project.objects.get()
projects.set_overlap(project, 100, 2, "admin")
for name, value in (("ann", "pass"), ("bea", "fail")):
    build.label(build.member(project, name), {"c100": value})
adjudication.rule(build.member(project, "reviewer"), project.cases.get(name="c100"), "fail", "Read again.")
"""
draws = random.Random(1)


def python(*words):
    own = {"KAPPADESK_HOME": str(HOME), "DJANGO_SETTINGS_MODULE": "server.settings", "PYTHONPATH": sys.argv[1]}
    env = {"PATH": os.environ["PATH"], **own}
    done = subprocess.run([sys.executable, *words], env=env, cwd=HOME, stdout=subprocess.PIPE, text=True)
    assert done.returncode in (0, 3, 4), words
    return done.stdout


def upload(name, numbers, labelled, *options):
    rows = ["id,text,human,judge,truth,simulated"]
    for place, number in enumerate(numbers):
        truth = draws.choice(SCALE)
        judge = truth if draws.random() < 0.93 else draws.choice(SCALE)
        rows.append(f"c{number},The case number {number},{truth if place < labelled else ''},{judge},{truth},true")
    (HOME / name).write_text("\n".join(rows))
    python("-m", "kappadesk", "import", "p", name, *options)


(HOME / "secret").write_text("the secret of a test fixture, which guards nothing")
upload("first.csv", range(120), 100)
upload("wrong.csv", range(200, 220), 20, "--batch", "wrong")
python("-m", "kappadesk", "undo", "p", "--yes")
python("-c", AT_THE_DESK)
(HOME / "before.json").write_text(python("-m", "kappadesk", "report", "p", "--format", "json"))
upload("later.csv", range(300, 330), 10, "--batch", "later")
(HOME / "report.json").write_text(python("-m", "kappadesk", "report", "p", "--format", "json"))
with closing(sqlite3.connect(HOME / "kappadesk.sqlite3")) as database:
    database.executescript("PRAGMA journal_mode = DELETE; VACUUM")
with tarfile.open(Path(__file__).with_name("site.tar.xz"), "w:xz") as package:
    for name in ("secret", "kappadesk.sqlite3", "before.json", "report.json"):
        package.add(HOME / name, name)
