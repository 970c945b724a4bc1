from typing import TYPE_CHECKING, Any

import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line, visible
from server.cli import judge_upkeep as upkeep
from server.cli.judge_add import add
from server.cli.judge_options import (
    VERSION_NUMBER,
    connection_and_model,
    criterion_option,
    judge_named,
    judges_named,
    project_argument,
    say,
    title,
    version_of,
)
from server.cli.judge_suggest import accept, suggest
from server.cli.waiting import see_through

if TYPE_CHECKING:
    from calibration.models import Run, Version

judge = click.Group(
    "judge",
    [add, suggest, accept, upkeep.list_, upkeep.use, upkeep.rename, upkeep.retire, upkeep.restore, upkeep.export],
    help=_("Add judges, run them, and choose the version in force."),
)


@judge.command(
    help=_(
        "Run the latest version of a judge on the cases that it has not labelled, and wait for it.\n\nExits 0 "
        "when every case has a label or a listed failure, and 1 if the run stopped or the version has no "
        "label."
    )
)
@project_argument
@click.argument("name")
@click.option(
    "--limit", type=click.IntRange(1, 10**9), help=_("Only the first N cases: labelled ones, then the queue's next.")
)
@click.option("--concurrency", type=click.IntRange(1), help=_("Calls in flight at once."))
@click.option(
    "--cap", type=float, help=_("The most that the run may cost, in US dollars. By default 3 × the estimate.")
)
@click.option(
    "--token-cap", type=int, help=_("The most tokens for calls that have no price. By default 3 × the estimate.")
)
@click.option(
    "--dry-run", is_flag=True, help=_("Show the prompt, where it would go and what it should cost; send nothing.")
)
@click.option("--version", "number", type=VERSION_NUMBER, help=_("By default, its newest draft or version in force."))
@click.option("--criterion", metavar="NAME", help=_("By default, the judge of this name runs for each criterion."))
def run(project_name: str, name: str, number: int | None, criterion: str | None, **options: Any) -> None:
    judges = judges_named(project_name, name, criterion)
    for version in [version_of(each, number) for each in [one for one in judges if not one.retired] or judges]:
        _run(version, **options)


@judge.command("try", help=_("Run a judge's prompt on other models, on the cases that people have labelled."))
@project_argument
@click.argument("name")
@click.option(
    "--model",
    "models",
    required=True,
    multiple=True,
    metavar="[CONNECTION:]ID",
    help=_("Repeat it for each model. The connection is the judge's own unless you name another."),
)
@click.option("--version", "number", type=VERSION_NUMBER, help=_("By default, its newest draft or version in force."))
@click.option("--cap", type=float, help=_("The most that each run may cost, in US dollars."))
@criterion_option
def try_(
    project_name: str, name: str, models: tuple[str, ...], number: int | None, cap: float | None, criterion: str | None
) -> None:

    source = version_of(judge_named(project_name, name, criterion), number)
    from calibration import runs
    from calibration.models import State
    from labeling import log
    from reports.judges import other_models
    from reports.tuning import revisions

    pairs = [connection_and_model(each, source) for each in models]
    cases, unfinished = revisions.labelled(source.judge.criterion).everything, []
    for version in other_models.enter(source, pairs, log.COMMAND_LINE):
        try:
            started = runs.start(version, log.COMMAND_LINE, cases=cases, cap=cap, reserved=True)
        except runs.NothingToDo:
            continue
        see_through(started)
        try:
            _sum_up(started)
        except Refusal as refusal:
            if started.state == State.CANCELLED:
                raise
            say(refusal, err=True)
            unfinished.append(version.judge.name)
    upkeep.print_ranking(source.judge.criterion)
    if unfinished:
        raise Refusal("stopped", _("These did not finish: {judges}."), judges=one_line(", ".join(unfinished)))


def _run(version: "Version", limit: int | None, dry_run: bool, **options: Any) -> None:
    from calibration import previews, runs
    from calibration.models import IMPORTED

    if version.provider == IMPORTED or not dry_run:
        runs.check(version)
    preview = previews.preview(version, limit)
    for sentence in [*previews.cautions(version), *([preview.sentence] if preview.estimate.cases else [])]:
        say(sentence, err=True)
    if dry_run:
        click.echo(visible("\n\n".join(message["content"] for message in preview.messages)))
        return
    try:
        started = _start(version, limit, options)
    except runs.NothingToDo as nothing:
        say(nothing)
        _tell_if_draft(version)
        return
    if not preview.estimate.price:
        say(_("Calls that state no cost are capped at {tokens:,} tokens.").format(tokens=started.token_cap), err=True)
    see_through(started)
    _sum_up(started)


def _start(version: "Version", limit: int | None, options: dict[str, Any]) -> "Run":
    """Join the run that is under way, resume the one that ended early, or start one."""
    from calibration import runs
    from calibration.models import Purpose, State
    from labeling import locking, log

    earlier = version.runs.filter(purpose=Purpose.LABEL, state=State.RUNNING).first()
    if not earlier:
        return runs.start_or_resume(version, log.COMMAND_LINE, limit=limit, reserved=True, **options)
    if limit == earlier.limit and all(options[name] in (None, getattr(earlier, name)) for name in options):
        return earlier
    # One transaction: a command that is refused, or has nothing to do, leaves the run under way as it was.
    with locking.turn(version.judge.project):
        runs.cancel(earlier, log.COMMAND_LINE)
        run = runs.start(version, log.COMMAND_LINE, limit=limit, reserved=True, **options)
    say(_("A run with other options was under way. This one takes its place."), err=True)
    return run


def _sum_up(run: "Run") -> None:
    """Raises Refusal if the run ended early, or its version has no label."""
    from calibration import amounts, runs
    from calibration.models import State

    cost = amounts.cost(run.cost, run.unpriced_tokens)
    sentence = _("{version}: {labelled:,} of {total:,} cases labelled, {failed:,} failed, cost {cost}.")
    say(
        sentence.format(
            version=title(run.version), labelled=run.labelled, total=run.total, failed=run.failed, cost=cost
        )
    )
    for cause, count, example in runs.causes(run):
        detail = _("For one of them: {detail}").format(detail=example) if example and count > 1 else example
        say(f"{count:>7,}  {cause} {detail}".rstrip())
    _tell_if_draft(run.version)
    if run.state == State.CANCELLED:
        raise Refusal("cancelled", _("The run was cancelled. The same command resumes it."))
    if run.state != State.FINISHED:
        sentence = {
            "cap": _("{why} The same command with a higher --cap resumes it."),
            "token_cap": _("{why} The same command with a higher --token-cap resumes it."),
        }.get(run.reason.get("code"), _("{why} The same command resumes it."))
        raise Refusal("stopped", sentence, why=one_line(run.note))
    if run.failed:
        say(_("The same command retries the failures alone."), err=True)
        if not run.version.has_labels():
            raise Refusal("no_label", _("No case got a label."))


def _tell_if_draft(version: "Version") -> None:
    from calibration import states
    from calibration.models import VersionState

    version.refresh_from_db(fields=["state"])
    if version.state == VersionState.DRAFT and version.has_labels():
        sentence = _("{version} is a draft, so no report speaks of it. {why} `kappadesk judge use` puts it in force.")
        say(sentence.format(version=title(version), why=states.why_draft(version)), err=True)
