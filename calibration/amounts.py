"""How sums of money and lengths of time are written. Needs no Django."""

import math

from kappadesk.domain.messages import gettext as _


def dollars(amount: float) -> str:
    """To the cent, or to two figures where cents would hide the sum."""
    places = max(2, 1 - math.floor(math.log10(amount))) if amount > 0 else 2
    return f"${amount:,.{min(places, 6)}f}"


def cost(amount: float, unpriced_tokens: int) -> str:
    """What some calls cost. It is never written as a plain sum if any of them had no price."""
    if not unpriced_tokens:
        return dollars(amount)
    return _("unknown, at least {amount}").format(amount=dollars(amount)) if amount else _("unknown")


def latency(seconds: float) -> str:
    return _("{milliseconds:.0f} ms").format(milliseconds=1000 * seconds) if seconds < 1 else duration(seconds)


def duration(seconds: float) -> str:
    if 0 < seconds < 0.1:
        return _("{seconds} s").format(seconds="<0.1")
    if seconds < 90:
        return _("{seconds} s").format(seconds=f"{seconds:.1f}".removesuffix(".0") if seconds < 10 else round(seconds))
    if seconds < 5400:
        return _("{minutes:.0f} min").format(minutes=seconds / 60)
    return _("{hours:.1f} h").format(hours=seconds / 3600)
