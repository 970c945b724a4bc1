"""A judge's corrected rates, over all checked batches and for each, and the report narrowed to one batch."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kappadesk.analysis.assessment import Alarm, Assessment, Check, Reason
from kappadesk.analysis.certification import ALARM
from kappadesk.analysis.report import BatchReport, JudgeReport
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.wording import quoted
from kappadesk.stats.agreement import agreement
from kappadesk.stats.distributions import wilson
from kappadesk.stats.pairs import Pairs, Strata
from kappadesk.stats.ppi import JudgedPool, Sample, corrected_rates
from kappadesk.stats.results import CorrectedRate, Interval
from kappadesk.study import batches, ledger
from kappadesk.study.cases import NONE
from kappadesk.study.counting import tally
from kappadesk.study.design import Design
from kappadesk.study.pairing import Pairing
from kappadesk.study.study import Judge, Study

UNCHECKED = "unchecked"


class Agreed(NamedTuple):
    """The share of cases on which the judge gave people's very label, and κ, each with its 95% interval."""

    share: float
    ci95: Interval
    kappa: float | None
    kappa_ci95: Interval | None


class BatchFigures:
    """With `within`, a mask that does not depend on people's labels, the figures are those of these cases alone.

    A random sample of a batch is a random sample of any such part of it, so a part weighs by its own size.
    """

    def __init__(self, study: Study, judge: Judge, within: np.ndarray | None = None) -> None:
        within = np.ones(len(study.cases), bool) if within is None else within
        self._study, self._judge, self._design = study, judge, Design(study, within)
        self._counting = batches.counting(study, judge) & within
        # The batches that the figures speak for.
        self.checked = batches.checked(study, judge) & (batches.per_batch(study, self._counting) > 0)
        # A case that is out of the question's scope has none of the labels, so their shares are of all the cases.
        referenced = ((study.reference != NONE) | study.humans.out_of_scope) & within
        at = np.flatnonzero(referenced if judge.spent is None else referenced & ~judge.spent)
        self._at = at[np.argsort(study.cases.batch_of[at], kind="stable")]
        self._batch, self._weight = study.cases.batch_of[self._at], self._design.weights(self._at)
        widths = len(self.checked), len(judge.label_names(study.scale))
        # Batches by label codes.
        self._judged = tally([study.cases.batch_of, judge.labels], widths, None if within.all() else within)
        self._account = ledger.account(study, judge, Pairing(study).eligible(judge) & within)
        drawn, batch_of = self._account.drawn, study.cases.batch_of
        for batch in set(batch_of[drawn[study.humans.returned[drawn]]].tolist()):
            self.checked[batch] &= not ledger.lopsided(study, drawn[batch_of[drawn] == batch])
        self._open = self._without_reference(self._account.drawn)
        self._starts = np.searchsorted(self._batch, np.arange(len(self.checked) + 1))
        # With one checked batch, the rates of all are that batch's.
        self._found: dict[tuple[int, ...], dict[str, CorrectedRate]] = {}

    def rates(self) -> dict[str, CorrectedRate]:
        """Each label's share of the checked batches."""
        return self._rates(*np.flatnonzero(self.checked).tolist()) if self.checked.any() else {}

    def agreement(self, batch: int | None = None) -> Agreed | None:
        """With people, in the checked batches or in the one at this place. None with fewer than 2 pairs."""
        study, judge, scale = self._study, self._judge, self._study.scale
        chosen = (self.checked[self._batch] if batch is None else self._batch == batch) & self._counting[self._at]
        at, weight = self._at[chosen], self._weight[chosen]
        if len(at) < 2:
            return None
        one_table = Strata(np.zeros(len(at), np.intp), weight, np.array([weight.sum()]), np.array([len(at)]))
        groups = None if study.cases.groups is None else study.cases.groups[at]
        said = study.reference[at], judge.labels[at], judge.label_names(scale)
        found = agreement(
            Pairs(*said, len(scale.labels), scale.ordinal, groups, one_table, scale.positions), use="rough"
        )
        assert found is not None
        worth = min(found.n_effective, float(weight.sum() ** 2 / (weight @ weight)))
        # Where people used one label, κ is 0 or undefined however well the judge did.
        kappa = (None, None) if found.only_class else (found.kappa, found.ci95)
        return Agreed(found.accuracy, wilson(found.accuracy, worth), *kappa)

    def by_batch(self, assessed: Assessment) -> dict[str, BatchReport]:
        study, judge, counting = self._study, self._judge, self._counting
        labelled = batches.per_batch(study, counting).tolist()
        wrong = batches.per_batch(study, counting & (study.reference != judge.labels)).tolist()
        dropped = {
            cause: np.bincount(study.cases.batch_of[at], minlength=len(labelled)).tolist()
            for cause, at in self._account.dropped.items()
            if not counting[at].all()
        }
        alarmed, unchecked, found = assessed.alarmed, set(assessed.unchecked_batches), {}
        for batch, name in enumerate(study.cases.batches):
            checked, judged = self.checked[batch], self._judged[batch]
            shares = (judged[: len(study.scale.labels)] / max(1, judged.sum())).tolist()
            found[name] = BatchReport(
                size=round(self._design.cells[batch].sum()),
                labelled=labelled[batch],
                state="alarm" if name in alarmed else "checked" if checked and name not in unchecked else "unchecked",
                rates=self._rates(batch) if checked else {},
                disagreements=wrong[batch],
                dropped={cause: counts[batch] for cause, counts in dropped.items() if counts[batch]},
                judged=int(judged.sum()),
                judge_rates=dict(zip(study.scale.labels, shares, strict=True))
                if judged.sum() >= batches.RAW_SHARE_FROM
                else {},
            )
        return found

    def _rates(self, *chosen: int) -> dict[str, CorrectedRate]:
        if chosen not in self._found:
            self._found[chosen] = self._corrected(list(chosen))
        return self._found[chosen]

    def _corrected(self, chosen: list[int]) -> dict[str, CorrectedRate]:
        """The rates of the batches at these places."""
        sampled = np.concatenate([np.arange(self._starts[batch], self._starts[batch + 1]) for batch in chosen])
        study, at, sizes = self._study, self._at[sampled], self._design.cells[chosen].sum(axis=0)
        stratum, weight = self._design.stratum_at(at), self._weight[sampled]
        reached = np.bincount(stratum, weight, len(sizes))
        groups = None if study.cases.groups is None else study.cases.groups[at]
        labels = self._judge.labels[at]
        # A cell with no label is spoken for by the same stratum in the other batches.
        sample = Sample(study.reference[at], labels, weight * sizes[stratum] / reached[stratum], stratum, groups)
        judged = self._judged[chosen].sum(axis=0)
        pool = JudgedPool(float(sizes.sum()), judged, float(sizes[reached == 0].sum()), study.cases.cluster_size)
        rates = corrected_rates(sample, pool, study.scale.labels)
        # Drawn cases with no reference may be of one kind, so the interval allows for any label that they could have.
        *could_be, unknown = (self._open[chosen].sum(axis=0) / sizes.sum()).tolist()
        return {
            label: replace(
                rate, ci95=(rate.ci95[0] * (1 - unknown), min(1.0, rate.ci95[1] + share * (1 - rate.ci95[1])))
            )
            for (label, rate), share in zip(rates.items(), could_be, strict=True)
        }

    def _without_reference(self, drawn: np.ndarray) -> np.ndarray:
        """By batch, the cases that drawn ones with no reference stand for: by their possible labels, then in all."""
        study = self._study
        found, lacking = np.zeros((len(self.checked), len(study.scale.labels) + 1)), study.reference[drawn] == NONE
        if lacking.any():
            at, weight = drawn[lacking], self._design.weights(drawn)[lacking]
            possible = np.pad(ledger.possible_references(study, at), ((0, 0), (0, 1)), constant_values=True)
            np.add.at(found, study.cases.batch_of[at], possible * weight[:, None])
        return found


