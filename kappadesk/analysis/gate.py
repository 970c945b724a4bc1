"""The gate's rows. Each is a line of the checklist and, if it fails, a reason. They hold codes and values only."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from kappadesk.analysis.assessment import Check, Ledger, Verdict
from kappadesk.domain.policy import Policy
from kappadesk.stats.agreement import Measurement
from kappadesk.stats.blind_spots import missed_in_typologies, unused_grades
from kappadesk.stats.bounds import gate_tail
from kappadesk.stats.results import Agreement
from kappadesk.study.cases import Column
from kappadesk.study.ledger import CAUSES
from kappadesk.study.pairing import Paired
from kappadesk.study.study import Finding


class GateRow(NamedTuple):
    check: Check
    # The verdict if it is the first to fail.
    verdict: Verdict = "gated"

    @property
    def failed(self) -> bool:
        return self.check.state == "failed"


def _row(
    code: str,
    failed: bool | None,
    value: float | None,
    threshold: float | None,
    verdict: Verdict = "gated",
    /,
    **values: Any,
) -> GateRow:
    """`failed` is None when the row cannot be told."""
    if failed is None:
        return GateRow(Check(code, "not_reached", None, threshold, values))
    return GateRow(Check(code, "failed" if failed else "passed", value, threshold, values), verdict)


def _stated(human: Agreement) -> dict[str, Any]:
    return {"kappa": human.kappa, "ci95": list(human.ci95), "n": human.n, "degenerate": human.degenerate}


def enough_labels(paired: Paired, human: Agreement | None, policy: Policy, balance: float = 1.0) -> GateRow:
    """`balance` is what a pair is worth, given how unevenly the batches are labelled."""
    pairs, least = len(paired.at), policy.min_labels
    effective = round((human.n_effective if human else pairs) * balance, 9)
    return _row(
        "too_few_labels",
        effective < least,
        effective,
        least,
        n=pairs,
        effective=effective,
        clusters=human.clusters if human else None,
        uneven=balance < 1,
        least=least,
        spent=paired.excluded.get("spent", 0),
        missing=paired.excluded.get("no_judge_label", 0),
        disputed=paired.excluded.get("tie", 0) + paired.excluded.get("cant_tell", 0),
    )


def two_classes(human: Agreement | None) -> GateRow:
    if human is None:
        return _row("one_class", None, None, None, no_pairs=True)
    used = sum(figures.support > 0 for figures in human.classes.values())
    return _row("one_class", used < 2, used, 2, used=used, n=human.n, label=human.only_class)


def kappa(human: Agreement | None, policy: Policy) -> GateRow:
    least = policy.min_kappa
    if human is None:
        return _row("kappa_low", None, None, least, least=least, no_pairs=True)
    failed = None if human.degenerate else human.kappa < least
    return _row("kappa_low", failed, human.kappa, least, "recalibrate", least=least, **_stated(human))


def blind_spots(paired: Paired, measured: Measurement | None, typology: Column, policy: Policy) -> Iterator[GateRow]:
    """The rows for a class, a grade or a typology that fails by itself. `typology` is that of the study's cases."""
    human = measured.agreement if measured else None
    yield _grades(paired, human) if paired.pairs.ordinal else _recall(human, policy)
    if typology.names:
        yield _typologies(measured, typology.take(paired.at), policy)


def _recall(human: Agreement | None, policy: Policy) -> GateRow:
    least = policy.min_recall
    if human is None:
        return _row("class_fails", None, None, least, least=least, ordinal=False, no_pairs=True)
    statuses = Counter(figures.status for figures in human.classes.values())
    failing = [
        {"label": label, "support": figures.support, "recall": figures.recall, "at_most": figures.recall_ci95[1]}
        for label, figures in human.classes.items()
        if figures.status == "fails" and figures.recall_ci95
    ]
    return _row(
        "class_fails",
        bool(failing),
        min(figures.recall_ci95[1] for figures in human.classes.values() if figures.recall_ci95),
        least,
        "recalibrate",
        least=least,
        ordinal=False,
        failing=failing,
        holds=statuses["holds"],
        unproven=statuses["unproven"],
        fails=statuses["fails"],
    )


