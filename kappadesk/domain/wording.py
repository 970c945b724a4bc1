"""How numbers and lists are written, in sentences and tables alike."""

from collections.abc import Callable, Iterable, Sequence

from kappadesk.domain.messages import gettext as _

_MOST_PLACES = 6


def decimal(value: float, places: int = 2) -> str:
    """With a true minus sign, and never "−0"."""
    return f"{value:z.{places}f}".replace("-", "−")


def figure(value: float, threshold: float | None = None) -> str:
    """Two decimals, or as many more as it takes not to look equal to a threshold that it misses."""
    places = 2
    while threshold is not None and places < _MOST_PLACES and value < threshold <= round(value, places):
        places += 1
    return decimal(value, places)


def percent(share: float, places: int | None = None) -> str:
    """Only none and all are written as 0% and 100%. By default, one decimal under 10% and over 99%, else none."""
    if places is None:
        return percent(share, 1 if share < 0.1 or share > 0.99 else 0).replace(".0%", "%")
    text = f"{share:z.{places}%}"
    if 0 < share < 1 and float(text[:-1]) in (0, 100):
        step = 10**-places
        return f"<{step:g}%" if share < 0.5 else f">{100 - step:g}%"
    return text


def set_percent(share: float) -> str:
    """A share that someone set, such as a policy's, with the digits that they gave."""
    return f"{100 * share:g}%"


def percent_against(share: float, threshold: float) -> str:
    """With as many decimals as it takes not to look equal to a threshold that it misses."""
    return set_percent(float(figure(share, threshold)))


def whole_percent(share: float) -> str:
    return percent(share, 0)


def fine_percent(share: float) -> str:
    return percent(share, 1)


def points(difference: float) -> str:
    """A difference of two shares, in percentage points and with its sign."""
    text = decimal(100 * difference, 1)
    return f"+{text}" if round(100 * difference, 1) > 0 else text


def bracketed(ends: Sequence[float], write: Callable[[float], str] = decimal) -> str:
    """An interval as a table gives it."""
    return f"[{write(ends[0])}, {write(ends[1])}]"


def interval(ends: Sequence[float], write: Callable[[float], str] = figure) -> str:
    """An interval as a sentence gives it."""
    return _("{low} to {high}").format(low=write(ends[0]), high=write(ends[1]))


def stated(value: float, ci95: Sequence[float], n: int, threshold: float | None = None) -> str:
    """κ or α as a sentence gives it: with its interval, and its two or more cases."""
    return _("{value} (95% interval {interval}, {n:,} cases)").format(
        value=figure(value, threshold), interval=interval(ci95), n=n
    )


def with_interval(value: float, ci95: Sequence[float], threshold: float | None = None) -> str:
    """The same for the κ behind a verdict, whose cases are counted once beside it."""
    return _("{value} (95% interval {interval})").format(value=figure(value, threshold), interval=interval(ci95))


def listed(items: Sequence[str], most: int = 6) -> str:
    """Like "a, b and c", or past `most` items "a, b and 7 more"."""
    # Translators: what stands between the items of a list.
    comma = _(", ")
    if len(items) > most:
        return _("{items} and {count:,} more").format(items=comma.join(items[: most - 1]), count=len(items) - most + 1)
    if len(items) < 2:
        return "".join(items)
    return _("{items} and {last}").format(items=comma.join(items[:-1]), last=items[-1])


def clauses(parts: Iterable[str]) -> str:
    # Translators: what stands between the clauses of a sentence.
    return _("; ").join(parts)


def titled(title: str | None, text: str) -> str:
    """Like "title: text", or whichever of the two there is."""
    return _("{title}: {text}").format(title=title, text=text) if title and text else title or text


def quoted(labels: Sequence[str], most: int = 6) -> str:
    return listed([f"“{label}”" for label in labels], most)


def closed_up(sentence: str) -> str:
    """A full-width comma has its space built in."""
    return sentence.replace("， ", "，")


def paragraph(*sentences: str) -> str:
    """Whole sentences, one after another. Empty ones are left out, and no space follows a full-width stop."""
    return "".join(one if one.endswith(tuple("。！？：")) else f"{one} " for one in sentences if one).removesuffix(" ")
