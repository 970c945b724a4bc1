"""Single cells: their text, and the reversible guard that stops a spreadsheet from running one."""

import json
from typing import Any

from kappadesk.domain.regex import regex

# OWASP's list of what starts a formula, with the full-width forms that East Asian spreadsheets accept.
# Apostrophes in front count too, so that taking one off again is never ambiguous.
_FORMULA = regex(r"'*(?:[\t\r\n]|\s*(?!-\d+(?:\.\d+)?\Z)[=+\-@＝＋－＠])")


def guard(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def text(value: Any) -> str:
    """A parsed value as its owner would type it: 3.0 is "3", true is "true" and null is empty."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return json.dumps(value, ensure_ascii=False)
