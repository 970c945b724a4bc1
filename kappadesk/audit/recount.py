"""The figures of a frozen file that follow exactly from its labels, counted from its JSON alone.

Intervals, corrected rates, probes and verdicts belong to a method, and no earlier method is kept. What stays here is
only how each method read the labels: which of them counted, and what each case weighed. Today's method is here
already, so that its files verify from the day that it is replaced.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from kappadesk.audit import arithmetic, frozen, packing
from kappadesk.audit.frozen import Document
from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN, Scale
from kappadesk.study.stored import study_to_dict

# A rater's labels, or the weights of cases, by case id.
Labels = Mapping[str, str]
Weights = Mapping[str, float]
# Cases that two raters shared went unweighted when their weights were within this ratio.
_NEARLY_EVEN = 1.25


def figures(document: Document) -> Document:
    """Those entries of the file's `report`, in its shape, as the labels give them."""
    study = study_to_dict(packing.whole_study(document)) if "packed_cases" in document else document["study"]
    counted, report = _Recount(study, frozen.method_of(document)), document["report"]
    judges = {name: counted.judges[name] for name in report["judges"]}
    return {
        "seed": document["seed"],
        "policy": document["policy"],
        "scale": document["study"]["scale"],
        "counts": counted.counts(),
        "strata": counted.strata(report["strata"]),
        "judges": {name: counted.judge(name, stated) for name, stated in report["judges"].items()},
        "between_judges": [counted.between(judges, stated) for stated in report["between_judges"]],
        "among_judges": counted.panel(judges, report["among_judges"]),
        "humans": counted.panel(counted.votes, report["humans"]),
        "side_by_side": [counted.side_by_side(stated, report["judges"]) for stated in report["side_by_side"]],
        "comparison": report["comparison"] and counted.comparison(report["comparison"]),
    }


