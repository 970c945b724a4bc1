"""The Report: every figure that pages, files and the API show. It holds codes and values, worded when they are read."""

import math
from dataclasses import fields, is_dataclass
from typing import Any, ClassVar, Literal

from kappadesk.analysis import confident_wording, note_wording
from kappadesk.analysis.assessment import Assessment, Verdict
from kappadesk.analysis.conclusion import Comparison
from kappadesk.analysis.typologies import Unsliced
from kappadesk.domain.messages import writing
from kappadesk.domain.policy import Policy
from kappadesk.domain.record import record
from kappadesk.domain.scale import Scale
from kappadesk.domain.wording import paragraph
from kappadesk.stats.results import Agreement, ClassFigures, Concordance, CorrectedRate, Interval
from kappadesk.study.design import Stratum

FORMAT = 1


@record
class Note:
    """Something a reader should know."""

    WORDED: ClassVar = ("text",)

    code: str
    values: dict[str, Any]
    level: Literal["warning", "info"] = "info"

    @property
    def text(self) -> str:
        return note_wording.text(self.code, self.values)


@record
class Step:
    """The calibration on the first `n` pairs."""

    n: int
    kappa: float
    ci95: Interval


@record
class BatchReport:
    """One batch, as it bears on one judge."""

    size: int
    # Its cases that count: they have a human reference and the judge's label, and are not spent.
    labelled: int
    # "alarm" stays on the batch that raised one, also once the judge is certified again. A batch whose own labels
    # refute the verdict has it too.
    state: Literal["checked", "unchecked", "alarm"]
    # Each label's share of the batch, corrected by its own sample. Empty unless it is checked.
    rates: dict[str, CorrectedRate]
    disagreements: int
    # Its drawn cases that do not count, by the ledger's causes.
    dropped: dict[str, int]
    # How many of its cases the judge labelled, and each label's share of those. Nothing vouches for these shares.
    judged: int
    judge_rates: dict[str, float]


@record
class Reach:
    """The calibration on the surest `share` of the judge's cases."""

    share: float
    # The least confidence among them. None for all the cases.
    cut: float | None
    n: int
    kappa: float
    ci95: Interval
    # None where the sequence of cuts had not begun, or had ended.
    verdict: Verdict | None
    # That of its deciding reason, if it has one.
    missing: str = ""


@record
class ConfidentPart(Assessment):
    """The verdict on the cases where the judge's confidence is at least `cut`. Its counts are of those cases."""

    # Of the cases that the judge labelled, in the batches that its own verdict rests on.
    share: float
    cut: float
    # If named, the confidence is 1 where that judge gives the same label, and else 0.
    second_judge: str
    # What the gate's tail was divided by.
    caution: float
    # Narrowest first. A cut at which κ holds no information is left out.
    curve: tuple[Reach, ...]
    # For each label that people gave, the share of its cases that are in the part.
    covers: dict[str, float]
    # The part's share of the labelled cases.
    sampled: float

    @property
    def headline(self) -> str:
        if self.reasons:
            needed = self.labels_advised
            more = math.ceil(needed / (self.sampled or self.share)) if needed else None
            return confident_wording.untrusted(self.share, self.second_judge, self.reasons[0].ground, more)
        assert self.human is not None
        return paragraph(
            confident_wording.trusted(self.share, self.second_judge, self.human, self.unproven), self.provisos
        )


@record
class JudgeReport(Assessment):
    truth: Agreement | None
    # Each scale label's share of the checked batches, corrected by the human sample. Empty while none is checked.
    rates: dict[str, CorrectedRate]
    # In the order of labelling where that is known (`Report.counts.timed`), else in a seeded random order.
    progress: tuple[Step, ...]
    # By name, earliest first.
    batches: dict[str, BatchReport]
    # By "human" and "truth", where cases have typologies.
    unsliced: dict[str, Unsliced]
    # None for a trustworthy judge, one with no confidences or under the floor of labels, and in a report on one batch.
    confident: ConfidentPart | None = None


