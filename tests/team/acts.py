"""A team at work on one project. Each act calls what its page calls, and keeps what the checks need to know."""

import csv
import io
import itertools
import re
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from django.db.models import F

from calibration import costs, functions, runs, states, versions
from calibration import names as judge_names
from calibration.models import IMPORTED, Version
from calibration.providers.prices import Price
from kappadesk.domain.refusal import Refusal
from kappadesk.domain.scale import UNKNOWN
from kappadesk.files import File
from labeling import adjudication, blindness, criteria, labels, projects, queue, raters, rubrics
from labeling.models import Member, Project, Seen
from reports.cases import consent, drilldown
from reports.confident import choosing, in_force
from reports.loading.studies import load_study
from reports.models import Suggestion
from reports.monitoring import allowance, auto_runs, options, overdue, restarting
from reports.sampling import guidance, spot_checks
from reports.signoff import freezing, signing
from reports.suggesting import suggestions
from reports.tuning import holdout, revisions
from reports.verdicts.reporting import report_on
from server.transfer import importing, undoing
from tests import build
from tests.provider import Says
from tests.reports.scene import finish_runs
from tests.reports.suggesting.conftest import finish
from tests.team.world import CARELESS, GOOD, POOR, SURE, name_of

ANNOTATORS = ("ann", "ben", CARELESS)
REVIEWERS = ("reviewer", "reviewer2")


class Upload(NamedTuple):
    """What an import that stands said, as label rows."""

    rows: list[dict]
    criterion: int
    # It is wrong, and the team will undo it when told to improve the judge.
    mistaken: bool = False


class Chosen(NamedTuple):
    """An uploaded version that was put in force on purpose."""

    # The latest import at that time.
    after: int
    # By case. None once an earlier import is undone: its labels may be in any version.
    labels: dict[str, str] | None


@contextmanager
def may_be_refused(*codes):
    """The page would show these refusals, and the team would go on. Any other is a fault."""
    try:
        yield
    except Refusal as refusal:
        if refusal.code not in codes:
            raise


