"""What the `judge` commands share: finding the judge and version that their words name, and speaking safely."""

from typing import TYPE_CHECKING

import click

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line
from kappadesk.domain.wording import quoted
from server.cli.site import open_project

if TYPE_CHECKING:
    from calibration.models import Judge, Version

project_argument = click.argument("project_name", metavar="PROJECT")
criterion_option = click.option("--criterion", metavar="NAME", help=_("The criterion, where there are several."))
VERSION_NUMBER = click.IntRange(1, 10**9)


def say(sentence: object, *, err: bool = False) -> None:
    """Names, ids and providers' messages are other people's text, which must not act on the terminal."""
    click.echo(one_line(str(sentence)), err=err)


def title(version: "Version") -> str:
    criterion = version.judge.criterion
    return f"{version.title} ({criterion.name})" if criterion.query else version.title


def judges_named(project_name: str, name: str, criterion: str | None) -> list["Judge"]:
    """With no criterion, the judge of this name in each that is asked."""
    project = open_project(project_name)
    from calibration import names
    from labeling import criteria

    return names.named(project, name, criteria.named(project, criterion) if criterion else None)


def judge_named(project_name: str, name: str, criterion: str | None) -> "Judge":
    found = judges_named(project_name, name, criterion)
    if len(found) > 1:
        sentence = _("Several criteria have a judge “{name}”. Give --criterion with one of {names}.")
        raise Refusal("criterion_needed", sentence, name=name, names=quoted([each.criterion.name for each in found]))
    return found[0]


def version_of(judge: "Judge", number: int | None) -> "Version":
    """With no number, the latest."""
    if number is None:
        return judge.latest
    if found := judge.versions.filter(number=number).first():
        return found
    known = ", ".join(map(str, judge.versions.order_by("number").values_list("number", flat=True)))
    sentence = _("“{name}” has no version {number}. It has: {known}.")
    raise Refusal("no_such_version", sentence, name=one_line(judge.name), number=number, known=known)


def connection_and_model(given: str, version: "Version") -> tuple[str, str]:
    """From [CONNECTION:]ID, by default on the version's connection. An id may hold a colon too, as qwen3:8b does."""
    from calibration.providers import PROVIDERS

    head, _colon, rest = given.partition(":")
    return (head, rest) if rest and head in PROVIDERS else (version.provider, given)
