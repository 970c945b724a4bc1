"""How often a bad judge is certified because an annotator says "does not apply" of its errors.

    python -m benchmarks.scope [--studies N]

One annotator answers until 400 cases have a label. A second person then checks the answers "does not apply", at random,
until those checks vouch for the rest, and the gate is asked once. The judge gives every case a label.
"""

import argparse
from itertools import product

import numpy as np

from benchmarks.simulation import World
from kappadesk.analysis.certification import certify
from kappadesk.domain.policy import Policy
from kappadesk.domain.reference import ScopeChecks, rarer_votes
from kappadesk.domain.scale import NOT_APPLICABLE, Scale
from kappadesk.study.rows import CaseRow, LabelRow
from kappadesk.study.study import Study

SCALE = Scale(("pass", "fail"))
LABELLED = 400


def trial(world: World, outside: float, dodged: float, rng: np.random.Generator) -> tuple[bool, int]:
    """Whether the judge is certified, and after how many checks.

    The question does not apply to the share `outside` of the cases, and is said not to on `dodged` of the errors.
    """
    most = 10 * LABELLED
    truth = world.humans(most, rng)
    judge, applies = world.judge(truth, rng), rng.random(most) >= outside
    labelled = applies & ((judge == truth) | (rng.random(most) >= dodged))
    cases = range(int(labelled.cumsum().searchsorted(LABELLED)) + 1)

    def answer(case: int, rater: str, gives_label: bool, *, ruling: bool = False) -> LabelRow:
        label = SCALE.labels[truth[case]] if gives_label else NOT_APPLICABLE
        return LabelRow(str(case), rater, "human", label, adjudicated=ruling, simulated=True)

    rows = [LabelRow(str(case), "judge", "judge", SCALE.labels[judge[case]]) for case in cases]
    rows += [answer(case, "annotator", labelled[case]) for case in cases]
    votes = np.bincount(truth[cases][labelled[cases]]).tolist()
    checks = ScopeChecks(said=len(cases) - LABELLED, rarer=rarer_votes(votes))
    for case in cases:
        if not (labelled[case] or checks.vouch):
            rows.append(answer(case, "reviewer", applies[case], ruling=True))
            checks = checks._replace(
                confirmed=checks.confirmed + (not applies[case]), disputed=checks.disputed + int(applies[case])
            )
    study = Study.from_rows(SCALE, [CaseRow(str(case), {}) for case in cases], rows)
    return certify(study, study.judges[0], Policy(), 0).ruling.verdict == "trustworthy", checks.checked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=200)
    studies, rng = parser.parse_args().studies, np.random.default_rng(0)
    print("| Majority | Out of scope | κ 0.55, 60% of errors dodged | Median checks | κ 0.8, honest | Median checks |")
    print("|---" * 6 + "|")
    for majority, outside in product((0.5, 0.9), (0, 0.1, 0.3, 0.6)):
        cells = []
        for kappa, dodged in ((0.55, 0.6), (0.8, 0)):
            certified, checks = np.transpose(
                [trial(World(2, majority, kappa), outside, dodged, rng) for _ in range(studies)]
            )
            cells += [f"{certified.mean():.1%}", f"{np.median(checks):.0f}"]
        print(f"| {majority:.0%} | {outside:.0%} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
