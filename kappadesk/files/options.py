"""What a person can tell the readers that the files do not say. All of it can be stored as JSON."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import field
from functools import cached_property
from pathlib import PurePath
from typing import Any, Literal

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.record import record
from kappadesk.domain.scale import Scale, fold, sense
from kappadesk.files.errors import FileError
from kappadesk.study.rows import Kind

NO_HEADER = 0
# Between the name of a file or a criterion and what applies to it alone.
ONLY = "::"


@record
class FileOptions:
    """Choices for one file, or one sheet of a workbook. They go before those for all files."""

    # Whose its labels are, whatever its headers say; "cases" if it holds none; "skip" to leave it out.
    kind: Kind | Literal["cases", "skip"] | None = None
    rater: str = ""
    header_row: int | None = None
    transpose: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)


@record
class CriterionOptions:
    """Choices for one criterion. They go before those of the same names for all criteria."""

    scale: Scale | None = None
    ordinal: bool = False
    nominal: bool = False
    spellings: Mapping[str, str] = field(default_factory=dict)
    cut: tuple[float, ...] | Literal["auto"] = ()
    cut_labels: tuple[str, ...] = ()
    skip: bool = False


# Those that `Options` has too.
SCALE_CHOICES = tuple(one.name for one in dataclasses.fields(CriterionOptions) if one.name != "skip")


@record
class Remembered:
    """The choices of earlier readings. They apply where they fit, and any choice made now goes before them."""

    # Pairs, because the order of an id's columns matters and PostgreSQL reorders an object's keys.
    columns: tuple[tuple[str, str], ...] = ()
    # The keys of these two begin with "CRITERION::", where the criterion had a name.
    spellings: Mapping[str, str] = field(default_factory=dict)
    # A judge's name -> its cuts, and the labels from low scores to high.
    cuts: Mapping[str, tuple[tuple[float, ...], tuple[str, ...]]] = field(default_factory=dict)
    make_ids: bool = False
    group: bool = False


@record
class Options:
    # Without a scale, the human and truth labels make one. Numbers that look like grades are ordinal unless `nominal`.
    scale: Scale | None = None
    ordinal: bool = False
    # A header, a dotted path or "#3" for the third column -> a role, as in `columns.ROLES`, or "judge:qwen3".
    columns: Mapping[str, str] = field(default_factory=dict)
    # Stray spelling -> label. An empty label leaves those cells out.
    spellings: Mapping[str, str] = field(default_factory=dict)
    # Whose the labels are, where a file does not say.
    kind: Kind | None = None
    # The names in a column of raters that are judges. The others are people, unless `kind` says otherwise.
    judge_raters: tuple[str, ...] = ()
    # Which question, scorer, metric or score name to read, where a file holds several.
    question: str = ""
    # The one criterion to read. Labels that name none are its own.
    criterion: str = ""
    # A criterion's name -> the choices for it.
    criteria: Mapping[str, CriterionOptions] = field(default_factory=dict)
    # The model and the prompt of each judge for which the files state none.
    judge_model: str = ""
    judge_prompt: str = ""
    sheet: str = ""
    encoding: str = ""
    # Give rows that have no id one made from their content.
    make_ids: bool = False
    # AMLSim: how many normal accounts to put beside the alerts (default: as many as there are alerts), and which.
    normal_accounts: int | None = None
    sample_seed: int = 0
    nominal: bool = False
    # The scores at which a judge's next label begins; "auto" has them chosen on some of the labelled cases.
    cut: tuple[float, ...] | Literal["auto"] = ()
    # The labels from low scores to high, if that is not the scale's order.
    cut_labels: tuple[str, ...] = ()
    # The files' rows belong together by their order.
    by_line: bool = False
    # The rows that share a case id become that case's table.
    group: bool = False
    # Langfuse: which score stands where a rater gave one case several that differ.
    keep: Literal["first", "last"] | None = None
    # Label Studio's CSV and JSON-MIN: the annotators saw no predictions, so their labels are blind.
    no_predictions: bool = False
    # As a spreadsheet numbers it, or NO_HEADER. None has it found.
    header_row: int | None = None
    # Each row is a rater or a field, and each column a case.
    transpose: bool = False
    # The name of a file or of a sheet -> the choices for it.
    files: Mapping[str, FileOptions] = field(default_factory=dict)
    # The fields that the project already shows. They stay shown.
    shown: tuple[str, ...] = ()
    # The project's criteria with their scales, and the names of those that it has retired.
    known: Mapping[str, Scale] = field(default_factory=dict)
    retired: tuple[str, ...] = ()
    # An earlier `Dataset.mapping`.
    remembered: Mapping[str, Any] = field(default_factory=dict)

    def names_of(self, file: str, title: str = "") -> list[str]:
        """The keys of `files` that mean this file or its sheet, the most general first."""
        own = [PurePath(file).name, file]
        names = [*own, title, *(f"{name} ({title})" for name in own)] if title else own
        return [key for name in dict.fromkeys(map(fold, names)) for key in self.files if fold(key) == name]

    def for_file(self, file: str, title: str = "") -> FileOptions:
        """The choices in force for a file or its sheet. `kind` is only what was said of that file itself."""
        found = FileOptions(header_row=self.header_row, transpose=self.transpose, columns=self.columns)
        for own in map(self.files.__getitem__, self.names_of(file, title)):
            found = FileOptions(
                own.kind or found.kind,
                own.rater or found.rater,
                found.header_row if own.header_row is None else own.header_row,
                own.transpose or found.transpose,
                {**found.columns, **own.columns},
            )
        return found

    def with_file(self, name: str, columns: Iterable[tuple[str, str]] = (), **choices: Any) -> "Options":
        own = self.files.get(name, FileOptions())
        own = dataclasses.replace(own, columns={**own.columns, **dict(columns)}, **choices)
        return dataclasses.replace(self, files={**self.files, name: own})

    def choices_for(self, criterion: str) -> CriterionOptions:
        return next((own for name, own in self.criteria.items() if sense(name) == sense(criterion)), CriterionOptions())

    def with_criterion(self, name: str, **choices: Any) -> "Options":
        others = {other: own for other, own in self.criteria.items() if sense(other) != sense(name)}
        own = dataclasses.replace(self.choices_for(name), **choices)
        return dataclasses.replace(self, criteria={**others, name: own})

    def for_loading(self) -> "Options":
        """Without the choices about scales and labels, which come into play only once the files are sheets."""
        blank = {name: getattr(CriterionOptions(), name) for name in SCALE_CHOICES}
        return dataclasses.replace(self, **blank, criteria={}, judge_model="", judge_prompt="")

    def for_criterion(self, name: str) -> "Options":
        """The options as if the files held this criterion alone."""
        own = self.choices_for(name)
        ordered = own if own.ordinal or own.nominal or own.scale else self
        # What was remembered before the project's criterion had a name is safe only while there is no other.
        prefixes = [""] * (list(self.known) in ([], [name])) + [name + ONLY]

        def recalled(found: Mapping[str, Any]) -> dict[str, Any]:
            parts = [(key.rpartition(ONLY), value) for key, value in found.items()]
            return {key: v for prefix in prefixes for (scope, mark, key), v in parts if scope + mark == prefix}

        earlier = Remembered(spellings=recalled(self.earlier.spellings), cuts=recalled(self.earlier.cuts))
        return dataclasses.replace(
            self,
            scale=own.scale or self.scale,
            ordinal=ordered.ordinal,
            nominal=ordered.nominal,
            spellings={**self.spellings, **own.spellings},
            cut=own.cut or self.cut,
            cut_labels=own.cut_labels or self.cut_labels,
            remembered=as_json(earlier),
        )

    @cached_property
    def earlier(self) -> Remembered:
        return _validated(Remembered, self.remembered) if self.remembered else Remembered()

    def to_json(self) -> dict[str, Any]:
        """Only what differs from the defaults."""
        return as_json(self)

    @classmethod
    def from_json(cls, value: Mapping[str, Any]) -> "Options":
        options: Options = _validated(cls, value)
        return options


def as_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        defaults = {
            f.name: f.default_factory() if callable(f.default_factory) else f.default for f in dataclasses.fields(value)
        }
        return {name: as_json(own) for name, usual in defaults.items() if (own := getattr(value, name)) != usual}
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    return list(map(as_json, value)) if isinstance(value, tuple | list) else value


def _validated(shape: type, value: Mapping[str, Any]) -> Any:
    # Imported here because it takes longer to load than a small file takes to assess.
    from pydantic import TypeAdapter, ValidationError

    try:
        found: Any = TypeAdapter(shape).validate_python(value)
    except ValidationError as error:
        wrong = ".".join(map(str, error.errors()[0]["loc"]))
    else:
        known = {one.name for one in dataclasses.fields(shape)}
        if not (wrong := next((name for name in value if name not in known), "")):
            return found
    raise FileError("bad_option", _("The option “{name}” is unknown, or has a value that it cannot take."), name=wrong)
