"""From a judge's worst confusions to its next version, and that version against the last."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from calibration import amounts, costs, diffs, runs
from calibration.models import IMPORTED, Judge, Purpose, Version, has_labels
from calibration.models.judges import LATEST_FIRST
from calibration.providers import PROVIDERS
from calibration.views.forms import PROMPT_HELP, TEMPLATE_HELP, MessageField, as_stored
from calibration.views.judges import judge_of
from kappadesk.analysis import improvement
from kappadesk.analysis.certification import assess_judges
from kappadesk.domain import wording
from kappadesk.stats.change import Change
from kappadesk.study.cases import NONE
from kappadesk.study.split import TUNING_PERCENT
from labeling import access, content
from labeling.models import Member, Role
from labeling.views.forms import refusal_shown
from reports.cases import consent
from reports.judges import other_models
from reports.loading.studies import load_study
from reports.suggesting import suggestions
from reports.tuning import holdout, probing, revisions
from reports.tuning.views import mistakes
from reports.verdicts import record

MOST_VERSIONS = 8
MOST_CONFUSIONS = 5


class RevisionForm(forms.Form):
    prompt = MessageField(14, label=gettext_lazy("Prompt"), help_text=PROMPT_HELP)
    # The version that was on screen, so that a second press or a colleague's edit is not overwritten unseen.
    base = forms.IntegerField(widget=forms.HiddenInput)


@access.requires(Role.REVIEWER)
def improve(request: HttpRequest, member: Member, judge_pk: int) -> HttpResponse:
    judge = judge_of(member, judge_pk)
    if "spend" in request.POST:
        consent.open_tuning(member, consent.agreed(request.POST))
        return redirect(request.get_full_path())
    latest = judge.latest
    form = RevisionForm(request.POST or None, initial={"prompt": latest.prompt, "base": latest.number})
    if latest.reading:
        form.fields["prompt"].label, form.fields["prompt"].help_text = _("User message"), TEMPLATE_HELP
    ticked = [int(key) for key in request.POST.getlist("example") if key.isdecimal() and len(key) < 19]
    kept = request.POST.getlist("keep") if form.is_bound else [str(place) for place in range(len(latest.examples))]
    if form.is_bound and not member.administers:
        raise PermissionDenied(_("Only the project’s admins change a judge."))
    if form.is_valid():
        with refusal_shown(form):
            names = [name for place, name in enumerate(dict(latest.examples)) if str(place) in kept]
            form.cleaned_data["prompt"] = as_stored(form.cleaned_data["prompt"], latest.prompt)
            revisions.revise(
                member, judge, added=ticked, kept=names, tuning_only="try" in request.POST, **form.cleaned_data
            )
            return redirect(request.path)
        # Sent again, the edit is then made knowingly on top of the newest version.
        form.data = {"prompt": form.cleaned_data["prompt"], "base": latest.number}

    cases = revisions.labelled(judge.criterion)
    last_run = latest.runs.filter(purpose=Purpose.LABEL).order_by("pk").last()
    context = {
        "judge": judge,
        "latest": latest,
        "form": form,
        "ticked": ticked,
        "examples": _examples(member, latest, kept),
        "run": last_run,
        "percent": TUNING_PERCENT,
        "cases": cases,
        "missing": len(cases.everything) - probing.answered(latest).count(),
        "editable": other_models.has_prompt(latest),
        "next_number": judge.versions.latest("number").number + 1,
        "obstacle": runs.obstacle(latest),
        "suggestion": suggestions.pending(judge),
        "no_suggestion": suggestions.obstacle(latest),
        "cost": _cost(latest, cases.everything),
    }
    if not (last_run and last_run.running):
        context |= _results(member, judge, request.GET)
    return render(request, "reports/tuning/improve.html", context)


@require_POST
@access.requires(Role.ADMIN)
def run(request: HttpRequest, member: Member, judge_pk: int) -> HttpResponse:
    judge = judge_of(member, judge_pk)
    with refusal_shown(request):
        if "afresh" in request.POST:
            revisions.run_afresh(judge, member.name)
        else:
            revisions.run(judge.latest, member.name, tuning_only=False)
    return redirect("improve", member.project.slug, judge.pk)


def _results(member: Member, judge: Judge, query: QueryDict) -> dict[str, Any]:
    ran = judge.versions.filter(has_labels())
    versions = list(ran.order_by(*LATEST_FIRST)[:MOST_VERSIONS])
    if not versions:
        return {}
    loaded = load_study(judge.criterion, versions=versions)
    study, project = loaded.study, loaded.project
    names = {version.pk: name for name, version in loaded.versions.items()}
    judges = {version: study.judge(names[version.pk]) for version in versions}
    verdicts = assess_judges(study, judge.criterion.policy, project.seed)
    current, earlier = versions[0], versions[1:]
    previous = next(
        (each for each in earlier if str(each.number) == query.get("with")), earlier[0] if earlier else None
    )
    now, before = judges[current], previous and judges[previous]
    assert now is not None

    judged = loaded.pool.pks[now.labels != NONE]
    confusions = improvement.confusions(study, now)
    versus = before and improvement.versus(study, before, now, project.seed)
    lists = [
        mistakes.CaseList.of(each, mistakes.FIRST_CASES if place < MOST_CONFUSIONS else 0)
        for place, each in enumerate(confusions)
    ]
    if versus:
        lists += [mistakes.CaseList("mended", versus.mended), mistakes.CaseList("broken", versus.broken)]
    compared = [current, previous] if previous else [current]
    listed, held, price = mistakes.filled(member, loaded, lists, compared, query)
    confused = list(zip(confusions, listed, strict=False))
    found = {
        "current": current,
        "verdict": verdicts[now.name],
        "unjudged": len(study.cases) - len(judged),
        "trial": len(versions) > 1 and holdout.split(project).tuning.issuperset(judged.tolist()),
        "stale": loaded.standings[now.name].stale,
        "signed": loaded.standings[now.name].signed,
        "counts": record.cases_that_count(loaded, now),
        "confusions": confused[:MOST_CONFUSIONS],
        "rarer": confused[MOST_CONFUSIONS:],
        "rarer_asked_for": any(cases["asked_for"] for confusion, cases in confused[MOST_CONFUSIONS:]),
        "shown": held,
        "price": price,
        "history": [(version, verdicts[names[version.pk]]) for version in versions],
    }
    if previous and versus:
        counting = _("Cases that count for version {number}").format(number=current.number)
        changes = ((counting, versus.counted), (_("Spent cases"), versus.spent))
        found |= {
            "previous": previous,
            "diff": diffs.between(previous, current),
            "changes": [(title, change, _reading(change)) for title, change in changes if change],
            "any_spent": versus.spent is not None,
            "mended": listed[-2],
            "broken": listed[-1],
        }
    return found


def _examples(member: Member, version: Version, kept: Sequence[str]) -> list[dict[str, Any]]:
    """Without their labels, which this person may yet have to give blind."""
    cases = {case.name: case for case in member.project.cases.filter(name__in=dict(version.examples))}
    return [
        {"snippet": content.snippet(cases[name], member.project.fields), "kept": str(place) in kept}
        for place, name in enumerate(dict(version.examples))
    ]


def _reading(change: Change) -> dict[str, str]:
    readings = {1: (_("better"), "good"), -1: (_("worse"), "bad"), 0: (_("could be chance"), "")}
    words, tone = readings[change.direction]
    sign = "+" if change.delta > 0 else ""
    return {
        "delta": f"{sign}{wording.decimal(change.delta)} {wording.bracketed(change.ci95)}",
        "words": words,
        "tone": tone,
    }


def _cost(version: Version, pks: Sequence[int]) -> str:
    if version.provider == IMPORTED or not (destination := PROVIDERS[version.provider].destination):
        return ""
    estimate = costs.estimate(version, version.judge.project.cases_among(pks[: costs.SAMPLE]), len(pks))
    if estimate.price:
        sentence = _("The cases are sent to {address}. All {count:,} should cost about {cost}.")
    else:
        sentence = _("The cases are sent to {address}. The cost is unknown.")
    return sentence.format(address=destination, count=len(pks), cost=amounts.dollars(estimate.cost))
