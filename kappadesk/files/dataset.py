"""What a reading yields."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import field
from itertools import chain
from operator import methodcaller, not_, or_
from typing import Any, Literal, NamedTuple

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.record import record
from kappadesk.domain.scale import Scale
from kappadesk.files.errors import FileError, listing
from kappadesk.files.scratch import StoredColumn
from kappadesk.study.cases import Cases
from kappadesk.study.rows import CaseRow, LabelRow
from kappadesk.study.study import Study
from kappadesk.study.table import Computed, Filled, Table
from kappadesk.study.terms import Terms

Why = Literal["chosen", "in_project", "prose", "no_answers", "header", "per_label", "predicts", "beside_answers"]


class Field(NamedTuple):
    """Something that the files say about a case, and whether annotators and judges see it."""

    name: str
    shown: bool
    why: Why
    # Whether it is hidden though it may be what the case is about.
    in_doubt: bool = False

    def explain(self) -> str:
        return {
            "chosen": _("Chosen by you, or marked in the file."),
            "in_project": _("The project already shows it."),
            "prose": _("It holds the case’s text or a table."),
            "no_answers": _("Its file holds no judge’s labels and no truth."),
            "header": _("Its header, or a key inside it, names a rater, a reason, a result or an id."),
            "per_label": _("It differs between the labels of one case."),
            "predicts": _("It holds labels, or predicts them."),
            "beside_answers": _("Beside a judge’s labels or the truth, a short value may give the answer away."),
        }[self.why]


class Origin(NamedTuple):
    name: str
    sha256: str
    size: int


class HiddenColumn(NamedTuple):
    name: str
    ids: Sequence[str]
    values: Sequence[Any]


class Nameless(NamedTuple):
    """A sheet of one person's labels that does not say who that is."""

    sheet: str
    stem: str
    # What its labels are read under: "human", or the header of a column that was only mapped as a person's.
    rater: str
    # The cases that it labels.
    ids: Sequence[str]
    # Whether the sheet holds nobody else's labels.
    alone: bool


@record(frozen=False)
class CriterionLabels:
    """What the files say on one question."""

    # Empty if nothing names it, which only the sole one can be.
    name: str
    # Unless it was given, this may have fewer than two labels: files of cases alone have none.
    scale: Scale
    labels: Table[LabelRow]
    nameless: list[Nameless] = field(default_factory=list)
    # The prompts that judges are stated to have had, by their names.
    prompts: dict[str, str] = field(default_factory=dict)
    # Only an export has any.
    terms: Terms | None = None
    # Whether the scale is the one that an export describes, which some project has therefore had.
    scale_exported: bool = False
    # Each case's `CaseRow.weight` on this criterion, where the files give one for each.
    weights: dict[str, float] = field(default_factory=dict)

    def study(self, cases: Table[CaseRow]) -> Study:
        if self.weights:
            cases = cases.replacing(weight=[self.weights.get(case, own) for case, own in cases.values("id", "weight")])
        study = Study.of(self.scale, Cases.from_rows(cases), self.labels)
        return self.terms.applied_to(study) if self.terms else study


@record(frozen=False)
class Dataset:
    # One for each id that the files mention, in their order, with only the fields that are shown.
    cases: Table[CaseRow]
    # At least one.
    criteria: list[CriterionLabels]
    # Sentences on what was skipped or assumed. Those from the readers are `FileNote`s.
    notes: list[str] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)
    hidden_columns: list[HiddenColumn] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)
    # Plain JSON for the next reading's `Options.remembered`.
    mapping: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, scale: Scale, cases: Iterable[CaseRow], labels: Iterable[LabelRow], criterion: str = "") -> "Dataset":
        return cls(Table.of(CaseRow, cases), [CriterionLabels(criterion, scale, Table.of(LabelRow, labels))])

    @property
    def only(self) -> CriterionLabels:
        """Its one criterion. This, `scale` and `study` fail if it has several."""
        (only,) = self.criteria
        return only

    @property
    def scale(self) -> Scale:
        return self.only.scale

    @property
    def labels(self) -> Table[LabelRow]:
        """Those of all its criteria."""
        return (
            self.only.labels
            if len(self.criteria) == 1
            else Table.of(LabelRow, chain(*(one.labels for one in self.criteria)))
        )

    @property
    def kinds(self) -> Counter[str]:
        """How many labels there are of each kind."""
        return Counter(chain.from_iterable(one.labels.column("kind") for one in self.criteria))

    @property
    def shown(self) -> list[str]:
        if self.fields:
            return [one.name for one in self.fields if one.shown]
        return list({name: None for content in self.cases.column("content") for name in content})

    @property
    def hidden(self) -> list[str]:
        return [one.name for one in self.fields if not one.shown]

    @property
    def nothing_shown(self) -> bool:
        """Whether the files may describe their cases, yet annotators would see none of it."""
        return not self.shown and any(one.in_doubt for one in self.fields)

    @property
    def lacks_a_side(self) -> bool:
        """Whether no criterion has both a judge's labels and others."""
        return all(len({kind == "judge" for kind in one.labels.distinct("kind")}) < 2 for one in self.criteria)

    def without_content(self) -> Sequence[str]:
        """The ids of the cases that show nothing."""
        content = self.cases.column("content")
        # One field with no empty cell settles it, without the cost of a mapping for each case.
        fields = content.fields.values() if isinstance(content, Filled) else ()
        if any(not (cells.count("") or cells.count(None)) for cells in fields):
            return []
        return self.cases.where(map(not_, content)).column("id")

    def values_of(self, field: str) -> Sequence[Any]:
        """Each case's value of a shown field. It is None or empty where the case has none."""
        content = self.cases.column("content")
        if isinstance(content, Filled) and field in content.fields:
            return content.fields[field]
        return Computed(methodcaller("get", field), content)

    def study(self) -> Study:
        return self.only.study(self.cases)

    def studies(self) -> dict[str, Study]:
        return {one.name: one.study(self.cases) for one in self.criteria}

    def check_shown(self) -> None:
        if self.nothing_shown:
            names = [one.name for one in self.fields if one.in_doubt]
            sentence = _(
                "Annotators would see nothing, because {fields} may give the answer away. "
                "Choose the columns to show, or say that they stay hidden."
            )
            flags = "--column HEADER=content, --column HEADER=hidden"
            raise FileError("nothing_shown", sentence, flags=flags, fields=listing(names), names=names)

    def whole_cases(self) -> Table[CaseRow]:
        """The cases with their hidden fields too. Where a case's rows differ in one, it is the list of their values."""
        if not self.hidden_columns:
            return self.cases
        ids, names = self.cases.column("id"), dict.fromkeys(one.name for one in self.hidden_columns)
        hidden = {name: _by_case(ids, [one for one in self.hidden_columns if one.name == name]) for name in names}
        return self.cases.replacing(content=Computed(or_, self.cases.column("content"), Filled(hidden, len(ids))))


def _by_case(ids: Sequence[str], columns: list[HiddenColumn]) -> Sequence[Any]:
    if len(columns) == 1 and columns[0].ids == ids:
        return columns[0].values
    found: dict[str, list[Any]] = {}
    for column in columns:
        for case_id, value in zip(column.ids, column.values, strict=True):
            if value is not None and value != "":
                found.setdefault(case_id, []).append(value)
    every = (found.get(case_id, [None]) for case_id in ids)
    return StoredColumn(own[0] if own.count(own[0]) == len(own) else own for own in every)
