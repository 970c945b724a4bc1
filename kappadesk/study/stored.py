"""A study as plain JSON, with its labels spelt out. It is how a frozen report lists its cases."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import Scale
from kappadesk.study.cases import NONE, TEXT_COLUMNS, Cases
from kappadesk.study.humans import FLAGS, Humans
from kappadesk.study.rows import LabelRow
from kappadesk.study.study import Finding, Judge, Study, truth_labels

_HUMAN_FIELDS = ("case_id", "rater", "label", "given_at", *FLAGS)
_JUDGE_FIELDS = ("name", "model", "version", "simulated", "tried")


def study_to_dict(study: Study, listed: np.ndarray | None = None) -> dict[str, Any]:
    """`study_from_dict` restores a study that gives the same report.

    `listed` keeps it to the cases at which that mask is true. Every case with a human label must be among them.
    """
    whole = study.cases
    at = np.arange(len(whole)) if listed is None else np.flatnonzero(listed)
    ids = [whole.ids[place] for place in at.tolist()]

    def spelt(codes: np.ndarray, names: Sequence[str]) -> dict[str, str]:
        return {case: names[code] for case, code in zip(ids, codes[at].tolist(), strict=True) if code != NONE}

    def named(mask: np.ndarray | None) -> list[str]:
        return [] if mask is None else [ids[place] for place in np.flatnonzero(mask[at]).tolist()]

    def described(judge: Judge) -> dict[str, Any]:
        found = {name: getattr(judge, name) for name in _JUDGE_FIELDS} | {
            "labels": spelt(judge.labels, judge.label_names(study.scale)),
            "spent": named(judge.spent),
            "rivals": judge.rivals,
            "second_judge": judge.second_judge,
            "caution": judge.caution,
            "findings": [finding._asdict() for finding in judge.findings],
        }
        if judge.part_findings is not None:
            found["part_findings"] = [finding._asdict() for finding in judge.part_findings]
        if judge.confidence is not None:
            known, numbers = ~np.isnan(judge.confidence), judge.confidence[at]
            found["confidence"] = dict(zip(named(known), numbers[known[at]].tolist(), strict=True))
        return found

    cases: dict[str, list[Any]] = {"id": ids}
    cases |= {name: column.take(at).texts() for name in TEXT_COLUMNS if (column := getattr(whole, name)).names}
    if whole.weight.any():
        cases["weight"] = whole.weight[at].tolist()
    if whole.batch.names:
        cases["batches"] = list(whole.batch.names)
    return {
        "scale": {"labels": list(study.scale.labels), "ordinal": study.scale.ordinal},
        "cases": cases,
        "humans": [{name: getattr(row, name) for name in _HUMAN_FIELDS} for row in study.humans.to_rows()],
        "judges": list(map(described, study.judges)),
        "truth": {} if study.truth is None else spelt(study.truth, study.scale.labels),
        "truth_simulated": study.truth_simulated,
        "opened": named(study.opened),
    }


def study_from_dict(data: dict[str, Any]) -> Study:
    """Raises Refusal when `data` is not what `study_to_dict` writes."""
    try:
        scale = Scale(tuple(data["scale"]["labels"]), data["scale"]["ordinal"])
        columns = dict(data["cases"])
        cases = Cases.of(columns.pop("id"), **columns)
        humans = Humans.from_rows(scale, cases, [LabelRow(kind="human", **row) for row in data["humans"]])
        judges = tuple(_judge(judge, scale, cases) for judge in data["judges"])
        truth = truth_labels(scale, cases, list(data["truth"]), list(data["truth"].values()))
        opened = cases.mask(data["opened"]) if data.get("opened") else None
        return Study(scale, cases, humans, judges, truth, data["truth_simulated"], opened)
    except (AttributeError, IndexError, KeyError, TypeError) as error:
        sentence = _("The stored labels are incomplete or malformed ({error}).")
        raise Refusal("study_malformed", sentence, error=str(error)) from error


def _judge(stored: dict[str, Any], scale: Scale, cases: Cases) -> Judge:
    return Judge.of(
        scale=scale,
        cases=cases,
        case_ids=list(stored["labels"]),
        labels=list(stored["labels"].values()),
        confidences=list(map(stored.get("confidence", {}).get, stored["labels"])),
        spent=cases.mask(stored["spent"]) if stored["spent"] else None,
        rivals=stored.get("rivals", 0),
        second_judge=stored.get("second_judge", ""),
        caution=max(1.0, stored.get("caution", 1.0)),
        findings=tuple(map(_finding, stored["findings"])),
        part_findings=tuple(map(_finding, stored["part_findings"])) if "part_findings" in stored else None,
        **{name: stored[name] for name in _JUDGE_FIELDS},
    )


def _finding(stored: dict[str, Any]) -> Finding:
    """Release 1 stored a finding's sentences in place of its values."""
    values = stored["values"] if "values" in stored else {"text": stored["text"]}
    return Finding(stored["code"], values, stored["verdict"])
