"""Scales and rubrics that a new project can start from."""

from typing import TYPE_CHECKING, NamedTuple

from django.utils.translation import gettext, gettext_lazy, override
from django.utils.translation import gettext_noop as _

from kappadesk.domain.scale import Scale

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


class Preset(NamedTuple):
    title: "StrOrPromise"
    # The rest is stored and sent to models, so it follows the project’s language and never the reader’s.
    text: str
    definitions: dict[str, str]
    ordinal: bool = False

    @property
    def scale(self) -> Scale:
        return Scale(tuple(self.definitions), self.ordinal)

    def in_language(self, language: str) -> "Preset":
        with override(language):
            definitions = {gettext(label): gettext(meaning) for label, meaning in self.definitions.items()}
            return self._replace(text=gettext(self.text), definitions=definitions)

    def definitions_for(self, question: str) -> dict[str, str]:
        """A typology means the same under any question. “Pass” and “3” are defined only for the preset’s own."""
        return self.definitions if not question or self.title is AML.title else {}


AML = Preset(
    gettext_lazy("Money laundering: normal, structuring, layering, trade-based, round-tripping"),
    _(
        "Name the typology that best explains the account’s activity, read against the customer’s profile and the "
        "notes on file.\n\n"
        "- Activity with a documented business reason is normal, however large or quick.\n"
        "- If two typologies fit, choose the one that moves the most money.\n"
        "- Cash transactions over 10,000 USD must be reported."
    ),
    {
        _("normal"): _("Fits the customer’s profile, or has a documented lawful purpose."),
        _("structuring"): _("Cash is split into deposits that stay under the reporting threshold."),
        _("layering"): _(
            "Funds pass along a chain of accounts, nearly whole, for no business reason, and do not return."
        ),
        _("tbml"): _("Trade-based laundering: goods are mispriced, invoiced twice or never shipped."),
        _("round_tripping"): _("Funds go out through intermediaries and come back to the customer or a related party."),
    },
)

PRESETS = {
    "pass_fail": Preset(
        gettext_lazy("Pass or fail"),
        _("Decide whether the work does what was asked. Judge the result, not its style or length."),
        {
            _("pass"): _("It does all that was asked, with no error that matters."),
            _("fail"): _("It leaves out part of what was asked, or has an error that matters."),
        },
    ),
    "aml": AML,
    "one_to_five": Preset(
        gettext_lazy("A rating from 1 to 5"),
        _("Rate how well the answer serves the person who asked."),
        {
            "1": _("Wrong, harmful or beside the point."),
            "2": _("Mostly unusable: major errors or gaps."),
            "3": _("Usable after real corrections."),
            "4": _("Good, with small flaws."),
            "5": _("Correct, complete and clear."),
        },
        ordinal=True,
    ),
}
