"""The optional columns that describe a case or a label. A parser raises on a cell that it cannot read."""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta
from typing import Any

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.regex import regex
from kappadesk.domain.scale import YES_NO, fold, is_placeholder, number
from kappadesk.files.columns import FLAGS

_DAY = regex(
    r"(?:(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?|(\d{4})(\d\d)(\d\d)|(\d\d?)[-/.](\d\d?)[-/.](\d{4}))(?:$|[t ,])"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TH = "(?:st|nd|rd|th)?"
_NAMED_MONTH = regex(
    rf"^(?:[a-z]{{3,9}},? )??(?:(\d\d?){_TH}[- ])?({'|'.join(_MONTHS)})[a-z]*\.?,?[- ](?(1)|(\d\d?){_TH},? )(\d{{4}})"
)
# A spreadsheet's count of days, from 2009 to 2064.
_SERIAL = regex(r"([45]\d{4})(?:[.,]\d+)?")
# Seconds or milliseconds since 1970, from 2001 to 2065.
_EPOCH = regex(r"([12]\d{9})(?:\d{3}|\.\d+)?")


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest of those that differ from it only in letter case, width or spacing."""
    uses = Counter(names)
    commonest: dict[str, str] = {}
    return {
        name: commonest.setdefault(fold(name), name) for name in sorted(uses, key=lambda n: (-uses[n], n.swapcase()))
    }


def weight(cell: str) -> float:
    weight = float(cell.replace(",", ".") or 0)
    if not 0 <= weight < 1e12:
        raise ValueError(cell)
    return weight


def confidence(cell: str) -> float | None:
    """Any number, higher for surer. "85%" is 0.85."""
    if not cell.strip() or is_placeholder(cell):
        return None
    bare = fold(cell).removesuffix("%")
    if (value := number(bare.replace("0,", "0.", 1))) is None:
        raise ValueError(cell)
    return value if bare == fold(cell) else value / 100


def tried(cell: str) -> int:
    if not 0 < (tried := int(cell or 1)) < 10_000:
        raise ValueError(cell)
    return tried


def version(cell: str) -> int:
    """Ours are small whole numbers; another tool's "v2.1" says nothing that a report needs."""
    return int(cell) if re.fullmatch("[0-9]{1,4}", cell) else 0


def moment(cell: str) -> str:
    if not cell:
        return ""
    moment = datetime.fromisoformat(cell.upper())
    return (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()


def order(cell: str) -> int:
    if not 0 <= (order := int(cell or 0)) < 1_000_000:
        raise ValueError(cell)
    return order


def dates(cells: Iterable[str]) -> dict[str, str]:
    """Each spelling as YYYY-MM-DD. Day and month may come in either order, if only one order fits them all."""
    parts = {cell: _DAY.match(_in_numbers(fold(cell))) for cell in cells if cell.strip() and not is_placeholder(cell)}
    readings = []
    for day_first in (True, False):
        with contextlib.suppress(ValueError):
            readings.append({cell: _day(found, day_first) for cell, found in parts.items()})
    if not readings or readings[0] != readings[-1]:
        raise ValueError
    return readings[0]


def _in_numbers(cell: str) -> str:
    if serial := _SERIAL.fullmatch(cell):
        return (date(1899, 12, 30) + timedelta(int(serial[1]))).isoformat()
    if epoch := _EPOCH.fullmatch(cell):
        return datetime.fromtimestamp(int(epoch[1]), UTC).date().isoformat()
    return _NAMED_MONTH.sub(_numbered, cell)


def _numbered(found: re.Match[str]) -> str:
    """ "13 jan 2027" or "january 13, 2027" as 2027-1-13."""
    return f"{found[4]}-{_MONTHS.index(found[2]) + 1}-{found[1] or found[3]}"


def _day(found: re.Match[str] | None, day_first: bool) -> str:
    if found is None:
        raise ValueError
    first, second, third = (part for part in found.groups() if part)
    if len(first) == 4:
        return date(int(first), int(second), int(third)).isoformat()
    month, day = (second, first) if day_first else (first, second)
    return date(int(third), int(month), int(day)).isoformat()


# Each of a label's details, and its parser. An empty flag is false, except `blind`.
PARSERS: dict[str, Callable[[str], Any]] = {
    **{name: (YES_NO | {"": name == "blind"}).__getitem__ for name in FLAGS},
    "tried": tried,
    "version": version,
    "given_at": moment,
}


def expected(role: str) -> str:
    """A sentence on what a column with this role must hold."""
    return {
        "tried": _("It must be a whole number from 1 to 9999."),
        "batch_order": _("It must be a whole number, or empty."),
        "given_at": _("It must be a time such as 2027-01-31T14:05:00Z."),
        "weight": _("It must be a number above 0, or empty."),
        "kind": _("It must be human, judge or truth."),
    }.get(role) or _("It must be true or false.")