def _grades(paired: Paired, human: Agreement | None) -> GateRow:
    """A near miss is a small error on an ordinal scale, so a grade's recall does not decide. Its absence does."""
    if human is None:
        return _row("class_fails", None, None, None, ordinal=True, no_pairs=True)
    unused = [paired.pairs.names[grade] for grade in unused_grades(paired.pairs, human.n / human.n_effective)]
    failing = [
        {"label": label, "support": human.classes[label].support, "predicted": human.classes[label].predicted}
        for label in unused
    ]
    return _row("class_fails", bool(failing), len(failing), None, "recalibrate", ordinal=True, failing=failing)


def _typologies(measured: Measurement | None, typology: Column, policy: Policy) -> GateRow:
    least = policy.min_recall
    if measured is None:
        return _row("typology_fails", None, None, least, no_pairs=True)
    human, table = measured.agreement, measured.table
    failing = [
        each._asdict() | {"typology": typology.names[each.typology], "label": table.pairs.names[each.label]}
        for each in missed_in_typologies(table, typology.codes, human.n / human.n_effective, least)
    ]
    return _row(
        "typology_fails",
        bool(failing),
        len(failing),
        least,
        "recalibrate",
        failing=failing,
        typologies=len(typology.names),
    )


def findings(given: tuple[Finding, ...]) -> Iterator[GateRow]:
    """One that calls for recalibration outranks one that only gates."""
    for finding in sorted(given, key=lambda finding: finding.verdict == "gated"):
        yield GateRow(Check(finding.code, "failed", values=finding.values), finding.verdict)


def dropped(ledger: Ledger, worst_bound: float | None, policy: Policy, scope_checks: int) -> list[GateRow]:
    """The one test of the ledger, shown as a row for each kind of remedy. The kind with most cases comes first.

    `scope_checks` is how many more confirmations would vouch for one person's "does not apply".
    """
    kinds = {
        code: {cause: ledger.dropped[cause] for cause in causes if cause in ledger.dropped}
        for code, causes in CAUSES.items()
    }
    test = {
        "drawn": ledger.drawn,
        "dropped": ledger.drawn - ledger.counted,
        "least": policy.min_kappa,
        "worst_kappa": ledger.worst_kappa,
        "worst_bound": worst_bound,
    }
    if unconfirmed := ledger.dropped.get("scope_unconfirmed"):
        test["scope_checks"] = min(scope_checks, unconfirmed) or unconfirmed
    rows: list[GateRow] = []
    for code, own in sorted(kinds.items(), key=lambda kind: -sum(kind[1].values())):
        count, failed = sum(own.values()), ledger.could_change if own else False
        # `unresolved` gives its cases as a share, beside the policy's.
        figures = (count / max(1, ledger.drawn), policy.max_unresolved) if code == "unresolved" else (count, None)
        rows.append(_row(code, failed, *figures, causes=own, leads=not rows, **test))
    return rows


def waiting_for_returned(rows: list[GateRow]) -> list[GateRow]:
    """The row of the cases that went back fails, and comes first. That too few are left follows from it."""
    own = next(row.check for row in rows if row.check.code == "passed_over")
    first = GateRow(replace(own, state="failed", values=own.values | {"waits": True}))
    others = (row for row in rows if row.check is not own)
    return [first, *(GateRow(replace(row.check, state="not_reached")) if _follows(row) else row for row in others)]


def _follows(row: GateRow) -> bool:
    return row.failed and row.check.code in ("too_few_labels", *CAUSES)


def bound(human: Agreement | None, contenders: int, policy: Policy) -> GateRow:
    least = policy.min_kappa
    if human is None:
        return _row("interval_wide", None, None, least, least=least, no_pairs=True)
    return _row(
        "interval_wide",
        human.safe_lower < least,
        human.safe_lower,
        least,
        least=least,
        bound=human.safe_lower,
        contenders=contenders,
        tightened=gate_tail(contenders) < gate_tail(1),
        **_stated(human),
    )
