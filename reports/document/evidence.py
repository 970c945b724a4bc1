"""How the labels were gathered, what they show and what they cannot. It claims only what the frozen file supports."""

from collections.abc import Iterable, Iterator, Sequence

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from kappadesk.domain.wording import paragraph, quoted
from kappadesk.render import About
from kappadesk.render.blocks import Block, Item, Items, Listing, Section, Text
from kappadesk.render.outline import NO_LINKS, outline
from kappadesk.render.sections import record, verdicts
from reports.document.source import Part, each, facts
from reports.signoff.today import Today
from reports.verdicts.record import frozen_facts


def gathering(parts: Sequence[Part]) -> Section:
    return Section(_("How cases were drawn and kept blind"), each(parts, _gathered), "blind")


def _gathered(part: Part) -> Iterator[Block]:
    counts, fields = part.report.counts, part.entries["fields"]
    here = counts.human_labels - counts.imported
    if part.tallies.simulated:
        yield Text(
            _("Some or all of the human labels are simulated. No person gave those, blind or otherwise."), "wait"
        )
    if not counts.human_labels:
        yield Text(_("No label by a person counts."))
    if here:
        yield Text(_given_here(part, here))
    if counts.imported:
        imported = ngettext(
            "{n:,} label that counts was imported from a file.",
            "{n:,} labels that count were imported from files.",
            counts.imported,
        )
        trusted = _(
            "Imported labels are taken at their word: the record cannot show that their cases were drawn at random, "
            "who gave them, or that they were given blind, without sight of the judge’s answer."
        )
        yield Text(paragraph(imported.format(n=counts.imported), trusted))
    yield facts(
        (_("Annotators"), f"{counts.annotators:,}"),
        (_("Fields shown when frozen"), quoted(fields, len(fields)) if here else ""),
        (_("Labels left out as not blind"), f"{counts.not_blind:,}"),
        (_("Labels withdrawn or replaced"), f"{counts.superseded:,}"),
        (_("Rulings by reviewers"), f"{counts.adjudicated:,}"),
    )
    yield Text(_("A case’s reference is a reviewer’s ruling, or else the label that most people gave it."), "quiet")
    if strata := record.sampling(part.report):
        yield Section("", [_at_its_word(block) if counts.imported else block for block in strata.blocks])


def _given_here(part: Part, labels: int) -> str:
    given = ngettext(
        "{n:,} label that counts was recorded in Kappadesk.",
        "{n:,} labels that count were recorded in Kappadesk.",
        labels,
    )
    return paragraph(
        given.format(n=labels),
        _("Its queue serves cases in a random order within each stratum.")
        if part.report.strata
        else _("Its queue serves cases in a random order."),
        _(
            "It keeps people blind: it shows them no judge’s label, no truth and no colleague’s label. It records when "
            "it shows someone a case’s answers elsewhere, and does not count a label that they give afterwards."
        ),
        _("It cannot know what people saw by other means."),
    )


def _at_its_word(block: Block) -> Block:
    caption = _("A labelled case stands for as many as its weight, if it was drawn at random within its stratum.")
    return block._replace(caption=caption) if isinstance(block, Listing) else block


def findings(state: Today, parts: Sequence[Part]) -> Section:
    key = _(
        "κ (Cohen’s kappa) is agreement beyond chance: 0 is what guessing would give, and 1 is perfect. Brackets hold "
        "95% intervals. The last section explains the other terms."
    )
    ended = _("These are the findings as they were frozen. The report’s state today is “{state}”: see the decision.")
    warning = [Text(ended.format(state=state.title), "bad")] if state.tone == "bad" else []
    return Section(_("Findings"), [*warning, Text(key), *each(parts, _found)], "findings")


def _found(part: Part) -> Iterator[Block]:
    """The report's own outline, less what the document gives elsewhere."""
    report = part.report
    elsewhere = [
        *verdicts.verdicts(report, NO_LINKS),
        *verdicts.kappa_key(report),
        *verdicts.warnings(report, NO_LINKS),
    ]
    for block in outline(report, About("")):
        if isinstance(block, Section) and block.anchor not in ("record", "sampling"):
            yield block._replace(blocks=list(_unfolded(block.blocks)))
        elif not isinstance(block, Section) and block not in elsewhere:
            yield block
    if own := [(fact.name, fact.text) for fact in frozen_facts(part.entries) if fact.judge]:
        yield Section(_("Probes and parameters"), [facts(*own)])


def _unfolded(blocks: Iterable[Block]) -> Iterator[Block]:
    """Without what a page folds away, such as each typology's matrix."""
    for block in blocks:
        if not isinstance(block, Section):
            yield block
        elif block.kind != "fold":
            yield block._replace(blocks=list(_unfolded(block.blocks)))


def limits(parts: Sequence[Part]) -> Section:
    always = (
        _("A verdict measures agreement with people. It does not show that the people, or the rubric, are right."),
        _("It holds for cases like those that were labelled, in the same mix of classes."),
        _(
            "It is about one version of the judge. Another prompt or model needs another validation, and a provider "
            "can change the model behind a name."
        ),
        _("Its confidence is about 95%: by chance, a judge that falls just short of the policy can pass."),
        _("The report was frozen at a time of its author’s choosing. Others on this project may say otherwise."),
    )
    return Section(_("Limitations"), [Items(list(map(Item, always)), "remarks"), *each(parts, _limits)], "limits")


def _limits(part: Part) -> Iterator[Block]:
    yield from verdicts.warnings(part.report, NO_LINKS)
    if scopes := [(judge.name, judge.scope) for judge in part.report.judges.values() if judge.scope]:
        yield facts(*scopes)