def check_batch(study: Study, name: str, *, compares: bool) -> None:
    if compares:
        raise Refusal("batch_and_comparison", _("Two systems are compared on all their tasks. Leave out the batch."))
    if name not in study.cases.batches:
        sentence = _("There is no batch called “{batch}”. The latest are {latest}.")
        raise Refusal("no_such_batch", sentence, batch=name, latest=quoted(study.cases.batches[-6:]))


def of_batch(judge: JudgeReport, name: str) -> JudgeReport:
    """The judge's report as it bears on one batch: that batch's rates, and no verdict that does not speak for it."""
    own, alarm = judge.batches[name], _alarm_over(judge, name)
    checked = bool(own.rates) and own.state != "unchecked"
    judge = replace(
        judge,
        rates=own.rates,
        batches={name: own},
        refuting=(),
        unchecked=0 if checked else own.size,
        unchecked_batches=() if checked else (name,),
        spot_check=judge.spot_check if judge.spot_check and judge.spot_check.batch == name else None,
    )
    if judge.verdict != "trustworthy":
        return judge
    if alarm or own.state == "alarm":
        assert judge.human is not None
        by_itself = Alarm(name, "kappa", name, own.labelled, own.disagreements, 1 - judge.human.accuracy)
        code, values = ALARM, vars(alarm or by_itself) | {"over": True}
    elif own.state == "unchecked":
        code, values = UNCHECKED, {"batch": name, "size": own.size, "labelled": own.labelled}
    else:
        return judge
    checks = (*judge.checks, Check(code, "failed", values=values))
    return replace(judge, verdict="gated", reasons=(Reason(code, values),), checks=checks)


def _alarm_over(judge: JudgeReport, name: str) -> Alarm | None:
    """The alarm that this batch's spot checks helped to raise, or after which it was left out."""
    names = list(judge.batches)
    for alarm in judge.alarms:
        first = names.index(alarm.since if alarm.since in names else alarm.batch)
        if name in alarm.left_out or (name in names[first : names.index(alarm.batch) + 1] and not alarm.inherited):
            return alarm
    return None
