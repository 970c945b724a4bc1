"""The demo's cases: for each typology a plain story, and hard ones that a red-flag rule gets wrong."""

from collections.abc import Callable
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple

from django.utils.translation import gettext
from django.utils.translation import gettext_noop as _

from server.demo.accounts import IMPORTERS, OFFICES, SHOPS, BankAccount

HARD_SHARE = 0.1
BORDERLINE_SHARE = 0.15
_GOODS = [
    (_("cotton shirts"), 6),
    (_("phone chargers"), 4),
    (_("office chairs"), 48),
    (_("tyres"), 62),
    (_("LED panels"), 19),
]
_VAGUE = [_("Consulting"), _("Services"), _("Per agreement"), _("Advisory fee"), _("Settlement"), _("Loan")]
_HAVENS = [_("Cyprus"), _("Belize"), _("the Seychelles"), _("Panama")]

Story = Callable[[Random], BankAccount]


class Generated(NamedTuple):
    truth: str
    # 0 for a plain case, 1 for a borderline one and 2 for a hard one.
    difficulty: int
    content: dict[str, Any]


def generate(count: int, seed: int) -> list[Generated]:
    """Equally many cases of each typology, shuffled, in the active language. `truth` is the English label."""
    random = Random(seed)
    cases = []
    for number in range(count):
        truth = list(STORIES)[number % len(STORIES)]
        level = (number < count * HARD_SHARE) + (number < count * (HARD_SHARE + BORDERLINE_SHARE))
        cases.append(Generated(truth, level, random.choice(STORIES[truth][level])(random).content()))
    random.shuffle(cases)
    return cases


def _large(random: Random) -> int:
    return random.randrange(90, 480) * 1000


def _pass_along(account: BankAccount, route: list[str], gaps: tuple[int, int], last_memo: str = "") -> None:
    random = account.random
    amount, day = float(_large(random)), random.randrange(5)
    for payer, payee in pairwise(route):
        memo = last_memo if last_memo and payee == route[-1] else random.choice(_VAGUE)
        account.pay(day, payer, payee, round(amount, -1), memo=memo)
        amount, day = amount * random.uniform(0.97, 0.995), day + random.randint(*gaps)


def _shipment(random: Random, markup: tuple[float, float], *, payments: int = 1, shipped: bool = True) -> BankAccount:
    account = BankAccount(random, IMPORTERS)
    goods, market = random.choice(_GOODS)
    price = round(market * random.uniform(*markup), 2)
    units = int(round(_large(random) / 2 / price, -2))
    invoice, supplier = f"INV-{random.randint(1000, 9999)}", account.company(_("{name} Export"))
    for number in range(payments):
        account.pay(random.randrange(8) + 9 * number, account.name, supplier, units * price, memo=invoice)
    sentence = _(
        "Invoice {invoice} from {supplier} is for {units:,} {goods} at {price:,.2f} USD a unit; "
        "the market price is about {market:,.2f} USD."
    )
    account.note(
        sentence, invoice=invoice, supplier=supplier, units=units, goods=gettext(goods), price=price, market=market
    )
    account.note(
        _("One bill of lading matches it.") if shipped else _("The carrier has no record of the container named on it.")
    )
    return account


def shop_takings(random: Random, sums: tuple[int, int] = (900, 7400)) -> BankAccount:
    account = BankAccount(random, SHOPS)
    branch = account.branch()
    for week in range(4):
        account.deposit(7 * week, random.uniform(*sums), branch)
    account.pay(
        random.randrange(28),
        account.name,
        account.company(_("{name} Wholesale")),
        random.uniform(3000, 9000),
        memo=_("Stock"),
    )
    return account


def client_receipts(random: Random) -> BankAccount:
    account = BankAccount(random, OFFICES)
    for _receipt in range(random.randint(2, 3)):
        amount = account.turnover * random.uniform(0.15, 0.4)
        memo = gettext("Our invoice {number}").format(number=random.randint(200, 999))
        account.pay(random.randrange(28), account.company(), account.name, amount, memo=memo)
    account.note(_("The payers are long-standing clients, and their contracts are on file."))
    return account


def fair_import(random: Random) -> BankAccount:
    return _shipment(random, (0.92, 1.1))


def dear_import(random: Random) -> BankAccount:
    account = _shipment(random, (1.25, 1.45))
    account.note(_("The price includes air freight, which the airway bill confirms."))
    return account


def reported_cash(random: Random) -> BankAccount:
    account = shop_takings(random, (10_400, 16_000))
    account.note(_("Each deposit was reported, and matches that week’s till records."))
    return account


def busy_till(random: Random) -> BankAccount:
    account = shop_takings(random, (8100, 9900))
    account.note(_("The insurer covers at most 10,000 USD in the safe. Each deposit matches the till records."))
    return account


