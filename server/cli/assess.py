import gc
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kappadesk.domain.messages import gettext as _
from server.cli.file_options import file_options, read_files
from server.cli.report_options import EXIT_CODES, finish, report_options

if TYPE_CHECKING:
    from kappadesk.files import Options


@click.command(epilog=EXIT_CODES, help=_("Report on the labels in FILE..., with no database."))
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@report_options
@file_options
def assess(
    files: tuple[str, ...],
    options: "Options",
    judges: tuple[str, ...],
    compare: tuple[str, str] | None,
    success: str | None,
    batch: str | None,
    seed: int | None,
    format: str,
    brief: bool,
) -> None:

    # The rows hold no cycles and live to the end, so looking for garbage among them is time lost.
    gc.disable()
    click.get_current_context().call_on_close(gc.enable)
    click.get_current_context().call_on_close(gc.freeze)
    from kappadesk.assessing import reports
    from kappadesk.render import About

    report = reports(read_files(files, options), judges, compare, success, batch, seed)
    finish(report, About(", ".join(Path(file).name for file in files)), format, brief)
