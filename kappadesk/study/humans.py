"""Human labels as columns, and which of them count."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.record import record
from kappadesk.domain.reference import ScopeChecks, Status, rarer_votes, resolve
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN, Scale
from kappadesk.study.cases import NONE, Cases, Column, encode
from kappadesk.study.rows import LabelRow
from kappadesk.study.table import Table

FLAGS = ("blind", "adjudicated", "superseded", "imported", "simulated")


class Votes(NamedTuple):
    """The blind, standing labels on the scale, one for each case and rater, ordered by case. Rulings are not votes."""

    case: np.ndarray
    rater: np.ndarray
    label: np.ndarray


def scale_codes(scale: Scale) -> dict[str, int]:
    """A label's code is its place on the scale; UNKNOWN comes next."""
    return {label: code for code, label in enumerate((*scale.labels, UNKNOWN))}


def answers(scale: Scale) -> tuple[str, ...]:
    """All that a person may say, in the order of its codes. A judge's codes agree with these as far as UNKNOWN."""
    return (*scale.labels, UNKNOWN, NOT_APPLICABLE)


def encode_on_scale(scale: Scale, labels: Sequence[str], whose: str) -> np.ndarray:
    codes = encode(labels, {answer: code for code, answer in enumerate(answers(scale))})
    if (codes == NONE).any():
        if whose == "truth":
            sentence = _("The truth label “{label}” is not on the scale.")
        else:
            sentence = _("The human label “{label}” is not on the scale.")
        raise Refusal("label_off_scale", sentence, label=labels[int(codes.argmin())])
    return codes


