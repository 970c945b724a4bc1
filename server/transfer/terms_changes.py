"""What a project takes over from the terms of another project's export."""

from collections.abc import Mapping

from django.utils.translation import gettext as _

from kappadesk.domain.policy import Policy
from kappadesk.files.terms import differences
from kappadesk.study.terms import Terms
from labeling import projects
from labeling.models import Criterion, Import, Project
from reports.loading import imported_terms


def notes(criterion: Criterion, terms: Terms | None) -> list[str]:
    if terms is None or _takes_policy(criterion):
        return []
    own = differences(criterion.policy, terms.policy)
    sentence = _("This project keeps its own policy, so its verdicts may differ from the export’s: {thresholds}.")
    return [sentence.format(thresholds=own)] if own else []


def write(terms: Mapping[Criterion, Terms], record: Import) -> None:
    """Call it within the project's turn, before the import is dated, or the record would call the policy late."""
    for criterion, own in terms.items():
        if _takes_policy(criterion):
            projects.set_policy(criterion, own.policy, record.actor)
            if own.policy != Policy():
                record.mapping.setdefault("policy", []).append(criterion.number)
    imported_terms.store(record, terms)


def policies_set(project: Project, record: Import) -> list[Criterion]:
    """The criteria whose policy in force came with this import, and with no other that stands."""
    # Before a project could have several, this was only true or false.
    numbers = [1] if (stored := record.mapping.get("policy")) is True else stored or []
    changed = project.events.filter(action="policy_changed", created__gt=record.created).values_list(
        "values", flat=True
    )
    return [
        one
        for one in project.criteria.filter(number__in=numbers)
        if len(imported_terms.standing(one)) == 1
        and not any(values.get("criterion", "") in ("", one.name) for values in changed)
    ]


def give_back(criterion: Criterion, actor: str) -> None:
    projects.set_policy(criterion, Policy(), actor)
    Criterion.objects.filter(pk=criterion.pk).update(thresholds={})


def _takes_policy(criterion: Criterion) -> bool:
    """Whether it adopts the export's policy: only if it has none, and no label to fit one to."""
    return not (criterion.thresholds or criterion.human_labels.exists() or criterion.judges.exists())
