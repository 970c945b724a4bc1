"""The labels that a set of sheets holds, each once and in the scale's spelling."""

from collections.abc import Sequence
from itertools import chain, compress, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.scale import MAX_LABEL_LENGTH, NOT_APPLICABLE, Scale, fold, seen
from kappadesk.files import details, scales
from kappadesk.files.answers import Answers
from kappadesk.files.errors import FileError, FileNote, listing, quote
from kappadesk.files.layout import Layout
from kappadesk.files.options import Options
from kappadesk.files.scratch import StoredColumn
from kappadesk.study.rows import LabelRow
from kappadesk.study.table import Computed, Table


class Part(NamedTuple):
    """The labels of one column, and for each row of its sheet the label or "" that the row spells."""

    layout: Layout
    answers: Answers
    rows: Table[LabelRow]
    spelt: Sequence[str]


def collect(
    layouts: list[Layout], counts: scales.Uses, matched: dict[str, str | None], scale: Scale, notes: list[str]
) -> Table[LabelRow]:
    """`matched` is what `scales.translate` gives."""
    if strays := {pair for pair in counts if pair[0] != "judge" and matched[pair[1]] is None}:
        raise _strays(layouts, strays, scale)
    invented: dict[str, str] = {}
    labels = {
        spelling: invented.setdefault(fold(spelling), seen(spelling)[:MAX_LABEL_LENGTH])
        if matched[spelling] is None
        else matched[spelling] or ""
        for spelling in sorted(matched, key=str.swapcase)
    }
    if invented:
        count = sum(count for (_kind, spelling), count in counts.items() if matched[spelling] is None)
        sentence = ngettext(
            "{count:,} judge label is off the scale, and so a disagreement: {labels}. "
            "If it is another spelling of a label, map it.",
            "{count:,} judge labels are off the scale, each a disagreement: {labels}. "
            "If one is another spelling of a label, map it.",
            count,
        )
        notes.append(
            FileNote.of("invented", sentence, flags=scales.MAP, count=count, labels=listing(invented.values(), 5))
        )
    raters = _rater_names(layouts)
    # Of a repeated label the first is kept, and the long form says more about it.
    layouts = sorted(layouts, key=lambda layout: not layout.long)
    parts = [_part(layout, answers, labels, raters) for layout in layouts for answers in layout.answers]
    rows = _joined([part.rows for part in parts])
    _note_gaps(parts, notes)
    if any("version" in part.answers.flags for part in parts):
        _check_one_version(rows)
    if _are_distinct(parts, raters, rows):
        return rows
    unique = _without_duplicates(parts, rows)
    if count := len(rows) - len(unique):
        sentence = ngettext("{count:,} repeated label counts once.", "{count:,} repeated labels count once.", count)
        notes.append(FileNote.of("repeated_labels", sentence, count=count))
    return unique


def prompts(layouts: list[Layout], options: Options, notes: list[str]) -> dict[str, str]:
    """Each judge's prompt. One that changes from row to row was filled in with the case, and describes no version."""
    raters, stated = _rater_names(layouts), dict[str, set[str]]()
    for one in (one for layout in layouts for one in layout.answers if "judge" in one.all_kinds):
        if one.prompts is None and not options.judge_prompt:
            continue
        for kind, rater, prompt in set(zip(one.kinds, one.raters, one.prompts or repeat(""), strict=False)):
            if kind == "judge":
                stated.setdefault(raters[rater], set()).update([prompt] * bool(prompt.strip()))
    for judge in sorted(judge for judge, own in stated.items() if len(own) > 1 and not options.judge_prompt):
        sentence = _("The prompt of {judge} differs between its labels, so none is kept. State its template instead.")
        notes.append(FileNote.of("prompts_differ", sentence, flags="--judge-prompt FILE", judge=quote(judge)))
    found = {judge: min(own) if len(own) == 1 else options.judge_prompt for judge, own in stated.items()}
    return {judge: prompt for judge, prompt in found.items() if prompt}


def _rater_names(layouts: list[Layout]) -> dict[str, str]:
    """ "Ana" and "ana" are one rater: as two, she would vote twice."""
    columns = [answers for layout in layouts for answers in layout.answers]
    names = {name: name for answers in columns for name in answers.all_raters}
    if len(set(map(fold, names))) == len(names):
        return names
    return details.usual_spellings(chain.from_iterable(answers.raters for answers in columns))


def _are_distinct(parts: list[Part], raters: dict[str, str], rows: Table[LabelRow]) -> bool:
    """A quick test that no rater labels a case twice, and that no case has two truths."""
    if all(len(part.answers.all_raters) == len(part.answers.all_kinds) == 1 for part in parts):
        owners = {
            (kind, kind != "truth" and raters[rater])
            for part in parts
            for kind, rater in zip(part.answers.all_kinds, part.answers.all_raters, strict=True)
        }
        if len(owners) == len(parts):
            return all(part.layout.row_a_case for part in parts)
    return not _repeated(rows).any()


def _repeated(rows: Table[LabelRow]) -> np.ndarray:
    """True at each label that may share its case and its rater with another. Truths count as one rater's."""
    keys = rows.values("case_id", "kind", "rater")
    if "truth" in rows.distinct("kind"):
        keys = ((case, kind, kind != "truth" and rater) for case, kind, rater in keys)
    hashes = np.fromiter(map(hash, keys), np.int64, len(rows))
    ranked = np.sort(hashes)
    return np.isin(hashes, ranked[1:][ranked[1:] == ranked[:-1]])


