"""What a person needs to check a reading before it is stored, with no case's answer beside its id or its text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import field, replace
from typing import Any, NamedTuple

from kappadesk.domain.record import record
from kappadesk.domain.scale import Scale
from kappadesk.files import cells, columns, formats, mapping, nesting, repair, scales
from kappadesk.files.asked import Asked
from kappadesk.files.columns import FIELDS, ColumnRole
from kappadesk.files.dataset import Dataset, Field
from kappadesk.files.errors import FileError
from kappadesk.files.options import Options
from kappadesk.files.reading import Progress, interpret
from kappadesk.files.sheets import Sheet
from kappadesk.files.sources import Source

MOST_COLUMNS = 200
MOST_SPELLINGS = 100
_FEW_VALUES = 8
# Below this many rows, an example and the counts of labels would together give a case away.
_CROWD = 10
_SAMPLE = 2000


class ColumnPreview(NamedTuple):
    # Its name in `FileOptions.columns`: its header, its path, or its position if the header is empty or shared.
    key: str
    header: str
    # The role that it has when nobody chooses one, and the role that it has now.
    guess: ColumnRole
    role: ColumnRole
    filled: int
    # Its distinct values if they are few, else perhaps one example.
    values: list[str]
    example: str


class SheetPreview(NamedTuple):
    # Its key in `Options.files`.
    name: str
    rows: int
    columns: list[ColumnPreview]
    # The header's row, 0 if there is none, or None for a format that has no rows to choose from.
    header_row: int | None
    # The rows down to the header. Those below it would show cases beside their answers.
    top: list[list[str]]


class Spelling(NamedTuple):
    text: str
    # How often each kind of rater used it.
    counts: dict[str, int]
    # What it is read as when nobody maps it: "" for no label, None if it is off the scale.
    label: str | None


class CriterionPreview(NamedTuple):
    name: str
    # None if it is left out, or an error came before it.
    scale: Scale | None
    spellings: list[Spelling]
    # How many labels of each kind of rater it has.
    counts: Counter[str]


@record(frozen=False)
class Preview:
    sheets: list[SheetPreview] = field(default_factory=list)
    criteria: list[CriterionPreview] = field(default_factory=list)
    # How many cases, and labels of each kind, there are.
    sizes: Counter[str] = field(default_factory=Counter)
    fields: list[Field] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: FileError | None = None
    # After an error: options with which the files can be read, if some were found.
    fix: Options | None = None
    # To compare with a project. Take it out before rendering: a page's context lingers in memory.
    dataset: Dataset | None = None
    # To spare the next reading of these files most of its work. Take it out likewise.
    loaded: formats.OpenedFile | None = None


def preview(sources: Iterable[Source], options: Options, before: formats.OpenedFile | None = None) -> Preview:
    """As much as can be told of these sources: an error stops the reading, but what came before it is kept."""
    sources, found, so_far, loaded = list(sources), Preview(), Progress(), formats.OpenedFile()
    try:
        found.loaded = loaded = formats.load(sources, options, before)
        found.dataset = dataset = interpret(loaded, options, so_far)
        found.sizes = dataset.kinds
        found.sizes["cases"], found.notes, found.fields = len(dataset.cases), dataset.notes, dataset.fields
    except FileError as error:
        # Its traceback would keep every row alive.
        found.error = error.with_traceback(None)
        found.fix = repair.suggest(sources, options, loaded=loaded if loaded.sheets else None)
    found.sheets = [_sheet(sheet, so_far, found.fields, options) for sheet in loaded.sheets if not sheet.converted]
    for name, asked in so_far.criteria.items():
        counts: Counter[str] = Counter()
        for (kind, _text), count in asked.counts.items():
            counts[kind] += count
        spellings = (
            _spellings(asked, asked.scale)[: MOST_SPELLINGS // min(len(so_far.criteria), 4)] if asked.scale else []
        )
        found.criteria.append(CriterionPreview(name, asked.scale, spellings, counts))
    return found


def _sheet(sheet: Sheet, so_far: Progress, fields: list[Field], options: Options) -> SheetPreview:
    mapped = next((one for one in so_far.mapped if one.sheet.name == sheet.name and not one.sheet.converted), None)
    own = mapped.sheet if mapped else sheet
    guesses = dict(zip(own.header, columns.assign(own.header, {}), strict=True))
    if mapped and mapped.chosen:
        # What a column would be with no choice made now: remembered choices count as guesses.
        files = {name: replace(choices, columns={}) for name, choices in options.files.items()}
        try:
            (plain,) = mapping.map_all([sheet], replace(options, columns={}, files=files))
            guesses |= zip(plain.sheet.header, plain.roles, strict=True)
        except FileError:
            pass
    roles = mapped.roles if mapped else list(map(guesses.__getitem__, own.header))
    hidden = {one.name for one in fields if not one.shown}
    shown = {one.name for one in fields if one.shown}
    found = []
    for index, (header, role) in enumerate(zip(own.header[:MOST_COLUMNS], roles, strict=False)):
        if role.name in FIELDS and not role.declared:
            name = role.owner.removesuffix(columns.JSON_SUFFIX)
            role = role._replace(name="content" if name in shown else "hidden" if name in hidden else role.name)
        guess = guesses[header] if mapped and index in mapped.chosen else role
        safe = role.owner in shown and guess.name == "content"
        found.append(_column(own.key(index), header, guess, role, own.columns[index], safe))
    for path, values in list(nesting.paths(own).items())[: MOST_COLUMNS - len(found)]:
        if path not in own.header:
            found.append(_column(path, path, ColumnRole("ignore"), ColumnRole("ignore"), values, safe=False))
    return SheetPreview(sheet.name, len(sheet), found, sheet.header_row, _top(sheet.top))


def _top(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    """A header's row may be set too low. So the rows after the first full one, which may be cases, are left blank."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    first = next((place for place, count in enumerate(filled) if count >= max(2, 0.75 * max(filled))), len(rows))
    shown = [
        [cell[:40] for cell in row[:12]] if place <= first or place == len(rows) - 1 else ["…"]
        for place, row in enumerate(rows)
    ]
    return shown[-10:]


def _column(
    key: str, header: str, guess: ColumnRole, role: ColumnRole, values: Sequence[Any], safe: bool
) -> ColumnPreview:
    # Sorted, so that no value stands level with the others of its row.
    distinct = sorted({cells.text(value).strip() for value in values[:_SAMPLE]} - {""})
    few = len(distinct) <= _FEW_VALUES and len(values) >= _CROWD and "case_id" not in (guess.name, role.name)
    example = distinct[len(distinct) // 2][:160] if safe and distinct and not few and len(values) >= _CROWD else ""
    filled = len(values) - values.count("") - values.count(None)
    return ColumnPreview(key, header, guess, role, filled, [value[:40] for value in distinct] if few else [], example)


def _spellings(asked: Asked, scale: Scale) -> list[Spelling]:
    labels = scales.translate(asked.layouts, asked.counts, scale, Options(), [])
    uses: dict[str, dict[str, int]] = {}
    for (kind, text), count in asked.counts.items():
        uses.setdefault(text, {})[kind] = count
    found = [Spelling(text, used, labels[text]) for text, used in uses.items()]
    # Those that stop the import come first.
    found.sort(key=lambda s: (s.label is not None, set(s.counts) == {"judge"}, -sum(s.counts.values()), s.text))
    return found
