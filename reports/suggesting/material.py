"""All that a search may read. Nothing else in this package passes a case on, so the holdout is kept out here."""

from dataclasses import dataclass

import numpy as np
from django.db.models import F

from calibration.models import Version
from calibration.prompts import Content
from kappadesk.stats.pairs import Pairs
from kappadesk.study.cases import NONE
from kappadesk.study.humans import scale_codes
from kappadesk.study.pairing import Pairing
from labeling.snapshots import snapshot
from reports.loading.studies import load_study
from reports.models import Spent
from reports.suggesting import quotations
from reports.tuning import holdout

# Each promising prompt is run on all of them, so this bounds the cost of a round.
MOST_CASES = 400


@dataclass(frozen=True)
class Answer:
    """What the judge said about a case."""

    # Empty if the call gave no label.
    label: str
    # Its reason, or why there is no label.
    reason: str


@dataclass(frozen=True)
class TuningCase:
    pk: int
    name: str
    content: Content
    reference: str
    notes: list[str]
    # Whether the writer may be shown it. A prompt could give its answer away, so it must want no more labels.
    closed: bool
    # What the version that is to be improved has answered, if it was asked.
    answer: Answer | None


@dataclass(frozen=True, eq=False)
class Material:
    cases: list[TuningCase]
    # Their references as both raters, with the scale's costs and the weights of guided sampling.
    pairs: Pairs


def gather(base: Version, *, spent_only: bool) -> Material:
    """The labelled tuning cases, less the version's worked examples. A search passes `spent_only`."""
    criterion = base.judge.criterion
    with snapshot(criterion.project_id):
        loaded = load_study(criterion, versions=[])
        study, project = loaded.study, loaded.project
        allowed = holdout.split(project).tuning.intersection(loaded.pool.pks[study.reference != NONE].tolist())
        if spent_only:
            allowed &= set(Spent.objects.filter(opening__project=project).values_list("case", flat=True))
        examples = dict(base.examples)
        # The draw is random, so the first cases in its order are a fair sample.
        in_order = criterion.sample.order_by("draw", "pk").values_list("pk", "name")
        pks = [pk for pk, name in in_order if pk in allowed and name not in examples][:MOST_CASES]

        enough = criterion.tallies.filter(case__in=pks, votes__gte=F("case__wanted"))
        closed = set(enough.values_list("case", flat=True))
        answered = base.labels.filter(trial=0, case__in=pks).values_list("case", "value", "reason")
        answers = {pk: Answer(label, reason) for pk, label, reason in answered}
        notes: dict[int, list[str]] = {pk: [] for pk in pks}
        noted = criterion.human_labels.filter(case__in=pks, superseded=None).exclude(note="")
        counting = noted.exclude(rater__in=project.set_aside.values("rater")).order_by("pk")
        written = list(counting.values_list("case", "value", "note"))
        quoting = quotations.of_holdout(project, {note for _, _, note in written}) if spent_only else {}
        for pk, label, note in written:
            if note not in quoting:
                notes[pk].append(f"({label}) {note}")
        cases = [
            TuningCase(
                case.pk,
                case.name,
                content,
                study.scale.labels[study.reference[study.cases.index[case.name]]],
                notes[case.pk],
                case.pk in closed,
                answers.get(case.pk),
            )
            for case in project.cases_among(pks).order_by("pk")
            if (content := case.shown(base.fields))
        ]
    at, pairing = loaded.pool.positions([case.pk for case in cases]), Pairing(study)
    strata = pairing.design.sample(at, at) if pairing.design and cases else None
    reference = study.reference[at].astype(np.intp)
    return Material(cases, pairing.pairs(at, reference, reference, tuple(scale_codes(study.scale)), strata))
