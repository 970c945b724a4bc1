"""The Study: everything that a report is computed from, whether it came from files, the database or a frozen report.

A label is an integer code: its place on the scale, then UNKNOWN, then a judge's invented labels. NONE is no label.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import numpy as np

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.record import record
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import UNKNOWN, Scale
from kappadesk.study.cases import NONE, Cases, Column, encode
from kappadesk.study.humans import Humans, encode_on_scale, scale_codes
from kappadesk.study.only import Only
from kappadesk.study.rows import CaseRow, LabelRow
from kappadesk.study.table import Table

# A judge that answers in free text would otherwise give every case a matrix column of its own.
MAX_INVENTED = 20
OTHER_INVENTED = "(other invented labels)"


class Finding(NamedTuple):
    """A reason against a judge that was worked out elsewhere, such as a probe's bias. The verdict merges it."""

    code: str
    # What its sentence names, as JSON values. `analysis.finding_wording` makes the sentence.
    values: dict[str, Any]
    verdict: Literal["recalibrate", "gated"]


@record(eq=False)
class Judge:
    """One version of a judge. Cache it and use `dataclasses.replace` for the parts that change."""

    name: str
    labels: np.ndarray
    invented: tuple[str, ...] = ()
    model: str = ""
    version: int = 0
    simulated: bool = False
    # True at the cases that cannot certify it. They leave its calibration, and are no gap in its coverage.
    spent: np.ndarray | None = None
    # How many versions of the prompt were tried on the cases that count. The gate's bound tightens with it.
    tried: int = 1
    # How many versions of other judges have labels on those cases, where the study does not hold them all.
    rivals: int = 0
    findings: tuple[Finding, ...] = ()
    # How sure it was of each label: higher is surer, and NaN is not known. None when no label says.
    confidence: np.ndarray | None = None
    # The judge whose agreement the confidences stand for. Empty when they are the labels' own.
    second_judge: str = ""
    # The gate's tail is divided by this too. It is over 1 for a part of a judge that may also pass as a whole.
    caution: float = 1.0
    # What holds against its parts, where that is not just its `findings`.
    part_findings: tuple[Finding, ...] | None = None
    # Set where the study is a fixed part of a larger one.
    only: Only | None = None

    def __post_init__(self) -> None:
        if self.tried < 1:
            sentence = _("The number of versions of {judge} that were tried is at least 1.")
            raise Refusal("tried_too_few", sentence, judge=self.name)

    @classmethod
    def of(
        cls,
        name: str,
        scale: Scale,
        cases: Cases,
        case_ids: Sequence[str],
        labels: Sequence[str],
        confidences: Sequence[float | None] = (),
        **details: Any,
    ) -> "Judge":
        """A judge from its label and any confidence for each of `case_ids`. `details` are the other fields."""
        codes, invented = judge_codes(scale, Counter(labels))
        aligned = _align(cases, case_ids, encode(labels, codes), name)
        return cls(name, aligned, invented, confidence=_confidence(cases, case_ids, confidences), **details)

    @classmethod
    def of_column(cls, name: str, scale: Scale, labels: Column, **details: Any) -> "Judge":
        """A judge from its label for each case, in the cases' order."""
        uses = dict.fromkeys(labels.names, 1)
        # How often each was given matters only in choosing among too many invented ones.
        if len(uses) > MAX_INVENTED:
            uses = dict(zip(labels.names, np.bincount(labels.codes + 1)[1:].tolist(), strict=True))
        codes, invented = judge_codes(scale, uses)
        return cls(name, labels.recoded(encode(labels.names, codes).astype(np.int16)), invented, **details)

    @property
    def against_parts(self) -> tuple[Finding, ...]:
        return self.findings if self.part_findings is None else self.part_findings

    def on(self, scale: Scale) -> np.ndarray:
        """True at the cases to which it gave a label of the scale."""
        return (self.labels != NONE) & (self.labels < len(scale.labels))

    def label_names(self, scale: Scale) -> tuple[str, ...]:
        """What each of its codes stands for."""
        return (*scale.labels, UNKNOWN, *self.invented)


