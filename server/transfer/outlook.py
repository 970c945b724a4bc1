"""What the preview says that an import will do. For a stored project it is read off the import's own plan."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from kappadesk.domain.refusal import Refusal
from kappadesk.domain.wording import listed
from kappadesk.files import Dataset
from labeling.amounts import Wording, worded
from labeling.models import Project
from labeling.snapshots import snapshot
from server.transfer import criterion_changes, field_changes, lease, planning, unnamed_raters
from server.transfer.human_changes import HumanChanges
from server.transfer.judge_changes import JudgeChanges

_CHANGES: Wording = {
    "stored": lambda n: ngettext(
        "{n:,} of the files’ cases is in the project already.",
        "{n:,} of the files’ cases are in the project already.",
        n,
    ),
    "filled": lambda n: ngettext("{n:,} stored case gets its content.", "{n:,} stored cases get their content.", n),
    "content": lambda n: ngettext("{n:,} stored case gets other content.", "{n:,} stored cases get other content.", n),
    "slices": lambda n: ngettext(
        "{n:,} stored case gets another typology, system, task or cluster.",
        "{n:,} stored cases get another typology, system, task or cluster.",
        n,
    ),
    "truth": lambda n: ngettext("{n:,} stored case gets another truth.", "{n:,} stored cases get another truth.", n),
}


class Rater(NamedTuple):
    name: str
    who: str
    # How many of this rater's labels in the files are new, differ from a stored one, and are stored already.
    new: int
    differing: int = 0
    stored: int = 0
    # Only where the files hold several.
    criterion: str = ""


@dataclass
class Outlook:
    counts: dict[str, int]
    raters: list[Rater]
    # Triples of a field's name, whether annotators and judges will see it, and why.
    fields: list[tuple[str, bool, str]]
    changes: list[str] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    changes_nothing: bool = False
    # What an admin should not miss: a field that gives answers away, or that is held back.
    warnings: list[str] = field(default_factory=list)

    @property
    def shows_any(self) -> bool:
        return any(shown for _name, shown, _why in self.fields)

    @property
    def whose(self) -> str:
        """Each name once, though it has labels on several criteria."""
        return listed(list(dict.fromkeys(rater.name for rater in self.raters)))

    @property
    def replaceable(self) -> bool:
        return any(refusal.code in planning.REPLACEABLE for refusal in self.refusals)


def of_new_project(dataset: Dataset) -> Outlook:
    who, raters, notes, refusals = {"human": _("A new person"), "judge": _("A new judge")}, [], [], []
    for one in dataset.criteria:
        naming, about = unnamed_raters.name(None, one, dataset), one.name * (len(dataset.criteria) > 1)
        given = Counter(naming.labels.values("kind", "rater"))
        given.update(one.labels.having(kind="judge").values("kind", "rater"))
        raters += [Rater(name, who[kind], count, criterion=about) for (kind, name), count in sorted(given.items())]
        notes += naming.notes
        if about:
            try:
                criterion_changes.check_scale(one)
            except Refusal as refusal:
                refusals.append(refusal.with_traceback(None))
    counts = dataset.kinds
    return Outlook(
        {"cases": len(dataset.cases)} | {kind: counts[kind] for kind in ("human", "judge", "truth")},
        raters,
        [(one.name, one.shown, one.explain()) for one in field_changes.fields_of(dataset)],
        refusals=[*refusals, *planning.sample_only(dataset), *planning.nothing_shown(dataset)],
        notes=list(dict.fromkeys([*dataset.notes, *notes])),
    )


def of(project: Project, dataset: Dataset, *, replace: bool) -> Outlook:
    with lease.refusing_if_deleted(project), snapshot(project.pk):
        plan = planning.plan(project, dataset, replace=replace)
        raters = [
            rater._replace(criterion=target.given.name * (len(plan.labels) > 1))
            for target, own in zip(plan.targets, plan.labels, strict=True)
            for rater in (*_people(project, own.humans), *map(_judge, own.judges))
        ]
    cases, reasons = plan.cases, plan.fields.reasons
    return Outlook(
        plan.counts,
        raters,
        [(one.name, one.shown, reasons.get(one.name) or one.explain()) for one in plan.fields.given],
        worded(_CHANGES, {"stored": len(cases.pks), "filled": len(cases.filled), **cases.corrected}),
        plan.refusals,
        [note for note in (*dataset.notes, *plan.notes) if note not in plan.fields.notes],
        plan.changes_nothing and not plan.refusals,
        plan.fields.notes,
    )


def _people(project: Project, humans: HumanChanges) -> Iterator[Rater]:
    given, new = (Counter(labels.column("rater")) for labels in (humans.given, humans.new))
    clashing = Counter(label.rater for label in (*humans.clashes, *humans.desk_clashes))
    replaced = Counter(held.rater for held in humans.replaced.values())
    known = dict.fromkeys(project.human_labels.values_list("rater", flat=True).distinct(), _("Imported before"))
    known |= dict.fromkeys(project.members.values_list("rater", flat=True), _("A member of the project"))
    for name, count in sorted(given.items()):
        added, differing = max(0, new[name] - replaced[name]), clashing[name] + replaced[name]
        yield Rater(name, known.get(name, _("A new person")), added, differing, max(0, count - added - differing))


def _judge(changes: JudgeChanges) -> Rater:
    if changes.first:
        who = _("A new judge")
    elif changes.version:
        who = _("A judge, at version {number}").format(number=changes.number)
    else:
        who = _("A judge, as its new version {number}").format(number=changes.number)
    added = changes.given - changes.differing - changes.alike
    return Rater(changes.name, who, added, changes.differing, changes.alike)
