import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kappadesk.domain.messages import gettext as _
from server.cli.file_options import file_options, read_files
from server.cli.report_options import EXIT_CODES, finish, report_options

if TYPE_CHECKING:
    from kappadesk.files import Options


@contextmanager
def _short_lived() -> Iterator[None]:
    """For a command that spends most of its time starting, and whose rows live to its end."""
    gc.disable()
    # At the end of a long chain of imports it loads more slowly, as Python 3.11 keeps growing and shrinking its stack.
    import numpy.random  # noqa: F401

    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@click.command(epilog=EXIT_CODES, help=_("Report on the labels in FILE..., with no database."))
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@_short_lived()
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
    from kappadesk.assessing import reports
    from kappadesk.render import About

    report = reports(read_files(files, options), judges, compare, success, batch, seed)
    finish(report, About(", ".join(Path(file).name for file in files)), format, brief)