@record
class Pair:
    """Two raters of one kind; `a` is the matrix's rows. In JSON the agreement's fields stand beside `a` and `b`."""

    a: str
    b: str
    agreement: Agreement
    # Judges of one model family are not independent.
    same_family: bool = False


@record
class Panel(Concordance):
    """Agreement among all the humans, or all the judges."""

    raters: tuple[str, ...]
    # For the judges this is empty: see `Report.between_judges`.
    pairs: tuple[Pair, ...]


@record
class ClassGap:
    label: str
    support: int
    # By judge.
    recall: dict[str, float]
    # The best recall less the worst.
    gap: float
    # The share of the class's cases on which the judges do not all give one label.
    disagreement: float


@record
class SideBySide:
    """The judges on only those cases that all of them and the reference labelled."""

    against: Literal["human", "truth"]
    n: int
    judges: dict[str, Agreement]
    classes: tuple[ClassGap, ...]
    # The class with the widest recall gap, and the one with the most disagreement. None when there is none.
    widest_gap: str | None
    most_disputed: str | None


@record
class Counts:
    cases: int
    # Cases with a human label or ruling that counts; of them, those with a reference, and those that await a ruling.
    seen: int
    referenced: int
    unresolved: int
    annotators: int
    # Human labels that count, "can't tell" included, and how many of those were read from a file.
    human_labels: int
    imported: int
    # Human labels that do not count.
    not_blind: int
    superseded: int
    # Reviewers' rulings.
    adjudicated: int
    truth: int
    # Whether every label that counts says when it was given.
    timed: bool
    # Cases on which the judges shown differ (None with fewer than two), and those on which they all give one label
    # and the reference another, by "human" and "truth" where there is such a reference.
    judges_disagree: int | None
    agree_but_wrong: dict[str, int]


@record
class Report:
    format: int
    seed: int
    policy: Policy
    scale: Scale
    judges: dict[str, JudgeReport]
    between_judges: tuple[Pair, ...]
    humans: Panel | None
    comparison: Comparison | None
    among_judges: Panel | None
    # Against humans, then against truth; each only where two or more judges share cases with that reference.
    side_by_side: tuple[SideBySide, ...]
    # Warnings first.
    notes: tuple[Note, ...]
    counts: Counts
    # Empty unless sampling was guided.
    strata: tuple[Stratum, ...]
    # Whether any human or judge label was generated.
    simulated: bool
    # The one batch that the judges' rates and verdicts speak for, if one was asked for.
    batch: str | None = None

    @property
    def exit_code(self) -> int:
        """0 when every judge is trustworthy, 3 when any must be recalibrated, else 4."""
        verdicts = {judge.verdict for judge in self.judges.values()}
        return 3 if "recalibrate" in verdicts else 0 if verdicts == {"trustworthy"} else 4

    def to_dict(self, *, words: bool = True) -> dict[str, Any]:
        """Strict JSON: only dicts, lists, text, finite numbers, booleans and None."""
        return as_json(self, words=words)


def as_json(value: Any, *, words: bool = True) -> Any:
    """`plain`, with its sentences in English whoever reads it."""
    with writing("json"):
        return plain(value, words=words)


def plain(value: Any, *, words: bool = True) -> Any:
    """Any part of a report as JSON values. With `words`, each part has the sentences that its `WORDED` names."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | list):
        return [plain(item, words=words) for item in value]
    if isinstance(value, ClassFigures):
        # There can be a hundred thousand of these.
        return {name: list(item) if type(item) is tuple else item for name, item in vars(value).items()}
    if isinstance(value, dict):
        return {key: plain(item, words=words) for key, item in value.items()}
    if isinstance(value, Pair):
        return {"a": value.a, "b": value.b, "same_family": value.same_family, **plain(value.agreement)}
    assert is_dataclass(value)
    found = {field.name: plain(getattr(value, field.name), words=words) for field in fields(value) if field.repr}
    if words:
        found |= {name: getattr(value, name) for name in getattr(value, "WORDED", ())}
    if isinstance(value, Agreement):
        found |= {"matrix": value.matrix, "weighted_matrix": value.weighted_matrix, "classes": plain(value.classes)}
    return found
