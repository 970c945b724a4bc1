"""Cases and labels as plain rows: what files, the database and a frozen report have in common."""

import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

Kind = Literal["human", "judge", "truth"]
# The batch of the cases that name none.
FIRST_BATCH = "first"


class CaseRow(NamedTuple):
    id: str
    content: dict[str, Any]
    typology: str = ""
    system: str = ""
    task_id: str = ""
    cluster: str = ""
    # Under guided sampling: the group within which the case had an equal chance of being labelled.
    stratum: str = ""
    # On a case that people saw: how many cases of the pool it stands for. 0 when not given.
    weight: float = 0.0
    # The cases that had the same chance of being drawn for people.
    batch: str = ""
    # Its batch's place in the order of arrival, from 1, as an export gives it. 0 when not given.
    batch_order: int = 0
    # As YYYY-MM-DD. It places the case in time, and splits no sample.
    date: str = ""
    # Pairs of a tag's name and its value.
    tags: tuple[tuple[str, str], ...] = ()


class LabelRow(NamedTuple):
    case_id: str
    rater: str
    kind: Kind
    # A scale label in the scale's spelling, or UNKNOWN. Only a judge's may be anything else.
    label: str
    reason: str = ""
    # Human: given before the rater was shown another answer to the case.
    blind: bool = True
    # Human: a reviewer's ruling. One of UNKNOWN excludes the case. One that is not blind overturns no reference.
    adjudicated: bool = False
    # Human: withdrawn, replaced or outdated. A label that was not blind never supersedes one that was.
    superseded: bool = False
    # Human: read from a file, so its blindness is the file's claim.
    imported: bool = False
    simulated: bool = False
    # Judge: the prompt's author had seen this case's result, so it cannot certify the judge.
    spent: bool = False
    # Judge: how many versions of the prompt were tried on the cases that count.
    tried: int = 1
    # Human: when it was given, as ISO 8601 in UTC. It orders the report's progress curve.
    given_at: str = ""
    # Judge: the model id, which tells its family and whether it is one of two compared systems.
    model: str = ""
    # Judge: the version's number, or 0 when unknown.
    version: int = 0
    # Judge: how sure it was of this label, on any scale on which higher is surer.
    confidence: float | None = None


def batches_in_order(cases: Iterable[CaseRow]) -> list[str]:
    """The batches that the cases name, earliest first, whatever the order of the rows.

    That is by `batch_order` if every batch has one, else by date if every batch has one, else by name: 2 before 10.
    """
    places: dict[str, int] = {}
    dates: dict[str, str] = {}
    names = set()
    for name, place, date in {(case.batch, case.batch_order, case.date) for case in cases if case.batch}:
        names.add(name)
        if place:
            places[name] = min(place, places.get(name, place))
        if date:
            dates[name] = min(date, dates.get(name, date))
    ordered = sorted(names, key=natural_order)
    later = [name for name in ordered if name != FIRST_BATCH]
    if places.keys() >= set(later):
        later.sort(key=places.__getitem__)
    elif dates.keys() >= set(later):
        later.sort(key=dates.__getitem__)
    return [FIRST_BATCH, *later] if FIRST_BATCH in names else later


def natural_order(name: str) -> tuple[str, str]:
    """A key that sorts "week 9" before "week 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name
