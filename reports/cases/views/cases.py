from itertools import islice
from typing import Any

from django import forms
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from calibration.models import Question
from kappadesk.domain.reference import Status
from kappadesk.domain.scale import NOT_APPLICABLE, UNKNOWN
from labeling import access, adjudication, blindness, content
from labeling.models import Criterion, Member, Role, Seen
from labeling.models.cases import STATUS_NAMES
from reports.cases import consent, search
from reports.tuning import holdout

PAGE_SIZE = 50


class SearchForm(forms.Form):
    text = forms.CharField(
        label=_("Text or id"), required=False, max_length=255, widget=forms.SearchInput({"size": 12})
    )
    status = forms.TypedChoiceField(label=_("Status"), required=False, coerce=int, empty_value=None)
    label = forms.ChoiceField(label=_("Label"), required=False)
    rater = forms.CharField(label=_("Rater"), required=False, max_length=150, widget=forms.TextInput({"size": 10}))
    typology = forms.CharField(
        label=_("Typology"), required=False, max_length=255, widget=forms.TextInput({"size": 10})
    )
    disagreement = forms.ChoiceField(
        label=_("Disagreement"), required=False, choices=[("", _("any")), *search.DISAGREEMENTS.items()]
    )

    def __init__(self, criterion: Criterion, sent: Any) -> None:
        super().__init__(sent)
        outside = criterion.may_not_apply or criterion.cases_with(Status.NOT_APPLICABLE).exists()
        statuses = [pair for pair in STATUS_NAMES.items() if outside or pair[0] != Status.NOT_APPLICABLE]
        self.fields["status"].choices = [("", _("any")), *statuses]  # type: ignore[attr-defined]
        offered = [
            ("", _("any")),
            *zip(criterion.labels, criterion.labels, strict=True),
            (UNKNOWN, _("can’t tell")),
            *[(NOT_APPLICABLE, _("does not apply"))] * outside,
        ]
        self.fields["label"].choices = offered  # type: ignore[attr-defined]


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

    answers = bool("answers" in request.GET or asked.by_result or asked.typology)
    listed = sorted(criterion.cases.filter(pk__in=list(page)), key=lambda case: case.key)
    entries, offer = search.entries(member, criterion, listed, answers=answers, chosen_by_result=asked.by_result)
    some_hidden = any(entry.hidden for entry in entries)
    context = {
        "criterion": criterion,
        "form": form,
        "page": page,
        "rows": [(entry, content.snippet(entry.case, project.fields)) for entry in entries],
        "answers": answers,
        "shown": held or (offer and offer.shown),
        "price": tuning_price or (offer and offer.price),
        "uncounted": asked.text and not asked.by_result,
        "searching": asked != search.Search(),
        "blinded": some_hidden or (asked.by_answer and project.cases.filter(blindness.may_yet_label(member)).exists()),
    }
    return render(request, "reports/cases/cases.html", context)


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
    return paginator.get_page(number), held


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
        "content": content.render(case, member.project.fields),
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
