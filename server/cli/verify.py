"""`kappadesk verify`: recompute a frozen report, with no database and no network."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kappadesk.analysis.verdict_wording import answered_only
from kappadesk.audit import decision_wording, decisions, frozen, verification
from kappadesk.audit.stated import stated_verdict
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line
from kappadesk.files import FileError, Options, columns, read
from kappadesk.render import figures
from kappadesk.study.only import Only

if TYPE_CHECKING:
    from kappadesk.analysis.report import Report

# Each criterion of a file. For an earlier method's, also what today's method makes of its labels.
Parts = list[tuple[frozen.Document, "Report | None"]]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
MAX_LISTED = 25
# Columns that now describe a case. In release 1 they were part of its content, and so of its hash.
_ONCE_FIELDS = ("date", "batch", "batch_order")


@click.command(help=_("Recompute a frozen report offline. Exits 1 on any mismatch, 4 if it was rejected, else 0."))
@click.argument("file", type=FILE)
@click.option("--key", default="", metavar="HEX", help=_("The installation’s public key, which the seal must bear."))
@click.option("--digest", default="", metavar="HEX", help=_("The digest that was noted when the report was frozen."))
@click.option("--cases", type=FILE, multiple=True, help=_("A file of cases as it was uploaded, to check by hash."))
@click.option(
    "--approved",
    is_flag=True,
    help=_("Exit 4 unless it is approved, and still certifies a judge on each criterion that has one."),
)
@click.option(
    "--all",
    "list_all",
    is_flag=True,
    help=_("List every mismatch, not the first {most} of each check.").format(most=MAX_LISTED),
)
def verify(file: Path, key: str, digest: str, cases: tuple[Path, ...], approved: bool, list_all: bool) -> None:
    try:
        document = verification.parse(file.read_bytes())
    except (Refusal, OSError) as error:
        raise click.ClickException(one_line(f"{file.name}: {error}")) from None
    unread = _readings(cases, document)
    # The first is taken at once, so that files which cannot be read are refused, and are no mismatch.
    readings = chain([next(unread)], unread) if cases else None
    steps = verification.verify(document, key=key.strip(), digest=digest.strip(), readings=readings)
    for step in steps:
        _say(f"{_('FAILED') if step.mismatches else _('ok'):6}  {step.title}")
        listed = step.mismatches if list_all else step.mismatches[:MAX_LISTED]
        for mismatch in listed:
            _say(f"        {mismatch}")
        if more := len(step.mismatches) - len(listed):
            _say("        " + _("… and {count:,} more: --all lists them.").format(count=more))
    if failed := [step.code for step in steps if step.mismatches]:
        if failed == ["figures"]:
            _say_software(document)
        raise click.ClickException(_("The file does not verify. Do not rely on it."))
    decision = decisions.decide(frozen.requirement_of(document), document["signatures"])
    earlier = frozen.method_of(document) < frozen.METHOD
    parts = [(part, frozen.recompute(part)[2] if earlier else None) for part in frozen.criteria_of(document)]
    _describe(document, parts, decision, anchored=bool(key or digest))
    certifies = all(_certifies(part, today) for part, today in parts if part["report"]["judges"])
    if decision.code == "rejected" or (approved and not (decision.approves and certifies)):
        raise SystemExit(4)


def _trusted(part: frozen.Document) -> list[str]:
    return [name for name, judge in part["report"]["judges"].items() if judge["verdict"] == "trustworthy"]


def _until(part: frozen.Document, judge: str) -> datetime:
    return datetime.fromisoformat(part["judges"][judge]["valid_until"])


def _certifies(part: frozen.Document, today: "Report | None") -> bool:
    """Whether a verdict of trustworthy on this criterion is within its term, and today's method agrees."""
    return any(
        _until(part, name) > datetime.now(UTC) and (today is None or today.judges[name].verdict == "trustworthy")
        for name in _trusted(part)
    )


def _readings(paths: tuple[Path, ...], document: frozen.Document) -> Iterator[dict[str, Any]]:
    """The cases' contents by id: as files are read today, and with `date` and `batch` as the fields they once were."""
    shown = document["fields"] if isinstance(document.get("fields"), list) else []
    once_fields = [name for name in (*_ONCE_FIELDS, *map(str, shown)) if columns.guess(name).name in _ONCE_FIELDS]
    # Remembered choices apply only to the columns that are there.
    as_fields = [(name + suffix, "content") for name in once_fields for suffix in ("", columns.JSON_SUFFIX)]
    ways, errors = (Options(), Options(remembered={"columns": as_fields})), []
    for options in ways:
        try:
            yield dict(read(map(str, paths), options).whole_cases().values("id", "content"))
        except FileError as error:
            errors.append(error)
    if len(errors) == len(ways):
        sentence = _("{cause} `verify` maps no columns: use `kappadesk export PROJECT --cases`.")
        raise Refusal("unreadable_cases", sentence, cause=str(errors[0]))


