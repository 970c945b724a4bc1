"""The sentences about the part of its cases where a judge is surest."""

from kappadesk.analysis import budget_wording, verdict_wording
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.wording import paragraph, stated
from kappadesk.stats.results import Agreement
from kappadesk.study.only import percents


def trusted(share: float, second_judge: str, human: Agreement, unproven: tuple[str, ...]) -> str:
    if second_judge:
        sentence = _(
            "Trustworthy on the {share} of cases where {second} agrees with it, at κ {kappa}; people would label the "
            "other {rest}."
        )
    else:
        sentence = _(
            "Trustworthy on the {share} of cases where it is surest, at κ {kappa}; people would label the other {rest}."
        )
    own, rest = percents(share)
    said = sentence.format(share=own, rest=rest, second=second_judge, kappa=stated(human.kappa, human.ci95, human.n))
    return paragraph(said, verdict_wording.not_covered(human, unproven))


def untrusted(share: float, second_judge: str, ground: str, more_labels: int | None) -> str:
    if second_judge:
        opening = _("It is not certified on the {share} of cases where {second} agrees with it.")
    else:
        opening = _("It is not certified on the {share} of cases where it is surest.")
    advised = more_labels and more_labels <= budget_wording.MAX_LABELS_ADVISED
    return paragraph(
        opening.format(share=percents(share)[0], second=second_judge),
        ground,
        budget_wording.how_many({"needed": more_labels, "for_part": True}) if advised else "",
    )
