"""Projects to look round in: one to label, one that is finished, and one with several criteria."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from random import Random

from django.db import transaction
from django.utils.translation import gettext
from django.utils.translation import gettext_noop as _

from calibration import runs, versions
from kappadesk.domain import messages
from kappadesk.domain.scale import NOT_APPLICABLE
from kappadesk.files import CriterionLabels, Dataset
from kappadesk.study.rows import CaseRow, LabelRow
from kappadesk.study.table import Table
from labeling import criteria, log, projects, queue
from labeling.models import Event, Project
from labeling.presets import AML
from server.demo import support
from server.demo.stories import Generated, generate
from server.transfer.importing import import_dataset

TO_LABEL, FINISHED, SUPPORT = _("AML demo"), _("Simulated study"), "Simulated support answers"

_CONFUSED_WITH = {
    "normal": ["structuring", "layering"],
    "structuring": ["normal"],
    "layering": ["round_tripping", "normal"],
    "tbml": ["normal", "layering"],
    "round_tripping": ["layering"],
}
# Each simulated rater's chance of a wrong label on a plain, a borderline and a hard case.
_ANNOTATORS = {f"simulated-annotator-{number}": (0.01, 0.05, 0.12) for number in (1, 2, 3)}
_JUDGES = {
    "simulated-careful": (0.02, 0.12, 0.3),
    "simulated-middling": (0.23, 0.33, 0.55),
    "simulated-hasty": (0.36, 0.6, 0.8),
}
# Each simulated rater's chance of a wrong label: on a changed figure, else on each criterion in turn.
_SUPPORT_RATERS = {
    "simulated-annotator-1": (0.04, 0.01, 0.02, 0.15),
    "simulated-annotator-2": (0.06, 0.01, 0.03, 0.2),
    "simulated-large": (0.06, 0.01, 0.02, 0.25),
    "simulated-small": (0.85, 0.1, 0.04, 0.75),
}


def install() -> None:
    """Add each demo project once. One that was deleted stays deleted, and a user's own of that name is left alone.

    The AML projects are made in the command's language, under names of that language.
    """
    fills = {gettext(TO_LABEL): _fill_to_label, gettext(FINISHED): _fill_finished, SUPPORT: _fill_support}
    for name, fill in fills.items():
        made_before = Event.objects.filter(action="project_created", values__name=name).exists()
        if not made_before and not Project.objects.filter(slug=projects.slug_of(name)).exists():
            with transaction.atomic():
                fill(name)


def _aml_project(name: str) -> Project:
    language = messages.language()
    preset = AML.in_language(language)
    return projects.create(name, preset.scale, text=preset.text, definitions=preset.definitions, language=language)


def _fill_to_label(title: str) -> None:
    project, cases = _aml_project(title), _named(generate(200, seed=1))
    # The truth here is the generator's and says so. The labels that matter, people's and the judges', will be real.
    truth = [LabelRow(name, "generator (simulated)", "truth", gettext(case.truth)) for name, case in cases.items()]
    import_dataset(project, Dataset.of(project.asked[0].scale, _rows(cases), truth), log.DEMO)
    versions.add_judge(project.asked[0], "deepseek", log.DEMO, provider="deepseek", model="deepseek-v4-pro")
    versions.add_judge(project.asked[0], "qwen3", log.DEMO, provider="openrouter", model="qwen/qwen3-235b-a22b-2507")
    runs.start(versions.add_judge(project.asked[0], "rules", log.DEMO, provider="rules"), log.DEMO)


def _fill_finished(title: str) -> None:
    project, cases = _aml_project(title), _named(generate(300, seed=2))
    labels = list(_simulated_labels(project, cases))
    import_dataset(project, Dataset.of(project.asked[0].scale, _rows(cases), labels), log.DEMO)
    # One label a case is all that this project asks for, so it is finished.
    projects.set_overlap(project, 0, 2, log.DEMO)


def _fill_support(title: str) -> None:
    """People have labelled most of its cases, and the rest are left for trying the desk."""
    (first, asked), *others = support.CRITERIA.items()
    project = projects.create(
        title, asked.scale, text=asked.text, definitions=asked.definitions, criterion=first, may_not_apply=True
    )
    for name, asked in others:
        criteria.add(project, name, asked.scale, log.DEMO, text=asked.text, definitions=asked.definitions)
    cases = {f"ticket-{number:03}": case for number, case in enumerate(support.generate(150, seed=4), 1)}
    drawn = sorted(cases, key=lambda name: queue.draw(project.seed, name))
    rows = [CaseRow(name, case.content, typology=case.topic) for name, case in cases.items()]
    labels = [
        CriterionLabels(
            name, asked.scale, Table.of(LabelRow, _support_labels(name, {case: cases[case] for case in drawn}))
        )
        for name, asked in support.CRITERIA.items()
    ]
    import_dataset(project, Dataset(Table.of(CaseRow, rows), labels), log.DEMO)
    projects.set_overlap(project, 0, 2, log.DEMO)


def _support_labels(criterion: str, cases: dict[str, support.Answered]) -> Iterator[LabelRow]:
    random, scale, start = Random(criterion), support.CRITERIA[criterion].scale, datetime(2026, 11, 9, 9, tzinfo=UTC)
    for place, (name, case) in enumerate(cases.items()):
        truth, reason = case.truths[criterion]
        for number, (rater, (subtle, *chances)) in enumerate(_SUPPORT_RATERS.items()):
            chance = (
                subtle if case.subtle and criterion == "faithful" else chances[[*support.CRITERIA].index(criterion)]
            )
            label = truth
            if truth != NOT_APPLICABLE and random.random() < chance:
                at, reach = scale.labels.index(truth), 3 if chance > 0.5 else 1
                label = random.choice([one for to, one in enumerate(scale.labels) if 0 < abs(to - at) <= reach])
            if "annotator" not in rater:
                why = reason if label == truth else support.CRITERIA[criterion].definitions[label]
                label = scale.labels[0] if label == NOT_APPLICABLE and "small" in rater else label
                yield LabelRow(name, rater, "judge", label, f"Simulated: {why}", simulated=True)
            elif place < 50 or (place < 125 and place % 2 == number):
                when = (start + timedelta(minutes=place)).isoformat()
                yield LabelRow(name, rater, "human", label, simulated=True, given_at=when)


def _named(cases: list[Generated]) -> dict[str, Generated]:
    return {f"case-{number:03}": case for number, case in enumerate(cases, 1)}


def _rows(cases: dict[str, Generated]) -> list[CaseRow]:
    return [CaseRow(name, case.content, typology=gettext(case.truth)) for name, case in cases.items()]


def _simulated_labels(project: Project, cases: dict[str, Generated]) -> Iterator[LabelRow]:
    random, start = Random(3), datetime(2026, 11, 2, 9, tzinfo=UTC)

    def answer(case: Generated, chances: tuple[float, float, float]) -> str:
        slips = random.random() < chances[case.difficulty]
        return gettext(random.choice(_CONFUSED_WITH[case.truth]) if slips else case.truth)

    for place, name in enumerate(sorted(cases, key=lambda name: queue.draw(project.seed, name))):
        case, when = cases[name], (start + timedelta(minutes=place)).isoformat()
        yield LabelRow(name, "generator (simulated)", "truth", gettext(case.truth), simulated=True)
        for rater, chances in _JUDGES.items():
            yield LabelRow(name, rater, "judge", answer(case, chances), gettext("A simulated label."), simulated=True)
        for number, (rater, chances) in enumerate(_ANNOTATORS.items()):
            if place < 90 or place % 3 == number:
                yield LabelRow(name, rater, "human", answer(case, chances), simulated=True, given_at=when)
