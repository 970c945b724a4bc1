from itertools import islice
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.encoding import escape_uri_path

from calibration.models import Question
from kappadesk.domain.reference import Status
from labeling import access, adjudication, blindness, content
from labeling.many_rows import keys
from labeling.models import Criterion, Member, Project, Role, Seen
from reports.cases import consent, previews, search
from reports.cases.views.forms import SearchForm
from reports.tuning import holdout

PAGE_SIZE = 50
_FIELD_COLUMNS = 4


@access.requires(Role.REVIEWER)
def cases(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    if request.method == "POST" and "spend" not in request.POST:
        blindness.show_all(member)
        return redirect(request.get_full_path())
    # What a POST does here is done to the cases, whichever criterion is on screen.
    criterion = access.criterion_of(request, project) if "criterion" in request.GET else project.asked[0]
    form = SearchForm(criterion, request.GET)
    form.full_clean()
    asked = search.Search(**form.cleaned_data)
    # A text can single out one case. What is then said to be held back, or to cost, must not depend on its result.
    tuning_price = holdout.tuning_price(project) if asked.text and asked.by_result else 0
    page, held = _page(member, criterion, asked, request.GET.get("page", ""), tuning_shut=bool(tuning_price))
    if "spend" in request.POST:
        if tuning_price:
            consent.open_tuning(member, consent.agreed(request.POST))
        consent.show(member, list(page), agreed=consent.agreed(request.POST), by_result=asked.by_result)
        return redirect(request.get_full_path())

    answers_needed = bool(asked.by_result or asked.typology)
    answers = "answers" in request.GET or answers_needed
    listed = sorted(criterion.cases_among(keys(list(page))), key=lambda case: case.key)
    entries, offer = search.entries(member, criterion, listed, answers=answers, chosen_by_result=asked.by_result)
    some_hidden = any(entry.hidden for entry in entries)
    context = _table(request, project, entries, asked.text, answers=answers) | {
        "criterion": criterion,
        "form": form,
        "page": page,
        "answers": answers,
        "answers_needed": answers_needed,
        "shown": held or (offer and offer.shown),
        "price": tuning_price or (offer and offer.price),
        "uncounted": asked.text and not asked.by_result,
        "searching": asked != search.Search(),
        "blinded": some_hidden or (asked.by_answer and project.cases.filter(blindness.may_yet_label(member)).exists()),
    }
    return render(request, "reports/cases/cases.html", context)


def _table(
    request: HttpRequest, project: Project, entries: list[search.Entry], text: str, *, answers: bool
) -> dict[str, Any]:
    """The rows, and which columns they have. One that no case of this page may fill is left out."""
    visible = [entry for entry in entries if not entry.hidden]
    judges = list(dict.fromkeys(name for entry in visible for name, _value in entry.judges))
    truths = answers and any(entry.case.truth for entry in visible)
    typologies = answers and any(entry.case.typology for entry in visible)
    cases = [entry.case for entry in entries]
    columns = previews.columns(cases, project.fields, max(1, _FIELD_COLUMNS - len(judges) - truths - typologies), text)
    cells = zip(entries, *(column.cells for column in columns), strict=True)
    path = escape_uri_path(request.path)
    return {
        "columns": columns,
        "rows": [
            (entry, f"{path}{entry.case.key}/", first, zip(columns[1:], others, strict=True))
            for entry, first, *others in cells
        ],
        # How many columns the answers take, with the id and people's labels.
        "answered": 2 + len(judges) + truths + typologies if visible else 0,
        "judges": sorted(judges),
        "truths": truths,
        "typologies": typologies,
    }


def _page(
    member: Member, criterion: Criterion, asked: search.Search, number: str, *, tuning_shut: bool
) -> tuple[Page[int], holdout.Shown | None]:
    """One page of the primary keys that were found, and what the holdout keeps off the list."""
    found, held = search.find(member, criterion, asked), None
    if asked.by_result:
        compared, differing = search.by_result(criterion, found, asked.disagreement)
        held = holdout.held(member.project, compared if asked.text else differing)
        found = [] if tuning_shut else [pk for pk in differing if pk not in held.held_back]
    elif asked.text:
        # Counting a common word's cases would read them all, so the search ends once it knows of a next page.
        pages = int(number) if number.isdecimal() and len(number) < 9 and int(number) else 1
        found = list(islice(found, pages * PAGE_SIZE + 1))
    paginator = Paginator(found, PAGE_SIZE)
    if asked == search.Search():
        paginator.count = member.project.size
    elif asked == search.Search(status=Status.UNLABELLED):
        paginator.count = member.project.size - criterion.cases_with().count()
    page = paginator.get_page(number)
    after = paginator.count - page.end_index()
    if isinstance(found, QuerySet) and after < page.start_index():
        # A late page is reached sooner from the end.
        page.object_list = list(found.reverse()[after : paginator.count - page.start_index() + 1])[::-1]
    return page, held


@access.requires(Role.REVIEWER)
def case(request: HttpRequest, member: Member, key: int) -> HttpResponse:
    project = member.project
    case = get_object_or_404(project.cases, key=key)
    if "spend" in request.POST:
        consent.show(member, [case.pk], agreed=consent.agreed(request.POST))
    elif request.method == "POST":
        blindness.show(member, [case.pk], confirmed=True)
    if request.method == "POST":
        return redirect(request.path)
    # Whoever may yet rule on the case, or correct a ruling, is kept from the judges and the truth until they ask.
    statuses = dict(case.tallies.values_list("criterion", "status"))
    criteria = list(project.criteria.all())
    may_rule = [each for each in project.asked if statuses.get(each.pk) in adjudication.OPEN]
    to_rule = may_rule and not blindness.has_seen(member, case, Seen.ANSWERS)
    shown, price = (None, 0) if to_rule else consent.show(member, [case.pk])
    visible = shown.answers if shown else blindness.show(member, [case.pk], seen=Seen.COLLEAGUES)
    judged = case.judge_labels.select_related("version__judge__criterion", "reply")
    judged = judged.order_by("version__judge__criterion", "version", "trial")
    unread = Question.objects.filter(case=case).exclude(raw="").select_related("run__version__judge__criterion")
    context = {
        "case": case,
        "content": content.render(case, member.project.fields, in_panes=True),
        "visible": visible,
        "several": len(criteria) > 1,
        "statuses": [(each, statuses.get(each.pk, Status.UNLABELLED)) for each in project.asked],
        "truths": [(each, *case.truths[each.truth_key]) for each in criteria if each.truth_key in case.truths],
        "shown": shown,
        "history": search.history(case) if visible else [],
        "judged": judged if shown and shown.results else [],
        "unread": unread.order_by("pk") if shown and shown.results else [],
        "price": price,
        "may_rule": may_rule,
    }
    return render(request, "reports/cases/case.html", context)
