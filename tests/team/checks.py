"""What must hold of a project, whatever its team has done. Each check takes the team."""

import io
import json
from collections import Counter, defaultdict
from datetime import timedelta
from functools import wraps
from itertools import compress, islice
from unittest.mock import patch

from django.utils import timezone

from calibration import states
from calibration.models import IMPORTED
from kappadesk.analysis.certification import certify
from kappadesk.audit import verification
from kappadesk.audit.frozen import criteria_of, criterion_of
from kappadesk.domain.reference import Status, resolve
from kappadesk.files import read
from kappadesk.study.stored import study_to_dict
from labeling import blindness, projects, queue, rubrics
from labeling.models import Ending
from reports.confident.final_labels import STATES, final_labels
from reports.loading import cache
from reports.loading.studies import load_study
from reports.models import Spent
from reports.monitoring import deadlines, trends
from reports.signoff import freezing
from reports.signoff import today as frozen_today
from reports.verdicts.reporting import report_on, reports_on, verdicts_on
from server.transfer import archive, importing, restoring
from tests.server.transfer.exports import assessed, exported, verdicts
from tests.team.world import POOR, POOR_MODEL

ALWAYS = []


def always(check):
    """The machine runs this check after every act."""
    ALWAYS.append(check)
    return check


def for_each_criterion(check):
    """The check sees the team turned to each criterion in turn, retired or not."""

    @wraps(check)
    def run(team):
        for number in team.project.criteria.values_list("number", flat=True):
            with team.turned_to(number):
                check(team)

    return run


def assert_same(first, second):
    """A report is too large to print, so this names the first places where the two differ."""
    found = list(islice(_differences(first, second, ()), 4))
    assert not found, "\n".join(found)


def _differences(first, second, path):
    if first == second:
        return
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            yield from _differences(first.get(key, "absent"), second.get(key, "absent"), (*path, key))
    elif isinstance(first, set) and isinstance(second, set):
        yield f"{path}: only one has {sorted(first ^ second, key=repr)[:6]}"
    elif isinstance(first, list) and isinstance(second, list) and first and isinstance(first[0], dict):
        yield from _differences(dict(enumerate(first)), dict(enumerate(second)), path)
    else:
        yield f"{path}: {first!r:.200} is not {second!r:.200}"


@always
@for_each_criterion
def no_poor_judge_is_trusted(team):
    loaded = load_study(team.criterion)
    for judge in filter(None, map(loaded.study.judge, (POOR, POOR_MODEL))):
        certified = certify(loaded.study, judge, loaded.criterion.policy, loaded.project.seed)
        assert certified.ruling.verdict != "trustworthy", (
            f"{judge.name} is trusted on {len(certified.ruling.paired.at)} cases"
        )


@always
@for_each_criterion
def the_cached_study_equals_a_cold_one(team):
    _assert_fresh(lambda: study_to_dict(load_study(team.criterion).study))


def _assert_fresh(read):
    """The cold reading leaves the cache as it was, so that whatever is stale in it stays there to be found."""
    cached = read()
    with patch.object(cache, "_shelves", {}):
        assert_same(cached, read())


@always
def kept_counts_equal_a_recount(team):
    project, votes, rulings = team.project, defaultdict(list), {}
    for label in project.human_labels.filter(superseded=None):
        if label.adjudicated:
            rulings[label.case_id, label.criterion_id] = label.value, label.blind
        elif label.blind:
            votes[label.case_id, label.criterion_id].append(label.value)
    overlap, cases = queue.Overlap.of(project), project.cases.values_list("pk", "draw", "votes", "wanted")
    assert_same(
        {pk: own for pk, _, *own in cases},
        {pk: [min(len(votes[pk, one.pk]) for one in project.asked), overlap.wanted(draw)] for pk, draw, *_ in cases},
    )
    for criterion in project.criteria.all():
        counted = {}
        for pk, *_ in cases:
            ruling, blind = rulings.get((pk, criterion.pk), (None, True))
            if status := resolve(votes[pk, criterion.pk], ruling, blind=blind)[0]:
                counted[pk] = [len(votes[pk, criterion.pk]), status]
        assert_same({pk: own for pk, *own in criterion.tallies.values_list("case", "votes", "status")}, counted)
        voteless = (Status.CANT_TELL, Status.EXCLUDED, Status.NOT_APPLICABLE)
        assert criterion.labelled == sum(status not in voteless for _, status in counted.values())
    assert project.size == len(cases) == project.stored_cases.count()


