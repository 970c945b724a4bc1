"""`judge suggest` searches for a better prompt, and `judge accept` makes it the next version."""

import signal
import time
from typing import TYPE_CHECKING, Any

import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line, visible
from server.cli.judge_options import (
    VERSION_NUMBER,
    connection_and_model,
    criterion_option,
    judge_named,
    project_argument,
    say,
    title,
    version_of,
)

if TYPE_CHECKING:
    from reports.models import Suggestion

_MARKED = {"same": "{}", "added": "{{+{}+}}", "removed": "[-{}-]"}


@click.command(
    help=_(
        "Have a model search for a better prompt on the tuning cases, which that spends.\n\nExits 0 with a "
        "suggestion, and 1 with none."
    )
)
@project_argument
@click.argument("name")
@click.option(
    "--model",
    required=True,
    metavar="[CONNECTION:]ID",
    help=_("The model that writes the prompts. The connection is the judge's own unless you name another."),
)
@click.option("--cap", type=float, help=_("The most that the search may cost, in US dollars. By default 5."))
@click.option("--token-cap", type=int, help=_("The most tokens for calls that have no price. By default 5,000,000."))
@click.option("--rounds", type=click.IntRange(1, 50), help=_("The most prompts to write. By default 8."))
@click.option("--dry-run", is_flag=True, help=_("Say what it would cost and spend; send nothing."))
@click.option("--version", "number", type=VERSION_NUMBER, help=_("By default, its newest draft or version in force."))
@criterion_option
def suggest(
    project_name: str, name: str, model: str, dry_run: bool, number: int | None, criterion: str | None, **limits: Any
) -> None:
    base = version_of(judge_named(project_name, name, criterion), number)
    from labeling import locking, log
    from reports.suggesting import jobs, suggestions, wording

    jobs.end_lost()
    for sentence in wording.ahead(base.provider, suggestions.outlook(base)):
        say(sentence, err=True)
    if dry_run:
        return
    # One transaction, so that no other worker takes it first.
    with locking.turn(base.judge.project):
        found = suggestions.start(base, log.COMMAND_LINE, *connection_and_model(model, base), **limits)
        mine = jobs.claim(found.pk)
    if not mine:
        say(_("A search for this judge is under way. This command follows it, with the options that it has."), err=True)
    _follow(found, mine)
    _sum_up(found)


@click.command(help=_("Make a suggested prompt the judge's next version, as a draft."))
@project_argument
@click.argument("name")
@click.argument("number", metavar="SUGGESTION", type=VERSION_NUMBER)
@click.option("--discard", is_flag=True, help=_("Discard it instead."))
@criterion_option
def accept(project_name: str, name: str, number: int, discard: bool, criterion: str | None) -> None:
    found = judge_named(project_name, name, criterion).suggestions.filter(number=number).first()
    from labeling import log
    from reports.suggesting import suggestions

    if found is None:
        sentence = _("“{name}” has no suggestion {number}.")
        raise Refusal("no_such_suggestion", sentence, name=one_line(name), number=number)
    if discard:
        suggestions.discard(found, log.COMMAND_LINE)
        say(_("Suggestion {number} is discarded.").format(number=number))
    else:
        sentence = _("It is now {version}. `kappadesk judge run` tests it on the holdout.")
        say(sentence.format(version=title(suggestions.accept(found, log.COMMAND_LINE))))


def _follow(found: "Suggestion", mine: bool) -> None:
    """Tell of each round and each trouble until the search ends. Ctrl+C cancels it."""
    from calibration import amounts
    from labeling import log
    from reports.suggesting import jobs, suggestions, wording

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    thread = jobs.begin(found.pk) if mine else None
    told: set[object] = {0}
    try:
        while found.running:
            time.sleep(0.1)
            jobs.end_lost()
            found.refresh_from_db()
            if found.rounds not in told:
                sentence = _("Round {round} of at most {most}. Cost so far: {cost}.")
                cost = amounts.cost(found.cost, found.unpriced_tokens)
                say(sentence.format(round=found.rounds, most=found.most_rounds, cost=cost), err=True)
            trouble = found.reason.get("code"), found.reason.get("cause")
            if found.running and found.reason and trouble not in told:
                say(wording.note(found), err=True)
            told |= {found.rounds, trouble}
    except KeyboardInterrupt:
        suggestions.cancel(found, log.COMMAND_LINE)
        say(_("The search was cancelled. Calls under way are counted when they end; Ctrl+C drops them."), err=True)
    if thread:
        thread.join()
    found.refresh_from_db()


def _sum_up(found: "Suggestion") -> None:
    """Raises Refusal if it found no better prompt."""
    from calibration import amounts
    from reports.suggesting import suggestions, wording

    cost = amounts.cost(found.cost, found.unpriced_tokens)
    totals = _("Rounds: {rounds}. Calls: {calls:,}. Cost: {cost}.")
    totals = totals.format(rounds=found.rounds, calls=found.calls, cost=cost)
    for sentence in filter(None, [totals, wording.rejections(found), wording.note(found)]):
        say(sentence, err=True)
    if not found.text:
        raise Refusal("nothing_found", _("This search found no better prompt."))
    click.echo(visible("".join(_MARKED[kind].format(text) for kind, text in suggestions.diff(found).prompt)) + "\n")
    say(wording.figures(found))
    say(wording.flattery())
    say(_("It is suggestion {number}. `kappadesk judge accept` makes it the next version.").format(number=found.number))
