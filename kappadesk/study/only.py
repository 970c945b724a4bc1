"""The limit of a verdict that is about a part of a judge's cases."""

from dataclasses import field
from typing import ClassVar

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.record import record
from kappadesk.domain.wording import decimal, whole_percent


def percents(share: float) -> tuple[str, str]:
    """A share and the rest. They add up, and neither is rounded to nothing."""
    whole = min(99, max(1, round(100 * share)))
    return f"{whole}%", f"{100 - whole}%"


@record
class Only:
    WORDED: ClassVar = ("text",)

    cut: float
    second_judge: str
    # Of the cases that the judge labelled, in the batches that its own verdict rests on.
    share: float
    # The judge's κ on all its cases, and for each label that people gave, the share of its cases in the part.
    whole_kappa: float | None = None
    covers: dict[str, float] = field(default_factory=dict)

    def title(self, judge: str) -> str:
        if self.second_judge:
            words = _("{judge}, on the {share} of cases where {second} agrees with it")
        else:
            words = _("{judge}, on the {share} of cases where it is surest")
        return words.format(judge=judge, share=percents(self.share)[0], second=self.second_judge)

    @property
    def text(self) -> str:
        if self.second_judge:
            sentence = _(
                "This verdict is only about the {share} of cases to which {second} gives the same label. People must "
                "label the other {rest}."
            )
        else:
            sentence = _(
                "This verdict is only about the {share} of cases with a confidence of at least {cut}. People must "
                "label the other {rest}."
            )
        share, rest = percents(self.share)
        return sentence.format(share=share, rest=rest, second=self.second_judge, cut=self.cut)

    @property
    def beyond(self) -> str:
        """What the part's own figures cannot show."""
        if self.whole_kappa is None or not self.covers:
            return ""
        least = min(self.covers, key=self.covers.__getitem__)
        return _(
            "Every figure here is about the part alone. On all its cases the judge has κ {kappa}, and this does not "
            "certify it on those. The class that the part covers least is “{label}”, at {share}."
        ).format(kappa=decimal(self.whole_kappa), label=least, share=whole_percent(self.covers[least]))
