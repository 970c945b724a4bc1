"""The `judge` commands that call no model."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import visible
from server.cli.judge_options import (
    VERSION_NUMBER,
    criterion_option,
    judge_named,
    project_argument,
    say,
    title,
    version_of,
)
from server.cli.site import open_project

if TYPE_CHECKING:
    from labeling.models import Criterion


@click.command("list", help=_("List the judges with their verdicts and costs, and mark the cheapest that passes."))
@project_argument
@criterion_option
def list_(project_name: str, criterion: str | None) -> None:

    project = open_project(project_name)
    from labeling import criteria

    for each in [criteria.named(project, criterion)] if criterion else project.asked:
        print_ranking(each)


def print_ranking(criterion: "Criterion") -> None:
    from calibration import amounts
    from calibration.models import VersionState
    from kappadesk.render import figures
    from reports.judges import ranking

    entries = ranking.entries(criterion)
    if criterion.query:
        say(f"{criterion.name}:")
    for entry in entries:
        verdict, (cost, seconds, _calls) = entry.verdict, entry.measured
        latest = entry.latest
        parts = [
            verdict and figures.verdict_of(verdict),
            entry.version.state != VersionState.IN_FORCE and entry.version.get_state_display(),
            verdict and verdict.human and figures.kappa_of(verdict),
            cost is not None and _("{cost} for 1,000 cases").format(cost=amounts.dollars(cost)),
            seconds is not None and _("{time} a call").format(time=amounts.latency(seconds)),
            entry.cheapest and _("the cheapest that is trustworthy"),
            entry.version.judge.simulated and _("simulated"),
            latest != entry.version and _("version {number} is a draft").format(number=latest.number),
        ]
        say(f"{entry.version.title}: {' · '.join(str(part) for part in parts if part)}")
    if retired := list(criterion.judges.exclude(retired=None).order_by("name").values_list("name", flat=True)):
        say(_("Retired: {judges}.").format(judges=", ".join(retired)))
    elif not entries:
        say(_("No judge yet."))


@click.command(help=_("Put a version in force, so that reports speak of it. The judge's other drafts are set aside."))
@project_argument
@click.argument("name")
@click.argument("number", metavar="VERSION", type=VERSION_NUMBER)
@criterion_option
def use(project_name: str, name: str, number: int, criterion: str | None) -> None:

    version = version_of(judge_named(project_name, name, criterion), number)
    from calibration import states
    from labeling import log

    states.use(version, log.COMMAND_LINE)
    say(_("{version} is in force.").format(version=title(version)))
    if not version.has_labels():
        say(_("It has labelled no case yet, so it is gated until it has run."), err=True)


@click.command(help=_("Rename a judge. Frozen reports keep the name of their day."))
@project_argument
@click.argument("name")
@click.argument("new_name")
@criterion_option
def rename(project_name: str, name: str, new_name: str, criterion: str | None) -> None:

    judge = judge_named(project_name, name, criterion)
    from calibration import names
    from labeling import log

    names.rename(judge, new_name, log.COMMAND_LINE)
    say(_("“{old}” is now called “{name}”.").format(old=name, name=judge.name))


@click.command(help=_("Take a judge out of reports. It keeps its labels, and still counts as tried."))
@project_argument
@click.argument("name")
@criterion_option
def retire(project_name: str, name: str, criterion: str | None) -> None:

    judge = judge_named(project_name, name, criterion)
    from calibration import states
    from labeling import log

    states.set_retired(judge, True, log.COMMAND_LINE)
    say(_("“{name}” is retired. `kappadesk judge restore` brings it back.").format(name=judge.name))


@click.command(help=_("Bring a retired judge back."))
@project_argument
@click.argument("name")
@criterion_option
def restore(project_name: str, name: str, criterion: str | None) -> None:

    judge = judge_named(project_name, name, criterion)
    from calibration import states
    from labeling import log

    states.set_retired(judge, False, log.COMMAND_LINE)
    say(_("“{name}” is back.").format(name=judge.name))


@click.command(help=_("Write a version as JSON, to run it elsewhere: messages, model, parameters and reading rule."))
@project_argument
@click.argument("name")
@click.option("--version", "number", type=VERSION_NUMBER, help=_("By default, the version in force."))
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help=_("By default, standard output."))
@criterion_option
def export(project_name: str, name: str, number: int | None, out: Path | None, criterion: str | None) -> None:

    judge = judge_named(project_name, name, criterion)
    from calibration import states
    from labeling import log
    from reports.judges import portable

    version = version_of(judge, number) if number else states.current(judge) or judge.latest
    text = portable.hand_out(version, log.COMMAND_LINE)
    if version.examples:
        say(_("The file holds the labels of its worked examples."), err=True)
    if out is None:
        # A file gets every character; a terminal would obey some of them.
        click.echo((visible(text) if sys.stdout.isatty() else text).encode(), nl=False)
        return
    try:
        out.write_bytes(text.encode())
    except OSError as fault:
        raise Refusal("cannot_write", _("{path} cannot be written: {why}."), path=out, why=fault.strerror) from None
    say(_("Wrote {version} to {path}.").format(version=title(version), path=out))
