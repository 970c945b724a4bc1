"""How often a recall at its floor is taken as proven, and how many labels a good one takes.

python -m benchmarks.recall [--studies N]
"""

import argparse
import math
import sys

import numpy as np

from benchmarks.simulation import guided, reveal, study_of
from kappadesk.analysis import recalls
from kappadesk.domain.policy import Policy
from kappadesk.stats.bounds import gate_tail
from kappadesk.study import ledger
from kappadesk.study.pairing import Pairing

POOL, SHARE, FLOOR, LIMIT = 4000, 0.1, 0.8, 0.05
POLICY = Policy(proven_recall={"class 1": FLOOR})
LOOKS = range(50, 2001, 25)


def labels_to_prove(recall: float, sampling: str, rng: np.random.Generator) -> int | None:
    """At the first look that passes the recall's rows. The gate's other rows can only delay a certificate."""
    humans = (rng.random(POOL) < SHARE).astype(int)
    judges = [(rng.random(POOL) < np.where(humans, recall, 0.01)).astype(int) for _ in range(2)]
    pool = study_of(2, humans, judges[: 2 if sampling == "guided by two" else 1])
    plan, order = (None, rng.permutation(POOL)) if sampling == "random" else guided(pool, rng, to_prove=["class 1"])
    for labelled in LOOKS:
        study = reveal(pool, order[:labelled], plan)
        pairing, judge = Pairing(study), study.judges[0]
        account = ledger.account(study, judge, pairing.eligible(judge))
        if not recalls.row(pairing, judge, pairing.with_humans(judge), account, POLICY, gate_tail(1)).failed:
            return labelled
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=300)
    studies, rng, too_often = parser.parse_args().studies, np.random.default_rng(0), False
    print("| Sampling | Recall 0.79 proven | Median labels for recall 0.95 |\n|---|---|---|")
    for sampling in ("random", "guided by one judge", "guided by two"):
        wrong = float(np.mean([labels_to_prove(FLOOR - 0.01, sampling, rng) is not None for _ in range(studies)]))
        labels = np.median([labels_to_prove(0.95, sampling, rng) or math.inf for _ in range(studies)])
        error = math.sqrt(wrong * (1 - wrong) / studies)
        too_often |= wrong - 2 * error > LIMIT
        print(f"| {sampling} | {wrong:.1%} ± {error:.1%} | {labels:.0f} |", flush=True)
    sys.exit(too_often)


if __name__ == "__main__":
    main()
