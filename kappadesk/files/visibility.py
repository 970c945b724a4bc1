"""Which fields annotators and judges see. One that may give the answer away is hidden until someone chooses it."""

import json
import math
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from kappadesk.domain.regex import regex
from kappadesk.domain.scale import MAX_LABEL_LENGTH, UNKNOWN, Scale, fold, number
from kappadesk.files import cells, columns, nesting
from kappadesk.files.columns import MODELS, is_usual
from kappadesk.files.dataset import Field, HiddenColumn
from kappadesk.files.layout import Layout

_SAMPLE = 2000
_MOST_KEYS = 20
# No test reads further than this into either end of a plain text.
_END_CHARACTERS = 2000
# Fewer rows than this may spell labels by chance.
_TELLING_ROWS = 5
# Cases with like values agree at about the square of the κ that those values would reach as a judge: 0.4 is 0.63.
_PREDICTIVE = 0.4
# A case's own text, or a table with the facts to judge by, is hidden only if it all but states the label.
_STATED = 0.8
_ANSWER_WORDS = regex(
    "(.*_)?(results?|reasons?|reasoning|rationales?|explanations?|justifications?|critiques?|feedback|decisions?|"
    "dispositions?|outcomes?|conclusions?|assessments?|evals?|evaluations?|evaluator|grading|grader|graded|judges?|"
    "judged|verdicts?|ratings?|scores|annotators?|reviewers?)(_.*)?"
    f"|(bot|llm|ai|{MODELS}[^_]*)(_[0-9].*)?"
    "|.*(理由|原因|结果|结论|评分|得分|分数|打分|判断|判定|评价|评语|解释|标签|标注).*"
)
# These are answers when they are a rater's, and else may be the case itself, as a clinical note is.
_OPINION_WORDS = regex("(.*_)?(says|thinks|thoughts?|analysis|opinions?|reviews?|comments?|notes?|remarks?)(_.*)?")
_FILLED_KEY = regex(r"""["'](\w{1,40})["']\s*:\s*+(?!\[\]|\{\}|""|''|null|None)""")
_SPACED_WORDS = regex(r"[^\W\d_]\S*\s+\S")
_EAST_ASIAN_WORDS = regex(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{5}")


class ShownFields(NamedTuple):
    fields: list[Field]
    hidden: list[HiddenColumn]
    # For each sheet, the values of the fields that are shown.
    content: list[dict[str, Sequence[Any]]]


def names_an_answer(header: str) -> bool:
    patterns = [_ANSWER_WORDS, *[_OPINION_WORDS] * bool(columns.side(header))]
    return any(pattern.fullmatch(key) for pattern in patterns for key in columns.keys(header))


def always_shown(name: str, values: Sequence[Any]) -> bool:
    """Whether a column needs no `content:` before its name to be shown, whatever labels stand beside it."""
    if not is_usual(name) or name != name.strip() or columns.key(name) == "content":
        return False
    return not values or (all(_is_prose([one]) and not _holds_answers([one]) for one in values) and _is_prose(values))


def decide(layouts: list[Layout], criteria: list[tuple[list[Layout], Scale]], in_project: Sequence[str]) -> ShownFields:
    """`criteria` holds each one's labels and scale. A field that gives any of them away is hidden."""
    evidence = [_Evidence(own, scale) for own, scale in criteria]
    decisions = [{name: _decide(layout, name, evidence, in_project) for name in layout.fields} for layout in layouts]
    shown = {name for own in decisions for name, field in own.items() if field.shown}
    found = ShownFields([], [], [])
    for layout, own in zip(layouts, decisions, strict=True):
        found.content.append({name: layout.fields[name][1] for name, field in own.items() if field.shown})
        for name, field in own.items():
            if not field.shown:
                # Fields are shown by name, so a hidden one that shares a shown one's name needs another.
                if name in shown or (name in in_project and field.why != "chosen"):
                    field = field._replace(name=f"{name} ({layout.sheet.stem})")
                found.hidden.append(HiddenColumn(field.name, layout.ids, layout.fields[name][1]))
            if all(field.name != known.name for known in found.fields):
                found.fields.append(field)
    return found


def _decide(layout: Layout, name: str, evidence: "list[_Evidence]", in_project: Sequence[str]) -> Field:
    role, values = layout.fields[name]
    if role.declared:
        return Field(name, role.name == "content", "chosen")
    rows = range(0, len(values), len(values) // _SAMPLE + 1)
    sample = [shortened(values[row]) for row in rows]
    beside = layout.sheet.beside_answers or any(answers.all_kinds - {"human"} for answers in layout.answers)
    if layout.row_a_label and _differs_within_a_case(layout.ids, values):
        return Field(name, False, "per_label")
    if name in in_project:
        borrowed = beside and any(one.are_labels(layout, rows, sample) for one in evidence)
        return Field(name, False, "predicts") if borrowed else Field(name, True, "in_project")
    prose, usual = _is_prose(sample), is_usual(name)
    # `gpt4_reply` may be the text to judge, but a flag or a number under a rater's name is that rater's answer.
    by_a_rater = any(one.names_a_rater(name) for one in evidence) or (columns.side(name) and not (prose or usual))
    if role.name == "hidden" or names_an_answer(name) or by_a_rater or _holds_answers(sample):
        return Field(name, False, "header", in_doubt=prose)
    if any(one.gives_away(layout, rows, name, sample) for one in evidence):
        return Field(name, False, "predicts", in_doubt=prose)
    if prose or usual:
        return Field(name, True, "prose")
    return Field(name, False, "beside_answers", in_doubt=True) if beside else Field(name, True, "no_answers")


def shortened(value: Any) -> Any:
    """A long plain text as its ends, with a checksum between them so that unlike texts stay unlike."""
    if not isinstance(value, str) or len(text := value.strip()) <= 3 * _END_CHARACTERS or text[0] in "{[":
        return value
    return f"{text[:_END_CHARACTERS]} {zlib.crc32(text.encode(errors='replace'))} {text[-_END_CHARACTERS:]}"


def _differs_within_a_case(ids: Sequence[str], values: Sequence[Any]) -> bool:
    first: dict[str, Any] = {}
    # Of a text only its hash is kept.
    given = (
        (i, hash(value) if type(value) is str else (value,)) for i, value in zip(ids, values, strict=True) if value
    )
    return any(first.setdefault(i, value) != value for i, value in given)


def _inner_keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        # Every reply from OpenAI has `"annotations": []`.
        yield from (key for key, item in value.items() if item not in (None, "", [], {}))
    for item in value.values() if isinstance(value, dict) else value[:20] if isinstance(value, list) else ():
        yield from _inner_keys(item)


def _holds_answers(sample: Sequence[Any]) -> bool:
    """Whether an object inside its cells has a key such as `winner`. A cell of text may spell such an object."""
    keys: set[str] = set()
    for value in sample[:200]:
        if isinstance(value, str):
            keys.update(_FILLED_KEY.findall(value[:2000]) if value[:1] in ("{", "[") else ())
        else:
            keys.update(_inner_keys(value))
    return any(
        columns.ANSWER.fullmatch(columns.key(key)) or columns.guess(key).name in ("judge", "truth") for key in keys
    )


def _is_prose(sample: Sequence[Any]) -> bool:
    """Whether most of its cells are tables, transcripts or phrases, rather than numbers, codes or categories."""
    filled = [value for value in sample[:200] if value is not None and value != ""]
    texts = [value for value in filled if isinstance(value, str) and (len(value) > 100 or _has_words(value))]
    tables = [
        value for value in filled if isinstance(value, list | dict) and re.search(r"[^\W\d]", json.dumps(value)[:500])
    ]
    # "High risk" is a category: short, and used again and again.
    categories = len(set(texts)) * 2 <= len(texts) and all(len(text.split()) < 4 and len(text) < 30 for text in texts)
    return 2 * (len(tables) + (0 if categories else len(texts))) > len(filled)


def _has_words(text: str) -> bool:
    return bool(_SPACED_WORDS.search(text) or (not text.isascii() and _EAST_ASIAN_WORDS.search(text)))


def predicts(values: Sequence[Any], labels: Sequence[str], least: float = _PREDICTIVE) -> bool:
    """Whether cases with the same value, or the nearest number, have the same label far more often than by chance."""
    step = len(values) // _SAMPLE + 1
    pairs = [
        (cells.text(value).strip(), label)
        for value, label in zip(values[::step], labels[::step], strict=True)
        if label.strip()
    ]
    numbers = {value: number(value) for value, _label in pairs if value}
    numeric = bool(numbers) and None not in numbers.values()
    # Ties are shuffled, since a file is often sorted by its labels.
    order = sorted(
        range(len(pairs)),
        key=lambda row: (numbers.get(pairs[row][0]) or 0, pairs[row][0], zlib.crc32(str(row * 7919).encode())),
    )
    near = [(pairs[a][1], pairs[b][1]) for a, b in pairwise(order) if numeric or pairs[a][0] == pairs[b][0]]
    if len(near) < max(_TELLING_ROWS, len(pairs) / 4):
        return False
    chance = sum((count / len(near) / 2) ** 2 for count in Counter(label for pair in near for label in pair).values())
    agreed = sum(a == b for a, b in near) / len(near)
    return chance < 1 and (agreed - chance) / (1 - chance) > max(least, 2.5 / math.sqrt(len(near)))


class _Evidence:
    """One criterion's labels in all the sheets, against which a field is tested."""

    def __init__(self, layouts: list[Layout], scale: Scale) -> None:
        self.layouts, self.scale, self.match = layouts, scale, cache(scale.match)
        # Not a `cache` of the method: that cycle would keep all the sheets' columns in memory.
        self._known: dict[tuple[Layout, range], dict[tuple[str, str], list[str]]] = {}
        raters = {
            columns.key(name)
            for layout in layouts
            for one in layout.answers
            for name in one.all_raters
            if not one.unnamed
        }
        self.raters = {
            name for name in raters - set(columns.KINDS) if len(name) > 2 and not name.isdigit() and not is_usual(name)
        }

    def labels(self, layout: Layout, rows: range) -> dict[tuple[str, str], list[str]]:
        if (layout, rows) not in self._known:
            self._known[layout, rows] = self._labels(layout, rows)
        return self._known[layout, rows]

    def _labels(self, layout: Layout, rows: range) -> dict[tuple[str, str], list[str]]:
        """For each kind and rater, the labels of these rows' cases. All people are taken as one."""
        places: dict[str, list[int]] = {}
        for place, row in enumerate(rows):
            places.setdefault(layout.ids[row], []).append(place)
        found: dict[tuple[str, str], list[str]] = {}
        for other in self.layouts:
            own = [row for row, case in enumerate(other.ids) if case in places] if other.answers else []
            for answers in other.answers:
                for row in own:
                    kind, spelling = answers.kinds[row], answers.spellings[row]
                    who = kind, answers.raters[row] if kind == "judge" else ""
                    if who not in found:
                        found[who] = [""] * len(rows)
                    if spelling.strip():
                        # One place for each case: its several rows in the long form would predict one another.
                        found[who][places[other.ids[row]][0]] = self.match(spelling) or spelling
        return found

    def names_a_rater(self, header: str) -> bool:
        return any(f"_{name}_" in f"_{columns.key(header)}_" for name in self.raters)

    def are_labels(self, layout: Layout, rows: range, sample: Sequence[Any]) -> bool:
        """Whether nine in ten of its cells are labels. Small numbers must also go with someone's labels."""
        texts = [cells.text(value) for value in sample]
        labels = [len(text) <= MAX_LABEL_LENGTH and self.match(text) for text in texts if text]
        if 10 * sum(map(bool, labels)) < 9 * len(labels) or len(set(filter(None, labels)) - {UNKNOWN}) < 2:
            return False
        if self.scale.is_numeric:
            return len(texts) < 4 * _TELLING_ROWS or any(
                predicts(texts, own) for own in self.labels(layout, rows).values()
            )
        return True

    def gives_away(self, layout: Layout, rows: range, name: str, sample: Sequence[Any]) -> bool:
        if not _is_prose(sample) and self.are_labels(layout, rows, sample):
            return True
        # An export marks what its project hid.
        if is_usual(name) and layout.find("scale") is not None and _is_prose(sample):
            return False

        def answers() -> Iterator[list[str]]:
            yield from (own for (kind, _rater), own in self.labels(layout, rows).items() if kind != "human")

        return tells(name, sample, answers(), self.scale)


def tells(name: str, sample: Sequence[Any], answers: Iterable[list[str]], scale: Scale) -> bool:
    """Whether a field gives away any of these columns of labels, which are in the order of `sample`."""
    prose, texts = _is_prose(sample), [cells.text(value) for value in sample]
    own_text = prose and is_usual(name)
    views: list[Sequence[Any]] = []
    if not prose or (not own_text and len(set(texts)) <= len(scale.labels) + 1):
        views.append(texts)
    if prose and scale.labels:
        # A judge's reasons or its whole reply name its label, first or last, or are given for one label only.
        spelt = sorted((re.escape(fold(label)).replace("_", "[_ -]") for label in scale.labels), key=len, reverse=True)
        mention = re.compile(f"(?<![a-z0-9])(?:{'|'.join(spelt)})(?![a-z0-9])")
        named = [mention.findall((text if len(text) < 600 else text[:300] + text[-300:]).casefold()) for text in texts]
        if not own_text or 10 * sum(map(bool, named)) > 8 * sum(map(bool, texts)):
            for end in (0, -1):
                views.append(
                    [f"“{own[end]}" if own else str(bool(text)) for own, text in zip(named, texts, strict=True)]
                )
    tests = [(view, _STATED if own_text else _PREDICTIVE) for view in views]
    tests += [(view, _STATED) for view in _inner_values(sample)]
    return bool(tests) and any(predicts(view, labels, least) for labels in answers for view, least in tests)


def _inner_values(sample: Sequence[Any], depth: int = 3) -> Iterator[list[Any]]:
    """Where the cells are objects, the short values under each of their keys, such as `ok` in `{"ok": true}`."""
    first = next(filter(None, sample), None)
    if not (depth and isinstance(nesting.parsed(first), dict)):
        return
    objects = [cell if isinstance(cell, dict) else {} for cell in map(nesting.parsed, sample)]
    for key in list(dict.fromkeys(key for one in objects[:50] for key in one))[:_MOST_KEYS]:
        values = [one.get(key) for one in objects]
        if any(isinstance(value, dict) for value in values):
            yield from _inner_values(values, depth - 1)
        elif not _is_prose(values):
            yield values
