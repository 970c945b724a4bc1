"""Langfuse's scores, from the page, blob storage or the API, and the traces and observations that hold their text."""

from collections import Counter
from dataclasses import replace
from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.messages import ngettext
from kappadesk.domain.record import record
from kappadesk.domain.scale import fold
from kappadesk.files import cells, columns
from kappadesk.files.errors import FileNote, quote
from kappadesk.files.options import Options
from kappadesk.files.sheets import Sheet
from kappadesk.files.tools.fields import (
    FAILED,
    PASSED,
    choose,
    chosen,
    dig,
    hide_all_but,
    label_sheet,
    no_labels,
    records,
)

# The environment in which Langfuse traces its own judges' calls.
_JUDGES_ENVIRONMENT = "langfuse-llm-as-a-judge"
_LONG = ("input", "output", "metadata")
_Row = dict[str, Any]


@record(frozen=False)
class _Score:
    sheet: Sheet
    row: int
    case_id: str
    trace: str
    kind: str
    rater: str
    label: str
    reason: str
    criterion: str

    @property
    def is_on_part(self) -> bool:
        """Whether its case is one observation of a trace."""
        return self.trace not in ("", self.case_id)


def convert(sheets: list[Sheet], options: Options, notes: list[str]) -> list[Sheet]:
    """Scores in the long form, traces and observations cut down to their text, and other sheets as they are.

    An export comes in pages or periods, and in a file for each table, so its files are read together.
    """
    tables = [None if options.for_file(one.file, one.title).kind == "skip" else _table(one) for one in sheets]
    if not any(tables):
        return sheets
    scores = _scores([sheet for sheet, table in zip(sheets, tables, strict=True) if table == "scores"], options, notes)
    if "scores" not in tables:
        sentence = _("Langfuse’s labels are read from an export of scores. Give that together with this file.")
        notes.append(
            FileNote.of("no_scores", sentence, next(s.name for s, table in zip(sheets, tables, strict=True) if table))
        )
    moved = _move_to_traces(scores, notes)
    scores = _one_each(scores, options, notes)
    texts = {index: _texts(sheets[index], notes) for index, table in enumerate(tables) if table not in (None, "scores")}
    ids = _case_ids([row for rows in texts.values() for row in rows.values()], scores, moved, notes)
    own: dict[int, list[_Score]] = {id(sheet): [] for sheet in sheets}
    for score in scores:
        own[id(score.sheet)].append(score)
    found, questions = list(sheets), {score.criterion: score.criterion for score in scores}
    for index, sheet in enumerate(sheets):
        if tables[index] == "scores":
            found[index] = _labels(sheet, own[id(sheet)], questions)
        elif tables[index]:
            found[index] = _cases(sheet, texts[index], ids, options)
    return found


def _table(sheet: Sheet) -> str | None:
    keys = set(map(_key, sheet.header))
    if {"name", "source", "datatype"} <= keys and {"value", "stringvalue"} & keys:
        return "scores"
    if {"id", "traceid", "starttime"} <= keys:
        return "observations"
    if {"id", "timestamp", "tags"} <= keys and {"release", "bookmarked", "htmlpath"} & keys:
        return "traces"
    return "sessions" if {"id", "counttraces"} <= keys else None


def _key(header: str) -> str:
    """The page writes `traceId` where blob storage writes `trace_id`."""
    return columns.key(header).replace("_", "")


def _rows(sheet: Sheet) -> list[_Row]:
    """Without the long fields, which decide nothing."""
    own = {key: values for key, values in zip(map(_key, sheet.header), sheet.columns, strict=True) if key not in _LONG}
    return records(replace(sheet, header=list(own), columns=list(own.values())))


def _field(row: _Row, *names: str) -> str:
    return next(filter(None, (cells.text(row.get(name)).strip() for name in names)), "")


def _scores(sheets: list[Sheet], options: Options, notes: list[str]) -> list[_Score]:
    """The scores for the chosen questions, the oldest first."""
    graded = [
        (sheet, row, score)
        for sheet in sheets
        for row, score in enumerate(_rows(sheet))
        if _field(score, "datatype").upper() not in ("TEXT", "CORRECTION")
    ]
    for sheet, row, score in graded:
        if not _field(score, "name"):
            raise sheet.error(row, "blank_cell", _("The score has no name. Fill it in, or delete the row."))
    files = ", ".join(sheet.name for sheet in sheets[:3])
    if sheets and not graded:
        notes.append(no_labels(files))
    names = choose(files, (_field(score, "name") for _sheet, _row, score in graded), options)
    # Exports of overlapping periods hold a score twice, perhaps edited. With no author, it would pass for two people's.
    latest = {
        (_field(score, "id") or place, _field(score, "source")): (sheet, row, score)
        for place, (sheet, row, score) in enumerate(sorted(graded, key=lambda one: _time(one[2], "updatedat")))
        if _field(score, "name") in names
    }
    return [_score(*one, names, options) for one in sorted(latest.values(), key=lambda one: _time(one[2], "timestamp"))]


