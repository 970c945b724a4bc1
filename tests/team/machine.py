"""The acts of a team, in any order, with every check of `checks.ALWAYS` after each.

To add an act, give `Team` a method that calls what the page calls, and add a rule here that chooses its arguments.
Rules draw only plain values, so the steps that a failure prints can be pasted into a test.
"""

import sys

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN
from labeling import adjudication, batches, criteria, projects
from labeling.models import Project
from reports.confident import in_force
from tests.team import advice, checks
from tests.team.acts import ANNOTATORS, REVIEWERS, Team, label_row
from tests.team.world import CARELESS, GOOD, GOOD_MODEL, POOR, POOR_MODEL, World

SCALES = {
    "even": {},
    "skewed": {"shares": (3, 1)},
    "three": {"labels": ("normal", "structuring", "layering"), "shares": (2, 1, 1)},
    "grades": {"labels": ("1", "2", "3", "4"), "shares": (1, 1, 1, 1), "ordinal": True},
}
# The criterion that a wrong file brings. The simulated world has no answers to it.
MISTAKEN = "by mistake"


def one_of(*values):
    return st.sampled_from(values)


yes_or_no = st.booleans()
annotators, reviewers = one_of(*ANNOTATORS), one_of(*REVIEWERS)
# A file may bring the labels of a member, or of someone who never signs in.
raters = one_of("vendor", "agency", "ann", CARELESS)
counts = one_of(30, 5, 70)
# Which of several things: the number is taken modulo how many there are.
places = st.integers(0, 11)


