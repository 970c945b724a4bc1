"""The cases behind a report's figures, as positions in `study.cases.ids`."""

from typing import Any

import numpy as np

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.study.batches import counting
from kappadesk.study.cases import NONE
from kappadesk.study.pairing import Against, common_codes
from kappadesk.study.study import Study


def _reference(study: Study, against: Against) -> np.ndarray:
    if against == "human":
        return study.reference
    return np.full(len(study.cases), NONE) if study.truth is None else study.truth


def cell(
    study: Study,
    judge: str,
    against: Against,
    row: str,
    column: str,
    typology: str | None = None,
    within: np.ndarray | None = None,
) -> np.ndarray:
    """The cases that one cell of a judge's matrix counts. Raises Refusal when there is no such cell.

    `within` is true at the batches that the verdict rests on, to which the matrix against people keeps.
    """
    found, typologies = study.judge(judge), study.cases.typology
    if found is None or row not in study.scale.labels or column not in found.label_names(study.scale):
        raise Refusal("no_such_cell", _("The report has no such cell. Open it again from the report."))
    chosen = _reference(study, against) == study.scale.labels.index(row)
    chosen &= found.labels == found.label_names(study.scale).index(column)
    if against == "human" and found.spent is not None:
        chosen &= ~found.spent
    if against == "human" and within is not None:
        chosen &= within
    if typology is not None:
        if typology not in typologies.names:
            raise Refusal("no_such_typology", _("No case has the typology “{typology}”."), typology=typology)
        chosen &= typologies.codes == typologies.names.index(typology)
    return np.flatnonzero(chosen)


def disagreements(study: Study, judge: str, batch: str) -> np.ndarray:
    """The cases of a batch that count for the judge, and on which it differs from people."""
    found = study.judge(judge)
    if found is None or batch not in study.cases.batches:
        raise Refusal("no_such_batch", _("The report has no such batch. Open it again from the report."))
    own = study.cases.batch_of == study.cases.batches.index(batch)
    return np.flatnonzero(own & counting(study, found) & (found.labels != study.reference))


def _consensus(study: Study, at: Any) -> tuple[np.ndarray, np.ndarray]:
    """Whether two or more judges labelled each case, and the one label that they gave (NONE if they differ)."""
    if len(study.judges) < 2:
        none = np.full(len(study.cases), NONE)[at]
        return none != NONE, none
    labels = np.stack([own[at] for own in common_codes(study, study.judges)[0]])
    highest = labels.max(axis=0)
    agreed = ((labels == highest) | (labels == NONE)).all(axis=0)
    return (labels != NONE).sum(axis=0, dtype=np.int16) > 1, np.where(agreed, highest, NONE)


def differ(study: Study, at: Any) -> np.ndarray:
    """For the cases at this index: whether they are among `judges_disagree`."""
    shared, label = _consensus(study, at)
    return shared & (label == NONE)


def err_together(study: Study, against: Against, at: Any) -> np.ndarray:
    """For the cases at this index: whether they are among `agree_but_wrong`."""
    (shared, label), reference = _consensus(study, at), _reference(study, against)[at]
    return shared & (label != NONE) & (reference != NONE) & (label != reference)


def judges_disagree(study: Study) -> np.ndarray:
    """Cases that the judges labelled differently: often unclear ones."""
    return np.flatnonzero(differ(study, slice(None)))


def agree_but_wrong(study: Study, against: Against) -> np.ndarray:
    """Cases where every judge gave one label and the reference another: often a fault in the prompt or the data."""
    at = np.flatnonzero(_reference(study, against) != NONE)
    return at[err_together(study, against, at)]
