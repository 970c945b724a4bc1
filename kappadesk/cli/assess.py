import gc
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kappadesk.cli.file_options import file_options, read_files
from kappadesk.cli.report_options import EXIT_CODES, chosen, finish, report_options
from labeling.refusal import Refusal

if TYPE_CHECKING:
    from kappadesk.files import Options


@click.command(epilog=EXIT_CODES)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@report_options
@file_options
def assess(
    files: tuple[str, ...],
    options: "Options",
    judges: tuple[str, ...],
    compare: tuple[str, str] | None,
    success: str,
    seed: int | None,
    format: str,
) -> None:
    """Report on the labels in FILE..., with no database."""
    # The rows hold no cycles and live to the end, so looking for garbage among them is time lost.
    gc.disable()
    click.get_current_context().call_on_close(gc.enable)
    click.get_current_context().call_on_close(gc.freeze)
    from labeling.policy import Policy
    from reports.core.build import build_report
    from reports.core.report import OptionError
    from reports.core.rows import StudyError
    from reports.core.study import Study
    from reports.narrowing import narrowed
    from reports.render import About
    from reports.render.controls import one_line

    judge, only = chosen(judges)
    batch = read_files(files, options)
    try:
        study = narrowed(Study.from_rows(batch.scale, batch.cases, batch.labels), only)
        report = build_report(study, Policy(), seed or 0, judge, compare, success)
    except (OptionError, StudyError) as error:
        raise Refusal(one_line(str(error))) from None
    finish(report, About(", ".join(Path(file).name for file in files)), format)
