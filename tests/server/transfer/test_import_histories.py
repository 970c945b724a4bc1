"""Any history of imports, undos and labels, against the plain rule: the standing imports, applied in order."""

import random
from dataclasses import dataclass, field

import pytest
from sklearn.metrics import cohen_kappa_score

from kappadesk.domain.reference import resolve
from kappadesk.domain.refusal import Refusal
from kappadesk.study.rows import CaseRow, LabelRow
from labeling import tally
from reports.loading.studies import load_study
from reports.verdicts.reporting import report_on
from server.transfer import undoing
from tests import build

NAMES, LABELS = "abcdef", ("pass", "fail")

pytestmark = pytest.mark.once


@dataclass
class Model:
    """Each import is a mapping from a case and one thing about it to its value."""

    imports: dict[int, dict] = field(default_factory=dict)
    # What the desk holds for good.
    desk: dict = field(default_factory=dict)

    def state(self):
        found = dict(self.desk)
        for said in self.imports.values():
            found |= said
        return found


def random_import(chance):
    about = chance.sample(["text", "typology", "truth", "ana", "bo", "judge"], chance.randint(1, 4))
    texts = {"text": ("One story.",) * 4 + ("Another story.",), "typology": ("x", "y")}
    cases = chance.sample(NAMES, chance.randint(1, 5))
    return {(case, what): chance.choice(texts.get(what, LABELS)) for case in cases for what in about}


def put(project, said):
    cases = [
        CaseRow(name, {"text": said[name, "text"]} if (name, "text") in said else {}, said.get((name, "typology"), ""))
        for name in sorted({name for name, _ in said})
    ]
    kinds = {"truth": "truth", "ana": "human", "bo": "human", "judge": "judge"}
    rows = [LabelRow(name, what, kinds[what], value) for (name, what), value in said.items() if what in kinds]
    return build.imported(project, cases, rows, replace=True, batch="first").number


def stored(project):
    found = {}
    for case in project.asked[0].cases.all():
        given = {"text": case.content.get("text"), "typology": case.typology, "truth": case.truth}
        assert case.human_labels.exists() or case.judge_labels.exists() or any(given.values())
        found |= {(case.name, what): value for what, value in given.items() if value}
    found |= {
        row[:2]: row[2]
        for row in project.human_labels.filter(superseded=None).values_list("case__name", "rater", "value")
    }
    study = load_study(project.asked[0]).study
    for judge in study.judges:
        labelled = zip(study.cases.ids, judge.labels, strict=True)
        found |= {(name, "judge"): LABELS[code] for name, code in labelled if code >= 0}
    return found


def check(project, model):
    state = model.state()
    assert stored(project) == state
    assert project.size == len({name for name, _ in state}) == project.cases.count()
    assert project.fields == ["text"] * any(what == "text" for _, what in state)
    kept = list(project.asked[0].cases.order_by("pk").values_list("votes", "status")), project.labelled
    tally.recount(project, list(project.cases.values_list("pk", flat=True)))
    assert (list(project.asked[0].cases.order_by("pk").values_list("votes", "status")), project.labelled) == kept


def check_kappa(project, state):
    votes = {name: [state[name, who] for who in ("ana", "bo", "desk") if (name, who) in state] for name in NAMES}
    pairs = [(resolve(votes[name])[1], state.get((name, "judge"))) for name in NAMES]
    pairs = [pair for pair in pairs if all(pair)]
    if len({human for human, _ in pairs}) > 1:
        human = report_on(project.asked[0]).report.judges["judge"].human
        assert (human.n, human.kappa) == (len(pairs), pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True))))


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.once) for seed in range(2, 8))])
def test_a_project_is_always_what_its_standing_imports_make_it(db, seed):
    chance, model, project = random.Random(seed), Model(), build.project()
    # The desk works on a case of its own, which no undo may touch.
    build.add_cases(project, [{"name": "kept", "text": "A case for the desk."}])
    build.label(build.member(project, "desk"), {"kept": "pass"})
    model.desk = {("kept", "text"): "A case for the desk.", ("kept", "desk"): "pass"}
    model.imports[1] = {}
    for _ in range(16):
        if model.imports and chance.random() < 0.4:
            number = chance.choice(list(model.imports))
            undoing.undo(project, number, "test")
            del model.imports[number]
        else:
            said = random_import(chance)
            try:
                if number := put(project, said):
                    model.imports[number] = said
            except Refusal as refusal:
                assert refusal.code == "content_differs"
        check(project, model)
    check_kappa(project, model.state())
    for number in chance.sample(list(model.imports), len(model.imports)):
        undoing.undo(project, number, "test")
        del model.imports[number]
        check(project, model)
    assert (project.human_labels.count(), project.judges.count()) == (1, 0)
