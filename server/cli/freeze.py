"""`kappadesk freeze`: store a report for good, and write its file."""

from pathlib import Path

import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line
from kappadesk.domain.wording import titled
from server.cli.report_options import criterion_option
from server.cli.site import open_project


@click.command(help=_("Freeze a project's report, for signing and for `verify`."))
@click.argument("project_name", metavar="PROJECT")
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help=_("Where to write the file.")
)
@criterion_option
@click.option("--judge", metavar="NAME", help=_("Only this judge. With --compare, also `human` or `truth`."))
@click.option("--part", is_flag=True, help=_("Only the cases where the judge is surest, with that cut fixed."))
@click.option("--compare", nargs=2, metavar="SYSTEM_A SYSTEM_B", help=_("Compare two systems on the same tasks."))
@click.option("--success", metavar="LABEL", help=_("What --compare counts, where the scale does not make it plain."))
@click.option("--seed", type=click.IntRange(0), metavar="N", help=_("The seed of the bootstrap's draws."))
@click.option(
    "--purpose", metavar="TEXT", default="", help=_("What the judge will be used for. The document states it.")
)
@click.option(
    "--number", type=click.IntRange(1, 2**31 - 1), help=_("Freeze nothing: write this report as it is signed.")
)
def freeze(
    project_name: str,
    out: Path,
    criterion: str | None,
    judge: str | None,
    part: bool,
    compare: tuple[str, str] | None,
    success: str | None,
    seed: int | None,
    purpose: str,
    number: int | None,
) -> None:

    if number and (criterion or judge or part or compare or purpose or seed is not None):
        raise click.UsageError(_("--number writes a report that is frozen already, so it takes no report options."))
    if part and (compare or seed is not None):
        raise click.UsageError(_("--part takes neither --compare nor --seed."))
    if not out.resolve().parent.is_dir():
        raise Refusal("no_folder", _("There is no folder {path}."), path=out.parent)
    project = open_project(project_name)
    from kappadesk.audit.frozen import ReportOptions
    from labeling import criteria, log
    from reports.confident import choosing
    from reports.signoff import freezing
    from reports.signoff.today import today

    earlier = number is not None
    if part:
        number = choosing.freeze(criteria.named(project, criterion), log.COMMAND_LINE, judge, purpose or "").number
    elif number is None:
        options = ReportOptions(project.seed if seed is None else seed, judge, compare, success)
        only = criteria.named(project, criterion) if criterion else None
        number = freezing.freeze(project, log.COMMAND_LINE, options, only, purpose).number
    report = freezing.numbered(project, number)
    state = today(report) if earlier else None
    try:
        out.write_text(freezing.hand_out(report, log.COMMAND_LINE), "utf-8")
    except OSError as fault:
        sentence = _("{path} cannot be written: {cause}. Try again with --number {number}.")
        raise Refusal("unwritable", sentence, path=out, cause=fault.strerror, number=number) from None
    sentence = _("Frozen report {number} is in {path}. Reviewers sign it on the Sign-off tab. Its digest:")
    if report.decision.signatures:
        sentence = _("Frozen report {number} is in {path}, with its signatures. Its digest:")
    elif state and state.lapsed:
        sentence = _("Frozen report {number} is in {path}. Its digest:")
    click.echo(sentence.format(number=number, path=out), err=True)
    click.echo(report.digest)
    if state:
        # The file cannot say what has happened since it was frozen.
        click.echo(titled(_("Its standing today"), state.title), err=True)
        for claim in state.claims:
            if claim.lapse:
                click.echo(one_line(titled(claim.title, claim.lapse.text)), err=True)
    if part:
        sentence = _("Once it is signed, `kappadesk in-force {project} --use {number}` sends people the other cases.")
        click.echo(sentence.format(project=project.slug, number=number), err=True)
