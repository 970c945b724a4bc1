"""An invented bank account with everyday activity, on which the demo's stories are written."""

from datetime import date, timedelta
from random import Random
from typing import Any, NamedTuple

from django.utils.translation import gettext, pgettext
from django.utils.translation import gettext_noop as _

from kappadesk.domain.wording import paragraph

# Translators: thirty invented names for companies, with spaces between.
_NAMES = _(
    "Alder Ashby Birch Brae Calder Corran Delft Dunmore Eider Elm Farrow Fenwick Garnet Halden Isley Juniper Kestrel "
    "Larch Marlin Norcott Oriel Pember Quill Rowan Selwyn Tarn Ulver Vesper Wren Yarrow"
)
_COMPANY_KINDS = [
    *(_("{name} Holdings"), _("{name} Trading"), _("{name} Partners"), _("{name} Capital")),
    *(_("{name} Group"), _("{name} Ventures"), _("{name} Services")),
]
_BRANCHES = [_("Market Street"), _("Harbour"), _("Northgate"), _("Station Road"), _("Riverside"), _("Old Town")]


class Trade(NamedTuple):
    kind: str
    description: str
    takes_cash: bool = False


SHOPS = [
    Trade(_("{name} Auto"), _("used-car dealer"), takes_cash=True),
    Trade(_("{name} Kitchen"), _("restaurant"), takes_cash=True),
    Trade(_("{name} Market"), _("grocery"), takes_cash=True),
    Trade(_("{name} Laundry"), _("chain of launderettes"), takes_cash=True),
]
OFFICES = [
    Trade(_("{name} Advisory"), _("management consultancy")),
    Trade(_("{name} Estates"), _("property company")),
    Trade(_("{name} Digital"), _("software reseller")),
    Trade(_("{name} Freight"), _("freight forwarder")),
    Trade(_("{name} Build"), _("building contractor")),
]
IMPORTERS = [
    Trade(_("{name} Imports"), _("importer and wholesaler")),
    Trade(_("{name} Supply"), _("distributor of imported goods")),
]


class BankAccount:
    def __init__(self, random: Random, trades: list[Trade]) -> None:
        self.random = random
        self._names = random.sample(names := gettext(_NAMES).split(), len(names))
        self.trade = random.choice(trades)
        self.name = self.company(self.trade.kind)
        self.start = date(2026, 1, 5) + timedelta(days=random.randrange(280))
        self.turnover = random.randrange(40, 260, 10) * 1000
        self.notes: list[str] = []
        self._payments: list[tuple[str, str, str, float, str, str]] = []
        self._everyday()

    def company(self, kind: str = "") -> str:
        return gettext(kind or self.random.choice(_COMPANY_KINDS)).format(name=self._names.pop())

    def note(self, sentence: str, **values: object) -> None:
        self.notes.append(gettext(sentence).format(**values))

    def pay(self, day: int, payer: str, payee: str, amount: float, channel: str = _("wire"), memo: str = "") -> None:
        when = (self.start + timedelta(days=day)).isoformat()
        self._payments.append((when, payer, payee, round(amount, 2), gettext(channel), memo and gettext(memo)))

    def deposit(self, day: int, amount: float, branch: str = "") -> None:
        memo = gettext("{place} branch").format(place=branch or self.branch())
        self.pay(day, gettext("Cash"), self.name, amount, _("cash"), memo)

    def branch(self) -> str:
        return gettext(self.random.choice(_BRANCHES))

    def content(self) -> dict[str, Any]:
        years = self.random.randint(2, 14)
        profile = paragraph(
            gettext("{name}, {trade}, customer for {years} years."),
            gettext("Expects about {turnover:,} USD a month, partly in cash.")
            if self.trade.takes_cash
            else gettext("Expects about {turnover:,} USD a month, no cash."),
        ).format(name=self.name, trade=gettext(self.trade.description), years=years, turnover=self.turnover)
        columns = pgettext("columns", "date from to amount channel memo").split()
        payments = [dict(zip(columns, row, strict=True)) for row in sorted(self._payments, key=lambda row: row[0])]
        fields = pgettext("fields", "customer notes transactions").split()
        return dict(
            zip(fields, (profile, paragraph(*self.notes) or gettext("Nothing on file."), payments), strict=True)
        )

    def _everyday(self) -> None:
        random = self.random
        lines = [
            (self.name, gettext("Payroll"), 0.2, _("Wages")),
            (self.name, self.company(_("{name} Lettings")), 0.04, _("Rent")),
            (self.name, gettext("Tax office"), 0.06, _("Sales tax")),
            (gettext("Card acquirer") if self.trade.takes_cash else self.company(), self.name, 0.3, _("Sales")),
        ]
        for payer, payee, share, memo in random.sample(lines, 2):
            amount = min(self.turnover * share, 20_000) * random.uniform(0.7, 1.2)
            self.pay(random.randrange(28), payer, payee, amount, _("transfer"), memo)
