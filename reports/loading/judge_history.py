"""What a version's past adds to its labels: the biases that probes showed, and staleness."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from calibration.models import Version
from kappadesk.analysis import probes
from kappadesk.study.study import Finding, Study
from labeling import raters
from labeling.models import Criterion
from reports.loading import telling_fields, undone
from reports.loading.pool import Pool
from reports.models import FrozenVerdict
from reports.monitoring import deadlines
from reports.signoff.staleness import SignOffs, Stale
from reports.tuning import eligibility, probe_data


@dataclass(frozen=True, eq=False)
class JudgeHistory:
    tuning: eligibility.Tuning
    evidence: probes.Evidence
    probes: tuple[probes.Probe, ...]
    stale: Stale | None
    # Its latest signed verdict, while that holds.
    signed: FrozenVerdict | None


def qualify(
    criterion: Criterion,
    pool: Pool,
    study: Study,
    versions: Mapping[str, Version],
    tunings: Mapping[int, eligibility.Tuning],
) -> tuple[Study, dict[str, JudgeHistory]]:
    """The study with each judge's `findings`, and what they came from, by the judge's name."""
    if not versions:
        return study, {}
    sign_offs, policy = SignOffs(criterion), criterion.policy
    gathered = probe_data.gather(criterion, pool, study, versions)
    left_out = undone.left_out(criterion, pool, study)
    moved = len(raters.unconfirmed(criterion))
    set_aside = (Finding("set_aside", {"cases": moved}, "gated"),) if moved else ()
    late = deadlines.passed(criterion)
    judges, standings = [], {}
    for judge in study.judges:
        version = versions[judge.name]
        tuned, stale = tunings[version.pk], sign_offs.of_version(version)
        probed = probes.probe(study, judge, gathered[judge.name], policy)
        found = probes.findings(study, judge, gathered[judge.name], probed, policy)
        found += undone.findings(criterion, study, judge, left_out) + set_aside
        found += telling_fields.findings(criterion, pool, study, judge, version.pk)
        found += (stale.finding,) if stale else ()
        found += deadlines.findings(criterion, study, judge, late)
        imported = tuple(each for each in judge.findings if each.code not in {own.code for own in found})
        judges.append(replace(judge, findings=found + imported))
        signed = None if stale else next(reversed(sign_offs.signed(version)), None)
        standings[judge.name] = JudgeHistory(tuned, gathered[judge.name], probed, stale, signed)
    return replace(study, judges=tuple(judges)), standings
