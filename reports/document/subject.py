"""What was validated: the purpose, the cases, the judge and the rubric."""

import json
from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from calibration.models import Version
from calibration.reading_rules import Rule
from kappadesk.analysis.report import JudgeReport
from kappadesk.audit.frozen import Document
from kappadesk.domain.wording import listed, paragraph, percent
from kappadesk.render.blocks import Block, Cell, Section, Text, Titles, number, numeric, table
from kappadesk.render.sections.verdicts import name_of, ranked
from kappadesk.study.batch_titles import batch_title
from labeling import log_wording
from reports.document.source import Part, each, facts

_MOST_TYPOLOGIES = 30


def purpose(parts: Sequence[Part]) -> Section:
    stated = parts[0].entries.get("purpose")
    own = [Text(line) for line in stated.splitlines() if line.strip()] if stated else []
    question = _(
        "A judge is a language model, with a fixed prompt, that gives each case a label. This validation asks whether "
        "its labels agree with those that people give to the same cases, closely enough for it to label in their place."
    )
    unstated = Text(_("No intended use was stated when this report was frozen."))
    return Section(_("Purpose"), [*(own or [unstated]), Text(question, "quiet")], "purpose")


def population(parts: Sequence[Part]) -> Section:
    first = parts[0]
    cases, batches, typologies = first.tallies.cases, first.tallies.batches, first.tallies.typologies
    period = first.entries.get("period")
    dated = _("The frozen file holds no dates of cases.")
    if period:
        undated = ngettext("{n:,} case has no date.", "{n:,} cases have no date.", missing := cases - period["cases"])
        dated = paragraph(_days(period["first"], period["last"]), undated.format(n=missing) if missing else "")
    arrived = _("{n:,}, from “{first}” to “{last}”")
    batches = list(map(batch_title, batches))
    blocks: list[Block] = [
        facts(
            (_("Cases"), f"{cases:,}"),
            (_("Dates of the cases"), dated),
            (_("Batches"), arrived.format(n=len(batches), first=batches[0], last=batches[-1]) if batches[1:] else ""),
        ),
        *each(parts, _labelled),
    ]
    if typologies:
        shown = typologies.most_common(_MOST_TYPOLOGIES)
        without = [(_("(no typology)"), cases - typologies.total())]
        rows = ([Cell(name), number(size), Cell(percent(size / cases))] for name, size in shown + without if size)
        caption = _("The commonest {shown} of {n:,} typologies.") if len(shown) < len(typologies) else ""
        titles: Titles = [_("Typology"), *numeric(_("Cases"), _("Share"))]
        listing = table(titles, rows, caption.format(shown=len(shown), n=len(typologies)))
        blocks.append(Section(_("The mix of cases"), [listing]))
    return Section(_("Population and period"), blocks, "population")


def _labelled(part: Part) -> Iterator[Block]:
    counts, days = part.report.counts, part.tallies.labelled
    undated = "" if counts.timed or not counts.human_labels else _("Not every label says when it was given.")
    yield facts(
        (_("In the part that this report is about"), f"{counts.cases:,}" if "part" in part.entries else ""),
        (_("Labelled by people"), f"{counts.seen:,}"),
        (_("With a human reference"), f"{counts.referenced:,}"),
        (_("Awaiting adjudication"), f"{counts.unresolved:,}" if counts.unresolved else ""),
        (_("With a truth label"), f"{counts.truth:,}" if counts.truth else ""),
        (_("Dates of the labels"), paragraph(_days(*days) if days else "", undated)),
    )


def _days(first: str, last: str) -> str:
    return (_("On {first}.") if first == last else _("From {first} to {last}.")).format(first=first, last=last)


def judges(parts: Sequence[Part]) -> Section:
    several = sum(len(part.report.judges) for part in parts) > 1

    def described(part: Part) -> Iterator[Block]:
        if not part.report.judges:
            yield Text(_("It had no judge, so there is no verdict."))
        for judge in ranked(part.report.judges.values()):
            yield Section(name_of(judge) if several else "", list(_judge(part, judge)))

    return Section(_("The judges") if several else _("The judge"), each(parts, described), "judge")


