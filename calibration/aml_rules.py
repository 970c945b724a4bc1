"""A judge of AML typologies that needs no model: a few red-flag rules over a case's transactions and notes.

Like the rules of a monitoring system it reads patterns, not explanations, so it is wrong on some lawful oddities.
"""

import re
from collections import Counter
from datetime import date
from typing import Any, NamedTuple

from kappadesk.domain.messages import CHINESE, ENGLISH, speaking
from kappadesk.domain.messages import gettext as _
from kappadesk.domain.scale import Scale

THRESHOLD = 10_000
_LARGE = 25_000
_PRICES = re.compile(
    r"(?:at|单价) ([\d,.]+\d) (?:USD a unit|美元).*?(?:market price is about|市场价约) ([\d,.]+\d) (?:USD|美元)",
    re.DOTALL,
)
_NOT_SHIPPED = re.compile("no record of|查无")
_INVOICE = re.compile(r"INV-\d+")
_LABELS = {
    "normal": "正常",
    "structuring": "拆分交易",
    "layering": "分层转移",
    "tbml": "贸易洗钱",
    "round_tripping": "资金回流",
}
_NAMES = {
    "交易": "transactions",
    "备注": "notes",
    "日期": "date",
    "付款方": "from",
    "收款方": "to",
    "金额": "amount",
    "渠道": "channel",
    "附言": "memo",
    "现金": "cash",
}


class ReadPayment(NamedTuple):
    day: date
    payer: str
    payee: str
    amount: float
    channel: str
    memo: str


def in_english(name: str) -> str:
    """The name of a field, a column or a channel."""
    return _NAMES.get(name, name)


def language_of(scale: Scale) -> str | None:
    """The language in which the scale has all the labels that the rules give."""
    spellings = {ENGLISH: list(_LABELS), CHINESE: list(_LABELS.values())}
    return next((language for language, labels in spellings.items() if all(map(scale.match, labels))), None)


def read(content: dict[str, Any], language: str = ENGLISH) -> tuple[str, str]:
    """The label and its reason. A case with no readable transactions is "unknown"."""
    with speaking(language):
        label, reason = _read({in_english(name): value for name, value in content.items()})
    return _LABELS.get(label, label) if language == CHINESE else label, reason


def _read(content: dict[str, Any]) -> tuple[str, str]:
    try:
        payments = sorted(_payment(row) for row in content["transactions"])
    except (KeyError, TypeError, ValueError):
        return "unknown", _("The case has no list of transactions with date, from, to and amount.")
    found = _trade(payments, str(content.get("notes", ""))) or _chain(payments) or _cash(payments)
    return found or ("normal", _("No rule found split cash, a chain of transfers or a fault in the trade papers."))


def _payment(given: dict[str, Any]) -> ReadPayment:
    row = {in_english(name): given[name] for name in given}
    day, amount = date.fromisoformat(row["date"][:10]), float(row["amount"])
    return ReadPayment(
        day, str(row["from"]), str(row["to"]), amount, in_english(str(row.get("channel", ""))), str(row.get("memo", ""))
    )


def _trade(payments: list[ReadPayment], notes: str) -> tuple[str, str] | None:
    if prices := _PRICES.search(notes):
        invoiced, market = (float(price.replace(",", "")) for price in prices.groups())
        if market and not 0.5 < invoiced / market < 2:
            reason = _("The goods are invoiced at {times:.1f} times their market price.")
            return "tbml", reason.format(times=invoiced / market)
    paid = Counter(invoice for payment in payments for invoice in _INVOICE.findall(payment.memo))
    if twice := [invoice for invoice, count in paid.items() if count > 1]:
        return "tbml", _("Invoice {invoice} is paid more than once.").format(invoice=twice[0])
    if _NOT_SHIPPED.search(notes):
        return "tbml", _("There is no record that the invoiced goods were shipped.")
    return None


def _chain(payments: list[ReadPayment]) -> tuple[str, str] | None:
    """Follow each large payment while most of it moves on within a month."""
    large = [payment for payment in payments if payment.amount >= _LARGE]
    longest: list[ReadPayment] = []
    for start, first in enumerate(large):
        chain = [first]
        for later in large[start + 1 :]:
            last = chain[-1]
            if (
                later.payer == last.payee
                and (later.day - last.day).days <= 30
                and 0.4 < later.amount / last.amount < 1.05
            ):
                chain.append(later)
        longest = max(longest, chain, key=len)
    if len(longest) < 3:
        return None
    first, last = longest[0], longest[-1]
    days = (last.day - first.day).days
    if last.payee == first.payer:
        reason = _("{sent:,.0f} leaves {payer}; {back:,.0f} is back in {days} days.")
        return "round_tripping", reason.format(sent=first.amount, payer=first.payer, back=last.amount, days=days)
    reason = _("{sent:,.0f} passes along {transfers} transfers in {days} days, to {payee}.")
    return "layering", reason.format(sent=first.amount, transfers=len(longest), days=days, payee=last.payee)


def _cash(payments: list[ReadPayment]) -> tuple[str, str] | None:
    near = [p for p in payments if p.channel == "cash" and 0.8 * THRESHOLD <= p.amount < THRESHOLD]
    if any((third.day - first.day).days <= 14 for first, third in zip(near, near[2:], strict=False)):
        reason = _("{deposits} cash deposits fall just under {threshold:,}, three of them within 14 days.")
        return "structuring", reason.format(deposits=len(near), threshold=THRESHOLD)
    return None
