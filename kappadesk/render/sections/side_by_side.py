"""The judges on the same cases, and the two ready lists."""

from collections.abc import Iterable

from kappadesk.analysis.report import ClassGap, JudgeReport, Report, SideBySide
from kappadesk.domain import wording
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.render.blocks import (
    Block,
    Cell,
    Form,
    Item,
    Items,
    Section,
    Text,
    columns,
    drawer,
    kappa_cell,
    number,
    numeric,
    table,
)
from kappadesk.render.links import Links
from kappadesk.render.sections.matrices import NARROW
from kappadesk.render.sections.verdicts import FEW_JUDGES


def ready_lists() -> dict[tuple[str, str], tuple[str, str]]:
    """By its kind and reference, the title of each ready list and what its cases point to."""
    fault = _("This points to a fault in the prompt or the data.")
    return {
        ("disagree", ""): (
            _("The judges disagree"),
            _("These are often unclear cases, which the rubric should settle."),
        ),
        ("wrong", "human"): (_("The judges agree, but people differ"), fault),
        ("wrong", "truth"): (_("The judges agree, but the truth differs"), fault),
    }


def section(report: Report, links: Links) -> Section | None:
    if len(report.judges) < 2:
        return None
    sizes = {("disagree", ""): report.counts.judges_disagree or 0}
    sizes |= {("wrong", against): size for against, size in report.counts.agree_but_wrong.items()}
    words = ready_lists()
    lists = [
        Item(
            words[kind, against][1],
            title=words[kind, against][0],
            mark=ngettext("{n:,} case", "{n:,} cases", size).format(n=size),
            href=links.to_cases(list=kind, against=against) if size else "",
        )
        for (kind, against), size in sizes.items()
    ]
    blocks: list[Block] = [Form("judges_form")] if len(links.judge_pks) > 2 else []
    blocks += [
        Items(lists, "lists"),
        *(_common(common, report.judges.values(), links) for common in report.side_by_side),
    ]
    hint = _("Where they differ, and where they are all wrong")
    return drawer(_("Judges side by side"), hint, blocks, "side-by-side", opened=bool(links.only))


def _common(common: SideBySide, judges: Iterable[JudgeReport], links: Links) -> Section:
    ranked = sorted(common.judges.items(), key=lambda item: -item[1].kappa)
    kappas = (
        [
            Cell(name, href=links.to_judge(name)),
            number(own.n),
            kappa_cell(own),
            Cell(wording.whole_percent(own.accuracy)),
        ]
        for name, own in ranked
    )
    names = [name for name, _ in ranked]
    few = len(names) <= FEW_JUDGES
    titles = numeric(_("Cases"), *(names if few else (_("Lowest"), _("Highest"))), _("Gap, points"), _("Judges differ"))
    gaps = sorted(common.classes, key=lambda gap: -gap.gap) if len(common.classes) > NARROW else common.classes
    recalls = (
        [
            Cell(gap.label),
            number(gap.support),
            *([Cell(wording.whole_percent(gap.recall[name])) for name in names] if few else _extremes(gap)),
            Cell(wording.decimal(100 * gap.gap, 0)),
            Cell(wording.whole_percent(gap.disagreement)),
        ]
        for gap in gaps
    )
    sentences = []
    sizes = [getattr(judge, common.against).n for judge in judges if judge.name in common.judges]
    if common.n < min(sizes) / 2:
        sentences.append(
            _("These judges share few of their cases. To see some of them on more, choose them above.")
            if links
            else _("These judges share few of their cases. To see some of them on more, name them with --judge.")
        )
    if common.widest_gap is not None:
        sentences.append(_("Their recall differs most on “{label}”.").format(label=common.widest_gap))
    if common.most_disputed is not None:
        sentences.append(_("They disagree most often on “{label}”.").format(label=common.most_disputed))
    tables: list[Block] = [
        table(
            (_("Judge"), *numeric(_("Cases"), "κ", _("Same label"))),
            kappas,
            _("Agreement on these cases alone."),
            _("All {n:,} judges"),
        ),
        table(
            (_("Label"), *titles),
            recalls,
            _("How many of each label’s cases each judge finds (recall)."),
            _("All {n:,} labels"),
        ),
    ]
    # Judges are set side by side on two cases or more.
    if common.against == "human":
        title = _("Against people, on the {n:,} cases that every judge labelled").format(n=common.n)
    else:
        title = _("Against the truth, on the {n:,} cases that every judge labelled").format(n=common.n)
    # Where all the judges labelled the same cases, a long list of their κs would only repeat the plot.
    laid_out = [columns(*tables)] if few else tables[1:] if max(sizes) == common.n else tables
    return Section(title, [Text(wording.paragraph(*sentences)), *laid_out] if sentences else laid_out)


def _extremes(gap: ClassGap) -> list[Cell]:
    names = (pick(gap.recall, key=gap.recall.__getitem__) for pick in (min, max))
    return [Cell(wording.whole_percent(gap.recall[name]), name if gap.gap else "") for name in names]
