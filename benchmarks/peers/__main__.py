"""Kappadesk beside Label Studio, Potato, judgegate and SciPy, measured in one run by the same client code.

    python -m benchmarks.peers [--label-studio VENV] [--potato VENV] [--judgegate VENV] [--postgres URL]
                               [--cases N] [--only ROWS]

Progress goes to stderr and a Markdown table to stdout. Repeated work is the median after a warm-up; a start, an import
and an export are timed once. Memory and processor time are the server process's, without PostgreSQL's own.
Exits 1 if a row could not be measured; a missed target shows only in the table.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.peers import labelling, potato, runs, verdicts
from benchmarks.peers.bench import Bench
from benchmarks.peers.table import Row, markdown
from benchmarks.peers.tools import Kappadesk, LabelStudio, Tool
from benchmarks.timing import say

# In this order: after a full export a person may no longer label, and the peak of memory covers the rows before it.
ROWS = {
    "start": labelling.start,
    "import": labelling.import_,
    "label": labelling.label,
    "cpu": potato.processor_time,
    "keys": labelling.keys,
    "cold": labelling.cold,
    "crowd": labelling.crowd,
    "processes": labelling.processes,
    "list": labelling.list_,
    "export": labelling.export,
    "memory": labelling.memory,
    "verdict": verdicts.verdict,
    "kappa": verdicts.kappa,
    "report": verdicts.report,
    "run": runs.judge_run,
}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("benchmarks.peers", None, __doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--label-studio", type=Path, metavar="VENV", help="where label-studio is installed")
    parser.add_argument("--potato", type=Path, metavar="VENV", help="where potato-annotation is installed")
    parser.add_argument("--judgegate", type=Path, metavar="VENV", help="where judgegate is installed")
    parser.add_argument("--postgres", metavar="URL", help="a server on which to make and drop scratch databases")
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--only", type=lambda text: text.split(","), default=ROWS, metavar="ROWS", help=",".join(ROWS))
    options = parser.parse_args()
    if unknown := set(options.only) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}: choose from {','.join(ROWS)}")
    if options.cases < 1000:
        parser.error("--cases must be at least 1000, or the rows run out of cases to label")
    return options


def _peer(venv: Path | None, package: str, notes: list[str], distribution: str = "") -> Path | None:
    """The peer's command, if it is installed there."""
    if venv is None or not (command := venv.absolute() / "bin" / package).is_file():
        notes.append(f"{package} is left out: " + (f"it is not installed in {venv}." if venv else f"give --{package}."))
        return None
    found = venv.glob(f"lib/*/site-packages/{(distribution or package).replace('-', '_')}-*.dist-info")
    notes.extend(f"{package} is version {each.stem.rpartition('-')[2]}." for each in found)
    return command


def main() -> None:
    options, notes = _options(), list[str]()
    for name in ("DATABASE_URL", "REDIS_URL"):
        os.environ.pop(name, None)
    label_studio = _peer(options.label_studio, "label-studio", notes)
    judgegate = _peer(options.judgegate, "judgegate", notes)
    potatoes = _peer(options.potato, "potato", notes, "potato-annotation")
    databases = {"SQLite": None} | ({"PostgreSQL": options.postgres} if options.postgres else {})
    rows: list[Row] = []
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        bench = Bench(folder, options.cases, options.postgres, judgegate, potatoes)
        makers: dict[str, Callable[[], Tool]] = {
            name: partial(Kappadesk, folder / name, url) for name, url in databases.items()
        }
        makers |= {LabelStudio.name: partial(LabelStudio, folder / "peer", label_studio)} if label_studio else {}
        for name, make in makers.items():
            for tool in bench.attempt(name, make).values():
                bench.tools.append(tool)
                stack.callback(tool.close)
        try:
            for name in (name for name in ROWS if name in options.only):
                say(f"Measuring: {name}")
                known, done = len(bench.faults), len(rows)
                bench.attempt("the harness", partial(rows.extend, ROWS[name](bench)))
                notes += [f"Failed in “{name}”: {fault}" for fault in bench.faults[known:]]
                for row in rows[done:]:
                    say(" | ".join(row.cells(list(databases))))
        except KeyboardInterrupt:
            bench.faults.append("interrupted")
            notes.append("The run was interrupted.")
    print(markdown(rows, list(databases)), "", *(f"- {note}" for note in notes), sep="\n")
    sys.exit(1 if bench.faults else 0)


if __name__ == "__main__":
    main()
