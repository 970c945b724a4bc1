"""The report page and its downloads."""

from dataclasses import replace
from typing import Any, NamedTuple

from django import forms
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST, require_safe

from kappadesk import render as formats
from kappadesk.analysis.chosen_judges import narrowed
from kappadesk.analysis.comparison import compare_systems
from kappadesk.analysis.report import Report
from kappadesk.analysis.success import plain_success
from kappadesk.domain.messages import writing
from kappadesk.domain.refusal import Refusal
from kappadesk.render import About, page
from kappadesk.render.links import Links
from kappadesk.render.sections import criteria
from kappadesk.render.sections.verdicts import ranked
from kappadesk.study.study import Study
from labeling import access
from labeling.models import Member, Project, Role
from labeling.views.forms import refusal_shown
from reports.loading.pool import Pool
from reports.loading.studies import Loaded, load_studies, load_study
from reports.monitoring import warnings
from reports.sampling import guidance
from reports.sampling.views import ask_for_comparison
from reports.verdicts import next_steps
from reports.verdicts.links import links_for, open_to
from reports.verdicts.reporting import report_of, reports_on, retired, standing
from reports.verdicts.views import steps


class CompareForm(forms.Form):
    a = forms.ChoiceField(label=gettext_lazy("First system"))
    b = forms.ChoiceField(label=gettext_lazy("Second system"))
    scorer = forms.ChoiceField(label=gettext_lazy("Scored by"))
    success = forms.ChoiceField(
        label=gettext_lazy("The label for success"),
        error_messages={"required": gettext_lazy("Choose the label that means that a system succeeded.")},
    )

    def __init__(self, study: Study, query: QueryDict) -> None:
        self.study, scale, systems = study, study.scale, study.cases.system.names
        success = plain_success(scale)
        super().__init__(query if "a" in query else None, initial={"success": success})
        scorers = {judge.name: judge.name for judge in study.judges} | {"human": _("people")}
        if study.truth is not None:
            scorers["truth"] = _("the truth")
        fields: dict[str, Any] = self.fields
        fields["scorer"].choices = scorers
        for name, options in (("a", systems), ("b", systems), ("success", scale.labels)):
            fields[name].choices = [(option, option) for option in options]
        if success is None:
            # With the wrong label the worse system would be "better", so none is chosen beforehand.
            fields["success"].choices = [("", _("Choose…")), *fields["success"].choices]

    def begin_with(self, scorer: str, pool: Pool) -> None:
        """The system of the case that came first is the one that the other is measured against."""
        self.initial["scorer"] = scorer
        if self.possible:
            systems = pool.cases.system
            first = max(0, systems.codes[pool.by_pk[0]])
            self.initial["a"], self.initial["b"] = systems.names[first], systems.names[0 if first else 1]

    @property
    def possible(self) -> bool:
        return len(self.study.cases.system.names) > 1 and bool(self.study.cases.task_id.names)

    def add_to(self, report: Report) -> Report:
        """The report with the comparison that was asked for; if there can be none, the form says why."""
        if not self.is_valid():
            return report
        a, b, name, success = (self.cleaned_data[field] for field in self.fields)
        judge = self.study.judge(name)
        verdict = report.judges[name].verdict if judge else None
        try:
            comparison = compare_systems(self.study, (a, b), judge or name, verdict, success, report.seed)
        except Refusal as error:
            self.add_error(None, str(error))
            return report
        return replace(report, comparison=comparison)


def judges_kept(study: Study, query: QueryDict) -> list[str]:
    """The judges that the address limits the report to; empty when it names none of them, or all."""
    names = [judge.name for judge in study.judges if judge.name in query.getlist("only")]
    return names if len(names) < len(study.judges) else []


class _Shown(NamedTuple):
    report: Report
    about: About
    form: CompareForm
    links: Links


