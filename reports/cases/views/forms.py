from collections.abc import Iterator

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from kappadesk.domain.reference import Status
from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN
from labeling.models import Criterion
from labeling.models.cases import STATUS_NAMES
from reports.cases import search

_ANY = ("", _("any"))


class SearchForm(forms.Form):
    """It offers only the filters that can find something in this project."""

    text = forms.CharField(label=_("Search text or id"), required=False, max_length=255)
    status = forms.TypedChoiceField(label=_("Status"), required=False, coerce=int, empty_value=None)
    label = forms.ChoiceField(label=_("Label"), required=False)
    rater = forms.CharField(label=_("Labelled by"), required=False, max_length=150)
    disagreement = forms.ChoiceField(
        label=_("Disagreement"), required=False, choices=[_ANY, *search.DISAGREEMENTS.items()]
    )
    typology = forms.CharField(label=_("Typology"), required=False, max_length=255)

    def __init__(self, criterion: Criterion, sent: QueryDict) -> None:
        super().__init__(sent)
        self._sent = sent
        unasked = criterion.tallies.filter(status__gt=Status.UNLABELLED.value, status=Status.NOT_APPLICABLE.value)
        outside = criterion.may_not_apply or unasked.exists()
        statuses = [
            (str(code), name) for code, name in STATUS_NAMES.items() if outside or code != Status.NOT_APPLICABLE
        ]
        self.fields["status"].choices = [_ANY, *statuses]  # type: ignore[attr-defined]
        self.fields["label"].choices = [  # type: ignore[attr-defined]
            _ANY,
            *zip(criterion.labels, criterion.labels, strict=True),
            (UNKNOWN, _("can’t tell")),
            *[(NOT_APPLICABLE, _("does not apply"))] * outside,
        ]
        if not search.has_typologies(criterion.project):
            del self.fields["typology"]

    @property
    def filters(self) -> list[forms.BoundField]:
        return [field for field in self if field.name != "text"]

    def chosen(self) -> Iterator[tuple[str, str, str]]:
        """For each filter in use: its title, its value in words, and the page's query without it."""
        for field in self.filters:
            if self.cleaned_data.get(field.name) not in (None, ""):
                without = self._sent.copy()
                del without[field.name]
                without.pop("page", None)
                words = dict(getattr(field.field, "choices", ())).get(field.value(), field.value())
                yield str(field.label), words, without.urlencode()