@always
def each_of_several_criteria_has_a_name(team):
    asked = team.project.asked
    assert len(asked) == 1 or all(criterion.name for criterion in asked)


@always
def the_queue_skips_no_open_case(team):
    project = team.project
    for member in project.members.exclude(cursor=None).exclude(rater__in=team.aside()):
        behind = project.cases.filter(blindness.may_yet_label(member), position__lt=member.cursor)
        assert not [case.name for case in behind if case.shown(project.fields)], member.rater


@always
def no_desk_label_is_lost(team):
    """Each is stored beside the text that was read, and stands unless someone meant to end it."""
    project, aside = team.project, team.aside()
    stored = list(project.human_labels.filter(imported=False).select_related("case", "criterion").order_by("pk"))
    assert team.given <= {(label.rater, label.criterion.number, label.case.name, label.value) for label in stored}
    changed = {one.pk: rubrics.meaning_changed(one) for one in project.criteria.all()}
    latest = {_slot(label): label for label in stored}
    for label in stored:
        assert label.case.shown(project.fields) == {"text": team.world.case(label.case.name)["text"]}
        meant = {
            "": label.superseded is None,
            Ending.WITHDRAWN: label.pk in team.withdrawn,
            Ending.REPLACED: latest[_slot(label)] != label,
            Ending.SENT_BACK: (when := changed[label.criterion_id]) and when > label.created,
            Ending.SET_ASIDE: label.rater in aside,
            Ending.SURPLUS: label.superseded == label.created,
        }
        assert meant[label.ending], (label.case.name, label.rater, label.ending)


@always
def no_vote_of_a_rater_set_aside_counts(team):
    counting = team.project.human_labels.filter(superseded=None, blind=True, adjudicated=False)
    assert not list(counting.filter(rater__in=team.aside()).values_list("case__name", "rater"))


@always
@for_each_criterion
def judges_labels_are_those_of_the_imports_that_stand(team):
    """Whatever was undone, apply those imports in order, each to the version that was then in force."""
    in_force = states.in_force(team.criterion).filter(provider=IMPORTED)
    stored = {each.judge.name: dict(each.labels.values_list("case__name", "value")) for each in in_force}
    given = defaultdict(list)
    for number, row in _imported_rows(team, "judge"):
        given[row["rater"]].append((number, row))
    assert stored.keys() == given.keys()
    for name, rows in given.items():
        assert_same(set(stored[name].items()) - {(row["case_id"], row["label"]) for _, row in rows}, set())
        after, start = team.chosen.get((team.focus, name), (0, {}))
        if numbered := [number for number, row in rows if number > after and row.get("version")]:
            after, start = max(numbered) - 1, {}
        since = {row["case_id"]: row["label"] for number, row in rows if number > after}
        assert_same(stored[name], (stored[name] if start is None else start) | since)


def _imported_rows(team, kind):
    """Each with the number of its import."""
    own = ((number, each) for number, each in team.uploads.items() if each.criterion == team.focus)
    return [(number, row) for number, each in own for row in each.rows if row["kind"] == kind]


@always
@for_each_criterion
def peoples_labels_are_those_of_the_imports_that_stand(team):
    """Whatever was undone, apply those imports in order."""
    criterion, people = team.criterion, {}
    for _, row in _imported_rows(team, "human"):
        counts = row.get("superseded") != "true" and row.get("blind") != "false"
        people[row["case_id"], row["rater"]] = row["label"] if counts else None
    votes = criterion.human_labels.filter(superseded=None, blind=True, adjudicated=False)
    stored = {
        (case, rater): rest for case, rater, *rest in votes.values_list("case__name", "rater", "value", "imported")
    }
    assert {slot: value for slot, (value, imported) in stored.items() if imported and people.get(slot) != value} == {}
    if not rubrics.meaning_changed(criterion):
        ended_here = set(criterion.human_labels.filter(imported=False).values_list("case__name", "rater"))
        missing, aside = {slot for slot, value in people.items() if value} - stored.keys() - ended_here, team.aside()
        assert {(case, rater) for case, rater in missing if rater not in aside} == set()


def _slot(label):
    return (label.case_id, label.criterion_id, *(() if label.adjudicated else (label.rater, label.blind)))