def _say_software(document: frozen.Document) -> None:
    """An intact file whose figures differ may just have met other random draws."""
    then = document.get("software")
    if isinstance(then, dict) and then != frozen.software():
        sentence = _("It was frozen with {then}, and this is {now}. Try again with the versions that froze it.")
        _say(sentence.format(then=frozen.versions_in_words(then), now=frozen.versions_in_words(frozen.software())))


def _describe(document: frozen.Document, parts: Parts, decision: decisions.Decision, *, anchored: bool) -> None:
    click.echo()
    heading = _("Report {number} of {project}, frozen on {date}.")
    _say(heading.format(number=document["number"], project=document["project"], date=document["frozen_at"][:10]))
    trusts = {frozen.criterion_of(part)[1]: bool(_trusted(part)) for part, _today in parts if part["report"]["judges"]}
    _say(_("Decision: {decision}").format(decision=decision_wording.title(decision, trusts)))
    if (method := frozen.method_of(document)) < frozen.METHOD:
        sentence = _("It was made by method {then}. Its verdicts stand as signed, with those of method {now} below.")
        _say(sentence.format(then=method, now=frozen.METHOD))
    for part, today in parts:
        _say_verdicts(part, today, decision)
    if any(part["report"]["simulated"] for part, _today in parts):
        _say(_("Some of its labels are simulated."))
    for sentence in chain.from_iterable(map(decision_wording.earlier, document.get("earlier_reports", ()))):
        _say(sentence)
    for entry in document["signatures"]:
        _say(decision_wording.in_full(entry))
    if not decision.approves or decision.required != decisions.Requirement():
        _say(decision_wording.requirement(decision.required))
    if "signatures_seal" not in document:
        _say(_("It has no seal over its list of signatures, so it cannot show that none was removed."))
    _say(_("Digest  {digest}").format(digest=document["digest"]))
    _say(_("Key     {key}").format(key=document["seal"]["key"]))
    click.echo()
    if anchored:
        _say(_("Verified, and it matches what you gave from outside the file."))
    else:
        _say(_("Verified. Anyone can seal a file with their own key: to know whose this is, pass --key or --digest."))
    _say(_("The file cannot tell whether its labels were given honestly, or whether the verdict has since gone stale."))
    _say(_("Nor can it tell who has signed, rejected or withdrawn since it was downloaded."))


def _say_verdicts(document: frozen.Document, today: "Report | None", decision: decisions.Decision) -> None:
    stated = document["report"]
    if criterion := frozen.criterion_of(document)[1]:
        _say(_("Criterion “{name}”:").format(name=criterion))
    if not stated["judges"]:
        _say("  " + _("no judge, so no verdict"))
    by_today = "    " + _("By today’s method: {result}. {ground}")
    for name, judge in stated["judges"].items():
        until = _until(document, name)
        line = "{name} v{version}: {verdict}"
        if judge["verdict"] == "trustworthy":
            line = _("{name} v{version}: {verdict}, but not approved")
            if decision.approves:
                line = _("{name} v{version}: {verdict}, valid until {until}")
            if until <= datetime.now(UTC):
                line = _("{name} v{version}: {verdict}, EXPIRED on {until}")
        only = judge.get("only") and Only(*(judge["only"][each] for each in ("cut", "second_judge", "share")))
        verdict = figures.verdict_of(stated_verdict(judge))
        said = _("{verdict} in part").format(verdict=verdict) if only else verdict
        _say("  " + line.format(name=name, version=judge["version"], verdict=said, until=until.date()))
        if only:
            _say("    " + only.text)
        if judge.get("answered_only"):
            _say("    " + answered_only(judge["ledger"]["unanswered"]))
        if today:
            _say(
                by_today.format(
                    result=figures.verdict_word(today.judges[name].verdict), ground=today.judges[name].headline
                )
            )
    if comparison := stated["comparison"]:
        _say("  " + _("{b} against {a}: {conclusion}").format_map(comparison))
        if today and today.comparison:
            _say(by_today.format(result=today.comparison.conclusion, ground=today.comparison.text))


def _say(line: str) -> None:
    click.echo(one_line(line))
