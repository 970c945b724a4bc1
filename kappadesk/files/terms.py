"""An export's terms. They stand beside the scale, in the `scale` cell of its first row.

Terms that are too long for one cell, as when they name very many copies, are cut into pieces over the first rows.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.policy import Policy
from kappadesk.domain.scale import Scale
from kappadesk.files import scales
from kappadesk.files.errors import FileError, FileNote
from kappadesk.files.layout import Layout
from kappadesk.study.terms import Terms

# Escaped once more, a piece is still well within `limits.CELL_CHARACTERS`.
PIECE_CHARACTERS = 1_000_000
_DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def describe(scale: Scale, terms: Terms) -> list[str]:
    """The cells. Each has the scale, and `terms` or else a `terms_piece`: its number, how many there are, its text."""
    described = json.loads(scales.describe(scale))
    whole = json.dumps(described | {"terms": terms.to_dict()}, ensure_ascii=False)
    if len(whole) <= PIECE_CHARACTERS:
        return [whole]
    pieces = [whole[start : start + PIECE_CHARACTERS] for start in range(0, len(whole), PIECE_CHARACTERS)]
    return [
        json.dumps(described | {"terms_piece": [number, len(pieces), piece]}, ensure_ascii=False)
        for number, piece in enumerate(pieces, 1)
    ]


def find(layouts: Iterable[Layout], notes: list[str]) -> Terms | None:
    found = None
    for layout, row, cell in _whole_cells(layouts):
        try:
            terms = _parsed(cell)
        except _DAMAGE:
            raise _damaged(layout, row) from None
        if found not in (None, terms):
            raise _from_another_export(layout, row)
        found = terms
    if found and (own := differences(found.policy, Policy())):
        notes.append(
            FileNote.of("own_policy", _("The export holds its project’s policy: {thresholds}."), thresholds=own)
        )
    return found


def differences(policy: Policy, other: Policy) -> str:
    """Those of its thresholds that are not the other's."""
    return ", ".join(f"{name} {value}" for name, value in asdict(policy).items() if value != getattr(other, name))


def _whole_cells(layouts: Iterable[Layout]) -> Iterator[tuple[Layout, int, str]]:
    """Each cell that holds terms, with its place. Pieces are joined, in whatever rows and files they stand."""
    pieces: dict[int, str] = {}
    count, last = 0, None
    for layout in layouts:
        for row, cell in layout.scale_cells():
            if '"terms' not in cell:
                continue
            try:
                described = json.loads(cell)
                number, of, piece = described.get("terms_piece", (0, 0, ""))
                number, of, piece = int(number), int(of), str(piece)
            except _DAMAGE:
                raise _damaged(layout, row) from None
            if "terms" in described:
                yield layout, row, cell
            elif "terms_piece" in described:
                if (last and of != count) or pieces.setdefault(number, piece) != piece:
                    raise _from_another_export(layout, row)
                count, last = of, (layout, row)
    if last:
        if len(pieces) != count:
            raise _damaged(*last)
        yield *last, "".join(pieces[number] for number in sorted(pieces))


def _damaged(layout: Layout, row: int) -> FileError:
    sentence = _("The policy and other terms in its scale cell are damaged. Export the labels again.")
    return layout.sheet.error(row, "terms_damaged", sentence)


def _from_another_export(layout: Layout, row: int) -> FileError:
    sentence = _("It is from another export than the labels before it. Give one export at a time.")
    return layout.sheet.error(row, "terms_differ", sentence)


def _parsed(cell: str) -> Terms:
    from kappadesk.analysis import finding_wording

    terms = Terms.from_dict(json.loads(cell, parse_constant=_not_a_number)["terms"])
    for judge in terms.judges.values():
        for finding in judge.findings:
            # One that cannot be put into words would fail every report.
            finding_wording.text(finding.code, finding.values).encode()
    return terms


def _not_a_number(name: str) -> float:
    raise ValueError(name)
