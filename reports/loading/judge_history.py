"""What a version's past adds to its labels: the biases that probes showed, and staleness."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from calibration.models import Version
from kappadesk.analysis import probes
from kappadesk.analysis.confident_part import Cut, part_of, passing_cut
from kappadesk.audit.frozen import LAPSES
from kappadesk.study.study import Finding, Judge, Study
from labeling import raters
from labeling.models import Criterion
from reports.loading import cache, telling_fields, undone
from reports.loading.fingerprint import fingerprint
from reports.loading.pool import Pool
from reports.models import FrozenVerdict, Part
from reports.monitoring import deadlines
from reports.signoff.staleness import SignOffs, Stale
from reports.tuning import eligibility, probe_data

_DOUBTS = (telling_fields.CODE, undone.CODE)


@dataclass(frozen=True, eq=False)
class JudgeHistory:
    tuning: eligibility.Tuning
    evidence: probes.Evidence
    probes: tuple[probes.Probe, ...]
    stale: Stale | None
    # Its latest signed verdict, while that holds.
    signed: FrozenVerdict | None
    # Why the latest signed verdict on a part of it is stale.
    part_stale: Stale | None
    # Its judge is one that was last signed off, whether or not that still holds.
    relied_on: bool


def qualify(
    criterion: Criterion,
    pool: Pool,
    study: Study,
    versions: Mapping[str, Version],
    tunings: Mapping[int, eligibility.Tuning],
    part: Part | None = None,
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
        whole, part_stale = replace(judge, findings=found + imported), sign_offs.of_version(version, part=True)
        # A part lapses by its own signatures, and the doubts about people's labels are put to the part itself.
        shared = tuple(each for each in found if each.code not in (*_DOUBTS, *LAPSES))
        against = shared + tuple(each for each in judge.against_parts if each.code not in {own.code for own in shared})
        if doubts := tuple(each for each in found if each.code in _DOUBTS):
            cut = part.cut if part else _cut(criterion, pool, study, replace(whole, part_findings=against))
            against += _doubts(criterion, pool, study, judge, version, left_out, cut) if cut else doubts
        against += (part_stale.finding,) if part_stale else ()
        judges.append(replace(whole, part_findings=None if against == whole.findings else against))
        signed = None if stale else next(reversed(sign_offs.signed(version)), None)
        relied_on = version.judge_id in sign_offs.relied_on
        standings[judge.name] = JudgeHistory(tuned, gathered[judge.name], probed, stale, signed, part_stale, relied_on)
    return replace(study, judges=tuple(judges)), standings


def _cut(criterion: Criterion, pool: Pool, study: Study, judge: Judge) -> Cut | None:
    terms = criterion.policy, criterion.project.seed
    state = fingerprint(study), repr((judge.findings, judge.part_findings)), terms
    name = ("cut in doubt", criterion.pk, judge.name)
    return cache.kept(pool.revision, name, lambda: passing_cut(study, judge, *terms), state)


def _doubts(
    criterion: Criterion, pool: Pool, study: Study, judge: Judge, version: Version, lost: list[undone.Lost], cut: Cut
) -> tuple[Finding, ...]:
    """Whether this part passes only for labels that were undone, or given while a field told the answer."""
    part, known = part_of(study, judge, cut), study.cases.index
    own = [each for each in lost if each.name in part.cases.index or each.name not in known]
    told = telling_fields.findings(criterion, pool, study, judge, version.pk, cut)
    return undone.findings(criterion, part, part.judges[0], own) + told
