"""What the report rests on: the sampling, the labels, the policy and the seed."""

from kappadesk.analysis import recall_wording
from kappadesk.analysis.report import Counts, Report
from kappadesk.domain import wording
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.policy import Policy
from kappadesk.render.about import About, Fact
from kappadesk.render.blocks import Block, Cell, Item, Items, Section, Titles, drawer, number, numeric, table
from kappadesk.render.links import Links
from kappadesk.render.sections.verdicts import FEW_JUDGES


def sampling(report: Report) -> Section | None:
    if not report.strata:
        return None
    rows = (
        [
            Cell(stratum.title),
            number(round(stratum.size)),
            number(stratum.labelled),
            Cell(_("none yet") if stratum.weight is None else wording.figure(stratum.weight)),
        ]
        for stratum in report.strata
    )
    caption = _("Cases were drawn at random within each stratum. A labelled case stands for as many as its weight.")
    titles: Titles = (_("Stratum"), *numeric(_("Cases"), _("Labelled"), _("Weight")))
    listing = table(titles, rows, caption, _("All {n:,} strata"))
    return drawer(_("Guided sampling"), _("Which kinds of case were sampled more often"), [listing], "sampling")


def notable(about: About, links: Links) -> Section | None:
    """The facts that weigh against a verdict or limit it. Of those about one judge, a page has the chosen judge's."""
    facts = [fact for fact in _facts(about) if _stands_out(fact, links)]
    return Section(_("Also on the record"), [_listed(facts)]) if facts else None


def section(report: Report, about: About, links: Links) -> Section:
    scale = report.scale
    facts = [
        Fact(_("Scale"), (" < " if scale.ordinal else ", ").join(scale.labels)),
        Fact(_("Cases"), _cases(report.counts)),
        Fact(_("Human labels"), _labels(report.counts)),
        Fact(_("Policy"), _policy(report.policy)),
        Fact(_("Seed"), str(report.seed)),
        *(fact for fact in _facts(about) if not _stands_out(fact, links)),
    ]
    own = [fact for fact in facts if fact.judge]
    blocks: list[Block] = [_listed(facts)]
    if len(own) > FEW_JUDGES:
        folded = Section(_("Each judge’s record"), [_listed(own)], kind="fold")
        blocks = [_listed([fact for fact in facts if not fact.judge]), folded]
    return drawer(_("Record"), _("The labels, the policy and the seed, for an auditor"), blocks, "record")


def _facts(about: About) -> list[Fact]:
    return [Fact(*fact) for fact in about.facts]


def _stands_out(fact: Fact, links: Links) -> bool:
    return not fact.routine and (not links or fact.judge in ("", links.judge))


def _listed(facts: list[Fact]) -> Items:
    return Items([Item(fact.text, fact.name) for fact in facts], "facts")


def _policy(policy: Policy) -> str:
    return wording.paragraph(
        _("At least {min_labels:,} labels, κ {min_kappa:g} and recall {min_recall:g}; a bias of at most {max_bias:g}."),
        _("A judge must be proven to find at least {floors}.") if policy.proven_recall else "",
        _("If over {dropped} of the picked cases do not count, a judge must pass even if wrong on them all."),
        ngettext(
            "A signed verdict lasts {valid_days:,} day.",
            "A signed verdict lasts {valid_days:,} days.",
            policy.valid_days,
        ),
        _("A frozen report needs two signers.") if policy.signers > 1 else "",
        _("A frozen report needs a signer who did not write the prompt.") if policy.independent_signer else "",
    ).format(
        dropped=wording.set_percent(policy.max_unresolved),
        floors=recall_wording.floors(policy.proven_recall),
        **vars(policy),
    )


def _cases(counts: Counts) -> str:
    return _sentences(
        (True, _("{cases:,} in all.")),
        (counts.seen, _("Seen by people: {seen:,}.")),
        (counts.referenced, _("With a label that people settled on: {referenced:,}.")),
        (counts.unresolved, _("Awaiting a ruling: {unresolved:,}.")),
        (counts.truth, _("With a truth label: {truth:,}.")),
    ).format(**vars(counts))


def _labels(counts: Counts) -> str:
    whole = ngettext(
        "{human_labels:,} from {annotators:,} annotator.",
        "{human_labels:,} from {annotators:,} annotators.",
        counts.annotators,
    )
    return _sentences(
        (True, whole if counts.human_labels else _("None.")),
        (counts.imported, _("Of them imported: {imported:,}.")),
        (counts.not_blind, _("Left out as not blind: {not_blind:,}.")),
        (counts.superseded, _("Left out as superseded: {superseded:,}.")),
        (counts.adjudicated, _("Rulings by reviewers: {adjudicated:,}.")),
    ).format(**vars(counts))


def _sentences(*sentences: tuple[int, str]) -> str:
    """Those whose count is not 0."""
    return wording.paragraph(*(sentence for count, sentence in sentences if count))