def _shown(loaded: Loaded, query: QueryDict, *, alone: bool = True) -> _Shown:
    """The report that the address asks for. It is `alone` unless the other criteria are in sight. Raises Refusal."""
    only, batch = judges_kept(loaded.study, query), query.get("batch") or None
    found, about = report_of(loaded, only=only, batch=batch, alone=alone)
    # Systems are compared on all their tasks, never within a batch.
    form = CompareForm(narrowed(loaded.study, only), QueryDict() if batch else query)
    found = form.add_to(found)
    asked = query.get("judge", "")
    in_order = [judge.name for judge in ranked(found.judges.values(), loaded.relied_on)]
    chosen = asked if asked in found.judges else next(iter(in_order), "")
    form.begin_with(chosen, loaded.pool)
    links = links_for(
        loaded,
        judge=chosen,
        typology=query.get("typology", ""),
        compares=form.possible and not batch,
        comparing=form.is_bound,
        kept=form.cleaned_data if found.comparison else {},
        only=only,
        batch=batch or "",
    )
    return _Shown(found, about, form, links)


@require_safe
@access.requires(Role.AUDITOR)
def report(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    if not project.size:
        return steps.page(request, member)
    if _on_all(request, project):
        return _criteria_page(request, member)
    loaded = load_study(access.criterion_of(request, project))
    try:
        found, about, form, links = _shown(loaded, request.GET, alone=bool(loaded.criterion.retired))
    except Refusal as refusal:
        return render(request, "reports/verdicts/report.html", {"refusal": refusal})
    links = open_to(member, links)
    best_first = [] if links.batch or links.only else ranked(found.judges.values(), loaded.relied_on)
    context = page.context(found, about, links) | {
        "warnings": warnings.on(loaded, best_first, member),
        "short_of_labels": guidance.could_help(best_first),
        "criterion": loaded.criterion,
        "form": form,
        "links": links,
        "downloads": _downloads(links),
        "every_judge": list(loaded.versions),
    }
    return render(request, "reports/verdicts/report.html", context)


def _on_all(request: HttpRequest, project: Project) -> bool:
    return len(project.asked) > 1 and not request.GET.get("criterion")


def _criteria_page(request: HttpRequest, member: Member) -> HttpResponse:
    """It needs the verdicts alone, which are much quicker than the reports."""
    project = member.project
    studies = load_studies(project)
    rows = [row._replace(links=open_to(member, row.links)) for row in map(standing, studies)]
    best_first = [ranked(row.judges.values(), row.links.relied_on) for row in rows]
    progress = next_steps.of(member)
    next_step_of = {path.criterion: path.step for path in progress.paths}
    context = {
        "warnings": [each for pair in zip(studies, best_first, strict=True) for each in warnings.on(*pair, member)],
        "short_of_labels": any(map(guidance.could_help, best_first)),
        "summary": criteria.summary(rows, project.size),
        "blocks": criteria.page(rows, retired(project), next_step_of, progress.next.criterion),
        "words": page.words(),
        "downloads": _downloads(rows[0].links._replace(criterion="")),
    }
    return render(request, "reports/verdicts/report.html", context)


def _downloads(links: Links) -> list[tuple[str, str]]:
    return [
        (_("Text") if name == "text" else kind.title, links.to_download(name)) for name, kind in formats.FORMATS.items()
    ]


@require_safe
@access.requires(Role.AUDITOR)
def download(request: HttpRequest, member: Member) -> HttpResponse:
    """The page's report as a file. It holds no case's answers, so it spends nothing and ends nobody's blindness."""
    name = request.GET.get("format", "html")
    if name not in formats.FORMATS:
        raise Http404
    with refusal_shown(request), writing(name):
        project, kind = member.project, formats.FORMATS[name]
        if _on_all(request, project):
            found, about = reports_on(project)
        else:
            found, about = _shown(load_study(access.criterion_of(request, project)), request.GET)[:2]
        disposition = content_disposition_header(True, f"{member.project.slug}-{kind.file_name}")
        return HttpResponse(
            formats.render(found, name, about),
            content_type=f"{kind.content_type}; charset=utf-8",
            headers={"Content-Disposition": disposition},
        )
    return redirect("report", member.project.slug)


@require_POST
@access.requires(Role.REVIEWER)
def ask_for_labels(request: HttpRequest, member: Member) -> HttpResponse:
    """Put first in the queue the labels that an unconfirmed comparison lacks, as they stand now."""
    with refusal_shown(request):
        shown = _shown(load_study(access.criterion_of(request, member.project)), request.POST)
        comparison = shown.report.comparison
        ask_for_comparison(request, member, comparison.wanted if comparison else {})
        return redirect(shown.links.to_same_page())
    return redirect("report", member.project.slug)
