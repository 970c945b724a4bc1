"""Seeded files of simulated cases and labels: 5 classes, 600 characters a case."""

import csv
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

SCALE = ("normal", "structuring", "layering", "tbml", "round_tripping")
JUDGES = {"alpha": 0.9, "beta": 0.82, "gamma": 0.7}
CASE_LENGTH = 600
_WORDS = "account transfer cash deposit invoice branch wire payee sum daily export goods loan fee the of to was".split()  # noqa: SIM905


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)
    return path


def in_parts(path: Path, rows: int) -> list[Path]:
    """Files of at most so many rows in place of this one, whose rows are a line each. One import takes only so much."""
    parts: list[Path] = []
    with path.open(newline="") as whole:
        header = next(whole)
        for first in whole:
            parts.append(path.with_stem(f"{path.stem}-part-{len(parts) + 1}"))
            with parts[-1].open("w", newline="") as part:
                part.writelines(chain((header, first), islice(whole, rows - 1)))
    path.unlink()
    return parts


def study(folder: Path, count: int, share: float, cases_a_file: int = 630_000) -> tuple[list[Path], list[Path]]:
    """The files of `study_cases`, by default of at most 400 MB each, and those of `study_labels`."""
    return in_parts(study_cases(folder, count), cases_a_file), in_parts(study_labels(folder, count, share), 1_600_000)


def case_id(number: int) -> str:
    return f"c{number:07}"


def texts(count: int) -> Iterator[str]:
    """Each begins “Case 0000123.”, which is how a browser tells one from the next."""
    rng = random.Random(0)
    prose = " ".join(rng.choices(_WORDS, k=200_000))
    for number in range(count):
        start = rng.randrange(len(prose) - CASE_LENGTH)
        yield f"Case {number:07}. {prose[start : start + CASE_LENGTH]}"[: CASE_LENGTH - 1] + "."


def truths(count: int) -> list[str]:
    return random.Random(1).choices(SCALE, weights=(40, 15, 15, 15, 15), k=count)


def answers(truth: Sequence[str], rater: str, skill: float) -> list[str]:
    """A rater who knows the truth with this probability, and guesses otherwise."""
    rng = random.Random(rater)
    return [label if rng.random() < skill else rng.choice(SCALE) for label in truth]


def plain_cases(folder: Path, count: int) -> Path:
    rows = ((case_id(number), text) for number, text in enumerate(texts(count)))
    return write_csv(folder / f"plain-{count}.csv", ("case_id", "text"), rows)


def study_cases(folder: Path, count: int) -> Path:
    """Cases with a truth and one of 8 typologies."""
    pairs = enumerate(zip(texts(count), truths(count), strict=True))
    rows = ((case_id(number), text, truth, f"typology-{number % 8}") for number, (text, truth) in pairs)
    return write_csv(folder / f"study-{count}.csv", ("case_id", "text", "truth", "typology"), rows)


def study_labels(folder: Path, count: int, share: float, judges: bool = True) -> Path:
    """People label this share of the cases, a tenth of those twice. Each judge labels every case."""
    truth = truths(count)
    seen = random.Random(2).sample(range(count), round(count * share))
    raters = [("ann", "human", 0.95, seen), ("bob", "human", 0.9, seen[::10])]
    raters += [(name, "judge", skill, list(range(count))) for name, skill in JUDGES.items() if judges]

    def rows() -> Iterator[Sequence[object]]:
        for rater, kind, skill, numbers in raters:
            given, reason = answers(truth, rater, skill), "The pattern of transfers reads that way." * (kind == "judge")
            yield from ((case_id(number), rater, kind, given[number], reason, "true") for number in numbers)

    header = ("case_id", "rater", "kind", "label", "reason", "simulated")
    return write_csv(folder / f"labels-{count}-{share}-{judges}.csv", header, rows())


def dates(folder: Path, count: int) -> Path:
    rows = ((case_id(number), f"2026-{1 + number % 12:02}-15") for number in range(count))
    return write_csv(folder / f"dates-{count}.csv", ("case_id", "date"), rows)


def more_human_labels(folder: Path, count: int, share: float) -> Path:
    """A third person's, on this share of the cases."""
    given, seen = answers(truths(count), "cy", 0.9), random.Random(4).sample(range(count), round(count * share))
    rows = ((case_id(number), "cy", "human", given[number], "true") for number in seen)
    return write_csv(folder / f"more-{count}.csv", ("case_id", "rater", "kind", "label", "simulated"), rows)


def wide_study(folder: Path, count: int, labels: int, judges: int) -> tuple[Path, str, str]:
    """The arguments that import it. The judges label every case, and people a fifth of them."""
    rng, scale = random.Random(3), [f"class-{number}" for number in range(labels)]
    truth = rng.choices(scale, k=count)
    raters = [("ann", "human", count // 5), *((f"judge-{number}", "judge", count) for number in range(judges))]
    rows = (
        (case_id(number), rater, kind, truth[number] if rng.random() < 0.85 else rng.choice(scale), "true")
        for rater, kind, cases in raters
        for number in range(cases)
    )
    file = write_csv(folder / f"wide-{labels}.csv", ("case_id", "rater", "kind", "label", "simulated"), rows)
    return file, "--scale", ",".join(scale)