@always
@for_each_criterion
def no_judge_is_trusted_past_a_batch_that_nobody_checked_in_time(team):
    if not deadlines.required(team.criterion):
        return
    project, labelled = team.project, team.criterion.human_labels.values("case__batch").exclude(case__batch=None)
    late = project.batches.filter(created__lt=timezone.now() - timedelta(14)).exclude(pk__in=labelled)
    # A case that was spent on tuning could never count.
    if project.cases.filter(batch__in=late).exclude(pk__in=Spent.objects.values("case")).exists():
        assert all(judge.reasons for judge in verdicts_on(load_study(team.criterion)).values())


# The rest are slower, and are acts of their own.


def the_trend_agrees_with_the_report(team):
    for name, judge in team.report().judges.items():
        points = trends.trend_on(team.criterion, name).points
        assert [(each.name, each.size, each.state) for each in points] == [
            (batch, own.size, own.state) for batch, own in judge.batches.items()
        ]
        assert all(each.rates in ({}, judge.batches[each.name].rates) for each in points)


def the_cached_report_equals_a_cold_one(team):
    _assert_fresh(lambda: team.report().to_dict())
    assert not [name for name in (POOR, POOR_MODEL) if (own := team.report().judges.get(name)) and not own.reasons]


def what_an_undo_gives_back(team):
    """The cases, the labels that stand, and each judge's N and κ."""
    criterion = team.criterion
    standing = team.project.human_labels.filter(superseded=None)
    return {
        "cases": set(criterion.cases.values_list("name", "body", "truth", "typology", "cluster", "batch__name")),
        "people": Counter(standing.values_list("criterion", "case__name", "rater", "value", "blind", "adjudicated")),
        "judges": set(states.in_force(criterion).values_list("judge__name", "labels__case__name", "labels__value")),
        "figures": {name: own.human and (own.human.n, own.human.kappa) for name, own in team.report().judges.items()},
    }


def the_other_criteria(team):
    others = team.project.criteria.exclude(number=team.focus)
    return {each.number: study_to_dict(load_study(each).study) for each in others}


def everything(project):
    return reports_on(project).report.to_dict()


def the_export_agrees(team, format, *, with_cases):
    if not any(map(states.in_force, team.project.asked)):
        return
    expected = verdicts(everything(team.project))
    files = exported(team.project, format)[0 if with_cases else 1 :]
    assert_same(verdicts(assessed(files)), expected)
    copy, _ = importing.create_from("exported", read(files))
    assert_same(verdicts(everything(copy)), expected)
    projects.delete(copy, "admin")


def no_judges_label_is_final_where_it_is_unsure(team):
    final = final_labels(team.criterion)
    by_judge = final.state == list(STATES).index("judge")
    assert all(team.world.is_sure(name) for name in compress(final.pool.cases.ids, by_judge))
    assert final.holds or not by_judge.any()


def the_file_verifies(frozen):
    document = json.loads(freezing.hand_out(frozen, "admin"))
    assert [step.mismatches for step in verification.verify(document) if step.mismatches] == []
    return document


def the_frozen_report_agrees(team, frozen):
    """With the project as it is now, but that a new report is the way out of a stale one."""
    for part in criteria_of(the_file_verifies(frozen)):
        with team.turned_to(criterion_of(part)[0]):
            stated, today = verdicts(part["report"]), verdicts(team.report().to_dict())
        assert stated.keys() == today.keys()
        for name, (verdict, reasons, figures) in today.items():
            assert stated[name][1:] == ([code for code in reasons if code != "stale"], figures)
            assert stated[name][0] == verdict or "stale" in reasons


def a_signature_vouches_only_for_what_holds(team, frozen):
    vouched = {claim.verdict.version for claim in frozen_today.today(frozen).claims if not claim.verdict.part}
    for criterion in team.project.criteria.all():
        for version in vouched.intersection(states.in_force(criterion)):
            today = report_on(criterion).report.judges[version.judge.name]
            assert {reason.code for reason in today.reasons} <= {"stale"}


def a_rejected_judge_is_not_trustworthy(team, frozen):
    rejected = {verdict.version for verdict in frozen.verdicts.all()}
    for criterion in team.project.asked:
        for version in rejected.intersection(states.in_force(criterion)):
            assert report_on(criterion).report.judges[version.judge.name].verdict != "trustworthy"


def the_restored_archive_agrees(team):
    archive.write(team.project, packed := io.BytesIO())
    copy, _ = restoring.restore(packed, "restored")
    assert_same(everything(copy), everything(team.project))
    projects.delete(copy, "admin")