def judge_codes(scale: Scale, uses: Mapping[str, int]) -> tuple[dict[str, int], tuple[str, ...]]:
    """From how often a judge gave each label: the code of each, and the invented labels that have a code."""
    codes = scale_codes(scale)
    strange = set(uses).difference(codes)
    ranked = sorted(strange - {OTHER_INVENTED}, key=lambda label: (-uses[label], label))
    invented = sorted(ranked[:MAX_INVENTED])
    codes |= {label: len(codes) + i for i, label in enumerate(invented)}
    if pooled := strange.difference(invented):
        codes |= dict.fromkeys(pooled, len(codes))
        invented.append(OTHER_INVENTED)
    return codes, tuple(invented)


def truth_labels(scale: Scale, cases: Cases, case_ids: Sequence[str], labels: Sequence[str]) -> np.ndarray:
    """The array for `Study.truth`. A truth of UNKNOWN or NOT_APPLICABLE is no truth."""
    truth = _align(cases, case_ids, encode_on_scale(scale, labels, "truth"))
    truth[truth >= len(scale.labels)] = NONE
    return truth


def _align(cases: Cases, case_ids: Sequence[str], codes: np.ndarray, judge: str | None = None) -> np.ndarray:
    """The codes in the order of the cases. With no `judge` they are the truth's."""
    positions = cases.positions(case_ids)
    aligned = np.full(len(cases), NONE, np.int16)
    aligned[positions] = codes
    if (clash := aligned[positions] != codes).any():
        if judge is None:
            sentence = _("The truth has two different labels for the case “{case}”. Keep one.")
        else:
            sentence = _("{judge} has two different labels for the case “{case}”. Keep one.")
        raise Refusal("labels_clash", sentence, judge=judge, case=case_ids[int(clash.argmax())])
    return aligned


def _confidence(cases: Cases, case_ids: Sequence[str], given: Sequence[float | None]) -> np.ndarray | None:
    """In the order of the cases. A label that is listed twice has the lower of its confidences."""
    if given.count(None) == len(given):
        return None
    aligned, numbers = np.full(len(cases), np.nan), np.array(given, float)
    np.fmin.at(aligned, cases.positions(case_ids), np.where(np.isfinite(numbers), numbers, np.nan))
    return None if np.isnan(aligned).all() else aligned


@record(eq=False)
class Study:
    scale: Scale
    cases: Cases
    humans: Humans
    judges: tuple[Judge, ...] = ()
    truth: np.ndarray | None = None
    truth_simulated: bool = False
    # True at the cases that the queue reached and passed over, because their answers had been opened.
    opened: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "judges", tuple(sorted(self.judges, key=attrgetter("name"))))
        if self.truth is not None and not (self.truth != NONE).any():
            object.__setattr__(self, "truth", None)

    @property
    def reference(self) -> np.ndarray:
        """Each case's human reference, or NONE."""
        return self.humans.reference

    def judge(self, name: str) -> Judge | None:
        return next((judge for judge in self.judges if judge.name == name), None)

    @classmethod
    def from_rows(cls, scale: Scale, cases: Sequence[CaseRow], labels: Iterable[LabelRow]) -> "Study":
        """Raises Refusal for a human or truth label off the scale, or two standing labels that contradict."""
        rows = Table.of(LabelRow, labels)
        return cls.of(scale, Cases.from_rows(cases, rows.column("case_id")), rows)

    @classmethod
    def of(cls, scale: Scale, pool: Cases, rows: Table[LabelRow]) -> "Study":
        """The same, where the pool has every case that is labelled."""
        humans = Humans.from_rows(scale, pool, rows.having(kind="human"))
        humans.opinions  # noqa: B018  Contradictions are reported now, not in the middle of a report.
        judges = tuple(
            Judge.of(name, scale, pool, own.column("case_id"), own.column("label"), **_details(pool, own))
            for name, own in rows.having(kind="judge", superseded=False).by("rater").items()
        )
        truths = rows.having(kind="truth", superseded=False)
        truth = truth_labels(scale, pool, truths.column("case_id"), truths.column("label"))
        return cls(scale, pool, humans, judges, truth, any(truths.distinct("simulated")))


def _details(cases: Cases, rows: Table[LabelRow]) -> dict[str, Any]:
    spent = rows.having(spent=True).column("case_id")
    return {
        "spent": cases.mask(spent) if spent else None,
        "confidences": list(rows.column("confidence")),
        **{name: max(rows.distinct(name)) for name in ("simulated", "tried", "model", "version")},
    }
