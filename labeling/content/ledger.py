"""Lists of records as a sortable table; transactions also get totals and a diagram of the money's path."""

import math
import re
from collections import defaultdict
from typing import Any

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from labeling.content import flow
from labeling.content.prose import as_text

MAX_COLUMNS = 16
_ONE_LINE = 24
_NAMES = {
    "amount": ("amount", "amt", "base_amt", "txn_amount_orig", "金额", "交易金额"),
    "payer": ("from", "from_account", "sender", "originator", "payer", "source", "orig_acct", "付款方", "付款人"),
    "payee": (
        "to",
        "to_account",
        "receiver",
        "recipient",
        "beneficiary",
        "payee",
        "target",
        "bene_acct",
        "收款方",
        "收款人",
    ),
    "currency": ("currency", "ccy", "币种"),
}
# "1.234" and "1,234" mean different sums in different countries, so only spellings that cannot be misread are added.
_PLAIN_SUM = re.compile(r"-?(\d+(\.\d{1,2})?|\d{1,3}(,\d{3})+\.\d{1,2})")


def matches(value: Any) -> bool:
    if not (isinstance(value, list) and value and all(isinstance(row, dict) and row for row in value)):
        return False
    flat = not any(isinstance(cell, list | dict) for row in value for cell in row.values())
    return flat and len({column for row in value for column in row}) <= MAX_COLUMNS


def render(rows: list[dict[str, Any]], title: str) -> SafeString:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    role = {part: next((name for name in columns if name.lower() in names), "") for part, names in _NAMES.items()}
    read = [_sum(row.get(role["amount"])) for row in rows]
    sums = [] if None in read else [amount for amount in read if amount is not None]

    def cell(row: dict[str, Any], column: str, number: int) -> tuple[str, str, bool]:
        """Its text, the number that sorts it, and whether it needs several lines."""
        if sums and column == role["amount"]:
            return _money(sums[number]), str(sums[number]), False
        text = "" if row.get(column) is None else as_text(row[column])
        return text, "", len(text) > _ONE_LINE or "\n" in text

    totals: dict[str, float] = defaultdict(float)
    for row, amount in zip(rows, sums, strict=False):
        totals[as_text(row.get(role["currency"]) or "")] += amount
    diagram = None
    if sums and role["payer"] and role["payee"]:
        ends = ((as_text(row.get(role["payer"], "?")), as_text(row.get(role["payee"], "?"))) for row in rows)
        payments = [flow.Payment(*pair, amount) for pair, amount in zip(ends, sums, strict=True)]
        diagram = flow.draw(payments, with_sums=len(totals) == 1)
    context = {
        "title": title,
        "columns": columns,
        "amount": role["amount"] if sums else None,
        "rows": [[cell(row, column, number) for column in columns] for number, row in enumerate(rows)],
        "count": f"{len(rows):,}",
        "total": " + ".join(f"{_money(round(amount, 2))} {currency}".strip() for currency, amount in totals.items()),
        "flow": diagram,
    }
    return render_to_string("labeling/content/ledger.html", context)


def _sum(value: Any) -> float | None:
    if isinstance(value, str) and _PLAIN_SUM.fullmatch(value.strip()):
        value = float(value.replace(",", ""))
    usable = isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e15
    return float(value) if usable and math.isfinite(value) else None


def _money(amount: float) -> str:
    return f"{amount:,.2f}" if round(amount, 2) == amount else f"{amount:,}"
