"""The search itself, as an adapter for gepa.

gepa keeps the prompts that are best on some case, and decides which to build on and which to run on every case. It
makes no call, and is given no folder, so it neither writes nor loads a pickle.
"""

import logging
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from typing import Any

import gepa
from gepa.strategies.candidate_selector import ParetoCandidateSelector

from calibration.asking import Asking
from calibration.engine.call import Attempt
from calibration.providers import faults
from reports.models import Suggestion
from reports.suggesting import candidates, material, writer
from reports.suggesting.calls import Model
from reports.suggesting.lease import Halt, Lease
from reports.suggesting.material import Answer
from reports.suggesting.scoring import Scorer

# What the writer reads in a round. A new prompt is first tried on these, and on more that its parent got right.
MISTAKES, AGREEMENTS, GUARDS = 6, 3, 12
REJECTED_IN_A_ROW = 3

logger = logging.getLogger(__name__)
Candidate = dict[str, str]


class Search:
    """A case is its place in `cases`, and a candidate is {"text": a prompt}."""

    def __init__(self, suggestion: Suggestion, lease: Lease) -> None:
        base = self._base = suggestion.base
        self._lease, self._most_rounds = lease, suggestion.most_rounds
        found = material.gather(base, spent_only=True)
        self._cases, self._pairs = found.cases, found.pairs
        self._everywhere = list(range(len(self._cases)))
        self._checker = candidates.Checker(base, self._cases)
        self._judge = Model("judge", base, lease)
        self._writer = Model("writer", writer.version_for(base, suggestion.provider, suggestion.model), lease)
        self._seed = base.judge.project.seed + suggestion.number
        self._random = random.Random(self._seed)
        self._pareto = ParetoCandidateSelector(self._random)
        self._first = self._best = self._parent = candidates.text_of(base)
        # By prompt and case. No question is paid for twice.
        self._answers = {self._first: {place: case.answer for place, case in enumerate(self._cases) if case.answer}}
        self._studied: set[str] = set()
        self._objections: list[str] = []

    def run(self) -> None:
        """Each better prompt is stored as it is found. Raises Halt."""
        if len({case.reference for case in self._cases}) < 2:
            raise Halt({"code": "cases_gone"})
        before = self._labels(self._first, self._everywhere)
        self._scorer = Scorer(self._pairs, before)
        self._lease.save(figures=self._scorer.figures(before)._asdict())
        adapter: Any = self
        gepa.optimize(
            {"text": self._first},
            self._everywhere,
            adapter=adapter,
            candidate_selection_strategy=adapter,
            batch_sampler=adapter,
            skip_perfect_score=False,
            stop_callbacks=adapter.is_over,
            logger=adapter,
            track_best_outputs=False,
            seed=self._seed,
        )

    def is_over(self, state: Any) -> bool:
        """Asked before each round, and so the place to store what the last one found."""
        text = state.program_candidates[-1]["text"]
        labels, best = (self._labels(each, self._everywhere) for each in (text, self._best))
        if self._scorer.kappa(labels) > self._scorer.kappa(best):
            self._best = text
            self._lease.save(text=text, figures=self._scorer.figures(labels)._asdict())
        return len(self._objections) >= self._most_rounds or not self._sorted(self._best)[0]

    def select_candidate_idx(self, state: Any) -> int:
        texts = [candidate["text"] for candidate in state.program_candidates]
        chosen = texts[self._pareto.select_candidate_idx(state)]
        # The writer needs a mistake to learn from, and until the search is over the best prompt has one.
        self._parent = chosen if self._sorted(chosen)[0] else self._best
        return texts.index(self._parent)

    def next_minibatch_ids(self, loader: Any, state: Any) -> list[int]:
        wrong, right = self._sorted(self._parent)
        return wrong[:MISTAKES] + right[:GUARDS]

    def evaluate(self, batch: list[int], candidate: Candidate, capture_traces: bool = False) -> Any:
        labels = self._labels(candidate["text"], batch)
        return gepa.EvaluationBatch(labels, self._scorer.scores(batch, labels), batch)

    def make_reflective_dataset(self, candidate: Candidate, evaluated: Any, names: list[str]) -> dict[str, Any]:
        return {"text": [{"place": place} for place in evaluated.trajectories]}

    def propose_new_texts(self, candidate: Candidate, dataset: Mapping[str, Any], names: list[str]) -> Candidate:
        try:
            text = self._write(candidate["text"], [row["place"] for row in dataset["text"]])
        except Exception:
            # gepa would swallow it, and ask again.
            logger.exception("A search met a fault.")
            raise Halt({"code": "own_fault"}) from None
        return {"text": text} if text else {}

    def log(self, message: str) -> None:
        """gepa's messages hold whole prompts, which do not belong in the server's log."""

    def _write(self, parent: str, batch: list[int]) -> str:
        """One round's new prompt; empty if it may not be run."""
        answered = [(self._cases[place], self._answers[parent][place]) for place in batch]
        mistakes = sum(case.reference != answer.label for case, answer in answered)
        answered = answered[: mistakes + AGREEMENTS]
        self._studied |= {case.name for case, _ in answered}
        self._lease.save(rounds=len(self._objections) + 1, studied=sorted(self._studied))
        brief = writer.brief(self._base, parent, answered, self._objections[-1] if self._objections else "")
        (attempt,) = self._writer.ask(writer.asking(self._base), [brief])
        if attempt.fault:
            raise Halt(attempt.fault.as_reason("failed", role="writer"))
        text = _answer(attempt).reason
        objection = "not_new" if text in self._answers else self._checker.objection(text, self._studied)
        self._objections.append(objection)
        self._lease.save(rejected=Counter(filter(None, self._objections)))
        if len(last := self._objections[-REJECTED_IN_A_ROW:]) == REJECTED_IN_A_ROW and all(last):
            raise Halt({"code": "all_rejected", "prompts": REJECTED_IN_A_ROW})
        return "" if objection else text

    def _labels(self, text: str, places: Sequence[int]) -> list[str]:
        known = self._answers.setdefault(text, {})
        if missing := [place for place in places if place not in known]:
            asking = Asking.of(self._base if text == self._first else candidates.drafted(self._base, text))
            attempts = self._judge.ask(asking, [self._cases[place].content for place in missing])
            known |= zip(missing, map(_answer, attempts), strict=True)
        return [known[place].label for place in places]

    def _sorted(self, text: str) -> tuple[list[int], list[int]]:
        """The cases for the writer that this prompt got wrong, and right. Each pair of labels takes its turn."""
        cells: dict[tuple[str, str], list[int]] = {}
        for place in self._random.sample(self._everywhere, len(self._everywhere)):
            if self._cases[place].closed:
                cells.setdefault((self._cases[place].reference, self._answers[text][place].label), []).append(place)
        wrong, right = (
            zip_longest(*(places for (human, judge), places in cells.items() if (human == judge) == agreed))
            for agreed in (False, True)
        )
        return [at for at in chain(*wrong) if at is not None], [at for at in chain(*right) if at is not None]


def _answer(attempt: Attempt) -> Answer:
    if attempt.reading:
        return Answer(attempt.reading.label, attempt.reading.reason)
    assert attempt.fault
    reply = attempt.completion.content if attempt.completion else ""
    return Answer("", f"{faults.words(attempt.fault.cause, attempt.fault.detail)} {reply}".strip())
