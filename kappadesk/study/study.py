"""The Study: everything that a report is computed from, whether it came from files, the database or a frozen report.

A label is an integer code: its place on the scale, then UNKNOWN, then a judge's invented labels. NONE is no label.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import numpy as np

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import UNKNOWN, Scale
from kappadesk.study.cases import NONE, TEXT_COLUMNS, Cases, encode
from kappadesk.study.humans import FLAGS, Humans, encode_on_scale, scale_codes
from kappadesk.study.only import Only
from kappadesk.study.rows import CaseRow, LabelRow

# A judge that answers in free text would otherwise give every case a matrix column of its own.
MAX_INVENTED = 20
OTHER_INVENTED = "(other invented labels)"

_HUMAN_FIELDS = ("case_id", "rater", "label", "given_at", *FLAGS)
_JUDGE_FIELDS = ("name", "model", "version", "simulated", "tried")


class Finding(NamedTuple):
    """A reason against a judge that was worked out elsewhere, such as a probe's bias. The verdict merges it."""

    code: str
    # What its sentence names, as JSON values. `analysis.finding_wording` makes the sentence.
    values: dict[str, Any]
    verdict: Literal["recalibrate", "gated"]


@dataclass(frozen=True, eq=False)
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
        codes = scale_codes(scale)
        invented: list[str] = []
        if strange := set(labels).difference(codes):
            uses = Counter(labels)
            ranked = sorted(strange - {OTHER_INVENTED}, key=lambda label: (-uses[label], label))
            invented = sorted(ranked[:MAX_INVENTED])
            pooled = strange.difference(invented)
            codes |= {label: len(codes) + i for i, label in enumerate(invented)}
            if pooled:
                codes |= dict.fromkeys(pooled, len(codes))
                invented.append(OTHER_INVENTED)
        aligned = _align(cases, case_ids, encode(labels, codes), name)
        return cls(name, aligned, tuple(invented), confidence=_confidence(cases, case_ids, confidences), **details)

    @property
    def against_parts(self) -> tuple[Finding, ...]:
        return self.findings if self.part_findings is None else self.part_findings

    def on(self, scale: Scale) -> np.ndarray:
        """True at the cases to which it gave a label of the scale."""
        return (self.labels != NONE) & (self.labels < len(scale.labels))

    def label_names(self, scale: Scale) -> tuple[str, ...]:
        """What each of its codes stands for."""
        return (*scale.labels, UNKNOWN, *self.invented)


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


