"""What a project takes over from the terms of another project's export."""

import json

from django.utils.translation import gettext as _

from kappadesk.domain.policy import Policy
from kappadesk.files.terms import differences
from kappadesk.study.terms import Terms
from labeling import projects
from labeling.models import Import, Project
from reports.models import ImportedTerms


def notes(project: Project, terms: Terms | None) -> list[str]:
    if terms is None or _takes_policy(project):
        return []
    own = differences(project.criterion.policy, terms.policy)
    sentence = _("This project keeps its own policy, so its verdicts may differ from the export’s: {thresholds}.")
    return [sentence.format(thresholds=own)] if own else []


def write(project: Project, terms: Terms, record: Import) -> None:
    """Call it within the project's turn, before the import is dated, or the record would call the policy late."""
    if _takes_policy(project):
        projects.set_policy(project.criterion, terms.policy, record.actor)
        record.mapping["policy"] = terms.policy != Policy()
    ImportedTerms.objects.create(source=record, text=json.dumps(terms.to_dict()))


def set_the_policy(project: Project, record: Import) -> bool:
    """Whether the policy in force came with this import, and with no other that stands."""
    if not record.mapping.get("policy") or project.events.filter(action="policy_changed", created__gt=record.created):
        return False
    return ImportedTerms.objects.filter(source__project=project, source__undone=None).count() == 1


def give_back(project: Project, actor: str) -> None:
    projects.set_policy(project.criterion, Policy(), actor)
    project.criteria.filter(pk=project.criterion.pk).update(thresholds={})


def _takes_policy(project: Project) -> bool:
    """Whether the project adopts the export's policy: only if it has none, and no label to fit one to."""
    return not (project.criterion.thresholds or project.human_labels.exists() or project.judges.exists())
