"""A team that does what the project page tells it to. It goes by the page that the button leads to."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from kappadesk.analysis.certification import assess_judges
from kappadesk.domain.reference import Status
from kappadesk.render.links import Links
from kappadesk.render.next_step import next_step
from labeling import openings
from reports.loading.studies import load_study
from tests.team.world import CARELESS, GOOD

MOST_STEPS = 60
# Asked for more labels than this, the team first looks for a mistake of its own. Finding none, it hopes that the
# estimate rests on an unlucky few, and gives this many in instalments before it gives up.
MOST_LABELS, INSTALMENT = 600, 100
_PAGE_NAMES = Links(lambda name, *arguments: name, judge_pks=defaultdict(int))


def follow(team, judge):
    """Until the judge is trustworthy on every batch. A step that leaves the team nothing to do is a fault."""
    taken, hoped = [], 0
    for _ in range(MOST_STEPS):
        team.wait()
        project, criterion = team.project, team.criterion
        found = assess_judges(load_study(criterion).study, criterion.policy, project.seed).get(judge)
        if found and found.verdict == "trustworthy" and not found.spot_check:
            return taken
        page = _page(found, project) if found else "judge" if project.size else "cases"
        # Cases that were passed over need someone to label them, however many others would outweigh them.
        if found and (found.labels_needed or 0) > MOST_LABELS and page not in ("annotators", "people"):
            if _improve(team, judge, found):
                taken.append("improve")
                continue
            hopeful = [replace(reason, values=reason.values | {"settles": False}) for reason in found.reasons]
            found = replace(found, labels_needed=INSTALMENT, reasons=tuple(hopeful))
            page = _page(found, project)
            hoped += INSTALMENT * (page == "label")
            if hoped > MOST_LABELS:
                break
        taken.append(page)
        if not _PAGES[page](team, judge, found):
            break
    reasons = [(reason.code, reason.step, reason.text) for reason in found.reasons] if found else []
    raise AssertionError(f"Stuck after {' '.join(taken)}: {reasons or (found and found.spot_check)}")


def _page(found, project):
    step = next_step(found, _PAGE_NAMES._replace(desk_lacks=partial(openings.lacking, project)))
    return {"Add cases": "cases", "Upload the cases’ content": "content"}.get(step.words, step.address.split("?")[0])


def _label(team, judge, found):
    wanted = max(20, found.labels_needed or 0)
    people = [name for name in team.people if name not in (CARELESS, *team.aside())]
    # A colleague who has left a case on their screen finishes it.
    done = sum(team.label(name, 1) for name in team.people if team.member(name).holds_id)
    for name in people:
        done += team.label(name, max(0, wanted - done))
    return done


def _find_someone_to_label(team, judge, found):
    team.invite()
    return team.label(team.people[-1], 20) or _label(team, judge, found)


def _add_cases(team, judge, found):
    return team.add_cases(max(60, 2 * ((found and found.labels_needed) or 0)))


def _run(team, judge, found):
    if judge == GOOD:
        return team.upload(team.judge_rows(judge, team.names()), replace=True)
    before = found and found.labelled
    team.run(judge)
    # The judge's page offers this for a draft that has run beside a signed version.
    team.use(judge, -1)
    now = team.report().judges.get(judge)
    return now.labelled != before if now else team.upload(cases=team.names())


def _adjudicate(team, judge, found):
    """A reviewer who has seen no judge's label rules on what waits, or else looks again at the excluded cases."""
    reviewer = team.invite()
    return team.rule(reviewer, team.waiting(reviewer) or team.criterion.cases.filter(status=Status.EXCLUDED))


def _improve(team, judge, found):
    """The judge is good, so its disagreements show a wrong upload or a careless colleague."""
    mistakes = [number for number, upload in team.uploads.items() if upload.mistaken]
    for number in mistakes:
        team.undo(number)
    return mistakes or team.set_aside(CARELESS)


def _sign(team, judge, found):
    frozen = team.freeze()
    own = frozen.verdicts.filter(version__judge__criterion=team.criterion)
    return team.sign(frozen) and own.get(version__judge__name=judge).verdict == "trustworthy"


_PAGES = {
    "label": _label,
    "annotators": _find_someone_to_label,
    "people": _find_someone_to_label,
    "content": lambda team, judge, found: team.upload(cases=team.names()),
    "cases": _add_cases,
    "judge": _run,
    "adjudicate": _adjudicate,
    "improve": _improve,
    "report_cases": _improve,
    "frozen": _sign,
}
