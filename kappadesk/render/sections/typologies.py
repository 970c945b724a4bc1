"""A judge's agreement within each typology."""

from typing import NamedTuple

from kappadesk.analysis.report import JudgeReport
from kappadesk.analysis.typologies import LoneCase, Unsliced
from kappadesk.domain import wording
from kappadesk.domain.messages import gettext as _
from kappadesk.render import figures
from kappadesk.render.blocks import (
    Block,
    Cell,
    Listing,
    Section,
    Text,
    Titles,
    drawer,
    estimate,
    number,
    numeric,
    table,
)
from kappadesk.render.links import Links
from kappadesk.render.sections import matrices
from kappadesk.stats.distributions import wilson
from kappadesk.stats.results import Agreement, Interval


def agreements(judge: JudgeReport) -> dict[str, Agreement]:
    return {against: found for against, found in (("human", judge.human), ("truth", judge.truth)) if found}


def names(judge: JudgeReport) -> list[str]:
    return sorted({name for agreement in agreements(judge).values() for name in agreement.typologies})


def section(judge: JudgeReport, links: Links, *, with_matrices: bool) -> Section | None:
    """`with_matrices` says whether a file has room for a matrix for each typology. The page shows one on demand."""
    tables: list[Block] = [listing for against in agreements(judge) if (listing := _table(judge, against, links)).rows]
    if not tables:
        return None
    found = names(judge)
    blocks = [_matrices(judge, links.typology, links), *tables] if links.typology in found else tables
    if found and not links and with_matrices:
        each = [_matrices(judge, name, links) for name in found]
        blocks.append(Section(_("The matrices of each typology"), each, kind="fold"))
    elif found and not links:
        blocks.append(
            Text(_("Each typology’s matrices are in the JSON report, and in one on this judge alone."), "quiet")
        )
    hint = _("How it does on each kind of case")
    return drawer(_("By typology"), hint, blocks, "typology" if links else "", opened=links.typology in found)


class _Line(NamedTuple):
    """A row of the table. It has no κ, which is near 0 even for a good judge where most cases have one label."""

    name: str
    cases: int
    same_label: float
    # The reference's commonest label there, and the share of its cases that the judge found.
    label: str
    recall: float | None
    recall_ci95: Interval | None
    error: matrices.ErrorCell | None


def _of_slice(name: str, part: Agreement) -> _Line:
    label, own = max(part.classes.items(), key=lambda item: item[1].share)
    error = next(iter(matrices.confusions(part)), None)
    return _Line(name, part.n, part.accuracy, label, own.recall, own.recall_ci95, error)


def _of_lone_case(name: str, case: LoneCase) -> _Line:
    same = float(case.label == case.reference)
    error = None if same else matrices.ErrorCell(case.reference, case.label, cases=1, of=1, share=1, mass=1)
    return _Line(name, 1, same, case.reference, same, wilson(same, 1), error)


def _table(judge: JudgeReport, against: str, links: Links) -> Listing:
    slices, rest = agreements(judge)[against].typologies, judge.unsliced.get(against, Unsliced(None, {}))
    lines = [_of_slice(name, part) for name, part in slices.items()]
    lines += [_of_slice("", rest.no_typology)] if rest.no_typology else []
    lines += [_of_lone_case(name, case) for name, case in rest.lone.items()]
    # One case says too little to head the table.
    lines.sort(key=lambda line: (line.cases == 1, line.same_label))
    caption = wording.paragraph(
        _("Against people, the least agreement first.")
        if against == "human"
        else _("Against the truth, the least agreement first."),
        _("Recall is the share of the cases with that label that the judge finds."),
        _("The figures correct for uneven sampling; counts of cases are as labelled.")
        if agreements(judge)[against].weighted
        else "",
    )
    titles: Titles = (
        _("Typology"),
        *numeric(_("Cases"), _("Same label")),
        _("Commonest label"),
        *numeric(_("Its recall")),
        _("Commonest error"),
    )
    rows = (_row(line, links.to_typology(line.name) if line.name in slices else "") for line in lines)
    return table(titles, rows, caption, _("All {n:,} typologies"))._replace(stacked=True)


def _row(line: _Line, address: str) -> list[Cell]:
    error = line.error
    return [
        Cell(line.name or _("(no typology)"), href=address),
        number(line.cases),
        Cell(wording.whole_percent(line.same_label)),
        Cell(line.label),
        estimate(line.recall, line.recall_ci95, wording.whole_percent),
        Cell(f"{error.row} → {error.column}", _("{n:,} of {total:,}").format(n=error.cases, total=error.of))
        if error
        else Cell(),
    ]


def _matrices(judge: JudgeReport, name: str, links: Links) -> Section:
    halves = []
    for against, whole in agreements(judge).items():
        if part := whole.typologies.get(name):
            figure = _("Most cases here have one label, so κ would say little.") if part.skewed else figures.kappa(part)
            drawn = matrices.matrix(part, against, links.to_cells(judge.name, against, name))
            title = _("{name}, against people") if against == "human" else _("{name}, against the truth")
            halves.append(Section(title.format(name=name), [Text(figure, "quiet"), *drawn]))
    return Section("", halves, kind="beside")
