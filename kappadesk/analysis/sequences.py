"""The verdict on two plain sequences of labels: what `kappadesk.assess` does."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import fields, replace
from operator import index
from textwrap import shorten
from typing import Any

import numpy as np

from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.certification import assess_judges
from kappadesk.analysis.report import as_json
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.policy import Policy
from kappadesk.domain.record import record
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale, fold, is_placeholder, may_be_meant
from kappadesk.domain.wording import quoted
from kappadesk.stats.results import Agreement
from kappadesk.study.cases import NONE, Cases, Column
from kappadesk.study.humans import Humans, encode_on_scale
from kappadesk.study.study import Judge, Study

_AGREEMENT = {field.name for field in fields(Agreement)} | {"matrix", "weighted_matrix", "row_shares", "classes"}


@record
class Result(Assessment):
    """An assessment that also has its agreement's fields, such as `kappa`. They are None with fewer than 2 pairs."""

    n: int

    def __getattr__(self, name: str) -> Any:
        if name not in _AGREEMENT:
            raise AttributeError(name)
        return getattr(self.human, name, None)

    def __repr__(self) -> str:
        return f"<{self.headline}>"

    def to_dict(self) -> dict[str, Any]:
        return as_json(self)


def assess_sequences(
    human: Iterable[Any],
    judge: Iterable[Any],
    seed: int = 0,
    scale: Sequence[Any] | None = None,
    ordinal: bool | None = None,
    policy: Policy | None = None,
) -> Result:
    people, judged = _paired(human, judge)
    by_people, by_judge = _uses(people), _uses(judged)
    labels = _found_scale(by_people) if scale is None else Scale(tuple(map(_text, scale)))
    labels = replace(labels, ordinal=_is_ordered(labels, by_judge) if ordinal is None else ordinal)
    if scale is None and ordinal and not labels.is_numeric:
        raise Refusal("order_unknown", _("The labels are not all numbers, so give their order as `scale`."))
    if scale is not None or len(labels.labels) > 1:
        labels.check()
    answers = Counter({text: uses for text, uses in by_judge.items() if _label(labels, text)})
    if labels.is_mostly_missed(answers):
        sentence = _(
            "The judge’s labels, such as {examples}, are not on the scale {labels}. "
            "Map them to it, or give the whole `scale`; scores need a cut."
        )
        strange = [text for text, _uses in answers.most_common() if not labels.match(text)]
        raise Refusal("judge_off_scale", sentence, examples=quoted(strange[:3]), labels=quoted(labels.labels))
    labels = labels.with_grades(by_judge) if scale is None else labels
    cases = Cases.numbered(len(people.codes))
    people, judged = (each.renamed([_label(labels, text) for text in each.names]) for each in (people, judged))
    reference = people.recoded(encode_on_scale(labels, people.names, "human").astype(np.int16))
    rater = Judge.of_column(_("The judge"), labels, judged)
    study = Study(labels, cases, Humans.of_one(labels, cases, reference), (rater,))
    found = assess_judges(study, policy or Policy(), index(seed))[rater.name]
    return Result(**vars(found), n=int(((study.reference != NONE) & (rater.labels != NONE)).sum()))


def _uses(texts: Column) -> Counter[str]:
    """In the order in which they first occur."""
    codes, first, counts = np.unique(texts.codes, return_index=True, return_counts=True)
    names = (*texts.names, "")
    return Counter({names[codes[place]]: int(counts[place]) for place in np.argsort(first)})


def _paired(human: Any, judge: Any) -> tuple[Column, Column]:
    """Both raters' texts for the same cases: by index for two pandas Series, and else by position."""
    people, judged = _texts(human), _texts(judge)
    # A list has an `index` too, but it is a method.
    if all(hasattr(getattr(each, "index", None), "is_unique") for each in (human, judge)):
        if human.index.equals(judge.index):
            return people, judged
        return _aligned(human.index, people.texts(), judge.index, judged.texts())
    if len(people.codes) != len(judged.codes):
        sentence = _("There are {human:,} human labels and {judge:,} judge labels; give one of each a case.")
        raise Refusal("lengths_differ", sentence, human=len(people.codes), judge=len(judged.codes))
    return people, judged


def _aligned(human_index: Any, people: list[str], judge_index: Any, judged: list[str]) -> tuple[Column, Column]:
    """A case that one Series lacks has no label there."""
    if not (human_index.is_unique and judge_index.is_unique):
        sentence = _(
            "The two Series have different indexes, and one repeats a value, so their labels cannot be paired. "
            "Index both by case id, or pass lists to pair by position."
        )
        raise Refusal("index_repeats", sentence)
    by_people, by_judge = dict(zip(human_index, people, strict=True)), dict(zip(judge_index, judged, strict=True))
    if by_people and by_judge and by_people.keys().isdisjoint(by_judge):
        sentence = _("The two Series share no index value. Index both by case id, or pass lists to pair by position.")
        raise Refusal("index_disjoint", sentence)
    cases = by_people | by_judge
    people, judged = ([own.get(case, "") for case in cases] for own in (by_people, by_judge))
    return Column.of(people), Column.of(judged)


def _texts(labels: Iterable[Any]) -> Column:
    # Iterating over these gives case ids or column names, on which any two raters agree.
    if isinstance(labels, Mapping | Set) or getattr(labels, "ndim", 1) != 1:
        sentence = _(
            "Give each rater’s labels as a flat sequence, such as a list, with one label for each case in order. "
            "This {kind} is not one."
        )
        raise Refusal("not_a_sequence", sentence, kind=type(labels).__name__)
    if type(labels) is np.ndarray and labels.dtype != object:
        values, places = np.unique(labels, return_inverse=True)
        return Column.of(list(map(_text, values))).take(places)
    return Column.of(list(map(_text, labels)))


def _text(value: Any) -> str:
    """None, NaN, a masked entry and pandas' NA are no label. True and False are 1 and 0, as they are to Python."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if value is None or value is np.ma.masked or (isinstance(value, float | np.floating) and np.isnan(value)):
        return ""
    if isinstance(value, list | tuple | Set | Mapping) or getattr(value, "ndim", 0) > 0:
        sentence = _("A label is one value, but {label} is a {kind}. Reduce each case’s labels to one, or assess each.")
        raise Refusal("label_is_collection", sentence, label=shorten(repr(value), 60), kind=type(value).__name__)
    return "" if (text := str(value).strip()) == "<NA>" else text


def _label(scale: Scale, text: str) -> str:
    """Empty for no label. A placeholder such as "NA" is one only where the scale has it."""
    return scale.match(text) or ("" if is_placeholder(text) else fold(text))


def _found_scale(by_people: Counter[str]) -> Scale:
    if doubtful := sorted(filter(may_be_meant, by_people)):
        sentence = _("Is “{label}” a label, or a missing value? Give `scale`, with it or without it.")
        raise Refusal("placeholder_unclear", sentence, label=doubtful[0])
    scale = Scale.found_in({text: uses for text, uses in by_people.items() if not is_placeholder(text)})
    if twins := scale.twins():
        sentence = _("{labels} look like spellings of one label. Write them alike, or give `scale` with both.")
        raise Refusal("spellings_unclear", sentence, labels=quoted(twins[0]))
    return scale


def _is_ordered(scale: Scale, judged: Iterable[str]) -> bool:
    if (likeness := scale.looks_ordered(judged)) == "perhaps":
        sentence = _("Are {labels} grades in an order? Say so with `ordinal=True` or `ordinal=False`.")
        raise Refusal("order_unclear", sentence, labels=quoted(scale.labels))
    return likeness == "yes"