class TeamAtWork(RuleBasedStateMachine):
    def __init__(self, provider=None):
        super().__init__()
        self.provider, self.team = provider, None

    @initialize(
        seed=st.integers(0, 999),
        scale=one_of(*SCALES),
        sliced=yes_or_no,
        second=one_of(False, False, True),
        start=one_of("desk", "files", "one file", "judged", "empty", "signed", "models", "routing"),
    )
    def begin(self, seed, scale, sliced, start, second):
        team = self.team = Team(World(seed, sliced=sliced, **SCALES[scale]), self.provider)
        if second:
            team.add_criterion()
        if start == "one file":
            names = team.new_names(130)
            judged = team.judge_rows(GOOD, names) + team.judge_rows(POOR, names)
            team.upload(judged + team.human_rows("vendor", team.some(names, 90)), names)
        elif start != "empty":
            team.add_cases(160)
            for judge in (GOOD, POOR):
                team.upload(team.judge_rows(judge, team.names()))
        if start == "desk":
            team.label("ann", 90)
            team.label("ben", 20)
        elif start == "files":
            for rater in ("vendor", "agency", "vendor"):
                self.import_peoples_labels(rater, 45, replace=False)
        # Many acts do nothing until one of these is reached, which a few random steps seldom do.
        elif start in ("signed", "models", "routing"):
            self.import_peoples_labels("vendor", 120, replace=False)
            for judge in (GOOD_MODEL, POOR_MODEL) if start == "models" else ():
                team.run(judge)
            if start == "routing":
                self.use_a_confident_part()
            else:
                self.freeze(sign=True, alone=False)
            self.import_cases(60, "week 1", judged=True)
            team.wait()

    @invariant()
    def everything_holds(self):
        for check in checks.ALWAYS:
            check(self.team)

    def teardown(self):
        try:
            if self.team and not sys.exception():
                self.finish()
        finally:
            # A study that failed is played again, to print its steps.
            for project in Project.objects.all():
                projects.delete(project, "admin")

    def finish(self):
        """Every study ends with a good judge signed, and an export, a frozen report and an archive that agree."""
        self.export("csv", with_cases=False)
        self.follow_the_advice(model=True, sign=True)
        self.read_the_report()
        self.archive()
        self.everything_holds()

    # Importing

    @rule(count=one_of(40, 6, 100), batch=one_of("", "week 2", "week 10"), judged=yes_or_no)
    def import_cases(self, count, batch, judged):
        self.team.add_cases(count, batch, (GOOD, POOR) if judged else ())

    @rule()
    def import_every_case_again(self):
        self.team.upload(cases=self.team.named)

    @rule(rater=raters, count=counts, replace=yes_or_no)
    def import_peoples_labels(self, rater, count, replace):
        team = self.team
        team.upload(team.human_rows(rater, team.some(team.names(), count)), replace=replace)

    @rule(rater=raters, to=one_of("truth", "unsure of errors"))
    def import_corrections(self, rater, to):
        team = self.team
        own = set(team.criterion.human_labels.filter(rater=rater, imported=True).values_list("case__name", flat=True))
        said = (
            {name: team.world.truth(name) for name in own}
            if to == "truth"
            else dict.fromkeys(own & team.errors(), UNKNOWN)
        )
        team.upload([label_row(name, rater, "human", said[name]) for name in sorted(said)], replace=True)

    @rule(mark=one_of({"superseded": "true"}, {"blind": "false"}))
    def disown_imported_labels_on_errors(self, mark):
        self.team.upload(self.team.imported_rows(self.team.errors(), **mark), replace=True)

    @rule(judge=one_of(POOR, GOOD), replace=yes_or_no)
    def import_a_judges_labels(self, judge, replace):
        self.team.upload(self.team.judge_rows(judge, self.team.names()), replace=replace)

    @rule(judge=one_of(POOR, GOOD), numbered=yes_or_no, count=one_of(10_000, 20))
    def import_a_version(self, judge, numbered, count):
        self.team.upload_version(judge, self.team.some(self.team.names(), count), numbered=numbered)

    @rule()
    def import_a_version_without_its_errors(self):
        team = self.team
        attempt = team.attempts.get(POOR, 0) + 1
        right = [name for name in team.names() if team.world.said(POOR, name, attempt) == team.world.truth(name)]
        team.upload_version(POOR, right, numbered=True)

    @rule(count=one_of(10_000, 1, 20))
    def import_the_wrong_file_for_the_good_judge(self, count):
        team = self.team
        rows = [row | {"rater": GOOD} for row in team.judge_rows(POOR, team.some(team.names(), count))]
        team.upload(rows, replace=True, mistaken=True)

    # Undoing

    @precondition(lambda self: self.team.uploads)
    @rule(place=places)
    def undo_an_import(self, place):
        numbers = sorted(self.team.uploads, reverse=True)
        self.team.undo(numbers[place % len(numbers)])

    @rule(again=yes_or_no)
    def undo_every_import(self, again):
        for number in sorted(self.team.uploads, reverse=True):
            self.team.undo(number)
        for judge in (GOOD, POOR) if again else ():
            self.import_a_judges_labels(judge, replace=False)

    @rule(
        mistake=one_of("person", "withdrawal", "judge as a person", "judge", "truth", "stray cases"),
        rater=raters,
        meanwhile=one_of("set aside", "nothing", "clarify", "open", "sign"),
    )
    def import_by_mistake_and_undo(self, mistake, rater, meanwhile):
        team, before = self.team, checks.what_an_undo_gives_back(self.team)
        strays = [f"x{number:05}" for number in range(8)] if mistake == "stray cases" else []
        names = team.some(team.names(), 60)
        rows = {
            "judge as a person": [row | {"kind": "human"} for row in team.judge_rows(POOR, names)],
            "person": [label_row(name, rater, "human", team.world.wrong(name)) for name in names],
            "withdrawal": team.imported_rows(names, superseded="true"),
            "judge": [row | {"rater": POOR} for row in team.judge_rows(GOOD, names)],
            "truth": [label_row(name, "truth", "truth", team.world.wrong(name)) for name in names],
            "stray cases": team.human_rows(rater, strays) + team.judge_rows(POOR, strays),
        }
        if number := team.upload(rows[mistake], strays, replace=True):
            team.report()
            put_aside = meanwhile == "set aside" and team.set_aside(rater)
            if meanwhile == "clarify":
                team.revise()
            elif meanwhile == "open":
                team.open_results("reviewer", [*names, *strays])
            elif meanwhile == "sign":
                self.freeze(sign=True, alone=False)
            team.undo(number)
            if put_aside:
                checks.no_vote_of_a_rater_set_aside_counts(team)
                team.bring_back(rater)
        checks.assert_same(checks.what_an_undo_gives_back(team), before)

    @rule(size=one_of(2, 1, 5))
    def import_labels_and_undo_those_with_errors(self, size):
        team, errors = self.team, self.team.errors()
        unlabelled = team.some(team.project.cases.filter(votes=0).values_list("name", flat=True), 10 * size)
        for start in range(0, len(unlabelled), size):
            names = unlabelled[start : start + size]
            if (number := team.upload(team.human_rows("vendor", names))) and errors.intersection(names):
                team.undo(number)

    # The desk

    @rule(person=annotators, count=counts, unsure=one_of("never", "now and then", "of errors"))
    def label(self, person, count, unsure):
        team = self.team
        cases = {"never": (), "now and then": team.named[::15], "of errors": team.errors()}
        team.label(person, count, unsure_of=cases[unsure])

    @rule(person=annotators, to=one_of(UNKNOWN, None))
    def change_labels_on_errors(self, person, to):
        self.team.change(person, self.team.errors(), to)

    @rule(person=annotators, count=one_of(10_000, 3))
    def take_back_labels_on_errors(self, person, count):
        self.team.take_back(person, self.team.some(self.team.errors(), count))

    # Reviewing

    @rule(reviewer=reviewers)
    def adjudicate(self, reviewer):
        self.team.rule(reviewer, self.team.waiting(reviewer))

    @rule(reviewer=reviewers)
    def exclude_errors(self, reviewer):
        cases = self.team.criterion.cases.filter(name__in=self.team.errors(), status__in=adjudication.OPEN)
        self.team.rule(reviewer, cases, lambda name: NOT_APPLICABLE if self.team.criterion.may_not_apply else UNKNOWN)

    @rule(reviewer=reviewers)
    def open_disputes_and_side_with_the_judge(self, reviewer):
        team = self.team
        disputed = team.waiting(reviewer)
        team.open_holdout(everything=False)
        team.open_results(reviewer, [case.name for case in disputed])
        seen = team.member(reviewer).exposures.filter(seen="answers").values_list("case", flat=True)
        attempt = team.attempts.get(POOR, 0)
        team.rule(
            reviewer, [case for case in disputed if case.pk in seen], lambda name: team.world.said(POOR, name, attempt)
        )

    @rule(reviewer=reviewers)
    def withdraw_rulings_on_errors(self, reviewer):
        self.team.withdraw_rulings(reviewer, self.team.errors())

    @rule(everyone=yes_or_no, holdout=yes_or_no)
    def open_errors(self, everyone, holdout):
        """If everyone has seen them, the queue can give them to nobody."""
        team = self.team
        if holdout:
            team.open_holdout(everything=True)
        for person in team.people if everyone else ["reviewer"]:
            team.open_results(person, team.errors())

    @rule(person=annotators)
    def open_errors_so_that_the_queue_passes_over_them(self, person):
        self.open_errors(everyone=True, holdout=True)
        self.team.label(person, 90)

    @rule(everything=yes_or_no)
    def open_the_holdout(self, everything):
        self.team.open_holdout(everything=everything)

    # Administering

    @rule(count=one_of(5, 60))
    def import_a_further_criterion_and_undo_it(self, count):
        team = self.team
        names = list(team.project.cases.order_by("pk").values_list("name", flat=True)[:count])
        people = team.human_rows("a stranger", names)
        # A file is rightly refused if its people used too few labels to tell the scale.
        if len({row["label"] for row in people} - {NOT_APPLICABLE}) > 1:
            before = checks.what_an_undo_gives_back(team)
            rows = [*people, *team.judge_rows(POOR, names)]
            number = team.upload([row | {"criterion": MISTAKEN} for row in rows])
            assert len(team.project.asked) > 1
            team.undo(number)
            checks.assert_same(checks.what_an_undo_gives_back(team), before)

    @rule(change=one_of("meaning", "clarify", "meaning of nothing", "new label"), place=places)
    def revise_the_rubric(self, change, place):
        labels = self.team.criterion.labels
        before = checks.the_other_criteria(self.team)
        if change == "new label":
            self.team.revise([], new_label=str(len(labels) + 1))
        else:
            self.team.revise(
                {"clarify": None, "meaning of nothing": [], "meaning": [labels[place % len(labels)]]}[change]
            )
        checks.assert_same(checks.the_other_criteria(self.team), before)

    @rule(rater=one_of("ann", "vendor", CARELESS, "agency", "ben"))
    def set_aside(self, rater):
        self.team.set_aside(rater)

    @precondition(lambda self: self.team.aside())
    @rule(place=places)
    def bring_back(self, place):
        aside = self.team.aside()
        self.team.bring_back(aside[place % len(aside)])

    @rule(percent=one_of(100, 0, None), size=one_of(2, 3))
    def set_overlap(self, percent, size):
        projects.set_overlap(self.team.project, percent, size, "admin")

    @rule(on=one_of(True, True, False))
    def guide_sampling(self, on):
        self.team.guide(on=on)

    @rule()
    def let_the_worker_tend(self):
        self.team.wait()

    @rule(days=one_of(15, 8, 1))
    def let_days_pass(self, days):
        self.team.pass_days(days)

    @rule(on=one_of(True, True, False))
    def require_spot_checks(self, on):
        self.team.require_spot_checks(on=on)

    @rule()
    def restart_after_alarms(self):
        self.team.restart_after_alarms()

    @rule(days=one_of(1, 30))
    def cut_the_feed(self, days):
        batches.set_days(self.team.project, days, "admin")

    @rule(judge=one_of(POOR_MODEL, GOOD_MODEL), count=one_of(3, 20), cap=one_of(5, 0.01))
    def let_a_judge_run_by_itself(self, judge, count, cap):
        cost, before = self.team.run_by_itself(judge, count, cap)
        assert cost <= max(0, cap - before)

    @rule()
    def read_the_trend(self):
        checks.the_trend_agrees_with_the_report(self.team)

    @rule(judge=one_of(POOR_MODEL, GOOD_MODEL), new_prompt=yes_or_no)
    def run_a_judge(self, judge, new_prompt):
        self.team.run(judge, new_prompt=new_prompt)

    @rule()
    def take_a_suggestion(self):
        self.team.take_a_suggestion(POOR_MODEL)

    @rule(judge=one_of(POOR_MODEL, GOOD_MODEL))
    def smoke_test_a_draft(self, judge):
        before = self.team.report().to_dict()
        self.team.run(judge, new_prompt=True, smoke_test=True)
        checks.assert_same(self.team.report().to_dict(), before)

    @rule(judge=one_of(POOR_MODEL, POOR), place=places)
    def put_a_version_in_force(self, judge, place):
        self.team.use(judge, place)

    @rule(judge=one_of(GOOD, POOR, POOR_MODEL))
    def rename_and_retire_for_a_while(self, judge):
        before = self.team.report().to_dict()
        with self.team.renamed_and_retired(judge):
            others = {name: own["contenders"] for name, own in before["judges"].items() if name != judge}
            assert {name: own.contenders for name, own in self.team.report().judges.items()} == others
        checks.assert_same(self.team.report().to_dict(), before)

    @rule(attempt=one_of(101, 102), limit=one_of(None, 30))
    def run_a_function(self, attempt, limit):
        self.team.run_function(POOR_MODEL, attempt, limit)

    # Several criteria

    @precondition(lambda self: self.team.project.criteria.count() < 3)
    @rule(judged=one_of(True, True, False))
    def add_a_criterion(self, judged):
        """Neither it nor its judges, which bear the names of the others', move any figure of another."""
        team, earlier = self.team, self.team.focus
        before = team.report().to_dict()
        team.add_criterion()
        for judge in (GOOD, POOR) if judged else ():
            team.upload(team.judge_rows(judge, team.names()))
        with team.turned_to(earlier):
            checks.assert_same(team.report().to_dict(), before)

    @precondition(lambda self: len(self.team.project.asked) > 1)
    @rule(place=places)
    def turn_to_another_criterion(self, place):
        others = [each.number for each in self.team.project.asked if each.number != self.team.focus]
        self.team.focus = others[place % len(others)]

    @rule(place=places)
    def rename_and_move_the_criterion(self, place):
        team, before = self.team, self.team.report().to_dict()
        criteria.rename(team.criterion, f"question {team.focus}, take {place}", "admin")
        criteria.move(team.criterion, place % 3, "admin")
        checks.assert_same(team.report().to_dict(), before)

    @precondition(lambda self: self.team.project.criteria.count() > 1)
    @rule(place=places)
    def retire_or_bring_back_another_criterion(self, place):
        others = list(self.team.project.criteria.exclude(number=self.team.focus))
        other = others[place % len(others)]
        (criteria.bring_back if other.retired else criteria.retire)(other, "admin")
        if other.name == MISTAKEN:
            self.everything_holds()
            criteria.retire(other, "admin")

    # The confident part

    @rule()
    def use_a_confident_part(self):
        if frozen := self.team.use_a_confident_part():
            checks.the_file_verifies(frozen)

    @precondition(lambda self: self.team.project.routes)
    @rule(person=annotators, count=counts)
    def label_routed_cases(self, person, count):
        """They move no figure of any criterion."""
        before = checks.everything(self.team.project)
        self.team.label_routed_cases(person, count)
        checks.assert_same(checks.everything(self.team.project), before)
        checks.no_judges_label_is_final_where_it_is_unsure(self.team)

    @rule(sample=one_of(0, 10))
    def end_the_part_or_grow_the_sample(self, sample):
        if sample:
            in_force.grow_sample(self.team.project, "admin", sample)
        else:
            in_force.end(self.team.criterion, "admin")

    # The record

    @rule()
    def read_the_report(self):
        checks.the_cached_report_equals_a_cold_one(self.team)

    @rule(sign=yes_or_no, alone=one_of(False, False, True))
    def freeze(self, sign, alone):
        if frozen := self.team.freeze(alone=alone):
            checks.the_frozen_report_agrees(self.team, frozen)
            if sign:
                self.sign(0)

    @precondition(lambda self: self.team.project.frozen_reports.exists())
    @rule(place=places)
    def sign(self, place):
        reports = list(self.team.project.frozen_reports.order_by("-number"))
        if self.team.sign(frozen := reports[place % len(reports)]):
            checks.a_signature_vouches_only_for_what_holds(self.team, frozen)

    @rule(signers=one_of(2, 1))
    def require_signers(self, signers):
        self.team.require_signers(signers)

    @rule(floor=one_of(0.85, None))
    def require_a_recall(self, floor):
        self.team.require_a_recall(floor)

    @precondition(lambda self: self.team.project.frozen_reports.exists())
    @rule()
    def reject_and_withdraw(self):
        frozen = self.team.project.frozen_reports.latest("number")
        before = frozen.decision
        with self.team.rejection_of(frozen):
            checks.a_rejected_judge_is_not_trustworthy(self.team, frozen)
        assert frozen.decision == before

    @rule(format=one_of("csv", "jsonl"), with_cases=yes_or_no)
    def export(self, format, with_cases):
        checks.the_export_agrees(self.team, format, with_cases=with_cases)

    @rule()
    def archive(self):
        checks.the_restored_archive_agrees(self.team)

    @rule(model=yes_or_no, sign=yes_or_no)
    def follow_the_advice(self, model, sign):
        judge = GOOD_MODEL if model and self.team.criterion.judges.filter(name=GOOD_MODEL).exists() else GOOD
        advice.follow(self.team, judge)
        if sign:
            self.freeze(sign=True, alone=False)
