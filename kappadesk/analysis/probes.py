"""Probes: is a judge swayed by what should not matter, the length or the order of answers, and is it steady?"""

import re
from collections.abc import Sequence
from dataclasses import field
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from kappadesk.analysis import probe_wording
from kappadesk.analysis.report import plain
from kappadesk.domain.policy import Policy
from kappadesk.domain.record import record
from kappadesk.stats import contrasts
from kappadesk.stats.contrasts import Contrast
from kappadesk.stats.results import Interval
from kappadesk.study.batches import counting
from kappadesk.study.cases import NONE
from kappadesk.study.design import case_weights
from kappadesk.study.study import Finding, Judge, Study

# Any label that the judge did not give in its first run.
OTHER = "(another invented label)"
_PROBED_SHARE = 0.9
_LENGTHS = ("lengths", "second_lengths")
_LABELS = ("repeated", "swapped")
# How closely a judge must follow people in the original order for its swapped answers to say anything of the set-up.
_FOLLOWS = 0.4
# The part of the tolerance that a length bias must pass in its second view. At 0, chance would do in 1 study of 80.
_CONFIRMING = 0.25

Kind = Literal["stability", "length", "position"]
# `biased`: the whole interval lies beyond the tolerance. `clear`: all of it lies within. `confounded`: it lies beyond,
# but people's slips could have put it there. `void`: the fields that were swapped are not two answers.
State = Literal["biased", "clear", "unproven", "confounded", "void", "measured"]


class TwoAnswers(NamedTuple):
    """The fields that hold a case's two answers, and the label that chooses each."""

    fields: tuple[str, str]
    labels: tuple[str, str]


class Evidence(NamedTuple):
    """What the probes read besides the study. Arrays are aligned with its cases, and NONE is no value."""

    # The fields that were measured (none for all that the judge reads), and their length in characters.
    measured: tuple[str, ...] = ()
    lengths: np.ndarray | None = None
    # For two-answer cases: the labels that choose the first and the second answer. `lengths` is then the first's.
    choices: tuple[str, str] | None = None
    second_lengths: np.ndarray | None = None
    # The judge's codes when asked again, and when asked with the answers swapped, read back to the original order.
    repeated: np.ndarray | None = None
    swapped: np.ndarray | None = None
    # The number of an earlier version that showed a position bias, if no version since has been probed; else 0.
    suspect: int = 0
    # Swaps that were tried, and proved not to be of two answers.
    void: tuple[TwoAnswers, ...] = ()

    def of(self, inside: np.ndarray) -> "Evidence":
        """For the study of the cases at which this mask is true."""
        arrays = {name: getattr(self, name) for name in (*_LENGTHS, *_LABELS)}
        return self._replace(**{name: own[inside] for name, own in arrays.items() if own is not None})

    def to_dict(self, study: Study, judge: Judge) -> dict[str, Any]:
        ids, names = study.cases.ids, (*judge.label_names(study.scale), OTHER)
        found = {name: plain(getattr(self, name)) for name in ("measured", "choices", "suspect", "void")}
        for name in (*_LENGTHS, *_LABELS):
            if (values := getattr(self, name)) is not None:
                known = np.flatnonzero(values != NONE).tolist()
                found[name] = {ids[i]: names[values[i]] if name in _LABELS else int(values[i]) for i in known}
        return found

    @classmethod
    def from_dict(cls, data: dict[str, Any], study: Study, judge: Judge) -> "Evidence":
        arrays = {}
        for name in data.keys() & {*_LENGTHS, *_LABELS}:
            values = list(data[name].values())
            arrays[name] = np.full(len(study.cases), NONE, np.int64)
            arrays[name][study.cases.positions(list(data[name]))] = (
                codes_of(study, judge, values) if name in _LABELS else values
            )
        measured = data["measured"]
        return cls(
            # Release 1 stored a phrase with the fields' names in quotation marks.
            measured=tuple(re.findall("“(.*?)”", measured) if isinstance(measured, str) else measured),
            choices=data["choices"] and tuple(data["choices"]),
            suspect=data["suspect"],
            void=tuple(TwoAnswers(tuple(fields), tuple(labels)) for fields, labels in data.get("void", ())),
            **arrays,
        )


@record
class Probe:
    WORDED: ClassVar = ("title", "text")

    kind: Kind
    # Which figure this is.
    code: str
    n: int
    # For stability a rate; else a difference of two rates, 0 being no bias.
    value: float
    ci95: Interval
    state: State
    values: dict[str, Any] = field(default_factory=dict)

    @property
    def figures(self) -> dict[str, Any]:
        return {"n": self.n, "value": self.value, "ci95": list(self.ci95), **self.values}

    @property
    def title(self) -> str:
        return probe_wording.title(self.code, self.values)

    @property
    def text(self) -> str:
        return probe_wording.text(self.code, self.state, self.figures)


