"""List prices, from the data that ships inside genai-prices. Nothing is fetched."""

import calendar
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import lru_cache

# Below any tier for long prompts.
_FEW_TOKENS = 1000
_OFF_PEAK_HOUR = 12


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    cached: float
    output: float

    def of(self, input_tokens: int, cached_tokens: int, output_tokens: int) -> float:
        fresh = input_tokens - cached_tokens
        return (fresh * self.input + cached_tokens * self.cached + output_tokens * self.output) / 1e6


def now() -> datetime:
    return datetime.now(UTC)


def cost(vendor: str, model: str, when: datetime, **tokens: int) -> float | None:
    """What one call costs at this time; None for a model that is not listed. `tokens` are genai-prices' counts."""
    if vendor == "deepseek" and when.weekday() >= calendar.SATURDAY:
        # Its peak hours hold from Monday to Friday, and genai-prices knows only the hours.
        when = when.replace(hour=_OFF_PEAK_HOUR)
    return _by_the_hour(vendor, model, when, **tokens)


def _by_the_hour(vendor: str, model: str, when: datetime, **tokens: int) -> float | None:
    if not vendor:
        return None
    import genai_prices

    try:
        usage = genai_prices.Usage(**tokens)
        return float(
            genai_prices.calc_price(usage, model, provider_id=vendor, genai_request_timestamp=when).total_price
        )
    except LookupError:
        return None


@lru_cache(maxsize=256)
def at_peak(vendor: str, model: str, day: date) -> Price | None:
    """The price in the dearest hour. A run may outlast a weekend, so no day is taken to be cheaper."""
    hours = [datetime.combine(day, time(hour, 30), UTC) for hour in range(24)]
    if cost(vendor, model, hours[0]) is None:
        return None

    def rate(*kinds: str) -> float:
        dearest = max(_by_the_hour(vendor, model, hour, **dict.fromkeys(kinds, _FEW_TOKENS)) or 0 for hour in hours)
        return round(dearest * 1e6 / _FEW_TOKENS, 9)

    return Price(rate("input_tokens"), rate("input_tokens", "cache_read_tokens"), rate("output_tokens"))