def as_file(name, rows):
    writer = csv.DictWriter(text := io.StringIO(), list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    return File(name, text.getvalue().encode())


def label_row(case, rater, kind, label, **more):
    return {"case_id": case, "rater": rater, "kind": kind, "label": label, "simulated": "true"} | more


class Team:
    def __init__(self, world, provider=None):
        self._world, self.provider = world, provider
        # The number of the criterion that its acts are about.
        self.focus = 1
        self.pk = projects.create("team", world.scale, text="What happened?", seed=world.seed, simulated=True).pk
        self.people = []
        for name in ("admin", *REVIEWERS, *ANNOTATORS):
            self.invite(name)
        self.uploads: dict[int, Upload] = {}
        # By criterion and judge.
        self.chosen: dict[tuple[int, str], Chosen] = {}
        # Every case that was ever uploaded, and the attempt that each uploaded judge is at.
        self.named, self._attempts = [], {}
        # Each label that the desk accepted, as (person, criterion, case, value); and the keys of those taken back.
        self.given, self.withdrawn = set(), set()
        self._choices = world.chance("choices")

    # A page reads the project and the member afresh for each request, and so does each act.

    @property
    def project(self):
        return Project.objects.get(pk=self.pk)

    @property
    def criterion(self):
        return next(each for each in self.project.criteria.all() if each.number == self.focus)

    @property
    def world(self):
        return self._world.asked(self.focus)

    @property
    def attempts(self):
        return self._attempts.setdefault(self.focus, {})

    @contextmanager
    def turned_to(self, number):
        before, self.focus = self.focus, number
        yield
        self.focus = before

    def member(self, name):
        return Member.objects.select_related("project", "user").get(project=self.pk, user__username=name)

    def report(self):
        return report_on(self.criterion).report

    def names(self):
        return sorted(self.project.cases.values_list("name", flat=True))

    def some(self, names, count):
        return self._choices.sample(sorted(names), min(count, len(names)))

    def errors(self, judge=POOR):
        """The cases that the judge gets wrong. A hopeful team is assumed to know them all, opened or not."""
        said = (
            states.in_force(self.criterion).filter(judge__name=judge).values_list("labels__case__name", "labels__value")
        )
        return {name for name, value in said if value != self.world.truth(name)}

    def invite(self, name=None):
        name = name or f"reviewer{len(self.people)}"
        build.member(self.project, name)
        self.people.append(name)
        return name

    def wait(self):
        """The worker's periodic jobs."""
        guidance.tend()
        spot_checks.tend()
        in_force.tend()

    def pass_days(self, days):
        """The batches grow older, which is all that the clock means to them."""
        passed = timedelta(days)
        self.project.batches.update(created=F("created") - passed, open_until=F("open_until") - passed)
        Project.objects.filter(pk=self.pk).update(created=F("created") - passed)
        self.wait()

    # Importing

    def upload(self, rows=(), cases=(), *, mistaken=False, **how):
        """Gives the import's number, or None if it was refused or had nothing to add."""
        named = {"criterion": name} if (name := self.criterion.name) else {}
        parts = {"cases.csv": list(map(self.world.case, cases)), "labels.csv": [named | row for row in rows]}
        files = [as_file(name, own) for name, own in parts.items() if own]
        if not files:
            return None
        with may_be_refused(
            "judge_differs", "human_label_differs", "desk_label_differs", "rater_set_aside", "truth_differs"
        ):
            if number := importing.import_sources(self.project, files, actor="admin", **how).number:
                self.uploads[number] = Upload(list(rows), self.focus, mistaken)
            return number
        return None

    def new_names(self, count):
        self.named += [name_of(len(self.named) + n) for n in range(count)]
        return self.named[-count:]

    def add_cases(self, count, batch="", judges=()):
        names = self.new_names(count)
        return self.upload([row for judge in judges for row in self.judge_rows(judge, names)], names, batch=batch)

    def judge_rows(self, judge, names, **more):
        attempt = self.attempts.get(judge, 0)
        return [label_row(name, judge, "judge", self.world.said(judge, name, attempt), **more) for name in names]

    def human_rows(self, rater, names, **more):
        return [label_row(name, rater, "human", self.world.said(rater, name), **more) for name in names]

    def upload_version(self, judge, names, *, numbered):
        """Labels from a new prompt. Unless the file numbers them, they correct the version in force."""
        self.attempts[judge] = self.attempts.get(judge, 0) + 1
        stored = Version.objects.filter(judge__criterion=self.criterion, judge__name=judge).values_list(
            "number", flat=True
        )
        more = {"version": max(stored, default=0) + 1} if numbered else {}
        return self.upload(self.judge_rows(judge, names, **more), replace=True)

    def imported_rows(self, names, **mark):
        """The imported labels that count on these cases, as a file would give them."""
        stored = self.criterion.human_labels.filter(case__name__in=names, imported=True, superseded=None, blind=True)
        rows = stored.filter(adjudicated=False).order_by("pk").values_list("case__name", "rater", "value")
        return [label_row(case, rater, "human", value, **mark) for case, rater, value in rows]

    def undo(self, number):
        promised = undoing.preview(self.project, number)
        assert undoing.undo(self.project, number, "admin").counts == promised.counts
        del self.uploads[number]
        self.chosen |= {key: own._replace(labels=None) for key, own in self.chosen.items() if number <= own.after}

    # Judges that the project runs

    def run(self, judge, *, new_prompt=False, smoke_test=False):
        stored = self.criterion.judges.filter(name=judge).first()
        latest = stored and stored.latest
        if latest is None or new_prompt or latest.asked_elsewhere:
            number = stored.versions.count() + 1 if stored else 1
            settings = {"provider": "local", "model": "small", "prompt": f"You are the {judge}, attempt {number}."}
            if stored:
                latest = versions.new_version(stored, "admin", again=True, **settings)
            else:
                latest = versions.add_judge(self.criterion, judge, "admin", **settings)
        self.provider.answer = lambda call: self.world.said(judge, call.fields["text"].split()[1], latest.number)
        with may_be_refused("no_text"), suppress(runs.NothingToDo):
            runs.smoke_test(latest, "admin") if smoke_test else runs.start(latest, "admin")
            finish_runs()

    def take_a_suggestion(self, judge):
        """Each new prompt is as good as the last and errs on other cases, so whatever the search gains is luck."""
        attempts = itertools.count(1000 + Suggestion.objects.count() * 10)

        def answer(call):
            if "<new_prompt>" in call.system:
                return Says(f"<new_prompt>You are the {judge}, attempt {next(attempts)}.</new_prompt>")
            attempt = int(re.search(r"attempt (\d+)", call.system)[1])
            return self.world.said(judge, call.fields["text"].split()[1], attempt)

        self.provider.answer = answer
        stored = self.criterion.judges.filter(name=judge, retired=None).first()
        with may_be_refused("imported", "no_prompt", "too_few_to_search", "no_mistakes", "mistakes_open"):
            if stored and (found := finish(suggestions.start(stored.latest, "admin", "local", "small", rounds=2))).text:
                revisions.run(suggestions.accept(found, "admin"), "admin", tuning_only=False)
                finish_runs()

    def run_by_itself(self, judge, count, cap):
        """Cases arrive while the judge runs by itself. Gives what that cost, and what the month had cost before."""
        version = states.in_force(self.criterion).filter(judge__name=judge).first()
        if version is None or version.asked_elsewhere:
            return 0, 0
        costs.set_price(version, Price(1, 1, 1), "admin")
        before = allowance.spent(version.judge)
        self.provider.answer = lambda call: self.world.said(judge, call.fields["text"].split()[1], version.number)
        with may_be_refused("no_text", "retired"):
            auto_runs.set_cap(version.judge, cap, "admin")
        for _ in range(2):
            self.add_cases(count)
            auto_runs.tend()
            finish_runs()
        auto_runs.set_cap(version.judge, None, "admin")
        return allowance.spent(version.judge) - before, before

    def use(self, judge, place):
        if own := list(Version.objects.filter(judge__criterion=self.criterion, judge__name=judge).order_by("number")):
            version = own[place % len(own)]
            if states.use(version, "admin") and version.provider == IMPORTED:
                said = dict(version.labels.values_list("case__name", "value"))
                self.chosen[self.focus, judge] = Chosen(max(self.uploads, default=0), said)

    @contextmanager
    def renamed_and_retired(self, judge):
        own = list(self.criterion.judges.filter(name=judge))
        for each in own:
            judge_names.rename(each, f"{judge}, renamed", "admin")
            states.set_retired(each, True, "admin")
        yield
        for each in own:
            states.set_retired(each, False, "admin")
            judge_names.rename(each, judge, "admin")

    def run_function(self, judge, attempt, limit=None):
        """The judge is now a function in someone's own process, which fails on some of the cases that it gets wrong."""
        with may_be_refused("no_text", "retired"):
            parts = {"function": f"{attempt:016x}"}
            run = functions.start(self.criterion, judge, parts, "token ci", limit, new_version=True)
            while asked := functions.questions(run):
                names = {one.id: one.fields["text"].split()[1] for one in asked}
                said = {pk: self.world.said(judge, name, attempt) for pk, name in names.items()}
                hard = self.some([pk for pk in said if said[pk] != self.world.truth(names[pk])], 10)
                functions.add(
                    run, [functions.Answer(pk, said[pk], error="Hard." * (pk in hard)) for pk in said], "token ci"
                )

    # The desk

    def label(self, person, count, unsure_of=()):
        """Label what the queue serves, with "can't tell" on the cases `unsure_of`. Gives how many it served."""
        member = self.member(person)
        for done in range(count):
            case = queue.claim(member).case
            if case is None:
                return done
            name = member.project.cases.values_list("name", flat=True).get(pk=case.pk)
            said = {
                one.number: self._world.asked(one.number).said(person, name) for one in queue.questions(member, case)
            }
            if name in unsure_of and self.focus in said:
                said[self.focus] = UNKNOWN
            answers = {number: labels.Answer(value) for number, value in said.items()}
            fates = labels.record_all(member, case.key, answers, after=case.last_own or 0)
            assert set(fates.values()) == {labels.Fate.COUNTS}
            self.given.update((person, number, name, value) for number, value in said.items())
        return count

    def own(self, person, names):
        own = labels.own(self.member(person)).filter(criterion=self.criterion, case__name__in=names)
        return list(own.select_related("case"))

    def change(self, person, names, value=None):
        """Change one's labels of these cases to `value`, or else to the truth."""
        member = self.member(person)
        for label in self.own(person, names):
            new = value or self.world.truth(label.case.name)
            fate = labels.record(member, label.case.key, new, criterion=label.criterion, replaces=label.pk)
            assert fate is not labels.Fate.CLASH
            self.given.add((person, self.focus, label.case.name, new))

    def take_back(self, person, names):
        member = self.member(person)
        for label in self.own(person, names):
            with may_be_refused("seen"):
                # Undo takes back what was last stored together, which may be answers to other criteria.
                undone = labels.withdraw(member, label.case.key)
                self.withdrawn.update(each.pk for each in undone.labels)

    # Reviewing

    def rule(self, reviewer, cases, value_of=None):
        """Rule on these cases, by default with the truth. Gives how many rulings were new."""
        member, before = self.member(reviewer), self.project.human_labels.count()
        for case in sorted(cases, key=lambda case: case.name):
            if not adjudication.is_open(self.criterion, case):
                continue
            blindness.show(member, [case.pk], confirmed=True, seen=Seen.COLLEAGUES)
            rulings = case.human_labels.filter(criterion=self.criterion, adjudicated=True, superseded=None)
            standing = rulings.values_list("pk", flat=True).first()
            value = value_of(case.name) if value_of else self.world.said(reviewer, case.name)
            with may_be_refused("seen"):
                adjudication.rule(member, self.criterion, case, value, "After a second reading.", replaces=standing)
                self.given.add((reviewer, self.focus, case.name, value))
        return self.project.human_labels.count() - before

    def waiting(self, reviewer):
        return [case for group in adjudication.waiting(self.member(reviewer), self.criterion) for case in group]

    def withdraw_rulings(self, reviewer, names):
        member = self.member(reviewer)
        for ruling in adjudication.own(member).filter(criterion=self.criterion, superseded=None, case__name__in=names):
            with may_be_refused("seen"):
                adjudication.withdraw(member, self.criterion, ruling.case, ruling.pk)
                self.withdrawn.add(ruling.pk)

    def open_results(self, person, names):
        """Open these cases from a list of results, agreeing to whatever that costs."""
        member, loaded = self.member(person), load_study(self.criterion)
        pks, _ = drilldown.listed(loaded, loaded.study.cases.positions(sorted(names)))
        blindness.show(member, pks, confirmed=True)
        consent.show(member, pks, agreed=loaded.project.size, by_result=True)

    def open_holdout(self, *, everything):
        holdout.open_holdout(self.project, "reviewer", everything=everything)

    # Administering

    def add_criterion(self):
        self.focus = self.project.criteria.count() + 1
        name, scale = f"question {self.focus}", self.world.scale
        criteria.add(self.project, name, scale, "admin", text="And this?", may_not_apply=self.focus == 2)

    def revise(self, affected=None, new_label=None):
        rubric = self.criterion.rubric
        definitions = dict(rubric.definitions) | ({new_label: "Seldom needed."} if new_label else {})
        rubrics.revise(self.criterion, "admin", f"Wording {rubric.number + 1}.", definitions, affected=affected)

    def set_aside(self, rater):
        with may_be_refused("already_set_aside", "no_labels"):
            return raters.set_aside(self.member("admin"), rater, "Too hasty.")
        return 0

    def bring_back(self, rater):
        raters.bring_back(self.member("admin"), rater, "They were right after all.")

    def aside(self):
        return sorted(self.project.set_aside.values_list("rater", flat=True))

    def require_spot_checks(self, *, on):
        with may_be_refused("reason_needed"):
            return overdue.set_spot_checks(self.criterion, on, "admin")
        return overdue.set_spot_checks(self.criterion, on, "admin", "Nobody is free to label.")

    def restart_after_alarms(self):
        for judge in restarting.standing(self.criterion):
            options.change(self.criterion, "admin", restart=judge, reason="The release was rolled back.")

    def guide(self, *, on):
        with may_be_refused("no_cases_left", "no_guide", "one_stratum"):
            (guidance.turn_on if on else guidance.turn_off)(self.project, "admin")

    def freeze(self, *, alone=False):
        with may_be_refused("no_verdict"):
            return freezing.freeze(self.project, "admin", criterion=self.criterion if alone else None)
        return None

    def use_a_confident_part(self):
        """Of a judge that fails as a whole. Gives the frozen report, if there is a part that passes."""
        world = self.world
        said = {
            name: (world.said(GOOD, name), 0.9) if world.is_sure(name) else (world.wrong(name), 0.5)
            for name in self.names()
        }
        self.upload([label_row(name, SURE, "judge", label, confidence=sure) for name, (label, sure) in said.items()])
        with may_be_refused("no_part", "no_such_judge"):
            report = choosing.freeze(self.criterion, "admin", SURE)
            if self.sign(report):
                in_force.put(self.project, "admin", report.number, self.criterion)
            return report
        return None

    def label_routed_cases(self, person, count):
        """For as long as the desk serves them. Gives how many."""
        for done in range(count):
            case = queue.claim(self.member(person)).case
            if case is None or self.member(person).holds_drawn or not self.project.cases.get(pk=case.pk).routed:
                return done
            self.label(person, 1)
        return count

    def require_signers(self, signers):
        projects.set_policy(self.criterion, replace(self.criterion.policy, signers=signers), "admin")

    def require_a_recall(self, floor):
        """Of the scale's first label. None lifts it."""
        floors = {self.criterion.labels[0]: floor} if floor else {}
        projects.set_policy(self.criterion, replace(self.criterion.policy, proven_recall=floors), "admin")

    @contextmanager
    def rejection_of(self, report):
        """A mistaken one, which is withdrawn afterwards."""
        signing.sign(report, self.member("admin"), "The wrong report.", "rejected")
        yield
        signing.withdraw(report, self.member("admin"), "A mistake.")

    def sign(self, report):
        """By as many reviewers as it takes."""
        lapses = ("drift", "rubric", "undone", "set_aside", "alarm", "expiry", "replaced", "not_trustworthy")
        with may_be_refused(*lapses, "judge_retired", "criterion_retired", "signed_already", "more_signers"):
            for name in REVIEWERS[: report.signers]:
                signing.sign(report, self.member(name), independent=True)
            return report
        return None
