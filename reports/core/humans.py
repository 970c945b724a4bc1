"""Human labels as columns, and the one rule for which of them count and what each case's reference is."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from labeling.scale import UNKNOWN, Scale
from reports.core.cases import NONE, Cases, Column, encode
from reports.core.rows import LabelRow, StudyError

FLAGS = ("blind", "adjudicated", "superseded", "imported", "simulated")


class Status(IntEnum):
    """How a case stands with people. The lower-case names of the last four are causes in a report's `excluded`."""

    UNSEEN = 0
    REFERENCED = 1
    TIE = 2
    CANT_TELL = 3
    RULED_OUT = 4
    NOT_BLIND = 5


class Votes(NamedTuple):
    """The blind, standing labels on the scale, one for each case and rater, ordered by case. Rulings are not votes."""

    case: np.ndarray
    rater: np.ndarray
    label: np.ndarray


def scale_codes(scale: Scale) -> dict[str, int]:
    """A label's code is its place on the scale; UNKNOWN comes next."""
    return {label: code for code, label in enumerate((*scale.labels, UNKNOWN))}


def encode_on_scale(scale: Scale, labels: Sequence[str], whose: str) -> np.ndarray:
    codes = encode(labels, scale_codes(scale))
    if (codes == NONE).any():
        raise StudyError(f"The {whose} label “{labels[int(codes.argmin())]}” is not on the scale.")
    return codes


@dataclass(frozen=True, eq=False)
class Humans:
    """Every human label, counted or not: one entry a label in each column."""

    scale: Scale
    cases: Cases
    case: np.ndarray
    rater: Column
    label: np.ndarray
    given_at: Column
    blind: np.ndarray
    adjudicated: np.ndarray
    superseded: np.ndarray
    imported: np.ndarray
    simulated: np.ndarray

    @classmethod
    def from_rows(cls, scale: Scale, cases: Cases, rows: Sequence[LabelRow]) -> "Humans":
        """Pass every human label of the project; this class decides which count."""
        columns = zip(*rows, strict=True) if rows else [()] * len(LabelRow._fields)
        given = dict(zip(LabelRow._fields, columns, strict=True))
        if not all(given["rater"]):
            raise StudyError("Each human label names its rater.")
        return cls(
            scale,
            cases,
            case=cases.positions(given["case_id"]),
            rater=Column.of(given["rater"]),
            label=encode_on_scale(scale, given["label"], "human"),
            given_at=Column.of(given["given_at"]),
            **{flag: np.fromiter(given[flag], bool, len(rows)) for flag in FLAGS},
        )

    @classmethod
    def of_one(cls, scale: Scale, cases: Cases, labels: np.ndarray) -> "Humans":
        """One person's blind labels, from an array of codes aligned with the cases."""
        case = np.flatnonzero(labels != NONE)
        rater = Column(np.zeros(len(case), np.int32), ("human",))
        flags = {flag: np.full(len(case), flag == "blind") for flag in FLAGS}
        return cls(scale, cases, case, rater, labels[case], Column.blank(len(case)), **flags)

    def joined(self, other: "Humans", rows: np.ndarray) -> "Humans":
        """These labels, then those rows of the other's."""
        arrays = {
            name: np.append(getattr(self, name), getattr(other, name)[rows]) for name in ("case", "label", *FLAGS)
        }
        rater, given_at = self.rater.joined(other.rater.take(rows)), self.given_at.joined(other.given_at.take(rows))
        return Humans(self.scale, self.cases, rater=rater, given_at=given_at, **arrays)

    def to_rows(self) -> list[LabelRow]:
        """The labels in a fixed order, without their notes."""
        names, ids = (*self.scale.labels, UNKNOWN), self.cases.ids
        flags = zip(*(getattr(self, flag).tolist() for flag in FLAGS), strict=True)
        columns = (self.case.tolist(), self.rater.texts(), self.label.tolist(), self.given_at.texts(), flags)
        return sorted(
            LabelRow(ids[case], rater, "human", names[label], given_at=at, **dict(zip(FLAGS, marks, strict=True)))
            for case, rater, label, at, marks in zip(*columns, strict=True)
        )

    @cached_property
    def opinions(self) -> np.ndarray:
        """Positions of the labels that count, "can't tell" included: each rater's latest blind, standing one."""
        rows = np.flatnonzero(self.blind & ~self.superseded & ~self.adjudicated)
        key = self.case[rows].astype(np.int64) * len(self.rater.names) + self.rater.codes[rows]
        order = np.lexsort((self.imported[rows], self.given_at.codes[rows], key))
        rows, key = rows[order], key[order]
        again = key[1:] == key[:-1]
        clash = again & (np.diff(self.given_at.codes[rows]) == 0) & (np.diff(self.label[rows]) != 0)
        if clash.any():
            row = rows[clash.argmax()]
            raise StudyError(
                f"{self.rater.names[self.rater.codes[row]]} gave the case “{self.cases.ids[self.case[row]]}” two "
                "different labels. Remove one, or mark it as superseded."
            )
        return rows[np.append(~again, True)] if len(rows) else rows

    @cached_property
    def rulings(self) -> np.ndarray:
        """Positions of the standing adjudications, which count blind or not."""
        return np.flatnonzero(self.adjudicated & ~self.superseded)

    @cached_property
    def votes(self) -> Votes:
        rows = self.opinions[self.label[self.opinions] < len(self.scale.labels)]
        return Votes(self.case[rows], self.rater.codes[rows], self.label[rows])

    @cached_property
    def _resolved(self) -> tuple[np.ndarray, np.ndarray]:
        unknown = len(self.scale.labels)
        reference = np.full(len(self.cases), NONE, np.int16)
        status = np.full(len(self.cases), Status.UNSEEN, np.int8)
        status[self.case[~self.superseded]] = Status.NOT_BLIND
        status[self.case[self.opinions]] = Status.CANT_TELL
        rulings = (self.case[self.rulings], self.label[self.rulings])
        for case, label in ((self.votes.case, self.votes.label), rulings):
            decided, winner = plurality(case, label)
            reference[decided] = np.where(winner == unknown, NONE, winner)
            status[decided] = np.where(
                winner == NONE, Status.TIE, np.where(winner == unknown, Status.RULED_OUT, Status.REFERENCED)
            )
        return reference, status

    @property
    def reference(self) -> np.ndarray:
        """For each case its adjudicated label, else its single most frequent vote, else NONE."""
        return self._resolved[0]

    @property
    def status(self) -> np.ndarray:
        """Each case's Status."""
        return self._resolved[1]

    @cached_property
    def seen(self) -> np.ndarray:
        """True at the cases that have a label or a ruling that counts."""
        return (self.status != Status.UNSEEN) & (self.status != Status.NOT_BLIND)


def plurality(case: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct cases, and the single most frequent label of each (NONE for a tie)."""
    if not len(case):
        return case, label
    width = int(label.max()) + 1
    keys, counts = np.unique(case.astype(np.int64) * width + label, return_counts=True)
    owner = keys // width
    first = np.append(True, owner[1:] != owner[:-1])
    starts = np.flatnonzero(first)
    top = counts == np.maximum.reduceat(counts, starts)[np.cumsum(first) - 1]
    winner = np.maximum.reduceat(np.where(top, keys % width, NONE), starts)
    return owner[starts], np.where(np.add.reduceat(top.astype(int), starts) == 1, winner, NONE)