def property_sale(random: Random) -> BankAccount:
    account = BankAccount(random, OFFICES)
    buyer, escrow, amount = account.company(), account.company(_("{name} Escrow")), _large(random)
    account.pay(3, buyer, escrow, amount, memo=_("Purchase price"))
    account.pay(5, escrow, account.name, amount * 0.985, memo=_("Completion"))
    account.pay(6, account.name, account.company(_("{name} Bank")), amount * 0.9, memo=_("Mortgage repaid"))
    account.note(_("The customer sold its warehouse. The deed and the mortgage statement are on file."))
    return account


def split_cash(random: Random, count: tuple[int, int] = (4, 6), sums: tuple[int, int] = (8600, 9950)) -> BankAccount:
    account = BankAccount(random, SHOPS + OFFICES)
    day, total = random.randrange(10), 0
    for _deposit in range(random.randint(*count)):
        amount = random.randrange(*sums, 50)
        account.deposit(day, amount)
        day, total = day + random.randint(0, 2), total + amount
    account.pay(day + 1, account.name, account.company(), round(total * 0.98, -2), memo=random.choice(_VAGUE))
    if random.random() < 0.4:
        account.note(_("A teller noted that the depositor asked what sum has to be reported."))
    return account


def few_split(random: Random) -> BankAccount:
    return split_cash(random, (3, 3), (8000, 9000))


def small_split(random: Random) -> BankAccount:
    account = split_cash(random, (7, 8), (3800, 4950))
    account.note(_("Several people made the deposits, none of them on the customer’s staff. No sales match them."))
    return account


def shell_chain(random: Random, gaps: tuple[int, int] = (1, 2), shells: int = 0) -> BankAccount:
    account = BankAccount(random, OFFICES + IMPORTERS)
    onward = [account.company() for _ in range(shells or random.randint(2, 3))]
    _pass_along(account, [account.company(), account.name, *onward], gaps)
    haven = gettext(random.choice(_HAVENS))
    account.note(_("{company} was registered this year in {haven} and has no staff."), company=onward[0], haven=haven)
    return account


def slow_chain(random: Random) -> BankAccount:
    return shell_chain(random, (9, 16), shells=2)


def fanned_chain(random: Random) -> BankAccount:
    account = BankAccount(random, OFFICES)
    amount, end = random.randrange(56, 72) * 1000, account.company()
    account.pay(2, account.company(), account.name, amount, memo=random.choice(_VAGUE))
    for day in range(3, 6):
        shell, part = account.company(), round(amount / 3 * random.uniform(0.95, 1), -1)
        account.pay(day, account.name, shell, part, memo=random.choice(_VAGUE))
        account.pay(day + 2, shell, end, round(part * 0.98, -1), memo=random.choice(_VAGUE))
    account.note(_("The three payees share one registered address. The customer could show no contracts."))
    return account


def overpriced(random: Random) -> BankAccount:
    return _shipment(random, (3, 8))


def paid_twice(random: Random) -> BankAccount:
    return _shipment(random, (0.95, 1.1), payments=random.randint(2, 3))


def never_shipped(random: Random) -> BankAccount:
    return _shipment(random, (0.95, 1.1), shipped=False)


def underpriced(random: Random) -> BankAccount:
    return _shipment(random, (0.2, 0.45))


def padded_price(random: Random) -> BankAccount:
    account = _shipment(random, (1.7, 1.95))
    account.note(_("Customs was told the market price, and the supplier is owned by a relative of the director."))
    return account


def round_trip(random: Random, gaps: tuple[int, int] = (2, 6), *, related: bool = False) -> BankAccount:
    account = BankAccount(random, OFFICES + IMPORTERS)
    between = [account.company() for _ in range(random.randint(2, 3))]
    end = account.company(_("{name} Property")) if related else account.name
    _pass_along(
        account, [account.name, *between, end], gaps, random.choice([_("Share capital"), _("Investment"), _("Loan")])
    )
    haven = gettext(random.choice(_HAVENS))
    account.note(_("{company}, of {haven}, is presented as an outside investor."), company=between[-1], haven=haven)
    if related:
        account.note(_("{company} has the same owner as the customer."), company=end)
    return account


def slow_round_trip(random: Random) -> BankAccount:
    return round_trip(random, (18, 28))


def trip_to_sister(random: Random) -> BankAccount:
    return round_trip(random, related=True)


# For each typology: its plain, its borderline and its hard stories.
STORIES: dict[str, tuple[list[Story], list[Story], list[Story]]] = {
    "normal": ([shop_takings, client_receipts, fair_import], [dear_import, reported_cash], [busy_till, property_sale]),
    "structuring": ([split_cash], [few_split], [small_split]),
    "layering": ([shell_chain], [slow_chain], [fanned_chain]),
    "tbml": ([overpriced, paid_twice, never_shipped], [underpriced], [padded_price]),
    "round_tripping": ([round_trip], [slow_round_trip], [trip_to_sister]),
}