def codes_of(study: Study, judge: Judge, labels: Sequence[str]) -> list[int]:
    codes = {name: code for code, name in enumerate(judge.label_names(study.scale))}
    return [codes.get(label, len(codes)) for label in labels]


def probe(study: Study, judge: Judge, evidence: Evidence, policy: Policy) -> tuple[Probe, ...]:
    """Every probe that the evidence allows."""
    length = _longer_answer if evidence.choices else _length
    return (
        *_stability(study, judge, evidence),
        *length(study, judge, evidence, policy),
        *position(study, judge, evidence, policy),
        *(
            Probe("position", "not_two_answers", 0, 0.0, (-1.0, 1.0), "void", plain(two._asdict()))
            for two in evidence.void
        ),
    )


def findings(
    study: Study, judge: Judge, evidence: Evidence, probes: Sequence[Probe], policy: Policy
) -> tuple[Finding, ...]:
    """One reason to recalibrate for each kind of bias that was shown, and one to wait for a probe that is owed."""
    found = []
    for kind in ("length", "position"):
        if shown := [probe for probe in probes if probe.kind == kind and probe.state == "biased"]:
            worst = max(shown, key=_size)
            values = {"kind": kind, "probe": worst.code, "tolerance": policy.max_bias, **worst.figures}
            found.append(Finding(f"{kind}_bias", values, "recalibrate"))
    probed = max((probe.n for probe in probes if probe.kind == "position"), default=0)
    # Else any edit at all would clear a position bias, since a new version starts with no probes.
    if evidence.suspect and probed < _PROBED_SHARE * np.count_nonzero(counting(study, judge)):
        found.append(Finding("position_unprobed", {"version": evidence.suspect}, "gated"))
    return tuple(found)


def _stability(study: Study, judge: Judge, evidence: Evidence) -> list[Probe]:
    if evidence.repeated is None:
        return []
    at = np.flatnonzero((evidence.repeated != NONE) & (judge.labels != NONE))
    if len(at) < contrasts.MIN_CASES:
        return []
    same = contrasts.rate(evidence.repeated[at] == judge.labels[at], _groups(study, at))
    return [Probe("stability", "same_again", *same, "measured")]


def _length(study: Study, judge: Judge, evidence: Evidence, policy: Policy) -> list[Probe]:
    """Errors against length, and their direction too: favouring long answers moves errors without adding any.

    Where good answers are longer, people's slips put short, bad answers among those that they called good, and even a
    perfect judge then seems to favour length. Slips cannot do the same among the cases that the judge labelled alike,
    so a bias has to show there too.
    """
    if evidence.lengths is None:
        return []
    at = np.flatnonzero(counting(study, judge) & (evidence.lengths != NONE))
    human, given, scale, lengths = study.reference[at], judge.labels[at], study.scale, evidence.lengths[at]
    outcomes: list[tuple[str, dict[str, str], np.ndarray]] = [("disagrees", {}, given != human)]
    if scale.ordinal:
        on_scale = given < len(scale.labels)
        outcomes += [("grades_above", {}, on_scale & (given > human)), ("grades_below", {}, on_scale & (given < human))]
    else:
        labels = scale.labels[:1] if len(scale.labels) == 2 else scale.labels
        outcomes += [
            ("says", {"label": label}, (given == code).astype(np.int8) - (human == code))
            for code, label in enumerate(labels)
        ]
    weights, groups = _weights(study, at), _groups(study, at)

    def within(labels: np.ndarray) -> list[Contrast]:
        # Within a batch too: else a batch that goes badly, and whose cases are a little longer, would pass for a bias.
        classes = labels.astype(np.intp) * len(study.cases.batches) + study.cases.batch_of[at]
        halves = contrasts.halves(lengths, classes)
        return contrasts.between_halves([outcome for _, _, outcome in outcomes], halves, classes, weights, groups)

    by_people = within(human)
    states = [_state(found, policy) for found in by_people]
    by_judge = within(given) if "biased" in states else []
    probes = []
    for place, ((code, values, _), found, state) in enumerate(zip(outcomes, by_people, states, strict=False)):
        # When both slip, disagreements gather a little on the same half in both views, so those must be many.
        least = policy.max_bias * (1 if code == "disagrees" else _CONFIRMING)
        confounded = state == "biased" and not (by_judge and _leans_alike(found, by_judge[place], least))
        measured = {"measured": list(evidence.measured)}
        probes.append(Probe("length", code, *found, "confounded" if confounded else state, values | measured))
    # List the first probe, and only the strongest of the rest: the intervals already allow for trying them all.
    return probes[:1] + sorted(probes[1:], key=lambda probe: (probe.state != "biased", -_size(probe)))[:1]


