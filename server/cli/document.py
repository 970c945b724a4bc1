"""`kappadesk document`: a frozen report's validation document."""

from pathlib import Path

import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from server.cli.site import open_project


@click.command(help=_("Write a frozen report's validation document, as printable HTML or as Word."))
@click.argument("project_name", metavar="PROJECT")
@click.option(
    "--number", type=click.IntRange(1, 2**31 - 1), metavar="N", help=_("The frozen report. By default, the latest.")
)
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html|FILE.docx",
    help=_("Where to write the document. The ending sets its format."),
)
def document(project_name: str, number: int | None, out: Path) -> None:
    from kappadesk.render.paper import FORMATS

    if (format := out.suffix.lower().removeprefix(".")) not in FORMATS:
        raise click.UsageError(_("The name of --out ends in .html or .docx. For a PDF, print either of them."))
    project = open_project(project_name)
    from reports.document import outline
    from reports.signoff import freezing

    report = freezing.numbered(project, number)
    written = outline.write(report, format)
    try:
        out.write_bytes(written)
    except OSError as fault:
        raise Refusal("unwritable", _("{path} cannot be written: {cause}."), path=out, cause=fault.strerror) from None
    click.echo(
        _("The document of frozen report {number} is in {path}.").format(number=report.number, path=out), err=True
    )