def _time(score: _Row, name: str) -> str:
    return _field(score, name, "timestamp").replace(" ", "T")


def _score(sheet: Sheet, row: int, score: _Row, names: dict[str, str], options: Options) -> _Score:
    case_id = _field(score, "observationid", "traceid", "sessionid", "datasetrunid")
    case_id = case_id or cells.text(dig(score, "subject", "id"))
    if not case_id:
        sentence = _("The score has no trace. With the API’s version 3, ask for the subject field.")
        raise sheet.error(row, "blank_id", sentence)
    source, own = _field(score, "source").upper(), options.for_file(sheet.file, sheet.title).kind
    kind = {"ANNOTATION": "human", "EVAL": "judge"}.get(source) or (own if own in columns.KINDS else options.kind)
    if not kind:
        sentence = _("A score from {source} may be a person’s or a judge’s. Say which.")
        raise sheet.error(row, "whose_scores", sentence, flags="--kind human|judge", source=quote(source))
    trace = _field(score, "traceid") or cells.text(dig(score, "subject", "traceId"))
    trace = case_id if dig(score, "subject", "kind") == "trace" else trace
    rater = _field(score, "authorusername", "authoruserid") if kind == "human" else _field(score, "name")
    label, criterion = _label(sheet, row, score), names[_field(score, "name")]
    return _Score(sheet, row, case_id, trace, kind, rater, label, _field(score, "comment"), criterion)


def _move_to_traces(scores: list[_Score], notes: list[str]) -> dict[str, str]:
    """Where one side scored traces and the other one observation of each, both scored the same case.

    Gives the trace of each observation whose scores were moved to it.
    """
    whole: dict[str, set[str]] = {}
    parts: dict[str, list[_Score]] = {}
    for score in scores:
        if score.is_on_part:
            parts.setdefault(score.trace, []).append(score)
        else:
            whole.setdefault(score.case_id, set()).add(score.kind)
    apart = {trace for trace, own in parts.items() if whole.get(trace, set()).isdisjoint(one.kind for one in own)}
    if apart.isdisjoint(whole):
        return {}
    single = {trace for trace in apart if len({score.case_id for score in parts[trace]}) == 1}
    moved = {parts[trace][0].case_id: trace for trace in single}
    for score in scores:
        score.case_id = moved.get(score.case_id, score.case_id)
    if moved:
        sentence = ngettext(
            "The scores of {count:,} observation are read as its trace’s, since no other in that trace was scored.",
            "The scores of {count:,} observations are read as their traces’, since no other in each trace was scored.",
            len(moved),
        )
        notes.append(FileNote.of("scores_moved", sentence, scores[0].sheet.name, count=len(moved)))
    if count := len((apart - single) & whole.keys()):
        sentence = ngettext(
            "{count:,} trace was scored whole and in several observations. Those scores are not paired.",
            "{count:,} traces were scored whole and in several observations. Those scores are not paired.",
            count,
        )
        notes.append(FileNote.of("scores_unpaired", sentence, scores[0].sheet.name, count=count))
    return moved


def _one_each(scores: list[_Score], options: Options, notes: list[str]) -> list[_Score]:
    """One score for each rater and case. Two that differ may be a correction or two labels at once, so it asks."""
    kept: dict[tuple[str, ...], _Score] = {}
    unnamed: Counter[tuple[str, str]] = Counter()
    for score in scores:
        if not score.rater:
            unnamed[score.case_id, fold(score.criterion)] += 1
            score.rater = f"annotator-{unnamed[score.case_id, fold(score.criterion)]}"
        key = score.case_id, fold(score.criterion), score.kind, score.rater
        known = kept.setdefault(key, score)
        if known.label and score.label and fold(known.label) != fold(score.label) and not options.keep:
            sentence = _("{rater} gave the case {case} two different scores. Say whether the first or the last stands.")
            found = {"rater": quote(score.rater), "case": quote(score.case_id)}
            raise score.sheet.error(score.row, "several_scores", sentence, flags="--keep first|last", **found)
        if not known.label or (score.label and options.keep == "last"):
            kept[key] = score
    if unnamed:
        sentence = _("Scores with no author are numbered within each trace, as by different people.")
        notes.append(FileNote.of("no_author", sentence, scores[0].sheet.name))
    if count := len(scores) - len(kept):
        sentence = ngettext(
            "{count:,} further score by the same rater is left out.",
            "{count:,} further scores by the same raters are left out.",
            count,
        )
        notes.append(FileNote.of("further_scores", sentence, scores[0].sheet.name, count=count))
    return list(kept.values())