def _judge(part: Part, judge: JudgeReport) -> Iterator[Block]:
    entry, cut = part.entries["judges"][judge.name], part.entries.get("part")
    version = entry["version"] | {"model": entry["version"]["model"] or judge.model}
    yield from _version(name_of(judge), version, entry["authors"])
    if cut and cut["second_version"]:
        second = _("The report is only about the cases to which a second judge gives the same label. Both must run.")
        blocks = [Text(second), *_version(cut["second_judge"], cut["second_version"], [])]
        yield Section(_("The second judge"), blocks)
    elif cut:
        sure = _("The report is only about the cases on which its confidence is at least {least}.")
        yield Text(sure.format(least=cut["least"]))


def _version(name: str, version: Document, authors: Sequence[str]) -> Iterator[Block]:
    uploaded, examples = Version(provider=version["provider"]).asked_elsewhere, len(version["examples"])
    withheld = _("{n:,}, left out here since they are labelled cases.")
    yield facts(
        (_("Judge"), _("{judge}, version {number}").format(judge=name, number=version["number"])),
        (_("Model"), version["model"] or _("Not recorded.")),
        (_("Connection"), "" if uploaded else version["provider"]),
        (_("Fields that it reads"), _all(version["fields"])),
        (_("Worked examples"), withheld.format(n=examples) if examples else ""),
        (_("Uploaded") if uploaded else _("Made"), _by(version["author"], version["created"])),
        (_("Prompt written by"), _all(list(map(log_wording.actor, authors)))),
        *(Rule(**version["reading"]).in_words().items() if version.get("reading") else ()),
    )
    if uploaded:
        prompt = _("The prompt, as it was stated:")
        yield Text(_("Its labels were made elsewhere. The record cannot show which model or prompt gave them."))
    elif version.get("reading"):
        prompt = _("The prompt, as a template that each case fills in:")
    else:
        prompt = _("The prompt. Kappadesk adds the case, the list of labels and the form of the reply.")
    yield from _quoted(_("The system message:"), version.get("system", ""))
    yield from _quoted(prompt, version["prompt"])
    yield from _quoted(_("Its parameters:"), _settings(version["parameters"]))
    instead = _settings(version.get("sent_instead", {}))
    yield from _quoted(_("What the model was sent in their place, where null is left out:"), instead)


def _quoted(caption: str, text: str) -> list[Block]:
    return [Text(caption, "caption"), Text(text, kind="verbatim")] if text else []


def rubrics(parts: Sequence[Part]) -> Section:
    return Section(_("The rubric"), each(parts, _rubric), "rubric")


def _rubric(part: Part) -> Iterator[Block]:
    rubric, scale = part.entries["rubric"], part.report.scale
    yield facts(
        (_("Version"), str(rubric["number"])),
        (_("Written"), _by(rubric["author"], rubric["created"])),
        (
            _("Labels, lowest first") if scale.ordinal else _("Labels"),
            (" < ".join(scale.labels) if scale.ordinal else _all(scale.labels)),
        ),
    )
    yield from _quoted(_("The instructions to the people who label:"), rubric["text"])
    if any(meaning for _label, meaning in rubric["definitions"]):
        yield table((_("Label"), _("Definition")), ([Cell(label), Cell(text)] for label, text in rubric["definitions"]))
    elif not rubric["text"]:
        yield Text(_("The record holds no instructions and no definitions of the labels."))


def _all(names: Sequence[str]) -> str:
    return listed(names, len(names))


def _by(author: str, when: str) -> str:
    return _("By {author} on {date}.").format(author=log_wording.actor(author), date=when[:10])


def _settings(values: dict[str, object]) -> str:
    return ", ".join(
        f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values.items() if value != ""
    )
