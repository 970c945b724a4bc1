"""From the database to a part of a judge, with its cut fixed."""

from dataclasses import replace
from typing import NamedTuple

from kappadesk.analysis import probes
from kappadesk.analysis.assessment import Assessment
from kappadesk.analysis.certification import assess_judges
from kappadesk.analysis.confident_part import fixed_part, inside, with_cut
from kappadesk.study.study import Study
from reports.loading import cache
from reports.loading.fingerprint import fingerprint
from reports.loading.studies import Loaded, load_study
from reports.models import Part
from reports.monitoring import deadlines


class LoadedPart(NamedTuple):
    # The judge alone, on all cases, with the confidences that the cut is about and all that holds against the part.
    whole: Loaded
    # The same on the part's cases.
    study: Study


def load_part(part: Part) -> LoadedPart:
    with cache.reading(part.version.judge.project_id):
        loaded = load_study(part.version.judge.criterion, versions=part.versions.values(), part=part)
        criterion, name, cut = loaded.criterion, part.version.judge.name, part.cut
        found, policy, history = loaded.study.judge(name), criterion.policy, loaded.standings[name]
        assert found is not None
        judge = with_cut(loaded.study, found, cut)
        whole = replace(loaded.study, judges=(judge,))
        study = cache.kept(
            loaded.pool.revision,
            ("part", part.version_id),
            lambda: fixed_part(whole, cut, policy, loaded.project.seed),
            (fingerprint(whole), cut, policy),
        )
        late = deadlines.findings(criterion, study, study.judges[0], deadlines.passed(criterion))
    evidence = history.evidence.of(inside(whole, judge, cut))
    probed = probes.probe(study, study.judges[0], evidence, policy)
    own = probes.findings(study, study.judges[0], evidence, probed, policy) + late
    codes = {each.code for each in own}
    against, carried = (
        own + tuple(each for each in findings if each.code not in codes)
        for findings in (judge.against_parts, study.judges[0].findings)
    )
    history = replace(history, evidence=evidence, probes=probed)
    whole = replace(whole, judges=(replace(judge, part_findings=against),))
    return LoadedPart(
        replace(loaded, study=whole, versions={name: part.version}, standings={name: history}),
        replace(study, judges=(replace(study.judges[0], findings=carried),)),
    )


def assess(loaded: LoadedPart) -> Assessment:
    """Today's verdict on the part."""
    (name, version), study = next(iter(loaded.whole.versions.items())), loaded.study
    terms = loaded.whole.criterion.policy, loaded.whole.project.seed
    return cache.kept(
        loaded.whole.pool.revision,
        ("verdict on a part", version.pk),
        lambda: assess_judges(study, *terms)[name],
        (fingerprint(study), terms),
    )