def _note_gaps(parts: list[Part], notes: list[str]) -> None:
    for layout, answers, rows, _spelt in parts:
        if not rows:
            sentence, header = _("The column {column} holds no label."), layout.sheet.header[answers.index]
            notes.append(FileNote.of("column_empty", sentence, layout.sheet.name, column=quote(header)))
    if count := sum(part.answers.spellings.count("") for part in parts if 0 < len(part.rows) < len(part.spelt)):
        sentence = ngettext("{count:,} empty label was skipped.", "{count:,} empty labels were skipped.", count)
        notes.append(FileNote.of("empty_labels", sentence, count=count))


def _part(layout: Layout, answers: Answers, labels: dict[str, str], raters: dict[str, str]) -> Part:
    spelt = _respelt(answers.spellings, {text: labels.get(text, "") for text in set(answers.spellings)})
    if "truth" in answers.all_kinds and NOT_APPLICABLE in spelt:
        # Where the question does not arise, there is no truth.
        pairs = zip(spelt, answers.kinds, strict=True)
        spelt = ["" if (label, kind) == (NOT_APPLICABLE, "truth") else label for label, kind in pairs]
    named = _respelt(answers.raters, {name: raters[name] for name in answers.all_raters})
    columns = {"case_id": layout.ids, "rater": named, "kind": answers.kinds, "label": spelt}
    # Every row that spells a label holds an imported one.
    columns |= {"imported": Computed(bool, spelt), **answers.flags}
    rows = Table(LabelRow, columns | ({"reason": answers.reasons} if answers.reasons else {}))
    return Part(layout, answers, rows if all(spelt) else rows.where(spelt), spelt)


def _respelt(column: Sequence[str], spellings: dict[str, str]) -> Sequence[str]:
    """The column itself, and no copy of it, if every cell is spelt so already."""
    return column if all(old == new for old, new in spellings.items()) else list(map(spellings.__getitem__, column))


def _joined(parts: list[Table[LabelRow]]) -> Table[LabelRow]:
    if len(parts) < 2:
        return parts[0] if parts else Table.of(LabelRow, [])
    columns: dict[str, Sequence[Any]] = {}
    for name in dict.fromkeys(name for part in parts for name in part.columns):
        cells = chain.from_iterable(part.column(name) for part in parts)
        columns[name] = StoredColumn(cells) if name == "reason" else list(cells)
    return Table(LabelRow, columns)


def _check_one_version(rows: Table[LabelRow]) -> None:
    versions = {pair for pair in rows.having(kind="judge", superseded=False).values("rater", "version") if pair[1]}
    for (judge, version), (other, later) in pairwise(sorted(versions)):
        if judge == other:
            sentence = _(
                "The judge {judge} has labels from versions {version} and {later}, but a verdict belongs to one. "
                "Give each version its own name, or ignore that column."
            )
            flags = "--column version=ignore"
            raise FileError("two_versions", sentence, flags=flags, judge=quote(judge), version=version, later=later)


def _strays(layouts: list[Layout], strays: set[tuple[str, str]], scale: Scale) -> FileError:
    layout, row, _kind, first = next(scales.places(layouts, strays))
    spellings = list(dict.fromkeys([first, *sorted(spelling for _kind, spelling in strays)]))
    sentence = ngettext(
        "The label {strays} is not on the scale ({labels}). Correct it, or map it to a label.",
        "The labels {strays} are not on the scale ({labels}). Correct them, or map them to labels.",
        len(spellings),
    )
    found = {
        "strays": listing(spellings, 6),
        "labels": listing(scale.labels),
        "spellings": spellings,
        "scale": scale.labels,
    }
    return layout.sheet.error(row, "off_scale", sentence, flags=scales.MAP, **found)


def _without_duplicates(parts: list[Part], rows: Table[LabelRow]) -> Table[LabelRow]:
    """History aside, a rater has one blind label for a case, one later label and one ruling; a case has one truth."""
    first: dict[tuple[object, ...], tuple[int, Layout, int]] = {}
    sources = ((part.layout, row) for part in parts for row in compress(range(len(part.spelt)), part.spelt))
    labels, spent, tried = rows.column("label"), list(rows.column("spent")), list(rows.column("tried"))
    kept = bytearray([True]) * len(rows)
    for place, (label, (layout, row)) in compress(enumerate(zip(rows, sources, strict=True)), _repeated(rows)):
        if label.superseded:
            continue
        standing = (label.blind, label.adjudicated) if label.kind == "human" else ()
        key = (label.case_id, label.kind, label.kind != "truth" and label.rater, *standing)
        known, source, number = first.setdefault(key, (place, layout, row))
        if known != place:
            if labels[known] != label.label:
                raise _conflict(label, layout, row, source, number)
            # Keep the stricter marks: spent if either copy is, and the higher number of tries.
            kept[place], spent[known], tried[known] = False, spent[known] or label.spent, max(tried[known], label.tried)
    return rows.replacing(spent=spent, tried=tried).where(kept)


def _conflict(label: LabelRow, layout: Layout, row: int, source: Layout, source_row: int) -> FileError:
    found = {"rater": quote(label.rater), "case": quote(label.case_id), "other": source.sheet.place(source_row)}
    if source is layout:
        sentence = _(
            "Conflicting duplicates: {rater} labels case {case} one way here and another in {other}. "
            "Keep one of them, or say which further column tells the cases or the raters apart."
        )
        return layout.sheet.error(
            row, "conflicting_labels", sentence, flags="--id-column HEADER, --column HEADER=rater", **found
        )
    sentence = _(
        "Conflicting duplicates: {rater} labels case {case} one way here and another in {other_file}, {other}. "
        "Keep one of them, or if the files are two raters’, say whose each is."
    )
    flags = "--role FILE=human:NAME, --role FILE=judge:NAME"
    return layout.sheet.error(row, "conflicting_files", sentence, flags=flags, other_file=source.sheet.name, **found)