@record(eq=False)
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
    # Where these are the labels of only some of a study's cases: the `scope_checks` of them all.
    checks_of_whole: ScopeChecks | None

    @classmethod
    def from_rows(cls, scale: Scale, cases: Cases, rows: Sequence[LabelRow]) -> "Humans":
        """Pass every human label of the project; this class decides which count."""
        table = Table.of(LabelRow, rows)
        given = table.column
        if not all(given("rater")):
            raise Refusal("no_rater", _("Each human label names its rater."))
        return cls(
            scale,
            cases,
            case=cases.positions(given("case_id")),
            rater=Column.of(given("rater")),
            label=encode_on_scale(scale, given("label"), "human"),
            given_at=Column.of(given("given_at")),
            checks_of_whole=None,
            **{flag: table.flags(flag) for flag in FLAGS},
        )

    @classmethod
    def of_one(cls, scale: Scale, cases: Cases, labels: np.ndarray) -> "Humans":
        """One person's blind labels, from an array of codes aligned with the cases."""
        case = np.flatnonzero(labels != NONE)
        rater = Column(np.zeros(len(case), np.int32), ("human",))
        flags = {flag: np.full(len(case), flag == "blind") for flag in FLAGS}
        return cls(scale, cases, case, rater, labels[case], Column.blank(len(case)), checks_of_whole=None, **flags)

    def take(self, rows: np.ndarray) -> "Humans":
        """These labels alone, as if there had been no others."""
        arrays: dict[str, Any] = {name: getattr(self, name)[rows] for name in ("case", "label", *FLAGS)}
        rater, given_at = (Column.of(column.take(rows).texts()) for column in (self.rater, self.given_at))
        return replace(self, rater=rater, given_at=given_at, **arrays)

    def joined(self, other: "Humans") -> "Humans":
        """These labels, then the other's."""
        arrays: dict[str, Any] = {
            name: np.append(getattr(self, name), getattr(other, name)) for name in ("case", "label", *FLAGS)
        }
        rater, given_at = self.rater.joined(other.rater), self.given_at.joined(other.given_at)
        return replace(self, rater=rater, given_at=given_at, **arrays)

    def to_rows(self) -> list[LabelRow]:
        """The labels in a fixed order, without their notes."""
        names, ids = answers(self.scale), self.cases.ids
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
            raise Refusal(
                "two_labels",
                _("{rater} gave the case “{case}” two different labels. Remove one, or mark it as superseded."),
                rater=self.rater.names[self.rater.codes[row]],
                case=self.cases.ids[self.case[row]],
            )
        return rows[np.append(~again, True)] if len(rows) else rows

    @cached_property
    def rulings(self) -> np.ndarray:
        """Positions of the standing adjudications that count. `resolve` says when one that is not blind does."""
        standing = self._standing_rulings
        return standing[self.blind[standing] | self._resolved[2][self.case[standing]]]

    @property
    def _standing_rulings(self) -> np.ndarray:
        return np.flatnonzero(self.adjudicated & ~self.superseded)

    @property
    def left_out_as_not_blind(self) -> int:
        """How many standing labels and rulings do not count for that reason."""
        return int(np.count_nonzero(~self.blind & ~self.superseded) - np.count_nonzero(~self.blind[self.rulings]))

    @cached_property
    def votes(self) -> Votes:
        rows = self.opinions[self.label[self.opinions] < len(self.scale.labels)]
        return Votes(self.case[rows], self.rater.codes[rows], self.label[rows])

    @cached_property
    def _resolved(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Few cases differ in their labels, so the rule is applied once to each kind."""
        names, codes = answers(self.scale), scale_codes(self.scale)
        rows = np.append(self.opinions, self._standing_rulings)
        # A vote, a blind ruling, or a ruling that was not blind.
        sort = self.adjudicated[rows] * (2 - self.blind[rows].astype(int))
        at, case = np.unique(self.case[rows], return_inverse=True)
        kinds, kind = _alike(len(at), case, self.label[rows] + len(names) * sort)
        statuses, references, swayed = [], [], []
        for own in kinds:
            votes, blind, not_blind = (
                [names[mark % len(names)] for mark in own if mark // len(names) == i] for i in range(3)
            )
            rulings = blind or not_blind
            status, reference = resolve(votes, *rulings[:1], blind=bool(blind))
            if len(set(rulings)) > 1 and status in (Status.SETTLED, Status.EXCLUDED, Status.NOT_APPLICABLE):
                status, reference = Status.TIE, None
            statuses.append(status)
            references.append(NONE if reference is None else codes[reference])
            swayed.append(status in (Status.SETTLED, Status.EXCLUDED) and not blind)

        def by_case(values: list[Any], dtype: type) -> np.ndarray:
            # The first kind is that of a case with no label.
            found: np.ndarray = np.full(len(self.cases), values[0], dtype)
            found[at] = np.array(values, dtype)[kind]
            return found

        return by_case(references, np.int16), by_case(statuses, np.int8), by_case(swayed, bool)

    @property
    def reference(self) -> np.ndarray:
        """For each case its adjudicated label, else its single most frequent vote, else NONE."""
        return self._resolved[0]

    @property
    def status(self) -> np.ndarray:
        """Each case's Status."""
        return self._resolved[1]

    @property
    def settled_not_blind(self) -> np.ndarray:
        """True at the cases that were settled, or excluded, by someone who had seen a judge's label."""
        return self._resolved[2]

    @cached_property
    def out_of_scope(self) -> np.ndarray:
        """True at the cases to which the question does not apply. They are part of the sample, and no pair.

        A ruling that overrode labels or mere "can't tell" could be hiding a hard case, and so could an answer that is
        `scope_unconfirmed`. The ledger has those.
        """
        if not self._any_out_of_scope:
            return np.zeros(len(self.cases), bool)
        by_votes = self._per_case(self.not_applicable) > np.bincount(self.votes.case, minlength=len(self.cases))
        overrode = ~by_votes & (self._per_case(self.opinions) > 0)
        return (self.status == Status.NOT_APPLICABLE) & ~overrode & ~self.scope_unconfirmed

    @cached_property
    def on_one_word(self) -> np.ndarray:
        """True at the cases of which one person said "does not apply", and nobody else a label or a ruling."""
        if not self._any_out_of_scope:
            return np.zeros(len(self.cases), bool)
        said, sayer = self.not_applicable, np.full(len(self.cases), NONE)
        sayer[self.case[said]] = self.rater.codes[said]
        by_others = self.rulings[self.rater.codes[self.rulings] != sayer[self.case[self.rulings]]]
        alone = (self._per_case(said) == 1) & (self.status == Status.NOT_APPLICABLE)
        alone[self.votes.case] = alone[self.case[by_others]] = False
        return alone

    @cached_property
    def scope_checks(self) -> ScopeChecks:
        if self.checks_of_whole is not None or not self._any_out_of_scope:
            return self.checks_of_whole or ScopeChecks()
        rows = np.append(self.opinions, self.rulings[self.blind[self.rulings]])
        rows = rows[np.isin(self.case[rows], self.case[self.not_applicable])]
        once_a_person = np.unique(np.stack([self.case[rows], self.rater.codes[rows]]), axis=1, return_index=True)[1]
        checked = self._per_case(rows[once_a_person]) > 1
        disputed = checked & (self._per_case(rows[self.label[rows] <= len(self.scale.labels)]) > 0)
        voted = np.unique(np.stack([self.votes.case, self.votes.label]), axis=1)
        counts = (int(np.count_nonzero(each)) for each in (checked & ~disputed, disputed, self._per_case(rows)))
        return ScopeChecks._make([*counts, rarer_votes(np.bincount(voted[1]).tolist())])

    @cached_property
    def scope_unconfirmed(self) -> np.ndarray:
        """The cases `on_one_word`, once colleagues have cast doubt on such answers."""
        return self.on_one_word & self.scope_checks.cast_doubt

    @property
    def _any_out_of_scope(self) -> bool:
        """Whether anyone ever said "does not apply". Mostly nobody has, which spares several passes over the pool."""
        return bool((self.label > len(self.scale.labels)).any())

    def _per_case(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.case[rows], minlength=len(self.cases))

    @property
    def not_applicable(self) -> np.ndarray:
        """Positions of the `opinions` that say "does not apply"."""
        return self.opinions[self.label[self.opinions] > len(self.scale.labels)]

    @cached_property
    def returned(self) -> np.ndarray:
        """True at the cases whose blind labels were all withdrawn or sent back, and not yet given again."""
        once = np.zeros(len(self.cases), bool)
        once[self.case[self.superseded & self.blind]] = True
        return once & ~self.seen

    @cached_property
    def seen(self) -> np.ndarray:
        """True at the cases that have a label or a ruling that counts."""
        return self.status != Status.UNLABELLED.value

    @cached_property
    def only_not_blind(self) -> np.ndarray:
        """True at the cases that have standing labels, none of which counts."""
        labelled = np.zeros(len(self.cases), bool)
        labelled[self.case[~self.superseded]] = True
        return labelled & ~self.seen


def _alike(cases: int, case: np.ndarray, marks: np.ndarray) -> tuple[list[tuple[int, ...]], np.ndarray]:
    """The distinct collections of marks that cases have, and which of them each case has."""
    order = np.lexsort((marks, case))
    case, marks = case[order], marks[order]
    place = np.arange(len(case)) - np.searchsorted(case, case)
    kinds: list[tuple[int, ...]] = [()]
    kind, width = np.zeros(cases, np.int64), int(marks.max(initial=0)) + 1
    # Each round extends the cases’ collections by their next mark.
    for rows in np.split(np.argsort(place, kind="stable"), np.bincount(place).cumsum()[:-1]):
        extended, which = np.unique(kind[case[rows]] * width + marks[rows], return_inverse=True)
        kind[case[rows]] = len(kinds) + which
        kinds += [(*kinds[key // width], key % width) for key in extended.tolist()]
    return kinds, kind
