"""What exports of other projects held against their judges still holds in the project that they went into."""

import json
from collections.abc import Mapping
from dataclasses import replace

from calibration.models import Version
from kappadesk.audit.frozen import STALE
from kappadesk.study.study import Finding, Study
from kappadesk.study.terms import Terms
from labeling.models import Criterion, Import
from reports.models import ImportedTerms


def store(record: Import, terms: Mapping[Criterion, Terms]) -> None:
    by_number = {str(criterion.number): own.to_dict() for criterion, own in terms.items()}
    ImportedTerms.objects.create(source=record, text=json.dumps({"criteria": by_number}))


def standing(criterion: Criterion) -> dict[int, Terms]:
    """Those of the imports that stand, by each import's primary key."""
    stored = ImportedTerms.objects.filter(source__project=criterion.project, source__undone=None).order_by("pk")
    found = {}
    for source, text in stored.values_list("source", "text"):
        stated = json.loads(text)
        # Those that were stored while a project had one criterion stand bare.
        if own := stated.get("criteria", {"1": stated}).get(str(criterion.number)):
            found[source] = Terms.from_dict(own)
    return found


def applied(criterion: Criterion, study: Study, versions: Mapping[str, Version]) -> Study:
    """A judge's terms hold for the version that their import made, so a later version starts afresh."""
    for source, terms in standing(criterion).items():
        judges = {
            name: replace(own, findings=tuple(map(_as_here, own.findings)))
            for name, version in versions.items()
            if version.source_id == source and (own := terms.judges.get(version.judge.name_in(terms.judges)))
        }
        study = replace(terms, judges=judges).applied_to(study)
    return study


def _as_here(finding: Finding) -> Finding:
    """Imported labels cannot be asked for again, so only fresh ones end their staleness."""
    return finding._replace(values=finding.values | {"step": "upload"}) if finding.code == STALE else finding
