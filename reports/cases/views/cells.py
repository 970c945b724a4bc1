"""The list of cases that a cell of a matrix, or a ready list, opens."""

from typing import NamedTuple

import numpy as np
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from kappadesk.analysis.certification import certify
from kappadesk.analysis.chosen_judges import narrowed
from kappadesk.domain.refusal import Refusal
from kappadesk.render.sections.side_by_side import ready_lists
from kappadesk.study import selections
from kappadesk.study.batch_titles import batch_title
from kappadesk.study.pairing import Against
from kappadesk.study.study import Study
from labeling import access, blindness
from labeling.models import Criterion, Member, Role
from reports.cases import consent, drilldown
from reports.loading.studies import load_study
from reports.verdicts.links import links_in
from reports.verdicts.views.report import judges_kept

PAGE_SIZE = 25


class Selection(NamedTuple):
    title: str
    remark: str
    positions: np.ndarray


@require_http_methods(["GET", "POST"])
@access.requires(Role.REVIEWER)
def cases(request: HttpRequest, member: Member) -> HttpResponse:
    """A POST confirms that the person gives up labelling this page's cases, or agrees to spend cases."""
    project = member.project
    criterion = access.criterion_of(request, project)
    judge = None if request.GET.get("list", "batch") != "batch" else request.GET.get("judge", "")
    try:
        loaded = load_study(criterion, judge)
        only = judges_kept(loaded.study, request.GET)
        selection = _select(loaded.criterion, narrowed(loaded.study, only), request.GET)
    except Refusal as error:
        messages.error(request, str(error))
        return redirect(links_in(criterion).to("report"))
    pks, held = drilldown.listed(loaded, selection.positions)
    page = Paginator(pks, PAGE_SIZE).get_page(request.GET.get("page"))
    if request.method == "POST" and "spend" not in request.POST:
        blindness.show(member, page, confirmed=True)
    shown, price = consent.show(member, list(page), agreed=consent.agreed(request.POST), by_result=True)
    if request.method == "POST":
        return redirect(request.get_full_path())
    links = links_in(loaded.criterion, only=request.GET.getlist("only"))
    versions = [loaded.versions[name] for name in only or loaded.versions]
    context = {
        "criterion": criterion,
        "selection": selection,
        "total": len(selection.positions),
        "back": links.to_judge(judge) if judge else links.to_side_by_side(),
        "improve": reverse("improve", args=[project.slug, versions[0].judge_id]) if judge else "",
        "page": page,
        "held": held,
        "price": price,
        "blinded": len(shown.blinded),
        "rows": drilldown.answers(loaded.criterion, [pk for pk in page if pk in shown.results], versions),
    }
    return render(request, "reports/cases/drilldown.html", context)


def _select(criterion: Criterion, study: Study, query: QueryDict) -> Selection:
    against: Against = "truth" if query.get("against") == "truth" else "human"
    if query.get("list") == "disagree":
        return Selection(*ready_lists()["disagree", ""], selections.judges_disagree(study))
    if query.get("list") == "wrong":
        return Selection(*ready_lists()["wrong", against], selections.agree_but_wrong(study, against))
    judge, row, column, typology = (query.get(name, "") for name in ("judge", "row", "column", "typology"))
    if query.get("list") == "batch":
        batch = query.get("batch", "")
        title = _("Where {judge} disagrees with people in the batch “{batch}”").format(
            judge=judge, batch=batch_title(batch)
        )
        return Selection(title, "", selections.disagreements(study, judge, batch))
    within = None
    if study.cases.batch.names and (found := study.judge(judge)):
        within = certify(study, found, criterion.policy, criterion.project.seed).pairing.within
    positions = selections.cell(study, judge, against, row, column, typology or None, within)
    people, truth = (
        _("People said “{row}”; {judge} said “{column}”"),
        _("The truth is “{row}”; {judge} said “{column}”"),
    )
    title = (people if against == "human" else truth).format(row=row, judge=judge, column=column)
    return Selection(title, _("In the typology “{typology}”.").format(typology=typology) if typology else "", positions)