def _longer_answer(study: Study, judge: Judge, evidence: Evidence, policy: Policy) -> list[Probe]:
    """Where the longer answer is mostly the better, people's slips alone make the judge choose it more than they do.

    Slips fall evenly, though, whereas a biased judge is contradicted more often when it has chosen the longer answer.
    """
    if evidence.lengths is None or evidence.second_lengths is None:
        return []
    longer = np.sign(evidence.lengths - evidence.second_lengths)
    at = np.flatnonzero(counting(study, judge) & (longer != 0))
    if len(at) < contrasts.MIN_CASES:
        return []
    by_judge, by_people = ((longer * _choice(study, evidence, codes))[at] for codes in (judge.labels, study.reference))
    weights, groups = _weights(study, at), _groups(study, at)
    found = contrasts.mean((by_judge - by_people) / 2, weights, groups)
    state = _state(found, policy)
    # A judge that all but never chooses one of the two leaves nothing to compare, and goes by length alone.
    contradicted = contrasts.between_halves([by_judge != by_people], by_judge, np.zeros(len(at)), weights, groups)
    if state == "biased" and contradicted and not _leans_alike(found, contradicted[0], policy.max_bias * _CONFIRMING):
        state = "confounded"
    return [Probe("length", "longer_answer", *found, state, {"measured": list(evidence.measured)})]


def position(study: Study, judge: Judge, evidence: Evidence, policy: Policy) -> list[Probe]:
    if evidence.swapped is None or not evidence.choices:
        return []
    at = np.flatnonzero((evidence.swapped != NONE) & (judge.labels != NONE))
    if len(at) < contrasts.MIN_CASES:
        return []
    lean = (_choice(study, evidence, judge.labels) - _choice(study, evidence, evidence.swapped))[at] / 2
    found = contrasts.mean(lean, _weights(study, at), _groups(study, at))
    return [Probe("position", "first_answer", *found, _state(found, policy))]


def is_void(study: Study, judge: Judge, evidence: Evidence, *, named: bool) -> bool:
    """Whether a swap shows that its fields are not two answers for its labels to choose between.

    Two answers are alike in either order, so a judge that follows people in one order does so in the other, whatever
    its liking for the first. Swap a question with its answer, and the judge keeps its label or makes no sense of the
    case. Where the fields are `named` as two answers, only keeping the label is taken for proof.
    """
    if evidence.swapped is None or not evidence.choices:
        return False
    people = _choice(study, evidence, study.reference) * ((evidence.swapped != NONE) & (judge.labels != NONE))
    if np.count_nonzero(people) < contrasts.MIN_CASES or not ((people > 0).any() and (people < 0).any()):
        return False
    before, after = (
        (chosen[people > 0].mean() - chosen[people < 0].mean()) / 2
        for chosen in (_choice(study, evidence, judge.labels), _choice(study, evidence, evidence.swapped))
    )
    return bool(before >= _FOLLOWS and after < before * (-1 / 2 if named else 1 / 3))


def _choice(study: Study, evidence: Evidence, codes: np.ndarray) -> np.ndarray:
    """1 where the first answer is chosen, -1 where the second is, else 0."""
    first, second = map(study.scale.labels.index, evidence.choices or ())
    return (codes == first).astype(int) - (codes == second)


def _state(found: Contrast, policy: Policy) -> State:
    low, high = found.ci95
    if low > policy.max_bias or high < -policy.max_bias:
        return "biased"
    return "clear" if -policy.max_bias <= low and high <= policy.max_bias else "unproven"


def _leans_alike(found: Contrast, other: Contrast, least: float) -> bool:
    """Whether the other's whole interval lies beyond `least`, on the same side of 0 as what was found."""
    return other.ci95[0] > least if found.value > 0 else other.ci95[1] < -least


def _size(probe: Probe) -> float:
    return round(abs(probe.value), 9)


def _groups(study: Study, at: np.ndarray) -> np.ndarray | None:
    return None if study.cases.groups is None else study.cases.groups[at]


def _weights(study: Study, at: np.ndarray) -> np.ndarray:
    weights = case_weights(study)[at]
    return weights if weights.all() else np.ones(len(at))