@dataclass(frozen=True, eq=False)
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
        rows = list(labels)
        case_id, label = attrgetter("case_id"), attrgetter("label")
        pool = Cases.from_rows(cases, map(case_id, rows))
        humans = Humans.from_rows(scale, pool, [row for row in rows if row.kind == "human"])
        humans.opinions  # noqa: B018  Contradictions are reported now, not in the middle of a report.
        by_judge = defaultdict(list)
        for row in rows:
            if row.kind == "judge" and not row.superseded:
                by_judge[row.rater].append(row)
        judges = tuple(
            Judge.of(name, scale, pool, list(map(case_id, own)), list(map(label, own)), **_details(pool, own))
            for name, own in by_judge.items()
        )
        truths = [row for row in rows if row.kind == "truth" and not row.superseded]
        truth = truth_labels(scale, pool, list(map(case_id, truths)), list(map(label, truths)))
        return cls(scale, pool, humans, judges, truth, any(row.simulated for row in truths))

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON, labels spelt out; `from_dict` restores a study that gives the same report."""
        cases: dict[str, list[Any]] = {"id": list(self.cases.ids)}
        cases |= {name: column.texts() for name in TEXT_COLUMNS if (column := getattr(self.cases, name)).names}
        if self.cases.weight.any():
            cases["weight"] = self.cases.weight.tolist()
        if self.cases.batch.names:
            cases["batches"] = list(self.cases.batch.names)
        return {
            "scale": {"labels": list(self.scale.labels), "ordinal": self.scale.ordinal},
            "cases": cases,
            "humans": [{name: getattr(row, name) for name in _HUMAN_FIELDS} for row in self.humans.to_rows()],
            "judges": [
                {name: getattr(judge, name) for name in _JUDGE_FIELDS}
                | {
                    "labels": self._spelt(judge.labels, judge.label_names(self.scale)),
                    "spent": [] if judge.spent is None else [self.cases.ids[i] for i in np.flatnonzero(judge.spent)],
                    "rivals": judge.rivals,
                    "second_judge": judge.second_judge,
                    "caution": judge.caution,
                    "findings": [finding._asdict() for finding in judge.findings],
                }
                | ({} if judge.part_findings is None else {"part_findings": [x._asdict() for x in judge.part_findings]})
                | ({} if judge.confidence is None else {"confidence": self._known(judge.confidence)})
                for judge in self.judges
            ],
            "truth": {} if self.truth is None else self._spelt(self.truth, self.scale.labels),
            "truth_simulated": self.truth_simulated,
            "opened": [] if self.opened is None else [self.cases.ids[i] for i in np.flatnonzero(self.opened)],
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Study":
        """Raises Refusal when `data` is not what `to_dict` writes."""
        try:
            scale = Scale(tuple(data["scale"]["labels"]), data["scale"]["ordinal"])
            columns = dict(data["cases"])
            cases = Cases.of(columns.pop("id"), **columns)
            humans = Humans.from_rows(scale, cases, [LabelRow(kind="human", **row) for row in data["humans"]])
            judges = tuple(
                Judge.of(
                    scale=scale,
                    cases=cases,
                    case_ids=list(judge["labels"]),
                    labels=list(judge["labels"].values()),
                    confidences=list(map(judge.get("confidence", {}).get, judge["labels"])),
                    spent=cases.mask(judge["spent"]) if judge["spent"] else None,
                    rivals=judge.get("rivals", 0),
                    second_judge=judge.get("second_judge", ""),
                    caution=max(1.0, judge.get("caution", 1.0)),
                    findings=tuple(map(_finding, judge["findings"])),
                    part_findings=tuple(map(_finding, judge["part_findings"])) if "part_findings" in judge else None,
                    **{name: judge[name] for name in _JUDGE_FIELDS},
                )
                for judge in data["judges"]
            )
            truth = truth_labels(scale, cases, list(data["truth"]), list(data["truth"].values()))
            opened = cases.mask(data["opened"]) if data.get("opened") else None
            return cls(scale, cases, humans, judges, truth, data["truth_simulated"], opened)
        except (AttributeError, IndexError, KeyError, TypeError) as error:
            sentence = _("The stored labels are incomplete or malformed ({error}).")
            raise Refusal("study_malformed", sentence, error=str(error)) from error

    def _spelt(self, codes: np.ndarray, names: Sequence[str]) -> dict[str, str]:
        return {case: names[code] for case, code in zip(self.cases.ids, codes.tolist(), strict=True) if code != NONE}

    def _known(self, numbers: np.ndarray) -> dict[str, float]:
        at = np.flatnonzero(~np.isnan(numbers))
        return dict(zip(map(self.cases.ids.__getitem__, at.tolist()), numbers[at].tolist(), strict=True))


def _finding(stored: dict[str, Any]) -> Finding:
    """Release 1 stored a finding's sentences in place of its values."""
    return Finding(
        stored["code"], stored["values"] if "values" in stored else {"text": stored["text"]}, stored["verdict"]
    )


def _details(cases: Cases, rows: list[LabelRow]) -> dict[str, Any]:
    spent = [row.case_id for row in rows if row.spent]
    simulated, tried, model, version = zip(
        *set(map(attrgetter("simulated", "tried", "model", "version"), rows)), strict=True
    )
    return {
        "spent": cases.mask(spent) if spent else None,
        "confidences": list(map(attrgetter("confidence"), rows)),
        "simulated": any(simulated),
        "tried": max(tried),
        "model": max(model),
        "version": max(version),
    }
