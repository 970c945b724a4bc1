"""Making and trying a better version of a judge."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from django.utils.translation import gettext as _

from calibration import runs, states, versions
from calibration.models import Judge, Run, Version
from kappadesk.domain.refusal import Refusal
from kappadesk.study.cases import NONE
from labeling import locking
from labeling.models import Criterion, Member
from reports.loading.studies import load_study
from reports.signoff.staleness import SignOffs
from reports.tuning import holdout


class Labelled(NamedTuple):
    """Primary keys of the cases that people have labelled."""

    tuning: list[int]
    everything: list[int]


def labelled(criterion: Criterion) -> Labelled:
    project = criterion.project
    tuning = holdout.split(project).tuning
    pks = list(criterion.sample.values_list("pk", flat=True))
    return Labelled([pk for pk in pks if pk in tuning], pks)


def revise(
    member: Member,
    judge: Judge,
    base: int,
    prompt: str,
    kept: Sequence[str],
    added: Sequence[int],
    *,
    tuning_only: bool,
) -> Run:
    """Make the next version and start its run, or neither.

    `base` is the number of the version that was edited, which must still be the latest.
    `kept` names the latest version's examples that stay. `added` are the keys of cases that become examples, with
    their human reference as the label.
    """
    examples = [example for example in judge.latest.examples if example[0] in kept] + _examples(
        member, judge.criterion, added
    )
    with locking.turn(member.project):
        if (latest := judge.latest).number != base:
            sentence = _("{author} has since made version {number}. Save again to replace its prompt.")
            raise Refusal("edited_meanwhile", sentence, author=latest.author, number=latest.number)
        if tuning_only:
            # Only a try on spent cases is free.
            holdout.open_tuning(member.project, member.name)
        version = versions.new_version(judge, member.name, prompt=prompt, examples=examples)
        return run(version, member.name, tuning_only=tuning_only)


def run_afresh(judge: Judge, actor: str) -> Run:
    """The way on after drift: the same prompt as a new version, whose labels are today's model's."""
    with locking.turn(judge.project):
        drifted = states.current(judge)
        if not (drifted and SignOffs(judge.criterion).drift(drifted)):
            sentence = _("This judge’s version in force has not drifted, so there is no need to ask it afresh.")
            raise Refusal("not_drifted", sentence)
        return run(versions.new_version(judge, actor, base=drifted, again=True), actor, tuning_only=False)


def run(version: Version, actor: str, *, tuning_only: bool) -> Run:
    """Have it label the cases that people have labelled, which is all that a verdict needs."""
    cases = labelled(version.judge.criterion)
    if not cases.everything:
        raise Refusal("no_labels", _("People have labelled no case yet. Label some first."))
    if tuning_only and not cases.tuning:
        raise Refusal("no_tuning_labels", _("People have labelled no tuning case yet. Label some first."))
    return runs.start(version, actor, cases=cases.tuning if tuning_only else cases.everything)


def _examples(member: Member, criterion: Criterion, keys: Sequence[int]) -> list[list[str]]:
    if not keys:
        return []
    loaded = load_study(criterion, versions=[])
    pks = sorted(loaded.project.cases.filter(key__in=keys).values_list("pk", flat=True))
    at = loaded.pool.positions(pks)
    references = loaded.study.reference[at]
    # An example puts its human label before whoever reads the prompt.
    if len(pks) < len(set(keys)) or np.any(references == NONE) or holdout.show(member, pks).blinded:
        sentence = _("One of those examples has no human reference that you may see. Reload the page.")
        raise Refusal("example_hidden", sentence)
    labels = [loaded.criterion.labels[code] for code in references.tolist()]
    return [[name, label] for name, label in zip(loaded.pool.ids(pks), labels, strict=True)]
