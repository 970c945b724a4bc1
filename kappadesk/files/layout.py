"""One sheet's meaning: its columns of labels, and what it says about each case."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.scale import fold
from kappadesk.files import columns, details, documents, limits, marks
from kappadesk.files.answers import Answers
from kappadesk.files.columns import ATTRIBUTES, BESIDE, FIELDS, JSON_SUFFIX, KINDS, THE_FILE, ColumnRole
from kappadesk.files.errors import FileError, FileNote, listing, quote
from kappadesk.files.mapping import Mapped
from kappadesk.files.options import Options
from kappadesk.files.scratch import StoredColumn
from kappadesk.files.sheets import all_text
from kappadesk.study.table import picked

# The long form's columns that also apply to a wide column of each kind. A wide `adjudicated` may well hold labels.
_WIDE_DETAILS = {
    "human": ("simulated", "superseded", "blind"),
    "judge": ("simulated", "superseded", "spent", "tried"),
    "truth": ("simulated",),
}
# What the name of a tag begins with among a case's attributes.
TAG = "tag:"
_ANY_ROLE = "--column HEADER=ROLE"


class Layout:
    def __init__(self, mapped: Mapped, options: Options, notes: list[str]) -> None:
        self.mapped, self.sheet, self.roles, self.notes = mapped, mapped.sheet, list(mapped.roles), notes
        self.kind = mapped.own.kind if mapped.own.kind in KINDS else options.kind
        self.judges = set(map(fold, options.judge_raters))
        self._check_repeats()
        self.long = self._is_long()
        self._check_kinds_are_kept()
        self.attributes = self._attributes()
        # The columns that were found to stand beside some labels.
        self._beside: set[int] = set()
        self.answers = [*([self._long_answers()] if self.long else []), *self._wide_answers()]
        # People may have seen other cases for each criterion, so each has its own weights.
        self.weights = self.attributes.pop("weight", ()) if self.find("criterion") is not None else ()
        self._check_single_labels()
        for index in marks.apply(self.sheet, self.roles, self.answers, self.long, notes):
            self.roles[index] = ColumnRole("hidden", self.sheet.header[index].strip())
        # The columns that are neither labels nor attributes, each with its role and values.
        self.fields = self._fields(options.shown)
        # Both are filled in later: `ids` with the other sheets in view, `content` once it is known what may be shown.
        self.ids: list[str] = []
        self.content: dict[str, Sequence[Any]] = {}

    def find(self, name: str, owner: str = "", criterion: str = "") -> int | None:
        wanted = name, fold(owner), criterion
        return next((i for i, r in enumerate(self.roles) if (r.name, fold(r.owner), r.criterion) == wanted), None)

    @property
    def row_a_label(self) -> bool:
        """Whether a case may have several rows, as it has for several raters or criteria."""
        return self.long or any(role.name in ("rater", "criterion") for role in self.roles)

    def cut_down(self, answers: list[Answers], rows: Sequence[int] | None) -> "Layout":
        """For reading labels: a copy with only these columns of them, and only these rows if any are given."""
        part = copy.copy(self)
        part.answers = answers
        if rows is not None:

            def pick(values: Sequence[Any]) -> Sequence[Any]:
                return list(map(values.__getitem__, rows))

            some = [picked(column, rows) for column in self.sheet.columns]
            part.sheet = replace(self.sheet, columns=list(some), numbers=picked(self.sheet.numbers, rows))
            part.weights = self.weights and pick(self.weights)
            part.ids, part.answers = list(pick(self.ids)), [one.some(pick) for one in answers]
        return part

    def refuse(self, code: str, sentence: str, flags: str, /, **values: Any) -> FileError:
        return FileError(code, sentence, self.sheet.name, flags=flags, headers=listing(self.sheet.header), **values)

    def _check_repeats(self) -> None:
        seen: dict[tuple[str, str, str], int] = {}
        for index, role in enumerate(self.roles):
            owner = role.owner if role.name == "content" else fold(role.owner)
            first = seen.setdefault((role.name, owner, fold(role.criterion)), index)
            if (
                first != index
                and role.name not in ("ignore", "hidden")
                and role != ColumnRole("case_id", declared=True)
            ):
                sentence = _(
                    "The columns {first} and {second} both stand for {role}. Rename one, or give it another role."
                )
                names = {"first": quote(self.sheet.header[first]), "second": quote(self.sheet.header[index])}
                flags = f"--column '#{index + 1}=ROLE'"
                raise self.refuse("role_twice", sentence, flags, role=quote(role), index=index, **names)

    def _check_single_labels(self) -> None:
        """Read as text, a JSON list or object would pass for a label of its own. A judge's is merely off the scale."""
        for answers in self.answers:
            values = self.sheet.columns[answers.index]
            for row, value in () if self.sheet.textual or all_text(values) else enumerate(values):
                if isinstance(value, list | dict) and answers.kinds[row] != "judge":
                    sentence = _(
                        "It has a list or an object where one label belongs. Keep one, or give the path to it."
                    )
                    header = self.sheet.header[answers.index]
                    flags = f"--column '{header}.KEY=ROLE', --column '{header}.*=ROLE'"
                    raise self.sheet.error(row, "nested_label", sentence, flags=flags, index=answers.index)

    def _is_long(self) -> bool:
        names = {role.name for role in self.roles}
        if "label" not in names:
            if "rater" in names and not names & set(KINDS):
                sentence = _("No column holds the label. The headers found are {headers}. Say which does.")
                raise self.refuse("no_label_column", sentence, "--column HEADER=label")
            return False
        rater = self.find("rater")
        by_people = rater is not None and not columns.key(self.sheet.header[rater]).startswith("rater")
        if "kind" in names or self.kind or (rater is not None and self.judges):
            return True
        if by_people and not self.roles[rater or 0].declared:
            self._check_all_are_people()
            return True
        if "human" in names or ("truth" in names and any(role.declared for role in self.roles if role.name == "truth")):
            return False
        sentence = _(
            "Nothing says whether the labels are a person’s, a judge’s or the truth. "
            "The headers found are {headers}. Add a “kind” column, or say whose they are."
        )
        self._check_all_are_people()
        raise self.refuse("whose_labels", sentence, "--kind human|judge|truth, --role FILE=KIND")

    def _check_kinds_are_kept(self) -> None:
        """Given to one side, the long form's labels would make a judge's rows a person's, or the reverse."""
        kind, labelled = self.find("kind"), self.mapped.indexes(*KINDS)
        if self.long or kind is None:
            return
        spellings = set(map(fold, set(self.sheet.text(kind)))) - {""}
        if len({word if word in KINDS else columns.side(word) for word in spellings} - {None}) < 2:
            return
        for index in labelled:
            guessed = columns.guess(self.sheet.header[index]).name
            if guessed == "label" or (len(labelled) == 1 and guessed != self.roles[index].name):
                sentence = _(
                    "The column {column} was given to one kind of rater, but {kinds} says that its rows are of "
                    "several. Make it the long form’s label, or if {kinds} means something else, hide that."
                )
                names = {"column": quote(self.sheet.header[index]), "kinds": quote(self.sheet.header[kind])}
                flags = "--column HEADER=label, --column HEADER=hidden"
                raise self.refuse("mixed_kinds", sentence, flags, index=index, plain=spellings <= set(KINDS), **names)

    def _check_all_are_people(self) -> None:
        """A judge among the annotators would vote on the reference that it is then measured against."""
        if judges := self.mapped.judges_among_raters():
            sentence = _("Among its raters, {names} may be a judge. Name the judges, or say that all are people.")
            flags = "--judge-raters A,B, --kind human"
            raise self.refuse("judge_among_people", sentence, flags, names=listing(judges), choices=judges)

    def _attributes(self) -> dict[str, Sequence[Any]]:
        found: dict[str, Sequence[Any]] = {
            name: self.names(index) for name in ATTRIBUTES if (index := self.find(name)) is not None
        }
        for name in found.keys() & {"typology", "batch"}:
            found[name] = list(map(details.usual_spellings(found[name]).get, found[name]))
        for name, parse in (("weight", details.weight), ("batch_order", details.order)):
            if self.find(name) is not None:
                found[name] = self._parsed(name, parse)
        if ((index := self.find("date")) is not None and (dates := self._dates(index))) or (
            index is None and not self.row_a_label and (dates := self._dates_by_other_names())
        ):
            found["date"] = dates
        tags = sorted((role.owner, index) for index, role in enumerate(self.roles) if role.name == "tag")
        return found | {TAG + name: self.names(index) for name, index in tags}

    def _dates_by_other_names(self) -> list[str]:
        """Beside a case's text, a `timestamp` dates it. It may also be a part of the case, so it stays a field."""
        free = {
            columns.key(self.sheet.header[i]): i for i in self.mapped.indexes(*FIELDS) if not self.roles[i].declared
        }
        if any(map(columns.is_usual, free)) or any(role.name == "content" and role.declared for role in self.roles):
            for cells in (self.sheet.text(free[name]) for name in columns.DATE_NAMES if name in free):
                with suppress(ValueError):
                    return list(map(details.dates(set(cells)).get, cells, repeat("")))
        return []

    def _dates(self, index: int) -> list[str]:
        cells, header = self.sheet.text(index), self.sheet.header[index]
        try:
            days = details.dates(set(cells))
        except ValueError:
            if self.roles[index].declared:
                sentence = _("The column {column} does not hold plain dates. Write them as 2027-01-31.")
                raise self.refuse("bad_dates", sentence, "", column=quote(header)) from None
            sentence = _("The column {column} is read as an ordinary field. To date the cases, write it as 2027-01-31.")
            self.notes.append(FileNote.of("dates_unread", sentence, self.sheet.name, column=quote(header)))
            self.roles[index] = ColumnRole("content", header.strip())
            return []
        return [days.get(cell, "") for cell in cells]

    def _fields(self, shown: Sequence[str]) -> dict[str, tuple[ColumnRole, Sequence[Any]]]:
        found: dict[str, tuple[ColumnRole, Sequence[Any]]] = {}
        for index, role in enumerate(self.roles):
            header = self.sheet.header[index].strip()
            if role.name in columns.TRANSFER:
                role = ColumnRole("content", role.name, declared=True)
            elif role.name in ("date", "batch") and header in shown:
                role = ColumnRole("content", header)
            elif index in self._beside:
                continue
            elif self._is_unused(index):
                role = ColumnRole("hidden", header)
            if role.name in FIELDS:
                packed = self.sheet.header[index].endswith(JSON_SUFFIX) and all_text(self.sheet.columns[index])
                packed = packed and self.sheet.header_row is not None
                name = role.owner.removesuffix(JSON_SUFFIX) if packed else role.owner
                name = name if name and name not in found else f"{name} #{index + 1}".strip()
                found[name] = role, StoredColumn(self._unpacked(index)) if packed else self.sheet.columns[index]
        return found

    def _is_unused(self, index: int) -> bool:
        role = self.roles[index]
        if role.name in BESIDE:
            return True
        if role.name in columns.LONG_FORM and not self.long:
            return role.name not in ("simulated", "rater") and all(role.name not in a.flags for a in self.answers)
        return False

    def _unpacked(self, index: int) -> Iterator[Any]:
        sheet = self.sheet
        for row, cell in enumerate(sheet.columns[index]):
            try:
                (parsed,) = [value for _line, value in documents.parse(sheet.name, cell, self.notes)] or [None]
            except ValueError:
                sentence = _("The cell under {column} is not one JSON value.")
                raise sheet.error(row, "bad_json_cell", sentence, column=quote(sheet.header[index])) from None
            yield parsed

    def names(self, index: int, most: int = limits.ID_CHARACTERS) -> list[str]:
        """A column of ids or names, without the spaces round them."""
        sheet, column = self.sheet, quote(self.sheet.header[index])
        texts = sheet.text(index)
        for row, value in () if texts is sheet.columns[index] else enumerate(sheet.columns[index]):
            if isinstance(value, list | dict):
                sentence = _("Its {column} must be text, not {value}.")
                raise sheet.error(row, "nested_name", sentence, column=column, value=quote(value))
            if isinstance(value, float) and abs(value) >= 2**53:
                sentence = _("Its {column} was rounded to {value}. Write ids as text.")
                raise sheet.error(row, "rounded_id", sentence, column=column, value=repr(value))
        # Where names come again and again, as ids do in the long form, each is held once.
        bare, first = map(str.strip, texts), dict[str, str]()
        names = [first.setdefault(name, name) for name in bare] if self.row_a_label else list(bare)
        if max(map(len, names), default=0) > most:
            row = next(row for row, name in enumerate(names) if len(name) > most)
            sentence = _(
                "Its {column}, {value}, is over the limit of {most} characters. "
                "If that column means something else, give it a role."
            )
            found = {"column": column, "value": quote(names[row]), "most": most, "index": index}
            raise sheet.error(row, "long_name", sentence, flags=_ANY_ROLE, **found)
        return names

    def _parsed(self, role: str, parse: Callable[[str], Any]) -> list[Any]:
        """A column's values, each distinct spelling parsed once."""
        index = self.find(role)
        assert index is not None
        cells = self.sheet.text(index)
        found = {}
        for cell in dict.fromkeys(cells):
            try:
                found[cell] = parse(fold(cell))
            except (ValueError, KeyError, OverflowError):
                sentence = _("Its {column} is {value}. {expected} If that column means something else, give it a role.")
                values = {"column": quote(self.sheet.header[index]), "value": quote(cell), "index": index}
                raise self.sheet.error(
                    cells.index(cell), "bad_cell", sentence, flags=_ANY_ROLE, expected=details.expected(role), **values
                ) from None
        return list(map(found.__getitem__, cells))

    def _details(self, names: Iterable[str]) -> dict[str, Sequence[Any]]:
        return {name: self._parsed(name, details.PARSERS[name]) for name in names if self.find(name) is not None}

    def _with_beside(self, answers: Answers, find: Callable[[str], int | None]) -> Answers:
        """The labels with what stands beside them. `find` gives the column that has a role for them."""
        if (index := find("reason")) is not None:
            answers.reasons = self.sheet.text(index)
            self._beside.add(index)
        for name in BESIDE[1:] if "judge" in answers.all_kinds else ():
            if (index := find(name)) is None:
                continue
            if name == "judge_prompt":
                answers.prompts = self.sheet.text(index)
            elif name == "model":
                answers.flags[name] = self.names(index)
            elif (sureness := self._confidences(index, answers)) is None:
                continue
            else:
                answers.flags[name] = sureness
            self._beside.add(index)
        return answers

    def _confidences(self, index: int, answers: Answers) -> list[float | None] | None:
        """People may have stated theirs in the same column, in any words."""
        cells = [c if kind == "judge" else "" for c, kind in zip(self.sheet.text(index), answers.kinds, strict=True)]
        found = {}
        for cell in dict.fromkeys(cells):
            try:
                found[cell] = details.confidence(cell)
            except ValueError:
                values = {"column": quote(self.sheet.header[index]), "value": quote(cell)}
                row, sheet = cells.index(cell), self.sheet
                if self.roles[index].declared:
                    raise sheet.error(
                        row, "bad_confidence", _("Its {column} is {value}, which is no number."), **values
                    ) from None
                sentence = _("Its {column} is {value}, which is no number, so that column is not read as confidence.")
                self.notes.append(FileNote.of("confidence_unread", sentence, sheet.name, sheet.place(row), **values))
                return None
        return list(map(found.__getitem__, cells))

    def _name_for(self, kind: str, after_file: bool) -> str:
        """The name of a rater whom the sheet does not name."""
        own = self.mapped.own
        name = own.rater if own.rater and own.kind in (kind, None) else self.sheet.stem if after_file else kind
        # A file called judge.csv or human.csv says whose its labels are only if they are of that kind.
        return kind if fold(name) in KINDS else name

    def _long_answers(self) -> Answers:
        sheet, label, rater = self.sheet, self.find("label"), self.find("rater")
        assert label is not None
        spellings = list(sheet.text(label))
        if self.find("kind") is None:
            kinds: list[str] = [self.kind or "human"] * len(sheet)
        else:
            kinds = self._parsed("kind", ({kind: kind for kind in KINDS} | {"": self.kind or ""}).__getitem__)
        all_kinds = set(kinds)
        # A file with both sides keeps them. One with a single side changes it, as in the wide form.
        if self.mapped.own.kind in KINDS and len(all_kinds) == 1:
            kinds, all_kinds = [self.mapped.own.kind] * len(sheet), {self.mapped.own.kind}
        if rater is None:
            made_up = {kind: self._name_for(kind, kind in ("judge", self.mapped.own.kind)) for kind in all_kinds}
            raters = list(map(made_up.__getitem__, kinds))
        else:
            raters = self.names(rater, limits.NAME_CHARACTERS)
            if judges := {name for name in (set(raters) if self.judges else ()) if fold(name) in self.judges}:
                kinds = ["judge" if name in judges else kind for name, kind in zip(raters, kinds, strict=True)]
                all_kinds = set(kinds)
        if "" in all_kinds or not all(raters):
            for row, (spelling, kind) in enumerate(zip(spellings, kinds, strict=True)):
                if kind == "truth":
                    raters[row] = raters[row] or kind
                if spelling.strip() and not kind:
                    raise sheet.error(row, "no_kind", _("It has a label but no kind. Fill that in."))
                if spelling.strip() and not raters[row]:
                    raise sheet.error(row, "no_rater", _("It has a label but no rater. Fill that in."))
        flags = self._details(details.PARSERS)
        unnamed = rater is None and not self.mapped.own.rater
        answers = Answers(label, spellings, kinds, raters, None, flags, unnamed, all_kinds, set(raters))
        # Beside a wide judge's column, `judge_model` is that judge's.
        owners = [""] if self.mapped.indexes("judge") else ["", "judge"]
        return self._with_beside(answers, lambda name: self._first(name, [""] if name == "reason" else owners, [""]))

    def _first(self, name: str, owners: list[str], criteria: list[str]) -> int | None:
        found = (self.find(name, owner, criterion) for criterion in criteria for owner in owners)
        return next((index for index in found if index is not None), None)

    def _wide_answers(self) -> list[Answers]:
        sheet, found = self.sheet, []
        for index in self.mapped.indexes(*KINDS):
            role = self.roles[index]
            labelled = [other for other in self.roles if other.name in KINDS and other.criterion == role.criterion]
            rater, unnamed = self._wide_rater(role, labelled)
            if len(rater) > limits.NAME_CHARACTERS:
                sentence = _("The name {name} is over the limit of {most} characters.")
                raise FileError("long_rater", sentence, sheet.name, name=quote(rater), most=limits.NAME_CHARACTERS)
            beside = partial(self._column_beside, index, labelled)
            reason = beside("reason")
            if (
                reason is not None
                and self.roles[reason] == ColumnRole("reason")
                and fold(sheet.header[reason]) != "reason"
            ):
                sentence = _("{column} is read as the reasons of {rater}. If it is part of the case, say so.")
                values = {"column": quote(sheet.header[reason]), "rater": quote(rater)}
                self.notes.append(
                    FileNote.of("reasons_guessed", sentence, sheet.name, "", "--column HEADER=content", **values)
                )
            # In the long form, `superseded` speaks of the row's own label.
            flags = self._details(name for name in _WIDE_DETAILS[role.name] if not (self.long and name == "superseded"))
            raters = [rater] * len(sheet)
            names = None if self.long else self.find("rater")
            # A column of raters speaks for the one column of people's labels, or else for the only labels.
            people = [other for other in labelled if other.name == "human"]
            if names is not None and (people == [role] or len(labelled) == 1):
                raters, unnamed = [name or rater for name in self.names(names, limits.NAME_CHARACTERS)], False
            kinds, spellings = [role.name] * len(sheet), list(sheet.text(index))
            answers = Answers(index, spellings, kinds, raters, None, flags, unnamed, {role.name}, set(raters))
            found.append(self._with_beside(answers, beside))
        return found

    def _wide_rater(self, role: ColumnRole, labelled: list[ColumnRole]) -> tuple[str, bool]:
        """The name of a column's rater, and whether it had to be made up."""
        alone = sum(other.name == role.name for other in labelled) == 1
        own = self.mapped.own
        if alone and own.rater and (own.kind == role.name or (not own.kind and len(labelled) == 1)):
            return own.rater, False
        if columns.position(role.owner) is not None:
            return (self._name_for(role.name, True) if alone else f"{self.sheet.stem[:90]} {role.owner}"), True
        if role.owner in ("", THE_FILE):
            after_file = role.owner == THE_FILE and fold(self.sheet.stem) not in KINDS
            return self.sheet.stem if after_file else role.name, True
        return role.owner, False

    def _column_beside(self, index: int, labelled: list[ColumnRole], name: str) -> int | None:
        """The column of this rater's reasons, say. A plain `reason` is the only judge's, or else the only rater's."""
        role, header = self.roles[index], self.sheet.header
        if role.name == "truth":
            return None
        alone = sum(other.name == role.name for other in labelled) == 1
        owners = [role.owner] * bool(role.owner) + [role.name] * alone
        # A plain `model` beside a case is the one whose output is judged.
        meant = name != "model" or any(other.name == name and other.declared for other in self.roles)
        if alone and meant and not self.long and (role.name == "judge" or len(labelled) == 1):
            owners.append("")
        shared = name in ("model", "judge_prompt") or len(labelled) == len(self.mapped.indexes(*KINDS))
        found = self._first(name, owners, [role.criterion, *[""] * shared])
        if found is None and name == "confidence":
            own = {f"{columns.key(words)}_confidence" for words in (header[index], role.owner)}
            free = (i for i, other in enumerate(self.roles) if other.name in FIELDS and not other.declared)
            found = next((i for i in free if columns.key(header[i]) in own), None)
        return found
