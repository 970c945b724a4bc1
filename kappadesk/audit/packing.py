"""The cases of a large frozen report that nobody labelled. They are packed as columns, in place of an entry for each.

Nothing of a study is lost by it, so every figure is recomputed from the very rows that gave it. A packed value is JSON,
compressed by zlib and spelt in Base64. Each column is in the order of the packed ids.
"""

import hashlib
import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, islice
from operator import lt
from typing import Any

import numpy as np

from kappadesk.study.cases import NONE, TEXT_COLUMNS, Cases, Column, encode
from kappadesk.study.stored import study_from_dict, study_to_dict
from kappadesk.study.study import Judge, Study

Entries = dict[str, Any]

# While no more cases than this lack a human label, they are listed like the rest.
MOST_LISTED = 10_000
# One digest of the packed cases' hashes shows whether any case has changed. This much of each hash shows which.
HASH_START_BYTES = 4


def listed_among(studies: Sequence[Study]) -> np.ndarray:
    """True at the cases that the file lists one by one. The studies are of the same cases."""
    labelled = np.zeros(len(studies[0].cases), bool)
    for study in studies:
        labelled[study.humans.case] = True
    return labelled | (np.count_nonzero(~labelled) <= MOST_LISTED)


def describe_cases(cases: Cases, hashes: np.ndarray, listed: np.ndarray) -> Entries:
    """The entries that all criteria share. `hashes` has a row of bytes for each case."""
    found: Entries = {"case_hashes": {cases.ids[place]: hashes[place].tobytes().hex() for place in listed.nonzero()[0]}}
    if not listed.all():
        others = hashes[~listed]
        found["packed_cases"] = {
            "count": len(others),
            "ids": _pack(list(compress(cases.ids, (~listed).tolist()))),
            "hash_starts": b64encode(others[:, :HASH_START_BYTES].tobytes()).decode(),
            "digest": hashlib.sha256(others.data).hexdigest(),
        }
    return found


def describe_study(study: Study, listed: np.ndarray) -> Entries:
    """A criterion's `study`: that of the listed cases, with the columns of any others under "packed"."""
    if listed.all():
        return study_to_dict(study)
    at = np.flatnonzero(~listed)

    def coded(codes: np.ndarray, names: Sequence[str]) -> str:
        return _pack({"names": names, "codes": codes[at].tolist()})

    def numbers(**arrays: np.ndarray | None) -> Entries:
        return {name: _pack(_with_nulls(values[at])) for name, values in arrays.items() if values is not None}

    columns = {name: getattr(study.cases, name) for name in TEXT_COLUMNS}
    packed = {
        "cases": {name: coded(column.codes, column.names) for name, column in columns.items() if column.names},
        "judges": {
            judge.name: {"labels": coded(judge.labels, judge.label_names(study.scale))}
            | numbers(spent=judge.spent, confidence=judge.confidence)
            for judge in study.judges
        },
        **numbers(weight=study.cases.weight if study.cases.weight.any() else None, opened=study.opened),
        **({} if study.truth is None else {"truth": coded(study.truth, study.scale.labels)}),
    }
    return study_to_dict(study, listed) | {"packed": packed}


def packed_ids(document: Entries) -> list[str]:
    if "packed_cases" not in document:
        return []
    ids = _unpack(document["packed_cases"]["ids"])
    if len(ids) != document["packed_cases"]["count"] or not all(map(lt, ids, islice(ids, 1, None))):
        raise ValueError("packed_cases.ids")
    return ids


def hash_starts(document: Entries) -> list[bytes]:
    """In the order of `packed_ids`."""
    joined = b64decode(document["packed_cases"]["hash_starts"], validate=True)
    return [joined[start : start + HASH_START_BYTES] for start in range(0, len(joined), HASH_START_BYTES)]


def texts(document: Entries, name: str) -> list[str]:
    """One of a criterion's TEXT_COLUMNS, of the listed cases and then the packed. Empty if no case has a value."""
    study = document["study"]
    packed = study.get("packed", {"cases": {}})["cases"]
    return [*study["cases"].get(name, ()), *(_column(packed[name]).texts() if name in packed else ())]


def whole_study(document: Entries) -> Study:
    """One criterion's study of all cases, listed or packed."""
    stored = document["study"]
    some = study_from_dict(stored)
    if "packed_cases" not in document and "packed" not in stored:
        return some
    packed = stored["packed"]
    cases = Cases.of(
        [*stored["cases"]["id"], *packed_ids(document)],
        [*stored["cases"]["weight"], *_unpack(packed["weight"])] if "weight" in packed else (),
        stored["cases"].get("batches", ()),
        **{name: texts(document, name) for name in TEXT_COLUMNS if name in stored["cases"] | packed["cases"]},
    )
    listed = cases.mask(some.cases.ids)
    count = document["packed_cases"]["count"]

    def joined(own: np.ndarray | Any, others: np.ndarray) -> np.ndarray:
        if others.shape != (count,):
            raise ValueError("study.packed")
        values = np.empty(len(cases), others.dtype)
        values[listed], values[~listed] = own, others
        return values

    def numbers(own: np.ndarray | None, others: str | None, absent: Any) -> np.ndarray | None:
        if own is None and others is None:
            return None
        return joined(absent if own is None else own, np.array(_unpack(others or ""), type(absent)))

    def whole(judge: Judge) -> Judge:
        own = packed["judges"][judge.name]
        others, names = _column(own["labels"]), judge.label_names(some.scale)
        # The listed cases may lack some of the labels that it invented.
        recoded = encode((*names, ""), {name: code for code, name in enumerate(others.names)})
        known = len(names) - len(judge.invented)
        if others.names[:known] != names[:known] or NONE in recoded[:-1]:
            raise ValueError(f"study.packed.judges.{judge.name}")
        recoded[-1] = NONE
        return replace(
            judge,
            labels=joined(recoded[judge.labels], others.codes.astype(np.int16)),
            invented=others.names[known:],
            spent=numbers(judge.spent, own.get("spent"), False),
            confidence=numbers(judge.confidence, own.get("confidence"), np.nan),
        )

    truth = None
    if some.truth is not None or "truth" in packed:
        if (others := _column(packed["truth"])).names != some.scale.labels:
            raise ValueError("study.packed.truth")
        truth = joined(NONE if some.truth is None else some.truth, others.codes.astype(np.int16))
    return replace(
        some,
        cases=cases,
        humans=replace(some.humans, cases=cases, case=np.flatnonzero(listed)[some.humans.case]),
        judges=tuple(map(whole, some.judges)),
        truth=truth,
        opened=numbers(some.opened, packed.get("opened"), False),
    )


def _with_nulls(values: np.ndarray) -> list[Any]:
    """JSON has no NaN."""
    return np.where(np.isnan(values), np.array(None), values).tolist()


def _column(packed: str) -> Column:
    stored = _unpack(packed)
    column = Column(np.array(stored["codes"], np.int32), tuple(stored["names"]))
    if not ((column.codes >= NONE) & (column.codes < len(column.names))).all():
        raise ValueError("study.packed")
    return column


def _pack(value: Any) -> str:
    return b64encode(zlib.compress(json.dumps(value, separators=(",", ":")).encode(), 1)).decode()


def _unpack(packed: str) -> Any:
    try:
        return json.loads(zlib.decompress(b64decode(packed, validate=True)))
    except zlib.error as error:
        raise ValueError(str(error)) from None
