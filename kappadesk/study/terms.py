"""What a project's verdicts rest on besides its labels. An export carries it, so that it is no laxer than they are."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, field, replace
from functools import cache
from typing import Any

import numpy as np

from kappadesk.domain.policy import Policy
from kappadesk.domain.record import record
from kappadesk.study.cases import NONE, Cases, Column
from kappadesk.study.study import Finding, Judge, Study

_MOST = 2**31 - 1


@record
class JudgeTerms:
    rivals: int = 0
    findings: tuple[Finding, ...] = ()
    # Spent cases that it has no label for. Each of the others is marked on its label.
    spent: tuple[str, ...] = ()
    part_findings: tuple[Finding, ...] | None = None


@record
class Terms:
    """But for copies, it names only cases that were drawn for people."""

    policy: Policy = field(default_factory=Policy)
    seed: int = 0
    opened: tuple[str, ...] = ()
    # For each case that has a copy, the name that it shares with its copies.
    copies: Mapping[str, str] = field(default_factory=dict)
    judges: Mapping[str, JudgeTerms] = field(default_factory=dict)

    @classmethod
    def of(cls, study: Study, policy: Policy, seed: int, only: np.ndarray | None = None) -> "Terms":
        """With `only`, it names no other cases than those at which that mask is true."""
        cases, drawn = study.cases, np.zeros(len(study.cases), bool)
        drawn[study.humans.case] = True
        if study.opened is not None:
            drawn |= study.opened

        def places(mask: np.ndarray) -> np.ndarray:
            return np.flatnonzero(mask if only is None else mask & only)

        def ids(mask: np.ndarray | None) -> tuple[str, ...]:
            return () if mask is None else tuple(cases.ids[place] for place in places(mask & drawn).tolist())

        def of_judge(judge: Judge) -> JudgeTerms:
            unmarked = None if judge.spent is None else judge.spent & (judge.labels == NONE)
            return JudgeTerms(judge.rivals, judge.findings, ids(unmarked), judge.part_findings)

        at = places((cases.copy_of.codes != NONE) & _bearing_on(cases, drawn))
        copies = dict(zip(map(cases.ids.__getitem__, at.tolist()), cases.copy_of.take(at).texts(), strict=True))
        return cls(policy, seed, ids(study.opened), copies, {judge.name: of_judge(judge) for judge in study.judges})

    @classmethod
    def from_dict(cls, data: Any) -> "Terms":
        """Raises ValueError unless `data` is what `to_dict` gives."""
        terms = _validator().validate_python(data)
        if not all(0 <= number <= _MOST for number in (terms.seed, *(each.rivals for each in terms.judges.values()))):
            raise ValueError("a number is out of range")
        return terms

    def to_dict(self) -> dict[str, Any]:
        return asdict(replace(self, copies={})) | {"copies": dict(self.copies)}

    def applied_to(self, study: Study) -> Study:
        """The study with all this added to what it knows itself. Cases and judges that it lacks are passed over."""
        cases = study.cases
        if self.copies:
            own = zip(cases.ids, cases.copy_of.texts(), strict=True)
            cases = replace(cases, copy_of=Column.of([name or self.copies.get(case, "") for case, name in own]))
        judges = []
        for judge in study.judges:
            terms = self.judges.get(judge.name, JudgeTerms())
            findings, spent = judge.findings + terms.findings, _with(judge.spent, cases, terms.spent)
            if terms.part_findings is not None or judge.part_findings is not None:
                more = terms.findings if terms.part_findings is None else terms.part_findings
                judge = replace(judge, part_findings=judge.against_parts + more)
            judges.append(replace(judge, rivals=max(judge.rivals, terms.rivals), findings=findings, spent=spent))
        return replace(study, cases=cases, judges=tuple(judges), opened=_with(study.opened, cases, self.opened))


def _bearing_on(cases: Cases, drawn: np.ndarray) -> np.ndarray:
    """The cases whose copies bear on a verdict. With batches or strata, the clusters of the whole pool widen it."""
    if cases.groups is None or cases.batch.names or cases.stratum.names:
        return np.ones(len(cases), bool)
    # Two copies that nobody drew can join the clusters of cases that were drawn.
    return np.isin(cases.groups, cases.groups[drawn])


@cache
def _validator() -> Any:
    # Imported late: it takes a tenth of a second, which `assess` need not spend on other files than exports.
    from pydantic import TypeAdapter

    return TypeAdapter(Terms)


def _with(mask: np.ndarray | None, cases: Cases, ids: Iterable[str]) -> np.ndarray | None:
    if not (known := [case for case in ids if case in cases.index]):
        return mask
    return cases.mask(known) if mask is None else mask | cases.mask(known)