class _Recount:
    def __init__(self, study: Document, method: int) -> None:
        scale = Scale(tuple(study["scale"]["labels"]), study["scale"]["ordinal"])
        # Method 1 spaced all grades evenly.
        positions = tuple(range(len(scale.labels))) if method == 1 else scale.positions
        self.scale = arithmetic.SpacedScale(scale.labels, scale.ordinal, positions)
        self.cases, self.humans, self.truth = study["cases"], study["humans"], study["truth"]
        self.judges: dict[str, Labels] = {judge["name"]: judge["labels"] for judge in study["judges"]}
        self.spent = {judge["name"]: set(judge["spent"]) for judge in study["judges"]}
        self.stratum, self.typology = self._column("stratum"), self._column("typology")
        self.sizes, self.batch = Counter(self.stratum.values()), self._column("batch")
        self.cell = {case: (self.batch[case], stratum) for case, stratum in self.stratum.items()}
        self.cell_sizes = Counter(self.cell.values())

        standing = [row for row in self.humans if not row["superseded"]]
        self.opinions = [row for row in standing if row["blind"] and not row["adjudicated"]]
        self.votes: dict[str, dict[str, str]] = defaultdict(dict)
        tallies: dict[str, Counter[str]] = defaultdict(Counter)
        for row in self.opinions:
            if row["label"] not in (UNKNOWN, NOT_APPLICABLE):
                self.votes[row["rater"]][row["case_id"]] = row["label"]
                tallies[row["case_id"]][row["label"]] += 1
        voted = {row["case_id"]: UNKNOWN for row in self.opinions}
        voted |= {case: _plurality(tally) for case, tally in tallies.items()}
        outside = Counter(row["case_id"] for row in self.opinions if row["label"] == NOT_APPLICABLE)
        voted |= {case: NOT_APPLICABLE for case, count in outside.items() if count > tallies[case].total()}
        # From method 2 on, a ruling that was not blind settles only what people left unresolved.
        rulings = [
            row
            for row in standing
            if row["adjudicated"] and (method == 1 or row["blind"] or voted.get(row["case_id"]) == UNKNOWN)
        ]
        self.not_blind = sum(not row["blind"] for row in standing) - sum(not row["blind"] for row in rulings)
        self.rulings = {row["case_id"]: row["label"] for row in rulings}
        self.seen = voted.keys() | self.rulings.keys()
        said = voted | self.rulings
        self.reference = {case: label for case, label in said.items() if label not in (UNKNOWN, NOT_APPLICABLE)}
        self.unresolved = sum(label == UNKNOWN for case, label in voted.items() if case not in self.rulings)

    def _column(self, name: str) -> dict[str, str]:
        ids = self.cases["id"]
        return dict(zip(ids, self.cases.get(name, [""] * len(ids)), strict=True))

    def _weights(self, sample: Collection[str]) -> Weights:
        """Each case stands for its stratum's size over the sample's share of that stratum."""
        drawn = Counter(self.stratum[case] for case in sample)
        return {case: self.sizes[self.stratum[case]] / drawn[self.stratum[case]] for case in sample}

    def _cell_weights(self, sample: Collection[str]) -> Weights:
        """The same within each batch."""
        drawn = Counter(self.cell[case] for case in sample)
        return {case: self.cell_sizes[self.cell[case]] / drawn[self.cell[case]] for case in sample}

    def _calibration(self, name: str, stated: Document) -> Weights:
        """The cases that a judge's verdict rests on. Which batches those are is the gate's word, taken as stated."""
        if "batch" not in self.cases:
            return self._weights(self.seen - self.spent[name])
        batches = set(stated["rests_on"])
        weights = self._cell_weights([case for case in self.seen - self.spent[name] if self.batch[case] in batches])
        drawn = {self.cell[case] for case in weights}
        sizes: Counter[str] = Counter()
        reached: Counter[str] = Counter()
        for (batch, stratum), size in self.cell_sizes.items():
            if batch in batches:
                sizes[stratum] += size
                reached[stratum] += size * ((batch, stratum) in drawn)
        if all(reached.values()) and len(set(weights.values())) == 1:
            return weights
        # A stratum's labelled cases also stand for it in the batches where it has none.
        return {case: own * sizes[self.stratum[case]] / reached[self.stratum[case]] for case, own in weights.items()}

    def _shared_weights(self, cases: Collection[str]) -> Weights:
        weights = self._weights(cases)
        even = max(weights.values(), default=0) <= _NEARLY_EVEN * min(weights.values(), default=0)
        return dict.fromkeys(cases, 1.0) if even else weights

    def _agreement(self, first: Labels, second: Labels, weights: Weights, stated: Document | None) -> Document | None:
        """On those of the weighted cases that both labelled."""
        both = [case for case in weights if case in first and case in second]
        if len(both) < 2:
            return None
        pairs = [arithmetic.LabelPair(first[case], second[case], weights[case]) for case in both]
        stated = stated or {"labels": [], "weighted": False, "typologies": {}}
        found = arithmetic.agreement(pairs, self.scale, stated["labels"], stated["weighted"])
        slices: dict[str, dict[str, float]] = defaultdict(dict)
        for case in both:
            slices[self.typology[case]][case] = weights[case]
        found["typologies"] = {
            name: self._agreement(first, second, slices[name], part) for name, part in stated["typologies"].items()
        }
        return found

    def counts(self) -> Document:
        return {
            "cases": len(self.cases["id"]),
            "seen": len(self.seen),
            "referenced": len(self.reference),
            "unresolved": self.unresolved,
            "annotators": len({row["rater"] for row in self.opinions}),
            "human_labels": len(self.opinions),
            "imported": sum(row["imported"] for row in self.opinions),
            "not_blind": self.not_blind,
            "superseded": sum(row["superseded"] for row in self.humans),
            "adjudicated": len(self.rulings),
            "truth": len(self.truth),
        }

    def strata(self, stated: Sequence[Document]) -> list[Document]:
        """In the order of their names, and then the cases that are in none."""
        drawn = Counter(self.stratum[case] for case in self.seen)
        names = sorted(self.sizes, key=lambda name: (not name, name)) if stated or len(self.sizes) > 1 else []
        return [
            {"size": size, "labelled": drawn[name], "weight": size / drawn[name] if drawn[name] else None}
            for name, size in zip(names, map(self.sizes.__getitem__, names), strict=True)
        ]

    def judge(self, name: str, stated: Document) -> Document:
        labels = self.judges[name]
        known = self._shared_weights(self.truth.keys() & labels.keys())
        human = self._agreement(self.reference, labels, self._calibration(name, stated), stated["human"])
        # From method 5 on the gate gives no figures while many cases are back in the queue. That is taken as stated.
        waits = stated["verdict"] == "gated" and any(each.get("values", {}).get("waits") for each in stated["reasons"])
        return {
            "labelled": len(labels),
            "human": None if waits else human,
            "truth": self._agreement(self.truth, labels, known, stated["truth"]),
        }

    def between(self, raters: Mapping[str, Labels], stated: Document) -> Document | None:
        first, second = raters[stated["a"]], raters[stated["b"]]
        return self._agreement(first, second, self._shared_weights(first.keys() & second.keys()), stated)

    def panel(self, raters: Mapping[str, Labels], stated: Document | None) -> Document | None:
        """All invented labels are one label here."""
        codes = {label: code for code, label in enumerate((*self.scale.labels, UNKNOWN))}
        tallies: dict[str, list[int]] = defaultdict(lambda: [0] * (len(codes) + 1))
        for labels in raters.values():
            for case, label in labels.items():
                tallies[case][codes.get(label, len(codes))] += 1
        weights = self._shared_weights([case for case, tally in tallies.items() if sum(tally) > 1])
        if len(weights) < 2:
            return None
        table = np.array([tallies[case] for case in weights])
        found = arithmetic.concordance(table, np.array(list(weights.values())), self.scale)
        return found | {"pairs": [self.between(raters, pair) for pair in (stated["pairs"] if stated else ())]}

    def side_by_side(self, stated: Document, judges: Document) -> Document:
        human, names = stated["against"] == "human", list(stated["judges"])
        reference = self.reference if human else self.truth
        sample = self.seen.difference(*(self.spent[name] for name in names)) if human else set(reference)
        common = sample.intersection(reference, *(self.judges[name] for name in names))
        weights = self._weights(sample) if human else self._shared_weights(common)
        found = {}
        for name, part in stated["judges"].items():
            labels, own = self.judges[name], self._calibration(name, judges[name])
            # A judge with no other cases kept the weights of its own sample.
            if not human or own.keys() & reference.keys() & labels.keys() != common:
                own = weights
            found[name] = self._agreement(reference, labels, {case: own[case] for case in common}, part)
        return {"n": len(common), "judges": found}

    def comparison(self, stated: Document) -> Document:
        scorer = stated["scored_by"]
        labels = {**self.judges, "human": self.reference, "truth": self.truth}[scorer]
        weights = self._cell_weights(self.seen) if scorer == "human" else dict.fromkeys(labels, 1.0)
        system, task = self._column("system"), self._column("task_id")
        runs: dict[str, dict[str, list[str]]] = {stated["a"]: defaultdict(list), stated["b"]: defaultdict(list)}
        for case, label in labels.items():
            if system[case] in runs and task[case] and label in self.scale.labels:
                runs[system[case]][task[case]].append(case)
        a, b = runs[stated["a"]], runs[stated["b"]]
        tasks = sorted(a.keys() & b.keys())

        def means(values: Mapping[str, Any], sides: Iterable[dict[str, list[str]]]) -> np.ndarray:
            return np.array([[fmean(values[case] for case in side[task]) for task in tasks] for side in sides])

        scores = means({case: label == stated["success"] for case, label in labels.items()}, (a, b))
        rate_a, rate_b = np.average(scores, axis=1, weights=means(weights, (a, b)).prod(axis=0)).tolist()
        wins, losses = int((scores[1] > scores[0]).sum()), int((scores[1] < scores[0]).sum())
        found = {"n": len(tasks), "rate_a": rate_a, "rate_b": rate_b, "delta": rate_b - rate_a}
        return found | {"wins": wins, "losses": losses, "ties": len(tasks) - wins - losses}


def _plurality(tally: Counter[str]) -> str:
    """The single most frequent label, or UNKNOWN for a tie."""
    (label, most), *others = tally.most_common(2)
    return UNKNOWN if others and others[0][1] == most else label
