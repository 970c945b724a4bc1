"""Finding a judge by its name, and changing that."""

from django.utils.translation import gettext as _

from calibration.models import Judge
from kappadesk.domain.raters import is_reserved
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line
from labeling import locking, log
from labeling.models import Criterion, Project

MAX_NAME_LENGTH = 150


def named(project: Project, name: str, criterion: Criterion | None = None) -> list[Judge]:
    """The judges of this name, one for each criterion that has one. Raises Refusal if there is none."""
    judges = [judge for each in ([criterion] if criterion else project.asked) for judge in each.judges.all()]
    if found := [judge for judge in judges if name in judge.names]:
        return found
    if known := ", ".join(sorted({judge.name for judge in judges})):
        sentence = _("{project} has no judge “{name}”. Its judges are: {known}.")
    else:
        sentence = _("{project} has no judge “{name}”. Add one with `kappadesk judge add`.")
    raise Refusal("no_such_judge", sentence, project=project.slug, name=one_line(name), known=one_line(known))


def bearer(criterion: Criterion, name: str) -> Judge | None:
    """The judge that has this name, or had it."""
    return next((judge for judge in criterion.judges.all() if name.strip() in judge.names), None)


def free_name(criterion: Criterion, name: str, judge: Judge | None = None) -> str:
    """The name as it is stored. Raises Refusal unless this judge, or a new one, may have it."""
    name = name.strip()
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise Refusal("bad_name", _("A judge’s name is one line of 1 to 150 characters."))
    if is_reserved(name):
        sentence = _("“{name}” stands for those labels in a report, so no judge can have that name.")
        raise Refusal("reserved_name", sentence, name=name)
    other = bearer(criterion, name)
    if other is None or other == judge:
        return name
    if other.name != name:
        sentence = _("“{name}” is a former name of “{judge}”, and earlier records still use it. Choose another name.")
    elif other.retired:
        sentence = _("A retired judge is called “{name}”. Bring it back, or choose another name.")
    else:
        sentence = _("There is already a judge called “{name}”. Make a new version of it, or choose another name.")
    raise Refusal("name_taken", sentence, name=name, judge=other.name)


def rename(judge: Judge, name: str, actor: str) -> None:
    with locking.turn(judge.project) as project:
        judge.refresh_from_db(fields=["name", "former_names"])
        old, new = judge.name, free_name(judge.criterion, name, judge)
        if new != old:
            judge.name, judge.former_names = new, [each for each in judge.names if each != new]
            judge.save(update_fields=["name", "former_names"])
            log.record(project, actor, "judge_renamed", old=old, **judge.in_log)
