"""The limit of a verdict that is about a part of a judge's cases."""

from dataclasses import dataclass
from typing import ClassVar

from kappadesk.domain.messages import gettext as _


def percents(share: float) -> tuple[str, str]:
    """A share and the rest. They add up, and neither is rounded to nothing."""
    whole = min(99, max(1, round(100 * share)))
    return f"{whole}%", f"{100 - whole}%"


@dataclass(frozen=True)
class Only:
    WORDED: ClassVar = ("text",)

    cut: float
    second_judge: str
    # Of the cases that the judge labelled.
    share: float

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
