"""The optional columns that describe a case or a label. Each parser raises ValueError on a cell that it cannot read."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime

from labeling.scale import fold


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
