from reports.models import Spent
from reports.tuning import holdout
from tests import build
from tests.provider import Says
from tests.reports import scene


def test_an_unreadable_reply_is_shown_only_once_its_case_is_spent_and_given_up(model):
    model.answer = lambda call: Says("I lean to <pass>.")
    project = scene.project(cases=16, labelled=12)
    run = scene.asked_judge(project).runs.get()
    member, tuning = build.member(project, "reviewer"), holdout.split(project).tuning
    reviewer, labelled = build.client(member), project.asked[0].cases_with()

    def shows(case, **sent):
        address = f"{project.url}cases/{case.key}/"
        page = reviewer.post(address, sent, follow=True) if sent else reviewer.get(address)
        return "I lean to &lt;pass&gt;." in page.text

    page = reviewer.post(run.url, {"confirmed": ""}, follow=True).text
    assert ("See the reply" in page, "I lean" in page) == (True, False)
    learnt_from, held_out = labelled.filter(pk__in=tuning)[0], labelled.exclude(pk__in=tuning)[0]
    assert not (shows(learnt_from) or shows(held_out) or shows(held_out, spend=99) or Spent.objects.exists())
    assert shows(learnt_from, spend=99)
    assert set(Spent.objects.values_list("case", flat=True)) == {case.pk for case in labelled} & tuning

    holdout.open_holdout(project, "reviewer", everything=True)
    unlabelled = project.cases.exclude(pk__in=labelled).exclude(pk__in=tuning)[0]
    assert (shows(held_out), shows(unlabelled), shows(unlabelled, confirmed="")) == (True, False, True)
