"""Columns by which a file says that a label is not final, or that it began as a prediction."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Literal, NamedTuple

from kappadesk.domain.messages import ngettext
from kappadesk.domain.regex import regex
from kappadesk.domain.scale import YES_NO, fold, is_placeholder, sense
from kappadesk.files import columns
from kappadesk.files.answers import Answers
from kappadesk.files.columns import ColumnRole
from kappadesk.files.errors import FileNote, quote
from kappadesk.files.sheets import Sheet

Effect = Literal["not_final", "not_blind", "doubt"]

_ABOUT_PEOPLE = r"(?:label|annotation|review|rating|human|annotator)_"
_ABOUT_JUDGES = r"(?:(?:llm_)?judge|grader|parse)_"
_ABOUT = f"(?:{_ABOUT_PEOPLE}|{_ABOUT_JUDGES})?"
# A header, the answer that marks a row, and what that does.
_SWITCHES: list[tuple[re.Pattern[str], bool, Effect]] = [
    (regex(f"{_ABOUT}(is_|was_)?(draft|skipped|discarded)"), True, "not_final"),
    (regex(f"{_ABOUT}(is_)?(final|finali[sz]ed|submitted)"), False, "not_final"),
    (regex(f"{_ABOUT_JUDGES}(error|failed)"), True, "not_final"),
    (regex(f"{_ABOUT}(is_|was_)?(pre_?(filled|labell?ed|annotated)|from_prediction)"), True, "not_blind"),
]
_STATUS, _ORIGIN = regex(f"{_ABOUT}(status|state)"), regex(f"{_ABOUT}(origin|source)")
# The second set of each pair says this of a label only in a column that is about the label: a payment can be pending.
_UNFINISHED = (
    {"draft", "discarded", "skipped", "unsubmitted", "not final"},
    {
        "pending",
        "in progress",
        "incomplete",
        "rejected",
        "cancelled",
        "canceled",
        "needs review",
        "todo",
        "error",
        "timeout",
    },
)
_PREDICTED = (
    {"prediction", "prediction changed", "prefilled", "prelabel", "pre annotation", "suggestion"},
    {"model", "llm", "judge", "auto", "ai"},
)
# A script that catches its grader's error often records the worst label, and the error as the reason.
_CALL_FAILED = regex(r"(?:api|judge|grader)[ _-]?(?:error|fail(?:ed|ure))(?:[:(]| \d|$)", re.IGNORECASE)


class Mark(NamedTuple):
    effect: Effect
    rows: list[int]
    # The kind of rater that the header names, if it does.
    kind: str


def apply(sheet: Sheet, roles: list[ColumnRole], labels: list[Answers], long: bool, notes: list[str]) -> set[int]:
    """Leave out the labels that are not final, and flag those made from predictions. Gives the columns that said so."""
    used = set()
    kinds = {kind for answers in labels for kind in answers.all_kinds}
    boolean = all(fold(cell) in YES_NO for answers in labels for cell in answers.spellings[:20] if cell.strip())
    patterns = [_STATUS, _ORIGIN, *(pattern for pattern, *_rest in _SWITCHES)]
    for index, (header, role) in enumerate(zip(sheet.header, roles, strict=True)):
        words = f"_{columns.key(header)}_".replace(f"_{columns.key(role.criterion)}_", "_", 1).strip("_")
        if role.name in columns.FIELDS and not role.declared and any(p.fullmatch(words) for p in patterns):
            about = [answers for answers in labels if role.criterion in ("", roles[answers.index].criterion)]
            for mark in _found_in(words, sheet.text(index), long, boolean):
                # In the wide form a mark speaks of people's labels, if there are any.
                whose = kinds if long else {mark.kind or ("human" if "human" in kinds else "judge")}
                if count := sum(_mark(answers, mark, whose) for answers in about):
                    notes.append(_note_on(sheet, mark, header, count))
                    used |= set() if mark.effect == "doubt" else {index}
    for answers in labels:
        if answers.reasons and "judge" in answers.all_kinds and not any(role.name == "scale" for role in roles):
            failed = list(compress(range(len(sheet)), map(_CALL_FAILED.match, answers.reasons)))
            if count := _mark(answers, Mark("not_final", failed, "judge"), {"judge"}):
                sentence = ngettext(
                    "{count:,} label was left out, as its reason is the judge’s error.",
                    "{count:,} labels were left out, as their reasons are the judge’s errors.",
                    count,
                )
                notes.append(FileNote.of("reason_is_error", sentence, sheet.name, sheet.place(failed[0]), count=count))
    return used


def _mark(answers: Answers, mark: Mark, whose: set[str]) -> int:
    whose = whose & {"human"} if mark.effect == "not_blind" else whose
    rows = {row for row in mark.rows if answers.kinds[row] in whose and answers.spellings[row].strip()}
    if rows and mark.effect == "not_final":
        answers.spellings = ["" if row in rows else cell for row, cell in enumerate(answers.spellings)]
    elif rows and mark.effect == "not_blind":
        blind = answers.flags.get("blind") or [True] * len(answers.kinds)
        answers.flags["blind"] = [was and row not in rows for row, was in enumerate(blind)]
    return len(rows)


def _found_in(words: str, cells: Sequence[str], long: bool, boolean_labels: bool) -> Iterator[Mark]:
    """What a column with no other role says of its rows' labels."""
    kind = "human" if re.match(_ABOUT_PEOPLE, words) else "judge" if re.match(_ABOUT_JUDGES, words) else ""

    def marked(effect: Effect, values: set[str]) -> Iterator[Mark]:
        if values:
            yield Mark(effect, [row for row, cell in enumerate(cells) if cell in values], "" if long else kind)

    for pattern, answer, effect in _SWITCHES:
        # Where the labels are themselves true and false, `final` may well be one more column of them.
        if pattern.fullmatch(words) and not (boolean_labels and words == "final"):
            answers = {cell: YES_NO.get(cell.strip().lower().removesuffix(".0")) for cell in set(cells) if cell.strip()}
            if words.endswith("_error"):
                yield from marked(
                    effect, {cell for cell in answers if answers[cell] is not False and not is_placeholder(cell)}
                )
            elif None not in answers.values():
                yield from marked(effect, {cell for cell in answers if answers[cell] is answer})
    for pattern, (sure, likely) in ((_STATUS, _UNFINISHED), (_ORIGIN, _PREDICTED)):
        if pattern.fullmatch(words):
            senses = {cell: sense(cell[:40]) for cell in set(cells)}
            meant = sure | likely if kind or (long and pattern is _STATUS) else sure
            yield from marked(
                "not_final" if pattern is _STATUS else "not_blind", {c for c in senses if senses[c] in meant}
            )
            if pattern is _STATUS:
                yield from marked("doubt", {cell for cell in senses if senses[cell] in likely - meant})


def _note_on(sheet: Sheet, mark: Mark, header: str, count: int) -> FileNote:
    sentence, flags = {
        "not_final": (
            ngettext(
                "{count:,} label was left out, as {column} marks it as not final.",
                "{count:,} labels were left out, as {column} marks them as not final.",
                count,
            ),
            "--column HEADER=hidden",
        ),
        "not_blind": (
            ngettext(
                "{count:,} label is not blind, as {column} says that it was made from a prediction.",
                "{count:,} labels are not blind, as {column} says that they were made from predictions.",
                count,
            ),
            "",
        ),
        "doubt": (
            ngettext(
                "{count:,} label counts, though {column} may mark it as not final. If so, call that “label_status”.",
                "{count:,} labels count, though {column} may mark them as not final. If so, call that “label_status”.",
                count,
            ),
            "",
        ),
    }[mark.effect]
    return FileNote.of(mark.effect, sentence, sheet.name, flags=flags, count=count, column=quote(header))
