"""Every page, command and API call, timed against a real server, slowest first.

    python -m benchmarks.pages [--postgres URL] [--cases N ...] [--labelled PERCENT ...]

Each project has 3 judges that have labelled every case, a truth and 8 typologies, all simulated. A cell reads "first
call → median of up to 5 more"; pages share caches, so a first call is cold only in what earlier ones left undone. A
command is a whole process, and it and a form that changes something are timed once. Exits 1 if a step failed.
"""

import argparse
import itertools
import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks import data
from benchmarks.installation import Installation
from benchmarks.pages.stopwatch import Stopwatch
from benchmarks.pages.tour import Tour
from benchmarks.timing import say
from tests.provider import Provider


def measure(postgres: str | None, cases: int, percent: int) -> Stopwatch:
    watch = Stopwatch()
    with (
        watch.guard("The whole tour"),
        tempfile.TemporaryDirectory() as folder,
        Provider(lambda call: data.SCALE[0], remember=False) as provider,
        closing(Installation(Path(folder) / "site", postgres)) as site,
    ):
        site.env |= provider.env
        Tour(site, watch, cases, percent / 100).take()
    return watch


def markdown(columns: dict[str, Stopwatch]) -> str:
    slowest: dict[str, float] = {}
    for watch in columns.values():
        for name, timing in watch.timings.items():
            slowest[name] = max(slowest.get(name, 0), timing.usual)
    lines = [["Work", *columns], ["---"] * (1 + len(columns))]
    for name in sorted(slowest, key=slowest.__getitem__, reverse=True):
        lines.append([name, *(str(watch.timings.get(name, "failed")) for watch in columns.values())])
    faults = [f"- {title}: {name}: {why}" for title, watch in columns.items() for name, why in watch.faults.items()]
    return "\n".join([*(f"| {' | '.join(cells)} |" for cells in lines), "", *faults])


def main() -> None:
    parser = argparse.ArgumentParser("benchmarks.pages", None, __doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--postgres", metavar="URL", help="measure also on scratch databases of this server")
    parser.add_argument("--cases", type=int, nargs="+", default=[1000, 100_000], metavar="N")
    parser.add_argument("--labelled", type=int, nargs="+", default=[5, 90], metavar="PERCENT")
    options = parser.parse_args()
    os.environ.pop("DATABASE_URL", None)
    databases = {"SQLite": None} | ({"PostgreSQL": options.postgres} if options.postgres else {})
    columns = {}
    for database, cases, percent in itertools.product(databases, options.cases, options.labelled):
        say(title := f"{database}, {cases:,} cases, {percent}% labelled")
        columns[title] = measure(databases[database], cases, percent)
    print(markdown(columns))
    sys.exit(1 if any(watch.faults for watch in columns.values()) else 0)


if __name__ == "__main__":
    main()