def _labels(sheet: Sheet, scores: list[_Score], questions: dict[str, str]) -> Sheet:
    labels = [
        {"case_id": one.case_id, "rater": one.rater, "kind": one.kind, "label": one.label, "reason": one.reason}
        | {"criterion": one.criterion}
        # The observations of one trace are not independent.
        | ({"cluster": one.trace} if one.is_on_part else {})
        for one in scores
    ]
    numbers, synonyms = [sheet.numbers[score.row] for score in scores], {"True": PASSED, "False": FAILED}
    return label_sheet(sheet.file, labels, numbers, sheet.unit, questions, synonyms=synonyms, title=sheet.title)


def _texts(sheet: Sheet, notes: list[str]) -> dict[int, _Row]:
    """The rows of traces or observations, but for the judges' own calls, whose output is the score and its reason."""
    rows = {
        number: row
        for number, row in enumerate(_rows(sheet))
        if _field(row, "environment") != _JUDGES_ENVIRONMENT and _field(row, "type").upper() != "EVALUATOR"
    }
    if count := len(sheet) - len(rows):
        sentence = ngettext(
            "{count:,} row records an evaluator’s own work, and is left out.",
            "{count:,} rows record an evaluator’s own work, and are left out.",
            count,
        )
        notes.append(FileNote.of("evaluator_rows", sentence, sheet.name, count=count))
    return rows


def _case_ids(rows: list[_Row], scores: list[_Score], moved: dict[str, str], notes: list[str]) -> dict[str, str]:
    """For the id of each trace or observation that is a case, that case's id.

    Cases are of the kind that was scored. A trace that has no row of its own takes the text of the observation that
    was scored for it, or else of its root.
    """
    traces = {_field(row, "id"): _field(row, "id") for row in rows if "starttime" not in row}
    parts = {_field(row, "id"): row for row in rows if "starttime" in row}
    scored = {score.case_id for score in scores}
    if not parts or all(score.is_on_part for score in scores):
        return {name: name for name in parts} | ({} if scores and parts else traces)
    found = traces | {name: name for name in parts if name in scored}
    members: dict[str, list[str]] = {}
    for name, row in parts.items():
        members.setdefault(_field(row, "traceid"), []).append(name)
    for trace, names in members.items():
        roots = [name for name in names if not _field(parts[name], "parentobservationid")]
        best = [name for name in names if name in moved] or roots or names
        if trace not in traces and len(best) == 1 and best[0] not in found:
            found[best[0]] = trace
    if count := len(parts.keys() - found.keys()):
        sentence = ngettext(
            "Traces were scored, so {count:,} observation within them is no case.",
            "Traces were scored, so {count:,} observations within them are no cases.",
            count,
        )
        notes.append(FileNote.of("observations_left_out", sentence, count=count))
    return found


def _cases(sheet: Sheet, rows: dict[int, _Row], ids: dict[str, str], options: Options) -> Sheet:
    keys = list(map(_key, sheet.header))
    # The other columns include every score.
    found = hide_all_but(sheet, {keys.index(key) for key in ("id", "input", "output") if key in keys}, options)
    own_ids = any(role.name == "case_id" for role in chosen(sheet, options).values())
    rows = {number: row for number, row in rows.items() if own_ids or _field(row, "id") in ids}
    found.columns = [[column[number] for number in rows] for column in sheet.columns]
    found.numbers = [sheet.numbers[number] for number in rows]
    if not own_ids:
        case_ids = found.columns[keys.index("id")] = [ids[_field(row, "id")] for row in rows.values()]
        if "starttime" in keys:
            traces = (_field(row, "traceid") for row in rows.values())
            found.header.append("cluster")
            found.columns.append([trace if trace != own else "" for trace, own in zip(traces, case_ids, strict=True)])
    return found


def _label(sheet: Sheet, row: int, score: _Row) -> str:
    data_type = _field(score, "datatype").upper()
    if data_type == "BOOLEAN":
        word = _field(score, "stringvalue", "value").lower().removesuffix(".0")
        return {"1": "True", "true": "True", "0": "False", "false": "False"}.get(word, word)
    # Before version 3, a category's `value` is a code that defaults to 0.
    if _field(score, "stringvalue") or (data_type == "CATEGORICAL" and "stringvalue" in score):
        return _field(score, "stringvalue")
    if data_type == "CATEGORICAL" and "subject" not in score:
        sentence = _("A categorical score needs its “stringValue” column. Export that too.")
        raise sheet.error(row, "no_string_value", sentence)
    return _field(score, "value")
