"""A report's tables, from its JSON. A figure has a column, and an interval two, so that a frame can compute on them."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

Row = dict[str, Any]
_AGREEMENT = ("n", "kappa", "ci95", "safe_lower", "accuracy")


def flat(figures: Mapping[str, Any] | None, *names: str) -> Row:
    """These members, or all but the nested ones. `ci95` becomes `low` and `high`, and `f1_ci95` `f1_low` and so on."""
    figures, row = figures or {}, {}
    for name in names or figures:
        value = figures.get(name)
        if name.endswith("ci95"):
            stem = name.removesuffix("ci95")
            row[f"{stem}low"], row[f"{stem}high"] = value or (None, None)
        elif not isinstance(value, dict | list):
            row[name] = value
    return row


def _verdicts(judge: Row) -> Iterator[Row]:
    yield {
        **flat(judge, "verdict"),
        **flat(judge["human"], *_AGREEMENT),
        **flat(judge, "labels_needed", "unchecked", "model", "version", "simulated", "headline"),
    }


def _checks(judge: Row) -> Iterator[Row]:
    return (flat(check, "code", "state", "value", "threshold", "title", "detail") for check in judge["checks"])


def _classes(judge: Row) -> Iterator[Row]:
    return ({"label": label, **flat(figures)} for label, figures in (judge["human"] or {}).get("classes", {}).items())


def _confusion(judge: Row) -> Iterator[Row]:
    if human := judge["human"]:
        for reference, counts in zip(human["labels"], human["matrix"], strict=True):
            for label, count in zip(human["labels"], counts, strict=True):
                yield {"reference": reference, "label": label, "cases": count}


def _typologies(judge: Row) -> Iterator[Row]:
    for against in ("human", "truth"):
        for name, figures in (judge[against] or {}).get("typologies", {}).items():
            yield {"against": against, "typology": name, **flat(figures, *_AGREEMENT)}


def _rates(judge: Row) -> Iterator[Row]:
    for label, rate in judge["rates"].items():
        shares = {"by_judge": rate["judge"], "by_people": rate["human"]}
        yield {"label": label, **flat(rate, "corrected", "ci95"), **shares, **flat(rate, "n_labelled", "n_unlabelled")}


def _batches(judge: Row) -> Iterator[Row]:
    return ({"batch": name, **flat(batch)} for name, batch in judge["batches"].items())


def _by_judge(rows: Callable[[Row], Iterator[Row]]) -> Callable[[Row], list[Row]]:
    return lambda report: [{"judge": name, **row} for name, judge in report["judges"].items() for row in rows(judge)]


def _pairs(report: Row) -> list[Row]:
    pairs = {"human": (report["humans"] or {}).get("pairs", ()), "judge": report["between_judges"]}
    return [{"kind": kind, **flat(pair, "a", "b", *_AGREEMENT)} for kind, own in pairs.items() for pair in own]


def _comparison(report: Row) -> list[Row]:
    if not (compared := report["comparison"]):
        return []
    corrected = flat(compared["corrected"], "delta", "ci95")
    return [flat(compared) | {f"corrected_{name}": value for name, value in corrected.items()}]


# For each table: its rows in one criterion's report, and the columns that it has even with no row.
TABLES: dict[str, tuple[Callable[[Row], list[Row]], tuple[str, ...]]] = {
    "verdicts": (_by_judge(_verdicts), ("judge", "verdict", "n", "kappa", "low", "high")),
    "checks": (_by_judge(_checks), ("judge", "code", "state")),
    "classes": (_by_judge(_classes), ("judge", "label")),
    "confusion": (_by_judge(_confusion), ("judge", "reference", "label", "cases")),
    "typologies": (_by_judge(_typologies), ("judge", "against", "typology")),
    "rates": (_by_judge(_rates), ("judge", "label", "corrected", "low", "high")),
    "batches": (_by_judge(_batches), ("judge", "batch", "size", "labelled", "state")),
    "pairs": (_pairs, ("kind", "a", "b")),
    "comparison": (_comparison, ("a", "b")),
}


def trend(found: Row) -> list[Row]:
    return [
        {"judge": found["judge"], "name": point["name"], "label": label, "state": point["state"]}
        | flat(point["rates"].get(label), "corrected", "ci95")
        | {"by_judge": point["judge_rates"].get(label), **flat(point), "simulated": found["simulated"]}
        for point in found["points"]
        for label in found["labels"]
    ]


def by_criterion(report: Row) -> dict[str, Row]:
    """A report on one criterion does not name it."""
    return report.get("criteria") or {"": report}
