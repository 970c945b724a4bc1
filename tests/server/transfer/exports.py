"""Exporting a project, and holding the export to it."""

import tempfile
from json import loads
from pathlib import Path

from click.testing import CliRunner

from kappadesk.audit import verification
from kappadesk.files import File, read
from reports.signoff import freezing
from reports.verdicts.reporting import reports_on
from server.cli import main
from server.transfer import exporting, importing


def exported(project, format):
    return [
        File(write.__name__, "".join(write(project, format)).encode()) for write in (exporting.cases, exporting.labels)
    ]


def assessed(files):
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            Path(folder, file.name).write_bytes(file.data)
        done = CliRunner().invoke(main, ["assess", *(f"{folder}/{file.name}" for file in files), "--format", "json"])
    assert done.exit_code in (0, 3, 4), done.output
    return loads(done.stdout)


def verdicts(report):
    """Each judge's verdict and reasons, and the figures that the gate read, by criterion if there are several."""
    if "criteria" in report:
        return {name: verdicts(own) for name, own in report["criteria"].items()}
    return {
        name: (
            judge["verdict"],
            sorted(reason["code"] for reason in judge["reasons"]),
            judge["human"] and [round(judge["human"][figure], 9) for figure in ("n", "kappa", "safe_lower")],
        )
        for name, judge in report["judges"].items()
    }


def assert_export_agrees(project, format):
    """With the cases file and without, in `assess` and in a new project. Gives the project made from both files."""
    files, expected = exported(project, format), verdicts(reports_on(project).report.to_dict())
    for given in (files[1:], files):
        assert verdicts(assessed(given)) == expected
        copy, _ = importing.create_from(f"{project.slug} from {len(given)}", read(given))
        assert verdicts(reports_on(copy).report.to_dict()) == expected
    frozen = loads(freezing.hand_out(freezing.freeze(copy, "admin"), "admin"))
    assert len(copy.asked) > 1 or verdicts(frozen["report"]) == expected
    assert not any(step.mismatches for step in verification.verify(frozen))
    return copy
